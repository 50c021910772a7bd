//! The path that an NPC is following.

use throng_spatial::{Speed, Tick, Vec3};
use throng_terrain::Corner;

/// A path that needs more than one segment. An NPC on open, flat ground never has one.
#[derive(Clone, Debug, PartialEq)]
pub struct NavPath {
    pub goal: Vec3,
    /// If the goal is unreachable, a point within this distance of it is accepted.
    pub slack_m: f32,
    /// Set if the goal is a target at this height. The path then leads to the cheapest place from which the target is in
    /// sight and within `slack_m`.
    pub target_height_m: Option<f32>,
    pub speed: Speed,
    /// The corners still to be reached, in reverse order.
    pub corners: Vec<Corner>,
    pub status: PathStatus,
    /// No new search for the same goal is made before this tick.
    pub retry_at: Tick,
    /// Set if the path is a leg of a march: the cost of the way beyond the last corner.
    pub beyond_m: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStatus {
    /// The NPC has been waiting for a search since this tick. Meanwhile it follows any corners that it had.
    Requested(Tick),
    /// The corners lead to the goal.
    Complete,
    /// The search ran out of steps. Another search follows at the last corner.
    Partial,
    /// The goal is unreachable. The corners lead to within `slack_m` of it, or as near to a target as possible.
    Near,
    Blocked,
    /// The corners lead to the obstacle with this id, which the NPC has to break. Another search follows when it falls.
    Breaching(u64),
    /// Other bodies stand on the goal, and the NPC has stopped as near to it as they let it.
    CrowdedOut,
}

impl NavPath {
    /// Whether the NPC's present straight walk is the last of the path.
    pub(crate) fn is_on_last_leg(&self) -> bool {
        self.corners.len() <= 1 && !matches!(self.status, PathStatus::Requested(_) | PathStatus::Partial)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.corners.is_empty()
            && (matches!(self.status, PathStatus::Complete | PathStatus::CrowdedOut)
                || self.status.falls_short())
    }
}

impl PathStatus {
    /// Whether the search has shown that the goal cannot be reached.
    pub(crate) fn falls_short(self) -> bool {
        matches!(self, PathStatus::Near | PathStatus::Blocked)
    }
}
