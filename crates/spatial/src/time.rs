const MICROS_PER_SECOND: u128 = 1_000_000;

/// World time: ticks of real time since the cluster's origin, downtime included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// A deadline that does not come.
    pub const NEVER: Tick = Tick(u64::MAX);

    pub fn after(self, ticks: u32) -> Tick {
        Tick(self.0.saturating_add(u64::from(ticks)))
    }

    /// Ticks from `earlier` to this one, or 0 if it is not earlier.
    pub fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Ticks per second. Fixed for the life of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRate(u32);

impl TickRate {
    pub const MAX_HZ: u32 = 120;

    /// `None` unless `hz` is from 1 to [`Self::MAX_HZ`].
    pub fn new(hz: u32) -> Option<TickRate> {
        (1..=Self::MAX_HZ).contains(&hz).then_some(TickRate(hz))
    }

    pub fn hz(self) -> u32 {
        self.0
    }

    /// The nearest whole number of ticks, and at least one.
    pub fn ticks(self, seconds: f32) -> u32 {
        ((seconds * self.0 as f32).round() as u32).max(1)
    }

    pub fn period_us(self) -> u64 {
        self.start_us(Tick(1))
    }

    pub fn tick_at(self, world_us: u64) -> Tick {
        Tick((u128::from(world_us) * u128::from(self.0) / MICROS_PER_SECOND) as u64)
    }

    /// The first microsecond of `tick`.
    pub fn start_us(self, tick: Tick) -> u64 {
        let micros = (u128::from(tick.0) * MICROS_PER_SECOND).div_ceil(u128::from(self.0));
        u64::try_from(micros).unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_starts_exactly_where_the_one_before_ends() {
        let rate = TickRate::new(60).unwrap();
        for tick in (1..200).chain([1 << 40]) {
            let start = rate.start_us(Tick(tick));
            assert_eq!((rate.tick_at(start - 1), rate.tick_at(start)), (Tick(tick - 1), Tick(tick)));
        }
    }
}
