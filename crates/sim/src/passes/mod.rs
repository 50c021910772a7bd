//! The passes that run once per tick. [`crate::Simulation::step`] gives their order.

pub(crate) mod auras;
pub(crate) mod avoidance;
pub(crate) mod breaches;
pub(crate) mod chase;
pub(crate) mod collisions;
pub(crate) mod crowd;
pub(crate) mod director;
pub(crate) mod help;
pub(crate) mod hits;
pub(crate) mod marches;
pub(crate) mod noise;
pub(crate) mod obstacles;
pub(crate) mod onlookers;
pub(crate) mod others;
pub(crate) mod paths;
pub(crate) mod placement;
pub(crate) mod spawn;
pub(crate) mod spawn_ground;
pub(crate) mod spawn_review;
pub(crate) mod spawner_changes;
pub(crate) mod think;
pub(crate) mod wake;
