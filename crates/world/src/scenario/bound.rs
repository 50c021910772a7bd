//! The range of numbers that an expectation allows.

use std::fmt;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use crate::syntax::{Interval, Unit, Value, fold};

/// YAML gives `>` a meaning of its own, so comparisons are words.
const COMPARISONS: [&str; 4] = ["below", "above", "at least", "at most"];

/// `3`, `below 30%`, `at least 2` or `5m..8m`.
#[derive(Clone)]
pub struct Bound {
    allowed: (std::ops::Bound<f64>, std::ops::Bound<f64>),
    unit: Unit,
    text: String,
}

impl Bound {
    pub(super) fn read(value: Value, unit: Unit) -> Option<Bound> {
        let text = value.as_text().or_else(|| value.mismatch(unit.description()))?;
        let folded = fold(text.trim());
        let comparison = COMPARISONS.into_iter().find_map(|word| Some((word, folded.strip_prefix(word)?)));
        let allowed = match comparison {
            Some((word, amount)) => {
                let amount = round(value.check(unit.parse(amount.trim(), unit.limits()))?);
                match word {
                    "below" => (Unbounded, Excluded(amount)),
                    "above" => (Excluded(amount), Unbounded),
                    "at least" => (Included(amount), Unbounded),
                    _ => (Unbounded, Included(amount)),
                }
            }
            None if folded.starts_with(|first: char| first.is_alphabetic() || "<>=".contains(first)) => {
                return value
                    .mismatch("an amount, a range, or `below`, `above`, `at least` or `at most` an amount");
            }
            None => {
                let Interval { min, max } = value.check(unit.parse_interval(text))?;
                (Included(round(min)), Included(round(max)))
            }
        };
        Some(Bound { allowed, unit, text: text.to_owned() })
    }

    /// Reads a number of things, for which `none` means 0.
    pub(super) fn read_count(value: Value) -> Option<Bound> {
        if !value.is_word("none") {
            return Bound::read(value, Unit::Plain);
        }
        Some(Bound { allowed: (Included(0.0), Included(0.0)), unit: Unit::Plain, text: "none".to_owned() })
    }

    /// Returns whether the bound allows `amount`, which is in the simulation's units, and the amount as text.
    pub fn evaluate(&self, amount: f32) -> (bool, String) {
        let (scale, suffix) = match self.unit {
            Unit::Percentage => (100.0, "%"),
            Unit::Distance => (1.0, "m"),
            Unit::Duration => (1.0, "s"),
            Unit::Speed => (1.0, "m/s"),
            _ => (1.0, ""),
        };
        let amount = round(f64::from(amount) * scale);
        (self.allowed.contains(&amount), format!("{amount}{suffix}"))
    }
}

/// The unit that `value` is written in. A compiled variable does not keep its unit, so the text must tell.
pub(super) fn unit_of(value: Value) -> Unit {
    let text = value.as_text().unwrap_or_default();
    let amount = text.trim_start_matches(|letter: char| letter.is_alphabetic() || letter == ' ');
    Unit::of(amount).unwrap_or(Unit::Number)
}

/// Rounds to two decimals, so that a result agrees with the number shown beside it.
fn round(amount: f64) -> f64 {
    (amount * 100.0).round() / 100.0
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
