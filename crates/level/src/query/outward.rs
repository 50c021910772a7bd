//! A search outwards from a goal, which finds the way to the goal from each polygon that it settles.
//!
//! The search can be resumed, even after obstacles have changed. Its ways hold their own portals, so they can be
//! followed after their polygons are gone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::breach::{BreachList, Breaches};
use super::walker::Walker;
use crate::geometry::{Box3, Corners, nearest_fraction, nearest_in};
use crate::mesh::{Crossing, Portal};

#[derive(Debug)]
pub(super) struct OutwardSearch {
    nodes: Vec<Node>,
    /// Each polygon's index in `nodes`.
    slots: FxHashMap<u32, u32>,
    /// The part of each goal polygon that is in the goal. Those polygons are the first nodes.
    goals: Vec<Corners>,
    /// The bits of a node's estimate, and then the node's index.
    open: BinaryHeap<Reverse<u64>>,
    breaches: Breaches,
    settled_count: u32,
    /// Set if only the way from this point is wanted, which no obstacle may cover.
    aim: Option<Vec3>,
    /// Of the base polygons that the search has looked at.
    pub bounds: Box3,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub polygon: u32,
    serial: u64,
    /// `None` on a goal polygon.
    pub exit: Option<Exit>,
    pub cost_per_m: f32,
    estimate: f32,
    paid: BreachList,
    /// How many nodes were settled before this one. The rank falls along every way.
    pub rank: Option<u32>,
}

/// Where a way leaves a polygon.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    pub portal: Portal,
    /// The index of the node beyond the portal.
    next: u32,
    /// The obstacle that must be broken to pass the portal.
    pub obstacle: Option<u64>,
    /// The cheapest point of the portal.
    pub nearest: Waypoint,
    /// The next corner of the way. Measuring from corners keeps costs from growing with the number of polygons.
    corner: Waypoint,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Waypoint {
    pub at: Vec3,
    /// Of the way from here to the goal.
    pub cost: f32,
}

impl Waypoint {
    /// The waypoint from which a straight walk leads to this one.
    fn reached_from(self, at: Vec3, cost_per_m: f32) -> Waypoint {
        Waypoint { at, cost: self.cost + self.at.distance(at) * cost_per_m }
    }
}

impl OutwardSearch {
    /// `goals` has each goal polygon with its part that is in the goal.
    pub fn new(walker: Walker, goals: Vec<(u32, Corners)>, aim: Option<Vec3>) -> OutwardSearch {
        let mut search = OutwardSearch {
            nodes: Vec::new(),
            slots: FxHashMap::default(),
            goals: Vec::new(),
            open: BinaryHeap::new(),
            breaches: Breaches::default(),
            settled_count: 0,
            aim,
            bounds: Box3::EMPTY,
        };
        for (polygon, part) in goals {
            search.bounds = search.bounds.union(walker.mesh.base_bounds(polygon));
            search.offer(walker, polygon, None, 0.0, BreachList::default());
            search.goals.push(part);
        }
        search
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The node of a polygon of today's mesh, if the polygon is settled.
    pub fn settled(&self, walker: Walker, polygon: u32) -> Option<u32> {
        self.find(walker, polygon).filter(|&index| self.node(index).rank.is_some())
    }

    pub fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    /// The indexes of the nodes from a settled node to the goal.
    pub fn way(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), |&index| self.node(index).exit.map(|exit| exit.next))
    }

    /// The point of the goal that is nearest to `at`, on the goal polygon with this index.
    pub fn goal_point(&self, index: u32, at: Vec3) -> Vec3 {
        let part = &self.goals[index as usize];
        let flat = nearest_in(part, at.truncate());
        let gap = |corner: &&Vec3| corner.truncate().distance_squared(flat);
        flat.extend(part.iter().min_by(|a, b| gap(a).total_cmp(&gap(b))).map_or(at.z, |corner| corner.z))
    }

    /// The cost of the way from a point on a node's polygon.
    pub fn cost_from(&self, index: u32, at: Vec3) -> f32 {
        self.corner_from(index, at).reached_from(at, self.node(index).cost_per_m).cost
    }

    /// Settles polygons until one of `wanted` is settled, or nothing is left. Returns the steps used.
    pub fn run(&mut self, walker: Walker, wanted: &[u32], max_steps: u32) -> u32 {
        let mut is_done = wanted.iter().any(|&polygon| self.settled(walker, polygon).is_some());
        let mut steps = 0;
        while !is_done && steps < max_steps {
            let Some(Reverse(key)) = self.open.pop() else { break };
            let (index, node) = (key as u32, *self.node(key as u32));
            if node.rank.is_none() && walker.mesh.serial(node.polygon) == Some(node.serial) {
                self.nodes[index as usize].rank = Some(self.settled_count);
                self.settled_count += 1;
                self.expand(walker, index);
                (steps, is_done) = (steps + 1, wanted.contains(&node.polygon));
            }
        }
        steps
    }

    fn expand(&mut self, walker: Walker, index: u32) {
        let node = *self.node(index);
        let edges = walker.mesh.portals(node.polygon).iter().filter(|it| it.crossing == Crossing::Edge);
        let edges = edges.map(|edge| Portal { start: edge.end, end: edge.start, ..*edge });
        for way_in in edges.chain(walker.mesh.arrivals(node.polygon).iter().copied()) {
            let (polygon, portal) = (way_in.to, Portal { to: node.polygon, ..way_in });
            self.bounds = self.bounds.union(walker.mesh.base_bounds(polygon));
            if self.settled(walker, polygon).is_some() || !walker.may_pass(polygon, &portal) {
                continue;
            }
            let (mut nearest, mut corner) = self.cross(index, &portal);
            if portal.crossing != Crossing::Edge || walker.cost(polygon) != node.cost_per_m {
                corner = nearest;
            }
            let (breach_cost, paid) = self.breaches.pay(walker, node.paid, polygon, node.polygon);
            nearest.cost += breach_cost;
            corner.cost += breach_cost;
            let remaining = self.aim.map_or(0.0, |aim| {
                nearest.at.distance(aim) * walker.least_cost() + self.breaches.unpaid(walker, paid, polygon)
            });
            let obstacle = walker.obstacle_entered(polygon, node.polygon);
            let exit = Exit { portal, next: index, obstacle, nearest, corner };
            self.offer(walker, polygon, Some(exit), nearest.cost + remaining, paid);
        }
    }

    /// The cheapest point at which to take a portal into a node's polygon, and the first corner after that point.
    fn cross(&self, index: u32, portal: &Portal) -> (Waypoint, Waypoint) {
        let node = self.node(index);
        if portal.crossing != Crossing::Edge {
            let corner = self.corner_from(index, portal.end);
            let landing = corner.reached_from(portal.end, node.cost_per_m);
            return (landing.reached_from(portal.start, 1.0), corner);
        }
        let guess =
            node.exit.map_or(portal.start.midpoint(portal.end), |exit| nearest_on(portal, exit.corner.at));
        let at = nearest_on(portal, self.corner_from(index, guess).at);
        let corner = self.corner_from(index, at);
        (corner.reached_from(at, node.cost_per_m), corner)
    }

    /// The first corner of the way from a point on a node's polygon. Only the polygon's own exit is tested for hiding
    /// the next corner, so a way that bends a little beyond that exit may be counted as straight.
    fn corner_from(&self, index: u32, at: Vec3) -> Waypoint {
        let node = self.node(index);
        let Some(Exit { portal, corner, nearest, .. }) = node.exit else {
            return Waypoint { at: self.goal_point(index, at), cost: 0.0 };
        };
        if corner.at == nearest.at {
            return corner;
        }
        let turn = |end: Vec3| (corner.at - at).truncate().perp_dot((end - at).truncate());
        if turn(portal.start) <= 0.0 && turn(portal.end) >= 0.0 {
            return corner;
        }
        let [start, end] = [portal.start, portal.end].map(|end| corner.reached_from(end, node.cost_per_m));
        let total = |end: Waypoint| end.reached_from(at, node.cost_per_m).cost;
        if total(start) <= total(end) { start } else { end }
    }

    fn find(&self, walker: Walker, polygon: u32) -> Option<u32> {
        let index = *self.slots.get(&polygon)?;
        (walker.mesh.serial(polygon) == Some(self.node(index).serial)).then_some(index)
    }

    /// Keeps the way if it is the best from its polygon so far.
    fn offer(&mut self, walker: Walker, polygon: u32, exit: Option<Exit>, estimate: f32, paid: BreachList) {
        let Some(serial) = walker.mesh.serial(polygon).filter(|_| estimate.is_finite()) else { return };
        let node =
            Node { polygon, serial, exit, cost_per_m: walker.cost(polygon), estimate, paid, rank: None };
        let index = match self.find(walker, polygon) {
            Some(index) if self.node(index).estimate <= estimate => return,
            Some(index) => {
                self.nodes[index as usize] = node;
                index
            }
            None => {
                self.slots.insert(polygon, self.nodes.len() as u32);
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            }
        };
        self.open.push(Reverse(u64::from(estimate.to_bits()) << 32 | u64::from(index)));
    }
}

/// The point of a portal that is nearest to `at`, seen from above.
pub(super) fn nearest_on(portal: &Portal, at: Vec3) -> Vec3 {
    let fraction = nearest_fraction(portal.start.truncate(), portal.end.truncate(), at.truncate());
    portal.start + (portal.end - portal.start) * fraction
}
