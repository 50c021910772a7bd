//! Straight walks, sliding and placement.

use throng_spatial::Vec2;
use throng_terrain::{Pathfinder, Terrain};

use crate::reference::{LEEWAY_M, cases, drawn, snapped};

#[test]
fn a_straight_walk_is_allowed_exactly_when_it_meets_nothing() {
    let mut outcomes = [0; 2];
    for mut case in cases(200) {
        for _ in 0..100 {
            let (from, cells) = (case.free_point(), case.random.pick(&[0.0, 2.0, 8.0, 100.0]));
            let to = case.near(from, cells);
            let to = case.random.pick(&[to, to.with_x(from.x), to.with_y(from.y)]);
            let can_walk = case.terrain.can_walk(from, to, case.radius_m);
            let extra_m = if can_walk { -0.001 } else { LEEWAY_M };
            assert_eq!(can_walk, case.is_clear(from, to, extra_m), "{}: {from} to {to}", case.seed);
            outcomes[usize::from(can_walk)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 5000), "{outcomes:?}");
}

#[test]
fn a_knockback_ends_at_the_first_wall() {
    for mut case in cases(200) {
        for _ in 0..50 {
            let from = case.free_point();
            let to = case.near(from, 20.0);
            let end = case.terrain.walk_towards(from, to, case.radius_m);
            let context = format!("{}: {from} to {to} ends at {end}", case.seed);
            assert!(
                case.is_clear(from, end, -0.001) && case.terrain.is_free(end, case.radius_m),
                "{context}"
            );
            assert!(end == to || !case.is_clear(end, end, LEEWAY_M), "{context}");
            assert!((to - from).normalize().perp_dot(end - from).abs() < 0.01, "{context}");
        }
    }
}

#[test]
fn sliding_never_enters_a_wall_nor_crosses_one() {
    for mut case in cases(200) {
        let mut at = case.free_point();
        for _ in 0..200 {
            let cells = case.random.pick(&[0.3, 1.0, 5.0]);
            let to = case.near(at, cells);
            let end = case.terrain.slide(at, to, case.radius_m);
            let context = format!("{}: {at} to {to} ends at {end}", case.seed);
            assert!(case.is_clear(end, end, -0.001), "{context}");
            assert!(case.terrain.can_reach(at, end, case.radius_m), "{context}");
            assert_eq!(end.clamp(at.min(to), at.max(to)), end, "{context}");
            at = end;
        }
    }
}

#[test]
fn a_player_slides_along_a_wall_at_the_speed_they_had_along_it() {
    let terrain = drawn(&["........", "........", "########", "........"], 1.0);
    let end = (0..20).fold(Vec2::new(1.0, 1.0), |at, _| terrain.slide(at, at + 0.25, 0.4));
    assert!(end.abs_diff_eq(Vec2::new(6.0, 1.6), 0.001), "{end}");
    // An agent placed too near the wall can move away from it or along it, but no nearer.
    let at = Vec2::new(1.0, 1.9);
    assert_eq!(terrain.slide(at, at + Vec2::new(3.0, 2.0), 0.4), Vec2::new(4.0, 1.9));
    assert_eq!(terrain.slide(at, Vec2::ONE, 0.4), Vec2::ONE);
}

#[test]
fn an_agent_passes_a_doorway_only_if_it_fits() {
    for cells_per_m in [1, 2, 3, 4] {
        for (doorway_m, radius_m, fits) in [(1, 0.4, true), (1, 0.52, false), (1, 0.9, false), (2, 0.9, true)]
        {
            let wall = "#".repeat(3 * cells_per_m)
                + &".".repeat(doorway_m * cells_per_m)
                + &"#".repeat(3 * cells_per_m);
            let floor = ".".repeat(wall.len());
            let room = vec![floor.as_str(); 3 * cells_per_m];
            let terrain = drawn(&[&room[..], &[&wall], &room].concat(), 1.0 / cells_per_m as f32);
            let x = 3.0 + doorway_m as f32 / 2.0;
            let (from, to) = (Vec2::new(x, 1.0), Vec2::new(x, 5.0));
            assert_eq!(terrain.can_walk(from, to, radius_m), fits);
            assert_eq!(terrain.can_reach(from.with_x(1.0), to, radius_m), fits);
            assert_eq!(terrain.slide(from, to, radius_m) == to, fits);
        }
    }
}

#[test]
fn a_point_does_not_slip_between_walls_that_touch_at_a_corner() {
    let terrain = drawn(&[".#", "#."], 1.0);
    let (from, to) = (Vec2::splat(0.5), Vec2::splat(1.5));
    assert!(!terrain.can_walk(from, to, 0.0) && !terrain.can_reach(from, to, 0.0));
    assert!(terrain.slide(from, to, 0.0).max_element() < 1.0);
}

#[test]
fn the_nearest_free_place_is_free_and_none_is_much_nearer() {
    for mut case in cases(100) {
        for _ in 0..10 {
            let (from, at, within_m) = (case.free_point(), case.anywhere(), 3.0 * case.cell_m);
            let (terrain, radius_m) = (case.terrain.clone(), case.radius_m);
            let free = terrain.nearest_free(at, radius_m, within_m);
            let reachable = terrain.nearest_reachable(from, at, radius_m, within_m);
            assert!(reachable.is_none_or(|place| case.shortest(from, place).is_some()), "{}", case.seed);
            for place in free.into_iter().chain(reachable) {
                assert!(case.is_clear(place, place, -0.001) && place.distance(at) <= within_m * 1.0001);
            }
            for _ in 0..200 {
                let other = snapped(case.near(at, 3.0));
                let beats = |place: Option<Vec2>| {
                    other.distance(at) + 0.1 < place.map_or(within_m, |it| it.distance(at))
                };
                if terrain.is_free(other, radius_m) {
                    assert!(!beats(free), "{}: {other} is nearer to {at} than {free:?}", case.seed);
                    assert!(!beats(reachable) || !terrain.can_reach(from, other, radius_m), "{}", case.seed);
                }
            }
        }
    }
}

#[test]
fn open_ground_stops_nothing_but_leaving_it() {
    let terrain = Terrain::open(Vec2::splat(100.0));
    let (from, to) = (Vec2::ONE, Vec2::splat(90.0));
    assert!(!terrain.has_walls() && terrain.can_walk(from, to, 8.0) && terrain.can_reach(from, to, 8.0));
    assert!(terrain.sees(from.extend(0.0), to.extend(0.0)));
    assert_eq!(Pathfinder::default().find(&terrain, from, to, 0.4, 0).points, [to]);
    assert_eq!(terrain.slide(from, Vec2::new(-5.0, 3.0), 0.4), Vec2::new(0.0, 3.0));
    assert_eq!(terrain.nearest_free(Vec2::new(-5.0, 3.0), 0.4, 4.0), None);
    assert_eq!((terrain.height(to), terrain.next_slope_change(from, to)), (0.0, to));
}
