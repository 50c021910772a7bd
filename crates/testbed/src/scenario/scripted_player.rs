//! A scenario's player, which does only what the steps say.

use throng_proto::game;
use throng_spatial::{PlayerId, Vec3};
use throng_terrain::{Corner, Pathfinder, Terrain};
use throng_world::scenario::PlayerAttribute;

use crate::monitors::PlayerView;

/// How far a player who obeys walls keeps from them.
pub const PLAYER_RADIUS_M: f32 = 0.4;
/// The steps of one path search. A longer way is walked as far as the search got.
const PATH_STEPS: u32 = 200_000;

pub struct ScriptedPlayer {
    /// At height 0, except on a level.
    pub position: Vec3,
    /// The corners still to be reached, in reverse order.
    corners: Vec<Corner>,
    m_per_s: f32,
    obeys_walls: bool,
    /// Added to the height of `position`.
    height_m: f32,
    /// Everything that is reported about the player except its id, position and velocity.
    attributes: game::Player,
}

impl ScriptedPlayer {
    /// With `relay`, the game server is sent what the player sees.
    pub fn new(position: Vec3, relay: bool) -> ScriptedPlayer {
        let attributes = game::Player { relay, ..Default::default() };
        ScriptedPlayer {
            position,
            corners: Vec::new(),
            m_per_s: 0.0,
            obeys_walls: false,
            height_m: 0.0,
            attributes,
        }
    }

    pub fn jump_to(&mut self, position: Vec3) {
        (self.position, self.corners) = (position, Vec::new());
    }

    /// Sets off for `goal`. With `walls` the player goes round them, or straight if there is no path, until stopped.
    pub fn walk_to(&mut self, goal: Vec3, m_per_s: f32, walls: Option<(&Terrain, &mut Pathfinder)>) {
        (self.m_per_s, self.obeys_walls) = (m_per_s, walls.is_some());
        // No path starts half way along a link, so the player goes on to the link's end first.
        let crossing =
            self.corners.last().copied().filter(|corner| corner.link.is_some() && self.obeys_walls);
        let from = crossing.map_or(self.position, |corner| corner.at);
        let path = walls.map(|(terrain, it)| {
            terrain.walker(PLAYER_RADIUS_M).find_path(it, from, terrain.place_under(goal), PATH_STEPS)
        });
        self.corners = path
            .map(|path| path.points)
            .filter(|points| !points.is_empty())
            .unwrap_or(vec![Corner { at: goal, link: None }]);
        self.corners.reverse();
        self.corners.extend(crossing);
    }

    pub fn point(&self) -> Vec3 {
        self.position + Vec3::Z * self.height_m
    }

    pub fn view(&self, id: PlayerId, terrain: &Terrain) -> PlayerView {
        let game::Player { health_lost, hidden, ignored, solid, .. } = self.attributes;
        // A game server need not report heights, so on hills a player is at least as high as the ground.
        let mut position = self.point();
        if terrain.has_heights() && terrain.level().is_none() {
            position.z = position.z.max(terrain.floor_m(position));
        }
        let has_own_faction = !self.attributes.faction.is_empty();
        let has_body = health_lost < 1.0 && !hidden;
        PlayerView {
            id,
            position,
            is_targetable: has_body && !ignored,
            is_solid: has_body && solid,
            has_own_faction,
        }
    }

    pub fn change(&mut self, change: &PlayerAttribute) {
        match *change {
            PlayerAttribute::Health(share) => self.attributes.health_lost = 1.0 - share,
            PlayerAttribute::Stealth(share) => self.attributes.stealth = share,
            PlayerAttribute::Height(height_m) => self.height_m = height_m,
            PlayerAttribute::Faction(ref name) => self.attributes.faction.clone_from(name),
            PlayerAttribute::Hidden(hidden) => self.attributes.hidden = hidden,
            PlayerAttribute::Ignored(ignored) => self.attributes.ignored = ignored,
            PlayerAttribute::Solid(solid) => self.attributes.solid = solid,
        }
    }

    /// Moves the player by one tick, and returns the report for the gateway.
    pub fn advance(&mut self, id: PlayerId, hz: f32, terrain: &Terrain) -> game::Player {
        let before = self.position;
        if let Some(&corner) = self.corners.last().filter(|_| self.attributes.health_lost < 1.0) {
            let step_m = self.m_per_s / hz;
            let has_arrived = if self.obeys_walls && corner.link.is_none() {
                let next = before.truncate().move_towards(corner.at.truncate(), step_m);
                self.position = terrain.walker(PLAYER_RADIUS_M).slide(before, next);
                next == corner.at.truncate()
            } else {
                self.position = before.move_towards(corner.at, step_m);
                self.position == corner.at
            };
            if has_arrived {
                self.corners.pop();
            }
        }
        let velocity = Some(((self.position - before) * hz).into());
        game::Player { id: id.0, position: Some(self.point().into()), velocity, ..self.attributes.clone() }
    }
}
