//! What a simulation is told: the input of each tick, and the inputs that arrive between ticks.

use std::collections::BTreeSet;

use throng_spatial::{Area, NpcId, Obstacle, PlayerId, RegionId, Segment, Tick, Vec3};

use crate::defs::control::CrowdControl;
use crate::defs::spawn_points::SpawnPoint;
use crate::defs::variable::Value;
use crate::state::extras::OrderKind;
use crate::state::ids::EntityRef;
use crate::state::march::March;
use crate::state::receipts::Receipt;
use crate::store::director::DirectorReport;
use crate::store::ghosts::{Ghost, NpcHit};
use crate::store::players::Players;
use crate::store::population::GroupKey;

/// The input of one tick.
#[derive(Clone, Copy)]
pub struct TickInput<'a> {
    pub now: Tick,
    pub players: &'a Players,
    pub shedding: LoadShedding,
    /// No NPC may die before the next tick, because the region can store no more deaths.
    pub deaths_blocked: bool,
}

/// The input of [`crate::Simulation::run_spawners`].
#[derive(Clone, Copy)]
pub struct SpawnerInput<'a> {
    pub now: Tick,
    pub players: &'a Players,
    /// The region contains its map's [`crate::spare_home`].
    pub is_director: bool,
    /// The region has been idle until now, so no client has been shown its NPCs lately.
    pub has_slept: bool,
}

/// Which thinks an overloaded node skips. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoadShedding {
    #[default]
    Nothing,
    /// Calm NPCs think on every tenth tick at most.
    SlowCalm,
    /// Minions stand still.
    PauseMinions,
    /// Only NPCs in combat think.
    CombatOnly,
}

/// An input that takes effect at once, since damage must not wait for a tick. An input with a receipt takes effect
/// once, however often it is repeated.
pub enum Input<'a> {
    Command(CommandTarget, Command<'a>),
    /// The reply to an `Event::Requested`. A repeat, or a reply to a request that is over, changes nothing.
    Reply {
        npc: NpcId,
        life: u32,
        request: u64,
        succeeded: bool,
    },
    /// Spreads threat for `amount` of healing over the NPCs that are fighting `healed`.
    Assist {
        receipt: Receipt,
        healer: PlayerId,
        healed: PlayerId,
        amount: f32,
    },
    Spawn(Receipt, SpawnCommand<'a>),
    /// Only for the director of the spawner's map.
    Wave(Receipt, WaveCommand<'a>),
    /// Another region's report to this region, which is the director. Its places must be finite.
    DirectorReport(&'a DirectorReport),
    /// Orders the groups that the command chooses, except those that have its receipt. No receipt is added, so the
    /// caller must leave out repeats, and must call [`crate::Simulation::add_receipt`] for each group that leaves.
    March(&'a MarchCommand),
    /// As `March`, for one group that has arrived since.
    MarchGroup(&'a MarchCommand, GroupKey),
    /// Creates the groups at these spawn points. In an instance they get newly issued ids.
    Populate(&'a [SpawnPoint]),
    /// Like `Populate`, in a region that is already running.
    AddGroups(&'a [SpawnPoint]),
    /// A client's request that an NPC plan again. Not taken if the NPC has no planner, or was asked too recently.
    Replan(NpcId),
    /// A hit by a neighbour's NPC. Not taken if the victim is not in this region.
    NpcHit(&'a NpcHit),
    /// Stops resending the hits with these attackers and numbers.
    HitsAcknowledged(&'a BTreeSet<(NpcId, u64)>),
    /// Replaces all the ghosts from a region. Their archetype indexes must be valid under these rules.
    Ghosts(RegionId, Vec<Ghost>),
    Door {
        name: &'a str,
        open: bool,
    },
    /// Removes the obstacles with these ids, and then places or replaces those of `set`. An obstacle that has fallen is
    /// among the removed. A change of health alone wakes no NPC.
    Obstacles {
        set: &'a [Obstacle],
        removed: &'a [u64],
    },
    /// Replaces the region's copy of the world facts. A fact that no longer exists or has changed type is ignored.
    WorldFacts(&'a [(String, Value)]),
    /// After a takeover, the segment that clients were shown for an NPC. Not taken if the NPC is there already.
    ShownMotion(NpcId, &'a Segment),
    /// A sound that calm NPCs within `radius_m` may hear. It has no receipt, so the caller must leave out repeats.
    Noise {
        position: Vec3,
        radius_m: f32,
    },
    /// Ends every order, for NPCs that are about to be deleted with their instance.
    EndOrders,
}

/// The NPC and life that a command is for, with the command's receipt.
#[derive(Clone, Copy, Debug)]
pub struct CommandTarget {
    pub receipt: Receipt,
    pub npc: NpcId,
    pub life: u32,
}

/// A game server's command to one NPC. Its numbers must be finite.
#[derive(Clone, Copy, Debug)]
pub enum Command<'a> {
    Damage {
        /// Not negative.
        amount: f32,
        attacker: Option<EntityRef>,
        /// The attacking player, or the attacker's owner.
        credit: Option<PlayerId>,
        /// With `None`, the threat equals `amount`.
        threat: Option<f32>,
    },
    Heal(f32),
    Threat(PlayerId, f32),
    Taunt {
        player: PlayerId,
        ticks: u32,
    },
    CrowdControl(CrowdControl),
    /// With no `order_kind`, this only ends the current order.
    Order {
        order_kind: Option<OrderKind>,
        timeout_ticks: Option<u32>,
    },
    Despawn,
    /// Writes all of these variables, or none.
    WriteFacts(&'a [(String, Value)]),
    /// Changes the archetype until the NPC respawns.
    ChangeArchetype(&'a str),
    /// Orders the NPC along the route of its map that has this name.
    OrderRoute {
        name: &'a str,
        timeout_ticks: Option<u32>,
    },
    ApplyModifier {
        name: &'a str,
        /// `None` for the modifier's own duration, and 0 for no end.
        ticks: Option<u32>,
        /// Not negative.
        strength: f32,
        source: Option<PlayerId>,
    },
    /// Removes the stacks from `source`, or else all stacks.
    RemoveModifier {
        name: &'a str,
        source: Option<PlayerId>,
    },
    /// Gives a dead NPC its next life, with this fraction of full health: above 0, and at most 1.
    Revive(f32),
}

/// A game server's command to send a wave of a spawner's groups.
#[derive(Clone, Copy, Debug)]
pub struct WaveCommand<'a> {
    pub spawner: &'a str,
    /// `None` for the spawner's own size of wave.
    pub groups: Option<u16>,
    /// The player whose ring the wave appears in. With `None`, the spawner's players share the wave.
    pub player: Option<PlayerId>,
}

/// A game server's command to spawn a group.
#[derive(Clone, Debug)]
pub struct SpawnCommand<'a> {
    pub archetype: &'a str,
    /// Finite.
    pub position: Vec3,
    /// From 1 to [`Group::MAX_SIZE`].
    pub size: u16,
    /// A pet's owner, or a projectile's shooter.
    pub player: Option<PlayerId>,
    pub lifetime_ticks: Option<u32>,
    /// Only a projectile on a level climbs or falls along its heading.
    pub heading: Vec3,
    /// The archetype has to be a projectile.
    pub is_projectile: bool,
    /// Overrides the damage of a projectile's archetype.
    pub damage: Option<f32>,
}

/// A game server's order for many. It chooses each group with a living member that meets all of its conditions.
#[derive(Clone, Debug)]
pub struct MarchCommand {
    pub receipt: Receipt,
    pub march: March,
    pub timeout_ticks: Option<u32>,
    /// Sorted. If empty, every NPC but a pet counts as listed.
    pub npcs: Vec<NpcId>,
    pub spawner: Option<String>,
    pub archetype: Option<String>,
    pub within: Option<Area>,
}
