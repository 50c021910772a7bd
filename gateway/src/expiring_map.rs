//! A bounded map whose entries expire, for recognising repeats.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use throng_spatial::Tick;

/// A map that evicts its oldest entries when they expire, or when all entries together weigh more than `MAX_WEIGHT`.
pub struct ExpiringMap<K, V, const MAX_WEIGHT: usize> {
    entries: FxHashMap<K, V>,
    /// Each entry's key, expiry and weight.
    oldest_first: VecDeque<(K, Tick, usize)>,
    weight: usize,
}

impl<K, V, const MAX_WEIGHT: usize> Default for ExpiringMap<K, V, MAX_WEIGHT> {
    fn default() -> Self {
        ExpiringMap { entries: FxHashMap::default(), oldest_first: VecDeque::new(), weight: 0 }
    }
}

impl<K: Copy + Eq + Hash, V, const MAX_WEIGHT: usize> ExpiringMap<K, V, MAX_WEIGHT> {
    /// Finds an entry, even an expired entry that has not been evicted yet.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    /// Adds an entry, which must not expire before the earlier entries. Returns false, and keeps the old entry, if
    /// `key` is present.
    pub fn insert(&mut self, now: Tick, key: K, value: V, expires_at: Tick, weight: usize) -> bool {
        self.evict(now);
        let Entry::Vacant(entry) = self.entries.entry(key) else { return false };
        entry.insert(value);
        self.oldest_first.push_back((key, expires_at, weight));
        self.weight += weight;
        self.evict(now);
        true
    }

    pub fn evict(&mut self, now: Tick) {
        while let Some((key, _, weight)) = self
            .oldest_first
            .pop_front_if(|&mut (_, expires_at, _)| expires_at <= now || self.weight > MAX_WEIGHT)
        {
            self.entries.remove(&key);
            self.weight -= weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_is_a_repeat_until_it_expires_or_newer_entries_need_its_room() {
        let mut map = ExpiringMap::<char, (), 3>::default();
        let mut is_new = |now, key, weight| map.insert(Tick(now), key, (), Tick(now + 10), weight);
        assert_eq!([is_new(0, 'a', 1), is_new(9, 'a', 1), is_new(10, 'a', 1)], [true, false, true]);
        assert_eq!([is_new(11, 'b', 2), is_new(11, 'a', 1)], [true, false]);
        assert_eq!([is_new(12, 'c', 1), is_new(12, 'b', 2), is_new(12, 'a', 1)], [true, false, true]);
    }
}
