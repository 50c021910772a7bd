//! Kinds of NPC.

use throng_sim::{Archetype, Attack};
use throng_spatial::{Speed, TickRate};

use crate::limits;
use crate::machine::Machines;
use crate::syntax::{Fields, Names, Unit, Value};

const KEYS: &[&str] = &[
    "health",
    "walk",
    "run",
    "sight",
    "leash",
    "wander",
    "alert",
    "corpse",
    "attack",
    "always_awake",
    "minion",
    "machine",
    "settings",
];

pub fn read(map: Option<Value>, machines: &Machines, rate: TickRate) -> Names<Archetype> {
    let (mut archetypes, mut parts) = (Names::new("archetype"), 0);
    archetypes.read(map, limits::ARCHETYPES, |name, value| {
        if parts > limits::WORLD_MACHINE_PARTS {
            return None;
        }
        let archetype = read_archetype(name, &value.fields(KEYS)?, machines, rate)?;
        parts += archetype.machine.states().iter().map(|state| 1 + state.transitions.len()).sum::<usize>();
        if parts > limits::WORLD_MACHINE_PARTS {
            let limit = limits::WORLD_MACHINE_PARTS;
            return value
                .fail(format!("the archetypes have more states and transitions than the limit of {limit}"));
        }
        Some(archetype)
    });
    archetypes
}

fn read_archetype(name: &str, fields: &Fields, machines: &Machines, rate: TickRate) -> Option<Archetype> {
    let speed = |key, default| {
        let metres_per_second =
            fields.or(key, default, |speed| speed.amount(Unit::Speed, Unit::Speed.limits()));
        Speed::from_metres_per_second(metres_per_second as f32)
    };
    let ticks = |key, default_s| rate.ticks(fields.or(key, default_s, Value::seconds) as f32);
    let sight_m = fields.or("sight", 30.0, |sight| sight.metres(0.0..=limits::RANGE_M));
    let (leash_m, wander_m) = read_leash_and_wander(fields).unwrap_or_default();
    Some(Archetype {
        name: name.to_owned(),
        health: fields.or("health", 100.0, |health| health.amount(Unit::Plain, 0.001..=limits::POINTS))
            as f32,
        walk: speed("walk", 2.0),
        run: speed("run", 4.0),
        sight_m,
        leash_m,
        wander_m,
        alert_ticks: ticks("alert", 5.0),
        corpse_ticks: ticks("corpse", 30.0),
        attack: read_attack(fields.get("attack"), rate),
        always_awake: fields.or("always_awake", false, Value::flag),
        minion: fields.or("minion", false, Value::flag),
        machine: machines.find(fields.get("machine"))?.build(fields.get("settings"), sight_m, rate),
    })
}

fn read_leash_and_wander(fields: &Fields) -> Option<(f32, f32)> {
    let metres =
        |key, default| fields.get(key).map_or(Some(default), |value| value.metres(Unit::Distance.limits()));
    let (leash_m, wander_m) = metres("leash", 60.0).zip(metres("wander", 15.0))?;
    if leash_m <= wander_m {
        let cause = format!("`leash` ({leash_m}m) must be longer than `wander` ({wander_m}m)");
        return fields.blame(&["leash", "wander"]).fail(cause);
    }
    Some((leash_m, wander_m))
}

fn read_attack(value: Option<Value>, rate: TickRate) -> Attack {
    let fields = value.and_then(|value| value.fields(&["range", "every", "damage"]));
    let get = |key| fields.as_ref()?.get(key);
    let damage = get("damage").and_then(|damage| damage.amount(Unit::Plain, Unit::Plain.limits()));
    Attack {
        range_m: get("range").and_then(|range| range.metres(0.1..=limits::RANGE_M)).unwrap_or(2.0),
        every_ticks: rate.ticks(get("every").and_then(Value::seconds).unwrap_or(1.5) as f32),
        damage: damage.unwrap_or(10.0) as f32,
    }
}
