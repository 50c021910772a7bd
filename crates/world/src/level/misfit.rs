//! Tells the author that a level is upside down, mirrored, in the wrong units or in pieces, and how to mend it.

use std::collections::BTreeSet;

use throng_level::{Filter, Fit, Kind, Level, Misfit};
use throng_spatial::Vec3;

use super::keys::WrittenLevel;
use crate::Files;
use crate::coordinates::Coordinates;
use crate::syntax::Value;

/// At most this many markers are tried with other axes and units.
const MAX_MARKERS: usize = 256;
/// A level whose largest piece has less than this share of the ground is in pieces, if NPCs are on several of them.
const LARGEST_PIECE: f32 = 0.6;
/// The same wherever the NPCs are. Roofs are pieces too, so a sound level may have many.
const LARGEST_PIECE_ALWAYS: f32 = 0.2;
/// A level looks upside down if this share of its ground is within `TOP_M` of its top, with `HANGING_M` below.
const GROUND_AT_TOP: f32 = 0.75;
const TOP_M: f32 = 0.6;
const HANGING_M: f32 = 3.0;

/// A point that the world file puts on the ground: a spawner, a waypoint or a link's end.
#[derive(Clone, Copy)]
pub struct Marker {
    pub at: Vec3,
    /// The point of the mesh that the marker stands on.
    pub found: Option<Vec3>,
}

/// Reports other axes or another unit that would put the markers on the ground.
pub fn report_misfit(
    written: &WrittenLevel,
    level: &Level,
    markers: &[Marker],
    files: &Files,
    report: fn(Value, String),
) {
    let Ok(axes) = written.format(files).map(|format| written.axes_for(format)) else { return };
    let tried: Vec<_> = markers.iter().step_by(1 + markers.len() / MAX_MARKERS).collect();
    let (count, off) = (tried.len(), tried.iter().filter(|it| it.found.is_none()).count());
    let points: Vec<_> = tried.iter().map(|it| it.at).collect();
    // The middle of a spawner's box need not be on the ground, so a good fit may leave a few markers off.
    let is_convincing = |fit: &Fit| 2 * (count - fit.spawns_on_ground) < off;
    match (off > 0).then(|| level.better_fit(axes, &points)).flatten().filter(is_convincing) {
        Some(fit) => {
            let problem = match fit.problem {
                Misfit::UpsideDown => "upside down",
                Misfit::OnItsSide => "on its side",
                Misfit::Mirrored => "mirrored",
                Misfit::Turned => "turned",
                Misfit::Units => "in the wrong units",
            };
            let [before, after] = [axes, fit.axes].map(|it| it.text(written.engine));
            let keys = [
                (before != after).then(|| format!("axes: {after}")),
                (axes.unit_m() != fit.axes.unit_m()).then(|| format!("unit: {}m", fit.axes.unit_m())),
            ];
            let keys = keys.into_iter().flatten().collect::<Vec<_>>().join(", ");
            report(
                written.file,
                format!(
                    "the level seems to be {problem}: {off} of the {count} points that are placed on it are off the \
                     ground. With these keys, {} would be on it: `level: {{ file: {}, {keys} }}`",
                    fit.spawns_on_ground, written.path
                ),
            );
        }
        None if written.axes.is_none() && written.kind == Kind::Geometry && hangs_from_its_ground(level) => {
            written.file.warn(format!(
                "the level may be upside down: most of its ground is at its very top. Change the sign of the up axis \
                 in `axes: {}`, or write that key as it is if the level is right",
                axes.text(written.engine)
            ));
        }
        None => {}
    }
}

fn hangs_from_its_ground(level: &Level) -> bool {
    let (bounds, (mut at_top_m2, mut all_m2)) = (level.bounds(), (0.0, 0.0));
    for polygon in level.walker(0.0, Filter::OPEN).polygons() {
        let edges =
            polygon.corners.windows(2).map(|edge| [edge[0], edge[1]].map(|it| it - polygon.corners[0]));
        let area_m2 = edges.map(|[a, b]| a.cross(b).z).sum::<f32>().abs() / 2.0;
        all_m2 += area_m2;
        at_top_m2 += if polygon.corners.iter().all(|it| it.z > bounds.max.z - TOP_M) { area_m2 } else { 0.0 };
    }
    bounds.max.z - bounds.min.z > HANGING_M && at_top_m2 > GROUND_AT_TOP * all_m2
}

pub fn warn_of_pieces(written: &WrittenLevel, level: &Level, markers: &[Marker], coordinates: Coordinates) {
    let walker = level.walker(0.0, Filter::OPEN);
    let islands = walker.islands();
    let [largest, second, ..] = &islands[..] else { return };
    let share = largest.area_m2 / islands.iter().map(|it| it.area_m2).sum::<f32>();
    let in_use = || markers.iter().filter_map(|it| walker.island(it.found?)).collect::<BTreeSet<_>>();
    if share < LARGEST_PIECE_ALWAYS || share < LARGEST_PIECE && in_use().len() > 1 {
        let [first, second] = [largest, second].map(|it| coordinates.write((it.point * 10.0).round() / 10.0));
        let remedy = match written.kind {
            Kind::Geometry => "close the gaps, raise `step` or `slope`",
            Kind::Navmesh => "make neighbouring polygons share their edges",
        };
        written.file.warn(format!(
            "the level is in {} pieces, and the largest has only {:.0}% of the ground. No way leads from {first} to \
             {second}, for example. To join pieces, {remedy}, or add `links`. `throng map picture` shows them",
            islands.len(),
            100.0 * share
        ));
    }
}
