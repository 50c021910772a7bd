//! The data behind the browser view's overlays.

use crate::harness::*;

#[test]
fn status_lists_a_few_of_the_latest_handoffs_with_their_places() {
    let caravans = "routes: { road: { waypoints: [[480, 250], [520, 250]] } }
archetypes: { cart: { always_awake: true, sight: 0m, walk: 10m/s, run: 10m/s, tree: { do: patrol } } }
spawners: [{ archetype: cart, route: road, groups: 400 }]";
    let mut test = TestGame::new(&format!("{TWO_REGIONS}{caravans}"));
    test.seconds(20);
    let (crossings, now) = (test.cluster.status().crossings, test.cluster.now());
    assert_eq!(crossings.len(), 2 * 64);
    for crossing in crossings {
        let beyond_m = (crossing.x - 500.0) * if crossing.to == 1 { 1.0 } else { -1.0 };
        assert!(crossing.from != crossing.to && (7.0..21.0).contains(&beyond_m), "{crossing:?}");
        assert!(now.0 - crossing.tick < 25);
    }
}

#[test]
fn cells_of_a_watched_region_hold_each_of_its_npcs() {
    let statues =
        "archetypes: { statue: { sight: 0m, wander: 0m } }\nspawners: [{ archetype: statue, groups: 2000 }]";
    let mut test =
        TestGame::with(&format!("{TWO_REGIONS}{statues}"), ClusterOptions { nodes: 1, ..Default::default() });
    test.join(1, at(250.0, 250.0));
    test.seconds(3);
    assert!(test.cluster.node("node-1").inspect(2).is_none());
    let cells = test.cluster.node("node-1").inspect(0).unwrap().cells;
    let cells: Vec<_> =
        cells.chunks(4).map(|cell| Rect::new(at(cell[0], cell[1]), at(cell[2], cell[3]))).collect();
    assert!(cells.len() > 4);
    for (_, _, members) in test.cluster.groups_in(|region| region.0 == 0) {
        let place = members[0].motion.ground(test.cluster.now());
        assert!(cells.iter().any(|cell| cell.contains(place)), "{place}");
    }
}
