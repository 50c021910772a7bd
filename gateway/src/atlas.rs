//! Which regions a place concerns, which node runs each, and what to tell them.
//!
//! A gateway learns who runs a region from the nodes themselves, so it routes on with no coordinator.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::{Holdings, Presence, RegionFrame, RegionPresence, envelope::Body};
use throng_proto::{Address, batches};
use throng_spatial::{Rect, RegionId, RegionMap, RegionShape, SpaceId, Tick, Vec2};

use crate::effects::Context;
use crate::setting::Setting;

/// A route is worked out for a box this much wider than needed, and serves until its owner has moved half as far.
const ROUTE_SLACK_M: f32 = 24.0;
/// A region is told for this many ticks that nobody is near it any more, in case a message is lost.
const FAREWELL_TICKS: u32 = 3;
const MAX_OVERHANG_M: f32 = 65_536.0;

struct Region {
    /// With its border margin.
    territory: RegionShape,
    /// The highest epoch heard of, and the node that has it.
    epoch: u64,
    node: Option<u64>,
    announced_tick: u64,
    overhang_m: f32,
    last_frame: u64,
    /// What it is to be told at the next tick. `resync` is kept from one to the next.
    presence: RegionPresence,
    told_until: Tick,
}

/// The regions whose NPCs could be near one moving point.
#[derive(Default)]
pub struct Route {
    covers: Option<(SpaceId, Rect)>,
    /// In order of id.
    pub regions: SmallVec<[RegionId; 4]>,
}

pub struct Atlas {
    /// In order of id.
    regions: Vec<Region>,
    indexes: FxHashMap<RegionId, usize>,
    /// Each region's territory and overhang.
    reach: RegionMap,
    /// The reaches that have grown since the last tick.
    grown: Vec<Rect>,
}

impl Atlas {
    pub fn new(setting: &Setting) -> Atlas {
        let territory = |shape: RegionShape| RegionShape {
            rect: shape.rect.padded(setting.summary.border_margin_m),
            ..shape
        };
        let reach =
            RegionMap::new(setting.summary.regions.iter().map(|&shape| territory(shape.into())).collect());
        let region = |&territory: &RegionShape| Region {
            territory,
            epoch: 0,
            node: None,
            announced_tick: 0,
            overhang_m: 0.0,
            last_frame: 0,
            presence: RegionPresence { region: territory.id.0, ..RegionPresence::default() },
            told_until: Tick(0),
        };
        let indexes = reach.shapes().iter().enumerate().map(|(index, shape)| (shape.id, index)).collect();
        Atlas { regions: reach.shapes().iter().map(region).collect(), indexes, reach, grown: Vec::new() }
    }

    pub fn node(&self, region: RegionId) -> Option<u64> {
        self.regions[*self.indexes.get(&region)?].node
    }

    /// The region, unless it is unknown or a later owner than `epoch` has been heard from.
    fn hear(&mut self, node: u64, region: u32, epoch: u64) -> Option<&mut Region> {
        let region = &mut self.regions[*self.indexes.get(&RegionId(region))?];
        if epoch > region.epoch {
            (region.epoch, region.node, region.last_frame, region.announced_tick) = (epoch, Some(node), 0, 0);
        }
        (epoch == region.epoch).then_some(region)
    }

    pub fn handle_holdings(&mut self, node: u64, holdings: &Holdings) {
        for holding in
            holdings.holdings.iter().filter(|holding| (0.0..=MAX_OVERHANG_M).contains(&holding.overhang_m))
        {
            let Some(region) = self.hear(node, holding.region, holding.epoch) else { continue };
            if holdings.tick < region.announced_tick {
                continue;
            }
            region.announced_tick = holdings.tick;
            let before_m = std::mem::replace(&mut region.overhang_m, holding.overhang_m);
            let (id, rect) = (region.territory.id, region.territory.rect.padded(holding.overhang_m));
            if holding.overhang_m != before_m {
                self.reach.resize(id, rect);
                self.grown.extend((holding.overhang_m > before_m).then_some(rect));
            }
        }
    }

    /// The region's space, unless the frame is from a replaced owner, repeated or overtaken.
    pub fn accept(&mut self, cx: &mut Context, node: u64, frame: &RegionFrame) -> Option<SpaceId> {
        let region =
            self.hear(node, frame.region, frame.epoch).filter(|region| frame.sequence > region.last_frame)?;
        let (last_frame, space) =
            (std::mem::replace(&mut region.last_frame, frame.sequence), region.territory.space);
        if frame.previous != 0 && frame.previous != last_frame {
            self.resync(cx, frame);
        }
        Some(space)
    }

    /// Asks the frame's region for keyframes, unless those are already on their way.
    pub fn resync(&mut self, cx: &mut Context, frame: &RegionFrame) {
        let presence = self.presence(RegionId(frame.region));
        if frame.resync == presence.resync {
            presence.resync = presence.resync.wrapping_add(1);
            cx.effects.stats.resyncs += 1;
        }
    }

    /// Brings a route up to date for a box. Returns whether it had to look.
    pub fn steer(&self, route: &mut Route, space: SpaceId, centre: Vec2, half_width_m: f32) -> bool {
        let needed = Rect::around(centre, half_width_m + ROUTE_SLACK_M / 2.0);
        let serves = |(routed_space, covered): (SpaceId, Rect)| {
            routed_space == space
                && covered.covers(needed)
                && !self.grown.iter().any(|grown| grown.overlaps(covered))
        };
        if route.covers.is_some_and(serves) {
            return false;
        }
        let covered = Rect::around(centre, half_width_m + ROUTE_SLACK_M);
        (route.covers, route.regions) =
            (Some((space, covered)), self.reach.overlapping(space, covered).collect());
        route.regions.sort_unstable();
        true
    }

    /// What a region that a route or an accepted frame named is to be told next.
    pub fn presence(&mut self, region: RegionId) -> &mut RegionPresence {
        &mut self.regions[self.indexes[&region]].presence
    }

    /// Sends what has been gathered. Every route must have been steered since the last call.
    pub fn send_presence(&mut self, cx: &mut Context) {
        self.grown.clear();
        let mut by_node = BTreeMap::<u64, Vec<RegionPresence>>::new();
        for region in &mut self.regions {
            let RegionPresence { players, watches, .. } = &mut region.presence;
            if !(players.is_empty() && watches.is_empty()) {
                region.told_until = cx.now.after(1 + FAREWELL_TICKS);
            }
            if cx.now < region.told_until {
                watches.sort_unstable_by_key(|watch| watch.id);
                let (players, watches) = (players.split_off(0), watches.split_off(0));
                let presence = RegionPresence { players, watches, ..region.presence };
                region
                    .node
                    .into_iter()
                    .zip([presence])
                    .for_each(|(node, presence)| by_node.entry(node).or_default().push(presence));
            }
        }
        for (node, regions) in by_node {
            for regions in batches(regions, |region| 32 * (1 + region.players.len() + region.watches.len())) {
                cx.send(Address::Node(node), Body::Presence(Presence { tick: cx.now.0, regions }));
            }
        }
    }
}
