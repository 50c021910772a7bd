//! Merges regions' frames into views that have no borders.
//!
//! A *viewer* is anything with a view: a client, a game server's view of a player, or an area query. A *watch* is
//! one viewer's subscription to one nearby region.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::region_frame::View;
use throng_proto::bus::{self, RegionFrame, blackboard::fact::Value};
use throng_proto::packed::{CombatReader, NpcState, Packed, WatchState};
use throng_spatial::{
    NpcId, PlayerId, Rect, RegionId, ReplicatedCombat, SpaceId, Tick, TickRate, Vec3, ViewMargins,
};
use throng_wire::{Blackboard, EntityId, Fact, FactValue, MAX_PUBLIC_FACTS};

use crate::effects::Context;
use crate::in_transit::InTransit;
use crate::prefetch;
use crate::routing::{AcceptedFrame, NearbyRegions, RoutingTable};
use crate::scene::{
    EntityKey, EntityUpdate, NpcSource, ReplicatedState, Scene, UpdateSource, ViewReason, ViewerKey,
};
use crate::view_limit::ViewLimit;
use crate::world_info::NameMap;

/// The most NPCs that a region puts in one view.
const MAX_HELD: usize = 8192;

/// The point that a view is centred on.
#[derive(Clone, Copy)]
pub struct ViewOrigin {
    pub space: SpaceId,
    pub position: Vec3,
}

/// Who receives a view. Only game servers are told an NPC's spawner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewKind {
    Client,
    /// A game server's copy of what a client would see.
    Relay,
    /// A game server's own query, which sees through walls.
    ServerQuery,
}

/// A viewer, and its watch on each nearby region.
pub struct ViewSubscription {
    pub viewer: ViewerKey,
    kind: ViewKind,
    nearby: NearbyRegions,
    watches: SmallVec<[(RegionId, ViewReason, u64); 4]>,
    last_reason: ViewReason,
    /// `None` until the view has been full.
    limit: Option<Box<ViewLimit>>,
}

struct Watch {
    viewer: ViewerKey,
    kind: ViewKind,
    region: RegionId,
    reason: ViewReason,
    /// How many NPCs this watch holds in the view. NPCs that were removed for changing space still count.
    held: usize,
    /// How many NPCs the region reports in the view's box, whether or not the view had room for them.
    offered: usize,
    has_keyframe: bool,
    /// The epoch of the last frame that had a view for this watch.
    epoch: Option<u64>,
}

/// Owns the scene, and fills it with the NPCs from regions' frames.
pub struct FrameMerger {
    pub scene: Scene,
    pub routing: RoutingTable,
    watches: FxHashMap<u64, Watch>,
    last_watch: u64,
    in_transit: InTransit,
    /// Scratch buffer: the keys of the entities that the current frame names.
    found: Vec<Option<EntityKey>>,
}

impl FrameMerger {
    pub fn new(scene: Scene, routing: RoutingTable, rate: TickRate) -> FrameMerger {
        let in_transit = InTransit::new(rate);
        FrameMerger {
            scene,
            routing,
            watches: FxHashMap::default(),
            last_watch: 0,
            in_transit,
            found: Vec::new(),
        }
    }

    pub fn open(&mut self, kind: ViewKind) -> ViewSubscription {
        let (nearby, watches, last_reason) = Default::default();
        ViewSubscription { viewer: self.scene.viewers.add(), kind, nearby, watches, last_reason, limit: None }
    }

    pub fn close(&mut self, subscription: &ViewSubscription, now: Tick) {
        subscription.watches.iter().for_each(|(.., id)| _ = self.watches.remove(id));
        self.in_transit.remove_viewer(subscription.viewer);
        self.scene.remove_viewer(subscription.viewer, now);
    }

    /// Asks the regions near a box for the NPCs in the box. Call this method on every tick.
    pub fn update_view(
        &mut self,
        subscription: &mut ViewSubscription,
        cx: &Context,
        view_origin: ViewOrigin,
        wanted_m: f32,
    ) {
        let is_full = self.scene.viewers[subscription.viewer].is_full();
        let (now, half_width_m) =
            (cx.now, if is_full { self.limit(subscription, cx, wanted_m) } else { wanted_m });
        let ViewMargins { enter_m, leave_m, .. } = ViewMargins::of(half_width_m);
        if self.routing.update_nearby(
            &mut subscription.nearby,
            view_origin.space,
            view_origin.position.truncate(),
            leave_m,
        ) {
            self.sync_watches(subscription, now);
        }
        let (position, through_walls) =
            (view_origin.position.into(), subscription.kind == ViewKind::ServerQuery);
        let for_game_server = subscription.kind != ViewKind::Client;
        for &(region, _, id) in &subscription.watches {
            if let Some(presence) = self.routing.presence(region) {
                presence.watches.push(WatchState {
                    id,
                    position,
                    half_width_m,
                    through_walls,
                    for_game_server,
                });
            }
        }
        let last_frames = subscription.watches.iter().map(|&(region, ..)| self.routing.last_frame_at(region));
        let area = Rect::around(view_origin.position.truncate(), enter_m);
        self.in_transit.keep_in_view(&mut self.scene, subscription.viewer, area, last_frames, now);
    }

    /// The half-width to request for a view that has been full.
    fn limit(&mut self, subscription: &mut ViewSubscription, cx: &Context, wanted_m: f32) -> f32 {
        let watches = subscription.watches.iter().map(|(.., id)| &self.watches[id]);
        let (held, offered) =
            watches.fold((0, 0), |sums, watch| (sums.0 + watch.held, sums.1 + watch.offered));
        let limit = subscription.limit.get_or_insert_default();
        let has_room = limit.check(cx.now, cx.world_info.rate, wanted_m, offered);
        let half_width_m = limit.apply(wanted_m);
        if has_room && held < offered {
            // A region names an NPC only when it enters the view, so NPCs that found no slot need a new keyframe.
            self.resubscribe(subscription, cx.now);
        }
        half_width_m
    }

    /// Drops every watch, so that each region sends a new keyframe after the next [`Self::update_view`].
    pub fn resubscribe(&mut self, subscription: &mut ViewSubscription, now: Tick) {
        subscription.nearby = NearbyRegions::default();
        self.in_transit.remove_viewer(subscription.viewer);
        self.sync_watches(subscription, now);
    }

    /// Gives every watch a new id, so that each region sends a new keyframe. The view keeps its NPCs meanwhile.
    pub fn renew_watches(&mut self, subscription: &mut ViewSubscription) {
        for (.., id) in &mut subscription.watches {
            self.last_watch += 1;
            let watch = self.watches.remove(&std::mem::replace(id, self.last_watch));
            self.watches.extend(watch.map(|watch| (self.last_watch, watch)));
        }
    }

    fn sync_watches(&mut self, subscription: &mut ViewSubscription, now: Tick) {
        let ViewSubscription { viewer, kind, nearby, watches, last_reason, .. } = subscription;
        watches.retain(|(region, _, id)| {
            let is_kept = nearby.regions.contains(region);
            if !is_kept && let Some(mut watch) = self.watches.remove(id) {
                watch.release_all(&mut self.scene, now);
            }
            is_kept
        });
        for &region in &nearby.regions {
            if watches.iter().all(|&(watched, ..)| watched != region) {
                *last_reason = last_reason.next();
                while watches.iter().any(|(_, reason, _)| reason == last_reason) {
                    *last_reason = last_reason.next();
                }
                self.last_watch += 1;
                watches.push((region, *last_reason, self.last_watch));
                let (viewer, reason) = (*viewer, *last_reason);
                let watch = Watch {
                    viewer,
                    kind: *kind,
                    region,
                    reason,
                    held: 0,
                    offered: 0,
                    has_keyframe: false,
                    epoch: None,
                };
                self.watches.insert(self.last_watch, watch);
            }
        }
    }

    /// Whether every region near the viewer has sent its keyframe.
    pub fn has_all_keyframes(&self, subscription: &ViewSubscription) -> bool {
        subscription.watches.iter().all(|(.., id)| self.watches[id].has_keyframe)
    }

    /// Whether the view's box may contain NPCs for which the view has no room.
    pub fn is_full(&self, subscription: &ViewSubscription) -> bool {
        self.scene.viewers[subscription.viewer].is_full()
            || subscription.watches.iter().any(|(.., id)| self.watches[id].held >= MAX_HELD)
    }

    /// Prefetches the watches and the viewers whose views these frames change.
    pub fn prefetch_views(&self, frames: &[RegionFrame]) {
        let watches =
            frames.iter().flat_map(|frame| &frame.views).filter_map(|view| self.watches.get(&view.watch));
        watches.for_each(|watch| throng_spatial::prefetch(&self.scene.viewers[watch.viewer]));
    }

    /// Merges a frame, and calls `found_dead` for each dead NPC in the frame. Returns false if the frame is stale.
    pub fn handle_frame(
        &mut self,
        cx: &mut Context,
        node: u64,
        frame: &RegionFrame,
        mut found_dead: impl FnMut(&mut Context, &mut Scene, &NpcState),
    ) -> bool {
        let Some(name_map) = cx.world_info.name_map(frame.world_version) else { return false };
        let Some(AcceptedFrame { space, is_consecutive }) = self.routing.accept(cx, node, frame) else {
            return false;
        };
        let (region, epoch) = (RegionId(frame.region), frame.epoch as u16);
        self.found.clear();
        self.found.extend(named_in(frame).map(|id| self.scene.entities.find(id)));
        prefetch::observers(&self.scene.entities, self.found.iter().flatten().copied());
        let described = self.found.iter().take(NpcState::unpack(&frame.npcs).len());
        described.flatten().for_each(|&key| self.scene.entities.prefetch_combat_if_any(key));
        let mut combats = CombatReader::new(frame);
        for (record, (state, found)) in NpcState::unpack(&frame.npcs).zip(&self.found).enumerate() {
            let entity_update = EntityUpdate {
                id: EntityId::Npc(NpcId(state.id)),
                replicated: replicated_state(&state, frame, name_map, cx.world_info.rate),
                combat: with_gateway_indexes(combats.read(record as u16), name_map),
                source: UpdateSource { generation: state.generation, region, space, epoch },
            };
            // Look again, because the NPC may have been added earlier in this frame.
            match found.or_else(|| self.scene.entities.find(entity_update.id)) {
                Some(key) => self.scene.update(key, entity_update, is_consecutive, cx.now),
                None => _ = self.scene.add(entity_update, cx.now),
            }
            if state.health <= 0.0 {
                found_dead(cx, &mut self.scene, &state);
            }
        }
        self.set_sources(frame);
        for view in &frame.views {
            let Some(watch) = self.watches.get_mut(&view.watch).filter(|watch| watch.region == region) else {
                continue;
            };
            if !watch.apply(&mut self.scene, view, space, cx.now) {
                self.routing.resync(cx, frame);
            }
            let mut add_transit = |npc| self.in_transit.add(watch.viewer, npc, region, cx.now);
            view.handed_off.iter().for_each(|&id| add_transit(EntityId::Npc(NpcId(id))));
            // A new owner's keyframe does not say which missing NPCs were handed off, so treat them all as in
            // transit.
            if watch.epoch.replace(frame.epoch).is_some_and(|epoch| epoch != frame.epoch) {
                let lingering = self.scene.lingering_in(watch.viewer);
                lingering.filter(|entity| entity.region == region).for_each(|it| add_transit(it.id()));
            }
        }
        self.scene.drop_lingering_displaced(cx.now);
        true
    }

    fn set_sources(&mut self, frame: &RegionFrame) {
        let spawners: Vec<_> = frame.spawners.iter().cloned().map(Arc::new).collect();
        for &bus::NpcSource { npc, spawner, own_health } in &frame.sources {
            if let Some(key) = self.scene.entities.find(EntityId::Npc(NpcId(npc))) {
                let spawner =
                    (spawner as usize).checked_sub(1).and_then(|index| spawners.get(index)).cloned();
                self.scene.set_source(key, NpcSource { spawner, own_health });
            }
        }
    }
}

impl Watch {
    fn release_all(&mut self, scene: &mut Scene, now: Tick) {
        if std::mem::take(&mut self.held) > 0 {
            scene.release_all(self.viewer, self.reason, now);
        }
    }

    /// Applies a region's changes to this watch. Returns false if `view` names an NPC that no frame has described.
    fn apply(&mut self, scene: &mut Scene, view: &View, space: SpaceId, now: Tick) -> bool {
        let find = |scene: &Scene, id: u64| scene.entities.find(EntityId::Npc(NpcId(id)));
        if view.keyframe {
            // The NPCs that the keyframe lists are held again below, before they can leave the view.
            self.release_all(scene, now);
            self.offered = 0;
        }
        self.offered = (self.offered + view.entered.len()).saturating_sub(view.left.len());
        for &id in &view.left {
            if let Some(entity) = find(scene, id) {
                self.held -= usize::from(scene.release(self.viewer, self.reason, entity, now));
            }
        }
        for &id in &view.gone {
            scene.displaced.extend(find(scene, id));
        }
        let mut knew_all = true;
        for &id in &view.entered {
            match find(scene, id) {
                Some(entity) if scene.entities[entity].space != space => {}
                Some(entity) if self.kind != ViewKind::Client && scene.entities.source(entity).is_none() => {
                    knew_all = false
                }
                Some(entity) => {
                    self.held += usize::from(scene.hold(self.viewer, self.reason, entity).is_some())
                }
                None => knew_all = false,
            }
        }
        self.has_keyframe |= view.keyframe && knew_all;
        knew_all
    }
}

/// The NPCs that a frame describes, followed by the NPCs that enter and leave its views.
pub fn named_in(frame: &RegionFrame) -> impl Iterator<Item = EntityId> {
    let in_views = frame.views.iter().flat_map(|view| view.entered.iter().chain(&view.left)).copied();
    NpcState::unpack(&frame.npcs).map(|state| state.id).chain(in_views).map(|id| EntityId::Npc(NpcId(id)))
}

#[inline]
fn replicated_state(
    state: &NpcState,
    frame: &RegionFrame,
    name_map: &NameMap,
    rate: TickRate,
) -> ReplicatedState {
    let sent = usize::from(state.blackboard).checked_sub(1).and_then(|index| frame.blackboards.get(index));
    ReplicatedState {
        animation: gateway_index(&name_map.actions, state.animation),
        archetype: gateway_index(&name_map.archetypes, state.archetype),
        ..state.replicated_state(rate, sent.map(|sent| blackboard(sent, &name_map.facts)))
    }
}

#[inline]
fn with_gateway_indexes(mut combat: ReplicatedCombat, name_map: &NameMap) -> ReplicatedCombat {
    combat.telegraphs.iter_mut().for_each(|it| it.action = gateway_index(&name_map.actions, it.action));
    combat.modifiers.iter_mut().for_each(|it| it.modifier = gateway_index(&name_map.modifiers, it.modifier));
    combat
}

#[inline]
fn gateway_index(indexes: &[u16], index: u16) -> u16 {
    indexes.get(usize::from(index)).copied().unwrap_or(0)
}

/// Converts a blackboard for clients, omitting any fact that would make a client drop the whole snapshot.
fn blackboard(sent: &bus::Blackboard, indexes: &[u16]) -> Arc<Blackboard> {
    let facts = sent.facts.iter().take(MAX_PUBLIC_FACTS).filter_map(|fact| {
        let value = match fact.value? {
            Value::Flag(flag) => FactValue::Flag(flag),
            Value::Number(number) => number.is_finite().then_some(FactValue::Number(number))?,
            Value::Player(id) => FactValue::Player((id != 0).then_some(PlayerId(id))),
        };
        Some(Fact { index: *indexes.get(fact.index as usize)?, value })
    });
    Arc::new(Blackboard { plan_generation: sent.plan_generation, facts: facts.collect() })
}
