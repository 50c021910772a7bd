//! Blows, which the referee judges, and shots, which Throng flies.

use std::collections::BTreeMap;

use glam::Vec2;
use throng_proto::game::command::Kind;
use throng_proto::game::{Life, Nearby, Npc, Projectile};

use crate::avatar::{Action, Avatar};
use crate::controls::Button;
use crate::ground::{Ground, flat};
use crate::outbox::Outbox;
use crate::pets::Pets;
use crate::rules::Rules;

pub const REACH_M: f32 = 3.0;
/// Clients draw NPCs a little in the past, so a hit that looked good may be this much too far by now.
const LAG_ALLOWANCE_M: f32 = 1.0;
const SWING_DAMAGE: f32 = 20.0;
const SWING_EVERY_S: f32 = 1.0;
const SHOWN_S: f32 = 0.3;

#[derive(Default)]
pub struct Weapons {
    /// With the tick at which each was described.
    nearby: BTreeMap<u64, (Npc, u64)>,
    ready_at: u64,
    /// And until when.
    shown: Option<(Action, u64)>,
}

impl Weapons {
    pub fn handle_nearby(&mut self, tick: u64, nearby: Nearby) {
        for id in nearby.left {
            self.nearby.remove(&id);
        }
        self.nearby.extend(nearby.npcs.into_iter().map(|npc| (npc.id, (npc, tick))));
    }

    pub fn forget_nearby(&mut self) {
        self.nearby.clear();
    }

    pub fn shown(&self, tick: u64) -> Option<Action> {
        self.shown.filter(|&(_, until)| tick < until).map(|(action, _)| action)
    }

    /// The living NPCs near by, and where each has got to.
    fn npcs(&self, rules: &Rules, tick: u64) -> impl Iterator<Item = (&Npc, Vec2)> {
        self.nearby.values().filter(|(npc, _)| npc.health > 0.0).map(move |(npc, as_of)| {
            let walked_m = tick.saturating_sub(*as_of) as f32 / rules.tick_hz * npc.speed;
            (npc, flat(npc.position).move_towards(flat(npc.destination), walked_m))
        })
    }

    fn spend(&mut self, rules: &Rules, tick: u64, action: Action, seconds: f32) {
        self.ready_at = tick + rules.ticks(seconds);
        self.shown = Some((action, tick + rules.ticks(SHOWN_S)));
    }
}

impl Avatar {
    /// Strikes or shoots, if it is asked to and its weapons are ready.
    pub fn fight(&mut self, rules: &Rules, ground: &Ground, pets: &Pets, out: &mut Outbox) {
        if out.tick < self.weapons.ready_at {
            return;
        }
        let [strikes, shoots] = [Button::Strike, Button::Shoot].map(|button| self.controls.is_down(button));
        if rules.arcade.is_some() {
            if strikes || shoots {
                self.shoot(rules, ground, Vec2::X, out);
            }
        } else if strikes && let Some(victim) = self.victim(rules, ground, pets, out.tick) {
            out.damage(victim, SWING_DAMAGE, self.id);
            self.weapons.spend(rules, out.tick, Action::Swinging, SWING_EVERY_S);
        } else if shoots {
            self.shoot(rules, ground, self.aim(rules, out.tick), out);
        }
    }

    /// The target, or else the nearest NPC, if it is really in reach with no wall between.
    fn victim(&self, rules: &Rules, ground: &Ground, pets: &Pets, tick: u64) -> Option<Life> {
        let target = self.controls.target();
        let reach_m = REACH_M + target.map_or(0.0, |_| LAG_ALLOWANCE_M);
        let candidates = self.weapons.npcs(rules, tick).filter(|&(npc, at)| {
            target.is_none_or(|target| npc.id == target)
                && at.distance(self.position) <= reach_m
                && rules.points.contains_key(&npc.archetype)
                && !pets.contains(npc.id)
                && ground.terrain.sight_towards(self.position, at) == at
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

    fn shoot(&mut self, rules: &Rules, ground: &Ground, heading: Vec2, out: &mut Outbox) {
        let Some(archetype) = rules.shot.clone() else { return };
        let (position, heading) = (ground.point(self.position), Some(heading.extend(0.0).into()));
        let shot =
            Projectile { archetype, space: self.space, position, heading, player: self.id, damage: None };
        out.command(None, Kind::Projectile(shot));
        self.weapons.spend(rules, out.tick, Action::Shooting, rules.shot_every_s);
    }
}
