//! Compiles the definitions of modifiers.

use throng_sim::{Aura, HealthChange, Modifier, ModifierChange, Protection, Stacking, Stat, StatChange};
use throng_spatial::TickRate;

use crate::quantities::{read_fraction, read_ticks};
use crate::syntax::{Fields, SymbolTable, Unit, Value};
use crate::{keys, limits};

const STATS: [(&str, Stat, Unit); Stat::COUNT] = [
    ("speed", Stat::Speed, Unit::Speed),
    ("sight", Stat::Sight, Unit::Distance),
    ("damage_dealt", Stat::DamageDealt, Unit::Plain),
    ("damage_taken", Stat::DamageTaken, Unit::Plain),
    ("cooldowns", Stat::Cooldowns, Unit::Duration),
];

/// The built-in modifier `slow` comes first, then the world's modifiers.
pub fn read(files: &[Fields], rate: TickRate) -> SymbolTable<Modifier> {
    let (slow, mut written) = (Modifier::slow(), SymbolTable::new("modifier"));
    written.push(&slow.name, None);
    for file in files {
        let mut entries = file.get("modifiers").map(Value::entries).unwrap_or_default();
        for (name, _) in entries.extract_if(.., |(name, _)| name.is_word(&slow.name)) {
            name.report("the modifier `slow` is built in; rename this one");
        }
        written.add(entries, limits::MODIFIERS, |_, value| value.fields(keys::MODIFIER));
    }
    let (mut modifiers, mut auras) = (SymbolTable::new("modifier"), 0);
    modifiers.push(&slow.name, Some(slow.clone()));
    for (index, name) in written.names().enumerate().skip(1) {
        let modifier = written.get(index).map(|fields| {
            let aura = fields.get("aura").and_then(|aura| {
                auras += 1;
                if auras == Modifier::MAX_AURAS + 1 {
                    aura.report(format!("more auras than the limit of {}", Modifier::MAX_AURAS));
                }
                read_aura(aura, &written)
            });
            Modifier { aura, ..read_modifier(name, fields, rate) }
        });
        modifiers.push(name, modifier);
    }
    modifiers
}

/// The index of the modifier that `reference` names, for a key that gives the modifier to an NPC.
pub fn find_applicable<T>(modifiers: &SymbolTable<T>, reference: Value) -> Option<u16> {
    match modifiers.find(reference)? as u16 {
        Modifier::SLOW => reference.fail(
            "`slow` needs a strength; give an ability `slow: { by: 40%, for: 3s }`, or define a modifier with `speed`",
        ),
        index => Some(index),
    }
}

/// Reads `remove` and `apply`. Removals come first, so naming a modifier in both restarts its stacks.
pub fn read_changes(fields: &Fields, modifiers: &SymbolTable<Modifier>) -> Vec<ModifierChange> {
    let names = |key| fields.get(key).into_iter().flat_map(|it| it.one_or_list("modifiers", limits::EFFECTS));
    let removed =
        names("remove").filter_map(|name| Some(ModifierChange::Remove(modifiers.find(name)? as u16)));
    let applied = names("apply").filter_map(|name| {
        let modifier = find_applicable(modifiers, name)?;
        Some(ModifierChange::Apply { modifier, ticks: modifiers.get(modifier.into())?.ticks, strength: 1.0 })
    });
    removed.chain(applied).collect()
}

pub fn read_protection(fields: &Fields) -> Protection {
    Protection {
        invulnerable: fields.or("invulnerable", false, Value::flag),
        health_floor: fields.or("health_floor", 0.0, read_fraction),
    }
}

/// Reads every key but `aura`.
fn read_modifier(name: &str, fields: &Fields, rate: TickRate) -> Modifier {
    let mut stats = [StatChange::NONE; Stat::COUNT];
    for (key, stat, unit) in STATS {
        stats[stat as usize] = fields.or(key, StatChange::NONE, |change| read_stat_change(change, unit));
    }
    if fields.get("health").is_none() {
        fields.forbid(["every"], "a modifier with no `health`");
    }
    let every_ticks = fields.or("every", rate.ticks(1.0), |every| read_ticks(every, rate));
    Modifier {
        stats,
        health_change: fields.get("health").and_then(|health| read_health_change(health, every_ticks)),
        protection: read_protection(fields),
        ticks: fields.get("for").and_then(|lasts| read_ticks(lasts, rate)),
        stacking: fields.or("stacks", Stacking::Strongest(1), read_stacking),
        public: fields.or("public", false, Value::flag),
        ..Modifier::named(name)
    }
}

fn has_sign(text: &str) -> bool {
    text.trim_start().starts_with(['+', '-'])
}

/// Reads an amount that may be negative.
fn read_signed(value: Value, unit: Unit) -> Option<f32> {
    let most = *unit.limits().end();
    value.amount(unit, -most..=most).map(|amount| unit.simulated(amount))
}

fn read_stat_change(value: Value, unit: Unit) -> Option<StatChange> {
    let text = value.as_text().unwrap_or_default();
    if Unit::Percentage.is_written_in(text) {
        let base = if has_sign(text) { 100.0 } else { 0.0 };
        let percent = base + value.amount(Unit::Percentage, -base..=limits::SCALE_PERCENT - base)?;
        Some(StatChange { scale: Unit::Percentage.simulated(percent), ..StatChange::NONE })
    } else if has_sign(text) {
        Some(StatChange { add: read_signed(value, unit)?, ..StatChange::NONE })
    } else {
        value.mismatch("a percentage such as `125%` or `-30%`, or an amount that starts with `+` or `-`")
    }
}

fn read_health_change(value: Value, every_ticks: u32) -> Option<HealthChange> {
    let text = value.as_text().unwrap_or_default();
    if !has_sign(text) {
        value.mismatch("points or a percentage with a sign, such as `-5` or `+2%`")
    } else if Unit::Percentage.is_written_in(text) {
        Some(HealthChange { points: 0.0, share: read_signed(value, Unit::Percentage)?, every_ticks })
    } else {
        Some(HealthChange { points: read_signed(value, Unit::Plain)?, share: 0.0, every_ticks })
    }
}

fn read_stacking(value: Value) -> Option<Stacking> {
    if value.as_text().is_some_and(|text| text.starts_with(char::is_alphabetic)) {
        return value.keyword("kind of stacking", &[("per_source", Stacking::PerSource)]);
    }
    value.whole(1..=Modifier::MAX_STACKS.into()).map(|count| Stacking::Strongest(count as u8))
}

fn read_aura(value: Value, written: &SymbolTable<Fields>) -> Option<Aura> {
    let fields = value.fields(keys::AURA)?;
    let radius_m = fields.require("radius").and_then(|radius| radius.metres(0.1..=limits::RANGE_M));
    let (side, name) = fields.one_of(&["allies", "enemies"])?.or_else(|| {
        fields.fail_missing("an aura needs `allies` or `enemies`, with the modifier that they get")
    })?;
    let modifier = find_applicable(written, name)?;
    if written.get(modifier.into())?.get("aura").is_some() {
        return name.fail("an aura cannot give a modifier that has an aura itself");
    }
    Some(Aura { radius_m: radius_m?, modifier, on_enemies: side == "enemies" })
}
