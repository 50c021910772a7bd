//! Queries with NaN, infinite and out-of-range numbers.

use throng_spatial::{Rect, Vec2, Vec3};
use throng_terrain::{FlowField, Grid, Outcome, Pathfinder, Terrain};

use crate::reference::drawn;
use crate::yards::fence;

#[test]
fn no_number_panics_or_leads_out_of_the_map() {
    let grid = drawn(&["....#..", "..A.#..", ".*....."], 1.0).grid().unwrap().clone();
    let terrain = Terrain::new(Grid { heights: (0..21).map(|it| (it % 4) as f32).collect(), ..grid });
    let numbers =
        [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, -1e9, 1e5, -0.5, 0.0, 1.5, 7.0];
    let points: Vec<_> = numbers.iter().flat_map(|&x| numbers.map(|y| Vec2::new(x, y))).collect();
    let is_inside = |at| terrain.bounds().contains(at);
    let mut pathfinder = Pathfinder::default();
    for (&from, &to) in points.iter().flat_map(|from| points.iter().map(move |to| (from, to))) {
        terrain.sees(from.extend(to.x), to.extend(1.0));
        terrain.sight_towards(from, to);
        terrain.next_slope_change(from, to);
        assert!(terrain.height(from).is_finite());
        for radius_m in [f32::NAN, -1.0, 0.0, 0.4, 0.9, 1e9, f32::INFINITY] {
            let path = pathfinder.find(&terrain, from, to, radius_m, 100);
            if !is_inside(from) || !is_inside(to) {
                assert!(path.outcome == Outcome::None, "{from} to {to}");
                assert!(!terrain.can_walk(from, to, radius_m), "{from} to {to}");
            }
            if is_inside(from) {
                assert!(is_inside(terrain.slide(from, to, radius_m)), "{from} to {to}");
                assert!(is_inside(terrain.walk_towards(from, to, radius_m)), "{from} to {to}");
            }
            assert!(terrain.nearest_free(from, radius_m, to.x).is_none_or(is_inside));
            assert!(terrain.nearest_reachable(from, to, radius_m, from.y).is_none_or(is_inside));
        }
    }
}

#[test]
fn no_number_panics_among_obstacles() {
    let numbers = [f32::NAN, f32::INFINITY, f32::MIN, 1e9, -0.5, 1.5, 6.0];
    let points: Vec<_> = numbers.iter().flat_map(|&x| numbers.map(|y| Vec2::new(x, y).extend(x))).collect();
    let mut pathfinder = Pathfinder::default();
    for mut terrain in [drawn(&["....#..", "..A.#..", ".*....."], 1.0), Terrain::open(Vec2::splat(7.0))] {
        terrain.set_obstacle(fence(1, Vec2::new(3.0, -1.0), Vec2::new(4.0, 8.0), 0.1).with_health(5.0));
        let is_inside = |at: Vec3| terrain.bounds().contains(at.truncate());
        for (&from, &to) in points.iter().flat_map(|from| points.iter().map(move |to| (from, to))) {
            terrain.sees(from, to);
            terrain.ray_end(from, to);
            terrain.obstacles_in(Rect::new(from.truncate(), to.truncate()));
            for radius_m in [f32::NAN, -1.0, 0.4, f32::INFINITY] {
                let walker = terrain.walker(radius_m).with_breach(to.x);
                walker.find_path(&mut pathfinder, from, to, 1000);
                FlowField::new(Rect::new(to.truncate(), Vec2::splat(to.y)).into()).lead(walker, from, 1000);
                if is_inside(from) {
                    assert!(is_inside(walker.slide(from, to.truncate())), "{from} to {to}");
                    assert!(is_inside(walker.walk_towards(from, to.truncate())), "{from} to {to}");
                }
                assert!(walker.nearest_free(from, to.x).is_none_or(is_inside));
                assert!(walker.nearest_reachable(from, to, from.y).is_none_or(is_inside));
            }
        }
    }
}
