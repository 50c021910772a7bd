//! A hash map whose clones share their contents.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARD_COUNT: usize = 64;

/// A change to a clone copies one shard, and a growing map rehashes one shard at a time.
#[derive(Clone)]
pub(super) struct ShardedMap<K, V>([Arc<FxHashMap<K, V>>; SHARD_COUNT]);

impl<K: Copy + Eq + Hash, V: Clone> ShardedMap<K, V> {
    pub fn new() -> ShardedMap<K, V> {
        let empty = Arc::default();
        ShardedMap(std::array::from_fn(|_| Arc::clone(&empty)))
    }

    /// Uses the middle of the hash, because the shard itself uses both ends.
    fn index(key: K) -> usize {
        (FxBuildHasher.hash_one(key) >> 20) as usize % SHARD_COUNT
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.0[Self::index(key)].get(&key)
    }

    /// The shard that holds `key`, or would hold it.
    pub fn shard_mut(&mut self, key: K) -> &mut FxHashMap<K, V> {
        Arc::make_mut(&mut self.0[Self::index(key)])
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().flat_map(|shard| shard.values())
    }
}
