//! Paths and reachability, with doors, links and costs.

use glam::{Vec3, vec3};
use throng_level::{Filter, Level, Link, Outcome, Pathfinder, Settings, Surface};

use crate::support::*;

const NO_LINKS: Filter = Filter { links: false, ..Filter::OPEN };

#[test]
fn a_path_to_the_floor_above_takes_the_stairs() {
    let path = find(yard().walker(0.4, Filter::OPEN), EAST, UPSTAIRS);
    assert_eq!(path.outcome, Outcome::Complete);
    assert!(path.corners.iter().any(|corner| corner.at.x > 26.0 && corner.at.y < 5.0), "{path:?}");
    assert!(path.corners.iter().all(|corner| corner.link.is_none()));
    assert!(path.corners.last().unwrap().at.distance(UPSTAIRS) < 0.01);
}

#[test]
fn a_shut_door_parts_the_yard_without_a_search() {
    assert!(yard().walker(0.4, Filter::OPEN).can_reach(WEST, EAST));
    let walker = yard().walker(0.4, SHUT);
    assert!(!walker.can_reach(WEST, EAST) && walker.can_reach(EAST, UPSTAIRS));
    let path = find(walker, WEST, EAST);
    assert_eq!((path.outcome, path.steps), (Outcome::None, 0));
    let nearest = walker.nearest_reachable(WEST, EAST, 50.0).unwrap();
    assert!((14.0..14.7).contains(&nearest.x) && (nearest.y - EAST.y).abs() < 0.5, "{nearest}");
    assert_eq!(walker.nearest_reachable(WEST, EAST, 5.0), None);
}

#[test]
fn a_ladder_leads_both_ways_and_its_corner_names_it() {
    for (from, to) in [(WEST, PLATFORM), (PLATFORM, WEST)] {
        let path = find(yard().walker(0.4, Filter::OPEN), from, to);
        let start = path.corners.iter().position(|corner| corner.link == Some(0)).unwrap();
        let heights = [start, start + 1].map(|corner| path.corners[corner].at.z);
        assert!((heights[0] - from.z).abs() < 0.15 && (heights[1] - to.z).abs() < 0.15, "{path:?}");
        assert!(!yard().walker(0.4, NO_LINKS).can_reach(from, to));
    }
}

#[test]
fn a_drop_is_a_shortcut_down_but_not_up() {
    let uses_drop = |from, to| {
        find(yard().walker(0.4, Filter::OPEN), from, to).corners.iter().any(|it| it.link == Some(1))
    };
    assert!(uses_drop(UPSTAIRS, EAST) && !uses_drop(EAST, UPSTAIRS));
}

#[test]
fn a_one_way_link_makes_a_place_that_cannot_be_left() {
    let links = vec![
        Link { from: PLATFORM, to: WEST, both_ways: false, action: "drop".into() },
        Link { from: WEST, to: vec3(50.0, 0.0, 0.0), both_ways: true, action: "jump".into() },
    ];
    let level = Level::from_boxes(&yard_boxes(), &Settings { links, ..Settings::default() }).unwrap();
    let walker = level.walker(0.4, Filter::OPEN);
    assert!(walker.can_reach(PLATFORM, EAST) && !walker.can_reach(EAST, PLATFORM));
    assert_eq!(walker.island(PLATFORM), walker.island(EAST));
    assert_eq!(walker.loose_links(), [1]);
}

#[test]
fn a_dear_surface_is_avoided_and_a_forbidden_one_can_only_be_left() {
    let (from, to, pond) = (vec3(2.0, 5.0, 0.0), vec3(10.0, 5.0, 0.0), vec3(6.0, 5.0, 0.0));
    let length =
        |costs| length_m(from, &find(yard().walker(0.4, Filter { costs, ..Filter::OPEN }), from, to));
    assert!(length(&[]) < 8.01);
    assert!([&[5.0], &[f32::INFINITY]].into_iter().all(|costs| (11.0..12.5).contains(&length(costs))));
    let walker = yard().walker(0.4, Filter { costs: &[f32::INFINITY], ..Filter::OPEN });
    assert!(walker.can_reach(pond, to) && !walker.can_reach(to, pond) && !walker.is_free(pond));
    assert_eq!([pond, to].map(|at| surface_at(yard(), at)), [Some(0), None]);
    let walk = yard().walker(0.4, Filter { costs: &[5.0], ..Filter::OPEN }).walk(from, to.truncate());
    assert!((walk.cost - 24.0).abs() < 0.2, "{walk:?}");
}

#[test]
fn a_cheap_road_is_worth_a_detour() {
    let boxes = vec![solid([0.0, 10.0, 0.0], [60.0, 13.0, 0.0])];
    let surfaces = vec![Surface { name: "road".into(), boxes, parts: vec![] }];
    let ground = solid([0.0, 0.0, -0.5], [60.0, 20.0, 0.0]);
    let level = Level::from_boxes(&[ground], &Settings { surfaces, ..Settings::default() }).unwrap();
    let (from, to) = (vec3(3.0, 5.0, 0.0), vec3(57.0, 5.0, 0.0));
    let walker = level.walker(0.4, Filter { costs: &[0.3], ..Filter::OPEN });
    let corners: Vec<Vec3> = find(walker, from, to).corners.iter().map(|corner| corner.at).collect();
    let on_road =
        corners.array_windows().filter(|[a, b]| a.y > 9.9 && b.y > 9.9).map(|[a, b]| a.distance(*b));
    assert!(on_road.sum::<f32>() > 40.0, "{corners:?}");
}

#[test]
fn a_search_keeps_to_its_steps_and_partial_paths_arrive() {
    let (walker, mut pathfinder) = (hills().walker(0.4, Filter::OPEN), Pathfinder::default());
    let [mut at, goal] = [2.0, 58.0].map(|it| vec3(it, it, hill_height(it, it)));
    let mut searches = 0;
    while at.distance(goal) > 0.1 {
        let path = pathfinder.find(walker, at, goal, 2);
        assert!(path.steps <= 2 && searches < 20, "{path:?}");
        (at, searches) = (path.corners.last().unwrap().at, searches + 1);
        assert_eq!(path.outcome == Outcome::Complete, at.distance(goal) <= 0.1);
    }
    assert!(searches > 1);
}

#[test]
fn a_path_over_open_tiles_is_straight() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let [from, to] = [(); 2]
            .map(|()| [(); 2].map(|()| 3.0 + 54.0 * rng.f32()))
            .map(|[x, y]| vec3(x, y, hill_height(x, y)));
        assert_eq!(find(hills().walker(0.4, Filter::OPEN), from, to).corners.len(), 1, "{from} {to}");
    }
}

#[test]
fn every_path_can_be_walked_after_rounding_and_agrees_with_can_reach() {
    let (mut rng, mut pathfinder, mut complete) = (fastrand::Rng::with_seed(2), Pathfinder::default(), 0);
    for filter in [
        Filter::OPEN,
        SHUT,
        NO_LINKS,
        Filter { costs: &[f32::INFINITY], ..SHUT },
        Filter { costs: &[3.0], ..NO_LINKS },
    ] {
        let walker = yard().walker(0.4, filter);
        for _ in 0..1000 {
            let [from, to] = [(); 2].map(|()| snapped(random_point(yard(), &mut rng)));
            let path = pathfinder.find(walker, from, to, u32::MAX);
            assert_eq!(path.outcome == Outcome::Complete, walker.can_reach(from, to), "{from} {to}");
            assert_ne!(path.outcome, Outcome::Partial, "{from} {to}");
            let (mut at, mut is_on_link) = (from, false);
            for corner in &path.corners {
                assert!(
                    is_on_link || walker.can_walk(at, snapped(corner.at)),
                    "{at} on {from} {path:?} {filter:?}"
                );
                (at, is_on_link) = (snapped(corner.at), corner.link.is_some());
            }
            complete += usize::from(path.outcome == Outcome::Complete);
        }
    }
    assert!(complete > 2000, "{complete}");
}
