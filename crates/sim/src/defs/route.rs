//! Routes: the waypoints that groups patrol, and that single NPCs take.

use std::sync::Arc;

use throng_spatial::{Vec2, Vec3};

use crate::defs::name_hash::NameHash;

#[derive(Clone, Debug)]
pub struct Route {
    pub name: String,
    pub name_hash: NameHash,
    /// An index into [`crate::Rules::maps`].
    pub map: u16,
    /// At least two, and no two in a row the same.
    pub waypoints: Vec<Vec3>,
    /// The route ends at its last waypoint, and no spawner uses it. Otherwise the first waypoint follows the last.
    pub is_one_way: bool,
    /// The pause at each waypoint, except at `corners`.
    pub pause_ticks: u32,
    /// The sorted indexes of the waypoints that were added only to lead round walls.
    pub corners: Vec<u32>,
    /// Each action with the index of its waypoint, sorted by that index.
    pub actions: Vec<(u32, WaypointAction)>,
}

/// What an NPC does at a waypoint.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaypointAction {
    /// Replaces the route's pause.
    pub pause_ticks: Option<u32>,
    /// An index into the world's action names.
    pub animation: Option<u16>,
    pub heading: Option<Vec2>,
    /// Sent to game servers on arrival.
    pub signal: Option<Arc<str>>,
}

impl Route {
    pub(crate) fn action_at(&self, waypoint: u32) -> Option<&WaypointAction> {
        let index = self.actions.binary_search_by_key(&waypoint, |&(waypoint, _)| waypoint).ok()?;
        Some(&self.actions[index].1)
    }

    pub(crate) fn is_corner(&self, waypoint: u32) -> bool {
        self.corners.binary_search(&waypoint).is_ok()
    }

    pub(crate) fn pause_ticks_at(&self, waypoint: u32) -> u32 {
        let own = self.action_at(waypoint).and_then(|action| action.pause_ticks);
        own.unwrap_or(if self.is_corner(waypoint) { 0 } else { self.pause_ticks })
    }

    /// The next waypoint that is no corner. `None` at the end of a one-way route.
    pub(crate) fn waypoint_after(&self, waypoint: u32) -> Option<u32> {
        let next = (waypoint + 1..self.waypoints.len() as u32).find(|&next| !self.is_corner(next));
        next.or((!self.is_one_way).then_some(0))
    }
}
