//! A view that follows a player. Clients and game servers both use this type, so they see the same NPCs.

use throng_spatial::{Rect, Tick, ViewMargins};

use crate::effects::Context;
use crate::frame_merger::{FrameMerger, ViewKind, ViewOrigin, ViewSubscription};

/// How a view's origin has moved since the last tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewMove {
    Step,
    /// The origin moved so far that regions must send new keyframes.
    Jump,
    /// The view had no origin, or was in another space. The view is now empty.
    NewSpace,
}

pub struct PlayerView {
    pub subscription: ViewSubscription,
    view_origin: Option<ViewOrigin>,
}

impl PlayerView {
    pub fn new(merger: &mut FrameMerger, kind: ViewKind) -> PlayerView {
        PlayerView { subscription: merger.open(kind), view_origin: None }
    }

    pub fn view_origin(&self) -> Option<ViewOrigin> {
        self.view_origin
    }

    /// Moves the view to `view_origin`. Call this method on every tick.
    pub fn update(
        &mut self,
        cx: &Context,
        merger: &mut FrameMerger,
        view_origin: ViewOrigin,
        half_width_m: f32,
    ) -> ViewMove {
        let view_move =
            match self.view_origin.replace(view_origin).filter(|before| before.space == view_origin.space) {
                None => ViewMove::NewSpace,
                Some(before)
                    if before.position.distance(view_origin.position)
                        > cx.world_info.summary.view_m / 2.0 =>
                {
                    ViewMove::Jump
                }
                Some(_) => ViewMove::Step,
            };
        match view_move {
            ViewMove::Step => {}
            ViewMove::Jump => merger.resubscribe(&mut self.subscription, cx.now),
            ViewMove::NewSpace => self.clear(merger, cx.now),
        }
        merger.update_view(&mut self.subscription, cx, view_origin, half_width_m);
        view_move
    }

    /// Shrinks many views at once. Waiting for regions to list the NPCs that leave each view would cost several times as
    /// much, at the very time when the gateway is overloaded.
    pub fn shrink_all<'a>(
        views: impl Iterator<Item = &'a mut PlayerView>,
        merger: &mut FrameMerger,
        half_width_m: f32,
        now: Tick,
    ) {
        let leave_m = ViewMargins::of(half_width_m).leave_m;
        let boxes = views.filter_map(|view| {
            let centre = view.view_origin?.position.truncate();
            merger.renew_watches(&mut view.subscription);
            Some((view.subscription.viewer, Rect::around(centre, leave_m)))
        });
        let boxes = boxes.collect();
        merger.scene.drop_npcs_outside(&boxes, now);
    }

    /// Removes every entity from the view at once. The view stays empty until the next [`Self::update`].
    pub fn clear(&mut self, merger: &mut FrameMerger, now: Tick) {
        merger.resubscribe(&mut self.subscription, now);
        merger.scene.clear(self.subscription.viewer, now);
    }
}
