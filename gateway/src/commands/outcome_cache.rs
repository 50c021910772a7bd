//! Caches the outcomes of finished commands, so that a repeated command is not executed twice.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use throng_proto::bus::commands::routed_command::What;
use throng_proto::game::Outcome;
use throng_spatial::Tick;

use super::CommandKey;
use crate::effects::Context;
use crate::expiring_map::ExpiringMap;

const RETENTION_S: f32 = 600.0;
/// The cache's approximate memory limit. The oldest outcomes are evicted first.
const MAX_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 2 * size_of::<(CommandKey, u64, Outcome)>();

/// The outcomes of finished commands.
///
/// A region forgets a command when the command expires. A game server that was disconnected may repeat a command
/// much later than that, so the repeat is answered from this cache.
#[derive(Default)]
pub struct OutcomeCache(ExpiringMap<(CommandKey, Fingerprint), Outcome, MAX_BYTES>);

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
        self.0.get(&(key, fingerprint))
    }

    pub fn insert(&mut self, cx: &Context, key: CommandKey, fingerprint: Fingerprint, outcome: &Outcome) {
        let refusal_bytes = outcome.refusal.as_ref().map_or(0, |refusal| refusal.message.len());
        let bytes = ENTRY_BYTES + size_of_val(&*outcome.spawned) + refusal_bytes;
        self.0.insert(cx.now, (key, fingerprint), outcome.clone(), cx.after(RETENTION_S), bytes);
    }

    pub fn prune(&mut self, now: Tick) {
        self.0.evict(now);
    }
}
