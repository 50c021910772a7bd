//! Definitions compiled from the world files. They are read-only, and shared by all NPCs.

pub(crate) mod ability;
pub(crate) mod anchor;
pub(crate) mod archetype;
pub(crate) mod control;
pub(crate) mod id_blocks;
pub(crate) mod machine;
pub(crate) mod modifier;
pub(crate) mod name_hash;
pub(crate) mod planner;
pub(crate) mod predicate;
pub(crate) mod route;
pub(crate) mod route_corners;
pub(crate) mod rules;
pub(crate) mod script;
pub(crate) mod spawn_details;
pub(crate) mod spawn_plan;
pub(crate) mod spawn_points;
pub(crate) mod spawner;
pub(crate) mod spawner_ids;
pub(crate) mod task;
pub(crate) mod tree;
pub(crate) mod variable;
