//! Builds the terrain of each map from the answers to `GetMap`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use throng_level::Level;
use throng_proto::Conversion;
use throng_proto::game::{Map, Welcome};
use throng_terrain::Terrain;

use crate::space_terrain::SpaceTerrain;

/// A world's maps, ready to play on. Clones share the maps.
#[derive(Clone, Default)]
pub struct Maps {
    /// Each map's initial terrain, in the welcome's order.
    pub(crate) terrains: Vec<SpaceTerrain>,
    /// By `MapHeading.level`.
    levels: BTreeMap<u64, Arc<Level>>,
}

impl Maps {
    /// `maps` are those that the welcome lists. A level needs every part of its baked content, unless `known` has the
    /// level. Decoding a large level takes seconds.
    pub fn new(welcome: &Welcome, maps: Vec<Map>, known: &Maps) -> anyhow::Result<Maps> {
        let mut built = Maps::default();
        for mut map in maps {
            Conversion::ToNative(welcome.engine().into()).map(&mut map);
            let heading = map.heading.clone().unwrap_or_default();
            let terrain = if heading.level == 0 {
                map.grid().map_or_else(|| Terrain::open(heading.bounds().max), Terrain::new)
            } else {
                let level = known.levels.get(&heading.level).cloned().map_or_else(|| decode(&map), Ok);
                let level = level.with_context(|| format!("the level of the map {:?}", heading.name))?;
                built.levels.insert(heading.level, Arc::clone(&level));
                Terrain::from_level(level)
            };
            built.terrains.push(SpaceTerrain::new(heading.name, terrain, &map.areas));
        }
        Ok(built)
    }

    pub(crate) fn has_level(&self, hash: u64) -> bool {
        self.levels.contains_key(&hash)
    }
}

fn decode(map: &Map) -> anyhow::Result<Arc<Level>> {
    let pieces = &map.level.as_ref().context("the gateway did not send it")?.baked;
    Ok(Arc::new(Level::decode(&pieces.concat())?))
}
