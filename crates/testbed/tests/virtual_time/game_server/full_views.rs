//! A view that cannot hold every NPC in its box holds the nearest.

use std::collections::BTreeSet;

use super::harness::*;

/// Moves a relayed player to each place in turn, and expects its view to gain every NPC within `near_m`.
fn assert_nearest_are_seen(regions: &str, npcs: u32, near_m: f32) {
    let mut test = TestServers::new(&format!(
        "size: 400m\nregions: {regions}\nview: 400m\narchetypes: {{ post: {{ wander: 0m, sight: none }} }}
spawners: [{{ archetype: post, groups: {npcs} }}]"
    ));
    let mut view = BTreeSet::new();
    for place in [at(200.0, 200.0), at(390.0, 390.0), at(10.0, 10.0)] {
        test.report(Player { relay: true, ..player(1, place.x, place.y) });
        test.seconds(5);
        for change in test.received(|response| &response.views) {
            change.left.iter().for_each(|id| _ = view.remove(id));
            view.extend(change.npcs.iter().map(|npc| npc.id));
        }
        test.clear_responses();
        let (now, all) = (test.cluster.now(), test.cluster.groups().flat_map(|(.., members)| members));
        let near: Vec<_> = all.filter(|npc| npc.motion.ground(now).distance(place) < near_m).collect();
        let missing = near.iter().filter(|npc| !view.contains(&npc.id.0)).count();
        assert!(near.len() > 1000 && view.len() < npcs as usize, "{} of {}", near.len(), view.len());
        assert_eq!(missing, 0, "of {} near {place}", near.len());
    }
}

#[test]
fn view_with_too_many_npcs_of_one_region_holds_the_nearest() {
    assert_nearest_are_seen("{ columns: 1, rows: 1 }", 10_000, 150.0);
}

#[test]
fn view_with_too_many_npcs_in_all_holds_the_nearest() {
    assert_nearest_are_seen("{ columns: 2, rows: 2 }", 24_000, 100.0);
}
