//! Pets, orders and lifetimes.

use std::sync::Arc;

use throng_spatial::{PlayerId, Segment, Tick, Vec2};

use crate::think::ThinkCtx;
use crate::think::locomotion::GOAL_SLACK_M;
use crate::think::perception::TargetLookup;
use crate::{
    ActiveOrder, EntityRef, Flag, GameEvent, HandoffCandidate, OrderKind, OrderResult, Pace, PathStatus,
    Player, Simulation,
};

/// An NPC that is ordered to follow stops at this distance.
const FOLLOW_DISTANCE_M: f32 = 3.0;
/// A pet's home moves to its owner once the owner is this far from the home.
const HOME_DRIFT_M: f32 = 4.0;
/// How long an order waits for a target that is unknown to the region.
const UNKNOWN_TARGET_TIMEOUT_S: f32 = 3.0;

impl Simulation {
    /// Ends every order. For NPCs that are about to be deleted with their instance.
    pub fn end_orders(&mut self, now: Tick) {
        let rules = Arc::clone(&self.rules);
        for slot in 0..self.slot_count() {
            if self.population.npcs[slot].order_kind().is_some() {
                self.with_ctx(&rules, slot, now, |ctx| ctx.end_order(OrderResult::Died));
            }
        }
    }
}

impl<'a> ThinkCtx<'a> {
    /// Updates the NPC's lifetime, order and following of its owner. Returns false if the NPC has despawned.
    pub fn update_extras(&mut self) -> bool {
        if self.npc().extras.as_ref().and_then(|extras| extras.expires_at).is_some_and(|at| self.now >= at) {
            self.despawn();
            return false;
        }
        if let Some(order) = self.npc().extras.as_ref().and_then(|extras| extras.order) {
            self.check_order(order);
        }
        let is_free =
            matches!(self.npc().order_kind(), None | Some(OrderKind::Follow(_) | OrderKind::Attack(_)));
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

    /// Keeps a pet's home near its owner, and teleports the pet if it is too far away or has no path.
    fn stay_with(&mut self, owner: &Player) {
        let shape = self.sim.shape;
        let is_lost = owner.position.distance(self.position) > self.archetype.leash_m.min(self.rules.reach_m)
            || self.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Blocked)
                && !self.npc().is_engaged();
        let terrain = &self.sim.terrain;
        let beside = owner.position + self.npc().offset.normalize_or(Vec2::X);
        if owner.space != shape.space || is_lost && !self.sim.territory.contains(owner.position) {
            // An instance may end at any moment, so no handoff leads into one or out of one.
            if !(owner.space.is_instance() || shape.space.is_instance()) {
                self.end_order_on_teleport(owner.id);
                let candidate = HandoffCandidate {
                    group: self.key,
                    space: owner.space,
                    anchor: owner.position,
                    is_teleport: true,
                };
                self.sim.teleport_handoffs.retain(|other| other.group != candidate.group);
                self.sim.teleport_handoffs.push(candidate);
            }
            return;
        }
        let radius_m = self.archetype.radius_m;
        if !is_lost && self.entry().group.home.ground(self.now).distance(owner.position) <= HOME_DRIFT_M {
            return;
        }
        let Some(place) = terrain.nearest_free(owner.position, radius_m, FOLLOW_DISTANCE_M) else { return };
        let beside = terrain.walk_towards(place, beside, radius_m);
        if is_lost {
            self.end_order_on_teleport(owner.id);
            self.clear_threats();
            self.jump_to(beside);
        }
        self.set_home(place);
    }

    /// Ends any order but following the owner, or a teleported pet would at once set off back.
    fn end_order_on_teleport(&mut self, owner: PlayerId) {
        if self.npc().order_kind() != Some(OrderKind::Follow(owner)) {
            self.end_order(OrderResult::Unreachable);
        }
    }

    fn set_home(&mut self, place: Vec2) {
        let home = Segment::standing(self.on_floor(place), self.archetype.walk, self.now);
        self.sim.population.entry_mut(self.key).group.home = home;
        self.sim.population.invalidate_group_chases(self.key);
        self.sim.mark_unsaved(self.key);
    }

    fn check_order(&mut self, order: ActiveOrder) {
        let lookup = match order.order_kind {
            _ if order.fail_at.is_some_and(|at| self.now >= at) => {
                return self.end_order(OrderResult::TimedOut);
            }
            OrderKind::Stay | OrderKind::GoTo(_) => return,
            OrderKind::Attack(victim) => self.locate(victim, self.now),
            OrderKind::Follow(player) => match self.player(player) {
                Some(player) if player.space != self.sim.shape.space => TargetLookup::Gone,
                Some(player) => TargetLookup::Known(self.player_info(player)),
                None => TargetLookup::Unknown,
            },
        };
        let unknown_deadline = match (lookup, order.order_kind) {
            (TargetLookup::Known(_), _) => None,
            (TargetLookup::Gone, OrderKind::Attack(victim)) if self.is_dead(victim) => {
                return self.end_order(OrderResult::Done);
            }
            (TargetLookup::Unknown, _) if order.unknown_deadline.is_none_or(|at| self.now < at) => {
                order.unknown_deadline.or(Some(self.after(UNKNOWN_TARGET_TIMEOUT_S)))
            }
            (TargetLookup::Gone | TargetLookup::Unknown, _) => {
                return self.end_order(OrderResult::TargetLost);
            }
        };
        self.npc_mut()
            .extras
            .iter_mut()
            .for_each(|extras| extras.order = Some(ActiveOrder { unknown_deadline, ..order }));
        if let OrderKind::Attack(victim) = order.order_kind {
            self.add_threat(victim, 0.0);
        }
    }

    fn is_dead(&self, entity: EntityRef) -> bool {
        match entity {
            EntityRef::Player(id) => self.player(id).is_some_and(|player| player.health == 0.0),
            EntityRef::Npc(id, life) => match self.sim.find(id).map(|slot| self.sim.npc(slot)) {
                Some(npc) => npc.life != life || !npc.is_alive(),
                None => self
                    .sim
                    .ghosts
                    .get(id)
                    .is_some_and(|(ghost, _)| ghost.life != life || ghost.health == 0.0),
            },
        }
    }

    /// Moves the NPC as its order says. The brain still decides when to attack, unless the order is to attack.
    pub fn execute_order(&mut self) {
        self.pace = Pace::Run;
        match self.npc().order_kind() {
            None | Some(OrderKind::Stay) => self.stand(),
            Some(OrderKind::Attack(_)) => {
                self.use_any_ability(true);
                if self.archetype.main_ability().is_none() {
                    return self.end_order(OrderResult::Unreachable);
                }
                if self.flag(Flag::TargetInRange) || self.is_movement_blocked() {
                    self.stand()
                } else {
                    self.chase()
                }
                return;
            }
            Some(OrderKind::Follow(player)) => match self.player(player).map(|player| player.position) {
                Some(place) if place.distance(self.position) > FOLLOW_DISTANCE_M => {
                    self.move_to_moving_goal(place, FOLLOW_DISTANCE_M)
                }
                _ => self.stand(),
            },
            Some(OrderKind::GoTo(goal)) => {
                let is_near = goal.distance(self.position) <= GOAL_SLACK_M + self.archetype.radius_m;
                self.move_to(goal, self.speed());
                if self.has_arrived() || self.archetype.run.0 == 0 {
                    return self.end_order(if is_near {
                        OrderResult::Done
                    } else {
                        OrderResult::Unreachable
                    });
                }
            }
        }
        if self.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Blocked) {
            self.end_order(OrderResult::Unreachable);
        }
    }

    pub fn end_order(&mut self, result: OrderResult) {
        let Some(order) = self.npc_mut().extras.as_mut().and_then(|extras| extras.order.take()) else {
            return;
        };
        self.npc_mut().extras.take_if(|extras| **extras == Default::default());
        self.emit(GameEvent::OrderEnded(order.command, result));
        if self.combat().is_none_or(|combat| combat.status.knocked_back.is_none()) {
            self.stand();
        }
        // A group with no spawner makes its home wherever its last order ended.
        if self.spawner().is_none() && self.leader_slot() == self.slot {
            self.set_home(self.position);
        }
        self.wake_by(self.now);
    }
}
