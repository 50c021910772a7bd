//! Goal planners: their goals, and the actions that plans are made of.

use crate::defs::predicate::{PredicateBits, PredicateMask};

#[derive(Clone, Debug)]
pub struct Planner {
    /// The path of the planner's leaf in the tree.
    pub path: String,
    pub goals: Vec<Goal>,
    pub steps: Vec<PlanAction>,
    /// The predicates that the goals and steps use.
    pub relevant: PredicateBits,
    /// The variables that the steps assign. At most [`Self::MAX_VARIABLES`].
    pub variables: Vec<u8>,
    /// A step runs at least this long, unless it ends by itself.
    pub hold_ticks: u32,
    /// Another goal replaces the current goal only if its priority is higher by more than this.
    pub margin: u32,
    /// A step that failed is left out of plans for this long.
    pub retry_ticks: u32,
    /// The planner plans again after this long, even if nothing has changed.
    pub review_ticks: u32,
    /// The most states that one search expands.
    pub search_limit: u32,
}

impl Planner {
    pub const MAX_VARIABLES: usize = 8;
    /// The most steps in one plan.
    pub const MAX_LENGTH: usize = 16;
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub name: String,
    pub priority: u32,
    /// The guard that must hold for the goal to be considered.
    pub when: Option<u16>,
    /// The guard that a plan must make true.
    pub want: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct PlanAction {
    pub task: u16,
    pub needs: Option<u16>,
    /// The step's expected effect, besides its task's assignments. The step succeeds as soon as this holds.
    pub gives: PredicateMask,
    /// At least 1.
    pub cost: u32,
    /// The counter that holds the tick at which the step may be retried.
    pub counter: u16,
}
