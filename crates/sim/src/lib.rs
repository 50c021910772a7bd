//! The NPC simulation of one region. Internal to Throng.
//!
//! It is pure and deterministic: it is told the tick, the players and its neighbours' ghosts, and knows no client,
//! socket or clock.

mod approach;
mod bits;
mod body_ghosts;
mod borders;
mod brain;
mod commands;
mod defs;
mod explain;
mod input;
mod line_of_sight;
mod march_command;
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

pub use borders::BorderScan;
pub use brain::host::BrainHost;
pub use brain::runtime::think_layer;
pub use commands::OpenRequest;
pub use defs::ability::{Ability, Dash, Linger, Shaped, TargetSelector};
pub use defs::archetype::{Archetype, Breach, CombatRole, Leash, Projectile, SightCone, Touch};
pub use defs::control::{CrowdControl, Immunities};
pub use defs::id_blocks::{GroupIndex, IdBlock, IdCounter};
pub use defs::machine::{BrainTables, State, StateMachine, Transition};
pub use defs::modifier::{
    Aura, HealthChange, Modifier, ModifierChange, Protection, Stacking, Stat, StatChange,
};
pub use defs::name_hash::NameHash;
pub use defs::planner::{Goal, PlanAction, Planner};
pub use defs::predicate::{
    Clause, Comparison, ConditionTraits, Guard, InChase, Operand, Predicate, PredicateBits, PredicateMask,
    StateIndex,
};
pub use defs::route::{Route, WaypointAction};
pub use defs::rules::{Faction, LinkMotion, Map, Rules};
pub use defs::script::{Effect, Phase, Script, Timer};
pub use defs::spawn_details::SpawnDetails;
pub use defs::spawn_plan::{FactCondition, Ring, SpawnPlan, Toward, spare_home};
pub use defs::spawn_points::SpawnPoint;
pub use defs::spawner::{Formation, Placement, SpawnOptions, Spawner, Waves};
pub use state::hit::HitPayload;
pub use state::modifiers::{ModifierStack, ModifierStacks, StackCause};
pub use state::replicated::{PublicBlackboard, ReplicatedState};
pub use state::shapes::{Aim, DashState, LingeringShape};

pub use defs::anchor::Anchor;
pub use defs::task::{
    Action, ActionArgument, ActionDef, Exposure, Movement, Pace, Precondition, SpotArea, SpotRule, Stance,
    Task,
};
pub use defs::tree::{Node, NodeKind};
pub use defs::variable::{Assignment, Sensor, SensorInput, SensorOutput, Value, ValueSource, Variable};
pub use explain::{Explanation, LayerExplanation, Rejection, Tier};
pub use input::{Command, CommandTarget, Input, LoadShedding, MarchCommand, SpawnCommand, TickInput};
pub use input::{SpawnerInput, WaveCommand};
pub use line_of_sight::{SightTarget, ViewPoints};
pub use nav::MIN_SEARCH_STEPS;
pub use outcome::{Outcome, Refusal};
pub use output::{CancelReason, Event, GameEvent, HandoffCandidate, OrderResult, ThinkStats};
pub use rng::TickRange;
pub use simulation::Simulation;
pub use state::brain::{BrainState, Pathing};
pub use state::combat::{
    AbilityAnimation, Access, Cast, CombatState, DamageShare, HeardNoise, Sighting, Threat,
};
pub use state::crowd::{CrowdState, Detour, Intent, Push};
pub use state::extras::{
    ActiveOrder, Crossing, NpcExtras, OrderKind, OwnHome, ProjectileState, RouteProgress,
};
pub use state::group::{Activation, Group, GroupExtras, PendingChange, PushState};
pub use state::ids::{EntityRef, SpawnLedger, SpawnRecord};
pub use state::layer::{Decision, Layer, LayerState, RunningTask, Status};
pub use state::march::March;
pub use state::npc::{Npc, PlainTask};
pub use state::path::{NavPath, PathStatus};
pub use state::receipts::{CommandId, Receipt, Receipts};
pub use state::saved_brain::{SavedBrain, SavedLayer, SavedPlan, SavedState, SavedTask};
pub use state::status::StatusEffects;
pub use store::director::{ActiveGroup, DirectorReport};
pub use store::due_scan::FirstDue;
pub use store::ghosts::{Ghost, NpcHit};
pub use store::players::{Player, Players};
pub use store::population::GroupKey;
pub use store::slot_set::{Slot, SlotSet};
pub use think::conditions::{CONDITIONS, Condition, ConditionUnit, Parameter};
