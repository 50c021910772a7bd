//! The NPC simulation of one region. Internal to Throng.
//!
//! It is pure and deterministic: it is told the tick, the players and its neighbours' ghosts, and knows no client,
//! socket or clock.

mod actions;
mod borders;
mod brain;
mod commands;
mod conditions;
mod defs;
mod explain;
mod input;
mod nav;
mod outcome;
mod output;
mod passes;
mod rng;
mod simulation;
mod state;
mod store;
mod takeover;
mod think;

pub use actions::{Action, Anchor, Exposure, Pace, SpotRule, Stance, Task};
pub use borders::BorderScan;
pub use brain::machine::{BrainTables, State, StateIndex, StateMachine, Transition};
pub use brain::planner::{Goal, PlanAction, Planner};
pub use brain::runtime::{BrainHost, Decision, LayerState, RunningTask, Status};
pub use brain::saved::{SavedBrain, SavedLayer, SavedPlan, SavedState, SavedTask};
pub use brain::state::{BrainState, Pathing};
pub use brain::tree::{Node, NodeKind};
pub use brain::variables::{Assignment, Sensor, SensorInput, Value, ValueSource, Variable};
pub use commands::OpenRequest;
pub use conditions::{Clause, Comparison, Flag, Guard, Predicate, PredicateBits, PredicateMask, Quantity};
pub use defs::ability::{Ability, TargetSelector};
pub use defs::archetype::{Archetype, Leash, Projectile, SightCone, Touch};
pub use defs::rules::{Faction, Map, Rules, TickRange};
pub use defs::script::{Effect, Phase, Script, Timer};
pub use defs::spawn_points::SpawnPoint;
pub use defs::spawner::{Formation, Placement, Route, SpawnOptions, Spawner, Waves};
pub use explain::{Explanation, LayerExplanation, Rejection, Tier};
pub use input::{Command, CommandTarget, Input, LoadShedding, SpawnCommand, TickInput};
pub use outcome::{Outcome, Refusal};
pub use output::{CancelReason, Event, GameEvent, HandoffCandidate, OrderResult, ThinkStats};
pub use passes::paths::MIN_SEARCH_STEPS;
pub use simulation::Simulation;
pub use state::combat::{AbilityAnimation, Cast, CombatState, DamageShare, Threat};
pub use state::extras::{ActiveOrder, NpcExtras, OrderKind, ProjectileState};
pub use state::group::Group;
pub use state::ids::{EntityRef, NameHash, SpawnLedger, SpawnRecord};
pub use state::npc::{Npc, ReplicatedState};
pub use state::path::{NavPath, PathStatus};
pub use state::receipts::{CommandId, Receipt, Receipts};
pub use state::status::{CrowdControl, Immunities, StatusEffects};
pub use store::ghosts::{Ghost, NpcHit};
pub use store::players::{Player, Players};
pub use store::population::{GroupKey, Slot};
pub use store::slot_set::SlotSet;
