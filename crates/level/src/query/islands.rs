//! The mesh's polygons, islands and floors, for pictures, messages and game servers. All ignore the filter and obstacles.

use glam::Vec3;

use super::walker::Walker;
use crate::geometry::{Box3, contains, signed_area};
use crate::mesh::SAME_FLOOR_M;

#[derive(Clone, Copy, Debug)]
pub struct Polygon<'a> {
    /// Convex when seen from above.
    pub corners: &'a [Vec3],
    /// An index into `Walker::islands`.
    pub island: usize,
    /// How many floors lie under the polygon's centre.
    pub floor: usize,
    pub surface: Option<usize>,
    /// Every door that closes the polygon. A door whose own box holds the polygon comes first.
    pub doors: &'a [u16],
}

impl Polygon<'_> {
    /// Seen from above.
    pub fn area_m2(self) -> f32 {
        signed_area(self.corners)
    }
}

/// Polygons that walking, doors and links join.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Island {
    pub area_m2: f32,
    pub bounds: Box3,
    /// The centre of the island's largest polygon.
    pub point: Vec3,
    /// The most floors of this island that lie above one another.
    pub floors: usize,
}

impl<'a> Walker<'a> {
    pub fn polygons(self) -> impl Iterator<Item = Polygon<'a>> {
        (0..).zip(&self.mesh.base.outlines.polygons).map(move |(polygon, outline)| Polygon {
            corners: &outline.corners,
            island: self.mesh.base.zones.island_of(polygon),
            floor: self.floors_under(polygon, |_| true),
            surface: outline.surface.map(usize::from),
            doors: &outline.doors,
        })
    }

    /// Largest first.
    pub fn islands(self) -> Vec<Island> {
        let zones = &self.mesh.base.zones;
        let empty = Island { area_m2: 0.0, bounds: Box3::EMPTY, point: Vec3::ZERO, floors: 1 };
        let mut islands = vec![empty; zones.island_count];
        let mut largest_m2 = vec![f32::NEG_INFINITY; zones.island_count];
        for (polygon, outline) in (0..).zip(&self.mesh.base.outlines.polygons) {
            let (number, area_m2) = (zones.island_of(polygon), signed_area(&outline.corners));
            let island = &mut islands[number];
            island.area_m2 += area_m2;
            island.bounds = island.bounds.union(self.mesh.base.index.bounds(polygon));
            let under = self.floors_under(polygon, |other| zones.island_of(other) == number);
            island.floors = island.floors.max(under + 1);
            if area_m2 > largest_m2[number] {
                largest_m2[number] = area_m2;
                island.point = self.mesh.base.point(polygon, outline.centre().truncate()).at;
            }
        }
        islands
    }

    /// The index of the island at `at`.
    pub fn island(self, at: Vec3) -> Option<usize> {
        self.locate(at).map(|point| self.mesh.base.zones.island_of(self.mesh.base_of(point.polygon)))
    }

    /// `Polygon::floor` of the polygon at `at`.
    pub fn floor_number(self, at: Vec3) -> Option<usize> {
        self.locate(at).map(|point| self.floors_under(self.mesh.base_of(point.polygon), |_| true))
    }

    /// The links that this size of body cannot use, because an end is over 1.5 m from the mesh.
    pub fn loose_links(self) -> Vec<usize> {
        self.mesh.base.loose_links.clone()
    }

    fn floors_under(self, polygon: u32, counts: impl Fn(u32) -> bool) -> usize {
        let centre = self.mesh.base.point(polygon, self.mesh.base.outline(polygon).centre().truncate()).at;
        let (flat, top) = (centre.truncate(), centre.z - SAME_FLOOR_M);
        let mut floors = 0;
        let column = Box3 { min: centre.with_z(f32::NEG_INFINITY), max: centre.with_z(top) };
        self.mesh.base.index.each_overlapping(column, |other| {
            let is_under = contains(&self.mesh.base.outline(other).corners, flat)
                && self.mesh.base.point(other, flat).at.z <= top;
            floors += usize::from(is_under && counts(other));
        });
        floors
    }
}
