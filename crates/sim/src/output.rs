//! What thinks and passes produce: events, changed slots, and requests for later passes.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, SpaceId, Speed, Tick, Vec2, Vec3};

use crate::approach::Approach;
use crate::state::combat::DamageShare;
use crate::state::extras::ProjectileState;
use crate::state::hit::HitPayload;
use crate::state::ids::EntityRef;
use crate::state::receipts::CommandId;
use crate::state::replicated::ReplicatedState;
use crate::store::chase::ChaseCache;
use crate::store::decision_log::DecisionLog;
use crate::store::ghosts::NpcHit;
use crate::store::population::{GroupEntry, GroupKey};
use crate::store::slot_set::Slot;

/// Everything that a think writes outside its own group. The buffers are reused from tick to tick.
#[derive(Default)]
pub struct Output {
    pub events: Vec<Event>,
    /// The NPCs whose replicated state has changed. A slot may appear more than once.
    pub changed: Vec<Slot>,
    /// The groups that have changed in a way that must be stored.
    pub unsaved: Vec<GroupKey>,
    /// The groups that may reach outside the territory. Only these need a border scan.
    pub outside_groups: Vec<GroupKey>,
    /// An NPC has appeared, disappeared or teleported.
    pub layout_changed: bool,
    /// The speed of the fastest segment started since the index was last told.
    pub top_speed: Speed,
    pub help_calls: Vec<HelpCall>,
    /// The NPCs that have chosen a place to stand, which another body may have taken.
    pub placements: Vec<(Slot, Placing)>,
    /// The enemies that NPCs would go after if a path leads to them. The path pass answers in `CombatState::access`.
    pub access_checks: Vec<(Slot, EntityRef, Approach)>,
    /// The NPCs that have requested a path since the last path pass.
    pub path_requests: Vec<Slot>,
    /// The breachers that may need a place of their own at a wall, or that have one and are due to search again.
    pub breach_requests: Vec<Slot>,
    /// The groups that have been added since the last tick, while the region had obstacles.
    pub arrivals: Vec<GroupKey>,
    /// The hits that NPCs have dealt to NPCs in this tick.
    pub hits: Vec<NpcHit>,
    pub projectiles: Vec<ProjectileRequest>,
    /// Pets to be teleported to owners who are outside this region.
    pub teleport_handoffs: Vec<HandoffCandidate>,
    /// The chase cache. An entry is valid only while its NPC's wake time holds its index.
    pub chases: Vec<ChaseCache>,

    pub decision_log: DecisionLog,
    pub stats: ThinkStats,
}

impl Output {
    pub fn mark_unsaved(&mut self, key: GroupKey, entry: &mut GroupEntry) {
        if !std::mem::replace(&mut entry.unsaved, true) {
            self.unsaved.push(key);
        }
    }

    pub fn mark_maybe_outside(&mut self, key: GroupKey, entry: &mut GroupEntry) {
        if !std::mem::replace(&mut entry.may_be_outside, true) {
            self.outside_groups.push(key);
        }
    }
}

/// How many NPCs thought, by tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThinkStats {
    pub combat: u64,
    pub returning: u64,
    /// Calm, with a player in sight.
    pub near: u64,
    pub distant: u64,
    /// The steps that path searches used.
    pub path_steps: u64,
    /// The path searches that had to wait for another tick.
    pub paths_waiting: u64,
}

impl std::ops::AddAssign for ThinkStats {
    fn add_assign(&mut self, other: ThinkStats) {
        self.combat += other.combat;
        self.returning += other.returning;
        self.near += other.near;
        self.distant += other.distant;
        self.path_steps += other.path_steps;
        self.paths_waiting += other.paths_waiting;
    }
}

/// How an NPC gets to a place of its own, if another body has the place that it chose.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placing {
    /// The NPC is new. It appears at the other place, which becomes its home.
    Settle,
    /// The NPC has just been moved out of a wall. It appears at the other place, and goes on with any walk from there.
    OutOfWall,
    /// The NPC has just teleported or respawned, and appears at the other place.
    Jump,
    Walk,
    /// The NPC stands, and walks to the other place only if it is nearly on top of another body. It keeps any path.
    Unstack,
}

impl Placing {
    pub fn walks(self) -> bool {
        matches!(self, Placing::Walk | Placing::Unstack)
    }
}

/// One NPC's call for help against an opponent.
pub struct HelpCall {
    pub caller: NpcId,
    pub from: Vec3,
    pub range_m: f32,
    pub faction: u8,
    pub against: EntityRef,
}

/// A projectile that an NPC has fired in this tick.
pub struct ProjectileRequest {
    pub archetype: u16,
    pub from: Vec3,
    pub heading: Vec2,
    pub projectile: ProjectileState,
}

/// A group that belongs in the region that contains `anchor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HandoffCandidate {
    pub group: GroupKey,
    pub space: SpaceId,
    /// The height matters only in a teleport on a level.
    pub anchor: Vec3,
    /// The group is not at `anchor` yet, and must be sent as [`crate::Simulation::teleported_group`] returns it.
    pub is_teleport: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `by` is the NPC at `slot`, or that NPC's shooter if it is a projectile.
    AttackedPlayer {
        slot: Slot,
        by: EntityRef,
        player: PlayerId,
        payload: HitPayload,
    },
    /// A game server is to decide the damage of a hit on the NPC at `slot`. The rest of the hit has taken effect.
    WasHit {
        slot: Slot,
        hit: NpcHit,
    },
    /// The NPC at `slot` has struck an obstacle, which may belong to another region. The simulation changes no obstacle
    /// itself: see [`crate::Input::Obstacles`].
    HitObstacle {
        slot: Slot,
        obstacle: u64,
        damage: f32,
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
    /// The game server is to execute `action`, and answer through [`crate::Input::Reply`].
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

impl Event {
    /// The NPC that the event is about.
    pub fn slot(&self) -> Slot {
        use Event::*;
        let (AttackedPlayer { slot, .. }
        | WasHit { slot, .. }
        | HitObstacle { slot, .. }
        | Died { slot, .. }
        | Respawned { slot, .. }
        | NeedsSave { slot }
        | GroupFinished { slot }
        | Requested { slot, .. }
        | Cancelled { slot, .. }
        | Game { slot, .. }) = self;
        *slot
    }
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
