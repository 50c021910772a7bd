//! What a condition can ask, under the names that authors write.

use throng_sim::{Comparison, Flag, Quantity, StateIndex, Test};
use throng_spatial::TickRate;

use super::settings::Amount;
use crate::syntax::{Interval, Unit};

/// A [`Test`] whose numbers may still depend on the archetype.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Flag(Flag),
    TargetVisible,
    Previous(StateIndex),
    Compare(Quantity, Comparison, Amount),
}

/// What a clause begins with.
#[derive(Clone, Copy)]
pub enum Subject {
    /// A whole clause by itself.
    Fact(Question),
    Quantity(Quantity, Unit),
    Previous,
}

pub const SUBJECTS: &[(&str, Subject)] = &[
    ("target", Subject::Fact(Question::Flag(Flag::Target))),
    ("target.visible", Subject::Fact(Question::TargetVisible)),
    ("target.in_range", Subject::Fact(Question::Flag(Flag::TargetInRange))),
    ("leader", Subject::Fact(Question::Flag(Flag::Leader))),
    ("alerted", Subject::Fact(Question::Flag(Flag::Alerted))),
    ("newly_alerted", Subject::Fact(Question::Flag(Flag::NewlyAlerted))),
    ("leashed", Subject::Fact(Question::Flag(Flag::Leashed))),
    ("done", Subject::Fact(Question::Flag(Flag::Done))),
    ("health", Subject::Quantity(Quantity::Health, Unit::Percentage)),
    ("hit", Subject::Quantity(Quantity::Hit, Unit::Percentage)),
    ("target.distance", Subject::Quantity(Quantity::TargetDistance, Unit::Distance)),
    ("home.distance", Subject::Quantity(Quantity::HomeDistance, Unit::Distance)),
    ("time_in_state", Subject::Quantity(Quantity::StateTime, Unit::Duration)),
    ("previous", Subject::Previous),
];

pub const COMPARISONS: &[(&str, Comparison)] = &[
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    (">", Comparison::Greater),
];

impl Question {
    pub fn to_test(self, settings: &[Interval], sight_m: f32, rate: TickRate) -> Test {
        match self {
            Question::Flag(flag) => Test::Flag(flag),
            Question::TargetVisible => Test::Compare(Quantity::TargetDistance, Comparison::AtMost, sight_m),
            Question::Previous(state) => Test::Previous(state),
            Question::Compare(quantity, comparison, amount) => {
                let amount = amount.resolve(settings).min;
                let value = match quantity {
                    Quantity::Health | Quantity::Hit => amount / 100.0,
                    Quantity::TargetDistance | Quantity::HomeDistance => amount,
                    Quantity::StateTime => amount * f64::from(rate.hz()),
                };
                Test::Compare(quantity, comparison, value as f32)
            }
        }
    }
}
