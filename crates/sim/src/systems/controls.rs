//! What takes an NPC's legs from its brain: controls, a cast, an evade and orders.

use throng_spatial::{Segment, Speed, Tick, Vec2};

use super::layers::Thinker;
use super::think::Mind;
use crate::{Action, Control, Fight};

/// How long a knockback takes, whatever its distance.
const THROW_S: f32 = 0.3;

impl Mind<'_> {
    pub fn suffer_control(&mut self, control: Control) {
        let now = self.now;
        let prolong = |end: &mut Option<Tick>, ticks| {
            *end = if ticks == 0 { end.map(|_| now) } else { (*end).max(Some(now.after(ticks))) };
        };
        let controls = &mut self.fight_mut().controls;
        match control {
            Control::Stun { ticks } => prolong(&mut controls.stunned, ticks),
            Control::Root { ticks } => prolong(&mut controls.rooted, ticks),
            Control::Silence { ticks } => prolong(&mut controls.silenced, ticks),
            Control::Slow { ticks, strength } => {
                prolong(&mut controls.slowed, ticks);
                // At no speed it would stand, and so forget where it was going.
                controls.slow = controls.slow.max(if ticks == 0 { 0.0 } else { strength.clamp(0.0, 0.95) });
            }
            Control::Knockback { from, distance_m } => self.throw(from, distance_m),
            Control::Interrupt => {}
        }
        match control {
            Control::Stun { ticks: 1.. } => {
                self.halt_tasks();
                self.hold_still();
            }
            Control::Root { ticks: 1.. } => self.hold_still(),
            Control::Silence { ticks: 1.. } if self.casting().is_some_and(|ability| !ability.is_plain) => {
                self.interrupt_cast();
            }
            Control::Slow { ticks: 1.., .. } => self.slow_down(),
            Control::Interrupt => self.interrupt_cast(),
            _ => {}
        }
        self.show();
        self.wake_by(now);
    }

    /// Keeps to its course, however it came by its speed, no faster than it can now run.
    fn slow_down(&mut self) {
        let was_running = self.npc().motion.speed() > self.archetype.walk;
        self.pace = if was_running { crate::Pace::Run } else { crate::Pace::Walk };
        self.retime();
    }

    fn throw(&mut self, from: Vec2, distance_m: f32) {
        let away = (self.away_from(from) - self.here).normalize_or(Vec2::X);
        let end =
            self.sim.terrain.walk_towards(self.here, self.here + away * distance_m, self.archetype.radius_m);
        self.halt_tasks();
        self.halt_route();
        self.npc_mut().way = None;
        let (start, speed) =
            (self.npc().motion.position(self.now), Speed::from_metres_per_second(distance_m / THROW_S));
        let flight = Segment::new(start, self.on_floor(end), speed, self.now, self.rules.rate);
        self.sim.set_motion(self.slot, flight);
        self.fight_mut().controls.thrown = Some(flight.arrival().max(self.now.after(1)));
    }

    /// Ends its cast, even one that cannot be interrupted, and whatever its brain was doing.
    fn halt_tasks(&mut self) {
        self.break_cast();
        self.with_layers(|mind, layers| {
            for (index, layer) in layers.iter_mut().enumerate() {
                layer.halt(&mut Thinker { mind, layer: index });
            }
        });
    }

    fn hold_still(&mut self) {
        if self.fight().is_none_or(|fight| fight.controls.thrown.is_none()) {
            self.halt_route();
            self.stand();
        }
    }

    /// Ends the controls whose time is up. Returns whether its speed has changed.
    #[inline]
    pub fn mind_controls(&mut self) -> bool {
        let now = self.now;
        let fight = self.fight_mut();
        let before = fight.controls;
        if before.next_end().is_none_or(|end| end > now) {
            return false;
        }
        fight.controls.expire(now);
        let pace_changed = fight.controls.slow != before.slow;
        self.show();
        pace_changed
    }

    /// Whether it may not walk just now.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.fight().is_some_and(|fight| is_pinned(fight) || self.now < fight.yielding_until)
    }

    pub fn is_overruled(&self) -> bool {
        self.is_held() || self.npc().is_evading() || self.npc().instruction().is_some()
    }

    /// Moves it as the runtime would have it, if that has a say. Returns whether it had.
    #[inline]
    pub fn overrule(&mut self) -> bool {
        if !self.is_overruled() {
            return false;
        }
        let is_stunned_by_brain = self.action == Action::Stand && !self.state().allows_combat;
        if self.fight().is_some_and(is_pinned) || is_stunned_by_brain {
            self.hold_still();
        } else if self.npc().is_evading() {
            self.pace = self.archetype.leash.pace;
            self.go_home(false);
        } else if !self.is_held() {
            self.halt_route();
            self.run_errand();
        }
        true
    }
}

fn is_pinned(fight: &Fight) -> bool {
    fight.controls.is_helpless() || fight.controls.rooted.is_some() || fight.cast.is_some()
}
