//! An engine's own navigation mesh.

use glam::vec3;
use throng_level::{Door, Filter, Kind, Level, Settings};

use crate::support::*;

/// Two squares of 4 m that share no vertices. The second starts at `x`, and is wound the other way.
fn two_squares(x: f32) -> Level {
    let text = format!(
        "v 0 0 0\nv 0 0 4\nv 4 0 4\nv 4 0 0\nv {x} 0 0\nv {x} 0 4\nv 8 0 4\nv 8 0 0\nf 1/1/1 2/2/2 3/3/3 4/4/4\nf 8 7 6 5"
    );
    let doors =
        vec![Door { name: "bars".into(), bounds: solid([5.0, 0.0, 0.0], [5.1, 4.0, 2.0]), open: true }];
    bake(&obj(&text, Kind::Navmesh).unwrap(), &Settings { doors, ..Settings::default() })
}

#[test]
fn near_vertices_are_welded_and_the_mesh_is_walkable_to_its_edge() {
    let (from, to) = (vec3(0.0, 0.0, 0.0), vec3(8.0, 4.0, 0.0));
    assert!(two_squares(4.0009).walker(3.0, Filter::OPEN).can_walk(from, to));
    assert!(!two_squares(4.05).walker(0.4, Filter::OPEN).can_reach(from, to));
}

#[test]
fn a_door_cuts_the_mesh_and_the_mesh_stops_sight() {
    let level = two_squares(4.0);
    let walk = level.walker(0.4, SHUT).walk(vec3(1.0, 2.0, 0.0), vec3(7.0, 2.0, 0.0).truncate());
    assert!(!walk.arrived && (walk.end.x - 4.6).abs() < 0.01, "{walk:?}");
    assert!(!level.sees(vec3(1.0, 2.0, 1.0), vec3(1.0, 2.0, -1.0)));
}

#[test]
fn t_junctions_and_upright_triangles_are_crossed() {
    let junction = "v 0 0 0\nv 0 0 4\nv 4 0 4\nv 4 0 0\nv 4 0.1 1\nv 4 0.1 3\nv 8 0 2\nf 1 2 3 4\nf 5 6 7";
    let step = "v 0 0 0\nv 0 0 4\nv 4 0 4\nv 4 0 0\nv 4 2 0\nv 4 2 4\nv 8 2 2\nf 1 2 3 4\nf 4 3 6 5\nf 5 6 7";
    for (text, z) in [(junction, 0.0), (step, 2.0)] {
        let level = bake(&obj(text, Kind::Navmesh).unwrap(), &Settings::default());
        let (walker, from, to) = (level.walker(0.4, Filter::OPEN), vec3(1.0, 2.0, 0.0), vec3(7.0, 2.0, z));
        assert!(walker.can_reach(from, to) && walker.can_walk(from, to), "{text}");
    }
}

#[test]
fn thousands_of_triangles_in_one_place_are_refused() {
    let fan: String = (1..=4000).map(|n| format!("v {} 0 9\nf 1 2 -1\n", n as f32 / 100.0)).collect();
    let source = obj(&format!("v 0 0 0\nv 9 0 0\n{fan}"), Kind::Navmesh).unwrap();
    assert_refused(Level::bake(&source, &Settings::default(), &|_, _| {}), "too m");
}
