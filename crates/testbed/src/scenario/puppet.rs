//! A scenario's player, who does only what the steps say.

use throng_proto::game;
use throng_spatial::{PlayerId, Vec2, Vec3};
use throng_world::scenario::Trait;

pub struct Puppet {
    pub position: Vec2,
    /// Where it is walking to, and at how many metres a second.
    pub course: Option<(Vec2, f32)>,
    height_m: f32,
    /// All but where it is.
    traits: game::Player,
}

impl Puppet {
    pub fn new(position: Vec2) -> Puppet {
        let traits = game::Player { relay: true, ..Default::default() };
        Puppet { position, course: None, height_m: 0.0, traits }
    }

    pub fn point(&self) -> Vec3 {
        self.position.extend(self.height_m)
    }

    pub fn change(&mut self, change: &Trait) {
        match *change {
            Trait::Health(share) => self.traits.health_lost = 1.0 - share,
            Trait::Stealth(share) => self.traits.stealth = share,
            Trait::Height(height_m) => self.height_m = height_m,
            Trait::Faction(ref name) => self.traits.faction.clone_from(name),
            Trait::Hidden(hidden) => self.traits.hidden = hidden,
            Trait::Ignored(ignored) => self.traits.ignored = ignored,
        }
    }

    /// Walks for one tick, and says where that leaves it.
    pub fn advance(&mut self, id: PlayerId, hz: f32) -> game::Player {
        let before = self.position;
        if let Some((to, m_per_s)) = self.course.filter(|_| self.traits.health_lost < 1.0) {
            self.position = before.move_towards(to, m_per_s / hz);
        }
        let velocity = Some(((self.position - before) * hz).extend(0.0).into());
        game::Player { id: id.0, position: Some(self.point().into()), velocity, ..self.traits.clone() }
    }
}
