//! `throng map info` on a 3D level. Points are given as the engine's editor shows them.

use serde_json::{Value, json};
use throng_level::{Filter, Island, Level};
use throng_spatial::{Engine, Vec3};

use super::Loaded;
use super::info::{joined, print_lines};
use crate::commands::{counted, print, thousands};

/// The text lists only this many islands, parts and spawns. The JSON lists them all.
const MAX_LISTED: usize = 8;

/// The navigation mesh for one size of body.
struct MeshFacts {
    radius_m: f32,
    polygons: usize,
    /// The area of each floor, from the lowest.
    floors_m2: Vec<f32>,
    islands: Vec<Island>,
}

pub(super) fn level_info(
    loaded: &Loaded,
    level: &Level,
    engine: Engine,
    as_json: bool,
) -> anyhow::Result<()> {
    let point = |native: Vec3| rounded(engine.from_native(native));
    let (min, max) = engine.box_from_native(level.bounds().min, level.bounds().max);
    let meshes: Vec<MeshFacts> =
        level.sizes().iter().map(|size| MeshFacts::of(level, size.radius_m)).collect();
    let doors: Vec<String> = level.doors().iter().map(|door| door.name.clone()).collect();
    let (parts, areas, off_mesh) = match loaded {
        Loaded::World(world, index) => {
            let areas = world.rules.maps[*index].areas.iter().map(|(name, _)| name.clone());
            (Vec::new(), areas.collect(), world.spawns_off_mesh(*index))
        }
        Loaded::Level(_, _, parts) => (parts.clone(), Vec::new(), Vec::new()),
        Loaded::File(_) => Default::default(),
    };
    if as_json {
        let off_mesh: Vec<Value> =
            off_mesh.iter().map(|it| json!({ "spawner": it.spawner, "at": point(it.at) })).collect();
        return print(json!({
            "engine": engine.name(), "min": rounded(min), "max": rounded(max), "triangles": level.triangle_count(),
            "meshes": meshes.iter().map(|mesh| mesh.json(engine)).collect::<Vec<_>>(), "links": level.links().len(),
            "surfaces": level.surfaces(), "doors": doors, "parts": parts, "areas": areas, "spawns_off_mesh": off_mesh,
        }));
    }
    let size = level.bounds().size();
    let extent = format!("{:.1} by {:.1} m, and {:.1} m high", size.x, size.y, size.z);
    let mut lines = vec![
        ("Size", format!("{extent}, from {:?} to {:?}", rounded(min), rounded(max))),
        ("Triangles", thousands(level.triangle_count() as u64)),
    ];
    for MeshFacts { radius_m, polygons, floors_m2, islands } in &meshes {
        let area = |m2: f32| format!("{} m²", thousands(m2.round() as u64));
        let (polygons, island_count) =
            (counted(*polygons as u64, "polygon"), counted(islands.len() as u64, "island"));
        lines.extend([
            ("Mesh", format!("{polygons} in {island_count}, for a radius of {radius_m} m")),
            ("Floors", format!("{}, from the lowest", listed(floors_m2.iter().map(|&m2| area(m2))))),
            (
                "Islands",
                listed(islands.iter().map(|it| format!("{} at {:?}", area(it.area_m2), point(it.point)))),
            ),
        ]);
    }
    lines.extend([
        (
            "Links",
            Some(level.links().len()).filter(|&count| count > 0).map(|it| it.to_string()).unwrap_or_default(),
        ),
        ("Surfaces", joined(level.surfaces().to_vec())),
        ("Doors", joined(doors)),
        ("Parts", listed(parts.into_iter())),
        ("Areas", joined(areas)),
        ("Off mesh", listed(off_mesh.iter().map(|it| format!("{} at {:?}", it.spawner, point(it.at))))),
    ]);
    print_lines(&lines)
}

impl MeshFacts {
    fn of(level: &Level, radius_m: f32) -> MeshFacts {
        let walker = level.walker(radius_m, Filter::OPEN);
        let mut facts = MeshFacts { radius_m, polygons: 0, floors_m2: Vec::new(), islands: walker.islands() };
        for polygon in walker.polygons() {
            facts.polygons += 1;
            facts.floors_m2.resize(facts.floors_m2.len().max(polygon.floor + 1), 0.0);
            facts.floors_m2[polygon.floor] += polygon.area_m2();
        }
        facts
    }

    fn json(&self, engine: Engine) -> Value {
        let island = |it: &Island| json!({ "area_m2": it.area_m2, "floors": it.floors, "point": rounded(engine.from_native(it.point)) });
        let islands: Vec<Value> = self.islands.iter().map(island).collect();
        json!({ "radius_m": self.radius_m, "polygons": self.polygons, "floors_m2": self.floors_m2, "islands": islands })
    }
}

/// To two decimals. Adding zero turns -0 into 0.
fn rounded(point: Vec3) -> [f64; 3] {
    point.to_array().map(|it| (f64::from(it) * 100.0).round() / 100.0 + 0.0)
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MAX_LISTED);
    joined(items.take(MAX_LISTED).chain((more > 0).then(|| format!("and {} more", thousands(more as u64)))))
}
