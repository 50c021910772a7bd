//! How a life begins and ends: respawning, summoning, dying and despawning.

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use crate::rng::RngStream;
use crate::state::receipts::CLOCK_SKEW_S;
use crate::think::ThinkCtx;
use crate::{
    BrainState, CancelReason, Decision, EntityRef, Event, Npc, NpcExtras, OrderResult, Slot, Stance, Value,
};

/// Summoned NPCs appear within this distance of their summoner.
const SUMMONS_M: f32 = 3.0;
/// A finished group repeats `Event::GroupFinished` this often, until its region deletes the group.
const FINISHED_EVENT_EVERY_S: f32 = 5.0;

impl ThinkCtx<'_> {
    fn member(&self) -> u16 {
        (self.slot - self.entry().slots().start) as u16
    }

    fn is_in_reserve(&self) -> bool {
        self.entry().slots().end - self.slot <= self.entry().group.reserve.into()
    }

    /// Starts the brain of an NPC that has just been given its health and position.
    pub fn begin_life(&mut self) {
        if let Some(ticks) = self.archetype.lifetime_ticks {
            let expires_at = self.now.after(ticks);
            self.npc_mut().extras.get_or_insert_default().expires_at.get_or_insert(expires_at);
        }
        if self.archetype.cone.is_some() {
            self.face(self.heading());
        }
        if self.archetype.projectile.is_some() {
            // A projectile never enters a state, which is what normally sets `done_at`.
            self.npc_mut().done_at = self.now;
            return self.start_flight();
        } else if self.npc().brain.is_some() {
            self.run_brain(Stance::Calm);
        } else {
            self.enter(self.archetype.machine.initial());
        }
        self.sleep(true);
    }

    pub fn set_owner(&mut self, owner: Option<PlayerId>) {
        match self.archetype.owner {
            Some(variable) => self.write_variable(variable.into(), Value::Entity(owner)),
            None if owner.is_some() => self.npc_mut().extras.get_or_insert_default().owner = owner,
            None => {}
        }
    }

    /// Gives a dead NPC its next life, as the archetype at `index`.
    fn revive(&mut self, index: u16, place: Option<Vec2>, summoner: Option<u16>, owner: Option<PlayerId>) {
        let (before, archetype) =
            (self.npc().replicated_state(self.rules), &self.rules.archetypes[usize::from(index)]);
        self.archetype = archetype;
        // Detach the NPCs that this slot's previous life summoned as it died, so that the new life cannot dismiss them.
        let (slots, member) = (self.entry().slots(), self.member());
        for (own, npc) in (0..).zip(&mut self.sim.population.npcs[slots]) {
            npc.extras
                .iter_mut()
                .filter(|extras| extras.summoner == Some(member))
                .for_each(|extras| extras.summoner = Some(own));
        }
        let npc = self.npc_mut();
        (npc.life, npc.health, npc.hidden) = (npc.life.wrapping_add(1), archetype.health, false);
        (npc.archetype, npc.state, npc.brain) = (index, archetype.machine.dead(), BrainState::new(archetype));
        npc.extras = summoner.map(|_| Box::new(NpcExtras { summoner, ..NpcExtras::default() }));
        self.set_owner(owner);
        self.jump_to(place.unwrap_or(self.home()));
        self.step_out_of_walls();
        self.promote_leader();
        self.begin_life();
        self.sim.events.push(Event::Respawned { slot: self.slot as Slot, before });
    }

    /// Summons up to `count` NPCs into the free slots of the group's reserve. They share the summoner's opponents.
    pub fn summon(&mut self, archetype: u16, count: u16) {
        let (slots, mut rng) = (self.entry().slots(), self.rng(RngStream::Summons));
        let reserve = slots.end - usize::from(self.entry().group.reserve)..slots.end;
        let mut free: Vec<usize> =
            reserve.filter(|&slot| slot != self.slot && !self.sim.population.npcs[slot].is_alive()).collect();
        free.sort_by_key(|&slot| !self.sim.population.npcs[slot].hidden);
        let (summoner, owner) = (Some(self.member()), self.npc().owner(self.rules));
        let (offset, opponents) = (self.npc().offset, self.npc().threats());
        let radius_m = self.rules.archetypes[usize::from(archetype)].radius_m;
        for slot in free.into_iter().take(count.into()) {
            if self.sim.population.npcs[slot].is_alive() {
                // An NPC summoned earlier in this loop has itself summoned into this slot.
                continue;
            }
            let spot = self.position + rng.in_circle(SUMMONS_M + self.archetype.radius_m);
            let place =
                self.sim.terrain.walk_towards(self.position, spot, radius_m.min(self.archetype.radius_m));
            self.with_other(slot, |summoned| {
                summoned.npc_mut().offset = offset;
                summoned.revive(archetype, Some(place), summoner, owner);
                opponents.iter().for_each(|&(entity, _)| summoned.add_threat(entity, 0.0));
                summoned.wake_by(summoned.now.after(1));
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
            if npc.is_alive() && npc.extras.as_ref().is_some_and(|extras| extras.summoner == member) {
                self.with_other(slot, |summoned| summoned.despawn());
            }
        }
    }

    /// `credit` is the killer, or the killer's owner.
    pub fn die(&mut self, killer: Option<EntityRef>, credit: Option<PlayerId>) {
        self.stand();
        let before = self.npc().replicated_state(self.rules);
        let mut damage_shares = std::mem::take(&mut self.combat_mut().damage_shares);
        damage_shares.sort_by(|a, b| b.damage.total_cmp(&a.damage));
        self.sim.events.push(Event::Died { slot: self.slot as Slot, killer, credit, damage_shares, before });
        self.npc_mut().health = 0.0;
        self.dismiss_summons();
        self.apply_effects(&self.archetype.script.on_death);
        self.end_life();
        for slot in self.entry().slots() {
            let npc = &self.sim.population.npcs[slot];
            if npc.is_alive() && !npc.archetype(self.rules).script.on_ally_death.is_empty() {
                self.with_other(slot, |ally| ally.apply_effects(&ally.archetype.script.on_ally_death));
            }
        }
    }

    /// Ends the NPC's life with no death and no corpse.
    pub fn despawn(&mut self) {
        (self.npc_mut().health, self.npc_mut().hidden) = (0.0, true);
        self.dismiss_summons();
        self.end_life();
        self.sim.invalidate_layout();
        self.sim.events.push(Event::NeedsSave { slot: self.slot as Slot });
    }

    fn end_life(&mut self) {
        self.cancel_cast(CancelReason::Interrupted);
        self.end_order(OrderResult::Died);
        if self.npc().is_engaged() {
            self.emit(crate::GameEvent::CombatLeft { evaded: false });
        }
        let owner = self.npc().extras.as_ref().and_then(|extras| extras.owner);
        let npc = self.npc_mut();
        (npc.combat, npc.extras) =
            (None, owner.map(|_| Box::new(NpcExtras { owner, ..NpcExtras::default() })));
        self.target = None;
        self.interrupt();
        self.enter(self.archetype.machine.dead());
        self.record(0, Decision::Entered { state: self.npc().state, because: None });
        self.stand();
        self.npc_mut().done_at = self.next_life(self.now.after(1));
        let corpse_ticks = if self.npc().hidden { 1 } else { self.archetype.corpse_ticks };
        self.sim.population.wake(self.slot, self.npc().done_at.min(self.now.after(corpse_ticks)));
        self.promote_leader();
        // When all members are dead the group's anchor is its home, which may lie in another region.
        self.sim.mark_maybe_outside(self.key);
    }

    /// When the NPC is to respawn. A wave is never earlier than `from`.
    pub fn next_life(&self, from: Tick) -> Tick {
        let (Some(spawner), false) = (self.spawner(), self.is_in_reserve()) else { return Tick::NEVER };
        let group = &self.entry().group;
        match (spawner.options.waves, spawner.respawn) {
            (Some(waves), _) => waves.turn(group.origin, group.number, spawner.groups, from),
            (None, Some(range)) => self.now.after(self.rng(RngStream::Respawn).ticks(range)),
            (None, None) => Tick::NEVER,
        }
    }

    /// If the leader is dead, the next living member takes over.
    pub fn promote_leader(&mut self) {
        let (members, leader) = (self.members(), usize::from(self.entry().group.leader));
        let next = (leader..members.len()).chain(0..leader).find(|&member| members[member].is_alive());
        if let Some(next) = next.filter(|&next| next != leader) {
            self.sim.population.entry_mut(self.key).group.leader = next as u16;
            self.wake_group();
        }
    }

    /// A dead NPC's think. The NPC wakes twice: to hide its corpse, and to respawn.
    pub fn tick_dead(&mut self) {
        let waves = self.spawner().and_then(|spawner| spawner.options.waves);
        if waves.is_some_and(|waves| self.now >= self.npc().done_at.after(waves.every_ticks)) {
            // The region was dormant. Skip the missed waves, rather than spawn them all at once.
            self.npc_mut().done_at = self.next_life(self.now);
        }
        let npc = self.npc();
        let (respawn_at, hide_at) = (npc.done_at, npc.entered_at.after(self.archetype.corpse_ticks));
        if let Some(spawner) = self.spawner().filter(|_| self.now >= respawn_at) {
            if waves.is_some() && !self.members().iter().any(Npc::is_alive) {
                let home = self
                    .rules
                    .draw_home(spawner, &mut self.rng(RngStream::Home), self.entry().group.number)
                    .0;
                let home = Segment::standing(self.on_floor(home), self.archetype.walk, self.now);
                self.sim.population.entry_mut(self.key).group.home = home;
            }
            self.dismiss_summons();
            let archetype = spawner.draw_archetype(&mut self.rng(RngStream::Pool));
            return self.revive(archetype, None, None, self.npc().owner(self.rules));
        }
        if self.now >= hide_at && !npc.hidden {
            self.npc_mut().hidden = true;
            self.sim.invalidate_layout();
        }
        let wake_at = if self.npc().hidden {
            respawn_at.min(self.check_group_finished())
        } else {
            respawn_at.min(hide_at)
        };
        self.sim.population.wake(self.slot, wake_at);
    }

    /// Emits `Event::GroupFinished` if a group with no spawner can be deleted. Returns when to check again.
    fn check_group_finished(&mut self) -> Tick {
        if self.spawner().is_some() || !self.members().iter().all(|npc| npc.hidden) {
            return Tick::NEVER;
        }
        let receipts = &mut self.sim.population.entry_mut(self.key).group.receipts;
        receipts.remove_expired(self.now, self.rules.rate);
        if !receipts.is_empty() {
            // Keep the group while it has receipts, so that a repeated command still gets its outcome.
            return self.after(CLOCK_SKEW_S);
        }
        self.sim.events.push(Event::GroupFinished { slot: self.slot as Slot });
        self.after(FINISHED_EVENT_EVERY_S)
    }
}
