//! What a rule picks from a map.

use std::rc::Rc;

use super::library::{Tile, locate};
use super::rule::Test;
use super::{Layer, MapRule, Object, Properties, TiledMap, listed};
use crate::limits;
use crate::map::raster::{Mask, Shape};

/// Never empty, though its layers may be and its tiles may be placed nowhere.
enum Selection<'m> {
    Layers(Vec<&'m Layer>),
    Objects(Vec<&'m Object>),
    /// Their numbers in the map, in order.
    Tiles(Vec<u32>),
}

impl TiledMap {
    /// Marks the cells that `rule` picks.
    pub fn paint(&self, rule: &MapRule, mask: &mut Mask) -> Result<(), String> {
        let on_grid = |[x, y]: [i64; 2]| [x - self.origin[0], y - self.origin[1]];
        let objects = match self.select(rule)? {
            Selection::Layers(layers) => {
                layers.iter().flat_map(|layer| layer.tiles()).for_each(|(cell, _)| mask.set(on_grid(cell)));
                layers.iter().flat_map(|layer| &layer.objects).collect()
            }
            Selection::Objects(objects) => objects,
            Selection::Tiles(gids) => {
                self.placed(&gids).for_each(|(cell, _)| mask.set(on_grid(cell)));
                Vec::new()
            }
        };
        objects.iter().try_for_each(|object| mask.paint(&object.shape.clone().moved(|it| self.on_grid(it))))
    }

    /// What `rule` picks, as objects. A layer of tiles is the box round them, and a tile is a point.
    pub fn take(&self, rule: &MapRule) -> Result<Vec<Object>, String> {
        let taken: Box<dyn Iterator<Item = Object>> = match &self.select(rule)? {
            Selection::Objects(objects) => Box::new(objects.clone().into_iter().cloned()),
            Selection::Layers(layers) => Box::new(
                layers.clone().into_iter().flat_map(|it| it.objects.iter().cloned().chain(layer_object(it))),
            ),
            Selection::Tiles(gids) => {
                let placed: Vec<_> = self.placed(gids).take(limits::SPAWNERS + 1).collect();
                Box::new(placed.into_iter().map(|(cell, gid)| self.tile_object(cell, gid)))
            }
        };
        Ok(taken.take(limits::SPAWNERS + 1).collect())
    }

    /// Whether `rule` picks any tile that is placed, or any object.
    pub(super) fn has(&self, rule: &MapRule) -> bool {
        self.select(rule).is_ok_and(|selection| match selection {
            Selection::Tiles(gids) => self.placed(&gids).next().is_some(),
            Selection::Layers(_) | Selection::Objects(_) => true,
        })
    }

    fn select(&self, rule: &MapRule) -> Result<Selection<'_>, String> {
        let layers = |picks: &dyn Fn(&Layer) -> bool| {
            Selection::Layers(self.layers.iter().filter(|layer| picks(layer)).collect())
        };
        let objects = |picks: &dyn Fn(&Object) -> bool| {
            Selection::Objects(self.objects().filter(|it| picks(it)).collect())
        };
        let tiles = |picks: &dyn Fn(&Tile) -> bool| {
            let mut gids: Vec<u32> =
                self.tiles().filter(|(_, tile)| picks(tile)).map(|(gid, _)| gid).collect();
            gids.sort_unstable();
            Selection::Tiles(gids)
        };
        let selection = match &rule.test {
            Test::Layer(glob) => layers(&|layer| {
                layer.lineage.iter().any(|name| glob.matches(name)) || glob.matches(&layer.lineage.join("/"))
            }),
            Test::LayerProperty(test) => layers(&|layer| test.holds(&layer.properties)),
            Test::Objects(glob) => objects(&|object| glob.matches(&object.kind)),
            Test::ObjectName(glob) => objects(&|object| glob.matches(&object.name)),
            Test::ObjectProperty(test) => objects(&|object| test.holds(&object.properties)),
            Test::TileShapes => tiles(&|tile| tile.has_shapes),
            Test::Tiles(glob) => tiles(&|tile| glob.matches(&tile.kind)),
            Test::TileProperty(test) => tiles(&|tile| test.holds(&tile.properties)),
            Test::Tile { tileset, number } => {
                let named = self.tilesets.iter().filter(|(_, it)| tileset.matches(&it.name));
                let gids = named.filter_map(|(first_gid, _)| first_gid.checked_add(*number));
                let is_within = |gid: &u32| locate(&self.tilesets, *gid).is_some_and(|(_, it)| it == *number);
                Selection::Tiles(gids.filter(is_within).collect())
            }
        };
        let count = match &selection {
            Selection::Layers(layers) => layers.len(),
            Selection::Objects(objects) => objects.len(),
            Selection::Tiles(gids) => gids.len(),
        };
        if count == 0 {
            return Err(format!("the rule `{rule}` matches nothing; {}", self.offer(&rule.test)));
        }
        Ok(selection)
    }

    /// What the map has of the kind that `test` looks for.
    fn offer(&self, test: &Test) -> String {
        let properties = |what: &str, owners: &mut dyn Iterator<Item = &Properties>| {
            let written = |(name, value): &(String, String)| format!("{name}={value}");
            let all: Vec<String> =
                owners.flat_map(Properties::all).take(limits::SPAWNERS).map(written).collect();
            listed(what, all.iter().map(String::as_str))
        };
        let layers = || listed("layers", self.layers.iter().flat_map(|it| &it.lineage).map(|name| &**name));
        let found = match test {
            Test::Layer(_) => return layers(),
            Test::LayerProperty(_) => {
                properties("layer properties", &mut self.layers.iter().map(|it| &it.properties))
            }
            Test::Objects(_) => listed("object types", self.objects().map(|it| &*it.kind)),
            Test::ObjectName(_) => listed("object names", self.objects().map(|it| &*it.name)),
            Test::ObjectProperty(_) => {
                properties("object properties", &mut self.objects().map(|it| &it.properties))
            }
            Test::TileShapes => "no tile has a collision shape".to_owned(),
            Test::Tiles(_) => listed("tile types", self.tiles().map(|(_, it)| &*it.kind)),
            Test::TileProperty(_) => {
                properties("tile properties", &mut self.tiles().map(|(_, it)| &it.properties))
            }
            Test::Tile { .. } => listed("tilesets", self.tilesets.iter().map(|(_, it)| &*it.name)),
        };
        format!("{found}; {}", layers())
    }

    /// The tiles that say something of themselves, by their number in the map.
    fn tiles(&self) -> impl Iterator<Item = (u32, &Tile)> {
        let ends = self.tilesets.iter().skip(1).map(|&(first_gid, _)| first_gid).chain([u32::MAX]);
        self.tilesets.iter().zip(ends).flat_map(|((first_gid, tileset), end)| {
            tileset.tiles.range(..end - first_gid).map(move |(number, tile)| (first_gid + number, tile))
        })
    }

    fn placed(&self, gids: &[u32]) -> impl Iterator<Item = ([i64; 2], u32)> {
        let layers = if gids.is_empty() { &[][..] } else { &self.layers };
        layers.iter().flat_map(Layer::tiles).filter(|(_, gid)| gids.binary_search(gid).is_ok())
    }

    fn tile_object(&self, [x, y]: [i64; 2], gid: u32) -> Object {
        let tile = locate(&self.tilesets, gid).and_then(|(tileset, number)| tileset.tiles.get(&number));
        Object {
            label: format!("the tile at {x},{y}"),
            id: format!("{x},{y}"),
            name: Rc::default(),
            kind: tile.map(|tile| Rc::clone(&tile.kind)).unwrap_or_default(),
            properties: tile.map(|tile| tile.properties.clone()).unwrap_or_default(),
            shape: Shape::Point([x as f64 + 0.5, y as f64 + 0.5]),
        }
    }
}

fn layer_object(layer: &Layer) -> Option<Object> {
    let ([x, y], [width, height]) = super::used_cells(std::slice::from_ref(layer))?;
    Some(Object {
        label: "layer".to_owned(),
        id: format!("{x},{y}"),
        name: layer.name().into(),
        kind: Rc::default(),
        properties: layer.properties.clone(),
        shape: Shape::upright([x as f64, y as f64], [(x + width) as f64, (y + height) as f64]),
    })
}
