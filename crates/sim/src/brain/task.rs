//! What a brain of any kind can choose to do.

use crate::{Change, Key, TickRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Stands still. Never finishes.
    Stand,
    /// Walks to a random point near home and finishes there. On a route it follows that, and never finishes.
    Patrol,
    /// Goes after the target. Never finishes.
    Chase,
    /// Stands, and strikes the target whenever it is in range and the attack is ready. Never finishes.
    Attack,
    /// Alerts its group to its own target, then stands. Never finishes.
    Rally,
    /// Goes away from the target. Never finishes.
    Flee,
    /// Goes home, and finishes within its wandering range.
    GoHome,
    /// Goes away from the target, and finishes at its task's distance.
    KeepAway,
    /// Stays within its task's distance of its task's anchor. Never finishes.
    Follow,
    /// As [`Self::Attack`], but leaves the legs to another task.
    Strike,
    /// Does nothing, and leaves the legs to another task. Never finishes.
    Wait,
    /// The game server carries it out. It finishes with the reply.
    External,
    /// Stands and uses this ability, and finishes when it lands.
    Use(Key),
    /// Goes after the target until that is in range and in sight, and then stands. Never finishes.
    FindLineOfFire,
    /// Goes where the target cannot see it, within its task's distance. Never finishes.
    TakeCover,
    /// Goes straight along its heading, and vanishes where it can go no farther.
    Fly,
}

impl Action {
    /// Whether it decides where the NPC goes. One such action has the legs at a time.
    pub fn needs_legs(self) -> bool {
        !matches!(self, Action::Rally | Action::Strike | Action::Wait | Action::External)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Walk,
    Run,
}

/// How much attention an NPC pays, and needs. Of several at once, the last listed counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// Sleeps until a timer, a hit or a player in sight wakes it.
    Calm,
    /// Thinks on every tick.
    Combat,
    /// Ignores players and alerts.
    Returning,
}

/// Something with a place, which may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Itself,
    Target,
    Home,
    Leader,
    /// The player that this variable holds.
    Entity(u8),
}

/// An action with its particulars.
#[derive(Clone, Debug)]
pub struct Task {
    /// What the game server and a plan call it.
    pub name: String,
    pub action: Action,
    pub pace: Pace,
    pub stance: Stance,
    /// An index into the world's action names. With none, clients are shown another task or the state.
    pub plays: Option<u16>,
    /// After this long it succeeds.
    pub lasts: Option<TickRange>,
    /// After this long it fails.
    pub timeout_ticks: Option<u32>,
    pub anchor: Anchor,
    pub distance_m: f32,
    /// Made when it succeeds.
    pub changes: Vec<Change>,
    pub spots: Vec<SpotRule>,
}

/// A task's say in where to stand. It is ignored while its anchor's place is unknown.
#[derive(Clone, Copy, Debug)]
pub struct SpotRule {
    pub from: Anchor,
    /// Nearer spots are vetoed.
    pub at_least_m: f32,
    /// Farther spots are vetoed.
    pub at_most_m: f32,
    /// Other spots are vetoed.
    pub needs: Option<Vantage>,
    /// What `preference` is for, if not distance.
    pub prefers: Option<Vantage>,
    /// How strongly it favours far spots, or near ones if negative.
    pub preference: i8,
}

/// Whether a spot and an anchor are in sight of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vantage {
    Cover,
    LineOfFire,
}
