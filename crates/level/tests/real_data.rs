//! Walks other games' levels as NPCs do, with every position rounded to 1/16 m.
//!
//! `THRONG_TEST_DATA=DIR cargo test --test real_data`

#[path = "support/queries.rs"]
mod queries;
#[path = "support/obstacles.rs"]
mod reference;

use std::fs;
use std::path::PathBuf;

use glam::{Vec3, vec2};
use serde_json::Value;
use throng_level::{Filter, Format, Level, Outcome, Pathfinder};

/// Each level's name, the level, and the starts of its queries.
fn levels() -> Vec<(String, Level, Vec<Vec3>)> {
    let data = PathBuf::from(
        std::env::var_os("THRONG_TEST_DATA").expect("set THRONG_TEST_DATA to the directory of real maps"),
    );
    let mut files: Vec<PathBuf> =
        data.join("nav").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with(".queries.json"));
    files.sort();
    assert!(files.len() >= 8);
    let load = |file: PathBuf| {
        let head: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let name = head["file"].as_str().unwrap();
        let bytes = fs::read(file.with_file_name(name)).unwrap();
        let source = queries::source(&head, &bytes, Format::of(name, &bytes).unwrap()).unwrap();
        let level = Level::bake(&source, &queries::settings(&head), &|_, _| {}).unwrap();
        let starts =
            head["queries"].as_array().unwrap().iter().map(|query| queries::point(&head, &query["from"]));
        (name.to_owned(), level, starts.collect())
    };
    files.into_iter().map(load).collect()
}

fn snapped(point: Vec3) -> Vec3 {
    (point * 16.0).round() / 16.0
}

#[test]
fn every_path_between_rounded_points_can_be_walked() {
    let (mut rng, mut pathfinder) = (fastrand::Rng::with_seed(1), Pathfinder::default());
    for (name, level, starts) in levels() {
        let (walker, mut legs) = (level.walker(0.0, Filter::OPEN), 0);
        for _ in 0..2000 {
            // A slide often ends on the very edge of the mesh.
            let [from, to] = [(); 2].map(|()| {
                let start = *rng.choice(&starts).unwrap();
                snapped(walker.slide(start, start.truncate() + (vec2(rng.f32(), rng.f32()) - 0.5) * 12.0))
            });
            let path = pathfinder.find(walker, from, to, u32::MAX);
            assert!(walker.is_free(from) && path.outcome != Outcome::Partial, "{name}: {from} {to}");
            let mut at = from;
            for corner in path.corners.iter().map(|corner| snapped(corner.at)) {
                assert!(walker.can_walk(at, corner), "{name}: {at} {corner}");
                while at.truncate() != corner.truncate() {
                    let next = snapped(walker.next_slope_change(at, corner.truncate()));
                    assert_ne!(next.truncate(), at.truncate(), "{name}: towards {corner}");
                    at = next;
                }
                legs += 1;
            }
        }
        assert!(legs > 1000, "{name}");
    }
}

#[test]
fn the_mesh_on_real_hills_is_at_the_height_of_the_triangles() {
    let (_, level, _) = levels().into_iter().find(|(name, ..)| name == "undulating.obj").unwrap();
    let (walker, bounds, mut floors) = (level.walker(0.0, Filter::OPEN), level.bounds(), 0);
    for share in (0..500).flat_map(|x| (0..500).map(move |y| vec2(x as f32, y as f32) / 500.0)) {
        let above = bounds.min + bounds.size() * share.extend(1.0);
        if let Some(floor) = walker.floor(above) {
            let ground_m = level.ground_below(floor).unwrap_or(f32::NAN);
            assert!((floor.z - ground_m).abs() < 0.01 && walker.is_free(floor), "{floor} {ground_m}");
            floors += 1;
        }
    }
    assert!(floors > 200_000);
}

#[test]
fn queries_among_random_obstacles_agree_with_exact_geometry() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, level, mut starts) in levels() {
        println!("{name}");
        let (walker, mut counts) = (level.walker(0.0, Filter::OPEN), reference::Counts::default());
        starts.truncate(80);
        let places: Vec<Vec3> = starts.iter().filter_map(|&at| walker.nearest(at, 1.0)).collect();
        reference::check(reference::Scene::new(&level, Filter::OPEN), &places, &mut rng, 8, &mut counts);
        assert!(counts.reached + counts.sealed > 5, "{name}: {counts:?}");
        println!("{counts:?}");
    }
}
