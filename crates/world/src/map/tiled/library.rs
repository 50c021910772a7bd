//! Tilesets and templates, whether in a map or in files of their own.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::Value;

use super::document::{self, Element};
use super::{Properties, listed, short};
use crate::attachments::resolve;
use crate::syntax::quoted;
use crate::{Files, limits};

/// Starts the path of a tileset that is built into the editor.
const BUILT_IN: [&str; 2] = [":/", "qrc:"];

#[derive(Default)]
pub struct Tileset {
    pub name: Rc<str>,
    /// Where a tile object is anchored, such as `topleft`.
    pub alignment: String,
    /// Only those that say something of themselves, by their number in the tileset.
    pub tiles: BTreeMap<u32, Tile>,
}

pub struct Tile {
    pub kind: Rc<str>,
    pub properties: Properties,
    pub has_shapes: bool,
}

pub struct Template {
    pub object: Value,
    pub properties: Properties,
    pub tilesets: Vec<(u32, Rc<Tileset>)>,
}

/// Reads each file once.
pub struct Library<'a> {
    files: &'a Files,
    tilesets: HashMap<String, Rc<Tileset>>,
    templates: HashMap<String, Rc<Template>>,
}

impl<'a> Library<'a> {
    pub fn new(files: &'a Files) -> Library<'a> {
        Library { files, tilesets: HashMap::new(), templates: HashMap::new() }
    }

    /// Those of the map or template that lies at `path`, in order of first tile.
    pub fn tilesets(&mut self, owner: Element, path: &str) -> Result<Vec<(u32, Rc<Tileset>)>, String> {
        let mut tilesets = Vec::new();
        for entry in tileset_entries(owner) {
            if tilesets.len() == limits::MAP_TILESETS {
                return Err(format!("more tilesets than the limit of {}", limits::MAP_TILESETS));
            }
            let tileset = match entry.text("source") {
                "" => read_tileset(entry).map(Rc::new),
                source if is_built_in(source) => Ok(Rc::default()),
                source => self.external_tileset(path, source),
            };
            let tileset = tileset.map_err(|cause| {
                let others = listed("tilesets", tileset_entries(owner).map(label));
                format!("tileset {}: {cause}; {others}", quoted(label(entry)))
            })?;
            tilesets.push((entry.whole("firstgid")?, tileset));
        }
        tilesets.sort_by_key(|&(first_gid, _)| first_gid);
        Ok(tilesets)
    }

    fn external_tileset(&mut self, from: &str, source: &str) -> Result<Rc<Tileset>, String> {
        let path = resolve(from, source)?;
        if !self.tilesets.contains_key(&path) {
            let tileset = read_tileset(Element(&self.document(&path, "tileset")?))?;
            self.tilesets.insert(path.clone(), Rc::new(tileset));
        }
        Ok(Rc::clone(&self.tilesets[&path]))
    }

    pub fn template(&mut self, from: &str, source: &str) -> Result<Rc<Template>, String> {
        let path = resolve(from, source)?;
        if !self.templates.contains_key(&path) {
            let document = self.document(&path, "template")?;
            let object = Element(&document).get("object").ok_or("it holds no object")?;
            let template = Template {
                object: object.0.clone(),
                properties: Properties::of(object, &Properties::default())?,
                tilesets: self.tilesets(Element(&document), &path)?,
            };
            self.templates.insert(path.clone(), Rc::new(template));
        }
        Ok(Rc::clone(&self.templates[&path]))
    }

    fn document(&self, path: &str, kind: &str) -> Result<Value, String> {
        let document = document::parse(self.files.attachment(path)?)?;
        match Element(&document).text("type") {
            found if found == kind || found.is_empty() => Ok(document),
            found => Err(format!("this is a {}, not a {kind}", quoted(found))),
        }
    }
}

/// The tileset that holds the tile numbered `gid`, and the tile's number in it.
pub fn locate(tilesets: &[(u32, Rc<Tileset>)], gid: u32) -> Option<(&Tileset, u32)> {
    let (first_gid, tileset) = tilesets[..tilesets.partition_point(|&(first, _)| first <= gid)].last()?;
    Some((tileset, gid - first_gid))
}

/// The paths of the tilesets and templates that the file at `path` names. A broken file names none.
pub fn references(path: &str, bytes: &[u8]) -> Vec<String> {
    let Ok(document) = document::parse(bytes) else { return Vec::new() };
    let mut sources: Vec<&str> = tileset_entries(Element(&document)).map(|it| it.text("source")).collect();
    let mut groups = vec![Element(&document)];
    while let Some(group) = groups.pop() {
        groups.extend(group.list("layers"));
        sources.extend(group.list("objects").map(|object| object.text("template")));
    }
    sources.retain(|source| !source.is_empty() && !is_built_in(source));
    sources.into_iter().filter_map(|source| resolve(path, source).ok()).collect()
}

fn is_built_in(source: &str) -> bool {
    BUILT_IN.iter().any(|start| source.starts_with(start))
}

fn tileset_entries(owner: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    owner.list("tilesets").chain(owner.get("tileset"))
}

fn label(entry: Element<'_>) -> &str {
    if entry.text("source").is_empty() { entry.text("name") } else { entry.text("source") }
}

fn read_tileset(tileset: Element) -> Result<Tileset, String> {
    let mut tiles = BTreeMap::new();
    let mut add = |id: u32, tile: Element, properties: Properties| {
        let has_shapes = tile.get("objectgroup").is_some_and(|group| group.list("objects").next().is_some());
        tiles.insert(id, Tile { kind: short(tile.kind()), properties, has_shapes });
    };
    for tile in tileset.list("tiles") {
        add(tile.whole("id")?, tile, Properties::of(tile, &Properties::default())?);
    }
    // JSON from before Tiled 1.2 keys tiles by number, and keeps their properties apart.
    let keyed = |key| tileset.0.get(key).and_then(Value::as_object).into_iter().flatten();
    for (id, _) in keyed("tiles").chain(keyed("tileproperties")) {
        let part = |key: &str| &tileset.0[key][id];
        let properties = serde_json::json!({ "properties": part("tileproperties") });
        let properties = Properties::of(Element(&properties), &Properties::default())?;
        let number = id.parse().map_err(|_| format!("{} is not a tile's number", quoted(id)))?;
        add(number, Element(part("tiles")), properties);
    }
    let alignment = tileset.text("objectalignment").to_owned();
    Ok(Tileset { name: short(tileset.text("name")), alignment, tiles })
}
