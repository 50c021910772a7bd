//! The shapes of regions, and lookup by position.

use glam::Vec2;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::{Rect, RegionId, SpaceId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegionShape {
    pub id: RegionId,
    pub space: SpaceId,
    /// Which of the world's maps the space is, or is an instance of.
    pub map: u16,
    pub rect: Rect,
}

impl RegionShape {
    /// A region of the main map.
    pub fn new(id: RegionId, rect: Rect) -> RegionShape {
        RegionShape { id, space: SpaceId(0), map: 0, rect }
    }
}

type Leaf = GeomWithData<Rectangle<[f32; 2]>, (RegionId, SpaceId)>;

/// Finds regions by position.
#[derive(Clone)]
pub struct RegionMap {
    /// Sorted by id.
    shapes: Vec<RegionShape>,
    tree: RTree<Leaf>,
}

impl RegionMap {
    pub fn new(mut shapes: Vec<RegionShape>) -> RegionMap {
        shapes.sort_by_key(|shape| shape.id);
        RegionMap { tree: RTree::bulk_load(shapes.iter().map(leaf).collect()), shapes }
    }

    /// Cuts `area` into equal regions, numbered row by row.
    pub fn grid(space: SpaceId, area: Rect, columns: u32, rows: u32) -> RegionMap {
        let cells = Vec2::new(columns as f32, rows as f32);
        let corner =
            |column: u32, row: u32| area.min + area.size() * (Vec2::new(column as f32, row as f32) / cells);
        let shapes = (0..columns * rows).map(|id| {
            let (column, row) = (id % columns, id / columns);
            RegionShape {
                id: RegionId(id),
                space,
                map: space.0 as u16,
                rect: Rect::new(corner(column, row), corner(column + 1, row + 1)),
            }
        });
        RegionMap::new(shapes.collect())
    }

    /// Every region, in order of id.
    pub fn shapes(&self) -> &[RegionShape] {
        &self.shapes
    }

    pub fn shape(&self, id: RegionId) -> Option<&RegionShape> {
        self.index_of(id).map(|index| &self.shapes[index])
    }

    /// Gives a known region another rectangle. Rectangles may overlap.
    pub fn resize(&mut self, id: RegionId, rect: Rect) {
        let Some(index) = self.index_of(id) else { return };
        self.tree.remove(&leaf(&self.shapes[index]));
        self.shapes[index].rect = rect;
        self.tree.insert(leaf(&self.shapes[index]));
    }

    /// The region that contains `point`. On a shared edge, the region with the lowest id wins.
    pub fn locate(&self, space: SpaceId, point: Vec2) -> Option<RegionId> {
        self.overlapping(space, Rect::new(point, point)).min()
    }

    /// The regions of a space, in order of id. Regions must be numbered space by space. An instance's one region has the id
    /// of its space.
    pub fn regions_of(&self, space: SpaceId) -> impl Iterator<Item = RegionId> {
        let shapes = &self.shapes[self.shapes.partition_point(|shape| shape.space < space)..];
        let regions = shapes.iter().take_while(move |shape| shape.space == space).map(|shape| shape.id);
        regions.chain(space.is_instance().then_some(RegionId(space.0)))
    }

    /// The region that keeps the space's obstacle index.
    pub fn first_in(&self, space: SpaceId) -> Option<RegionId> {
        self.regions_of(space).next()
    }

    /// The regions that touch `area`, in no set order.
    pub fn overlapping(&self, space: SpaceId, area: Rect) -> impl Iterator<Item = RegionId> {
        self.tree
            .locate_in_envelope_intersecting(AABB::from_corners(area.min.into(), area.max.into()))
            .filter_map(move |leaf| (leaf.data.1 == space).then_some(leaf.data.0))
    }

    fn index_of(&self, id: RegionId) -> Option<usize> {
        self.shapes.binary_search_by_key(&id, |shape| shape.id).ok()
    }
}

fn leaf(shape: &RegionShape) -> Leaf {
    GeomWithData::new(
        Rectangle::from_corners(shape.rect.min.into(), shape.rect.max.into()),
        (shape.id, shape.space),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_of_the_world_has_one_region() {
        let size = Vec2::new(1000.3, 700.7);
        let map = RegionMap::grid(SpaceId(0), Rect::new(Vec2::ZERO, size), 3, 7);
        assert_eq!(map.locate(SpaceId(0), Vec2::ZERO), Some(RegionId(0)));
        assert_eq!(map.locate(SpaceId(0), size), Some(RegionId(20)));
        assert_eq!(map.locate(SpaceId(0), map.shapes()[4].rect.min), Some(RegionId(0)));
        assert_eq!(map.locate(SpaceId(0), size + 1.0), None);
        assert_eq!(map.locate(SpaceId(1), Vec2::ONE), None);
    }

    #[test]
    fn a_resized_region_is_found_by_its_new_rectangle() {
        let mut map = RegionMap::grid(SpaceId(0), Rect::new(Vec2::ZERO, Vec2::splat(200.0)), 2, 1);
        map.resize(RegionId(0), Rect::new(Vec2::ZERO, Vec2::splat(150.0)));
        assert_eq!(map.overlapping(SpaceId(0), Rect::around(Vec2::splat(140.0), 1.0)).count(), 2);
        assert_eq!(map.locate(SpaceId(0), Vec2::new(10.0, 190.0)), None);
    }
}
