//! How a life begins and ends: respawning, summoning, dying and vanishing.

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use super::think::Mind;
use crate::random::Purpose;
use crate::receipts::CLOCK_SKEW_S;
use crate::{Cancellation, Decision, Duty, Ending, Event, Memory, Npc, Slot, Stance, Value, Who};

/// Summons appear this near to their summoner.
const SUMMONS_M: f32 = 3.0;
/// A spent group says so this often, until its region lets it go.
const SPENT_EVERY_S: f32 = 5.0;

impl Mind<'_> {
    fn member(&self) -> u16 {
        (self.slot - self.entry().slots().start) as u16
    }

    fn is_in_reserve(&self) -> bool {
        self.entry().slots().end - self.slot <= self.entry().group.reserve.into()
    }

    /// Starts the brain of an NPC that has just been given its health and its place.
    pub fn begin_life(&mut self) {
        if let Some(ticks) = self.archetype.lifetime_ticks {
            let expires_at = self.now.after(ticks);
            self.npc_mut().duty.get_or_insert_default().expires_at.get_or_insert(expires_at);
        }
        if self.archetype.cone.is_some() {
            self.face(self.heading());
        }
        if self.archetype.projectile.is_some() {
            // It never enters a state, which is what would set this.
            self.npc_mut().done_at = self.now;
            return self.take_flight();
        } else if self.npc().memory.is_some() {
            self.choose_and_act(Stance::Calm);
        } else {
            self.enter(self.archetype.machine.initial());
        }
        self.sleep(true);
    }

    pub fn set_owner(&mut self, owner: Option<PlayerId>) {
        match self.archetype.owner {
            Some(variable) => self.write_variable(variable.into(), Value::Entity(owner)),
            None if owner.is_some() => self.npc_mut().duty.get_or_insert_default().owner = owner,
            None => {}
        }
    }

    /// Gives a dead NPC its next life, as `archetype`.
    fn revive(&mut self, index: u16, place: Option<Vec2>, summoner: Option<u16>, owner: Option<PlayerId>) {
        let (before, archetype) =
            (self.npc().appearance(self.rules), &self.rules.archetypes[usize::from(index)]);
        self.archetype = archetype;
        // What the last life in this place summoned as it died is not this one's to dismiss.
        let (slots, member) = (self.entry().slots(), self.member());
        for (own, npc) in (0..).zip(&mut self.sim.population.npcs[slots]) {
            npc.duty
                .iter_mut()
                .filter(|duty| duty.summoner == Some(member))
                .for_each(|duty| duty.summoner = Some(own));
        }
        let npc = self.npc_mut();
        (npc.life, npc.health, npc.hidden) = (npc.life.wrapping_add(1), archetype.health, false);
        (npc.archetype, npc.state, npc.memory) = (index, archetype.machine.dead(), Memory::new(archetype));
        npc.duty = summoner.map(|_| Box::new(Duty { summoner, ..Duty::default() }));
        self.set_owner(owner);
        self.jump_to(place.unwrap_or(self.home()));
        self.step_out_of_walls();
        self.promote();
        self.begin_life();
        self.sim.events.push(Event::Respawned { slot: self.slot as Slot, before });
    }

    /// As many as its group's reserve has room for. They join its fight.
    pub fn summon(&mut self, archetype: u16, count: u16) {
        let (slots, mut dice) = (self.entry().slots(), self.dice(Purpose::Summons));
        let reserve = slots.end - usize::from(self.entry().group.reserve)..slots.end;
        let mut free: Vec<usize> =
            reserve.filter(|&slot| slot != self.slot && !self.sim.population.npcs[slot].is_alive()).collect();
        free.sort_by_key(|&slot| !self.sim.population.npcs[slot].hidden);
        let (summoner, owner) = (Some(self.member()), self.npc().owner(self.rules));
        let (offset, opponents) = (self.npc().offset, self.npc().threats());
        let radius_m = self.rules.archetypes[usize::from(archetype)].radius_m;
        for slot in free.into_iter().take(count.into()) {
            if self.sim.population.npcs[slot].is_alive() {
                // An earlier summons has at once summoned in its turn.
                continue;
            }
            let spot = self.here + dice.in_circle(SUMMONS_M + self.archetype.radius_m);
            let place = self.sim.terrain.walk_towards(self.here, spot, radius_m.min(self.archetype.radius_m));
            self.with_other(slot, |add| {
                add.npc_mut().offset = offset;
                add.revive(archetype, Some(place), summoner, owner);
                opponents.iter().for_each(|&(who, _)| add.provoke(who, 0.0));
                add.wake_by(add.now.after(1));
            });
        }
    }

    pub fn dismiss_summons(&mut self) {
        if self.entry().group.reserve == 0 {
            return;
        }
        let member = Some(self.member());
        for slot in self.entry().slots().filter(|&slot| slot != self.slot).collect::<Vec<_>>() {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && npc.duty.as_ref().is_some_and(|duty| duty.summoner == member) {
                self.with_other(slot, |add| add.vanish());
            }
        }
    }

    /// `credit` is the killer, or the killer's owner.
    pub fn die(&mut self, killer: Option<Who>, credit: Option<PlayerId>) {
        self.stand();
        let before = self.npc().appearance(self.rules);
        let mut shares = std::mem::take(&mut self.fight_mut().shares);
        shares.sort_by(|a, b| b.damage.total_cmp(&a.damage));
        self.sim.events.push(Event::Died { slot: self.slot as Slot, killer, credit, shares, before });
        self.npc_mut().health = 0.0;
        self.dismiss_summons();
        self.carry_out(&self.archetype.script.on_death);
        self.end_life();
        for slot in self.entry().slots() {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && !npc.archetype(self.rules).script.on_ally_death.is_empty() {
                self.with_other(slot, |ally| ally.carry_out(&ally.archetype.script.on_ally_death));
            }
        }
    }

    /// Ends its life with no death and no corpse.
    pub fn vanish(&mut self) {
        (self.npc_mut().health, self.npc_mut().hidden) = (0.0, true);
        self.dismiss_summons();
        self.end_life();
        self.sim.rearrange();
        self.sim.events.push(Event::Altered { slot: self.slot as Slot });
    }

    fn end_life(&mut self) {
        self.cancel_cast(Cancellation::Interrupted);
        self.end_errand(Ending::Died);
        if self.npc().is_engaged() {
            self.tell(crate::News::CombatLeft { evaded: false });
        }
        let owner = self.npc().duty.as_ref().and_then(|duty| duty.owner);
        let npc = self.npc_mut();
        (npc.fight, npc.duty) = (None, owner.map(|_| Box::new(Duty { owner, ..Duty::default() })));
        self.foe = None;
        self.interrupt();
        self.enter(self.archetype.machine.dead());
        self.record(0, Decision::Entered { state: self.npc().state, because: None });
        self.stand();
        self.npc_mut().done_at = self.next_life(self.now.after(1));
        let corpse_ticks = if self.npc().hidden { 1 } else { self.archetype.corpse_ticks };
        self.sim.population.wake(self.slot, self.npc().done_at.min(self.now.after(corpse_ticks)));
        self.promote();
        // With all dead the group is anchored at home, which may lie in another region.
        self.sim.mark_straying(self.key);
    }

    /// When it is to respawn, which is not before `from`.
    pub fn next_life(&self, from: Tick) -> Tick {
        let (Some(spawner), false) = (self.spawner(), self.is_in_reserve()) else { return Tick::NEVER };
        let group = &self.entry().group;
        match (spawner.manner.waves, spawner.respawn) {
            (Some(waves), _) => waves.turn(group.origin, group.number, spawner.groups, from),
            (None, Some(range)) => self.now.after(self.dice(Purpose::Respawn).ticks(range)),
            (None, None) => Tick::NEVER,
        }
    }

    /// If the leader is dead, the next living member takes over.
    pub fn promote(&mut self) {
        let (members, leader) = (self.members(), usize::from(self.entry().group.leader));
        let next = (leader..members.len()).chain(0..leader).find(|&member| members[member].is_alive());
        if let Some(next) = next.filter(|&next| next != leader) {
            self.sim.population.entry_mut(self.key).group.leader = next as u16;
            self.wake_group();
        }
    }

    /// A dead NPC wakes twice: to take its corpse away, and to respawn.
    pub fn lie_dead(&mut self) {
        let waves = self.spawner().and_then(|spawner| spawner.manner.waves);
        if waves.is_some_and(|waves| self.now >= self.npc().done_at.after(waves.every_ticks)) {
            // Its region was resting. Waves that were missed do not all come at once.
            self.npc_mut().done_at = self.next_life(self.now);
        }
        let npc = self.npc();
        let (respawn_at, vanish_at) = (npc.done_at, npc.entered_at.after(self.archetype.corpse_ticks));
        if let Some(spawner) = self.spawner().filter(|_| self.now >= respawn_at) {
            if waves.is_some() && !self.members().iter().any(Npc::is_alive) {
                let home =
                    self.rules.draw_home(spawner, &mut self.dice(Purpose::Home), self.entry().group.number).0;
                let home = Segment::standing(self.on_floor(home), self.archetype.walk, self.now);
                self.sim.population.entry_mut(self.key).group.home = home;
            }
            self.dismiss_summons();
            let archetype = spawner.draw_archetype(&mut self.dice(Purpose::Pool));
            return self.revive(archetype, None, None, self.npc().owner(self.rules));
        }
        if self.now >= vanish_at && !npc.hidden {
            self.npc_mut().hidden = true;
            self.sim.rearrange();
        }
        let wake_at =
            if self.npc().hidden { respawn_at.min(self.check_spent()) } else { respawn_at.min(vanish_at) };
        self.sim.population.wake(self.slot, wake_at);
    }

    /// Says if a group with no spawner can go, and returns when to look again.
    fn check_spent(&mut self) -> Tick {
        if self.spawner().is_some() || !self.members().iter().all(|npc| npc.hidden) {
            return Tick::NEVER;
        }
        let receipts = &mut self.sim.population.entry_mut(self.key).group.receipts;
        receipts.forget_expired(self.now, self.rules.rate);
        if !receipts.is_empty() {
            // A command that is repeated must still be told that it took effect.
            return self.after(CLOCK_SKEW_S);
        }
        self.sim.events.push(Event::Spent { slot: self.slot as Slot });
        self.after(SPENT_EVERY_S)
    }
}
