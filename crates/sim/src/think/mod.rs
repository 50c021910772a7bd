//! One NPC's think. The runtime runs before and after the brain, so no brain can ignore threat, the leash, a stun or a
//! cast.

pub(crate) mod aiming;
pub(crate) mod casting;
pub(crate) mod damage;
pub(crate) mod engagement;
pub(crate) mod layers;
pub(crate) mod lifecycle;
pub(crate) mod locomotion;
pub(crate) mod orders;
pub(crate) mod patrol;
pub(crate) mod perception;
pub(crate) mod positioning;
pub(crate) mod script;
pub(crate) mod status;
pub(crate) mod threat;

use throng_spatial::{Segment, Tick, Vec2};

use crate::passes::wake::{DISTANT_PERIOD, NEAR_PERIOD, RETURNING_PERIOD};
use crate::rng::{Rng, RngStream};
use crate::store::population::GroupEntry;
use crate::think::perception::CurrentTarget;
use crate::{
    Action, Archetype, CombatState, Decision, Event, GameEvent, GroupKey, Npc, Pace, Players, Rules,
    Simulation, Slot, Spawner, Stance, State, StateIndex, ThinkStats, Transition,
};

/// One NPC at one tick, with everything that its think needs.
pub struct ThinkCtx<'a> {
    pub sim: &'a mut Simulation,
    pub rules: &'a Rules,
    pub archetype: &'a Archetype,
    pub slot: usize,
    pub key: GroupKey,
    pub now: Tick,
    pub position: Vec2,
    /// The NPC's target, if it has one that is known to the region.
    pub target: Option<CurrentTarget>,
    /// `None` outside a think.
    pub players: Option<&'a Players>,
    /// The action that controls movement.
    pub action: Action,
    pub pace: Pace,
}

impl<'a> ThinkCtx<'a> {
    #[inline]
    pub fn new(sim: &'a mut Simulation, rules: &'a Rules, slot: usize, now: Tick) -> ThinkCtx<'a> {
        let npc = &sim.population.npcs[slot];
        let (archetype, position, key) =
            (npc.archetype(rules), npc.motion.ground(now), sim.population.group_of(slot));
        let State { action, pace, .. } = *archetype.machine.state(npc.state);
        ThinkCtx {
            sim,
            rules,
            archetype,
            slot,
            key,
            now,
            position,
            target: None,
            players: None,
            action,
            pace,
        }
    }

    /// Runs `act` with the context of another present NPC.
    pub fn with_other<T>(&mut self, slot: usize, act: impl FnOnce(&mut ThinkCtx) -> T) -> T {
        self.sim.with_ctx(self.rules, slot, self.now, act)
    }

    pub fn npc(&self) -> &Npc {
        &self.sim.population.npcs[self.slot]
    }

    pub fn npc_mut(&mut self) -> &mut Npc {
        self.sim.population.invalidate_chase(self.slot);
        &mut self.sim.population.npcs[self.slot]
    }

    pub fn combat(&self) -> Option<&CombatState> {
        self.npc().combat.as_deref()
    }

    /// The NPC's combat state, which is created if there is none.
    pub fn combat_mut(&mut self) -> &mut CombatState {
        self.npc_mut().combat.get_or_insert_default()
    }

    pub fn entry(&self) -> &GroupEntry {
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
        self.formation_position(self.entry().group.home.ground(self.now))
    }

    pub fn target_position(&self) -> Option<Vec2> {
        self.target.map(|target| target.info.position.truncate())
    }

    pub fn rng(&self, stream: RngStream) -> Rng {
        Rng::new(self.rules.seed, self.npc().id, self.now, stream)
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.rules.rate.ticks(seconds))
    }

    pub fn emit(&mut self, game_event: GameEvent) {
        self.sim.events.push(Event::Game { slot: self.slot as Slot, life: self.npc().life, game_event });
    }

    /// Records that the NPC's replicated state has changed.
    pub fn mark_changed(&mut self) {
        self.sim.changed.push(self.slot as Slot);
    }

    /// Makes the NPC think no later than `at`.
    pub fn wake_by(&mut self, at: Tick) {
        self.sim.population.wake(self.slot, self.npc().wake_at.min(at));
    }

    pub fn think(&mut self, players: &'a Players, stats: &mut ThinkStats) {
        self.players = Some(players);
        if self.npc().outdated {
            self.apply_new_rules();
        }
        if !self.npc().is_alive() {
            stats.distant += 1;
            return self.tick_dead();
        } else if self.archetype.projectile.is_some() {
            return self.tick_projectile();
        } else if (self.npc().extras.is_some() || self.archetype.owner.is_some()) && !self.update_extras() {
            return;
        }
        self.keep_within_reach();
        let stance = self.npc().stance(self.rules);
        let waiting_for_target = !self.find_target(stance);
        *match stance {
            Stance::Combat => &mut stats.combat,
            Stance::Returning => &mut stats.returning,
            Stance::Calm if self.npc().is_engaged() => &mut stats.combat,
            Stance::Calm if self.target.is_some() => &mut stats.near,
            Stance::Calm => &mut stats.distant,
        } += 1;
        if waiting_for_target {
            return self.sim.population.wake(self.slot, self.now.after(1));
        }

        let (previous_segment, was_active) =
            (self.npc().motion, self.combat().is_some_and(CombatState::is_active));
        let pace_changed = self.combat().is_some() && self.update_status();
        if self.combat().is_some() && !self.before_brain() {
            return;
        }
        if self.npc().path.is_some() {
            self.follow_path();
        }
        let is_incapacitated = self.combat().is_some_and(|combat| combat.status.is_incapacitated());
        let just_entered = !is_incapacitated && self.run_brain(stance);
        if pace_changed {
            self.update_speed();
        }
        if self.action == Action::Fly && self.has_arrived() && !self.is_movement_overridden() {
            return self.despawn();
        }
        if self.combat().is_some() {
            self.after_brain(previous_segment);
        }
        if was_active
            || stance != Stance::Calm
            || self.npc().stance(self.rules) != Stance::Calm
            || (self.npc().motion != previous_segment || self.npc().path.is_some()) && self.travels()
        {
            self.sim.mark_unsaved(self.key);
        }
        self.sleep(just_entered);
        self.cache_chase();
    }

    /// Whether a route, an order or an owner can lead the NPC any distance from where it was last stored.
    fn travels(&self) -> bool {
        self.route().is_some() || self.npc().order_kind().is_some() || self.npc().owner(self.rules).is_some()
    }

    /// Updates engagement, the leash, the cast and the script. Returns false if the NPC has despawned.
    fn before_brain(&mut self) -> bool {
        if self.combat().is_some_and(|combat| combat.threats.iter().any(|it| it.aggro_until > Tick(0))) {
            self.engage();
        }
        self.check_attacker_reachable();
        self.update_leash();
        if self.npc().is_alive() {
            self.update_cast();
            self.update_script();
        }
        self.npc().is_alive()
    }

    /// Runs the brain and its chosen action. Returns whether a plain machine has just changed state.
    pub fn run_brain(&mut self, stance: Stance) -> bool {
        if self.npc().brain.is_some() {
            self.think_in_layers();
            return false;
        }
        let chosen = self.choose();
        self.clear_one_shot_flags();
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

    /// Clears the flags that only one run of the brain may see.
    pub fn clear_one_shot_flags(&mut self) {
        if let Some(combat) = &mut self.npc_mut().combat {
            (combat.heaviest_hit, combat.newly_alerted, combat.landed) = (0.0, false, None);
        }
    }

    fn after_brain(&mut self, previous_segment: Segment) {
        if self.target.is_some() && self.npc().stance(self.rules) == Stance::Combat {
            self.engage();
        }
        if self.combat().is_some_and(|combat| combat.engaged && combat.threats.is_empty()) {
            self.disengage(false);
        }
        if self.npc().is_engaged() {
            self.clear_unreachable();
            self.call_for_help();
            self.keep_apart(previous_segment);
        }
        let now = self.now;
        self.npc_mut().combat.take_if(|combat| combat.is_over(now));
    }

    /// Whether no transition would fire while the target stays in sight and out of range, and the NPC within its leash.
    pub fn no_transition_fires_during_chase(&self) -> bool {
        let (machine, state) = (&self.archetype.machine, self.npc().state);
        let evaluate_state = machine.evaluate_state(state, |predicate| {
            predicate.value_during_chase().unwrap_or_else(|| self.evaluate(predicate))
        });
        machine.fired(state, evaluate_state).is_none()
    }

    fn choose(&self) -> Option<&'a Transition> {
        let (machine, state) = (&self.archetype.machine, self.npc().state);
        let evaluate = |predicate| self.evaluate(predicate);
        let out_of_combat = self.combat().is_none() && self.target.is_none();
        machine.fired(
            state,
            if out_of_combat {
                machine.evaluate_out_of_combat(state, evaluate)
            } else {
                machine.evaluate_state(state, evaluate)
            },
        )
    }

    /// Adapts the NPC to changed rules. No NPC may move faster than the new rules allow, or stand in a new wall.
    #[cold]
    fn apply_new_rules(&mut self) {
        self.npc_mut().outdated = false;
        self.mark_changed();
        self.halt_route();
        self.edit_brain(|brain| {
            for layer in &mut brain.layers {
                layer.request_replan();
                // The task that regains control of movement starts a new segment.
                layer.running.iter_mut().for_each(|running_task| running_task.controls_movement = false);
            }
        });
        let (goal, was_walking) = (self.npc().destination(), !self.has_arrived());
        self.stand();
        if self.npc().is_alive() && self.archetype.projectile.is_none() {
            self.step_out_of_walls();
            if was_walking
                && self.route().is_none()
                && self.npc().brain.is_none()
                && !self.is_movement_overridden()
            {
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
            state.lasts.map_or(Tick::NEVER, |lasts| now.after(self.rng(RngStream::Duration).ticks(lasts)));
        let npc = self.npc_mut();
        (npc.previous_state, npc.state, npc.entered_at, npc.done_at) = (npc.state, index, now, done_at);
        if state.stance == Stance::Returning {
            self.clear_threats();
        }
        if !state.allows_combat {
            self.interrupt_cast();
        }
        self.mark_changed();
        self.act(true);
    }

    pub fn clear_threats(&mut self) {
        self.target = None;
        if let Some(combat) = &mut self.npc_mut().combat {
            combat.clear_threats();
        }
    }

    /// Sets the wake time to the first tick at which the brain or the runtime could do anything new.
    pub fn sleep(&mut self, just_entered: bool) {
        let (npc, next) = (self.npc(), self.now.after(1));
        let stance = npc.stance(self.rules);
        if stance == Stance::Combat || self.combat().is_some_and(CombatState::needs_think_every_tick) {
            return self.sim.population.wake(self.slot, next);
        }
        let polls_often =
            npc.target().is_some() || npc.order_kind().is_some() || npc.owner(self.rules).is_some();
        let mut period = if polls_often { NEAR_PERIOD } else { DISTANT_PERIOD };
        let mut needs_polling = polls_often || self.archetype.hunts_npcs;
        let mut deadlines =
            [self.action_deadline(), self.path_deadline(), Tick::NEVER, Tick::NEVER, Tick::NEVER];
        if let Some(combat) = &npc.combat {
            deadlines[2] = combat.alerted_until;
            deadlines[3] = combat.next_deadline().map_or(Tick::NEVER, |at| at.max(next));
        }
        if let Some(expires_at) = npc.extras.as_ref().and_then(|extras| extras.expires_at) {
            deadlines[4] = expires_at.max(next);
        }
        let brain_deadline = if npc.brain.is_some() {
            let hint = self.with_layers(Self::layers_sleep_hint);
            needs_polling |= hint.needs_polling;
            period = if hint.follows_player { NEAR_PERIOD } else { period };
            hint.until
        } else {
            // Only one transition fires in a think, so another that already holds needs the next think.
            needs_polling = needs_polling
                || self.archetype.machine.state_predicates(npc.state).needs_polling
                || just_entered && self.choose().is_some();
            npc.done_at
        };
        let period = if stance == Stance::Returning { RETURNING_PERIOD } else { period };
        let turn = if needs_polling {
            self.npc().turn(next, period)
        } else if self.npc().is_evading() {
            self.npc().turn(self.home_no_sooner_than().max(next), period)
        } else {
            Tick::NEVER
        };
        let wake_at =
            deadlines.into_iter().chain([brain_deadline]).filter(|&at| at >= next).fold(turn, Tick::min);
        self.sim.population.wake(self.slot, wake_at);
    }

    /// Makes every other living member think by the next tick.
    pub fn wake_group(&mut self) {
        let next = self.now.after(1);
        self.sim.population.invalidate_group_chases(self.key);
        for slot in self.entry().slots().filter(|&slot| slot != self.slot) {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && npc.wake_at > next {
                self.sim.population.wake(slot, next);
            }
        }
    }
}

impl Simulation {
    /// Runs `act` with the context of a present NPC, and then updates the NPC's slot sets.
    #[inline]
    pub(crate) fn with_ctx<T>(
        &mut self,
        rules: &Rules,
        slot: usize,
        now: Tick,
        act: impl FnOnce(&mut ThinkCtx) -> T,
    ) -> T {
        self.population.invalidate_group_chases(self.population.group_of(slot));
        let result = act(&mut ThinkCtx::new(self, rules, slot, now));
        self.update_slot_sets(slot);
        result
    }
}
