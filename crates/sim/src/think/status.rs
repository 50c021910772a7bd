//! Applies crowd control, and lets crowd control, casts, evades and orders override the brain's movement.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use crate::think::ThinkCtx;
use crate::think::layers::LayerCtx;
use crate::{Action, CombatState, CrowdControl};

/// How long a knockback takes, whatever its distance.
const KNOCKBACK_S: f32 = 0.3;

impl ThinkCtx<'_> {
    pub fn apply_crowd_control(&mut self, control: CrowdControl) {
        let now = self.now;
        let prolong = |end: &mut Option<Tick>, ticks| {
            *end = if ticks == 0 { end.map(|_| now) } else { (*end).max(Some(now.after(ticks))) };
        };
        let controls = &mut self.combat_mut().status;
        match control {
            CrowdControl::Stun { ticks } => prolong(&mut controls.stunned, ticks),
            CrowdControl::Root { ticks } => prolong(&mut controls.rooted, ticks),
            CrowdControl::Silence { ticks } => prolong(&mut controls.silenced, ticks),
            CrowdControl::Slow { ticks, strength } => {
                prolong(&mut controls.slowed, ticks);
                // Cap the slow. At zero speed the NPC would stop, and lose its destination.
                controls.slow = controls.slow.max(if ticks == 0 { 0.0 } else { strength.clamp(0.0, 0.95) });
            }
            CrowdControl::Knockback { from, distance_m } => self.knock_back(from, distance_m),
            CrowdControl::Interrupt => {}
        }
        match control {
            CrowdControl::Stun { ticks: 1.. } => {
                self.halt_tasks();
                self.hold_still();
            }
            CrowdControl::Root { ticks: 1.. } => self.hold_still(),
            CrowdControl::Silence { ticks: 1.. }
                if self.casting().is_some_and(|ability| !ability.is_plain) =>
            {
                self.interrupt_cast();
            }
            CrowdControl::Slow { ticks: 1.., .. } => self.slow_down(),
            CrowdControl::Interrupt => self.interrupt_cast(),
            _ => {}
        }
        self.mark_changed();
        self.wake_by(now);
    }

    /// Keeps the NPC's destination, and lowers its speed to the slowed walk or run, whatever set the old speed.
    fn slow_down(&mut self) {
        let was_running = self.npc().motion.speed() > self.archetype.walk;
        self.pace = if was_running { crate::Pace::Run } else { crate::Pace::Walk };
        self.update_speed();
    }

    fn knock_back(&mut self, from: Vec2, distance_m: f32) {
        let away = (self.away_from(from) - self.position).normalize_or(Vec2::X);
        let end = self.sim.terrain.walk_towards(
            self.position,
            self.position + away * distance_m,
            self.archetype.radius_m,
        );
        self.halt_tasks();
        self.halt_route();
        self.npc_mut().path = None;
        let (start, speed) =
            (self.npc().motion.position(self.now), Speed::from_metres_per_second(distance_m / KNOCKBACK_S));
        let flight = Segment::new(start, self.on_floor(end), speed, self.now, self.rules.rate);
        self.sim.set_motion(self.slot, flight);
        self.combat_mut().status.knocked_back = Some(flight.arrival().max(self.now.after(1)));
    }

    /// Ends the cast, even an uninterruptible one, and halts the brain's tasks.
    fn halt_tasks(&mut self) {
        self.break_cast();
        self.with_layers(|ctx, layers| {
            for (index, layer) in layers.iter_mut().enumerate() {
                layer.halt(&mut LayerCtx { ctx, layer: index });
            }
        });
    }

    fn hold_still(&mut self) {
        if self.combat().is_none_or(|combat| combat.status.knocked_back.is_none()) {
            self.halt_route();
            self.stand();
        }
    }

    /// Ends the crowd control that has expired. Returns whether the NPC's speed has changed.
    #[inline]
    pub fn update_status(&mut self) -> bool {
        let now = self.now;
        let combat = self.combat_mut();
        let before = combat.status;
        if before.next_end().is_none_or(|end| end > now) {
            return false;
        }
        combat.status.expire(now);
        let pace_changed = combat.status.slow != before.slow;
        self.mark_changed();
        pace_changed
    }

    /// Whether crowd control, a cast or avoidance stops the NPC from walking.
    #[inline]
    pub fn is_movement_blocked(&self) -> bool {
        self.combat().is_some_and(|combat| is_immobilized(combat) || self.now < combat.yielding_until)
    }

    pub fn is_movement_overridden(&self) -> bool {
        self.is_movement_blocked() || self.npc().is_evading() || self.npc().order_kind().is_some()
    }

    /// Moves or holds the NPC if crowd control, a cast, an evade or an order overrides its brain. Returns whether one
    /// did.
    #[inline]
    pub fn override_movement(&mut self) -> bool {
        if !self.is_movement_overridden() {
            return false;
        }
        let is_stunned_by_brain = self.action == Action::Stand && !self.state().allows_combat;
        if self.combat().is_some_and(is_immobilized) || is_stunned_by_brain {
            self.hold_still();
        } else if self.npc().is_evading() {
            self.pace = self.archetype.leash.pace;
            self.go_home(false);
        } else if !self.is_movement_blocked() {
            self.halt_route();
            self.execute_order();
        }
        true
    }
}

fn is_immobilized(combat: &CombatState) -> bool {
    combat.status.is_incapacitated() || combat.status.rooted.is_some() || combat.cast.is_some()
}
