//! How combat begins and ends: engaging, calling for help, the leash, evading and resetting.

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick, Vec3};

use crate::think::ThinkCtx;
use crate::{
    Action, CancelReason, CombatState, EntityRef, Event, Flag, GameEvent, Npc, PathStatus, Rules, Simulation,
    Slot, Stance,
};

/// An NPC with no opponent left is reset after this long, so that a brief loss of sight does not undo a fight.
const RESET_DELAY_S: f32 = 3.0;
/// An evade takes at least this long, even at home.
const MIN_EVADE_S: f32 = 2.0;
/// How long an unreachable target ranks below other opponents.
const DEPRIORITIZE_S: f32 = 2.0;
pub const HELP_CALL_EVERY_S: f32 = 1.0;
/// A call for help reaches no NPC that is more than this above or below the caller.
const SAME_FLOOR_M: f32 = 2.5;
/// The longest range for which to look for a reachable attack position. That lookup is outside the path budget, so
/// longer ranges are left to a chase's path search.
const MAX_LOOK_M: f32 = 32.0;

/// One NPC's call for help against an opponent.
pub struct HelpCall {
    pub from: Vec3,
    pub range_m: f32,
    pub faction: u8,
    pub against: EntityRef,
}

impl ThinkCtx<'_> {
    #[inline]
    pub fn engage(&mut self) {
        if !self.npc().is_engaged() {
            let combat = self.combat_mut();
            (combat.engaged, combat.reset_at) = (true, None);
            self.emit(GameEvent::CombatEntered { opponent: self.npc().target() });
            self.begin_script();
            self.send_help_call();
        }
    }

    pub fn disengage(&mut self, evaded: bool) {
        self.cancel_cast(CancelReason::TargetLost);
        let reset_at = (self.archetype.leash.resets && !evaded).then(|| self.after(RESET_DELAY_S));
        let (timers, combat) = (&self.archetype.script.timers, self.combat_mut());
        combat.cooldowns.retain(|(name_hash, _)| timers.iter().all(|timer| timer.name_hash != *name_hash));
        combat.queued.clear();
        (combat.reset_at, combat.is_helper, combat.unreachable_deadline) = (reset_at, false, None);
        if std::mem::take(&mut combat.engaged) {
            self.emit(GameEvent::CombatLeft { evaded });
        }
    }

    pub fn is_leashed(&self) -> bool {
        let leash_m = self.archetype.leash_m;
        self.npc().is_evading()
            || self.home().distance_squared(self.position) > leash_m * leash_m
                && self.combat().is_none_or(|combat| self.now >= combat.renewed_until)
                && self.npc().order_kind().is_none()
                && !self.has_fighting_summoner()
    }

    /// While the summoner fights, only its leash applies. Otherwise a summoned NPC's shorter leash would reset a boss.
    fn has_fighting_summoner(&self) -> bool {
        let summoner = self.npc().extras.as_ref().and_then(|extras| extras.summoner);
        let summoner = summoner.and_then(|member| self.members().get(usize::from(member)));
        summoner.is_some_and(|npc| npc.is_engaged() && npc.id != self.npc().id)
    }

    pub fn update_leash(&mut self) {
        let Some(&CombatState { engaged, evading, reset_at, unreachable_deadline, .. }) = self.combat()
        else {
            return;
        };
        let allies =
            || self.members().iter().filter(|_| self.archetype.leash.shared).filter(|npc| npc.is_engaged());
        let is_target_unreachable =
            |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
        if evading.is_some_and(|until| self.now >= until && self.is_home()) {
            self.combat_mut().evading = None;
            self.stand();
            self.mark_changed();
        } else if engaged && self.is_leashed()
            || unreachable_deadline.is_some_and(|at| self.now >= at && allies().all(is_target_unreachable))
        {
            self.abort_combat();
        } else if reset_at.is_some_and(|at| self.now >= at) {
            match allies().next() {
                Some(_) => self.combat_mut().reset_at = Some(self.after(RESET_DELAY_S)),
                None => self.reset(),
            }
        }
    }

    /// Starts or clears the unreachable timer from the status of the path. Call it after a chaser has chosen its
    /// segment.
    pub fn check_path_to_target(&mut self) {
        let Some(target) = self.target else { return };
        let status = self.npc().path.as_ref().map(|path| path.status);
        let is_target_unreachable = match status {
            _ if self.flag(Flag::TargetInRange) || self.archetype.run.0 == 0 => false,
            _ if !self.is_on_same_level(target.info.position) => true,
            Some(PathStatus::Blocked) => true,
            Some(PathStatus::Requested(_)) => return,
            Some(PathStatus::Near | PathStatus::Complete) if self.has_arrived() => true,
            Some(PathStatus::Near) => return,
            Some(PathStatus::Complete | PathStatus::Partial) | None => false,
        };
        self.set_target_unreachable(target.info.entity, is_target_unreachable);
    }

    /// Starts the unreachable timer if the NPC was just hit and cannot reach its target. A stunned or fleeing NPC would
    /// not discover that by chasing.
    pub fn check_attacker_reachable(&mut self) {
        let was_just_hit = |combat: &CombatState| {
            combat.engaged && combat.heaviest_hit > 0.0 && combat.unreachable_deadline.is_none()
        };
        let Some(target) =
            self.target.filter(|_| self.combat().is_some_and(was_just_hit)).map(|target| target.info)
        else {
            return;
        };
        // An NPC that never chases, such as a deer, may be killed from anywhere.
        if self.archetype.run.0 == 0
            || self.could_reach(target.position)
            || !self.archetype.has_action(is_chase_action)
        {
            return;
        }
        let range_m = self.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
        let (goal, radius_m) = (target.position.truncate(), self.archetype.radius_m);
        if !self.is_on_same_level(target.position)
            || range_m <= MAX_LOOK_M
                && self.sim.terrain.nearest_reachable(self.position, goal, radius_m, range_m).is_none()
        {
            self.set_target_unreachable(target.entity, true);
        }
    }

    /// Clears the unreachable timer if the NPC is not chasing and its target can be reached again. Call it after the
    /// brain has run.
    pub fn clear_unreachable(&mut self) {
        if let Some(target) =
            self.target.filter(|_| self.combat().is_some_and(|combat| combat.unreachable_deadline.is_some()))
            && (self.is_movement_blocked()
                || !is_chase_action(self.action) && self.npc().order_kind().is_none())
            && self.could_reach(target.info.position)
        {
            self.set_target_unreachable(target.info.entity, false);
        }
    }

    /// Whether the target, which is at `position`, is in range or can be walked to.
    fn could_reach(&self, position: Vec3) -> bool {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        self.flag(Flag::TargetInRange)
            || self.is_on_same_level(position)
                && (!terrain.has_walls() || terrain.can_reach(self.position, position.truncate(), radius_m))
    }

    fn set_target_unreachable(&mut self, target: EntityRef, is_target_unreachable: bool) {
        let (now, deprioritized_until) = (self.now, self.after(DEPRIORITIZE_S));
        let give_up_at = self.archetype.leash.unreachable_ticks.map(|ticks| now.after(ticks));
        let combat = self.combat_mut();
        combat.unreachable_deadline =
            combat.unreachable_deadline.or(give_up_at).filter(|_| is_target_unreachable);
        if is_target_unreachable {
            combat.threat(target, now).deprioritized_until = deprioritized_until;
        }
    }

    fn abort_combat(&mut self) {
        self.end_order(crate::OrderResult::Unreachable);
        let others = self.entry().slots().filter(|&slot| slot != self.slot && self.archetype.leash.shared);
        for slot in others.collect::<SmallVec<[_; 16]>>() {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && !npc.is_evading() && npc.combat.is_some() && npc.order_kind().is_none() {
                self.with_other(slot, |other| {
                    other.evade();
                    other.wake_by(other.now.after(1));
                });
            }
        }
        self.evade();
    }

    fn evade(&mut self) {
        // The summoner's reset may have despawned this NPC.
        if !self.npc().is_alive() {
            return;
        }
        self.clear_threats();
        self.disengage(true);
        let until = if self.archetype.leash.resets { self.after(MIN_EVADE_S) } else { self.now };
        if self.archetype.leash.resets {
            self.reset();
        }
        if self.npc().is_alive() {
            self.combat_mut().evading = Some(until);
            self.halt_route();
            self.stand();
            self.mark_changed();
        }
    }

    /// Restores health, cooldowns, crowd control, the phase and the variables that effects wrote. Despawns summoned
    /// NPCs.
    fn reset(&mut self) {
        if self.npc().extras.as_ref().is_some_and(|extras| extras.summoner.is_some()) {
            return self.despawn();
        }
        self.dismiss_summons();
        let (archetype, npc) = (self.archetype, self.npc_mut());
        let was_hurt = std::mem::replace(&mut npc.health, archetype.health) < archetype.health;
        let was_slowed = std::mem::take(self.combat_mut()).status.slowed.is_some();
        self.target = None;
        if was_slowed {
            self.update_speed();
        }
        for &index in &archetype.script.written {
            self.write_variable(index.into(), archetype.variables[usize::from(index)].initial);
        }
        self.apply_effects(&archetype.script.on_reset);
        self.mark_changed();
        if was_hurt {
            self.sim.events.push(Event::NeedsSave { slot: self.slot as Slot });
        }
    }

    /// Whether attackers cannot kill the NPC, because no engaged member of its group can reach a target. This stops
    /// players from winning by standing out of reach.
    pub fn is_unkillable(&self) -> bool {
        let is_target_unreachable =
            |npc: &Npc| npc.combat.as_ref().is_some_and(|combat| combat.unreachable_deadline.is_some());
        self.archetype.leash.resets
            && is_target_unreachable(self.npc())
            && self.members().iter().filter(|npc| npc.is_engaged()).all(is_target_unreachable)
    }

    pub fn call_for_help(&mut self) {
        if self.archetype.help_m > 0.0
            && self.npc().turn(self.now, self.rules.rate.ticks(HELP_CALL_EVERY_S)) == self.now
        {
            self.send_help_call();
        }
    }

    fn send_help_call(&mut self) {
        let (archetype, npc) = (self.archetype, self.npc());
        if let Some(against) = npc.target().filter(|_| npc.calls_for_help(self.rules)) {
            let from = npc.motion.position(self.now);
            let call = HelpCall { from, range_m: archetype.help_m, faction: archetype.faction, against };
            self.sim.answer_help_call(self.rules, self.now, &call);
        }
    }
}

fn is_chase_action(action: Action) -> bool {
    matches!(action, Action::Chase | Action::FindLineOfFire)
}

impl Npc {
    pub(crate) fn calls_for_help(&self, rules: &Rules) -> bool {
        self.archetype(rules).help_m > 0.0
            && self.combat.as_ref().is_some_and(|it| it.engaged && !it.is_helper)
    }
}

impl Simulation {
    /// Alerts each group of the caller's faction that has an idle member in range and in sight of the call.
    pub(crate) fn answer_help_call(&mut self, rules: &Rules, now: Tick, call: &HelpCall) {
        let (around, mut slots) =
            (Rect::around(call.from.truncate(), call.range_m), SmallVec::<[_; 32]>::new());
        self.query(now, around, around, |slot, _| slots.push(slot));
        for slot in slots {
            let (npc, key) = (self.npc(slot), self.group_of(slot));
            let is_free = npc.is_alive()
                && npc.combat.as_ref().is_none_or(|combat| !combat.engaged && !combat.newly_alerted)
                && npc.stance(rules) != Stance::Returning
                && npc.owner(rules).is_none()
                && npc.archetype(rules).faction == call.faction
                && npc.archetype(rules).help_m > 0.0
                && npc.motion.ground(now).distance(call.from.truncate()) <= call.range_m;
            if !is_free || !self.is_present(key) {
                continue;
            }
            let ctx = ThinkCtx::new(self, rules, slot as usize, now);
            if ctx.floors_apart_m(call.from) <= SAME_FLOOR_M && ctx.has_line_to(call.from) {
                self.alert(key, call.against, now, now.after(1));
                for member in self.population.entry(key).slots() {
                    let combat = self.population.npcs[member].combat.as_mut();
                    combat.into_iter().for_each(|combat| combat.is_helper |= !combat.engaged);
                }
            }
        }
    }
}
