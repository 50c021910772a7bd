//! Perception: where a possible target is, and whether an NPC can see it.

use smallvec::SmallVec;
use throng_spatial::{PlayerId, Rect, Tick, Vec2, Vec3};
use throng_terrain::Terrain;

use crate::think::ThinkCtx;
use crate::{Action, EntityRef, Ghost, Npc, Player};

const EYE_HEIGHT_M: f32 = 1.5;
/// An NPC checks whether it perceives only this many of the nearest candidates.
const MAX_SIGHT_CHECKS: usize = 8;

/// The position and health of a possible target, which is a player or an NPC.
#[derive(Clone, Copy)]
pub struct TargetInfo {
    pub entity: EntityRef,
    pub position: Vec3,
    /// From 0 to 1.
    pub health: f32,
    pub stealth: f32,
}

#[derive(Clone, Copy)]
pub struct CurrentTarget {
    pub info: TargetInfo,
    /// No wall is between the NPC and the target.
    pub in_sight: bool,
}

pub enum TargetLookup {
    Known(TargetInfo),
    Unknown,
    /// The entity is dead, or may not be attacked.
    Gone,
}

impl ThinkCtx<'_> {
    pub fn player_info(&self, player: &Player) -> TargetInfo {
        player_target_info(&self.sim.terrain, player)
    }

    pub fn npc_info(&self, npc: &Npc) -> TargetInfo {
        let health = npc.health / npc.archetype(self.rules).health;
        TargetInfo { entity: npc.entity_ref(), position: npc.motion.position(self.now), health, stealth: 0.0 }
    }

    pub fn ghost_info(&self, ghost: &Ghost) -> TargetInfo {
        let entity = EntityRef::Npc(ghost.id, ghost.life);
        TargetInfo { entity, position: ghost.motion.position(self.now), health: ghost.health, stealth: 0.0 }
    }

    /// Looks up an entity that the NPC has known since `since`. A player who joined later counts as gone.
    #[inline]
    pub fn locate(&self, entity: EntityRef, since: Tick) -> TargetLookup {
        let (info, is_targetable) = match entity {
            EntityRef::Player(id) => {
                let Some(player) = self.players.and_then(|players| players.get(id)) else {
                    return TargetLookup::Unknown;
                };
                let is_here = player.space == self.sim.shape.space && player.joined_at <= since;
                (self.player_info(player), player.targetable && is_here)
            }
            EntityRef::Npc(id, life) => match (self.sim.find(id), self.sim.ghosts.get(id)) {
                (Some(slot), _) => {
                    let npc = self.sim.npc(slot);
                    (self.npc_info(npc), npc.life == life && npc.is_alive() && !npc.is_evading())
                }
                (None, Some((ghost, _))) if ghost.life >= life => {
                    (self.ghost_info(ghost), ghost.life == life && ghost.health > 0.0 && !ghost.evading)
                }
                (None, _) => return TargetLookup::Unknown,
            },
        };
        if is_targetable { TargetLookup::Known(info) } else { TargetLookup::Gone }
    }

    #[inline]
    pub fn has_line_between(&self, from: Vec3, to: Vec3) -> bool {
        has_line_of_sight(&self.sim.terrain, from, to)
    }

    #[inline]
    pub fn has_line_to(&self, position: Vec3) -> bool {
        !self.sim.terrain.has_walls() || self.has_line_between(self.npc().motion.position(self.now), position)
    }

    /// The difference between the heights of `position` and of the NPC, each measured above the ground.
    pub fn floors_apart_m(&self, position: Vec3) -> f32 {
        let above_ground = |point: Vec3| point.z - self.sim.terrain.height(point.truncate());
        (above_ground(position) - above_ground(self.npc().motion.position(self.now))).abs()
    }

    pub fn is_on_same_level(&self, position: Vec3) -> bool {
        self.archetype.sight_height_m.is_none_or(|height_m| self.floors_apart_m(position) <= height_m)
    }

    /// Whether the NPC would notice an entity that is not yet its opponent.
    fn perceives(&self, info: TargetInfo) -> bool {
        let towards = info.position.truncate() - self.position;
        let in_cone = self.archetype.cone.is_none_or(|cone| {
            let facing = Vec2::from_array(self.npc().facing.map(f32::from)).normalize_or(Vec2::X);
            towards.length() <= cone.near_m || facing.dot(towards.normalize_or_zero()) >= cone.cosine
        });
        towards.length_squared() <= (self.archetype.sight_m * (1.0 - info.stealth)).powi(2)
            && in_cone
            && self.is_on_same_level(info.position)
            && self.has_line_to(info.position)
            && self.could_attack_at(info.position.truncate())
    }

    /// Whether `place` is in range or reachable. Stops an NPC from targeting someone across a chasm and evading
    /// repeatedly.
    fn could_attack_at(&self, place: Vec2) -> bool {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        !terrain.has_walls()
            || self
                .archetype
                .main_ability()
                .is_none_or(|ability| place.distance(self.position) <= ability.range_m)
            || terrain.can_reach(self.position, place, radius_m)
    }

    /// The nearest enemy that the NPC perceives.
    #[inline]
    pub fn find_nearest_enemy(&mut self) -> Option<TargetInfo> {
        let (archetype, owner) = (self.archetype, self.npc().owner(self.rules));
        let player = self.players?.nearest(self.position, archetype.sight_m, |player| {
            Some(player.id) != owner
                && player.space == self.sim.shape.space
                && self.rules.is_enemy(archetype.faction, player.faction)
                && self.perceives(self.player_info(player))
        });
        let player = player.map(|player| self.player_info(player));
        if archetype.hunts_npcs || owner.is_some() {
            self.find_nearest_with_npcs(player, owner)
        } else {
            player
        }
    }

    /// The nearest of `player` and the enemy NPCs that this NPC perceives. A pet also targets an NPC that is fighting
    /// its owner, but not one that only flees, such as a rabbit.
    fn find_nearest_with_npcs(
        &mut self,
        player: Option<TargetInfo>,
        owner: Option<PlayerId>,
    ) -> Option<TargetInfo> {
        let (around, mut slots) =
            (Rect::around(self.position, self.archetype.sight_m), SmallVec::<[_; 32]>::new());
        self.sim.query(self.now, around, around, |slot, _| slots.push(slot));
        let is_valid_target =
            |archetype: u16, target: Option<EntityRef>, its_owner: Option<PlayerId>, is_hurt: bool| {
                let archetype = &self.rules.archetypes[usize::from(archetype)];
                archetype.projectile.is_none()
                    && (owner.is_none() || its_owner != owner)
                    && (self.rules.is_enemy(self.archetype.faction, archetype.faction)
                        || owner.is_some()
                            && target == owner.map(EntityRef::Player)
                            && (is_hurt || archetype.has_action(is_an_attack)))
            };
        let mut seen: SmallVec<[TargetInfo; 8]> = player.into_iter().collect();
        for slot in slots {
            let (npc, key) = (self.sim.npc(slot), self.sim.group_of(slot));
            let target = npc.target().filter(|_| npc.is_engaged());
            if npc.is_alive()
                && !npc.is_evading()
                && key != self.key
                && self.sim.is_present(key)
                && is_valid_target(
                    npc.archetype,
                    target,
                    npc.owner(self.rules),
                    npc.health < npc.archetype(self.rules).health,
                )
            {
                seen.push(self.npc_info(npc));
            }
        }
        self.sim.ghosts.query(around, |ghost| {
            if ghost.health > 0.0
                && !ghost.evading
                && self.sim.find(ghost.id).is_none()
                && is_valid_target(ghost.archetype, ghost.target, ghost.owner, ghost.health < 1.0)
            {
                seen.push(self.ghost_info(ghost));
            }
        });
        let distance = |info: &TargetInfo| info.position.truncate().distance_squared(self.position);
        seen.sort_unstable_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.entity.cmp(&b.entity)));
        seen.into_iter().take(MAX_SIGHT_CHECKS).find(|&info| self.perceives(info)).or(player)
    }
}

pub fn player_target_info(terrain: &Terrain, player: &Player) -> TargetInfo {
    // A game server may send no heights, so its players are raised to the ground.
    let floor_m = if terrain.has_heights() { terrain.height(player.position) } else { f32::NEG_INFINITY };
    TargetInfo {
        entity: EntityRef::Player(player.id),
        position: player.position.extend(player.height_m.max(floor_m)),
        health: player.health,
        stealth: player.stealth,
    }
}

#[inline]
pub fn has_line_of_sight(terrain: &Terrain, from: Vec3, to: Vec3) -> bool {
    terrain.sees(from + Vec3::Z * EYE_HEIGHT_M, to + Vec3::Z * EYE_HEIGHT_M)
}

fn is_an_attack(action: Action) -> bool {
    matches!(action, Action::Attack | Action::Strike | Action::Use(_) | Action::Chase)
}
