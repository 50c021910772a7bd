//! The cost of breaking through obstacles during a search.

use super::walker::Walker;
use crate::blocking::Blocker;

/// The obstacles that the ways of one search have paid for, so that a way pays only once for each.
#[derive(Debug, Default)]
pub(super) struct Breaches {
    /// An obstacle's id, and the rest of its list. Ways that start alike share the ends of their lists.
    entries: Vec<(u64, BreachList)>,
}

/// One more than the index of a list's first entry, or 0 for an empty list.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BreachList(u32);

impl Breaches {
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The cost of the obstacles that a move between polygons enters, and a way's list after that move.
    #[inline]
    pub fn pay(&mut self, walker: Walker, mut paid: BreachList, from: u32, to: u32) -> (f32, BreachList) {
        let mut cost = 0.0;
        if walker.breach.is_some() {
            for blocker in walker.entered(from, to) {
                if let Blocker::Obstacle(id) = blocker
                    && !self.contains(paid, id)
                {
                    cost += walker.breach_cost(blocker);
                    self.entries.push((id, paid));
                    paid = BreachList(self.entries.len() as u32);
                }
            }
        }
        (cost, paid)
    }

    /// The cost of the obstacles on a polygon that a way has not paid for. It is infinite if one cannot be broken.
    pub fn unpaid(&self, walker: Walker, paid: BreachList, polygon: u32) -> f32 {
        let unpaid = walker.mesh.obstacles(polygon).iter().filter(|&&id| !self.contains(paid, id));
        unpaid.fold(0.0, |sum, &id| sum + walker.breach_cost(Blocker::Obstacle(id)))
    }

    fn contains(&self, list: BreachList, id: u64) -> bool {
        let first = |list: BreachList| list.0.checked_sub(1).map(|index| self.entries[index as usize]);
        std::iter::successors(first(list), |&(_, rest)| first(rest)).any(|(paid, _)| paid == id)
    }
}
