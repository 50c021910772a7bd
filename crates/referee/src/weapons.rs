//! Melee hits, which the referee checks, and shots, which Throng simulates as projectiles.

use std::collections::BTreeMap;

use glam::Vec2;
use throng_proto::game::command::Kind;
use throng_proto::game::{Life, Nearby, Npc, Projectile};

use crate::avatar::{Action, Avatar};
use crate::controls::Button;
use crate::outbox::Outbox;
use crate::pets::Pets;
use crate::rules::Rules;
use crate::spaces::{SpaceTerrain, to_vec2};

pub const REACH_M: f32 = 3.0;
/// Clients draw NPCs slightly in the past, so a target that looked in reach may be this much farther away by now.
const LAG_ALLOWANCE_M: f32 = 1.0;
const SWING_DAMAGE: f32 = 20.0;
const SWING_EVERY_S: f32 = 1.0;
const ANIMATION_S: f32 = 0.3;

#[derive(Default)]
pub struct Weapons {
    /// The nearby NPCs by id, each with the tick at which it was last reported.
    nearby: BTreeMap<u64, (Npc, u64)>,
    ready_at: u64,
    /// The current attack animation, and the tick at which it ends.
    animation: Option<(Action, u64)>,
}

impl Weapons {
    pub fn handle_nearby(&mut self, tick: u64, nearby: Nearby) {
        for id in nearby.left {
            self.nearby.remove(&id);
        }
        self.nearby.extend(nearby.npcs.into_iter().map(|npc| (npc.id, (npc, tick))));
    }

    pub fn clear_nearby(&mut self) {
        self.nearby.clear();
    }

    pub fn animation(&self, tick: u64) -> Option<Action> {
        self.animation.filter(|&(_, until)| tick < until).map(|(action, _)| action)
    }

    /// The living nearby NPCs, each with its extrapolated position.
    fn npcs(&self, rules: &Rules, tick: u64) -> impl Iterator<Item = (&Npc, Vec2)> {
        self.nearby.values().filter(|(npc, _)| npc.health > 0.0).map(move |(npc, as_of)| {
            let walked_m = tick.saturating_sub(*as_of) as f32 / rules.tick_hz * npc.speed;
            (npc, to_vec2(npc.position).move_towards(to_vec2(npc.destination), walked_m))
        })
    }

    fn start_cooldown(&mut self, rules: &Rules, tick: u64, action: Action, seconds: f32) {
        self.ready_at = tick + rules.ticks(seconds);
        self.animation = Some((action, tick + rules.ticks(ANIMATION_S)));
    }
}

impl Avatar {
    /// Strikes or shoots, if the player is pressing a button and the cooldown is over.
    pub fn fight(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, pets: &Pets, out: &mut Outbox) {
        if out.tick < self.weapons.ready_at {
            return;
        }
        let [strikes, shoots] = [Button::Strike, Button::Shoot].map(|button| self.controls.is_down(button));
        if rules.arcade.is_some() {
            if strikes || shoots {
                self.shoot(rules, space_terrain, Vec2::X, out);
            }
        } else if strikes && let Some(victim) = self.victim(rules, space_terrain, pets, out.tick) {
            out.damage(victim, SWING_DAMAGE, self.id);
            self.weapons.start_cooldown(rules, out.tick, Action::Swinging, SWING_EVERY_S);
        } else if shoots {
            self.shoot(rules, space_terrain, self.aim(rules, out.tick), out);
        }
    }

    /// The NPC that a strike hits: the player's target, or else the nearest NPC, if in reach with no wall between.
    fn victim(&self, rules: &Rules, space_terrain: &SpaceTerrain, pets: &Pets, tick: u64) -> Option<Life> {
        let target = self.controls.target();
        let reach_m = REACH_M + target.map_or(0.0, |_| LAG_ALLOWANCE_M);
        let candidates = self.weapons.npcs(rules, tick).filter(|&(npc, at)| {
            target.is_none_or(|target| npc.id == target)
                && at.distance(self.position) <= reach_m
                && rules.points.contains_key(&npc.archetype)
                && !pets.contains(npc.id)
                && space_terrain.terrain.sight_towards(self.position, at) == at
        });
        let (npc, _) =
            candidates.min_by(|a, b| a.1.distance(self.position).total_cmp(&b.1.distance(self.position)))?;
        Some(Life { npc: npc.id, life: npc.life })
    }

    fn aim(&self, rules: &Rules, tick: u64) -> Vec2 {
        let target = self.weapons.npcs(rules, tick).find(|(npc, _)| Some(npc.id) == self.controls.target());
        let at_target = target.and_then(|(_, at)| (at - self.position).try_normalize());
        self.controls.aim().or(at_target).or(self.facing).unwrap_or(Vec2::X)
    }

    fn shoot(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, heading: Vec2, out: &mut Outbox) {
        let Some(archetype) = rules.shot.clone() else { return };
        let (position, heading) = (space_terrain.point(self.position), Some(heading.extend(0.0).into()));
        let shot =
            Projectile { archetype, space: self.space, position, heading, player: self.id, damage: None };
        out.command(None, Kind::Projectile(shot));
        self.weapons.start_cooldown(rules, out.tick, Action::Shooting, rules.shot_every_s);
    }
}
