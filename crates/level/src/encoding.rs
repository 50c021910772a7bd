//! The stored form of a level.
//!
//! ```text
//! "THLV", version (u32), description, vertices, triangles, each mesh's grounds and polygons, checksum (u64)
//! ```
//!
//! Counts and indexes are LEB128. A vertex is its difference from the vertex before, in whole units, and a triangle's
//! index is its difference from the index before. Portals, zones and search trees are not stored but rebuilt, so a
//! damaged file cannot make them inconsistent.

use std::hash::Hasher;

use fnv::FnvHasher;
use glam::{IVec3, Vec3};

use crate::error::{Result, ensure, error};
use crate::geometry::{Box3, UNITS_PER_METRE, is_in_range};
use crate::level::{Description, Level};
use crate::limits::{
    MAX_DOORS, MAX_FILE_BYTES, MAX_LINKS, MAX_OVERLAPPING_DOORS, MAX_POLYGONS, MAX_SIZES, MAX_SURFACES,
    MAX_TRIANGLES, MAX_VERTICES,
};
use crate::mesh::outline::{Ground, MAX_CORNERS, Outline, Outlines};
use crate::read::cursor::Cursor;
use crate::settings::{BodySize, Door, Link, Settings};
use crate::sight::Sight;
use crate::triangles::Triangles;

/// Changes whenever the encoding does.
pub const FORMAT_VERSION: u32 = 1;
const MAGIC: &[u8] = b"THLV";
/// Of one ground's vertices or triangles.
const MAX_GROUND_ITEMS: usize = 1024;

pub(crate) fn checksum(body: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(body);
    hasher.finish()
}

impl Level {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = self.encode_body();
        bytes.extend(self.fingerprint.get_or_init(|| checksum(&bytes)).to_le_bytes());
        bytes
    }

    pub(crate) fn encode_body(&self) -> Vec<u8> {
        let bytes = [MAGIC, &FORMAT_VERSION.to_le_bytes()].concat();
        let mut writer = Writer { bytes, last_vertex: IVec3::ZERO };
        writer.description(&self.description);
        writer.triangles(&self.sight.triangles);
        self.meshes.iter().for_each(|mesh| writer.outlines(&mesh.outlines));
        writer.bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Level> {
        ensure!(
            bytes.len() <= MAX_FILE_BYTES,
            "the baked level is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        );
        let parts = bytes.split_last_chunk().filter(|(body, _)| body.starts_with(MAGIC));
        let (body, &stored) = parts.ok_or_else(|| error!("the data is not a baked level"))?;
        let mut reader = Reader { bytes: Cursor { rest: &body[MAGIC.len()..] }, last_vertex: IVec3::ZERO };
        let version = reader.bytes.u32()?;
        ensure!(version == FORMAT_VERSION, "the baked level has version {version}, not {FORMAT_VERSION}");
        let fingerprint = u64::from_le_bytes(stored);
        ensure!(
            checksum(body) == fingerprint,
            "the baked level is damaged or cut short: its checksum is wrong"
        );
        let level = reader.level().map_err(|cause| error!("the baked level is damaged: {cause}"))?;
        level.fingerprint.get_or_init(|| fingerprint);
        Ok(level)
    }
}

struct Writer {
    bytes: Vec<u8>,
    last_vertex: IVec3,
}

impl Writer {
    fn description(&mut self, description: &Description) {
        self.bytes.push(description.is_ready_made.into());
        self.list(&description.sizes, |writer, size| writer.floats(&[size.radius_m, size.height_m]));
        self.list(&description.links, |writer, link| {
            writer.floats([link.from, link.to].map(|end| end.to_array()).as_flattened());
            writer.bytes.push(link.both_ways.into());
            writer.text(&link.action);
        });
        self.list(&description.surfaces, |writer, name| writer.text(name));
        self.list(&description.doors, |writer, door| {
            writer.text(&door.name);
            writer.floats([door.bounds.min, door.bounds.max].map(|corner| corner.to_array()).as_flattened());
            writer.bytes.push(door.open.into());
        });
    }

    fn triangles(&mut self, triangles: &Triangles) {
        self.list(&triangles.vertices, Writer::vertex);
        let mut last = 0;
        self.list(&triangles.indices, |writer, triangle| {
            for index in triangle.map(u32::cast_signed) {
                writer.signed(index - std::mem::replace(&mut last, index));
            }
        });
    }

    fn outlines(&mut self, outlines: &Outlines) {
        self.floats(&[outlines.join_height_m]);
        self.list(&outlines.grounds, |writer, ground| {
            writer.list(&ground.vertices, Writer::vertex);
            writer.list(&ground.triangles, |writer, triangle| writer.bytes.extend(triangle));
        });
        self.list(&outlines.polygons, |writer, outline| {
            writer.list(&outline.corners, Writer::vertex);
            writer.number(outline.walls.into());
            for index in [outline.ground, outline.surface.map(u32::from)] {
                writer.number(index.map_or(0, |index| index + 1));
            }
            writer.list(&outline.doors, |writer, &door| writer.number(door.into()));
        });
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Writer, &T)) {
        self.number(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u32);
        self.bytes.extend(text.as_bytes());
    }

    fn floats(&mut self, values: &[f32]) {
        self.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }

    fn vertex(&mut self, &vertex: &Vec3) {
        let units = (vertex * UNITS_PER_METRE).as_ivec3();
        (units - self.last_vertex).to_array().into_iter().for_each(|difference| self.signed(difference));
        self.last_vertex = units;
    }

    fn signed(&mut self, value: i32) {
        self.number((value << 1 ^ value >> 31).cast_unsigned());
    }

    fn number(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }
}

struct Reader<'a> {
    bytes: Cursor<'a>,
    last_vertex: IVec3,
}

impl Reader<'_> {
    fn level(&mut self) -> Result<Level> {
        let description = self.description()?;
        let triangles = self.triangles()?;
        let mesh_count = if description.is_ready_made { 1 } else { description.sizes.len() };
        let meshes = (0..mesh_count).map(|_| self.outlines(&description)).collect::<Result<_>>()?;
        ensure!(self.bytes.rest.is_empty(), "it has bytes left over");
        Level::new(description, Sight::new(triangles), meshes)
    }

    fn description(&mut self) -> Result<Description> {
        let is_ready_made = self.flag()?;
        let sizes =
            self.list(MAX_SIZES, |it| Ok(BodySize { radius_m: it.bytes.f32()?, height_m: it.bytes.f32()? }))?;
        let links = self.list(MAX_LINKS, |it| {
            Ok(Link {
                from: it.bytes.vec3()?,
                to: it.bytes.vec3()?,
                both_ways: it.flag()?,
                action: it.text()?,
            })
        })?;
        let surfaces = self.list(MAX_SURFACES, Reader::text)?;
        let doors = self.list(MAX_DOORS, |it| {
            Ok(Door {
                name: it.text()?,
                bounds: Box3 { min: it.bytes.vec3()?, max: it.bytes.vec3()? },
                open: it.flag()?,
            })
        })?;
        let settings = Settings { sizes, links, doors, ..Settings::default() };
        settings.check()?;
        Ok(Description {
            is_ready_made,
            sizes: settings.sizes,
            links: settings.links,
            surfaces,
            doors: settings.doors,
        })
    }

    fn triangles(&mut self) -> Result<Triangles> {
        let vertices = self.list(MAX_VERTICES, Reader::vertex)?;
        let mut last = 0_u32;
        let mut index = |reader: &mut Self| {
            last = last.wrapping_add_signed(reader.signed()?);
            ensure!((last as usize) < vertices.len(), "a triangle's vertex is out of range");
            Ok(last)
        };
        let indices =
            self.list(MAX_TRIANGLES, |reader| Ok([index(reader)?, index(reader)?, index(reader)?]))?;
        ensure!(!indices.is_empty(), "it has no triangles");
        Ok(Triangles { vertices, indices })
    }

    fn outlines(&mut self, description: &Description) -> Result<Outlines> {
        let join_height_m = self.bytes.f32()?;
        ensure!((0.0..=64.0).contains(&join_height_m), "a mesh's step is out of range");
        let grounds = self.list(MAX_POLYGONS, |reader| {
            let vertices = reader.list(MAX_GROUND_ITEMS, Reader::vertex)?;
            let triangles = reader.list(MAX_GROUND_ITEMS, |reader| Ok(reader.bytes.records::<3>(1)?[0]))?;
            let is_valid = triangles.as_flattened().iter().all(|&index| usize::from(index) < vertices.len());
            ensure!(is_valid, "a ground's vertex is out of range");
            Ok(Ground { vertices, triangles })
        })?;
        let polygons = self.list(MAX_POLYGONS, |reader| {
            let corners = reader.list(MAX_CORNERS, Reader::vertex)?;
            ensure!(corners.len() >= 3, "a polygon has too few corners");
            Ok(Outline {
                corners: corners[..].into(),
                walls: reader.number()? as u16,
                ground: reader.optional_index(grounds.len())?,
                surface: reader.optional_index(description.surfaces.len())?.map(|index| index as u8),
                doors: reader.list(MAX_OVERLAPPING_DOORS, |it| it.door(description.doors.len()))?[..].into(),
            })
        })?;
        Ok(Outlines { polygons, grounds, join_height_m })
    }

    /// Every item takes at least a byte, so a false count cannot reserve much more memory than the data's size.
    fn list<T>(&mut self, limit: usize, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.number()? as usize;
        ensure!(count <= limit.min(self.bytes.rest.len()), "a count of {count} is too large");
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn optional_index(&mut self, count: usize) -> Result<Option<u32>> {
        let number = self.number()?;
        ensure!(number as usize <= count, "a polygon's ground or surface is out of range");
        Ok(number.checked_sub(1))
    }

    fn door(&mut self, count: usize) -> Result<u16> {
        let number = self.number()?;
        ensure!((number as usize) < count, "a polygon's door is out of range");
        Ok(number as u16)
    }

    fn flag(&mut self) -> Result<bool> {
        Ok(self.bytes.u8()? != 0)
    }

    fn text(&mut self) -> Result<String> {
        let length = self.number()? as usize;
        String::from_utf8(self.bytes.take(length)?.to_vec()).map_err(|_| error!("a name is not UTF-8"))
    }

    fn vertex(&mut self) -> Result<Vec3> {
        self.last_vertex =
            self.last_vertex.wrapping_add(IVec3::new(self.signed()?, self.signed()?, self.signed()?));
        let vertex = self.last_vertex.as_vec3() / UNITS_PER_METRE;
        // A baked polygon may reach a little past its triangles.
        ensure!(is_in_range(vertex * 0.999), "a vertex is out of range");
        Ok(vertex)
    }

    fn signed(&mut self) -> Result<i32> {
        self.number().map(|value| (value >> 1).cast_signed() ^ -(value & 1).cast_signed())
    }

    fn number(&mut self) -> Result<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.bytes.u8()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(error!("a number is too long"))
    }
}
