//! Tasks: an action with its parameters.

use crate::defs::anchor::Anchor;
use crate::defs::name_hash::NameHash;
use crate::defs::variable::Assignment;
use crate::rng::TickRange;

/// A row of the action table.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub(crate) row: u8,
    pub(crate) def: &'static ActionDef,
}

impl std::ops::Deref for Action {
    type Target = ActionDef;

    fn deref(&self) -> &ActionDef {
        self.def
    }
}

/// An action's name, defaults and flags. Code outside the table tests these flags, never the name.
#[derive(Debug)]
pub struct ActionDef {
    /// The word after `do`.
    pub name: &'static str,
    /// What the NPC does, for the reference.
    pub meaning: &'static str,
    pub pace: Pace,
    pub stance: Stance,
    /// The animation of a tree's node.
    pub plays: Option<&'static str>,
    /// The default `distance`. `None` if the action takes no distance.
    pub distance_m: Option<f32>,
    /// The action decides where the NPC goes. Only one such action controls movement at a time.
    pub moves: bool,
    pub needs: Precondition,
    /// The action uses abilities.
    pub attacks: bool,
    pub movement: Movement,
    pub spot_area: Option<SpotArea>,
    /// What a task has to name, besides its `who`.
    pub argument: Option<ActionArgument>,
    /// The game server executes the action.
    pub is_external: bool,
}

/// What an action is told to go to or to turn to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionArgument {
    /// The task's `anchor`.
    Place,
    /// The task's `route`.
    Route,
}

/// What an action needs before a tree or a planner starts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    Nothing,
    Target,
    /// The player or NPC that the task's `who` names.
    Anchor,
    /// The task's ability is ready and has a victim.
    Ability,
}

/// What an action's movement is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    /// The NPC stands, and does nothing else.
    Idle,
    /// The NPC goes after its target until the brain chooses another action, so the chase can be cached.
    Chase,
    /// The NPC goes after its target, and stops by itself.
    Approach,
    /// The NPC runs from its target, and makes room for nobody.
    Escape,
    /// The NPC makes room for nobody, and despawns at the end of its segment.
    Fly,
    /// The NPC goes where its brain says, however far from home, so the leash does not apply.
    Travel,
    /// The NPC stands and turns.
    Turn,
    Other,
}

/// Where an action samples spots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpotArea {
    /// Within the task's distance of its anchor, even if the task has no spot rules.
    Anchor,
    /// Within the task's distance of the NPC, and out of the target's sight.
    Cover,
    Home,
    AwayFromTarget,
}

impl Movement {
    pub(crate) fn is_pursuit(self) -> bool {
        matches!(self, Movement::Chase | Movement::Approach)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Walk,
    Run,
}

/// How often an NPC thinks, and what it reacts to. If several stances apply, the last listed here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// Sleeps until a timer, a hit or a player in sight wakes the NPC.
    Calm,
    /// Thinks on every tick.
    Combat,
    /// Ignores players and alerts.
    Returning,
}

/// An action with its parameters.
#[derive(Clone, Debug)]
pub struct Task {
    /// The name that game servers and plans use for the task.
    pub name: String,
    pub action: Action,
    /// The ability that the action `use` names.
    pub ability: Option<NameHash>,
    /// The route that the action `take_route` names.
    pub route: Option<NameHash>,
    pub pace: Pace,
    pub stance: Stance,
    /// An index into the world's action names. With `None`, clients are shown another task's or the state's animation.
    pub animation: Option<u16>,
    /// The task succeeds after this long.
    pub lasts: Option<TickRange>,
    /// The task fails after this long.
    pub timeout_ticks: Option<u32>,
    pub anchor: Anchor,
    pub distance_m: f32,
    /// Applied when the task succeeds.
    pub assignments: Vec<Assignment>,
    pub spots: Vec<SpotRule>,
}

/// A task's constraint or preference on where to stand. It is ignored while its anchor's position is unknown.
#[derive(Clone, Copy, Debug)]
pub struct SpotRule {
    pub from: Anchor,
    /// Nearer spots are vetoed.
    pub at_least_m: f32,
    /// Farther spots are vetoed.
    pub at_most_m: f32,
    /// Spots with the other exposure are vetoed.
    pub needs: Option<Exposure>,
    /// The exposure that `preference` favours. With `None`, `preference` applies to distance.
    pub prefers: Option<Exposure>,
    /// How strongly the rule favours far spots, or near spots if negative.
    pub preference: i8,
}

/// Whether a spot and an anchor are in sight of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    Cover,
    LineOfFire,
}
