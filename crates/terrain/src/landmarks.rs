//! The landmark (ALT) heuristic: each area's distance from a few outlying areas, with every door open.
//!
//! Two areas are at least as far apart as their distances from a landmark differ. That estimate accounts for walls,
//! so a search over areas goes nearly straight, where a straight-line estimate would explore every dead end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::areas::Areas;

const LANDMARK_COUNT: usize = 8;
const UNREACHED: u16 = u16::MAX;

pub(crate) struct Landmarks {
    /// For each area, its distance from each landmark. Each disconnected part of the map has its own landmarks.
    distances: Vec<[u16; LANDMARK_COUNT]>,
}

impl Landmarks {
    pub fn new(areas: &Areas) -> Landmarks {
        let mut landmarks = Landmarks { distances: vec![[UNREACHED; LANDMARK_COUNT]; areas.count()] };
        for first in 0..areas.count() {
            if landmarks.distances[first][0] != UNREACHED {
                continue;
            }
            // Each landmark is the area farthest from the earlier landmarks. The last slot is scratch space for
            // finding the first landmark, and is then reused.
            let part = landmarks.measure(areas, first as u32, LANDMARK_COUNT - 1);
            let mut landmark = part[part.len() - 1];
            part.iter().for_each(|&area| landmarks.distances[area as usize] = [UNREACHED; LANDMARK_COUNT]);
            for slot in 0..LANDMARK_COUNT.min(part.len()) {
                landmarks.measure(areas, landmark, slot);
                let nearest = |&area: &u32| landmarks.distances[area as usize].into_iter().min();
                landmark = part.iter().copied().max_by_key(nearest).unwrap_or(landmark);
            }
        }
        landmarks
    }

    /// Stores the distances from `landmark` in `slot`, and returns the areas reached, nearest first.
    fn measure(&mut self, areas: &Areas, landmark: u32, slot: usize) -> Vec<u32> {
        let mut reached = Vec::new();
        let mut queue = BinaryHeap::from([Reverse((0, landmark))]);
        self.distances[landmark as usize][slot] = 0;
        while let Some(Reverse((distance, area))) = queue.pop() {
            if distance > self.distances[area as usize][slot] {
                continue;
            }
            reached.push(area);
            for next in areas.neighbours(area) {
                let distance =
                    (u32::from(distance) + areas.cost(area, next)).min(u32::from(UNREACHED - 1)) as u16;
                if distance < self.distances[next as usize][slot] {
                    self.distances[next as usize][slot] = distance;
                    queue.push(Reverse((distance, next)));
                }
            }
        }
        reached
    }

    /// A lower bound on the sum of `Areas::cost` along any route between the two areas.
    pub fn estimate(&self, one: u32, other: u32) -> u32 {
        let pairs = self.distances[one as usize].into_iter().zip(self.distances[other as usize]);
        pairs.map(|(one, other)| one.abs_diff(other)).max().map_or(0, u32::from)
    }
}
