//! `throng map path` on a 3D level.

use std::time::Instant;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;
use throng_level::{Axes, BodySize, Filter, Kind, Outcome, Pathfinder, Settings};
use throng_spatial::{Engine, Vec3};

use super::level_file::LevelFile;
use super::path::read_queries;
use crate::arguments::{LevelFlags, MapPath};
use crate::commands::print;

#[derive(Deserialize)]
struct Queries {
    kind: FileKind,
    up: Up,
    /// Metres in a unit of the level's file.
    scale: f32,
    agent: Agent,
    queries: Vec<Query>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FileKind {
    Geometry,
    Navmesh,
    Detour,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Up {
    Y,
    Z,
}

/// In metres and degrees.
#[derive(Deserialize)]
struct Agent {
    radius: f32,
    height: f32,
    climb: f32,
    slope: f32,
}

/// In the coordinates of the level's file.
#[derive(Deserialize)]
struct Query {
    from: [f32; 3],
    to: [f32; 3],
}

pub(super) fn level_path(file: &LevelFile, flags: &MapPath) -> anyhow::Result<()> {
    let name = flags.queries.as_deref().context("paths on a 3D level need --queries")?;
    ensure!(
        flags.source.level == LevelFlags::default() && flags.radius == 0.0,
        "the queries file gives the level's kind, axes and scale, and the agent's size"
    );
    let read = || anyhow::Ok(serde_json::from_str(&read_queries(name)?)?);
    let Queries { kind, up, scale, agent, queries } = read().with_context(|| name.display().to_string())?;
    let kind = match kind {
        FileKind::Geometry => Kind::Geometry,
        FileKind::Navmesh | FileKind::Detour => Kind::Navmesh,
    };
    let engine = match up {
        Up::Y => Engine::Godot,
        Up::Z => Engine::Blender,
    };
    let axes = Axes::named(engine, file.format, "x y z")?.with_unit(scale);
    let settings = Settings {
        sizes: vec![BodySize { radius_m: agent.radius, height_m: agent.height }],
        climb_m: agent.climb,
        slope_degrees: agent.slope,
        ..Settings::default()
    };
    let (level, _) = file.bake(kind, axes, &settings)?;
    let (walker, mut pathfinder) = (level.walker(agent.radius, Filter::OPEN), Pathfinder::default());
    for query in queries {
        let [from, to] = [query.from, query.to].map(|point| axes.to_native(point.into()));
        let started = Instant::now();
        let path = pathfinder.find(walker, from, to, u32::MAX);
        let micros = started.elapsed().as_nanos() as f64 / 1e3;
        let found = path.outcome == Outcome::Complete;
        let points: Vec<Vec3> =
            found.then_some(from).into_iter().chain(path.corners.iter().map(|it| it.at)).collect();
        let length_m: f32 = points.array_windows().map(|[from, to]| from.distance(*to)).sum();
        let points = points.into_iter().map(|point| axes.from_native(point).to_array());
        if flags.output.json {
            let (points, length_m) = (points.collect::<Vec<_>>(), found.then_some(length_m));
            print(
                json!({ "found": found, "points": points, "length": length_m, "steps": path.steps, "micros": micros }),
            )?;
        } else {
            let text = |[x, y, z]: [f32; 3]| format!("{x:.2},{y:.2},{z:.2}");
            let corners = points.map(text).collect::<Vec<_>>().join(" ");
            let description =
                if found { format!("{length_m:.2} m by {corners}") } else { "no path".to_owned() };
            print(format!("{} to {}: {description}", text(query.from), text(query.to)))?;
        }
    }
    Ok(())
}
