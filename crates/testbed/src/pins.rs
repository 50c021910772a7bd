//! A digest of everything that a run stores and sends to clients and game servers. It pins behaviour during a
//! refactoring.

use std::cell::Cell;
use std::hash::Hasher;

use bytes::Bytes;
use fnv::FnvHasher;
use prost::Message;
use throng_proto::log::{Changes, Record};

thread_local! {
    static DIGEST: Cell<u64> = const { Cell::new(0) };
}

/// The digest of this thread's runs since the last call.
pub fn take_digest() -> u64 {
    DIGEST.take()
}

pub(crate) fn add_bytes(bytes: &[u8]) {
    let mut hasher = FnvHasher::with_key(DIGEST.get() ^ bytes.len() as u64);
    hasher.write(bytes);
    DIGEST.set(hasher.finish());
}

/// Adds a log record, without the rules' fingerprint, which changes with every release.
pub(crate) fn add_record(record: &Bytes) {
    let Ok(mut changes) = Record::decode(record.clone()).and_then(|record| Changes::decode(record.body))
    else {
        return;
    };
    let handed_off = changes.handoffs.iter_mut().flat_map(|handoff| &mut handoff.group);
    changes.groups.iter_mut().chain(handed_off).for_each(|group| group.rules_fingerprint = 0);
    add_bytes(&changes.encode_to_vec());
}
