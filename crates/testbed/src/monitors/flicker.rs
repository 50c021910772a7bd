//! Finds NPCs that keep changing their minds: between actions, between targets, or in and out of combat.
//!
//! Each kind of change fills a leaky bucket. A short burst drains away, and only a rate that lasts overflows.

use throng_sim::EntityRef;

use super::scene::{Scene, Track};

/// How many changes a second look natural, and how many more than that are a flicker.
struct Limit {
    per_s: f32,
    burst: f32,
}

/// The shortest honest fight, an evade at home, takes 2 s.
const COMBAT_ENTRIES: Limit = Limit { per_s: 0.5, burst: 5.0 };
/// Two players who circle an NPC can take turns at being nearest about once a second.
const TARGET_RETURNS: Limit = Limit { per_s: 1.0, burst: 5.0 };
/// An animation that lasts less than two thirds of a second cannot be read.
const ACTION_CHANGES: Limit = Limit { per_s: 1.5, burst: 12.0 };
/// More than a stop a second is a stutter.
const STOPS: Limit = Limit { per_s: 1.0, burst: 8.0 };
/// One blow may take an NPC from its chase to its attack, to an ability's animation, and back.
const CHANGES_PER_BLOW: f32 = 3.0;

#[derive(Default)]
struct Bucket {
    level: f32,
    /// The changes, and the seconds, since the bucket was last empty.
    changes: u32,
    seconds: f32,
}

impl Bucket {
    /// Adds one tick. `excused` changes are taken off. When the bucket overflows, returns how often the change came.
    fn add(&mut self, limit: &Limit, tick_s: f32, has_changed: bool, excused: f32) -> Option<String> {
        if self.level <= 0.0 {
            *self = Bucket::default();
        }
        self.level += f32::from(has_changed) - excused - limit.per_s * tick_s;
        (self.changes, self.seconds) = (self.changes + u32::from(has_changed), self.seconds + tick_s);
        let full = (self.level >= limit.burst).then(|| std::mem::take(self))?;
        Some(format!("{} times in {:.1} s", full.changes, full.seconds))
    }
}

#[derive(Default)]
pub struct FlickerMonitor {
    combat_entries: Bucket,
    target_returns: Bucket,
    action_changes: Bucket,
    stops: Bucket,
    /// The latest target, and the target before that.
    targets: [Option<EntityRef>; 2],
    was_moving: bool,
}

impl FlickerMonitor {
    pub fn check(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let (npc, before, tick_s) = (&track.npc, &track.before, scene.tick_s());
        let (has_landed, is_disturbed) = (track.landed_at == scene.now, track.disturbed_at == scene.now);
        let is_forced = is_disturbed || track.held_at.after(1) >= scene.now;
        let blows = f32::from(has_landed);

        // A hit, a taunt or a kill is a good reason to enter combat or to turn round.
        let excused = if is_disturbed || has_landed { f32::INFINITY } else { 0.0 };
        let entries =
            self.combat_entries.add(&COMBAT_ENTRIES, tick_s, npc.is_engaged && !before.is_engaged, excused);
        let is_new_target = npc.target.is_some() && npc.target != self.targets[0];
        let has_returned = is_new_target && npc.target == self.targets[1] && npc.is_engaged;
        if is_new_target {
            self.targets = [npc.target, self.targets[0]];
        }
        let returns = self.target_returns.add(&TARGET_RETURNS, tick_s, has_returned, f32::from(is_disturbed));

        let has_changed = npc.plays != before.plays || npc.action != before.action && track.has_moved();
        let changes = self.action_changes.add(
            &ACTION_CHANGES,
            tick_s,
            has_changed && !is_forced,
            CHANGES_PER_BLOW * blows,
        );
        let has_stopped = std::mem::replace(&mut self.was_moving, track.has_moved()) && !track.has_moved();
        // An NPC that queues behind others stops whenever they do.
        let stops =
            self.stops.add(&STOPS, tick_s, has_stopped && !is_forced && !scene.is_crowded(track), blows);

        if let Some(how_often) = entries {
            Some(format!("entered combat {how_often}"))
        } else if let Some(how_often) = returns {
            Some(format!("turned back to its last target {how_often}"))
        } else if let Some(how_often) = changes {
            let mut names = match npc.plays == before.plays {
                true => [before.action, npc.action],
                false => [scene.plays(before), scene.plays(npc)],
            };
            names.sort_unstable();
            Some(format!("changed its action {how_often}, between `{}` and `{}`", names[0], names[1]))
        } else {
            stops.map(|how_often| format!("stopped and started {how_often} in `{}`", npc.action))
        }
    }
}
