//! What the logs alone say of a cluster, for rebuilding a coordinator's state that NATS has lost.

use anyhow::ensure;
use throng_cluster::Entry;
use throng_proto::coordinator::{StoredState, stored_state};
use throng_spatial::{RegionId, SpaceId, Tick};
use throng_world::World;

use crate::audit::by_region;
use crate::log::{Salvage, load_group, salvage};

/// Each region that has a log, in order of id, and the latest world time in any log.
/// Fails if the logs were not written by `world`.
pub fn summarize_logs(world: &World, entries: &[Entry]) -> anyhow::Result<(Vec<stored_state::Region>, u64)> {
    let (mut regions, mut tick) = (Vec::new(), 0);
    for (region, log) in by_region(&StoredState::default(), entries) {
        ensure!(
            SpaceId(region).is_instance() || world.regions.shape(RegionId(region)).is_some(),
            "this is not the world that the cluster was running: it has no region {region}"
        );
        let Salvage { stored, position, .. } = salvage(log);
        for group in stored.groups.values() {
            if let Err(error) = load_group(&world.rules, group) {
                anyhow::bail!("this is not the world that the cluster was running: {error}");
            }
        }
        tick = tick.max(stored.tick);
        regions.push(stored_state::Region {
            region,
            epoch: position.epoch,
            // The first record is only a claim.
            existed: position.index > 1,
            high_water_mark: Some(position.id()),
            ..stored_state::Region::default()
        });
    }
    Ok((regions, world.rules.rate.start_us(Tick(tick))))
}
