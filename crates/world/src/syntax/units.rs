//! Parses amounts with units, such as `60m` or `2s..5s`.

use std::ops::RangeInclusive;

use throng_sim::TickRange;
use throng_spatial::TickRate;

use super::names::{fold, quoted};
use crate::limits;

/// What a number measures. Amounts are held in metres, seconds, metres a second, hertz and per cent.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Plain,
    /// Like `Plain`, but it may be negative.
    Number,
    Distance,
    Duration,
    Speed,
    Rate,
    Percentage,
}

/// A range such as `2s..5s`. A single amount gives both ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Interval {
    pub min: f64,
    pub max: f64,
}

impl Interval {
    pub fn is_range(self) -> bool {
        self.min < self.max
    }

    /// Converts an interval of seconds to ticks.
    pub fn ticks(self, rate: TickRate) -> TickRange {
        TickRange { min: rate.ticks(self.min as f32), max: rate.ticks(self.max as f32) }
    }
}

impl Unit {
    /// Each suffix of the unit, with its factor to the base unit. The base unit comes first.
    fn suffixes(self) -> &'static [(&'static str, f64)] {
        match self {
            Unit::Plain | Unit::Number => &[("", 1.0)],
            Unit::Distance => &[("m", 1.0), ("km", 1000.0), ("cm", 0.01), ("", 1.0)],
            Unit::Duration => &[("s", 1.0), ("ms", 0.001), ("min", 60.0), ("h", 3600.0)],
            Unit::Speed => &[("m/s", 1.0), ("km/h", 1.0 / 3.6)],
            Unit::Rate => &[("Hz", 1.0), ("", 1.0)],
            Unit::Percentage => &[("%", 1.0)],
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Unit::Plain | Unit::Number => "a number such as `100`",
            Unit::Distance => "a distance such as `60m` or `2km`",
            Unit::Duration => "a duration such as `200ms`, `1.5s`, `5min` or `1h`",
            Unit::Speed => "a speed such as `2m/s`",
            Unit::Rate => "a rate such as `10Hz`",
            Unit::Percentage => "a percentage such as `30%`",
        }
    }

    /// The allowed range, for keys that set no narrower limits.
    pub fn limits(self) -> RangeInclusive<f64> {
        let min = if self == Unit::Number { -limits::POINTS } else { 0.0 };
        min..=match self {
            Unit::Plain | Unit::Number => limits::POINTS,
            Unit::Distance => limits::WORLD_SIDE_M,
            Unit::Duration => limits::DURATION_S,
            Unit::Speed => limits::SPEED_M_PER_S,
            Unit::Rate => f64::from(TickRate::MAX_HZ),
            Unit::Percentage => 100.0,
        }
    }

    /// Converts an amount to the simulation's units, where a percentage is a fraction of 1.
    pub fn simulated(self, amount: f64) -> f32 {
        (if self == Unit::Percentage { amount / 100.0 } else { amount }) as f32
    }

    /// Infers the unit of a setting or a variable from the suffix of `text`.
    pub fn of(text: &str) -> Option<Unit> {
        [Unit::Duration, Unit::Percentage, Unit::Distance].into_iter().find(|unit| unit.is_written_in(text))
    }

    /// Whether `text` ends in one of this unit's suffixes.
    pub fn is_written_in(self, text: &str) -> bool {
        let (_, suffix) = split(text.rsplit("..").next().unwrap_or_default());
        !suffix.is_empty() && self.factor(suffix).is_some()
    }

    fn factor(self, suffix: &str) -> Option<f64> {
        self.suffixes()
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(suffix))
            .map(|&(_, factor)| factor)
    }

    pub fn parse(self, text: &str, allowed: RangeInclusive<f64>) -> Result<f64, String> {
        let (digits, suffix) = split(text);
        let parsed = digits.replace('_', "").parse::<f64>().ok().zip(self.factor(suffix));
        let Some((number, factor)) = parsed else {
            let hint = match fold(suffix).as_str() {
                _ if text.contains(',') => "; write decimals with a point, and thousands without a comma",
                _ if text.contains("..") => "; a range is not allowed here",
                "m" if self == Unit::Duration => "; `m` is metres, and minutes are `min`",
                "" if self.factor("").is_none() => "; the unit is missing",
                _ => "",
            };
            return Err(format!("expected {}, found {}{hint}", self.description(), quoted(text)));
        };
        let (amount, base) = (number * factor, self.suffixes()[0].0);
        if !allowed.contains(&amount) {
            let (min, max) = allowed.into_inner();
            return Err(format!("{} is outside the limits of {min}{base} to {max}{base}", quoted(text)));
        }
        Ok(amount)
    }

    pub fn parse_interval(self, text: &str) -> Result<Interval, String> {
        if text.contains("...") {
            return Err("a range has two dots, as in `2s..5s`".to_owned());
        }
        let (min, max) = text.split_once("..").unwrap_or((text, text));
        let (min, max) = (self.parse(min, self.limits())?, self.parse(max, self.limits())?);
        if min > max {
            return Err(format!("the range {} must give its smaller end first", quoted(text)));
        }
        Ok(Interval { min, max })
    }
}

/// Splits `text` into its number and its suffix.
fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    let suffix = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || "+-._".contains(letter));
    (&text[..text.len() - suffix.len()], suffix.trim_start())
}
