//! Regions find new owners when nodes die, drain or lose NATS.

use throng_coordinator::MoveReason;

use crate::harness::Rig;

#[test]
fn silent_nodes_regions_go_to_the_others_and_no_other_region_moves() {
    let mut rig = Rig::new(4);
    let (orphans, kept) = (rig.held_by(1), rig.held_by(2));
    rig.node(1).silent = true;
    rig.run(1.3);
    assert_eq!(rig.reasons(), [], "a hiccup is not a death");

    rig.run(0.5);
    assert_eq!(rig.reasons(), [MoveReason::Failover; 4]);
    assert!(rig.shares().iter().all(|share| (5..=6).contains(share)), "{:?}", rig.shares());
    assert!(kept.iter().all(|(region, epoch)| rig.held_by(2).get(region) == Some(epoch)));
    for (region, epoch) in orphans {
        let new_owner =
            (2..=4).flat_map(|node| rig.coordinator.assignment(node)).find(|held| held.region == region);
        assert_eq!(new_owner.map(|new_owner| (new_owner.epoch, new_owner.existed)), Some((epoch + 1, true)));
    }
}

#[test]
fn broken_stream_brings_failover_sooner_unless_the_node_comes_back() {
    let mut rig = Rig::new(2);
    rig.coordinator.handle_broken_stream(rig.now_us, 1);
    rig.run(5.0);
    assert_eq!(rig.shares(), [8, 8]);

    rig.node(1).silent = true;
    rig.coordinator.handle_broken_stream(rig.now_us, 1);
    rig.run(0.8);
    assert_eq!(rig.shares(), [16]);
}

#[test]
fn coordinator_that_stalled_times_out_no_node() {
    let mut rig = Rig::new(2);
    rig.now_us += 60_000_000;
    rig.coordinator.decide(rig.now_us);
    assert_eq!(rig.coordinator.node_count(), 2);
}

#[test]
fn only_node_carries_on_after_being_cut_off() {
    let mut rig = Rig::new(1);
    let before = rig.held_by(1);
    rig.node(1).silent = true;
    rig.run(10.0);
    assert_eq!(rig.coordinator.regions_unowned(), 16);
    rig.node(1).silent = false;
    rig.run(2.0);
    assert_eq!((rig.held_by(1), rig.coordinator.regions_unowned()), (before, 0));
}

#[test]
fn move_finishes_when_the_old_owner_dies_in_the_middle() {
    let mut rig = Rig::new(1);
    rig.node(1).stuck = true;
    rig.node(2);
    rig.run(5.0);
    assert_eq!(rig.shares(), [8, 0], "nothing is given out before it is let go of");
    rig.node(1).silent = true;
    rig.run(2.0);
    assert_eq!(rig.shares(), [16]);
}

#[test]
fn regions_come_back_when_the_new_owner_dies_in_the_middle() {
    let mut rig = Rig::new(1);
    rig.node(1).stuck = true;
    rig.node(2);
    rig.run(1.0);
    rig.node(2).silent = true;
    rig.run(2.0);
    rig.node(1).stuck = false;
    rig.run(1.0);
    assert_eq!(rig.shares(), [16]);
    assert_eq!(rig.reasons(), [], "no region has changed nodes");
}

#[test]
fn drained_node_takes_regions_again_when_no_other_is_left() {
    let mut rig = Rig::new(2);
    rig.coordinator.handle_drain("1").unwrap();
    rig.run(1.0);
    assert_eq!((rig.shares(), rig.reasons()), (vec![0, 16], vec![MoveReason::Drain; 8]));
    assert!(rig.coordinator.handle_drain("2").is_err());
    rig.node(2).silent = true;
    rig.run(2.0);
    assert_eq!(rig.shares(), [16]);
}

#[test]
fn drained_node_that_was_taken_for_dead_is_still_drained_when_it_returns() {
    let mut rig = Rig::new(2);
    rig.coordinator.handle_drain("1").unwrap();
    rig.run(1.0);
    rig.node(1).silent = true;
    rig.run(2.0);
    assert_eq!(rig.coordinator.node_count(), 1);
    rig.restart_coordinator();
    rig.node(1).silent = false;
    rig.run(20.0);
    assert_eq!((rig.coordinator.node_count(), rig.shares()), (2, vec![0, 16]));
}

#[test]
fn node_that_alone_has_lost_nats_loses_its_regions_but_an_outage_moves_none() {
    let mut rig = Rig::new(2);
    let mut without_nats = |nodes: [bool; 2], seconds| {
        (rig.node(1).without_nats, rig.node(2).without_nats) = nodes.into();
        rig.run(seconds);
        rig.shares()
    };
    assert_eq!(without_nats([true, true], 60.0), [8, 8]);
    assert_eq!(without_nats([true, false], 10.0), [8, 8]);
    assert_eq!(without_nats([true, false], 10.0), [0, 16]);
    assert_eq!(without_nats([false, false], 5.0), [8, 8]);
}

#[test]
fn regions_that_were_awake_are_taken_over_first() {
    let mut rig = Rig::new(2);
    let awake = *rig.held_by(1).keys().next_back().unwrap();
    for node in rig.nodes.values_mut() {
        let idle = node.regions.iter_mut().filter(|(region, _)| **region != awake);
        idle.for_each(|(_, (_, state))| *state = throng_proto::coordinator::RegionState::Dormant);
    }
    rig.run(0.2);
    rig.node(1).silent = true;
    while rig.coordinator.assignment(2).len() < crate::harness::REGIONS {
        rig.run(0.1);
    }
    assert_eq!(rig.coordinator.assignment(2)[0].region, awake);
}
