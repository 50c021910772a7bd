//! Pets, orders and lifetimes.

use std::sync::Arc;

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use super::borders::Leaver;
use super::legs::GOAL_SLACK_M;
use super::targets::Whereabouts;
use super::think::Mind;
use crate::{Ending, Errand, Flag, Instruction, News, Pace, Player, Progress, Simulation, Who};

/// One that is told to follow stops this near.
const HEEL_M: f32 = 3.0;
/// A pet's home moves to its owner once they are this far from it.
const HOME_DRIFT_M: f32 = 4.0;
/// How long an order waits for its region to hear of whom it names.
const UNHEARD_S: f32 = 3.0;

impl Simulation {
    /// Ends every order, for NPCs that are about to end with their instance.
    pub fn end_orders(&mut self, now: Tick) {
        let rules = Arc::clone(&self.rules);
        for slot in 0..self.slot_count() {
            if self.population.npcs[slot].instruction().is_some() {
                self.with_mind(&rules, slot, now, |mind| mind.end_errand(Ending::Died));
            }
        }
    }
}

impl<'a> Mind<'a> {
    /// False if there is nothing more for it to think about.
    pub fn mind_duty(&mut self) -> bool {
        if self.npc().duty.as_ref().and_then(|duty| duty.expires_at).is_some_and(|at| self.now >= at) {
            self.vanish();
            return false;
        }
        if let Some(errand) = self.npc().duty.as_ref().and_then(|duty| duty.errand) {
            self.review_errand(errand);
        }
        let is_free =
            matches!(self.npc().instruction(), None | Some(Instruction::Follow(_) | Instruction::Attack(_)));
        if let Some(owner) = self.npc().owner(self.rules).and_then(|owner| self.player(owner))
            && is_free
            && self.leader_slot() == self.slot
            && self.route().is_none()
        {
            self.stay_with(owner);
        }
        true
    }

    fn player(&self, id: PlayerId) -> Option<&'a Player> {
        self.players?.get(id)
    }

    /// Keeps a pet's home by its owner, and the pet too if walking will not.
    fn stay_with(&mut self, owner: &Player) {
        let shape = self.sim.shape;
        let is_lost = owner.position.distance(self.here) > self.archetype.leash_m.min(self.rules.reach_m)
            || self.npc().way.as_ref().is_some_and(|way| way.progress == Progress::Blocked)
                && !self.npc().is_engaged();
        let terrain = &self.sim.terrain;
        let beside = owner.position + self.npc().offset.normalize_or(Vec2::X);
        if owner.space != shape.space || is_lost && !self.sim.territory.contains(owner.position) {
            // An instance may end at any moment, so no handoff leads into one or out of one.
            if !(owner.space.is_instance() || shape.space.is_instance()) {
                self.leave_errand_behind(owner.id);
                let leaver =
                    Leaver { group: self.key, space: owner.space, anchor: owner.position, is_moved: true };
                self.sim.emigrants.retain(|other| other.group != leaver.group);
                self.sim.emigrants.push(leaver);
            }
            return;
        }
        let radius_m = self.archetype.radius_m;
        if !is_lost && self.entry().group.home.ground(self.now).distance(owner.position) <= HOME_DRIFT_M {
            return;
        }
        let Some(place) = terrain.nearest_free(owner.position, radius_m, HEEL_M) else { return };
        let beside = terrain.walk_towards(place, beside, radius_m);
        if is_lost {
            self.leave_errand_behind(owner.id);
            self.forget_opponents();
            self.jump_to(beside);
        }
        self.settle_at(place);
    }

    /// A pet that is brought to its owner would otherwise set off back at once.
    fn leave_errand_behind(&mut self, owner: PlayerId) {
        if self.npc().instruction() != Some(Instruction::Follow(owner)) {
            self.end_errand(Ending::Unreachable);
        }
    }

    fn settle_at(&mut self, place: Vec2) {
        let home = Segment::standing(self.on_floor(place), self.archetype.walk, self.now);
        self.sim.population.entry_mut(self.key).group.home = home;
        self.sim.population.end_pursuits(self.key);
        self.sim.mark_unsaved(self.key);
    }

    fn review_errand(&mut self, errand: Errand) {
        let whereabouts = match errand.instruction {
            _ if errand.fail_at.is_some_and(|at| self.now >= at) => return self.end_errand(Ending::TimedOut),
            Instruction::Stay | Instruction::GoTo(_) => return,
            Instruction::Attack(victim) => self.locate(victim, self.now),
            Instruction::Follow(player) => match self.player(player) {
                Some(player) if player.space != self.sim.shape.space => Whereabouts::Gone,
                Some(player) => Whereabouts::Known(self.player_figure(player)),
                None => Whereabouts::Unheard,
            },
        };
        let unheard = match (whereabouts, errand.instruction) {
            (Whereabouts::Known(_), _) => None,
            (Whereabouts::Gone, Instruction::Attack(victim)) if self.is_dead(victim) => {
                return self.end_errand(Ending::Done);
            }
            (Whereabouts::Unheard, _) if errand.unheard.is_none_or(|at| self.now < at) => {
                errand.unheard.or(Some(self.after(UNHEARD_S)))
            }
            (Whereabouts::Gone | Whereabouts::Unheard, _) => return self.end_errand(Ending::TargetLost),
        };
        self.npc_mut().duty.iter_mut().for_each(|duty| duty.errand = Some(Errand { unheard, ..errand }));
        if let Instruction::Attack(victim) = errand.instruction {
            self.provoke(victim, 0.0);
        }
    }

    fn is_dead(&self, who: Who) -> bool {
        match who {
            Who::Player(id) => self.player(id).is_some_and(|player| player.health == 0.0),
            Who::Npc(id, life) => match self.sim.find(id).map(|slot| self.sim.npc(slot)) {
                Some(npc) => npc.life != life || !npc.is_alive(),
                None => self
                    .sim
                    .ghosts
                    .get(id)
                    .is_some_and(|(ghost, _)| ghost.life != life || ghost.health == 0.0),
            },
        }
    }

    /// Moves it as its order says. Its brain still decides when to strike, unless the order is to attack.
    pub fn run_errand(&mut self) {
        self.pace = Pace::Run;
        match self.npc().instruction() {
            None | Some(Instruction::Stay) => self.stand(),
            Some(Instruction::Attack(_)) => {
                self.use_any_ability(true);
                if self.archetype.main_ability().is_none() {
                    return self.end_errand(Ending::Unreachable);
                }
                if self.flag(Flag::TargetInRange) || self.is_held() {
                    self.stand()
                } else {
                    self.chase()
                }
                return;
            }
            Some(Instruction::Follow(player)) => match self.player(player).map(|player| player.position) {
                Some(place) if place.distance(self.here) > HEEL_M => self.pursue(place, HEEL_M),
                _ => self.stand(),
            },
            Some(Instruction::GoTo(goal)) => {
                let is_near = goal.distance(self.here) <= GOAL_SLACK_M + self.archetype.radius_m;
                self.make_for(goal, self.speed());
                if self.has_arrived() || self.archetype.run.0 == 0 {
                    return self.end_errand(if is_near { Ending::Done } else { Ending::Unreachable });
                }
            }
        }
        if self.npc().way.as_ref().is_some_and(|way| way.progress == Progress::Blocked) {
            self.end_errand(Ending::Unreachable);
        }
    }

    pub fn end_errand(&mut self, ending: Ending) {
        let Some(errand) = self.npc_mut().duty.as_mut().and_then(|duty| duty.errand.take()) else { return };
        self.npc_mut().duty.take_if(|duty| **duty == Default::default());
        self.tell(News::OrderEnded(errand.command, ending));
        if self.fight().is_none_or(|fight| fight.controls.thrown.is_none()) {
            self.stand();
        }
        // One that a command made has no other home than where it was last sent.
        if self.spawner().is_none() && self.leader_slot() == self.slot {
            self.settle_at(self.here);
        }
        self.wake_by(self.now);
    }
}
