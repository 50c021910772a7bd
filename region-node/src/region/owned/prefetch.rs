//! Prefetches the memory that a batch of regions is about to read. Each pass follows pointers that the previous pass
//! fetched.

use throng_proto::coordinator::RegionState;
use throng_spatial::prefetch;

use super::{LoadState, OwnedRegion};
use crate::effects::Context;

impl OwnedRegion {
    /// Regions in one batch. Few enough that all stay in the CPU cache until their turn.
    pub const PREFETCHED: usize = 8;

    pub fn prefetch_for_tick<'a>(cx: &Context, owned_regions: impl Iterator<Item = &'a OwnedRegion> + Clone) {
        owned_regions.clone().for_each(prefetch);
        let awake = owned_regions.filter_map(|owned| match &owned.load_state {
            LoadState::Live(loaded) if owned.state(cx) == RegionState::Awake => {
                Some((loaded, &owned.interest))
            }
            _ => None,
        });
        for (loaded, interest) in awake.clone() {
            interest.prefetch_subscriptions();
            loaded.sim.prefetch_tables(interest.has_subscriptions());
            loaded.committed.prefetch();
        }
        let mut first_due = Vec::with_capacity(Self::PREFETCHED);
        for (loaded, interest) in awake {
            interest.prefetch_viewers();
            first_due.push((&loaded.sim, loaded.sim.prefetch_due(cx.now)));
        }
        first_due.iter().for_each(|(sim, first_due)| sim.prefetch_due_groups(first_due));
    }

    pub fn prefetch_for_presence(owned_regions: &[&OwnedRegion]) {
        for owned in owned_regions {
            prefetch(&owned.interest);
            prefetch(&owned.takeover);
            prefetch(&owned.writer);
            prefetch(&owned.busy_at);
            prefetch(&owned.after_checkpoint);
        }
        let live = owned_regions.iter().filter(|owned| matches!(owned.load_state, LoadState::Live(_)));
        live.for_each(|owned| owned.interest.prefetch_subscriptions());
        owned_regions.iter().for_each(|owned| owned.interest.prefetch_presence());
    }
}
