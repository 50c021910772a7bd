//! One player, as the referee keeps it.

use std::collections::BTreeMap;

use glam::Vec2;
use throng_proto::game::{Input, Life, Nearby, Npc, Player, Vector};

const SPEED_M_PER_S: f32 = 5.0;
const FULL_HEALTH: f32 = 100.0;
const HEALING_PER_S: f32 = 2.0;
const RESPAWN_S: f32 = 5.0;
pub const REACH_M: f32 = 3.0;
/// Clients draw NPCs a little in the past, so a hit that looked good may be this much too far by now.
const LAG_ALLOWANCE_M: f32 = 1.0;
const SWING_EVERY_S: f32 = 1.0;
const SWING_SHOWN_S: f32 = 0.3;
const ATTACK_BUTTON: u32 = 1;
/// Throng forgets a player that goes unreported for 5 s.
const REPORT_EVERY_S: f32 = 1.0;

/// What clients are told a player is doing.
enum Action {
    Standing = 0,
    Walking = 1,
    Swinging = 2,
    Dead = 3,
}

/// The world's extent and its clock.
#[derive(Clone, Copy)]
pub struct Arena {
    pub min: Vec2,
    pub max: Vec2,
    pub tick_hz: f32,
}

impl Arena {
    pub fn ticks(&self, seconds: f32) -> u64 {
        (seconds * self.tick_hz).ceil() as u64
    }

    /// Each player has a starting place of their own, spread over the middle of the world.
    fn start_of(&self, player: u64) -> Vec2 {
        let share = |multiplier: u64| (player.wrapping_mul(multiplier) >> 40) as f32 / (1 << 24) as f32;
        let spot = Vec2::new(share(0xc13f_a9a9_02a6_328f), share(0x91e1_0da5_c79e_7b1d));
        self.min + (self.max - self.min) * (0.05 + 0.9 * spot)
    }
}

pub struct Avatar {
    id: u64,
    pub spectator: bool,
    pub score: u64,
    position: Vec2,
    velocity: Vec2,
    health: f32,
    life: u32,
    input: Input,
    /// The button has been down since the last tick, if only for a moment.
    pressed: bool,
    swung_at: Option<u64>,
    respawn_at: u64,
    /// With the tick at which each was described.
    nearby: BTreeMap<u64, (Npc, u64)>,
    reported: (Player, u64),
}

impl Avatar {
    pub fn new(id: u64, arena: &Arena) -> Avatar {
        Avatar {
            id,
            spectator: false,
            score: 0,
            position: arena.start_of(id),
            velocity: Vec2::ZERO,
            health: FULL_HEALTH,
            life: 1,
            input: Input::default(),
            pressed: false,
            swung_at: None,
            respawn_at: 0,
            nearby: BTreeMap::new(),
            reported: Default::default(),
        }
    }

    /// For a new stream, which will say again what the player is pressing and who is near.
    pub fn forget_stream(&mut self) {
        (self.nearby, self.reported, self.input) = Default::default();
    }

    pub fn handle_input(&mut self, input: Input) {
        self.pressed |= input.buttons & ATTACK_BUTTON != 0;
        self.input = input;
    }

    pub fn handle_nearby(&mut self, tick: u64, nearby: Nearby) {
        for id in nearby.left {
            self.nearby.remove(&id);
        }
        self.nearby.extend(nearby.npcs.into_iter().map(|npc| (npc.id, (npc, tick))));
    }

    pub fn hurt(&mut self, arena: &Arena, tick: u64, damage: f32) {
        if self.health > 0.0 {
            self.health = (self.health - damage).max(0.0);
            self.respawn_at = tick + arena.ticks(RESPAWN_S);
        }
    }

    /// Moves on by `seconds`, at the velocity that clients were told, and then takes up the latest input.
    pub fn advance(&mut self, arena: &Arena, tick: u64, seconds: f32) {
        self.position = (self.position + self.velocity * seconds).clamp(arena.min, arena.max);
        if self.health > 0.0 {
            self.health = (self.health + HEALING_PER_S * seconds).min(FULL_HEALTH);
        } else if tick >= self.respawn_at {
            (self.position, self.health, self.life) = (arena.start_of(self.id), FULL_HEALTH, self.life + 1);
        }
        let wanted = Vec2::new(self.input.move_x, self.input.move_y).clamp_length_max(1.0) * SPEED_M_PER_S;
        let blocked = self.position.cmple(arena.min) & wanted.cmplt(Vec2::ZERO)
            | self.position.cmpge(arena.max) & wanted.cmpgt(Vec2::ZERO);
        self.velocity =
            if self.health > 0.0 { Vec2::select(blocked, Vec2::ZERO, wanted) } else { Vec2::ZERO };
    }

    /// The NPC that it hits now, if it is attacking, its weapon is ready and the NPC is really in reach.
    pub fn swing(&mut self, arena: &Arena, tick: u64) -> Option<Life> {
        let attacking = std::mem::take(&mut self.pressed) || self.input.buttons & ATTACK_BUTTON != 0;
        let ready = self.swung_at.is_none_or(|swung_at| tick >= swung_at + arena.ticks(SWING_EVERY_S));
        if !attacking || !ready || self.spectator || self.health <= 0.0 {
            return None;
        }
        let (target, reach_m) =
            (self.input.target, REACH_M + if self.input.target == 0 { 0.0 } else { LAG_ALLOWANCE_M });
        let candidates =
            self.nearby.values().filter(|(npc, _)| npc.health > 0.0 && (target == 0 || npc.id == target));
        let distances = candidates.map(|(npc, as_of)| {
            let walked_m = tick.saturating_sub(*as_of) as f32 / arena.tick_hz * npc.speed;
            (
                ground(npc.position).move_towards(ground(npc.destination), walked_m).distance(self.position),
                npc,
            )
        });
        let (_, npc) =
            distances.filter(|&(distance_m, _)| distance_m <= reach_m).min_by(|a, b| a.0.total_cmp(&b.0))?;
        self.swung_at = Some(tick);
        Some(Life { npc: npc.id, life: npc.life })
    }

    /// Its state, if Throng needs to hear it.
    pub fn report(&mut self, arena: &Arena, tick: u64) -> Option<Player> {
        let action = match self.swung_at {
            _ if self.health <= 0.0 => Action::Dead,
            Some(swung_at) if tick < swung_at + arena.ticks(SWING_SHOWN_S) => Action::Swinging,
            _ if self.velocity != Vec2::ZERO => Action::Walking,
            _ => Action::Standing,
        };
        let vector = |ground: Vec2| Some(Vector { x: ground.x, y: ground.y, z: 0.0 });
        let player = Player {
            id: self.id,
            position: vector(self.position),
            velocity: vector(self.velocity),
            // In whole points, so that healing is not news on every tick.
            health_lost: 1.0 - self.health.ceil() / FULL_HEALTH,
            hidden: self.spectator,
            action: action as u32,
            life: self.life,
            ..Player::default()
        };
        let is_due = player != self.reported.0 || tick >= self.reported.1 + arena.ticks(REPORT_EVERY_S);
        is_due.then(|| {
            self.reported = (player.clone(), tick);
            player
        })
    }
}

pub fn ground(point: Option<Vector>) -> Vec2 {
    point.map_or(Vec2::ZERO, |point| Vec2::new(point.x, point.y))
}
