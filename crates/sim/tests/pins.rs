//! Pins every tick of whole worlds, each run as one region, so that a refactoring provably changes nothing. Set
//! `THRONG_REPIN` to accept a change.

use std::hash::{Hash, Hasher};
use std::path::Path;

use fnv::FnvHasher;
use throng_sim::Event;
use throng_world::{Files, World};

use crate::harness::{Crowd, Run};

/// Hashes values, never Rust names.
fn digest(world: &World, players: u64) -> u64 {
    let (mut run, mut hasher) = (Run::new(world), FnvHasher::default());
    let mut crowd = Crowd::join(&mut run, players, 40.0);
    for _ in 0..400 {
        crowd.play(&mut run);
        for npc in run.slots().map(|slot| run.sim.npc(slot)) {
            let (shown, motion) = (npc.replicated_state(&world.rules), npc.motion);
            let numbers = [motion.from().to_array(), motion.to().to_array(), [npc.health; 3]];
            numbers.map(|it| it.map(f32::to_bits)).hash(&mut hasher);
            (npc.id.0, npc.life, npc.state, npc.wake_at.0, motion.start().0, motion.speed().0)
                .hash(&mut hasher);
            (shown.animation, shown.animation_since.0, shown.hidden, npc.threats().len()).hash(&mut hasher);
        }
        for (_, event) in run.events.drain(..) {
            match event {
                Event::AttackedPlayer { slot, player, .. } => (1, slot, player.0).hash(&mut hasher),
                Event::Died { slot, .. } => (2, slot).hash(&mut hasher),
                Event::Respawned { slot, .. } => (3, slot).hash(&mut hasher),
                _ => 4.hash(&mut hasher),
            }
        }
        run.game_events.drain(..).len().hash(&mut hasher);
    }
    hasher.finish()
}

#[test]
fn whole_worlds_run_as_they_did() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let line = |(name, players): (&str, u64)| {
        let world = World::compile(&Files::read(&root.join("../../worlds").join(name)).unwrap()).unwrap();
        format!("{:016x} {name}\n", digest(&world, players))
    };
    let lines = [("demo", 200), ("arcade", 8), ("crossing", 30), ("open-field", 100)].map(line).concat();
    if std::env::var_os("THRONG_REPIN").is_some() {
        std::fs::write(root.join("tests/worlds.pins"), &lines).unwrap();
    }
    assert_eq!(lines, std::fs::read_to_string(root.join("tests/worlds.pins")).unwrap());
}
