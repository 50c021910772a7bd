//! The places that actions and conditions refer to.

use throng_spatial::Vec3;

use crate::defs::name_hash::NameHash;

/// Something that distances are measured from. Its position may be unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Itself,
    Target,
    Home,
    Leader,
    /// The player or the place that this variable holds.
    Variable(u8),
    /// The player or the place that this world fact holds.
    World(u8),
    /// The middle of the area with this name on the NPC's map.
    Area(NameHash),
    Point(Vec3),
    /// Where the NPC's home was before the NPC travelled.
    Spawn,
    /// The last known position of the NPC's latest target, even after the target is lost.
    LastSeen,
    /// The noise that the NPC remembers.
    Noise,
    /// The nearest living NPC of this faction within sight range, whatever lies between.
    Nearest(u8),
}
