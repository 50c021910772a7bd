//! Doors, obstacles and flow fields on a 3D level.

use std::sync::{Arc, LazyLock};

use glam::vec3;
use throng_level::{Box3, Door, Level, Link, Settings};
use throng_spatial::{Area, Obstacle, Rect, Vec3};
use throng_terrain::{Flow, FlowField, Outcome, Pathfinder, Terrain, Walker};

const WEST: Vec3 = vec3(3.0, 5.0, 0.0);
const EAST: Vec3 = vec3(17.0, 5.0, 0.0);
const LOFT: Vec3 = vec3(27.0, 5.0, 3.0);

/// A hall of 30 by 10 m, with an open door across it at x = 10, and a ladder to a loft at its east end.
fn hall() -> Terrain {
    static HALL: LazyLock<Arc<Level>> = LazyLock::new(|| {
        let solid = |min: [f32; 3], max: [f32; 3]| Box3::between(min.into(), max.into());
        let door =
            Door { name: "gate".into(), bounds: solid([10.0, 0.0, 0.0], [10.4, 10.0, 2.5]), open: true };
        let (from, to) = (vec3(23.2, 8.0, 0.0), vec3(24.8, 8.0, 3.0));
        let links = vec![Link { from, to, both_ways: true, action: "climb".into() }];
        let boxes = [solid([0.0, 0.0, -0.5], [30.0, 10.0, 0.0]), solid([24.0, 0.0, 2.75], [30.0, 10.0, 3.0])];
        Arc::new(
            Level::from_boxes(&boxes, &Settings { doors: vec![door], links, ..Settings::default() }).unwrap(),
        )
    });
    Terrain::from_level(HALL.clone())
}

/// A wall in the place of the door, between two values of y.
fn wall(id: u64, from_y: f32, to_y: f32) -> Obstacle {
    let rect = Rect::new([10.0, from_y].into(), [10.4, to_y].into());
    Obstacle { low_m: 0.0, high_m: 2.5, ..Obstacle::filling(id, rect) }
}

fn field(at: Vec3) -> FlowField {
    FlowField::new(Area { rect: Rect::around(at.truncate(), 1.0), low_m: at.z, high_m: at.z })
}

/// Follows a field, with few steps for each call, until it says to stop.
fn follow(field: &mut FlowField, walker: Walker, mut at: Vec3) -> (Flow, Vec3) {
    for _ in 0..200 {
        match field.lead(walker, at, 5) {
            (_, 6..) => panic!("too many steps"),
            (Flow::Pending, _) => {}
            (Flow::Walk { to, .. }, _) => {
                assert!(to.link.is_some() || walker.can_walk(at, to.at), "{at} {to:?}");
                at = (to.at * 16.0).round() / 16.0;
            }
            (flow, _) => return (flow, at),
        }
    }
    panic!("still on the way at {at}");
}

#[test]
fn a_shut_door_and_an_obstacle_of_its_size_stop_the_same_rays_and_walks() {
    let (open, mut shut, mut walled) = (hall(), hall(), hall());
    shut.set_door(0, false);
    walled.set_obstacle(wall(1, 0.0, 10.0));
    let answers = |terrain: &Terrain| {
        let sees = [1.0, 4.0].map(|z| terrain.sees(WEST.with_z(z), EAST.with_z(z)));
        let ray_end = terrain.ray_end(WEST.with_z(1.0), EAST.with_z(1.0));
        let walk_end = terrain.walker(0.4).walk_towards(WEST, EAST.truncate());
        (
            sees,
            [ray_end, walk_end].map(|end| (end.x * 100.0).round()),
            terrain.walker(0.4).can_reach(WEST, EAST),
        )
    };
    assert_eq!(answers(&open), ([true, true], [1700.0, 1700.0], true));
    assert_eq!(answers(&shut), ([false, true], [985.0, 960.0], false));
    assert_eq!(answers(&walled), answers(&shut));
}

#[test]
fn an_obstacle_on_a_level_leaves_other_clones_alone_and_can_be_moved() {
    let mut terrain = hall();
    terrain.set_obstacle(wall(1, 0.0, 10.0));
    let before = terrain.clone();
    terrain.set_obstacle(wall(1, 0.0, 8.0));
    assert_eq!([&before, &terrain].map(|it| it.walker(0.4).can_reach(WEST, EAST)), [false, true]);
    assert!(!terrain.walker(0.4).can_walk(WEST, EAST));
    terrain.remove_obstacle(1);
    assert!(terrain.walker(0.4).can_walk(WEST, EAST));
}

#[test]
fn a_breacher_on_a_level_follows_the_health_of_the_walls() {
    let (mut terrain, mut field) = (hall(), field(EAST));
    for (healths, weakest) in [([100.0, 400.0], 1), ([100.0, 20.0], 2)] {
        terrain.set_obstacle(wall(1, 0.0, 5.0).with_health(healths[0]));
        terrain.set_obstacle(wall(2, 5.0, 10.0).with_health(healths[1]));
        let walker = terrain.walker(0.4).with_breach(0.5);
        assert!(walker.can_reach(WEST, EAST) && walker.can_return(WEST, EAST));
        let path = walker.find_path(&mut Pathfinder::default(), WEST, EAST, 1000);
        assert_eq!(path.outcome, Outcome::Breach(weakest));
        // With few steps, the search from before the change would still answer.
        field.lead(walker, WEST, u32::MAX);
        assert_eq!(follow(&mut field, walker, WEST).0, Flow::Strike(weakest));
    }
    terrain.remove_obstacle(2);
    assert_eq!(follow(&mut field, terrain.walker(0.4).with_breach(0.5), WEST).0, Flow::Arrived);
}

#[test]
fn a_field_waits_at_a_sealed_goal_and_leads_up_a_ladder_once_it_opens() {
    let (mut terrain, mut field) = (hall(), field(LOFT));
    terrain.set_obstacle(wall(1, 0.0, 10.0));
    let (flow, at) = follow(&mut field, terrain.walker(0.4), WEST);
    assert!(flow == Flow::Nearest && at.distance(vec3(9.6, 5.0, 0.0)) < 0.6, "{flow:?} {at}");
    terrain.remove_obstacle(1);
    let (flow, at) = follow(&mut field, terrain.walker(0.4), at);
    assert!(flow == Flow::Arrived && at.distance(LOFT) < 1.5, "{flow:?} {at}");
}

#[test]
fn a_field_on_a_level_survives_goals_and_places_that_make_no_sense() {
    let mut terrain = hall();
    terrain.set_obstacle(wall(1, 0.0, 10.0).with_health(1e9));
    let points = [WEST, EAST, Vec3::NAN, Vec3::INFINITY, Vec3::splat(-1e30), vec3(500.0, 5.0, 0.0)];
    for (goal, from) in points.into_iter().flat_map(|goal| points.map(|from| (goal, from))) {
        let (flow, _) = field(goal).lead(terrain.walker(0.4).with_breach(f32::MAX), from, u32::MAX);
        assert_ne!(flow, Flow::Pending, "{goal} {from}");
    }
}
