//! Walking in straight lines.
//!
//! A walk floods through the portals that lie in a narrow strip around its line. Following the exact line from edge to
//! edge would fail wherever a rounded position is just off the mesh, which is true of most corners of a path.

use glam::{Vec2, Vec3};
use smallvec::{SmallVec, smallvec};

use super::walker::{TOLERANCE_M, Walker};
use crate::geometry::{edges, nearest_on_segment};
use crate::mesh::{Crossing, MeshPoint, SAME_FLOOR_M};

/// A walk stops after this many polygons.
const MAX_POLYGONS: usize = 4096;
/// A slide passes along at most this many polygons.
const MAX_SLIDE_POLYGONS: usize = 16;
/// How far a straight move may be above or below the ground.
const MAX_GAP_M: f32 = 0.2;
const SAMPLE_SPACING_M: f32 = 0.5;
const MAX_SAMPLES: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Walk {
    pub end: Vec3,
    /// Whether `end` is exactly above or below the point that was aimed at.
    pub arrived: bool,
    /// The metres walked, seen from above, each multiplied by the cost of its surface.
    pub cost: f32,
}

/// The line of a walk.
#[derive(Clone, Copy)]
pub(super) struct Line {
    from: Vec2,
    to: Vec2,
    direction: Vec2,
    length_m: f32,
    tolerance_m: f32,
}

/// The polygons that a walk touches.
pub(super) struct Flood {
    pub polygons: SmallVec<[u32; 32]>,
    /// The polygon at the end of the line, if the walk gets there.
    pub arrival: Option<u32>,
}

impl Line {
    pub fn new(from: Vec2, to: Vec2, tolerance_m: f32) -> Line {
        let (direction, length_m) = (to - from).normalize_and_length();
        Line { from, to, direction, length_m, tolerance_m }
    }

    /// A point's distance along the line as `x`, and to its side as `y`.
    #[inline]
    fn local(self, point: Vec3) -> Vec2 {
        let offset = point.truncate() - self.from;
        Vec2::new(self.direction.dot(offset), self.direction.perp_dot(offset))
    }

    /// Whether a segment enters the strip around the line.
    #[inline]
    fn touches(self, start: Vec3, end: Vec3) -> bool {
        let (start, end, margin) = (self.local(start), self.local(end), self.tolerance_m);
        if start.y.min(end.y) > margin || start.y.max(end.y) < -margin {
            return false;
        }
        let clipped = |one: Vec2, other: Vec2| match one.y.abs() - margin {
            outside if outside > 0.0 => one.x + (other.x - one.x) * outside / (one.y - other.y).abs(),
            _ => one.x,
        };
        let (first, last) = (clipped(start, end), clipped(end, start));
        first.max(last) >= -margin && first.min(last) <= self.length_m + margin
    }

    /// The distances along the line at which the endless line enters and leaves a polygon.
    fn span(self, corners: &[Vec3]) -> Option<(f32, f32)> {
        let crossings = edges(corners).filter_map(|(start, end)| {
            let (start, end) = (self.local(start), self.local(end));
            ((start.y > 0.0) != (end.y > 0.0))
                .then(|| start.x + (end.x - start.x) * start.y / (start.y - end.y))
        });
        crossings.map(|along| (along, along)).reduce(|span, next| (span.0.min(next.0), span.1.max(next.1)))
    }
}

impl Walker<'_> {
    /// Walks straight until the mesh ends. A body that is off the mesh stays where it is.
    pub fn walk(self, from: Vec3, towards: Vec2) -> Walk {
        let Some(start) = self.walk_start(from, towards) else {
            return Walk { end: from, arrived: false, cost: 0.0 };
        };
        let line = Line::new(start.at.truncate(), towards, TOLERANCE_M);
        let flood = self.flood(start.polygon, line);
        let end = self.end_of(&flood, line);
        let walked_m = line.from.distance(end.at.truncate());
        let extra_cost = |&polygon: &u32| {
            let extra = Some(self.cost(polygon) - 1.0).filter(|&extra| extra != 0.0)?;
            let (enter, leave) = line.span(self.mesh.corners(polygon))?;
            Some(extra * (leave.min(walked_m) - enter.max(0.0)).max(0.0))
        };
        let cost = (walked_m + flood.polygons.iter().filter_map(extra_cost).sum::<f32>()).max(0.0);
        Walk { end: self.on_ground(end), arrived: flood.arrival.is_some(), cost }
    }

    /// Whether a straight walk gets to `to`, on the floor that `to` is on.
    pub fn can_walk(self, from: Vec3, to: Vec3) -> bool {
        let towards = to.truncate();
        let Some(start) = self.walk_start(from, towards) else { return false };
        let flood = self.flood(start.polygon, Line::new(start.at.truncate(), towards, TOLERANCE_M));
        flood
            .arrival
            .is_some_and(|polygon| (self.mesh.point(polygon, towards).at.z - to.z).abs() <= SAME_FLOOR_M)
    }

    /// Walks straight, and then along the edge of the mesh for as long as that leads nearer. Ends on the mesh.
    pub fn slide(self, from: Vec3, towards: Vec2) -> Vec3 {
        let Some(start) = self.walk_start(from, towards) else { return from };
        let mut polygon = self.step(start, towards).0.polygon;
        let mut at = self.mesh.nearest_in(polygon, towards);
        for _ in 0..MAX_SLIDE_POLYGONS {
            if at == towards {
                break;
            }
            let touching = self.flood(polygon, Line::new(at, at, 0.01)).polygons;
            let ends = touching.into_iter().map(|next| (next, self.mesh.nearest_in(next, towards)));
            match ends.min_by(|a, b| a.1.distance_squared(towards).total_cmp(&b.1.distance_squared(towards)))
            {
                Some(next) if next.1.distance_squared(towards) < at.distance_squared(towards) => {
                    (polygon, at) = next
                }
                _ => break,
            }
        }
        self.on_ground(self.mesh.point(polygon, at))
    }

    /// The farthest point of a straight walk such that a straight move to it stays within 0.2 m of the ground.
    /// Looks at most 64 m ahead.
    pub fn next_slope_change(self, from: Vec3, towards: Vec2) -> Vec3 {
        let Some(start) = self.walk_start(from, towards) else { return from };
        let line = Line::new(start.at.truncate(), towards, TOLERANCE_M);
        let (mut sample, base) = (start, self.on_ground(start));
        // Narrow the range of slopes that pass near every sample so far, until the range is empty.
        let (mut farthest, mut lowest, mut highest) = (base, f32::NEG_INFINITY, f32::INFINITY);
        let samples = (line.length_m / SAMPLE_SPACING_M).ceil().max(1.0);
        for number in 1..=MAX_SAMPLES {
            let is_last = number as f32 >= samples;
            let along_m = line.length_m * number as f32 / samples;
            let arrived;
            (sample, arrived) =
                self.step(sample, if is_last { towards } else { line.from + line.direction * along_m });
            let ground = self.on_ground(sample);
            let run_m = ground.truncate().distance(line.from).max(1e-3);
            let (slope, leeway) = ((ground.z - base.z) / run_m, MAX_GAP_M / run_m);
            if (lowest..=highest).contains(&slope) {
                farthest = ground;
            }
            (lowest, highest) = (lowest.max(slope - leeway), highest.min(slope + leeway));
            if is_last || !arrived || lowest > highest {
                break;
            }
        }
        farthest
    }

    /// Keeps a start that is within the tolerance where it is, so that the line tested is the line walked.
    pub(super) fn walk_start(self, from: Vec3, towards: Vec2) -> Option<MeshPoint> {
        let start = self.start(from).filter(|_| towards.length_squared().is_finite())?;
        let is_near = start.at.truncate().distance_squared(from.truncate()) <= TOLERANCE_M * TOLERANCE_M;
        Some(if is_near { MeshPoint { at: from.with_z(start.at.z), ..start } } else { start })
    }

    /// The end of a walk, and whether the walk arrived.
    fn step(self, start: MeshPoint, towards: Vec2) -> (MeshPoint, bool) {
        let line = Line::new(start.at.truncate(), towards, TOLERANCE_M);
        let flood = self.flood(start.polygon, line);
        (self.end_of(&flood, line), flood.arrival.is_some())
    }

    #[inline]
    pub(super) fn flood(self, start: u32, line: Line) -> Flood {
        let mut polygons: SmallVec<[u32; 32]> = smallvec![start];
        let (mut next, mut near_end) = (0, None);
        while let Some(&polygon) = polygons.get(next).filter(|_| next < MAX_POLYGONS) {
            next += 1;
            let bounds = self.mesh.base_bounds(polygon);
            if bounds.grown(line.tolerance_m, 0.0).contains(line.to.extend(bounds.min.z)) {
                let off_m = self.mesh.nearest_in(polygon, line.to).distance(line.to);
                if off_m == 0.0 && line.length_m > 0.0 {
                    return Flood { polygons, arrival: Some(polygon) };
                }
                if off_m <= near_end.map_or(line.tolerance_m, |(_, least_m)| least_m) {
                    near_end = Some((polygon, off_m));
                }
            }
            for portal in self.mesh.portals(polygon) {
                if portal.crossing == Crossing::Edge
                    && line.touches(portal.start, portal.end)
                    && !polygons.contains(&portal.to)
                    && self.may_enter(polygon, portal.to)
                {
                    polygons.push(portal.to);
                }
            }
        }
        Flood { polygons, arrival: near_end.map(|(polygon, _)| polygon) }
    }

    /// The end of the line, or else the farthest point of the mesh along the line.
    fn end_of(self, flood: &Flood, line: Line) -> MeshPoint {
        if let Some(polygon) = flood.arrival {
            return self.mesh.point(polygon, line.to);
        }
        let mut best = (0.0, flood.polygons[0], line.from);
        for &polygon in &flood.polygons {
            let corners = self.mesh.corners(polygon);
            if let Some((_, leave)) =
                line.span(corners).filter(|span| span.1 >= best.0 && span.1 <= line.length_m)
            {
                best = (leave, polygon, line.from + line.direction * leave);
            }
            // A line that runs just outside an edge gets as far as the edge's end.
            for corner in corners.iter().map(|corner| corner.truncate()) {
                let beside = nearest_on_segment(line.from, line.to, corner);
                let along_m = beside.distance(line.from) - 2.0 * line.tolerance_m;
                if along_m > best.0 && beside.distance(corner) <= line.tolerance_m {
                    best = (along_m, polygon, corner);
                }
            }
        }
        self.mesh.point(best.1, best.2)
    }
}
