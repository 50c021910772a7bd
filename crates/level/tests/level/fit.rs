//! Telling why spawns miss a level.

use glam::{Vec3, vec3};
use throng_level::{Axes, Format, Kind, Misfit, Settings};
use throng_spatial::Engine;

use crate::support::*;

const SPAWNS: [Vec3; 5] = [WEST, EAST, UPSTAIRS, PLATFORM, vec3(3.0, 3.0, 0.0)];

#[test]
fn a_level_read_with_the_wrong_axes_or_unit_is_told_the_right_ones() {
    let named = |text| Axes::named(Engine::Godot, Format::Obj, text).unwrap();
    for (written, problem) in [
        (named("-x y z"), Misfit::Mirrored),
        (named("-x y -z"), Misfit::Turned),
        (named("x -y z"), Misfit::UpsideDown),
        (named("x z y"), Misfit::OnItsSide),
        (y_up().with_unit(0.1), Misfit::Units),
    ] {
        let source = obj(&export(yard(), written, true), Kind::Geometry).unwrap();
        let level = bake(
            &source,
            &Settings { cell_m: Some(written.unit_m().recip().min(5.0) * 0.2), ..Settings::default() },
        );
        let fit = level.better_fit(y_up(), &SPAWNS).unwrap_or_else(|| panic!("{problem:?}"));
        assert_eq!((fit.problem, fit.axes, fit.spawns_on_ground), (problem, written, SPAWNS.len()));
    }
}

#[test]
fn a_few_stray_spawns_do_not_blame_the_level() {
    assert_eq!(yard().better_fit(y_up(), &SPAWNS), None);
    assert_eq!(yard().better_fit(y_up(), &[WEST, EAST, UPSTAIRS, vec3(40.0, 5.0, 0.0)]), None);
    assert_eq!(yard().better_fit(y_up(), &[]), None);
}
