//! Brains. A brain only evaluates predicates and chooses tasks; the `think` module runs the tasks.
//!
//! Every layer of a brain is a state machine. A state may hold a behaviour tree, and a leaf of a tree may hold a
//! planner, so a brain that is "just a tree" or "just a planner" needs no code of its own.

pub(crate) mod host;
pub(crate) mod plan_search;
pub(crate) mod planner;
pub(crate) mod predicates;
pub(crate) mod runtime;
pub(crate) mod tasks;
pub(crate) mod tree;
pub(crate) mod tree_tick;
