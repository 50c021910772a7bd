//! Reads the objects of an object layer, with what they inherit from templates and tiles.

use std::rc::Rc;

use super::document::Element;
use super::drawing::TileObject;
use super::outline::TemplatedObject;
use super::tile_data::Gid;
use super::tileset::locate;
use super::{MapReader, Properties, truncated_name};
use crate::map::raster::{Point, Shape, add};

#[derive(Clone)]
pub struct Object {
    /// How a user finds the object in the editor, such as `object 12`.
    pub label: String,
    /// The object's id, or its cell if it stands for a tile of a layer.
    pub id: String,
    pub name: Rc<str>,
    pub kind: Rc<str>,
    pub properties: Properties,
    /// The outline, in the editor's cells.
    pub shape: Shape,
    pub(super) tile: Option<Rc<TileObject>>,
}

impl MapReader<'_> {
    pub(super) fn read_objects(&mut self, layer: Element, offset_px: Point) -> Result<Vec<Object>, String> {
        let mut objects = Vec::with_capacity(layer.list("objects").count());
        for (place, object) in (1..).zip(layer.list("objects")) {
            // Maps from before Tiled 0.11 give objects no id.
            let id = object.whole("id").ok().filter(|&id| id != 0).unwrap_or(place);
            objects.push(
                self.read_object(object, id, offset_px).map_err(|cause| format!("object {id}: {cause}"))?,
            );
        }
        Ok(objects)
    }

    fn read_object(&mut self, own: Element, id: u32, offset_px: Point) -> Result<Object, String> {
        let (template, projection) = (self.cache.template(self.path, own)?, self.projection);
        let object = TemplatedObject { own, base: template.as_ref().map_or(own, |it| Element(&it.object)) };
        let (at, degrees) = (add(own.pair("x", "y")?, offset_px), object.number("rotation")?);
        let gid = Gid(object.source_of("gid").whole::<i64>("gid")? as u32);
        let tilesets = match &template {
            Some(template) if own.get("gid").is_none() => &template.tilesets,
            _ => &self.tilesets,
        };
        let placed = locate(tilesets, gid.number()).filter(|_| gid.number() != 0);
        let tile = placed.and_then(|(tileset, number)| tileset.tiles.get(&number));

        let mut properties = Properties::of(own)?;
        for inherited in template.iter().map(|it| &it.properties).chain(tile.map(|it| &it.properties)) {
            properties = properties.then(inherited);
        }
        let mut inherited_kinds = template.iter().map(|it| &it.kind).chain(tile.map(|it| &it.kind));
        let kind = match own.kind() {
            "" => inherited_kinds.find(|kind| !kind.is_empty()).cloned().unwrap_or_default(),
            kind => truncated_name(kind),
        };
        let name = match &template {
            Some(template) if own.get("name").is_none() => Rc::clone(&template.name),
            _ => truncated_name(own.text("name")),
        };

        let size_px = object.size()?;
        let tile = placed.map(|(tileset, number)| {
            let (tileset, at) = (Rc::clone(tileset), projection.in_cells(at));
            Rc::new(TileObject { tileset, number, gid, size_px, at, degrees })
        });
        let shape = match &tile {
            Some(tile) => tile.ground(projection),
            None => object
                .outline()?
                .moved(|point| projection.in_cells(add(at, projection.rotate(point, degrees)))),
        };
        self.cache.count_points(&shape)?;
        Ok(Object { label: format!("object {id}"), id: id.to_string(), name, kind, properties, shape, tile })
    }
}
