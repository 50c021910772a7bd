//! Finds the NPCs whose alarms have gone off, and has them in the cache by the time that they think.

use std::ops::Range;

use throng_spatial::{Tick, prefetch};

use crate::alarm::Alarm;
use crate::{Facts, Simulation};

/// Who is due is listed for this many at a time, so that listing again after a waking costs little.
pub const LISTED_SLOTS: usize = 1024;
/// This many thinks take about as long as one read from memory.
const LEAD: usize = 2;

/// It has a spare place, which is written but not counted.
pub type DueList = [u16; LISTED_SLOTS + 1];

impl Simulation {
    /// A bit for each of `slots` that is due, with the distance of each word's first from the first of all.
    #[inline]
    fn due_words(&self, slots: Range<usize>, now: Tick) -> impl Iterator<Item = (u16, u32)> {
        let now = self.population.alarm_at(now);
        let (runs, rest) = self.population.alarms[slots].as_chunks::<{ u32::BITS as usize }>();
        // A whole run is compared in a few vector instructions.
        let due_in = move |run: &[Alarm]| {
            (0..).zip(run).fold(0_u32, |bits, (bit, alarm)| bits | u32::from(alarm.is_due(now)) << bit)
        };
        let words = runs.iter().map(move |run| due_in(run)).chain(std::iter::once_with(move || due_in(rest)));
        (0..).step_by(u32::BITS as usize).zip(words)
    }

    /// Counted from the first of `slots`.
    pub(super) fn list_due<'a>(&mut self, slots: Range<usize>, now: Tick, due: &'a mut DueList) -> &'a [u16] {
        let mut count = 0;
        for (first, mut word) in self.due_words(slots, now) {
            // Most words have up to three, and a branch on how many could not be predicted.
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
        self.population.earliest_waking = Tick::NEVER;
        &due[..count]
    }

    /// What every step reads. The next thing to fetch is [`Self::prefetch_due`].
    pub fn prefetch_tables(&self, has_players: bool) {
        prefetch(&*self.population.alarms);
        prefetch(&*self.pursuits);
        self.restless.prefetch();
        if has_players {
            prefetch(&*self.population.buckets);
            self.index.tree().prefetch_cells();
        }
    }

    /// The first of the NPCs whose alarms will have gone off by `now`. The step itself fetches the rest.
    pub fn prefetch_due(&self, now: Tick) {
        let words = self.due_words(0..self.slot_count().min(LISTED_SLOTS), now);
        let due = words
            .flat_map(|(first, word)| Facts(word.into()).indexes().map(move |bit| usize::from(first) + bit));
        due.take(3 * LEAD).for_each(|slot| self.population.prefetch_slot(slot));
    }

    /// Gives the first few the start that [`Self::prefetch_thinkers`] gives the rest.
    pub(super) fn prefetch_first_thinkers(&self, start: usize, due: &[u16]) {
        let first = |leads: usize| due.iter().take(leads * LEAD).map(|&gap| start + usize::from(gap));
        first(3).for_each(|slot| self.population.prefetch_slot(slot));
        first(2).for_each(|slot| self.population.prefetch_group_and_fight(slot));
    }

    /// `due` begins with the next to think. Each is fetched in three steps, as each step needs the one before.
    #[inline]
    pub(super) fn prefetch_thinkers(&self, start: usize, due: &[u16]) {
        let ahead = |leads: usize| due.get(leads * LEAD - 1).map(|&gap| start + usize::from(gap));
        ahead(3).into_iter().for_each(|slot| self.population.prefetch_slot(slot));
        ahead(2).into_iter().for_each(|slot| self.population.prefetch_group_and_fight(slot));
        ahead(1).into_iter().for_each(|slot| self.population.prefetch_leader(slot));
    }
}
