//! The obstacles that are placed and removed at run time.

mod index;
mod lines;
mod outline;
mod sharded;

use std::sync::Arc;

use throng_spatial::{Obstacle, Rect};

pub(crate) use self::index::{ObstacleIndex, points_between};
pub(crate) use self::lines::{MIN_CLEARANCE_M, clearance_m};
pub(crate) use self::outline::Outline;
use crate::Terrain;
use crate::flow::rounded_health;

impl Terrain {
    /// Places an obstacle, or replaces the one with the same id. An obstacle that fails [`Obstacle::check`] is ignored.
    ///
    /// Returns a rectangle round the old and the new obstacle, or `None` if at most the amount of health has changed.
    pub fn set_obstacle(&mut self, obstacle: Obstacle) -> Option<Rect> {
        let old = self.obstacle(obstacle.id).copied();
        if old == Some(obstacle) || obstacle.check().is_err() {
            return None;
        }
        let index = Arc::make_mut(self.obstacles.get_or_insert_with(|| Arc::new(ObstacleIndex::new())));
        if let (Some(before), Some(after)) = (old.and_then(|old| old.health), obstacle.health)
            && old == Some(Obstacle { health: Some(before), ..obstacle })
        {
            index.update_health(obstacle);
            if rounded_health(before) != rounded_health(after) {
                self.health_changes.record(obstacle.bounds());
            }
            return None;
        }
        index.remove(obstacle.id);
        index.insert(obstacle);
        self.obstacle_changed(old.as_ref(), Some(&obstacle));
        Some(old.iter().fold(obstacle.bounds(), |rect, old| rect.union(old.bounds())))
    }

    pub fn remove_obstacle(&mut self, id: u64) -> Option<Obstacle> {
        let old = *self.obstacle(id)?;
        Arc::make_mut(self.obstacles.as_mut()?).remove(id);
        self.obstacles.take_if(|index| index.count() == 0);
        self.obstacle_changed(Some(&old), None);
        Some(old)
    }

    #[inline]
    pub fn obstacle(&self, id: u64) -> Option<&Obstacle> {
        self.obstacles.as_ref()?.get(id)
    }

    pub fn obstacle_count(&self) -> usize {
        self.obstacles.as_ref().map_or(0, |index| index.count())
    }

    /// Every obstacle, in an order that depends on the order of changes.
    pub fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacles.iter().flat_map(|index| index.all())
    }

    /// The obstacles whose bounds overlap `rect`, sorted by id.
    pub fn obstacles_in(&self, rect: Rect) -> Vec<&Obstacle> {
        let mut found: Vec<&Obstacle> = Vec::new();
        if let Some(index) = &self.obstacles {
            index.for_each_in(rect, |outline| found.extend(index.get(outline.id)));
        }
        found.sort_unstable_by_key(|obstacle| obstacle.id);
        found
    }

    /// The obstacles of a grid or open ground, if there are any. They fill every height.
    #[inline]
    pub(crate) fn ground_obstacles(&self) -> Option<&ObstacleIndex> {
        self.obstacles.as_deref().filter(|_| !self.is_level())
    }
}
