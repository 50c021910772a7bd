//! `obstacles LEVEL LEVEL.queries.json COUNT` scatters obstacles over a level, and times changes and queries among them.

#[path = "../tests/support/queries.rs"]
mod queries;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use glam::{Vec3, vec2, vec3};
use serde_json::{Value, json};
use throng_level::{Filter, FlowSearch, Format, Level, Overlay, Pathfinder};
use throng_spatial::{Footprint, Obstacle, Rect};

const MOVES: usize = 2000;
/// The bodies that ask one field for a leg, from within `FIELD_M` of its goal.
const BODIES: usize = 5000;
const FIELD_M: f32 = 100.0;

fn main() -> Result<(), Box<dyn Error>> {
    let [file, queries, count] =
        [1, 2, 3].map(|at| env::args().nth(at).expect("give a level, its queries and a count"));
    let (head, bytes): (Value, _) = (serde_json::from_slice(&fs::read(queries)?)?, fs::read(&file)?);
    let source = queries::source(&head, &bytes, Format::of(&file, &bytes).ok_or("unknown format")?)?;
    let level = Level::bake(&source, &queries::settings(&head), &|_, _| {})?;
    let (bare, bounds, mut rng) =
        (level.walker(0.0, Filter::OPEN), level.bounds(), fastrand::Rng::with_seed(1));
    let mut fence = |id: u64| {
        let centre = bounds.min.truncate() + bounds.size().truncate() * vec2(rng.f32(), rng.f32());
        Obstacle::new(id, centre, Footprint::Box { size: vec2(2.0, 0.3), angle: 3.0 * rng.f32() })
            .with_health(100.0)
    };
    let (mut overlay, mut obstacles) =
        (Overlay::default(), (1..=count.parse()?).map(&mut fence).collect::<Vec<_>>());
    let place_us = micros(obstacles.iter(), |obstacle| overlay.add(&level, obstacle));
    let move_us = micros(obstacles.iter_mut().take(MOVES), |obstacle| {
        overlay.remove(&level, obstacle);
        *obstacle = fence(obstacle.id);
        overlay.add(&level, obstacle);
    });

    let (walker, mut pathfinder) = (level.walker_among(&overlay, 0.0, Filter::OPEN), Pathfinder::default());
    let trips = head["queries"].as_array().ok_or("no queries")?.iter();
    let trips: Vec<[Vec3; 2]> =
        trips.map(|it| ["from", "to"].map(|end| queries::point(&head, &it[end]))).collect();
    let reach_us = micros(trips.iter(), |&[from, to]| _ = black_box(walker.can_reach(from, to)));
    let path_us =
        micros(trips.iter(), |&[from, to]| _ = black_box(pathfinder.find(walker, from, to, u32::MAX)));
    let goal = trips[0][1];
    let mut field = FlowSearch::new(walker, Rect::around(goal.truncate(), 5.0).into());
    let places =
        (0..BODIES).map(|_| goal + FIELD_M * vec3(2.0 * rng.f32() - 1.0, 2.0 * rng.f32() - 1.0, 0.0));
    let places: Vec<Vec3> = places.filter_map(|at| bare.nearest(at, f32::INFINITY)).collect();
    let leg_us = micros(places.iter(), |&at| {
        field.extend(walker, at, u32::MAX);
        black_box(field.leg(walker, at));
    });
    let figures = json!({
        "place_us": place_us, "move_us": move_us, "reach_us": reach_us, "path_us": path_us, "leg_us": leg_us,
        "pieces_cut": overlay.pieces_cut(),
    });
    println!("{figures}");
    Ok(())
}

/// The mean time and the longest time for an item.
fn micros<T>(items: impl Iterator<Item = T>, mut work: impl FnMut(T)) -> Value {
    let time = |item| {
        let start = Instant::now();
        work(item);
        start.elapsed().as_secs_f64() * 1e6
    };
    let times: Vec<f64> = items.map(time).collect();
    json!({ "mean": times.iter().sum::<f64>() / times.len() as f64, "max": times.iter().copied().fold(0.0, f64::max) })
}
