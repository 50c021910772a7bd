//! The simulation's tests. Each compiles a world from YAML and runs it as one region.

mod harness;

mod borders;
mod combat;
mod conditions;
mod death;
mod determinism;
mod explain;
mod external;
mod layers;
mod leash;
mod order_endings;
mod orders;
mod paths;
mod pins;
mod planning;
mod queries;
mod routes;
mod shedding;
mod summons;
mod trees;
mod wandering;
