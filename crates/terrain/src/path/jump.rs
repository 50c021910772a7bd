//! Jump point search (Harabor and Grastien), reading 64 nodes at a time. A node is a body-sized square of cells.
//!
//! Of the equally short paths across open ground, the search follows only the path that goes diagonally first. So it
//! queues only the nodes at which a straight line passes the end of a wall. A diagonal move never cuts a corner.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::IVec2;
use rustc_hash::FxHashMap;

use super::budget::Budget;
use crate::blocked::{BlockedCells, BlockedLines};
use crate::body::Body;
use crate::doors::DoorState;

/// 99 / 70 is the square root of 2 to four places, and the longest path still fits 32 bits.
const STRAIGHT_COST: u32 = 70;
const DIAGONAL_COST: u32 = 99;

/// The heuristic is inflated by one part in this many, so a path may be longer than the shortest by as much.
const HEURISTIC_WEIGHT_DIVISOR: u32 = 32;

/// A straight scan stops and queues its node after this many 64-node windows, so that open ground cannot use up the
/// budget.
const MAX_WINDOWS: i32 = 2;

/// A diagonal scan stops and queues its node once its estimate is this much worse than at its start.
const MAX_DETOUR_COST: u32 = 8 * STRAIGHT_COST;

pub(super) fn distance(from: IVec2, to: IVec2) -> u32 {
    let delta = (to - from).abs();
    delta.max_element() as u32 * STRAIGHT_COST + delta.min_element() as u32 * (DIAGONAL_COST - STRAIGHT_COST)
}

#[derive(Clone, Copy, Debug)]
struct SearchNode {
    node: IVec2,
    /// The direction of the last move, or zero at the start.
    heading: IVec2,
    cost: u32,
    parent: u32,
}

#[derive(Debug, Default)]
pub(super) struct Search {
    visits: Vec<SearchNode>,
    least_costs: FxHashMap<u32, u32>,
    /// The open list. An entry's high 32 bits are the estimated total cost. Its low 32 bits are an index into
    /// `visits`, inverted so that ties go to the newest.
    queue: BinaryHeap<Reverse<u64>>,
    goal_visit: usize,
}

impl Search {
    /// Searches from `start` to `goal`. Returns whether the goal was reached within the budget.
    pub fn run(&mut self, body: Body, start: IVec2, goal: IVec2, budget: &mut Budget) -> bool {
        self.visits.clear();
        self.least_costs.clear();
        self.queue.clear();
        let mut jump_search =
            JumpSearch { search: self, nodes: body.nodes(), doors: body.doors, goal, budget };
        jump_search.push_if_cheaper(SearchNode { node: start, heading: IVec2::ZERO, cost: 0, parent: 0 });
        jump_search.reach_goal().map(|index| self.goal_visit = index).is_some()
    }

    /// Appends to `path` the nodes after the start. Call it only after `run` has reached the goal.
    pub fn trace_to_goal(&self, path: &mut Vec<IVec2>) {
        self.trace(self.goal_visit, path);
    }

    /// Appends to `path` the nodes after the start, up to the visited node with the lowest `score`. Returns that
    /// node.
    pub fn trace_to_least<S: Ord>(&self, score: impl Fn(IVec2) -> S, path: &mut Vec<IVec2>) -> IVec2 {
        let scored = |&index: &usize| (score(self.visits[index].node), self.visits[index].cost);
        let last = (0..self.visits.len()).min_by_key(scored).unwrap_or(0);
        self.trace(last, path);
        self.visits[last].node
    }

    fn trace(&self, mut index: usize, path: &mut Vec<IVec2>) {
        let first = path.len();
        while index != 0 {
            let SearchNode { node, parent, .. } = self.visits[index];
            index = parent as usize;
            let origin = self.visits[index].node;
            let turn = origin + (node - origin).signum() * (node - origin).abs().min_element();
            path.push(node);
            path.extend((turn != node && turn != origin).then_some(turn));
        }
        path[first..].reverse();
    }
}

struct JumpSearch<'a> {
    search: &'a mut Search,
    nodes: &'a BlockedCells,
    doors: &'a DoorState,
    goal: IVec2,
    budget: &'a mut Budget,
}

fn node_key(node: IVec2) -> u32 {
    (node.y << 16 | node.x) as u32
}

impl JumpSearch<'_> {
    fn reach_goal(&mut self) -> Option<usize> {
        loop {
            let index = !(self.search.queue.pop()?.0 as u32);
            let visit = self.search.visits[index as usize];
            if visit.node == self.goal {
                return Some(index as usize);
            }
            if self.search.least_costs[&node_key(visit.node)] == visit.cost {
                self.expand(SearchNode { parent: index, ..visit })?;
            }
        }
    }

    fn estimate(&self, visit: SearchNode) -> u32 {
        let left = distance(visit.node, self.goal);
        visit.cost + left + left / HEURISTIC_WEIGHT_DIVISOR
    }

    fn push_if_cheaper(&mut self, visit: SearchNode) {
        let least = self.search.least_costs.entry(node_key(visit.node)).or_insert(u32::MAX);
        if visit.cost < *least {
            *least = visit.cost;
            let index = self.search.visits.len() as u32;
            self.search.queue.push(Reverse(u64::from(self.estimate(visit)) << 32 | u64::from(!index)));
            self.search.visits.push(visit);
        }
    }

    #[inline(always)]
    fn is_free(&self, node: IVec2) -> bool {
        self.nodes.rows.window(self.doors, node.y, node.x) & 1 == 0
    }

    /// Queues the successors of `from`. Returns `None` when the budget runs out.
    fn expand(&mut self, from: SearchNode) -> Option<()> {
        let heading = from.heading;
        self.budget.spend(4).then_some(())?;
        if heading == IVec2::ZERO {
            for heading in [(1, 0), (0, 1), (-1, 0), (0, -1)].map(|(x, y)| IVec2::new(x, y)) {
                self.go_straight(from, heading);
                self.go_diagonally(from, heading + heading.perp())?;
            }
        } else if heading.x != 0 && heading.y != 0 {
            self.go_diagonally(from, heading)?;
        } else {
            self.go_straight(from, heading);
            for side in [heading.perp(), heading.perp() * -1] {
                if self.is_free(from.node + side) && !self.is_free(from.node + side - heading) {
                    self.go_straight(from, side);
                    self.go_diagonally(from, heading + side)?;
                }
            }
        }
        Some(())
    }

    fn go_diagonally(&mut self, from: SearchNode, heading: IVec2) -> Option<()> {
        let (across, down) = (IVec2::new(heading.x, 0), IVec2::new(0, heading.y));
        let limit = self.estimate(from) + MAX_DETOUR_COST;
        let mut at = SearchNode { heading, ..from };
        let mut sides_are_free = self.is_free(at.node + across) && self.is_free(at.node + down);
        while sides_are_free && self.is_free(at.node + heading) {
            self.budget.spend(1).then_some(())?;
            at.node += heading;
            at.cost += DIAGONAL_COST;
            sides_are_free = self.go_straight(at, across) & self.go_straight(at, down);
            if at.node == self.goal || (sides_are_free && self.estimate(at) > limit) {
                self.push_if_cheaper(at);
                break;
            }
        }
        Some(())
    }

    /// Scans along `heading` and queues the jump point, if there is one. Returns whether the first node that way is
    /// free.
    #[inline(always)]
    fn go_straight(&mut self, from: SearchNode, heading: IVec2) -> bool {
        let (node, to_goal) = (from.node, self.goal - from.node);
        let (mut length, mut needs_expanding) = match heading.y {
            0 => scan(&self.nodes.rows, self.doors, node.y, node.x, heading.x > 0),
            _ => scan(&self.nodes.columns, self.doors, node.x, node.y, heading.y > 0),
        };
        if heading.perp_dot(to_goal) == 0 && (1..=length).contains(&heading.dot(to_goal)) {
            (length, needs_expanding) = (heading.dot(to_goal), true);
        }
        if needs_expanding {
            let cost = from.cost + length as u32 * STRAIGHT_COST;
            self.push_if_cheaper(SearchNode {
                node: node + heading * length,
                heading,
                cost,
                parent: from.parent,
            });
        }
        length > 0
    }
}

/// Scans along a row or column. Returns the number of nodes advanced, and whether the last node needs expanding,
/// which a dead end does not.
#[inline(always)]
fn scan(layer: &BlockedLines, doors: &DoorState, line: i32, start: i32, is_forward: bool) -> (i32, bool) {
    // Windows overlap by one node, to detect a wall that ends between two windows.
    for passed in (0..MAX_WINDOWS).map(|window| window * 63) {
        let first = if is_forward { start + passed } else { start - passed - 63 };
        let ahead = layer.window(doors, line, first);
        let (left, right) = (layer.window(doors, line - 1, first), layer.window(doors, line + 1, first));
        let (wall, opening) = match is_forward {
            true => (ahead.trailing_zeros(), (left << 1 & !left | right << 1 & !right).trailing_zeros()),
            false => (ahead.leading_zeros(), (left >> 1 & !left | right >> 1 & !right).leading_zeros()),
        };
        if opening < wall {
            return (passed + opening as i32, true);
        }
        if wall < 64 {
            return (passed + wall as i32 - 1, false);
        }
    }
    (MAX_WINDOWS * 63, true)
}
