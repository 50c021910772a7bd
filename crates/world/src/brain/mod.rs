//! Brains. Machines, trees and planners are compiled afresh for each archetype that uses them, since what their
//! words mean depends on its settings and its variables.

mod abilities;
mod action_names;
mod clause;
mod condition;
mod machine;
mod planner;
mod scope;
mod script;
mod settings;
mod task;
mod tree;
mod variables;
mod vocabulary;

use std::collections::HashSet;

use throng_sim::{Ability, Machine, Script, Tables, Variable};
use throng_spatial::TickRate;

use crate::limits;
use crate::syntax::{Fields, Names, Value};
pub use abilities::AIMS;
use action_names::ActionNames;
use machine::{Host, Role};
use scope::Scope;
use settings::Overrides;
pub use task::{ACTIONS, PACES, STANCES};
use variables::Declared;
pub use vocabulary::SUBJECTS;

/// The keys of which one gives a layer its brain.
pub const KINDS: [&str; 3] = ["machine", "tree", "planner"];

/// What the brains of one world share.
pub struct Workshop<'a> {
    machines: Names<Value<'a>>,
    trees: Names<Value<'a>>,
    planners: Names<Value<'a>>,
    facts: Names<Declared>,
    archetypes: Names<()>,
    /// Each mention of an archetype, with its index and whether it has to be a projectile.
    references: Vec<(Value<'a>, usize, bool)>,
    rate: TickRate,
    action_names: ActionNames,
    /// The kind and the index of each definition that has been compiled.
    used: HashSet<(&'static str, usize)>,
    /// The size of all that has been read and compiled, against [`limits::BRAIN_PARTS`].
    spent_bytes: usize,
}

pub struct Brain {
    pub main: Machine,
    pub combat: Option<Machine>,
    pub variables: Vec<Variable>,
    pub owner: Option<u8>,
    pub needs_memory: bool,
    pub abilities: Vec<Ability>,
    pub script: Script,
    pub plays_stunned: u16,
    pub plays_returning: u16,
}

impl<'a> Workshop<'a> {
    /// `files` are the top levels of the world's files, the built-in ones first.
    pub fn new(files: &[&Fields<'a>], rate: TickRate) -> Workshop<'a> {
        let collect = |key, what| {
            let mut names = Names::new(what);
            for file in files {
                names.read(file.get(key), limits::DEFINITIONS, |_, value| Some(value));
            }
            names
        };
        let mut facts = Names::new("world fact");
        for file in files {
            facts.read(file.get("facts"), limits::VARIABLES, Declared::read_fact);
        }
        Workshop {
            machines: collect("machines", "machine"),
            trees: collect("trees", "tree"),
            planners: collect("planners", "planner"),
            facts,
            archetypes: Names::new("archetype"),
            references: Vec::new(),
            rate,
            action_names: ActionNames::default(),
            used: HashSet::new(),
            spent_bytes: 0,
        }
    }

    /// Whether the world has passed its limit, which has then been reported.
    pub fn is_exhausted(&self) -> bool {
        self.spent_bytes > limits::BRAIN_PARTS * limits::BYTES_PER_PART
    }

    /// Lets effects name archetypes that are yet to be read.
    pub fn name_archetypes<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        names.for_each(|name| self.archetypes.push(name, Some(())));
    }

    fn archetype(&mut self, reference: Value<'a>, is_projectile: bool) -> Option<u16> {
        let index = self.archetypes.find(reference)?;
        self.references.push((reference, index, is_projectile));
        Some(index as u16)
    }

    /// To be called once all archetypes are read. `is_projectile` gives `None` for a broken one.
    pub fn check_references(&self, is_projectile: impl Fn(usize) -> Option<bool>) {
        for &(reference, index, has_to_be) in &self.references {
            match (has_to_be, is_projectile(index)) {
                (true, Some(false)) => {
                    reference.report("this archetype has no `projectile`, so it cannot be fired")
                }
                (false, Some(true)) => {
                    reference.report("a projectile cannot be summoned; fire it with `projectile`")
                }
                _ => {}
            }
        }
    }

    /// `lineage` is the keys of an archetype, then those of each that it extends.
    pub fn build(&mut self, lineage: &[Fields<'a>]) -> Option<Brain> {
        let mut scope = Scope::new(self, Overrides::read(lineage));
        scope.declare_variables(lineage);
        let fields = Fields::inherit(lineage)?;
        scope.spend(fields.blame(&[]), 1)?;
        scope.declare_abilities(lineage);
        scope.declare_phases(&fields);
        let chosen = lineage.iter().find(|fields| KINDS.iter().any(|kind| fields.get(kind).is_some()));
        let sensors = Fields::merged(lineage, "sensors");
        let main = scope.layer(chosen, Role::Main, &sensors);
        let combat =
            lineage.iter().find_map(|fields| fields.get("combat")).filter(|combat| !combat.is_word("none"));
        let combat = combat.map(|combat| scope.layer(Some(&combat.fields(&KINDS)?), Role::Combat, &[]));
        let (abilities, script) = scope.script(lineage, &fields)?;
        let (main, combat) = (main?, combat.map_or(Some(None), |combat| combat.map(Some))?);
        scope.overrides.report_unused();
        let variables: Vec<Variable> = scope.variables.all()?.into_iter().map(|it| it.variable).collect();
        let mut plays = |name| fields.blame(&[]).check(scope.shop.action_names.index(name));
        let (plays_stunned, plays_returning) = (plays("stunned")?, plays("returning")?);
        Some(Brain {
            abilities,
            script,
            plays_stunned,
            plays_returning,
            needs_memory: scope.needs_memory || combat.is_some() || !variables.is_empty(),
            owner: scope.variables.index_of(variables::OWNER).map(|index| index as u8),
            main,
            combat,
            variables,
        })
    }

    /// Checks what no archetype used as far as can be done without one. Returns the action names and world facts.
    pub fn finish(mut self) -> Option<(Vec<String>, Vec<Variable>)> {
        let action_names = self.action_names.list().to_vec();
        for kind in KINDS {
            for index in 0..self.definitions(kind).len() {
                let (definitions, is_used) = (self.definitions(kind), self.used.contains(&(kind, index)));
                let Some(&value) = definitions.get(index).filter(|value| !is_used && !value.is_built_in())
                else {
                    continue;
                };
                let name = definitions.name(index).to_owned();
                value
                    .warn(format!("no archetype uses the {kind} `{name}`, so its variables are not checked"));
                let mut scope = Scope::new(&mut self, Overrides::default());
                scope.lacks_archetype = true;
                match kind {
                    "machine" => drop(scope.machine(value, Role::Combat, None, &[])),
                    "tree" => drop(scope.named_tree(index, value, None, &name)),
                    _ => drop(scope.planner(value, None, &name)),
                }
            }
        }
        Some((action_names, self.facts.all()?.into_iter().map(|fact| fact.variable).collect()))
    }

    fn definitions(&self, kind: &str) -> &Names<Value<'a>> {
        match kind {
            "machine" => &self.machines,
            "tree" => &self.trees,
            _ => &self.planners,
        }
    }

    /// The definition that `reference` names.
    fn find(&mut self, kind: &'static str, reference: Value) -> Option<(usize, Value<'a>)> {
        let index = self.definitions(kind).find(reference)?;
        self.used.insert((kind, index));
        Some((index, *self.definitions(kind).get(index)?))
    }

    fn built_in_machine(&self, name: &str) -> Option<Value<'a>> {
        self.machines.get(self.machines.index_of(name)?).copied()
    }
}

impl<'a> Scope<'_, 'a> {
    /// The layer that one of `fields`' [`KINDS`] describes. With no `fields` it is the stock machine.
    fn layer(
        &mut self,
        fields: Option<&Fields<'a>>,
        role: Role,
        sensors: &[(Value<'a>, Value<'a>)],
    ) -> Option<Machine> {
        self.tables = Tables::default();
        let Some(fields) = fields else {
            return self.machine(self.shop.built_in_machine("stock")?, role, None, sensors);
        };
        let (kind, value) =
            fields.one_of(&KINDS)?.or_else(|| fields.lacks("give a `machine`, a `tree` or a `planner`"))?;
        if kind == "machine" {
            let machine = if value.as_text().is_some() { self.shop.find(kind, value)?.1 } else { value };
            return self.machine(machine, role, None, sensors);
        }
        let host = self.shop.built_in_machine(if role == Role::Main { "std.main" } else { "std.combat" })?;
        self.machine(host, role, Some(Host { kind, value }), sensors)
    }
}
