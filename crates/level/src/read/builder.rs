//! Collects the triangles of any format: checks them, converts them and merges equal vertices.

use glam::Vec3;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use throng_spatial::MAX_COORDINATE_M;

use super::{Content, Source};
use crate::axes::Axes;
use crate::error::{Result, ensure};
use crate::geometry::{UNITS_PER_METRE, is_in_range, quantized};
use crate::limits::{MAX_PARTS, MAX_SIDE_M, MAX_TRIANGLES};
use crate::triangles::{Triangles, normal};

/// A longer name is cut short.
const MAX_NAME_CHARS: usize = 128;

pub(super) struct Builder {
    axes: Axes,
    triangles: Triangles,
    vertex_numbers: FxHashMap<[i32; 3], u32>,
    /// Counts the triangles that were skipped too.
    offered_triangles: usize,
    triangle_groups: Vec<u32>,
    groups: Vec<SmallVec<[u32; 3]>>,
    parts: Vec<String>,
    part_numbers: FxHashMap<String, u32>,
}

impl Builder {
    pub fn new(axes: Axes) -> Builder {
        Builder {
            axes,
            triangles: Triangles::default(),
            vertex_numbers: FxHashMap::default(),
            offered_triangles: 0,
            triangle_groups: Vec::new(),
            groups: Vec::new(),
            parts: Vec::new(),
            part_numbers: FxHashMap::default(),
        }
    }

    pub fn unit_m(&self) -> f32 {
        self.axes.unit_m()
    }

    /// Starts a group of triangles that belong to the named parts.
    pub fn group<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<u32> {
        ensure!(
            self.groups.len() < MAX_PARTS,
            "the file has more than {MAX_PARTS} objects, which is the limit"
        );
        let numbers = names.into_iter().filter(|name| !name.is_empty()).map(|name| {
            *self.part_numbers.entry(name.chars().take(MAX_NAME_CHARS).collect()).or_insert_with_key(|name| {
                self.parts.push(name.clone());
                self.parts.len() as u32 - 1
            })
        });
        let numbers = numbers.collect();
        self.groups.push(numbers);
        Ok(self.groups.len() as u32 - 1)
    }

    /// Converts a point from the file's coordinates.
    pub fn point(&self, in_file: Vec3) -> Result<Vec3> {
        ensure!(in_file.is_finite(), "the vertex {in_file} is not a finite number");
        let point = self.axes.to_native(in_file);
        ensure!(
            is_in_range(point),
            "the vertex {in_file} is more than {} km from the origin; are the file's units right?",
            MAX_COORDINATE_M / 1000.0
        );
        Ok(quantized(point))
    }

    /// Converts `vertices` from the file's coordinates, and adds triangles that index them. Skips triangles with no area.
    pub fn add(
        &mut self,
        group: u32,
        vertices: &mut [Vec3],
        triangles: impl Iterator<Item = [u32; 3]>,
    ) -> Result<()> {
        for vertex in &mut *vertices {
            *vertex = self.point(*vertex)?;
        }
        let mut numbers: SmallVec<[Option<u32>; 16]> = smallvec![None; vertices.len()];
        let is_reflection = self.axes.is_reflection();
        for [a, b, c] in triangles {
            self.offered_triangles += 1;
            check_triangle_count(self.offered_triangles)?;
            let (last, count) = (a.max(b).max(c), vertices.len());
            ensure!((last as usize) < count, "a triangle uses vertex {last}, but there are only {count}");
            let triangle = if is_reflection { [a, c, b] } else { [a, b, c] }.map(|index| index as usize);
            if normal(triangle.map(|index| vertices[index])) != Vec3::ZERO {
                let indices =
                    triangle.map(|at| *numbers[at].get_or_insert_with(|| self.vertex_number(vertices[at])));
                self.triangles.indices.push(indices);
                self.triangle_groups.push(group);
            }
        }
        Ok(())
    }

    fn vertex_number(&mut self, point: Vec3) -> u32 {
        *self.vertex_numbers.entry((point * UNITS_PER_METRE).as_ivec3().to_array()).or_insert_with(|| {
            self.triangles.vertices.push(point);
            self.triangles.vertices.len() as u32 - 1
        })
    }

    pub fn finish(self, content: Content) -> Result<Source> {
        let Builder { triangles, triangle_groups, groups, parts, offered_triangles, .. } = self;
        ensure!(offered_triangles > 0, "the file has no triangles");
        ensure!(
            !triangles.indices.is_empty(),
            "none of the file's {offered_triangles} triangles has any area; are the file's units right?"
        );
        let side_m = triangles.bounds().size().max_element();
        ensure!(
            side_m <= MAX_SIDE_M,
            "the level is {side_m:.0} m across, and the limit is {MAX_SIDE_M} m; are the file's units right?"
        );
        Ok(Source { triangles, triangle_groups, groups, parts, content })
    }
}

pub(super) fn check_triangle_count(count: usize) -> Result<()> {
    ensure!(count <= MAX_TRIANGLES, "the level has more than {MAX_TRIANGLES} triangles, which is the limit");
    Ok(())
}

/// A name from a file, made safe to print.
pub(super) fn quoted(name: &str) -> String {
    format!(
        "`{}`",
        name.chars().take(MAX_NAME_CHARS).collect::<String>().replace(char::is_control, "\u{fffd}")
    )
}
