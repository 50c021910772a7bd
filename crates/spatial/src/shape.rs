//! The shapes that attacks cover on the ground, and the telegraphs that show those shapes to clients.

use glam::{Vec2, Vec3};

use crate::{Rect, Tick};

/// The outline of an attack, seen from above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A slice of a circle, with its point at the origin.
    Cone {
        /// The circle's radius.
        length_m: f32,
        /// The full angle, in radians.
        angle: f32,
    },
    /// A rectangle, with the middle of one end at the origin.
    Line {
        /// Along the direction.
        length_m: f32,
        /// Across the direction.
        width_m: f32,
    },
    /// A circle round the origin.
    Circle {
        /// The distance from the origin to the edge.
        radius_m: f32,
    },
}

/// A shape, with its place and direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AimedShape {
    /// The outline.
    pub shape: Shape,
    /// On the floor.
    pub origin: Vec3,
    /// A unit vector.
    pub direction: Vec2,
}

/// A shaped attack that is winding up or lingering.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Telegraph {
    /// The ground that the attack covers.
    pub area: AimedShape,
    /// The action that the ability plays: an index into the world's action names.
    pub action: u16,
    /// When the wind-up began.
    pub starts_at: Tick,
    /// When the attack first hits.
    pub lands_at: Tick,
    /// When the attack is over. Later than `lands_at` for a charge, and for a shape that lingers.
    pub ends_at: Tick,
    /// The shape helps the NPC's allies, and hurts nobody.
    pub is_helpful: bool,
}

impl Telegraph {
    /// The most telegraphs that one NPC has at a time.
    pub const LIMIT: usize = 9;
}

impl Shape {
    /// The distance from the origin to the farthest point.
    pub fn extent_m(self) -> f32 {
        match self {
            Shape::Cone { length_m, .. } => length_m,
            Shape::Line { length_m, width_m } => Vec2::new(length_m, width_m / 2.0).length(),
            Shape::Circle { radius_m } => radius_m,
        }
    }
}

impl AimedShape {
    /// The distance over the ground from `point` to the shape, which is 0 inside the shape. An attack hits a body that
    /// is no farther away than the body's radius.
    pub fn distance_m(&self, point: Vec2) -> f32 {
        let offset = point - self.origin.truncate();
        // Every shape is symmetric about its direction.
        let local = Vec2::new(offset.dot(self.direction), offset.perp_dot(self.direction).abs());
        match self.shape {
            Shape::Cone { length_m, angle } if local.to_angle() > angle / 2.0 => {
                let side = Vec2::from_angle(angle / 2.0);
                local.distance(side * local.dot(side).max(0.0).min(length_m))
            }
            Shape::Cone { length_m: radius_m, .. } | Shape::Circle { radius_m } => {
                (local.length() - radius_m).max(0.0)
            }
            Shape::Line { length_m, width_m } => {
                local.distance(local.max(Vec2::ZERO).min(Vec2::new(length_m, width_m / 2.0)))
            }
        }
    }

    /// A box that contains the shape.
    pub fn bounds(&self) -> Rect {
        Rect::around(self.origin.truncate(), self.shape.extent_m())
    }
}

#[test]
fn distances_are_measured_to_the_nearest_edge() {
    let distance = |shape, x, y| {
        let aimed = AimedShape { shape, origin: Vec3::new(10.0, 10.0, 3.0), direction: Vec2::Y };
        (aimed.distance_m(Vec2::new(x, y)) * 100.0).round() / 100.0
    };
    let cone = Shape::Cone { length_m: 5.0, angle: std::f32::consts::FRAC_PI_2 };
    assert_eq!(
        [(11.0, 13.0), (10.0, 17.0), (8.0, 10.0), (10.0, 7.0)].map(|(x, y)| distance(cone, x, y)),
        [0.0, 2.0, 1.41, 3.0]
    );
    let line = Shape::Line { length_m: 8.0, width_m: 2.0 };
    assert_eq!(
        [(9.0, 18.0), (13.0, 14.0), (10.0, 9.0), (14.0, 22.0)].map(|(x, y)| distance(line, x, y)),
        [0.0, 2.0, 1.0, 5.0]
    );
    assert_eq!(distance(Shape::Circle { radius_m: 4.0 }, 10.0, 4.0), 2.0);
}
