//! Loads the Moving AI maps and queries for tests and benchmarks.

use std::path::PathBuf;

use throng_spatial::Vec2;
use throng_terrain::{Grid, Query};

pub const MAPS: [&str; 4] = ["AR0011SR", "Aftershock", "ca_cave", "den520d"];

/// Loads a map, with cells of 1 m, and its queries.
pub fn load(name: &str) -> (Grid, Vec<Query>) {
    let data = std::env::var_os("THRONG_TEST_DATA")
        .expect("set THRONG_TEST_DATA to a folder whose movingai/ holds the Moving AI maps and scenarios");
    let read = |ending: &str| {
        let path = PathBuf::from(&data).join("movingai").join(format!("{name}.{ending}"));
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    };
    (Grid::from_moving_ai(&read("map"), 1.0).unwrap(), Query::read_all(&read("map.scen")).unwrap())
}

pub fn centre([x, y]: [u32; 2]) -> Vec2 {
    Vec2::new(x as f32 + 0.5, y as f32 + 0.5)
}

pub fn length(from: Vec2, points: &[Vec2]) -> f64 {
    [from].iter().chain(points).zip(points).map(|(from, to)| f64::from(from.distance(*to))).sum()
}
