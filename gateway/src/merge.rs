//! Watches: each viewer's interest in each region near it. Merging their frames gives one view with no borders.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use throng_proto::bus::region_frame::View;
use throng_proto::bus::{self, RegionFrame, blackboard::fact::Value};
use throng_proto::packed::{NpcState, Packed, WatchState};
use throng_spatial::{NpcId, PlayerId, Rect, RegionId, SpaceId, Tick, TickRate, Vec3, ViewMargins};
use throng_wire::{Blackboard, EntityId, Fact, FactValue, MAX_PUBLIC_FACTS};

use crate::atlas::{Accepted, Atlas, Route};
use crate::effects::Context;
use crate::in_transit::InTransit;
use crate::scene::{EntityKey, Holder, Looks, Scene, Source, ViewerKey, Word};
use crate::setting::Naming;
use crate::view_limit::ViewLimit;

/// A region puts no more NPCs than this in one view.
const MAX_HELD: usize = 8192;

/// Where a viewer looks from.
#[derive(Clone, Copy)]
pub struct Eye {
    pub space: SpaceId,
    pub position: Vec3,
}

/// What walls do to a view, in a world where they hide anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walls {
    Hide,
    /// For a game server's own use.
    Ignored,
}

/// A viewer, and its watch on each region near it.
pub struct Lookout {
    pub viewer: ViewerKey,
    walls: Walls,
    route: Route,
    watches: SmallVec<[(RegionId, Holder, u64); 4]>,
    last_holder: Holder,
    /// `None` until the view has been full.
    limit: Option<Box<ViewLimit>>,
}

struct Watch {
    viewer: ViewerKey,
    region: RegionId,
    holder: Holder,
    /// How many NPCs the region says are in view. Those that were put out of it for changing space still count.
    held: usize,
    /// How many it has in the box, whether or not the view had room for them.
    offered: usize,
    has_keyframe: bool,
    /// That of the region's last view for this watch.
    epoch: Option<u64>,
}

/// The scene, and what feeds it NPCs.
pub struct Merge {
    pub scene: Scene,
    pub atlas: Atlas,
    watches: FxHashMap<u64, Watch>,
    last_watch: u64,
    in_transit: InTransit,
    /// Working space: the entities that a frame names.
    found: Vec<Option<EntityKey>>,
}

impl Merge {
    pub fn new(scene: Scene, atlas: Atlas, rate: TickRate) -> Merge {
        let in_transit = InTransit::new(rate);
        Merge { scene, atlas, watches: FxHashMap::default(), last_watch: 0, in_transit, found: Vec::new() }
    }

    pub fn open(&mut self, walls: Walls) -> Lookout {
        let (route, watches, last_holder) = Default::default();
        Lookout { viewer: self.scene.add_viewer(), walls, route, watches, last_holder, limit: None }
    }

    pub fn close(&mut self, lookout: &Lookout, now: Tick) {
        lookout.watches.iter().for_each(|(.., id)| _ = self.watches.remove(id));
        self.in_transit.forget(lookout.viewer);
        self.scene.remove_viewer(lookout.viewer, now);
    }

    /// Asks the regions near a box for what is in it. Call it on every tick.
    pub fn look(&mut self, lookout: &mut Lookout, cx: &Context, eye: Eye, wanted_m: f32) {
        let is_full = self.scene.is_full(lookout.viewer);
        let (now, half_width_m) =
            (cx.now, if is_full { self.limit(lookout, cx, wanted_m) } else { wanted_m });
        let ViewMargins { enter_m, leave_m, .. } = ViewMargins::of(half_width_m);
        if self.atlas.steer(&mut lookout.route, eye.space, eye.position.truncate(), leave_m) {
            self.follow_route(lookout, now);
        }
        let (position, through_walls) = (eye.position.into(), lookout.walls == Walls::Ignored);
        for &(region, _, id) in &lookout.watches {
            if let Some(presence) = self.atlas.presence(region) {
                presence.watches.push(WatchState { id, position, half_width_m, through_walls });
            }
        }
        let last_frames = lookout.watches.iter().map(|&(region, ..)| self.atlas.last_frame_at(region));
        let area = Rect::around(eye.position.truncate(), enter_m);
        self.in_transit.keep_in_view(&mut self.scene, lookout.viewer, area, last_frames, now);
    }

    /// The half-width to ask for, for a view that has been full.
    fn limit(&mut self, lookout: &mut Lookout, cx: &Context, wanted_m: f32) -> f32 {
        let watches = lookout.watches.iter().map(|(.., id)| &self.watches[id]);
        let (held, offered) =
            watches.fold((0, 0), |sums, watch| (sums.0 + watch.held, sums.1 + watch.offered));
        let limit = lookout.limit.get_or_insert_default();
        let has_room = limit.review(cx.now, cx.setting.rate, wanted_m, offered);
        let half_width_m = limit.apply(wanted_m);
        if has_room && held < offered {
            // Regions name an NPC only as it enters, so those that found no slot have to be named again.
            self.start_over(lookout, cx.now);
        }
        half_width_m
    }

    /// Drops every watch, so that after the next look each region has to speak afresh.
    pub fn start_over(&mut self, lookout: &mut Lookout, now: Tick) {
        lookout.route = Route::default();
        self.in_transit.forget(lookout.viewer);
        self.follow_route(lookout, now);
    }

    fn follow_route(&mut self, lookout: &mut Lookout, now: Tick) {
        let Lookout { viewer, route, watches, last_holder, .. } = lookout;
        watches.retain(|(region, _, id)| {
            let is_kept = route.regions.contains(region);
            if !is_kept && let Some(mut watch) = self.watches.remove(id) {
                watch.release_all(&mut self.scene, now);
            }
            is_kept
        });
        for &region in &route.regions {
            if watches.iter().all(|&(watched, ..)| watched != region) {
                *last_holder = last_holder.next();
                while watches.iter().any(|(_, holder, _)| holder == last_holder) {
                    *last_holder = last_holder.next();
                }
                self.last_watch += 1;
                watches.push((region, *last_holder, self.last_watch));
                let (viewer, holder) = (*viewer, *last_holder);
                let watch =
                    Watch { viewer, region, holder, held: 0, offered: 0, has_keyframe: false, epoch: None };
                self.watches.insert(self.last_watch, watch);
            }
        }
    }

    /// Whether every region near it has said what it sees there.
    pub fn has_heard_all(&self, lookout: &Lookout) -> bool {
        lookout.watches.iter().all(|(.., id)| self.watches[id].has_keyframe)
    }

    /// Whether there may be NPCs in its box for which its view has no room.
    pub fn is_full(&self, lookout: &Lookout) -> bool {
        self.scene.is_full(lookout.viewer)
            || lookout.watches.iter().any(|(.., id)| self.watches[id].held >= MAX_HELD)
    }

    pub fn prefetch(&self, frame: &RegionFrame) {
        named_in(frame).for_each(|id| self.scene.prefetch(id));
    }

    /// Takes in a frame, and passes `found_dead` each NPC that it shows dead. Returns false if the frame is stale.
    pub fn handle_frame(
        &mut self,
        cx: &mut Context,
        node: u64,
        frame: &RegionFrame,
        mut found_dead: impl FnMut(&mut Context, &mut Scene, &NpcState),
    ) -> bool {
        let Some(naming) = cx.setting.naming(frame.world_version) else { return false };
        let Some(Accepted { space, is_in_step }) = self.atlas.accept(cx, node, frame) else { return false };
        let (region, epoch) = (RegionId(frame.region), frame.epoch as u16);
        self.scene.find_all(named_in(frame), &mut self.found);
        for (state, found) in NpcState::unpack(&frame.npcs).zip(&self.found) {
            let word = Word {
                id: EntityId::Npc(NpcId(state.id)),
                life: state.life,
                looks: looks(&state, frame, naming, cx.setting.rate),
                source: Source { generation: state.generation, region, space, epoch },
            };
            // It may have been added earlier in this frame.
            match found.or_else(|| self.scene.find(word.id)) {
                Some(key) => self.scene.update(key, word, is_in_step, cx.now),
                None => _ = self.scene.add(word, cx.now),
            }
            if state.health <= 0.0 {
                found_dead(cx, &mut self.scene, &state);
            }
        }
        for view in &frame.views {
            let Some(watch) = self.watches.get_mut(&view.watch).filter(|watch| watch.region == region) else {
                continue;
            };
            if !watch.apply(&mut self.scene, view, space, cx.now) {
                self.atlas.resync(cx, frame);
            }
            let mut add_transit = |npc| self.in_transit.add(watch.viewer, npc, region, cx.now);
            view.handed_off.iter().for_each(|&id| add_transit(EntityId::Npc(NpcId(id))));
            // A new owner's keyframe does not say which of the NPCs that it lacks were handed off.
            if watch.epoch.replace(frame.epoch).is_some_and(|epoch| epoch != frame.epoch) {
                let lingering = self.scene.lingering_in(watch.viewer);
                lingering.filter(|entity| entity.region == region).for_each(|it| add_transit(it.id()));
            }
        }
        self.scene.lose_sight_of_displaced(cx.now);
        true
    }
}

impl Watch {
    fn release_all(&mut self, scene: &mut Scene, now: Tick) {
        if std::mem::take(&mut self.held) > 0 {
            scene.release_all(self.viewer, self.holder, now);
        }
    }

    /// Returns false if it names an NPC that no frame has described.
    fn apply(&mut self, scene: &mut Scene, view: &View, space: SpaceId, now: Tick) -> bool {
        let find = |scene: &Scene, id: u64| scene.find(EntityId::Npc(NpcId(id)));
        if view.keyframe {
            // Those that it lists are held again below, before they can leave.
            self.release_all(scene, now);
            self.offered = 0;
        }
        self.offered = (self.offered + view.entered.len()).saturating_sub(view.left.len());
        for &id in &view.left {
            if let Some(entity) = find(scene, id) {
                self.held -= usize::from(scene.release(self.viewer, self.holder, entity, now));
            }
        }
        for &id in &view.gone {
            scene.displaced.extend(find(scene, id));
        }
        let mut knew_all = true;
        for &id in &view.entered {
            match find(scene, id) {
                Some(entity) if scene.entity(entity).space != space => {}
                Some(entity) => {
                    self.held += usize::from(scene.hold(self.viewer, self.holder, entity).is_some())
                }
                None => knew_all = false,
            }
        }
        self.has_keyframe |= view.keyframe && knew_all;
        knew_all
    }
}

/// Those that it describes, and then those that enter and leave views.
fn named_in(frame: &RegionFrame) -> impl Iterator<Item = EntityId> {
    let in_views = frame.views.iter().flat_map(|view| view.entered.iter().chain(&view.left)).copied();
    NpcState::unpack(&frame.npcs).map(|state| state.id).chain(in_views).map(|id| EntityId::Npc(NpcId(id)))
}

#[inline]
fn looks(state: &NpcState, frame: &RegionFrame, naming: &Naming, rate: TickRate) -> Looks {
    let ours = |places: &[u16], index: u16| places.get(usize::from(index)).copied().unwrap_or(0);
    let sent = usize::from(state.blackboard).checked_sub(1).and_then(|index| frame.blackboards.get(index));
    Looks {
        motion: state.motion.at_rate(rate),
        action_index: ours(&naming.actions, state.action),
        action_since: Tick(state.action_tick),
        health: state.health,
        archetype: ours(&naming.archetypes, state.archetype),
        blackboard: sent.map(|sent| blackboard(sent, &naming.facts)),
    }
}

/// Leaves out whatever would make a client drop the whole snapshot.
fn blackboard(sent: &bus::Blackboard, places: &[u16]) -> Arc<Blackboard> {
    let facts = sent.facts.iter().take(MAX_PUBLIC_FACTS).filter_map(|fact| {
        let value = match fact.value? {
            Value::Flag(flag) => FactValue::Flag(flag),
            Value::Number(number) => number.is_finite().then_some(FactValue::Number(number))?,
            Value::Player(id) => FactValue::Player((id != 0).then_some(PlayerId(id))),
        };
        Some(Fact { index: *places.get(fact.index as usize)?, value })
    });
    Arc::new(Blackboard { plan_generation: sent.plan_generation, facts: facts.collect() })
}
