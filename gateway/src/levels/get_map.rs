//! Answers `GetMap`, and cuts a level into parts that are within gRPC's usual limit of 4 MiB.

use std::ops::Range;

use throng_proto::Conversion;
use throng_proto::game::get_map_request::Content;
use throng_proto::game::level::Mesh;
use throng_proto::game::{GetMapRequest, GetMapResponse, Level, Map};
use tonic::Status;

use super::StoredLevel;
use crate::catalog::{Catalog, name_of};

/// The most vertices, and the most triangles, in a part. Together they take under 2 MB, which leaves the first part room
/// for doors, links and areas.
const ITEMS_PER_PART: usize = 50_000;
const BAKED_BYTES_PER_PART: usize = 2 << 20;

/// May block for seconds, the first time that a level is asked for.
pub fn get_map(catalog: &Catalog, request: &GetMapRequest) -> Result<GetMapResponse, Status> {
    let whole = catalog.map(&request.name).ok_or_else(|| {
        let names: Vec<&str> = catalog.maps.iter().map(name_of).collect();
        Status::not_found(format!("the world has no map of that name; it has {}", names.join(", ")))
    })?;
    let (level, parts) = match catalog.level(whole) {
        Some(stored) => level_part(stored, request).map(|(level, parts)| (Some(level), parts.max(1)))?,
        None => (None, 1),
    };
    if request.part as usize >= parts {
        return Err(Status::out_of_range(format!("there is no part {}: the map has {parts}", request.part)));
    }
    let mut map = match request.part {
        0 => Map { level, ..whole.clone() },
        _ => Map { level, heading: whole.heading.clone(), ..Map::default() },
    };
    Conversion::FromNative(catalog.engine).map(&mut map);
    Ok(GetMapResponse { map: Some(map), parts: parts as u32 })
}

/// The requested part, and the number of parts.
fn level_part(stored: &StoredLevel, request: &GetMapRequest) -> Result<(Level, usize), Status> {
    let content = Content::try_from(request.content)
        .map_err(|_| Status::invalid_argument("the content is of no kind that this gateway knows"))?;
    if !(0.0..=f32::MAX).contains(&request.radius) {
        return Err(Status::invalid_argument(format!(
            "radius is {}, and must be at least 0",
            request.radius
        )));
    }
    if content == Content::Baked {
        let piece = stored.bytes.slice(part_range(stored.bytes.len(), BAKED_BYTES_PER_PART, request.part));
        return Ok((
            Level { baked: vec![piece], ..Level::default() },
            stored.bytes.len().div_ceil(BAKED_BYTES_PER_PART),
        ));
    }
    let decoded = stored.decoded().map_err(Status::internal)?;
    let mesh =
        if content == Content::Geometry { decoded.geometry() } else { decoded.navmesh(request.radius) };
    let mut level = Level { mesh: Some(mesh_part(mesh, request.part)), ..Level::default() };
    if request.part == 0 {
        level.radii = decoded.level.sizes().iter().map(|size| size.radius_m).collect();
        (level.links, level.surfaces) = (decoded.links(), decoded.surfaces());
    }
    Ok((level, mesh.vertices.len().max(mesh.triangles.len()).div_ceil(3 * ITEMS_PER_PART)))
}

fn mesh_part(mesh: &Mesh, part: u32) -> Mesh {
    fn cut<T: Copy>(list: &[T], per_item: usize, part: u32) -> Vec<T> {
        list[part_range(list.len(), per_item * ITEMS_PER_PART, part)].to_vec()
    }
    Mesh {
        vertices: cut(&mesh.vertices, 3, part),
        triangles: cut(&mesh.triangles, 3, part),
        surfaces: cut(&mesh.surfaces, 1, part),
        doors: cut(&mesh.doors, 1, part),
        floors: cut(&mesh.floors, 1, part),
    }
}

/// Empty for a part past the end.
fn part_range(length: usize, per_part: usize, part: u32) -> Range<usize> {
    let start = per_part.saturating_mul(part as usize).min(length);
    start..length.min(start + per_part)
}
