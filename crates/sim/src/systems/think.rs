//! One NPC's think: find its target, let its brain choose, act, and decide when to think next.

use std::num::NonZeroU64;

use throng_spatial::{Tick, Vec2};

use super::schedule::{DISTANT_PERIOD, NEAR_PERIOD, RETURNING_PERIOD};
use crate::population::Entry;
use crate::random::{Dice, Purpose};
use crate::{
    Action, Archetype, Decision, GroupKey, Npc, Pace, Players, Rules, Simulation, Slot, Stance, State,
    StateIndex, Thinks, Transition,
};

/// A region that has just taken an NPC over may not have heard of its target yet. It holds its course this long.
const TARGET_GRACE_S: f32 = 1.0;

/// One NPC at one tick, with what it needs to hand.
pub struct Mind<'a> {
    pub sim: &'a mut Simulation,
    pub rules: &'a Rules,
    pub archetype: &'a Archetype,
    pub slot: usize,
    pub key: GroupKey,
    pub now: Tick,
    pub here: Vec2,
    /// Where its target is, if it has one that the region knows of.
    pub quarry: Option<Vec2>,
    /// `None` outside a think.
    pub players: Option<&'a Players>,
    /// What has its legs.
    pub action: Action,
    pub pace: Pace,
}

impl<'a> Mind<'a> {
    pub fn new(sim: &'a mut Simulation, rules: &'a Rules, slot: usize, now: Tick) -> Mind<'a> {
        let npc = &sim.population.npcs[slot];
        let (archetype, here, key) =
            (npc.archetype(rules), npc.motion.ground(now), sim.population.group_of(slot));
        let State { action, pace, .. } = *archetype.machine.state(npc.state);
        Mind { sim, rules, archetype, slot, key, now, here, quarry: None, players: None, action, pace }
    }

    pub fn npc(&self) -> &Npc {
        &self.sim.population.npcs[self.slot]
    }

    pub fn npc_mut(&mut self) -> &mut Npc {
        &mut self.sim.population.npcs[self.slot]
    }

    pub fn entry(&self) -> &Entry {
        self.sim.population.entry(self.key)
    }

    pub fn state(&self) -> &'a State {
        self.archetype.machine.state(self.npc().state)
    }

    pub fn leader_slot(&self) -> usize {
        self.entry().slots().start + usize::from(self.entry().group.leader)
    }

    pub fn home(&self) -> Vec2 {
        self.sim.terrain.bounds().clamp(self.entry().group.home.ground(self.now) + self.npc().offset)
    }

    pub fn dice(&self, purpose: Purpose) -> Dice {
        Dice::new(self.rules.seed, self.npc().id, self.now, purpose)
    }

    pub fn think(&mut self, players: &'a Players, thinks: &mut Thinks) {
        if self.npc().outdated {
            self.adopt_rules();
        }
        if !self.npc().is_alive() {
            thinks.distant += 1;
            return self.lie_dead();
        }
        self.keep_within_reach();
        let stance = self.npc().stance(self.rules);
        let waiting_for_target = !self.find_target(players, stance);
        *match stance {
            Stance::Combat => &mut thinks.combat,
            Stance::Returning => &mut thinks.returning,
            Stance::Calm if self.quarry.is_some() => &mut thinks.near,
            Stance::Calm => &mut thinks.distant,
        } += 1;
        if waiting_for_target && self.npc().heaviest_hit == 0.0 {
            return self.sim.population.wake(self.slot, self.now.after(1));
        }
        if self.npc().memory.is_some() {
            self.players = Some(players);
            self.think_in_layers();
            if stance != Stance::Calm || self.npc().stance(self.rules) != Stance::Calm {
                self.sim.mark_unsaved(self.key);
            }
            return;
        }

        let chosen = self.choose();
        let npc = self.npc_mut();
        (npc.heaviest_hit, npc.newly_alerted) = (0.0, false);
        match chosen {
            Some(transition) => self.enter(transition.to),
            None => self.act(false),
        }
        if stance != Stance::Calm || self.state().stance != Stance::Calm {
            self.sim.mark_unsaved(self.key);
            if let Some(&Transition { to, guard, .. }) = chosen {
                self.record(0, Decision::Entered { state: to, because: Some(guard) });
            }
        }
        self.sleep(chosen.is_some());
    }

    /// Returns false while the target that it had is unheard of, and still worth waiting for.
    #[inline]
    pub fn find_target(&mut self, players: &Players, stance: Stance) -> bool {
        let (sight_m, owner) = (self.archetype.sight_m, self.npc().owner(self.archetype));
        let kept = match self.npc().target().map(|id| players.get(id)) {
            _ if stance == Stance::Returning => return true,
            Some(Some(player)) => Some(player).filter(|player| {
                let in_sight = player.position.distance_squared(self.here) <= sight_m * sight_m;
                player.targetable
                    && Some(player.id) != owner
                    && (in_sight || self.now < self.npc().alerted_until)
            }),
            Some(None) if self.now < self.npc().give_up_at => {
                let give_up_at = self.now.after(self.rules.rate.ticks(TARGET_GRACE_S));
                self.npc_mut().give_up_at = self.npc().give_up_at.min(give_up_at);
                return false;
            }
            Some(None) | None => None,
        };
        let found = kept.or_else(|| players.nearest(self.here, sight_m, owner));
        self.quarry = found.map(|player| player.position);
        let npc = self.npc_mut();
        (npc.target, npc.give_up_at) = (found.and_then(|player| NonZeroU64::new(player.id.0)), Tick::NEVER);
        true
    }

    fn choose(&self) -> Option<&'a Transition> {
        let (machine, state) = (&self.archetype.machine, self.npc().state);
        machine.fired(state, machine.answers(state, |test| self.answer(test)))
    }

    /// Carries on under changed rules. No NPC may go faster than they allow.
    #[cold]
    fn adopt_rules(&mut self) {
        self.npc_mut().outdated = false;
        self.sim.changed.push(self.slot as Slot);
        self.halt_route();
        self.edit_memory(|memory| {
            for layer in &mut memory.layers {
                layer.request_replan();
                // Whichever task takes the legs back sets a new course.
                layer.running.iter_mut().for_each(|activity| activity.has_legs = false);
            }
        });
        if self.route().is_some() || self.npc().memory.is_some() {
            self.stand();
        } else if !self.has_arrived() {
            self.go_to(self.npc().motion.to().truncate(), self.speed());
        }
    }

    /// Makes `change` to the NPC, keeping the region's count of the restless true.
    pub fn recounted(&mut self, change: impl FnOnce(&mut Npc)) {
        self.sim.restless -= usize::from(self.npc().is_restless(self.rules));
        change(self.npc_mut());
        self.sim.restless += usize::from(self.npc().is_restless(self.rules));
    }

    /// Changes state and starts the new state's action.
    pub fn enter(&mut self, index: StateIndex) {
        let (now, state) = (self.now, self.archetype.machine.state(index));
        if self.action == Action::Patrol {
            self.halt_route();
        }
        (self.action, self.pace) = (state.action, state.pace);
        let done_at =
            state.lasts.map_or(Tick::NEVER, |lasts| now.after(self.dice(Purpose::Duration).ticks(lasts)));
        self.recounted(|npc| {
            (npc.previous_state, npc.state, npc.entered_at, npc.done_at) = (npc.state, index, now, done_at);
        });
        if state.stance == Stance::Returning {
            self.forget_target();
        }
        self.sim.changed.push(self.slot as Slot);
        self.act(true);
    }

    pub fn forget_target(&mut self) {
        self.quarry = None;
        let npc = self.npc_mut();
        (npc.target, npc.give_up_at, npc.alerted_until, npc.newly_alerted) =
            (None, Tick::NEVER, Tick(0), false);
    }

    /// Sets the alarm for the first tick at which the brain could choose differently.
    pub fn sleep(&mut self, just_entered: bool) {
        let (npc, state, next) = (self.npc(), self.state(), self.now.after(1));
        let wake_at = if state.stance == Stance::Combat {
            next
        } else {
            let period = match state.stance {
                Stance::Returning => RETURNING_PERIOD,
                _ if npc.target.is_some() => NEAR_PERIOD,
                _ => DISTANT_PERIOD,
            };
            let keeps_asking = npc.target.is_some() || self.archetype.machine.questions(npc.state).any_drifts;
            // One transition fires in a think, so another that already holds waits for the next.
            let unsettled = just_entered && self.choose().is_some();
            let turn = if keeps_asking || unsettled { npc.turn(next, period) } else { Tick::NEVER };
            let deadlines = [npc.done_at, npc.alerted_until, self.action_deadline()];
            deadlines.into_iter().filter(|&deadline| deadline >= next).fold(turn, Tick::min)
        };
        self.sim.population.wake(self.slot, wake_at);
    }

    /// Has every other living member think by the next tick.
    pub fn wake_group(&mut self) {
        let next = self.now.after(1);
        for slot in self.entry().slots().filter(|&slot| slot != self.slot) {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && npc.wake_at > next {
                self.sim.population.wake(slot, next);
            }
        }
    }
}
