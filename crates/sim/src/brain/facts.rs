use crate::{Anchor, Key, StateIndex};

/// A set of an archetype's [`Test`]s: bit `n` stands for its `n`th.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts(pub u64);

impl Facts {
    /// The most tests that one layer can make.
    pub const CAPACITY: usize = u64::BITS as usize;

    pub(crate) fn has(self, bit: usize) -> bool {
        self.0 >> bit & 1 == 1
    }

    #[inline]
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
    #[inline]
    pub fn holds(self, facts: Facts) -> bool {
        self.unmet(facts).0 == 0
    }

    #[inline]
    pub(crate) fn unmet(self, facts: Facts) -> Facts {
        Facts(self.required.0 & !facts.0 | self.forbidden.0 & facts.0)
    }

    pub fn asked(self) -> Facts {
        Facts(self.required.0 | self.forbidden.0)
    }
}

/// A whole expression. It guards a transition, a branch of a tree, a goal or a step of a plan.
#[derive(Clone, Debug)]
pub struct Guard {
    /// It holds when any of these does.
    pub alternatives: Vec<Condition>,
    /// As its author wrote it.
    pub text: String,
    pub clauses: Vec<Clause>,
}

/// The words that a guard has for one test.
#[derive(Clone, Debug)]
pub struct Clause {
    pub bit: u8,
    pub text: String,
    /// The words are true when the test is not, as with `!=`.
    pub is_inverse: bool,
}

impl Guard {
    #[inline]
    pub(crate) fn holds(&self, facts: Facts) -> bool {
        self.alternatives.iter().any(|condition| condition.holds(facts))
    }
}

/// One question about an NPC, whose answer is a fact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Flag(Flag),
    /// The state before this one was the given one.
    Previous(StateIndex),
    Compare(Quantity, Comparison, f32),
    /// A comparison with `on` that, once it holds, is made with `off` until it fails.
    Latch {
        quantity: Quantity,
        comparison: Comparison,
        on: f32,
        off: f32,
        mark: u16,
    },
    /// A guard over earlier tests has held this long without a break.
    Held {
        guard: u16,
        ticks: u32,
        mark: u16,
    },
    /// Drawn once for each visit to a state.
    ChancePerVisit {
        share: f32,
        salt: u8,
    },
    /// Drawn once for each second, however often the NPC thinks in it.
    ChancePerSecond {
        share: f32,
        salt: u8,
        hz: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// It has an opponent to go after: one in sight, or one who alerted it.
    Target,
    /// The target is within its range of sight, with no wall between.
    TargetVisible,
    /// It has not found that there is no way to the target.
    TargetReachable,
    /// The target is in sight, and within the range of its main ability.
    TargetInRange,
    /// It leads its group.
    Leader,
    /// Its group was hit, or rallied, a short while ago.
    Alerted,
    /// It has become alerted since it last thought.
    NewlyAlerted,
    /// It is evading, or is farther from home than its leash with no recent hit to renew that.
    Leashed,
    /// The state's time is up, or its action is finished.
    Done,
    /// The state's action or tree has ended in failure.
    Failed,
    /// The target is the player that this variable holds.
    TargetIs(u8),
    InCombat,
    Casting,
    Rooted,
    Silenced,
    Slowed,
    /// It is carrying out an order.
    Ordered,
    /// The place in [`crate::Script::phases`] of the one that it is in.
    Phase(u8),
    /// The ability's cooldown is over.
    Ready(Key),
    /// It could begin the ability now, or is using it.
    CanUse(Key),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// As a share of full health, from 0 to 1.
    Health,
    /// The heaviest single hit since it last thought, as a share of full health.
    Hit,
    /// Metres. Infinite with no target.
    TargetDistance,
    /// From 0 to 1, and 0 with no target.
    TargetHealth,
    /// How many of its group's summons live.
    Summons,
    /// Metres.
    HomeDistance,
    /// Ticks since it entered this state.
    StateTime,
    /// Metres. Infinite if the place is unknown.
    Distance(Anchor),
    /// How many of its group live.
    GroupAlive,
    /// Its group's health as a share of the whole, the dead included.
    GroupHealth,
    Variable(u8),
    /// One of [`crate::Rules::facts`].
    World(u8),
}

impl Quantity {
    /// Whether it can change with nothing to wake the NPC.
    pub(crate) fn drifts(self) -> bool {
        use Quantity::*;
        matches!(self, HomeDistance | StateTime | Distance(_) | GroupAlive | GroupHealth | Summons)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    AtLeast,
    Greater,
    Equal,
}

impl Comparison {
    #[inline]
    pub fn holds(self, left: f32, right: f32) -> bool {
        match self {
            Comparison::Less => left < right,
            Comparison::AtMost => left <= right,
            Comparison::AtLeast => left >= right,
            Comparison::Greater => left > right,
            Comparison::Equal => left == right,
        }
    }
}

impl Test {
    /// Whether the answer can change with nothing to wake the NPC, so that it has to keep asking.
    pub(crate) fn drifts(self) -> bool {
        matches!(self, Test::Flag(Flag::Leashed | Flag::Ready(_) | Flag::CanUse(_)))
            || self.quantity().is_some_and(Quantity::drifts)
    }

    /// The answer that it has for any NPC with no [`crate::Fight`].
    pub(crate) fn in_peace(self) -> Option<bool> {
        use Flag::*;
        match self {
            Test::Flag(Target | TargetVisible | TargetReachable | TargetInRange | Alerted | NewlyAlerted)
            | Test::Flag(InCombat | Casting | Rooted | Silenced | Slowed) => Some(false),
            Test::Compare(Quantity::Hit, comparison, value) => Some(comparison.holds(0.0, value)),
            _ => None,
        }
    }

    /// The answer that it has for an NPC that runs after a target in sight, out of range and within the leash.
    #[inline]
    pub(crate) fn in_pursuit(self) -> Option<bool> {
        match self {
            Test::Flag(Flag::TargetVisible) => Some(true),
            Test::Flag(Flag::TargetInRange | Flag::Leashed) => Some(false),
            _ => None,
        }
    }

    /// Whether such a pursuit leaves the answer as it is, until a deadline or something that wakes the NPC.
    pub(crate) fn rests_in_pursuit(self) -> bool {
        use Quantity::{Health, Hit, World};
        match self {
            Test::Flag(flag) => !matches!(flag, Flag::Ready(_) | Flag::CanUse(_)),
            Test::Previous(_) | Test::Compare(Health | Hit | World(_), ..) => true,
            _ => false,
        }
    }

    pub(crate) fn quantity(self) -> Option<Quantity> {
        match self {
            Test::Compare(quantity, ..) | Test::Latch { quantity, .. } => Some(quantity),
            _ => None,
        }
    }
}
