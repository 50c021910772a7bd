//! What a scenario's game server does, and when.

use throng_sim::{Value as Held, Variable};
use throng_spatial::{PlayerId, Vec2};

use super::bound::unit_of;
use super::cast::{Cast, Role};
use super::{Place, choose};
use crate::limits;
use crate::places::read_point;
use crate::syntax::{Fields, Unit, Value};

const KEYS: &[&str] = &[
    "at", "every", "until", "walk", "move", "teleport", "remove", "revive", "hit", "kill", "to", "speed",
    "offset", "damage", "by", "set", "values", "succeed", "fail",
];
/// Each with the details that it takes.
const VERBS: [(&str, &[&str]); 10] = [
    ("walk", &["to", "speed"]),
    ("move", &["offset"]),
    ("teleport", &["to"]),
    ("remove", &[]),
    ("revive", &[]),
    ("hit", &["damage", "by"]),
    ("kill", &["by"]),
    ("set", &["values"]),
    ("succeed", &[]),
    ("fail", &[]),
];
/// With every repeat, and every member of a group and every value counted.
const MAX_STEPS: usize = 4_096;
const DEFAULT_SPEED_M_PER_S: f64 = 5.0;

pub struct Step {
    pub at: u32,
    pub act: Act,
    pub place: Place,
}

/// Players and NPCs are indexes into the scenario's.
#[derive(Clone, Copy)]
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
    SetAlive {
        player: usize,
        alive: bool,
    },
    Hit {
        npc: usize,
        damage: f32,
        by: Option<PlayerId>,
    },
    /// One of an NPC's variables or, with no NPC, of the world's facts.
    Set {
        npc: Option<usize>,
        variable: usize,
        value: Held,
    },
    /// Ends the external action that the NPC is waiting on.
    Reply {
        npc: usize,
        succeeded: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Destination {
    Point(Vec2),
    /// Where this NPC is as the step is taken.
    Npc(usize),
}

pub(super) fn read(cast: &Cast, list: Option<Value>) -> Vec<Step> {
    let mut steps = Vec::new();
    for value in list.map(|list| list.list("steps", MAX_STEPS)).unwrap_or_default() {
        let Some(fields) = value.fields(KEYS) else { continue };
        let Some((times, (subject, acts))) = read_times(cast, &fields).zip(read_acts(cast, &fields)) else {
            continue;
        };
        if steps.len() + times.len() * acts.len() > MAX_STEPS {
            subject.report(format!("with its repeats, this makes more steps than the limit of {MAX_STEPS}"));
            break;
        }
        for at in times {
            steps.extend(acts.iter().map(|&act| Step { at, act, place: cast.reader.place(subject) }));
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
    let details = VERBS.into_iter().flat_map(|(_, details)| details.iter().copied());
    fields.forbid(details.filter(|detail| !own.contains(detail)), &format!("`{verb}`"));

    let to = || read_destination(cast, fields.require("to")?);
    let by = || fields.get("by").and_then(|by| cast.player_or_nobody(by)).flatten();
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
        "revive" => Act::SetAlive { player: cast.player(subject)?, alive: true },
        "set" => return Some((subject, read_writes(cast, subject, fields.require("values")?)?)),
        "succeed" | "fail" => {
            let reply = |npc| Act::Reply { npc, succeeded: verb == "succeed" };
            return Some((subject, cast.group(subject)?.0.map(reply).collect()));
        }
        "hit" => {
            let (by, damage) = (by(), fields.require("damage").and_then(read_damage));
            let ((members, archetype), (amount, unit)) = cast.group(subject).zip(damage)?;
            let damage = if unit == Unit::Percentage { amount * archetype?.health } else { amount };
            return Some((subject, members.map(|npc| Act::Hit { npc, damage, by }).collect()));
        }
        _ => match (by(), cast.anyone(subject)?) {
            (_, Role::Player(player)) => {
                fields.forbid(["by"], "killing a player");
                Act::SetAlive { player, alive: false }
            }
            (by, Role::Npcs(members, archetype)) => {
                let damage = archetype?.health;
                return Some((subject, members.map(|npc| Act::Hit { npc, damage, by }).collect()));
            }
        },
    };
    Some((subject, vec![act]))
}

fn read_writes(cast: &Cast, subject: Value, values: Value) -> Option<Vec<Act>> {
    let (npcs, what, variables): (Vec<_>, _, &[Variable]) = if subject.is_word("world") {
        (vec![None], "world fact", &cast.reader.world?.rules.facts)
    } else {
        let (members, archetype) = cast.group(subject)?;
        (members.map(Some).collect(), "variable", &archetype?.variables)
    };
    let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
    let read_one = |(name, value): (Value, Value)| {
        let variable = choose(name, what, &names)?;
        let value = match variables[variable].initial {
            Held::Flag(_) => Held::Flag(value.flag()?),
            Held::Entity(_) => Held::Entity(cast.player_or_nobody(value)?),
            Held::Number(_) => {
                let unit = unit_of(value);
                Held::Number(unit.simulated(value.amount(unit, unit.limits())?))
            }
        };
        Some(npcs.iter().map(move |&npc| Act::Set { npc, variable, value }))
    };
    Some(values.entries().into_iter().filter_map(read_one).flatten().collect())
}

fn read_destination(cast: &Cast, value: Value) -> Option<Destination> {
    match value.as_text() {
        Some(_) => cast.single(value, cast.group(value)?.0).map(Destination::Npc),
        None => read_point(value, cast.reader.bounds()).map(Destination::Point),
    }
}

fn read_offset(value: Value) -> Option<Vec2> {
    let Some(&[x, y]) = value.as_list().as_deref() else { return value.mismatch("two distances `[x, y]`") };
    let metres = |value: Value| value.metres(-limits::WORLD_SIDE_M..=limits::WORLD_SIDE_M);
    metres(x).zip(metres(y)).map(Vec2::from)
}

/// Points, or a share of full health.
fn read_damage(value: Value) -> Option<(f32, Unit)> {
    let is_share = value.as_text().is_some_and(|text| Unit::Percentage.is_written_in(text));
    let unit = if is_share { Unit::Percentage } else { Unit::Plain };
    Some((unit.simulated(value.amount(unit, unit.limits())?), unit))
}
