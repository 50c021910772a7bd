//! Slots, and bit sets of slots.

use crate::bits::set_bits;

/// An NPC's index in its region's arrays. It is valid until the NPC's group is removed and recycled.
pub type Slot = u32;

/// A set of slots that is quick to iterate in order, however few it holds.
#[derive(Default)]
pub struct SlotSet {
    words: Vec<u64>,
    count: usize,
}

impl SlotSet {
    #[inline]
    pub fn set(&mut self, slot: usize, is_in: bool) {
        let (word, bit) = (slot / 64, 1 << (slot % 64));
        if self.words.get(word).is_some_and(|word| word & bit != 0) != is_in {
            self.words.resize(self.words.len().max(word + 1), 0);
            self.words[word] ^= bit;
            self.count = if is_in { self.count + 1 } else { self.count - 1 };
        }
    }

    pub fn contains(&self, slot: usize) -> bool {
        self.words.get(slot / 64).is_some_and(|word| word >> (slot % 64) & 1 == 1)
    }

    pub fn prefetch(&self) {
        throng_spatial::prefetch(&*self.words);
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.count) > 0 {
            self.words.fill(0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        let words = self.words.iter().enumerate();
        let all = words.flat_map(|(index, &word)| set_bits(word).map(move |bit| 64 * index + bit));
        all.take(self.count)
    }
}
