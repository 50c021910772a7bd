//! The direction in which a body faces.

use std::f32::consts::TAU;

use glam::Vec2;

/// A direction over the ground, in 256ths of a full turn from the x axis towards the y axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facing(pub u8);

impl Facing {
    /// The steps in a full turn.
    pub const STEPS: f32 = 256.0;

    /// A zero vector gives the x axis.
    pub fn towards(direction: Vec2) -> Facing {
        Facing((direction.to_angle() / TAU * Facing::STEPS).round() as i32 as u8)
    }

    /// A unit vector.
    pub fn direction(self) -> Vec2 {
        Vec2::from_angle(f32::from(self.0) / Facing::STEPS * TAU)
    }

    /// The steps in the shorter turn to `other`.
    pub fn steps_to(self, other: Facing) -> u8 {
        other.0.wrapping_sub(self.0).cast_signed().unsigned_abs()
    }

    /// The facing after at most `steps` of the shorter turn to `other`.
    pub fn turned_towards(self, other: Facing, steps: u8) -> Facing {
        let turn = i16::from(other.0.wrapping_sub(self.0).cast_signed());
        Facing(self.0.wrapping_add(turn.clamp(-i16::from(steps), steps.into()) as u8))
    }
}

#[test]
fn a_turn_takes_the_shorter_way_and_stops_at_its_end() {
    assert_eq!(Facing(250).turned_towards(Facing(20), 10), Facing(4));
    assert_eq!(Facing(20).turned_towards(Facing(250), 10), Facing(10));
    assert_eq!(Facing(250).turned_towards(Facing(20), 200), Facing(20));
    assert_eq!(Facing(0).steps_to(Facing(128)), 128);
    assert_eq!(Facing::towards(Vec2::NEG_Y), Facing(192));
}
