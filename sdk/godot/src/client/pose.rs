//! What is needed to draw one entity, with no pointer to follow.

use godot::prelude::*;
use throng_client::{Action, Entity, Segment, WorldTime};

use crate::convert::{upright, vector};

/// A smaller gap between two points or two unit vectors cannot be seen.
const TOLERANCE: f32 = 0.001;

/// An `Entity` keeps its history in allocations of its own, and waiting for that memory would be most of a frame's work.
/// Most entities just follow their latest segment, so their pose holds until they next change.
#[derive(Clone, Copy)]
pub struct Pose {
    segment: Segment,
    /// From the position on the segment to the drawn position.
    offset: Vector3,
    forward: Vector3,
    /// Whether the pose is also right for later times.
    pub is_steady: bool,
    pub archetype: u16,
    pub action: Action,
    pub health: f32,
}

impl Pose {
    pub fn new(entity: &Entity, action: Action, time: WorldTime) -> Pose {
        let segment = entity.segment();
        let offset = vector(entity.position_at(time)) - position_on(&segment, time);
        let is_steady = WorldTime::from(segment.start()) <= time
            && offset.length() < TOLERANCE
            && entity.facing_at(time).distance(entity.facing()) < TOLERANCE;
        Pose {
            segment,
            offset,
            forward: vector(entity.forward_at(time)),
            is_steady,
            archetype: entity.vitals().archetype,
            action,
            health: f32::from(entity.vitals().health) / f32::from(u8::MAX),
        }
    }

    pub fn transform_at(&self, time: WorldTime) -> Transform3D {
        upright(position_on(&self.segment, time) + self.offset, self.forward)
    }
}

fn position_on(segment: &Segment, time: WorldTime) -> Vector3 {
    vector(segment.position_after((time.ticks() - WorldTime::from(segment.start()).ticks()) as f32))
}
