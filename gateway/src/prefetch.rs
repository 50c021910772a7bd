//! Prefetching for the gateway's two hot loops, which mostly wait on memory: merging frames and filling packets.
//!
//! Each function follows pointers one level at a time over a whole batch, so that the waits overlap.

use throng_proto::bus::RegionFrame;
use throng_spatial::{DirtyMask, prefetch};

use crate::clients::SendJob;
use crate::frame_merger::named_in;
use crate::scene::{EntityKey, EntityTable};

/// The number of frames or clients that are prefetched together, small enough that a batch stays in the cache until
/// it is used.
pub const BATCH: usize = 8;
/// The most changes to prefetch for one viewer. In a crowd there are far more, but few fit in a packet.
const MAX_CHANGES: usize = 64;

/// Prefetches the entities that these frames name.
pub fn frames(entities: &EntityTable, frames: &[RegionFrame]) {
    frames.iter().flat_map(named_in).for_each(|id| entities.prefetch(id));
}

/// Prefetches the observer lists of these entities, which may have been removed.
pub fn observers(entities: &EntityTable, keys: impl Iterator<Item = EntityKey>) {
    keys.filter_map(|key| entities.get(key)).for_each(|entity| entity.prefetch_observers());
}

/// Prefetches the memory from which these clients' packets will be built.
pub fn packets(entities: &EntityTable, jobs: &[SendJob]) {
    jobs.iter().for_each(|(sender, _)| sender.sent_packets.prefetch());
    jobs.iter().for_each(|(_, to)| prefetch(&*to.viewer.changes));
    for change in jobs.iter().flat_map(|(_, to)| to.viewer.changes.iter().take(MAX_CHANGES)) {
        if change.dirty.has(DirtyMask::PRESENCE) || change.dirty.has(DirtyMask::COMBAT) {
            entities.prefetch_whole(change.entity);
        } else {
            entities.prefetch_replicated(change.entity);
        }
    }
}
