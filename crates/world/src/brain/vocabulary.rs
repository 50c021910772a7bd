//! The operands of conditions, under the names that authors write.

use throng_sim::{Anchor, Comparison, Flag, Quantity, Value as SimValue};

use super::scope::Scope;
use super::variables::{DeclaredVariable, OWNER};
use crate::syntax::{Unit, Value, fold, unknown};

/// The left-hand side of a clause.
#[derive(Clone, Copy)]
pub enum Operand {
    Flag(Flag),
    /// A variable or world fact that is tested for being true, or for holding a player.
    IsSet(Quantity),
    Quantity(Quantity, Unit),
    Phase,
    Previous,
    Chance,
}

pub const OPERANDS: &[(&str, Operand)] = &[
    ("target", Operand::Flag(Flag::Target)),
    ("target.visible", Operand::Flag(Flag::TargetVisible)),
    ("target.reachable", Operand::Flag(Flag::TargetReachable)),
    ("target.in_range", Operand::Flag(Flag::TargetInRange)),
    ("leader", Operand::Flag(Flag::Leader)),
    ("alerted", Operand::Flag(Flag::Alerted)),
    ("newly_alerted", Operand::Flag(Flag::NewlyAlerted)),
    ("leashed", Operand::Flag(Flag::Leashed)),
    ("in_combat", Operand::Flag(Flag::InCombat)),
    ("casting", Operand::Flag(Flag::Casting)),
    ("rooted", Operand::Flag(Flag::Rooted)),
    ("silenced", Operand::Flag(Flag::Silenced)),
    ("slowed", Operand::Flag(Flag::Slowed)),
    ("ordered", Operand::Flag(Flag::Ordered)),
    ("done", Operand::Flag(Flag::Done)),
    ("failed", Operand::Flag(Flag::Failed)),
    ("health", Operand::Quantity(Quantity::Health, Unit::Percentage)),
    ("hit", Operand::Quantity(Quantity::Hit, Unit::Percentage)),
    ("target.distance", Operand::Quantity(Quantity::TargetDistance, Unit::Distance)),
    ("target.health", Operand::Quantity(Quantity::TargetHealth, Unit::Percentage)),
    ("summons", Operand::Quantity(Quantity::Summons, Unit::Number)),
    ("home.distance", Operand::Quantity(Quantity::HomeDistance, Unit::Distance)),
    ("leader.distance", Operand::Quantity(Quantity::Distance(Anchor::Leader), Unit::Distance)),
    ("group.alive", Operand::Quantity(Quantity::GroupAlive, Unit::Number)),
    ("group.health", Operand::Quantity(Quantity::GroupHealth, Unit::Percentage)),
    ("time_in_state", Operand::Quantity(Quantity::StateTime, Unit::Duration)),
    ("previous", Operand::Previous),
    ("phase", Operand::Phase),
    ("chance", Operand::Chance),
];

pub const COMPARISONS: &[(&str, Comparison)] = &[
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    (">", Comparison::Greater),
];

const ANCHORS: [(&str, Anchor); 4] = [
    ("self", Anchor::Itself),
    ("target", Anchor::Target),
    ("home", Anchor::Home),
    ("leader", Anchor::Leader),
];

/// Whether `name` already has a meaning in conditions, and so cannot name a variable.
pub fn is_reserved(name: &str) -> bool {
    let words =
        ["and", "or", "not", "for", "until", "world", "group", "nobody", "true", "false", "yes", "no"];
    let known = OPERANDS.iter().map(|&(word, _)| word).chain(ANCHORS.map(|(word, _)| word));
    known.chain(words).any(|word| word.eq_ignore_ascii_case(name))
}

fn operand_of(declared: &DeclaredVariable, quantity: Quantity) -> Operand {
    match declared.variable.initial {
        SimValue::Number(_) => Operand::Quantity(quantity, declared.unit),
        SimValue::Flag(_) | SimValue::Entity(_) => Operand::IsSet(quantity),
    }
}

impl Scope<'_, '_> {
    pub fn operand(&mut self, word: &str, at: Value) -> Option<Operand> {
        let folded = fold(word);
        if let Some(&(_, operand)) = OPERANDS.iter().find(|&&(name, _)| name == folded) {
            return Some(operand);
        } else if let Some(name) = folded.strip_prefix("world.") {
            let facts = &self.compiler.facts;
            let index = facts.index_of(name).or_else(|| at.fail_with(|| facts.unknown(name)))?;
            return Some(operand_of(facts.get(index)?, Quantity::World(index as u8)));
        } else if let Some(index) = self.variable_index(word) {
            return Some(operand_of(self.variables.get(index)?, Quantity::Variable(index as u8)));
        } else if let Some(name) = folded.strip_suffix(".ready") {
            return Some(Operand::Flag(Flag::Ready(
                self.abilities.get(self.find_ability(name, at)?)?.name_hash,
            )));
        } else if let Some(name) = folded.strip_suffix(".distance")
            && self.variable_index(name).is_some()
        {
            let anchor = Anchor::Entity(self.entity(name, at)?);
            return Some(Operand::Quantity(Quantity::Distance(anchor), Unit::Distance));
        }
        self.fail_unknown(at, || {
            let known = OPERANDS.iter().map(|&(name, _)| name).chain([OWNER, "owner.distance"]);
            unknown("fact", word, &known.chain(self.variables.names()).collect::<Vec<_>>())
        })
    }

    /// The index of the variable `name`, which must hold a player.
    pub fn entity(&mut self, name: &str, at: Value) -> Option<u8> {
        let index =
            self.variable_index(name).or_else(|| self.fail_unknown(at, || self.variables.unknown(name)))?;
        match self.variables.get(index)?.variable.initial {
            SimValue::Entity(_) => Some(index as u8),
            _ => at.fail(format!("the variable `{name}` does not hold a player; declare it as `nobody`")),
        }
    }

    pub fn anchor(&mut self, value: Value) -> Option<Anchor> {
        let name = value.text()?;
        if let Some(&(_, anchor)) = ANCHORS.iter().find(|(word, _)| value.is_word(word)) {
            return Some(anchor);
        } else if self.variable_index(name).is_some() {
            return self.entity(name, value).map(Anchor::Entity);
        }
        self.fail_unknown(value, || {
            let known = ANCHORS.iter().map(|&(word, _)| word).chain([OWNER]);
            unknown("place", name, &known.chain(self.variables.names()).collect::<Vec<_>>())
        })
    }
}
