//! The referee's state for one player.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use throng_proto::game::command::Kind;
use throng_proto::game::{DoorState, Player};
use throng_server::Session;

use crate::bodies::{self, Body};
use crate::controls::{Button, Controls};
use crate::outbox::Outbox;
use crate::rules::Rules;
use crate::space_terrain::{SpaceTerrain, Usable};
use crate::weapons::Weapons;

/// The space in which players start, and the arcade's lobby.
pub const HOME: u32 = 0;
const USE_EVERY_S: f32 = 0.5;
/// A player's speed on a link, as a share of the walking speed.
const LINK_SPEED_SHARE: f32 = 0.6;
/// A slower speed is only rounding error from walking into a wall, and counts as standing still.
const SLOWEST_M_PER_S: f32 = 0.01;
/// On a level, an NPC this far above or below a player is on another floor.
const FLOOR_M: f32 = 1.5;

pub type Avatars = BTreeMap<u64, Avatar>;

/// The action that clients are sent for a player.
#[derive(Clone, Copy)]
pub enum Action {
    Standing = 0,
    Walking = 1,
    Swinging = 2,
    Dead = 3,
    Shooting = 4,
    OnLink = 5,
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
    pub score: u64,
    pub space: u32,
    pub position: Vec3,
    /// The direction in which the player last walked.
    pub facing: Option<Vec2>,
    pub life: u32,
    /// The lives left, including the current life. `None` for unlimited lives.
    pub lives: Option<u32>,
    pub seat: u32,
    start: Vec3,
    velocity: Vec3,
    /// Where the link that the player is crossing ends.
    link_end: Option<Vec3>,
    health: f32,
    respawn_at: u64,
    use_ready_at: u64,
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

    pub fn begin_life(&mut self, rules: &Rules, space: u32, start: Vec3) {
        (self.space, self.start, self.position, self.velocity) = (space, start, start, Vec3::ZERO);
        (self.health, self.life, self.link_end) = (rules.health, self.life + 1, None);
    }

    /// Moves the player out of a wall, a door or an obstacle that was not there before.
    pub fn move_to_free_ground(&mut self, rules: &Rules, space_terrain: &SpaceTerrain) {
        let place = self.link_end.as_mut().unwrap_or(&mut self.position);
        *place = space_terrain.free_near(*place, rules.player_radius_m());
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
    pub fn advance(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, session: &Session, seconds: f32) {
        let walker = space_terrain.terrain.walker(rules.player_radius_m());
        let bodies = self.solid_bodies(rules, space_terrain, session);
        let slide = |from: Vec3, to: Vec2| {
            let past_bodies = bodies::slide(&bodies, from.truncate(), to);
            let reached = walker.slide(from, past_bodies);
            // A wall may have turned the move into a body.
            let is_turned = reached.truncate() != past_bodies;
            match bodies::stop(&bodies, from.truncate(), reached.truncate()) {
                stop if is_turned && stop != reached.truncate() => walker.walk_towards(from, stop),
                _ => reached,
            }
        };
        self.position = match self.link_end {
            Some(end) => self.position.move_towards(end, self.velocity.length() * seconds),
            None => slide(self.position, (self.position + self.velocity * seconds).truncate()),
        };
        self.link_end = self.link_end.filter(|&end| end != self.position);
        if self.health > 0.0 {
            self.health = (self.health + rules.healing_per_s * seconds).min(rules.health);
        } else if session.tick() >= self.respawn_at && self.lives != Some(0) {
            self.begin_life(rules, self.space, space_terrain.free_near(self.start, rules.player_radius_m()));
        }
        if let Some(end) = self.link_end {
            // A crossing is never cut short, so a player is never left in the air.
            self.velocity =
                (end - self.position).normalize_or_zero() * rules.speed_m_per_s * LINK_SPEED_SHARE;
            return;
        }
        let wanted =
            if self.health > 0.0 { self.controls.movement() * rules.speed_m_per_s } else { Vec2::ZERO };
        self.facing = wanted.try_normalize().or(self.facing);
        // Clients extrapolate the player at this velocity, so the velocity must already account for what is in the way.
        let goal = self.position.truncate() + wanted / rules.tick_hz;
        let reached = slide(self.position, goal);
        let allowed = (space_terrain.point(reached) - space_terrain.point(self.position)) * rules.tick_hz;
        self.velocity = match allowed.truncate().length() {
            _ if reached.truncate() == goal => wanted.extend(allowed.z),
            ..SLOWEST_M_PER_S => Vec3::ZERO,
            _ => allowed,
        };
    }

    fn solid_bodies(&self, rules: &Rules, space_terrain: &SpaceTerrain, session: &Session) -> Vec<Body> {
        let is_on_this_floor =
            |at: Vec3| !space_terrain.terrain.is_level() || (at.z - self.position.z).abs() < FLOOR_M;
        let npcs = session.nearby(self.id).filter(|near| is_on_this_floor(near.position.into()));
        npcs.filter_map(|near| {
            let radius_m =
                rules.solid_radii_m.get(&near.npc.archetype)? + rules.player_size.max_element() / 2.0;
            Some(Body { centre: Vec3::from(near.position).truncate(), radius_m })
        })
        .collect()
    }

    /// Starts across the nearest link, or asks Throng to toggle the nearest door. The referee's own copy of a door changes
    /// only when Throng reports the change.
    pub fn use_door_or_link(&mut self, rules: &Rules, space_terrain: &SpaceTerrain, out: &mut Outbox) {
        if self.controls.was_pressed(Button::Use)
            && out.tick() >= self.use_ready_at
            && self.link_end.is_none()
            && let Some(usable) = space_terrain.usable_at(self.position, rules.player_radius_m())
        {
            self.use_ready_at = out.tick() + rules.ticks(USE_EVERY_S);
            match usable {
                Usable::Link(end) => (self.link_end, self.velocity) = (Some(end), Vec3::ZERO),
                Usable::Door { name, is_open } => {
                    out.command(
                        None,
                        Kind::Door(DoorState { space: self.space, name: name.to_owned(), open: !is_open }),
                    );
                }
            }
        }
    }

    /// The player's state, for Throng.
    pub fn report(&self, rules: &Rules, space_terrain: &SpaceTerrain, tick: u64) -> Player {
        let action = match self.weapons.animation(tick) {
            _ if self.health <= 0.0 => Action::Dead,
            Some(action) => action,
            None if self.link_end.is_some() => Action::OnLink,
            None if self.velocity != Vec3::ZERO => Action::Walking,
            None => Action::Standing,
        };
        Player {
            id: self.id,
            space: self.space,
            position: Some(space_terrain.point(self.position).into()),
            velocity: Some(self.velocity.into()),
            // Rounded to whole points, so that healing does not cause a report on every tick.
            health_lost: (1.0 - self.health.ceil() / rules.health).max(0.0),
            hidden: self.spectator,
            solid: rules.siege.is_some(),
            archetype: self.seat,
            action: action as u32,
            life: self.life,
            r#box: Some(rules.player_size.extend(0.0).into()),
            ..Player::default()
        }
    }
}
