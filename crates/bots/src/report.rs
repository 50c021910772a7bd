//! The statistics of a run of bots.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::RoundResult;

/// How many rounds are remembered to avoid counting one twice. Few are needed, because a round's players are all
/// told of its end at once.
const REMEMBERED_ROUNDS: usize = 4096;

/// The results of a run of bots.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// Bots that were connected at the end.
    pub connected: u32,
    /// Connections lost before the end, whether or not the bot came back.
    pub disconnects: u32,
    /// Times that a bot joined again after losing its connection.
    pub reconnects: u32,
    /// The mean number of NPCs in a loaded view, over all bots and the whole run.
    pub mean_visible: f64,
    /// Payload bytes received for each second that a bot was connected.
    pub bytes_per_client_s: f64,
    /// NPC deaths with a bot as the killer, each counted once.
    pub kills: u64,
    /// Times that a bot was sent the same death again. Anything but 0 is a bug in the cluster.
    pub deaths_repeated: u64,
    /// Snapshots that came out of order, twice, too early or unreadable.
    pub datagrams_rejected: u64,
    /// Arcade rounds that a bot played to the end, each counted once.
    pub rounds: u64,
    /// The points that bots scored in those rounds.
    pub score: u64,
}

/// Running sums over all bots.
#[derive(Default)]
pub(crate) struct Totals {
    /// The counters of the report. [`Totals::report`] fills in the means.
    pub counts: Report,
    pub views: u64,
    pub npcs_in_views: u64,
    pub bytes: u64,
    pub connected_us: u64,
    /// The spaces of the rounds that have been counted.
    counted_rounds: BTreeSet<u32>,
}

impl Totals {
    /// Adds one bot's result. Returns whether this bot is the first to report the round.
    pub fn count_round(&mut self, result: &RoundResult) -> bool {
        let is_first = self.counted_rounds.insert(result.space);
        if self.counted_rounds.len() > REMEMBERED_ROUNDS {
            self.counted_rounds.pop_first();
        }
        self.counts.rounds += u64::from(is_first);
        self.counts.score = self.counts.score.saturating_add(result.own_score);
        is_first
    }

    pub fn report(&self) -> Report {
        Report {
            mean_visible: self.npcs_in_views as f64 / self.views.max(1) as f64,
            bytes_per_client_s: self.bytes as f64 * 1e6 / self.connected_us.max(1) as f64,
            ..self.counts
        }
    }
}
