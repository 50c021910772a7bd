//! A terrain's obstacles, by id and by place.

use glam::{DVec2, IVec2};
use throng_spatial::{Obstacle, Rect, Vec2};

use super::outline::{Outline, SEAM_M, overlap, slab};
use super::sharded::ShardedMap;

const BUCKET_M: f32 = 16.0;

#[derive(Clone)]
pub(crate) struct ObstacleIndex {
    by_id: ShardedMap<u64, Obstacle>,
    /// For each square of [`BUCKET_M`] that is not empty, the obstacles whose bounds overlap it, sorted by id.
    buckets: ShardedMap<IVec2, Vec<Outline>>,
    count: usize,
    /// Contains every obstacle, so that a long line is followed only where there may be any. It never shrinks.
    extent: Rect,
}

fn bucket_at(point: Vec2) -> IVec2 {
    (point / BUCKET_M).floor().as_ivec2()
}

/// The points from `low` to `high`, row by row.
pub(crate) fn points_between(low: IVec2, high: IVec2) -> impl Iterator<Item = IVec2> {
    (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
}

fn buckets_of(rect: Rect) -> impl Iterator<Item = IVec2> {
    points_between(bucket_at(rect.min), bucket_at(rect.max))
}

impl ObstacleIndex {
    pub fn new() -> ObstacleIndex {
        ObstacleIndex { by_id: ShardedMap::new(), buckets: ShardedMap::new(), count: 0, extent: Rect::EMPTY }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn get(&self, id: u64) -> Option<&Obstacle> {
        self.by_id.get(id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Obstacle> {
        self.by_id.values()
    }

    /// Adds an obstacle whose id is not in use.
    pub fn insert(&mut self, obstacle: Obstacle) {
        let outline = Outline::new(&obstacle);
        for key in buckets_of(outline.bounds) {
            let bucket = self.buckets.shard_mut(key).entry(key).or_default();
            bucket.insert(bucket.partition_point(|it| it.id < outline.id), outline);
        }
        self.by_id.shard_mut(obstacle.id).insert(obstacle.id, obstacle);
        self.extent = self.extent.union(outline.bounds);
        self.count += 1;
    }

    /// Replaces an obstacle by one that differs only in the amount of its health.
    pub fn update_health(&mut self, obstacle: Obstacle) {
        self.by_id.shard_mut(obstacle.id).insert(obstacle.id, obstacle);
    }

    pub fn remove(&mut self, id: u64) {
        let Some(obstacle) = self.by_id.shard_mut(id).remove(&id) else { return };
        for key in buckets_of(obstacle.bounds()) {
            let shard = self.buckets.shard_mut(key);
            let bucket = shard.entry(key).or_default();
            bucket.retain(|it| it.id != id);
            if bucket.is_empty() {
                shard.remove(&key);
            }
        }
        self.count -= 1;
    }

    /// Calls `visit` once for each obstacle whose bounds overlap `rect`.
    pub fn for_each_in<'a>(&'a self, rect: Rect, mut visit: impl FnMut(&'a Outline)) {
        if !rect.overlaps(self.extent) {
            return;
        }
        let rect = Rect::new(self.extent.clamp(rect.min), self.extent.clamp(rect.max));
        let (low, high) = (bucket_at(rect.min), bucket_at(rect.max));
        if (high - low + 1).as_dvec2().element_product() > 16.0 + self.count as f64 {
            let in_bucket = |obstacle: &Obstacle| {
                let bucket = self.buckets.get(bucket_at(obstacle.bounds().min))?;
                bucket.get(bucket.partition_point(|it| it.id < obstacle.id))
            };
            return self.all().filter_map(in_bucket).filter(|it| it.bounds.overlaps(rect)).for_each(visit);
        }
        for key in points_between(low, high) {
            for outline in self.buckets.get(key).into_iter().flatten() {
                if outline.bounds.overlaps(rect) && bucket_at(outline.bounds.min).max(low) == key {
                    visit(outline);
                }
            }
        }
    }

    /// The lowest fraction that `stop` gives for any obstacle within `clearance_m` of a line. A line that is not finite
    /// stops at once.
    pub fn first_stop(
        &self,
        (from, to): (Vec2, Vec2),
        clearance_m: f64,
        stop: impl Fn(&Outline) -> Option<f64>,
    ) -> Option<f64> {
        if !(from.is_finite() && to.is_finite()) {
            return Some(0.0);
        }
        // The seams cover the rounding of bounds far from the origin.
        let padding_m = (clearance_m + 8.0 * SEAM_M) as f32;
        let (from, delta) = (from.as_dvec2(), to.as_dvec2() - from.as_dvec2());
        let (start, end) = clip(from, delta, self.extent.padded(padding_m))?;
        let piece_count =
            ((end - start) * delta.abs().max_element() / f64::from(BUCKET_M)).min(1e5) as u32 + 1;
        let (mut first, mut near) = (f64::INFINITY, (from + delta * start).as_vec2());
        for piece in 1..=piece_count {
            let fraction = start + (end - start) * f64::from(piece) / f64::from(piece_count);
            let far = (from + delta * fraction).as_vec2();
            self.for_each_in(Rect::new(near.min(far), near.max(far)).padded(padding_m), |outline| {
                first = stop(outline).map_or(first, |fraction| fraction.min(first));
            });
            if first <= fraction {
                break;
            }
            near = far;
        }
        first.is_finite().then_some(first)
    }
}

/// The fractions of `delta` between which a line is inside `rect`.
fn clip(from: DVec2, delta: DVec2, rect: Rect) -> Option<(f64, f64)> {
    let across = slab(from.x, delta.x, rect.min.x.into(), rect.max.x.into())?;
    overlap(overlap(across, slab(from.y, delta.y, rect.min.y.into(), rect.max.y.into())?)?, (0.0, 1.0))
}
