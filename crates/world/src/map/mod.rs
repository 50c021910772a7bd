//! Compiles a world's maps: their terrain, and what is placed on it. `docs/designer/maps.md` is the guide.

mod cells;
mod heights;
mod import;
mod mask;
mod objects;
mod picture;
mod placement_check;
mod polygon;
mod raster;
mod shapes;
mod tiled;

use std::rc::Rc;

use throng_sim::{Map, NameHash, Route};
use throng_spatial::{Rect, TickRate, Vec2};
use throng_terrain::Terrain;

use self::cells::{CellBudget, MapCells};
pub use self::import::{CellEffect, MapFile};
pub use self::placement_check::{SpawnSite, check_placements};
pub use self::tiled::{MapRule, references};
use crate::places::{Places, WrittenRoute};
use crate::regions::RegionGrid;
use crate::syntax::{Fields, Node, SymbolTable, Value};
use crate::{Files, keys, limits};

const MAIN: &str = "main";

/// A map whose files have been read. It owns the converted Tiled objects, so that they can be borrowed and read
/// like YAML.
pub struct LoadedMap<'a> {
    name: String,
    /// The mappings that define the map. The main map may span several files; only areas, routes and spawners may
    /// come from files after the first.
    parts: Vec<Fields<'a>>,
    instanced: bool,
    cells: Option<MapCells>,
    objects: Option<Rc<Node>>,
}

/// Loads every map: the main map, the others in file order, then the instanced maps. `on_failed_rule` is called for
/// a rule that selects nothing or cannot be applied.
pub fn load_maps<'a>(
    documents: &[Fields<'a>],
    files: &Files,
    on_failed_rule: fn(Value, String),
) -> Vec<LoadedMap<'a>> {
    let mut other_maps = SymbolTable::new("map");
    other_maps.push(MAIN, None);
    for document in documents {
        other_maps.read(document.get("maps"), limits::MAPS, |_, map| map.fields(keys::MAP));
    }
    let mut budget = CellBudget { cells: limits::WORLD_CELLS, height_cells: limits::HEIGHT_CELLS };
    let mut read = |name: &str, parts: Vec<Fields<'a>>, instanced: bool| {
        let (cells, objects) = MapCells::read(&parts[0], files, &mut budget, on_failed_rule).unzip();
        LoadedMap { name: name.to_owned(), parts, instanced, cells, objects: objects.flatten() }
    };
    let mut loaded_maps = vec![read(MAIN, documents.to_vec(), false)];
    for (name, fields) in
        (0..other_maps.len()).filter_map(|it| Some((other_maps.name(it), other_maps.get(it)?)))
    {
        let instanced = fields.or("instanced", false, Value::flag);
        if instanced {
            fields.forbid(["regions"], "an instanced map; each instance is one region");
        }
        loaded_maps.push(read(name, vec![fields.clone()], instanced));
    }
    loaded_maps.sort_by_key(|loaded_map| loaded_map.instanced);
    loaded_maps
}

/// A map with everything compiled except its spawners.
pub struct CompiledMap<'a> {
    pub name: &'a str,
    /// The prefix for the names of the map's routes and unnamed spawners, since all maps share one namespace.
    pub prefix: String,
    pub places: Places<'a>,
    /// The index of the map's first route among the world's routes.
    pub first_route: usize,
    pub spawners: Vec<Value<'a>>,
    /// `None` if the map has errors.
    pub terrain: Option<Terrain>,
    /// `None` if the map is instanced or has errors.
    pub regions: Option<RegionGrid>,
    instanced: bool,
}

pub fn compile_maps<'a>(loaded_maps: &'a [LoadedMap<'a>], rate: TickRate) -> Vec<CompiledMap<'a>> {
    let (mut maps, mut first_route, mut regions) = (Vec::new(), 0, 0);
    for loaded_map in loaded_maps {
        let compiled_map = CompiledMap::read(loaded_map, first_route, rate);
        first_route += compiled_map.places.routes.len();
        let was_within_limit = regions <= limits::REGIONS;
        regions += compiled_map.regions.map_or(0, RegionGrid::count);
        if was_within_limit && regions > limits::REGIONS {
            let cause =
                format!("this brings the world to {regions} regions, over the limit of {}", limits::REGIONS);
            loaded_map.parts[0].error_site(&["regions"]).report(cause);
        }
        maps.push(compiled_map);
    }
    maps
}

impl<'a> CompiledMap<'a> {
    fn read(loaded_map: &'a LoadedMap<'a>, first_route: usize, rate: TickRate) -> CompiledMap<'a> {
        let LoadedMap { name, parts, instanced, cells, objects } = loaded_map;
        let objects =
            objects.as_ref().and_then(|node| parts[0].error_site(&[]).with_node(node).fields(keys::MAP));
        let given = |key| parts.iter().chain(&objects).filter_map(|part| part.get(key)).collect::<Vec<_>>();
        let size = cells.as_ref().map(MapCells::size);
        let bounds = Rect::new(Vec2::ZERO, size.unwrap_or(Vec2::INFINITY));
        CompiledMap {
            name,
            prefix: if name == MAIN { String::new() } else { format!("{name}/") },
            places: Places::read(&given("areas"), &given("routes"), bounds, rate),
            first_route,
            spawners: given("spawners").iter().flat_map(|list| list.list("spawners", usize::MAX)).collect(),
            terrain: cells.as_ref().and_then(|cells| cells.with_doors(&given("doors"))),
            regions: if *instanced { None } else { RegionGrid::read(&parts[0], size) },
            instanced: *instanced,
        }
    }

    /// Whether the map has errors. An unknown name may then belong to an object in a map file that could not be
    /// read.
    pub fn is_broken(&self) -> bool {
        self.terrain.is_none()
    }

    /// `map` is the map's index, and `animation` gives the index of the action name that a waypoint plays.
    pub fn routes(&self, map: u16, mut animation: impl FnMut(Value) -> Option<u16>) -> Option<Vec<Route>> {
        let finish = |WrittenRoute { mut route, plays, .. }| {
            for ((_, action), name) in route.actions.iter_mut().zip(plays) {
                action.animation = name.and_then(&mut animation);
            }
            Route { name: format!("{}{}", self.prefix, route.name), map, ..route }
        };
        Some(self.places.routes.all()?.into_iter().map(finish).collect())
    }

    pub fn finish(self) -> Option<Map> {
        let areas = self
            .places
            .areas
            .names()
            .map(str::to_owned)
            .zip(self.places.areas.all()?.into_iter().map(Into::into))
            .collect();
        let area_indexes = self.places.areas.names().map(NameHash::of).zip(0..).collect();
        let is_valid = self.instanced || self.regions.is_some();
        let terrain = self.terrain.filter(|_| is_valid)?;
        Some(Map {
            name: self.name.to_owned(),
            terrain,
            instanced: self.instanced,
            areas,
            area_indexes,
            links: Vec::new(),
        })
    }
}

/// The map files and height images that a world file names.
pub fn named_files(document: Value) -> Vec<String> {
    let other_maps = document.peek("maps").map(Value::entries).unwrap_or_default();
    let maps = other_maps.into_iter().map(|(_, map)| map).chain([document]);
    let named = maps.flat_map(|map| [map.peek("map"), map.peek("heights").and_then(|it| it.peek("image"))]);
    named.filter_map(|path| crate::assets::resolve("", path?.as_text()?).ok()).collect()
}
