//! Applies a rule to a map: finds the layers, objects or tiles that the rule selects.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use super::drawing::{TilePart, painted_cells};
use super::rule::Matcher;
use super::tile_data::Gid;
use super::tileset::{Tile, Tileset, locate};
use super::{Layer, MapRule, Object, Properties, TiledMap, listed, truncated_name};
use crate::limits;
use crate::map::mask::Mask;
use crate::map::raster::Shape;
use crate::syntax::quoted;

/// What a rule selects. Never empty, though a selected layer may be empty and a selected tile may be placed
/// nowhere.
enum Selection<'m> {
    Layers(Vec<&'m Layer>),
    Objects(Vec<&'m Object>),
    Tiles(PickedTiles),
}

/// The sorted numbers of the selected tiles, for each tileset by its `index`.
struct PickedTiles(Vec<Vec<u32>>);

impl PickedTiles {
    fn contains(&self, tileset: &Tileset, number: u32) -> bool {
        self.0[tileset.index].binary_search(&number).is_ok()
    }
}

impl TiledMap {
    /// Marks the cells that `rule` selects.
    pub fn paint(&self, rule: &MapRule, mask: &mut Mask) -> Result<(), String> {
        let objects = match self.select(rule)? {
            Selection::Layers(layers) => {
                layers.iter().try_for_each(|layer| self.paint_layer(layer, None, TilePart::Image, mask))?;
                layers.iter().flat_map(|layer| &layer.objects).collect()
            }
            Selection::Objects(objects) => objects,
            Selection::Tiles(picked) if matches!(rule.matcher, Matcher::TileShapes) => {
                return self.paint_tile_shapes(&picked, mask);
            }
            Selection::Tiles(picked) => {
                self.layers
                    .iter()
                    .try_for_each(|it| self.paint_layer(it, Some(&picked), TilePart::Image, mask))?;
                self.tile_objects(&picked, &rule.matcher).collect()
            }
        };
        objects.iter().try_for_each(|object| mask.paint(&object.shape.clone().moved(|it| self.on_grid(it))))
    }

    fn paint_tile_shapes(&self, picked: &PickedTiles, mask: &mut Mask) -> Result<(), String> {
        self.layers
            .iter()
            .try_for_each(|layer| self.paint_layer(layer, Some(picked), TilePart::Shapes, mask))?;
        for tile in self.objects().filter_map(|object| object.tile.as_ref()) {
            let runs = tile.shape_cells(self.projection, self.origin, &mut mask.steps)?;
            mask.paint_runs(&runs, self.origin.map(|it| -it))?;
        }
        let broken = self.all_tilesets.iter().find_map(|it| Some((&it.name, it.broken_shape.as_ref()?)));
        broken.map_or(Ok(()), |(name, cause)| Err(format!("tileset {}: {cause}", quoted(name))))
    }

    /// Marks the cells of the layer's `picked` tiles, or of all its tiles.
    fn paint_layer(
        &self,
        layer: &Layer,
        picked: Option<&PickedTiles>,
        part: TilePart,
        mask: &mut Mask,
    ) -> Result<(), String> {
        let (mut runs_by_gid, mut cached_runs, no_tileset) = (BTreeMap::new(), 0, Tileset::default());
        for ([x, y], gid) in
            layer.painted().filter(|&(_, gid)| picked.is_none_or(|it| self.is_picked(it, gid)))
        {
            if cached_runs > limits::TILE_RUNS {
                (runs_by_gid, cached_runs) = Default::default();
            }
            let runs = match runs_by_gid.entry(gid) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let tile =
                        locate(&self.tilesets, gid.number()).map_or((&no_tileset, 0), |(it, id)| (&**it, id));
                    let runs =
                        painted_cells(tile, gid, part, self.projection, layer.offset, &mut mask.steps)?;
                    cached_runs += runs.len();
                    entry.insert(runs)
                }
            };
            mask.paint_runs(runs, [x - self.origin[0], y - self.origin[1]])?;
        }
        Ok(())
    }

    /// What `rule` selects, as objects. A tile layer becomes the bounding box of its tiles, and a single tile
    /// becomes a point.
    pub fn take(&self, rule: &MapRule) -> Result<Vec<Object>, String> {
        let taken: Box<dyn Iterator<Item = Object>> = match &self.select(rule)? {
            Selection::Objects(objects) => Box::new(objects.clone().into_iter().cloned()),
            Selection::Layers(layers) => Box::new(
                layers.clone().into_iter().flat_map(|it| it.objects.iter().cloned().chain(layer_object(it))),
            ),
            Selection::Tiles(picked) => {
                let placed: Vec<_> = self.placed(picked).take(limits::MAP_OBJECTS + 1).collect();
                Box::new(placed.into_iter().map(|(cell, gid)| self.tile_object(cell, gid)))
            }
        };
        Ok(taken.take(limits::MAP_OBJECTS + 1).collect())
    }

    /// Whether `rule` selects a layer, an object (by a rule for objects), or a tile that is painted on a layer.
    pub(super) fn has(&self, rule: &MapRule) -> bool {
        self.select(rule).is_ok_and(|selection| match selection {
            Selection::Tiles(picked) => self.placed(&picked).next().is_some(),
            Selection::Layers(_) | Selection::Objects(_) => true,
        })
    }

    /// Whether `rule` is a rule for tiles, and selects a tile that is placed as an object.
    pub(super) fn has_tile_object(&self, rule: &MapRule) -> bool {
        matches!(self.select(rule), Ok(Selection::Tiles(picked)) if self.tile_objects(&picked, &rule.matcher).next().is_some())
    }

    fn select(&self, rule: &MapRule) -> Result<Selection<'_>, String> {
        let layers = |picks: &dyn Fn(&Layer) -> bool| {
            Selection::Layers(self.layers.iter().filter(|layer| picks(layer)).collect())
        };
        let objects = |picks: &dyn Fn(&Object) -> bool| {
            Selection::Objects(self.objects().filter(|it| picks(it)).collect())
        };
        let tiles = |picks: &dyn Fn(&Tile) -> bool| {
            let numbers = |tileset: &Rc<Tileset>| {
                tileset.tiles.iter().filter(|(_, tile)| picks(tile)).map(|(&number, _)| number).collect()
            };
            Selection::Tiles(PickedTiles(self.all_tilesets.iter().map(numbers).collect()))
        };
        let selection = match &rule.matcher {
            Matcher::Layer(glob) => layers(&|layer| {
                layer.name_path.iter().any(|name| glob.matches(name))
                    || glob.matches(&layer.name_path.join("/"))
            }),
            Matcher::LayerProperty(matcher) => layers(&|layer| matcher.holds(&layer.properties)),
            Matcher::Objects(glob) => objects(&|object| glob.matches(&object.kind)),
            Matcher::ObjectName(glob) => objects(&|object| glob.matches(&object.name)),
            Matcher::ObjectProperty(matcher) => objects(&|object| matcher.holds(&object.properties)),
            Matcher::TileShapes => tiles(&|tile| tile.shapes.is_some()),
            Matcher::Tiles(glob) => tiles(&|tile| glob.matches(&tile.kind)),
            Matcher::TileProperty(matcher) => tiles(&|tile| matcher.holds(&tile.properties)),
            Matcher::Tile { tileset: name, number } => {
                let has_it = |tileset: &Tileset| {
                    let mut first_gids =
                        self.tilesets.iter().filter(|(_, it)| it.index == tileset.index).peekable();
                    let is_within = |gid| locate(&self.tilesets, gid).is_some_and(|(_, it)| it == *number);
                    first_gids.peek().is_none()
                        || first_gids.any(|(first, _)| first.checked_add(*number).is_some_and(is_within))
                };
                let numbers = |it: &Rc<Tileset>| {
                    if name.matches(&it.name) && has_it(it) { vec![*number] } else { Vec::new() }
                };
                Selection::Tiles(PickedTiles(self.all_tilesets.iter().map(numbers).collect()))
            }
        };
        let count = match &selection {
            Selection::Layers(layers) => layers.len(),
            Selection::Objects(objects) => objects.len(),
            Selection::Tiles(picked) => picked.0.iter().map(Vec::len).sum(),
        };
        if count == 0 {
            return Err(format!(
                "the rule `{rule}` matches nothing; {}",
                self.available_choices(&rule.matcher)
            ));
        }
        Ok(selection)
    }

    /// Lists what the map has of the kind that `matcher` looks for, for the error that a rule matches nothing.
    fn available_choices(&self, matcher: &Matcher) -> String {
        let properties = |what: &str, owners: &mut dyn Iterator<Item = &Properties>| {
            let mut all = Vec::new();
            while let Some(owner) = owners.next().filter(|_| all.len() < limits::MAP_OBJECTS) {
                owner.for_each(&mut |path, property| {
                    all.push(if property.is_compound() {
                        path.to_owned()
                    } else {
                        format!("{path}={}", truncated_name(property.text()))
                    });
                });
            }
            listed(what, all.iter().map(String::as_str))
        };
        let layers = || listed("layers", self.layers.iter().flat_map(|it| &it.name_path).map(|name| &**name));
        let found = match matcher {
            Matcher::Layer(_) => return layers(),
            Matcher::LayerProperty(_) => {
                properties("layer properties", &mut self.layers.iter().map(|it| &it.properties))
            }
            Matcher::Objects(_) => listed("object types", self.objects().map(|it| &*it.kind)),
            Matcher::ObjectName(_) => listed("object names", self.objects().map(|it| &*it.name)),
            Matcher::ObjectProperty(_) => {
                properties("object properties", &mut self.objects().map(|it| &it.properties))
            }
            Matcher::TileShapes => "no tile has a collision shape".to_owned(),
            Matcher::Tiles(_) => listed("tile types", self.described_tiles().map(|it| &*it.kind)),
            Matcher::TileProperty(_) => {
                properties("tile properties", &mut self.described_tiles().map(|it| &it.properties))
            }
            Matcher::Tile { .. } => listed("tilesets", self.all_tilesets.iter().map(|it| &*it.name)),
        };
        format!("{found}; {}", layers())
    }

    fn is_picked(&self, picked: &PickedTiles, gid: Gid) -> bool {
        locate(&self.tilesets, gid.number()).is_some_and(|(tileset, number)| picked.contains(tileset, number))
    }

    /// The `picked` tiles that are painted on layers.
    fn placed(&self, picked: &PickedTiles) -> impl Iterator<Item = ([i64; 2], Gid)> {
        self.layers.iter().flat_map(Layer::tiles).filter(|&(_, gid)| self.is_picked(picked, gid))
    }

    /// The `picked` tiles that are placed as objects, unless the object overrides the type or property that `matcher` asks for.
    fn tile_objects(&self, picked: &PickedTiles, matcher: &Matcher) -> impl Iterator<Item = &Object> {
        let is_picked =
            |object: &&Object| object.tile.as_ref().is_some_and(|it| picked.contains(&it.tileset, it.number));
        self.objects().filter(is_picked).filter(move |object| match matcher {
            Matcher::Tiles(glob) => glob.matches(&object.kind),
            Matcher::TileProperty(matcher) => matcher.holds(&object.properties),
            _ => true,
        })
    }

    fn tile_object(&self, [x, y]: [i64; 2], gid: Gid) -> Object {
        let tile =
            locate(&self.tilesets, gid.number()).and_then(|(tileset, number)| tileset.tiles.get(&number));
        Object {
            label: format!("the tile at {x},{y}"),
            id: format!("{x},{y}"),
            name: Rc::default(),
            kind: tile.map(|tile| Rc::clone(&tile.kind)).unwrap_or_default(),
            properties: tile.map(|tile| tile.properties.clone()).unwrap_or_default(),
            shape: Shape::Point([x as f64 + 0.5, y as f64 + 0.5]),
            tile: None,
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
        shape: Shape::axis_aligned([x as f64, y as f64], [(x + width) as f64, (y + height) as f64]),
        tile: None,
    })
}
