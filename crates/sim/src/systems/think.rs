//! One NPC's think. The runtime goes first and last, so no brain can forget threat, the leash, a stun or a cast.

use throng_spatial::{Segment, Tick, Vec2};

use super::schedule::{DISTANT_PERIOD, NEAR_PERIOD, RETURNING_PERIOD};
use super::targets::Foe;
use crate::population::Entry;
use crate::random::{Dice, Purpose};
use crate::{
    Action, Archetype, Decision, Event, Fight, GroupKey, News, Npc, Pace, Players, Rules, Simulation, Slot,
    Spawner, Stance, State, StateIndex, Thinks, Transition,
};

/// One NPC at one tick, with what it needs to hand.
pub struct Mind<'a> {
    pub sim: &'a mut Simulation,
    pub rules: &'a Rules,
    pub archetype: &'a Archetype,
    pub slot: usize,
    pub key: GroupKey,
    pub now: Tick,
    pub here: Vec2,
    /// Its target, if it has one that the region knows of.
    pub foe: Option<Foe>,
    /// `None` outside a think.
    pub players: Option<&'a Players>,
    /// What has its legs.
    pub action: Action,
    pub pace: Pace,
}

impl<'a> Mind<'a> {
    #[inline]
    pub fn new(sim: &'a mut Simulation, rules: &'a Rules, slot: usize, now: Tick) -> Mind<'a> {
        let npc = &sim.population.npcs[slot];
        let (archetype, here, key) =
            (npc.archetype(rules), npc.motion.ground(now), sim.population.group_of(slot));
        let State { action, pace, .. } = *archetype.machine.state(npc.state);
        Mind { sim, rules, archetype, slot, key, now, here, foe: None, players: None, action, pace }
    }

    /// Does something to another present NPC.
    pub fn with_other<T>(&mut self, slot: usize, act: impl FnOnce(&mut Mind) -> T) -> T {
        self.sim.with_mind(self.rules, slot, self.now, act)
    }

    pub fn npc(&self) -> &Npc {
        &self.sim.population.npcs[self.slot]
    }

    pub fn npc_mut(&mut self) -> &mut Npc {
        self.sim.population.end_pursuit(self.slot);
        &mut self.sim.population.npcs[self.slot]
    }

    pub fn fight(&self) -> Option<&Fight> {
        self.npc().fight.as_deref()
    }

    /// Makes one if there is none.
    pub fn fight_mut(&mut self) -> &mut Fight {
        self.npc_mut().fight.get_or_insert_default()
    }

    pub fn entry(&self) -> &Entry {
        self.sim.population.entry(self.key)
    }

    pub fn members(&self) -> &[Npc] {
        &self.sim.population.npcs[self.entry().slots()]
    }

    pub fn spawner(&self) -> Option<&'a Spawner> {
        Some(&self.rules.spawners[self.entry().group.spawner? as usize])
    }

    pub fn state(&self) -> &'a State {
        self.archetype.machine.state(self.npc().state)
    }

    pub fn leader_slot(&self) -> usize {
        self.entry().slots().start + usize::from(self.entry().group.leader)
    }

    pub fn home(&self) -> Vec2 {
        self.place_round(self.entry().group.home.ground(self.now))
    }

    pub fn quarry(&self) -> Option<Vec2> {
        self.foe.map(|foe| foe.figure.position.truncate())
    }

    pub fn dice(&self, purpose: Purpose) -> Dice {
        Dice::new(self.rules.seed, self.npc().id, self.now, purpose)
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.rules.rate.ticks(seconds))
    }

    pub fn tell(&mut self, news: News) {
        self.sim.events.push(Event::News { slot: self.slot as Slot, life: self.npc().life, news });
    }

    /// Notes that clients would see it differently.
    pub fn show(&mut self) {
        self.sim.changed.push(self.slot as Slot);
    }

    /// Has it think no later than `at`.
    pub fn wake_by(&mut self, at: Tick) {
        self.sim.population.wake(self.slot, self.npc().wake_at.min(at));
    }

    pub fn think(&mut self, players: &'a Players, thinks: &mut Thinks) {
        self.players = Some(players);
        if self.npc().outdated {
            self.adopt_rules();
        }
        if !self.npc().is_alive() {
            thinks.distant += 1;
            return self.lie_dead();
        } else if self.archetype.projectile.is_some() {
            return self.fly_on();
        } else if (self.npc().duty.is_some() || self.archetype.owner.is_some()) && !self.mind_duty() {
            return;
        }
        self.keep_within_reach();
        let stance = self.npc().stance(self.rules);
        let waiting_for_target = !self.find_target(stance);
        *match stance {
            Stance::Combat => &mut thinks.combat,
            Stance::Returning => &mut thinks.returning,
            Stance::Calm if self.npc().is_engaged() => &mut thinks.combat,
            Stance::Calm if self.foe.is_some() => &mut thinks.near,
            Stance::Calm => &mut thinks.distant,
        } += 1;
        if waiting_for_target {
            return self.sim.population.wake(self.slot, self.now.after(1));
        }

        let (course, was_unsettled) = (self.npc().motion, self.fight().is_some_and(Fight::is_unsettled));
        let pace_changed = self.fight().is_some() && self.mind_controls();
        if self.fight().is_some() && !self.before_choosing() {
            return;
        }
        if self.npc().way.is_some() {
            self.follow_way();
        }
        let is_helpless = self.fight().is_some_and(|fight| fight.controls.is_helpless());
        let just_entered = !is_helpless && self.choose_and_act(stance);
        if pace_changed {
            self.retime();
        }
        if self.action == Action::Fly && self.has_arrived() && !self.is_overruled() {
            return self.vanish();
        }
        if self.fight().is_some() {
            self.after_choosing(course);
        }
        if was_unsettled
            || stance != Stance::Calm
            || self.npc().stance(self.rules) != Stance::Calm
            || (self.npc().motion != course || self.npc().way.is_some()) && self.travels()
        {
            self.sim.mark_unsaved(self.key);
        }
        self.sleep(just_entered);
        self.note_pursuit();
    }

    /// Whether a route, an order or an owner can lead the NPC any distance from where it was last stored.
    fn travels(&self) -> bool {
        self.route().is_some() || self.npc().instruction().is_some() || self.npc().owner(self.rules).is_some()
    }

    /// False if it has vanished.
    fn before_choosing(&mut self) -> bool {
        if self.fight().is_some_and(|fight| fight.threats.iter().any(|it| it.provoked_until > Tick(0))) {
            self.engage();
        }
        self.note_whether_cut_off();
        self.mind_leash();
        if self.npc().is_alive() {
            self.mind_cast();
            self.mind_script();
        }
        self.npc().is_alive()
    }

    /// Returns whether a plain machine has just changed state.
    pub fn choose_and_act(&mut self, stance: Stance) -> bool {
        if self.npc().memory.is_some() {
            self.think_in_layers();
            return false;
        }
        let chosen = self.choose();
        self.digest();
        let Some(&Transition { to, guard, .. }) = chosen else {
            self.act(false);
            return false;
        };
        self.enter(to);
        if stance != Stance::Calm || self.state().stance != Stance::Calm {
            self.record(0, Decision::Entered { state: to, because: Some(guard) });
        }
        true
    }

    /// Forgets what only one choice may see.
    pub fn digest(&mut self) {
        if let Some(fight) = &mut self.npc_mut().fight {
            (fight.heaviest_hit, fight.newly_alerted, fight.landed) = (0.0, false, None);
        }
    }

    fn after_choosing(&mut self, course: Segment) {
        if self.foe.is_some() && self.npc().stance(self.rules) == Stance::Combat {
            self.engage();
        }
        if self.fight().is_some_and(|fight| fight.engaged && fight.threats.is_empty()) {
            self.disengage(false);
        }
        if self.npc().is_engaged() {
            self.note_whether_way_is_open();
            self.call_for_help();
            self.keep_apart(course);
        }
        let now = self.now;
        self.npc_mut().fight.take_if(|fight| fight.is_over(now));
    }

    /// Whether no transition would fire, were it to run on with its target in sight, out of range and in its leash.
    pub fn has_nothing_to_choose(&self) -> bool {
        let (machine, state) = (&self.archetype.machine, self.npc().state);
        let answers = machine.answers(state, |test| test.in_pursuit().unwrap_or_else(|| self.answer(test)));
        machine.fired(state, answers).is_none()
    }

    fn choose(&self) -> Option<&'a Transition> {
        let (machine, state) = (&self.archetype.machine, self.npc().state);
        let answer = |test| self.answer(test);
        let in_peace = self.fight().is_none() && self.foe.is_none();
        machine.fired(
            state,
            if in_peace { machine.answers_in_peace(state, answer) } else { machine.answers(state, answer) },
        )
    }

    /// Carries on under changed rules. No NPC may go faster than they allow, or stand in a new wall.
    #[cold]
    fn adopt_rules(&mut self) {
        self.npc_mut().outdated = false;
        self.show();
        self.halt_route();
        self.edit_memory(|memory| {
            for layer in &mut memory.layers {
                layer.request_replan();
                // Whichever task takes the legs back sets a new course.
                layer.running.iter_mut().for_each(|activity| activity.has_legs = false);
            }
        });
        let (goal, was_walking) = (self.npc().destination(), !self.has_arrived());
        self.stand();
        if self.npc().is_alive() && self.archetype.projectile.is_none() {
            self.step_out_of_walls();
            if was_walking && self.route().is_none() && self.npc().memory.is_none() && !self.is_overruled() {
                self.go_to(goal, self.speed());
            }
        }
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
        let npc = self.npc_mut();
        (npc.previous_state, npc.state, npc.entered_at, npc.done_at) = (npc.state, index, now, done_at);
        if state.stance == Stance::Returning {
            self.forget_opponents();
        }
        if !state.allows_combat {
            self.interrupt_cast();
        }
        self.show();
        self.act(true);
    }

    pub fn forget_opponents(&mut self) {
        self.foe = None;
        if let Some(fight) = &mut self.npc_mut().fight {
            fight.forget_opponents();
        }
    }

    /// Sets the alarm for the first tick at which the brain or the runtime could do anything new.
    pub fn sleep(&mut self, just_entered: bool) {
        let (npc, next) = (self.npc(), self.now.after(1));
        let stance = npc.stance(self.rules);
        if stance == Stance::Combat || self.fight().is_some_and(Fight::is_pressing) {
            return self.sim.population.wake(self.slot, next);
        }
        let keeps_watch =
            npc.target().is_some() || npc.instruction().is_some() || npc.owner(self.rules).is_some();
        let mut period = if keeps_watch { NEAR_PERIOD } else { DISTANT_PERIOD };
        let mut keeps_asking = keeps_watch || self.archetype.hunts;
        let mut deadlines =
            [self.action_deadline(), self.way_deadline(), Tick::NEVER, Tick::NEVER, Tick::NEVER];
        if let Some(fight) = &npc.fight {
            deadlines[2] = fight.alerted_until;
            deadlines[3] = fight.next_deadline().map_or(Tick::NEVER, |at| at.max(next));
        }
        if let Some(expires_at) = npc.duty.as_ref().and_then(|duty| duty.expires_at) {
            deadlines[4] = expires_at.max(next);
        }
        let brains = if npc.memory.is_some() {
            let rest = self.with_layers(Self::rest_of_layers);
            keeps_asking |= rest.keeps_asking;
            period = if rest.follows_player { NEAR_PERIOD } else { period };
            rest.until
        } else {
            // One transition fires in a think, so another that already holds waits for the next.
            keeps_asking = keeps_asking
                || self.archetype.machine.questions(npc.state).any_drifts
                || just_entered && self.choose().is_some();
            npc.done_at
        };
        let period = if stance == Stance::Returning { RETURNING_PERIOD } else { period };
        let turn = if keeps_asking {
            self.npc().turn(next, period)
        } else if self.npc().is_evading() {
            self.npc().turn(self.home_no_sooner_than().max(next), period)
        } else {
            Tick::NEVER
        };
        let wake_at = deadlines.into_iter().chain([brains]).filter(|&at| at >= next).fold(turn, Tick::min);
        self.sim.population.wake(self.slot, wake_at);
    }

    /// Has every other living member think by the next tick.
    pub fn wake_group(&mut self) {
        let next = self.now.after(1);
        self.sim.population.end_pursuits(self.key);
        for slot in self.entry().slots().filter(|&slot| slot != self.slot) {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && npc.wake_at > next {
                self.sim.population.wake(slot, next);
            }
        }
    }
}

impl Simulation {
    /// Does something to a present NPC, and keeps the rolls true.
    #[inline]
    pub(crate) fn with_mind<T>(
        &mut self,
        rules: &Rules,
        slot: usize,
        now: Tick,
        act: impl FnOnce(&mut Mind) -> T,
    ) -> T {
        self.population.end_pursuits(self.population.group_of(slot));
        let result = act(&mut Mind::new(self, rules, slot, now));
        self.refile(slot);
        result
    }
}
