//! Epochs only rise, and are stored before nodes receive them.

use throng_proto::coordinator::RegionState;

use crate::harness::{REGIONS, Rig};

#[test]
fn nodes_started_together_share_the_world_with_no_move() {
    let rig = Rig::new(4);
    assert_eq!((rig.shares(), rig.reasons()), (vec![4; 4], vec![]));
    assert_eq!(rig.coordinator.regions_unowned(), 0);
}

#[test]
fn new_epoch_is_sent_only_once_it_is_stored() {
    let mut rig = Rig::new(2);
    (rig.store_is_up, rig.node(1).silent) = (false, true);
    rig.run(10.0);
    assert_eq!((rig.shares(), rig.coordinator.regions_unowned()), (vec![8], 8));

    rig.store_is_up = true;
    rig.run(0.3);
    assert_eq!((rig.shares(), rig.coordinator.regions_unowned()), (vec![16], 0));
}

#[test]
fn lost_region_gets_a_fresh_epoch_on_the_same_node() {
    let mut rig = Rig::new(2);
    let mut expected = rig.held_by(1);
    let mut lost = expected.first_entry().unwrap();
    rig.node(1).regions.insert(*lost.key(), (*lost.get(), RegionState::Lost));
    *lost.get_mut() += 1;
    rig.run(1.5);
    assert_eq!((rig.held_by(1), rig.reasons()), (expected, vec![]));
}

#[test]
fn restarted_coordinator_changes_nothing() {
    let mut rig = Rig::new(3);
    rig.coordinator.handle_drain("3").unwrap();
    rig.run(2.0);
    let before = [1, 2, 3].map(|node| rig.held_by(node));
    rig.restart_coordinator();
    rig.run(120.0);
    assert_eq!([1, 2, 3].map(|node| rig.held_by(node)), before);
    assert!(before[2].is_empty(), "a drained node stays drained");
}

/// The rig checks every epoch as it is sent to a node.
#[test]
fn epochs_only_rise_through_any_faults_and_the_cluster_settles_after() {
    for seed in 0..200_u64 {
        let (mut rig, mut state) = (Rig::new(3), seed);
        let mut roll = |sides: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % sides
        };
        for _ in 0..60 {
            let node = 1 + roll(5);
            match roll(7) {
                0 => rig.restart_coordinator(),
                1 => rig.store_is_up ^= true,
                2 => rig.node(node).silent ^= true,
                3 => rig.node(node).stuck ^= true,
                4 => rig.node(node).stopping = true,
                5 => drop(rig.coordinator.handle_drain(&node.to_string())),
                _ => rig.node(node).regions.values_mut().take(1).for_each(|held| held.1 = RegionState::Lost),
            }
            rig.run(roll(25) as f32 / 10.0);
        }
        rig.store_is_up = true;
        rig.nodes.retain(|_, node| !node.stopping);
        rig.nodes.values_mut().for_each(|node| (node.silent, node.stuck) = (false, false));
        rig.node(6);
        rig.run(10.0);
        assert_eq!(
            (rig.shares().iter().sum(), rig.coordinator.regions_unowned()),
            (REGIONS, 0),
            "seed {seed}"
        );
    }
}
