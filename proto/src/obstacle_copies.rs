//! A subscriber's copy of some regions' obstacles. Regions keep one of their neighbours', and gateways one of each space.

use std::collections::{BTreeMap, BTreeSet};

use throng_spatial::{RegionId, Tick, TickRate};

use crate::bus::{ObstacleArea, ObstaclePage, obstacle_queries::Query};
use crate::log::PlacedObstacle;

/// How often a subscription is renewed, which also repairs a lost page.
const RENEW_S: f32 = 1.0;
/// How often a query is repeated until the region's obstacles have all arrived.
const RETRY_S: f32 = 0.2;

/// How far the copy of one region's obstacles has got.
#[derive(Default)]
struct Source {
    epoch: u64,
    revision: u64,
    /// See [`Query::started_at`].
    started_at: u64,
    /// Whether the copy has reached the region's latest revision since it last started from revision 0.
    is_complete: bool,
    confirmed: BTreeSet<u64>,
    /// The obstacles from before that start. Those that the region does not send again are gone.
    unconfirmed: BTreeSet<u64>,
    query_at: Tick,
}

/// Send [`Self::due_queries`] on every tick, and pass the replies to [`Self::handle_page`]. Pages may be lost, repeated
/// or reordered.
pub struct ObstacleCopies {
    area: Option<ObstacleArea>,
    sources: BTreeMap<RegionId, Source>,
    /// By id, each with its owner.
    copies: BTreeMap<u64, (RegionId, PlacedObstacle)>,
}

impl ObstacleCopies {
    /// Follows the obstacles of `regions` that overlap `area`. The `known` obstacles stand until their owners answer.
    pub fn new(
        area: Option<ObstacleArea>,
        regions: impl IntoIterator<Item = RegionId>,
        known: impl IntoIterator<Item = (RegionId, PlacedObstacle)>,
    ) -> ObstacleCopies {
        let mut sources: BTreeMap<_, _> = regions.into_iter().map(|id| (id, Source::default())).collect();
        let mut copies = BTreeMap::new();
        for (owner, placed) in known {
            sources.entry(owner).or_default().unconfirmed.insert(placed.id());
            copies.insert(placed.id(), (owner, placed));
        }
        ObstacleCopies { area, sources, copies }
    }

    pub fn area(&self) -> Option<ObstacleArea> {
        self.area
    }

    pub fn get(&self, id: u64) -> Option<(RegionId, PlacedObstacle)> {
        self.copies.get(&id).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (RegionId, PlacedObstacle)> {
        self.copies.values().copied()
    }

    /// The highest epoch in which `region` has answered, or 0.
    pub fn epoch_of(&self, region: RegionId) -> u64 {
        self.sources.get(&region).map_or(0, |source| source.epoch)
    }

    pub fn is_complete(&self) -> bool {
        self.sources.values().all(|source| source.is_complete)
    }

    pub fn due_queries(&mut self, now: Tick, rate: TickRate) -> impl Iterator<Item = Query> {
        self.sources.iter_mut().filter(move |(_, source)| now >= source.query_at).map(move |(id, source)| {
            source.query_at = now.after(rate.ticks(if source.is_complete { RENEW_S } else { RETRY_S }));
            let Source { epoch, revision, started_at, .. } = *source;
            Query { region: id.0, epoch, revision, started_at }
        })
    }

    /// Returns the ids of the obstacles that the page has added, changed or removed.
    pub fn handle_page(&mut self, page: &ObstaclePage) -> Vec<u64> {
        let (region, mut changed) = (RegionId(page.region), Vec::new());
        let Some(source) = self.sources.get_mut(&region).filter(|_| page.area == self.area) else {
            return changed;
        };
        if !source.accept(page) {
            return changed;
        }
        for placed in &page.placed {
            let (id, copy) = (placed.id(), (region, *placed));
            source.unconfirmed.remove(&id);
            source.confirmed.insert(id);
            // An obstacle that is moving between regions may arrive from its new owner before the old one has lost it.
            let is_replaced = |held: &(RegionId, PlacedObstacle)| {
                *held != copy && (held.0 == region || held.1.placement < placed.placement)
            };
            if self.copies.get(&id).is_none_or(is_replaced) {
                self.copies.insert(id, copy);
                changed.push(id);
            }
        }
        let missing =
            if source.is_complete { std::mem::take(&mut source.unconfirmed) } else { BTreeSet::new() };
        for id in page.removed.iter().copied().chain(missing) {
            source.confirmed.remove(&id);
            if self.copies.get(&id).is_some_and(|(owner, _)| *owner == region) {
                self.copies.remove(&id);
                changed.push(id);
            }
        }
        changed
    }
}

impl Source {
    /// Moves on to the end of the page. Returns false if the page is out of date, or follows a page that was lost.
    fn accept(&mut self, page: &ObstaclePage) -> bool {
        if page.epoch < self.epoch {
            return false;
        } else if page.epoch > self.epoch || page.forgotten > self.revision.max(self.started_at) {
            (self.epoch, self.revision, self.started_at, self.is_complete) =
                (page.epoch, 0, page.head, false);
            self.unconfirmed.append(&mut self.confirmed);
        }
        if page.through < self.revision || page.head < self.started_at {
            return false;
        } else if page.after > self.revision {
            self.query_at = Tick(0);
            return false;
        }
        self.revision = page.through;
        if page.through < page.head {
            self.query_at = Tick(0);
        } else {
            self.is_complete = true;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::game::Obstacle;

    #[test]
    fn page_that_follows_a_lost_page_is_refused_and_the_lost_changes_are_asked_for() {
        let page = |after, through, id| {
            let placed = vec![PlacedObstacle {
                obstacle: Some(Obstacle { id, ..Obstacle::default() }),
                placement: 1,
                command: 1,
            }];
            ObstaclePage { epoch: 1, after, through, head: through, placed, ..ObstaclePage::default() }
        };
        let (mut copies, rate) = (ObstacleCopies::new(None, [RegionId(0)], []), TickRate::new(10).unwrap());
        assert_eq!(copies.handle_page(&page(0, 1, 7)), [7]);
        assert_eq!(copies.due_queries(Tick(1), rate).count(), 1);
        assert_eq!(copies.handle_page(&page(2, 3, 9)), [0; 0]);
        assert_eq!(Vec::from_iter(copies.due_queries(Tick(2), rate).map(|query| query.revision)), [1]);
    }
}
