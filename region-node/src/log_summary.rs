//! Rebuilds the coordinator's state from the regions' logs, after NATS has lost that state.

use anyhow::ensure;
use throng_cluster::Entry;
use throng_proto::coordinator::{StoredState, stored_state};
use throng_spatial::{RegionId, SpaceId, Tick};
use throng_world::World;

use crate::audit::by_region;
use crate::log::{Salvage, is_tombstone, load_group, must_park, salvage};

/// Fails if the logs were not written by `world`.
pub fn state_from_logs(world: &World, entries: &[Entry], now_unix_us: u64) -> anyhow::Result<StoredState> {
    let mut logs = by_region(&StoredState::default(), entries);
    // Include regions whose logs are gone too, so that they are reported as damaged and do not start afresh.
    world.regions.shapes().iter().for_each(|shape| _ = logs.entry(shape.id.0).or_default());
    let (mut state, mut tick) = (StoredState::default(), 0);
    for (region, log) in logs {
        let is_instance = SpaceId(region).is_instance();
        if is_instance {
            state.instances_created = region - SpaceId::FIRST_INSTANCE.0 + 1;
        }
        if log.last().copied().is_some_and(is_tombstone) {
            continue;
        }
        let Salvage { stored, position, .. } = salvage(log);
        ensure!(
            is_instance || stored.is_retired() || world.regions.shape(RegionId(region)).is_some(),
            "this is not the world that the cluster was running: it has no region {region}"
        );
        let mut groups = stored.groups.values().filter(|group| !must_park(&world.rules, group));
        if let Some(error) = groups.find_map(|group| load_group(&world.rules, group).err()) {
            anyhow::bail!("this is not the world that the cluster was running: {error}");
        }
        (tick, state.origin_unix_us) =
            (tick.max(stored.tick), state.origin_unix_us.max(stored.origin_unix_us));
        state.regions.push(stored_state::Region {
            region,
            epoch: position.epoch,
            existed: true,
            // End every instance, because only the lost state recorded an instance's map.
            ending: is_instance,
            high_water_mark: Some(position.id()),
            ..stored_state::Region::default()
        });
    }
    let logged_us = world.rules.rate.start_us(Tick(tick));
    if state.origin_unix_us == 0 {
        // Every checkpoint is in format 1, which has no origin, so continue world time from the latest record.
        state.origin_unix_us = now_unix_us.saturating_sub(logged_us);
    }
    state.clock_offset_us = logged_us.saturating_sub(state.world_us(now_unix_us));
    Ok(state)
}
