//! Reads a Detour tile set, as Recast's demo saves it. All numbers are little-endian.
//!
//! ```text
//! file: "TESM", version 1, tile count, 28 bytes of parameters, then each tile's entry and data
//! entry: reference and size, in 8 bytes with 32-bit references and in 16 bytes with 64-bit references
//! data: "VAND", version 7, the rest of a 100-byte header, vertices, polygons, links, detail meshes,
//!       detail vertices, detail triangles, tree nodes, off-mesh connections
//! ```
//!
//! Detour's links are skipped, because polygons are joined by where their edges meet.

use glam::Vec3;

use super::Content;
use super::builder::Builder;
use super::cursor::Cursor;
use crate::error::{Result, ensure, error};
use crate::limits::{MAX_LINKS, MAX_POLYGONS};
use crate::mesh::outline::{Ground, Outline, Outlines};
use crate::settings::Link;

const TILE_MAGIC: &[u8] = b"VAND";
const MAX_POLYGON_CORNERS: usize = 6;
/// The action of the file's off-mesh connections.
const LINK_ACTION: &str = "jump";

pub(super) fn read(bytes: &[u8], builder: &mut Builder) -> Result<Content> {
    let mut file = Cursor { rest: bytes };
    ensure!(file.take(4)? == b"TESM", "the file is not a little-endian Detour tile set (MSET)");
    let version = file.u32()?;
    ensure!(version == 1, "the tile set has version {version}, and only version 1 is supported");
    let tile_count = file.u32()?;
    file.take(28)?;
    // Both widths of reference have the same version, so look where the first tile starts.
    let is_wide = file.rest.get(8..12) != Some(TILE_MAGIC);
    let mut reader = Reader {
        builder,
        link_bytes: if is_wide { 16 } else { 12 },
        area_groups: [None; 64],
        outlines: Outlines::default(),
        groups: Vec::new(),
        links: Vec::new(),
    };
    for number in 1..=tile_count {
        let mut read_tile = || {
            let mut entry = Cursor { rest: file.take(if is_wide { 16 } else { 8 })? };
            entry.take(if is_wide { 8 } else { 4 })?;
            reader.tile(Cursor { rest: file.take(entry.u32()? as usize)? })
        };
        read_tile().map_err(|cause| error!("tile {number} of {tile_count}: {cause}"))?;
    }
    Ok(Content::Detour { outlines: reader.outlines, groups: reader.groups, links: reader.links })
}

struct Reader<'a> {
    builder: &'a mut Builder,
    link_bytes: usize,
    /// The builder's group for each area id.
    area_groups: [Option<u32>; 64],
    outlines: Outlines,
    groups: Vec<u32>,
    links: Vec<Link>,
}

/// The arrays of a tile that its polygons index.
struct Tile<'a> {
    vertices: &'a [[u8; 12]],
    detail_meshes: &'a [[u8; 12]],
    detail_vertices: &'a [[u8; 12]],
    detail_triangles: &'a [[u8; 4]],
}

impl Reader<'_> {
    fn tile(&mut self, mut data: Cursor) -> Result<()> {
        ensure!(
            data.take(4)? == TILE_MAGIC && data.u32()? == 7,
            "it is not a standard Detour tile of version 7; export the navigation mesh as OBJ instead"
        );
        data.take(16)?;
        let counts: &[[u8; 4]] = data.records(9)?;
        let [polygons, vertices, links, meshes, detail_vertices, detail_triangles, nodes, connections, _] =
            std::array::from_fn(|at| u32::from_le_bytes(counts[at]) as usize);
        let (height, _radius, climb) = (data.f32()?, data.f32()?, data.f32()?);
        let join_height_m = (climb.max(height / 2.0) * self.builder.unit_m()).min(64.0);
        self.outlines.join_height_m = self.outlines.join_height_m.max(join_height_m);
        data.take(28)?;

        let (vertices, polygons) = (data.records(vertices)?, data.records::<32>(polygons)?);
        data.take(links.saturating_mul(self.link_bytes))?;
        let tile = Tile {
            vertices,
            detail_meshes: data.records(meshes)?,
            detail_vertices: data.records(detail_vertices)?,
            detail_triangles: data.records(detail_triangles)?,
        };
        data.records::<16>(nodes)?;
        for (number, polygon) in polygons.iter().enumerate() {
            self.polygon(&tile, number, polygon).map_err(|cause| error!("polygon {number}: {cause}"))?;
        }
        for connection in data.records::<36>(connections)? {
            ensure!(
                self.links.len() < MAX_LINKS,
                "there are over {MAX_LINKS} off-mesh connections, the limit"
            );
            let mut fields = Cursor { rest: connection };
            let (from, to) = (self.builder.point(fields.vec3()?)?, self.builder.point(fields.vec3()?)?);
            self.links.push(Link {
                from,
                to,
                both_ways: connection[30] & 1 == 1,
                action: LINK_ACTION.into(),
            });
        }
        Ok(())
    }

    fn polygon(&mut self, tile: &Tile, number: usize, record: &[u8; 32]) -> Result<()> {
        let words: [u16; 16] =
            std::array::from_fn(|at| u16::from_le_bytes([record[2 * at], record[2 * at + 1]]));
        let (indices, neighbours, flags) = (&words[2..8], &words[8..14], words[14]);
        let (count, area, is_connection) = (usize::from(record[30]), record[31] & 0x3f, record[31] >> 6 != 0);
        // No Detour filter accepts a polygon without flags.
        if is_connection || flags == 0 {
            return Ok(());
        }
        ensure!((3..=MAX_POLYGON_CORNERS).contains(&count), "it has {count} corners");
        ensure!(
            self.groups.len() < MAX_POLYGONS,
            "there are over {MAX_POLYGONS} polygons, which is the limit"
        );
        let mut vertices = Vec::with_capacity(count);
        for &index in &indices[..count] {
            vertices.push(vertex(tile.vertices, index.into())?);
        }
        let triangles = tile.detail(number, &mut vertices)?;

        let group = match self.area_groups[usize::from(area)] {
            Some(group) => group,
            None => self.builder.group([area.to_string().as_str()])?,
        };
        self.area_groups[usize::from(area)] = Some(group);
        self.builder.add(group, &mut vertices, triangles.iter().map(|triangle| triangle.map(u32::from)))?;
        let walls = (0..count).filter(|&edge| neighbours[edge] == 0).map(|edge| 1_u16 << edge).sum();
        let outline = Outline { corners: vertices[..count].into(), walls, ..Outline::default() };
        self.outlines.push(outline, Some(Ground { vertices, triangles }));
        self.groups.push(group);
        Ok(())
    }
}

impl Tile<'_> {
    /// Appends a polygon's detail vertices to its corners, and returns its detail triangles.
    fn detail(&self, polygon: usize, vertices: &mut Vec<Vec3>) -> Result<Vec<[u8; 3]>> {
        let mesh = self.detail_meshes.get(polygon).ok_or_else(|| error!("it has no detail mesh"))?;
        let mut fields = Cursor { rest: mesh };
        let (first_vertex, first_triangle) = (fields.u32()? as usize, fields.u32()? as usize);
        let (vertex_count, triangle_count) = (usize::from(fields.u8()?), usize::from(fields.u8()?));
        ensure!(
            vertex_count <= 3 * triangle_count,
            "its detail mesh has more vertices than its triangles use"
        );
        for index in 0..vertex_count {
            vertices.push(vertex(self.detail_vertices, first_vertex.saturating_add(index))?);
        }
        let triangles =
            self.detail_triangles.get(first_triangle..).and_then(|rest| rest.get(..triangle_count));
        let triangles = triangles.ok_or_else(|| error!("its detail triangles are out of range"))?;
        Ok(triangles.iter().map(|&[a, b, c, _]| [a, b, c]).collect())
    }
}

fn vertex(vertices: &[[u8; 12]], index: usize) -> Result<Vec3> {
    let missing = || error!("it uses vertex {index}, but there are only {}", vertices.len());
    Cursor { rest: vertices.get(index).ok_or_else(missing)? }.vec3()
}
