//! 3D levels, for `GetMap` and for the web viewer. The gateway's tick never needs a level's contents.

mod get_map;
#[cfg(test)]
mod tests;
mod top_view;

use std::sync::OnceLock;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use throng_level::{Filter, Level};
use throng_proto::game::level::{Link, Mesh};
use throng_spatial::Vec3;

pub use self::get_map::get_map;
pub use self::top_view::{TILE_M, TopView};

/// A level as the coordinator sent it. Whatever is derived from the bytes is made on first use, which may take seconds,
/// so use a level only on a thread that may block.
pub struct StoredLevel {
    bytes: Bytes,
    decoded: OnceLock<Result<DecodedLevel, String>>,
}

pub struct DecodedLevel {
    level: Level,
    /// For each of the level's body sizes.
    navmeshes: Box<[OnceLock<Mesh>]>,
    geometry: OnceLock<Mesh>,
    top_view: OnceLock<TopView>,
}

impl StoredLevel {
    pub fn new(bytes: Bytes) -> StoredLevel {
        StoredLevel { bytes, decoded: OnceLock::new() }
    }

    pub fn decoded(&self) -> Result<&DecodedLevel, &str> {
        let decode = || {
            let level =
                Level::decode(&self.bytes).map_err(|error| format!("the level cannot be read: {error}"))?;
            let navmeshes = level.sizes().iter().map(|_| OnceLock::new()).collect();
            Ok(DecodedLevel { level, navmeshes, geometry: OnceLock::new(), top_view: OnceLock::new() })
        };
        self.decoded.get_or_init(decode).as_ref().map_err(String::as_str)
    }
}

impl DecodedLevel {
    /// The first surface is the plain ground. A level whose world names no surface does not list even that.
    pub fn surfaces(&self) -> Vec<String> {
        if self.level.surfaces().is_empty() {
            vec!["ground".to_owned()]
        } else {
            self.level.surfaces().to_vec()
        }
    }

    pub fn links(&self) -> Vec<Link> {
        let describe = |link: &throng_level::Link| Link {
            from: Some(link.from.into()),
            to: Some(link.to.into()),
            both_ways: link.both_ways,
            action: link.action.clone(),
        };
        self.level.links().iter().map(describe).collect()
    }

    /// The navigation mesh of the smallest body size that is at least `radius_m`, or else of the largest.
    fn navmesh(&self, radius_m: f32) -> &Mesh {
        let sizes = self.level.sizes();
        let index = sizes.iter().position(|size| size.radius_m >= radius_m).unwrap_or(sizes.len() - 1);
        self.navmeshes[index].get_or_init(|| triangulate(&self.level, sizes[index].radius_m))
    }

    fn geometry(&self) -> &Mesh {
        self.geometry.get_or_init(|| Mesh {
            vertices: self.level.vertices().iter().flat_map(Vec3::to_array).collect(),
            triangles: self.level.triangles().flatten().collect(),
            ..Mesh::default()
        })
    }

    pub fn top_view(&self) -> &TopView {
        self.top_view.get_or_init(|| TopView::new(self.navmesh(0.0), self.level.bounds()))
    }

    /// The web viewer's tile in this column and row.
    pub fn tile(&self, column: u16, row: u16) -> Vec<u8> {
        self.top_view().tile(self.navmesh(0.0), column, row)
    }
}

/// Splits each polygon into a fan. Polygons that meet at a corner share its vertex.
fn triangulate(level: &Level, radius_m: f32) -> Mesh {
    let (mut mesh, mut numbers) = (Mesh::default(), FxHashMap::default());
    for polygon in level.walker(radius_m, Filter::OPEN).polygons() {
        for pair in polygon.corners[1..].windows(2) {
            for corner in [polygon.corners[0], pair[0], pair[1]] {
                let number = numbers.entry(corner.to_array().map(f32::to_bits)).or_insert_with(|| {
                    mesh.vertices.extend(corner.to_array());
                    mesh.vertices.len() as u32 / 3 - 1
                });
                mesh.triangles.push(*number);
            }
            mesh.surfaces.push(polygon.surface.unwrap_or(0) as u32);
            mesh.doors.push(polygon.doors.first().map_or(0, |&door| u32::from(door) + 1));
            mesh.floors.push(polygon.floor as u32);
        }
    }
    mesh
}
