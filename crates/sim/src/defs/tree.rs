//! Behaviour trees, as flat tables that every NPC of an archetype shares.
//!
//! Nodes are stored in pre-order, each before its children. So a node is running exactly if a running leaf lies between
//! its index and its `end`, and an NPC needs no cursor for any sequence or selector.

use crate::defs::variable::Assignment;
use crate::rng::TickRange;

#[derive(Clone, Debug)]
pub struct Node {
    /// Identifies the node in the log. A decorator has its child's path.
    pub path: String,
    pub kind: NodeKind,
    /// The index after the node's last descendant.
    pub end: u16,
    /// Evaluated whenever the node is reached, running or not. The node fails if the guard does not hold.
    pub guard: Option<u16>,
    /// The node only evaluates conditions, so visiting it again has no side effects.
    pub is_check: bool,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// Always succeeds, so the node's guard decides the result.
    Check,
    /// Writes variables and succeeds.
    Assign(Vec<Assignment>),
    /// Runs until the task finishes.
    Task(u16),
    /// Runs while the planner has a plan. Succeeds when the plan ends, and fails if there is no plan.
    Plan(u16),
    /// Continues when a child succeeds, and stops when one fails. If reactive, it re-evaluates earlier checks.
    Sequence { reactive: bool },
    /// Continues when a child fails, and stops when one succeeds. If reactive, it retries earlier children.
    Selector { reactive: bool },
    /// Runs all its children. The first failure ends it, and so does the first success in a race.
    Parallel { race: bool },
    /// Swaps success and failure.
    Invert,
    /// Restarts its child at each success, `times` in all. A failure, or a round that takes no time, ends the repeat.
    Repeat { times: Option<u32>, counter: u16 },
    /// Fails once its child has run this long.
    Timeout { ticks: u32, counter: u16 },
    /// Fails for this long after its child last started.
    Cooldown { ticks: TickRange, counter: u16 },
    /// Runs its child in this fraction of attempts, and fails in the rest. An attempt lasts while the node is reached
    /// and no task finishes.
    Chance(f32),
}

impl Node {
    /// The most nodes in one layer.
    pub const LIMIT: usize = 4_096;
}
