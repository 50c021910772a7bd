//! A scenario's player, which does only what the steps say.

use throng_proto::game;
use throng_spatial::{PlayerId, Vec2, Vec3};
use throng_world::scenario::PlayerAttribute;

pub struct ScriptedPlayer {
    pub position: Vec2,
    /// The player's destination, and its speed in metres a second.
    pub destination: Option<(Vec2, f32)>,
    height_m: f32,
    /// Everything that is reported about the player except its id, position and velocity.
    attributes: game::Player,
}

impl ScriptedPlayer {
    pub fn new(position: Vec2) -> ScriptedPlayer {
        let attributes = game::Player { relay: true, ..Default::default() };
        ScriptedPlayer { position, destination: None, height_m: 0.0, attributes }
    }

    pub fn point(&self) -> Vec3 {
        self.position.extend(self.height_m)
    }

    pub fn change(&mut self, change: &PlayerAttribute) {
        match *change {
            PlayerAttribute::Health(share) => self.attributes.health_lost = 1.0 - share,
            PlayerAttribute::Stealth(share) => self.attributes.stealth = share,
            PlayerAttribute::Height(height_m) => self.height_m = height_m,
            PlayerAttribute::Faction(ref name) => self.attributes.faction.clone_from(name),
            PlayerAttribute::Hidden(hidden) => self.attributes.hidden = hidden,
            PlayerAttribute::Ignored(ignored) => self.attributes.ignored = ignored,
        }
    }

    /// Moves the player by one tick, and returns the report for the gateway.
    pub fn advance(&mut self, id: PlayerId, hz: f32) -> game::Player {
        let before = self.position;
        if let Some((to, m_per_s)) = self.destination.filter(|_| self.attributes.health_lost < 1.0) {
            self.position = before.move_towards(to, m_per_s / hz);
        }
        let velocity = Some(((self.position - before) * hz).extend(0.0).into());
        game::Player { id: id.0, position: Some(self.point().into()), velocity, ..self.attributes.clone() }
    }
}
