//! Detects what blocks movement. Tiled has no standard for that, so this follows the conventions of games that use
//! it.

use std::collections::BTreeSet;

use super::properties::is_same;
use super::tileset::locate;
use super::{MapRule, Properties, TiledMap};
use crate::limits;
use crate::syntax::fold;

const PROPERTIES: &[&str] = &[
    "solid",
    "collides",
    "collide",
    "collidable",
    "collision",
    "blocked",
    "walkable=false",
    "passable=false",
];
const OBJECT_TYPES: &[&str] = &["collision", "collider", "solid", "wall", "obstacle"];
const LAYER_NAMES: &[&str] =
    &["solid", "solids", "blocked", "blocking", "obstacle", "obstacles", "impassable", "unwalkable"];
/// The weakest conventions. A layer of walls may be only decoration, and a physics fixture only a sensor.
const FALLBACK_RULES: &[&str] = &["layer:wall", "layer:walls", "objects:fixture"];

#[derive(Default)]
pub struct Detected {
    pub blocked: Vec<MapRule>,
    pub walkable: Vec<MapRule>,
    /// Rules for weaker conventions that the map also matches.
    pub unused_rules: Vec<MapRule>,
}

/// Picks every rule of the strongest rank that the map matches. A rank that matches only tile objects or members of
/// classes is used together with the next rank, so that a few props do not displace the map's walls.
pub fn detect(map: &TiledMap) -> Result<Detected, String> {
    let each = |form: &str, names: &[&str]| names.iter().map(|name| format!("{form}:{name}")).collect();
    let stated = [
        collision_layers(map, true),
        each("layer-property", PROPERTIES),
        each("objects", OBJECT_TYPES),
        each("tile-property", PROPERTIES),
    ];
    let ranks: [Vec<String>; 4] = [
        stated.concat(),
        vec!["tile-shapes".to_owned()],
        collision_layers(map, false),
        FALLBACK_RULES.iter().map(|&rule| rule.to_owned()).collect(),
    ];
    let members = [
        class_members("layer-property", map.layers.iter().map(|layer| &layer.properties))?,
        class_members("tile-property", map.described_tiles().map(|tile| &tile.properties))?,
    ];
    let parsed = |rules: Vec<String>| rules.into_iter().filter_map(|rule| rule.parse::<MapRule>().ok());
    let mut found = Detected { walkable: walkable_marker(map).into_iter().collect(), ..Detected::default() };
    found.blocked.extend(parsed(members.concat()).filter(|rule| map.has(rule) || map.has_tile_object(rule)));
    let mut is_decided = false;
    for rank in ranks {
        let shown = if is_decided { &mut found.unused_rules } else { &mut found.blocked };
        for rule in parsed(rank) {
            let decides = map.has(&rule);
            is_decided |= decides;
            shown.extend((decides || map.has_tile_object(&rule)).then_some(rule));
        }
    }
    Ok(found)
}

/// A rule for each class member whose name is in `PROPERTIES`, such as `tile-property:body.solid`.
fn class_members<'a>(
    form: &str,
    owners: impl Iterator<Item = &'a Properties>,
) -> Result<Vec<String>, String> {
    let mut rules = BTreeSet::new();
    for properties in owners {
        properties.for_each(&mut |path, _| {
            let Some((class, member)) = path.rsplit_once('.') else { return };
            let names_member =
                |test: &&&str| test.split('=').next().is_some_and(|name| is_same(name, member));
            rules.extend(PROPERTIES.iter().find(names_member).map(|test| format!("{form}:{class}.{test}")));
        });
        if rules.len() > limits::MAP_RULES {
            let limit = limits::MAP_RULES;
            return Err(format!(
                "more classes may block the way than the limit of {limit}; give a `blocked` rule"
            ));
        }
    }
    Ok(rules.into_iter().collect())
}

fn collision_layers(map: &TiledMap, of_tiles: bool) -> Vec<String> {
    let is_for_collision = |name: &&str| {
        let letters: String = fold(name).chars().filter(char::is_ascii_alphabetic).collect();
        let says = |words: &[&str]| words.iter().any(|word| letters.contains(word));
        says(&["collis", "collid"]) && !says(&["nocolli", "noncolli", "notcolli", "withoutcolli"])
            || LAYER_NAMES.contains(&letters.as_str())
    };
    let layers = map.layers.iter().filter(|layer| layer.holds_tiles == of_tiles);
    let names = layers.filter_map(|layer| layer.name_path.iter().map(|name| &**name).find(is_for_collision));
    names.collect::<BTreeSet<_>>().into_iter().map(|name| format!("layer:{name}")).collect()
}

/// The Mana engine, recognised by its `Fringe` layer, paints walkable ground with the first tile of its collision
/// tileset. Other games use that same tile for walls, so it counts as walkable only if a later tile is placed too.
fn walkable_marker(map: &TiledMap) -> Option<MapRule> {
    let named = |start: &str| map.layers.iter().find(|layer| fold(layer.name()).starts_with(start));
    let (layer, _) = named("collision").zip(named("fringe"))?;
    let placed = || {
        let located = layer.tiles().filter_map(|(_, gid)| locate(&map.tilesets, gid.number()));
        located.filter(|(tileset, _)| fold(&tileset.name).starts_with("collision"))
    };
    placed().find(|&(_, number)| number > 0)?;
    let (tileset, _) = placed().find(|&(_, number)| number == 0)?;
    format!("tile:{}:0", tileset.name).parse().ok()
}
