//! Compiles variables and world facts, and the keys that write variables: `set`, `add` and `sensors`.

use throng_sim::{Assignment, Operand, Sensor, SensorInput, Value as SimValue, ValueSource, Variable};

use super::scope::Scope;
use super::settings::is_number;
use super::vocabulary::{Subject, is_reserved};
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

/// A variable that is declared implicitly when a brain first mentions it.
pub const OWNER: &str = "owner";
const DEFAULT_SENSOR_PERIOD_S: f32 = 0.5;

#[derive(Clone)]
pub struct DeclaredVariable {
    pub variable: Variable,
    /// The unit, if the variable is a number.
    pub unit: Unit,
}

impl DeclaredVariable {
    pub fn read_fact(name: &str, value: Value) -> Option<DeclaredVariable> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if is_number(name) || !name.chars().all(is_plain) {
            return value
                .fail("this needs a name of letters, digits and `_` that does not start with a digit");
        }
        let expected = "`true`, `false`, `nobody`, or a number with or without a unit";
        let text = value.as_text().or_else(|| value.mismatch(expected))?;
        let unit = Unit::of(text).unwrap_or(Unit::Number);
        let initial = if is_number(text) {
            SimValue::Number(unit.simulated(value.amount(unit, unit.limits())?))
        } else if value.is_word("nobody") {
            SimValue::Entity(None)
        } else {
            SimValue::Flag(value.as_flag().or_else(|| value.mismatch(expected))?)
        };
        Some(DeclaredVariable { variable: Variable { name: name.to_owned(), initial, public: false }, unit })
    }

    fn read_variable(name: &str, value: Value) -> Option<DeclaredVariable> {
        if is_reserved(name) {
            return value
                .fail(format!("`{name}` already means something in a condition; rename this variable"));
        }
        let fields = if value.is_map() { Some(value.fields(keys::VARIABLE)?) } else { None };
        let initial = fields.as_ref().map_or(Some(value), |fields| fields.require("initial"))?;
        let mut declared = DeclaredVariable::read_fact(name, initial)?;
        if name.eq_ignore_ascii_case(OWNER) && declared.variable.initial != SimValue::Entity(None) {
            return initial.fail("`owner` holds a player, so it starts as `nobody`");
        }
        declared.variable.public = fields.is_some_and(|fields| fields.or("public", false, Value::flag));
        Some(declared)
    }
}

impl<'a> Scope<'_, 'a> {
    pub fn declare_variables(&mut self, inheritance_chain: &[Fields<'a>]) {
        let mut public = 0;
        self.variables.add(
            Fields::merged(inheritance_chain, "variables"),
            limits::VARIABLES,
            |name, value| {
                let declared = DeclaredVariable::read_variable(name, value)?;
                public += usize::from(declared.variable.public);
                if declared.variable.public && public > Variable::MAX_PUBLIC {
                    return value
                        .fail(format!("more public variables than the limit of {}", Variable::MAX_PUBLIC));
                }
                Some(declared)
            },
        );
    }

    pub fn variable_index(&mut self, name: &str) -> Option<usize> {
        if name.eq_ignore_ascii_case(OWNER) && self.variables.index_of(OWNER).is_none() {
            let variable =
                Variable { name: OWNER.to_owned(), initial: SimValue::Entity(None), public: false };
            self.variables.push(OWNER, Some(DeclaredVariable { variable, unit: Unit::Number }));
        }
        self.variables.index_of(name)
    }

    fn variable(&mut self, name: Value) -> Option<(u8, DeclaredVariable)> {
        let text = name.text()?;
        let index =
            self.variable_index(text).or_else(|| self.fail_unknown(name, || self.variables.unknown(text)))?;
        Some((index as u8, self.variables.get(index)?.clone()))
    }

    /// Compiles the `set` and `add` keys of `fields`.
    pub fn changes(&mut self, fields: &Fields<'a>) -> Vec<Assignment> {
        let mut changes = Vec::new();
        for key in ["set", "add"] {
            for (name, value) in fields.get(key).into_iter().flat_map(Value::entries) {
                let Some((variable, declared)) = self.spend(name, 1).and_then(|()| self.variable(name))
                else {
                    continue;
                };
                let source = match declared.variable.initial {
                    _ if key == "set" => self.source(value, &declared),
                    SimValue::Number(_) => self
                        .signed_amount(value, declared.unit)
                        .map(|more| ValueSource::Operand(Operand::Variable(variable), more)),
                    _ => name.fail("only a number can be added to; use `set`"),
                };
                changes.extend(source.map(|source| Assignment { variable, source }));
            }
        }
        changes
    }

    /// Reads the amount of an `add`, which may be negative whatever its unit.
    fn signed_amount(&self, value: Value, unit: Unit) -> Option<f32> {
        let text = value.as_text().or_else(|| value.mismatch(unit.description()))?;
        let (sign, size) = text.strip_prefix('-').map_or((1.0, text), |size| (-1.0, size));
        Some(sign * unit.simulated(self.single(size, value, unit)?))
    }

    /// Reads a value to assign to a variable of the type and unit of `declared`.
    fn source(&mut self, value: Value<'a>, declared: &DeclaredVariable) -> Option<ValueSource> {
        let unit = declared.unit;
        match declared.variable.initial {
            SimValue::Flag(_) => Some(ValueSource::Constant(SimValue::Flag(value.flag()?))),
            SimValue::Entity(_) => value.keyword(
                "player",
                &[("target", ValueSource::Target), ("nobody", ValueSource::Constant(SimValue::Entity(None)))],
            ),
            SimValue::Number(_) => {
                let text = value.as_text().or_else(|| value.mismatch(unit.description()))?;
                if is_number(text) || self.settings.index_of(text).is_some() {
                    return Some(ValueSource::Constant(SimValue::Number(
                        unit.simulated(self.amount(value, unit)?),
                    )));
                }
                match self.subject(text, false, value)? {
                    Subject::Quantity(operand, found) if found == unit => {
                        Some(ValueSource::Operand(operand, 0.0))
                    }
                    _ if value.is_word("target") => {
                        value.fail("only a variable declared as `nobody` holds a player")
                    }
                    _ => value.mismatch(unit.description()),
                }
            }
        }
    }

    pub fn sensor(&mut self, name: Value, value: Value<'a>) -> Option<Sensor> {
        let ((variable, declared), fields) = self.variable(name).zip(value.fields(keys::SENSOR))?;
        let every_ticks =
            fields.or("every", self.compiler.rate.ticks(DEFAULT_SENSOR_PERIOD_S), |every| self.ticks(every));
        let reading = match (fields.one_of(&["when", "read"])?, declared.variable.initial) {
            (Some(("when", when)), SimValue::Flag(_)) => SensorInput::Holds(self.condition(when)?),
            (Some(("read", read)), SimValue::Number(_) | SimValue::Entity(_)) => {
                SensorInput::Source(self.source(read, &declared)?)
            }
            _ => {
                return value.fail(
                    "a sensor takes `when` for a variable that is true or false, and `read` for others",
                );
            }
        };
        let counter = self.add_counter(format!("sensor:{}", declared.variable.name));
        Some(Sensor { variable, input: reading, every_ticks, counter })
    }
}
