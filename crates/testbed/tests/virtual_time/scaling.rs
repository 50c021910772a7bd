use crate::harness::*;

const EVEN: &str = "size: 2km\nregions: { columns: 4, rows: 4 }\narchetypes: { wolf: { leash: 300m } }
spawners: [{ archetype: wolf, area: [250, 250], size: 3, spread: 4m }, { archetype: wolf, groups: 800, size: 5 }]";

fn regions_held(play: &Play) -> Vec<u32> {
    play.cluster.status().nodes.iter().map(|node| node.regions).collect()
}

#[test]
fn new_nodes_take_their_shares_and_then_nothing_moves() {
    let mut play = Play::new(EVEN);
    (1..=8).for_each(|player| play.place(player, at(230.0 * player as f32, 1900.0 - 200.0 * player as f32)));
    for name in ["node-3", "node-4"] {
        play.cluster.start_node(name);
        play.seconds(2);
    }
    assert!(regions_held(&play).iter().all(|held| (3..=5).contains(held)), "{:?}", regions_held(&play));
    play.seconds(90);
    play.cluster.coordinator.drain_moves().for_each(drop);
    play.seconds(300);
    assert_eq!(play.cluster.coordinator.drain_moves().count(), 0);
}

#[test]
fn restarting_every_node_in_turn_rewinds_nothing_and_the_fight_goes_on() {
    let mut play = Play::new(EVEN);
    let (pack, client) = (play.ids()[..3].to_vec(), play.join(1, at(255.0, 250.0)));
    play.seconds(2);
    play.hit(1, pack[0], 1, 20.0);
    play.walk(1, at(3.5, 0.0));
    play.seconds(2);
    let mut witness = Witness::new(&mut play, client, &pack);
    let mut furthest_x = 0.0;
    for name in ["node-1", "node-2"] {
        play.cluster.stop_node(name);
        for tick in 0..60 {
            witness.watch(&mut play);
            if tick == 30 {
                assert!(!play.cluster.has_node(name));
                play.cluster.start_node(name);
            }
            if let Some((_, _, members)) = play.find(pack[0]) {
                let x = members[0].motion.ground(play.cluster.now()).x;
                assert!(x > std::mem::replace(&mut furthest_x, x) - 0.1, "it went back");
                assert_eq!((members[0].health, members[0].target()), (80.0, Some(Who::Player(PlayerId(1)))));
            }
        }
    }
    assert!(
        play.cluster.status().regions[0].epoch >= 2 && witness.longest_step_m < 0.6,
        "{}",
        witness.longest_step_m
    );
    assert_eq!((regions_held(&play).iter().sum::<u32>(), play.cluster.status().npcs), (16, 4003));
}

#[test]
fn last_node_stores_its_regions_as_it_stops() {
    let mut play = Play::with(EVEN, ClusterOptions { nodes: 1, ..Default::default() });
    play.place(1, at(600.0, 600.0));
    play.seconds(20);
    play.puppets.clear();
    play.seconds(30);
    let everyone = |play: &Play| -> std::collections::BTreeMap<_, _> {
        play.cluster.groups().flat_map(|(_, _, members)| members).map(|npc| (npc.id, npc.motion)).collect()
    };
    let before = everyone(&play);
    play.cluster.stop_node("node-1");
    play.seconds(5);
    assert_eq!((play.cluster.has_node("node-1"), play.cluster.coordinator.regions_unowned()), (false, 16));
    play.cluster.start_node("node-1");
    while play.cluster.groups().count() < 801 {
        play.run_for(1000);
    }
    // Some may have set off again, from where they stood.
    assert!(
        everyone(&play).iter().all(|(id, motion)| [motion.from(), motion.to()].contains(&before[id].to()))
    );
}
