use std::sync::Arc;

use throng_sim::{Event, Simulation};
use throng_world::{Files, World};

use crate::harness::{Crowd, Run};

/// A minute of the demo with a crowd in it, calling `between` after each tick.
fn play(between: impl Fn(&mut Run)) -> Run {
    let mut run = Run::new(&World::compile(&Files::demo()).unwrap());
    let mut crowd = Crowd::join(&mut run, 200, 40.0);
    for _ in 0..600 {
        crowd.play(&mut run);
        between(&mut run);
    }
    run
}

#[test]
fn the_same_inputs_give_the_same_run() {
    let (first, second) = (play(|_| {}), play(|_| {}));
    assert!(first.events.iter().any(|(_, event)| matches!(event, Event::Respawned { .. })));
    assert!(first.npcs() == second.npcs() && first.events == second.events);
}

#[test]
fn moving_every_group_to_a_new_region_on_every_tick_changes_nothing() {
    let moved = play(|run| {
        let rules = run.sim.rules();
        let mut next = Simulation::new(
            Arc::clone(rules),
            throng_spatial::RegionShape::new(throng_spatial::RegionId(run.now.0 as u32), rules.bounds()),
            0.0,
        );
        for (group, members) in run.sim.groups().map(|key| run.sim.group(key)) {
            next.insert(group.clone(), members);
        }
        assert_eq!(next.is_restless(), run.sim.is_restless());
        run.sim = next;
    });
    let mut stayed = play(|_| {}).npcs();
    stayed.sort_by_key(|npc| npc.id);
    assert!(moved.npcs() == stayed);
}
