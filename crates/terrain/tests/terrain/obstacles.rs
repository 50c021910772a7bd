//! Obstacles on open ground and grids.

use throng_spatial::{Footprint, Obstacle, ObstacleError, ObstacleHealth, Rect, Vec2};
use throng_terrain::{Cell, Outcome, Pathfinder, Terrain};

use crate::reference::{Random, cases, empty, legs, length, snapped};
use crate::yards::{base, fence, open_with, yards};

#[test]
fn walks_and_sight_are_stopped_by_exactly_the_obstacles_on_the_line() {
    let mut outcomes = [[0; 2]; 2];
    for mut yard in yards(60) {
        for _ in 0..60 {
            let from = yard.free_point(0.0);
            let to = from.lerp(yard.anywhere(), yard.random.pick(&[0.1, 0.3, 1.0]));
            let (terrain, radius_m) = (&yard.terrain, yard.radius_m);
            let context = format!("{}: {from} to {to}", yard.seed);
            let (can_walk, spare_m) =
                (terrain.can_walk(from, to, radius_m), yard.gap_m(from, to, |_| true) - radius_m);
            assert!(
                if can_walk { yard.is_clear(from, to) } else { spare_m < 0.03 || !yard.is_clear(from, to) },
                "{context}"
            );
            let end = terrain.walk_towards(from, to, radius_m);
            assert!(
                yard.is_clear(from, end) && (end == to || !terrain.is_free(end, radius_m + 0.1)),
                "{context}"
            );

            let [eye, target] = [from, to].map(|at| at.extend(1.5));
            let (sees, gap_m) = (
                terrain.sees(eye, target),
                yard.gap_m(from, to.move_towards(from, 0.02), |it| it.blocks_sight),
            );
            assert_eq!(sees, terrain.sees(target, eye), "{context}");
            assert!(
                if sees { gap_m > 0.0 } else { gap_m < 0.005 || !yard.bare.sees(eye, target) },
                "{context}"
            );
            let end = terrain.sight_towards(from, to);
            assert!((end == to) == sees && terrain.sees(eye, end.extend(1.5)), "{context}");
            outcomes[0][usize::from(can_walk)] += 1;
            outcomes[1][usize::from(sees)] += 1;
        }
    }
    assert!(outcomes.as_flattened().iter().all(|&count| count > 700), "{outcomes:?}");
}

#[test]
fn a_path_among_obstacles_is_found_when_one_exists_and_is_clear_and_short() {
    let (mut pathfinder, mut outcomes) = (Pathfinder::default(), [0; 2]);
    for mut yard in yards(30) {
        let (narrow, wide) = (yard.plan(-0.05), yard.plan(0.1));
        for _ in 0..5 {
            let (from, to) = (yard.free_point(0.2), yard.free_point(0.2));
            let path = pathfinder.find(&yard.terrain, from, to, yard.radius_m, u32::MAX);
            let context = format!("{}: {from} to {to}: {path:?}", yard.seed);
            let can_reach = yard.terrain.can_reach(from, to, yard.radius_m);
            outcomes[usize::from(can_reach)] += 1;
            let roomy_m = wide.cost_m(from, to, false);
            if !can_reach {
                assert_eq!((path.outcome, path.steps, roomy_m), (Outcome::None, 0, None), "{context}");
                continue;
            }
            assert_eq!((path.outcome, path.points.last()), (Outcome::Complete, Some(&to)), "{context}");
            let length_m = length(from, &path.points);
            match roomy_m {
                Some(roomy_m) => assert!(length_m <= 1.15 * roomy_m + 1.0, "{context} against {roomy_m}"),
                None => assert!(narrow.cost_m(from, to, false).is_some(), "{context}"),
            }
            for (from, to) in legs(from, &path.points) {
                assert!(to == snapped(to) && yard.is_clear(from, to), "{context}");
                assert!(yard.terrain.can_walk(from, to, yard.radius_m), "{context}");
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 30), "{outcomes:?}");
}

#[test]
fn an_obstacle_elsewhere_closes_no_way_that_a_grid_has() {
    let mut pathfinder = Pathfinder::default();
    for mut case in cases(150).filter(|case| case.cell_m <= 1.0) {
        let mut terrain = case.terrain.clone();
        terrain.set_obstacle(Obstacle::new(1, Vec2::splat(-50.0), Footprint::Circle { radius_m: 1.0 }));
        for _ in 0..10 {
            let (from, to, radius_m) = (case.free_point(), case.free_point(), case.radius_m);
            let [with, without] =
                [&terrain, &case.terrain].map(|it| pathfinder.find(it, from, to, radius_m, u32::MAX));
            assert_eq!(
                (with.outcome, with.points),
                (without.outcome, without.points),
                "{}: {from} to {to}",
                case.seed
            );
        }
    }
}

#[test]
fn answers_depend_on_the_obstacles_and_not_on_the_changes_or_queries_before() {
    let mut pathfinder = Pathfinder::default();
    for mut yard in yards(20) {
        for _ in 0..12 {
            let id = 1 + u64::from(yard.random.below(20));
            match yard.random.below(4) {
                0 => yard.remove(id),
                1 => _ = [&mut yard.terrain, &mut yard.bare].map(|it| it.set_door(0, id.is_multiple_of(2))),
                _ => yard.place(id),
            }
            let mut fresh = yard.bare.clone();
            yard.obstacles.iter().rev().for_each(|&obstacle| _ = fresh.set_obstacle(obstacle));
            for max_steps in [0, 300, 1500, 100_000] {
                let (from, to) = (snapped(yard.anywhere()).extend(0.0), yard.anywhere().extend(0.0));
                let breach = yard.random.pick(&[1.0, f32::INFINITY]);
                let [old, new] = [&yard.terrain, &fresh].map(|terrain| {
                    let walker = terrain.walker(yard.radius_m).with_breach(breach);
                    let path = walker.find_path(&mut pathfinder, from, to, max_steps);
                    assert!(path.steps <= max_steps);
                    assert_eq!(path.outcome != Outcome::None, walker.can_reach(from, to));
                    let places = [walker.nearest_reachable(from, to, 9.0), walker.nearest_free(to, 3.0)];
                    (path, places, walker.slide(from, to.truncate()))
                });
                assert_eq!(old, new, "{}: {from} to {to}", yard.seed);
            }
        }
    }
}

#[test]
fn the_nearest_place_among_obstacles_is_free_and_none_is_much_nearer() {
    for mut yard in yards(40) {
        for _ in 0..10 {
            let (from, at, radius_m) = (yard.free_point(0.2), yard.anywhere(), yard.radius_m);
            let others: Vec<Vec2> = (0..40).map(|_| at + yard.random.point() * 6.0 - 3.0).collect();
            let (terrain, context) = (&yard.terrain, format!("{}: {from} to {at}", yard.seed));
            let free = terrain.nearest_free(at, radius_m, 3.0);
            let reachable = terrain.nearest_reachable(from, at, radius_m, 3.0);
            assert!(reachable.is_none_or(|place| terrain.can_reach(from, place, radius_m)), "{context}");
            for place in free.into_iter().chain(reachable) {
                assert!(yard.is_clear(place, place) && place.distance(at) <= 3.0, "{context}");
            }
            for other in others.into_iter().filter(|&it| terrain.is_free(it, radius_m + 0.125)) {
                let beats =
                    |place: Option<Vec2>| other.distance(at) + 0.2 < place.map_or(3.0, |it| it.distance(at));
                assert!(!beats(free), "{context}");
                assert!(!beats(reachable) || !terrain.can_reach(from, other, radius_m), "{context}");
            }
        }
    }
}

#[test]
fn an_npc_that_keeps_stopping_and_turning_never_enters_an_obstacle_nor_gets_stuck() {
    let mut pathfinder = Pathfinder::default();
    for mut yard in yards(40) {
        let (mut at, radius_m) = (yard.free_point(0.2), yard.radius_m);
        for _ in 0..200 {
            let (aside, terrain) = (yard.anywhere(), &yard.terrain);
            let next = match yard.random.below(3) {
                0 => *pathfinder.find(terrain, at, aside, radius_m, 2000).points.first().unwrap_or(&at),
                _ => terrain.walk_towards(at, aside, radius_m),
            };
            let before = at;
            at = snapped(at.lerp(snapped(next), yard.random.pick(&[0.02, 0.1, 0.5, 1.0, 1.0])));
            let context = format!("{}: {before} to {at}", yard.seed);
            assert!(yard.gap_m(before, at, |_| true) > (radius_m - 0.15).max(0.0), "{context}");
            assert!(terrain.nearest_reachable(at, aside, radius_m, 40.0).is_some(), "{context}");
        }
    }
}

#[test]
fn sliding_never_enters_an_obstacle_and_keeps_the_speed_along_a_turned_fence() {
    for mut yard in yards(40) {
        let mut at = yard.free_point(0.0);
        for _ in 0..200 {
            let to = at + (yard.random.point() - 0.5) * yard.random.pick(&[0.5, 3.0]);
            let end = yard.terrain.slide(at, to, yard.radius_m);
            assert!(
                yard.is_clear(end, end) && end.distance(at) <= to.distance(at) + 0.02,
                "{}: {at}",
                yard.seed
            );
            at = end;
        }
    }
    let terrain = open_with(50.0, [fence(1, Vec2::ZERO, Vec2::splat(40.0), 0.1)]);
    let end = (0..40).fold(Vec2::new(10.0, 9.0), |at, _| terrain.slide(at, at + Vec2::Y * 0.25, 0.4));
    assert!(end.abs_diff_eq(Vec2::new(14.82, 14.18), 0.02), "{end}");
}

#[test]
fn thin_fences_that_touch_seal_a_base_at_any_angle_and_a_gap_of_a_metre_opens_it() {
    let mut random = Random(7);
    for round in 0..60 {
        let centre = Vec2::splat(random.pick(&[20.0, 9_000.0])) + random.point() * 8.0;
        let angle = if round < 8 { round as f32 * std::f32::consts::FRAC_PI_4 } else { random.share() * 7.0 };
        let mut fences = base(1, centre, 5.0, 10, angle);
        for fence in &mut fences {
            let Footprint::Box { size, .. } = &mut fence.footprint else { unreachable!() };
            size.y = random.pick(&[0.01, 0.2, 1.0]);
        }
        let mut terrain = open_with(10_000.0, fences.iter().copied());
        let outside = centre + Vec2::from_angle(random.share() * 7.0) * 12.0;
        for radius_m in [0.0, 0.1, 0.4, 2.0] {
            assert!(!terrain.can_reach(outside, centre, radius_m), "{round}");
        }
        for pair in fences.windows(2) {
            let beyond = centre + (pair[0].centre.midpoint(pair[1].centre) - centre) * 3.0;
            assert!(!terrain.sees(centre.extend(1.0), beyond.extend(1.0)), "{round}");
        }
        terrain.remove_obstacle(5 + 10 * u64::from(random.below(4)));
        assert!(
            terrain.can_reach(outside, centre, 0.4) && !terrain.can_reach(outside, centre, 0.52),
            "{round}"
        );
        assert_eq!(
            Pathfinder::default().find(&terrain, outside, centre, 0.4, 12_000).outcome,
            Outcome::Complete
        );
    }
}

#[test]
fn a_body_caught_in_an_obstacle_leaves_on_either_side_and_one_that_is_brushed_does_not() {
    let terrain =
        open_with(20.0, [Obstacle::filling(1, Rect::new(Vec2::new(10.0, -1.0), Vec2::new(11.0, 21.0)))]);
    let (west, east) = (Vec2::new(5.0, 5.0), Vec2::new(15.0, 5.0));
    for (x, goal) in [10.0625, 10.5, 10.9375].into_iter().flat_map(|x| [(x, west), (x, east)]) {
        let path = Pathfinder::default().find(&terrain, west.with_x(x), goal, 0.4, 4000);
        assert_eq!((path.outcome, path.points.last()), (Outcome::Complete, Some(&goal)));
        let slide = |at: Vec2, _| terrain.slide(at, at.move_towards(goal, 0.2), 0.4);
        assert_eq!((0..40).fold(west.with_x(x), slide), goal);
    }
    let brushed = west.with_x(9.9375);
    assert!(terrain.can_reach(brushed, west, 0.4) && !terrain.can_reach(brushed, east, 0.4));
    assert!(terrain.slide(brushed, east, 0.4).x <= brushed.x);
    // A crate that stands against the wall gives no way through the wall.
    let mut terrain = terrain;
    terrain.set_obstacle(Obstacle::new(2, brushed, Footprint::Circle { radius_m: 1.5 }));
    assert!(terrain.can_reach(brushed, west, 0.4) && !terrain.can_reach(brushed, east, 0.4));
}

#[test]
fn a_base_that_is_sealed_by_walls_and_obstacles_together_opens_with_its_door() {
    let mut terrain = crate::reference::drawn(&["..#..", "..A..", "..#..", ".....", "....."], 1.0);
    let (west, east) = (Vec2::splat(0.5), Vec2::new(4.5, 0.5));
    assert!(terrain.can_reach(west, east, 0.4));
    terrain.set_obstacle(fence(1, Vec2::new(2.5, 3.0), Vec2::new(2.0, 5.0), 0.05));
    for open in [false, true, false] {
        terrain.set_door(0, open);
        assert_eq!(terrain.can_reach(west, east, 0.4), open);
    }
}

#[test]
fn partial_paths_pass_an_obstacle_in_a_long_winding_corridor() {
    let mut grid = empty(200, 200, 1.0);
    for y in (4..200).step_by(5) {
        grid.cells[y * 200..][if y % 10 == 4 { 0..195 } else { 5..200 }].fill(Cell::Wall);
    }
    let mut terrain = Terrain::new(grid);
    terrain.set_obstacle(fence(1, Vec2::new(100.0, 100.0), Vec2::new(100.0, 102.5), 0.2));
    terrain.set_obstacle(fence(2, Vec2::new(90.0, 101.5), Vec2::new(90.0, 104.0), 0.2));
    let (mut at, to, mut pathfinder) = (Vec2::ONE, Vec2::splat(197.0), Pathfinder::default());
    for _ in 0..40 {
        let path = pathfinder.find(&terrain, at, to, 0.4, 16_000);
        assert!(legs(at, &path.points).all(|(from, to)| terrain.can_walk(from, to, 0.4)), "{at}: {path:?}");
        at = *path.points.last().unwrap();
    }
    assert_eq!(at, to);
}

#[test]
fn partial_paths_lead_through_a_maze_of_fences() {
    let wall = |row: u64| {
        let (x, y) = (if row.is_multiple_of(2) { 0.0 } else { 3.0 }, 4.0 * row as f32);
        fence(row, Vec2::new(x, y), Vec2::new(x + 77.0, y), 0.2)
    };
    let terrain = open_with(80.0, (1..20).map(wall));
    let (mut at, to, mut pathfinder) = (Vec2::new(40.0, 2.0), Vec2::new(40.0, 78.0), Pathfinder::default());
    let (mut walked_m, mut search_count) = (0.0, 0);
    while at != to && search_count < 60 {
        let path = pathfinder.find(&terrain, at, to, 0.4, 12_000);
        assert!(legs(at, &path.points).all(|(from, to)| terrain.can_walk(from, to, 0.4)), "{at}: {path:?}");
        (walked_m, search_count) = (walked_m + length(at, &path.points), search_count + 1);
        at = *path.points.last().unwrap();
    }
    assert!(at == to && search_count > 2 && walked_m < 1.15 * 19.0 * 77.0, "{at} after {walked_m} m");
}

#[test]
fn ground_that_is_too_large_to_flood_counts_as_connected_whatever_was_asked_before() {
    let across = (0..12).map(|it| {
        fence(1 + it, Vec2::new(600.0, 100.0 * it as f32), Vec2::new(600.0, 100.0 * (it + 1) as f32), 0.2)
    });
    let terrain = open_with(1200.0, across.chain(base(100, Vec2::splat(300.0), 200.0, 4, 0.0)));
    let [inside, west, east] = [300.0, 590.0, 610.0].map(|x| Vec2::new(x, 300.0));
    for pairs in [[(inside, west, false), (west, east, true)], [(east, west, true), (east, inside, false)]] {
        let terrain = terrain.clone();
        assert!(pairs.iter().all(|&(from, to, expected)| terrain.can_reach(from, to, 0.4) == expected));
    }
}

#[test]
fn a_change_is_reported_where_it_happens_and_in_one_clone_alone() {
    let wall = Obstacle::filling(7, Rect::around(Vec2::splat(50.0), 20.0)).with_health(100.0);
    let mut terrain = Terrain::open(Vec2::splat(1000.0));
    assert_eq!(terrain.set_obstacle(wall), Some(wall.bounds()));
    let (before, revision) = (terrain.clone(), terrain.revision());
    let damaged = Obstacle { health: Some(ObstacleHealth { current: 1.0, full: 100.0 }), ..wall };
    assert_eq!((terrain.set_obstacle(damaged), terrain.revision()), (None, revision));
    assert_eq!(terrain.obstacles_in(Rect::around(Vec2::ZERO, 1e9)), [&damaged]);
    assert_eq!(terrain.obstacles_in(Rect::around(Vec2::splat(50.0), 15.0)), [&damaged]);
    assert_eq!(terrain.remove_obstacle(7), Some(damaged));
    assert!(!terrain.has_walls() && before.has_walls() && before.obstacle(7) == Some(&wall));
    assert!(terrain.has_changed_in(Rect::around(Vec2::splat(70.0), 1.0), revision));
    assert!(!terrain.has_changed_in(Rect::around(Vec2::splat(72.0), 1.0), revision));
    assert!(!terrain.has_changed_in(wall.bounds(), terrain.revision()));
}

#[test]
fn a_bad_obstacle_is_named_and_ignored() {
    let good = fence(1, Vec2::ZERO, Vec2::X, 1.0);
    let sized = |size, angle| Obstacle { footprint: Footprint::Box { size, angle }, ..good };
    for (bad, error) in [
        (Obstacle { id: 0, ..good }, ObstacleError::Id),
        (Obstacle { centre: Vec2::NAN, ..good }, ObstacleError::Centre),
        (sized(Vec2::X, 0.0), ObstacleError::Size),
        (Obstacle { footprint: Footprint::Circle { radius_m: 65.0 }, ..good }, ObstacleError::Size),
        (sized(Vec2::ONE, f32::INFINITY), ObstacleError::Angle),
        (Obstacle { low_m: f32::NAN, ..good }, ObstacleError::Heights),
        (good.with_health(0.0), ObstacleError::Health),
        (good.with_health(f32::INFINITY), ObstacleError::Health),
    ] {
        let mut terrain = Terrain::open(Vec2::ONE);
        assert_eq!((bad.check(), terrain.set_obstacle(bad), terrain.obstacle_count()), (Err(error), None, 0));
    }
}
