//! The FNV-1a hash, which is the same on every platform and in every release.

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

/// NPC ids are derived from this hash, so it must never change.
pub fn of_text(text: &str) -> u64 {
    Fnv1a::EMPTY.then(text).0
}

/// Hashes the rules' `Debug` text, which covers every field, present and future. If a release changes that text,
/// the only cost is that each NPC thinks one extra time.
pub fn of_rules(rules: &Rules) -> u64 {
    let mut hash = Fnv1a::EMPTY;
    let terrains: Vec<u64> = rules.maps.iter().map(|map| map.terrain.fingerprint()).collect();
    write!(hash, "{rules:?}{terrains:?}").map_or(1, |()| hash.0.max(1))
}
