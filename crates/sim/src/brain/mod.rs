//! What brains are made of. A brain only reads facts and chooses an action; `systems` does the rest.

mod facts;
mod machine;

pub use facts::{Comparison, Condition, Facts, Flag, Quantity, Test};
pub use machine::{Action, Machine, Pace, Stance, State, StateIndex, Transition};
