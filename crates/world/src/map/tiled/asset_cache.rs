//! Loads tilesets and templates, whether embedded in a map or in files of their own.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::document::{self, Element, Node};
use super::tileset::Tileset;
use super::{Properties, listed, truncated_name};
use crate::assets::resolve;
use crate::map::raster::Shape;
use crate::syntax::quoted;
use crate::{Files, limits};

/// The path prefixes of tilesets that are built into the editor.
const BUILT_IN: [&str; 2] = [":/", "qrc:"];

pub struct Template {
    pub object: Node,
    pub name: Rc<str>,
    pub kind: Rc<str>,
    pub properties: Properties,
    pub tilesets: Vec<(u32, Rc<Tileset>)>,
}

/// Parses each file once, and enforces the limits that a map shares with the files that it names.
pub struct AssetCache<'a> {
    files: &'a Files,
    /// The tilesets of the map and of its templates, by their `index`.
    pub all_tilesets: Vec<Rc<Tileset>>,
    external_tilesets: HashMap<String, Rc<Tileset>>,
    template_files: HashMap<String, Node>,
    templates: HashMap<String, Rc<Template>>,
    points_left: usize,
    tiles_left: usize,
}

impl<'a> AssetCache<'a> {
    pub fn new(files: &'a Files) -> AssetCache<'a> {
        AssetCache {
            files,
            all_tilesets: Vec::new(),
            external_tilesets: HashMap::new(),
            template_files: HashMap::new(),
            templates: HashMap::new(),
            points_left: limits::MAP_POINTS,
            tiles_left: limits::MAP_DESCRIBED_TILES,
        }
    }

    /// The tilesets of `owner`, the map or template at `path`, each with its first gid and sorted by that gid.
    pub fn tilesets(&mut self, owner: Element, path: &str) -> Result<Vec<(u32, Rc<Tileset>)>, String> {
        let mut tilesets = Vec::new();
        for entry in tileset_entries(owner) {
            // Each template may bring a tileset besides the map's own.
            let max_total = limits::MAP_TILESETS + limits::ASSETS;
            if tilesets.len() == limits::MAP_TILESETS || self.all_tilesets.len() == max_total {
                return Err(format!("more tilesets than the limit of {}", limits::MAP_TILESETS));
            }
            let tileset = match entry.text("source") {
                "" => Tileset::read(entry, path, self).map(|tileset| self.keep(tileset)),
                source if is_built_in(source) => Ok(self.keep(Tileset::default())),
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

    fn keep(&mut self, tileset: Tileset) -> Rc<Tileset> {
        let tileset = Rc::new(Tileset { index: self.all_tilesets.len(), ..tileset });
        self.all_tilesets.push(Rc::clone(&tileset));
        tileset
    }

    fn external_tileset(&mut self, from: &str, source: &str) -> Result<Rc<Tileset>, String> {
        let path = resolve(from, source)?;
        if !self.external_tilesets.contains_key(&path) {
            let tileset = Tileset::read(Element(&self.document(&path, "tileset")?), &path, self)?;
            let tileset = self.keep(tileset);
            self.external_tilesets.insert(path.clone(), tileset);
        }
        Ok(Rc::clone(&self.external_tilesets[&path]))
    }

    /// The template of `object`, which is in the file at `from`.
    pub fn template(&mut self, from: &str, object: Element) -> Result<Option<Rc<Template>>, String> {
        let Some((path, file)) = self.template_file(from, object)? else { return Ok(None) };
        if !self.templates.contains_key(&path) {
            let template = self.read_template(Element(&file), &path).map_err(|it| in_template(object, it))?;
            self.templates.insert(path.clone(), Rc::new(template));
        }
        Ok(Some(Rc::clone(&self.templates[&path])))
    }

    /// The path and contents of `object`'s template. The template's tileset is not read, since it may name the
    /// template in turn.
    pub fn template_file(&mut self, from: &str, object: Element) -> Result<Option<(String, Node)>, String> {
        if object.text("template").is_empty() {
            return Ok(None);
        }
        let path = resolve(from, object.text("template")).map_err(|cause| in_template(object, cause))?;
        if !self.template_files.contains_key(&path) {
            let file = self.document(&path, "template").map_err(|cause| in_template(object, cause))?;
            self.template_files.insert(path.clone(), file);
        }
        let file = self.template_files[&path].clone();
        Ok(Some((path, file)))
    }

    fn read_template(&mut self, file: Element, path: &str) -> Result<Template, String> {
        let object = file.get("object").ok_or("it holds no object")?;
        Ok(Template {
            object: object.0.clone(),
            name: truncated_name(object.text("name")),
            kind: truncated_name(object.kind()),
            properties: Properties::of(object)?,
            tilesets: self.tilesets(file, path)?,
        })
    }

    fn document(&self, path: &str, kind: &str) -> Result<Node, String> {
        let document = document::parse(&self.files.asset_text(path)?)?;
        match Element(&document).text("type") {
            found if found == kind || found.is_empty() => Ok(document),
            found => Err(format!("this is a {}, not a {kind}", quoted(found))),
        }
    }

    pub fn count_points(&mut self, shape: &Shape) -> Result<(), String> {
        self.points_left = self.points_left.checked_sub(shape.points().len()).ok_or_else(|| {
            format!("the objects together have more corners than the limit of {}", limits::MAP_POINTS)
        })?;
        Ok(())
    }

    pub fn count_tile(&mut self) -> Result<(), String> {
        self.tiles_left = self.tiles_left.checked_sub(1).ok_or_else(|| {
            format!(
                "the tilesets together describe more tiles than the limit of {}",
                limits::MAP_DESCRIBED_TILES
            )
        })?;
        Ok(())
    }
}

/// The paths of the tilesets and templates that the file at `path` names. A file that cannot be parsed names none.
pub fn references(path: &str, text: &str) -> Vec<String> {
    let Ok(document) = document::parse(text) else { return Vec::new() };
    let mut sources: BTreeSet<&str> =
        tileset_entries(Element(&document)).map(|it| it.text("source")).collect();
    let mut holders = vec![Element(&document)];
    while let Some(holder) = holders.pop() {
        holders.extend(holder.list("layers").chain(tileset_entries(holder)).chain(holder.list("tiles")));
        holders.extend(holder.get("objectgroup"));
        sources.extend(holder.list("objects").map(|object| object.text("template")));
    }
    sources.retain(|source| !source.is_empty() && !is_built_in(source));
    sources.into_iter().filter_map(|source| resolve(path, source).ok()).collect()
}

fn in_template(object: Element, cause: String) -> String {
    format!("template {}: {cause}", quoted(object.text("template")))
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
