//! Caches the outcomes of finished commands, so that a repeated command is not executed twice.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use throng_proto::bus::commands::routed_command::What;
use throng_proto::game::Outcome;
use throng_spatial::Tick;

use super::CommandKey;
use crate::effects::Context;

const RETENTION_S: f32 = 600.0;
/// The cache's approximate memory limit. The oldest outcomes are evicted first.
const MAX_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 2 * size_of::<(CommandKey, u64, Outcome)>();

/// The outcomes of finished commands.
///
/// A region forgets a command when the command expires. A game server that was disconnected may repeat a command
/// much later than that, so the repeat is answered from this cache.
#[derive(Default)]
pub struct OutcomeCache {
    outcomes: FxHashMap<(CommandKey, Fingerprint), Outcome>,
    oldest_first: VecDeque<(Tick, (CommandKey, Fingerprint))>,
    bytes: usize,
}

/// A hash of a command's whole content, so that a different command with the same number is not mistaken for a
/// repeat.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(what: &What) -> Fingerprint {
        let mut bytes = Vec::with_capacity(what.encoded_len());
        what.encode(&mut bytes);
        Fingerprint(FxBuildHasher.hash_one(bytes))
    }
}

impl OutcomeCache {
    pub fn get(&self, key: CommandKey, fingerprint: Fingerprint) -> Option<&Outcome> {
        self.outcomes.get(&(key, fingerprint))
    }

    pub fn insert(&mut self, cx: &Context, key: CommandKey, fingerprint: Fingerprint, outcome: &Outcome) {
        if self.outcomes.insert((key, fingerprint), outcome.clone()).is_none() {
            self.bytes += bytes_of(outcome);
            self.oldest_first.push_back((cx.after(RETENTION_S), (key, fingerprint)));
        }
        self.prune(cx.now);
    }

    pub fn prune(&mut self, now: Tick) {
        while let Some((_, key)) =
            self.oldest_first.pop_front_if(|&mut (expires_at, _)| expires_at <= now || self.bytes > MAX_BYTES)
        {
            self.bytes =
                self.bytes.saturating_sub(self.outcomes.remove(&key).map_or(0, |outcome| bytes_of(&outcome)));
        }
    }
}

fn bytes_of(outcome: &Outcome) -> usize {
    ENTRY_BYTES
        + size_of_val(&*outcome.spawned)
        + outcome.refusal.as_ref().map_or(0, |refusal| refusal.message.len())
}
