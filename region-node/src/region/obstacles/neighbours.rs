//! A region's copies of its neighbours' obstacles.
//!
//! A region whose NPCs are in memory subscribes to the obstacles around it. Its log also holds the copies that its NPCs
//! could walk into, so that a new owner knows those even while the neighbour is down.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::bus::{ObstaclePage, ObstacleQueries, envelope::Body};
use throng_proto::log::{ObstacleCopy, ObstacleRecord, PlacedObstacle};
use throng_proto::{Address, ObstacleCopies, game};
use throng_spatial::{Obstacle, Rect, RegionId, RegionShape};

use crate::effects::Context;

/// Copies are stored out to this far beyond where the region's NPCs may stand.
pub const STORED_COPIES_M: f32 = 32.0;

pub struct NeighbourObstacles {
    shape: RegionShape,
    /// `None` while the region is dormant.
    subscription: Option<ObstacleCopies>,
    /// The greatest overhang since the subscription began. A change of area starts the copy again, so it never shrinks.
    overhang_m: f32,
    /// The copies that are in the log, or in `unwritten`.
    stored: BTreeMap<u64, ObstacleCopy>,
    unwritten: BTreeSet<u64>,
}

impl NeighbourObstacles {
    pub fn restore(shape: RegionShape, stored: BTreeMap<u64, ObstacleCopy>) -> NeighbourObstacles {
        NeighbourObstacles { shape, subscription: None, overhang_m: 0.0, stored, unwritten: BTreeSet::new() }
    }

    /// An obstacle's owner and its copy.
    pub fn get(&self, id: u64) -> Option<(RegionId, PlacedObstacle)> {
        match &self.subscription {
            Some(subscription) => subscription.get(id),
            None => self.stored.get(&id).map(split),
        }
    }

    pub fn all(&self) -> Vec<(RegionId, PlacedObstacle)> {
        match &self.subscription {
            Some(subscription) => subscription.iter().collect(),
            None => self.stored.values().map(split).collect(),
        }
    }

    pub fn epoch_of(&self, owner: RegionId) -> u64 {
        self.subscription.as_ref().map_or(0, |subscription| subscription.epoch_of(owner))
    }

    pub fn is_complete(&self) -> bool {
        self.subscription.as_ref().is_some_and(ObstacleCopies::is_complete)
    }

    /// Keeps up the subscription to the obstacles within `range_m` of where the region's NPCs may stand.
    pub fn follow(&mut self, cx: &mut Context, overhang_m: f32, range_m: f32) {
        let RegionShape { id, space, .. } = self.shape;
        self.overhang_m = self.overhang_m.max(overhang_m);
        let area = self.extent(cx).padded(range_m.max(STORED_COPIES_M));
        if self.subscription.as_ref().is_none_or(|it| it.area() != Some(area.into())) {
            let owners = cx.world.regions.overlapping(space, area.padded(Obstacle::MAX_EXTENT_M));
            let owners = owners.filter(|&owner| owner != id);
            self.subscription = Some(ObstacleCopies::new(Some(area.into()), owners, self.all()));
            self.all().into_iter().for_each(|(_, placed)| self.store_if_near(cx, placed.id()));
        }
        let (now, rate) = (cx.now, cx.world.rules.rate);
        for query in self.subscription.iter_mut().flat_map(|it| it.due_queries(now, rate)) {
            let queries = ObstacleQueries { from: Some(id.0), area: Some(area.into()), queries: vec![query] };
            cx.send(Address::Region(RegionId(query.region)), Body::ObstacleQueries(queries));
        }
    }

    /// Frees the copies that are not stored.
    pub fn unsubscribe(&mut self) {
        (self.subscription, self.overhang_m) = (None, 0.0);
    }

    /// Where the region's NPCs may stand.
    fn extent(&self, cx: &Context) -> Rect {
        self.shape.rect.padded(cx.world.border_margin_m + self.overhang_m)
    }

    /// Returns the ids whose copies have changed.
    pub fn handle_page(&mut self, cx: &Context, page: &ObstaclePage) -> Vec<u64> {
        let changed = self.subscription.as_mut().map(|it| it.handle_page(page)).unwrap_or_default();
        changed.iter().for_each(|&id| self.store_if_near(cx, id));
        changed
    }

    /// Brings the stored copy of one obstacle up to date. A change of health alone is not worth an append.
    fn store_if_near(&mut self, cx: &Context, id: u64) {
        let near = self.extent(cx).padded(STORED_COPIES_M);
        let wanted =
            self.get(id).filter(|(_, it)| it.standing().is_some_and(|it| it.bounds().overlaps(near)));
        let outline = |(owner, placed): (RegionId, PlacedObstacle)| {
            (owner, placed.placement, placed.obstacle.map(|it| game::Obstacle { health: None, ..it }))
        };
        if wanted.map(outline) != self.stored.get(&id).map(split).map(outline) {
            self.unwritten.insert(id);
        }
        _ = match wanted {
            Some((owner, placed)) => {
                self.stored.insert(id, ObstacleCopy { owner: owner.0, placed: Some(placed) })
            }
            None => self.stored.remove(&id),
        };
    }

    pub fn has_pending(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub fn write(&mut self, record: &mut ObstacleRecord, is_checkpoint: bool) {
        let unwritten = std::mem::take(&mut self.unwritten);
        if is_checkpoint {
            return record.copies.extend(self.stored.values());
        }
        for id in unwritten {
            match self.stored.get(&id) {
                Some(&copy) => record.copies.push(copy),
                None => record.removed_copies.push(id),
            }
        }
    }
}

fn split(copy: &ObstacleCopy) -> (RegionId, PlacedObstacle) {
    (RegionId(copy.owner), copy.placed.unwrap_or_default())
}
