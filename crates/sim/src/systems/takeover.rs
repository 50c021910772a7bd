//! Moves an NPC from where its region's log has it to where clients have it.

use std::sync::Arc;

use throng_spatial::{Segment, Tick};

use crate::{Simulation, Slot};

/// An NPC that is already this near to where clients have it is left alone.
const NEAR_ENOUGH_M: f32 = 0.25;

impl Simulation {
    /// Puts a present NPC on the segment that clients were `shown`. Returns whether the NPC had to be moved.
    ///
    /// The NPC's brain is as old as the log, so the NPC thinks at once and checks its path, as it does after a push.
    pub fn resume_shown_motion(&mut self, slot: Slot, shown: &Segment, now: Tick) -> bool {
        let (rules, npc, bounds) = (Arc::clone(&self.rules), self.npc(slot), self.terrain.bounds());
        let (archetype, position) = (npc.archetype(&rules), shown.position(now));
        // A projectile's brain cannot choose a new segment, and its stored flight is exact.
        if !npc.is_alive()
            || archetype.projectile.is_some()
            || npc.motion.position(now).distance(position) <= NEAR_ENOUGH_M
        {
            return false;
        }
        let [from, to] = [position, shown.to()].map(|point| bounds.clamp(point.truncate()).extend(point.z));
        let speed = shown.speed().min(archetype.walk.max(archetype.run));
        self.with_mind(&rules, slot as usize, now, |mind| {
            mind.sim.set_motion(mind.slot, Segment::new(from, to, speed, now, rules.rate));
            if archetype.cone.is_some()
                && let Some(direction) = (shown.to() - shown.from()).truncate().try_normalize()
            {
                mind.face(direction);
            }
            let npc = mind.npc_mut();
            (npc.way, npc.outdated) = (None, true);
            mind.wake_by(now);
        });
        self.rearrange();
        true
    }
}
