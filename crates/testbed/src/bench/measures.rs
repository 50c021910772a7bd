//! Measurements which show that the benchmark did the same work as the baseline, and that clients saw it accurately.

use std::collections::BTreeMap;

use throng_client::EntityId;
use throng_spatial::Rect;

use super::ErrorSummary;
use super::crowd::Crowd;
use crate::Cluster;

/// NPCs within this distance are those that a player could soon be fighting.
const NEAR_M: f32 = 15.0;
/// Errors are counted to the millimetre.
const BINS_PER_METRE: f32 = 1000.0;

pub fn percentile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}

pub fn peak_rss_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

/// How many NPCs were in each brain state, summed over all samples.
#[derive(Default)]
pub struct StateCounts(BTreeMap<String, u64>);

impl StateCounts {
    pub fn take(&mut self, cluster: &Cluster) {
        let rules = &cluster.world.rules;
        let states = rules.archetypes.iter().flat_map(|archetype| archetype.machine.states());
        let mut counts: BTreeMap<&str, u64> = states.map(|state| (state.name.as_str(), 0)).collect();
        for npc in cluster.groups().flat_map(|(_, _, members)| members) {
            *counts.entry(&npc.state(rules).name).or_default() += 1;
        }
        for (state, count) in counts {
            // The baseline has no `returning` state: its NPCs walk home in `patrol`.
            *self.0.entry(if state == "returning" { "patrol" } else { state }.to_owned()).or_default() +=
                count;
        }
    }

    pub fn shares(self) -> BTreeMap<String, f64> {
        let total = self.0.values().sum::<u64>() as f64;
        self.0.into_iter().map(|(state, count)| (state, count as f64 / total)).collect()
    }
}

/// The distances between where clients draw NPCs and where the server has them.
#[derive(Default)]
pub struct PositionErrors {
    pub in_view: ErrorCounts,
    pub near: ErrorCounts,
}

#[derive(Default)]
pub struct ErrorCounts {
    counts: BTreeMap<u32, u64>,
    missing: u64,
}

impl PositionErrors {
    /// For each sampled client, measures the error of every NPC that should be in its view.
    pub fn sample(&mut self, cluster: &Cluster, crowd: &Crowd) {
        let (world, now) = (&cluster.world, cluster.now());
        for (centre, session) in
            crowd.players.iter().filter_map(|it| Some((it.position, it.session.as_ref()?)))
        {
            let view = Rect::around(centre, world.view_m);
            let reach = view.padded(world.rules.reach_m + 2.0 * world.border_margin_m);
            let regions: Vec<_> = world.regions.overlapping(Default::default(), reach).collect();
            for npc in
                cluster.groups_in(|region| regions.contains(&region)).flat_map(|(_, _, members)| members)
            {
                let position = npc.motion.position(now);
                if !npc.hidden && view.contains(position.truncate()) {
                    let drawn = session.view().get(EntityId::Npc(npc.id));
                    let error_m = drawn.map(|entity| entity.position_at(now.into()).distance(position));
                    self.in_view.add(error_m, world.view_m);
                    if position.truncate().distance(centre) <= NEAR_M {
                        self.near.add(error_m, world.view_m);
                    }
                }
            }
        }
    }
}

impl ErrorCounts {
    /// `error_m` is `None` for an NPC that is missing from the client's view.
    fn add(&mut self, error_m: Option<f32>, if_missing_m: f32) {
        self.missing += u64::from(error_m.is_none());
        *self.counts.entry((error_m.unwrap_or(if_missing_m) * BINS_PER_METRE).round() as u32).or_default() +=
            1;
    }

    pub fn summarize(&self) -> ErrorSummary {
        let total = self.counts.values().sum::<u64>() as f64;
        let at_share = |share: f64| {
            let mut below = 0;
            let bin = self.counts.iter().find(|&(_, count)| {
                below += count;
                below as f64 >= total * share
            });
            bin.map_or(0.0, |(&bin, _)| f64::from(bin) / f64::from(BINS_PER_METRE))
        };
        ErrorSummary { p99: at_share(0.99), max: at_share(1.0), missing: self.missing }
    }
}
