//! The NPC simulation of one region. Internal to Throng.
//!
//! It is pure and deterministic: it is told the tick, the players and its neighbours' ghosts, and knows no client,
//! socket or clock.

mod alarm;
mod archetype;
mod brain;
mod combat;
mod duty;
mod event;
mod ghosts;
mod group;
mod index;
mod ledger;
mod npc;
mod players;
mod population;
mod random;
mod receipts;
mod roll;
mod rules;
mod simulation;
mod spawner;
mod systems;
mod way;

pub use archetype::{Archetype, Cone, Leash, Projectile, Touch};
pub use brain::{
    Action, Activity, Agent, Anchor, Change, Clause, Comparison, Condition, Decision, Facts, Flag, Goal,
    Guard, Layer, Machine, Memory, Node, NodeKind, Pace, Pathing, Planner, Quantity, Reading, SavedActivity,
    SavedLayer, SavedMemory, SavedPlan, SavedState, Sensor, Source, SpotRule, Stance, State, StateIndex,
    Status, Step, Tables, Task, Test, Transition, Value, Vantage, Variable,
};
pub use combat::{
    Ability, Aim, Cast, Control, Controls, Effect, Fight, Immunities, Key, Phase, Script, Share, Shown,
    Threat, Timer, Who,
};
pub use duty::{Duty, Errand, Instruction, Shot};
pub use event::{Cancellation, Ending, Event, News};
pub use ghosts::{Blow, Ghost};
pub use group::Group;
pub use ledger::{Ledger, Spawned};
pub use npc::{Appearance, Npc};
pub use players::{Player, Players};
pub use population::{GroupKey, Slot};
pub use receipts::{CommandId, Receipt, Receipts};
pub use roll::Roll;
pub use rules::{Faction, Map, Rules, TickRange};
pub use simulation::Simulation;
pub use spawner::{Formation, Manner, Placement, Route, Spawner, Waves};
pub use systems::{
    Command, Explanation, Hit, HitOutcome, LayerExplanation, Leaver, MIN_SEARCH_STEPS, OpenRequest, Order,
    Refusal, Rejection, Shedding, Spawn, SpawnPoint, Survey, Thinks, Tier,
};
pub use way::{Progress, Way};
