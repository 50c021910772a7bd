//! A small seeded random number generator, so that every run can be replayed.

use std::ops::Range;

use throng_spatial::Vec2;

/// A SplitMix64 generator.
pub struct Rng(pub u64);

impl Rng {
    /// A random number in `0.0..1.0`.
    pub fn unit(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 40) as f32 / (1 << 24) as f32
    }

    /// A random number in `0..limit`, with at most 2^24 distinct values.
    pub fn below(&mut self, limit: u64) -> u64 {
        (f64::from(self.unit()) * limit as f64) as u64
    }

    pub fn between(&mut self, range: Range<f32>) -> f32 {
        range.start + self.unit() * (range.end - range.start)
    }

    /// A random vector of length 1.
    pub fn direction(&mut self) -> Vec2 {
        Vec2::from_angle(self.unit() * std::f32::consts::TAU)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        probability > 0.0 && self.unit() < probability
    }
}
