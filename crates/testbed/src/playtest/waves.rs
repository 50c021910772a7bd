//! Sends the waves that come only on command, as a game server would.

use std::sync::Arc;

use super::controls::Controls;

/// Not a multiple of the facts' period, so that waves come with a spawner's `when` both true and false.
const EVERY_S: f32 = 27.0;
const FIRST_S: f32 = 3.0;

pub fn send_due_waves(controls: &mut Controls) {
    let rules = Arc::clone(&controls.run.world.rules);
    if controls.run.elapsed % rules.rate.ticks(EVERY_S) != rules.rate.ticks(FIRST_S) {
        return;
    }
    for (_, spawner, _) in rules.directed_spawners(0).filter(|(.., plan)| plan.commanded_groups.is_some()) {
        controls.send_wave(spawner);
    }
}
