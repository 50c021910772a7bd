//! Definitions compiled from the world files. They are read-only, and shared by all NPCs.

pub(crate) mod ability;
pub(crate) mod archetype;
pub(crate) mod rules;
pub(crate) mod script;
pub(crate) mod spawn_points;
pub(crate) mod spawner;
