//! Kinds of NPC.

use throng_sim::{Archetype, Attack, Faction};
use throng_spatial::{Speed, TickRate};

use crate::brain::{Brain, Workshop};
use crate::syntax::{Fields, Names, Unit, Value, closest, unknown};
use crate::{keys, limits};

/// `files` are the top levels of the world's own files. `library` is that of the standard library.
pub fn read<'a>(
    files: &[Fields<'a>],
    library: &Fields<'a>,
    shop: &mut Workshop<'a>,
    rate: TickRate,
) -> (Names<Archetype>, Vec<Faction>) {
    let mut family = Family { written: Names::new("archetype"), built_in: Names::new("archetype") };
    family.built_in.read(library.get("archetypes"), limits::ARCHETYPES, |_, value| Some(value));
    for file in files {
        family.written.read(file.get("archetypes"), limits::ARCHETYPES, |name, value| {
            if family.built_in.index_of(name).is_some() {
                return value
                    .fail(format!("the standard library has an archetype named `{name}`; rename this one"));
            }
            Some(value)
        });
    }
    let mut archetypes = Names::new("archetype");
    for (index, name) in family.written.names().enumerate() {
        let lineage = if shop.is_exhausted() { None } else { family.lineage(index) };
        archetypes.push(name, lineage.and_then(|lineage| read_archetype(name, &lineage, shop, rate)));
    }
    (archetypes, vec![Faction { name: "players".to_owned(), attacks: 0 }])
}

/// The archetypes that can be extended.
struct Family<'a> {
    written: Names<Value<'a>>,
    built_in: Names<Value<'a>>,
}

impl<'a> Family<'a> {
    /// The keys of a written archetype, then those of each that it extends.
    fn lineage(&self, index: usize) -> Option<Vec<Fields<'a>>> {
        let mut names = vec![self.written.name(index)];
        let mut lineage = vec![self.written.get(index)?.fields(keys::ARCHETYPE)?];
        while let Some(reference) = lineage[lineage.len() - 1].get("extends") {
            let name = reference.text()?;
            let find = |name| {
                [&self.written, &self.built_in].into_iter().find_map(|all| Some((all, all.index_of(name)?)))
            };
            let (all, parent) = find(name).or_else(|| {
                let known: Vec<_> = self.written.names().chain(self.built_in.names()).collect();
                reference.report(unknown("archetype", name, &known));
                // Going on with the parent that was probably meant finds the rest of the mistakes in this run.
                closest(name, &known).filter(|guess| !names.contains(guess)).and_then(find)
            })?;
            if let Some(start) = names.iter().position(|&seen| seen == all.name(parent)) {
                let circle = names[start..].join(" extends ");
                return reference.fail(format!("this goes in a circle: {circle} extends {}", names[start]));
            } else if names.len() == limits::LINEAGE {
                return reference
                    .fail(format!("`extends` goes deeper than the limit of {}", limits::LINEAGE));
            }
            names.push(all.name(parent));
            lineage.push(all.get(parent)?.fields(keys::ARCHETYPE)?);
        }
        Some(lineage)
    }
}

fn read_archetype<'a>(
    name: &str,
    lineage: &[Fields<'a>],
    shop: &mut Workshop<'a>,
    rate: TickRate,
) -> Option<Archetype> {
    let fields = Fields::inherit(lineage)?;
    let speed = |key, default| {
        let metres_per_second =
            fields.or(key, default, |speed| speed.amount(Unit::Speed, Unit::Speed.limits()));
        Speed::from_metres_per_second(metres_per_second as f32)
    };
    let ticks = |key, default_s| rate.ticks(fields.or(key, default_s, Value::seconds) as f32);
    let sight_m = fields.or("sight", 30.0, |sight| sight.metres(0.0..=limits::RANGE_M));
    let (leash_m, wander_m) = read_leash_and_wander(&fields).unwrap_or_default();
    let health =
        fields.or("health", 100.0, |health| health.amount(Unit::Plain, 0.001..=limits::POINTS)) as f32;
    let (walk, run) = (speed("walk", 2.0), speed("run", 4.0));
    let (alert_ticks, corpse_ticks) = (ticks("alert", 5.0), ticks("corpse", 30.0));
    let [always_awake, minion] = ["always_awake", "minion"].map(|key| fields.or(key, false, Value::flag));
    let attack = read_attack(lineage, rate);
    let Brain { main, combat, variables, owner, needs_memory } = shop.build(lineage, sight_m)?;
    Some(Archetype {
        name: name.to_owned(),
        faction: 0,
        radius_m: 0.4,
        box_m: throng_spatial::Vec2::ONE,
        projectile: None,
        health,
        walk,
        run,
        sight_m,
        leash_m,
        wander_m,
        alert_ticks,
        corpse_ticks,
        attack,
        always_awake,
        minion,
        machine: main,
        combat,
        variables,
        owner,
        needs_memory,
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

fn read_attack(lineage: &[Fields], rate: TickRate) -> Attack {
    let given: Vec<_> =
        lineage.iter().filter_map(|fields| fields.get("attack")?.fields(keys::ATTACK)).collect();
    let get = |key| given.iter().find_map(|fields| fields.get(key));
    let damage = get("damage").and_then(|damage| damage.amount(Unit::Plain, Unit::Plain.limits()));
    Attack {
        range_m: get("range").and_then(|range| range.metres(0.1..=limits::RANGE_M)).unwrap_or(2.0),
        every_ticks: rate.ticks(get("every").and_then(Value::seconds).unwrap_or(1.5) as f32),
        damage: damage.unwrap_or(10.0) as f32,
    }
}
