//! How a fight begins and ends: engaging, calling for help, giving up, and the one reset that restores all.

use smallvec::SmallVec;
use throng_spatial::{Rect, Tick, Vec3};

use super::think::Mind;
use crate::{
    Action, Cancellation, Event, Fight, Flag, News, Npc, Progress, Rules, Simulation, Slot, Stance, Who,
};

/// An NPC with no opponent left is restored after this long, so that a moment's loss of sight costs nobody a fight.
const SETTLE_S: f32 = 3.0;
/// An evade takes at least this long, even at home.
const MIN_EVADE_S: f32 = 2.0;
/// For how long a target that could not be got at gives way to others.
const SHUN_S: f32 = 2.0;
pub const CALL_EVERY_S: f32 = 1.0;
/// A call for help reaches nobody who is more than this above or below.
const SAME_FLOOR_M: f32 = 2.5;
/// Looking for a place to strike from is outside the path budget, so a longer range is left to a pursuit's search.
const MAX_LOOK_M: f32 = 32.0;

/// A call for help.
pub struct Call {
    pub from: Vec3,
    pub range_m: f32,
    pub faction: u8,
    pub against: Who,
}

impl Mind<'_> {
    #[inline]
    pub fn engage(&mut self) {
        if !self.npc().is_engaged() {
            let fight = self.fight_mut();
            (fight.engaged, fight.settling) = (true, None);
            self.tell(News::CombatEntered { opponent: self.npc().target() });
            self.begin_script();
            self.raise_call();
        }
    }

    pub fn disengage(&mut self, evaded: bool) {
        self.cancel_cast(Cancellation::TargetLost);
        let settling = (self.archetype.leash.resets && !evaded).then(|| self.after(SETTLE_S));
        let (timers, fight) = (&self.archetype.script.timers, self.fight_mut());
        fight.clocks.retain(|(key, _)| timers.iter().all(|timer| timer.key != *key));
        fight.queued.clear();
        (fight.settling, fight.answering, fight.thwarted) = (settling, false, None);
        if std::mem::take(&mut fight.engaged) {
            self.tell(News::CombatLeft { evaded });
        }
    }

    pub fn is_leashed(&self) -> bool {
        let leash_m = self.archetype.leash_m;
        self.npc().is_evading()
            || self.home().distance_squared(self.here) > leash_m * leash_m
                && self.fight().is_none_or(|fight| self.now >= fight.renewed_until)
                && self.npc().instruction().is_none()
                && !self.has_fighting_summoner()
    }

    /// Its summoner's leash then holds for both, or the shorter leash of an add would reset a boss.
    fn has_fighting_summoner(&self) -> bool {
        let summoner = self.npc().duty.as_ref().and_then(|duty| duty.summoner);
        let summoner = summoner.and_then(|member| self.members().get(usize::from(member)));
        summoner.is_some_and(|npc| npc.is_engaged() && npc.id != self.npc().id)
    }

    pub fn mind_leash(&mut self) {
        let Some(&Fight { engaged, evading, settling, thwarted, .. }) = self.fight() else { return };
        let fellows =
            || self.members().iter().filter(|_| self.archetype.leash.shared).filter(|npc| npc.is_engaged());
        let is_thwarted = |npc: &Npc| npc.fight.as_ref().is_some_and(|fight| fight.thwarted.is_some());
        if evading.is_some_and(|until| self.now >= until && self.is_home()) {
            self.fight_mut().evading = None;
            self.stand();
            self.show();
        } else if engaged && self.is_leashed()
            || thwarted.is_some_and(|at| self.now >= at && fellows().all(is_thwarted))
        {
            self.give_up();
        } else if settling.is_some_and(|at| self.now >= at) {
            match fellows().next() {
                Some(_) => self.fight_mut().settling = Some(self.after(SETTLE_S)),
                None => self.reset(),
            }
        }
    }

    /// To be called by a pursuer once it has chosen its course.
    pub fn note_whether_thwarted(&mut self) {
        let Some(foe) = self.foe else { return };
        let progress = self.npc().way.as_ref().map(|way| way.progress);
        let is_thwarted = match progress {
            _ if self.flag(Flag::TargetInRange) || self.archetype.run.0 == 0 => false,
            _ if !self.is_on_its_level(foe.figure.position) => true,
            Some(Progress::Blocked) => true,
            Some(Progress::Seeking(_)) => return,
            Some(Progress::Near | Progress::Complete) if self.has_arrived() => true,
            Some(Progress::Near) => return,
            Some(Progress::Complete | Progress::Partial) | None => false,
        };
        self.set_thwarted(foe.figure.who, is_thwarted);
    }

    /// For one that has just been hit, and that a stun or a flight may keep from finding out by pursuit.
    pub fn note_whether_cut_off(&mut self) {
        let is_news = |fight: &Fight| fight.engaged && fight.heaviest_hit > 0.0 && fight.thwarted.is_none();
        let Some(foe) = self.foe.filter(|_| self.fight().is_some_and(is_news)).map(|foe| foe.figure) else {
            return;
        };
        // One that would never pursue, such as a deer, is fair game from anywhere.
        if self.archetype.run.0 == 0 || self.could_reach(foe.position) || !self.archetype.ever(is_pursuit) {
            return;
        }
        let range_m = self.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
        let (goal, radius_m) = (foe.position.truncate(), self.archetype.radius_m);
        if !self.is_on_its_level(foe.position)
            || range_m <= MAX_LOOK_M
                && self.sim.terrain.nearest_reachable(self.here, goal, radius_m, range_m).is_none()
        {
            self.set_thwarted(foe.who, true);
        }
    }

    /// For the same, once it has chosen what to do.
    pub fn note_whether_way_is_open(&mut self) {
        if let Some(foe) = self.foe.filter(|_| self.fight().is_some_and(|fight| fight.thwarted.is_some()))
            && (self.is_held() || !is_pursuit(self.action) && self.npc().instruction().is_none())
            && self.could_reach(foe.figure.position)
        {
            self.set_thwarted(foe.figure.who, false);
        }
    }

    /// Whether its target, which is at `position`, is in range or can be walked to.
    fn could_reach(&self, position: Vec3) -> bool {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        self.flag(Flag::TargetInRange)
            || self.is_on_its_level(position)
                && (!terrain.has_walls() || terrain.can_reach(self.here, position.truncate(), radius_m))
    }

    fn set_thwarted(&mut self, foe: Who, is_thwarted: bool) {
        let (now, shunned_until) = (self.now, self.after(SHUN_S));
        let give_up_at = self.archetype.leash.unreachable_ticks.map(|ticks| now.after(ticks));
        let fight = self.fight_mut();
        fight.thwarted = fight.thwarted.or(give_up_at).filter(|_| is_thwarted);
        if is_thwarted {
            fight.threat(foe, now).shunned_until = shunned_until;
        }
    }

    fn give_up(&mut self) {
        self.end_errand(crate::Ending::Unreachable);
        let others = self.entry().slots().filter(|&slot| slot != self.slot && self.archetype.leash.shared);
        for slot in others.collect::<SmallVec<[_; 16]>>() {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && !npc.is_evading() && npc.fight.is_some() && npc.instruction().is_none() {
                self.with_other(slot, |other| {
                    other.evade();
                    other.wake_by(other.now.after(1));
                });
            }
        }
        self.evade();
    }

    fn evade(&mut self) {
        // Its summoner's reset may have dismissed it.
        if !self.npc().is_alive() {
            return;
        }
        self.forget_opponents();
        self.disengage(true);
        let until = if self.archetype.leash.resets { self.after(MIN_EVADE_S) } else { self.now };
        if self.archetype.leash.resets {
            self.reset();
        }
        if self.npc().is_alive() {
            self.fight_mut().evading = Some(until);
            self.halt_route();
            self.stand();
            self.show();
        }
    }

    /// Restores health, cooldowns, controls, the phase and what effects have written. Summons go.
    fn reset(&mut self) {
        if self.npc().duty.as_ref().is_some_and(|duty| duty.summoner.is_some()) {
            return self.vanish();
        }
        self.dismiss_summons();
        let (archetype, npc) = (self.archetype, self.npc_mut());
        let was_hurt = std::mem::replace(&mut npc.health, archetype.health) < archetype.health;
        let was_slowed = std::mem::take(self.fight_mut()).controls.slowed.is_some();
        self.foe = None;
        if was_slowed {
            self.retime();
        }
        for &index in &archetype.script.written {
            self.write_variable(index.into(), archetype.variables[usize::from(index)].initial);
        }
        self.carry_out(&archetype.script.on_reset);
        self.show();
        if was_hurt {
            self.sim.events.push(Event::Altered { slot: self.slot as Slot });
        }
    }

    /// While it cannot get at anyone it cannot be killed, so standing out of its reach wins nothing.
    pub fn is_spared(&self) -> bool {
        let is_thwarted = |npc: &Npc| npc.fight.as_ref().is_some_and(|fight| fight.thwarted.is_some());
        self.archetype.leash.resets
            && is_thwarted(self.npc())
            && self.members().iter().filter(|npc| npc.is_engaged()).all(is_thwarted)
    }

    pub fn call_for_help(&mut self) {
        if self.archetype.help_m > 0.0
            && self.npc().turn(self.now, self.rules.rate.ticks(CALL_EVERY_S)) == self.now
        {
            self.raise_call();
        }
    }

    fn raise_call(&mut self) {
        let (archetype, npc) = (self.archetype, self.npc());
        if let Some(against) = npc.target().filter(|_| npc.calls_for_help(self.rules)) {
            let from = npc.motion.position(self.now);
            let call = Call { from, range_m: archetype.help_m, faction: archetype.faction, against };
            self.sim.answer(self.rules, self.now, &call);
        }
    }
}

fn is_pursuit(action: Action) -> bool {
    matches!(action, Action::Chase | Action::FindLineOfFire)
}

impl Npc {
    pub(crate) fn calls_for_help(&self, rules: &Rules) -> bool {
        self.archetype(rules).help_m > 0.0
            && self.fight.as_ref().is_some_and(|it| it.engaged && !it.answering)
    }
}

impl Simulation {
    /// Sets on the caller's opponent each group of its faction that has a free member in earshot.
    pub(super) fn answer(&mut self, rules: &Rules, now: Tick, call: &Call) {
        let (around, mut slots) =
            (Rect::around(call.from.truncate(), call.range_m), SmallVec::<[_; 32]>::new());
        self.query(now, around, around, |slot, _| slots.push(slot));
        for slot in slots {
            let (npc, key) = (self.npc(slot), self.group_of(slot));
            let is_free = npc.is_alive()
                && npc.fight.as_ref().is_none_or(|fight| !fight.engaged && !fight.newly_alerted)
                && npc.stance(rules) != Stance::Returning
                && npc.owner(rules).is_none()
                && npc.archetype(rules).faction == call.faction
                && npc.archetype(rules).help_m > 0.0
                && npc.motion.ground(now).distance(call.from.truncate()) <= call.range_m;
            if !is_free || !self.is_present(key) {
                continue;
            }
            let mind = Mind::new(self, rules, slot as usize, now);
            if mind.floors_apart_m(call.from) <= SAME_FLOOR_M && mind.has_line_to(call.from) {
                self.alert(key, call.against, now, now.after(1));
                for member in self.population.entry(key).slots() {
                    let fight = self.population.npcs[member].fight.as_mut();
                    fight.into_iter().for_each(|fight| fight.answering |= !fight.engaged);
                }
            }
        }
    }
}
