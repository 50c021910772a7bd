//! FNV-1a, which is the same on every platform and in every release.

use std::fmt::{self, Write};

use throng_sim::Rules;

struct Fnv1a(u64);

impl Fnv1a {
    const EMPTY: Fnv1a = Fnv1a(0xcbf2_9ce4_8422_2325);

    fn then(&self, text: &str) -> Fnv1a {
        Fnv1a(text.bytes().fold(self.0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
    }
}

impl Write for Fnv1a {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        *self = self.then(text);
        Ok(())
    }
}

/// NPCs' ids rest on it, so it must never change.
pub fn of_text(text: &str) -> u64 {
    Fnv1a::EMPTY.then(text).0
}

/// Covers every field of the rules, present and future. If a release words them differently, each NPC merely
/// thinks once more than it had to.
pub fn of_rules(rules: &Rules) -> u64 {
    let mut hash = Fnv1a::EMPTY;
    let terrains: Vec<u64> = rules.maps.iter().map(|map| map.terrain.fingerprint()).collect();
    write!(hash, "{rules:?}{terrains:?}").map_or(1, |()| hash.0.max(1))
}
