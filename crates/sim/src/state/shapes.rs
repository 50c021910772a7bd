//! An NPC's shaped attacks: the aim of its cast, and its shapes that linger.

use throng_spatial::{AimedShape, Telegraph, Tick, Vec3};

use crate::defs::name_hash::NameHash;
use crate::state::ids::EntityRef;

/// Where a shaped cast will land. The aim is fixed when the wind-up begins.
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    pub area: AimedShape,
    pub starts_at: Tick,
    pub dash: Option<DashState>,
}

/// The progress of a charge or a leap. The cast lands when the dash ends.
#[derive(Clone, Debug, PartialEq)]
pub struct DashState {
    /// The end of the wind-up.
    pub starts_at: Tick,
    pub end: Vec3,
    /// A charge has hit everyone along this much of its line.
    pub swept_m: f32,
    /// A charge hits nobody twice.
    pub struck: Vec<EntityRef>,
}

/// A shape that has landed, and hits again until it ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LingeringShape {
    pub ability: NameHash,
    pub area: AimedShape,
    /// When the wind-up began.
    pub starts_at: Tick,
    pub landed_at: Tick,
    pub next_hit_at: Tick,
    pub ends_at: Tick,
}

impl LingeringShape {
    /// The most lingering shapes of one NPC. At the limit a new shape replaces the oldest.
    pub const LIMIT: usize = Telegraph::LIMIT - 1;
}
