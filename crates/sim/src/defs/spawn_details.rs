//! What makes one spawner's NPCs differ from other NPCs of their archetypes.

use crate::defs::variable::{Value, Variable};

/// A spawner's `members`, `variables`, `overrides` and `data`. Summons take only the `data`.
///
/// Overrides other than health are compiled into [`crate::Rules::variants`]. Health is not, so that every spawner of a large world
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
