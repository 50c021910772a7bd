//! What the simulation has to tell.

use std::sync::Arc;

use throng_spatial::{PlayerId, Tick};

use crate::{Appearance, CommandId, Share, Slot, Who};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `by` is the NPC at `slot`, or whoever fired it.
    Struck {
        slot: Slot,
        by: Who,
        player: PlayerId,
        damage: f32,
        ability: Arc<str>,
    },
    /// `before` is how it looks as it stops, short of being dead. `credit` is the killer, or the killer's owner.
    Died {
        slot: Slot,
        killer: Option<Who>,
        credit: Option<PlayerId>,
        shares: Vec<Share>,
        before: Appearance,
    },
    /// It has begun a life. `before` is its corpse, or hidden.
    Respawned {
        slot: Slot,
        before: Appearance,
    },
    /// It has gone with no death, or been restored. Either must be stored soon.
    Altered {
        slot: Slot,
    },
    /// Its group was spawned by a command or a shot, and nothing is left of it. See [`crate::Simulation::dissolve`].
    Spent {
        slot: Slot,
    },
    /// The game server is to carry out `action`, and answer through [`crate::Simulation::reply`].
    Requested {
        slot: Slot,
        life: u32,
        action: String,
        request: u64,
    },
    /// An unanswered request was pre-empted or has timed out.
    Cancelled {
        slot: Slot,
        life: u32,
        request: u64,
    },
    News {
        slot: Slot,
        life: u32,
        news: News,
    },
}

/// For game servers.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    AbilityStarted { ability: Arc<str>, victim: Who, lands_at: Tick },
    AbilityLanded { ability: Arc<str>, victim: Who },
    AbilityCancelled { ability: Arc<str>, victim: Who, why: Cancellation },
    CombatEntered { opponent: Option<Who> },
    CombatLeft { evaded: bool },
    Phase(Arc<str>),
    Signal(Arc<str>),
    OrderEnded(CommandId, Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    Interrupted,
    TargetLost,
    OutOfSight,
    OutOfRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Replaced,
    Unreachable,
    TargetLost,
    TimedOut,
    Died,
}
