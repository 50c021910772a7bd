//! Finds where polygons meet. One rule joins the tiles of a bake, the pieces of a cut and T-junctions.

use glam::Vec3;

use super::index::BoxIndex;
use super::outline::{Outline, Outlines};
use super::{Crossing, Portal};
use crate::error::{Result, ensure};
use crate::geometry::{Box3, edges};

/// Edges that are this near the same line lie along each other.
const GAP_M: f32 = 0.01;
/// Edges must share this much of their length, or half of the shorter edge.
const MIN_OVERLAP_M: f32 = 0.02;

type Edge = (Vec3, Vec3);

/// Every portal with the polygon that it leads out of.
pub(super) fn portals(outlines: &Outlines, index: &BoxIndex) -> Result<Vec<(u32, Portal)>> {
    let count = outlines.polygons.len();
    index.check_crowding()?;
    let mut portals = Vec::with_capacity(3 * count);
    let (mut own_edges, mut overlaps) = (Vec::new(), 0);
    for (one, outline) in (0..).zip(&outlines.polygons) {
        own_edges.clear();
        own_edges.extend(open_edges(outline));
        let near = index.bounds(one).grown(GAP_M, outlines.join_height_m);
        index.each_overlapping(near, |other| {
            if other <= one {
                return;
            }
            overlaps += 1;
            let neighbour = &outlines.polygons[other as usize];
            let is_near =
                |&(start, end): &Edge| Box3::between(start, end).grown(0.0, f32::INFINITY).overlaps(near);
            for theirs in open_edges(neighbour).filter(is_near) {
                for &ours in &own_edges {
                    if let Some((start, end)) = shared_part(outlines, [outline, neighbour], ours, theirs) {
                        let crossing = Crossing::Edge;
                        portals.push((one, Portal { to: other, start, end, crossing }));
                        portals.push((other, Portal { to: one, start: end, end: start, crossing }));
                        return;
                    }
                }
            }
        });
        ensure!(
            overlaps <= 1_000_000 + 100 * count && portals.len() <= 10_000 + 16 * count,
            "too many of the navigation mesh's polygons lie on top of each other, near {:.1}",
            outline.centre()
        );
    }
    Ok(portals)
}

fn open_edges(outline: &Outline) -> impl Iterator<Item = Edge> {
    edges(&outline.corners).enumerate().filter(|&(edge, _)| !outline.is_wall(edge)).map(|(_, ends)| ends)
}

/// The part of `ours` that lies along `theirs`.
#[inline]
fn shared_part(outlines: &Outlines, owners: [&Outline; 2], ours: Edge, theirs: Edge) -> Option<Edge> {
    // The second case is an overhanging triangle, whose edge runs the same way as its neighbour's.
    if ours == (theirs.1, theirs.0) || ours == theirs {
        return Some(ours);
    }
    let [our_way, their_way] = [ours, theirs].map(|(start, end)| (end - start).truncate());
    if our_way.dot(their_way) >= 0.0 {
        return None;
    }
    // Measure against the longer edge, whose direction is more exact.
    let (long, way, short) = if our_way.length_squared() >= their_way.length_squared() {
        (ours, our_way, theirs)
    } else {
        (theirs, their_way, ours)
    };
    let offsets = [short.1, short.0].map(|end| (end - long.0).truncate());
    let length_squared = way.length_squared();
    let is_beside = |across: f32| across * across <= GAP_M * GAP_M * length_squared;
    let across = offsets.map(|offset| way.perp_dot(offset));
    if !is_beside(across[0]) && !is_beside(across[1]) {
        return None;
    }
    let [first, last] = offsets.map(|offset| way.dot(offset) / length_squared);
    let (low, high) = (first.max(0.0), last.min(1.0));
    let across_at = |fraction: f32| across[0] + (across[1] - across[0]) * (fraction - first) / (last - first);
    let enough = (MIN_OVERLAP_M / length_squared.sqrt()).min((last - first) / 2.0);
    if high - low < enough || !is_beside(across_at(low)) || !is_beside(across_at(high)) {
        return None;
    }
    let start = if first > 0.0 { short.1 } else { long.0 };
    let end = if last < 1.0 { short.0 } else { long.1 };
    let [one, other] = owners.map(|outline| outlines.height(outline, start.midpoint(end).truncate()));
    ((one - other).abs() <= outlines.join_height_m).then_some(if long == ours {
        (start, end)
    } else {
        (end, start)
    })
}
