//! The places where a terrain has changed lately.

use std::collections::VecDeque;
use std::sync::Arc;

use throng_spatial::Rect;

const KEPT_COUNT: usize = 1024;

#[derive(Clone, Default)]
pub(crate) struct ChangeLog {
    /// How many changes there have been.
    pub revision: u64,
    /// The latest changes, newest first.
    rects: Arc<VecDeque<Rect>>,
}

impl ChangeLog {
    pub fn record(&mut self, rect: Rect) {
        let rects = Arc::make_mut(&mut self.rects);
        rects.truncate(KEPT_COUNT - 1);
        rects.push_front(rect);
        self.revision += 1;
    }

    /// Also true if some of the changes after `revision` are no longer kept.
    pub fn has_changed_in(&self, rect: Rect, revision: u64) -> bool {
        let count = self.revision.wrapping_sub(revision);
        count > self.rects.len() as u64 || self.rects.iter().take(count as usize).any(|it| it.overlaps(rect))
    }
}
