//! `throng map path`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use throng_spatial::Vec2;
use throng_terrain::{Grid, Outcome, Pathfinder, Query, Terrain};
use throng_world::decode;

use super::Loaded;
use crate::arguments::MapPath;
use crate::commands::{print, print_err};

const QUERIES_BYTES: u64 = 64_000_000;

pub(super) fn path(MapPath { source, queries, from, to, radius, output }: &MapPath) -> anyhow::Result<()> {
    let grid = Grid { cell_m: 1.0, ..Loaded::read_and_print_rules(source)?.grid()?.clone() };
    let size = [grid.width, grid.height];
    let endpoints = match queries {
        Some(file) => read_endpoints(file, size).with_context(|| file.display().to_string())?,
        None => from.zip(*to).into_iter().collect(),
    };
    if let Some([x, y]) =
        endpoints.iter().flat_map(|&(from, to)| [from, to]).find(|&[x, y]| x >= size[0] || y >= size[1])
    {
        bail!("the cell {x},{y} lies outside the map, which is {} by {}", size[0], size[1]);
    }
    let (terrain, mut pathfinder) = (Terrain::new(grid), Pathfinder::default());
    for (from, to) in endpoints {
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
            let description =
                if found { format!("{length:.2} cells by{corners}") } else { "no path".to_owned() };
            print(format!("{},{} to {},{}: {description}", from[0], from[1], to[0], to[1]))?;
        }
    }
    Ok(())
}

pub(super) fn read_queries(file: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take(QUERIES_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= QUERIES_BYTES, "larger than the limit of {} MB", QUERIES_BYTES / 1_000_000);
    Ok(decode(&bytes)?.to_string())
}

fn read_endpoints(file: &Path, size: [u32; 2]) -> anyhow::Result<Vec<([u32; 2], [u32; 2])>> {
    let queries = Query::read_all(&read_queries(file)?)?;
    ensure!(!queries.is_empty(), "it holds no queries");
    if let Some(Query { map_size: [width, height], .. }) = queries.iter().find(|it| it.map_size != size) {
        print_err(format!(
            "warning: these queries are for a map of {width} by {height}, not {} by {}\n",
            size[0], size[1]
        ));
    }
    Ok(queries.iter().map(|query| (query.start, query.goal)).collect())
}
