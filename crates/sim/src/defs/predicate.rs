//! The predicates that a brain tests, and how they combine into guards.

use crate::bits::set_bits;

pub type StateIndex = u8;

/// A set of a layer's [`Predicate`]s: bit `n` stands for predicate `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PredicateBits(pub u64);

impl PredicateBits {
    /// The most predicates that one layer can have.
    pub const CAPACITY: usize = u64::BITS as usize;

    pub(crate) fn has(self, bit: usize) -> bool {
        self.0 >> bit & 1 == 1
    }

    #[inline]
    pub(crate) fn indexes(self) -> impl Iterator<Item = usize> {
        set_bits(self.0)
    }
}

/// A conjunction of predicates: bits that must be set, and bits that must be clear. An "or" compiles to several masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PredicateMask {
    pub required: PredicateBits,
    pub forbidden: PredicateBits,
}

impl PredicateMask {
    #[inline]
    pub fn holds(self, bits: PredicateBits) -> bool {
        self.unmet(bits).0 == 0
    }

    #[inline]
    pub(crate) fn unmet(self, bits: PredicateBits) -> PredicateBits {
        PredicateBits(self.required.0 & !bits.0 | self.forbidden.0 & bits.0)
    }

    pub fn used_bits(self) -> PredicateBits {
        PredicateBits(self.required.0 | self.forbidden.0)
    }
}

/// A compiled condition expression. It guards a transition, a branch of a tree, a goal or a step of a plan.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The guard holds when any of these masks does.
    pub alternatives: Vec<PredicateMask>,
    /// The expression as its author wrote it.
    pub text: String,
    pub clauses: Vec<Clause>,
}

/// The source text of one predicate in a guard.
#[derive(Clone, Debug)]
pub struct Clause {
    pub bit: u8,
    pub text: String,
    /// The text is true when the predicate is false, as with `!=`.
    pub is_inverse: bool,
}

impl Guard {
    #[inline]
    pub(crate) fn holds(&self, bits: PredicateBits) -> bool {
        self.alternatives.iter().any(|mask| mask.holds(bits))
    }
}

/// A true-or-false test of an NPC. Its result is one bit of [`PredicateBits`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predicate {
    /// The state's time is up, or its action, tree or plan has ended.
    Done,
    /// The state's action, tree or plan has failed.
    Failed,
    /// The previous state was the given state.
    Previous(StateIndex),
    Compare(Operand, Comparison, f32),
    /// A comparison with hysteresis: the threshold is `on` until the comparison holds, and then `off` until it fails.
    Latch {
        operand: Operand,
        comparison: Comparison,
        on: f32,
        off: f32,
        counter: u16,
    },
    /// A guard over earlier predicates has held this long without a break.
    Held {
        guard: u16,
        ticks: u32,
        counter: u16,
    },
    /// A random chance, drawn once for each visit to a state.
    ChancePerVisit {
        share: f32,
        salt: u8,
    },
    /// A random chance, drawn once for each second, however often the NPC thinks.
    ChancePerSecond {
        share: f32,
        salt: u8,
        hz: u32,
    },
}

/// A number that a predicate compares. A flag is 1 if it is true, and otherwise 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// A row of the condition table.
    Condition {
        row: u8,
        /// The index of the phase, faction, modifier or variable that the clause names, or the hash of its ability or area.
        argument: u64,
        traits: ConditionTraits,
    },
    Variable(u8),
    /// An index into [`crate::Rules::facts`].
    World(u8),
    /// Ticks since the layer entered its current state.
    StateTime,
}

/// How a condition changes, which decides how long an NPC that tests the condition may sleep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConditionTraits {
    /// The value can change without anything waking a calm NPC, which then has to poll it.
    pub needs_polling: bool,
    /// The value is 0 for every NPC with no [`crate::CombatState`].
    pub needs_combat: bool,
    pub in_chase: InChase,
}

/// A condition's value while an NPC chases a target that is in sight, out of range and within the leash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InChase {
    /// The value may change on any tick, so the chase cannot be cached.
    Varies,
    /// The value holds until a deadline, or until something wakes the NPC.
    Stable,
    Always(bool),
}

impl Operand {
    pub(crate) fn traits(self) -> ConditionTraits {
        let plain = ConditionTraits { needs_polling: false, needs_combat: false, in_chase: InChase::Varies };
        match self {
            Operand::Condition { traits, .. } => traits,
            Operand::Variable(_) => plain,
            Operand::World(_) => ConditionTraits { in_chase: InChase::Stable, ..plain },
            Operand::StateTime => ConditionTraits { needs_polling: true, ..plain },
        }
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

impl Predicate {
    /// Holds if a flag is true, or if a variable holds a player or a place.
    pub fn is_set(operand: Operand) -> Predicate {
        Predicate::Compare(operand, Comparison::Greater, 0.0)
    }

    pub(crate) fn operand(self) -> Option<Operand> {
        match self {
            Predicate::Compare(operand, ..) | Predicate::Latch { operand, .. } => Some(operand),
            _ => None,
        }
    }

    /// Whether the result depends on the state of the predicate's layer.
    pub(crate) fn is_layer_local(self) -> bool {
        !matches!(self, Predicate::Compare(operand, ..) if operand != Operand::StateTime)
    }

    pub(crate) fn needs_polling(self) -> bool {
        self.operand().is_some_and(|operand| operand.traits().needs_polling)
    }

    /// The result for every NPC with no [`crate::CombatState`], if that result is fixed.
    pub(crate) fn out_of_combat(self) -> Option<bool> {
        let Predicate::Compare(operand, comparison, threshold) = self else { return None };
        operand.traits().needs_combat.then(|| comparison.holds(0.0, threshold))
    }

    #[inline]
    pub(crate) fn in_chase(self) -> InChase {
        match self {
            Predicate::Compare(operand, ..) => operand.traits().in_chase,
            Predicate::Done | Predicate::Failed | Predicate::Previous(_) => InChase::Stable,
            _ => InChase::Varies,
        }
    }
}
