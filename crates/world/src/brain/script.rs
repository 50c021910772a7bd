//! Compiles phases, timers, event handlers, and the effects that they share.

use std::sync::Arc;

use throng_sim::{Ability, Effect, NameHash, Phase, Script, Timer};

use super::scope::Scope;
use crate::quantities::read_fraction;
use crate::syntax::{Fields, SymbolTable, Unit, Value};
use crate::{keys, limits, modifiers};

/// How many summons one NPC may have at once, unless its archetype gives `summons`.
const DEFAULT_SUMMONS: u64 = 8;

impl<'a> Scope<'_, 'a> {
    /// Reads only the phases' names, which conditions refer to.
    pub fn declare_phases(&mut self, fields: &Fields<'a>) {
        let phases = fields.get("phases").into_iter().flat_map(|list| list.list("phases", limits::PHASES));
        let named = phases.filter_map(|phase| Some((phase.fields(keys::PHASE)?.require("name")?, phase)));
        self.phases = SymbolTable::new("phase");
        self.phases.add(named.collect(), limits::PHASES, |_, phase| Some(phase));
    }

    /// Compiles the archetype's script. Call it last, once it is known which abilities the brain uses by name.
    pub fn script(
        &mut self,
        inheritance_chain: &[Fields<'a>],
        fields: &Fields<'a>,
    ) -> Option<(Vec<Ability>, Script)> {
        let handlers: Vec<_> =
            inheritance_chain.iter().filter_map(|it| it.get("on")?.fields(keys::HANDLERS)).collect();
        let mut handler = |event: &str| {
            let list = handlers.iter().find_map(|handlers| handlers.get(event));
            self.effects(list, matches!(event, "death" | "reset").then_some(event))
        };
        let [on_engage, on_reset, on_death, on_ally_death] =
            ["engage", "reset", "death", "ally_death"].map(&mut handler);
        let mut script = Script { on_engage, on_reset, on_death, on_ally_death, ..Script::default() };
        script.timers = self.timers(fields.get("timers"), None);
        let mut listed = Vec::new();
        for index in 0..self.phases.len() {
            let fields = self.phases.get(index)?.fields(keys::PHASE)?;
            let phase = self.phase(index, &fields, script.phases.last().map(|phase| phase.below));
            let uses = fields.get("use").map(|list| list.one_or_list("abilities", Ability::LIMIT));
            let bit = |name: Value| Some(1 << self.find_ability(name.text()?, name)?);
            listed.push(
                uses.map(|uses| uses.into_iter().filter_map(bit).fold(0, |all: u32, bit: u32| all | bit)),
            );
            script.timers.extend(self.timers(fields.get("timers"), Some(index)));
            script.phases.push(phase);
        }

        let mut abilities = self.abilities.all()?;
        abilities
            .iter_mut()
            .zip(0..)
            .for_each(|(it, index)| it.automatic = self.named_abilities >> index & 1 == 0);
        // A phase that lists no abilities keeps the abilities of the previous phase.
        let mut in_use = !self.named_abilities;
        for (phase, listed) in script.phases.iter_mut().zip(listed) {
            in_use = listed.unwrap_or(in_use);
            phase.abilities = in_use;
        }
        let default_summons = if self.summons { DEFAULT_SUMMONS } else { 0 };
        script.summons =
            fields.or("summons", default_summons, |summons| summons.whole(0..=limits::GROUP_SIZE - 1)) as u16;
        script.written = std::mem::take(&mut self.scripted_variables).into_iter().collect();
        Some((abilities, script))
    }

    fn phase(&mut self, index: usize, fields: &Fields<'a>, previous_below: Option<f32>) -> Phase {
        let below = match previous_below {
            None => {
                fields.forbid(["below"], "the first phase, which holds from the start");
                f32::INFINITY
            }
            Some(previous_below) => match fields.require("below").and_then(read_fraction) {
                Some(below) if below >= previous_below => {
                    fields
                        .error_site(&["below"])
                        .report("each phase must begin at less health than the one before");
                    previous_below
                }
                below => below.unwrap_or(previous_below),
            },
        };
        let (name, on_entry) = (self.phases.name(index).to_owned(), self.effects(fields.get("enter"), None));
        Phase { name_hash: NameHash::of(&name), name: Arc::from(name), below, abilities: 0, on_entry }
    }

    fn timers(&mut self, list: Option<Value<'a>>, phase: Option<usize>) -> Vec<Timer> {
        let written = list.into_iter().flat_map(|list| list.one_or_list("timers", limits::TIMERS));
        let timers = written.enumerate().filter_map(|(number, value)| {
            let fields = value.fields(keys::TIMER)?;
            let ticks =
                |key| Some(fields.get(key)?.interval(Unit::Duration).map(|it| it.ticks(self.compiler.rate)));
            let (after, every) = (ticks("after"), ticks("every"));
            let first = after
                .or(every)
                .or_else(|| fields.fail_missing("a timer needs `after`, `every` or both"))??;
            // A name cannot contain a line break, so this key differs from every ability's key.
            let key =
                NameHash::of(&format!("{}\n{number}", phase.map_or("", |phase| self.phases.name(phase))));
            Some(Timer {
                name_hash: key,
                phase,
                first,
                every: every.flatten(),
                effects: self.effects_of(&fields),
            })
        });
        timers.collect()
    }

    /// Reads a list of effects. `ended` is the event's name if combat is over when the event fires, which rules out
    /// `use` and `heal`.
    fn effects(&mut self, list: Option<Value<'a>>, ended: Option<&str>) -> Vec<Effect> {
        let written = list.into_iter().flat_map(|list| list.one_or_list("effects", limits::EFFECTS));
        let mut effects = Vec::new();
        for fields in written.filter_map(|effect| effect.fields(keys::EFFECT)) {
            if let Some(event) = ended {
                fields.forbid(["use", "heal"], &format!("`{event}`"));
            }
            if ended == Some("death") {
                fields.forbid(["apply", "remove"], "`death`");
            }
            effects.extend(self.effects_of(&fields));
        }
        effects
    }

    fn effects_of(&mut self, fields: &Fields<'a>) -> Vec<Effect> {
        if keys::EFFECT.iter().all(|key| fields.get(key).is_none()) {
            fields.fail_missing::<()>(
                "this needs one of: signal, summon, dismiss, use, heal, set, add, apply, remove",
            );
        }
        let mut effects = self.common_effects(fields);
        effects.extend(fields.get("heal").and_then(read_fraction).map(Effect::Heal));
        effects.extend(
            modifiers::read_changes(fields, &self.compiler.modifiers).into_iter().map(Effect::Modify),
        );
        effects.extend(fields.get("use").and_then(|name| self.reference_ability(name)).map(Effect::Use));
        effects
    }

    /// Reads the effects that abilities share with timers and handlers: `dismiss`, `summon`, `set`, `add` and
    /// `signal`.
    pub fn common_effects(&mut self, fields: &Fields<'a>) -> Vec<Effect> {
        self.spend(fields.error_site(&[]), 1);
        let mut effects = Vec::new();
        effects.extend(fields.or("dismiss", false, Value::flag).then_some(Effect::Dismiss));
        match fields.get("summon") {
            Some(name) => {
                let count = fields.or("count", 1, |count| count.whole(1..=limits::GROUP_SIZE)) as u16;
                effects.extend(
                    self.compiler.archetype(name, false).map(|archetype| Effect::Summon { archetype, count }),
                );
                self.summons = true;
            }
            None => fields.forbid(["count"], "an effect with no `summon`"),
        }
        let changes = self.changes(fields);
        self.scripted_variables.extend(changes.iter().map(|change| change.variable));
        effects.extend((!changes.is_empty()).then_some(Effect::Assign(changes)));
        effects
            .extend(fields.get("signal").and_then(Value::name).map(|name| Effect::Signal(Arc::from(name))));
        effects
    }
}
