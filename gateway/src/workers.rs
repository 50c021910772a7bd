//! Shares out work on clients among threads.

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

/// Waking a thread, and moving data to its cache, costs about a tenth of this.
const LEAST_SHARE_US: usize = 1500;
/// Several shares for each thread, because a client in a crowd costs ten times as much as a client alone.
const SHARES_PER_THREAD: usize = 4;

/// A gateway's worker threads. Without a pool, the caller's thread does the work.
#[derive(Clone, Default)]
pub struct Workers(pub Option<Arc<ThreadPool>>);

impl Workers {
    pub(crate) fn threads(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// Splits `items` into shares, and runs `work` on each share with a state of its own. The shares and `states` are in
    /// the same order, so the states' contents, taken in order, do not depend on the number of threads. `cost_us`
    /// is a rough estimate of an item's work.
    pub(crate) fn run<T: Send, S: Default + Send>(
        &self,
        items: &mut [T],
        states: &mut Vec<S>,
        cost_us: impl Fn(&T) -> usize,
        work: impl Fn(&mut [T], &mut S) + Sync,
    ) {
        let total_us: usize = if self.0.is_some() { items.iter().map(cost_us).sum() } else { 0 };
        let shares = (total_us / LEAST_SHARE_US).clamp(1, self.threads() * SHARES_PER_THREAD);
        let pool = self.0.as_ref().filter(|_| shares > 1);
        states.resize_with(states.len().max(if pool.is_some() { shares } else { 1 }), S::default);
        let Some(pool) = pool else { return work(items, &mut states[0]) };
        let shares = items.par_chunks_mut(items.len().div_ceil(shares));
        pool.install(|| shares.zip(states).for_each(|(share, state)| work(share, state)));
    }
}
