//! A region's arrays, indexes and caches.

pub(crate) mod avoidance;
pub(crate) mod bodies;
pub(crate) mod chase;
pub(crate) mod decision_log;
pub(crate) mod director;
pub(crate) mod due_scan;
pub(crate) mod flow_fields;
pub(crate) mod ghosts;
pub(crate) mod index;
pub(crate) mod planned_groups;
pub(crate) mod players;
pub(crate) mod population;
pub(crate) mod slot_set;
pub(crate) mod wake;
