//! Melee hits, which the referee checks, and shots, which Throng simulates as projectiles.

use glam::{Vec2, Vec3};
use throng_proto::game::command::Kind;
use throng_proto::game::{Damage, Life, Noise, Projectile};
use throng_server::{NearbyNpc, Session};

use crate::avatar::{Action, Avatar};
use crate::controls::Button;
use crate::outbox::Outbox;
use crate::pets::Pets;
use crate::rules::Rules;
use crate::space_terrain::SpaceTerrain;

pub const REACH_M: f32 = 3.0;
/// A swing at a chosen target reaches this much farther, because a client may draw its own player ahead of the referee.
const TARGET_ALLOWANCE_M: f32 = 1.0;
/// A shot with no target counts as aimed at an NPC that the player saw this close to the line of fire.
const AIMED_WITHIN_M: f32 = 1.5;
const SWING_DAMAGE: f32 = 20.0;
const SWING_EVERY_S: f32 = 1.0;
const ANIMATION_S: f32 = 0.3;

#[derive(Default)]
pub struct Weapons {
    ready_at: u64,
    /// The current attack animation, and the tick at which it ends.
    animation: Option<(Action, u64)>,
}

impl Weapons {
    pub fn animation(&self, tick: u64) -> Option<Action> {
        self.animation.filter(|&(_, until)| tick < until).map(|(action, _)| action)
    }

    fn start_cooldown(&mut self, rules: &Rules, tick: u64, action: Action, seconds: f32) {
        self.ready_at = tick + rules.ticks(seconds);
        self.animation = Some((action, tick + rules.ticks(ANIMATION_S)));
    }
}

impl Avatar {
    /// Strikes or shoots, if the player is pressing a button and the cooldown is over.
    pub fn fight(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, pets: &Pets, out: &mut Outbox) {
        if out.tick() < self.weapons.ready_at {
            return;
        }
        let [strikes, shoots] = [Button::Strike, Button::Shoot].map(|button| self.controls.is_down(button));
        if rules.arcade.is_some() {
            if strikes || shoots {
                self.shoot(rules, space_terrain, Vec3::X, out);
            }
        } else if strikes && let Some(victim) = self.victim(rules, space_terrain, pets, &out.session) {
            out.damage(Damage {
                target: Some(victim),
                amount: SWING_DAMAGE,
                attacker: self.id,
                ..Damage::default()
            });
            self.weapons.start_cooldown(rules, out.tick(), Action::Swinging, SWING_EVERY_S);
        } else if shoots {
            self.shoot(rules, space_terrain, self.aim(rules, space_terrain, pets, &out.session), out);
        }
    }

    /// The NPCs that the player may attack, as the player saw them: the player's target, or else every nearby enemy.
    fn candidates<'a>(
        &self,
        rules: &Rules,
        pets: &Pets,
        session: &'a Session,
    ) -> impl Iterator<Item = NearbyNpc<'a>> {
        session.nearby_as_seen(self.id).filter(|npc| {
            self.controls.target().is_none_or(|target| npc.id.npc == target)
                && rules.points.contains_key(&npc.npc.archetype)
                && !pets.contains(npc.id.npc)
        })
    }

    fn nearest<'a>(
        &self,
        space_terrain: &SpaceTerrain,
        npcs: impl Iterator<Item = NearbyNpc<'a>>,
    ) -> Option<NearbyNpc<'a>> {
        let distance_m = |npc: &NearbyNpc| space_terrain.distance_m(self.position, npc.position.into());
        npcs.min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)))
    }

    /// The NPC that a strike hits: the nearest candidate that looked in reach, with no wall or floor between.
    fn victim(
        &self,
        rules: &Rules,
        space_terrain: &SpaceTerrain,
        pets: &Pets,
        session: &Session,
    ) -> Option<Life> {
        let reach_m = REACH_M + self.controls.target().map_or(0.0, |_| TARGET_ALLOWANCE_M);
        let in_reach = self.candidates(rules, pets, session).filter(|npc| {
            let seen_at = npc.position.into();
            space_terrain.distance_m(self.position, seen_at) <= reach_m
                && space_terrain.has_nothing_between(self.position, seen_at)
        });
        self.nearest(space_terrain, in_reach).map(|npc| npc.id)
    }

    /// The direction of a shot. A projectile flies in the present, so a shot that the player aimed at an NPC is turned
    /// by as much as that NPC's bearing has changed since the player saw it. On a level the shot also climbs or falls to that NPC.
    fn aim(&self, rules: &Rules, space_terrain: &SpaceTerrain, pets: &Pets, session: &Session) -> Vec3 {
        let is_on_level = space_terrain.terrain.is_level();
        // On a level, an NPC that is straight ahead may be on another floor.
        let mut candidates = (self.candidates(rules, pets, session)).filter(|npc| {
            !is_on_level || space_terrain.has_nothing_between(self.position, npc.position.into())
        });
        let bearing = |at: Vec3| (at - self.position).truncate().try_normalize();
        let pitched = |heading: Vec2, at: Vec3| {
            let offset = at - self.position;
            heading.extend(if is_on_level { offset.z / offset.truncate().length().max(0.1) } else { 0.0 })
        };
        let Some(aim) = self.controls.aim() else {
            let target = self.controls.target().and_then(|_| candidates.next());
            let at_target = target
                .and_then(|npc| Some(pitched(bearing(npc.position_now.into())?, npc.position_now.into())));
            return at_target.unwrap_or(self.facing.unwrap_or(Vec2::X).extend(0.0));
        };
        let in_line = candidates.filter(|npc| {
            let offset = (Vec3::from(npc.position) - self.position).truncate();
            offset.dot(aim) > 0.0
                && (self.controls.target().is_some() || offset.perp_dot(aim).abs() <= AIMED_WITHIN_M)
        });
        let turned = self.nearest(space_terrain, in_line).and_then(|npc| {
            let turn = bearing(npc.position.into())?.angle_to(bearing(npc.position_now.into())?);
            Some(pitched(Vec2::from_angle(turn).rotate(aim), npc.position_now.into()))
        });
        turned.unwrap_or(aim.extend(0.0))
    }

    fn shoot(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, heading: Vec3, out: &mut Outbox) {
        let Some(archetype) = rules.shot.clone() else { return };
        let (position, heading) = (Some(space_terrain.point(self.position).into()), Some(heading.into()));
        let shot =
            Projectile { archetype, space: self.space, position, heading, player: self.id, damage: None };
        out.command(None, Kind::Projectile(shot));
        if let Some(radius) = rules.noise_m {
            out.command(None, Kind::Noise(Noise { space: self.space, position, radius }));
        }
        self.weapons.start_cooldown(rules, out.tick(), Action::Shooting, rules.shot_every_s);
    }
}
