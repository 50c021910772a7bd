//! The referee's state for one player.

use std::collections::BTreeMap;

use glam::Vec2;
use throng_proto::game::command::Kind;
use throng_proto::game::{DoorState, Player};

use crate::controls::{Button, Controls};
use crate::nearby::NearbyNpcs;
use crate::outbox::Outbox;
use crate::rules::Rules;
use crate::spaces::SpaceTerrain;
use crate::weapons::Weapons;

/// The space in which players start, and the arcade's lobby.
pub const HOME: u32 = 0;
const DOOR_REACH_M: f32 = 3.0;
const DOOR_EVERY_S: f32 = 0.5;
/// Throng forgets a player that goes unreported for 5 s.
const REPORT_EVERY_S: f32 = 1.0;
/// A slower speed is only rounding error from walking into a wall, and counts as standing still.
const SLOWEST_M_PER_S: f32 = 0.01;

pub type Avatars = BTreeMap<u64, Avatar>;

/// The action that clients are sent for a player.
#[derive(Clone, Copy)]
pub enum Action {
    Standing = 0,
    Walking = 1,
    Swinging = 2,
    Dead = 3,
    Shooting = 4,
}

#[derive(Default)]
pub struct Avatar {
    pub id: u64,
    pub name: String,
    pub spectator: bool,
    /// The player's client has joined since the last tick, and has not been sent the game's state.
    pub is_new: bool,
    pub controls: Controls,
    pub weapons: Weapons,
    pub nearby: NearbyNpcs,
    pub score: u64,
    pub space: u32,
    pub position: Vec2,
    /// The direction in which the player last walked.
    pub facing: Option<Vec2>,
    pub life: u32,
    /// The lives left, including the current life. `None` for unlimited lives.
    pub lives: Option<u32>,
    pub seat: u32,
    start: Vec2,
    velocity: Vec2,
    health: f32,
    respawn_at: u64,
    door_ready_at: u64,
    reported: (Player, u64),
}

impl Avatar {
    pub fn new(id: u64, rules: &Rules, home: &SpaceTerrain) -> Avatar {
        let mut avatar = Avatar { id, ..Avatar::default() };
        avatar.go_home(rules, home);
        avatar
    }

    /// Starts a new life in the home space, at a position derived from the player's id.
    pub fn go_home(&mut self, rules: &Rules, home: &SpaceTerrain) {
        let fraction = |multiplier: u64| (self.id.wrapping_mul(multiplier) >> 40) as f32 / (1 << 24) as f32;
        let fraction = Vec2::new(fraction(0xc13f_a9a9_02a6_328f), fraction(0x91e1_0da5_c79e_7b1d));
        (self.lives, self.seat) = (None, 0);
        self.begin_life(rules, HOME, home.start(fraction, rules.player_radius_m()));
    }

    pub fn begin_life(&mut self, rules: &Rules, space: u32, start: Vec2) {
        (self.space, self.start, self.position, self.velocity) = (space, start, start, Vec2::ZERO);
        (self.health, self.life) = (rules.health, self.life + 1);
    }

    /// Clears the state that came from the old stream. A new stream reports the nearby NPCs again.
    pub fn reset_stream_state(&mut self) {
        self.nearby = NearbyNpcs::default();
        self.reported = Default::default();
    }

    pub fn is_playing(&self) -> bool {
        self.health > 0.0 && !self.spectator
    }

    pub fn hurt(&mut self, rules: &Rules, tick: u64, damage: f32) {
        if self.health > 0.0 && damage >= self.health {
            self.lives = self.lives.map(|lives| lives - 1);
            self.respawn_at = tick + rules.ticks(rules.respawn_s);
        }
        self.health = (self.health - damage).max(0.0);
    }

    /// Moves the player for `seconds` at the velocity that clients were sent, and then applies the latest input.
    pub fn advance(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, tick: u64, seconds: f32) {
        let slide = |from, to| space_terrain.terrain.slide(from, to, rules.player_radius_m());
        self.position = slide(self.position, self.position + self.velocity * seconds);
        if self.health > 0.0 {
            self.health = (self.health + rules.healing_per_s * seconds).min(rules.health);
        } else if tick >= self.respawn_at && self.lives != Some(0) {
            self.begin_life(rules, self.space, space_terrain.free_near(self.start, rules.player_radius_m()));
        }
        let wanted =
            if self.health > 0.0 { self.controls.movement() * rules.speed_m_per_s } else { Vec2::ZERO };
        self.facing = wanted.try_normalize().or(self.facing);
        // Clients extrapolate the player at this velocity, so the velocity must already account for walls.
        let goal = self.position + wanted / rules.tick_hz;
        self.velocity = match slide(self.position, goal) {
            reached if reached == goal => wanted,
            reached if reached.distance(self.position) * rules.tick_hz < SLOWEST_M_PER_S => Vec2::ZERO,
            reached => (reached - self.position) * rules.tick_hz,
        };
    }

    /// Asks Throng to toggle the nearest door. The referee's own copy of the door changes only when Throng reports
    /// the change.
    pub fn use_door(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, out: &mut Outbox) {
        if self.controls.was_pressed(Button::Use)
            && out.tick >= self.door_ready_at
            && let Some((name, open)) = space_terrain.door_near(self.position, DOOR_REACH_M)
        {
            self.door_ready_at = out.tick + rules.ticks(DOOR_EVERY_S);
            out.command(
                None,
                Kind::Door(DoorState { space: self.space, name: name.to_owned(), open: !open }),
            );
        }
    }

    /// The player's state, if it has changed or a periodic report is due.
    pub fn report(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, tick: u64) -> Option<Player> {
        let action = match self.weapons.animation(tick) {
            _ if self.health <= 0.0 => Action::Dead,
            Some(action) => action,
            None if self.velocity != Vec2::ZERO => Action::Walking,
            None => Action::Standing,
        };
        let height = |at| space_terrain.terrain.height(at);
        let climb_m = height(self.position + self.velocity / rules.tick_hz) - height(self.position);
        let player = Player {
            id: self.id,
            space: self.space,
            position: space_terrain.point(self.position),
            velocity: Some(self.velocity.extend(climb_m * rules.tick_hz).into()),
            // Rounded to whole points, so that healing does not cause a report on every tick.
            health_lost: (1.0 - self.health.ceil() / rules.health).max(0.0),
            hidden: self.spectator,
            archetype: self.seat,
            action: action as u32,
            life: self.life,
            r#box: Some(rules.player_size.extend(0.0).into()),
            ..Player::default()
        };
        let is_due = player != self.reported.0 || tick >= self.reported.1 + rules.ticks(REPORT_EVERY_S);
        is_due.then(|| {
            self.reported = (player.clone(), tick);
            player
        })
    }
}
