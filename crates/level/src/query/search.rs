//! A* among polygons.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3;

use super::breach::{BreachList, Breaches};
use super::walker::Walker;
use crate::mesh::{Crossing, MeshPoint, Portal};

/// Overestimating the remaining distance a little saves searching many paths of nearly equal length.
const GREED: f32 = 1.05;

#[derive(Debug, Default)]
pub(super) struct Search {
    nodes: Vec<Node>,
    /// Each polygon's index in `nodes`. An entry counts only if that node names the polygon, so none is ever cleared.
    slots: Vec<u32>,
    /// The bits of a node's estimate, and then the node's index.
    open: BinaryHeap<Reverse<u64>>,
    breaches: Breaches,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    polygon: u32,
    /// Where the best way so far enters the polygon.
    at: Vec3,
    cost: f32,
    estimate: f32,
    parent: u32,
    /// Which of the parent's portals leads here.
    portal: u32,
    paid: BreachList,
    is_closed: bool,
}

pub(super) struct Found {
    /// The goal, or the nearest point to it that the search got to.
    pub end: MeshPoint,
    pub is_complete: bool,
    pub steps: u32,
}

impl Search {
    /// Fills `corridor` with the portals to pass, each with the polygon before it.
    pub fn run(
        &mut self,
        walker: Walker,
        start: MeshPoint,
        goal: MeshPoint,
        max_steps: u32,
        corridor: &mut Vec<(u32, Portal)>,
    ) -> Found {
        if self.slots.len() < walker.mesh.polygon_limit() {
            self.slots.resize(walker.mesh.polygon_limit(), 0);
        }
        self.nodes.clear();
        self.open.clear();
        self.breaches.clear();
        let (polygon, at, paid) = (start.polygon, start.at, BreachList::default());
        self.offer(Node {
            polygon,
            at,
            cost: 0.0,
            estimate: 0.0,
            parent: 0,
            portal: 0,
            paid,
            is_closed: false,
        });
        let least_cost = GREED * walker.least_cost();
        let (mut nearest, mut steps) = ((f32::INFINITY, 0), 0);
        while let Some(Reverse(key)) = self.open.pop() {
            let index = key as u32;
            let node = self.nodes[index as usize];
            if node.is_closed {
                continue;
            }
            let remaining =
                if node.polygon == goal.polygon { -1.0 } else { node.at.distance_squared(goal.at) };
            if remaining <= nearest.0 {
                nearest = (remaining, index);
            }
            if node.polygon == goal.polygon || steps == max_steps {
                break;
            }
            steps += 1;
            self.nodes[index as usize].is_closed = true;
            self.expand(walker, index, goal, least_cost);
        }
        corridor.clear();
        let last = self.nodes[nearest.1 as usize];
        let mut index = nearest.1;
        while index != 0 {
            let node = self.nodes[index as usize];
            let before = self.nodes[node.parent as usize].polygon;
            let mut portal = walker.mesh.portals(before)[node.portal as usize];
            // Pulling the path tight ignores costs, so pin the path where the cost changes.
            if portal.crossing == Crossing::Edge && walker.cost(before) != walker.cost(node.polygon) {
                (portal.start, portal.end) = (node.at, node.at);
            }
            corridor.push((before, portal));
            index = node.parent;
        }
        corridor.reverse();
        let is_complete = last.polygon == goal.polygon;
        let nearest = || walker.mesh.nearest_in(last.polygon, goal.at.truncate());
        let end = if is_complete { goal } else { walker.mesh.point(last.polygon, nearest()) };
        Found { end, is_complete, steps }
    }

    #[inline]
    fn expand(&mut self, walker: Walker, parent: u32, goal: MeshPoint, least_cost: f32) {
        let node = self.nodes[parent as usize];
        let cost_per_m = walker.cost(node.polygon);
        for (number, portal) in (0..).zip(walker.mesh.portals(node.polygon)) {
            if self.find(portal.to).is_some_and(|known| self.nodes[known].is_closed)
                || !walker.may_pass(node.polygon, portal)
            {
                continue;
            }
            let (leave, at, link_m) = match portal.crossing {
                Crossing::Edge => {
                    let at = match walker.cost(portal.to) {
                        next if next == cost_per_m => crossing_point(portal, node.at, goal.at),
                        next => cheapest_point(portal, [(node.at, cost_per_m), (goal.at, next)]),
                    };
                    (at, at, 0.0)
                }
                Crossing::Link(_) => (portal.start, portal.end, portal.start.distance(portal.end)),
            };
            let (breach_cost, paid) = self.breaches.pay(walker, node.paid, node.polygon, portal.to);
            let cost = node.cost + node.at.distance(leave) * cost_per_m + link_m + breach_cost;
            let remaining_cost = if portal.to == goal.polygon { walker.cost(portal.to) } else { least_cost };
            let estimate = cost + at.distance(goal.at) * remaining_cost;
            self.offer(Node {
                polygon: portal.to,
                at,
                cost,
                estimate,
                parent,
                portal: number,
                paid,
                is_closed: false,
            });
        }
    }

    #[inline]
    fn find(&self, polygon: u32) -> Option<usize> {
        let slot = self.slots[polygon as usize] as usize;
        self.nodes.get(slot).is_some_and(|node| node.polygon == polygon).then_some(slot)
    }

    /// Keeps the node if it is the best way to its polygon so far.
    #[inline]
    fn offer(&mut self, node: Node) {
        let slot = match self.find(node.polygon) {
            Some(slot) if self.nodes[slot].estimate <= node.estimate => return,
            Some(slot) => {
                self.nodes[slot] = node;
                slot
            }
            None => {
                self.slots[node.polygon as usize] = self.nodes.len() as u32;
                self.nodes.push(node);
                self.nodes.len() - 1
            }
        };
        self.open.push(Reverse(u64::from(node.estimate.to_bits()) << 32 | slot as u64));
    }
}

/// The point of a portal that makes the way from `from` to `goal` shortest. Midpoints would mislead the search on
/// large polygons.
#[inline]
fn crossing_point(portal: &Portal, from: Vec3, goal: Vec3) -> Vec3 {
    let edge = (portal.end - portal.start).truncate();
    let [from, goal] = [from, goal].map(|point| (point - portal.start).truncate());
    let (from_side, goal_side) = (edge.perp_dot(from).abs() + 1e-6, edge.perp_dot(goal).abs() + 1e-6);
    let along = edge.dot(from) * goal_side + edge.dot(goal) * from_side;
    let fraction = along / ((from_side + goal_side) * edge.length_squared()).max(1e-12);
    portal.start + (portal.end - portal.start) * fraction.clamp(0.0, 1.0)
}

/// The point of a portal with the least total cost to two points, each given with the cost of a metre on its side.
fn cheapest_point(portal: &Portal, ends: [(Vec3, f32); 2]) -> Vec3 {
    let edge = portal.end - portal.start;
    let (mut fraction, mut step) = (0.5, 0.25);
    for _ in 0..10 {
        let at = portal.start + edge * fraction;
        let [one, other] = ends.map(|(end, cost)| cost * edge.dot((at - end).normalize_or_zero()));
        fraction += if one + other > 0.0 { -step } else { step };
        step /= 2.0;
    }
    portal.start + edge * fraction
}
