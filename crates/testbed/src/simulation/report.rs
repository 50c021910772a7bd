//! What a run, or many, came to.

use std::fmt;

use super::Checker;
use crate::link::Mishaps;

macro_rules! counts {
    ($($count:ident $label:literal,)*) => {
        /// Something that runs count, so that an idle one cannot pass for a sound one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Count { $($count,)* }

        impl Count {
            pub const ALL: &[Count] = &[$(Count::$count,)*];

            pub fn label(self) -> &'static str {
                match self { $(Count::$count => $label,)* }
            }
        }
    };
}

counts! {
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
    Pushes "pushes",
    MessagesLost "messages_lost",
    MessagesRepeated "messages_repeated",
    AppendAcksLost "append_acks_lost",
    LateStoreRequests "late_store_requests",
    Appends "appends",
    Checkpoints "checkpoints",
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
    CommandsTurnedDown "commands_turned_down",
    CommandsExpired "commands_expired",
    CommandsRepeated "commands_repeated",
    NpcsComparedWithViews "npcs_compared_with_views",
    TakeoversJudged "takeovers_judged",
    NpcsWatchedThroughTakeovers "npcs_watched_through_takeovers",
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally([u64; Count::ALL.len()]);

impl Default for Tally {
    fn default() -> Tally {
        Tally([0; Count::ALL.len()])
    }
}

impl Tally {
    pub fn get(&self, count: Count) -> u64 {
        self.0[count as usize]
    }

    pub fn absorb(&mut self, other: &Tally) {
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

/// What one seed did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub seed: u64,
    /// Each checker's first.
    pub violations: Vec<Violation>,
    pub tally: Tally,
    /// Faults, takeovers and violations, each with its time in microseconds.
    pub trace: Vec<(u64, String)>,
    /// A hash of every record that was stored, by which two runs can be seen to be the same.
    pub digest: u64,
    pub(super) now_us: u64,
}

impl Run {
    pub(super) fn new(seed: u64) -> Run {
        Run { seed, violations: Vec::new(), tally: Tally::default(), trace: Vec::new(), digest: 0, now_us: 0 }
    }

    pub(super) fn note(&mut self, what: String) {
        self.trace.push((self.now_us, what));
    }

    pub(super) fn count(&mut self, count: Count, times: usize) {
        self.tally.0[count as usize] += times as u64;
    }

    pub(super) fn count_mishaps(&mut self, mishaps: impl IntoIterator<Item = Mishaps>) {
        for Mishaps { lost, repeated, lost_append_acks, stragglers } in mishaps {
            self.count(Count::MessagesLost, lost as usize);
            self.count(Count::MessagesRepeated, repeated as usize);
            self.count(Count::AppendAcksLost, lost_append_acks as usize);
            self.count(Count::LateStoreRequests, stragglers as usize);
        }
    }

    pub(super) fn fail(&mut self, checker: Checker, what: String) {
        if self.violations.iter().all(|violation| violation.checker != checker) {
            self.note(format!("FAILED {}: {what}", checker.name()));
            self.violations.push(Violation { checker, at_us: self.now_us, what });
        }
    }
}
