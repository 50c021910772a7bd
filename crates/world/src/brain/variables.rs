//! Compiles variables and world facts, and the keys that write variables: `set`, `add` and `sensors`.

use throng_sim::{
    Assignment, Operand, Sensor, SensorInput, SensorOutput, Value as SimValue, ValueSource, Variable,
};

use super::scope::Scope;
use super::settings::is_number;
use super::vocabulary::{Subject, is_reserved};
use crate::modifiers::find_applicable;
use crate::place_names::{PlaceKind, PlaceNames, PlaceUse};

use crate::syntax::{Fields, Unit, Value, closest, fold, quoted};
use crate::{keys, limits};

/// A variable that is declared implicitly when a brain first mentions it.
pub const OWNER: &str = "owner";
const DEFAULT_SENSOR_PERIOD_S: f32 = 0.5;

#[derive(Clone)]
pub struct DeclaredVariable {
    pub variable: Variable,
    /// The unit, if the variable is a number.
    pub unit: Unit,
    /// The area whose middle is the initial value.
    pub area: Option<String>,
}

/// The entries of an archetype's `sensors` and `modifiers`, which both become sensors of the main layer.
#[derive(Default)]
pub struct WrittenSensors<'a> {
    variables: Vec<(Value<'a>, Value<'a>)>,
    modifiers: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> WrittenSensors<'a> {
    pub fn of(inheritance_chain: &[Fields<'a>]) -> WrittenSensors<'a> {
        let [variables, modifiers] =
            ["sensors", "modifiers"].map(|key| Fields::merged(inheritance_chain, key));
        WrittenSensors { variables, modifiers }
    }
}

/// Reads an initial value, which also decides the type and the unit.
fn read_initial(value: Value, places: &PlaceNames) -> Option<(SimValue, Unit)> {
    if value.as_list().is_some() {
        return Some((SimValue::Place(Some(places.coordinates.point(value)?)), Unit::Number));
    }
    let expected =
        "`true`, `false`, `nobody`, `nowhere`, a point, an area, or a number with or without a unit";
    let text = value.as_text().or_else(|| value.mismatch(expected))?;
    let unit = Unit::of(text).filter(|_| is_number(text)).unwrap_or(Unit::Number);
    let initial = if is_number(text) {
        SimValue::Number(unit.simulated(value.amount(unit, unit.limits())?))
    } else if value.is_word("nobody") {
        SimValue::Entity(None)
    } else if let Some(flag) = value.as_flag() {
        SimValue::Flag(flag)
    } else if places.has_area(text) {
        SimValue::Place(Some(places.area_middle(value)?))
    } else if value.is_word("nowhere") {
        SimValue::Place(None)
    } else if places.may_be_incomplete {
        return None;
    } else {
        return value.fail_with(|| {
            let choice = closest(text, &places.area_names().chain(["nowhere"]).collect::<Vec<_>>());
            let advice = choice.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            format!("expected {expected}, found {}{advice}", quoted(text))
        });
    };
    Some((initial, unit))
}

impl DeclaredVariable {
    pub fn read_fact(name: &str, value: Value, places: &PlaceNames) -> Option<DeclaredVariable> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if is_number(name) || !name.chars().all(is_plain) {
            return value
                .fail("this needs a name of letters, digits and `_` that does not start with a digit");
        }
        let (initial, unit) = read_initial(value, places)?;
        let is_area = matches!(initial, SimValue::Place(Some(_)));
        let (variable, area) = (Variable { name: name.to_owned(), initial, public: false }, value.as_text());
        Some(DeclaredVariable { variable, unit, area: area.filter(|_| is_area).map(fold) })
    }

    fn read_variable(name: &str, value: Value, places: &PlaceNames) -> Option<DeclaredVariable> {
        if is_reserved(name) {
            return value
                .fail(format!("`{name}` already means something in a condition; rename this variable"));
        }
        let fields = if value.is_map() { Some(value.fields(keys::VARIABLE)?) } else { None };
        let initial = fields.as_ref().map_or(Some(value), |fields| fields.require("initial"))?;
        let mut declared = DeclaredVariable::read_fact(name, initial, places)?;
        if name.eq_ignore_ascii_case(OWNER) && declared.variable.initial != SimValue::Entity(None) {
            return initial.fail("`owner` holds a player, so it starts as `nobody`");
        }
        declared.variable.public =
            fields.as_ref().is_some_and(|fields| fields.or("public", false, Value::flag));
        if declared.variable.public && matches!(declared.variable.initial, SimValue::Place(_)) {
            return fields?.error_site(&["public"]).fail("a variable that holds a place cannot be `public`");
        }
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
                let declared = DeclaredVariable::read_variable(name, value, &self.compiler.places)?;
                self.place_uses.extend(declared.area.clone().map(|area| PlaceUse {
                    kind: PlaceKind::Area,
                    name: area,
                    variable: Some(fold(name)),
                }));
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
            self.variables.push(OWNER, Some(DeclaredVariable { variable, unit: Unit::Number, area: None }));
        }
        self.variables.index_of(name)
    }

    /// The index of the variable `name`. An unknown name is reported at `at`.
    pub fn find_variable(&mut self, name: &str, at: Value) -> Option<usize> {
        self.variable_index(name).or_else(|| self.fail_unknown(at, || self.variables.unknown(name)))
    }

    fn variable(&mut self, name: Value) -> Option<(u8, DeclaredVariable)> {
        let index = self.find_variable(name.text()?, name)?;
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
            SimValue::Place(_)
                if value.is_word("nowhere")
                    && !self.holds_position("nowhere")
                    && !self.compiler.places.has_area("nowhere") =>
            {
                Some(ValueSource::Constant(SimValue::Place(None)))
            }
            SimValue::Place(_) => self.anchor(value).map(ValueSource::Position),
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

    pub fn sensors(&mut self, written: &WrittenSensors<'a>) -> Vec<Sensor> {
        let mut sensors: Vec<_> =
            written.variables.iter().filter_map(|&(name, it)| self.sensor(name, it)).collect();
        let limit = limits::CONDITIONAL_MODIFIERS;
        if let Some((extra, _)) = written.modifiers.get(limit) {
            extra.report(format!("more entries in `modifiers` than the limit of {limit}"));
        }
        let modifiers = written.modifiers.iter().take(limit);
        sensors.extend(modifiers.filter_map(|&(name, when)| self.modifier_sensor(name, when)));
        sensors
    }

    /// Compiles an entry of an archetype's `modifiers`. Also `None` for `none`, which removes an inherited entry.
    fn modifier_sensor(&mut self, name: Value, when: Value<'a>) -> Option<Sensor> {
        let modifier = find_applicable(&self.compiler.modifiers, name);
        let input = if when.is_word("none") {
            return None;
        } else if when.is_word("always") && self.variable_index("always").is_none() {
            SensorInput::Source(ValueSource::Constant(SimValue::Flag(true)))
        } else {
            SensorInput::Holds(self.condition(when)?)
        };
        self.needs_brain_state = true;
        let counter =
            self.add_counter(format!("modifier:{}", self.compiler.modifiers.name(modifier?.into())));
        Some(Sensor { output: SensorOutput::Modifier(modifier?), input, every_ticks: 1, counter })
    }

    fn sensor(&mut self, name: Value, value: Value<'a>) -> Option<Sensor> {
        let ((variable, declared), fields) = self.variable(name).zip(value.fields(keys::SENSOR))?;
        let every_ticks =
            fields.or("every", self.compiler.rate.ticks(DEFAULT_SENSOR_PERIOD_S), |every| self.ticks(every));
        let reading = match (fields.one_of(&["when", "read"])?, declared.variable.initial) {
            (Some(("when", when)), SimValue::Flag(_)) => SensorInput::Holds(self.condition(when)?),
            (Some(("read", read)), SimValue::Number(_) | SimValue::Entity(_) | SimValue::Place(_)) => {
                SensorInput::Source(self.source(read, &declared)?)
            }
            _ => {
                return value.fail(
                    "a sensor takes `when` for a variable that is true or false, and `read` for others",
                );
            }
        };
        let counter = self.add_counter(format!("sensor:{}", declared.variable.name));
        Some(Sensor { output: SensorOutput::Variable(variable), input: reading, every_ticks, counter })
    }
}
