//! `hills SIDE_M OUT.obj` writes a hilly level with buildings, and `OUT.queries.json` with trips across it.
//!
//! A side of 4,000 m gives a million triangles. The file is right-handed with `y` up, and x and z run from 0 to the side.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use glam::{Vec2, Vec3};
use serde_json::json;

const TERRAIN_CELL_M: f32 = 6.5;
/// Each square this wide holds one building, away from the square's edges.
const PLOT_M: f32 = 80.0;
const TRIP_PLOTS: u32 = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let [side, out] = [1, 2].map(|at| env::args().nth(at).expect("give the side in metres, and a file"));
    let (side_m, out): (f32, PathBuf) = (side.parse()?, out.into());
    let (mut obj, mut rng) = (Obj::default(), fastrand::Rng::with_seed(1));
    obj.terrain(side_m)?;
    let plots = (side_m / PLOT_M) as u32;
    writeln!(obj.text, "o buildings")?;
    for plot in 0..plots * plots {
        let plot_corner = Vec2::new((plot % plots) as f32, (plot / plots) as f32) * PLOT_M;
        obj.building(plot_corner + 10.0 + Vec2::new(rng.f32(), rng.f32()) * 45.0)?;
    }
    fs::write(&out, obj.text)?;

    let mut trip = || {
        let from = [(); 2].map(|()| rng.u32(0..plots.saturating_sub(TRIP_PLOTS).max(1)));
        let to = from.map(|plot| (plot + rng.u32(1..=TRIP_PLOTS)).min(plots - 1));
        let [from, to] = [from, to].map(|plot| Vec2::from(plot.map(|it| it as f32 * PLOT_M + 5.0)));
        let [from, to] = [from, to].map(|at| [at.x, height(at), at.y]);
        json!({ "from": from, "to": to, "reachable": true, "length": Vec3::from(from).distance(to.into()), "stable": true })
    };
    let queries = json!({
        "kind": "geometry", "up": "y", "scale": 1, "agent": { "radius": 0.4, "height": 1.8, "climb": 0.5, "slope": 48 },
        "queries": (0..200).map(|_| trip()).collect::<Vec<_>>(),
    });
    Ok(fs::write(out.with_extension("queries.json"), queries.to_string())?)
}

fn height(at: Vec2) -> f32 {
    let wave = |length_m: f32| libm::sinf(at.x / length_m) * libm::cosf(at.y / (0.8 * length_m));
    30.0 * wave(310.0) + 6.0 * wave(67.0) + 0.8 * wave(13.0)
}

#[derive(Default)]
struct Obj {
    text: String,
}

impl Obj {
    fn terrain(&mut self, side_m: f32) -> std::fmt::Result {
        let cells = (side_m / TERRAIN_CELL_M).round() as u32;
        writeln!(self.text, "o terrain")?;
        for (row, column) in (0..=cells).flat_map(|row| (0..=cells).map(move |column| (row, column))) {
            let at = Vec2::new(column as f32, row as f32) * side_m / cells as f32;
            writeln!(self.text, "v {:.3} {:.3} {:.3}", at.x, height(at), at.y)?;
        }
        for first in (0..cells).flat_map(|row| (1..=cells).map(move |column| row * (cells + 1) + column)) {
            writeln!(self.text, "f {first} {} {} {}", first + cells + 1, first + cells + 2, first + 1)?;
        }
        Ok(())
    }

    /// A room 12 m square with a doorway, and a ramp up to its flat roof.
    fn building(&mut self, corner: Vec2) -> std::fmt::Result {
        let origin = Vec3::new(corner.x, height(corner + 6.0), corner.y);
        let mut solid = |min: [f32; 3], max: [f32; 3], drop_m| {
            self.solid(origin + Vec3::from(min), origin + Vec3::from(max), drop_m)
        };
        solid([0.0, -3.0, 0.0], [12.0, 4.0, 0.4], 0.0)?;
        solid([0.0, -3.0, 0.0], [0.4, 4.0, 12.0], 0.0)?;
        solid([11.6, -3.0, 0.0], [12.0, 4.0, 12.0], 0.0)?;
        solid([0.0, -3.0, 11.6], [4.5, 4.0, 12.0], 0.0)?;
        solid([7.5, -3.0, 11.6], [12.0, 4.0, 12.0], 0.0)?;
        solid([0.0, 4.0, 0.0], [12.0, 4.3, 12.0], 0.0)?;
        solid([12.0, 4.0, 0.0], [15.0, 4.3, 3.0], 0.0)?;
        solid([12.0, 4.0, 3.0], [15.0, 4.3, 18.0], 7.0)
    }

    /// A box whose end at `max.z` is lowered by `drop_m`.
    fn solid(&mut self, min: Vec3, max: Vec3, drop_m: f32) -> std::fmt::Result {
        for bits in 0..8 {
            let Vec3 { x, y, z } = Vec3::select([bits & 1 > 0, bits & 2 > 0, bits & 4 > 0].into(), max, min);
            writeln!(self.text, "v {x:.3} {:.3} {z:.3}", if bits & 4 > 0 { y - drop_m } else { y })?;
        }
        for face in [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]] {
            let [a, b, c, d] = face.map(|corner| corner - 8);
            writeln!(self.text, "f {a} {b} {c} {d}")?;
        }
        Ok(())
    }
}
