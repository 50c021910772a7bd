//! A short history of values, each of which takes over from the last at some time.

use throng_spatial::TickRate;

use crate::WorldTime;

const MAX_ITEMS: usize = 8;
/// How far behind the render time a timeline stays exact, unless that needs more than `MAX_ITEMS`.
pub(crate) const HISTORY_S: f64 = 0.5;

/// An item takes over at its start or, if that has been drawn already, at the render time. So what has been drawn
/// never changes, and what to draw is a plain function of time with no state to step each frame.
#[derive(Clone, Debug)]
pub(crate) struct Timeline<T> {
    /// Each item with the time at which it takes over. Never empty, and in order. The first item also covers all
    /// earlier times.
    items: Vec<(WorldTime, T)>,
}

impl<T> Timeline<T> {
    pub fn new(first: T) -> Timeline<T> {
        Timeline { items: vec![(WorldTime::default(), first)] }
    }

    pub fn latest(&self) -> &T {
        &self.items[self.items.len() - 1].1
    }

    /// The item that covers `time`, and the ticks since it took over.
    pub fn at(&self, time: WorldTime) -> (&T, f32) {
        let (takes_over, item) = &self.items[self.begun_by(time) - 1];
        (item, (time.ticks() - takes_over.ticks()) as f32)
    }

    /// Adds the item that `make` returns when given the timeline and the time at which the item takes over.
    pub fn push(
        &mut self,
        start: WorldTime,
        render_time: WorldTime,
        rate: TickRate,
        make: impl FnOnce(&Self, WorldTime) -> T,
    ) {
        let takes_over = if start > render_time { start } else { render_time };
        self.make_room(takes_over, render_time, rate);
        let item = make(self, takes_over);
        self.items.reserve_exact(1);
        self.items.push((takes_over, item));
    }

    /// Drops superseded and expired items to make room for a new item. Never drops the item that is being drawn.
    fn make_room(&mut self, takes_over: WorldTime, render_time: WorldTime, rate: TickRate) {
        self.items.truncate(self.begun_by(takes_over));
        let horizon = WorldTime::from_ticks(render_time.ticks() - HISTORY_S * f64::from(rate.hz()));
        self.items.drain(..self.begun_by(horizon) - 1);
        if self.items.len() == MAX_ITEMS {
            let has_history = self.begun_by(render_time) > 1;
            self.items.remove(if has_history { 0 } else { MAX_ITEMS - 1 });
        }
    }

    fn begun_by(&self, time: WorldTime) -> usize {
        self.items.partition_point(|(takes_over, _)| *takes_over <= time).max(1)
    }
}
