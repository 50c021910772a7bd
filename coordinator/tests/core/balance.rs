//! Regions move to balance the nodes' load, and otherwise stay where they are.

use throng_coordinator::MoveReason;

use crate::harness::{Node, Rig};

fn load_shares(rig: &Rig) -> Vec<f32> {
    rig.coordinator.status(rig.now_us).nodes.iter().map(|node| node.load_share).collect()
}

#[test]
fn new_nodes_take_their_share() {
    let mut rig = Rig::new(2);
    for node in [3, 4] {
        rig.node(node);
        rig.run(1.0);
    }
    assert_eq!(rig.shares(), [4; 4]);
    assert!(rig.moves.len() <= 10 && rig.reasons().iter().all(|&reason| reason == MoveReason::Join));
}

#[test]
fn overloaded_node_gives_regions_away_and_gets_them_back_only_slowly() {
    let mut rig = Rig::new(2);
    rig.node(1).degradation_level = 1;
    rig.run(4.0);
    assert_eq!(rig.shares(), [8, 8], "a spike moves nothing");
    rig.run(7.0);
    let relieved = rig.shares();
    assert!(relieved[0] <= 5, "{relieved:?}");
    assert_eq!(rig.reasons(), vec![MoveReason::Overload; 8 - relieved[0]]);

    rig.node(1).degradation_level = 0;
    rig.run(60.0);
    assert_eq!(rig.shares(), relieved);
    rig.run(600.0);
    assert!((7..=8).contains(&rig.shares()[0]), "{:?}", rig.shares());
}

#[test]
fn nothing_moves_when_every_node_is_overloaded() {
    let mut rig = Rig::new(2);
    rig.nodes.values_mut().for_each(|node| node.degradation_level = 2);
    rig.run(300.0);
    assert_eq!(rig.reasons(), []);
}

#[test]
fn lasting_uneven_load_is_evened_out_and_then_left_alone() {
    let mut rig = Rig::new(2);
    rig.run(60.0);
    rig.held_by(1).into_keys().for_each(|region| rig.loads[region as usize] = 5000);
    rig.run(9.0);
    assert_eq!(rig.reasons(), [], "a passing crowd moves nothing");

    rig.run(60.0);
    assert!(load_shares(&rig).iter().all(|share| (0.375..0.625).contains(share)), "{:?}", load_shares(&rig));
    let moves = rig.reasons();
    assert!(moves.len() <= 3 && moves.iter().all(|&reason| reason == MoveReason::Balance), "{moves:?}");
    rig.run(600.0);
    assert_eq!(rig.reasons(), moves);
}

#[test]
fn jittering_loads_move_nothing() {
    for nodes in [2, 3, 4, 5, 7] {
        let mut rig = Rig::new(nodes);
        let mut state = nodes;
        for _ in 0..1800 {
            for load in &mut rig.loads {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                *load = 700 + (state >> 33) as u32 % 600;
            }
            rig.run(2.0);
        }
        assert_eq!(rig.moves, [], "in an hour with {nodes} nodes");
    }
}

#[test]
fn region_too_heavy_for_any_node_gets_one_to_itself_and_is_not_passed_around() {
    for heavy_load in [8000, 100_000] {
        let mut rig = Rig::new(3);
        let (heavy, epoch) = rig.held_by(1).pop_first().unwrap();
        rig.loads[heavy as usize] = heavy_load;
        for _ in 0..1800 {
            let has_it = |node: &Node| node.regions.contains_key(&heavy);
            rig.nodes.values_mut().for_each(|node| node.degradation_level = has_it(node).into());
            rig.run(1.0);
        }
        assert_eq!(rig.held_by(1), [(heavy, epoch)].into());
        assert!(rig.moves.iter().all(|&(at_s, _)| at_s < 60), "{:?}", rig.moves);
    }
}
