//! World facts as regions and nodes hold them.

use throng_proto::game::{self, fact};
use throng_proto::log::WorldFact;
use throng_sim::Value;
use throng_spatial::PlayerId;

use crate::convert::read_place;
use crate::lww_map::LwwMap;

pub type WorldFacts = LwwMap<WorldFact>;

impl WorldFacts {
    pub fn values(&self) -> Vec<(String, Value)> {
        named_values(self.writes().filter_map(|write| write.fact.as_ref()))
    }
}

/// Converts facts to the simulation's values. Skips a fact with no value, which no gateway forwards.
pub fn named_values<'a>(facts: impl IntoIterator<Item = &'a game::Fact>) -> Vec<(String, Value)> {
    let named = facts.into_iter().filter_map(|fact| {
        let value = match fact.value? {
            fact::Value::Flag(flag) => Value::Flag(flag),
            fact::Value::Number(number) => Value::Number(number),
            fact::Value::Player(id) => Value::Entity((id != 0).then_some(PlayerId(id))),
            fact::Value::Place(place) => Value::Place(read_place(place)),
        };
        Some((fact.name.clone(), value))
    });
    named.collect()
}
