//! The simulation's tests. Each compiles a world from YAML and runs it as one region.

mod harness;

mod borders;
mod combat;
mod conditions;
mod crowds;
mod death;
mod determinism;
mod example_worlds;
mod explain;
mod expressions;
mod external;
mod extreme_worlds;
mod layers;
mod leash;
mod levels;
mod line_of_sight;
mod order_endings;
mod orders;
mod paths;
mod planning;
mod queries;
mod routes;
mod shedding;
mod sieges;
mod spawn_plans;
mod structure;
mod summons;
mod trees;
mod wandering;
