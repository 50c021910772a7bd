//! Throng's ids and vectors as Godot's.

use godot::prelude::*;
use throng_client::Vec3;

/// Godot's integers are signed, so an id of 2^63 or more, such as a guest's, is negative there.
pub fn godot_id(id: u64) -> i64 {
    id.cast_signed()
}

pub fn throng_id(id: i64) -> u64 {
    id.cast_unsigned()
}

pub fn vector(Vec3 { x, y, z }: Vec3) -> Vector3 {
    Vector3::new(x, y, z)
}

/// An upright transform whose forward axis, which is -z in Godot, is the level unit vector `forward`.
pub fn upright(origin: Vector3, forward: Vector3) -> Transform3D {
    let right = Vector3::new(-forward.z, 0.0, forward.x);
    Transform3D::new(Basis::from_cols(right, Vector3::UP, -forward), origin)
}
