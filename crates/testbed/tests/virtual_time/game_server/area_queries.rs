//! Reads of an area.

use throng_proto::coordinator::RegionState;

use super::harness::*;

const FIELD: &str = "size: [1000m, 500m]\nregions: { columns: 4, rows: 2 }
walls: [{ from: [0, 240], to: [1000, 242] }]\nvisibility: sight
archetypes: { stone: { sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s } }\nspawners: [{ archetype: stone, groups: 600 }]";

#[test]
fn read_gives_exactly_the_npcs_in_its_box_across_walls_borders_and_dormant_regions_on_a_bad_bus() {
    let mut test = TestServers::new(FIELD);
    let (area, now) = (Rect::new(at(180.0, 200.0), at(790.0, 330.0)), test.cluster.now());
    let all = test.cluster.groups().flat_map(|(_, _, members)| members);
    let mut inside: Vec<u64> =
        all.filter(|npc| area.contains(npc.motion.ground(now))).map(|npc| npc.id.0).collect();
    inside.sort_unstable();
    assert!((50..200).contains(&inside.len()));
    let is_dormant = |test: &mut TestServers| {
        test.cluster.status().regions.iter().all(|region| region.state() == RegionState::Dormant)
    };
    test.until("all is dormant", is_dormant);

    test.cluster.bus = BAD_BUS;
    for _ in 0..10 {
        let read = test.read_area(0, [area.min.into(), area.max.into()]);
        assert_eq!(read.iter().map(|npc| npc.id).collect::<Vec<_>>(), inside);
    }
    test.until("the reads no longer keep anything awake", is_dormant);
}

#[test]
fn read_of_a_region_that_is_down_expires_rather_than_leave_its_npcs_out() {
    let mut test = TestServers::new(FIELD);
    ["node-1", "node-2"].into_iter().for_each(|node| test.cluster.kill_node(node));
    let area = game::ReadArea { space: 0, min: point(0.0, 0.0), max: point(100.0, 100.0) };
    assert_eq!(test.execute(None, Kind::ReadArea(area)).result(), Expired);
}

#[test]
fn read_of_more_npcs_than_a_view_holds_is_refused_rather_than_cut_short() {
    let mut test = TestServers::new(&FIELD.replace("4, rows: 2", "1, rows: 1").replace("600", "9000"));
    let area = game::ReadArea { space: 0, min: point(0.0, 0.0), max: point(1000.0, 500.0) };
    assert_eq!(
        test.execute(None, Kind::ReadArea(area)).refusal.unwrap().reason(),
        game::refusal::Reason::OverLimit
    );
    assert!(test.read_area(0, [[0.0, 0.0], [500.0, 500.0]]).len() > 4000);
}
