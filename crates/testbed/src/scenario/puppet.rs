//! A scenario's player, who does only what the steps say.

use throng_proto::game;
use throng_spatial::{PlayerId, Vec2};

pub struct Puppet {
    pub position: Vec2,
    pub alive: bool,
    /// Where it is walking to, and at how many metres a second.
    pub course: Option<(Vec2, f32)>,
}

impl Puppet {
    pub fn new(position: Vec2) -> Puppet {
        Puppet { position, alive: true, course: None }
    }

    /// Walks for one tick, and says where that leaves it.
    pub fn advance(&mut self, id: PlayerId, hz: f32) -> game::Player {
        let before = self.position;
        if let Some((to, m_per_s)) = self.course.filter(|_| self.alive) {
            self.position = before.move_towards(to, m_per_s / hz);
        }
        let [position, velocity] =
            [self.position, (self.position - before) * hz].map(|ground| Some(ground.extend(0.0).into()));
        game::Player {
            id: id.0,
            position,
            velocity,
            health_lost: f32::from(!self.alive),
            ..Default::default()
        }
    }
}
