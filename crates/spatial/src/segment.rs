//! Straight moves, from which server and client compute the same positions.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::{Engine, Tick, TickRate};

/// Segments start and end on a grid this fine, so the wire carries them exactly.
pub const STEPS_PER_METRE: f32 = 16.0;

/// No coordinate lies farther from zero. Within it an `f32` resolves 8 mm or better.
pub const MAX_COORDINATE_M: f32 = 100_000.0;

/// Centimetres a second over the ground: a whole number, so the wire carries it exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Speed(pub u32);

impl Speed {
    #[inline]
    pub fn from_metres_per_second(speed: f32) -> Speed {
        Speed((speed * 100.0).round() as u32)
    }

    #[inline]
    pub fn metres_per_second(self) -> f32 {
        self.0 as f32 / 100.0
    }

    #[inline]
    pub fn metres_per_tick(self, rate: TickRate) -> f32 {
        self.metres_per_second() / rate.hz() as f32
    }
}

/// A straight walk that ends by standing still.
///
/// A segment defines an NPC's real position, and is not an approximation made for the network. Server and client
/// evaluate the same numbers, so an NPC costs no thinking and no bytes until it starts another segment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Segment {
    from: Vec3,
    to: Vec3,
    speed: Speed,
    /// The fraction of the segment covered in one tick, stored to save a square root at each evaluation.
    progress_per_tick: f32,
    start: Tick,
}

impl Segment {
    /// Both ends are snapped to the nearest grid point. With zero speed or zero length, the segment stands at `from`.
    #[inline(always)]
    pub fn new(from: Vec3, to: Vec3, speed: Speed, start: Tick, rate: TickRate) -> Segment {
        let (from, to) = (snap(from), snap(to));
        let length = from.xy().distance(to.xy());
        if length == 0.0 || speed.0 == 0 {
            return Segment::standing(from, speed, start);
        }
        Segment { from, to, speed, progress_per_tick: speed.metres_per_tick(rate) / length, start }
    }

    /// A segment that stands at `at`. `speed` has no effect, but keeping the previous speed saves sending it again
    /// when the walk resumes.
    #[inline]
    pub fn standing(at: Vec3, speed: Speed, start: Tick) -> Segment {
        let at = snap(at);
        Segment { from: at, to: at, speed, progress_per_tick: 0.0, start }
    }

    /// The same walk with its ends in an engine's coordinates, for the client.
    #[doc(hidden)]
    #[inline]
    pub fn in_engine(self, engine: Engine) -> Segment {
        Segment { from: engine.from_native(self.from), to: engine.from_native(self.to), ..self }
    }

    #[inline]
    pub fn from(&self) -> Vec3 {
        self.from
    }

    #[inline]
    pub fn to(&self) -> Vec3 {
        self.to
    }

    #[inline]
    pub fn speed(&self) -> Speed {
        self.speed
    }

    #[inline]
    pub fn start(&self) -> Tick {
        self.start
    }

    /// Whether the segment has no length. A walk that is over still has its length, and so its direction.
    #[inline]
    pub fn is_standing(&self) -> bool {
        self.progress_per_tick == 0.0
    }

    /// The unit vector of a walk over the ground. The x axis if the segment has no length.
    #[inline]
    pub fn direction(&self) -> Vec2 {
        (self.to - self.from).xy().normalize_or(Vec2::X)
    }

    /// Whether this is a walk to the grid point nearest `point`.
    #[inline]
    pub fn ends_at(&self, point: Vec2) -> bool {
        // Test the distance first, because most points are far away and need no snapping.
        self.to.xy().distance_squared(point) < 1.0 && self.to.xy() == snap(point.extend(0.0)).xy()
    }

    /// The first tick at which the walk is over.
    #[inline]
    pub fn arrival(&self) -> Tick {
        if self.progress_per_tick == 0.0 {
            return self.start;
        }
        // Rounded up without a library call.
        let ticks = 1.0 / self.progress_per_tick;
        self.start.after((ticks as u32).saturating_add(((ticks as u32 as f32) < ticks).into()))
    }

    #[inline]
    pub fn position(&self, now: Tick) -> Vec3 {
        self.position_after(now.since(self.start).min(u32::MAX.into()) as u32 as f32)
    }

    /// The position without its height.
    #[inline]
    pub fn ground(&self, now: Tick) -> Vec2 {
        self.position(now).xy()
    }

    /// The position `ticks` after the start, which may be a fraction.
    #[inline]
    pub fn position_after(&self, ticks: f32) -> Vec3 {
        self.from + (self.to - self.from) * (ticks * self.progress_per_tick).clamp(0.0, 1.0)
    }
}

#[inline]
fn snap(point: Vec3) -> Vec3 {
    let inside = point.max(Vec3::splat(-MAX_COORDINATE_M)).min(Vec3::splat(MAX_COORDINATE_M));
    // Convert through an integer, which rounds without a library call and turns -0 into 0.
    let nearest = |metres: f32| (metres * STEPS_PER_METRE + 0.5_f32.copysign(metres)) as i32 as f32;
    inside.map(nearest) / STEPS_PER_METRE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk(from: Vec3, to: Vec3) -> Segment {
        Segment::new(from, to, Speed(200), Tick(100), TickRate::new(10).unwrap())
    }

    #[test]
    fn a_walk_covers_its_speed_each_second_then_stands() {
        let segment = walk(Vec3::new(1.0, 1.0, 0.0), Vec3::new(7.0, 9.0, 5.0));
        assert_eq!(segment.position(Tick(50)), Vec3::new(1.0, 1.0, 0.0));
        assert!(segment.position(Tick(125)).abs_diff_eq(Vec3::new(4.0, 5.0, 2.5), 1e-4));
        assert_eq!(segment.arrival(), Tick(150));
        assert_eq!(segment.position(Tick(1 << 50)), Vec3::new(7.0, 9.0, 5.0));
    }

    #[test]
    fn ends_lie_on_the_grid_whatever_is_given() {
        let segment = walk(Vec3::new(0.04, -0.04, 0.01), Vec3::new(f32::INFINITY, f32::NAN, 0.0));
        assert_eq!(segment.from(), Vec3::new(0.0625, -0.0625, 0.0));
        assert!(segment.to().is_finite() && segment.position(Tick(200)).is_finite());
        assert_eq!(walk(segment.from(), segment.to()), segment);
    }
}
