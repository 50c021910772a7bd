//! What a level is baked for, and what is added to it.

use glam::Vec3;

use crate::error::{Result, ensure};
use crate::geometry::{Box3, is_in_range};
use crate::limits::{MAX_DOORS, MAX_LINKS, MAX_SIZES, MAX_SURFACE_BOXES, MAX_SURFACES};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodySize {
    /// From 0 to 32 m.
    pub radius_m: f32,
    /// From 0.1 to 64 m.
    pub height_m: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// In any order. Of several sizes with the same radius, the tallest is baked.
    pub sizes: Vec<BodySize>,
    /// The highest step that a body walks up, from 0 to 16 m.
    pub climb_m: f32,
    /// The steepest ground that a body walks on, from 0 to 89 degrees.
    pub slope_degrees: f32,
    /// The side of a voxel, from 0.02 to 8 m. The default is half the radius, from 0.05 to 0.3 m, and
    /// more on a very large level.
    pub cell_m: Option<f32>,
    pub links: Vec<Link>,
    /// Where surfaces overlap, the later surface wins.
    pub surfaces: Vec<Surface>,
    pub doors: Vec<Door>,
}

/// A move that is not a walk, such as a jump, a drop or a ladder.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub from: Vec3,
    pub to: Vec3,
    pub both_ways: bool,
    /// What clients play during the move.
    pub action: String,
}

/// Named ground, which a `Filter` can give a cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    pub name: String,
    pub boxes: Vec<Box3>,
    /// Names from `Source::parts`, matched ignoring ASCII case.
    pub parts: Vec<String>,
}

/// A box that stops walking and sight while shut.
#[derive(Clone, Debug, PartialEq)]
pub struct Door {
    pub name: String,
    pub bounds: Box3,
    /// Whether the door starts open.
    pub open: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            sizes: vec![BodySize { radius_m: 0.4, height_m: 1.8 }],
            climb_m: 0.5,
            slope_degrees: 48.0,
            cell_m: None,
            links: Vec::new(),
            surfaces: Vec::new(),
            doors: Vec::new(),
        }
    }
}

impl Settings {
    /// The sizes to bake, by ascending radius.
    pub(crate) fn distinct_sizes(&self) -> Vec<BodySize> {
        let mut sizes = self.sizes.clone();
        sizes.sort_by(|a, b| a.radius_m.total_cmp(&b.radius_m).then(b.height_m.total_cmp(&a.height_m)));
        sizes.dedup_by_key(|size| size.radius_m);
        sizes
    }

    pub(crate) fn check(&self) -> Result<()> {
        for size in &self.sizes {
            ensure!((0.0..=32.0).contains(&size.radius_m), "a body's radius must be from 0 to 32 m");
            ensure!((0.1..=64.0).contains(&size.height_m), "a body's height must be from 0.1 to 64 m");
        }
        ensure!(!self.sizes.is_empty(), "there is no size of body to bake the level for");
        ensure!((0.0..=16.0).contains(&self.climb_m), "the climb must be from 0 to 16 m");
        ensure!((0.0..=89.0).contains(&self.slope_degrees), "the slope must be from 0 to 89 degrees");
        ensure!(self.cell_m.is_none_or(|m| (0.02..=8.0).contains(&m)), "the cell must be from 0.02 to 8 m");
        let boxes = self.surfaces.iter().map(|surface| surface.boxes.len()).sum();
        for (what, count, limit) in [
            ("sizes of body", self.distinct_sizes().len(), MAX_SIZES),
            ("links", self.links.len(), MAX_LINKS),
            ("surfaces", self.surfaces.len(), MAX_SURFACES),
            ("boxes of surfaces", boxes, MAX_SURFACE_BOXES),
            ("doors", self.doors.len(), MAX_DOORS),
        ] {
            ensure!(count <= limit, "the level has {count} {what}, and the limit is {limit}");
        }
        for (index, link) in self.links.iter().enumerate() {
            ensure!(is_in_range(link.from) && is_in_range(link.to), "link {} is out of range", index + 1);
        }
        let surfaces = self.surfaces.iter().flat_map(|it| it.boxes.iter().map(|bounds| (&it.name, bounds)));
        for (name, bounds) in surfaces.chain(self.doors.iter().map(|door| (&door.name, &door.bounds))) {
            ensure!(
                is_in_range(bounds.min) && is_in_range(bounds.max) && bounds.min.cmple(bounds.max).all(),
                "the box of `{name}` is out of range or inside out"
            );
        }
        Ok(())
    }
}
