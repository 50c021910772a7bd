//! Parses scenario files: the NPCs and players, the timed steps, and the expectations.
//!
//! `docs/reference/scenario-files.md` describes the format. Every name is checked against the world, since a misspelt name would
//! make a `never` pass. Times are ticks from the scenario's start.

mod actors;
mod bound;
mod checks;
mod commands;
mod events;
mod expectations;
mod files;
mod findings;
mod groups;
mod obstacles;
mod push;
mod steps;
mod values;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use throng_sim::{Map, Placement, Rules};
use throng_spatial::{Rect, RegionMap, TickRate};

use self::actors::Actors;
pub use self::actors::{Actor, Member, Player, Spawn};
pub use self::bound::Bound;
pub use self::checks::{Check, DistanceTo, Expected, NpcCheck, ShapeKind, matches_path_suffix};
pub use self::commands::{Command, Destination, Health, OrderStep};
pub use self::expectations::{Expectation, Timing};
pub use self::files::read_all;
pub use self::findings::FindingKind;
use self::groups::GroupSpawner;
pub use self::groups::routes_of;
pub use self::obstacles::{DEFAULT_OBSTACLE_HEIGHT_M, ObstacleCheck};
pub use self::steps::{MarchGoal, PlayerAttribute, Step, StepKind};
use crate::coordinates::Coordinates;
use crate::error::describe;
use crate::syntax::{self, Diagnostics, Source, Unit, Value, fold, quoted};
use crate::{World, WorldError};

const FILE_KEYS: &[&str] = &["scenarios"];
const SCENARIO_KEYS: &[&str] = &["name", "seed", "map", "regions", "npcs", "players", "steps", "expect"];
const MAX_SCENARIOS: usize = 256;
const MAX_NPCS: usize = 1_000;
const MAX_NAME_CHARS: usize = 200;
const MAX_SECONDS: f64 = 600.0;

pub struct Scenario {
    pub name: String,
    pub location: SourceLocation,
    pub npcs: Vec<Member>,
    pub players: Vec<Player>,
    /// The groups that `spawn` steps create.
    pub spawns: Vec<Spawn>,
    /// The names of the obstacles that steps place. An obstacle's id is its index plus 1.
    pub obstacles: Vec<String>,
    /// The steps, sorted by time.
    pub steps: Vec<Step>,
    pub expectations: Vec<Expectation>,
    /// An index into the world's maps.
    pub map: usize,
    /// The scenario runs once, with the world's own borders, instead of in the three modes.
    pub keeps_regions: bool,
    seed: Option<u64>,
    spawners: Vec<GroupSpawner>,
    /// The rules that the spawners' indexes refer to. `None` only if the world has errors.
    rules: Option<Arc<Rules>>,
}

impl Scenario {
    /// Parses one file. With no `world`, finds only the problems that do not depend on the world, and returns no
    /// scenarios.
    pub fn parse(
        path: &str,
        text: &str,
        dir: &Path,
        world: Option<&World>,
    ) -> Result<Vec<Scenario>, WorldError> {
        let diagnostics = Diagnostics::new(vec![Source::new(path, text)]);
        let (path, text) = (path.into(), diagnostics.text(0).into());
        let reader = Reader { world, map: 0, dir, path, text };
        let document = syntax::parse(&diagnostics, 0);
        let scenarios =
            document.as_ref().and_then(|document| reader.file(Value::new(document, &diagnostics)));
        diagnostics.finish(scenarios).map(|scenarios| if world.is_some() { scenarios } else { Vec::new() })
    }

    /// A copy of `world` that has only this scenario's NPCs, with the scenario's map as its main map, divided into
    /// `regions`. Fails if `world` was pushed by a step and lacks something that the scenario needs.
    pub fn build_world(&self, world: &World, regions: RegionMap) -> Result<World, String> {
        let old = self.rules.as_ref().unwrap_or(&world.rules);
        let lacking = |name: &str| format!("the pushed world lacks `{name}`, which the scenario uses");
        let mut rules = world.rules.without_spawners();
        rules.seed = self.seed.unwrap_or(rules.seed);
        self.spawners
            .iter()
            .try_for_each(|spawner| spawner.add_to(old, &mut rules))
            .map_err(|name| lacking(&name))?;
        if self.map != 0 {
            let name = &old.maps[self.map].name;
            // Routes keep their indexes, so those of other maps are put out of reach instead of removed.
            let index = rules.maps.iter().position(|map| map.name == *name).ok_or_else(|| lacking(name))?;
            for route in &mut rules.routes {
                route.map = if usize::from(route.map) == index { 0 } else { u16::MAX };
            }
            for archetype in rules.archetypes.iter_mut().filter(|it| !it.costs.is_empty()) {
                archetype.costs = vec![archetype.costs.swap_remove(index)];
            }
            rules.maps = vec![Map { instanced: false, ..rules.maps.swap_remove(index) }];
        }
        // The spawners come from this scenario's text, as it was read under the old rules.
        let numbers = [old.fingerprint, rules.seed].map(u64::to_le_bytes);
        let inputs = [numbers.as_flattened(), self.location.text.as_bytes(), self.name.as_bytes()];
        rules.fingerprint = crate::hash::fingerprint(world.rules.fingerprint, inputs);
        Ok(World {
            name: world.name.clone(),
            rules: Arc::new(rules),
            regions,
            send_every: world.send_every,
            view_m: world.view_m,
            border_margin_m: if self.keeps_regions { world.border_margin_m } else { 0.0 },
            action_names: world.action_names.clone(),
            warnings: Vec::new(),
            walls_hide: world.walls_hide,
            game_settings: Vec::new(),
            added_groups: Default::default(),
            history: Default::default(),
            levels: Vec::new(),
        })
    }

    /// Every check of every expectation.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.expectations.iter().flat_map(|it| it.subjects.iter().flatten()).map(|(check, _)| check)
    }

    /// Whether every group waits until play calls for it, so that a run may have no NPC at all.
    pub fn has_only_directed_groups(&self) -> bool {
        self.spawns.is_empty()
            && !self.spawners.is_empty()
            && self.spawners.iter().all(|it| it.spawner.is_directed())
    }

    /// The box round every place where an NPC may start, and every route that NPCs follow.
    pub fn spawn_bounds(&self) -> Rect {
        let spawned = self.spawns.iter().fold(Rect::EMPTY, |all, it| all.including(it.position.truncate()));
        self.spawners.iter().fold(spawned, |all, it| match it.spawner.placement {
            Placement::Area(area) => all.union(area.rect),
            Placement::Route(route) => {
                let waypoints = self.rules.iter().flat_map(|rules| &rules.routes[route].waypoints);
                waypoints.fold(all, |all, &waypoint| all.including(waypoint.truncate()))
            }
        })
    }
}

/// Where something is written in a scenario file.
#[derive(Clone)]
pub struct SourceLocation {
    path: Arc<str>,
    text: Arc<str>,
    bytes: Range<usize>,
}

impl SourceLocation {
    /// `path:line:column: cause`, then that line, underlined.
    pub fn describe(&self, cause: &str) -> String {
        describe(&self.path, &self.text, self.bytes.clone(), cause)
    }
}

/// The file being read, and the world that its names refer to. `world` is `None` if the world has errors.
#[derive(Clone)]
struct Reader<'w> {
    world: Option<&'w World>,
    /// The index of the map of the scenario being read.
    map: usize,
    dir: &'w Path,
    path: Arc<str>,
    text: Arc<str>,
}

impl<'w> Reader<'w> {
    fn file(&self, root: Value) -> Option<Vec<Scenario>> {
        let list = root.fields(FILE_KEYS)?.require("scenarios")?;
        if list.is_empty() {
            return list.fail("a scenario file needs at least one scenario");
        }
        let mut names = Vec::new();
        let written = list.list("scenarios", MAX_SCENARIOS);
        Some(written.into_iter().filter_map(|value| self.scenario(value, &mut names)).collect())
    }

    fn scenario(&self, value: Value, names: &mut Vec<String>) -> Option<Scenario> {
        let fields = value.fields(SCENARIO_KEYS)?;
        let name = fields.require("name").and_then(|name| read_name(name, names));
        let seed = fields.get("seed").and_then(|seed| seed.whole(0..=u64::MAX));
        let keeps_regions = fields.or("regions", false, |it| it.keyword("regions", &[("world", true)]));
        let map = match fields.get("map").zip(self.world) {
            Some((name, world)) => {
                choose(name, "map", &world.rules.maps.iter().map(|it| &*it.name).collect::<Vec<_>>())?
            }
            None => 0,
        };
        let reader = Reader { map, ..self.clone() };
        let actors = Actors::read(&reader, &fields);
        let steps = steps::read(&actors, fields.get("steps"));
        let expectations = expectations::read(&actors, fields.require("expect")?);
        let Actors { npcs, players, spawners, spawns, obstacles, .. } = actors;
        let rules = self.world.map(|world| Arc::clone(&world.rules));
        let location = self.location(fields.error_site(&["name"]));
        Some(Scenario {
            name: name?,
            location,
            npcs,
            players,
            spawns,
            obstacles,
            steps,
            expectations,
            map,
            keeps_regions,
            seed,
            spawners,
            rules,
        })
    }

    fn location(&self, value: Value) -> SourceLocation {
        SourceLocation { path: Arc::clone(&self.path), text: Arc::clone(&self.text), bytes: value.bytes() }
    }

    fn map(&self) -> Option<&'w Map> {
        self.world.map(|world| &world.rules.maps[self.map])
    }

    fn coordinates(&self) -> Coordinates {
        let Some((world, Map { terrain, .. })) = self.world.zip(self.map()) else {
            return Coordinates::UNKNOWN;
        };
        Coordinates {
            engine: Some(world.rules.engine),
            bounds: terrain.bounds(),
            has_floors: terrain.level().is_some(),
        }
    }

    /// The tick rate. With no world the times are never used, so any rate will do.
    fn hz(&self) -> u32 {
        self.world.map_or(TickRate::MAX_HZ, |world| world.rules.rate.hz())
    }

    fn ticks(&self, seconds: f64) -> u32 {
        (seconds * f64::from(self.hz())).round() as u32
    }

    fn time(&self, value: Value) -> Option<u32> {
        value.amount(Unit::Duration, 0.0..=MAX_SECONDS).map(|seconds| self.ticks(seconds))
    }
}

fn read_name(value: Value, taken: &mut Vec<String>) -> Option<String> {
    let name = value.text()?.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.chars().any(char::is_control) {
        return value.fail(format!("a scenario's name is one line of 1 to {MAX_NAME_CHARS} characters"));
    } else if taken.contains(&fold(name)) {
        return value.fail(format!("there is already a scenario named {}; rename this one", quoted(name)));
    }
    taken.push(fold(name));
    Some(name.to_owned())
}

/// The choice that `value` names, spelt as in `choices`.
fn one_of<'c>(value: Value, what: &str, choices: impl Iterator<Item = &'c str>) -> Option<String> {
    let mut choices: Vec<&str> = choices.collect();
    choices.sort_unstable();
    choices.dedup();
    choose(value, what, &choices).map(|index| choices[index].to_owned())
}

/// The index of the choice that `value` names.
fn choose(value: Value, what: &str, choices: &[&str]) -> Option<usize> {
    let name = value.text()?;
    let index = choices.iter().position(|choice| choice.eq_ignore_ascii_case(name));
    index.or_else(|| value.fail_with(|| syntax::unknown(what, name, choices)))
}
