//! Hashed names.

use fnv::FnvHasher;

/// The hash of the name of an ability, a phase, a timer, an area or a route. NPCs store hashes rather than indexes, so a new world that
/// reorders its tables does not affect them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameHash(pub u64);

impl NameHash {
    /// FNV-1a of the name in lower case. Logs store the hash, so this function must never change.
    pub fn of(name: &str) -> NameHash {
        let mut hasher = FnvHasher::default();
        std::hash::Hasher::write(&mut hasher, name.to_ascii_lowercase().as_bytes());
        NameHash(std::hash::Hasher::finish(&hasher))
    }
}

#[test]
fn the_hash_is_what_released_logs_hold() {
    assert_eq!(NameHash::of("FooBar"), NameHash(0x8594_4171_f739_67e8));
}
