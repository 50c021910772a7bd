//! Which regions a place concerns, which node runs each, and what to tell them.
//!
//! A gateway learns who runs a region from the nodes themselves, so it routes on with no coordinator.

use std::collections::BTreeMap;

use bytes::{Bytes, BytesMut};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::{Holdings, Presence, RegionFrame, RegionPresence, envelope::Body};
use throng_proto::packed::{Packed, PlayerState, ShownNpc, WatchState};
use throng_proto::{Address, batches};
use throng_spatial::{PlayerId, Rect, RegionId, RegionMap, RegionShape, SpaceId, Tick, Vec2};

use crate::effects::Context;
use crate::scene::Scene;
use crate::setting::Setting;

/// A route is worked out for a box this much wider than needed, and serves until its owner has moved half as far.
const ROUTE_SLACK_M: f32 = 24.0;
/// A region is told for this many ticks that nobody is near it any more, in case a message is lost.
const FAREWELL_TICKS: u32 = 3;
const MAX_OVERHANG_M: f32 = 65_536.0;
/// What one region is told cannot be split, and must stay under the bus's limit of 1 MiB.
const MAX_PRESENCE_BYTES: usize = 1_000_000;

struct Region {
    /// With its border margin.
    territory: RegionShape,
    /// The highest epoch heard of, and the node that has it.
    epoch: u64,
    node: Option<u64>,
    announced_tick: u64,
    overhang_m: f32,
    last_frame: u64,
    /// The `resync` of that frame.
    last_resync: u32,
    /// When the last frame came, from whichever owner.
    last_frame_at: Tick,
    /// From a takeover until the new owner's first frame: the packed NPCs that viewers have from earlier owners.
    shown_npcs: Option<Bytes>,
    /// The players that it wants to hear of wherever they are.
    followed: Vec<u64>,
    presence: Gathered,
    told_until: Tick,
}

/// What a region is to be told at the next tick.
#[derive(Default)]
pub struct Gathered {
    pub players: Vec<PlayerState>,
    pub watches: Vec<WatchState>,
    /// Kept from one tick to the next.
    resync: u32,
}

/// The regions whose NPCs could be near one moving point.
#[derive(Default)]
pub struct Route {
    covers: Option<(SpaceId, Rect)>,
    /// In order of id.
    pub regions: SmallVec<[RegionId; 4]>,
}

/// A frame that is news.
pub struct Accepted {
    pub space: SpaceId,
    /// No frame before it was missed, so it shows each NPC's next step.
    pub is_in_step: bool,
}

pub struct Atlas {
    regions: Vec<Region>,
    indexes: FxHashMap<RegionId, usize>,
    /// The regions that are not instances, as they are cut.
    cut: RegionMap,
    /// The territory and overhang of each of those.
    reach: RegionMap,
    /// The reaches that have grown since the last tick.
    grown: Vec<Rect>,
    /// The regions that have had a takeover since the last tick.
    taken_over: Vec<RegionId>,
}

impl Atlas {
    pub fn new(setting: &Setting) -> Atlas {
        let territory = |shape: RegionShape| RegionShape {
            rect: shape.rect.padded(setting.summary.border_margin_m),
            ..shape
        };
        let shapes = setting.summary.regions.iter().map(|&shape| RegionShape::from(shape));
        let (cut, reach) =
            (RegionMap::new(shapes.clone().collect()), RegionMap::new(shapes.map(territory).collect()));
        let indexes = reach.shapes().iter().enumerate().map(|(index, shape)| (shape.id, index)).collect();
        let regions = reach.shapes().iter().copied().map(Region::new).collect();
        Atlas { regions, indexes, cut, reach, grown: Vec::new(), taken_over: Vec::new() }
    }

    /// An instance is one region, with the id of its space.
    pub fn add_instance(&mut self, space: SpaceId, rect: Rect) {
        let id = RegionId(space.0);
        self.indexes.insert(id, self.regions.len());
        self.regions.push(Region::new(RegionShape { id, space, rect, map: 0 }));
    }

    pub fn remove_instance(&mut self, space: SpaceId) {
        let Some(index) = self.indexes.remove(&RegionId(space.0)) else { return };
        self.regions.swap_remove(index);
        if let Some(moved) = self.regions.get(index) {
            self.indexes.insert(moved.territory.id, index);
        }
    }

    /// `None` if there is no such region.
    pub fn space_of(&self, region: RegionId) -> Option<SpaceId> {
        Some(self.regions[*self.indexes.get(&region)?].territory.space)
    }

    /// The region that holds a point. It is always the same one.
    pub fn locate(&self, space: SpaceId, point: Vec2) -> Option<RegionId> {
        if space.is_instance() { self.instance(space) } else { self.cut.locate(space, point) }
    }

    fn instance(&self, space: SpaceId) -> Option<RegionId> {
        Some(RegionId(space.0)).filter(|region| self.indexes.contains_key(region))
    }

    /// Each region that has asked after a player, with that player.
    pub fn followed(&self) -> impl Iterator<Item = (RegionId, PlayerId)> {
        self.regions
            .iter()
            .flat_map(|region| region.followed.iter().map(|&player| (region.territory.id, PlayerId(player))))
    }

    pub fn node(&self, region: RegionId) -> Option<u64> {
        self.regions[*self.indexes.get(&region)?].node
    }

    /// When the region's last frame came. A region with viewers sends one at least once a second.
    pub fn last_frame_at(&self, region: RegionId) -> Tick {
        self.indexes.get(&region).map_or(Tick::NEVER, |&index| self.regions[index].last_frame_at)
    }

    /// That of the region's node, if the gateway knows it.
    pub fn address(&self, region: RegionId) -> Address {
        self.node(region).map_or(Address::Region(region), Address::Node)
    }

    /// The region, unless it is unknown or a later owner than `epoch` has been heard from.
    fn hear(&mut self, node: u64, region: u32, epoch: u64) -> Option<&mut Region> {
        let region = &mut self.regions[*self.indexes.get(&RegionId(region))?];
        if epoch > region.epoch {
            (region.epoch, region.node, region.last_frame, region.announced_tick) = (epoch, Some(node), 0, 0);
            if region.last_frame_at > Tick(0) {
                region.shown_npcs = Some(Bytes::new());
                self.taken_over.push(region.territory.id);
            }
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
            region.followed.clone_from(&holding.followed_players);
            // A new owner does not know how far its NPCs overhang until it has heard where they were shown.
            if region.shown_npcs.is_some() && holding.overhang_m < region.overhang_m {
                continue;
            }
            let before_m = std::mem::replace(&mut region.overhang_m, holding.overhang_m);
            let (id, rect) = (region.territory.id, region.territory.rect.padded(holding.overhang_m));
            if holding.overhang_m != before_m && !region.territory.space.is_instance() {
                self.reach.resize(id, rect);
                self.grown.extend((holding.overhang_m > before_m).then_some(rect));
            }
        }
    }

    /// `None` if the frame is from a replaced owner, repeated or overtaken.
    pub fn accept(&mut self, cx: &mut Context, node: u64, frame: &RegionFrame) -> Option<Accepted> {
        let region =
            self.hear(node, frame.region, frame.epoch).filter(|region| frame.sequence > region.last_frame)?;
        (region.last_frame_at, region.shown_npcs) = (cx.now, None);
        let follows = std::mem::replace(&mut region.last_frame, frame.sequence) == frame.previous;
        let resyncs = [std::mem::replace(&mut region.last_resync, frame.resync), frame.resync];
        let is_in_step = follows && resyncs == [region.presence.resync; 2];
        let space = region.territory.space;
        if frame.previous != 0 && !follows {
            self.resync(cx, frame);
        }
        Some(Accepted { space, is_in_step })
    }

    /// Whether no later owner of the region has been heard from.
    pub fn is_current(&mut self, node: u64, region: u32, epoch: u64) -> bool {
        self.hear(node, region, epoch).is_some()
    }

    /// Asks the frame's region for keyframes, unless those are already on their way.
    pub fn resync(&mut self, cx: &mut Context, frame: &RegionFrame) {
        if let Some(presence) =
            self.presence(RegionId(frame.region)).filter(|presence| presence.resync == frame.resync)
        {
            presence.resync = presence.resync.wrapping_add(1);
            cx.effects.stats.resyncs += 1;
        }
    }

    /// Brings a route up to date for a box. Returns whether it had to look.
    pub fn steer(&self, route: &mut Route, space: SpaceId, centre: Vec2, half_width_m: f32) -> bool {
        if space.is_instance() {
            let regions = self.instance(space).into_iter().collect();
            return std::mem::replace(route, Route { covers: None, regions }).regions != route.regions;
        }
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

    /// What a region is to be told next. `None` if it is an instance that has ended.
    pub fn presence(&mut self, region: RegionId) -> Option<&mut Gathered> {
        Some(&mut self.regions[*self.indexes.get(&region)?].presence)
    }

    /// Collects what viewers have of each region that was just taken over, in one pass over the scene.
    fn collect_shown_npcs(&mut self, scene: &Scene) {
        let mut by_region = FxHashMap::<RegionId, Vec<ShownNpc>>::default();
        for region in std::mem::take(&mut self.taken_over) {
            if self.presence(region).is_some_and(|presence| !presence.watches.is_empty()) {
                by_region.insert(region, Vec::new());
            }
        }
        if by_region.is_empty() {
            return;
        }
        for (region, npc) in scene.shown_npcs() {
            by_region.entry(region).and_modify(|npcs| npcs.push(npc));
        }
        for (region, npcs) in by_region {
            if let Some(packed) = &mut self.regions[self.indexes[&region]].shown_npcs {
                *packed = Packed::pack_all(&npcs, &mut BytesMut::new());
            }
        }
    }

    /// Sends what has been gathered. Every route must have been steered since the last call.
    pub fn send_presence(&mut self, cx: &mut Context, scene: &Scene, factions: &[String]) {
        self.grown.clear();
        self.collect_shown_npcs(scene);
        let mut by_node = BTreeMap::<u64, Vec<RegionPresence>>::new();
        let mut spare = BytesMut::new();
        for region in &mut self.regions {
            let Gathered { players, watches, .. } = &region.presence;
            if !(players.is_empty() && watches.is_empty()) {
                region.told_until = cx.now.after(1 + FAREWELL_TICKS);
            }
            if cx.now < region.told_until {
                let mut presence = region.presence.take(region.territory.id, factions, &mut spare);
                presence.epoch = region.epoch;
                if let Some(npcs) = &region.shown_npcs {
                    let room = MAX_PRESENCE_BYTES - presence.players.len() - presence.watches.len();
                    presence.shown_npcs = npcs.slice(..npcs.len().min(room));
                    presence.shown_tick = region.last_frame_at.0;
                }
                if let Some(node) = region.node {
                    by_node.entry(node).or_default().push(presence);
                }
            }
        }
        for (node, regions) in by_node {
            for regions in batches(regions, most_bytes) {
                cx.send(Address::Node(node), Body::Presence(Presence { tick: cx.now.0, regions }));
            }
        }
    }
}

impl Region {
    fn new(territory: RegionShape) -> Region {
        Region {
            territory,
            epoch: 0,
            node: None,
            announced_tick: 0,
            overhang_m: 0.0,
            last_frame: 0,
            last_resync: 0,
            last_frame_at: Tick(0),
            shown_npcs: None,
            followed: Vec::new(),
            presence: Gathered::default(),
            told_until: Tick(0),
        }
    }
}

impl Gathered {
    fn take(&mut self, region: RegionId, factions: &[String], spare: &mut BytesMut) -> RegionPresence {
        let Gathered { players, watches, resync } = self;
        watches.sort_unstable_by_key(|watch| watch.id);
        players.sort_by_key(|player| player.id);
        players.dedup_by_key(|player| player.id);
        // It takes over ten thousand players round one region to need this. The newest watches go first.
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
            players: Packed::pack_all(players, spare),
            watches: Packed::pack_all(watches, spare),
            factions: factions[..last_faction].to_vec(),
            ..RegionPresence::default()
        };
        players.clear();
        watches.clear();
        presence
    }
}

/// An upper bound on its encoded size, for much less than measuring it.
fn most_bytes(presence: &RegionPresence) -> usize {
    let factions = presence.factions.iter().map(|name| 4 + name.len());
    64 + presence.watches.len() + presence.players.len() + presence.shown_npcs.len() + factions.sum::<usize>()
}
