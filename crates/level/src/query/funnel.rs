//! Pulls a path tight through a corridor of portals.

use glam::Vec3;

use crate::mesh::{Crossing, MeshPoint, Portal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corner {
    pub at: Vec3,
    /// The index of the link that starts here. The next corner is the link's other end.
    pub link: Option<u32>,
}

/// A corner, and a polygon that it is on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub point: MeshPoint,
    pub link: Option<u32>,
}

/// Fills `turns` with the start, the corners and the end.
pub(super) fn pull(start: MeshPoint, corridor: &[(u32, Portal)], end: MeshPoint, turns: &mut Vec<Turn>) {
    turns.clear();
    turns.push(Turn { point: start, link: None });
    let (mut from, mut first) = (start.at, 0);
    for (index, &(polygon, portal)) in corridor.iter().enumerate() {
        if let Crossing::Link(link) = portal.crossing {
            pull_walk(from, &corridor[first..index], portal.start, turns);
            turns.push(Turn { point: MeshPoint { polygon, at: portal.start }, link: Some(link.into()) });
            turns.push(Turn { point: MeshPoint { polygon: portal.to, at: portal.end }, link: None });
            (from, first) = (portal.end, index + 1);
        }
    }
    pull_walk(from, &corridor[first..], end.at, turns);
    if turns.len() == 1 || turns[turns.len() - 1].point.at.distance_squared(end.at) > 1e-4 {
        turns.push(Turn { point: end, link: None });
    }
}

/// Adds the corners between `apex` and `end`, where no portal is a link.
fn pull_walk(mut apex: Vec3, mut corridor: &[(u32, Portal)], end: Vec3, turns: &mut Vec<Turn>) {
    while let Some((index, at)) = next_corner(apex, corridor, end) {
        turns.push(Turn { point: MeshPoint { polygon: corridor[index].1.to, at }, link: None });
        (apex, corridor) = (at, &corridor[index + 1..]);
    }
}

/// Narrows the funnel from `apex` portal by portal, until one side crosses the other. Returns that other side's end.
#[inline]
fn next_corner(apex: Vec3, corridor: &[(u32, Portal)], end: Vec3) -> Option<(usize, Vec3)> {
    let turn = |one: Vec3, other: Vec3| (one - apex).truncate().perp_dot((other - apex).truncate());
    // A portal that the apex lies on does not narrow the funnel.
    let holds_apex = |portal: &Portal| {
        let [start, end] = [portal.start, portal.end].map(|point| (point - apex).truncate());
        start.perp_dot(end) * start.perp_dot(end) <= 4e-6 * start.distance_squared(end)
            && (start.dot(end) <= 1e-6 || start.length_squared().min(end.length_squared()) <= 4e-6)
    };
    let first = corridor.iter().position(|(_, portal)| !holds_apex(portal))?;
    let (mut right, mut left) = ((first, corridor[first].1.start), (first, corridor[first].1.end));
    for index in first + 1..=corridor.len() {
        let (next_right, next_left) = corridor.get(index).map_or((end, end), |(_, it)| (it.start, it.end));
        if turn(right.1, next_right) >= 0.0 {
            if turn(left.1, next_right) > 0.0 {
                return Some(left);
            }
            right = (index, next_right);
        }
        if turn(left.1, next_left) <= 0.0 {
            if turn(right.1, next_left) < 0.0 {
                return Some(right);
            }
            left = (index, next_left);
        }
    }
    None
}
