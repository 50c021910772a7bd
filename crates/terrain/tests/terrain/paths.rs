//! Path searches, checked against the reference.

use throng_spatial::Vec2;
use throng_terrain::{Cell, Grid, Outcome, Pathfinder, Terrain};

use crate::reference::{Random, cases, drawn, empty, legs, length, snapped};

#[test]
fn a_path_is_found_exactly_when_one_exists_and_is_clear_and_short() {
    let mut pathfinder = Pathfinder::default();
    let mut outcomes = [0; 2];
    for mut case in cases(300) {
        for round in 0..12 {
            if round % 4 == 0 {
                case.move_doors();
            }
            let (from, to) = (case.free_point(), case.free_point());
            let path = pathfinder.find(&case.terrain, from, to, case.radius_m, u32::MAX);
            let context = format!("{}: {from} to {to}: {path:?}", case.seed);
            let shortest = case.shortest(from, to);
            assert_eq!(case.terrain.can_reach(from, to, case.radius_m), shortest.is_some(), "{context}");
            outcomes[usize::from(shortest.is_some())] += 1;
            let Some(shortest) = shortest else {
                assert_eq!((path.outcome, path.steps, path.points.len()), (Outcome::None, 0, 0), "{context}");
                continue;
            };
            assert_eq!((path.outcome, path.points.last()), (Outcome::Complete, Some(&to)), "{context}");
            assert!(length(from, &path.points) <= 1.04 * shortest + 0.1, "{context} against {shortest}");
            for (from, to) in legs(from, &path.points) {
                assert!(to == snapped(to) && case.is_clear(from, to, -0.001), "{context}");
                assert!(case.terrain.can_walk(from, to, case.radius_m), "{context}");
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}

#[test]
fn a_search_keeps_to_its_budget_and_is_independent_of_earlier_searches() {
    let mut pathfinder = Pathfinder::default();
    let mut partial_count = 0;
    for mut case in cases(200) {
        for max_steps in [0, 1, 7, 20, 60, 150, 400, 1000] {
            let (from, to) = (case.free_point(), case.free_point());
            let path = pathfinder.find(&case.terrain, from, to, case.radius_m, max_steps);
            let context = format!("{}: {from} to {to} in {max_steps}: {path:?}", case.seed);
            assert_eq!(path, Pathfinder::default().find(&case.terrain, from, to, case.radius_m, max_steps));
            assert!(path.steps <= max_steps, "{context}");
            assert!(legs(from, &path.points).all(|(from, to)| case.is_clear(from, to, -0.001)), "{context}");
            assert!(path.outcome != Outcome::Complete || path.points.last() == Some(&to), "{context}");
            partial_count += usize::from(path.outcome == Outcome::Partial);
        }
    }
    assert!(partial_count > 300, "{partial_count}");
}

#[test]
fn an_npc_that_keeps_stopping_and_turning_is_never_rounded_into_a_wall() {
    let mut pathfinder = Pathfinder::default();
    for mut case in cases(200).filter(|case| case.radius_m > 0.0) {
        let (mut at, mut goal) = (case.free_point(), case.free_point());
        let home = at;
        for _ in 0..300 {
            let aside = case.near(at, 3.0);
            let next = match case.random.below(4) {
                0 => case.terrain.walk_towards(at, aside, case.radius_m),
                1 if case.terrain.can_walk(at, aside, case.radius_m) => aside,
                _ => *pathfinder
                    .find(&case.terrain, at, goal, case.radius_m, 300)
                    .points
                    .first()
                    .unwrap_or(&at),
            };
            let share = case.random.pick(&[0.02, 0.1, 0.5, 0.9, 1.0]);
            at = snapped(at.lerp(snapped(next), share));
            assert!(case.is_clear(at, at, -0.064), "{}: {at}", case.seed);
            assert!(case.terrain.can_reach(at, home, case.radius_m), "{}: {at}", case.seed);
            if at == goal {
                goal = case.free_point();
            }
        }
    }
}

#[test]
fn a_path_from_and_to_anywhere_keeps_the_centre_out_of_walls() {
    let mut pathfinder = Pathfinder::default();
    for mut case in cases(200) {
        for _ in 0..30 {
            let (from, to) = (snapped(case.anywhere()), case.anywhere());
            if case.cell(case.cell_at(from)).stops_walking() {
                continue;
            }
            let path = pathfinder.find(&case.terrain, from, to, case.radius_m, u32::MAX);
            let context = format!("{}: {from} to {to}: {path:?}", case.seed);
            assert_eq!(path.outcome == Outcome::Complete, case.terrain.can_reach(from, to, case.radius_m));
            for (start, end) in legs(from, &path.points) {
                assert!(case.is_clear(start.lerp(end, 0.001), end, -case.radius_m), "{context}");
                assert!(case.is_clear(end, end, -0.001), "{context}");
            }
        }
    }
}

#[test]
fn a_goal_too_near_a_wall_ends_beside_it_and_one_inside_has_no_path() {
    let terrain = drawn(&["....#..", "....#..", "....#.."], 1.0);
    let find = |x| Pathfinder::default().find(&terrain, Vec2::new(1.0, 1.5), Vec2::new(x, 1.25), 0.9, 1000);
    assert_eq!((find(3.9).outcome, find(3.9).points), (Outcome::Complete, vec![Vec2::new(3.0625, 1.25)]));
    assert_eq!([find(4.1).outcome, find(5.1).outcome], [Outcome::None; 2]);
}

#[test]
fn a_path_hugs_the_corners_of_large_cells() {
    let terrain = drawn(&[".#.", ".#.", "..."], 32.0);
    let path = Pathfinder::default().find(&terrain, Vec2::splat(16.0), Vec2::new(80.0, 16.0), 0.4, 1000);
    assert_eq!(path.points, [Vec2::new(31.5, 64.5), Vec2::new(64.5, 64.5), Vec2::new(80.0, 16.0)]);
}

#[test]
fn partial_paths_lead_out_of_a_dead_end_on_the_largest_map() {
    let side = Grid::MAX_SIDE as usize;
    let mut grid = empty(Grid::MAX_SIDE, Grid::MAX_SIDE, 1.0);
    let mut random = Random(1);
    for _ in 0..50_000 {
        grid.cells[random.below(Grid::MAX_SIDE.pow(2)) as usize] = Cell::Wall;
    }
    // A U-shaped wall 2 km deep, which opens away from the goal.
    for along in 1000..=3000 {
        for (x, y) in [(along, 1000), (along, 3000), (3000, along)] {
            grid.cells[y * side + x] = Cell::Wall;
        }
    }
    let terrain = Terrain::new(grid);
    let [mut at, to] =
        [2900.5, 3100.5].map(|x| terrain.nearest_free(Vec2::new(x, 2000.5), 0.4, 5.0).unwrap());
    let (mut pathfinder, mut walked_m) = (Pathfinder::default(), 0.0);
    for _ in 0..100 {
        let path = pathfinder.find(&terrain, at, to, 0.4, 4000);
        walked_m += length(at, &path.points);
        at = *path.points.last().unwrap();
    }
    assert_eq!(at, to);
    assert!(walked_m < 1.2 * 5150.0, "{walked_m}");
}
