//! Everything that a region knows of obstacles. It is kept apart from the NPCs, so that a dormant region stores and serves
//! obstacles without waking.
//!
//! A command goes to its space's [`index`], which delivers each change to the region that contains the obstacle's centre.
//! That region stores the change among its [`own`] obstacles, and its [`publisher`] then tells gateways and the
//! [`neighbours`].

mod deliveries;
mod hit_dedup;
mod index;
mod neighbours;
mod own;
mod publisher;

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::bus::commands::RoutedCommand;
use throng_proto::bus::{
    ObstacleArea, ObstacleHits, ObstacleOffer, ObstaclePage, ObstaclesAccepted, envelope::Body,
    obstacle_hits::Hit, obstacle_queries::Query,
};
use throng_proto::log::{Changes, ObstacleRecord, PlacedObstacle};
use throng_proto::{Address, batches};
use throng_sim::{Input, Simulation};
use throng_spatial::{RegionId, RegionShape, Tick};

use self::hit_dedup::HitDedup;
use self::index::ObstacleIndex;
use self::neighbours::NeighbourObstacles;
pub use self::neighbours::STORED_COPIES_M;
use self::own::OwnObstacles;
use self::publisher::Publisher;
use super::event_outbox::EventOutbox;
use crate::effects::Context;
use crate::log::{StoredIndex, StoredObstacles};

/// NPCs that have just been loaded wait at most this long for the neighbours' obstacles. After that they make do with
/// the stored copies, so that a region that is down does not stop its neighbours.
const NEIGHBOUR_WAIT_S: f32 = 1.0;

pub struct RegionObstacles {
    shape: RegionShape,
    epoch: u64,
    /// Whether the space is known to have had obstacles. Until then the region asks its neighbours for none.
    is_in_use: bool,
    /// Only in the first region of a space, from its first command on.
    index: Option<ObstacleIndex>,
    own: OwnObstacles,
    publisher: Publisher,
    neighbours: NeighbourObstacles,
    hit_dedup: HitDedup,
    /// The ids whose changes the simulation lacks.
    unapplied: BTreeSet<u64>,
    /// How many more ticks the NPCs may wait for the neighbours' obstacles.
    wait_ticks: u32,
}

impl RegionObstacles {
    /// `stored` is `None` if the log has nothing about obstacles.
    pub fn restore(
        cx: &mut Context,
        shape: RegionShape,
        epoch: u64,
        stored: Option<StoredObstacles>,
    ) -> RegionObstacles {
        let is_in_use = stored.is_some();
        let StoredObstacles { placed, taken, copies, index } = stored.unwrap_or_default();
        cx.effects.obstacle_spaces.extend(is_in_use.then_some(shape.space));
        RegionObstacles {
            shape,
            epoch,
            is_in_use,
            index: index.map(|index| ObstacleIndex::restore(shape, index)),
            publisher: Publisher::new(cx, shape.id, epoch, &placed),
            own: OwnObstacles::restore(shape, placed, taken),
            neighbours: NeighbourObstacles::restore(shape, copies),
            hit_dedup: HitDedup::default(),
            unapplied: BTreeSet::new(),
            wait_ticks: 0,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.is_in_use
    }

    /// Records that the space has obstacles, and tells the node if that is new.
    pub fn start_using(&mut self, cx: &mut Context) {
        if !std::mem::replace(&mut self.is_in_use, true) {
            cx.effects.obstacle_spaces.push(self.shape.space);
        }
    }

    pub fn handle_command(&mut self, cx: &mut Context, gateway: u64, routed: &RoutedCommand) {
        if cx.world.regions.first_in(self.shape.space) == Some(self.shape.id) {
            self.start_using(cx);
            let index =
                self.index.get_or_insert_with(|| ObstacleIndex::restore(self.shape, StoredIndex::default()));
            index.handle_command(cx, gateway, routed);
        }
    }

    pub fn handle_accepted(&mut self, cx: &mut Context, message: &ObstaclesAccepted) {
        self.index.iter_mut().for_each(|index| index.handle_accepted(cx, message));
    }

    pub fn handle_offer(&mut self, cx: &mut Context, offer: &ObstacleOffer, events: &mut EventOutbox) {
        self.start_using(cx);
        self.own.handle_offer(cx, offer, events);
    }

    pub fn handle_query(
        &mut self,
        cx: &mut Context,
        subscriber: (Address, Option<ObstacleArea>),
        query: &Query,
    ) {
        self.publisher.handle_query(cx, self.own.stored(), subscriber, query);
    }

    pub fn handle_page(&mut self, cx: &Context, page: &ObstaclePage) {
        self.unapplied.extend(self.neighbours.handle_page(cx, page));
    }

    pub fn handle_hits(&mut self, cx: &Context, message: &ObstacleHits, events: &mut EventOutbox) {
        if self.hit_dedup.is_new(cx, self.epoch, message) {
            message.hits.iter().for_each(|hit| self.own.apply_hit(Tick(message.tick), hit, events));
        }
    }

    /// Passes one tick's hits by this region's NPCs to the obstacles' owners, filling in each hit's `placement`.
    pub fn route_hits(&mut self, cx: &mut Context, hits: Vec<Hit>, events: &mut EventOutbox) {
        let mut by_owner = BTreeMap::<RegionId, Vec<Hit>>::new();
        for hit in hits {
            let Some((owner, PlacedObstacle { placement, .. })) = self.find(hit.obstacle) else { continue };
            let hit = Hit { placement, ..hit };
            if owner == self.shape.id {
                self.own.apply_hit(cx.now, &hit, events);
            } else {
                by_owner.entry(owner).or_default().push(hit);
            }
        }
        for (to, hits) in by_owner {
            // A tick has only one message, which holds thousands of hits.
            let hits = batches(hits, |hit| 4 + hit.encoded_len()).next().unwrap_or_default();
            let (from, epoch, to_epoch) = (self.shape.id.0, self.epoch, self.neighbours.epoch_of(to));
            let message = ObstacleHits { from, epoch, tick: cx.now.0, to: to.0, to_epoch, hits };
            cx.send(Address::Region(to), Body::ObstacleHits(message));
        }
    }

    /// The obstacle that this region's NPCs are to see under an id, and its owner.
    fn find(&self, id: u64) -> Option<(RegionId, PlacedObstacle)> {
        let own = self.own.stored().get(&id).map(|&placed| (self.shape.id, placed));
        own.into_iter().chain(self.neighbours.get(id)).max_by_key(|(_, placed)| placed.placement)
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, events: &EventOutbox) {
        self.index.iter_mut().for_each(|index| index.handle_timeout(cx));
        self.own.handle_timeout(cx, events);
        self.publisher.forget_old_removals(cx.now);
    }

    /// Keeps up the copies of the obstacles within `range_m` of the region's NPCs, which are in memory. Returns whether
    /// the NPCs must still wait for those copies.
    pub fn follow_neighbours(&mut self, cx: &mut Context, overhang_m: f32, range_m: f32) -> bool {
        self.neighbours.follow(cx, overhang_m, range_m);
        self.wait_ticks = if self.neighbours.is_complete() { 0 } else { self.wait_ticks.saturating_sub(1) };
        self.wait_ticks > 0
    }

    /// Makes NPCs that have come from the log wait for the neighbours' obstacles.
    pub fn begin_wait(&mut self, cx: &Context) {
        self.wait_ticks = 1 + cx.world.rules.rate.ticks(NEIGHBOUR_WAIT_S);
    }

    /// Frees what only NPCs in memory need. Call it on every tick of a dormant region.
    pub fn rest(&mut self) {
        self.neighbours.unsubscribe();
        self.unapplied.clear();
    }

    /// Gives every obstacle to a new simulation.
    pub fn apply_all(&mut self, now: Tick, sim: &mut Simulation) {
        let copies = self.neighbours.all().into_iter().map(|(_, placed)| placed.id());
        self.unapplied = self.own.stored().keys().copied().chain(copies).collect();
        self.apply_changes(now, sim);
    }

    /// Gives the simulation the changes that it lacks. Returns whether any changed more than an obstacle's health.
    pub fn apply_changes(&mut self, now: Tick, sim: &mut Simulation) -> bool {
        if self.unapplied.is_empty() {
            return false;
        }
        let (mut set, mut removed, revision) = (Vec::new(), Vec::new(), sim.terrain().revision());
        for id in std::mem::take(&mut self.unapplied) {
            match self.find(id).and_then(|(_, placed)| placed.standing()) {
                Some(obstacle) => set.push(obstacle),
                None => removed.push(id),
            }
        }
        sim.apply(now, Input::Obstacles { set: &set, removed: &removed });
        sim.terrain().revision() != revision
    }

    pub fn has_pending(&self) -> bool {
        self.own.has_pending()
            || self.neighbours.has_pending()
            || self.index.as_ref().is_some_and(ObstacleIndex::has_pending)
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        let has_changes = self.has_pending() || is_checkpoint && self.is_in_use;
        let index = self.index.as_mut().and_then(|index| index.write(is_checkpoint));
        let mut record = ObstacleRecord { index, ..ObstacleRecord::default() };
        self.own.write(&mut record, is_checkpoint);
        self.neighbours.write(&mut record, is_checkpoint);
        changes.obstacles = (has_changes || record.index.is_some()).then_some(record);
    }

    pub fn commit(&mut self, cx: &mut Context) {
        let changed = self.own.commit(cx);
        if !changed.is_empty() {
            self.publisher.publish(cx, self.own.stored(), changed.iter().copied());
            self.unapplied.extend(changed);
        }
        self.index.iter_mut().for_each(|index| index.commit(cx));
    }
}
