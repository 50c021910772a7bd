//! Obstacles: what they block, what a change costs, breaching, and the shared search.

use std::sync::LazyLock;

use glam::{Vec2, Vec3, vec2, vec3};
use throng_level::{BodySize, Filter, FlowSearch, Kind, LegEnd, Level, Outcome, Pathfinder, Settings};
use throng_spatial::{Area, Footprint, Obstacle, Rect};

use crate::reference::{Counts, Scene, check, follow};
use crate::support::*;

const INSIDE: Vec3 = vec3(500.0, 500.0, 0.0);
const OUTSIDE: Vec3 = vec3(470.0, 500.0, 0.0);

/// A ready-made mesh of two triangles, 1 km across, for two sizes of body.
fn plain() -> &'static Level {
    static PLAIN: LazyLock<Level> = LazyLock::new(|| {
        let text = "v 0 0 0\nv 0 0 1000\nv 1000 0 1000\nv 1000 0 0\nf 1 2 3 4";
        let sizes = [0.4, 1.5].map(|radius_m| BodySize { radius_m, height_m: 1.8 }).into();
        bake(&obj(text, Kind::Navmesh).unwrap(), &Settings { sizes, ..Settings::default() })
    });
    &PLAIN
}

fn wall(id: u64, from: [f32; 2], to: [f32; 2]) -> Obstacle {
    Obstacle::filling(id, Rect::new(from.into(), to.into()))
}

/// Twelve thin fences that meet end to end round `INSIDE`, 10 m from it. Fence 12 is in the east, and fence 6 in the west.
fn base(health: impl Fn(u64) -> f32) -> Scene<'static> {
    let mut scene = Scene::new(plain(), Filter::OPEN);
    for id in 1..=12 {
        let angle = (30.0 * id as f32).to_radians();
        let footprint = Footprint::Box { size: vec2(0.01, 5.36), angle };
        let centre = INSIDE.truncate() + 10.0 * Vec2::from_angle(angle);
        scene.set(Obstacle::new(id, centre, footprint).with_health(health(id)));
    }
    scene
}

fn area(at: Vec3, half_m: f32) -> Area {
    Area { rect: Rect::around(at.truncate(), half_m), low_m: at.z, high_m: at.z }
}

#[test]
fn queries_among_random_obstacles_agree_with_exact_geometry() {
    let (mut rng, mut counts) = (fastrand::Rng::with_seed(1), Counts::default());
    let no_links = Filter { links: false, costs: &[3.0], ..Filter::OPEN };
    let no_pond = Filter { costs: &[f32::INFINITY], ..SHUT };
    for (level, filter) in
        [(yard(), Filter::OPEN), (yard(), no_links), (yard(), no_pond), (hills(), Filter::OPEN)]
    {
        let places: Vec<Vec3> = (0..80).map(|_| random_point(level, &mut rng)).collect();
        check(Scene::new(level, filter), &places, &mut rng, 8, &mut counts);
    }
    assert!(
        [counts.caught, counts.reached, counts.sealed, counts.breached].iter().all(|&it| it > 20),
        "{counts:?}"
    );
    assert!(counts.flow_m < 1.05 * counts.path_m, "{counts:?}");
}

#[test]
fn thin_turned_fences_that_touch_seal_a_base_without_a_search() {
    let mut scene = base(|_| 100.0);
    let path = find(scene.walker(), OUTSIDE, INSIDE);
    assert_eq!((path.outcome, path.steps), (Outcome::None, 0));
    // Bodies that push against the fences, and are rounded after each push, stay outside.
    for degrees in (0..360).step_by(5) {
        let mut at = INSIDE + 14.0 * Vec2::from_angle((degrees as f32).to_radians()).extend(0.0);
        for _ in 0..4 {
            at = snapped(scene.walker().walk(at, at.truncate().move_towards(INSIDE.truncate(), 3.65)).end);
            at = snapped(scene.walker().slide(at, INSIDE.truncate()));
        }
        assert!((10.2..10.9).contains(&at.distance(INSIDE)), "{at}");
    }
    scene.remove(3);
    assert_eq!(find(scene.walker(), OUTSIDE, INSIDE).outcome, Outcome::Complete);
}

#[test]
fn a_gap_lets_through_only_the_bodies_that_fit() {
    let mut scene = base(|_| 100.0);
    scene.set(wall(6, [490.0, 499.0], [490.1, 502.7]));
    assert!(scene.walker().can_reach(OUTSIDE, INSIDE));
    scene.radius_m = 1.5;
    assert!(!scene.walker().can_reach(OUTSIDE, INSIDE));
    scene.remove(6);
    assert!(scene.walker().can_reach(OUTSIDE, INSIDE));
}

#[test]
fn an_obstacle_blocks_only_the_floors_that_it_touches() {
    let mut scene = Scene::new(yard(), Filter::OPEN);
    let crate_at = |low_m, high_m| Obstacle { low_m, high_m, ..wall(1, [22.0, 14.0], [24.0, 16.0]) };
    for (obstacle, expected) in [
        (crate_at(0.0, 3.25), [false, true]),
        (crate_at(3.25, 5.0), [true, false]),
        (crate_at(f32::NEG_INFINITY, f32::INFINITY), [false, false]),
        (crate_at(8.0, 9.0), [true, true]),
    ] {
        scene.set(obstacle);
        assert_eq!([EAST, UPSTAIRS].map(|at| scene.walker().is_free(at)), expected, "{obstacle:?}");
    }
}

#[test]
fn an_obstacle_on_either_end_of_a_link_closes_it() {
    let mut scene = Scene::new(yard(), Filter::OPEN);
    for (x, low_m) in [(6.5, 0.0), (5.3, 2.5)] {
        scene.set(Obstacle { low_m, high_m: low_m + 1.0, ..wall(1, [x - 0.1, 15.9], [x + 0.1, 16.1]) });
        assert!(!scene.walker().can_reach(WEST, PLATFORM) && !scene.walker().can_reach(PLATFORM, WEST));
        // Beside the end, the obstacle only cuts the link's polygon.
        scene.set(Obstacle { low_m, high_m: low_m + 1.0, ..wall(1, [x - 0.1, 16.9], [x + 0.1, 17.1]) });
        assert_eq!(find(scene.walker(), WEST, PLATFORM).outcome, Outcome::Complete);
    }
}

#[test]
fn a_body_caught_in_an_obstacle_can_leave_but_not_enter_the_next() {
    let mut scene = Scene::new(plain(), Filter::OPEN);
    scene.set(wall(1, [495.0, 495.0], [505.0, 505.0]));
    scene.set(wall(2, [505.0, 495.0], [515.0, 505.0]));
    let walker = scene.walker();
    assert!(!walker.is_free(INSIDE) && walker.can_walk(INSIDE, OUTSIDE) && walker.can_reach(INSIDE, OUTSIDE));
    assert!((walker.walk(INSIDE, vec2(520.0, 500.0)).end.x - 504.6).abs() < 0.01);
    assert!(!walker.can_reach(OUTSIDE, INSIDE));
}

#[test]
fn a_change_cuts_as_few_pieces_among_many_obstacles_as_among_few() {
    let pieces_cut = |side: u16| {
        let mut scene = Scene::new(plain(), Filter::OPEN);
        for (x, y) in (0..side).flat_map(|x| (0..side).map(move |y| (x, y))) {
            let [x, y] = [x, y].map(|it| 100.0 + 5.0 * f32::from(it));
            scene.set(wall(scene.obstacles.len() as u64 + 2, [x, y], [x + 1.0, y + 1.0]));
        }
        let before = scene.overlay.pieces_cut();
        scene.set(wall(1, [112.0, 112.0], [113.0, 113.0]));
        scene.remove(1);
        scene.overlay.pieces_cut() - before
    };
    assert!((1..300).contains(&pieces_cut(6)));
    assert_eq!(pieces_cut(6), pieces_cut(24));
}

#[test]
fn removing_every_obstacle_gives_back_the_bare_level() {
    let mut scene = Scene::new(yard(), Filter::OPEN);
    (1..=12).for_each(|id| scene.set(wall(id, [2.0 * id as f32, 3.0], [2.0 * id as f32 + 3.0, 12.0])));
    assert!(!scene.walker().can_reach(WEST + Vec3::Y * 3.0, UPSTAIRS));
    (1..=12).for_each(|id| scene.remove(id));
    assert_eq!(find(scene.walker(), WEST, UPSTAIRS), find(yard().walker(0.4, Filter::OPEN), WEST, UPSTAIRS));
}

#[test]
fn a_heap_of_obstacles_blocks_until_the_last_is_gone() {
    let mut scene = Scene::new(plain(), Filter::OPEN);
    let footprint = |id| Footprint::Box { size: vec2(3.0, 1.0), angle: id as f32 };
    (1..=12).for_each(|id| scene.set(Obstacle::new(id, INSIDE.truncate(), footprint(id))));
    for id in 1..=12 {
        assert!(!scene.walker().is_free(INSIDE));
        scene.remove(id);
    }
    assert!(scene.walker().is_free(INSIDE));
}

#[test]
fn a_breacher_picks_the_weak_wall_only_if_it_is_worth_the_walk() {
    for (weak_health, expected) in [(10.0, 12), (980.0, 6)] {
        let scene = base(|id| {
            if id == 12 {
                weak_health
            } else if id == 6 {
                990.0
            } else {
                1000.0
            }
        });
        scene.breaching(|walker| {
            assert!(walker.can_reach(OUTSIDE, INSIDE) && !walker.can_walk(OUTSIDE, INSIDE));
            let path = Pathfinder::default().find(walker, OUTSIDE, INSIDE, 1000);
            assert_eq!(path.outcome, Outcome::Breach(expected));
            let (leg, _) = follow(walker, &mut FlowSearch::new(walker, area(INSIDE, 2.0)), OUTSIDE);
            assert_eq!(leg.end, LegEnd::Obstacle(expected));
            for stand in [path.corners.last().unwrap().at, leg.to] {
                assert!(scene.obstacles[&expected].distance_m(stand.truncate()) < 0.6, "{stand}");
                assert!(scene.walker().can_reach(OUTSIDE, stand));
            }
        });
    }
}

#[test]
fn an_obstacle_costs_its_health_once_however_many_pieces_it_covers() {
    let to = vec3(530.0, 500.0, 0.0);
    // Going round is about 72 m longer than going through.
    for (health, is_breached) in [(60.0, true), (85.0, false)] {
        let mut scene = Scene::new(plain(), Filter::OPEN);
        scene.set(wall(1, [480.0, 450.0], [520.0, 550.0]).with_health(health));
        scene.breaching(|walker| {
            assert_eq!(find(walker, OUTSIDE, to).outcome == Outcome::Breach(1), is_breached);
            let (leg, _) = follow(walker, &mut FlowSearch::new(walker, area(to, 1.0)), OUTSIDE);
            assert_eq!(leg.end == LegEnd::Obstacle(1), is_breached);
        });
    }
}

#[test]
fn a_field_keeps_to_its_steps_and_serves_later_bodies_for_nothing() {
    let scene = base(|_| 100.0);
    let (walker, far) = (scene.walker(), vec3(700.0, 500.0, 0.0));
    let (mut field, mut calls) = (FlowSearch::new(walker, area(OUTSIDE, 1.0)), 0);
    while field.leg(walker, far).0.is_none() {
        assert!((1..=5).contains(&field.extend(walker, far, 5)));
        calls += 1;
    }
    assert!(calls > 5 && (field.leg(walker, far).0.unwrap().cost_m - 231.0).abs() < 3.0);
    assert_eq!(field.extend(walker, vec3(520.0, 500.0, 0.0), 5), 0);
}

#[test]
fn a_field_takes_stairs_links_and_the_way_round_a_dear_surface() {
    let walker = yard().walker(0.4, Filter { costs: &[5.0], ..Filter::OPEN });
    for (from, to) in [(WEST, UPSTAIRS), (UPSTAIRS, PLATFORM), (vec3(2.0, 5.0, 0.0), vec3(10.0, 5.0, 0.0))] {
        let (leg, flow_m) = follow(walker, &mut FlowSearch::new(walker, area(to, 0.2)), from);
        assert!(leg.end == LegEnd::Finish && leg.to.distance(to) < 0.2, "{leg:?}");
        assert!((flow_m / length_m(from, &find(walker, from, to)) - 1.0).abs() < 0.1, "{from} {flow_m}");
    }
}

#[test]
fn a_field_that_outlives_a_change_never_leads_through_the_new_obstacle() {
    let (mut rng, mut legs) = (fastrand::Rng::with_seed(3), 0);
    let mut scene = Scene::new(yard(), Filter::OPEN);
    let mut field = FlowSearch::new(scene.walker(), area(UPSTAIRS, 1.0));
    for round in 0..200 {
        let [at, from] = [(); 2].map(|()| snapped(random_point(yard(), &mut rng)));
        scene.set(Obstacle::new(rng.u64(1..4), at.truncate(), Footprint::Circle { radius_m: 1.0 }));
        if round % 4 == 0 {
            field = FlowSearch::new(scene.walker(), area(UPSTAIRS, 1.0));
        }
        field.extend(scene.walker(), from, 100);
        if let Some(leg) = field.leg(scene.walker(), from).0.filter(|leg| !matches!(leg.end, LegEnd::Link(_)))
        {
            assert!(scene.walker().can_walk(from, leg.to), "{from} {leg:?}");
            legs += 1;
        }
    }
    assert!(legs > 50, "{legs}");
}
