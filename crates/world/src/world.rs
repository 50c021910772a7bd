//! Compiles the top level of a world's files.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use throng_sim::{MIN_SEARCH_STEPS, Placement, Rules, SpawnPoint, Spawner};
use throng_spatial::{Engine, Rect, RegionId, RegionMap, TickRate};

use crate::brain::BrainCompiler;
use crate::coordinates::ENGINES;
use crate::level::{self, BakedLevel};
use crate::map::{self, CompiledMap};
use crate::place_names::PlaceNames;
use crate::regions::{self, RegionGrid};
use crate::spawn_plan::PlanReader;
use crate::syntax::{self, Diagnostics, Fields, Source, Unit, Value};
use crate::table::Tables;
use crate::update::{self, History, ID_FILE};
use crate::variants::SpawnerArchetypes;
use crate::{Files, WorldError, archetypes, hash, keys, limits, modifiers, scale, spawners};

const VERSION: u64 = 1;
const DEFAULT_TICK_HZ: u32 = 10;
const DEFAULT_PATH_STEPS: u64 = 200_000;
const DEFAULT_BORDER_MARGIN_M: f32 = 32.0;

/// A checked world, ready to run.
#[derive(Clone)]
pub struct World {
    pub name: String,
    pub rules: Arc<Rules>,
    /// A grid over each map that is not instanced.
    pub regions: RegionMap,
    /// Ticks between packets.
    pub send_every: u32,
    /// The half-width of a client's box.
    pub view_m: f32,
    /// How far past a border a group goes before it is handed off.
    pub border_margin_m: f32,
    /// Whether a client is sent only the NPCs that it could see.
    pub walls_hide: bool,
    /// The `game` settings, which are passed to game servers uninterpreted.
    pub game_settings: Vec<(String, String)>,
    /// The names of the animations that clients are sent by index.
    pub action_names: Arc<[String]>,
    /// Warnings of what is allowed but probably a mistake, each with its line underlined.
    pub warnings: Vec<String>,
    /// The groups that this version adds to a running cluster, by the region that must create them.
    pub added_groups: BTreeMap<RegionId, Vec<SpawnPoint>>,
    pub(crate) history: History,
    pub(crate) levels: Vec<BakedLevel>,
}

impl World {
    pub fn compile(files: &Files) -> Result<World, WorldError> {
        UnscaledWorld::read(files).map(UnscaledWorld::finish)
    }

    /// Also returns notes on what the loader decided for the author, such as what blocks movement in a map with no
    /// rule.
    pub fn compile_with_notes(files: &Files) -> Result<(World, Vec<String>), WorldError> {
        let mut unscaled = UnscaledWorld::read(files)?;
        let notes = std::mem::take(&mut unscaled.notes);
        Ok((unscaled.finish(), notes))
    }

    /// Only warns of spawners in walls and routes that cannot be walked, so that a picture of the map can show
    /// them.
    pub fn compile_for_viewing(files: &Files) -> Result<World, WorldError> {
        UnscaledWorld::read_with(files, ProblemHandlers { bad_placement: WARN, failed_rule: REFUSE })
            .map(UnscaledWorld::finish)
    }

    /// Compiles a world that a cluster has already accepted. The release that checked it may have found different
    /// walls in its maps, so a problem that depends on the walls is only a warning, and the cluster still starts.
    pub fn compile_stored(files: &Files) -> Result<World, WorldError> {
        let handlers = ProblemHandlers { bad_placement: WARN, failed_rule: WARN };
        let mut world = UnscaledWorld::read_with(&files.to_stored(), handlers)?.finish();
        if let Ok(id_file) = files.asset(ID_FILE) {
            world.restore_ids(id_file).map_err(|cause| WorldError::about(ID_FILE, cause))?;
        }
        world.rules.index_groups();
        Ok(world)
    }

    /// The same world at the same density, grown or shrunk to hold `npcs` to the nearest whole group.
    /// Regions keep their size, as nearly as a whole number of them allows.
    pub fn compile_scaled(files: &Files, npcs: u64) -> Result<World, WorldError> {
        let mut unscaled = UnscaledWorld::read(files)?;
        scale::scale_to(&mut unscaled, npcs).map_err(|cause| {
            WorldError::about(files.root_path(), format!("cannot scale the world to {npcs} NPCs: {cause}"))
        })?;
        Ok(unscaled.finish())
    }
}

/// How to report each kind of problem that leaves a world able to run: as an error or as a warning.
#[derive(Clone, Copy)]
struct ProblemHandlers {
    /// A spawner is in a wall, or a route cannot be walked.
    bad_placement: fn(Value, String),
    /// A rule for a map's walls selects nothing, or cannot be fully applied.
    failed_rule: fn(Value, String),
}

const REFUSE: fn(Value, String) = |location, cause| location.report(cause);
const WARN: fn(Value, String) = |location, cause| location.warn(cause);

/// A compiled world that can still be scaled, because its regions and routes are not built yet.
pub(crate) struct UnscaledWorld {
    pub rules: Rules,
    /// The region grids, indexed by space.
    pub grids: Vec<RegionGrid>,
    name: String,
    send_every: u32,
    view_m: f32,
    border_margin_m: Option<f32>,
    walls_hide: bool,
    game_settings: Vec<(String, String)>,
    action_names: Vec<String>,
    history: History,
    levels: Vec<BakedLevel>,
    warnings: Vec<String>,
    notes: Vec<String>,
}

impl UnscaledWorld {
    fn read(files: &Files) -> Result<UnscaledWorld, WorldError> {
        UnscaledWorld::read_with(files, ProblemHandlers { bad_placement: REFUSE, failed_rule: REFUSE })
    }

    fn read_with(files: &Files, handlers: ProblemHandlers) -> Result<UnscaledWorld, WorldError> {
        let mut sources = files.sources()?;
        sources.push(Source::built_in("stock.yaml", include_str!("stock.yaml")));
        sources.push(Source::built_in("std.yaml", include_str!("std.yaml")));
        let (count, diagnostics) = (sources.len(), Diagnostics::new(sources));
        let documents: Vec<_> = (0..count).map(|source| syntax::parse(&diagnostics, source)).collect();
        let values: Option<Vec<_>> =
            documents.iter().map(|document| Some(Value::new(document.as_ref()?, &diagnostics))).collect();
        let mut unscaled = diagnostics
            .finish(values.and_then(|values| UnscaledWorld::from_values(&values, files, handlers)))?;
        // Another release may compile the same files to other rules, and may find other walls in the same maps.
        let rules = &mut unscaled.rules;
        let texts = (0..count).map(|source| diagnostics.text(source)).chain([env!("CARGO_PKG_VERSION")]);
        let assets = files
            .assets()
            .filter(|&(path, _)| path != ID_FILE)
            .flat_map(|(path, bytes)| [path.as_bytes(), bytes]);
        let terrains = rules.maps.iter().map(|map| map.terrain.fingerprint().to_le_bytes());
        rules.fingerprint =
            hash::fingerprint(hash::fingerprint(0, terrains), texts.map(str::as_bytes).chain(assets));
        let warnings = [files.warnings(), diagnostics.warnings()].concat();
        Ok(UnscaledWorld { warnings, notes: diagnostics.notes(), ..unscaled })
    }

    /// `documents` are `world.yaml`, the world's other files, the stock machine and the standard library.
    fn from_values(
        documents: &[Value],
        all_files: &Files,
        handlers: ProblemHandlers,
    ) -> Option<UnscaledWorld> {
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

        let walls_hide =
            fields.or("visibility", false, |it| it.keyword("visibility", &[("box", false), ("sight", true)]));
        let path_steps_per_tick = fields.or("path_budget", DEFAULT_PATH_STEPS, |it| {
            it.whole(MIN_SEARCH_STEPS.into()..=limits::PATH_STEPS)
        }) as u32;
        let game_server_decides_hits = fields.or("npc_hits", false, |it| {
            it.keyword("way to decide hits", &[("direct", false), ("game_server", true)])
        });
        let game_settings = fields.get("game").map(read_game_settings).unwrap_or_default();

        let engine = fields.get("engine").map_or(Some(Engine::Native), |it| it.keyword("engine", &ENGINES));
        let loaded_maps = map::load_maps(files, engine, all_files, handlers.failed_rule);
        let mut compiled_maps = map::compile_maps(&loaded_maps, engine, rate);

        let modifiers = Rc::new(modifiers::read(files, rate));
        let with_built_ins: Vec<_> = [stock, library].into_iter().chain(files).collect();
        let mut compiler =
            BrainCompiler::new(&with_built_ins, Rc::clone(&modifiers), PlaceNames::of(&compiled_maps), rate);
        let named = archetypes::read(files, library, &mut compiler, rate);
        let compiler = RefCell::new(compiler);
        let compile_variant =
            |index, overrides: &Fields| named.compile_variant(&mut compiler.borrow_mut(), index, overrides);
        let archetypes = SpawnerArchetypes::new(&named.compiled, &compile_variant);
        let compile_condition =
            |value: Value| compiler.borrow_mut().with_short_lived_values(|it| it.fact_condition(value));
        let plan_reader = PlanReader { compile_condition: &compile_condition, view_m, rate };
        let spawner_reader = spawners::SpawnerReader {
            archetypes: &archetypes,
            maps: &compiled_maps,
            plan_reader,
            reach_m,
            rate,
        };
        let (mut spawners, spawn_sites) = spawner_reader.read(&Tables::find(all_files, documents));

        // A bake may take minutes, so other mistakes are reported without one.
        let levels = match documents[0].has_any_problem() {
            true => Vec::new(),
            false => {
                map::bake_levels(&mut compiled_maps, all_files, &level::body_radii(archetypes.radii_m()))
            }
        };
        map::check_placements(&compiled_maps, &spawn_sites, all_files, handlers.bad_placement);
        spawners.iter_mut().for_each(|spawner| keep_inside_map(spawner, &compiled_maps));
        let grids = map::divide_into_regions(&mut compiled_maps);
        let widest_margin_m = f64::from(regions::shortest_side_m(&grids) / 2.0).min(limits::WORLD_SIDE_M);
        let border_margin_m =
            fields.get("border_margin").and_then(|margin| margin.metres(0.0..=widest_margin_m));

        let history = History::read(files);
        let variants = archetypes.into_variants();
        // The spawners' text does not count towards the size of the brains that are checked next.
        documents[0].take_bytes_read();
        let mut compiler = compiler.into_inner();
        let routes: Vec<_> = compiled_maps
            .iter()
            .zip(0..)
            .map(|(map, index)| map.routes(index, |name| compiler.animation(name)))
            .collect();
        let links: Vec<_> =
            compiled_maps.iter().map(|map| map.links(|name| compiler.animation(name))).collect();
        let (action_names, facts) = compiler.finish()?;
        let routes = routes.into_iter().collect::<Option<Vec<_>>>()?.concat();
        let maps = compiled_maps
            .into_iter()
            .zip(links)
            .map(|(map, links)| map.finish(links?))
            .collect::<Option<_>>()?;
        let (variant_archetypes, variants) = variants?;
        let modifiers = modifiers.all()?;
        let (archetypes, factions) = named.finish(variant_archetypes, &modifiers)?;
        let public_facts: BTreeSet<&str> = archetypes.iter().flat_map(|kind| kind.public_facts()).collect();
        let public_facts = public_facts.into_iter().map(str::to_owned).collect();
        let rules = Rules {
            seed,
            rate,
            engine: engine?,
            maps,
            path_steps_per_tick,
            factions,
            reach_m,
            view_m,
            archetypes,
            variants,
            former_archetypes: Vec::new(),
            spawners,
            id_counter: Default::default(),
            group_index: Default::default(),
            routes,
            auras: (0..).zip(&modifiers).filter_map(|(index, it)| it.aura.map(|_| index)).collect(),
            modifiers,
            game_server_decides_hits,
            facts,
            public_facts,
            fingerprint: 0,
        };
        let (warnings, notes) = Default::default();
        Some(UnscaledWorld {
            rules,
            grids,
            name,
            send_every,
            view_m,
            border_margin_m,
            walls_hide,
            game_settings,
            action_names,
            history,
            levels,
            warnings,
            notes,
        })
    }

    fn finish(mut self) -> World {
        self.rules.add_route_corners();
        update::assign_first_ids(&mut self.rules);
        self.history.apply_to(&mut self.rules);
        // Build the navigation tables now. Otherwise the first NPC of each radius would build them during a tick.
        for spawner in &self.rules.spawners {
            let radii: Vec<_> =
                spawner.archetypes().map(|it| self.rules.archetypes[usize::from(it)].radius_m).collect();
            self.rules.maps[usize::from(spawner.map)].terrain.prepare(&radii);
        }
        let side_m = regions::shortest_side_m(&self.grids);
        let border_margin_m = match self.border_margin_m {
            // Scaling may have shrunk the regions since the margin was checked.
            Some(given_m) => given_m.min(side_m / 2.0),
            None => DEFAULT_BORDER_MARGIN_M.min(side_m / 4.0),
        };
        World {
            name: self.name,
            rules: Arc::new(self.rules),
            regions: regions::region_map(&self.grids),
            send_every: self.send_every,
            view_m: self.view_m,
            border_margin_m,
            walls_hide: self.walls_hide,
            game_settings: self.game_settings,
            action_names: self.action_names.into(),
            warnings: self.warnings,
            added_groups: BTreeMap::new(),
            history: self.history,
            levels: self.levels,
        }
    }
}

/// Cuts a spawner's area down to its map. On a level, an area may be written larger than the level.
fn keep_inside_map(spawner: &mut Spawner, maps: &[CompiledMap]) {
    if let (Placement::Area(area), Some(terrain)) =
        (&mut spawner.placement, &maps[usize::from(spawner.map)].terrain)
    {
        area.rect = Rect::new(terrain.bounds().clamp(area.rect.min), terrain.bounds().clamp(area.rect.max));
    }
}

/// Checks `version` before anything else, because the keys of a newer format would only be reported as unknown.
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

fn read_game_settings(game: Value) -> Vec<(String, String)> {
    let (entries, limit) = (game.entries(), limits::GAME_SETTINGS);
    if let Some((extra, _)) = entries.get(limit) {
        extra.report(format!("more game settings than the limit of {limit}"));
    }
    let setting = |(key, value): (Value, Value)| {
        let text = value.as_text().or_else(|| value.mismatch("text or a number"))?;
        if text.len() > limits::GAME_SETTING_BYTES {
            return value
                .fail(format!("this is longer than the limit of {} bytes", limits::GAME_SETTING_BYTES));
        }
        Some((key.name()?.to_owned(), text.to_owned()))
    };
    entries.into_iter().filter_map(setting).collect()
}
