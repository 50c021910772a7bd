use throng_spatial::Tick;

/// An NPC's `wake_at` again, so that finding who is due touches nobody who is not.
///
/// A pursuer's holds the place of its note instead, so that whatever wakes it also voids that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alarm(i32);

impl Alarm {
    pub const AT_ONCE: Alarm = Alarm(0);
    pub const NEVER: Alarm = Alarm(i32::MAX);
    /// Alarms count from an origin, and hold for this many ticks after it.
    pub const HOLDS_FOR: u64 = 1 << 29;
    /// After every tick that they hold for.
    const RUNNING_ON: i32 = 1 << 30;
    /// Before every tick, since one that has to turn is due.
    const TURNING: i32 = -Self::RUNNING_ON;
    /// Far more than a region has NPCs.
    const PLACES: i32 = 1 << 29;

    #[inline]
    pub fn at(tick: Tick, origin: Tick) -> Alarm {
        if tick.since(origin) < Self::HOLDS_FOR { Alarm(tick.since(origin) as i32) } else { Alarm::NEVER }
    }

    pub fn running_on(place: usize) -> Alarm {
        Alarm(Self::RUNNING_ON + place as i32)
    }

    pub fn turning(place: usize) -> Alarm {
        Alarm(Self::TURNING + place as i32)
    }

    #[inline]
    pub fn is_due(self, now: Alarm) -> bool {
        self.0 <= now.0
    }

    #[inline]
    pub fn place_in_pursuit(self) -> Option<usize> {
        let place = (self.0 & i32::MAX) - Self::RUNNING_ON;
        (0..Self::PLACES).contains(&place).then_some(place as usize)
    }
}
