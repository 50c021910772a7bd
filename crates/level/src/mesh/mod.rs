//! The navigation mesh for one size of body: convex polygons, and the portals between them.

pub(crate) mod index;
mod join;
pub(crate) mod outline;
pub(crate) mod zones;

use glam::{Vec2, Vec3};

use self::index::BoxIndex;
use self::outline::{Outline, Outlines};
use self::zones::Zones;
use crate::error::{Result, ensure};
use crate::geometry::Box3;
use crate::limits::MAX_POLYGONS;
use crate::settings::Link;

/// How far the end of a link may be from the mesh.
const LINK_REACH_M: f32 = 1.5;

#[derive(Debug)]
pub(crate) struct Mesh {
    pub outlines: Outlines,
    pub index: BoxIndex,
    portals: Groups<Portal>,
    pub zones: Zones,
    /// The links that have an end too far from this mesh.
    pub loose_links: Vec<usize>,
}

/// A way from one polygon into another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Portal {
    pub to: u32,
    /// The shared part of an edge, in the order of the corners of the polygon that is left. Or a link's two ends.
    pub start: Vec3,
    pub end: Vec3,
    pub crossing: Crossing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Crossing {
    Edge,
    Link(u16),
}

/// A point on the mesh, with the mesh's own height.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MeshPoint {
    pub polygon: u32,
    pub at: Vec3,
}

impl Mesh {
    pub fn new(outlines: Outlines, links: &[Link]) -> Result<Mesh> {
        let count = outlines.polygons.len();
        ensure!(
            count <= MAX_POLYGONS,
            "the navigation mesh has {count} polygons, and the limit is {MAX_POLYGONS}"
        );
        let index = BoxIndex::new(outlines.bounds());
        let mut portals = join::portals(&outlines, &index)?;
        let (no_portals, zones) = (Groups::default(), Zones::default());
        let mut mesh = Mesh { outlines, index, portals: no_portals, zones, loose_links: Vec::new() };
        for (number, link) in links.iter().enumerate() {
            let ends =
                [link.from, link.to].map(|end| mesh.nearest(end, LINK_REACH_M, LINK_REACH_M, |_| true));
            let [Some(from), Some(to)] = ends else {
                mesh.loose_links.push(number);
                continue;
            };
            let crossing = Crossing::Link(number as u16);
            for (from, to) in [(from, to), (to, from)].into_iter().take(1 + usize::from(link.both_ways)) {
                portals.push((from.polygon, Portal { to: to.polygon, start: from.at, end: to.at, crossing }));
            }
        }
        mesh.portals = Groups::new(count, &portals);
        mesh.zones = Zones::new(&mesh.outlines.polygons, &portals);
        Ok(mesh)
    }

    #[inline]
    pub fn outline(&self, polygon: u32) -> &Outline {
        &self.outlines.polygons[polygon as usize]
    }

    #[inline]
    pub fn portals(&self, polygon: u32) -> &[Portal] {
        self.portals.get(polygon)
    }

    #[inline]
    pub fn point(&self, polygon: u32, at: Vec2) -> MeshPoint {
        MeshPoint { polygon, at: at.extend(self.outlines.height(self.outline(polygon), at)) }
    }

    /// The nearest point of an accepted polygon, within a cylinder around `at`.
    pub fn nearest(
        &self,
        at: Vec3,
        across_m: f32,
        up_and_down_m: f32,
        mut accepts: impl FnMut(u32) -> bool,
    ) -> Option<MeshPoint> {
        let (flat, only_at) = (at.truncate(), Box3 { min: at, max: at });
        let mut best: Option<MeshPoint> = None;
        // Most points stand on a polygon, which is quicker to find.
        self.index.each_overlapping(only_at.grown(0.0, STANDING_M), |polygon| {
            if best.is_none() && self.outline(polygon).contains(flat) {
                let point = self.point(polygon, flat);
                best = ((point.at.z - at.z).abs() <= STANDING_M && accepts(polygon)).then_some(point);
            }
        });
        if best.is_some() {
            return best;
        }
        let mut least = f32::INFINITY;
        self.index.each_overlapping(only_at.grown(across_m, up_and_down_m), |polygon| {
            let nearest = self.outline(polygon).nearest(flat);
            if nearest.distance_squared(flat) <= least.min(across_m * across_m) {
                let point = self.point(polygon, nearest);
                let distance = separation_squared(at, point.at);
                if distance < least && (point.at.z - at.z).abs() <= up_and_down_m && accepts(polygon) {
                    (least, best) = (distance, Some(point));
                }
            }
        });
        best
    }
}

/// A point this far above or below a polygon stands on it. No two floors are so close.
const STANDING_M: f32 = 0.25;
/// Heights this near each other are on the same floor.
pub(crate) const SAME_FLOOR_M: f32 = 1.0;

/// The square of a distance in which height hardly counts on the same floor.
pub(crate) fn separation_squared(one: Vec3, other: Vec3) -> f32 {
    let rise = (one.z - other.z).abs();
    let counted = (rise - SAME_FLOOR_M).max(0.0) + 0.01 * rise.min(SAME_FLOOR_M);
    one.truncate().distance_squared(other.truncate()) + counted * counted
}

/// A list of items for each key from 0 up, in one array.
#[derive(Debug)]
pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Groups { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Groups<T> {
    fn new(keys: usize, pairs: &[(u32, T)]) -> Groups<T> {
        let mut starts = vec![0; keys + 1];
        pairs.iter().for_each(|&(key, _)| starts[key as usize] += 1);
        (1..=keys).for_each(|key| starts[key] += starts[key - 1]);
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Groups { starts, items }
    }

    #[inline]
    pub fn get(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}
