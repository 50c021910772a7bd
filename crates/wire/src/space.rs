//! The description of a client's current space.

use throng_spatial::{SpaceId, Vec2};

use crate::WireError;
use crate::bytes::{ByteReader, put_text, put_texts};

/// The map, or instance of one, that a client is in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpaceInfo {
    /// Two instances of one map have different ids.
    pub id: SpaceId,
    /// The map's name in the world.
    pub map: String,
    /// The map's size in metres. The map runs from the origin to this point.
    pub size: Vec2,
    /// The names of the shut doors. The map's other doors are open.
    pub shut_doors: Vec<String>,
}

impl SpaceInfo {
    /// For gateways, and for tests that imitate a gateway.
    pub fn new(id: SpaceId, map: String, size: Vec2, shut_doors: Vec<String>) -> SpaceInfo {
        SpaceInfo { id, map, size, shut_doors }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.id.0.to_le_bytes());
        put_text(out, &self.map);
        out.extend(self.size.to_array().into_iter().flat_map(f32::to_le_bytes));
        put_texts(out, &self.shut_doors);
    }

    pub(crate) fn read(reader: &mut ByteReader) -> Result<SpaceInfo, WireError> {
        Ok(SpaceInfo {
            id: SpaceId(reader.u32()?),
            map: reader.text()?,
            size: Vec2::new(reader.f32()?, reader.f32()?),
            shut_doors: reader.texts()?,
        })
    }
}
