//! Who has one entity in view, and what keeps it there.

use std::ops::Range;

use smallvec::SmallVec;
use throng_spatial::Tick;

use super::ViewerKey;

/// One of the reasons that a viewer has for seeing things: a watch on a region, or the players round it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holder(u16);

impl Holder {
    pub const PLAYERS: Holder = Holder(0);
    const LINGERING: u16 = 1 << 15;

    /// Goes round 32,767 for watches, which is more than a world has regions.
    pub fn next(self) -> Holder {
        Holder(self.0 % (Self::LINGERING - 1) + 1)
    }

    /// Stands in once nothing holds an entity. It has enough of the deadline to tell it from an earlier one.
    pub(super) fn lingering_until(deadline: Tick) -> Holder {
        Holder(Self::LINGERING | deadline.0 as u16)
    }

    pub(super) fn is_lingering(self) -> bool {
        self.0 >= Self::LINGERING
    }
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub viewer: ViewerKey,
    pub slot: u16,
    pub holder: Holder,
}

/// In order of viewer. A viewer has one for each holder, as it does during a handoff, or else one that lingers.
#[derive(Default)]
pub struct Sightings(SmallVec<[Sighting; 3]>);

impl Sightings {
    #[inline]
    pub fn all(&self) -> &[Sighting] {
        &self.0
    }

    pub fn by(&self, viewer: ViewerKey) -> &[Sighting] {
        &self.0[self.range(viewer)]
    }

    /// What stands in for a holder, if the entity only lingers in the view.
    pub fn lingering(&self, viewer: ViewerKey) -> Option<Holder> {
        self.by(viewer).first().map(|sighting| sighting.holder).filter(|holder| holder.is_lingering())
    }

    fn range(&self, viewer: ViewerKey) -> Range<usize> {
        let start = self.0.partition_point(|sighting| sighting.viewer < viewer);
        start..start + self.0[start..].iter().take_while(|sighting| sighting.viewer == viewer).count()
    }

    /// `enter` gives a slot if the viewer has none for it. Returns the slot, if the holder is new and there was room.
    pub fn hold(
        &mut self,
        viewer: ViewerKey,
        holder: Holder,
        enter: impl FnOnce() -> Option<u16>,
    ) -> Option<u16> {
        let range = self.range(viewer);
        let slot = match &mut self.0[range.clone()] {
            [] => enter(),
            [only] if only.holder.is_lingering() => {
                only.holder = holder;
                return Some(only.slot);
            }
            held => held.iter().all(|sighting| sighting.holder != holder).then_some(held[0].slot),
        };
        slot.inspect(|&slot| self.0.insert(range.end, Sighting { viewer, slot, holder }))
    }

    /// `None` if it was no holder, and otherwise whether it was the last, so that `lingering` has taken its place.
    pub fn release(&mut self, viewer: ViewerKey, holder: Holder, lingering: Holder) -> Option<bool> {
        let range = self.range(viewer);
        let index = range.clone().find(|&index| self.0[index].holder == holder)?;
        if range.len() == 1 {
            self.0[index].holder = lingering;
        } else {
            self.0.remove(index);
        }
        Some(range.len() == 1)
    }

    /// Returns the slot that the viewer had for it.
    pub fn remove(&mut self, viewer: ViewerKey) -> Option<u16> {
        self.0.drain(self.range(viewer)).next().map(|sighting| sighting.slot)
    }
}
