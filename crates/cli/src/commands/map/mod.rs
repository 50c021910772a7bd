//! `throng map`: inspects a map file, or one of a world's maps.

mod info;
mod level_file;
mod level_info;
mod level_path;
mod path;

use std::fs;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use throng_level::Level;
use throng_spatial::Engine;
use throng_terrain::{Cell, Grid};
use throng_world::{CellEffect, MapFile, World, level_picture};

use self::info::{blocked_by, info};
use self::level_file::LevelFile;
use self::level_info::level_info;
use self::level_path::level_path;
use self::path::path;
use super::worlds::read_files;
use super::{print, print_err};
use crate::arguments::{LevelFlags, MapCommand, MapSource};

enum Loaded {
    File(MapFile),
    /// A level's file, baked, with the engine that exported it and the names of its parts.
    Level(Box<Level>, Engine, Vec<String>),
    /// A world, and the index of the chosen map in it.
    World(World, usize),
}

pub fn map(command: &MapCommand) -> anyhow::Result<()> {
    match command {
        MapCommand::Info { source, output } => {
            let loaded = Loaded::read(source)?;
            match loaded.level() {
                Some((level, engine)) => level_info(&loaded, level, engine, output.json),
                None => info(&loaded, output.json),
            }
        }
        MapCommand::Grid { source, sight } => {
            let loaded = Loaded::read_and_print_rules(source)?;
            let grid = loaded.grid()?;
            let stops = if *sight { Cell::stops_sight } else { Cell::stops_walking };
            let row =
                |cells: &[Cell]| cells.iter().map(|&cell| if stops(cell) { '@' } else { '.' }).collect();
            print(grid.cells.chunks(grid.width as usize).map(row).collect::<Vec<String>>().join("\n"))
        }
        MapCommand::Path(flags) => match LevelFile::open(&flags.source)? {
            Some(file) => level_path(&file, flags),
            None => path(flags),
        },
        MapCommand::Picture { source, out } => picture(source, out.as_deref()),
    }
}

impl Loaded {
    fn read(source: &MapSource) -> anyhow::Result<Loaded> {
        let MapSource { file, map, blocked, walkable, opaque, see_through, level: flags } = source;
        if let Some(level_file) = LevelFile::open(source)? {
            return level_file.load(flags);
        }
        ensure!(
            *flags == LevelFlags::default(),
            "--engine, --navmesh and --scale are only for a 3D level's file"
        );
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
        let world = World::compile_for_viewing(&read_files(file)?)?;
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

    fn level(&self) -> Option<(&Level, Engine)> {
        match self {
            Loaded::File(_) => None,
            Loaded::Level(level, engine, _) => Some((level, *engine)),
            Loaded::World(world, index) => {
                Some((world.rules.maps[*index].terrain.level()?, world.rules.engine))
            }
        }
    }

    fn grid(&self) -> anyhow::Result<&Grid> {
        match self {
            Loaded::File(file) => Ok(&file.grid),
            Loaded::World(world, index) if self.level().is_none() => {
                world.rules.maps[*index].terrain.grid().context("this map is open ground, so it has no cells")
            }
            _ => bail!("this map is a 3D level, so it has no cells; for paths, name the level's own file"),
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
    let name = source.file.file_name().unwrap_or_default().to_string_lossy();
    let svg = match Loaded::read_and_print_rules(source)? {
        Loaded::File(file) => file.picture(&name),
        Loaded::Level(level, ..) => level_picture(&level, &name),
        Loaded::World(world, index) => world.picture(index),
    };
    let Some(out) = out else { return print(svg.trim_end()) };
    fs::write(out, svg).with_context(|| format!("cannot write {}", out.display()))?;
    print(format!("wrote {}", out.display()))
}
