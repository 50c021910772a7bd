//! Wake times: when each NPC next thinks, packed into four bytes.

use throng_spatial::Tick;

/// A packed copy of an NPC's `wake_at`, so that the scan for due NPCs need not read the NPCs themselves.
///
/// For a chasing NPC this stores the index of its `ChaseCache` entry. Setting a wake time overwrites the index, which
/// invalidates the entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WakeTime(i32);

impl WakeTime {
    pub const IMMEDIATE: WakeTime = WakeTime(0);
    pub const NEVER: WakeTime = WakeTime(i32::MAX);
    /// Wake times count from an origin, and can represent this many ticks after it.
    pub const RANGE_TICKS: u64 = 1 << 29;
    /// Added to the cache index of a chaser that keeps its segment. The sum is later than any tick, so never due.
    const CHASE_STRAIGHT_BASE: i32 = 1 << 30;
    /// Added to the cache index of a chaser that has to turn. The sum is earlier than any tick, so always due.
    const CHASE_TURN_BASE: i32 = -Self::CHASE_STRAIGHT_BASE;
    /// The number of chase cache indexes. Far more than a region has NPCs.
    const MAX_CHASES: i32 = 1 << 29;

    #[inline]
    pub fn at(tick: Tick, origin: Tick) -> WakeTime {
        if tick.since(origin) < Self::RANGE_TICKS {
            WakeTime(tick.since(origin) as i32)
        } else {
            WakeTime::NEVER
        }
    }

    pub fn chase_straight(index: usize) -> WakeTime {
        WakeTime(Self::CHASE_STRAIGHT_BASE + index as i32)
    }

    pub fn chase_turn(index: usize) -> WakeTime {
        WakeTime(Self::CHASE_TURN_BASE + index as i32)
    }

    #[inline]
    pub fn is_chasing_straight(self) -> bool {
        (Self::CHASE_STRAIGHT_BASE..Self::CHASE_STRAIGHT_BASE + Self::MAX_CHASES).contains(&self.0)
    }

    #[inline]
    pub fn is_due(self, now: WakeTime) -> bool {
        self.0 <= now.0
    }

    /// Invalidates the chase cache entry, if there is one. The NPC becomes due, since a chaser thinks on every tick.
    #[inline]
    pub fn invalidate_chase(&mut self) {
        if self.chase_index().is_some() {
            *self = WakeTime::IMMEDIATE;
        }
    }

    #[inline]
    pub fn chase_index(self) -> Option<usize> {
        let index = (self.0 & i32::MAX) - Self::CHASE_STRAIGHT_BASE;
        (0..Self::MAX_CHASES).contains(&index).then_some(index as usize)
    }
}
