//! Fuzzes the level loaders. The input is an OBJ, glTF, GLB or Detour file.
//!
//! Triangles are taken as a navigation mesh, because baking geometry is too slow to fuzz.

use throng_level::{
    Axes, Box3, Door, Filter, Format, Kind, Level, Link, Outcome, Pathfinder, Settings, Source, Surface,
};
use throng_spatial::{Engine, Vec3};

pub fn check(input: &[u8]) -> bool {
    let Some(level) = load(input) else { return false };
    query(&level);
    let decoded = Level::decode(&level.encode()).expect("a level can be read again");
    assert_eq!((decoded.vertices(), decoded.links()), (level.vertices(), level.links()));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    crate::read_each("fuzz/seeds/levels")
}

pub(crate) fn load(input: &[u8]) -> Option<Level> {
    let format = Format::of(if input.starts_with(b"{") { "a.gltf" } else { "a.obj" }, input)?;
    let axes = Axes::usual(Engine::Godot, format);
    let source =
        Source::read(input, format, Kind::Navmesh, axes, &mut |_| Err("no such file".into())).ok()?;
    let across = |x: f32| Box3::between(Vec3::new(x, 1.0, -1.0), Vec3::new(x + 1.0, 3.0, 2.0));
    let settings = Settings {
        links: vec![Link {
            from: Vec3::ONE,
            to: Vec3::new(7.0, 3.0, 0.0),
            both_ways: false,
            action: "jump".into(),
        }],
        surfaces: vec![Surface { name: "road".into(), boxes: vec![across(1.0)], parts: vec!["road".into()] }],
        doors: vec![Door { name: "gate".into(), bounds: across(3.0), open: false }],
        ..Settings::default()
    };
    Level::bake(&source, &settings, &|_, _| {}).ok()
}

/// Asks every kind of question between a few of the level's corners.
pub(crate) fn query(level: &Level) {
    let mut pathfinder = Pathfinder::default();
    for filter in [Filter::OPEN, Filter { shut: &[true], costs: &[f32::INFINITY], links: false }] {
        let walker = level.walker(0.4, filter);
        assert!(walker.polygons().all(|polygon| polygon.corners.len() >= 3));
        let corners = walker.polygons().map(|polygon| polygon.corners[0]).take(4);
        let points: Vec<Vec3> =
            corners.chain(walker.islands().iter().map(|island| island.point).take(2)).collect();
        for (&from, &to) in points.iter().flat_map(|from| points.iter().map(move |to| (from, to))) {
            let path = pathfinder.find(walker, from, to, u32::MAX);
            assert_eq!(
                path.outcome,
                if walker.can_reach(from, to) { Outcome::Complete } else { Outcome::None }
            );
            let towards = to.truncate();
            let ends = [
                walker.walk(from, towards).end,
                walker.slide(from, towards),
                walker.next_slope_change(from, towards),
            ];
            let found = walker.floor(to).into_iter().chain(walker.nearest_reachable(from, to, 50.0));
            assert!(
                path.corners.iter().map(|corner| corner.at).chain(ends).chain(found).all(Vec3::is_finite)
            );
            assert_eq!(level.sees(from, to), level.sees(to, from));
        }
    }
}
