//! Compiles an archetype's abilities, including its plain attack.

use std::sync::Arc;

use throng_sim::{
    Ability, CrowdControl, Modifier, ModifierChange, NameHash, Shaped, TargetSelector, TickRange,
};
use throng_spatial::Vec2;

use super::scope::Scope;
use super::shapes::{given_shape, read_shape, read_shaped};
use crate::combat::InheritedFields;
use crate::quantities::{read_delay, read_fraction, read_points, read_range, read_ticks};
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits, modifiers};

const PLAIN_ATTACK: &str = "attack";
const MELEE_M: f32 = 2.0;
/// The default range of an ability that fires a projectile or helps an ally.
const RANGED_M: f32 = 30.0;
/// The default range of a charge or a leap.
const DASH_M: f32 = 10.0;
pub const SELECTORS: [(&str, TargetSelector); 8] = [
    ("target", TargetSelector::Target),
    ("second", TargetSelector::Second),
    ("nearest", TargetSelector::Nearest),
    ("farthest", TargetSelector::Farthest),
    ("weakest", TargetSelector::Weakest),
    ("random", TargetSelector::Random),
    ("self", TargetSelector::Itself),
    ("ally", TargetSelector::Ally),
];

impl<'a> Scope<'_, 'a> {
    /// Reads the archetype's abilities. Each key of an ability is inherited separately, and `none` removes an
    /// inherited ability.
    pub fn declare_abilities(&mut self, inheritance_chain: &[Fields<'a>]) {
        let mut written = Fields::merged(inheritance_chain, "abilities");
        written.retain(|(_, value)| !value.is_word("none"));
        let mut abilities = crate::syntax::SymbolTable::new("ability");
        abilities.add(written, Ability::LIMIT - 1, |name, value| {
            self.spend(value, 1)?;
            if name.eq_ignore_ascii_case(PLAIN_ATTACK) || name.eq_ignore_ascii_case("touch") {
                return value.fail(format!("`{name}` is a key of the archetype itself; rename this ability"));
            }
            let versions = inheritance_chain.iter().filter_map(|fields| fields.get("abilities")?.peek(name));
            let versions = versions.take_while(|it| !it.is_word("none")).map(|it| it.fields(keys::ABILITY));
            self.ability(name, &Fields::inherit(&versions.collect::<Option<Vec<_>>>()?)?)
        });
        let attack = InheritedFields::of(inheritance_chain, PLAIN_ATTACK, keys::ATTACK);
        if !attack.is_none() {
            abilities.push(PLAIN_ATTACK, Some(self.plain_attack(&attack)));
        }
        self.abilities = abilities;
    }

    fn plain_attack(&mut self, fields: &InheritedFields<'a>) -> Ability {
        let rate = self.compiler.rate;
        let every = rate.ticks(fields.or("every", 1.5, Value::seconds) as f32);
        let (min_range_m, range_m) = fields.or("range", (0.0, MELEE_M), read_ranges);
        let shape = given_shape(fields.get("shape"));
        if let Some((shape, _)) = shape.zip(fields.get("projectile")) {
            shape.report("`shape` does not go with a `projectile`, which hits one");
        }
        Ability {
            is_plain: true,
            shaped: shape.and_then(read_shape).map(|shape| Shaped { shape, dash: None, linger: None }),
            lead: read_lead(fields.get("lead"), fields.get("projectile")),
            min_range_m,
            range_m,
            windup_ticks: fields.or("windup", 0, |windup| read_delay(windup, rate)),
            damage: fields.or("damage", 10.0, read_points),
            projectile: fields.get("projectile").and_then(|name| self.compiler.archetype(name, true)),
            ..default_ability(PLAIN_ATTACK, TickRange { min: every, max: every })
        }
    }

    fn ability(&mut self, name: &str, fields: &Fields<'a>) -> Option<Ability> {
        let rate = self.compiler.rate;
        let controls = self.controls(fields);
        let projectile = fields.get("projectile").and_then(|name| self.compiler.archetype(name, true));
        let is_hostile = !controls.is_empty()
            || ["slow", "damage", "projectile"].iter().any(|key| fields.get(key).is_some());
        let has_shape = given_shape(fields.get("shape")).is_some();
        let only_has_effects = !is_hostile && !has_shape && fields.get("range").is_none();
        let default_selector = match fields.get("heal") {
            Some(_) if !only_has_effects => TargetSelector::Ally,
            _ if only_has_effects => TargetSelector::Itself,
            _ => TargetSelector::Target,
        };
        let selector =
            fields.or("target", default_selector, |selector| selector.keyword("target", &SELECTORS));
        match selector {
            TargetSelector::Itself if has_shape => {}
            TargetSelector::Itself if fields.get("radius").is_some() => {
                fields.forbid(["projectile"], "an ability on `self`")
            }
            TargetSelector::Itself | TargetSelector::Ally => fields.forbid(
                ["damage", "projectile", "stun", "root", "silence", "slow", "knockback"],
                "an ability on `self` with no `radius` or `shape`, or on an `ally`",
            ),
            _ => fields.forbid(["heal"], "an ability on an opponent; give `target: self` or `target: ally`"),
        }
        if fields.get("projectile").is_some() {
            fields.forbid(["radius"], "a `projectile`, which hits one");
        }
        if selector == TargetSelector::Ally && fields.get("radius").is_some() {
            fields.forbid(
                ["apply", "remove"],
                "a `radius` on an `ally`; to help several allies, give a `shape`",
            );
        }
        let shaped = read_shaped(fields, selector, rate);
        let mut modifiers = modifiers::read_changes(fields, &self.compiler.modifiers);
        modifiers.extend(self.slow(fields));
        let default_range_m = match shaped.and_then(|shaped| shaped.dash) {
            Some(_) => DASH_M,
            None if projectile.is_some() || selector == TargetSelector::Ally => RANGED_M,
            None => MELEE_M,
        };
        let (min_range_m, range_m) = fields.or("range", (0.0, default_range_m), read_ranges);
        let default_cooldown = TickRange { min: rate.ticks(5.0), max: rate.ticks(5.0) };
        let cooldown =
            fields.or("cooldown", default_cooldown, |it| Some(it.interval(Unit::Duration)?.ticks(rate)));
        Some(Ability {
            animation: Some(self.plays(fields, Some(name))?),
            selector,
            min_range_m,
            range_m,
            radius_m: fields.or("radius", 0.0, read_range),
            windup_ticks: fields.or("windup", 0, |windup| read_delay(windup, rate)),
            first_ticks: fields.or("first", 0, |first| read_delay(first, rate)),
            below: fields.or("below", f32::INFINITY, read_fraction),
            interruptible: fields.or("interruptible", true, Value::flag),
            damage: fields.or("damage", 0.0, read_points),
            heal: fields.or("heal", 0.0, read_fraction),
            controls,
            modifiers,
            shaped,
            lead: read_lead(fields.get("lead"), fields.get("projectile")),
            projectile,
            effects: self.common_effects(fields),
            ..default_ability(name, cooldown)
        })
    }

    fn slow(&self, fields: &Fields<'a>) -> Option<ModifierChange> {
        let fields = fields.get("slow")?.fields(keys::SLOW)?;
        let (strength, seconds) = fields
            .require("by")
            .and_then(read_fraction)
            .zip(fields.require("for").and_then(Value::seconds))?;
        let ticks = Some(self.compiler.rate.ticks(seconds as f32));
        Some(ModifierChange::Apply { modifier: Modifier::SLOW, ticks, strength })
    }

    fn controls(&self, fields: &Fields<'a>) -> Vec<CrowdControl> {
        let duration = |key| read_ticks(fields.get(key)?, self.compiler.rate);
        let knockback = fields.get("knockback").and_then(read_range);
        let controls = [
            duration("stun").map(|ticks| CrowdControl::Stun { ticks }),
            duration("root").map(|ticks| CrowdControl::Root { ticks }),
            duration("silence").map(|ticks| CrowdControl::Silence { ticks }),
            knockback.map(|distance_m| CrowdControl::Knockback { from: Vec2::ZERO, distance_m }),
        ];
        controls.into_iter().flatten().collect()
    }

    /// The index of the ability called `name`. An unknown name is reported at `at`.
    pub fn find_ability(&self, name: &str, at: Value) -> Option<usize> {
        self.abilities.index_of(name).or_else(|| self.fail_unknown(at, || self.abilities.unknown(name)))
    }

    /// The name hash of the ability that `reference` names. An ability that is referenced is no longer used
    /// automatically.
    pub fn reference_ability(&mut self, reference: Value) -> Option<NameHash> {
        let index = self.find_ability(reference.text()?, reference)?;
        self.named_abilities |= 1 << index;
        Some(self.abilities.get(index)?.name_hash)
    }
}

fn default_ability(name: &str, cooldown: TickRange) -> Ability {
    Ability {
        name: Arc::from(name),
        name_hash: NameHash::of(name),
        is_plain: false,
        automatic: true,
        animation: None,
        selector: TargetSelector::Target,
        min_range_m: 0.0,
        range_m: 0.0,
        radius_m: 0.0,
        shaped: None,
        windup_ticks: 0,
        cooldown,
        first_ticks: 0,
        below: f32::INFINITY,
        interruptible: true,
        damage: 0.0,
        heal: 0.0,
        controls: Vec::new(),
        modifiers: Vec::new(),
        projectile: None,
        lead: 0.0,
        effects: Vec::new(),
    }
}

fn read_lead(lead: Option<Value>, projectile: Option<Value>) -> f32 {
    let read = |lead: Value| match projectile {
        Some(_) => read_fraction(lead),
        None => lead.fail("`lead` aims a projectile, so it needs `projectile`"),
    };
    lead.and_then(read).unwrap_or(0.0)
}

/// Reads the minimum and maximum range: `25m`, or `[4m, 25m]` for an ability that cannot be used up close.
fn read_ranges(value: Value) -> Option<(f32, f32)> {
    let longest = |value: Value| value.metres(0.1..=limits::RANGE_M);
    match value.as_list().as_deref() {
        None => Some((0.0, longest(value)?)),
        Some(&[min, max]) => match read_range(min).zip(longest(max))? {
            (min_m, max_m) if min_m < max_m => Some((min_m, max_m)),
            _ => value.fail("give the shorter range first"),
        },
        Some(_) => value.mismatch("a distance or `[shortest, longest]`"),
    }
}
