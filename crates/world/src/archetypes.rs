//! Compiles archetypes, the kinds of NPC.

use std::collections::BTreeSet;

use throng_sim::{Archetype, CombatRole, Faction, Modifier, Projectile};
use throng_spatial::{Facing, Speed, TickRate, Vec2};

use crate::brain::{Brain, BrainCompiler};
use crate::combat::{self, InheritedFields};
use crate::costs::read_costs;
use crate::modifiers::read_protection;
use crate::place_names::PlaceUse;
use crate::quantities::{read_fraction, read_points, read_range, read_size, read_turn_rate};
use crate::syntax::{Fields, SymbolTable, Unit, Value, closest, unknown};
use crate::{factions, keys, limits};

const PROJECTILE_LIFETIME_S: f64 = 10.0;
const DEFAULT_TURN_DEG_PER_S: f32 = 720.0;

#[derive(Clone)]
pub struct CompiledArchetype {
    pub archetype: Archetype,
    /// The unit of each of the archetype's variables.
    pub variable_units: Vec<Unit>,
    pub place_uses: BTreeSet<PlaceUse>,
}

/// The archetypes that a world names, and what is needed to compile variants of them.
pub struct NamedArchetypes<'a> {
    pub compiled: SymbolTable<CompiledArchetype>,
    factions: SymbolTable<Faction>,
    bases: BaseArchetypes<'a>,
    rate: TickRate,
}

/// Compiles the archetypes and factions. `files` are the top-level mappings of the world's own files, and `library`
/// is the top-level mapping of the standard library.
pub fn read<'a>(
    files: &[Fields<'a>],
    library: &Fields<'a>,
    compiler: &mut BrainCompiler<'a>,
    rate: TickRate,
) -> NamedArchetypes<'a> {
    let mut bases =
        BaseArchetypes { own: SymbolTable::new("archetype"), built_in: SymbolTable::new("archetype") };
    bases.built_in.read(library.get("archetypes"), limits::ARCHETYPES, |_, value| Some(value));
    for file in files {
        bases.own.read(file.get("archetypes"), limits::ARCHETYPES, |name, value| {
            if bases.built_in.index_of(name).is_some() {
                return value
                    .fail(format!("the standard library has an archetype named `{name}`; rename this one"));
            }
            Some(value)
        });
    }
    let factions = factions::read(files, library);
    compiler.declare_archetypes(bases.own.names());
    compiler.declare_factions(factions.names());
    let mut compiled = SymbolTable::new("archetype");
    for (index, name) in bases.own.names().enumerate() {
        // Start the archetype's `definition_hash` afresh.
        library.error_site(&[]).take_text_hash();
        let inheritance_chain = if compiler.is_over_limit() { None } else { bases.inheritance_chain(index) };
        let read = |chain: Vec<_>| read_archetype((index, name), &chain, compiler, &factions, rate);
        compiled.push(name, inheritance_chain.and_then(read));
    }
    let named = NamedArchetypes { compiled, factions, bases, rate };
    named.check_references(compiler);
    named
}

impl NamedArchetypes<'_> {
    /// Compiles the archetype at `index` as if it were extended with `overrides`. The variant keeps the archetype's health.
    pub fn compile_variant(
        &self,
        compiler: &mut BrainCompiler,
        index: usize,
        overrides: &Fields,
    ) -> Option<CompiledArchetype> {
        let named = &self.compiled.get(index).filter(|_| !compiler.is_over_limit())?.archetype;
        // The spawners that have been read are no part of the variant's definition, or of the size of its brain.
        let site = overrides.error_site(&[]);
        _ = (site.take_text_hash(), site.take_bytes_read());
        let chain: Vec<Fields> =
            std::iter::once(overrides.clone()).chain(self.bases.inheritance_chain(index)?).collect();
        let mut variant = compiler.with_short_lived_values(|compiler| {
            let variant = read_archetype((index, &named.name), &chain, compiler, &self.factions, self.rate);
            self.check_references(compiler);
            variant
        })?;
        variant.archetype.health = named.health;
        Some(variant)
    }

    fn check_references(&self, compiler: &BrainCompiler) {
        compiler.check_references(|index| Some(self.compiled.get(index)?.archetype.projectile.is_some()));
    }

    /// The named archetypes followed by `variants`, and the factions. `None` if any has errors.
    pub fn finish(
        &self,
        variants: Vec<Archetype>,
        modifiers: &[Modifier],
    ) -> Option<(Vec<Archetype>, Vec<Faction>)> {
        let named = self.compiled.all()?.into_iter().map(|compiled| compiled.archetype);
        let (mut archetypes, factions) = (named.chain(variants).collect::<Vec<_>>(), self.factions.all()?);
        let non_projectiles = archetypes.iter().filter(|archetype| archetype.projectile.is_none());
        let populated_factions =
            non_projectiles.fold(0, |bits: u64, archetype| bits | 1 << archetype.faction);
        for it in &mut archetypes {
            it.max_sight_m = Modifier::max_sight_m(modifiers, it.sight_m);
            it.scans_npcs |=
                it.sight_m > 0.0 && factions[usize::from(it.faction)].enemies & populated_factions != 0;
        }
        Some((archetypes, factions))
    }
}

pub fn read_health(health: Value) -> Option<f32> {
    health.amount(Unit::Plain, 0.001..=limits::POINTS).map(|points| points as f32)
}

/// The archetypes that can be extended.
struct BaseArchetypes<'a> {
    own: SymbolTable<Value<'a>>,
    built_in: SymbolTable<Value<'a>>,
}

impl<'a> BaseArchetypes<'a> {
    /// The keys of the world's archetype at `index`, then the keys of each ancestor, nearest first.
    fn inheritance_chain(&self, index: usize) -> Option<Vec<Fields<'a>>> {
        let mut names = vec![self.own.name(index)];
        let mut inheritance_chain = vec![self.own.get(index)?.fields(keys::ARCHETYPE)?];
        while let Some(reference) = inheritance_chain[inheritance_chain.len() - 1].get("extends") {
            let name = reference.text()?;
            let find = |name| {
                [&self.own, &self.built_in].into_iter().find_map(|all| Some((all, all.index_of(name)?)))
            };
            let (all, parent) = find(name).or_else(|| {
                let known: Vec<_> = self.own.names().chain(self.built_in.names()).collect();
                reference.report(unknown("archetype", name, &known));
                // Continue with the parent that was probably meant, so that this run finds the other mistakes too.
                closest(name, &known).filter(|guess| !names.contains(guess)).and_then(find)
            })?;
            if let Some(start) = names.iter().position(|&seen| seen == all.name(parent)) {
                let circle = names[start..].join(" extends ");
                return reference.fail(format!("this goes in a circle: {circle} extends {}", names[start]));
            } else if names.len() == limits::INHERITANCE_DEPTH {
                return reference
                    .fail(format!("`extends` goes deeper than the limit of {}", limits::INHERITANCE_DEPTH));
            }
            names.push(all.name(parent));
            inheritance_chain.push(all.get(parent)?.fields(keys::ARCHETYPE)?);
        }
        Some(inheritance_chain)
    }
}

fn read_archetype<'a>(
    (index, name): (usize, &str),
    inheritance_chain: &[Fields<'a>],
    compiler: &mut BrainCompiler<'a>,
    factions: &SymbolTable<Faction>,
    rate: TickRate,
) -> Option<CompiledArchetype> {
    let fields = Fields::inherit(inheritance_chain)?;
    let speed = |key, default| {
        let metres_per_second =
            fields.or(key, default, |speed| speed.amount(Unit::Speed, Unit::Speed.limits()));
        Speed::from_metres_per_second(metres_per_second as f32)
    };
    let ticks = |key, default_s| rate.ticks(fields.or(key, default_s, Value::seconds) as f32);
    let (sight_m, cone, sight_height_m) = combat::read_sight(inheritance_chain);
    let (leash, leash_m, wander_m) = combat::read_leash(inheritance_chain, &fields, rate);
    let projectile_fields = InheritedFields::of(inheritance_chain, "projectile", keys::PROJECTILE);
    let projectile = (!projectile_fields.is_absent() && !projectile_fields.is_none())
        .then(|| Projectile { damage: projectile_fields.or("damage", 10.0, read_points) });
    let default_faction = factions.index_of(if projectile.is_some() { "players" } else { "monsters" })?;
    let lifetime =
        fields.get("lifetime").filter(|lifetime| !lifetime.is_word("none")).and_then(Value::seconds);
    let threat = InheritedFields::of(inheritance_chain, "threat", keys::THREAT);
    let (radius_m, brain) =
        (fields.or("radius", 0.4, |it| it.metres(0.1..=limits::RADIUS_M)), compiler.build(inheritance_chain));
    let (health, faction, immunities) = (
        fields.or("health", 100.0, read_health),
        fields.or("faction", default_faction, |faction| factions.find(faction)) as u8,
        fields.or("immune", Default::default(), combat::read_immunities),
    );
    let (walk, run) = (speed("walk", 2.0), speed("run", if projectile.is_some() { 30.0 } else { 4.0 }));
    let (alert_ticks, corpse_ticks, touch) =
        (ticks("alert", 5.0), ticks("corpse", 30.0), combat::read_touch(inheritance_chain, rate));
    let [always_awake, minion] = ["always_awake", "minion"].map(|key| fields.or(key, false, Value::flag));
    let (keeps_apart, help_m) =
        (fields.or("keep_apart", projectile.is_none(), Value::flag), fields.or("help", 0.0, read_range));
    let is_solid = fields.or("solid", false, |solid| match solid.flag()? {
        true if projectile.is_some() => solid.fail("a projectile cannot be `solid`"),
        is_solid => Some(is_solid),
    });
    let box_m = fields.or("box", Vec2::splat(2.0 * radius_m), |it| read_size(it, 0.0..=limits::RANGE_M));
    let (threat_margin, healing_threat) =
        (threat.or("margin", 0.1, read_fraction), threat.or("healing", 0.5, read_fraction));
    let prefers_nearest = threat.or("nearest", false, Value::flag);
    let target_weights = threat.get("weights").map(|it| combat::read_target_weights(it, factions));
    let turn_deg_per_s = fields.or("turn", DEFAULT_TURN_DEG_PER_S, read_turn_rate);
    let (hearing_m, protection) =
        (fields.or("hearing", f32::INFINITY, combat::read_hearing), read_protection(&fields));
    let (sight_m, hearing_m) = if projectile.is_some() { (0.0, 0.0) } else { (sight_m, hearing_m) };
    let (costs, uses_links) =
        (read_costs(inheritance_chain, &compiler.places), fields.or("links", true, Value::flag));
    let Brain {
        main,
        combat,
        variables,
        variable_units,
        owner,
        needs_brain_state,
        abilities,
        script,
        plays_stunned,
        plays_returning,
        plays_walking,
        plays_idle,
        plays_attack,
        scans_npcs,
        place_uses,
    } = brain?;
    let archetype = Archetype {
        breach: combat::read_breach(inheritance_chain, &abilities, walk.max(run), rate),
        role: CombatRole::of(std::iter::once(&main).chain(&combat), &abilities),
        name: name.to_owned(),
        named_index: index as u16,
        overrides_hash: 0,
        definition_hash: fields.error_site(&[]).take_text_hash(),
        faction,
        scans_npcs,
        health,
        walk,
        run,
        turn_steps_per_s: (turn_deg_per_s * Facing::STEPS / 360.0).round() as u32,
        radius_m,
        costs,
        uses_links,
        keeps_apart: keeps_apart || is_solid,
        is_solid,
        box_m,
        sight_m,
        max_sight_m: sight_m,
        hearing_m,
        cone,
        sight_height_m,
        leash_m,
        leash,
        wander_m,
        alert_ticks,
        help_m,
        threat_margin,
        healing_threat,
        prefers_nearest,
        target_weights: target_weights.unwrap_or_default(),
        protection,
        immunities,
        abilities,
        script,
        corpse_ticks,
        lifetime_ticks: lifetime
            .or(projectile.map(|_| PROJECTILE_LIFETIME_S))
            .map(|it| rate.ticks(it as f32)),
        projectile,
        touch,
        always_awake,
        minion,
        stunned_animation: plays_stunned,
        returning_animation: plays_returning,
        walking_animation: plays_walking,
        idle_animation: plays_idle,
        attack_animation: plays_attack,
        machine: main,
        combat,
        variables,
        owner,
        needs_brain_state,
    };
    Some(CompiledArchetype { archetype, variable_units, place_uses })
}
