//! Looks at a map: a file by itself, or one of a world's.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use throng_spatial::Vec2;
use throng_terrain::{Cell, Grid, Outcome, Pathfinder, Query, Terrain};
use throng_world::{Effect, Files, MapFile, MapRule, World, decode_leniently};

use super::{note, print, thousands};
use crate::arguments::{MapCommand, MapPath, MapSource};

const QUERIES_BYTES: u64 = 64_000_000;

enum Loaded {
    File(MapFile),
    /// With the map's place among the world's.
    World(World, usize),
}

pub fn map(command: &MapCommand) -> anyhow::Result<()> {
    match command {
        MapCommand::Info { source, output } => info(&Loaded::read(source)?, output.json),
        MapCommand::Grid { source, sight } => {
            let loaded = Loaded::read_and_say_rules(source)?;
            let grid = loaded.grid()?;
            let stops = if *sight { Cell::stops_sight } else { Cell::stops_walking };
            let row =
                |cells: &[Cell]| cells.iter().map(|&cell| if stops(cell) { '@' } else { '.' }).collect();
            print(grid.cells.chunks(grid.width as usize).map(row).collect::<Vec<String>>().join("\n"))
        }
        MapCommand::Path(flags) => path(flags),
        MapCommand::Picture { source, out } => picture(source, out.as_deref()),
    }
}

impl Loaded {
    fn read(source: &MapSource) -> anyhow::Result<Loaded> {
        let MapSource { file, map, blocked, walkable, opaque, see_through } = source;
        let lists = [
            (Effect::Blocked, blocked),
            (Effect::Walkable, walkable),
            (Effect::Opaque, opaque),
            (Effect::SeeThrough, see_through),
        ];
        let rules =
            lists.iter().flat_map(|&(effect, list)| list.iter().map(move |rule| (effect, rule.clone())));
        let rules: Vec<_> = rules.collect();
        let is_yaml = has_ending(file, "yaml") || has_ending(file, "yml");
        if !file.is_dir() && !is_yaml {
            ensure!(map.is_none(), "--map picks one of a world's maps, but {} is a map file", file.display());
            return Ok(Loaded::File(MapFile::read(file, rules)?));
        }
        ensure!(
            rules.is_empty(),
            "a world gives its rules in its own files; name the map file to try others"
        );
        let world = World::compile_for_viewing(&Files::read(file)?)?;
        world.warnings.iter().for_each(|warning| note(format!("{warning}\n\n")));
        let names: Vec<&str> = world.rules.maps.iter().map(|map| map.name.as_str()).collect();
        let wanted = map.as_deref().unwrap_or(names[0]);
        let index = names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let index = index
            .with_context(|| format!("no map is named `{wanted}`; the world has {}", names.join(", ")))?;
        Ok(Loaded::World(world, index))
    }

    /// What was detected goes to standard error.
    fn read_and_say_rules(source: &MapSource) -> anyhow::Result<Loaded> {
        let loaded = Loaded::read(source)?;
        if let Loaded::File(file @ MapFile { is_detected: true, .. }) = &loaded {
            note(format!("blocked: {}\n", blocked_by(file)));
        }
        Ok(loaded)
    }

    fn grid(&self) -> anyhow::Result<&Grid> {
        match self {
            Loaded::File(file) => Ok(&file.grid),
            Loaded::World(world, index) => {
                world.rules.maps[*index].terrain.grid().context("this map is open ground, so it has no cells")
            }
        }
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending))
}

fn rules_for(file: &MapFile, wanted: Effect) -> Vec<String> {
    file.rules.iter().filter(|(effect, _)| *effect == wanted).map(|(_, rule)| rule.to_string()).collect()
}

/// Names come from the map, so they are kept from steering the terminal.
fn joined(names: impl IntoIterator<Item = String>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ").replace(char::is_control, "\u{fffd}")
}

fn blocked_by(file: &MapFile) -> String {
    let [blocked, walkable] =
        [Effect::Blocked, Effect::Walkable].map(|effect| joined(rules_for(file, effect)));
    let except = if walkable.is_empty() { walkable } else { format!(", except {walkable}") };
    match (file.is_tiled, file.is_detected) {
        (false, _) => "as the Moving AI grid says".to_owned(),
        _ if blocked.is_empty() => "nothing, as no convention was detected; give a --blocked rule".to_owned(),
        (_, true) => format!("{blocked}{except} (detected)"),
        (_, false) => format!("{blocked}{except}"),
    }
}

fn info(loaded: &Loaded, as_json: bool) -> anyhow::Result<()> {
    let grid = loaded.grid()?;
    let count = |stops: fn(Cell) -> bool| grid.cells.iter().filter(|&&cell| stops(cell)).count() as u64;
    let (blocked, opaque) = (count(Cell::stops_walking), count(Cell::stops_sight));
    let origin = if let Loaded::File(file) = loaded { file.origin } else { [0, 0] };
    let mut facts = json!({
        "width": grid.width, "height": grid.height, "origin": origin, "blocked_cells": blocked, "opaque_cells": opaque,
    });
    let mut lines = vec![
        (
            "Size",
            format!("{} by {} cells, the first at {}, {}", grid.width, grid.height, origin[0], origin[1]),
        ),
        (
            "Blocked",
            format!("{} cells stop walking, and {} stop sight", thousands(blocked), thousands(opaque)),
        ),
    ];
    match loaded {
        Loaded::File(file) => {
            let passed_over: Vec<String> = file.passed_over.iter().map(MapRule::to_string).collect();
            for (key, effect) in Effect::KEYS {
                facts["rules"][key] = json!(rules_for(file, effect));
            }
            facts["detected"] = json!(file.is_detected);
            facts["passed_over"] = json!(passed_over);
            facts["layers"] = json!(file.layers);
            facts["objects"] = json!(file.objects);
            let counted = |(kind, count): (&String, _)| {
                format!("{count} {}", if kind.is_empty() { "of no type" } else { kind })
            };
            lines.extend([
                ("Rule", blocked_by(file)),
                ("Not used", joined(passed_over)),
                ("Layers", joined(file.layers.clone())),
                ("Objects", joined(file.objects.iter().map(counted))),
            ]);
        }
        Loaded::World(world, index) => {
            let areas: Vec<String> =
                world.rules.maps[*index].areas.iter().map(|(name, _)| name.clone()).collect();
            let doors: Vec<String> = grid.doors.iter().map(|door| door.name.clone()).collect();
            (facts["cell_m"], facts["areas"], facts["doors"]) =
                (json!(grid.cell_m), json!(areas), json!(doors));
            lines.extend([
                ("Cell", format!("{} m", grid.cell_m)),
                ("Areas", joined(areas)),
                ("Doors", joined(doors)),
            ]);
        }
    }
    if as_json {
        return print(facts);
    }
    lines
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .try_for_each(|(heading, text)| print(format!("{heading:9} {text}")))
}

fn path(MapPath { source, queries, from, to, radius, output }: &MapPath) -> anyhow::Result<()> {
    let grid = Grid { cell_m: 1.0, ..Loaded::read_and_say_rules(source)?.grid()?.clone() };
    let size = [grid.width, grid.height];
    let trips = match queries {
        Some(file) => read_trips(file, size).with_context(|| file.display().to_string())?,
        None => from.zip(*to).into_iter().collect(),
    };
    if let Some([x, y]) =
        trips.iter().flat_map(|&(from, to)| [from, to]).find(|&[x, y]| x >= size[0] || y >= size[1])
    {
        bail!("the cell {x},{y} lies outside the map, which is {} by {}", size[0], size[1]);
    }
    let (terrain, mut pathfinder) = (Terrain::new(grid), Pathfinder::default());
    for (from, to) in trips {
        let [start, goal] = [from, to].map(|[x, y]| Vec2::new(x as f32, y as f32) + 0.5);
        let path = pathfinder.find(&terrain, start, goal, *radius, u32::MAX);
        let found = path.outcome == Outcome::Complete;
        let points: Vec<Vec2> =
            if found { [start].into_iter().chain(path.points).collect() } else { Vec::new() };
        let length: f32 = points.array_windows().map(|[from, to]| from.distance(*to)).sum();
        if output.json {
            let points: Vec<Value> = points.iter().map(|point| json!([point.x, point.y])).collect();
            print(
                json!({ "found": found, "points": points, "length": found.then_some(length), "steps": path.steps }),
            )?;
        } else {
            let corners: String = points.iter().map(|point| format!(" {},{}", point.x, point.y)).collect();
            let way = if found { format!("{length:.2} cells by{corners}") } else { "no path".to_owned() };
            print(format!("{},{} to {},{}: {way}", from[0], from[1], to[0], to[1]))?;
        }
    }
    Ok(())
}

fn read_trips(file: &Path, size: [u32; 2]) -> anyhow::Result<Vec<([u32; 2], [u32; 2])>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(QUERIES_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= QUERIES_BYTES, "larger than the limit of {} MB", QUERIES_BYTES / 1_000_000);
    let queries = Query::read_all(&decode_leniently(&bytes))?;
    ensure!(!queries.is_empty(), "it holds no queries");
    if let Some(Query { map_size: [width, height], .. }) = queries.iter().find(|it| it.map_size != size) {
        note(format!(
            "warning: these queries are for a map of {width} by {height}, not {} by {}\n",
            size[0], size[1]
        ));
    }
    Ok(queries.iter().map(|query| (query.start, query.goal)).collect())
}

fn picture(source: &MapSource, out: Option<&Path>) -> anyhow::Result<()> {
    ensure!(out.is_none_or(|out| has_ending(out, "svg")), "the picture is an SVG, so --out must end in .svg");
    let svg = match Loaded::read_and_say_rules(source)? {
        Loaded::File(file) => file.picture(&source.file.file_name().unwrap_or_default().to_string_lossy()),
        Loaded::World(world, index) => world.picture(index),
    };
    let Some(out) = out else { return print(svg.trim_end()) };
    fs::write(out, svg).with_context(|| format!("cannot write {}", out.display()))?;
    print(format!("wrote {}", out.display()))
}
