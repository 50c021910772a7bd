//! An archetype's abilities, its plain attack among them.

use std::sync::Arc;

use throng_sim::{Ability, Aim, Control, Key, TickRange};
use throng_spatial::Vec2;

use super::scope::Scope;
use crate::amounts::{read_delay, read_points, read_range, read_share};
use crate::combat::Parts;
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

const PLAIN: &str = "attack";
const MELEE_M: f32 = 2.0;
/// The range of an ability that flies, or that helps an ally.
const FAR_M: f32 = 30.0;
pub const AIMS: [(&str, Aim); 8] = [
    ("target", Aim::Target),
    ("second", Aim::Second),
    ("nearest", Aim::Nearest),
    ("farthest", Aim::Farthest),
    ("weakest", Aim::Weakest),
    ("random", Aim::Random),
    ("self", Aim::Itself),
    ("ally", Aim::Ally),
];

impl<'a> Scope<'_, 'a> {
    /// Each key of an ability is inherited by itself, and `none` takes an inherited ability away.
    pub fn declare_abilities(&mut self, lineage: &[Fields<'a>]) {
        let mut written = Fields::merged(lineage, "abilities");
        written.retain(|(_, value)| !value.is_word("none"));
        let mut abilities = crate::syntax::Names::new("ability");
        abilities.add(written, Ability::LIMIT - 1, |name, value| {
            self.spend(value, 1)?;
            if name.eq_ignore_ascii_case(PLAIN) || name.eq_ignore_ascii_case("touch") {
                return value.fail(format!("`{name}` is a key of the archetype itself; rename this ability"));
            }
            let versions = lineage.iter().filter_map(|fields| fields.get("abilities")?.peek(name));
            let versions = versions.take_while(|it| !it.is_word("none")).map(|it| it.fields(keys::ABILITY));
            self.ability(name, &Fields::inherit(&versions.collect::<Option<Vec<_>>>()?)?)
        });
        let attack = Parts::of(lineage, PLAIN, keys::ATTACK);
        if !attack.is_none() {
            abilities.push(PLAIN, Some(self.plain_attack(&attack)));
        }
        self.abilities = abilities;
    }

    fn plain_attack(&mut self, parts: &Parts<'a>) -> Ability {
        let rate = self.shop.rate;
        let every = rate.ticks(parts.or("every", 1.5, Value::seconds) as f32);
        let (min_range_m, range_m) = parts.or("range", (0.0, MELEE_M), read_ranges);
        Ability {
            is_plain: true,
            min_range_m,
            range_m,
            windup_ticks: parts.or("windup", 0, |windup| read_delay(windup, rate)),
            damage: parts.or("damage", 10.0, read_points),
            projectile: parts.get("projectile").and_then(|name| self.shop.archetype(name, true)),
            ..blank(PLAIN, TickRange { min: every, max: every })
        }
    }

    fn ability(&mut self, name: &str, fields: &Fields<'a>) -> Option<Ability> {
        let rate = self.shop.rate;
        let controls = self.controls(fields);
        let projectile = fields.get("projectile").and_then(|name| self.shop.archetype(name, true));
        let is_hostile =
            !controls.is_empty() || ["damage", "projectile"].iter().any(|key| fields.get(key).is_some());
        let only_acts = !is_hostile && fields.get("range").is_none();
        let usual_aim = match fields.get("heal") {
            Some(_) if !only_acts => Aim::Ally,
            _ if only_acts => Aim::Itself,
            _ => Aim::Target,
        };
        let aim = fields.or("target", usual_aim, |aim| aim.keyword("target", &AIMS));
        match aim {
            Aim::Itself if fields.get("radius").is_some() => {
                fields.forbid(["projectile"], "an ability on `self`")
            }
            Aim::Itself | Aim::Ally => fields.forbid(
                ["damage", "projectile", "stun", "root", "silence", "slow", "knockback"],
                "an ability on `self` with no `radius`, or on an `ally`",
            ),
            _ => fields.forbid(["heal"], "an ability on an opponent; give `target: self` or `target: ally`"),
        }
        if fields.get("projectile").is_some() {
            fields.forbid(["radius"], "a `projectile`, which hits one");
        }
        let usual_range_m = if projectile.is_some() || aim == Aim::Ally { FAR_M } else { MELEE_M };
        let (min_range_m, range_m) = fields.or("range", (0.0, usual_range_m), read_ranges);
        let usual_cooldown = TickRange { min: rate.ticks(5.0), max: rate.ticks(5.0) };
        let cooldown =
            fields.or("cooldown", usual_cooldown, |it| Some(it.interval(Unit::Duration)?.ticks(rate)));
        Some(Ability {
            plays: Some(self.plays(fields, Some(name))?),
            aim,
            min_range_m,
            range_m,
            radius_m: fields.or("radius", 0.0, read_range),
            windup_ticks: fields.or("windup", 0, |windup| read_delay(windup, rate)),
            first_ticks: fields.or("first", 0, |first| read_delay(first, rate)),
            below: fields.or("below", f32::INFINITY, read_share),
            interruptible: fields.or("interruptible", true, Value::flag),
            damage: fields.or("damage", 0.0, read_points),
            heal: fields.or("heal", 0.0, read_share),
            controls,
            projectile,
            effects: self.common_effects(fields),
            ..blank(name, cooldown)
        })
    }

    fn controls(&self, fields: &Fields<'a>) -> Vec<Control> {
        let ticks = |value: Value| Some(self.shop.rate.ticks(value.seconds()? as f32));
        let lasting = |key| fields.get(key).and_then(ticks);
        let slow = fields.get("slow").and_then(|slow| {
            let fields = slow.fields(keys::SLOW)?;
            let (strength, ticks) =
                fields.require("by").and_then(read_share).zip(fields.require("for").and_then(ticks))?;
            Some(Control::Slow { ticks, strength })
        });
        let knockback = fields.get("knockback").and_then(read_range);
        let controls = [
            lasting("stun").map(|ticks| Control::Stun { ticks }),
            lasting("root").map(|ticks| Control::Root { ticks }),
            lasting("silence").map(|ticks| Control::Silence { ticks }),
            slow,
            knockback.map(|distance_m| Control::Knockback { from: Vec2::ZERO, distance_m }),
        ];
        controls.into_iter().flatten().collect()
    }

    /// The place of the ability that `name` names.
    pub fn find_ability(&self, name: &str, at: Value) -> Option<usize> {
        self.abilities.index_of(name).or_else(|| self.fail_unknown(at, || self.abilities.unknown(name)))
    }

    /// The key of the ability that `reference` names, which is then no longer used unasked.
    pub fn call_for_ability(&mut self, reference: Value) -> Option<Key> {
        let index = self.find_ability(reference.text()?, reference)?;
        self.named_abilities |= 1 << index;
        Some(self.abilities.get(index)?.key)
    }
}

fn blank(name: &str, cooldown: TickRange) -> Ability {
    Ability {
        name: Arc::from(name),
        key: Key::of(name),
        is_plain: false,
        automatic: true,
        plays: None,
        aim: Aim::Target,
        min_range_m: 0.0,
        range_m: 0.0,
        radius_m: 0.0,
        windup_ticks: 0,
        cooldown,
        first_ticks: 0,
        below: f32::INFINITY,
        interruptible: true,
        damage: 0.0,
        heal: 0.0,
        controls: Vec::new(),
        projectile: None,
        effects: Vec::new(),
    }
}

/// `25m`, or `[4m, 25m]` for one that cannot be used at close quarters.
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
