//! An archetype's senses, leash and body: what the runtime needs of it besides its abilities.

use throng_sim::{Cone, Immunities, Leash, Pace, Touch};
use throng_spatial::{TickRate, Vec2};

use crate::amounts::{read_delay, read_points, read_range};
use crate::brain::PACES;
use crate::keys;
use crate::syntax::{Fields, Unit, Value};

/// A key whose value is a mapping, or one amount that stands for its `range`. Each part is inherited by itself.
pub struct Parts<'a> {
    /// Nearest in the lineage first.
    given: Vec<Result<Fields<'a>, Value<'a>>>,
}

impl<'a> Parts<'a> {
    /// What lies beyond a `none` is left out.
    pub fn of(lineage: &[Fields<'a>], key: &str, keys: &'static [&'static str]) -> Parts<'a> {
        let mut given = Vec::new();
        for value in lineage.iter().filter_map(|fields| fields.get(key)) {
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
        Parts { given }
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

/// Its range, its cone and its height.
pub fn read_sight(lineage: &[Fields]) -> (f32, Option<Cone>, Option<f32>) {
    let parts = Parts::of(lineage, "sight", keys::SIGHT);
    let degrees = parts.get("cone").and_then(|cone| {
        let text = cone.as_text().unwrap_or_default().to_ascii_lowercase();
        let degrees = text.trim_end_matches("deg").trim_end_matches('°').trim().parse::<f32>().ok();
        degrees
            .filter(|it| (1.0..=360.0).contains(it))
            .or_else(|| cone.mismatch("an angle from `1deg` to `360deg`"))
    });
    let cone = degrees.filter(|&degrees| degrees < 360.0).map(|degrees| Cone {
        cosine: Vec2::from_angle(degrees.to_radians() / 2.0).x,
        near_m: parts.or("near", 2.0, read_range),
    });
    let range_m = if parts.is_none() { 0.0 } else { parts.or("range", 30.0, read_range) };
    (range_m, cone, parts.get("height").and_then(read_range))
}

/// With its range, and how far the NPC wanders.
pub fn read_leash(lineage: &[Fields], fields: &Fields, rate: TickRate) -> (Leash, f32, f32) {
    let parts = Parts::of(lineage, "leash", keys::LEASH);
    let metres =
        |value: Option<Value>, default| value.map_or(Some(default), |it| it.metres(Unit::Distance.limits()));
    let leash_m = if parts.is_none() { Some(f32::INFINITY) } else { metres(parts.get("range"), 60.0) };
    let (leash_m, wander_m) = leash_m.zip(metres(fields.get("wander"), 15.0)).unwrap_or((f32::INFINITY, 0.0));
    if leash_m <= wander_m {
        let cause = format!("`leash` ({leash_m}m) must be longer than `wander` ({wander_m}m)");
        fields.blame(&["leash", "wander"]).report(cause);
    }
    let puts_up_for_ever = parts.is_none() || parts.get("unreachable").is_some_and(|it| it.is_word("never"));
    let leash = Leash {
        renew_ticks: parts.or("renew", rate.ticks(5.0), |renew| read_delay(renew, rate)),
        unreachable_ticks: (!puts_up_for_ever)
            .then(|| parts.or("unreachable", rate.ticks(5.0), |it| read_delay(it, rate))),
        shared: parts.or("shared", true, Value::flag),
        resets: parts.or("reset", !parts.is_none(), Value::flag),
        pace: parts.or("pace", Pace::Run, |pace| pace.keyword("pace", PACES)),
    };
    (leash, leash_m, wander_m)
}

pub fn read_immunities(value: Value) -> Option<Immunities> {
    let bits: Vec<_> = Immunities::NAMES.into_iter().zip(0..).map(|(name, bit)| (name, 1 << bit)).collect();
    let choices = [&bits[..], &[("all", u8::MAX), ("none", 0)]].concat();
    let listed = value.one_or_list("effects", choices.len()).into_iter();
    Some(Immunities(listed.filter_map(|name| name.keyword("effect", &choices)).fold(0, |all, bit| all | bit)))
}

pub fn read_box(value: Value) -> Option<Vec2> {
    match value.as_list().as_deref() {
        None => read_range(value).map(Vec2::splat),
        Some(&[width, height]) => read_range(width).zip(read_range(height)).map(Vec2::from),
        Some(_) => value.mismatch("a distance or `[width, height]`"),
    }
}

pub fn read_touch(lineage: &[Fields], rate: TickRate) -> Option<Touch> {
    let parts = Parts::of(lineage, "touch", keys::TOUCH);
    (!parts.is_absent() && !parts.is_none()).then(|| Touch {
        damage: parts.or("damage", 10.0, read_points),
        dies: parts.or("dies", false, Value::flag),
        every_ticks: rate.ticks(parts.or("every", 1.0, Value::seconds) as f32),
    })
}
