//! Reads a tileset: the size of its tiles, where they are drawn, and their collision shapes.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::asset_cache::AssetCache;
use super::document::Element;
use super::outline::TemplatedObject;
use super::projection::Projection;
use super::{Properties, truncated_name};
use crate::map::raster::{Point, Shape, add};
use crate::syntax::quoted;

#[derive(Default)]
pub struct Tileset {
    /// The tileset's index among all the tilesets that the map and its templates use.
    pub index: usize,
    pub name: Rc<str>,
    /// The size of a tile with no image of its own. 0 if it is not given.
    pub tile_px: Point,
    /// The offset of every tile on the screen.
    pub offset_px: Point,
    /// Where a tile object's position is in its box, from `[0, 0]` at the top left to `[1, 1]`.
    pub anchor: Option<Point>,
    /// Whether a layer draws each tile at the size of a cell.
    pub is_drawn_at_grid_size: bool,
    /// Whether a tile that is drawn at another size keeps its proportions.
    pub keeps_aspect: bool,
    /// The grid that collision shapes are measured along, if it is isometric.
    pub isometric_grid: Option<Projection>,
    /// The tiles that have an entry in the tileset, by their number in it.
    pub tiles: BTreeMap<u32, Tile>,
    /// Why a collision shape could not be read. It matters only to a rule that uses the shapes.
    pub broken_shape: Option<String>,
    /// Whether a tile has an image of its own whose size is not given.
    pub has_unsized_image: bool,
}

pub struct Tile {
    pub kind: Rc<str>,
    pub properties: Properties,
    /// The size of the tile's own image, or 0 if it has none.
    size_px: [u32; 2],
    /// The collision shapes, in pixels from the top left of the image. `None` if the tile has no collision objects.
    /// Points are left out.
    pub shapes: Option<Box<[Shape]>>,
}

impl Tileset {
    /// `path` is the path of the file that contains `element`.
    pub fn read(element: Element, path: &str, cache: &mut AssetCache) -> Result<Tileset, String> {
        let grid = element.get("grid").filter(|grid| grid.text("orientation") == "isometric");
        let grid_px = grid.map(|grid| grid.pair("width", "height")).transpose()?;
        let mut tileset = Tileset {
            name: truncated_name(element.text("name")),
            tile_px: element.pair("tilewidth", "tileheight")?,
            offset_px: element.get("tileoffset").map_or(Ok([0.0; 2]), |offset| offset.pair("x", "y"))?,
            anchor: anchor(element.text("objectalignment")),
            is_drawn_at_grid_size: element.text("tilerendersize") == "grid",
            keeps_aspect: element.text("fillmode") == "preserve-aspect-fit",
            isometric_grid: grid_px
                .filter(|size| size.iter().all(|&side| side >= 1.0))
                .map(|tile_px| Projection { tile_px, is_isometric: true }),
            ..Tileset::default()
        };
        for tile in element.list("tiles") {
            tileset.add(tile.whole("id")?, tile, Properties::of(tile)?, path, cache)?;
        }
        // JSON from before Tiled 1.2 keys tiles by number, and stores their properties separately.
        let keyed = |key| element.get(key).into_iter().flat_map(Element::entries);
        let part = |key, id| element.get(key)?.get(id);
        for (id, tile) in keyed("tiles") {
            let properties = Properties::from_list(part("tileproperties", id))?;
            tileset.add(parse_number(id)?, tile, properties, path, cache)?;
        }
        for (id, list) in keyed("tileproperties").filter(|(id, _)| part("tiles", id).is_none()) {
            let properties = Properties::from_list(Some(list))?;
            let tile = Tile { kind: Rc::default(), properties, size_px: [0; 2], shapes: None };
            cache.count_tile()?;
            tileset.tiles.insert(parse_number(id)?, tile);
        }
        Ok(tileset)
    }

    /// The size of a tile's image, or `cell_px` where the tileset does not give it.
    pub fn image_px(&self, number: u32, cell_px: Point) -> Point {
        let own = self.tiles.get(&number).map_or([0; 2], |tile| tile.size_px).map(f64::from);
        [0, 1].map(|axis| {
            [own[axis], self.tile_px[axis]].into_iter().find(|&side| side >= 1.0).unwrap_or(cell_px[axis])
        })
    }

    fn add(
        &mut self,
        number: u32,
        tile: Element,
        properties: Properties,
        path: &str,
        cache: &mut AssetCache,
    ) -> Result<(), String> {
        cache.count_tile()?;
        // A tile of an image collection may use only a part of its image.
        let (part, whole) = (tile.pair("width", "height")?, tile.pair("imagewidth", "imageheight")?);
        let size_px = [0, 1].map(|axis| if part[axis] >= 1.0 { part[axis] } else { whole[axis] } as u32);
        self.has_unsized_image |= tile.get("image").is_some() && size_px.contains(&0);

        let objects = || tile.get("objectgroup").into_iter().flat_map(|group| group.list("objects"));
        let height_px = if size_px[1] > 0 { size_px[1].into() } else { self.tile_px[1] };
        let mut shapes = Vec::new();
        for object in objects() {
            if self.broken_shape.is_some() {
                break;
            }
            match self.read_shape(object, height_px, path, cache) {
                Ok(shape) => shapes.extend(Some(shape).filter(Shape::has_size)),
                Err(cause) => {
                    self.broken_shape = Some(format!("a collision shape of tile {number}: {cause}"))
                }
            }
        }
        let shapes = objects().next().map(|_| shapes.into());
        self.tiles.insert(number, Tile { kind: truncated_name(tile.kind()), properties, size_px, shapes });
        Ok(())
    }

    fn read_shape(
        &self,
        own: Element,
        height_px: f64,
        path: &str,
        cache: &mut AssetCache,
    ) -> Result<Shape, String> {
        let template = cache.template_file(path, own)?;
        let base = template.as_ref().and_then(|(_, file)| Element(file).get("object")).unwrap_or(own);
        let object = TemplatedObject { own, base };
        let (outline, at, degrees) = (object.outline()?, own.pair("x", "y")?, object.number("rotation")?);
        cache.count_points(&outline)?;
        Ok(match self.isometric_grid {
            None => outline.moved(|point| add(at, super::projection::rotate(point, degrees))),
            Some(grid) => {
                // The grid's first cell stands at the bottom left of the image.
                let origin = [grid.tile_px[0] / 2.0, height_px - grid.tile_px[1]];
                outline.moved(|point| add(origin, grid.on_screen(add(at, grid.rotate(point, degrees)))))
            }
        })
    }
}

/// The tileset that holds the tile numbered `gid` in a map, and the tile's number in that tileset.
pub fn locate(tilesets: &[(u32, Rc<Tileset>)], gid: u32) -> Option<(&Rc<Tileset>, u32)> {
    let (first_gid, tileset) = tilesets[..tilesets.partition_point(|&(first, _)| first <= gid)].last()?;
    Some((tileset, gid - first_gid))
}

fn parse_number(id: &str) -> Result<u32, String> {
    id.parse().map_err(|_| format!("{} is not a tile's number", quoted(id)))
}

fn anchor(alignment: &str) -> Option<Point> {
    Some(match alignment {
        "topleft" => [0.0, 0.0],
        "top" => [0.5, 0.0],
        "topright" => [1.0, 0.0],
        "left" => [0.0, 0.5],
        "center" => [0.5, 0.5],
        "right" => [1.0, 0.5],
        "bottomleft" => [0.0, 1.0],
        "bottom" => [0.5, 1.0],
        "bottomright" => [1.0, 1.0],
        _ => return None,
    })
}
