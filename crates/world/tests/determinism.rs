use std::sync::Arc;

use throng_sim::{Event, Simulation};
use throng_spatial::{RegionId, RegionShape};
use throng_world::{Files, World};

use crate::harness::{Crowd, Run};

/// A minute of the demo with a crowd in it, calling `between` after each tick.
fn play(between: impl Fn(&mut Run)) -> Run {
    let mut run = Run::new(&World::compile(&Files::demo()).unwrap());
    // NPCs think in the order in which their groups came, so every run starts with them in order of id.
    rebuild(&mut run);
    let mut crowd = Crowd::join(&mut run, 200, 40.0);
    for _ in 0..600 {
        crowd.play(&mut run);
        between(&mut run);
    }
    run
}

fn rebuild(run: &mut Run) {
    let rules = run.sim.rules();
    let mut next = Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
    for (group, members) in run.sim.groups().map(|key| run.sim.group(key)) {
        next.insert(group.clone(), members);
    }
    next.restore_ledger(run.sim.ledger().clone());
    assert_eq!(next.is_restless(), run.sim.is_restless());
    run.sim = next;
}

#[test]
fn the_same_inputs_give_the_same_run() {
    let (first, second) = (play(|_| {}), play(|_| {}));
    assert!(first.events.iter().any(|(_, event)| matches!(event, Event::Respawned { .. })));
    assert!(first.npcs() == second.npcs() && first.events == second.events);
}

#[test]
fn moving_every_group_to_a_new_region_on_every_tick_changes_nothing() {
    let (moved, stayed) = (play(rebuild).npcs(), play(|_| {}).npcs());
    assert_eq!(moved.len(), stayed.len());
    assert_eq!(moved.iter().zip(&stayed).find(|(moved, stayed)| moved != stayed), None);
}
