//! The Moving AI benchmarks. Run with `cargo test -p throng-terrain --test real_data`.

#[path = "support/moving_ai.rs"]
mod moving_ai;

use moving_ai::{MAPS, centre, length, load};
use throng_spatial::Vec2;
use throng_terrain::{Grid, Outcome, Pathfinder, Terrain};

/// Whether the line so much as touches a blocked cell or the edge. It works in whole sixteenths, so it is exact.
fn touches_a_wall(grid: &Grid, from: Vec2, to: Vec2) -> bool {
    let [from, to] = [from, to].map(|point| {
        assert_eq!((point * 16.0).fract(), Vec2::ZERO, "{point} is off the grid");
        (point * 16.0).to_array().map(|sixteenths| sixteenths as i64)
    });
    let cells = |axis: usize| (from[axis].min(to[axis]) - 1).div_euclid(16)..=from[axis].max(to[axis]) / 16;
    let is_blocked = |x: i64, y: i64| {
        let is_inside = (0..grid.width.into()).contains(&x) && (0..grid.height.into()).contains(&y);
        !is_inside || grid.cells[(y * i64::from(grid.width) + x) as usize].stops_walking()
    };
    cells(1).flat_map(|y| cells(0).map(move |x| (x, y))).filter(|&(x, y)| is_blocked(x, y)).any(|(x, y)| {
        let sides = [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)]
            .map(|(x, y)| (to[0] - from[0]) * (16 * y - from[1]) - (to[1] - from[1]) * (16 * x - from[0]));
        !sides.iter().all(|&side| side > 0) && !sides.iter().all(|&side| side < 0)
    })
}

#[test]
fn the_check_catches_a_line_through_a_wall_or_its_corner() {
    let grid = Grid::from_moving_ai("height 2\nwidth 3\nmap\n.@.\n...", 1.0).unwrap();
    assert!(touches_a_wall(&grid, centre([0, 0]), centre([2, 0])));
    assert!(touches_a_wall(&grid, centre([0, 0]), centre([1, 1])));
    assert!(!touches_a_wall(&grid, centre([0, 1]), centre([2, 1])));
}

#[test]
fn every_query_gets_a_short_path_that_touches_no_wall() {
    let mut pathfinder = Pathfinder::default();
    let mut count = 0;
    for name in MAPS {
        let (grid, queries) = load(name);
        let terrain = Terrain::new(grid.clone());
        let (mut ratios, mut steps, mut corners) = (Vec::new(), Vec::new(), 0);
        for query in &queries {
            let (from, to) = (centre(query.start), centre(query.goal));
            let path = pathfinder.find(&terrain, from, to, 0.0, u32::MAX);
            assert_eq!(
                (path.outcome, path.points.last()),
                (Outcome::Complete, Some(&to)),
                "{name} {query:?}"
            );
            for (&from, &to) in [from].iter().chain(&path.points).zip(&path.points) {
                assert!(!touches_a_wall(&grid, from, to), "{name} {query:?}: from {from} to {to}");
            }
            let length = length(from, &path.points);
            assert!(length <= 1.05 * query.optimal_length, "{name} {query:?}: {length}");
            ratios.extend((from != to).then(|| length / query.optimal_length));
            steps.push(path.steps);
            corners += path.points.len() - 1;
        }
        let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
        let worst = ratios.iter().copied().fold(0.0, f64::max);
        steps.sort();
        let [median, most] = [steps[steps.len() / 2], steps[steps.len() - 1]];
        let corners = corners as f64 / queries.len() as f64;
        println!(
            "{name}: length {mean:.4}, at worst {worst:.4}; {corners:.1} corners; {median} steps, at most {most}"
        );
        assert!(mean <= 1.0, "{name}: {mean}");
        count += queries.len();
    }
    assert_eq!(count, 4578);
}

#[test]
fn partial_paths_get_there_in_the_end() {
    let mut pathfinder = Pathfinder::default();
    for max_steps in [1000, 4000] {
        for name in MAPS {
            let (grid, queries) = load(name);
            let terrain = Terrain::new(grid.clone());
            let (mut walked, mut worst, mut most_searches) = (0.0, 0.0_f64, 0);

            for query in &queries {
                let (mut at, to) = (centre(query.start), centre(query.goal));
                let (before, mut searches) = (walked, 0);
                while at != to {
                    let path = pathfinder.find(&terrain, at, to, 0.4, max_steps);
                    searches += 1;
                    assert!(searches <= 8, "{name} {query:?}: stuck at {at}");
                    walked += length(at, &path.points);
                    for point in path.points {
                        assert!(terrain.can_walk(at, point, 0.4), "{name} {query:?}: from {at} to {point}");
                        at = point;
                    }
                }
                worst = worst.max((walked - before) / query.optimal_length);
                most_searches = most_searches.max(searches);
            }
            let overall = walked / queries.iter().map(|query| query.optimal_length).sum::<f64>();
            println!(
                "{name}, {max_steps} steps: length {overall:.3}, at worst {worst:.3}; at most {most_searches} searches"
            );
            assert!(overall <= 1.0 && worst <= 1.5);
        }
    }
}
