//! `measure LEVEL LEVEL.queries.json` times a bake and path queries as `bench/detour.cpp` does, and prints the same
//! JSON keys and a few more. `scripts/bench-levels` runs the two back to back.
//!
//! `bake_ms` is the processor time of all threads together.

#[path = "../tests/support/queries.rs"]
mod queries;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use glam::Vec3;
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use throng_level::{Filter, Format, Level, Outcome, Pathfinder};

const PASSES: usize = 15;

struct Query {
    from: Vec3,
    to: Vec3,
    length_m: Option<f32>,
    is_stable: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let [file, queries] = [1, 2].map(|at| env::args().nth(at).expect("give a level and its queries"));
    let head: Value = serde_json::from_slice(&fs::read(queries)?)?;
    let bytes = fs::read(&file)?;
    let (format, settings) = (Format::of(&file, &bytes).ok_or("unknown format")?, queries::settings(&head));

    let (source, read_ms) = timed(|| queries::source(&head, &bytes, format));
    let (source, started) = (source?, Instant::now());
    let (level, mut bake_ms) = timed(|| Level::bake(&source, &settings, &|_, _| {}));
    let (level, bake_wall_ms) = (level?, started.elapsed().as_secs_f64() * 1e3);
    // Detour's time for a tile set includes parsing it.
    bake_ms += if format == Format::Detour { read_ms } else { 0.0 };
    let bake_peak_mb = peak_memory_mb();
    let encoded = level.encode();
    let (decoded, decode_ms) = timed(|| Level::decode(&encoded));
    let level = decoded?;

    let queries = head["queries"].as_array().ok_or("no queries")?.iter().map(|query| Query {
        from: queries::point(&head, &query["from"]),
        to: queries::point(&head, &query["to"]),
        length_m: query["length"].as_f64().map(|length| length as f32),
        is_stable: query["stable"] == true,
    });
    let queries: Vec<Query> = queries.collect();
    let (walker, mut pathfinder) = (level.walker(0.0, Filter::OPEN), Pathfinder::default());
    let mut length_m = |query: &Query| {
        let path = pathfinder.find(walker, query.from, query.to, u32::MAX);
        let add = |(sum, last): (f32, Vec3), next: Vec3| (sum + last.distance(next), next);
        let (length_m, _) = path.corners.iter().map(|corner| corner.at).fold((0.0, query.from), add);
        (path.outcome == Outcome::Complete).then_some(length_m)
    };
    let (mut wrong_reach, mut ratios, mut close) = (0, Vec::new(), 0);
    for query in queries.iter().filter(|query| query.is_stable) {
        match (length_m(query), query.length_m) {
            (Some(found), Some(listed)) => {
                ratios.push(found / listed.max(0.01));
                close += usize::from((found - listed).abs() <= 0.1 * listed + 1.0);
            }
            (found, listed) => wrong_reach += usize::from(found != listed),
        }
    }
    let mut mean_us = |queries: Vec<&Query>| {
        let mut pass = || timed(|| queries.iter().for_each(|query| _ = black_box(length_m(query)))).1;
        (0..PASSES).map(|_| pass()).fold(f64::INFINITY, f64::min) * 1e3 / queries.len() as f64
    };
    let query_us = mean_us(queries.iter().collect());
    let reachable_us = mean_us(queries.iter().filter(|query| query.length_m.is_some()).collect());
    let figures = json!({
        "triangles": level.triangle_count(), "polygons": walker.polygons().count(),
        "read_ms": read_ms, "bake_ms": bake_ms, "bake_wall_ms": bake_wall_ms, "bake_peak_mb": bake_peak_mb,
        "encoded_bytes": encoded.len(), "decode_ms": decode_ms, "query_us": query_us, "reachable_us": reachable_us,
        "wrong_reach": wrong_reach, "length_ok": close as f32 / ratios.len() as f32,
        "mean_length_ratio": ratios.iter().sum::<f32>() / ratios.len() as f32,
    });
    println!("{figures}");
    Ok(())
}

/// The result of `work`, and its processor time in milliseconds.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let now_ms = || {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
    };
    let start_ms = now_ms();
    (work(), now_ms() - start_ms)
}

/// Only Linux reports this.
fn peak_memory_mb() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024)
}
