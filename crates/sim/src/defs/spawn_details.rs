//! What makes one spawner's NPCs differ from other NPCs of their archetypes.

use crate::defs::rules::Rules;
use crate::defs::spawner::Spawner;
use crate::defs::variable::{Value, Variable};

/// A spawner's `members`, `variables`, `overrides` and `data`. Summons take only the `data`.
///
/// Overrides other than health are compiled into [`Rules::variants`]. Health is not, so that every spawner of a large world
/// can have its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpawnDetails {
    /// The archetype of each member outside the reserve. Empty if the spawner has an `archetype` or a `pool`.
    pub roster: Vec<u16>,
    /// Replaces the full health of the spawner's archetypes.
    pub health: Option<f32>,
    /// The first values of variables, sorted by name in lower case. An archetype may lack some of the variables.
    pub variables: Vec<(String, Value)>,
    /// Text for game servers, sorted by key.
    pub data: Vec<(String, String)>,
}

impl SpawnDetails {
    pub(crate) fn first_value(&self, variable: &Variable) -> Value {
        let given = self.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case(&variable.name));
        given.map_or(variable.initial, |&(_, value)| value)
    }
}

impl Spawner {
    /// A member's entry in the roster, or the spawner's first archetype if there is no roster. A group that has yet to shrink
    /// has members past the roster's end, which take the last entry.
    pub fn roster_archetype(&self, member: usize) -> u16 {
        let roster = self.roster();
        *roster.get(member).or(roster.last()).unwrap_or(&self.archetype)
    }

    pub(crate) fn roster(&self) -> &[u16] {
        self.options.details.as_ref().map_or(&[], |details| &details.roster)
    }

    /// How a member outside the reserve differs while it has the archetype `named_index`: the index that it uses instead,
    /// and the spawner's details. `None` if the spawner has no details, or does not list the archetype.
    pub fn details_for(&self, rules: &Rules, named_index: u16) -> Option<(u16, &SpawnDetails)> {
        let details = self.options.details.as_deref()?;
        Some((self.archetypes().find(|&index| rules.named_index(index) == named_index)?, details))
    }
}
