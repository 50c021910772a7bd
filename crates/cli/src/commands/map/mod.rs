//! `throng map`: inspects a map file, or one of a world's maps.

mod info;
mod path;

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use throng_terrain::{Cell, Grid};
use throng_world::{CellEffect, Files, MapFile, World};

use self::info::{blocked_by, info};
use self::path::path;
use super::{print, print_err};
use crate::arguments::{MapCommand, MapSource};

enum Loaded {
    File(MapFile),
    /// A world, and the index of the chosen map in it.
    World(World, usize),
}

pub fn map(command: &MapCommand) -> anyhow::Result<()> {
    match command {
        MapCommand::Info { source, output } => info(&Loaded::read(source)?, output.json),
        MapCommand::Grid { source, sight } => {
            let loaded = Loaded::read_and_print_rules(source)?;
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
            (CellEffect::Blocked, blocked),
            (CellEffect::Walkable, walkable),
            (CellEffect::Opaque, opaque),
            (CellEffect::SeeThrough, see_through),
        ];
        let rules =
            lists.iter().flat_map(|&(effect, list)| list.iter().map(move |rule| (effect, rule.clone())));
        let rules: Vec<_> = rules.collect();
        let is_yaml = has_extension(file, "yaml") || has_extension(file, "yml");
        if !file.is_dir() && !is_yaml {
            ensure!(map.is_none(), "--map picks one of a world's maps, but {} is a map file", file.display());
            let file = MapFile::read(file, rules)?;
            file.assumptions.iter().for_each(|assumption| print_err(format!("{assumption}\n")));
            return Ok(Loaded::File(file));
        }
        ensure!(
            rules.is_empty(),
            "a world gives its rules in its own files; name the map file to try others"
        );
        let world = World::compile_for_viewing(&Files::read(file)?)?;
        world.warnings.iter().for_each(|warning| print_err(format!("{warning}\n\n")));
        let names: Vec<&str> = world.rules.maps.iter().map(|map| map.name.as_str()).collect();
        let wanted = map.as_deref().unwrap_or(names[0]);
        let index = names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let index = index
            .with_context(|| format!("no map is named `{wanted}`; the world has {}", names.join(", ")))?;
        Ok(Loaded::World(world, index))
    }

    /// Like `read`, and prints any detected blocking rules to standard error.
    fn read_and_print_rules(source: &MapSource) -> anyhow::Result<Loaded> {
        let loaded = Loaded::read(source)?;
        if let Loaded::File(file @ MapFile { is_detected: true, .. }) = &loaded {
            print_err(format!("blocked: {}\n", blocked_by(file)));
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

fn has_extension(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending))
}

fn picture(source: &MapSource, out: Option<&Path>) -> anyhow::Result<()> {
    ensure!(
        out.is_none_or(|out| has_extension(out, "svg")),
        "the picture is an SVG, so --out must end in .svg"
    );
    let svg = match Loaded::read_and_print_rules(source)? {
        Loaded::File(file) => file.picture(&source.file.file_name().unwrap_or_default().to_string_lossy()),
        Loaded::World(world, index) => world.picture(index),
    };
    let Some(out) = out else { return print(svg.trim_end()) };
    fs::write(out, svg).with_context(|| format!("cannot write {}", out.display()))?;
    print(format!("wrote {}", out.display()))
}
