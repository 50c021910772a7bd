//! Rays against triangles.

use glam::{Vec3, vec3};

use crate::support::*;

#[test]
fn a_floor_hides_what_is_above_it() {
    let eye = |feet: Vec3| feet + Vec3::Z * 1.6;
    assert!(!yard().sees(eye(EAST), eye(UPSTAIRS)));
    assert!(yard().sees(eye(WEST), eye(PLATFORM)));
    assert!(yard().sees(EAST, eye(EAST)), "a ray may start on the ground");
}

#[test]
fn no_ray_slips_between_triangles() {
    for (x, y) in (2..118).flat_map(|x| (2..118).map(move |y| (x as f32 / 2.0, y as f32 / 2.0))) {
        let ground = hills().ground_below(vec3(x, y, 10.0)).unwrap();
        assert!((ground - hill_height(x, y)).abs() < 0.03);
    }
}
