//! The scan that finds the NPCs that are due to think, and prefetches them.

use std::ops::Range;

use smallvec::SmallVec;
use throng_spatial::{Tick, prefetch};

use crate::store::population::Population;
use crate::store::wake::WakeTime;

/// The due list covers this many slots at a time, so that it fits on the stack.
pub const LISTED_SLOTS: usize = 1024;
/// The prefetch distance: this many thinks take about as long as one read from memory.
const LEAD: usize = 4;

/// The offsets of due slots. The last element is spare: it may be written, but is never counted.
pub type DueList = [u16; LISTED_SLOTS + 1];

/// The first few slots that are due, which one prefetching pass hands to the next.
pub struct FirstDue(SmallVec<[u16; 3 * LEAD]>);

impl Population {
    /// Bit masks of the due NPCs in `slots`, each with its offset from the start of `slots`.
    #[inline]
    fn due_words(&self, slots: Range<usize>, now: Tick) -> impl Iterator<Item = (u16, u32)> {
        let now = self.wake_time_at(now);
        let (runs, rest) = self.wake_times[slots].as_chunks::<{ u32::BITS as usize }>();
        // A whole run of 32 is compared in a few vector instructions.
        let due_in = move |run: &[WakeTime]| {
            (0..)
                .zip(run)
                .fold(0_u32, |bits, (bit, wake_time)| bits | u32::from(wake_time.is_due(now)) << bit)
        };
        let words = runs.iter().map(move |run| due_in(run)).chain(std::iter::once_with(move || due_in(rest)));
        (0..).step_by(u32::BITS as usize).zip(words)
    }

    /// Lists the due NPCs in `slots`, as offsets from the start of `slots`.
    pub fn list_due<'a>(&self, slots: Range<usize>, now: Tick, due: &'a mut DueList) -> &'a [u16] {
        let mut count = 0;
        for (first, mut word) in self.due_words(slots, now) {
            // Unrolled by three: most words have at most three bits set, and a branch on the count would be
            // mispredicted.
            loop {
                for _ in 0..3 {
                    due[count] = first + word.trailing_zeros() as u16;
                    count += usize::from(word != 0);
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
        }
        &due[..count]
    }

    /// Prefetches the arrays that every step reads. Call [`Self::prefetch_due`] next.
    pub fn prefetch_tables(&self, has_players: bool) {
        prefetch(&*self.wake_times);
        self.keeps_region_awake.prefetch();
        if has_players {
            prefetch(&*self.buckets);
            self.index.tree().prefetch_cells();
        }
    }

    /// Prefetches the first NPCs that will be due at `now`. Call [`Self::prefetch_due_groups`] next.
    pub fn prefetch_due(&self, now: Tick) -> FirstDue {
        let mut buffer: DueList = [0; _];
        let due = self.list_due(0..self.npcs.len().min(LISTED_SLOTS), now, &mut buffer);
        let first_due = FirstDue(SmallVec::from_slice(&due[..due.len().min(3 * LEAD)]));
        first_due.0.iter().for_each(|&slot| self.prefetch_slot(slot.into()));
        first_due
    }

    /// Prefetches the groups and combat states of the first due NPCs. The step itself prefetches the rest.
    pub fn prefetch_due_groups(&self, first_due: &FirstDue) {
        first_due.0.iter().for_each(|&slot| self.prefetch_group_and_combat(slot.into()));
    }

    /// Prefetches the first few due NPCs, which [`Self::prefetch_upcoming`] would reach too late.
    pub fn prefetch_first_due(&self, start: usize, due: &[u16]) {
        let first = |leads: usize| due.iter().take(leads * LEAD).map(|&gap| start + usize::from(gap));
        first(3).for_each(|slot| self.prefetch_slot(slot));
        first(2).for_each(|slot| self.prefetch_group_and_combat(slot));
        first(1).for_each(|slot| self.prefetch_leader(slot));
    }

    /// Prefetches NPCs ahead of `due[0]`, the next to think, in three stages. Each stage needs the data of the one
    /// before.
    #[inline]
    pub fn prefetch_upcoming(&self, start: usize, due: &[u16]) {
        let ahead = |leads: usize| due.get(leads * LEAD - 1).map(|&gap| start + usize::from(gap));
        ahead(3).into_iter().for_each(|slot| self.prefetch_slot(slot));
        ahead(2).into_iter().for_each(|slot| self.prefetch_group_and_combat(slot));
        ahead(1).into_iter().for_each(|slot| self.prefetch_leader(slot));
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: usize) {
        prefetch(&self.npcs[slot]);
        prefetch(&self.groups_by_slot[slot]);
    }

    #[inline]
    pub fn prefetch_group_and_combat(&self, slot: usize) {
        prefetch(self.entry(self.group_of(slot)));
        match self.npcs[slot].combat.as_deref() {
            Some(combat) if self.wake_times[slot].chase_index().is_some() => combat.prefetch_replicated(),
            Some(combat) => prefetch(combat),
            None => {}
        }
    }

    /// Prefetches the leader's segment, except for a cached chaser, which does not read it.
    #[inline]
    pub fn prefetch_leader(&self, slot: usize) {
        if self.wake_times[slot].chase_index().is_none() {
            let entry = self.entry(self.group_of(slot));
            prefetch(&self.npcs[entry.slots().start + usize::from(entry.group.leader)].motion);
        }
    }
}
