//! Kinds of NPC.

use throng_sim::{Archetype, Faction, Projectile};
use throng_spatial::{Speed, TickRate, Vec2};

use crate::amounts::{read_points, read_range, read_share};
use crate::brain::{Brain, Workshop};
use crate::combat::{self, Parts};
use crate::syntax::{Fields, Names, Unit, Value, closest, unknown};
use crate::{factions, keys, limits};

const PROJECTILE_LIFETIME_S: f64 = 10.0;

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
    let factions = factions::read(files, library);
    shop.name_archetypes(family.written.names());
    let mut read = Vec::new();
    for (index, name) in family.written.names().enumerate() {
        let lineage = if shop.is_exhausted() { None } else { family.lineage(index) };
        read.push(lineage.and_then(|lineage| read_archetype(name, &lineage, shop, &factions, rate)));
    }
    shop.check_references(|index| read[index].as_ref().map(|archetype| archetype.projectile.is_some()));
    let walkers = read.iter().flatten().filter(|archetype| archetype.projectile.is_none());
    let peopled = walkers.fold(0, |bits: u64, archetype| bits | 1 << archetype.faction);
    let (factions, mut archetypes) = (factions.all().unwrap_or_default(), Names::new("archetype"));
    for (name, archetype) in family.written.names().zip(read) {
        let hunts =
            |it: &Archetype| it.sight_m > 0.0 && factions[usize::from(it.faction)].enemies & peopled != 0;
        archetypes.push(name, archetype.map(|archetype| Archetype { hunts: hunts(&archetype), ..archetype }));
    }
    (archetypes, factions)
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
    factions: &Names<Faction>,
    rate: TickRate,
) -> Option<Archetype> {
    let fields = Fields::inherit(lineage)?;
    let speed = |key, default| {
        let metres_per_second =
            fields.or(key, default, |speed| speed.amount(Unit::Speed, Unit::Speed.limits()));
        Speed::from_metres_per_second(metres_per_second as f32)
    };
    let ticks = |key, default_s| rate.ticks(fields.or(key, default_s, Value::seconds) as f32);
    let (sight_m, cone, sight_height_m) = combat::read_sight(lineage);
    let (leash, leash_m, wander_m) = combat::read_leash(lineage, &fields, rate);
    let flight = Parts::of(lineage, "projectile", keys::PROJECTILE);
    let projectile = (!flight.is_absent() && !flight.is_none())
        .then(|| Projectile { damage: flight.or("damage", 10.0, read_points) });
    let usual_faction = factions.index_of(if projectile.is_some() { "players" } else { "monsters" })?;
    let lifetime =
        fields.get("lifetime").filter(|lifetime| !lifetime.is_word("none")).and_then(Value::seconds);
    let threat = Parts::of(lineage, "threat", keys::THREAT);
    let (radius_m, brain) =
        (fields.or("radius", 0.4, |it| it.metres(0.1..=limits::RADIUS_M)), shop.build(lineage));
    let (health, faction, immunities) = (
        fields.or("health", 100.0, |health| health.amount(Unit::Plain, 0.001..=limits::POINTS)) as f32,
        fields.or("faction", usual_faction, |faction| factions.find(faction)) as u8,
        fields.or("immune", Default::default(), combat::read_immunities),
    );
    let (walk, run) = (speed("walk", 2.0), speed("run", if projectile.is_some() { 30.0 } else { 4.0 }));
    let (alert_ticks, corpse_ticks, touch) =
        (ticks("alert", 5.0), ticks("corpse", 30.0), combat::read_touch(lineage, rate));
    let [always_awake, minion] = ["always_awake", "minion"].map(|key| fields.or(key, false, Value::flag));
    let (keeps_apart, help_m) =
        (fields.or("keep_apart", projectile.is_none(), Value::flag), fields.or("help", 0.0, read_range));
    let box_m = fields.or("box", Vec2::splat(2.0 * radius_m), combat::read_box);
    let (threat_margin, healing_threat) =
        (threat.or("margin", 0.1, read_share), threat.or("healing", 0.5, read_share));
    let prefers_nearest = threat.or("nearest", false, Value::flag);
    let Brain {
        main,
        combat,
        variables,
        owner,
        needs_memory,
        abilities,
        script,
        plays_stunned,
        plays_returning,
    } = brain?;
    Some(Archetype {
        name: name.to_owned(),
        faction,
        hunts: false,
        health,
        walk,
        run,
        radius_m,
        keeps_apart,
        box_m,
        sight_m: if projectile.is_some() { 0.0 } else { sight_m },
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
        plays_stunned,
        plays_returning,
        machine: main,
        combat,
        variables,
        owner,
        needs_memory,
    })
}
