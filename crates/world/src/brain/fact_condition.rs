//! Compiles a condition that belongs to no NPC, and so may test only world facts.

use throng_sim::{FactCondition, Operand, Predicate};

use super::BrainCompiler;
use super::scope::Scope;
use super::settings::Overrides;
use crate::syntax::Value;

impl<'a> BrainCompiler<'a> {
    pub fn fact_condition(&mut self, value: Value<'a>) -> Option<FactCondition> {
        if let Some(name) = value.as_text().filter(|name| self.facts.index_of(name).is_some()) {
            return value.fail(format!("write a world fact as `world.{name}`"));
        }
        // A spawner's condition is no part of a brain, and a world may have a million.
        let spent_bytes = std::mem::take(&mut self.spent_bytes);
        value.take_bytes_read();
        let mut scope = Scope::new(self, Overrides::default());
        let (guard, mut tables) = (scope.condition(value), scope.tables);
        self.spent_bytes = spent_bytes;
        let guard = tables.guards.swap_remove(guard?.into());
        let tests =
            tables.predicates.iter().zip(&tables.predicate_names).map(|(predicate, text)| match *predicate {
                Predicate::Compare(Operand::World(fact), comparison, threshold) => {
                    Some((fact, comparison, threshold))
                }
                _ => value.fail(format!(
                    "a spawner cannot test `{text}`; it takes only world facts, with no `for` or `until`"
                )),
            });
        Some(FactCondition { tests: tests.collect::<Option<_>>()?, guard })
    }
}
