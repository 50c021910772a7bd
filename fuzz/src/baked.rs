//! Fuzzes the decoder of baked levels. The input has no checksum, and the right one is added.

use std::hash::Hasher;

use throng_level::{Box3, Level, Settings};
use throng_spatial::Vec3;

use crate::levels;

pub fn check(input: &[u8]) -> bool {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(input);
    Level::decode(&[input, &hasher.finish().to_le_bytes()].concat()).inspect(levels::query).is_ok()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let steps = [(0.0, 0.2), (3.0, 0.6)].map(|(x, z)| Box3::between(Vec3::X * x, Vec3::new(x + 3.0, 4.0, z)));
    let baked = Level::from_boxes(&steps, &Settings::default()).expect("the steps are walkable");
    let without_checksum = |level: Level| {
        let mut bytes = level.encode();
        bytes.truncate(bytes.len() - size_of::<u64>());
        bytes
    };
    levels::seeds()
        .iter()
        .filter_map(|seed| levels::load(seed))
        .chain([baked])
        .map(without_checksum)
        .collect()
}
