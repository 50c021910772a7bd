//! World facts as regions and nodes hold them.
//!
//! Each fact keeps its latest write, by an order that all agree on. So copies can be merged in any order and any
//! number of times, and end the same.

use std::collections::BTreeMap;

use throng_proto::game::{self, fact};
use throng_proto::log::WorldFact;
use throng_sim::Value;
use throng_spatial::PlayerId;

/// A world declares at most 64. The rest is room for those of its earlier versions.
const MAX_FACTS: usize = 1024;
const MAX_NAME_BYTES: usize = 64;

#[derive(Default)]
pub struct WorldFacts {
    /// By name, in lower case.
    latest: BTreeMap<String, WorldFact>,
    revision: u64,
}

impl WorldFacts {
    /// Rises with each change, from 0 when it is empty.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn writes(&self) -> impl Iterator<Item = &WorldFact> {
        self.latest.values()
    }

    pub fn values(&self) -> Vec<(String, Value)> {
        named_values(self.writes().filter_map(|write| write.fact.as_ref()))
    }

    /// Returns whether any of `writes` was news.
    pub fn merge<'a>(&mut self, writes: impl IntoIterator<Item = &'a WorldFact>) -> bool {
        let (before, order) =
            (self.revision, |write: &WorldFact| (write.issued_tick, write.source, write.command));
        for write in writes {
            let Some(fact) = write.fact.as_ref().filter(|fact| fact.name.len() <= MAX_NAME_BYTES) else {
                continue;
            };
            let name = fact.name.to_ascii_lowercase();
            if self.latest.get(&name).map_or(self.latest.len() < MAX_FACTS, |held| order(write) > order(held))
            {
                self.latest.insert(name, write.clone());
                self.revision += 1;
            }
        }
        self.revision > before
    }
}

/// Leaves out a fact with no value, which no gateway passes on.
pub fn named_values<'a>(facts: impl IntoIterator<Item = &'a game::Fact>) -> Vec<(String, Value)> {
    let named = facts.into_iter().filter_map(|fact| {
        let value = match fact.value? {
            fact::Value::Flag(flag) => Value::Flag(flag),
            fact::Value::Number(number) => Value::Number(number),
            fact::Value::Player(id) => Value::Entity((id != 0).then_some(PlayerId(id))),
        };
        Some((fact.name.clone(), value))
    });
    named.collect()
}
