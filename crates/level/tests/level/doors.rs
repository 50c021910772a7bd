//! Doors that touch or overlap.

use glam::vec3;
use throng_level::{Door, Filter, Level, LevelError, Settings};

use crate::support::*;

/// A floor, and doors across it at x = 5 that each span a range of y.
fn floor_with_doors(spans: &[[f32; 2]]) -> Result<Level, LevelError> {
    let door = |&[from, to]: &[f32; 2]| Door {
        name: "leaf".into(),
        bounds: solid([5.0, from, 0.0], [5.2, to, 2.5]),
        open: true,
    };
    let settings = Settings { doors: spans.iter().map(door).collect(), ..Settings::default() };
    Level::decode(&Level::from_boxes(&[solid([0.0, 0.0, -0.5], [10.0, 6.0, 0.0])], &settings)?.encode())
}

#[test]
fn a_shut_door_stops_bodies_though_an_open_door_overlaps_it() {
    let level = floor_with_doors(&[[0.0, 6.0]; 3]).unwrap();
    let (from, to) = (vec3(2.0, 3.0, 0.0), vec3(8.0, 3.0, 0.0));
    for shut in [[false; 3], [true, false, false], [false, true, false], [false, false, true]] {
        let (walker, is_open) =
            (level.walker(0.4, Filter { shut: &shut, ..Filter::OPEN }), shut == [false; 3]);
        assert_eq!([walker.can_reach(from, to), walker.can_walk(from, to)], [is_open; 2], "{shut:?}");
    }
    assert_refused(floor_with_doors(&[[0.0, 6.0]; 65]), "over 64 doors");
}

#[test]
fn each_leaf_of_a_double_door_opens_only_its_own_side() {
    let level = floor_with_doors(&[[0.0, 3.0], [3.0, 6.0]]).unwrap();
    for shut in [[false, false], [true, false], [false, true], [true, true]] {
        let walker = level.walker(0.4, Filter { shut: &shut, ..Filter::OPEN });
        let passes = [1.5, 2.8, 3.2, 4.5].map(|y| walker.can_walk(vec3(2.0, y, 0.0), vec3(8.0, y, 0.0)));
        let are_both_open = shut == [false; 2];
        assert_eq!(passes, [!shut[0], are_both_open, are_both_open, !shut[1]], "{shut:?}");
    }
    for (y, leaf) in [(2.8, 0), (3.2, 1)] {
        let mut polygons = level.walker(0.4, Filter::OPEN).polygons();
        let holds = |corners: &[glam::Vec3]| {
            let mut edges = corners.iter().zip(corners.iter().cycle().skip(1));
            edges.all(|(&start, &end)| (end - start).cross(vec3(5.1, y, 0.0) - start).z >= 0.0)
        };
        assert_eq!(polygons.find(|it| holds(it.corners)).unwrap().doors, [leaf, 1 - leaf]);
    }
}
