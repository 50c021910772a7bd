//! Conversions between the game API's obstacles and `spatial`'s, and accessors on the messages about obstacles.

use throng_spatial::{
    Footprint, MAX_COORDINATE_M, Obstacle, ObstacleError, ObstacleHealth, Rect, Vec2, Vec3,
};

use crate::bus::ObstacleArea;
use crate::game::obstacle::{self, Shape};
use crate::{game, log};

impl From<Obstacle> for game::Obstacle {
    fn from(from: Obstacle) -> game::Obstacle {
        let shape = match from.footprint {
            Footprint::Box { size, angle } => Shape::Box(obstacle::Box {
                length: size.x,
                width: size.y,
                direction: (angle != 0.0).then(|| Vec2::from_angle(angle).extend(0.0).into()),
            }),
            Footprint::Circle { radius_m } => Shape::Circle(obstacle::Circle { radius: radius_m }),
        };
        let [low_m, high_m] = match [from.low_m, from.high_m] {
            [f32::NEG_INFINITY, f32::INFINITY] => [0.0; 2],
            heights => heights.map(|it| it.clamp(-MAX_COORDINATE_M, MAX_COORDINATE_M)),
        };
        game::Obstacle {
            id: from.id,
            position: Some(from.centre.extend(low_m).into()),
            shape: Some(shape),
            height: high_m - low_m,
            blocks_sight: from.blocks_sight,
            health: from.health.map(|health| health.current),
            full_health: from.health.map(|health| health.full),
        }
    }
}

impl TryFrom<&game::Obstacle> for Obstacle {
    type Error = ObstacleError;

    /// The obstacle must be in Throng's own coordinates.
    fn try_from(from: &game::Obstacle) -> Result<Obstacle, ObstacleError> {
        let base = Vec3::from(from.position.ok_or(ObstacleError::Centre)?);
        let footprint = match from.shape.ok_or(ObstacleError::Size)? {
            Shape::Box(obstacle::Box { length, width, direction }) => Footprint::Box {
                size: Vec2::new(length, width),
                angle: direction.map_or(0.0, |it| Vec2::new(it.x, it.y).to_angle()),
            },
            Shape::Circle(circle) => Footprint::Circle { radius_m: circle.radius },
        };
        let mut obstacle = Obstacle {
            blocks_sight: from.blocks_sight,
            health: (from.health.or(from.full_health))
                .map(|current| ObstacleHealth { current, full: from.full_health.unwrap_or(current) }),
            ..Obstacle::new(from.id, base.truncate(), footprint)
        };
        if from.height != 0.0 {
            (obstacle.low_m, obstacle.high_m) = (base.z, base.z + from.height);
        }
        obstacle.check().map(|()| obstacle)
    }
}

impl game::Obstacle {
    /// The middle of the obstacle, over the ground.
    pub fn centre(&self) -> Vec2 {
        Vec3::from(self.position.unwrap_or_default()).truncate()
    }
}

impl game::ObstacleChanges {
    /// The most changes in one command. That many of the largest kind still fit in one bus message.
    pub const MAX_COUNT: usize = 4096;

    pub fn count(&self) -> usize {
        self.place.len() + self.remove.len() + self.damage.len()
    }

    /// The ids that are placed or removed.
    pub fn written_ids(&self) -> impl Iterator<Item = u64> {
        self.place.iter().map(|obstacle| obstacle.id).chain(self.remove.iter().copied())
    }
}

impl game::Event {
    pub fn is_about_obstacle(&self) -> bool {
        matches!(self.kind, Some(game::event::Kind::ObstacleHit(_) | game::event::Kind::ObstacleFell(_)))
    }
}

impl log::PlacedObstacle {
    pub fn id(&self) -> u64 {
        self.obstacle.map_or(0, |obstacle| obstacle.id)
    }

    pub fn has_fallen(&self) -> bool {
        self.obstacle.is_some_and(|obstacle| obstacle.health == Some(0.0))
    }

    /// `None` if the obstacle has fallen.
    pub fn standing(&self) -> Option<Obstacle> {
        self.obstacle.as_ref()?.try_into().ok()
    }
}

impl From<Rect> for ObstacleArea {
    fn from(Rect { min, max }: Rect) -> ObstacleArea {
        ObstacleArea { min_x: min.x, min_y: min.y, max_x: max.x, max_y: max.y }
    }
}

impl From<ObstacleArea> for Rect {
    fn from(area: ObstacleArea) -> Rect {
        Rect::new(Vec2::new(area.min_x, area.min_y), Vec2::new(area.max_x, area.max_y))
    }
}
