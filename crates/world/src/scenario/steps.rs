//! Parses steps: what a scenario's game server does, and when.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use throng_sim::{Value as SimValue, Variable};
use throng_spatial::{Area, NpcId, Obstacle, PlayerId, Vec3};

use super::actors::{ActorName, Actors};
use super::commands::{self, Command, Destination, read_destination};
use super::{SourceLocation, obstacles, push};
use crate::quantities::{read_fraction, read_points};
use crate::syntax::{Fields, Unit, Value};
use crate::{World, limits};

/// Each verb, with the extra keys that it takes.
const VERBS: [(&str, &[&str]); 33] = [
    ("walk", &["to", "speed"]),
    ("travel", &["to", "speed"]),
    ("move", &["offset"]),
    ("teleport", &["to"]),
    ("remove", &["modifier", "by"]),
    ("revive", &["health"]),
    ("hit", &["damage", "threat", "by"]),
    ("kill", &["by"]),
    ("heal", &["amount"]),
    ("threaten", &["amount", "by"]),
    ("taunt", &["by", "for"]),
    ("assist", &["amount", "by"]),
    ("stun", &["for"]),
    ("root", &["for"]),
    ("silence", &["for"]),
    ("slow", &["amount", "for"]),
    ("knockback", &["from", "distance"]),
    ("interrupt", &[]),
    ("apply", &["modifier", "for", "strength", "by"]),
    ("noise", &["radius"]),
    ("order", &["do", "to", "for"]),
    ("march", &["to", "fight", "for"]),
    ("spawn", &["for"]),
    ("despawn", &[]),
    ("wave", &["groups", "around"]),
    ("shoot", &["by", "to", "damage"]),
    ("open", &[]),
    ("shut", &[]),
    ("place", &["area", "health", "radius", "turn", "blocks_sight"]),
    ("push", &[]),
    ("set", &["values"]),
    ("succeed", &[]),
    ("fail", &[]),
];
static DETAILS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut details: Vec<&str> = VERBS.iter().flat_map(|(_, details)| details.iter().copied()).collect();
    details.sort_unstable();
    details.dedup();
    details
});
static KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    [&["at", "every", "until"][..], &VERBS.map(|(verb, _)| verb)[..], &DETAILS[..]].concat()
});
const ATTRIBUTE_KEYS: &[&str] = &["health", "stealth", "height", "faction", "hidden", "ignored", "solid"];
/// The most steps in a scenario, counting every repeat, every member of a group and every value set.
const MAX_STEPS: usize = 4_096;
/// The most `push` steps in a scenario. The limit is low because each compiles a world.
const MAX_PUSHES: usize = 4;
const DEFAULT_SPEED_M_PER_S: f64 = 5.0;
/// The limits of a game server's command.
const NOISE_RADIUS_M: RangeInclusive<f64> = 0.01..=1_000.0;

pub struct Step {
    pub at: u32,
    pub kind: StepKind,
    pub location: SourceLocation,
}

/// What a step does. `player` and `npc` are indexes into the scenario's players and NPCs.
#[derive(Clone)]
pub enum StepKind {
    Walk {
        player: usize,
        to: Destination,
        m_per_s: f32,
        /// The player goes round walls, and is stopped by them.
        obeys_walls: bool,
    },
    Move {
        player: usize,
        offset: Vec3,
    },
    Teleport {
        player: usize,
        to: Destination,
    },
    Remove {
        player: usize,
    },
    Change {
        player: usize,
        change: PlayerAttribute,
    },
    Command {
        npc: usize,
        command: Command,
    },
    /// One order for the groups of all these NPCs. It lasts `seconds`, or has no time limit if that is 0.
    March {
        npcs: Vec<usize>,
        goal: MarchGoal,
        fights: bool,
        seconds: f32,
    },
    Assist {
        healer: PlayerId,
        healed: PlayerId,
        amount: f32,
    },
    /// Spawns a group of [`super::Scenario::spawns`], with a lifetime of `seconds` unless that is 0.
    Spawn {
        group: usize,
        seconds: f32,
    },
    /// With 0 `groups`, the wave has the spawner's own size. A refusal is an event of the spawner's first NPC.
    Wave {
        spawner: (String, NpcId),
        groups: u32,
        around: Option<PlayerId>,
    },
    Shoot {
        archetype: String,
        player: usize,
        to: Destination,
        damage: Option<f32>,
    },
    Noise {
        at: Destination,
        radius_m: f32,
    },
    Door {
        name: String,
        open: bool,
    },
    PlaceObstacle(Obstacle),
    RemoveObstacle(u64),
    DamageObstacle {
        id: u64,
        amount: f32,
        by: Option<PlayerId>,
    },
    Push(Arc<World>),
    /// Sets one of an NPC's variables or, with no NPC, one of the world's facts.
    Set {
        npc: Option<usize>,
        name: String,
        value: SimValue,
    },
    /// Ends the external action that the NPC is waiting on.
    Reply {
        npc: usize,
        succeeded: bool,
    },
}

#[derive(Clone, Copy)]
pub enum MarchGoal {
    Area(Area),
    Player(PlayerId),
}

/// An attribute of a player that a game server reports.
#[derive(Clone)]
pub enum PlayerAttribute {
    Health(f32),
    Stealth(f32),
    Height(f32),
    Faction(String),
    Hidden(bool),
    Ignored(bool),
    Solid(bool),
}

/// The names of the groups that `spawn` steps create.
pub(super) fn spawned<'a>(list: Option<Value<'a>>) -> Vec<&'a str> {
    let steps = list.and_then(Value::as_list).unwrap_or_default();
    steps.into_iter().filter_map(|step| step.peek("spawn")?.as_text()).collect()
}

/// The names that `place` steps give to obstacles, with repeats.
pub(super) fn placed(list: Option<Value<'_>>) -> impl Iterator<Item = Value<'_>> {
    let steps = list.and_then(Value::as_list).unwrap_or_default();
    steps.into_iter().take(MAX_STEPS).filter_map(|step| step.peek("place"))
}

pub(super) fn read(actors: &Actors, list: Option<Value>) -> Vec<Step> {
    let (mut steps, mut pushes) = (Vec::new(), 0);
    for value in list.map(|list| list.list("steps", MAX_STEPS)).unwrap_or_default() {
        let Some(fields) = value.fields(&KEYS) else { continue };
        pushes += usize::from(fields.get("push").is_some());
        if pushes > MAX_PUSHES {
            value.report(format!("more pushes than the limit of {MAX_PUSHES}"));
            break;
        }
        let Some((times, (subject, kinds))) = read_times(actors, &fields).zip(read_kinds(actors, &fields))
        else {
            continue;
        };
        if steps.len() + times.len() * kinds.len() > MAX_STEPS {
            subject.report(format!("with its repeats, this makes more steps than the limit of {MAX_STEPS}"));
            break;
        }
        for at in times {
            steps.extend(kinds.iter().map(|kind| Step {
                at,
                kind: kind.clone(),
                location: actors.reader.location(subject),
            }));
        }
    }
    steps.sort_by_key(|step| step.at);
    steps
}

fn read_times(actors: &Actors, fields: &Fields) -> Option<impl ExactSizeIterator<Item = u32> + use<>> {
    let time = |key| actors.reader.time(fields.require(key)?);
    let at = time("at");
    let (every, until) = match fields.get("every").or(fields.get("until")) {
        None => (1, at?),
        Some(_) => time("every").zip(time("until"))?,
    };
    if until < at? {
        return fields.error_site(&["until"]).fail("`until` cannot be earlier than `at`");
    }
    Some((at?..until + 1).step_by(every.max(1) as usize))
}

/// Returns the value that names the step's subject, and what the step does to each NPC or player concerned.
fn read_kinds<'a>(actors: &Actors, fields: &Fields<'a>) -> Option<(Value<'a>, Vec<StepKind>)> {
    let verbs = VERBS.map(|(verb, _)| verb);
    let Some((verb, subject)) = fields.one_of(&verbs)? else {
        return fields.fail_missing(&format!("a step needs one of: {}", verbs.join(", ")));
    };
    let (_, own) = VERBS.into_iter().find(|&(other, _)| other == verb)?;
    fields.forbid(DETAILS.iter().copied().filter(|detail| !own.contains(detail)), &format!("`{verb}`"));

    let to = || read_destination(actors, fields.require("to")?);
    let kind = match verb {
        "walk" | "travel" => {
            let speed = |speed: Value| speed.amount(Unit::Speed, 0.01..=limits::SPEED_M_PER_S);
            let m_per_s = fields.or("speed", DEFAULT_SPEED_M_PER_S, speed) as f32;
            let (player, to) = actors.player(subject).zip(to())?;
            StepKind::Walk { player, to, m_per_s, obeys_walls: verb == "travel" }
        }
        "move" => {
            let offset =
                fields.require("offset").and_then(|it| actors.reader.coordinates().vector(it, "an offset"));
            actors.player(subject).zip(offset).map(|(player, offset)| StepKind::Move { player, offset })?
        }
        "teleport" => {
            actors.player(subject).zip(to()).map(|(player, to)| StepKind::Teleport { player, to })?
        }
        "place" => obstacles::read_placement(actors, subject, fields)?,
        "remove" if let Some(id) = actors.find_obstacle(subject) => {
            fields.forbid(["modifier", "by"], "removing an obstacle");
            StepKind::RemoveObstacle(id)
        }
        "hit" if let Some(id) = actors.find_obstacle(subject) => obstacles::read_hit(actors, id, fields)?,
        "remove" if actors.is_player(subject) => {
            fields.forbid(["modifier", "by"], "removing a player");
            StepKind::Remove { player: actors.player(subject)? }
        }
        "revive" if actors.is_player(subject) => {
            fields.forbid(["health"], "reviving a player");
            StepKind::Change { player: actors.player(subject)?, change: PlayerAttribute::Health(1.0) }
        }
        "assist" => {
            let (healed, amount) =
                (actors.player_id(subject), fields.require("amount").and_then(read_points));
            StepKind::Assist {
                healer: actors.player_id(fields.require("by")?)?,
                healed: healed?,
                amount: amount?,
            }
        }
        "march" => read_march(actors, subject, fields)?,
        "spawn" => {
            fields.forbid(["every"], "`spawn`");
            StepKind::Spawn {
                seconds: fields.or("for", 0.0, Value::seconds) as f32,
                group: actors.spawn(subject)?,
            }
        }
        "wave" => StepKind::Wave {
            groups: fields.or("groups", 0, |groups| groups.whole(1..=u16::MAX.into())) as u32,
            around: fields.get("around").and_then(|player| actors.player_id(player)),
            spawner: actors.wave_spawner(subject)?,
        },
        "shoot" => {
            let (player, to) = (fields.require("by").and_then(|by| actors.player(by)), to());
            let damage = fields.get("damage").and_then(read_points);
            let projectiles =
                actors.reader.world?.rules.archetypes.iter().filter(|it| it.projectile.is_some());
            let archetype = super::one_of(subject, "projectile", projectiles.map(|it| it.name.as_str()))?;
            StepKind::Shoot { archetype, player: player?, to: to?, damage }
        }
        "noise" => {
            let radius_m = fields.require("radius").and_then(|radius| radius.metres(NOISE_RADIUS_M));
            StepKind::Noise { at: read_destination(actors, subject)?, radius_m: radius_m? }
        }
        "open" | "shut" => {
            let terrain = &actors.reader.map()?.terrain;
            let name = super::one_of(
                subject,
                "door",
                (0..terrain.door_count()).map(|door| terrain.door_name(door)),
            )?;
            StepKind::Door { name, open: verb == "open" }
        }
        "push" => StepKind::Push(Arc::new(push::read(actors.reader, subject)?)),
        "set" => return Some((subject, read_writes(actors, subject, fields.require("values")?)?)),
        "succeed" | "fail" => {
            let reply = |npc| StepKind::Reply { npc, succeeded: verb == "succeed" };
            return Some((subject, actors.group(subject)?.0.map(reply).collect()));
        }
        "kill" if actors.is_player(subject) => {
            fields.forbid(["by"], "killing a player");
            StepKind::Change { player: actors.player(subject)?, change: PlayerAttribute::Health(0.0) }
        }
        _ => {
            let group = if let "kill" | "remove" | "revive" = verb {
                actors.find_any(subject).and_then(ActorName::npcs)
            } else {
                actors.group(subject)
            };
            // A misspelt player's name must not also be told that it lacks a `modifier`.
            let command =
                (verb != "remove" || group.is_some()).then(|| commands::read(actors, verb, fields))??;
            let send = |npc| StepKind::Command { npc, command: command.clone() };
            return Some((subject, group?.0.map(send).collect()));
        }
    };
    Some((subject, vec![kind]))
}

fn read_march(actors: &Actors, groups: Value, fields: &Fields) -> Option<StepKind> {
    let groups: Vec<_> =
        groups.one_or_list("groups", MAX_STEPS).into_iter().map(|it| actors.group(it)).collect();
    let (fights, seconds) =
        (fields.or("fight", false, Value::flag), fields.or("for", 0.0, Value::seconds) as f32);
    let goal = match fields.require("to")? {
        to if actors.is_player(to) => MarchGoal::Player(actors.player_id(to)?),
        to if to.as_text().is_some() => MarchGoal::Area(actors.reader.area(to)?.1),
        to => MarchGoal::Area(actors.reader.coordinates().area(to)?),
    };
    let npcs: Vec<_> =
        groups.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flat_map(|it| it.0).collect();
    if npcs.is_empty() {
        return fields.error_site(&["march"]).fail("`march` needs at least one group");
    }
    Some(StepKind::March { npcs, goal, fights, seconds })
}

fn read_writes(actors: &Actors, subject: Value, values: Value) -> Option<Vec<StepKind>> {
    let (npcs, what, variables): (Vec<_>, _, Vec<&Variable>) = if subject.is_word("world") {
        (vec![None], "world fact", actors.reader.world?.rules.facts.iter().collect())
    } else {
        match actors.find_any(subject)? {
            ActorName::Npcs(members, archetypes) => {
                let variables = archetypes?.iter().flat_map(|&it| &it.variables).collect();
                (members.map(Some).collect(), "variable", variables)
            }
            ActorName::Player(player) => return read_attributes(actors, player, values),
        }
    };
    let writes = actors.reader.values(values, (what, &variables), |name| actors.player_or_nobody(name));
    let set_each = |(name, value): (String, SimValue)| {
        npcs.iter().map(move |&npc| StepKind::Set { npc, name: name.clone(), value })
    };
    Some(writes.into_iter().flat_map(set_each).collect())
}

fn read_attributes(actors: &Actors, player: usize, values: Value) -> Option<Vec<StepKind>> {
    let fields = values.fields(ATTRIBUTE_KEYS)?;
    let read_one = |key: &str| {
        let value = fields.get(key)?;
        let change = match key {
            "health" => PlayerAttribute::Health(read_fraction(value)?),
            "stealth" => PlayerAttribute::Stealth(read_fraction(value)?),
            "height" => PlayerAttribute::Height(value.metres(-limits::RANGE_M..=limits::RANGE_M)?),
            "hidden" => PlayerAttribute::Hidden(value.flag()?),
            "ignored" => PlayerAttribute::Ignored(value.flag()?),
            "solid" => PlayerAttribute::Solid(value.flag()?),
            "faction" => {
                let factions =
                    actors.reader.world?.rules.factions.iter().map(|faction| faction.name.as_str());
                PlayerAttribute::Faction(super::one_of(value, "faction", factions)?)
            }
            _ => return value.fail(format!("`{key}` is not an attribute of a player")),
        };
        Some(StepKind::Change { player, change })
    };
    Some(ATTRIBUTE_KEYS.iter().copied().filter_map(read_one).collect())
}
