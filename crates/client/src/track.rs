//! Interpolation of an entity's drawn position.

use throng_spatial::{STEPS_PER_METRE, Segment, TickRate, Vec3};

use crate::WorldTime;
use crate::timeline::Timeline;

const BLEND_S: f32 = 0.4;
/// A segment starts on the grid, so the server's own position jumps by up to this at each turn.
const ROUNDING_M: f32 = 1.0 / STEPS_PER_METRE;
/// A gap is a teleport if it is wider than this plus what the entity could have walked unseen.
const TELEPORT_M: f32 = 2.0;
/// The time that an entity may have walked unseen. Even a segment that is on time may follow segments that never
/// arrived.
const UNSEEN_S: f32 = 1.0;
/// A node that takes over a region rewinds the region by at most this time.
const MAX_REWIND_S: f32 = 2.0;

/// How to handle the gap between an entity's drawn position and its position on a new segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transition {
    /// The gap fades out, unless it is wide enough to be a teleport.
    Blend,
    Snap,
}

/// The path along which one entity is drawn.
#[derive(Clone, Debug)]
pub(crate) struct Track(Timeline<Leg>);

#[derive(Clone, Debug)]
struct Leg {
    segment: Segment,
    /// The offset from the segment to the drawn position when this leg takes over. It then fades to zero.
    error: Vec3,
    fade_per_tick: f32,
}

const _: () = assert!(size_of::<(WorldTime, Leg)>() <= 64, "every entity of every client holds some");

impl Track {
    pub fn new(segment: Segment) -> Track {
        Track(Timeline::new(Leg { segment, error: Vec3::ZERO, fade_per_tick: 0.0 }))
    }

    pub fn latest(&self) -> &Segment {
        &self.0.latest().segment
    }

    pub fn position_at(&self, time: WorldTime) -> Vec3 {
        position_at(&self.0, time)
    }

    pub fn push(&mut self, segment: Segment, transition: Transition, render_time: WorldTime, rate: TickRate) {
        let (hz, start) = (rate.hz() as f32, WorldTime::from(segment.start()));
        let parting_speed = segment.speed().metres_per_second() + self.latest().speed().metres_per_second();
        self.0.push(start, render_time, rate, |legs, takes_over| {
            let late_s = (takes_over.ticks() - start.ticks()) as f32 / hz;
            let teleport_m = TELEPORT_M + parting_speed * (UNSEEN_S + late_s.min(MAX_REWIND_S));
            let gap = position_at(legs, takes_over) - position_on(&segment, takes_over);
            let fades = transition == Transition::Blend && (ROUNDING_M..=teleport_m).contains(&gap.length());
            Leg { segment, error: if fades { gap } else { Vec3::ZERO }, fade_per_tick: 1.0 / (BLEND_S * hz) }
        });
    }
}

fn position_at(legs: &Timeline<Leg>, time: WorldTime) -> Vec3 {
    let (leg, ticks) = legs.at(time);
    position_on(&leg.segment, time) + leg.error * (1.0 - ticks * leg.fade_per_tick).clamp(0.0, 1.0)
}

fn position_on(segment: &Segment, time: WorldTime) -> Vec3 {
    segment.position_after((time.ticks() - WorldTime::from(segment.start()).ticks()) as f32)
}
