//! A machine's named amounts, which each archetype may override.

use crate::limits;
use crate::syntax::{Interval, Names, Unit, Value};

const UNITS: [Unit; 3] = [Unit::Duration, Unit::Percentage, Unit::Distance];

pub struct Settings(Names<Setting>);

#[derive(Clone, Copy)]
struct Setting {
    unit: Unit,
    default: Interval,
}

/// An amount as a machine gives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Amount {
    Written(Interval),
    Setting(usize),
}

impl Amount {
    /// `values` holds one for each setting.
    pub fn resolve(self, values: &[Interval]) -> Interval {
        match self {
            Amount::Written(interval) => interval,
            Amount::Setting(index) => values[index],
        }
    }
}

impl Settings {
    pub fn read(map: Option<Value>) -> Settings {
        let mut settings = Names::new("setting");
        settings.read(map, limits::SETTINGS, |name, value| {
            if is_number(name) {
                return value.fail("a setting's name cannot start like a number");
            }
            let unit =
                UNITS.into_iter().find(|unit| value.as_text().is_some_and(|text| unit.is_written_in(text)));
            let unit =
                unit.or_else(|| value.mismatch("a duration, a percentage or a distance, with its unit"))?;
            Some(Setting { unit, default: value.interval(unit)? })
        });
        Settings(settings)
    }

    /// `text` as an amount of `unit`, or as the name of a setting that is one. Problems are shown `at` it.
    pub fn amount(&self, text: &str, at: Value, unit: Unit) -> Option<Amount> {
        if is_number(text) {
            return at.check(unit.parse_interval(text)).map(Amount::Written);
        }
        let index = self.0.index_of(text).or_else(|| at.fail_with(|| self.0.unknown(text)))?;
        if self.0.get(index)?.unit != unit {
            return at.fail(format!("the setting `{text}` is not {}", unit.description()));
        }
        Some(Amount::Setting(index))
    }

    pub fn is_range(&self, amount: Amount) -> bool {
        match amount {
            Amount::Written(interval) => interval.is_range(),
            Amount::Setting(index) => self.0.get(index).is_some_and(|setting| setting.default.is_range()),
        }
    }

    /// `None` if any is broken.
    pub fn defaults(&self) -> Option<Vec<Interval>> {
        Some(self.0.all()?.iter().map(|setting| setting.default).collect())
    }

    /// The index and new value of one setting, from an archetype's entry for it.
    pub fn read_override(&self, name: Value, value: Value) -> Option<(usize, Interval)> {
        let index = self.0.find(name)?;
        Some((index, value.interval(self.0.get(index)?.unit)?))
    }
}

fn is_number(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter))
}
