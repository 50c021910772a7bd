//! Cuts polygons along the sides of doors and surfaces, so that each polygon is wholly inside or outside each box.

use glam::Vec3;

use crate::blocking::blocked_heights;
use crate::error::{Result, ensure};
use crate::geometry::{Box3, edges, quantized};
use crate::limits::{MAX_OVERLAPPING_DOORS, MAX_POLYGONS};
use crate::mesh::index::BoxIndex;
use crate::mesh::outline::{MAX_CORNERS, Outline, Outlines};
use crate::settings::Settings;

/// A corner this near the side of a box counts as on it, which avoids slivers.
const ON_SIDE_M: f32 = 0.02;
/// A surface's box covers ground this far above or below it.
const HEIGHT_MARGIN_M: f32 = 0.3;

#[derive(Clone, Copy)]
enum Mark {
    Surface(u8),
    /// A door's box, grown by the body's radius.
    Door(u16),
    /// A door's own box. Where doors overlap, this door is put first, for game servers that are told only one door.
    FirstDoor(u16),
}

pub(super) fn mark_boxes(outlines: &mut Outlines, settings: &Settings, radius_m: f32) -> Result<()> {
    let surfaces = (0..).zip(&settings.surfaces).flat_map(|(number, surface)| {
        surface.boxes.iter().map(move |bounds| (Mark::Surface(number), bounds.grown(0.0, HEIGHT_MARGIN_M)))
    });
    let doors = (0..)
        .zip(&settings.doors)
        .map(|(number, door)| (Mark::Door(number), blocked_by(door.bounds, radius_m)));
    let first_doors = (0..)
        .zip(&settings.doors)
        .map(|(number, door)| (Mark::FirstDoor(number), blocked_by(door.bounds, 0.0)));
    let (marks, boxes): (Vec<Mark>, Vec<Box3>) = surfaces.chain(doors).chain(first_doors).unzip();
    if marks.is_empty() {
        return Ok(());
    }
    let index = BoxIndex::new(boxes);
    let mut result = Vec::with_capacity(outlines.polygons.len());
    for (outline, bounds) in outlines.polygons.iter().zip(outlines.bounds()) {
        let mut touching = Vec::new();
        index.each_overlapping(bounds, |item| touching.push(item));
        touching.sort_unstable();
        let first = result.len();
        result.push(outline.clone());
        for item in touching {
            let mark = marks[item as usize];
            for piece in first..result.len() {
                if matches!(mark, Mark::FirstDoor(_)) && result[piece].doors.len() < 2 {
                    continue;
                }
                let Some((mut inside, outside)) = clip(outlines, &result[piece], index.bounds(item)) else {
                    continue;
                };
                match mark {
                    Mark::Surface(surface) => inside.surface = inside.surface.max(Some(surface)),
                    Mark::Door(door) => {
                        ensure!(
                            inside.doors.len() < MAX_OVERLAPPING_DOORS,
                            "over {MAX_OVERLAPPING_DOORS} doors, which is the limit, lie within {radius_m} m of one \
                             point at the door `{}`",
                            settings.doors[usize::from(door)].name
                        );
                        inside.doors.push(door);
                    }
                    Mark::FirstDoor(door) => inside.doors.sort_by_key(|&it| it != door),
                }
                result[piece] = inside;
                result.extend(outside);
            }
            ensure!(
                result.len() <= MAX_POLYGONS,
                "doors and surfaces cut the mesh into over {MAX_POLYGONS} polygons"
            );
        }
    }
    outlines.polygons = result;
    Ok(())
}

/// The box in which a body's feet cannot be while the door is shut. It leaves out a floor on top of the door.
fn blocked_by(door: Box3, radius_m: f32) -> Box3 {
    let Box3 { min, max } = door.grown(radius_m.max(2.0 * ON_SIDE_M), 0.0);
    let heights = blocked_heights(min.z, max.z);
    Box3 { min: min.with_z(*heights.start()), max: max.with_z(*heights.end()) }
}

/// The part of a polygon that is inside a box, if any, and the parts that are outside.
fn clip(outlines: &Outlines, outline: &Outline, bounds: Box3) -> Option<(Outline, Vec<Outline>)> {
    if !Box3::around(outline.corners.iter().copied()).grown(0.0, f32::INFINITY).overlaps(bounds) {
        return None;
    }
    let (mut inside, mut outside) = (outline.clone(), Vec::new());
    for (axis, side, outwards) in
        [(0, bounds.min.x, -1.0), (0, bounds.max.x, 1.0), (1, bounds.min.y, -1.0), (1, bounds.max.y, 1.0)]
    {
        let beyond = |corner: Vec3| (corner[axis] - side) * outwards;
        if inside.corners.iter().any(|&corner| beyond(corner) > ON_SIDE_M) {
            if !inside.corners.iter().any(|&corner| beyond(corner) < -ON_SIDE_M) {
                return None;
            }
            outside.push(part(outlines, &inside, beyond, 1.0)?);
            inside = part(outlines, &inside, beyond, -1.0)?;
        }
    }
    let centre = inside.centre();
    let centre = centre.with_z(outlines.height(&inside, centre.truncate()));
    Box3::around(inside.corners.iter().copied().chain([centre])).overlaps(bounds).then_some((inside, outside))
}

/// The part of a polygon in which `beyond` has the given sign.
fn part(outlines: &Outlines, outline: &Outline, beyond: impl Fn(Vec3) -> f32, sign: f32) -> Option<Outline> {
    let mut part =
        Outline { corners: Default::default(), walls: 0, doors: outline.doors.clone(), ..*outline };
    let mut walls = 0_u64;
    let mut push = |corner: Vec3, is_wall: bool| {
        walls |= u64::from(is_wall) << part.corners.len();
        part.corners.push(corner);
    };
    for (edge, (start, end)) in edges(&outline.corners).enumerate() {
        let depths = [start, end].map(|corner| beyond(corner) * sign);
        let [is_start_out, is_end_out] = depths.map(|depth| depth < -ON_SIDE_M);
        let [is_start_in, is_end_in] = depths.map(|depth| depth > ON_SIDE_M);
        if !is_start_out {
            push(start, outline.is_wall(edge) && (is_start_in || !is_end_out));
        }
        if (is_start_in && is_end_out) || (is_start_out && is_end_in) {
            let crossing = (start + (end - start) * (depths[0] / (depths[0] - depths[1]))).truncate();
            push(
                quantized(crossing.extend(outlines.height(outline, crossing))),
                outline.is_wall(edge) && is_end_in,
            );
        }
    }
    part.walls = walls as u16;
    (3..=MAX_CORNERS).contains(&part.corners.len()).then_some(part)
}
