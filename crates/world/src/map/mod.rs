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
use std::sync::Arc;

use throng_sim::{LinkMotion, Map, NameHash, Route};
use throng_spatial::{Engine, Rect, TickRate, Vec2};
use throng_terrain::Terrain;

use self::cells::{CellBudget, MapCells};
pub use self::import::{CellEffect, MapFile};
pub use self::picture::{OffMeshSpawn, level_picture};
pub use self::placement_check::{SpawnSite, check_placements};
pub use self::tiled::{MapRule, references};
use crate::coordinates::{ANYWHERE, Coordinates};
use crate::level::{BakedLevel, WrittenLevel};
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
    /// `None` if the map is a level or has errors.
    cells: Option<MapCells>,
    objects: Option<Rc<Node>>,
}

/// Loads every map: the main map, the others in file order, then the instanced maps. `on_failed_rule` is called for
/// a rule that selects nothing or cannot be applied.
pub fn load_maps<'a>(
    documents: &[Fields<'a>],
    engine: Option<Engine>,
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
        let read_cells = || MapCells::read(&parts[0], engine, files, &mut budget, on_failed_rule);
        let (cells, objects) = parts[0].get("level").is_none().then(read_cells).flatten().unzip();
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
    pub level: Option<WrittenLevel<'a>>,
    /// `None` if the map has errors, or is a level that [`bake_levels`] has not baked yet.
    pub terrain: Option<Terrain>,
    /// `None` if the map is instanced or has no terrain.
    pub regions: Option<RegionGrid>,
    instanced: bool,
    fields: &'a Fields<'a>,
}

pub fn compile_maps<'a>(
    loaded_maps: &'a [LoadedMap<'a>],
    engine: Option<Engine>,
    rate: TickRate,
) -> Vec<CompiledMap<'a>> {
    let mut first_route = 0;
    let compile = |loaded_map| {
        let compiled_map = CompiledMap::read(loaded_map, engine, first_route, rate);
        first_route += compiled_map.places.routes.len();
        compiled_map
    };
    loaded_maps.iter().map(compile).collect()
}

/// Gives each level its terrain, with a mesh for each of `radii_m`.
pub fn bake_levels(maps: &mut [CompiledMap], files: &Files, radii_m: &[f32]) -> Vec<BakedLevel> {
    let bake = |map: &mut CompiledMap| {
        let baked = map.level.as_ref()?.bake(map.name, files, radii_m)?;
        map.terrain = Some(Terrain::from_level(Arc::clone(&baked.level)));
        Some(baked)
    };
    maps.iter_mut().filter_map(bake).collect()
}

/// Divides each map that is not instanced into regions, and returns the grids, indexed by space.
pub fn divide_into_regions(maps: &mut [CompiledMap]) -> Vec<RegionGrid> {
    let mut regions = 0;
    for map in maps.iter_mut().filter(|map| !map.instanced) {
        // A level may be narrower than a region can be.
        let widened = |it: Rect| Rect::new(it.min, it.max.max(it.min + limits::MIN_SIDE_M as f32 + 1.0));
        let bounds = map
            .terrain
            .as_ref()
            .map(|it| if it.level().is_some() { widened(it.bounds()) } else { it.bounds() });
        map.regions = RegionGrid::read(map.fields, bounds);
        let was_within_limit = regions <= limits::REGIONS;
        regions += map.regions.map_or(0, RegionGrid::count);
        if was_within_limit && regions > limits::REGIONS {
            let cause =
                format!("this brings the world to {regions} regions, over the limit of {}", limits::REGIONS);
            map.fields.error_site(&["regions"]).report(cause);
        }
    }
    maps.iter().filter_map(|map| map.regions).collect()
}

impl<'a> CompiledMap<'a> {
    fn read(
        loaded_map: &'a LoadedMap<'a>,
        engine: Option<Engine>,
        first_route: usize,
        rate: TickRate,
    ) -> CompiledMap<'a> {
        let LoadedMap { name, parts, instanced, cells, objects } = loaded_map;
        let objects =
            objects.as_ref().and_then(|node| parts[0].error_site(&[]).with_node(node).fields(keys::MAP));
        let given = |key| parts.iter().chain(&objects).filter_map(|part| part.get(key)).collect::<Vec<_>>();
        let level = parts[0].get("level");
        let coordinates = match level {
            Some(level) if engine == Some(Engine::Native) => {
                level.report("a `level` needs the world's `engine`: one of unity, unreal, godot, blender");
                Coordinates::UNKNOWN
            }
            // A level's bounds are known once it is baked, and its points are checked against the mesh then.
            Some(_) => Coordinates { engine, bounds: ANYWHERE, has_floors: true },
            None => {
                let size = cells.as_ref().map_or(Vec2::INFINITY, MapCells::size);
                Coordinates { engine, bounds: Rect::new(Vec2::ZERO, size), has_floors: false }
            }
        };
        CompiledMap {
            name,
            prefix: if name == MAIN { String::new() } else { format!("{name}/") },
            places: Places::read(&given("areas"), &given("routes"), coordinates, rate),
            first_route,
            spawners: given("spawners").iter().flat_map(|list| list.list("spawners", usize::MAX)).collect(),
            level: level.and_then(|level| WrittenLevel::read(level, &parts[0], coordinates)),
            terrain: cells.as_ref().and_then(|cells| cells.with_doors(&given("doors"), coordinates)),
            regions: None,
            fields: &parts[0],
            instanced: *instanced,
        }
    }

    /// Whether the map has errors. An unknown name may then belong to an object in a map file that could not be
    /// read.
    pub fn is_broken(&self) -> bool {
        self.terrain.is_none() && self.level.is_none()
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

    /// How each link of the map's level is crossed. `animation` gives the index of an action name.
    pub fn links(&self, mut animation: impl FnMut(Value) -> Option<u16>) -> Option<Vec<LinkMotion>> {
        let Some(written) = &self.level else { return Some(Vec::new()) };
        // A Detour file's own links follow those of the world file.
        let speeds = written.links.iter().map(|link| link.speed).chain(std::iter::repeat(None));
        let links = self.terrain.as_ref()?.level()?.links().iter().zip(speeds).map(|(link, speed)| {
            let action = written.file.builder().text(&link.action);
            Some(LinkMotion { animation: animation(written.file.with_node(&action))?, speed })
        });
        links.collect()
    }

    pub fn finish(self, links: Vec<LinkMotion>) -> Option<Map> {
        let areas = self.places.areas.names().map(str::to_owned).zip(self.places.areas.all()?).collect();
        let area_indexes = self.places.areas.names().map(NameHash::of).zip(0..).collect();
        let is_valid = self.instanced || self.regions.is_some();
        let terrain = self.terrain.filter(|_| is_valid)?;
        Some(Map {
            name: self.name.to_owned(),
            terrain,
            instanced: self.instanced,
            areas,
            area_indexes,
            links,
        })
    }
}

/// The map files and height images that a world file names, and then its levels' files.
pub fn named_files(document: Value) -> [Vec<String>; 2] {
    let other_maps = document.peek("maps").map(Value::entries).unwrap_or_default();
    let maps = || other_maps.iter().map(|&(_, map)| map).chain([document]);
    let resolve = |path: Option<Value>| crate::assets::resolve("", path?.as_text()?).ok();
    let assets =
        maps().flat_map(|map| [map.peek("map"), map.peek("heights").and_then(|it| it.peek("image"))]);
    let levels = maps().map(|map| map.peek("level").map(|level| level.peek("file").unwrap_or(level)));
    [assets.filter_map(resolve).collect(), levels.filter_map(resolve).collect()]
}
