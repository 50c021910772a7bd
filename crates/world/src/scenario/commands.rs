//! Parses the scenario steps that are commands to one NPC.

use std::ops::RangeInclusive;

use throng_spatial::{PlayerId, Vec3};

use super::actors::{Actor, Actors};

use crate::quantities::{read_fraction, read_points, read_range};
use crate::syntax::{Fields, Unit, Value};

const DEFAULT_TAUNT_S: f32 = 3.0;
const ORDERS: [&str; 6] = ["follow", "stay", "attack", "go_to", "route", "release"];
/// The limits of a game server's commands, in per cent.
const STRENGTH: RangeInclusive<f64> = 0.01..=100_000.0;
const REVIVED_HEALTH: RangeInclusive<f64> = 0.01..=100.0;

#[derive(Clone)]
pub enum Command {
    Hit {
        damage: Health,
        threat: Option<f32>,
        by: Option<PlayerId>,
    },
    Heal(Health),
    Threaten {
        by: PlayerId,
        amount: f32,
    },
    Taunt {
        by: PlayerId,
        seconds: f32,
    },
    Stun {
        seconds: f32,
    },
    Root {
        seconds: f32,
    },
    Silence {
        seconds: f32,
    },
    Slow {
        seconds: f32,
        strength: f32,
    },
    Knockback {
        from: Destination,
        distance_m: f32,
    },
    Interrupt,
    /// An order that lasts `seconds`, or has no time limit if that is 0.
    Order {
        order: OrderStep,
        seconds: f32,
    },
    Despawn,
    ApplyModifier {
        name: String,
        /// `None` for the modifier's own duration, and 0 for no end.
        seconds: Option<f32>,
        strength: f32,
        by: Option<PlayerId>,
    },
    /// Removes the stacks that came from `by`, or else all stacks.
    RemoveModifier {
        name: String,
        by: Option<PlayerId>,
    },
    /// Revives a dead NPC with this fraction of full health.
    Revive(f32),
}

/// An amount of health.
#[derive(Clone, Copy)]
pub enum Health {
    Points(f32),
    /// A fraction of the NPC's full health, which differs between the archetypes of a pool.
    Fraction(f32),
}

#[derive(Clone)]
pub enum OrderStep {
    Follow(PlayerId),
    Stay,
    Attack(Actor),
    GoTo(Destination),
    /// The route's name within its map.
    Route(String),
    Release,
}

#[derive(Clone, Copy)]
pub enum Destination {
    Point(Vec3),
    /// The actor's position when the step runs.
    Actor(Actor),
}

pub(super) fn read(actors: &Actors, verb: &str, fields: &Fields) -> Option<Command> {
    let duration = |value: Value| value.seconds().map(|seconds| seconds as f32);
    let seconds = || duration(fields.require("for")?);
    let by = || actors.player_id(fields.require("by")?);
    let attacker = || fields.get("by").and_then(|by| actors.player_or_nobody(by)).flatten();
    let health = |key| read_health(fields.require(key)?);
    let modifier = || actors.reader.modifier(fields.require("modifier")?);
    let share = |key, allowed: RangeInclusive<f64>| {
        Unit::Percentage.simulated(fields.or(key, 100.0, |it| it.amount(Unit::Percentage, allowed)))
    };
    Some(match verb {
        "hit" => {
            let (by, threat) = (attacker(), fields.get("threat").and_then(read_points));
            Command::Hit { damage: health("damage")?, threat, by }
        }
        "kill" => Command::Hit { by: attacker(), threat: None, damage: Health::Fraction(1.0) },
        "heal" => Command::Heal(health("amount")?),
        "threaten" => {
            let amount =
                fields.require("amount").and_then(|it| it.amount(Unit::Number, Unit::Number.limits()));
            Command::Threaten { by: by()?, amount: amount? as f32 }
        }
        "taunt" => Command::Taunt { seconds: fields.or("for", DEFAULT_TAUNT_S, duration), by: by()? },
        "stun" => Command::Stun { seconds: seconds()? },
        "root" => Command::Root { seconds: seconds()? },
        "silence" => Command::Silence { seconds: seconds()? },
        "slow" => {
            let strength = fields.require("amount").and_then(read_fraction);
            Command::Slow { seconds: seconds()?, strength: strength? }
        }
        "knockback" => {
            let distance_m = fields.require("distance").and_then(read_range);
            Command::Knockback {
                from: read_destination(actors, fields.require("from")?)?,
                distance_m: distance_m?,
            }
        }
        "interrupt" => Command::Interrupt,
        "order" => {
            Command::Order { seconds: fields.or("for", 0.0, duration), order: read_order(actors, fields)? }
        }
        "despawn" => Command::Despawn,
        "apply" => {
            let seconds = fields.get("for").and_then(read_modifier_duration);
            let (strength, by) = (share("strength", STRENGTH), attacker());
            Command::ApplyModifier { name: modifier()?, seconds, strength, by }
        }
        "remove" => Command::RemoveModifier { by: attacker(), name: modifier()? },
        "revive" => Command::Revive(share("health", REVIVED_HEALTH)),
        _ => return fields.error_site(&[]).fail(format!("`{verb}` is not a command to an NPC")),
    })
}

/// Reads seconds, of which a game server sends 0 for `forever`.
fn read_modifier_duration(value: Value) -> Option<f32> {
    if value.is_word("forever") {
        return Some(0.0);
    }
    let seconds = Some(value.seconds()? as f32).filter(|&seconds| seconds > 0.0);
    seconds.or_else(|| value.fail("a modifier lasts longer than `0s`, or `forever`"))
}

fn read_order(actors: &Actors, fields: &Fields) -> Option<OrderStep> {
    let written = fields.require("do")?;
    let word = ORDERS[super::choose(written, "order", &ORDERS)?];
    if let "stay" | "release" = word {
        fields.forbid(["to"], &format!("`{word}`"));
    }
    Some(match word {
        "follow" => OrderStep::Follow(actors.player_id(fields.require("to")?)?),
        "attack" => OrderStep::Attack(actors.actor(fields.require("to")?)?),
        "go_to" => OrderStep::GoTo(read_destination(actors, fields.require("to")?)?),
        "route" => OrderStep::Route(actors.reader.route(fields.require("to")?)?.1.to_owned()),
        "stay" => OrderStep::Stay,
        "release" => OrderStep::Release,
        _ => return written.fail(format!("`{word}` is not an order")),
    })
}

pub(super) fn read_destination(actors: &Actors, value: Value) -> Option<Destination> {
    match value.as_text() {
        Some(_) => actors.actor(value).map(Destination::Actor),
        None => actors.reader.coordinates().point(value).map(Destination::Point),
    }
}

/// Reads an amount of health: points, or a percentage of full health.
fn read_health(value: Value) -> Option<Health> {
    if value.as_text().is_some_and(|text| Unit::Percentage.is_written_in(text)) {
        read_fraction(value).map(Health::Fraction)
    } else {
        read_points(value).map(Health::Points)
    }
}
