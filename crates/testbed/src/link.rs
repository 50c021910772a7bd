use std::collections::BTreeMap;

use crate::dice::Dice;

/// What a network does to each message. The default delivers it once, at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub loss: f32,
    pub repeat: f32,
    pub delay_us: u64,
    /// Up to this much more delay, which reorders messages.
    pub jitter_us: u64,
}

/// What the weather has done so far.
#[derive(Clone, Copy, Default)]
pub struct Mishaps {
    pub lost: u64,
    pub repeated: u64,
    /// Appends that were stored, and whose answers were lost.
    pub lost_append_acks: u64,
    /// Requests that reached the store after they had timed out.
    pub stragglers: u64,
}

/// Messages under way, in order of arrival and then of sending.
pub struct Link<T> {
    under_way: BTreeMap<(u64, u64), T>,
    sent: u64,
    dice: Dice,
    pub mishaps: Mishaps,
}

impl<T> Link<T> {
    pub fn new(seed: u64) -> Link<T> {
        Link { under_way: BTreeMap::new(), sent: 0, dice: Dice(seed), mishaps: Mishaps::default() }
    }

    pub fn deliver_at(&mut self, at_us: u64, message: T) {
        self.sent += 1;
        self.under_way.insert((at_us, self.sent), message);
    }

    pub fn arrival_us(&mut self, now_us: u64, weather: Weather) -> u64 {
        now_us + weather.delay_us + (self.dice.unit() * weather.jitter_us as f32) as u64
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.dice.chance(probability)
    }

    /// Sends `message()` never, once or twice, as the weather has it.
    pub fn send(&mut self, now_us: u64, weather: Weather, message: impl Fn() -> T) {
        let copies = if self.chance(weather.loss) { 0 } else { 1 + u32::from(self.chance(weather.repeat)) };
        self.mishaps.lost += u64::from(copies == 0);
        self.mishaps.repeated += u64::from(copies == 2);
        for _ in 0..copies {
            let at_us = self.arrival_us(now_us, weather);
            self.deliver_at(at_us, message());
        }
    }

    /// Replaces each message that is under way with what `change` makes of it, if anything.
    pub fn change_all(&mut self, mut change: impl FnMut(T) -> Option<T>) {
        let under_way = std::mem::take(&mut self.under_way).into_iter();
        self.under_way = under_way.filter_map(|(key, message)| Some((key, change(message)?))).collect();
    }

    pub fn next_us(&self) -> u64 {
        self.under_way.first_key_value().map_or(u64::MAX, |(&(at_us, _), _)| at_us)
    }

    pub fn receive(&mut self, now_us: u64) -> Option<T> {
        self.under_way.first_entry().filter(|entry| entry.key().0 <= now_us).map(|entry| entry.remove())
    }
}
