//! What a scenario's game server does, and when.

use std::sync::{Arc, LazyLock};

use throng_sim::{Value as Held, Variable};
use throng_spatial::{PlayerId, Vec2};

use super::bound::unit_of;
use super::cast::{Cast, Role};
use super::commands::{self, Command, Destination, read_destination};
use super::{Place, choose, push};
use crate::amounts::{read_points, read_share};
use crate::syntax::{Fields, Unit, Value};
use crate::{World, limits};

/// Each with the details that it takes.
const VERBS: [(&str, &[&str]); 27] = [
    ("walk", &["to", "speed"]),
    ("move", &["offset"]),
    ("teleport", &["to"]),
    ("remove", &[]),
    ("revive", &[]),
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
    ("order", &["do", "to", "for"]),
    ("spawn", &["for"]),
    ("despawn", &[]),
    ("shoot", &["by", "to", "damage"]),
    ("open", &[]),
    ("shut", &[]),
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
const TRAIT_KEYS: &[&str] = &["health", "stealth", "height", "faction", "hidden", "ignored"];
/// With every repeat, and every member of a group and every value counted.
const MAX_STEPS: usize = 4_096;
/// Each compiles a world.
const MAX_PUSHES: usize = 4;
const DEFAULT_SPEED_M_PER_S: f64 = 5.0;

pub struct Step {
    pub at: u32,
    pub act: Act,
    pub place: Place,
}

/// Players and NPCs are indexes into the scenario's.
#[derive(Clone)]
pub enum Act {
    Walk {
        player: usize,
        to: Destination,
        m_per_s: f32,
    },
    Move {
        player: usize,
        offset: Vec2,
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
        change: Trait,
    },
    Command {
        npc: usize,
        command: Command,
    },
    Assist {
        healer: PlayerId,
        healed: PlayerId,
        amount: f32,
    },
    /// One of [`super::Scenario::spawns`], for `seconds` unless that is 0.
    Spawn {
        group: usize,
        seconds: f32,
    },
    Shoot {
        archetype: String,
        player: usize,
        to: Destination,
        damage: Option<f32>,
    },
    Door {
        name: String,
        open: bool,
    },
    Push(Arc<World>),
    /// One of an NPC's variables or, with no NPC, of the world's facts.
    Set {
        npc: Option<usize>,
        name: String,
        value: Held,
    },
    /// Ends the external action that the NPC is waiting on.
    Reply {
        npc: usize,
        succeeded: bool,
    },
}

/// Something that a game server reports of a player.
#[derive(Clone)]
pub enum Trait {
    Health(f32),
    Stealth(f32),
    Height(f32),
    Faction(String),
    Hidden(bool),
    Ignored(bool),
}

/// The names of the groups that `spawn` steps bring in.
pub(super) fn spawned<'a>(list: Option<Value<'a>>) -> Vec<&'a str> {
    let steps = list.and_then(Value::as_list).unwrap_or_default();
    steps.into_iter().filter_map(|step| step.peek("spawn")?.as_text()).collect()
}

pub(super) fn read(cast: &Cast, list: Option<Value>) -> Vec<Step> {
    let (mut steps, mut pushes) = (Vec::new(), 0);
    for value in list.map(|list| list.list("steps", MAX_STEPS)).unwrap_or_default() {
        let Some(fields) = value.fields(&KEYS) else { continue };
        pushes += usize::from(fields.get("push").is_some());
        if pushes > MAX_PUSHES {
            value.report(format!("more pushes than the limit of {MAX_PUSHES}"));
            break;
        }
        let Some((times, (subject, acts))) = read_times(cast, &fields).zip(read_acts(cast, &fields)) else {
            continue;
        };
        if steps.len() + times.len() * acts.len() > MAX_STEPS {
            subject.report(format!("with its repeats, this makes more steps than the limit of {MAX_STEPS}"));
            break;
        }
        for at in times {
            steps.extend(acts.iter().map(|act| Step {
                at,
                act: act.clone(),
                place: cast.reader.place(subject),
            }));
        }
    }
    steps.sort_by_key(|step| step.at);
    steps
}

fn read_times(cast: &Cast, fields: &Fields) -> Option<impl ExactSizeIterator<Item = u32> + use<>> {
    let time = |key| cast.reader.time(fields.require(key)?);
    let at = time("at");
    let (every, until) = match fields.get("every").or(fields.get("until")) {
        None => (1, at?),
        Some(_) => time("every").zip(time("until"))?,
    };
    if until < at? {
        return fields.blame(&["until"]).fail("`until` cannot be earlier than `at`");
    }
    Some((at?..until + 1).step_by(every.max(1) as usize))
}

/// Whom it is done to, and one act for each of them.
fn read_acts<'a>(cast: &Cast, fields: &Fields<'a>) -> Option<(Value<'a>, Vec<Act>)> {
    let verbs = VERBS.map(|(verb, _)| verb);
    let Some((verb, subject)) = fields.one_of(&verbs)? else {
        return fields.lacks(&format!("a step needs one of: {}", verbs.join(", ")));
    };
    let (_, own) = VERBS.into_iter().find(|&(other, _)| other == verb)?;
    fields.forbid(DETAILS.iter().copied().filter(|detail| !own.contains(detail)), &format!("`{verb}`"));

    let to = || read_destination(cast, fields.require("to")?);
    let act = match verb {
        "walk" => {
            let speed = |speed: Value| speed.amount(Unit::Speed, 0.01..=limits::SPEED_M_PER_S);
            let m_per_s = fields.or("speed", DEFAULT_SPEED_M_PER_S, speed) as f32;
            cast.player(subject).zip(to()).map(|(player, to)| Act::Walk { player, to, m_per_s })?
        }
        "move" => {
            let offset = fields.require("offset").and_then(read_offset);
            cast.player(subject).zip(offset).map(|(player, offset)| Act::Move { player, offset })?
        }
        "teleport" => cast.player(subject).zip(to()).map(|(player, to)| Act::Teleport { player, to })?,
        "remove" => Act::Remove { player: cast.player(subject)? },
        "revive" => Act::Change { player: cast.player(subject)?, change: Trait::Health(1.0) },
        "assist" => {
            let (healed, amount) = (cast.player_id(subject), fields.require("amount").and_then(read_points));
            Act::Assist { healer: cast.player_id(fields.require("by")?)?, healed: healed?, amount: amount? }
        }
        "spawn" => {
            fields.forbid(["every"], "`spawn`");
            Act::Spawn { seconds: fields.or("for", 0.0, Value::seconds) as f32, group: cast.spawn(subject)? }
        }
        "shoot" => {
            let (player, to) = (fields.require("by").and_then(|by| cast.player(by)), to());
            let damage = fields.get("damage").and_then(read_points);
            let projectiles = cast.reader.world?.rules.archetypes.iter().filter(|it| it.projectile.is_some());
            let archetype = super::one_of(subject, "projectile", projectiles.map(|it| it.name.as_str()))?;
            Act::Shoot { archetype, player: player?, to: to?, damage }
        }
        "open" | "shut" => {
            let doors = cast.reader.world?.rules.maps[0].terrain.grid().into_iter().flat_map(|it| &it.doors);
            let name = super::one_of(subject, "door", doors.map(|door| door.name.as_str()))?;
            Act::Door { name, open: verb == "open" }
        }
        "push" => Act::Push(Arc::new(push::read(cast.reader, subject)?)),
        "set" => return Some((subject, read_writes(cast, subject, fields.require("values")?)?)),
        "succeed" | "fail" => {
            let reply = |npc| Act::Reply { npc, succeeded: verb == "succeed" };
            return Some((subject, cast.group(subject)?.0.map(reply).collect()));
        }
        "kill" if cast.is_player(subject) => {
            fields.forbid(["by"], "killing a player");
            Act::Change { player: cast.player(subject)?, change: Trait::Health(0.0) }
        }
        _ => {
            let group =
                if verb == "kill" { cast.anyone(subject).and_then(Role::npcs) } else { cast.group(subject) };
            let command = commands::read(cast, verb, fields, group.as_ref().and_then(|(_, it)| *it))?;
            return Some((subject, group?.0.map(|npc| Act::Command { npc, command }).collect()));
        }
    };
    Some((subject, vec![act]))
}

fn read_writes(cast: &Cast, subject: Value, values: Value) -> Option<Vec<Act>> {
    let (npcs, what, variables): (Vec<_>, _, &[Variable]) = if subject.is_word("world") {
        (vec![None], "world fact", &cast.reader.world?.rules.facts)
    } else {
        match cast.anyone(subject)? {
            Role::Npcs(members, archetype) => {
                (members.map(Some).collect(), "variable", &archetype?.variables)
            }
            Role::Player(player) => return read_traits(cast, player, values),
        }
    };
    let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
    let read_one = |(name, value): (Value, Value)| {
        let variable = &variables[choose(name, what, &names)?];
        let value = match variable.initial {
            Held::Flag(_) => Held::Flag(value.flag()?),
            Held::Entity(_) => Held::Entity(cast.player_or_nobody(value)?),
            Held::Number(_) => {
                let unit = unit_of(value);
                Held::Number(unit.simulated(value.amount(unit, unit.limits())?))
            }
        };
        Some(npcs.iter().map(move |&npc| Act::Set { npc, name: variable.name.clone(), value }))
    };
    Some(values.entries().into_iter().filter_map(read_one).flatten().collect())
}

fn read_traits(cast: &Cast, player: usize, values: Value) -> Option<Vec<Act>> {
    let fields = values.fields(TRAIT_KEYS)?;
    let read_one = |key: &str| {
        let value = fields.get(key)?;
        let change = match key {
            "health" => Trait::Health(read_share(value)?),
            "stealth" => Trait::Stealth(read_share(value)?),
            "height" => Trait::Height(value.metres(-limits::RANGE_M..=limits::RANGE_M)?),
            "hidden" => Trait::Hidden(value.flag()?),
            "ignored" => Trait::Ignored(value.flag()?),
            _ => {
                let factions = cast.reader.world?.rules.factions.iter().map(|faction| faction.name.as_str());
                Trait::Faction(super::one_of(value, "faction", factions)?)
            }
        };
        Some(Act::Change { player, change })
    };
    Some(TRAIT_KEYS.iter().copied().filter_map(read_one).collect())
}

fn read_offset(value: Value) -> Option<Vec2> {
    let Some(&[x, y]) = value.as_list().as_deref() else { return value.mismatch("two distances `[x, y]`") };
    let metres = |value: Value| value.metres(-limits::WORLD_SIDE_M..=limits::WORLD_SIDE_M);
    metres(x).zip(metres(y)).map(Vec2::from)
}
