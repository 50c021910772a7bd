//! The routing table: maps a position to the regions near it and each region to its node, and sends regions their
//! presence (the players and watches near them).
//!
//! A gateway learns each region's owner from the nodes themselves, so routing works without a coordinator.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Bytes, BytesMut};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::{Ownerships, Presence, RegionFrame, RegionPresence, envelope::Body};
use throng_proto::packed::{Packed, PlayerState, ShownNpc, WatchState};
use throng_proto::{Address, FAR_OVERHANG_M};
use throng_spatial::{PlayerId, Rect, RegionId, RegionMap, RegionShape, SpaceId, Tick, Vec2};

use crate::catalog::Catalog;
use crate::effects::Context;
use crate::scene::EntityTable;

/// [`NearbyRegions`] is computed for a box this much wider than needed, and stays valid until the box has moved
/// half this distance.
const NEARBY_SLACK_M: f32 = 24.0;
/// A region is sent an empty presence for this many ticks after the last player has left, in case a message is
/// lost.
const EMPTY_PRESENCE_TICKS: u32 = 3;
/// A region's node is trusted for this long after the node's last message about the region, which comes every second. After
/// that, messages go to the region's own address, which finds any owner.
const ROUTE_S: f32 = 1.3;
const MAX_OVERHANG_M: f32 = 65_536.0;
/// One region's presence cannot be split, and must stay under the bus's limit of 1 MiB.
const MAX_PRESENCE_BYTES: usize = 1_000_000;

struct RegionRoute {
    /// The region's shape, padded by the border margin.
    padded_shape: RegionShape,
    /// The highest epoch received for the region. `node` is the owner in that epoch.
    epoch: u64,
    node: Option<u64>,
    route_expires_at: Tick,
    announced_tick: u64,
    overhang_m: f32,
    last_frame: u64,
    /// The `resync` counter in the last accepted frame.
    last_resync: u32,
    /// When the last frame arrived, from any owner.
    last_frame_at: Tick,
    /// The packed NPCs that viewers received from earlier owners. Set from a takeover until the new owner's first
    /// frame.
    shown_npcs: Option<Bytes>,
    /// The players whose state the region has asked for, however far away they are.
    followed: Vec<u64>,
    presence: PendingPresence,
    send_until: Tick,
    /// Whether the region is in [`RoutingTable::present_in`].
    is_present: bool,
}

/// The players and watches to send to a region at the next tick.
#[derive(Default)]
pub struct PendingPresence {
    pub players: Vec<PlayerState>,
    pub watches: Vec<WatchState>,
    /// Incremented to ask the region for keyframes. Unlike the lists, the counter is not cleared on sending.
    resync: u32,
}

/// The regions whose NPCs could be near one moving point.
#[derive(Default)]
pub struct NearbyRegions {
    covers: Option<(SpaceId, Rect)>,
    /// Sorted by id.
    pub regions: SmallVec<[RegionId; 4]>,
}

/// Describes a frame that is newer than the region's last frame, and so must be merged.
pub struct AcceptedFrame {
    pub space: SpaceId,
    /// No earlier frame was missed, so each NPC's state directly follows its previous state.
    pub is_consecutive: bool,
}

pub struct RoutingTable {
    regions: Vec<RegionRoute>,
    indexes: FxHashMap<RegionId, usize>,
    /// The exact shapes of the regions that are not instances.
    exact: RegionMap,
    /// The same regions, padded by the border margin and by the overhang (how far their NPCs are outside them).
    padded: RegionMap,
    /// The rectangles in `padded` that have grown since the last tick.
    grown: Vec<Rect>,
    /// The regions that have had a takeover since the last tick.
    taken_over: Vec<RegionId>,
    /// The regions that are being sent a presence. A tick visits only these, however many regions the world has.
    present_in: Vec<RegionId>,
    newly_present: Vec<RegionId>,
    /// The regions that follow some player.
    following: BTreeSet<RegionId>,
}

impl RoutingTable {
    pub fn new(catalog: &Catalog) -> RoutingTable {
        let (exact, padded) = (RegionMap::new(Vec::new()), RegionMap::new(Vec::new()));
        let (regions, indexes, grown, taken_over, present_in, newly_present, following) = Default::default();
        let mut table = RoutingTable {
            regions,
            indexes,
            exact,
            padded,
            grown,
            taken_over,
            present_in,
            newly_present,
            following,
        };
        table.set_regions(catalog);
        table.grown.clear();
        table
    }

    /// Takes the regions and the border margin of a version of the world.
    pub fn set_regions(&mut self, catalog: &Catalog) {
        let mut padded = Vec::new();
        for &shape in &catalog.regions {
            let padded_shape = RegionShape { rect: shape.rect.padded(catalog.border_margin_m), ..shape };
            let index = *self.indexes.entry(shape.id).or_insert_with(|| {
                self.regions.push(RegionRoute::new(padded_shape));
                self.regions.len() - 1
            });
            self.regions[index].padded_shape = padded_shape;
            padded.push(RegionShape {
                rect: padded_shape.rect.padded(self.regions[index].overhang_m),
                ..shape
            });
        }
        self.grown.push(padded.iter().fold(Rect::EMPTY, |all, shape| all.union(shape.rect)));
        (self.exact, self.padded) = (RegionMap::new(catalog.regions.clone()), RegionMap::new(padded));
    }

    /// An instance is one region, with the id of its space.
    pub fn add_instance(&mut self, space: SpaceId, rect: Rect) {
        let id = RegionId(space.0);
        self.indexes.insert(id, self.regions.len());
        self.regions.push(RegionRoute::new(RegionShape { id, space, rect, map: 0 }));
    }

    pub fn remove_instance(&mut self, space: SpaceId) {
        let Some(index) = self.indexes.remove(&RegionId(space.0)) else { return };
        self.regions.swap_remove(index);
        self.present_in.retain(|region| region.0 != space.0);
        self.following.remove(&RegionId(space.0));
        if let Some(moved) = self.regions.get(index) {
            self.indexes.insert(moved.padded_shape.id, index);
        }
    }

    /// The space that contains `region`, or `None` if there is no such region.
    pub fn space_of(&self, region: RegionId) -> Option<SpaceId> {
        Some(self.shape(region)?.space)
    }

    /// The region's shape, with its border margin.
    pub fn shape(&self, region: RegionId) -> Option<&RegionShape> {
        Some(&self.regions[*self.indexes.get(&region)?].padded_shape)
    }

    /// A region, and the regions whose NPCs could be in it without all gateways being told.
    pub fn around(&self, region: RegionId) -> Vec<RegionId> {
        self.shape(region)
            .map_or_else(Vec::new, |it| self.overlapping(it.space, it.rect.padded(FAR_OVERHANG_M)))
    }

    pub fn present_in(&self) -> &[RegionId] {
        &self.present_in
    }

    /// The regions that have joined [`Self::present_in`] since the last call.
    pub fn take_newly_present(&mut self) -> Vec<RegionId> {
        std::mem::take(&mut self.newly_present)
    }

    /// The region that contains a point. Overhang is ignored, so a point always maps to the same region.
    pub fn locate(&self, space: SpaceId, point: Vec2) -> Option<RegionId> {
        if space.is_instance() { self.instance(space) } else { self.exact.locate(space, point) }
    }

    /// The regions whose NPCs could be in `area`.
    pub fn overlapping(&self, space: SpaceId, area: Rect) -> Vec<RegionId> {
        if space.is_instance() {
            Vec::from_iter(self.instance(space))
        } else {
            self.padded.overlapping(space, area).collect()
        }
    }

    /// The regions of a space that exists, in order of id.
    pub fn regions_of(&self, space: SpaceId) -> impl Iterator<Item = RegionId> {
        self.exact.regions_of(space)
    }

    /// The region that keeps the obstacle index of a space that exists.
    pub fn obstacle_index(&self, space: SpaceId) -> Option<RegionId> {
        self.exact.first_in(space)
    }

    fn instance(&self, space: SpaceId) -> Option<RegionId> {
        Some(RegionId(space.0)).filter(|region| self.indexes.contains_key(region))
    }

    /// Every pair of a region and a player that the region follows at any distance.
    pub fn followed(&self) -> impl Iterator<Item = (RegionId, PlayerId)> {
        self.following.iter().flat_map(|&region| {
            self.regions[self.indexes[&region]].followed.iter().map(move |&player| (region, PlayerId(player)))
        })
    }

    /// When the region's last frame arrived. A region with viewers sends a frame at least once a second.
    pub fn last_frame_at(&self, region: RegionId) -> Tick {
        self.indexes.get(&region).map_or(Tick::NEVER, |&index| self.regions[index].last_frame_at)
    }

    /// The bus address of the region's node, or of the region itself while its node is unknown.
    pub fn address(&self, region: RegionId, now: Tick) -> Address {
        self.indexes.get(&region).map_or(Address::Region(region), |&index| self.regions[index].address(now))
    }

    /// Records that `node` owns `region` in `epoch`. Returns the region's entry, or `None` if the region is unknown
    /// or has a later owner.
    fn record_owner(&mut self, cx: &Context, node: u64, region: u32, epoch: u64) -> Option<&mut RegionRoute> {
        let region = &mut self.regions[*self.indexes.get(&RegionId(region))?];
        if epoch > region.epoch {
            (region.epoch, region.node, region.last_frame, region.announced_tick) = (epoch, Some(node), 0, 0);
            if region.last_frame_at > Tick(0) {
                region.shown_npcs = Some(Bytes::new());
                self.taken_over.push(region.padded_shape.id);
            }
        }
        if epoch < region.epoch {
            return None;
        }
        region.route_expires_at = cx.after(ROUTE_S);
        Some(region)
    }

    pub fn handle_ownerships(&mut self, cx: &Context, node: u64, message: &Ownerships) {
        for ownership in message
            .ownerships
            .iter()
            .filter(|ownership| (0.0..=MAX_OVERHANG_M).contains(&ownership.overhang_m))
        {
            let Some(region) = self.record_owner(cx, node, ownership.region, ownership.epoch) else {
                continue;
            };
            if message.tick < region.announced_tick {
                continue;
            }
            region.announced_tick = message.tick;
            region.followed.clone_from(&ownership.followed_players);
            let id = region.padded_shape.id;
            if ownership.followed_players.is_empty() {
                self.following.remove(&id);
            } else {
                self.following.insert(id);
            }
            let region = &mut self.regions[self.indexes[&id]];
            // A new owner does not know how far its NPCs overhang until it has received `shown_npcs`.
            if region.shown_npcs.is_some() && ownership.overhang_m < region.overhang_m {
                continue;
            }
            let before_m = std::mem::replace(&mut region.overhang_m, ownership.overhang_m);
            let rect = region.padded_shape.rect.padded(ownership.overhang_m);
            if ownership.overhang_m != before_m && !region.padded_shape.space.is_instance() {
                self.padded.resize(id, rect);
                self.grown.extend((ownership.overhang_m > before_m).then_some(rect));
            }
        }
    }

    /// Checks a frame's epoch and sequence number, and requests keyframes if an earlier frame was missed. Returns
    /// `None` for a frame that is from a replaced owner, duplicated or out of order.
    pub fn accept(&mut self, cx: &mut Context, node: u64, frame: &RegionFrame) -> Option<AcceptedFrame> {
        let region = self
            .record_owner(cx, node, frame.region, frame.epoch)
            .filter(|region| frame.sequence > region.last_frame)?;
        (region.last_frame_at, region.shown_npcs) = (cx.now, None);
        let has_no_gap = std::mem::replace(&mut region.last_frame, frame.sequence) == frame.previous;
        let resyncs = [std::mem::replace(&mut region.last_resync, frame.resync), frame.resync];
        let is_consecutive = has_no_gap && resyncs == [region.presence.resync; 2];
        let space = region.padded_shape.space;
        if frame.previous != 0 && !has_no_gap {
            self.resync(cx, frame);
        }
        Some(AcceptedFrame { space, is_consecutive })
    }

    /// Whether `epoch` is the region's latest known epoch. Also records a new owner.
    pub fn is_current(&mut self, cx: &Context, node: u64, region: u32, epoch: u64) -> bool {
        self.record_owner(cx, node, region, epoch).is_some()
    }

    /// Asks the frame's region for keyframes, unless an earlier request is still outstanding.
    pub fn resync(&mut self, cx: &mut Context, frame: &RegionFrame) {
        if let Some(presence) =
            self.presence(RegionId(frame.region)).filter(|presence| presence.resync == frame.resync)
        {
            presence.resync = presence.resync.wrapping_add(1);
            cx.effects.stats.resyncs += 1;
        }
    }

    /// Updates `nearby` for the box around `centre`. Returns false if the cached list was still valid.
    pub fn update_nearby(
        &self,
        nearby: &mut NearbyRegions,
        space: SpaceId,
        centre: Vec2,
        half_width_m: f32,
    ) -> bool {
        if space.is_instance() {
            let regions = self.instance(space).into_iter().collect();
            return std::mem::replace(nearby, NearbyRegions { covers: None, regions }).regions
                != nearby.regions;
        }
        let needed = Rect::around(centre, half_width_m + NEARBY_SLACK_M / 2.0);
        let is_valid = |(cached_space, covered): (SpaceId, Rect)| {
            cached_space == space
                && covered.covers(needed)
                && !self.grown.iter().any(|grown| grown.overlaps(covered))
        };
        if nearby.covers.is_some_and(is_valid) {
            return false;
        }
        let covered = Rect::around(centre, half_width_m + NEARBY_SLACK_M);
        (nearby.covers, nearby.regions) =
            (Some((space, covered)), self.padded.overlapping(space, covered).collect());
        nearby.regions.sort_unstable();
        true
    }

    /// The presence to send to `region` at the next tick. `None` for an instance that has ended.
    pub fn presence(&mut self, region: RegionId) -> Option<&mut PendingPresence> {
        let route = &mut self.regions[*self.indexes.get(&region)?];
        if !std::mem::replace(&mut route.is_present, true) {
            self.present_in.push(region);
            self.newly_present.push(region);
        }
        Some(&mut route.presence)
    }

    /// Collects the NPCs that viewers see in each region that was just taken over, in one pass over the scene.
    fn collect_shown_npcs(&mut self, entities: &EntityTable) {
        let mut by_region = FxHashMap::<RegionId, Vec<ShownNpc>>::default();
        for region in std::mem::take(&mut self.taken_over) {
            if self
                .indexes
                .get(&region)
                .is_some_and(|&index| !self.regions[index].presence.watches.is_empty())
            {
                by_region.insert(region, Vec::new());
            }
        }
        if by_region.is_empty() {
            return;
        }
        for (region, npc) in entities.shown_npcs() {
            by_region.entry(region).and_modify(|npcs| npcs.push(npc));
        }
        for (region, npcs) in by_region {
            if let Some(packed) = &mut self.regions[self.indexes[&region]].shown_npcs {
                *packed = Packed::pack_all(&npcs, &mut BytesMut::new());
            }
        }
    }

    /// Sends each region its pending presence. Every [`NearbyRegions`] must have been updated since the last call,
    /// because this method clears `grown`.
    pub fn send_presence(&mut self, cx: &mut Context, entities: &EntityTable, factions: &[String]) {
        self.grown.clear();
        self.collect_shown_npcs(entities);
        let mut by_node = BTreeMap::<Address, Vec<RegionPresence>>::new();
        let mut buffer = BytesMut::new();
        self.present_in.sort();
        self.present_in.retain(|id| {
            let region = &mut self.regions[self.indexes[id]];
            let PendingPresence { players, watches, .. } = &region.presence;
            if !(players.is_empty() && watches.is_empty()) {
                region.send_until = cx.now.after(1 + EMPTY_PRESENCE_TICKS);
            }
            region.is_present = cx.now < region.send_until;
            if region.is_present {
                let mut presence = region.presence.take(region.padded_shape.id, factions, &mut buffer);
                presence.epoch = region.epoch;
                if let Some(npcs) = &region.shown_npcs {
                    let room = MAX_PRESENCE_BYTES - presence.players.len() - presence.watches.len();
                    presence.shown_npcs = npcs.slice(..npcs.len().min(room));
                    presence.shown_tick = region.last_frame_at.0;
                }
                by_node.entry(region.address(cx.now)).or_default().push(presence);
            }
            region.is_present
        });
        let tick = cx.now.0;
        cx.send_batched(by_node, max_encoded_len, |regions| Body::Presence(Presence { tick, regions }));
    }
}

impl RegionRoute {
    fn new(padded_shape: RegionShape) -> RegionRoute {
        RegionRoute {
            padded_shape,
            epoch: 0,
            node: None,
            route_expires_at: Tick(0),
            announced_tick: 0,
            overhang_m: 0.0,
            last_frame: 0,
            last_resync: 0,
            last_frame_at: Tick(0),
            shown_npcs: None,
            followed: Vec::new(),
            presence: PendingPresence::default(),
            send_until: Tick(0),
            is_present: false,
        }
    }

    fn address(&self, now: Tick) -> Address {
        let node = self.node.filter(|_| now < self.route_expires_at);
        node.map_or(Address::Region(self.padded_shape.id), Address::Node)
    }
}

impl PendingPresence {
    fn take(&mut self, region: RegionId, factions: &[String], buffer: &mut BytesMut) -> RegionPresence {
        let PendingPresence { players, watches, resync } = self;
        watches.sort_unstable_by_key(|watch| watch.id);
        players.sort_by_key(|player| player.id);
        players.dedup_by_key(|player| player.id);
        // Only over ten thousand players near one region exceed the limit. The newest watches are dropped first.
        while players.len() * PlayerState::BYTES + watches.len() * WatchState::BYTES > MAX_PRESENCE_BYTES {
            if watches.len() > players.len() {
                watches.truncate(watches.len() * 15 / 16);
            } else {
                players.truncate(players.len() * 15 / 16);
            }
        }
        let last_faction = players.iter().map(|player| usize::from(player.faction)).max().unwrap_or(0);
        let presence = RegionPresence {
            region: region.0,
            resync: *resync,
            players: Packed::pack_all(players, buffer),
            watches: Packed::pack_all(watches, buffer),
            factions: factions[..last_faction].to_vec(),
            ..RegionPresence::default()
        };
        players.clear();
        watches.clear();
        presence
    }
}

/// An upper bound on the encoded size of `presence`, which is much cheaper to compute than the exact size.
fn max_encoded_len(presence: &RegionPresence) -> usize {
    let factions = presence.factions.iter().map(|name| 4 + name.len());
    64 + presence.watches.len() + presence.players.len() + presence.shown_npcs.len() + factions.sum::<usize>()
}
