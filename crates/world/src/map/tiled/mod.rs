//! Reads maps from the Tiled editor, in XML or JSON.

mod asset_cache;
mod conventions;
mod document;
mod drawing;
mod json;
mod objects;
mod outline;
mod projection;
mod properties;
mod rule;
mod select;
mod tile_data;
mod tileset;
mod xml;

use std::rc::Rc;

use self::asset_cache::AssetCache;
pub use self::asset_cache::references;
pub use self::conventions::detect;
use self::document::Element;
use self::drawing::nearest_cell;
pub use self::objects::Object;
use self::projection::Projection;
use self::properties::Properties;
pub use self::properties::Property;
pub use self::rule::MapRule;
use self::tile_data::{Gid, TileData};
use self::tileset::{Tile, Tileset};
use super::raster::{Point, add};
use crate::syntax::quoted;
use crate::{Files, limits};

pub struct TiledMap {
    /// The editor's x and y of the first cell.
    pub origin: [i64; 2],
    pub columns: usize,
    pub rows: usize,
    /// Messages that say how ambiguous parts of the map were read.
    pub assumptions: Vec<String>,
    projection: Projection,
    /// The map's tilesets, each with its first gid and sorted by that gid.
    tilesets: Vec<(u32, Rc<Tileset>)>,
    /// The tilesets of the map and of its templates, by their `index`.
    all_tilesets: Vec<Rc<Tileset>>,
    /// The tile and object layers, with groups flattened.
    layers: Vec<Layer>,
}

struct Layer {
    /// The names of the groups that contain the layer, then the layer's own name.
    name_path: Vec<Rc<str>>,
    properties: Properties,
    holds_tiles: bool,
    /// How far the layer's tiles are moved, in cells.
    offset: Point,
    chunks: Vec<Chunk>,
    objects: Vec<Object>,
}

/// A box of tiles, placed in the editor's cells.
struct Chunk {
    corner: [i64; 2],
    width: usize,
    data: TileData,
}

impl Layer {
    fn name(&self) -> &str {
        self.name_path.last().map_or("", |name| name)
    }

    /// Each tile that is not empty, with the editor's cell that it is painted on.
    fn painted(&self) -> impl Iterator<Item = ([i64; 2], Gid)> {
        self.chunks.iter().flat_map(|&Chunk { corner: [left, top], width, ref data }| {
            data.tiles()
                .map(move |(index, gid)| ([left + (index % width) as i64, top + (index / width) as i64], gid))
        })
    }

    /// Like [`Self::painted`], but moved by the layer's offset.
    fn tiles(&self) -> impl Iterator<Item = ([i64; 2], Gid)> {
        let [across, down] = self.offset.map(nearest_cell);
        self.painted().map(move |([x, y], gid)| ([x + across, y + down], gid))
    }
}

impl TiledMap {
    /// Parses `text`, the map at `path` in `files`. Its tilesets and templates are read from `files`.
    pub fn read(path: &str, text: &str, files: &Files) -> Result<TiledMap, String> {
        let document = document::parse(text)?;
        let map = Element(&document);
        if !["map", ""].contains(&map.text("type")) {
            return Err(format!("this is a {}, not a Tiled map", quoted(map.text("type"))));
        }
        let projection = Projection::read(map)?;
        let size: [i64; 2] = [map.whole("width")?, map.whole("height")?];
        let is_infinite = map.flag("infinite");
        if !is_infinite {
            check_size(size)?;
        }
        if count_declared_tiles(map, size) > limits::MAP_TILES as f64 {
            return Err(format!(
                "the layers together hold more tiles than the limit of {}",
                limits::MAP_TILES
            ));
        }
        let mut cache = AssetCache::new(files);
        let tilesets = cache.tilesets(map, path)?;
        let mut reader = MapReader {
            path,
            projection,
            cache,
            tilesets,
            layers: Vec::new(),
            size,
            is_infinite,
            raised_layers: Vec::new(),
        };
        reader.read_layers(map, &[], &Properties::default(), [0.0; 2])?;
        let assumptions = reader.assumptions();
        let MapReader { tilesets, layers, cache: AssetCache { all_tilesets, .. }, .. } = reader;
        drop(document);
        let used = is_infinite.then(|| used_cells(&layers)).flatten();
        let (origin, size) = used.unwrap_or(([0, 0], size));
        check_size(size)?;
        let [columns, rows] = size.map(|side| side as usize);
        Ok(TiledMap { origin, columns, rows, assumptions, projection, tilesets, all_tilesets, layers })
    }

    /// Converts a point from the editor's cells to the grid's.
    pub fn on_grid(&self, [x, y]: Point) -> Point {
        [x - self.origin[0] as f64, y - self.origin[1] as f64]
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.layers.iter().flat_map(|layer| &layer.objects)
    }

    pub fn layer_names(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().map(Layer::name)
    }

    /// The tiles that have an entry in their tileset, whether or not they are placed.
    fn described_tiles(&self) -> impl Iterator<Item = &Tile> {
        self.all_tilesets.iter().flat_map(|tileset| tileset.tiles.values())
    }
}

fn check_size([columns, rows]: [i64; 2]) -> Result<(), String> {
    let limit = throng_terrain::Grid::MAX_SIDE;
    if columns.min(rows) < 1 || columns.max(rows) > i64::from(limit) {
        return Err(format!("the map is {columns} by {rows} tiles; the limit is 1 to {limit} a side"));
    }
    Ok(())
}

/// How many tiles `element` and its descendants claim to hold. A size that is not a number is reported later.
fn count_declared_tiles(element: Element, map_size: [i64; 2]) -> f64 {
    let side =
        |key, default: i64| element.get(key).map_or(default as f64, |_| element.number(key).unwrap_or(0.0));
    let own =
        element.get("data").map_or(0.0, |_| (side("width", map_size[0]) * side("height", map_size[1])).abs());
    let parts = element.list("layers").chain(element.list("chunks"));
    own + parts.map(|part| count_declared_tiles(part, map_size)).sum::<f64>()
}

/// The corner and the size of the box that holds every tile.
fn used_cells(layers: &[Layer]) -> Option<([i64; 2], [i64; 2])> {
    let boxes = layers.iter().flat_map(Layer::tiles).map(|(cell, _)| (cell, cell));
    let (min, max) = boxes
        .reduce(|(min, max), ([x, y], _)| ([min[0].min(x), min[1].min(y)], [max[0].max(x), max[1].max(y)]))?;
    Some((min, [max[0] - min[0] + 1, max[1] - min[1] + 1]))
}

struct MapReader<'a> {
    path: &'a str,
    projection: Projection,
    cache: AssetCache<'a>,
    tilesets: Vec<(u32, Rc<Tileset>)>,
    layers: Vec<Layer>,
    size: [i64; 2],
    is_infinite: bool,
    /// The names of an isometric map's layers and groups that have an offset.
    raised_layers: Vec<String>,
}

impl MapReader<'_> {
    fn read_layers(
        &mut self,
        group: Element,
        name_path: &[Rc<str>],
        inherited: &Properties,
        offset_px: Point,
    ) -> Result<(), String> {
        for element in group.list("layers") {
            if self.layers.len() == limits::MAP_LAYERS {
                return Err(format!("more layers than the limit of {}", limits::MAP_LAYERS));
            }
            let name = element.text("name");
            let within = |cause: String| format!("layer {}: {cause}", quoted(name));
            let name_path = [name_path, &[truncated_name(name)]].concat();
            let properties = Properties::of(element).map_err(within)?.then(inherited);
            let offset_px = self.offset(element, offset_px).map_err(within)?;
            let (holds_tiles, chunks, objects) = match element.text("type") {
                "group" => {
                    self.read_layers(element, &name_path, &properties, offset_px)?;
                    continue;
                }
                "tilelayer" => (true, self.read_chunks(element).map_err(within)?, Vec::new()),
                "objectgroup" => (false, Vec::new(), self.read_objects(element, offset_px).map_err(within)?),
                _ => continue,
            };
            let offset = self.projection.in_cells(offset_px);
            self.layers.push(Layer { name_path, properties, holds_tiles, offset, chunks, objects });
        }
        Ok(())
    }

    /// The layer's total offset. On an isometric map an offset raises a storey on the screen, and moves nothing on
    /// the ground.
    fn offset(&mut self, layer: Element, inherited_px: Point) -> Result<Point, String> {
        let own = layer.pair("offsetx", "offsety")?;
        if !self.projection.is_isometric {
            return Ok(add(inherited_px, own));
        }
        if own != [0.0; 2] && layer.text("type") != "imagelayer" {
            self.raised_layers.push(truncated_name(layer.text("name")).to_string());
        }
        Ok([0.0; 2])
    }

    fn assumptions(&self) -> Vec<String> {
        let raised = self.raised_layers.iter().take(limits::MAP_LAYERS).map(|name| {
            format!(
                "the offset of the isometric layer {} is taken as height, and moves nothing",
                quoted(name)
            )
        });
        let unsized_images = self.cache.all_tilesets.iter().filter(|it| it.has_unsized_image).map(|it| {
            format!(
                "the tileset {} omits the size of an image, which is taken to be its tile size",
                quoted(&it.name)
            )
        });
        raised.chain(unsized_images).collect()
    }

    fn read_chunks(&mut self, layer: Element) -> Result<Vec<Chunk>, String> {
        let is_chunked = layer.get("chunks").is_some() || self.is_infinite && layer.get("data").is_none();
        let whole = (!is_chunked).then_some(layer);
        let mut chunks = Vec::new();
        for holder in layer.list("chunks").chain(whole) {
            let side = |key, default| holder.get(key).map_or(Ok(default), |_| holder.whole(key));
            let size = [side("width", self.size[0])?, side("height", self.size[1])?];
            check_size(size)?;
            let count = (size[0] * size[1]) as usize;
            let corner = [holder.whole("x")?, holder.whole("y")?];
            chunks.push(Chunk {
                corner,
                width: size[0] as usize,
                data: TileData::read(layer, holder, count)?,
            });
        }
        Ok(chunks)
    }
}

/// Trims and truncates a name. It is reference-counted because many objects may share a template's name.
fn truncated_name(name: &str) -> Rc<str> {
    let name = name.trim();
    name[..name.floor_char_boundary(limits::MAP_NAME_BYTES)].into()
}

/// Lists `names` for an error message, without duplicates and cut to about a screenful.
fn listed<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 40;
    let mut seen = std::collections::HashSet::new();
    let names: Vec<_> = names
        .filter(|name| !name.is_empty() && seen.insert(*name))
        .take(MAX_LISTED + 1)
        .map(quoted)
        .collect();
    match names.len() {
        0 => format!("the map has no {what}"),
        1..=MAX_LISTED => format!("the map has the {what} {}", names.join(", ")),
        _ => format!("the map has the {what} {} and more", names[..MAX_LISTED].join(", ")),
    }
}
