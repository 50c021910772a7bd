//! The operands of conditions, under the names that authors write.

use throng_sim::{
    CONDITIONS, Comparison, Condition, ConditionUnit, Operand, Parameter, Predicate, Value as SimValue,
};

use super::anchors::RESERVED_ANCHORS;
use super::scope::Scope;
use super::variables::{DeclaredVariable, OWNER};
use crate::place_names::PlaceKind;
use crate::syntax::{Unit, Value, fold, unknown};

/// The left-hand side of a clause.
#[derive(Clone, Copy)]
pub enum Subject {
    /// A whole clause.
    Predicate(Predicate),
    Quantity(Operand, Unit),
    /// A row of the condition table that needs `== name`.
    Equality(&'static Condition),
    Previous,
    Chance,
}

/// The words that depend on a layer's state, and so are not in the condition table.
const LAYER_WORDS: [(&str, Subject); 5] = [
    ("done", Subject::Predicate(Predicate::Done)),
    ("failed", Subject::Predicate(Predicate::Failed)),
    ("time_in_state", Subject::Quantity(Operand::StateTime, Unit::Duration)),
    ("previous", Subject::Previous),
    ("chance", Subject::Chance),
];

pub const COMPARISONS: &[(&str, Comparison)] = &[
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    (">", Comparison::Greater),
];

/// Every word that can start a clause, without the names of variables and abilities.
pub fn condition_words() -> Vec<&'static str> {
    let is_word = |it: &&Condition| {
        it.parameter.is_none() || !it.name.starts_with('.') && Condition::find(it.name, false, 0).is_none()
    };
    CONDITIONS.iter().filter(is_word).map(|it| it.name).chain(LAYER_WORDS.map(|(word, _)| word)).collect()
}

/// Whether `name` already has a meaning in conditions, and so cannot name a variable.
pub fn is_reserved(name: &str) -> bool {
    let words =
        ["and", "or", "not", "for", "until", "world", "group", "nobody", "true", "false", "yes", "no"];
    let known = condition_words().into_iter().chain(RESERVED_ANCHORS.map(|(word, _)| word));
    known.chain(words).any(|word| word.eq_ignore_ascii_case(name))
}

/// The predicate of a flag in the condition table.
///
/// # Panics
/// If the table has no such flag.
pub fn flag(name: &str, argument: Option<u64>) -> Predicate {
    let found = Condition::find(name, argument.is_some(), argument.unwrap_or(0));
    Predicate::is_set(found.expect("the flag is in the table").0)
}

fn variable_subject(declared: &DeclaredVariable, operand: Operand) -> Subject {
    match declared.variable.initial {
        SimValue::Number(_) => Subject::Quantity(operand, declared.unit),
        SimValue::Flag(_) | SimValue::Entity(_) | SimValue::Place(_) => {
            Subject::Predicate(Predicate::is_set(operand))
        }
    }
}

fn row_subject((operand, condition): (Operand, &Condition)) -> Subject {
    match condition.unit {
        None => Subject::Predicate(Predicate::is_set(operand)),
        Some(ConditionUnit::Percentage) => Subject::Quantity(operand, Unit::Percentage),
        Some(ConditionUnit::Distance) => Subject::Quantity(operand, Unit::Distance),
        Some(ConditionUnit::Count) => Subject::Quantity(operand, Unit::Number),
    }
}

impl Scope<'_, '_> {
    /// Looks up the first word of a clause. `before_equality` says whether `==` or `!=` follows the word.
    pub fn subject(&mut self, word: &str, before_equality: bool, at: Value) -> Option<Subject> {
        let folded = fold(word);
        let [plain, with_name] =
            [false, true].map(|has_parameter| Condition::find(&folded, has_parameter, 0));
        // A variable called `noise` hides the built-in place.
        let plain =
            plain.filter(|_| !folded.strip_suffix(".distance").is_some_and(|name| self.holds_position(name)));
        if let Some((_, condition)) = with_name.filter(|_| before_equality || plain.is_none()) {
            return Some(Subject::Equality(condition));
        } else if let Some(row) = plain {
            return Some(row_subject(row));
        } else if let Some(&(_, subject)) = LAYER_WORDS.iter().find(|&&(name, _)| name == folded) {
            return Some(subject);
        } else if let Some(name) = folded.strip_prefix("world.") {
            let facts = &self.compiler.facts;
            let index = facts.index_of(name).or_else(|| at.fail_with(|| facts.unknown(name)))?;
            return Some(variable_subject(facts.get(index)?, Operand::World(index as u8)));
        } else if let Some(index) = self.variable_index(word) {
            return Some(variable_subject(self.variables.get(index)?, Operand::Variable(index as u8)));
        } else if let Some((name, suffix)) = folded.rfind('.').map(|dot| folded.split_at(dot))
            && let Some((_, condition)) = Condition::find(suffix, true, 0)
            && (condition.parameter != Some(Parameter::Position) || self.variable_index(name).is_some())
        {
            return Condition::find(suffix, true, self.argument(condition, name, at)?).map(row_subject);
        } else if let Some(area) =
            folded.strip_suffix(".distance").filter(|it| self.compiler.places.has_area(it))
        {
            return at.fail(format!(
                "only a variable has a `.distance`; declare one, as in `variables: {{ spot: {area} }}`"
            ));
        }
        self.fail_unknown(at, || {
            let known = condition_words().into_iter().chain([OWNER, "owner.distance"]);
            unknown("fact", word, &known.chain(self.variables.names()).collect::<Vec<_>>())
        })
    }

    /// Resolves the name that a condition takes as its parameter.
    pub fn argument(&mut self, condition: &Condition, name: &str, at: Value) -> Option<u64> {
        let (phases, factions, modifiers) = (&self.phases, &self.compiler.factions, &self.compiler.modifiers);
        let index = match condition.parameter? {
            Parameter::Ability => return Some(self.abilities.get(self.find_ability(name, at)?)?.name_hash.0),
            Parameter::Area => return Some(self.named_place(PlaceKind::Area, name, at)?.0),
            Parameter::Modifier => {
                modifiers.index_of(name).or_else(|| at.fail_with(|| modifiers.unknown(name)))?
            }
            Parameter::Position => self.position_variable(name, at)?.into(),
            Parameter::Player => self.entity(name, at)?.into(),
            Parameter::Phase => {
                phases.index_of(name).or_else(|| self.fail_unknown(at, || phases.unknown(name)))?
            }
            Parameter::Faction => {
                factions.index_of(name).or_else(|| at.fail_with(|| factions.unknown(name)))?
            }
        };
        Some(index as u64)
    }

    /// The index of the variable `name`, which must hold a player.
    pub fn entity(&mut self, name: &str, at: Value) -> Option<u8> {
        let index = self.find_variable(name, at)?;
        match self.variables.get(index)?.variable.initial {
            SimValue::Entity(_) => Some(index as u8),
            _ => at.fail(format!("the variable `{name}` does not hold a player; declare it as `nobody`")),
        }
    }
}
