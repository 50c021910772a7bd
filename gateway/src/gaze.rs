//! A view that follows a player. Clients and game servers share it, so that they are shown the same.

use throng_spatial::Tick;

use crate::effects::Context;
use crate::merge::{Eye, Lookout, Merge, Walls};

/// How an eye has moved since the last tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Step,
    /// So far that regions have to speak afresh.
    Jump,
    /// It was nowhere, or in another space. The view is now empty.
    NewSpace,
}

pub struct Gaze {
    pub lookout: Lookout,
    eye: Option<Eye>,
}

impl Gaze {
    pub fn new(merge: &mut Merge, walls: Walls) -> Gaze {
        Gaze { lookout: merge.open(walls), eye: None }
    }

    pub fn eye(&self) -> Option<Eye> {
        self.eye
    }

    /// Call it on every tick.
    pub fn aim(&mut self, cx: &Context, merge: &mut Merge, eye: Eye, half_width_m: f32) -> Shift {
        let shift = match self.eye.replace(eye).filter(|before| before.space == eye.space) {
            None => Shift::NewSpace,
            Some(before) if before.position.distance(eye.position) > cx.setting.summary.view_m / 2.0 => {
                Shift::Jump
            }
            Some(_) => Shift::Step,
        };
        match shift {
            Shift::Step => {}
            Shift::Jump => merge.start_over(&mut self.lookout, cx.now),
            Shift::NewSpace => self.empty(merge, cx.now),
        }
        merge.look(&mut self.lookout, cx, eye, half_width_m);
        shift
    }

    /// Everything leaves the view at once, until it is next aimed.
    pub fn empty(&mut self, merge: &mut Merge, now: Tick) {
        merge.start_over(&mut self.lookout, now);
        merge.scene.clear(self.lookout.viewer, now);
    }
}
