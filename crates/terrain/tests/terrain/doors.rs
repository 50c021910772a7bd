//! Opening and shutting doors.

use throng_spatial::Vec2;
use throng_terrain::{Cell, Grid, Outcome, Pathfinder, Terrain};

use crate::reference::drawn;

const WEST: Vec2 = Vec2::new(0.5, 0.5);
const EAST: Vec2 = Vec2::new(4.5, 0.5);

fn two_rooms() -> Terrain {
    drawn(&["..#..", "..A..", "..#.."], 1.0)
}

#[test]
fn a_door_moves_in_one_clone_alone() {
    let shut = two_rooms();
    let mut open = shut.clone();
    let door = open.find_door("a").unwrap();
    assert!(!open.can_reach(WEST, EAST, 0.4));
    assert!(!open.set_door(door, false) && open.set_door(door, true) && !open.set_door(door + 1, true));
    assert_eq!((shut.revision(), open.revision()), (0, 1));
    for (terrain, is_open) in [(&open, true), (&shut, false)] {
        assert_eq!(terrain.is_open(door), is_open);
        assert_eq!(terrain.can_reach(WEST, EAST, 0.4), is_open);
        assert_eq!(terrain.sees(WEST.with_y(1.5).extend(0.0), EAST.with_y(1.5).extend(0.0)), is_open);
    }
    assert_eq!(open.find_door("b"), None);
}

#[test]
fn agent_caught_in_a_door_gets_out_on_either_side() {
    let terrain = two_rooms();
    for x in [2.0, 2.25, 2.5, 2.9375] {
        let caught = Vec2::new(x, 1.5);
        for goal in [WEST, EAST] {
            let path = Pathfinder::default().find(&terrain, caught, goal, 0.4, 1000);
            assert_eq!((path.outcome, path.points.last()), (Outcome::Complete, Some(&goal)));
            let goal = goal.with_y(1.5);
            let end = (0..40).fold(caught, |at, _| terrain.slide(at, at.move_towards(goal, 0.1), 0.4));
            assert_eq!(end, goal);
        }
    }
}

#[test]
fn agent_that_a_shutting_door_only_brushed_stays_on_its_side() {
    let (terrain, brushed) = (two_rooms(), Vec2::new(1.875, 1.5));
    assert!(terrain.can_reach(brushed, WEST, 0.4) && !terrain.can_reach(brushed, EAST, 0.4));
    assert_eq!(terrain.slide(brushed, EAST.with_y(1.5), 0.4), brushed);
}

#[test]
fn the_fingerprint_follows_the_grid_and_not_the_doors_that_moved() {
    let mut terrain = two_rooms();
    terrain.set_door(0, true);
    assert_eq!(terrain.fingerprint(), 15_657_361_435_246_796_768, "logs hold it, so it may never change");
    let changes: [fn(&mut Grid); 6] = [
        |grid| grid.cells[14] = Cell::Screen,
        |grid| grid.cell_m = 2.0,
        |grid| (grid.width, grid.height) = (3, 5),
        |grid| grid.heights = vec![0.0; 15],
        |grid| grid.doors[0].name = "B".into(),
        |grid| grid.doors[0].open = true,
    ];
    for change in changes {
        let mut grid = terrain.grid().unwrap().clone();
        change(&mut grid);
        assert_ne!(Terrain::new(grid).fingerprint(), terrain.fingerprint());
    }
}
