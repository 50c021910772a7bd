//! Sends a region's stored obstacles to the neighbours and gateways that have subscribed to them.
//!
//! Each change gives its obstacle the next revision. A subscriber says which revision it has, and is sent the obstacles
//! with later revisions, so one rule serves a first copy, a lost message and each new change.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use rustc_hash::FxHashMap;
use throng_proto::Address;
use throng_proto::bus::{ObstacleArea, ObstaclePage, envelope::Body, obstacle_queries::Query};
use throng_proto::log::PlacedObstacle;
use throng_spatial::{Rect, RegionId, Tick};

use crate::effects::Context;

/// The most obstacles in a page, which keeps the page within the bus's limit.
const PAGE_OBSTACLES: usize = 4096;
/// A subscription ends unless it is renewed within this time.
const SUBSCRIPTION_S: f32 = 3.5;
/// A removal is remembered for this long. A subscriber that is further behind starts again.
const KEEP_REMOVAL_S: f32 = 30.0;

type Stored = BTreeMap<u64, PlacedObstacle>;

struct Subscriber {
    area: Option<ObstacleArea>,
    /// The end of the last page that was sent.
    revision: u64,
    /// That page reached the latest revision, so new changes are sent unasked.
    is_current: bool,
    ends_at: Tick,
}

pub struct Publisher {
    region: RegionId,
    epoch: u64,
    head: u64,
    /// Each obstacle's id, by the revision of its last change. Includes recent removals.
    ids: BTreeMap<u64, u64>,
    /// By id: that revision, and a rectangle around every place where the obstacle has stood.
    changes: FxHashMap<u64, (u64, Rect)>,
    /// The revisions of recent removals, each with the tick at which it is forgotten.
    removals: VecDeque<(u64, Tick)>,
    forgotten: u64,
    subscribers: BTreeMap<Address, Subscriber>,
}

impl Publisher {
    pub fn new(cx: &mut Context, region: RegionId, epoch: u64, stored: &Stored) -> Publisher {
        let (ids, changes, removals, subscribers) = Default::default();
        let mut publisher =
            Publisher { region, epoch, head: 0, ids, changes, removals, forgotten: 0, subscribers };
        publisher.publish(cx, stored, stored.keys().copied());
        publisher
    }

    /// Records that the obstacles with these ids have changed in `stored`, and tells the subscribers that this concerns.
    pub fn publish(&mut self, cx: &mut Context, stored: &Stored, changed: impl IntoIterator<Item = u64>) {
        for id in changed {
            self.head += 1;
            let bounds = bounds_of(stored.get(&id));
            let (revision, extent) = self.changes.entry(id).or_insert((0, Rect::EMPTY));
            self.ids.remove(&std::mem::replace(revision, self.head));
            self.ids.insert(self.head, id);
            match bounds {
                Some(bounds) => *extent = extent.union(bounds),
                None => self.removals.push_back((self.head, cx.after(KEEP_REMOVAL_S))),
            }
        }
        let mut subscribers = std::mem::take(&mut self.subscribers);
        subscribers.retain(|_, subscriber| cx.now < subscriber.ends_at);
        for (&to, subscriber) in subscribers.iter_mut().filter(|(_, subscriber)| subscriber.is_current) {
            let page = self.page(stored, to, subscriber);
            if !(page.placed.is_empty() && page.removed.is_empty()) {
                subscriber.send(cx, to, page);
            }
        }
        self.subscribers = subscribers;
    }

    pub fn handle_query(
        &mut self,
        cx: &mut Context,
        stored: &Stored,
        (from, area): (Address, Option<ObstacleArea>),
        query: &Query,
    ) {
        let can_continue =
            query.epoch == self.epoch && query.revision.max(query.started_at) >= self.forgotten;
        let revision = if can_continue { query.revision } else { 0 };
        let mut subscriber =
            Subscriber { area, revision, is_current: true, ends_at: cx.after(SUBSCRIPTION_S) };
        if !can_continue || revision < self.head {
            let page = self.page(stored, from, &subscriber);
            subscriber.send(cx, from, page);
        }
        if self.subscribers.insert(from, subscriber).is_none() {
            self.subscribers.retain(|_, subscriber| cx.now < subscriber.ends_at);
        }
    }

    fn page(
        &self,
        stored: &Stored,
        to: Address,
        &Subscriber { area, revision: after, .. }: &Subscriber,
    ) -> ObstaclePage {
        let mut page = ObstaclePage {
            region: self.region.0,
            epoch: self.epoch,
            to: if let Address::Region(region) = to { Some(region.0) } else { None },
            area,
            after,
            through: self.head,
            head: self.head,
            forgotten: self.forgotten,
            ..ObstaclePage::default()
        };
        let is_wanted = |rect: Rect| area.is_none_or(|area| Rect::from(area).overlaps(rect));
        for (&revision, id) in self.ids.range((Bound::Excluded(after), Bound::Unbounded)) {
            if !is_wanted(self.changes[id].1) {
                continue;
            } else if page.placed.len() + page.removed.len() == PAGE_OBSTACLES {
                page.through = revision - 1;
                break;
            }
            match stored.get(id).filter(|&placed| bounds_of(Some(placed)).is_some_and(is_wanted)) {
                Some(&placed) => page.placed.push(placed),
                None => page.removed.push(*id),
            }
        }
        page
    }

    pub fn forget_old_removals(&mut self, now: Tick) {
        while let Some(&(revision, _)) = self.removals.front().filter(|(_, forget_at)| now >= *forget_at) {
            self.removals.pop_front();
            if let Some(id) = self.ids.remove(&revision) {
                self.changes.remove(&id);
                self.forgotten = revision;
            }
        }
    }
}

impl Subscriber {
    fn send(&mut self, cx: &mut Context, to: Address, page: ObstaclePage) {
        (self.revision, self.is_current) = (page.through, page.through == page.head);
        cx.send(to, Body::ObstaclePage(page));
    }
}

/// `None` if the obstacle is gone or has fallen.
fn bounds_of(placed: Option<&PlacedObstacle>) -> Option<Rect> {
    Some(placed?.standing()?.bounds())
}
