//! Fetches ahead what several regions are about to read. Each pass follows pointers that the one before fetched.

use throng_proto::coordinator::RegionState;
use throng_spatial::prefetch;

use super::{Npcs, Tenure};
use crate::effects::Context;

impl Tenure {
    /// So few that they all stay in the cache until their turn.
    pub const PREFETCHED: usize = 8;

    pub fn prefetch_for_tick<'a>(cx: &Context, tenures: impl Iterator<Item = &'a Tenure> + Clone) {
        tenures.clone().for_each(prefetch);
        let awake = tenures.filter_map(|tenure| match &tenure.npcs {
            Npcs::Live(herd) if tenure.state(cx) == RegionState::Awake => Some((herd, &tenure.interest)),
            _ => None,
        });
        for (herd, interest) in awake.clone() {
            interest.prefetch_feeds();
            herd.sim.prefetch_tables(interest.has_feeds());
            herd.stage.prefetch();
        }
        for (herd, interest) in awake {
            interest.prefetch_viewers();
            herd.sim.prefetch_due(cx.now);
        }
    }

    pub fn prefetch_for_presence(tenures: &[&Tenure]) {
        tenures.iter().for_each(|tenure| prefetch(&tenure.interest));
        tenures.iter().for_each(|tenure| tenure.interest.prefetch_feeds());
        tenures.iter().for_each(|tenure| tenure.interest.prefetch_presence());
    }
}
