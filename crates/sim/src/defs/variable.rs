//! An NPC's blackboard of variables, and the assignments and sensors that write to it.

use std::fmt;

use throng_spatial::{Engine, PlayerId, Vec3};

use crate::defs::anchor::Anchor;
use crate::defs::predicate::Operand;

/// The value of a variable or a world fact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Flag(bool),
    /// Finite. Distances are in metres, durations in seconds, and percentages are fractions of 1.
    Number(f32),
    Entity(Option<PlayerId>),
    /// A finite point on the NPC's map, or nowhere. The height is 0, except on a level. Never public.
    Place(Option<Vec3>),
}

impl Value {
    /// The value as a number. A flag, an entity or a place is 1 if it is set, and otherwise 0.
    pub(crate) fn number(self) -> f32 {
        match self {
            Value::Flag(flag) => f32::from(flag),
            Value::Number(number) => number,
            Value::Entity(entity) => f32::from(entity.is_some()),
            Value::Place(place) => f32::from(place.is_some()),
        }
    }

    pub(crate) fn entity(self) -> Option<PlayerId> {
        if let Value::Entity(entity) = self { entity } else { None }
    }

    /// The value as text, with a place in the coordinates that the engine's editor shows.
    pub fn in_engine(self, engine: Engine) -> String {
        match self {
            Value::Place(Some(place)) if engine != Engine::Native => {
                let Vec3 { x, y, z } = engine.from_native(place);
                format!("[{x:.1}, {y:.1}, {z:.1}]")
            }
            _ => self.to_string(),
        }
    }

    /// The name of the value's type, for error messages.
    pub fn type_name(self) -> &'static str {
        match self {
            Value::Flag(_) => "true or false",
            Value::Number(_) => "a finite number",
            Value::Entity(_) => "a player",
            Value::Place(_) => "a place",
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Flag(flag) => flag.fmt(f),
            Value::Number(number) => number.fmt(f),
            Value::Entity(Some(player)) => write!(f, "player {player}"),
            Value::Entity(None) => f.write_str("nobody"),
            Value::Place(Some(Vec3 { x, y, z: 0.0 })) => write!(f, "[{x:.1}, {y:.1}]"),
            Value::Place(Some(Vec3 { x, y, z })) => write!(f, "[{x:.1}, {y:.1}, {z:.1}]"),
            Value::Place(None) => f.write_str("nowhere"),
        }
    }
}

/// A declared variable of an archetype, or fact of a world.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// The initial value, which also fixes the variable's type.
    pub initial: Value,
    /// The value is replicated to clients.
    pub public: bool,
}

impl Variable {
    /// The most public variables in one archetype.
    pub const MAX_PUBLIC: usize = 8;

    pub(crate) fn accepts(&self, value: Value) -> bool {
        let is_finite = match value {
            Value::Place(Some(point)) => point.is_finite(),
            _ => value.number().is_finite(),
        };
        value.type_name() == self.initial.type_name() && is_finite
    }

    pub(crate) fn find(variables: &[Variable], name: &str) -> Option<usize> {
        variables.iter().position(|variable| variable.name.eq_ignore_ascii_case(name))
    }

    /// Each variable's value from `saved` if the name and type still match, and otherwise its initial value.
    pub(crate) fn restore(variables: &[Variable], saved: &[(String, Value)]) -> Vec<Value> {
        let value = |variable: &Variable| {
            let kept = saved.iter().find(|(name, _)| name.eq_ignore_ascii_case(&variable.name));
            kept.map(|&(_, value)| value).filter(|&value| variable.accepts(value)).unwrap_or(variable.initial)
        };
        variables.iter().map(value).collect()
    }

    pub(crate) fn save(variables: &[Variable], values: &[Value]) -> Vec<(String, Value)> {
        variables.iter().zip(values).map(|(variable, &value)| (variable.name.clone(), value)).collect()
    }
}

/// Where a variable's new value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueSource {
    Constant(Value),
    /// An operand plus a constant.
    Operand(Operand, f32),
    Target,
    /// The anchor's position, as a place.
    Position(Anchor),
}

#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub variable: u8,
    pub source: ValueSource,
}

/// Copies an input to an output, at most once in each period.
#[derive(Clone, Copy, Debug)]
pub struct Sensor {
    pub output: SensorOutput,
    pub input: SensorInput,
    pub every_ticks: u32,
    /// The counter that holds the tick of the next sample.
    pub counter: u16,
}

#[derive(Clone, Copy, Debug)]
pub enum SensorInput {
    /// Whether this guard holds.
    Holds(u16),
    Source(ValueSource),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SensorOutput {
    Variable(u8),
    /// The NPC has this modifier while the input, which is a flag, is true.
    Modifier(u16),
}
