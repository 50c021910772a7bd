//! What brains are made of. A brain only reads facts and chooses tasks; `systems` does the rest.
//!
//! Every layer of a brain is a state machine. A state may hold a tree, and a leaf of a tree may hold a planner,
//! so a brain that is "just a tree" or "just a planner" needs no code of its own.

mod facts;
mod layer;
mod machine;
mod memory;
mod planner;
mod saved;
mod search;
mod task;
mod tree;
mod variables;

pub use facts::{Clause, Comparison, Condition, Facts, Flag, Guard, Quantity, Test};
pub use layer::{Activity, Agent, Decision, Layer, Status};
pub use machine::{Machine, State, StateIndex, Tables, Transition};
pub use memory::{Memory, Pathing};
pub use planner::{Goal, Planner, Step};
pub use saved::{SavedActivity, SavedLayer, SavedMemory, SavedPlan, SavedState};
pub(crate) use search::search;
pub use task::{Action, Anchor, Pace, SpotRule, Stance, Task, Vantage};
pub use tree::{Node, NodeKind};
pub use variables::{Change, Reading, Sensor, Source, Value, Variable};
