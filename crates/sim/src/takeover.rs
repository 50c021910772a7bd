//! After a takeover, moves an NPC from its position in the region's log to the position that clients were shown.

use std::sync::Arc;

use throng_spatial::{Segment, Tick};

use crate::{Simulation, Slot};

/// An NPC that is already this near to the position that clients were shown is left alone.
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
        self.with_ctx(&rules, slot as usize, now, |ctx| {
            ctx.sim.set_motion(ctx.slot, Segment::new(from, to, speed, now, rules.rate));
            if archetype.cone.is_some()
                && let Some(direction) = (shown.to() - shown.from()).truncate().try_normalize()
            {
                ctx.face(direction);
            }
            let npc = ctx.npc_mut();
            (npc.path, npc.outdated) = (None, true);
            ctx.wake_by(now);
        });
        self.invalidate_layout();
        true
    }
}
