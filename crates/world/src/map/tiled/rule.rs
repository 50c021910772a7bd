//! Parses the rules by which a user selects parts of a map, such as `layer:collision*`.

use std::fmt;
use std::str::FromStr;

use glob::Pattern;

use super::Properties;
use super::properties::is_same;
use crate::limits;
use crate::syntax::{fold, quoted};

const FORMS: &str = "layer:GLOB, layer-property:NAME, objects:TYPE, object-name:GLOB, object-property:NAME, \
                     tile-shapes, tiles:TYPE, tile-property:NAME, tile:TILESET:ID";

/// Selects layers, objects or tiles of a Tiled map.
#[derive(Clone, Debug)]
pub struct MapRule {
    written: String,
    pub(super) matcher: Matcher,
}

#[derive(Clone, Debug)]
pub(super) enum Matcher {
    Layer(Glob),
    LayerProperty(PropertyMatcher),
    Objects(Glob),
    ObjectName(Glob),
    ObjectProperty(PropertyMatcher),
    TileShapes,
    Tiles(Glob),
    TileProperty(PropertyMatcher),
    Tile { tileset: Glob, number: u32 },
}

impl FromStr for MapRule {
    type Err = String;

    fn from_str(written: &str) -> Result<MapRule, String> {
        let (form, argument) = written.split_once(':').unwrap_or((written, ""));
        let (form, argument) = (fold(form.trim()).replace('_', "-"), argument.trim());
        let matcher = match (form.as_str(), argument) {
            _ if argument.len() > limits::MAP_NAME_BYTES => None,
            ("tile-shapes", "") => Some(Matcher::TileShapes),
            (_, "") => None,
            ("layer", _) => Some(Matcher::Layer(Glob::new(argument))),
            ("layer-property", _) => Some(Matcher::LayerProperty(PropertyMatcher::new(argument))),
            ("objects", _) => Some(Matcher::Objects(Glob::new(argument))),
            ("object-name", _) => Some(Matcher::ObjectName(Glob::new(argument))),
            ("object-property", _) => Some(Matcher::ObjectProperty(PropertyMatcher::new(argument))),
            ("tiles", _) => Some(Matcher::Tiles(Glob::new(argument))),
            ("tile-property", _) => Some(Matcher::TileProperty(PropertyMatcher::new(argument))),
            ("tile", _) => argument.rsplit_once(':').and_then(|(tileset, number)| {
                Some(Matcher::Tile { tileset: Glob::new(tileset), number: number.trim().parse().ok()? })
            }),
            _ => None,
        };
        let matcher =
            matcher.ok_or_else(|| format!("{} is not a rule; write one of: {FORMS}", quoted(written)))?;
        Ok(MapRule { written: written.trim().to_owned(), matcher })
    }
}

impl fmt::Display for MapRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// A pattern that ignores letter case. A name always matches itself, even if it contains `[`.
#[derive(Clone, Debug)]
pub(super) struct Glob {
    literal: String,
    pattern: Option<Pattern>,
}

impl Glob {
    fn new(written: &str) -> Glob {
        let literal = written.trim().to_lowercase();
        Glob { pattern: Pattern::new(&literal).ok(), literal }
    }

    pub fn matches(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        name == self.literal || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(&name))
    }
}

/// `NAME` matches a property that is not false, zero or empty. `NAME=VALUE` matches a property with that value.
#[derive(Clone, Debug)]
pub(super) struct PropertyMatcher {
    name: String,
    value: Option<String>,
}

impl PropertyMatcher {
    fn new(written: &str) -> PropertyMatcher {
        let (name, value) = written.split_once('=').map_or((written, None), |(name, it)| (name, Some(it)));
        PropertyMatcher { name: name.trim().to_owned(), value: value.map(|value| value.trim().to_owned()) }
    }

    pub fn holds(&self, properties: &Properties) -> bool {
        properties.get(&self.name).is_some_and(|found| match &self.value {
            Some(wanted) => is_same(found.text().trim(), wanted),
            None => found.is_true(),
        })
    }
}
