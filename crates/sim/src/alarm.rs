use throng_spatial::Tick;

/// An NPC's `wake_at` again, so that finding who is due touches nobody who is not.
///
/// A pursuer's holds the place of its note instead, so that whatever wakes it also voids that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alarm(i64);

impl Alarm {
    pub const NEVER: Alarm = Alarm(i64::MAX);
    /// No tick comes near it.
    const RUNNING_ON: i64 = 1 << 62;
    /// Before every tick, since one that has to turn is due.
    const TURNING: i64 = -Self::RUNNING_ON;

    pub fn at(tick: Tick) -> Alarm {
        if tick.0 < Self::RUNNING_ON as u64 { Alarm(tick.0 as i64) } else { Alarm::NEVER }
    }

    pub fn running_on(place: usize) -> Alarm {
        Alarm(Self::RUNNING_ON + place as i64)
    }

    pub fn turning(place: usize) -> Alarm {
        Alarm(Self::TURNING + place as i64)
    }

    #[inline]
    pub fn is_due(self, now: Tick) -> bool {
        self.0 <= now.0 as i64
    }

    #[inline]
    pub fn place_in_pursuit(self) -> Option<usize> {
        u32::try_from((self.0 & i64::MAX) - Self::RUNNING_ON).ok().map(|place| place as usize)
    }
}
