//! Items that may be sent only after the append that holds them is stored.

use std::collections::BTreeSet;

/// A collection in two stages. New items go in `unwritten`.
#[derive(Default)]
pub struct Staged<T> {
    pub unwritten: T,
    /// The items in the append in flight.
    pub writing: T,
}

impl<T: Default + IntoIterator + Extend<T::Item>> Staged<T> {
    /// Puts the unwritten items in the next append. Items that are already in `writing` stay, because a repair's
    /// checkpoint replaces an append that was never stored.
    pub fn write(&mut self) {
        self.writing.extend(std::mem::take(&mut self.unwritten));
    }

    /// Takes the items of the append that has just been stored.
    pub fn commit(&mut self) -> T {
        std::mem::take(&mut self.writing)
    }
}

impl<T: Ord> Staged<BTreeSet<T>> {
    pub fn contains(&self, item: &T) -> bool {
        self.unwritten.contains(item) || self.writing.contains(item)
    }
}
