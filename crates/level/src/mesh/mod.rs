//! The navigation mesh for one size of body: convex polygons, and the portals between them.

pub(crate) mod index;
mod join;
pub(crate) mod outline;
pub(crate) mod zones;

use glam::{Vec2, Vec3};

use self::index::BoxIndex;
use self::outline::{Outline, Outlines};
use self::zones::Zones;
use crate::carve::view::CarvedMesh;
use crate::error::{Result, ensure};
use crate::limits::MAX_POLYGONS;
use crate::settings::Link;

/// How far the end of a link may be from the mesh.
const LINK_REACH_M: f32 = 1.5;

#[derive(Debug)]
pub(crate) struct Mesh {
    pub outlines: Outlines,
    pub index: BoxIndex,
    portals: Groups<Portal>,
    arrivals: Groups<Portal>,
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
        let (no_portals, arrivals, zones) = (Groups::default(), Groups::default(), Zones::default());
        let mut mesh =
            Mesh { outlines, index, portals: no_portals, arrivals, zones, loose_links: Vec::new() };
        let mut arrivals = Vec::new();
        for (number, link) in links.iter().enumerate() {
            let whole = CarvedMesh { base: &mesh, carving: None };
            let ends =
                [link.from, link.to].map(|end| whole.nearest(end, LINK_REACH_M, LINK_REACH_M, |_| true));
            let [Some(from), Some(to)] = ends else {
                mesh.loose_links.push(number);
                continue;
            };
            let crossing = Crossing::Link(number as u16);
            for (from, to) in [(from, to), (to, from)].into_iter().take(1 + usize::from(link.both_ways)) {
                let portal = Portal { to: to.polygon, start: from.at, end: to.at, crossing };
                portals.push((from.polygon, portal));
                arrivals.push((to.polygon, Portal { to: from.polygon, ..portal }));
            }
        }
        mesh.portals = Groups::new(count, &portals);
        mesh.arrivals = Groups::new(count, &arrivals);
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

    /// The links that end on a polygon. The `to` of each is the polygon that the link starts on.
    pub fn arrivals(&self, polygon: u32) -> &[Portal] {
        self.arrivals.get(polygon)
    }

    #[inline]
    pub fn point(&self, polygon: u32, at: Vec2) -> MeshPoint {
        MeshPoint { polygon, at: at.extend(self.outlines.height(self.outline(polygon), at)) }
    }
}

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
