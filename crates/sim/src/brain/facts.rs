use crate::StateIndex;

/// A set of an archetype's [`Test`]s: bit `n` stands for its `n`th.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts(pub u64);

impl Facts {
    /// The most tests that one brain can make.
    pub const CAPACITY: usize = u64::BITS as usize;

    pub(crate) fn indexes(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let index = (left != 0).then(|| left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            index
        })
    }
}

/// Facts joined by "and". An "or" is compiled to several conditions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    pub required: Facts,
    pub forbidden: Facts,
}

impl Condition {
    pub fn holds(self, facts: Facts) -> bool {
        facts.0 & self.required.0 == self.required.0 && facts.0 & self.forbidden.0 == 0
    }
}

/// One question about an NPC, whose answer is a fact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Flag(Flag),
    /// The state before this one was the given one.
    Previous(StateIndex),
    Compare(Quantity, Comparison, f32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// It has a player to go after: one in sight, or one who alerted it.
    Target,
    /// The target is within its attack's range.
    TargetInRange,
    /// It leads its group.
    Leader,
    /// Its group was hit, or rallied, a short while ago.
    Alerted,
    /// It has become alerted since it last thought.
    NewlyAlerted,
    /// It is farther from home than its leash.
    Leashed,
    /// The state's time is up, or its action is finished.
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// As a share of full health, from 0 to 1.
    Health,
    /// The heaviest single hit since it last thought, as a share of full health.
    Hit,
    /// Metres. Infinite with no target.
    TargetDistance,
    /// Metres.
    HomeDistance,
    /// Ticks since it entered this state.
    StateTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    AtLeast,
    Greater,
}

impl Comparison {
    pub(crate) fn holds(self, left: f32, right: f32) -> bool {
        match self {
            Comparison::Less => left < right,
            Comparison::AtMost => left <= right,
            Comparison::AtLeast => left >= right,
            Comparison::Greater => left > right,
        }
    }
}

impl Test {
    /// Whether the answer can change with nothing to wake the NPC, so that it has to keep asking.
    pub(crate) fn drifts(self) -> bool {
        matches!(
            self,
            Test::Flag(Flag::Leashed) | Test::Compare(Quantity::HomeDistance | Quantity::StateTime, ..)
        )
    }
}
