//! `ThrongTelegraph`.

use godot::prelude::*;
use throng_client::{Shape, Telegraph};

use crate::convert::{upright, vector};

/// The ground that an NPC's attack is about to hit, or is still hitting. Lengths are in metres.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct ThrongTelegraph {
    /// `circle`, `cone` or `line`.
    #[var(no_set)]
    shape: StringName,
    /// On the floor, at a circle's centre, a cone's point or the middle of a line's near end. The shape runs along -z.
    #[var(no_set)]
    transform: Transform3D,
    /// The length of a line, or the radius of a circle or a cone.
    #[var(no_set)]
    length: f32,
    /// The width of a line.
    #[var(no_set)]
    width: f32,
    /// The full angle of a cone or a circle, in radians.
    #[var(no_set)]
    angle: f32,
    /// The action that the ability plays.
    #[var(no_set)]
    action: StringName,
    /// The shape helps the NPC's allies, and hurts nobody.
    #[var(no_set)]
    is_helpful: bool,
    /// The share of the wind-up that has passed. It is 1 from when the server lands the attack.
    #[var(no_set)]
    progress: f32,
    base: Base<RefCounted>,
}

#[godot_api]
impl ThrongTelegraph {
    /// The attack is over or was interrupted, or its NPC has left the view.
    #[signal]
    fn ended();
}

impl ThrongTelegraph {
    pub fn create(telegraph: &Telegraph, action: StringName) -> Gd<ThrongTelegraph> {
        let (shape, length, width, angle) = match telegraph.shape {
            Shape::Circle { radius_m } => ("circle", radius_m, 0.0, std::f32::consts::TAU),
            Shape::Cone { length_m, angle } => ("cone", length_m, 0.0, angle),
            Shape::Line { length_m, width_m } => ("line", length_m, width_m, 0.0),
        };
        Gd::from_init_fn(|base| ThrongTelegraph {
            shape: shape.into(),
            transform: transform(telegraph),
            length,
            width,
            angle,
            action,
            is_helpful: telegraph.is_helpful,
            progress: telegraph.progress,
            base,
        })
    }

    pub fn update(&mut self, telegraph: &Telegraph) {
        (self.transform, self.progress) = (transform(telegraph), telegraph.progress);
    }
}

fn transform(telegraph: &Telegraph) -> Transform3D {
    upright(vector(telegraph.origin), Vector3::new(telegraph.direction.x, 0.0, telegraph.direction.y))
}
