//! A world's maps: their ground, and what is placed on it. `docs/maps.md` is the guide.

mod footing;
mod ground;
mod heights;
mod import;
mod mask;
mod objects;
mod picture;
mod polygon;
mod raster;
mod shapes;
mod tiled;

use std::rc::Rc;

use throng_sim::{Map, Route};
use throng_spatial::{Rect, TickRate, Vec2};
use throng_terrain::Terrain;

pub use self::footing::{Claim, check_footing};
use self::ground::{Allowance, Ground};
pub use self::import::{Effect, MapFile};
pub use self::tiled::{MapRule, references};
use crate::places::Places;
use crate::regions::RegionGrid;
use crate::syntax::{Fields, Names, Node, Value};
use crate::{Files, keys, limits};

const MAIN: &str = "main";

/// A map whose files have been read. Its objects live here, so that they can be read as if they were YAML.
pub struct Survey<'a> {
    name: String,
    /// The main map may be spread over several files. The first has all but areas, routes and spawners.
    parts: Vec<Fields<'a>>,
    instanced: bool,
    ground: Option<Ground>,
    objects: Option<Rc<Node>>,
}

/// The main map, the others as written, then the instanced ones.
/// `on_failed_rule` is called for a rule that picks nothing or cannot be followed.
pub fn survey<'a>(
    documents: &[Fields<'a>],
    files: &Files,
    on_failed_rule: fn(Value, String),
) -> Vec<Survey<'a>> {
    let mut further = Names::new("map");
    further.push(MAIN, None);
    for document in documents {
        further.read(document.get("maps"), limits::MAPS, |_, map| map.fields(keys::MAP));
    }
    let mut allowance = Allowance { cells: limits::WORLD_CELLS, height_cells: limits::HEIGHT_CELLS };
    let mut read = |name: &str, parts: Vec<Fields<'a>>, instanced: bool| {
        let (ground, objects) = Ground::read(&parts[0], files, &mut allowance, on_failed_rule).unzip();
        Survey { name: name.to_owned(), parts, instanced, ground, objects: objects.flatten() }
    };
    let mut surveys = vec![read(MAIN, documents.to_vec(), false)];
    for (name, fields) in (0..further.len()).filter_map(|it| Some((further.name(it), further.get(it)?))) {
        let instanced = fields.or("instanced", false, Value::flag);
        if instanced {
            fields.forbid(["regions"], "an instanced map; each instance is one region");
        }
        surveys.push(read(name, vec![fields.clone()], instanced));
    }
    surveys.sort_by_key(|survey| survey.instanced);
    surveys
}

/// A map with all but its spawners read.
pub struct Site<'a> {
    name: &'a str,
    /// Starts the names of its routes and unnamed spawners, which the whole world shares.
    pub prefix: String,
    pub places: Places<'a>,
    /// Where its routes start among the world's.
    pub first_route: usize,
    pub spawners: Vec<Value<'a>>,
    /// `None` if it is broken.
    pub terrain: Option<Terrain>,
    /// `None` if it is instanced or broken.
    pub regions: Option<RegionGrid>,
    instanced: bool,
}

pub fn sites<'a>(surveys: &'a [Survey<'a>], rate: TickRate) -> Vec<Site<'a>> {
    let (mut sites, mut first_route, mut regions) = (Vec::new(), 0, 0);
    for survey in surveys {
        let site = Site::read(survey, first_route, rate);
        first_route += site.places.routes.len();
        let was_within_limit = regions <= limits::REGIONS;
        regions += site.regions.map_or(0, RegionGrid::count);
        if was_within_limit && regions > limits::REGIONS {
            let cause =
                format!("this brings the world to {regions} regions, over the limit of {}", limits::REGIONS);
            survey.parts[0].blame(&["regions"]).report(cause);
        }
        sites.push(site);
    }
    sites
}

impl<'a> Site<'a> {
    fn read(survey: &'a Survey<'a>, first_route: usize, rate: TickRate) -> Site<'a> {
        let Survey { name, parts, instanced, ground, objects } = survey;
        let objects = objects.as_ref().and_then(|node| parts[0].blame(&[]).beside(node).fields(keys::MAP));
        let given = |key| parts.iter().chain(&objects).filter_map(|part| part.get(key)).collect::<Vec<_>>();
        let size = ground.as_ref().map(Ground::size);
        let bounds = Rect::new(Vec2::ZERO, size.unwrap_or(Vec2::INFINITY));
        Site {
            name,
            prefix: if name == MAIN { String::new() } else { format!("{name}/") },
            places: Places::read(&given("areas"), &given("routes"), bounds, rate),
            first_route,
            spawners: given("spawners").iter().flat_map(|list| list.list("spawners", usize::MAX)).collect(),
            terrain: ground.as_ref().and_then(|ground| ground.with_doors(&given("doors"))),
            regions: if *instanced { None } else { RegionGrid::read(&parts[0], size) },
            instanced: *instanced,
        }
    }

    /// Whether names that it lacks may be those of objects in a map file that could not be read.
    pub fn is_broken(&self) -> bool {
        self.terrain.is_none()
    }

    pub fn routes(&self) -> Option<Vec<Route>> {
        let shared =
            |(route, _): (Route, _)| Route { name: format!("{}{}", self.prefix, route.name), ..route };
        Some(self.places.routes.all()?.into_iter().map(shared).collect())
    }

    pub fn finish(self) -> Option<Map> {
        let areas = self.places.areas.names().map(str::to_owned).zip(self.places.areas.all()?).collect();
        let is_whole = self.instanced || self.regions.is_some();
        let terrain = self.terrain.filter(|_| is_whole)?;
        Some(Map { name: self.name.to_owned(), terrain, instanced: self.instanced, areas })
    }
}

/// The map files and height images that a world file names.
pub fn named_files(document: Value) -> Vec<String> {
    let further = document.peek("maps").map(Value::entries).unwrap_or_default();
    let maps = further.into_iter().map(|(_, map)| map).chain([document]);
    let named = maps.flat_map(|map| [map.peek("map"), map.peek("heights").and_then(|it| it.peek("image"))]);
    named.filter_map(|path| crate::attachments::resolve("", path?.as_text()?).ok()).collect()
}
