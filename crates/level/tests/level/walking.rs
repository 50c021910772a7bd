//! Straight walks, slides, floors and heights.

use glam::{Vec2, Vec3, vec2, vec3};
use throng_level::Filter;

use crate::support::*;

#[test]
fn a_point_finds_the_floor_at_or_below_it() {
    let walker = yard().walker(0.4, Filter::OPEN);
    let floors = [0.0, 2.0, 3.0, 50.0, -2.0].map(|z| walker.floor(EAST.with_z(z)));
    assert_eq!(floors, [Some(EAST), Some(EAST), Some(UPSTAIRS), Some(UPSTAIRS), None]);
    assert_eq!(walker.floor(vec3(15.2, 12.0, 0.0)), None);
    assert_eq!([EAST, UPSTAIRS].map(|at| walker.floor_number(at)), [Some(0), Some(1)]);
}

#[test]
fn a_walk_stays_on_its_own_floor() {
    let walker = yard().walker(0.4, Filter::OPEN);
    let beside = vec3(25.0, 17.0, 0.0);
    assert!(walker.can_walk(EAST, beside) && !walker.can_walk(UPSTAIRS, beside));
    assert_eq!(walker.walk(UPSTAIRS, beside.truncate()).end, beside.with_z(UPSTAIRS.z));
    let up_the_stairs = walker.walk(vec3(28.5, 2.0, 0.0), vec2(28.5, 15.0));
    assert!(up_the_stairs.arrived && up_the_stairs.end.z == UPSTAIRS.z, "{up_the_stairs:?}");
}

#[test]
fn a_wall_stops_a_walk_a_radius_away_and_a_slide_goes_along_it() {
    let walker = yard().walker(0.4, Filter::OPEN);
    let walk = walker.walk(WEST, vec2(20.0, 12.0));
    assert!(!walk.arrived && (14.2..=14.61).contains(&walk.end.x) && walk.end.y == 12.0, "{walk:?}");
    let slid = walker.slide(WEST, vec2(17.0, 17.0));
    assert!((14.2..=14.61).contains(&slid.x) && (slid.y - 17.0).abs() < 0.1, "{slid}");
}

#[test]
fn pushing_at_a_shut_door_in_rounded_steps_never_passes_it() {
    let walker = yard().walker(0.4, SHUT);
    for step_m in [0.05, 0.09, 0.3, 2.0] {
        let mut at = vec3(14.0, 5.0, 0.0);
        for _ in 0..100 {
            at = snapped(walker.walk(at, at.truncate() + Vec2::X * step_m).end);
            assert!(at.x < 14.8 && walker.is_free(at), "{at}");
        }
    }
}

#[test]
fn a_body_caught_in_a_shut_door_can_leave() {
    let (walker, caught) = (yard().walker(0.4, SHUT), vec3(15.2, 5.0, 0.0));
    assert!(
        !walker.is_free(caught)
            && walker.can_reach(caught, WEST)
            && walker.can_walk(caught, vec3(12.0, 5.0, 0.0))
    );
}

#[test]
fn random_rounded_moves_stay_on_the_mesh_and_out_of_the_walls() {
    let mut rng = fastrand::Rng::with_seed(3);
    let walker = yard().walker(0.4, SHUT);
    for _ in 0..200 {
        let mut at = snapped(walker.nearest(random_point(yard(), &mut rng), 5.0).unwrap());
        for _ in 0..50 {
            let towards =
                at.truncate() + (vec2(rng.f32(), rng.f32()) - 0.5) * [0.3, 2.0, 20.0][rng.usize(..3)];
            let is_walk = rng.bool();
            let end = snapped(if is_walk { walker.walk(at, towards).end } else { walker.slide(at, towards) });
            assert!(walker.is_free(end) && walker.can_reach(at, end), "{at} {towards} {end}");
            assert_eq!(at.x < 15.2, end.x < 15.2, "{at} {towards} {end}");
            at = end;
        }
    }
}

#[test]
fn a_body_does_not_sink_into_the_cracks_between_planks() {
    let plank = |y: f32| throng_level::Box3 { min: vec3(2.0, y, 0.7), max: vec3(10.0, y + 0.44, 0.8) };
    let ground = throng_level::Box3 { min: vec3(0.0, 0.0, -1.0), max: vec3(12.0, 12.0, 0.0) };
    let boxes: Vec<_> = (4..20).map(|index| plank(index as f32 / 2.0)).chain([ground]).collect();
    let level = throng_level::Level::from_boxes(&boxes, &Default::default()).unwrap();
    for y in (400..800).map(|hundredths| hundredths as f32 / 100.0) {
        let floor = level.walker(0.4, Filter::OPEN).floor(vec3(6.0, y, 0.8)).unwrap();
        assert!((floor.z - 0.8).abs() < 0.01, "{floor}");
    }
}

#[test]
fn heights_follow_the_triangles_on_hills() {
    let (walker, mut rng) = (hills().walker(0.4, Filter::OPEN), fastrand::Rng::with_seed(4));
    let start = vec3(30.0, 30.0, hill_height(30.0, 30.0));
    for _ in 0..500 {
        let to = vec2(rng.f32(), rng.f32()) * 56.0 + 2.0;
        let walk = walker.walk(start, to);
        assert!(walk.arrived && (walk.end.z - hill_height(to.x, to.y)).abs() < 0.03, "{walk:?}");
    }
}

#[test]
fn moves_between_changes_of_slope_stay_near_the_ground() {
    let walker = hills().walker(0.4, Filter::OPEN);
    let (mut at, goal, mut moves) = (vec3(2.0, 3.0, hill_height(2.0, 3.0)), vec2(58.0, 40.0), 0);
    while at.truncate() != goal {
        let next = walker.next_slope_change(at, goal);
        for point in (0..=20).map(|share| at.lerp(next, share as f32 / 20.0)) {
            assert!((point.z - hill_height(point.x, point.y)).abs() < 0.23, "{point}");
        }
        (at, moves) = (next, moves + 1);
        assert!(moves < 20);
    }
    let flat = yard().walker(0.4, Filter::OPEN);
    assert_eq!(flat.next_slope_change(WEST, vec2(2.0, 2.0)), vec3(2.0, 2.0, 0.0));
}

#[test]
fn points_that_are_not_finite_or_far_away_get_no_answer() {
    let walker = yard().walker(0.4, SHUT);
    for bad in [f32::NAN, f32::INFINITY, f32::MIN, 1e9].map(Vec3::splat) {
        assert!(!walker.is_free(bad) && !walker.can_reach(WEST, bad) && !walker.can_walk(WEST, bad));
        assert_eq!((walker.floor(bad), walker.nearest(bad, f32::INFINITY)), (None, None));
        let ends = [
            walker.walk(WEST, bad.truncate()).end,
            walker.slide(WEST, bad.truncate()),
            walker.next_slope_change(WEST, bad.truncate()),
        ];
        assert!(ends.into_iter().all(|end| walker.is_free(end)), "{bad} {ends:?}");
        assert_eq!(yard().ground_below(bad), None);
    }
}
