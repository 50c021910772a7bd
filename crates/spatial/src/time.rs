//! Ticks and tick rates.

const MICROS_PER_SECOND: u64 = 1_000_000;

/// World time: ticks of real time since the cluster's origin, downtime included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// A deadline that is never reached.
    pub const NEVER: Tick = Tick(u64::MAX);

    #[inline]
    pub fn after(self, ticks: u32) -> Tick {
        Tick(self.0.saturating_add(u64::from(ticks)))
    }

    /// Ticks from `earlier` to this one, or 0 if it is not earlier.
    #[inline]
    pub fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Ticks per second. Only a migration changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRate(u32);

impl TickRate {
    pub const MAX_HZ: u32 = 120;

    /// `None` unless `hz` is from 1 to [`Self::MAX_HZ`].
    pub fn new(hz: u32) -> Option<TickRate> {
        (1..=Self::MAX_HZ).contains(&hz).then_some(TickRate(hz))
    }

    #[inline]
    pub fn hz(self) -> u32 {
        self.0
    }

    /// The nearest whole number of ticks, and at least one.
    #[inline]
    pub fn ticks(self, seconds: f32) -> u32 {
        ((seconds * self.0 as f32 + 0.5) as u32).max(1)
    }

    #[inline]
    pub fn period_us(self) -> u64 {
        MICROS_PER_SECOND.div_ceil(self.0.into())
    }

    #[inline]
    pub fn tick_at(self, world_us: u64) -> Tick {
        let (seconds, micros) = (world_us / MICROS_PER_SECOND, world_us % MICROS_PER_SECOND);
        Tick(seconds * u64::from(self.0) + micros * u64::from(self.0) / MICROS_PER_SECOND)
    }

    /// The first microsecond of `tick`.
    #[inline]
    pub fn start_us(self, tick: Tick) -> u64 {
        let hz = u64::from(self.0);
        let micros = (tick.0 % hz * MICROS_PER_SECOND).div_ceil(hz);
        (tick.0 / hz).saturating_mul(MICROS_PER_SECOND).saturating_add(micros)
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
