//! The events that the simulation emits.

use std::sync::Arc;

use throng_spatial::{PlayerId, Tick};

use crate::{CommandId, DamageShare, EntityRef, ReplicatedState, Slot};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `by` is the NPC at `slot`, or that NPC's shooter if it is a projectile.
    AttackedPlayer {
        slot: Slot,
        by: EntityRef,
        player: PlayerId,
        damage: f32,
        ability: Arc<str>,
    },
    /// `before` is the NPC's state after it stopped and before it died. `credit` is the killer, or the killer's owner.
    Died {
        slot: Slot,
        killer: Option<EntityRef>,
        credit: Option<PlayerId>,
        damage_shares: Vec<DamageShare>,
        before: ReplicatedState,
    },
    /// The NPC has begun a life. `before` is its corpse, or is hidden.
    Respawned {
        slot: Slot,
        before: ReplicatedState,
    },
    /// The NPC has despawned or been reset. Either must be stored soon.
    NeedsSave {
        slot: Slot,
    },
    /// A group with no spawner has no visible member left. See [`crate::Simulation::delete_group`].
    GroupFinished {
        slot: Slot,
    },
    /// The game server is to execute `action`, and answer through [`crate::Simulation::reply`].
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
    Game {
        slot: Slot,
        life: u32,
        game_event: GameEvent,
    },
}

/// An event for game servers.
#[derive(Clone, Debug, PartialEq)]
pub enum GameEvent {
    AbilityStarted { ability: Arc<str>, victim: EntityRef, lands_at: Tick },
    AbilityLanded { ability: Arc<str>, victim: EntityRef },
    AbilityCancelled { ability: Arc<str>, victim: EntityRef, why: CancelReason },
    CombatEntered { opponent: Option<EntityRef> },
    CombatLeft { evaded: bool },
    Phase(Arc<str>),
    Signal(Arc<str>),
    OrderEnded(CommandId, OrderResult),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelReason {
    Interrupted,
    TargetLost,
    OutOfSight,
    OutOfRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderResult {
    Done,
    Replaced,
    Unreachable,
    TargetLost,
    TimedOut,
    Died,
}
