//! Finds the portals of pieces.
//!
//! A *seam* is a portal between base polygons, or the edge that a cut makes. The cuts on both sides of a seam share it
//! out among their pieces. No distance between pieces is measured, so no portal can span a thin obstacle, and both
//! sides of a portal get the same numbers.

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::Carving;
use super::shape::Side;
use super::tree::Content;
use super::view::CarvedMesh;
use crate::geometry::quantized;
use crate::mesh::{Crossing, Mesh, Portal};

/// Pieces that share less of a seam only touch at a corner.
const MIN_PORTAL_M: f32 = 0.005;

/// The ways out of a polygon, and the links into it.
#[derive(Clone, Debug, Default)]
pub(super) struct Ways {
    pub portals: Box<[Portal]>,
    /// As `Mesh::arrivals`.
    pub arrivals: Box<[Portal]>,
}

/// A part of a seam, and what lies on its far side.
#[derive(Clone, Copy)]
struct Border {
    /// The ends, in the same order on both sides.
    seam: [Vec3; 2],
    /// Whether that order is against the order of the near side's corners.
    is_reversed: bool,
    /// The fractions of the seam at which the part starts and ends.
    span: [f32; 2],
    beyond: Content,
}

impl Border {
    /// The part that is in one half of a cut.
    fn within(self, side: Side, half: usize) -> Option<Border> {
        let ([low, high], [first, last]) = (self.span, self.seam.map(|end| side.half(end)));
        if first == last {
            return (first == half).then_some(self);
        }
        let [from_m, to_m] = self.seam.map(|end| side.beyond_m(end));
        let crossing = from_m / (from_m - to_m);
        let span = if first == half { [low, high.min(crossing)] } else { [low.max(crossing), high] };
        (span[0] < span[1]).then_some(Border { span, ..self })
    }

    /// `base` is the base polygon on the near side.
    fn portal(self, mesh: &Mesh, base: u32, to: u32) -> Option<Portal> {
        let [first, last] = self.seam;
        let length_m = (self.span[1] - self.span[0]) * first.truncate().distance(last.truncate());
        if length_m < MIN_PORTAL_M && self.span != [0.0, 1.0] {
            return None;
        }
        let [low, high] = self.span.map(|fraction| match fraction {
            0.0 => quantized(first),
            1.0 => quantized(last),
            _ => quantized(mesh.point(base, (first + (last - first) * fraction).truncate()).at),
        });
        let (start, end) = if self.is_reversed { (high, low) } else { (low, high) };
        Some(Portal { to, start, end, crossing: Crossing::Edge })
    }
}

impl Carving {
    /// Frees the removed polygons, and finds the ways of the added polygons and of all their neighbours.
    pub(super) fn rejoin(
        &mut self,
        mesh: &Mesh,
        removed: &[u32],
        is_removed: &FxHashSet<u32>,
        added: &[u32],
    ) {
        for &polygon in added {
            self.join(mesh, polygon);
        }
        let view = CarvedMesh { base: mesh, carving: Some(self) };
        let ways = |&polygon: &u32| view.portals(polygon).iter().chain(view.arrivals(polygon));
        let mut neighbours: FxHashSet<u32> =
            removed.iter().chain(added).flat_map(ways).map(|portal| portal.to).collect();
        added.iter().for_each(|polygon| _ = neighbours.remove(polygon));
        for &polygon in neighbours.difference(is_removed) {
            self.join(mesh, polygon);
        }
        for polygon in removed {
            match polygon.checked_sub(self.first_piece) {
                Some(slot) => _ = self.pieces.remove(slot),
                None => _ = self.rejoined.remove(polygon),
            }
        }
    }

    fn join(&mut self, mesh: &Mesh, polygon: u32) {
        let ways = self.find_ways(mesh, polygon);
        if let Some(slot) = polygon.checked_sub(self.first_piece) {
            self.pieces[slot].ways = ways;
        } else if ways.portals.iter().chain(&ways.arrivals).any(|portal| portal.to >= self.first_piece) {
            self.rejoined.insert(polygon, ways);
        } else {
            self.rejoined.remove(&polygon);
        }
    }

    fn find_ways(&self, mesh: &Mesh, polygon: u32) -> Ways {
        let base = self.piece(polygon).map_or(polygon, |piece| piece.base);
        let (mut portals, mut stack) = (Vec::new(), self.borders(mesh, base, polygon));
        stack.reverse();
        while let Some(border) = stack.pop() {
            match border.beyond {
                Content::Empty => {}
                Content::Polygon(to) => portals.extend(border.portal(mesh, base, to)),
                Content::Cut { side, children, .. } => stack.extend((0..2).filter_map(|half| {
                    Some(Border { beyond: self.nodes[children[half]].content, ..border.within(side, half)? })
                })),
            }
        }
        let link = |link: &Portal, near: Vec3, far: Vec3| {
            (link.crossing != Crossing::Edge && self.locate(base, near) == polygon)
                .then(|| Portal { to: self.locate(link.to, far), ..*link })
        };
        portals.extend(mesh.portals(base).iter().filter_map(|it| link(it, it.start, it.end)));
        let arrivals = mesh.arrivals(base).iter().filter_map(|it| link(it, it.end, it.start)).collect();
        Ways { portals: portals.into(), arrivals }
    }

    /// The parts of seams that lie along a polygon's edges.
    fn borders(&self, mesh: &Mesh, base: u32, polygon: u32) -> Vec<Border> {
        let border = |portal: &Portal| {
            let is_reversed = base > portal.to;
            let seam = if is_reversed { [portal.end, portal.start] } else { [portal.start, portal.end] };
            Border { seam, is_reversed, span: [0.0, 1.0], beyond: self.top(portal.to) }
        };
        let mut borders: Vec<Border> = mesh
            .portals(base)
            .iter()
            .filter(|portal| portal.crossing == Crossing::Edge)
            .map(border)
            .collect();
        let leaf = self.piece(polygon).map(|piece| piece.node);
        let upwards: Vec<u32> = std::iter::successors(leaf, |&node| self.nodes[node].parent).collect();
        for &[child, parent] in upwards.array_windows().rev() {
            if let Content::Cut { side, seam, children } = self.nodes[parent].content {
                let half = usize::from(child == children[1]);
                borders.retain_mut(|border| border.within(side, half).map(|part| *border = part).is_some());
                let beyond = self.nodes[children[1 - half]].content;
                borders.push(Border { seam, is_reversed: half == 1, span: [0.0, 1.0], beyond });
            }
        }
        borders
    }
}
