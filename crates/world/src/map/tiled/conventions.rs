//! Tiled has no standard for what blocks the way. These are the habits of the games that use it.

use std::collections::BTreeSet;

use super::library::locate;
use super::{MapRule, TiledMap};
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
/// A layer of walls may be only their picture, and a physics fixture only a sensor.
const LAST_RESORTS: &[&str] = &["layer:wall", "layer:walls", "objects:fixture"];

#[derive(Default)]
pub struct Detected {
    pub blocked: Vec<MapRule>,
    pub walkable: Vec<MapRule>,
    /// Weaker conventions that the map shows too.
    pub passed_over: Vec<MapRule>,
}

/// Takes every rule of the strongest rank that the map shows.
pub fn detect(map: &TiledMap) -> Detected {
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
        LAST_RESORTS.iter().map(|&rule| rule.to_owned()).collect(),
    ];
    let shown = |rank: Vec<String>| -> Vec<MapRule> {
        rank.iter().filter_map(|rule| rule.parse().ok()).filter(|rule| map.has(rule)).collect()
    };
    let mut ranks = ranks.into_iter().map(shown).filter(|rank| !rank.is_empty());
    let blocked = ranks.next().unwrap_or_default();
    Detected {
        blocked,
        walkable: walkable_marker(map).into_iter().collect(),
        passed_over: ranks.flatten().collect(),
    }
}

fn collision_layers(map: &TiledMap, of_tiles: bool) -> Vec<String> {
    let is_for_collision = |name: &&str| {
        let letters: String = fold(name).chars().filter(char::is_ascii_alphabetic).collect();
        let says = |words: &[&str]| words.iter().any(|word| letters.contains(word));
        says(&["collis", "collid"]) && !says(&["nocolli", "noncolli", "notcolli", "withoutcolli"])
            || LAYER_NAMES.contains(&letters.as_str())
    };
    let layers = map.layers.iter().filter(|layer| layer.holds_tiles == of_tiles);
    let names = layers.filter_map(|layer| layer.lineage.iter().map(|name| &**name).find(is_for_collision));
    names.collect::<BTreeSet<_>>().into_iter().map(|name| format!("layer:{name}")).collect()
}

/// The Mana engine, known by its `Fringe` layer, paints free ground with the first tile of its collision tileset.
/// Other games block with that very tile, so it counts only beside a later one.
fn walkable_marker(map: &TiledMap) -> Option<MapRule> {
    let named = |start: &str| map.layers.iter().find(|layer| fold(layer.name()).starts_with(start));
    let (layer, _) = named("collision").zip(named("fringe"))?;
    let placed = || {
        let located = layer.tiles().filter_map(|(_, gid)| locate(&map.tilesets, gid));
        located.filter(|(tileset, _)| fold(&tileset.name).starts_with("collision"))
    };
    placed().find(|&(_, number)| number > 0)?;
    let (tileset, _) = placed().find(|&(_, number)| number == 0)?;
    format!("tile:{}:0", tileset.name).parse().ok()
}
