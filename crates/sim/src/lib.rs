//! The NPC simulation of one region. Internal to Throng.
//!
//! It is pure and deterministic: it is told the tick and the players, and knows no client, socket or clock.
//! Groups never read one another, so a group behaves the same in whichever region holds it.

mod brain;
mod group;
mod index;
mod npc;
mod players;
mod population;
mod random;
mod rules;
mod simulation;
mod systems;

pub use brain::{
    Action, Activity, Agent, Anchor, Change, Clause, Comparison, Condition, Decision, Facts, Flag, Goal,
    Guard, Layer, Machine, Memory, Node, NodeKind, Pace, Pathing, Planner, Quantity, Reading, SavedActivity,
    SavedLayer, SavedMemory, SavedPlan, SavedState, Sensor, Source, SpotRule, Stance, State, StateIndex,
    Status, Step, Tables, Task, Test, Transition, Value, Variable,
};
pub use group::{CommandId, Group, Receipt};
pub use npc::{Appearance, Npc};
pub use players::{Player, Players};
pub use population::{GroupKey, Slot};
pub use rules::{Archetype, Attack, Faction, Map, Placement, Projectile, Route, Rules, Spawner, TickRange};
pub use simulation::{Event, Simulation};
pub use systems::{
    Explanation, Hit, HitOutcome, LayerExplanation, OpenRequest, Order, Refusal, Rejection, Shedding,
    SpawnPoint, Survey, Thinks, Tier,
};
