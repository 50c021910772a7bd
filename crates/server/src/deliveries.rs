//! Remembers what the game has been given, so that a repeat is not delivered again.

use std::collections::{BTreeMap, VecDeque};

use crate::Key;

/// How many keys of each kind are remembered. A forgotten key that Throng still repeats is delivered again.
const REMEMBERED: usize = 65_536;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Delivery {
    /// The next repeat is delivered.
    #[default]
    Due,
    /// The game has not yet stored the effect, so a repeat is ignored.
    Delivered,
    /// A repeat is acknowledged.
    Stored,
}

#[derive(Default)]
pub struct Deliveries {
    states: BTreeMap<Key, Delivery>,
    /// Each kind's keys, oldest first. A flood of hits on obstacles must not push out the deaths.
    ages: [VecDeque<Key>; 3],
}

impl Deliveries {
    /// A key that is not remembered starts as [`Delivery::Due`].
    pub fn state(&mut self, key: Key) -> &mut Delivery {
        if !self.states.contains_key(&key) {
            let keys = &mut self.ages[match key {
                Key::Death { .. } => 0,
                Key::Event { .. } => 1,
                Key::Request { .. } => 2,
            }];
            if keys.len() == REMEMBERED
                && let Some(oldest) = keys.pop_front()
            {
                self.states.remove(&oldest);
            }
            keys.push_back(key);
        }
        self.states.entry(key).or_default()
    }
}
