//! The viewers that have one entity in view, and the reason that keeps the entity in each view.

use std::ops::Range;

use smallvec::SmallVec;
use throng_spatial::Tick;

use super::ViewerKey;

/// A reason for an entity to be in a view: a watch on a region, or the viewer's list of nearby players.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewReason(u16);

impl ViewReason {
    pub const PLAYERS: ViewReason = ViewReason(0);
    const LINGERING: u16 = 1 << 15;

    /// The reason for the next watch. It cycles through 32,767 values, which is more than a world has regions.
    pub fn next(self) -> ViewReason {
        ViewReason(self.0 % (Self::LINGERING - 1) + 1)
    }

    /// The placeholder reason of a lingering entity. It stores enough bits of the deadline to tell it from an
    /// earlier deadline.
    pub(super) fn lingering_until(deadline: Tick) -> ViewReason {
        ViewReason(Self::LINGERING | deadline.0 as u16)
    }

    pub(super) fn is_lingering(self) -> bool {
        self.0 >= Self::LINGERING
    }
}

#[derive(Clone, Copy)]
pub struct Observer {
    pub viewer: ViewerKey,
    pub slot: u16,
    pub reason: ViewReason,
}

/// An entity's observers, sorted by viewer. A viewer has one entry for each reason (several during a handoff), or a
/// single lingering entry.
#[derive(Default)]
pub struct Observers(SmallVec<[Observer; 3]>);

impl Observers {
    #[inline]
    pub fn all(&self) -> &[Observer] {
        &self.0
    }

    pub fn by(&self, viewer: ViewerKey) -> &[Observer] {
        &self.0[self.range(viewer)]
    }

    /// The placeholder reason, if the entity is lingering in the viewer's view.
    pub fn lingering(&self, viewer: ViewerKey) -> Option<ViewReason> {
        self.by(viewer).first().map(|observer| observer.reason).filter(|reason| reason.is_lingering())
    }

    fn range(&self, viewer: ViewerKey) -> Range<usize> {
        let start = self.0.partition_point(|observer| observer.viewer < viewer);
        start..start + self.0[start..].iter().take_while(|observer| observer.viewer == viewer).count()
    }

    /// Adds a reason, calling `enter` to allocate a slot if the viewer has none for the entity. Returns the slot,
    /// or `None` if the reason was already present or the view is full.
    pub fn hold(
        &mut self,
        viewer: ViewerKey,
        reason: ViewReason,
        enter: impl FnOnce() -> Option<u16>,
    ) -> Option<u16> {
        let range = self.range(viewer);
        let slot = match &mut self.0[range.clone()] {
            [] => enter(),
            [only] if only.reason.is_lingering() => {
                only.reason = reason;
                return Some(only.slot);
            }
            held => held.iter().all(|observer| observer.reason != reason).then_some(held[0].slot),
        };
        slot.inspect(|&slot| self.0.insert(range.end, Observer { viewer, slot, reason }))
    }

    /// Removes a reason. Returns `None` if the reason was absent. Otherwise returns whether it was the viewer's
    /// last reason, in which case `lingering` replaces it.
    pub fn release(&mut self, viewer: ViewerKey, reason: ViewReason, lingering: ViewReason) -> Option<bool> {
        let range = self.range(viewer);
        let index = range.clone().find(|&index| self.0[index].reason == reason)?;
        if range.len() == 1 {
            self.0[index].reason = lingering;
        } else {
            self.0.remove(index);
        }
        Some(range.len() == 1)
    }

    /// Removes the entries of every viewer that `leaves`, and calls `left` once for each, with its slot.
    pub fn remove_viewers(
        &mut self,
        leaves: impl Fn(ViewerKey) -> bool,
        mut left: impl FnMut(ViewerKey, u16),
    ) {
        let mut last_left = None;
        self.0.retain(|&mut Observer { viewer, slot, .. }| {
            let is_leaving = leaves(viewer);
            if is_leaving && last_left.replace(viewer) != Some(viewer) {
                left(viewer, slot);
            }
            !is_leaving
        });
    }

    /// Removes all of a viewer's entries, and returns the slot that the viewer had for the entity.
    pub fn remove(&mut self, viewer: ViewerKey) -> Option<u16> {
        self.0.drain(self.range(viewer)).next().map(|observer| observer.slot)
    }
}
