//! Obstacles: the walls, fences and rocks that a game server places and removes at run time.

use std::fmt;

use glam::Vec2;

use crate::{Area, MAX_COORDINATE_M, Rect};

/// An upright box or cylinder that stops walking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle {
    /// Chosen by the game server, and unique in its space. Never 0.
    pub id: u64,
    pub centre: Vec2,
    pub footprint: Footprint,
    /// The heights of the bottom and the top, either of which may be infinite. Only a 3D level uses them. On a grid or
    /// open ground an obstacle fills every height, as a wall does.
    pub low_m: f32,
    pub high_m: f32,
    pub blocks_sight: bool,
    /// `None` if the obstacle cannot be broken.
    pub health: Option<ObstacleHealth>,
}

/// The outline of an obstacle, seen from above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Footprint {
    Box {
        /// The full lengths of the sides, along x and y before the box is turned.
        size: Vec2,
        /// In radians, from the x axis towards the y axis.
        angle: f32,
    },
    Circle {
        radius_m: f32,
    },
}

/// The health of a standing obstacle, which is above 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ObstacleHealth {
    pub current: f32,
    pub full: f32,
}

/// Why an obstacle cannot be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObstacleError {
    /// The id is 0.
    Id,
    /// The centre is not a number, or is beyond [`MAX_COORDINATE_M`].
    Centre,
    /// A side or the diameter is not within [`Obstacle::MIN_SIDE_M`] and [`Obstacle::MAX_SIDE_M`].
    Size,
    /// The angle is not finite.
    Angle,
    /// The top is not above the bottom.
    Heights,
    /// The health is not above 0, or is above the full health or [`Obstacle::MAX_HEALTH`].
    Health,
}

impl Obstacle {
    /// The limits on a box's sides and on a circle's diameter.
    pub const MIN_SIDE_M: f32 = 0.01;
    pub const MAX_SIDE_M: f32 = 128.0;
    /// No point of an obstacle is farther than this from its centre.
    pub const MAX_EXTENT_M: f32 = 91.0;
    pub const MAX_HEALTH: f32 = 1e9;

    /// An obstacle that fills every height, blocks sight and cannot be broken.
    pub fn new(id: u64, centre: Vec2, footprint: Footprint) -> Obstacle {
        let (low_m, high_m) = (f32::NEG_INFINITY, f32::INFINITY);
        Obstacle { id, centre, footprint, low_m, high_m, blocks_sight: true, health: None }
    }

    /// As [`Obstacle::new`], for a box that is not turned.
    pub fn filling(id: u64, rect: Rect) -> Obstacle {
        Obstacle::new(id, rect.centre(), Footprint::Box { size: rect.size(), angle: 0.0 })
    }

    /// This obstacle, undamaged, with `full` health.
    pub fn with_health(self, full: f32) -> Obstacle {
        Obstacle { health: Some(ObstacleHealth { current: full, full }), ..self }
    }

    pub fn check(&self) -> Result<(), ObstacleError> {
        let (size, angle) = match self.footprint {
            Footprint::Box { size, angle } => (size, angle),
            Footprint::Circle { radius_m } => (Vec2::splat(2.0 * radius_m), 0.0),
        };
        let is_side = |side_m: &f32| (Obstacle::MIN_SIDE_M..=Obstacle::MAX_SIDE_M).contains(side_m);
        let is_health = |ObstacleHealth { current, full }| {
            current > 0.0 && current <= full && full <= Obstacle::MAX_HEALTH
        };
        let rules = [
            (self.id != 0, ObstacleError::Id),
            (Rect::around(Vec2::ZERO, MAX_COORDINATE_M).contains(self.centre), ObstacleError::Centre),
            (size.to_array().iter().all(is_side), ObstacleError::Size),
            (angle.is_finite(), ObstacleError::Angle),
            (self.low_m < self.high_m, ObstacleError::Heights),
            (self.health.is_none_or(is_health), ObstacleError::Health),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// The smallest rectangle that contains the footprint.
    pub fn bounds(&self) -> Rect {
        let half = match self.footprint {
            Footprint::Box { size, angle } => {
                let axis = Vec2::from_angle(angle).abs();
                Vec2::new(axis.dot(size), axis.y * size.x + axis.x * size.y) / 2.0
            }
            Footprint::Circle { radius_m } => Vec2::splat(radius_m),
        };
        Rect::new(self.centre - half, self.centre + half)
    }

    /// The bounds, with the obstacle's heights.
    pub fn area(&self) -> Area {
        Area { rect: self.bounds(), low_m: self.low_m, high_m: self.high_m }
    }

    /// The point of the footprint nearest to `point`, which is `point` itself inside the footprint.
    pub fn nearest_point(&self, point: Vec2) -> Vec2 {
        point - self.offset_to(point)
    }

    /// The distance over the ground from `point` to the footprint, which is 0 inside the footprint.
    pub fn distance_m(&self, point: Vec2) -> f32 {
        self.offset_to(point).length()
    }

    /// From the nearest point of the footprint to `point`.
    fn offset_to(&self, point: Vec2) -> Vec2 {
        let offset = point - self.centre;
        match self.footprint {
            Footprint::Box { size, angle } => {
                let axis = Vec2::from_angle(angle);
                let local = Vec2::new(axis.dot(offset), axis.perp_dot(offset));
                axis.rotate(local - local.max(size / -2.0).min(size / 2.0))
            }
            Footprint::Circle { radius_m } => {
                offset.normalize_or_zero() * (offset.length() - radius_m).max(0.0)
            }
        }
    }
}

impl fmt::Display for ObstacleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (least, most) = (Obstacle::MIN_SIDE_M, Obstacle::MAX_SIDE_M);
        match self {
            ObstacleError::Id => write!(f, "the id must not be 0"),
            ObstacleError::Centre => {
                write!(f, "the centre must be within {MAX_COORDINATE_M} m of the origin")
            }
            ObstacleError::Size => {
                write!(f, "each side, or the diameter, must be from {least} m to {most} m")
            }
            ObstacleError::Angle => write!(f, "the angle must be a finite number"),
            ObstacleError::Heights => write!(f, "the top must be above the bottom"),
            ObstacleError::Health => write!(
                f,
                "the health must be above 0 and at most the full health, which must be at most {}",
                Obstacle::MAX_HEALTH
            ),
        }
    }
}

impl std::error::Error for ObstacleError {}
