//! Fits the triangles that give a polygon's heights to the level's own triangles.
//!
//! Recast's vertices are at the tops of voxels. Where a polygon is narrow Recast takes no samples, and may make
//! triangles that bridge a whole valley.

use glam::{DVec2, Vec3};
use rustc_hash::FxHashMap;

use crate::geometry::quantized;
use crate::mesh::outline::Ground;

/// A triangle is split at a point that is farther than this from the level.
const MAX_ERROR_M: f32 = 0.35;
const SPLIT_ROUNDS: usize = 4;
/// Rounding could make flips go round in a circle.
const MAX_PASSES: usize = 64;

/// `settle` moves a point up or down to the level's triangles. Existing vertices keep their indexes.
pub(super) fn fit(ground: &mut Ground, settle: impl Fn(Vec3) -> Vec3) {
    ground.vertices.iter_mut().for_each(|vertex| *vertex = settle(quantized(*vertex)));
    flip_edges(ground);
    for _ in 0..SPLIT_ROUNDS {
        if !split_triangles(ground, &settle) {
            break;
        }
        flip_edges(ground);
    }
}

/// Returns whether any triangle was split.
fn split_triangles(Ground { vertices, triangles }: &mut Ground, settle: impl Fn(Vec3) -> Vec3) -> bool {
    let count = triangles.len();
    for number in 0..count {
        let Ok(new) = u8::try_from(vertices.len()) else { break };
        let [a, b, c] = triangles[number];
        let corners = [a, b, c].map(|vertex| vertices[usize::from(vertex)]);
        let centre = corners.iter().sum::<Vec3>() / 3.0;
        let probes = corners.into_iter().map(|corner| corner.midpoint(centre)).chain([centre]).map(quantized);
        let errors = probes.map(|probe| (probe.z, settle(probe))).map(|(z, real)| ((real.z - z).abs(), real));
        if let Some((_, worst)) = errors.filter(|it| it.0 > MAX_ERROR_M).max_by(|a, b| a.0.total_cmp(&b.0)) {
            vertices.push(worst);
            triangles[number] = [a, b, new];
            triangles.extend([[b, c, new], [c, a, new]]);
        }
    }
    triangles.len() > count
}

/// Flips edges until no triangle's circle holds a neighbour's corner (Lawson's algorithm).
fn flip_edges(Ground { vertices, triangles }: &mut Ground) {
    let point = |vertex: u8| vertices[usize::from(vertex)].truncate().as_dvec2();
    let area = |[a, b, c]: [u8; 3]| (point(b) - point(a)).perp_dot(point(c) - point(a));
    if triangles.iter().map(|&triangle| area(triangle)).sum::<f64>() < 0.0 {
        triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    let rotations = |[a, b, c]: [u8; 3]| [[a, b, c], [b, c, a], [c, a, b]];
    let mut by_edge = FxHashMap::default();
    for _ in 0..MAX_PASSES {
        by_edge.clear();
        let mut is_flipped = vec![false; triangles.len()];
        for one in 0..triangles.len() {
            for [a, b, c] in rotations(triangles[one]) {
                by_edge.insert((a, b), (one, c));
                if let Some(&(other, d)) = by_edge.get(&(b, a))
                    && !is_flipped[one]
                    && !is_flipped[other]
                    && is_in_circle([a, b, c].map(point), point(d))
                    && area([a, d, c]).min(area([d, b, c])) > 0.0
                {
                    (triangles[one], triangles[other]) = ([a, d, c], [d, b, c]);
                    (is_flipped[one], is_flipped[other]) = (true, true);
                }
            }
        }
        if !is_flipped.contains(&true) {
            break;
        }
    }
}

/// Whether `point` is inside the circle through a triangle whose signed area is not negative.
fn is_in_circle(triangle: [DVec2; 3], point: DVec2) -> bool {
    let [a, b, c] = triangle.map(|corner| corner - point);
    a.length_squared() * b.perp_dot(c)
        + b.length_squared() * c.perp_dot(a)
        + c.length_squared() * a.perp_dot(b)
        > 1e-6
}
