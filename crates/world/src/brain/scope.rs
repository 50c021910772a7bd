//! What one archetype's brain can name, and the tables that it has filled so far.

use std::collections::BTreeSet;

use throng_sim::{Ability, Facts, Guard, Tables, Test};

use super::Workshop;
use super::settings::{Overrides, Setting};
use super::variables::Declared;
use crate::limits;
use crate::syntax::{Names, Value, distinct};

pub struct Scope<'s, 'a> {
    pub shop: &'s mut Workshop<'a>,
    pub abilities: Names<Ability>,
    /// A bit for each ability that something calls for by name.
    pub named_abilities: u32,
    pub phases: Names<Value<'a>>,
    /// Some effect summons.
    pub summons: bool,
    /// Those that effects write.
    pub scripted_variables: BTreeSet<u8>,
    pub variables: Names<Declared>,
    pub overrides: Overrides<'a>,
    /// Those of the machine, tree or planner that is being read.
    pub settings: Names<Setting<'a>>,
    /// Those of the layer that is being read.
    pub states: Names<Value<'a>>,
    pub tables: Tables,
    /// The named trees that are being read, outermost first.
    pub open_trees: Vec<usize>,
    /// How many nodes enclose the one that is being read.
    pub depth: usize,
    pub in_transition: bool,
    pub needs_memory: bool,
    /// A definition is being checked by itself, so a name that is unknown here may be known where it is used.
    pub lacks_archetype: bool,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(shop: &'s mut Workshop<'a>, overrides: Overrides<'a>) -> Self {
        Scope {
            shop,
            abilities: Names::new("ability"),
            named_abilities: 0,
            phases: Names::new("phase"),
            summons: false,
            scripted_variables: BTreeSet::new(),
            variables: Names::new("variable"),
            overrides,
            settings: Names::new("setting"),
            states: Names::new("state"),
            tables: Tables::default(),
            open_trees: Vec::new(),
            depth: 0,
            in_transition: false,
            needs_memory: false,
            lacks_archetype: false,
        }
    }

    pub fn fail_unknown<T>(&self, at: Value, cause: impl FnOnce() -> String) -> Option<T> {
        if self.lacks_archetype { None } else { at.fail_with(cause) }
    }

    /// Counts work against the world's limit, which is reported only where it is first passed.
    pub fn spend(&mut self, at: Value, parts: usize) -> Option<()> {
        let was_exhausted = self.shop.is_exhausted();
        self.shop.spent_bytes += parts * limits::BYTES_PER_PART + at.take_bytes_read();
        if self.shop.is_exhausted() && !was_exhausted {
            at.report(format!(
                "the archetypes' brains have more parts than the limit of {}",
                limits::BRAIN_PARTS
            ));
        }
        (!self.shop.is_exhausted()).then_some(())
    }

    /// The fact bit of `test`. A test that needs a mark is given one here.
    pub fn add_test(&mut self, at: Value, mut test: Test, text: &str) -> Option<u8> {
        let bit = self.tables.tests.iter().position(|&other| self.is_same(test, other));
        let bit = bit.unwrap_or(self.tables.tests.len());
        if bit == Facts::CAPACITY {
            return at
                .fail(format!("this layer of the brain makes more different tests than the limit of {bit}"));
        } else if bit == self.tables.tests.len() {
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let name = distinct(&words, &self.tables.test_names);
            if let Test::Latch { mark, .. } | Test::Held { mark, .. } = &mut test {
                *mark = self.add_mark(format!("test:{name}"));
            }
            self.needs_memory |= !matches!(test, Test::Flag(_) | Test::Previous(_) | Test::Compare(..));
            self.tables.tests.push(test);
            self.tables.test_names.push(name);
        }
        Some(bit as u8)
    }

    fn is_same(&self, new: Test, old: Test) -> bool {
        let alternatives = |guard: u16| &self.tables.guards[usize::from(guard)].alternatives;
        match (new, old) {
            (_, Test::Latch { quantity, comparison, on, off, .. }) => {
                new == Test::Latch { quantity, comparison, on, off, mark: 0 }
            }
            (Test::Held { guard, ticks, .. }, Test::Held { guard: old_guard, ticks: old_ticks, .. }) => {
                ticks == old_ticks && alternatives(guard) == alternatives(old_guard)
            }
            _ => new == old,
        }
    }

    pub fn add_guard(&mut self, at: Value, guard: Guard) -> Option<u16> {
        if guard.alternatives.is_empty() {
            return at.fail("this condition contradicts itself, so it can never hold");
        } else if self.tables.guards.len() == limits::GUARDS {
            return at.fail(format!(
                "this layer of the brain has more conditions than the limit of {}",
                limits::GUARDS
            ));
        }
        self.spend(at, guard.alternatives.len())?;
        self.tables.guards.push(guard);
        Some(self.tables.guards.len() as u16 - 1)
    }

    pub fn add_mark(&mut self, name: String) -> u16 {
        self.tables.marks.push(name);
        self.tables.marks.len() as u16 - 1
    }
}
