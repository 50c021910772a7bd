//! The names that one archetype's brain can refer to, and the tables compiled for that brain so far.

use std::collections::BTreeSet;

use throng_sim::{Ability, BrainTables, Guard, Predicate, PredicateBits};

use super::BrainCompiler;
use super::settings::{Overrides, Setting};
use super::variables::DeclaredVariable;
use crate::limits;
use crate::place_names::PlaceUse;
use crate::syntax::{SymbolTable, Value, unique_name};

pub struct Scope<'s, 'a> {
    pub compiler: &'s mut BrainCompiler<'a>,
    pub abilities: SymbolTable<Ability>,
    /// A bit for each ability that the brain or an effect uses by name.
    pub named_abilities: u32,
    pub phases: SymbolTable<Value<'a>>,
    /// Whether any effect summons NPCs.
    pub summons: bool,
    /// The indexes of the variables that effects write.
    pub scripted_variables: BTreeSet<u8>,
    pub variables: SymbolTable<DeclaredVariable>,
    pub overrides: Overrides<'a>,
    /// The settings of the machine, tree or planner that is being read.
    pub settings: SymbolTable<Setting<'a>>,
    /// The states of the layer that is being read.
    pub states: SymbolTable<Value<'a>>,
    pub tables: BrainTables,
    /// The named trees that are being read, outermost first.
    pub open_trees: Vec<usize>,
    /// How many tree nodes enclose the node that is being read.
    pub depth: usize,
    pub in_transition: bool,
    pub needs_brain_state: bool,
    /// Whether the brain looks for the nearest NPC of a faction.
    pub scans_npcs: bool,
    pub place_uses: BTreeSet<PlaceUse>,
    /// Set while an unused definition is checked without an archetype. Unknown names are then not reported, because
    /// an archetype might define them.
    pub is_unused_definition: bool,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(compiler: &'s mut BrainCompiler<'a>, overrides: Overrides<'a>) -> Self {
        Scope {
            compiler,
            abilities: SymbolTable::new("ability"),
            named_abilities: 0,
            phases: SymbolTable::new("phase"),
            summons: false,
            scripted_variables: BTreeSet::new(),
            variables: SymbolTable::new("variable"),
            overrides,
            settings: SymbolTable::new("setting"),
            states: SymbolTable::new("state"),
            tables: BrainTables::default(),
            open_trees: Vec::new(),
            depth: 0,
            in_transition: false,
            needs_brain_state: false,
            scans_npcs: false,
            place_uses: BTreeSet::new(),
            is_unused_definition: false,
        }
    }

    pub fn fail_unknown<T>(&self, at: Value, cause: impl FnOnce() -> String) -> Option<T> {
        if self.is_unused_definition { None } else { at.fail_with(cause) }
    }

    /// Counts work against [`limits::BRAIN_PARTS`]. The error is reported only where the limit is first exceeded.
    pub fn spend(&mut self, at: Value, parts: usize) -> Option<()> {
        let was_over_limit = self.compiler.is_over_limit();
        self.compiler.spent_bytes += parts * limits::BYTES_PER_PART + at.take_bytes_read();
        if self.compiler.is_over_limit() && !was_over_limit {
            at.report(format!(
                "the archetypes' brains have more parts than the limit of {}",
                limits::BRAIN_PARTS
            ));
        }
        (!self.compiler.is_over_limit()).then_some(())
    }

    /// Returns the bit of `predicate`, adding the predicate if it is new. A predicate that keeps state (`until` or
    /// `for`) is given a counter here.
    pub fn add_predicate(&mut self, at: Value, mut predicate: Predicate, text: &str) -> Option<u8> {
        let bit = self.tables.predicates.iter().position(|&other| self.is_same_predicate(predicate, other));
        let bit = bit.unwrap_or(self.tables.predicates.len());
        if bit == PredicateBits::CAPACITY {
            return at
                .fail(format!("this layer of the brain makes more different tests than the limit of {bit}"));
        } else if bit == self.tables.predicates.len() {
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let name = unique_name(&words, &self.tables.predicate_names);
            if let Predicate::Latch { counter, .. } | Predicate::Held { counter, .. } = &mut predicate {
                *counter = self.add_counter(format!("test:{name}"));
            }
            self.needs_brain_state |= !matches!(
                predicate,
                Predicate::Done | Predicate::Failed | Predicate::Previous(_) | Predicate::Compare(..)
            );
            self.tables.predicates.push(predicate);
            self.tables.predicate_names.push(name);
        }
        Some(bit as u8)
    }

    fn is_same_predicate(&self, new: Predicate, old: Predicate) -> bool {
        let alternatives = |guard: u16| &self.tables.guards[usize::from(guard)].alternatives;
        match (new, old) {
            (_, Predicate::Latch { operand, comparison, on, off, .. }) => {
                new == Predicate::Latch { operand, comparison, on, off, counter: 0 }
            }
            (
                Predicate::Held { guard, ticks, .. },
                Predicate::Held { guard: old_guard, ticks: old_ticks, .. },
            ) => ticks == old_ticks && alternatives(guard) == alternatives(old_guard),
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

    pub fn add_counter(&mut self, name: String) -> u16 {
        self.tables.counters.push(name);
        self.tables.counters.len() as u16 - 1
    }
}
