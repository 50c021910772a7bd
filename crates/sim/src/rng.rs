//! Random numbers keyed by NPC, tick and purpose.

use throng_spatial::{NpcId, Tick, Vec2};

/// A duration drawn uniformly from `min..=max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRange {
    pub min: u32,
    pub max: u32,
}

/// What a random number is for. Keeps two draws by one NPC in one tick independent.
#[derive(Clone, Copy)]
pub enum RngStream {
    Home = 1,
    Offset = 2,

    Wander = 4,
    Respawn = 5,
    Flee = 6,
    Brain = 7,
    Spot = 8,
    Pool = 9,
    Targeting = 10,
    Cooldown = 11,
    Crowd = 12,
    Summons = 13,
    Search = 14,
    Place = 15,
    Ground = 40,
}

/// A generator whose output depends only on the seed, NPC, tick and stream, so its state never has to be saved.
pub struct Rng(u64);

impl Rng {
    pub fn new(seed: u64, npc: NpcId, now: Tick, stream: RngStream) -> Rng {
        Rng(mix(mix(seed ^ mix(npc.0)) ^ (now.0 << 8 | stream as u64)))
    }

    /// A generator for one of several things that share a stream, such as an NPC's timers.
    pub fn keyed(self, key: u64) -> Rng {
        Rng(mix(self.0 ^ key))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub fn ticks(&mut self, range: TickRange) -> u32 {
        range.min + (self.next() % (u64::from(range.max - range.min) + 1)) as u32
    }

    /// A number from 0 up to `count`, which must not be 0.
    pub fn below(&mut self, count: u64) -> u64 {
        self.next() % count
    }

    /// A point in the unit square.
    pub fn in_square(&mut self) -> Vec2 {
        let bits = self.next();
        Vec2::new((bits >> 40) as f32, (bits & 0xff_ffff) as f32) / (1 << 24) as f32
    }

    pub fn in_circle(&mut self, radius: f32) -> Vec2 {
        // A draw misses the circle about one time in five, so sixteen misses do not happen in practice.
        let draws = std::iter::repeat_with(|| self.in_square() * 2.0 - 1.0);
        draws.take(16).find(|point| point.length_squared() <= 1.0).unwrap_or(Vec2::ZERO) * radius
    }
}

/// The SplitMix64 finaliser.
pub fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
