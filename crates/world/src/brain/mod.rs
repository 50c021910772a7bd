//! Compiles brains. Machines, trees and planners are compiled separately for each archetype that uses them, since
//! the names in them refer to that archetype's settings and variables.

mod abilities;
mod action_names;
mod anchors;
mod clause;
mod condition;
mod fact_condition;
mod machine;
mod planner;
mod scope;
mod script;
mod settings;
mod shapes;
mod task;
mod tree;
mod variables;
mod vocabulary;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use throng_sim::{Ability, BrainTables, Modifier, Script, StateMachine, Variable};
use throng_spatial::TickRate;

use crate::limits;
use crate::place_names::{PlaceNames, PlaceUse};
use crate::syntax::{Fields, SymbolTable, Unit, Value};
pub use abilities::SELECTORS;
use action_names::ActionNames;
use machine::{EmbeddedBrain, LayerKind};
use scope::Scope;
use settings::Overrides;
pub use task::{PACES, STANCES, action_words};
use variables::{DeclaredVariable, WrittenSensors};
pub use vocabulary::condition_words;

/// The kinds of brain. A layer gives exactly one of these keys.
pub const KINDS: [&str; 3] = ["machine", "tree", "planner"];

/// Compiles the brains of one world, and holds the definitions and tables that they share.
pub struct BrainCompiler<'a> {
    machines: Rc<SymbolTable<Value<'a>>>,
    trees: Rc<SymbolTable<Value<'a>>>,
    planners: Rc<SymbolTable<Value<'a>>>,
    facts: Rc<SymbolTable<DeclaredVariable>>,
    archetypes: Rc<SymbolTable<()>>,
    factions: Rc<SymbolTable<()>>,
    modifiers: Rc<SymbolTable<Modifier>>,
    pub places: Rc<PlaceNames>,
    /// Each reference to an archetype, with the archetype's index and whether it must be a projectile.
    references: Vec<(Value<'a>, usize, bool)>,
    rate: TickRate,
    action_names: ActionNames,
    /// The kind and the index of each definition that has been compiled.
    used: HashSet<(&'static str, usize)>,
    /// The size of everything read and compiled so far, counted against [`limits::BRAIN_PARTS`].
    spent_bytes: usize,
}

pub struct Brain {
    pub main: StateMachine,
    pub combat: Option<StateMachine>,
    pub variables: Vec<Variable>,
    pub variable_units: Vec<Unit>,
    pub owner: Option<u8>,
    pub needs_brain_state: bool,
    pub abilities: Vec<Ability>,
    pub script: Script,
    pub plays_stunned: u16,
    pub plays_returning: u16,
    pub plays_walking: u16,
    pub plays_idle: u16,
    pub plays_attack: u16,
    /// The brain looks for the nearest NPC of a faction.
    pub scans_npcs: bool,
    pub place_uses: BTreeSet<PlaceUse>,
}

impl<'a> BrainCompiler<'a> {
    /// `files` are the top-level mappings of the world's files, the built-in files first.
    pub fn new(
        files: &[&Fields<'a>],
        modifiers: Rc<SymbolTable<Modifier>>,
        places: PlaceNames,
        rate: TickRate,
    ) -> BrainCompiler<'a> {
        let collect = |key, what| {
            let mut names = SymbolTable::new(what);
            for file in files {
                names.read(file.get(key), limits::DEFINITIONS, |_, value| Some(value));
            }
            Rc::new(names)
        };
        let mut facts = SymbolTable::new("world fact");
        for file in files {
            facts.read(file.get("facts"), limits::VARIABLES, |name, value| {
                DeclaredVariable::read_fact(name, value, &places)
            });
        }
        BrainCompiler {
            machines: collect("machines", "machine"),
            trees: collect("trees", "tree"),
            planners: collect("planners", "planner"),
            facts: Rc::new(facts),
            archetypes: declare("archetype", std::iter::empty()),
            factions: declare("faction", std::iter::empty()),
            modifiers,
            places: Rc::new(places),
            references: Vec::new(),
            rate,
            action_names: ActionNames::default(),
            used: HashSet::new(),
            spent_bytes: 0,
        }
    }

    /// Runs `compile` with a compiler for values that live less long than the world's files, such as a row of a table. That
    /// compiler starts with no references to check.
    pub fn with_short_lived_values<'v, T>(&mut self, compile: impl FnOnce(&mut BrainCompiler<'v>) -> T) -> T
    where
        'a: 'v,
    {
        let mut compiler = BrainCompiler {
            machines: Rc::clone(&self.machines),
            trees: Rc::clone(&self.trees),
            planners: Rc::clone(&self.planners),
            facts: Rc::clone(&self.facts),
            archetypes: Rc::clone(&self.archetypes),
            factions: Rc::clone(&self.factions),
            modifiers: Rc::clone(&self.modifiers),
            places: Rc::clone(&self.places),
            references: Vec::new(),
            rate: self.rate,
            action_names: std::mem::take(&mut self.action_names),
            used: std::mem::take(&mut self.used),
            spent_bytes: self.spent_bytes,
        };
        let compiled = compile(&mut compiler);
        (self.action_names, self.used, self.spent_bytes) =
            (compiler.action_names, compiler.used, compiler.spent_bytes);
        compiled
    }

    /// Whether the brains exceed [`limits::BRAIN_PARTS`]. If so, the error has already been reported.
    pub fn is_over_limit(&self) -> bool {
        self.spent_bytes > limits::BRAIN_PARTS * limits::BYTES_PER_PART
    }

    /// Declares the archetypes' names, so that effects can refer to archetypes that have not been read yet.
    pub fn declare_archetypes<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        self.archetypes = declare("archetype", names);
    }

    pub fn declare_factions<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        self.factions = declare("faction", names);
    }

    /// The index of the action name `name`, which is added if it is new.
    pub fn animation(&mut self, name: Value) -> Option<u16> {
        name.check(self.action_names.index(name.name()?))
    }

    fn archetype(&mut self, reference: Value<'a>, is_projectile: bool) -> Option<u16> {
        let index = self.archetypes.find(reference)?;
        self.references.push((reference, index, is_projectile));
        Some(index as u16)
    }

    /// Checks that only projectiles are fired, and that none is summoned. Call it once all archetypes are read.
    /// `is_projectile` returns `None` for an archetype that has errors.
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

    /// Compiles an archetype's brain. `inheritance_chain` is the archetype's keys, then the keys of each ancestor.
    pub fn build(&mut self, inheritance_chain: &[Fields<'a>]) -> Option<Brain> {
        let mut scope = Scope::new(self, Overrides::read(inheritance_chain));
        scope.declare_variables(inheritance_chain);
        let fields = Fields::inherit(inheritance_chain)?;
        scope.spend(fields.error_site(&[]), 1)?;
        scope.declare_abilities(inheritance_chain);
        scope.declare_phases(&fields);
        let chosen =
            inheritance_chain.iter().find(|fields| KINDS.iter().any(|kind| fields.get(kind).is_some()));
        let sensors = WrittenSensors::of(inheritance_chain);
        let main = scope.layer(chosen, LayerKind::Main, &sensors);
        let combat = inheritance_chain
            .iter()
            .find_map(|fields| fields.get("combat"))
            .filter(|combat| !combat.is_word("none"));
        let combat = combat.map(|combat| {
            scope.layer(Some(&combat.fields(&KINDS)?), LayerKind::Combat, &WrittenSensors::default())
        });
        let (abilities, script) = scope.script(inheritance_chain, &fields)?;
        let (main, combat) = (main?, combat.map_or(Some(None), |combat| combat.map(Some))?);
        scope.overrides.report_unused();
        let (variables, variable_units): (Vec<Variable>, _) =
            scope.variables.all()?.into_iter().map(|it| (it.variable, it.unit)).unzip();
        let mut plays = |name| fields.error_site(&[]).check(scope.compiler.action_names.index(name));
        let (plays_stunned, plays_returning, plays_walking, plays_idle) =
            (plays("stunned")?, plays("returning")?, plays("patrol")?, plays("idle")?);
        let has_shaped_attack = abilities.iter().any(|it| it.is_plain && it.shaped.is_some());
        let breaches = fields.get("breach").is_some_and(|breach| !breach.is_word("none"));
        let plays_attack = if has_shaped_attack || breaches { plays("attack")? } else { plays_idle };
        Some(Brain {
            abilities,
            script,
            plays_stunned,
            plays_returning,
            plays_walking,
            plays_idle,
            plays_attack,
            scans_npcs: scope.scans_npcs,
            place_uses: scope.place_uses,
            needs_brain_state: scope.needs_brain_state || combat.is_some() || !variables.is_empty(),
            owner: scope.variables.index_of(variables::OWNER).map(|index| index as u8),
            main,
            combat,
            variables,
            variable_units,
        })
    }

    /// Checks the definitions that no archetype uses, as far as is possible without an archetype. Returns the
    /// action names and the world facts.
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
                scope.is_unused_definition = true;
                match kind {
                    "machine" => {
                        drop(scope.machine(value, LayerKind::Combat, None, &WrittenSensors::default()))
                    }
                    "tree" => drop(scope.named_tree(index, value, None, &name)),
                    _ => drop(scope.planner(value, None, &name)),
                }
            }
        }
        Some((action_names, self.facts.all()?.into_iter().map(|fact| fact.variable).collect()))
    }

    fn definitions(&self, kind: &str) -> &SymbolTable<Value<'a>> {
        match kind {
            "machine" => &self.machines,
            "tree" => &self.trees,
            _ => &self.planners,
        }
    }

    /// Looks up the definition that `reference` names, and marks it as used.
    fn find(&mut self, kind: &'static str, reference: Value) -> Option<(usize, Value<'a>)> {
        let index = self.definitions(kind).find(reference)?;
        self.used.insert((kind, index));
        Some((index, *self.definitions(kind).get(index)?))
    }

    fn built_in_machine(&self, name: &str) -> Option<Value<'a>> {
        self.machines.get(self.machines.index_of(name)?).copied()
    }
}

fn declare<'n>(what: &'static str, names: impl Iterator<Item = &'n str>) -> Rc<SymbolTable<()>> {
    let mut table = SymbolTable::new(what);
    names.for_each(|name| table.push(name, Some(())));
    Rc::new(table)
}

impl<'a> Scope<'_, 'a> {
    /// Compiles the layer that `fields` gives under one of [`KINDS`]. With no `fields`, compiles the stock machine.
    fn layer(
        &mut self,
        fields: Option<&Fields<'a>>,
        layer_kind: LayerKind,
        sensors: &WrittenSensors<'a>,
    ) -> Option<StateMachine> {
        self.tables = BrainTables::default();
        let Some(fields) = fields else {
            return self.machine(self.compiler.built_in_machine("stock")?, layer_kind, None, sensors);
        };
        let (kind, value) = fields
            .one_of(&KINDS)?
            .or_else(|| fields.fail_missing("give a `machine`, a `tree` or a `planner`"))?;
        if kind == "machine" {
            let machine = if value.as_text().is_some() { self.compiler.find(kind, value)?.1 } else { value };
            return self.machine(machine, layer_kind, None, sensors);
        }
        let wrapper = self.compiler.built_in_machine(if layer_kind == LayerKind::Main {
            "std.main"
        } else {
            "std.combat"
        })?;
        self.machine(wrapper, layer_kind, Some(EmbeddedBrain { kind, value }), sensors)
    }
}
