//! The commands and flags of `throng map`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use throng_spatial::Engine;
use throng_world::MapRule;

use super::Json;

#[derive(Subcommand)]
pub enum MapCommand {
    /// Show its size, what blocks the way and by which rule, its layers and its objects; or a level's floors and islands
    Info {
        #[command(flatten)]
        source: MapSource,
        #[command(flatten)]
        output: Json,
    },
    /// Print a row a line: `.` is free and `@` is blocked
    Grid {
        #[command(flatten)]
        source: MapSource,
        /// Show what stops sight, not what stops walking
        #[arg(long)]
        sight: bool,
    },
    /// Find paths, and print a line for each
    Path(MapPath),
    /// Draw it as an SVG: a file with its objects, a world's map with its spawners, routes, doors and regions
    Picture {
        #[command(flatten)]
        source: MapSource,
        /// Where to write it [default: standard output]
        #[arg(short, long, value_name = "FILE.svg")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct MapSource {
    /// A Tiled map, a Moving AI grid, a 3D level (OBJ, glTF, GLB or Detour), or a world's directory
    pub file: PathBuf,
    /// Which of a world's maps [default: main]
    #[arg(long, value_name = "NAME")]
    pub map: Option<String>,
    /// What stops walking and sight: layer:GLOB, layer-property:NAME, objects:TYPE, tile-shapes, tile-property:NAME,
    /// tiles:TYPE, tile:TILESET:ID, object-name:GLOB or object-property:NAME. May be repeated [default: detected]
    #[arg(long, value_name = "RULE")]
    pub blocked: Vec<MapRule>,
    /// What is free after all, such as a bridge
    #[arg(long, value_name = "RULE")]
    pub walkable: Vec<MapRule>,
    /// What else stops sight, such as foliage
    #[arg(long, value_name = "RULE")]
    pub opaque: Vec<MapRule>,
    /// What is blocked but does not stop sight, such as water
    #[arg(long, value_name = "RULE")]
    pub see_through: Vec<MapRule>,
    #[command(flatten)]
    pub level: LevelFlags,
}

#[derive(Args, Default, PartialEq)]
pub struct LevelFlags {
    /// The engine that exported a level: unity, unreal, godot or blender [default: godot, which takes the file as it is]
    #[arg(long, value_name = "NAME", value_parser = engine)]
    pub engine: Option<Engine>,
    /// A level's triangles are a navigation mesh, walkable as they stand
    #[arg(long)]
    pub navmesh: bool,
    /// Metres in a unit of a level's file [default: as the engine exports]
    #[arg(long, value_name = "METRES")]
    pub scale: Option<f32>,
}

#[derive(Args)]
pub struct MapPath {
    #[command(flatten)]
    pub source: MapSource,
    /// Starts and goals: in Moving AI's scenario format, or for a 3D level in JSON
    #[arg(long, value_name = "FILE", required_unless_present = "from", conflicts_with_all = ["from", "to"])]
    pub queries: Option<PathBuf>,
    /// The cell to start from, counted from the grid's first
    #[arg(long, value_name = "X,Y", value_parser = cell, requires = "to")]
    pub from: Option<[u32; 2]>,
    /// The cell to go to
    #[arg(long, value_name = "X,Y", value_parser = cell, requires = "from")]
    pub to: Option<[u32; 2]>,
    /// How far the walker keeps from walls
    #[arg(long, value_name = "CELLS", default_value_t = 0.0, value_parser = radius)]
    pub radius: f32,
    #[command(flatten)]
    pub output: Json,
}

fn engine(text: &str) -> Result<Engine, String> {
    let named = Engine::ALL.into_iter().find(|&engine| engine != Engine::Native && engine.name() == text);
    named.ok_or_else(|| "give unity, unreal, godot or blender".to_owned())
}

fn cell(text: &str) -> Result<[u32; 2], String> {
    let cell = text.split_once(',').and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]));
    cell.ok_or_else(|| "write it like 12,40".to_owned())
}

fn radius(text: &str) -> Result<f32, String> {
    let radius = text.parse().ok().filter(|cells| (0.0..=16.0).contains(cells));
    radius.ok_or_else(|| "give a number from 0 to 16".to_owned())
}
