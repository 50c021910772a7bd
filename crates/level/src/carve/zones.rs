//! The zones of a carved mesh, which are kept up to date by each change.
//!
//! Obstacles split the mesh's own zones, and a piece that an obstacle blocks is in no zone. When a change splits a zone or
//! joins two, only the smaller part is labelled again. So sealing a base costs as much as the base has polygons.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Cover;
use super::view::CarvedMesh;
use crate::mesh::Crossing;
use crate::mesh::zones::{Passage, Zones};

/// The differences from the mesh's own zones. New zones are numbered after those.
#[derive(Clone, Debug, Default)]
pub(super) struct CarvedZones {
    /// The base polygons that are not in their own zone.
    of_base: FxHashMap<u32, Option<u32>>,
    /// By the piece's slot.
    of_piece: Vec<Option<u32>>,
    /// The new zones, and those of the mesh's own that have changed.
    changed: FxHashMap<u32, CarvedZone>,
    new_zone_count: u32,
    free_numbers: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(super) struct CarvedZone {
    /// The mesh's own zone, of which this is a part.
    pub base: u32,
    polygon_count: u32,
    /// The exits and the entrances, each with its number of portals.
    pub passages: [BTreeMap<Passage, u32>; 2],
}

/// The polygons round a connected set of removed polygons. They were joined through that set.
type Rim = Vec<u32>;

/// One of the floods that look for a split.
#[derive(Default)]
struct Flood {
    queue: VecDeque<u32>,
    visited: Vec<u32>,
    merged_into: Option<usize>,
}

impl CarvedZones {
    #[inline]
    pub fn of(&self, mesh: CarvedMesh, polygon: u32) -> Option<u32> {
        match (polygon as usize).checked_sub(mesh.base.outlines.polygons.len()) {
            Some(slot) => self.of_piece.get(slot).copied().flatten(),
            None => self.of_base.get(&polygon).copied().unwrap_or_else(|| Some(mesh.base.zones.of(polygon))),
        }
    }

    /// `None` if the mesh's own record of the zone still holds.
    pub fn changed(&self, zone: u32) -> Option<&CarvedZone> {
        self.changed.get(&zone)
    }

    /// Takes polygons out of their zones. The mesh must still have their old portals.
    pub fn remove(&mut self, mesh: CarvedMesh, removed: &[u32], is_removed: &FxHashSet<u32>) -> Vec<Rim> {
        let mut rims = Vec::new();
        for &first in removed {
            let (mut stack, mut rim) = (vec![first], Rim::new());
            while let Some(polygon) = stack.pop() {
                if self.of(mesh, polygon).is_none() {
                    continue;
                }
                if is_removed.contains(&polygon) {
                    self.label(mesh, polygon, None);
                    stack.extend(alike_neighbours(mesh, polygon));
                } else {
                    rim.push(polygon);
                }
            }
            rims.extend((rim.len() > 1).then_some(rim));
        }
        rims
    }

    /// Puts the added polygons that `is_open` accepts in zones, and then splits the zones that have come apart.
    pub fn add(&mut self, mesh: CarvedMesh, added: &[u32], rims: &[Rim], is_open: fn(&Cover) -> bool) {
        let is_open = |polygon| mesh.piece(polygon).is_none_or(|piece| is_open(&piece.cover));
        for &polygon in added {
            if is_open(polygon) && self.of(mesh, polygon).is_none() {
                self.join(mesh, polygon, is_open);
            }
        }
        // Most changes leave each rim joined nearby. Rims on two sides of a long wall then need no flood round the wall.
        let is_split = |rim: &Rim| {
            let zone = self.of(mesh, rim[0]);
            rim.iter().any(|&polygon| self.of(mesh, polygon) != zone) || self.split(mesh, rim)
        };
        if rims.iter().any(is_split) {
            let mut seeds: Vec<_> = rims.iter().flatten().map(|&it| (self.of(mesh, it), it)).collect();
            seeds.sort_unstable();
            for of_one_zone in seeds.chunk_by(|a, b| a.0 == b.0) {
                self.split(mesh, &of_one_zone.iter().map(|seed| seed.1).collect::<Vec<_>>());
            }
        }
    }

    /// Puts a connected set of added polygons, and every zone that the set touches, in the largest of those zones.
    fn join(&mut self, mesh: CarvedMesh, first: u32, is_open: impl Fn(u32) -> bool) {
        let (mut set, mut seen, mut largest) = (vec![first], FxHashSet::from_iter([first]), None);
        let mut next = 0;
        while let Some(&polygon) = set.get(next) {
            next += 1;
            for neighbour in alike_neighbours(mesh, polygon).filter(|&it| is_open(it) && seen.insert(it)) {
                match self.of(mesh, neighbour) {
                    Some(zone) => largest = largest.max(Some((self.zone(mesh, zone).polygon_count, zone))),
                    None => set.push(neighbour),
                }
            }
        }
        let zone = largest.map_or_else(|| self.new_zone(mesh, first), |(_, zone)| zone);
        set.iter().for_each(|&polygon| self.label(mesh, polygon, Some(zone)));
        while let Some(polygon) = set.pop() {
            for neighbour in alike_neighbours(mesh, polygon) {
                if self.of(mesh, neighbour).is_some_and(|other| other != zone) {
                    self.label(mesh, neighbour, Some(zone));
                    set.push(neighbour);
                }
            }
        }
    }

    /// Floods from each of a zone's seeds in turn, merging floods that meet, until one is left. A flood that ends before
    /// then has filled a part that is cut off, which becomes a new zone. Returns whether there was such a part.
    fn split(&mut self, mesh: CarvedMesh, seeds: &[u32]) -> bool {
        let (mut floods, mut owners) = (Vec::new(), FxHashMap::default());
        for &seed in seeds {
            owners.entry(seed).or_insert_with(|| {
                floods.push(Flood { queue: [seed].into(), visited: vec![seed], merged_into: None });
                floods.len() - 1
            });
        }
        let (mut turns, mut running) = ((0..floods.len()).collect::<VecDeque<_>>(), floods.len());
        let mut is_split = false;
        while let Some(turn) = turns.pop_front().filter(|_| running > 1) {
            if floods[turn].merged_into.is_some() {
                continue;
            }
            let Some(polygon) = floods[turn].queue.pop_front() else {
                let zone = self.new_zone(mesh, floods[turn].visited[0]);
                floods[turn].visited.iter().for_each(|&polygon| self.label(mesh, polygon, Some(zone)));
                (running, is_split) = (running - 1, true);
                continue;
            };
            turns.push_back(turn);
            for neighbour in alike_neighbours(mesh, polygon).filter(|&it| self.of(mesh, it).is_some()) {
                let own = root(&floods, turn);
                match owners.entry(neighbour) {
                    Entry::Vacant(entry) => {
                        entry.insert(own);
                        floods[own].queue.push_back(neighbour);
                        floods[own].visited.push(neighbour);
                    }
                    Entry::Occupied(entry) => running -= usize::from(merge(&mut floods, own, *entry.get())),
                }
            }
        }
        is_split
    }

    /// An empty zone for polygons like this one.
    fn new_zone(&mut self, mesh: CarvedMesh, polygon: u32) -> u32 {
        let zone = self.free_numbers.pop().unwrap_or_else(|| {
            self.new_zone_count += 1;
            mesh.base.zones.count() + self.new_zone_count - 1
        });
        let base = mesh.base.zones.of(mesh.base_of(polygon));
        self.changed.insert(zone, CarvedZone { base, polygon_count: 0, passages: Default::default() });
        zone
    }

    fn zone(&mut self, mesh: CarvedMesh, zone: u32) -> &mut CarvedZone {
        let own: &Zones = &mesh.base.zones;
        self.changed.entry(zone).or_insert_with(|| CarvedZone {
            base: zone,
            polygon_count: own.get(zone).polygon_count,
            passages: own.passages.each_ref().map(|passages| passages.get(zone).iter().copied().collect()),
        })
    }

    /// Moves a polygon to another zone, or to none.
    fn label(&mut self, mesh: CarvedMesh, polygon: u32, zone: Option<u32>) {
        if let Some(old) = self.of(mesh, polygon) {
            self.count(mesh, polygon, old, -1);
            if self.zone(mesh, old).polygon_count == 0 && old >= mesh.base.zones.count() {
                self.changed.remove(&old);
                self.free_numbers.push(old);
            }
        }
        match (polygon as usize).checked_sub(mesh.base.outlines.polygons.len()) {
            Some(slot) => {
                self.of_piece.resize(self.of_piece.len().max(slot + 1), None);
                self.of_piece[slot] = zone;
            }
            None if zone == Some(mesh.base.zones.of(polygon)) => _ = self.of_base.remove(&polygon),
            None => _ = self.of_base.insert(polygon, zone),
        }
        if let Some(zone) = zone {
            self.count(mesh, polygon, zone, 1);
        }
    }

    /// Adds a polygon and its portals to the counts of its zone, or takes them away.
    fn count(&mut self, mesh: CarvedMesh, polygon: u32, zone: u32, change: i32) {
        let count = &mut self.zone(mesh, zone).polygon_count;
        *count = count.strict_add_signed(change);
        for portal in mesh.portals(polygon) {
            let is_link = portal.crossing != Crossing::Edge;
            let counts =
                if is_link { mesh.can_land_on(portal.to) } else { !are_alike(mesh, polygon, portal.to) };
            if let Some(other) = counts.then(|| self.of(mesh, portal.to)).flatten() {
                self.count_passage(mesh, [zone, other], is_link, change);
                if !is_link {
                    self.count_passage(mesh, [other, zone], is_link, change);
                }
            }
        }
        for link in mesh.arrivals(polygon).iter().filter(|_| mesh.can_land_on(polygon)) {
            if let Some(other) = self.of(mesh, link.to) {
                self.count_passage(mesh, [other, zone], true, change);
            }
        }
    }

    fn count_passage(&mut self, mesh: CarvedMesh, ends: [u32; 2], is_link: bool, change: i32) {
        for side in (0..2).filter(|_| ends[0] != ends[1]) {
            let passage = Passage { zone: ends[1 - side], is_link };
            let passages = &mut self.zone(mesh, ends[side]).passages[side];
            match passages.get(&passage).unwrap_or(&0).strict_add_signed(change) {
                0 => passages.remove(&passage),
                count => passages.insert(passage, count),
            };
        }
    }
}

/// Whether two polygons are parts of the same zone of the mesh's own.
fn are_alike(mesh: CarvedMesh, one: u32, other: u32) -> bool {
    mesh.base.zones.of(mesh.base_of(one)) == mesh.base.zones.of(mesh.base_of(other))
}

fn alike_neighbours(mesh: CarvedMesh<'_>, polygon: u32) -> impl Iterator<Item = u32> {
    let edges = mesh.portals(polygon).iter().filter(|portal| portal.crossing == Crossing::Edge);
    edges.map(|portal| portal.to).filter(move |&other| are_alike(mesh, polygon, other))
}

fn root(floods: &[Flood], mut flood: usize) -> usize {
    while let Some(parent) = floods[flood].merged_into {
        flood = parent;
    }
    flood
}

/// Merges the smaller of two floods into the larger. Returns false if they are one already.
fn merge(floods: &mut [Flood], one: usize, other: usize) -> bool {
    let mut pair = [one, other].map(|flood| root(floods, flood));
    pair.sort_by_key(|&flood| floods[flood].visited.len());
    let [smaller, larger] = pair;
    if smaller != larger {
        let Flood { queue, visited, .. } = std::mem::take(&mut floods[smaller]);
        floods[smaller].merged_into = Some(larger);
        floods[larger].queue.extend(queue);
        floods[larger].visited.extend(visited);
    }
    smaller != larger
}
