//! Zones and islands, which say whether a goal can be reached without a search among polygons.

use std::cmp::Reverse;

use super::outline::Outline;
use super::{Crossing, Groups, Portal};
use crate::geometry::signed_area;

#[derive(Debug, Default)]
pub(crate) struct Zones {
    of_polygon: Vec<u32>,
    zones: Vec<Zone>,
    /// The ways out of each zone, and the ways into each, with their numbers of portals.
    pub passages: [Groups<(Passage, u32)>; 2],
    pub island_count: usize,
}

/// Connected polygons that have the same surface and doors, so that a filter treats them all alike.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Zone {
    /// The zone's first polygon.
    pub polygon: u32,
    pub polygon_count: u32,
    /// Equal for zones that walking joins when every door is open.
    pub walking_group: u32,
    /// Equal for zones that walking and links join, in either direction. The largest island is 0.
    pub island: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Passage {
    /// The zone at the other end.
    pub zone: u32,
    pub is_link: bool,
}

impl Zones {
    pub(super) fn new(polygons: &[Outline], portals: &[(u32, Portal)]) -> Zones {
        let kind = |polygon: u32| (polygons[polygon as usize].surface, &polygons[polygon as usize].doors);
        let alike =
            portals.iter().filter(|(from, it)| it.crossing == Crossing::Edge && kind(*from) == kind(it.to));
        let (of_polygon, firsts) = components(polygons.len(), alike.map(|(from, it)| (*from, it.to)));

        let passage = |&(from, portal): &(u32, Portal)| {
            let to =
                Passage { zone: of_polygon[portal.to as usize], is_link: portal.crossing != Crossing::Edge };
            (of_polygon[from as usize], to)
        };
        let mut exits: Vec<_> = portals.iter().map(passage).filter(|(from, to)| *from != to.zone).collect();
        exits.sort_unstable();
        let exits: Vec<_> =
            exits.chunk_by(|a, b| a == b).map(|it| (it[0].0, (it[0].1, it.len() as u32))).collect();
        let entrances: Vec<_> =
            exits.iter().map(|&(zone, (to, count))| (to.zone, (Passage { zone, ..to }, count))).collect();

        let joined = |with_links: bool| {
            let used = exits.iter().filter(|(_, (to, _))| with_links || !to.is_link);
            components(firsts.len(), used.map(|(from, (to, _))| (*from, to.zone)))
        };
        let ((walking_groups, _), (islands, island_firsts)) = (joined(false), joined(true));
        let (mut areas, mut polygon_counts) = (vec![0.0; island_firsts.len()], vec![0; firsts.len()]);
        for (outline, &zone) in polygons.iter().zip(&of_polygon) {
            polygon_counts[zone as usize] += 1;
            areas[islands[zone as usize] as usize] += f64::from(signed_area(&outline.corners));
        }
        let mut by_area: Vec<usize> = (0..areas.len()).collect();
        by_area.sort_by_key(|&island| Reverse((areas[island] * 100.0) as u64));
        let mut ranks = vec![0; areas.len()];
        (0..).zip(by_area).for_each(|(rank, island)| ranks[island] = rank);

        let zone = |at: usize| Zone {
            polygon: firsts[at],
            polygon_count: polygon_counts[at],
            walking_group: walking_groups[at],
            island: ranks[islands[at] as usize],
        };
        Zones {
            zones: (0..firsts.len()).map(zone).collect(),
            passages: [exits, entrances].map(|passages| Groups::new(firsts.len(), &passages)),
            island_count: areas.len(),
            of_polygon,
        }
    }

    #[inline]
    pub fn of(&self, polygon: u32) -> u32 {
        self.of_polygon[polygon as usize]
    }

    #[inline]
    pub fn get(&self, zone: u32) -> Zone {
        self.zones[zone as usize]
    }

    pub fn count(&self) -> u32 {
        self.zones.len() as u32
    }

    pub fn island_of(&self, polygon: u32) -> usize {
        self.get(self.of(polygon)).island as usize
    }
}

/// Labels the connected components of a graph. Returns each node's label, and each label's first node.
fn components(count: usize, edges: impl Iterator<Item = (u32, u32)>) -> (Vec<u32>, Vec<u32>) {
    // A node's parent is never after the node, so one pass in order can label them all.
    let mut parents: Vec<u32> = (0..count as u32).collect();
    for (one, other) in edges {
        let [one, other] = [one, other].map(|mut node| {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        });
        parents[one.max(other) as usize] = one.min(other);
    }
    let (mut labels, mut firsts) = (Vec::with_capacity(count), Vec::new());
    for (node, parent) in (0..).zip(parents) {
        if parent == node {
            labels.push(firsts.len() as u32);
            firsts.push(node);
        } else {
            labels.push(labels[parent as usize]);
        }
    }
    (labels, firsts)
}
