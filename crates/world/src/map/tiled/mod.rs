//! Maps from the Tiled editor, in either of its forms.

mod conventions;
mod document;
mod library;
mod objects;
mod rule;
mod select;
mod tile_data;

use std::rc::Rc;

pub use self::conventions::detect;
use self::document::Element;
pub use self::library::references;
use self::library::{Library, Tileset};
pub use self::objects::Object;
pub use self::rule::MapRule;
use super::raster::Point;
use crate::syntax::{fold, quoted};
use crate::{Files, limits};

pub struct TiledMap {
    /// The editor's x and y of the first cell.
    pub origin: [i64; 2],
    pub columns: usize,
    pub rows: usize,
    /// Each with the number of its first tile, in order.
    tilesets: Vec<(u32, Rc<Tileset>)>,
    /// Groups are flattened.
    layers: Vec<Layer>,
}

struct Layer {
    /// The names of the groups that hold it, then its own.
    lineage: Vec<Rc<str>>,
    properties: Properties,
    holds_tiles: bool,
    chunks: Vec<Chunk>,
    objects: Vec<Object>,
}

/// A box of tiles, placed in the editor's cells.
struct Chunk {
    corner: [i64; 2],
    width: usize,
    gids: Vec<u32>,
}

/// A thing's custom properties, then those that it inherits.
#[derive(Clone, Default)]
pub struct Properties(Vec<Rc<[(String, String)]>>);

impl Properties {
    fn of(element: Element, inherited: &Properties) -> Result<Properties, String> {
        let own = element.properties();
        if own.len() > limits::MAP_PROPERTIES {
            return Err(format!("more properties than the limit of {}", limits::MAP_PROPERTIES));
        }
        Ok(Properties(vec![own.into()]).then(inherited))
    }

    fn then(mut self, inherited: &Properties) -> Properties {
        self.0.extend(inherited.0.iter().cloned());
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all().find(|(it, _)| rule::is_same(it, name)).map(|(_, value)| value.as_str())
    }

    fn all(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter().flat_map(|list| list.iter())
    }
}

impl Layer {
    fn name(&self) -> &str {
        self.lineage.last().map_or("", |name| name)
    }

    /// Each tile that is not empty, with its place in the editor's cells.
    fn tiles(&self) -> impl Iterator<Item = ([i64; 2], u32)> {
        self.chunks.iter().flat_map(|&Chunk { corner: [left, top], width, ref gids }| {
            let place = move |index: usize| [left + (index % width) as i64, top + (index / width) as i64];
            gids.iter()
                .enumerate()
                .filter(|(_, gid)| **gid != 0)
                .map(move |(index, &gid)| (place(index), gid))
        })
    }
}

impl TiledMap {
    /// `path` is where `bytes` lie among `files`, which hold the tilesets and templates too.
    pub fn read(path: &str, bytes: &[u8], files: &Files) -> Result<TiledMap, String> {
        let document = document::parse(bytes)?;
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
        if declared_tiles(map, size) > limits::MAP_TILES as f64 {
            return Err(format!(
                "the layers together hold more tiles than the limit of {}",
                limits::MAP_TILES
            ));
        }
        let mut library = Library::new(files);
        let tilesets = library.tilesets(map, path)?;
        let mut reader = Reader {
            path,
            projection,
            library,
            tilesets,
            layers: Vec::new(),
            size,
            is_infinite,
            points_left: limits::MAP_POINTS,
        };
        reader.read_layers(map, &[], &Properties::default(), [0.0; 2])?;
        let Reader { tilesets, layers, .. } = reader;
        let used = is_infinite.then(|| used_cells(&layers)).flatten();
        let (origin, size) = used.unwrap_or(([0, 0], size));
        check_size(size)?;
        Ok(TiledMap { origin, columns: size[0] as usize, rows: size[1] as usize, tilesets, layers })
    }

    /// From the editor's cells to the grid's.
    pub fn on_grid(&self, [x, y]: Point) -> Point {
        [x - self.origin[0] as f64, y - self.origin[1] as f64]
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.layers.iter().flat_map(|layer| &layer.objects)
    }

    pub fn layer_names(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().map(Layer::name)
    }
}

fn check_size([columns, rows]: [i64; 2]) -> Result<(), String> {
    let limit = throng_terrain::Grid::MAX_SIDE;
    if columns.min(rows) < 1 || columns.max(rows) > i64::from(limit) {
        return Err(format!("the map is {columns} by {rows} tiles; the limit is 1 to {limit} a side"));
    }
    Ok(())
}

/// How many tiles `element` and all within it say that they hold. A size that is no number is reported later.
fn declared_tiles(element: Element, map_size: [i64; 2]) -> f64 {
    let side =
        |key, default: i64| element.get(key).map_or(default as f64, |_| element.number(key).unwrap_or(0.0));
    let own =
        element.get("data").map_or(0.0, |_| (side("width", map_size[0]) * side("height", map_size[1])).abs());
    let parts = element.list("layers").chain(element.list("chunks"));
    own + parts.map(|part| declared_tiles(part, map_size)).sum::<f64>()
}

/// The corner and the size of the box that holds every tile.
fn used_cells(layers: &[Layer]) -> Option<([i64; 2], [i64; 2])> {
    let boxes = layers.iter().flat_map(Layer::tiles).map(|(cell, _)| (cell, cell));
    let (min, max) = boxes
        .reduce(|(min, max), ([x, y], _)| ([min[0].min(x), min[1].min(y)], [max[0].max(x), max[1].max(y)]))?;
    Some((min, [max[0] - min[0] + 1, max[1] - min[1] + 1]))
}

/// How the editor's pixels lie over its cells.
#[derive(Clone, Copy)]
struct Projection {
    tile_px: Point,
    is_isometric: bool,
}

impl Projection {
    fn read(map: Element) -> Result<Projection, String> {
        let is_isometric = match fold(map.text("orientation")).as_str() {
            "orthogonal" => false,
            "isometric" => true,
            "" => return Err("this is not a Tiled map: it has no `orientation`".to_owned()),
            other => {
                let other = quoted(other);
                return Err(format!("the orientation {other} is not supported; use orthogonal or isometric"));
            }
        };
        let tile_px = [map.number("tilewidth")?, map.number("tileheight")?];
        if tile_px.iter().any(|&side| side < 1.0) {
            return Err("`tilewidth` and `tileheight` must be at least 1".to_owned());
        }
        Ok(Projection { tile_px, is_isometric })
    }

    /// An isometric map measures objects in tile heights along both axes.
    fn in_cells(self, [x, y]: Point) -> Point {
        [x / self.tile_px[usize::from(self.is_isometric)], y / self.tile_px[1]]
    }
}

struct Reader<'a> {
    path: &'a str,
    projection: Projection,
    library: Library<'a>,
    tilesets: Vec<(u32, Rc<Tileset>)>,
    layers: Vec<Layer>,
    size: [i64; 2],
    is_infinite: bool,
    points_left: usize,
}

impl Reader<'_> {
    fn read_layers(
        &mut self,
        group: Element,
        lineage: &[Rc<str>],
        inherited: &Properties,
        offset_px: Point,
    ) -> Result<(), String> {
        for element in group.list("layers") {
            if self.layers.len() == limits::MAP_LAYERS {
                return Err(format!("more layers than the limit of {}", limits::MAP_LAYERS));
            }
            let name = element.text("name");
            let within = |cause: String| format!("layer {}: {cause}", quoted(name));
            let lineage = [lineage, &[short(name)]].concat();
            let properties = Properties::of(element, inherited).map_err(within)?;
            let offset_px = self.offset(element, offset_px).map_err(within)?;
            let (holds_tiles, chunks, objects) = match element.text("type") {
                "group" => {
                    self.read_layers(element, &lineage, &properties, offset_px)?;
                    continue;
                }
                "tilelayer" => (true, self.read_chunks(element, offset_px).map_err(within)?, Vec::new()),
                "objectgroup" => (false, Vec::new(), self.read_objects(element, offset_px).map_err(within)?),
                _ => continue,
            };
            self.layers.push(Layer { lineage, properties, holds_tiles, chunks, objects });
        }
        Ok(())
    }

    /// On an isometric map an offset raises a storey on the screen, and moves nothing on the ground.
    fn offset(&self, layer: Element, [x, y]: Point) -> Result<Point, String> {
        let own = [layer.number("offsetx")?, layer.number("offsety")?];
        Ok(if self.projection.is_isometric { [0.0; 2] } else { [x + own[0], y + own[1]] })
    }

    fn read_chunks(&mut self, layer: Element, offset_px: Point) -> Result<Vec<Chunk>, String> {
        // To the nearest cell. Exactly half a tile is a common trick of drawing, and moves nothing.
        let shift = self.projection.in_cells(offset_px).map(|it| (it.abs() - 0.5).ceil().copysign(it) as i64);
        let is_chunked = layer.get("chunks").is_some() || self.is_infinite && layer.get("data").is_none();
        let whole = (!is_chunked).then_some(layer);
        let mut chunks = Vec::new();
        for holder in layer.list("chunks").chain(whole) {
            let side = |key, default| holder.get(key).map_or(Ok(default), |_| holder.whole(key));
            let size = [side("width", self.size[0])?, side("height", self.size[1])?];
            check_size(size)?;
            let count = (size[0] * size[1]) as usize;
            let corner = [holder.whole::<i64>("x")? + shift[0], holder.whole::<i64>("y")? + shift[1]];
            let gids = tile_data::decode(layer, holder, count)?;
            chunks.push(Chunk { corner, width: size[0] as usize, gids });
        }
        Ok(chunks)
    }
}

/// A name as it is kept: many objects may share one from a template.
fn short(name: &str) -> Rc<str> {
    let name = name.trim();
    name[..name.floor_char_boundary(limits::MAP_NAME_BYTES)].into()
}

/// `names` for a message: each once, and no more than a screen of them.
fn listed<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 40;
    let mut seen = std::collections::HashSet::new();
    let names: Vec<_> =
        names.filter(|name| !name.is_empty() && seen.insert(*name)).take(MOST + 1).map(quoted).collect();
    match names.len() {
        0 => format!("the map has no {what}"),
        1..=MOST => format!("the map has the {what} {}", names.join(", ")),
        _ => format!("the map has the {what} {} and more", names[..MOST].join(", ")),
    }
}
