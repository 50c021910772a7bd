//! The top level of a world file.

use std::collections::BTreeSet;
use std::sync::Arc;

use throng_sim::{Map, Rules};
use throng_spatial::{Rect, RegionMap, SpaceId, TickRate, Vec2};
use throng_terrain::Terrain;

use crate::brain::Workshop;
use crate::places::Places;
use crate::syntax::{self, Fields, Report, Source, Unit, Value};
use crate::{Files, WorldError, archetypes, keys, limits, live, scale, spawners};

const VERSION: u64 = 1;
const DEFAULT_TICK_HZ: u32 = 10;
const DEFAULT_REGION_SIDE_M: f32 = 500.0;
const DEFAULT_BORDER_MARGIN_M: f32 = 32.0;

/// A checked world, ready to run.
pub struct World {
    pub name: String,
    pub rules: Arc<Rules>,
    /// A grid over space 0.
    pub regions: RegionMap,
    /// Ticks between packets.
    pub send_every: u32,
    /// The half-width of a client's box.
    pub view_m: f32,
    /// How far past a border a group goes before it is handed off.
    pub border_margin_m: f32,
    /// Whether a client is sent only the NPCs that it could see.
    pub walls_hide: bool,
    /// For game servers, unread.
    pub game_settings: Vec<(String, String)>,
    /// What [`throng_sim::State::plays`] indexes.
    pub action_names: Vec<String>,
    /// What is allowed but unlikely to be meant, each with its line underlined.
    pub warnings: Vec<String>,
}

impl World {
    pub fn compile(files: &Files) -> Result<World, WorldError> {
        Draft::read(files).map(Draft::finish)
    }

    /// The same world at the same density, grown or shrunk to hold `npcs` to the nearest whole group.
    /// Regions keep their size, as nearly as a whole number of them allows.
    pub fn compile_scaled(files: &Files, npcs: u64) -> Result<World, WorldError> {
        let mut draft = Draft::read(files)?;
        scale::to_hold(&mut draft, npcs).map_err(|cause| {
            WorldError::about(files.root_path(), format!("cannot scale the world to {npcs} NPCs: {cause}"))
        })?;
        Ok(draft.finish())
    }
}

/// A world that can still be scaled.
pub(crate) struct Draft {
    pub rules: Rules,
    pub grid: Grid,
    name: String,
    send_every: u32,
    view_m: f32,
    border_margin_m: Option<f32>,
    action_names: Vec<String>,
    warnings: Vec<String>,
}

impl Draft {
    fn read(files: &Files) -> Result<Draft, WorldError> {
        let mut sources = files.sources()?;
        sources.push(Source::built_in("stock.yaml", include_str!("stock.yaml")));
        sources.push(Source::built_in("std.yaml", include_str!("std.yaml")));
        let (count, report) = (sources.len(), Report::new(sources));
        let documents: Vec<_> = (0..count).map(|source| syntax::parse(&report, source)).collect();
        let values: Option<Vec<_>> =
            documents.iter().map(|document| Some(Value::new(document.as_ref()?, &report))).collect();
        let draft = report.finish(values.and_then(|values| Draft::from_values(&values)))?;
        Ok(Draft { warnings: report.warnings(), ..draft })
    }

    /// `documents` are `world.yaml`, the world's other files, the stock machine and the standard library.
    fn from_values(documents: &[Value]) -> Option<Draft> {
        documents.iter().try_for_each(|&document| check_version(document))?;
        if documents[0].is_empty() {
            return documents[0].fail("the file is empty; a world needs at least a `size`");
        }
        let files: Vec<_> = documents.iter().map(|document| document.fields(keys::WORLD)).collect();
        let files: Vec<Fields> = files.into_iter().collect::<Option<_>>()?;
        let (files, [stock, library]) = files.split_last_chunk()?;
        let (fields, others) = files.split_first()?;
        for other in others {
            other.forbid(keys::ROOT_ONLY.iter().copied(), "this file; it belongs in world.yaml");
        }
        let name = fields.or("name", "world", Value::name).to_owned();
        let seed = fields.or("seed", 0, |seed| seed.whole(0..=u64::MAX));
        let (rate, send_every) = read_rates(fields)?;
        let view_m = fields.or("view", 150.0, |view| view.metres(1.0..=limits::VIEW_M));
        let reach_m = fields.or("reach", 200.0, |reach| reach.metres(1.0..=limits::RANGE_M));

        let size = fields.require("size").and_then(read_size);
        let grid = Grid::read(fields, size);
        let widest_margin_m =
            grid.map_or(limits::WORLD_SIDE_M, |grid| f64::from(grid.shorter_side_m() / 2.0));
        let border_margin_m =
            fields.get("border_margin").and_then(|margin| margin.metres(0.0..=widest_margin_m));

        let places = Places::read(files, size.unwrap_or(Vec2::INFINITY), rate);
        let mut shop = Workshop::new(&[stock, library].into_iter().chain(files).collect::<Vec<_>>(), rate);
        let (archetypes, factions) = archetypes::read(files, library, &mut shop, rate);
        let context = spawners::Context { archetypes: &archetypes, places: &places, reach_m, rate };
        let spawners = context.read(files);

        let (action_names, facts) = shop.finish()?;
        let (archetypes, routes, bounds) = (archetypes.all()?, places.routes.all()?, places.bounds);
        let public_facts: BTreeSet<&str> = archetypes.iter().flat_map(|kind| kind.public_facts()).collect();
        let public_facts = public_facts.into_iter().map(str::to_owned).collect();
        let rules = Rules {
            seed,
            rate,
            maps: vec![Map {
                name: "main".to_owned(),
                terrain: Terrain::open(bounds.max),
                instanced: false,
                areas: Vec::new(),
            }],
            path_steps_per_tick: 200_000,
            factions,
            reach_m,
            archetypes,
            spawners,
            routes,
            facts,
            public_facts,
            fingerprint: 0,
        };
        let warnings = Vec::new();
        Some(Draft { rules, grid: grid?, name, send_every, view_m, border_margin_m, action_names, warnings })
    }

    fn finish(self) -> World {
        let Draft { mut rules, grid, name, send_every, view_m, border_margin_m, action_names, warnings } =
            self;
        rules.fingerprint = live::fingerprint(&rules);
        let border_margin_m = match border_margin_m {
            // Scaling may have shrunk the regions since it was checked.
            Some(given_m) => given_m.min(grid.shorter_side_m() / 2.0),
            None => DEFAULT_BORDER_MARGIN_M.min(grid.shorter_side_m() / 4.0),
        };
        let regions = RegionMap::grid(SpaceId(0), Rect::new(Vec2::ZERO, grid.size), grid.columns, grid.rows);
        World {
            name,
            rules: Arc::new(rules),
            regions,
            send_every,
            view_m,
            border_margin_m,
            walls_hide: false,
            game_settings: Vec::new(),
            action_names,
            warnings,
        }
    }
}

/// Comes first and alone: the keys of a newer format would only be reported as unknown.
fn check_version(root: Value) -> Option<()> {
    let Some(value) = root.peek("version") else { return Some(()) };
    match value.whole(1..=u64::from(u16::MAX))? {
        ..=VERSION => Some(()),
        newer => value.fail(format!(
            "this file is in format version {newer}, but only {VERSION} is supported; upgrade Throng"
        )),
    }
}

/// The tick rate, and the ticks between packets.
fn read_rates(fields: &Fields) -> Option<(TickRate, u32)> {
    let hertz = |value: Value| {
        let hz = value.amount(Unit::Rate, 1.0..=f64::from(TickRate::MAX_HZ))?;
        if hz.fract() == 0.0 { Some(hz as u32) } else { value.fail("a rate is a whole number of Hz") }
    };
    let tick_hz = fields.get("tick_rate").map_or(Some(DEFAULT_TICK_HZ), hertz);
    let send_every = fields.or("send_rate", 1, |value| match (hertz(value)?, tick_hz?) {
        (send_hz, tick_hz) if tick_hz % send_hz == 0 => Some(tick_hz / send_hz),
        (_, tick_hz) => value.fail(format!("`send_rate` must divide the tick rate of {tick_hz}Hz")),
    });
    Some((TickRate::new(tick_hz.unwrap_or(DEFAULT_TICK_HZ))?, send_every))
}

fn read_size(value: Value) -> Option<Vec2> {
    let side = |side: Value| side.metres(limits::MIN_SIDE_M..=limits::WORLD_SIDE_M);
    match value.as_list().as_deref() {
        None => side(value).map(Vec2::splat),
        Some(&[width, height]) => side(width).zip(side(height)).map(Vec2::from),
        Some(_) => value.mismatch("a distance or `[width, height]`"),
    }
}

/// The world's extent and how it is cut into regions.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub size: Vec2,
    pub columns: u32,
    pub rows: u32,
}

impl Grid {
    pub fn new(size: Vec2, columns: u32, rows: u32) -> Result<Grid, String> {
        let (grid, regions) = (Grid { size, columns, rows }, u64::from(columns) * u64::from(rows));
        if f64::from(size.max_element()) > limits::WORLD_SIDE_M {
            Err(format!("a side of {}m is over the limit of {}m", size.max_element(), limits::WORLD_SIDE_M))
        } else if regions > limits::REGIONS {
            Err(format!("{regions} regions are more than the limit of {}", limits::REGIONS))
        } else if f64::from(grid.shorter_side_m()) < limits::MIN_SIDE_M {
            Err(format!("regions would be narrower than the limit of {}m", limits::MIN_SIDE_M))
        } else {
            Ok(grid)
        }
    }

    fn read(world: &Fields, size: Option<Vec2>) -> Option<Grid> {
        let (columns, rows) = match world.get("regions") {
            Some(regions) => {
                let fields = regions.fields(keys::REGIONS)?;
                let count = |key| Some(fields.require(key)?.whole(1..=limits::REGIONS)? as u32);
                count("columns").zip(count("rows"))?
            }
            None => {
                let count = |side_m: f32| {
                    ((side_m / DEFAULT_REGION_SIDE_M).ceil() as u64).min(limits::REGIONS.isqrt())
                };
                (count(size?.x) as u32, count(size?.y) as u32)
            }
        };
        world.blame(&["regions"]).check(Grid::new(size?, columns, rows))
    }

    fn shorter_side_m(self) -> f32 {
        (self.size / Vec2::new(self.columns as f32, self.rows as f32)).min_element()
    }
}
