//! The results of fault simulation runs: counters, violations and the trace.

use std::fmt;

use super::Checker;
use crate::network::FaultCounts;

macro_rules! counters {
    ($($counter:ident $label:literal,)*) => {
        /// An event that runs count, so that a run in which nothing happened cannot pass for a correct one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Counter { $($counter,)* }

        impl Counter {
            pub const ALL: &[Counter] = &[$(Counter::$counter,)*];

            pub fn label(self) -> &'static str {
                match self { $(Counter::$counter => $label,)* }
            }
        }
    };
}

counters! {
    NodeCrashes "node_crashes",
    GatewayCrashes "gateway_crashes",
    CoordinatorCrashes "coordinator_crashes",
    GameServerOutages "game_server_outages",
    StoreOutages "store_outages",
    StoreTailLosses "store_tail_losses",
    Partitions "partitions",
    Pauses "pauses",
    ClockSkews "clock_skews",
    Drains "drains",
    Stops "stops",
    NodeCrashesWhileDraining "node_crashes_while_draining",
    NodePartitionsWhileDraining "node_partitions_while_draining",
    DrainsTimedOut "drains_timed_out",
    CleanExits "clean_exits",
    ExitsWithRegionsNotStored "exits_with_regions_not_stored",
    Pushes "pushes",
    NodeCrashesWhileStaging "node_crashes_while_staging",
    NodePartitionsWhileStaging "node_partitions_while_staging",
    CoordinatorCrashesWhilePushing "coordinator_crashes_while_pushing",
    CoordinatorPausesWhilePushing "coordinator_pauses_while_pushing",
    PushesActivated "pushes_activated",
    RollbacksActivated "rollbacks_activated",
    PushesRefused "pushes_refused",
    PushesOverlapping "pushes_overlapping",
    PushesNotStored "pushes_not_stored",
    PushesTimedOut "pushes_timed_out",
    PushesRefusedForOrphans "pushes_refused_for_orphans",
    PushesWithDormantRegions "pushes_with_dormant_regions",
    PushesDuringHandoffs "pushes_during_handoffs",
    NodeCrashesWhilePopulating "node_crashes_while_populating",
    LostPushesRepeated "lost_pushes_repeated",
    GroupsAdded "groups_added",
    GroupsRemoved "groups_removed",
    GroupsRenamed "groups_renamed",
    GroupsMoved "groups_moved",
    MembersAdded "members_added",
    MembersRemoved "members_removed",
    ReservesResized "reserves_resized",
    ArchetypesRenamed "archetypes_renamed",
    ArchetypesRemoved "archetypes_removed",
    MapsAdded "maps_added",
    MapsRemoved "maps_removed",
    AuditsDuringChanges "audits_during_changes",
    MessagesLost "messages_lost",
    MessagesRepeated "messages_repeated",
    AppendAcksLost "append_acks_lost",
    LateStoreRequests "late_store_requests",
    Appends "appends",
    Checkpoints "checkpoints",
    RecordsOfSeveralParts "records_of_several_parts",
    RecordsCutShort "records_cut_short",
    LogsRepaired "logs_repaired",
    LogsRecovered "logs_recovered",
    Takeovers "takeovers",
    Handoffs "handoffs",
    Deaths "deaths",
    DeathsSeenByClients "deaths_seen_by_clients",
    Attacks "attacks",
    HitsApplied "hits_applied",
    KillsApplied "kills_applied",
    SpawnsApplied "spawns_applied",
    DespawnsApplied "despawns_applied",
    ModifiersApplied "modifiers_applied",
    RevivesApplied "revives_applied",
    NoisesApplied "noises_applied",
    NoisesStored "noises_stored",
    LingeringShapesStored "lingering_shapes_stored",
    RouteOrdersStored "route_orders_stored",
    Summons "summons",
    WavesApplied "waves_applied",
    RingAppearances "ring_appearances",
    OrdersEnded "orders_ended",
    DoorCommandsApplied "door_commands_applied",
    ObstacleCommandsStored "obstacle_commands_stored",
    ObstacleWritesOvertaken "obstacle_writes_overtaken",
    ObstaclesMovedAcrossBorders "obstacles_moved_across_borders",
    ObstacleHitsByNpcs "obstacle_hits_by_npcs",
    ObstaclesFallen "obstacles_fallen",
    InstancesCreated "instances_created",
    InstancesTombstoned "instances_tombstoned",
    DeathsInInstances "deaths_in_instances",
    CommandsTurnedDown "commands_turned_down",
    CommandsExpired "commands_expired",
    CommandsRepeated "commands_repeated",
    NpcsComparedWithViews "npcs_compared_with_views",
    TakeoversJudged "takeovers_judged",
    NpcsWatchedThroughTakeovers "npcs_watched_through_takeovers",
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counters([u64; Counter::ALL.len()]);

impl Default for Counters {
    fn default() -> Counters {
        Counters([0; Counter::ALL.len()])
    }
}

impl Counters {
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    pub fn merge(&mut self, other: &Counters) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub checker: Checker,
    pub at_us: u64,
    pub what: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {:.3} s: {}", self.checker.name(), self.at_us as f64 / 1e6, self.what)
    }
}

/// The result of running one seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub seed: u64,
    /// The first violation that each checker found.
    pub violations: Vec<Violation>,
    pub counters: Counters,
    /// Faults, takeovers and violations, each with its time in microseconds.
    pub trace: Vec<(u64, String)>,
    /// A hash of every stored record, for checking that two runs are identical.
    pub digest: u64,
    pub(super) now_us: u64,
}

impl Run {
    pub(super) fn new(seed: u64) -> Run {
        Run {
            seed,
            violations: Vec::new(),
            counters: Counters::default(),
            trace: Vec::new(),
            digest: 0,
            now_us: 0,
        }
    }

    pub(super) fn add_trace(&mut self, what: String) {
        self.trace.push((self.now_us, what));
    }

    pub(super) fn count(&mut self, counter: Counter, times: usize) {
        self.counters.0[counter as usize] += times as u64;
    }

    pub(super) fn count_network_faults(&mut self, fault_counts: impl IntoIterator<Item = FaultCounts>) {
        for FaultCounts { lost, repeated, lost_append_acks, late_requests } in fault_counts {
            self.count(Counter::MessagesLost, lost as usize);
            self.count(Counter::MessagesRepeated, repeated as usize);
            self.count(Counter::AppendAcksLost, lost_append_acks as usize);
            self.count(Counter::LateStoreRequests, late_requests as usize);
        }
    }

    pub(super) fn fail(&mut self, checker: Checker, what: String) {
        if self.violations.iter().all(|violation| violation.checker != checker) {
            self.add_trace(format!("FAILED {}: {what}", checker.name()));
            self.violations.push(Violation { checker, at_us: self.now_us, what });
        }
    }
}
