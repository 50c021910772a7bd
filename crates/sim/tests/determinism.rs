//! The same inputs give the same run, whatever is handed off or cached.

use std::sync::Arc;

use throng_sim::{Event, Simulation};
use throng_spatial::{RegionId, RegionShape};
use throng_world::{Files, World};

use crate::harness::{Crowd, Run};

/// A minute of the demo with a crowd in it, calling `between` after each tick.
fn play(between: impl Fn(&mut Run)) -> Run {
    play_in(&World::compile(&Files::demo()).unwrap(), 200, between)
}

fn play_in(world: &World, players: u64, between: impl Fn(&mut Run)) -> Run {
    let mut run = Run::new(world);
    // NPCs think in the order in which their groups came, so every run starts with them in order of id.
    rebuild(&mut run);
    let mut crowd = Crowd::join(&mut run, players, 40.0);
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
    assert_eq!(next.keeps_region_awake(), run.sim.keeps_region_awake());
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

/// A rebuilt region has an empty chase cache, so all its chasers do full thinks.
#[test]
fn the_chase_cache_gives_the_same_run_as_full_thinks() {
    let field = Files::open_field();
    let (name, text) = field.texts().next().unwrap();
    let walled =
        "size: 2km\nwalls: [{ from: [60, 20], to: [62, 200] }, { from: [100, 120], to: [260, 122] }]";
    for (old, new) in [
        ("", ""),
        ("keep_apart: false", "keep_apart: true"),
        ("alert: 5s", "alert: 5s\n    help: 12m"),
        ("size: 2km", &*walled.replace("2km", "300m")),
    ] {
        assert!(text.contains(old));
        let text = text.replacen(old, new, 1).replace("2km", "300m").replace("groups: 2000", "groups: 45");
        let world = World::compile(&Files::from_texts([(name.to_owned(), text)])).unwrap();
        let (full, short) = (play_in(&world, 12, rebuild), play_in(&world, 12, |_| {}));
        assert!(short.npcs().iter().filter(|npc| npc.wake_at.0 == 0).count() > 5, "few pursue with {new:?}");
        assert_eq!(full.npcs().iter().zip(&short.npcs()).find(|(full, short)| full != short), None, "{new}");
        assert!(full.events == short.events, "{new}");
    }
}
