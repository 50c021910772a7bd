//! Adding, stopping and restarting nodes.

use crate::harness::*;

const EVEN: &str = "size: 2km\nregions: { columns: 4, rows: 4 }\narchetypes: { wolf: { leash: 300m } }
spawners: [{ archetype: wolf, area: [250, 250], size: 3, spread: 4m }, { archetype: wolf, groups: 800, size: 5 }]";

fn regions_held(test: &TestGame) -> Vec<u32> {
    test.cluster.status().nodes.iter().map(|node| node.regions).collect()
}

#[test]
fn new_nodes_take_their_shares_and_then_nothing_moves() {
    let mut test = TestGame::new(EVEN);
    (1..=8).for_each(|player| test.place(player, at(230.0 * player as f32, 1900.0 - 200.0 * player as f32)));
    for name in ["node-3", "node-4"] {
        test.cluster.start_node(name);
        test.seconds(2);
    }
    assert!(regions_held(&test).iter().all(|held| (3..=5).contains(held)), "{:?}", regions_held(&test));
    test.seconds(90);
    test.cluster.coordinator.drain_moves().for_each(drop);
    test.seconds(300);
    assert_eq!(test.cluster.coordinator.drain_moves().count(), 0);
}

#[test]
fn restarting_every_node_in_turn_rewinds_nothing_and_the_fight_goes_on() {
    let mut test = TestGame::new(EVEN);
    let (pack, client) = (test.ids()[..3].to_vec(), test.join(1, at(255.0, 250.0)));
    test.seconds(2);
    test.hit(1, pack[0], 1, 20.0);
    test.walk(1, at(3.5, 0.0));
    test.seconds(2);
    let mut view_checker = ViewChecker::new(&mut test, client, &pack);
    let mut furthest_x = 0.0;
    for name in ["node-1", "node-2"] {
        test.cluster.stop_node(name);
        for tick in 0..60 {
            view_checker.watch(&mut test);
            if tick == 30 {
                assert!(!test.cluster.has_node(name));
                test.cluster.start_node(name);
            }
            if let Some((_, _, members)) = test.find(pack[0]) {
                let x = members[0].motion.ground(test.cluster.now()).x;
                assert!(x > std::mem::replace(&mut furthest_x, x) - 0.1, "it went back");
                assert_eq!(
                    (members[0].health, members[0].target()),
                    (80.0, Some(EntityRef::Player(PlayerId(1))))
                );
            }
        }
    }
    assert!(
        test.cluster.status().regions[0].epoch >= 2 && view_checker.longest_step_m < 0.6,
        "{}",
        view_checker.longest_step_m
    );
    assert_eq!((regions_held(&test).iter().sum::<u32>(), test.cluster.status().npcs), (16, 4003));
}

#[test]
fn last_node_stores_its_regions_as_it_stops() {
    let mut test = TestGame::with(EVEN, ClusterOptions { nodes: 1, ..Default::default() });
    test.place(1, at(600.0, 600.0));
    test.seconds(20);
    test.scripted_players.clear();
    test.seconds(30);
    let everyone = |test: &TestGame| -> std::collections::BTreeMap<_, _> {
        test.cluster.groups().flat_map(|(_, _, members)| members).map(|npc| (npc.id, npc.motion)).collect()
    };
    let before = everyone(&test);
    test.cluster.stop_node("node-1");
    test.seconds(5);
    assert_eq!((test.cluster.has_node("node-1"), test.cluster.coordinator.regions_unowned()), (false, 16));
    test.cluster.start_node("node-1");
    while test.cluster.groups().count() < 801 {
        test.run_for(1000);
    }
    // Some NPCs may already have started a new segment from where they stood.
    assert!(
        everyone(&test).iter().all(|(id, motion)| [motion.from(), motion.to()].contains(&before[id].to()))
    );
}
