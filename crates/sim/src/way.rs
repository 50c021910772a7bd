use throng_spatial::{Speed, Tick, Vec2};

/// A journey that one segment cannot make. An NPC on open, flat ground never has one.
#[derive(Clone, Debug, PartialEq)]
pub struct Way {
    pub goal: Vec2,
    /// If the goal cannot be reached, a place this near to it will do.
    pub slack_m: f32,
    pub speed: Speed,
    /// Those still to be reached, the last first.
    pub corners: Vec<Vec2>,
    pub progress: Progress,
    /// No new search is made for the same goal before then.
    pub retry_at: Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has been waiting for a search since this tick. Meanwhile it keeps to any corners that it had.
    Seeking(Tick),
    /// The corners lead to the goal.
    Complete,
    /// The search ran out of steps, and another follows at the last corner.
    Partial,
    /// The goal cannot be reached, and the corners lead within the slack of it.
    Near,
    Blocked,
}

impl Way {
    pub(crate) fn is_over(&self) -> bool {
        self.corners.is_empty() && !matches!(self.progress, Progress::Seeking(_) | Progress::Partial)
    }
}
