//! What a condition can ask, under the names that authors write.

use throng_sim::{Anchor, Comparison, Flag, Quantity, Value as Held};

use super::scope::Scope;
use super::variables::{Declared, OWNER};
use crate::syntax::{Unit, Value, fold, unknown};

/// What a clause begins with.
#[derive(Clone, Copy)]
pub enum Subject {
    Flag(Flag),
    /// A variable or world fact that is true, or holds a player.
    IsSet(Quantity),
    Quantity(Quantity, Unit),
    Phase,
    Previous,
    Chance,
}

pub const SUBJECTS: &[(&str, Subject)] = &[
    ("target", Subject::Flag(Flag::Target)),
    ("target.visible", Subject::Flag(Flag::TargetVisible)),
    ("target.reachable", Subject::Flag(Flag::TargetReachable)),
    ("target.in_range", Subject::Flag(Flag::TargetInRange)),
    ("leader", Subject::Flag(Flag::Leader)),
    ("alerted", Subject::Flag(Flag::Alerted)),
    ("newly_alerted", Subject::Flag(Flag::NewlyAlerted)),
    ("leashed", Subject::Flag(Flag::Leashed)),
    ("in_combat", Subject::Flag(Flag::InCombat)),
    ("casting", Subject::Flag(Flag::Casting)),
    ("rooted", Subject::Flag(Flag::Rooted)),
    ("silenced", Subject::Flag(Flag::Silenced)),
    ("slowed", Subject::Flag(Flag::Slowed)),
    ("ordered", Subject::Flag(Flag::Ordered)),
    ("done", Subject::Flag(Flag::Done)),
    ("failed", Subject::Flag(Flag::Failed)),
    ("health", Subject::Quantity(Quantity::Health, Unit::Percentage)),
    ("hit", Subject::Quantity(Quantity::Hit, Unit::Percentage)),
    ("target.distance", Subject::Quantity(Quantity::TargetDistance, Unit::Distance)),
    ("target.health", Subject::Quantity(Quantity::TargetHealth, Unit::Percentage)),
    ("summons", Subject::Quantity(Quantity::Summons, Unit::Number)),
    ("home.distance", Subject::Quantity(Quantity::HomeDistance, Unit::Distance)),
    ("leader.distance", Subject::Quantity(Quantity::Distance(Anchor::Leader), Unit::Distance)),
    ("group.alive", Subject::Quantity(Quantity::GroupAlive, Unit::Number)),
    ("group.health", Subject::Quantity(Quantity::GroupHealth, Unit::Percentage)),
    ("time_in_state", Subject::Quantity(Quantity::StateTime, Unit::Duration)),
    ("previous", Subject::Previous),
    ("phase", Subject::Phase),
    ("chance", Subject::Chance),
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

/// Whether a condition would take `name` for something other than a variable.
pub fn is_reserved(name: &str) -> bool {
    let words =
        ["and", "or", "not", "for", "until", "world", "group", "nobody", "true", "false", "yes", "no"];
    let known = SUBJECTS.iter().map(|&(word, _)| word).chain(ANCHORS.map(|(word, _)| word));
    known.chain(words).any(|word| word.eq_ignore_ascii_case(name))
}

fn subject_of(declared: &Declared, quantity: Quantity) -> Subject {
    match declared.variable.initial {
        Held::Number(_) => Subject::Quantity(quantity, declared.unit),
        Held::Flag(_) | Held::Entity(_) => Subject::IsSet(quantity),
    }
}

impl Scope<'_, '_> {
    pub fn subject(&mut self, word: &str, at: Value) -> Option<Subject> {
        let folded = fold(word);
        if let Some(&(_, subject)) = SUBJECTS.iter().find(|&&(name, _)| name == folded) {
            return Some(subject);
        } else if let Some(name) = folded.strip_prefix("world.") {
            let facts = &self.shop.facts;
            let index = facts.index_of(name).or_else(|| at.fail_with(|| facts.unknown(name)))?;
            return Some(subject_of(facts.get(index)?, Quantity::World(index as u8)));
        } else if let Some(index) = self.variable_index(word) {
            return Some(subject_of(self.variables.get(index)?, Quantity::Variable(index as u8)));
        } else if let Some(name) = folded.strip_suffix(".ready") {
            return Some(Subject::Flag(Flag::Ready(self.abilities.get(self.find_ability(name, at)?)?.key)));
        } else if let Some(name) = folded.strip_suffix(".distance")
            && self.variable_index(name).is_some()
        {
            let anchor = Anchor::Entity(self.entity(name, at)?);
            return Some(Subject::Quantity(Quantity::Distance(anchor), Unit::Distance));
        }
        self.fail_unknown(at, || {
            let known = SUBJECTS.iter().map(|&(name, _)| name).chain([OWNER, "owner.distance"]);
            unknown("fact", word, &known.chain(self.variables.names()).collect::<Vec<_>>())
        })
    }

    /// The index of a variable that holds a player.
    pub fn entity(&mut self, name: &str, at: Value) -> Option<u8> {
        let index =
            self.variable_index(name).or_else(|| self.fail_unknown(at, || self.variables.unknown(name)))?;
        match self.variables.get(index)?.variable.initial {
            Held::Entity(_) => Some(index as u8),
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
