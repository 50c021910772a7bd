//! Flow fields.

use throng_spatial::{Rect, Vec2};
use throng_terrain::{Flow, FlowField, Pathfinder, Walker};

use crate::reference::{cases, length, snapped};
use crate::yards::{base, fence, open_with, yards};

const CENTRE: Vec2 = Vec2::splat(500.0);

/// Walks as a field says, checking each leg. Returns the corners, and the first answer that is not a walk.
pub fn follow(field: &mut FlowField, walker: Walker, from: Vec2) -> (Vec<Vec2>, Flow) {
    let (mut at, mut corners) = (from.extend(0.0), Vec::new());
    loop {
        let flow = field.lead(walker, at, u32::MAX).0;
        let Flow::Walk { to, .. } = flow else { return (corners, flow) };
        assert!(walker.can_walk(at, to.at) && corners.len() < 300, "{from} by {corners:?} to {to:?}");
        at = to.at;
        corners.push(at.truncate());
    }
}

fn field_to(goal: Vec2, half_m: f32) -> FlowField {
    FlowField::new(Rect::around(goal, half_m).into())
}

#[test]
fn a_field_leads_to_the_goal_whenever_a_path_does_and_is_about_as_short() {
    let (mut pathfinder, mut outcomes) = (Pathfinder::default(), [0; 2]);
    let of_yard = |mut yard: crate::yards::Yard| {
        let points: Vec<Vec2> = (0..12).map(|_| yard.free_point(0.2)).collect();
        (yard.seed, yard.terrain, yard.radius_m, points)
    };
    let grids = cases(40).filter(|case| case.cell_m <= 1.0).map(|mut case| {
        let points = (0..6).map(|_| case.free_point()).collect();
        (1000 + case.seed, case.terrain, case.radius_m, points)
    });
    for (seed, terrain, radius_m, points) in yards(60).map(of_yard).chain(grids) {
        let (goal, mut field) = (points[0], field_to(points[0], 0.0));
        for &from in &points[1..] {
            let (corners, last) = follow(&mut field, terrain.walker(radius_m), from);
            let path = pathfinder.find(&terrain, from, goal, radius_m, u32::MAX);
            let (end, context) =
                (*corners.last().unwrap_or(&from), format!("{seed}: {from} to {goal}: {corners:?}"));
            assert!(corners.iter().all(|&corner| corner == snapped(corner)), "{context}");
            if path.points.is_empty() {
                let nearest = terrain.nearest_reachable(from, goal, radius_m, 1000.0).unwrap();
                let walk_m = length(end, &pathfinder.find(&terrain, end, nearest, radius_m, u32::MAX).points);
                assert!(matches!(last, Flow::Nearest | Flow::Arrived), "{context}: {last:?}");
                assert!(end.distance(goal) <= nearest.distance(goal) + walk_m / 4.0 + 1.0, "{context}");
            } else {
                assert!(last == Flow::Arrived && end.distance(goal) < 0.36, "{context}: {last:?}");
                assert!(
                    length(from, &corners) <= 1.2 * length(from, &path.points) + 2.0,
                    "{context}: {path:?}"
                );
            }
            outcomes[usize::from(path.points.is_empty())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 150), "{outcomes:?}");
}

#[test]
fn a_horde_shares_one_search_and_keeps_its_spread_until_the_gap() {
    let terrain = open_with(1000.0, base(1, CENTRE, 25.0, 25, 0.0).into_iter().filter(|it| it.id != 13));
    let (mut field, walker, gap) = (field_to(CENTRE, 2.0), terrain.walker(0.4), CENTRE - Vec2::Y * 25.0);
    let search_steps = field.lead(walker, Vec2::new(200.0, 90.0).extend(0.0), u32::MAX).1;
    for index in 0..100 {
        let from = Vec2::new(250.0 + 5.0 * index as f32, 100.0);
        let (flow, steps) = field.lead(walker, from.extend(0.0), u32::MAX);
        let Flow::Walk { to, cost_m, .. } = flow else { panic!("{flow:?}") };
        assert!(steps < search_steps / 100, "{steps} of {search_steps}");
        assert!(to.at.distance(from.extend(0.0)) > 0.9 * from.distance(gap), "{from}: {flow:?}");
        assert!((cost_m - from.distance(gap) - 23.0).abs() < 8.0, "{from}: {flow:?}");
        assert!(follow(&mut field, walker, from).0.len() <= 4);
    }
}

#[test]
fn a_horde_surrounds_a_sealed_base() {
    let terrain = open_with(1000.0, base(1, CENTRE, 10.0, 5, 0.0));
    let mut field = field_to(CENTRE, 2.0);
    for side in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
        let (corners, last) =
            follow(&mut field, terrain.walker(0.4), CENTRE + side * 200.0 + side.perp() * 30.0);
        let end = *corners.last().unwrap() - CENTRE;
        assert!(last == Flow::Nearest && end.dot(side) < 10.7 && end.length() < 12.0, "{end}");
    }
}

#[test]
fn a_search_in_small_steps_gives_the_answers_of_a_search_in_one() {
    for mut yard in yards(30) {
        let (goal, half_m) = (yard.anywhere(), yard.random.pick(&[0.0, 2.0, 10.0]));
        let (mut field, breach) = (field_to(goal, half_m), yard.random.pick(&[1.0, f32::INFINITY]));
        for round in 1..10 {
            if round % 3 == 0 {
                yard.place(round);
            }
            let (from, walker) = (
                snapped(yard.anywhere()).extend(0.0),
                yard.terrain.walker(yard.radius_m).with_breach(breach),
            );
            let expected = field_to(goal, half_m).lead(walker, from, u32::MAX).0;
            assert_ne!(expected, Flow::Pending, "{}: {from}", yard.seed);
            let is_expected = |_| {
                let (flow, steps) = field.lead(walker, from, 150);
                assert!(steps <= 150);
                flow == expected
            };
            assert!((0..1000).any(is_expected), "{}: {from}: {expected:?}", yard.seed);
        }
    }
}

#[test]
fn a_field_that_changes_on_every_tick_still_gets_to_a_distant_body_and_never_drops_it() {
    let mut terrain = open_with(1000.0, base(1, CENTRE, 10.0, 5, 0.0).into_iter().filter(|it| it.id != 3));
    let (mut field, far) = (field_to(CENTRE, 2.0), Vec2::new(500.0, 700.0).extend(0.0));
    let mut answers = Vec::new();
    for tick in 0..60 {
        let at = CENTRE + Vec2::new(5.0, (tick % 5) as f32);
        terrain.set_obstacle(fence(100, at, at + Vec2::X, 0.2));
        answers.push(matches!(field.lead(terrain.walker(0.4), far, 4000).0, Flow::Walk { .. }));
    }
    assert!(!answers[0] && answers[20] && answers.is_sorted(), "{answers:?}");
}

#[test]
fn a_body_beyond_what_a_field_holds_is_told_so() {
    let terrain = open_with(50_000.0, base(1, CENTRE, 10.0, 5, 0.0).into_iter().filter(|it| it.id != 3));
    let (flow, steps) =
        field_to(CENTRE, 2.0).lead(terrain.walker(0.4), Vec2::splat(40_000.0).extend(0.0), u32::MAX);
    assert!(flow == Flow::TooFar && steps < 1000, "{flow:?} in {steps}");
}

#[test]
fn bodies_that_stop_anywhere_and_break_what_they_are_told_to_all_arrive() {
    let mut broken_count = 0;
    for mut yard in yards(80) {
        let (goal, half_m) = (yard.free_point(0.2), yard.random.pick(&[0.0, 1.0, 6.0]));
        let (mut field, radius_m) = (field_to(goal, half_m), yard.radius_m);
        for _ in 0..4 {
            let mut at = yard.free_point(0.2).extend(0.0);
            let can_reach = yard.terrain.walker(radius_m).with_breach(1.0).can_reach(at, goal.extend(0.0));
            let last = (0..400).find_map(|_| {
                match field.lead(yard.terrain.walker(radius_m).with_breach(1.0), at, 2000).0 {
                    Flow::Pending => {}
                    Flow::Walk { to, .. } => {
                        let stop = snapped(at.lerp(to.at, yard.random.pick(&[0.2, 0.7, 1.0])).truncate());
                        assert!(
                            yard.gap_m(at.truncate(), stop, |_| true) > (radius_m - 0.15).max(0.0),
                            "{}",
                            yard.seed
                        );
                        at = stop.extend(0.0);
                    }
                    Flow::Strike(id) => {
                        let obstacle = yard.terrain.obstacle(id).unwrap();
                        assert!(
                            obstacle.health.is_some() && obstacle.distance_m(at.truncate()) < radius_m + 0.3
                        );
                        yard.remove(id);
                        broken_count += 1;
                    }
                    last => return Some(last),
                }
                None
            });
            let is_right = last == Some(Flow::Arrived) || !can_reach && last == Some(Flow::Nearest);
            assert!(is_right, "{}: {last:?} at {at}", yard.seed);
        }
    }
    assert!(broken_count > 20, "{broken_count}");
}
