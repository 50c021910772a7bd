//! Easing of an entity's drawn facing. Angles are in radians, from the x axis towards the y axis.

use std::f32::consts::{PI, TAU};

use throng_spatial::{TickRate, Vec2};

use crate::WorldTime;
use crate::timeline::Timeline;
use crate::track::Transition;

/// The directions in which one entity is drawn.
#[derive(Clone, Debug)]
pub(crate) struct FacingTrack(Timeline<Turn>);

#[derive(Clone, Copy, Debug)]
struct Turn {
    from: f32,
    to: f32,
    per_tick: f32,
}

impl FacingTrack {
    pub fn new(angle: f32) -> FacingTrack {
        FacingTrack(Timeline::new(Turn { from: angle, to: angle, per_tick: 0.0 }))
    }

    /// The angle at which the last turn ends.
    pub fn latest(&self) -> f32 {
        self.0.latest().to
    }

    pub fn direction_at(&self, time: WorldTime) -> Vec2 {
        Vec2::from_angle(angle_at(&self.0, time))
    }

    pub fn push(
        &mut self,
        (to, degrees_per_s): (f32, f32),
        start: WorldTime,
        transition: Transition,
        render_time: WorldTime,
        rate: TickRate,
    ) {
        self.0.push(start, render_time, rate, |turns, takes_over| Turn {
            from: if transition == Transition::Snap { to } else { angle_at(turns, takes_over) },
            to,
            per_tick: degrees_per_s.to_radians() / rate.hz() as f32,
        });
    }
}

fn angle_at(turns: &Timeline<Turn>, time: WorldTime) -> f32 {
    let (&Turn { from, to, per_tick }, ticks) = turns.at(time);
    let (shorter_way, turned) = ((to - from + PI).rem_euclid(TAU) - PI, ticks.max(0.0) * per_tick);
    if turned < shorter_way.abs() { from + turned.copysign(shorter_way) } else { to }
}
