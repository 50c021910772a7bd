//! The description of a client's current space.

use throng_spatial::{SpaceId, Vec2, Vec3};

use crate::WireError;
use crate::bytes::{ByteReader, put_text, put_texts};

const CORNERS_BYTES: usize = 24;

/// The map, or instance of one, that a client is in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpaceInfo {
    /// Two instances of one map have different ids.
    pub id: SpaceId,
    /// The map's name in the world.
    pub map: String,
    /// The map's size over the ground, in metres.
    pub size: Vec2,
    /// The map's least corner. It is the origin, unless the world names an engine.
    pub min: Vec3,
    /// The map's greatest corner.
    pub max: Vec3,
    /// The names of the shut doors. The map's other doors are open.
    pub shut_doors: Vec<String>,
}

impl SpaceInfo {
    /// For gateways, and for tests that imitate a gateway.
    pub fn new(id: SpaceId, map: String, size: Vec2, shut_doors: Vec<String>) -> SpaceInfo {
        SpaceInfo { id, map, size, min: Vec3::ZERO, max: size.extend(0.0), shut_doors }
    }

    /// The same space between other corners, which are in Throng's own coordinates.
    #[doc(hidden)]
    pub fn between(self, min: Vec3, max: Vec3) -> SpaceInfo {
        SpaceInfo { size: (max - min).truncate(), min, max, ..self }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.id.0.to_le_bytes());
        put_text(out, &self.map);
        out.extend(self.size.to_array().into_iter().flat_map(f32::to_le_bytes));
        put_texts(out, &self.shut_doors);
        if (self.min, self.max) != (Vec3::ZERO, self.size.extend(0.0)) {
            out.extend([self.min, self.max].iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes));
        }
    }

    pub(crate) fn read(reader: &mut ByteReader) -> Result<SpaceInfo, WireError> {
        let (id, map) = (SpaceId(reader.u32()?), reader.text()?);
        let size = Vec2::new(reader.f32()?, reader.f32()?);
        let mut space = SpaceInfo::new(id, map, size, reader.texts()?);
        if reader.0.len() >= CORNERS_BYTES {
            for corner in [&mut space.min, &mut space.max] {
                *corner = Vec3::new(reader.f32()?, reader.f32()?, reader.f32()?);
            }
        }
        Ok(space)
    }
}
