//! Settings: the named amounts of a machine, tree or planner, which an archetype or a `with` key may override.

use std::collections::{BTreeMap, BTreeSet};

use throng_sim::TickRange;

use super::scope::Scope;
use crate::limits;
use crate::syntax::{Fields, Interval, SymbolTable, Unit, Value, fold, unknown};

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    unit: Unit,
    interval: Interval,
    /// The override, if the default is a single amount. It is blamed if it gives a range where one amount is
    /// needed.
    widened_at: Option<Value<'a>>,
}

/// An archetype's `settings`, including inherited settings.
#[derive(Default)]
pub struct Overrides<'a> {
    values: BTreeMap<String, Value<'a>>,
    /// The settings that the archetype itself gives. Only these are reported if unused: an inherited setting may be
    /// meant for a brain that has been replaced.
    own_names: Vec<Value<'a>>,
    declared: BTreeSet<String>,
}

impl<'a> Overrides<'a> {
    pub fn read(inheritance_chain: &[Fields<'a>]) -> Overrides<'a> {
        let all = Fields::merged(inheritance_chain, "settings").into_iter();
        Overrides {
            values: all.filter_map(|(name, value)| Some((fold(name.as_text()?), value))).collect(),
            own_names: Fields::merged(&inheritance_chain[..1], "settings")
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
            declared: BTreeSet::new(),
        }
    }

    pub fn report_unused(&self) {
        let declared: Vec<&str> = self.declared.iter().map(String::as_str).collect();
        for at in &self.own_names {
            if let Some(name) = at.as_text().filter(|name| !self.declared.contains(&fold(name))) {
                at.fail_with::<()>(|| unknown("setting", name, &declared));
            }
        }
    }
}

impl<'a> Scope<'_, 'a> {
    /// Runs `read` with only the settings of `declared` in scope. The archetype overrides their defaults, and
    /// `with` overrides the archetype.
    pub fn with_settings<T>(
        &mut self,
        declared: Option<Value<'a>>,
        with: Option<Value<'a>>,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut settings = SymbolTable::new("setting");
        settings.read(declared, limits::SETTINGS, |name, value| {
            self.overrides.declared.insert(fold(name));
            self.spend(value, 1)?;
            if is_number(name) {
                return value.fail("a setting's name cannot start like a number");
            }
            let unit = value.as_text().and_then(Unit::of);
            let unit =
                unit.or_else(|| value.mismatch("a duration, a percentage or a distance, with its unit"))?;
            let default = value.interval(unit)?;
            let passed = with.and_then(|with| with.peek(name));
            let given = match (passed, self.overrides.values.get(&fold(name))) {
                (Some(passed), _) => self.interval(passed, unit).map(|interval| (interval, passed)),
                (None, Some(&given)) => given.interval(unit).map(|interval| (interval, given)),
                (None, None) => None,
            };
            let widened_at = given.map(|(_, at)| at).filter(|_| !default.is_range());
            Some(Setting { unit, interval: given.map_or(default, |(interval, _)| interval), widened_at })
        });
        for (name, _) in with.into_iter().flat_map(Value::entries) {
            settings.find(name);
        }
        let outer = std::mem::replace(&mut self.settings, settings);
        let result = read(self);
        self.settings = outer;
        result
    }

    /// Parses `text` as an amount of `unit`, or as the name of a setting of that unit. Errors are reported at `at`.
    fn lookup(&self, text: &str, at: Value, unit: Unit) -> Option<Setting<'a>> {
        if is_number(text) {
            return at.check(unit.parse_interval(text)).map(|interval| Setting {
                unit,
                interval,
                widened_at: None,
            });
        }
        let index = self.settings.index_of(text).or_else(|| at.fail_with(|| self.settings.unknown(text)))?;
        let setting = *self.settings.get(index)?;
        if setting.unit != unit {
            return at.fail(format!("the setting `{text}` is not {}", unit.description()));
        }
        Some(setting)
    }

    pub fn single(&self, text: &str, at: Value, unit: Unit) -> Option<f64> {
        match self.lookup(text, at, unit)? {
            Setting { interval, .. } if !interval.is_range() => Some(interval.min),
            Setting { widened_at: Some(given), .. } => {
                given.fail("the brain uses this setting as one amount, so it cannot be a range")
            }
            _ => at.fail("this takes one amount, not a range"),
        }
    }

    pub fn amount(&self, value: Value, unit: Unit) -> Option<f64> {
        self.single(value.as_text().or_else(|| value.mismatch(unit.description()))?, value, unit)
    }

    fn interval(&self, value: Value, unit: Unit) -> Option<Interval> {
        let text = value.as_text().or_else(|| value.mismatch(unit.description()))?;
        Some(self.lookup(text, value, unit)?.interval)
    }

    pub fn ticks(&self, value: Value) -> Option<u32> {
        Some(self.compiler.rate.ticks(self.amount(value, Unit::Duration)? as f32))
    }

    pub fn tick_range(&self, value: Value) -> Option<TickRange> {
        Some(self.interval(value, Unit::Duration)?.ticks(self.compiler.rate))
    }
}

pub fn is_number(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter))
}
