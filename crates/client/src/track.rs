//! Interpolation of an entity's drawn position.

use throng_spatial::{STEPS_PER_METRE, Segment, TickRate, Vec3};

use crate::WorldTime;

const MAX_LEGS: usize = 8;
/// How far behind the render time a track stays exact, unless that needs more than `MAX_LEGS`.
const HISTORY_S: f64 = 0.5;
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
///
/// A segment takes over at its start or, if that has been drawn already, at the render time. So what has been
/// drawn never changes, and the position is a plain function of time with no state to step each frame.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    /// Never empty, and in order of `takes_over`. The first leg also covers all earlier times.
    legs: Vec<Leg>,
}

#[derive(Clone, Debug)]
struct Leg {
    segment: Segment,
    takes_over: WorldTime,
    /// The offset from the segment to the drawn position when this leg takes over. It then fades to zero.
    error: Vec3,
    fade_per_tick: f32,
}

const _: () = assert!(size_of::<Leg>() <= 64, "every entity of every client holds some");

impl Track {
    pub fn new(segment: Segment) -> Track {
        let takes_over = WorldTime::default();
        Track { legs: vec![Leg { segment, takes_over, error: Vec3::ZERO, fade_per_tick: 0.0 }] }
    }

    pub fn latest(&self) -> &Segment {
        &self.legs[self.legs.len() - 1].segment
    }

    pub fn position_at(&self, time: WorldTime) -> Vec3 {
        let leg = self.legs.iter().rfind(|leg| leg.takes_over <= time).unwrap_or(&self.legs[0]);
        let faded = (time.ticks() - leg.takes_over.ticks()) as f32 * leg.fade_per_tick;
        position_on(&leg.segment, time) + leg.error * (1.0 - faded).clamp(0.0, 1.0)
    }

    pub fn push(&mut self, segment: Segment, transition: Transition, render_time: WorldTime, rate: TickRate) {
        let hz = rate.hz() as f32;
        let start = WorldTime::from(segment.start());
        let takes_over = if start > render_time { start } else { render_time };
        let late_s = (takes_over.ticks() - start.ticks()) as f32 / hz;
        let parting_speed = segment.speed().metres_per_second() + self.latest().speed().metres_per_second();
        let teleport_m = TELEPORT_M + parting_speed * (UNSEEN_S + late_s.min(MAX_REWIND_S));

        self.make_room(takes_over, render_time, rate);
        let gap = self.position_at(takes_over) - position_on(&segment, takes_over);
        let fades = transition == Transition::Blend && (ROUNDING_M..=teleport_m).contains(&gap.length());
        let error = if fades { gap } else { Vec3::ZERO };
        self.legs.reserve_exact(1);
        self.legs.push(Leg { segment, takes_over, error, fade_per_tick: 1.0 / (BLEND_S * hz) });
    }

    /// Drops superseded and expired legs to make room for a new leg. Never drops the leg that is being drawn.
    fn make_room(&mut self, takes_over: WorldTime, render_time: WorldTime, rate: TickRate) {
        self.legs.truncate(self.legs_begun_by(takes_over));
        let horizon = WorldTime::from_ticks(render_time.ticks() - HISTORY_S * f64::from(rate.hz()));
        self.legs.drain(..self.legs_begun_by(horizon) - 1);
        if self.legs.len() == MAX_LEGS {
            let has_history = self.legs_begun_by(render_time) > 1;
            self.legs.remove(if has_history { 0 } else { MAX_LEGS - 1 });
        }
    }

    fn legs_begun_by(&self, time: WorldTime) -> usize {
        self.legs.partition_point(|leg| leg.takes_over <= time).max(1)
    }
}

fn position_on(segment: &Segment, time: WorldTime) -> Vec3 {
    segment.position_after((time.ticks() - WorldTime::from(segment.start()).ticks()) as f32)
}
