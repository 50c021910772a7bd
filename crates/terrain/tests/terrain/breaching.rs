//! Paths and flow fields through obstacles that have health.

use throng_spatial::{Obstacle, ObstacleHealth, Rect, Vec2};
use throng_terrain::{Flow, FlowField, Outcome, Pathfinder, Terrain};

use crate::flow::follow;
use crate::reference::{legs, length};
use crate::yards::{base, open_with, yards};

const CENTRE: Vec2 = Vec2::splat(100.0);

/// The obstacle that a path leads to, after checking that a flow field leads to the same one.
fn first_struck(terrain: &Terrain, from: Vec2, radius_m: f32, m_per_health: f32) -> Option<u64> {
    let walker = terrain.walker(radius_m).with_breach(m_per_health);
    let path = walker.find_path(&mut Pathfinder::default(), from.extend(0.0), CENTRE.extend(0.0), 50_000);
    let (_, last) = follow(&mut FlowField::new(Rect::around(CENTRE, 0.0).into()), walker, from);
    let Outcome::Breach(id) = path.outcome else {
        assert_eq!((path.outcome, last), (Outcome::Complete, Flow::Arrived));
        return None;
    };
    let distance_m = terrain.obstacle(id).unwrap().distance_m(path.points.last().unwrap().at.truncate());
    assert!(
        last == Flow::Strike(id) && (radius_m..radius_m + 0.25).contains(&distance_m),
        "{last:?} {path:?}"
    );
    Some(id)
}

#[test]
fn a_breacher_picks_the_weak_wall_unless_the_walk_there_costs_more() {
    // Wall 3 is in the middle of the south side, and wall 13 in the middle of the north side.
    let walls = base(1, CENTRE, 10.0, 5, 0.0).into_iter();
    let mut terrain =
        open_with(200.0, walls.map(|it| it.with_health(if it.id == 13 { 20.0 } else { 100.0 })));
    let south = CENTRE - Vec2::Y * 30.0;
    assert_eq!(first_struck(&terrain, south, 0.4, 1.0), Some(13));
    assert_eq!(first_struck(&terrain, south, 0.4, 1e6), Some(13));
    assert_eq!(first_struck(&terrain, south, 0.4, 0.1), Some(3));
    assert!(!terrain.can_reach(south, CENTRE, 0.4));
    terrain.remove_obstacle(13);
    assert_eq!(first_struck(&terrain, south, 0.4, 1.0), None);
    assert_eq!(first_struck(&terrain, south, 0.4, 0.1), Some(3));
}

#[test]
fn a_thick_wall_is_charged_once_and_two_thin_walls_twice() {
    let walls = base(1, CENTRE, 10.0, 5, 0.0).into_iter().filter(|it| it.id != 3 && it.id != 13);
    let block = |id, y: f32, half_m: f32, health| {
        let (centre, half) = (CENTRE + Vec2::Y * y, Vec2::new(2.0, half_m));
        Obstacle::filling(id, Rect::new(centre - half, centre + half)).with_health(health)
    };
    let blocks = [block(3, -10.0, 4.0, 100.0), block(13, 9.9, 0.1, 60.0), block(33, 10.1, 0.1, 60.0)];
    let terrain = open_with(200.0, walls.chain(blocks));
    assert_eq!(first_struck(&terrain, CENTRE + Vec2::X * 30.0, 0.4, 1.0), Some(3));
}

#[test]
fn a_large_breacher_breaks_into_a_hut_that_it_would_not_fit_in() {
    let terrain = open_with(200.0, base(1, CENTRE, 0.6, 1, 0.0).into_iter().map(|it| it.with_health(10.0)));
    assert_eq!(first_struck(&terrain, CENTRE - Vec2::Y * 20.0, 1.5, 1.0), Some(1));
}

#[test]
fn breaking_what_a_path_names_reaches_the_goal_at_about_the_least_cost() {
    let (mut pathfinder, mut broken_count) = (Pathfinder::default(), 0);
    for mut yard in yards(50) {
        let mut pairs = std::iter::repeat_with(|| (yard.free_point(0.2), yard.free_point(0.2)));
        let (start, to) = pairs.find(|(start, to)| start.distance(*to) > 15.0).unwrap();
        let least_m = yard.plan(0.1).cost_m(start, to, true);
        let (mut at, mut cost_m) = (start, 0.0);
        loop {
            let walker = yard.terrain.walker(yard.radius_m).with_breach(1.0);
            let path = walker.find_path(&mut pathfinder, at.extend(0.0), to.extend(0.0), u32::MAX);
            let points: Vec<Vec2> = path.points.iter().map(|corner| corner.at.truncate()).collect();
            let context = format!("{}: {at} to {to}: {path:?}", yard.seed);
            assert!(legs(at, &points).all(|(from, to)| yard.is_clear(from, to)), "{context}");
            (cost_m, at) = (cost_m + length(at, &points), points.last().copied().unwrap_or(at));
            let Outcome::Breach(id) = path.outcome else {
                assert!(at == to || at == start && least_m.is_none(), "{context}");
                assert!(
                    least_m.is_none_or(|least_m| cost_m <= 1.15 * least_m + 2.0),
                    "{context}: {cost_m} against {least_m:?}"
                );
                break;
            };
            cost_m += yard.terrain.obstacle(id).unwrap().health.unwrap().current;
            yard.remove(id);
            broken_count += 1;
        }
    }
    assert!(broken_count > 20, "{broken_count}");
}

#[test]
fn a_field_searches_again_for_heavy_damage_but_not_for_each_hit() {
    let mut terrain =
        open_with(200.0, base(1, CENTRE, 10.0, 5, 0.0).into_iter().map(|it| it.with_health(100.0)));
    let (mut field, south) = (FlowField::new(Rect::around(CENTRE, 1.0).into()), CENTRE - Vec2::Y * 30.0);
    let mut damage = |current: f32| {
        let wall = *terrain.obstacle(13).unwrap();
        terrain.set_obstacle(Obstacle { health: Some(ObstacleHealth { current, full: 100.0 }), ..wall });
        let walker = terrain.walker(0.4).with_breach(1.0);
        (field.lead(walker, south.extend(0.0), u32::MAX).1 > 1000, follow(&mut field, walker, south).1)
    };
    assert_eq!([100.0, 99.0, 90.0].map(&mut damage), [true, false, false].map(|it| (it, Flow::Strike(3))));
    assert_eq!(damage(10.0), (true, Flow::Strike(13)));
}
