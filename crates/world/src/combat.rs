//! Reads an archetype's sight, hearing, leash, threat weights, immunities, touch damage and breaching.

use throng_sim::{Ability, Breach, Faction, Immunities, Leash, Pace, SightCone, Touch};
use throng_spatial::{Speed, TickRate, Vec2};

use crate::brain::PACES;
use crate::quantities::{read_degrees, read_delay, read_points, read_range};
use crate::syntax::{Fields, SymbolTable, Unit, Value};
use crate::{keys, limits};

/// The value of one archetype key, such as `sight`, along the inheritance chain. Each value is a mapping, or a
/// single amount that stands for its `range`. Each field is inherited separately.
pub struct InheritedFields<'a> {
    /// The values, nearest archetype first. `Err` holds a single amount or `none`.
    given: Vec<Result<Fields<'a>, Value<'a>>>,
}

impl<'a> InheritedFields<'a> {
    /// Collects the values of `key`. A `none` cuts off the values of all further ancestors.
    pub fn of(
        inheritance_chain: &[Fields<'a>],
        key: &str,
        keys: &'static [&'static str],
    ) -> InheritedFields<'a> {
        let mut given = Vec::new();
        for value in inheritance_chain.iter().filter_map(|fields| fields.get(key)) {
            if value.is_word("none")
                || keys.contains(&"range") && key != "attack" && value.as_text().is_some()
            {
                given.push(Err(value));
            } else {
                given.extend(value.fields(keys).map(Ok));
            }
            if value.is_word("none") {
                break;
            }
        }
        InheritedFields { given }
    }

    pub fn is_absent(&self) -> bool {
        self.given.is_empty()
    }

    pub fn is_none(&self) -> bool {
        matches!(self.given.first(), Some(Err(value)) if value.is_word("none"))
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.given.iter().find_map(|given| match given {
            Ok(fields) => fields.get(key),
            Err(value) => (key == "range" && !value.is_word("none")).then_some(*value),
        })
    }

    pub fn or<T>(&self, key: &str, default: T, read: impl FnOnce(Value<'a>) -> Option<T>) -> T {
        self.get(key).and_then(read).unwrap_or(default)
    }
}

/// Returns the sight range, the sight cone and the sight height.
pub fn read_sight(inheritance_chain: &[Fields]) -> (f32, Option<SightCone>, Option<f32>) {
    let inherited = InheritedFields::of(inheritance_chain, "sight", keys::SIGHT);
    let degrees = inherited.get("cone").and_then(read_degrees);
    let cone = degrees.filter(|&degrees| degrees < 360.0).map(|degrees| SightCone {
        cosine: Vec2::from_angle(degrees.to_radians() / 2.0).x,
        near_m: inherited.or("near", 2.0, read_range),
    });
    let range_m = if inherited.is_none() { 0.0 } else { inherited.or("range", 30.0, read_range) };
    (range_m, cone, inherited.get("height").and_then(read_range))
}

/// Returns the leash, its range, and how far the NPC wanders.
pub fn read_leash(inheritance_chain: &[Fields], fields: &Fields, rate: TickRate) -> (Leash, f32, f32) {
    let inherited = InheritedFields::of(inheritance_chain, "leash", keys::LEASH);
    let metres =
        |value: Option<Value>, default| value.map_or(Some(default), |it| it.metres(Unit::Distance.limits()));
    let leash_m =
        if inherited.is_none() { Some(f32::INFINITY) } else { metres(inherited.get("range"), 60.0) };
    let (leash_m, wander_m) = leash_m.zip(metres(fields.get("wander"), 15.0)).unwrap_or((f32::INFINITY, 0.0));
    if leash_m <= wander_m {
        let cause = format!("`leash` ({leash_m}m) must be longer than `wander` ({wander_m}m)");
        fields.error_site(&["leash", "wander"]).report(cause);
    }
    let ignores_unreachable =
        inherited.is_none() || inherited.get("unreachable").is_some_and(|it| it.is_word("never"));
    let leash = Leash {
        renew_ticks: inherited.or("renew", rate.ticks(5.0), |renew| read_delay(renew, rate)),
        unreachable_ticks: (!ignores_unreachable)
            .then(|| inherited.or("unreachable", rate.ticks(5.0), |it| read_delay(it, rate))),
        shared: inherited.or("shared", true, Value::flag),
        resets: inherited.or("reset", !inherited.is_none(), Value::flag),
        pace: inherited.or("pace", Pace::Run, |pace| pace.keyword("pace", PACES)),
    };
    (leash, leash_m, wander_m)
}

pub fn read_immunities(value: Value) -> Option<Immunities> {
    let bits: Vec<_> = Immunities::NAMES.into_iter().zip(0..).map(|(name, bit)| (name, 1 << bit)).collect();
    let choices = [&bits[..], &[("all", u8::MAX), ("none", 0)]].concat();
    let listed = value.one_or_list("effects", choices.len()).into_iter();
    Some(Immunities(listed.filter_map(|name| name.keyword("effect", &choices)).fold(0, |all, bit| all | bit)))
}

pub fn read_touch(inheritance_chain: &[Fields], rate: TickRate) -> Option<Touch> {
    let inherited = InheritedFields::of(inheritance_chain, "touch", keys::TOUCH);
    (!inherited.is_absent() && !inherited.is_none()).then(|| Touch {
        damage: inherited.or("damage", 10.0, read_points),
        dies: inherited.or("dies", false, Value::flag),
        every_ticks: rate.ticks(inherited.or("every", 1.0, Value::seconds) as f32),
    })
}

/// `speed` is the archetype's top speed, by which the time to break an obstacle counts as distance.
pub fn read_breach(
    inheritance_chain: &[Fields],
    abilities: &[Ability],
    speed: Speed,
    rate: TickRate,
) -> Option<Breach> {
    let inherited = InheritedFields::of(inheritance_chain, "breach", keys::BREACH);
    (!inherited.is_absent() && !inherited.is_none()).then(|| {
        let damage = inherited.or("damage", 10.0, |it| it.amount(Unit::Plain, 0.001..=limits::POINTS)) as f32;
        let cooldown = abilities.iter().find(|ability| ability.is_plain).map(|attack| attack.cooldown);
        let every_ticks = cooldown.map_or(rate.ticks(1.0), |range| range.min.midpoint(range.max).max(1));
        Breach {
            damage,
            every_ticks,
            m_per_health: speed.metres_per_tick(rate) * every_ticks as f32 / damage,
        }
    })
}

pub fn read_hearing(value: Value) -> Option<f32> {
    if value.is_word("none") { Some(0.0) } else { value.metres(Unit::Distance.limits()) }
}

/// Reads the `weights` of `threat` as [`throng_sim::Archetype::target_weights`].
pub fn read_target_weights(value: Value, factions: &SymbolTable<Faction>) -> Vec<(f32, u64)> {
    let mut by_faction = vec![1.0; factions.len()];
    for (name, weight) in value.entries() {
        let percent = weight.amount(Unit::Percentage, 1.0..=limits::SCALE_PERCENT);
        if let Some((faction, percent)) = factions.find(name).zip(percent) {
            by_faction[faction] = Unit::Percentage.simulated(percent);
        }
    }
    let mut weights: Vec<(f32, u64)> = Vec::new();
    for (faction, weight) in by_faction.into_iter().enumerate() {
        match weights.iter_mut().find(|(other, _)| *other == weight) {
            Some((_, bits)) => *bits |= 1 << faction,
            None => weights.push((weight, 1 << faction)),
        }
    }
    weights.sort_by(|a, b| b.0.total_cmp(&a.0));
    if weights.len() > 1 { weights } else { Vec::new() }
}
