//! Hashes that are stored. FNV-1a is the same on every platform and in every release.

use std::hash::Hasher;

use fnv::FnvHasher;

/// NPC ids are derived from this hash, so it must never change.
pub fn of_text(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// Extends a [`throng_sim::Rules::fingerprint`] with more inputs that the rules were built from. Never 0.
pub fn fingerprint(previous: u64, inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(&previous.to_le_bytes());
    for input in inputs {
        // The length separates the inputs, so that moving bytes from one to the next changes the hash.
        hasher.write(&(input.as_ref().len() as u64).to_le_bytes());
        hasher.write(input.as_ref());
    }
    hasher.finish().max(1)
}
