use std::ops::Range;

/// SplitMix64, which gives unrelated rolls even from neighbouring seeds.
#[derive(Clone, Debug)]
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self, range: Range<f32>) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + (range.end - range.start) * ((mixed >> 40) as f32 / (1 << 24) as f32)
    }
}
