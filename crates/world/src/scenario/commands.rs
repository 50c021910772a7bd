//! The steps that are commands to one NPC.

use throng_sim::Archetype;
use throng_spatial::{PlayerId, Vec2};

use super::cast::{Actor, Cast};
use crate::amounts::{read_points, read_range, read_share};
use crate::places::read_point;
use crate::syntax::{Fields, Unit, Value};

const DEFAULT_TAUNT_S: f32 = 3.0;
const ORDERS: [&str; 5] = ["follow", "stay", "attack", "go_to", "release"];

#[derive(Clone, Copy)]
pub enum Command {
    Hit {
        damage: f32,
        threat: Option<f32>,
        by: Option<PlayerId>,
    },
    Heal(f32),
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
    /// With no limit if `seconds` is 0.
    Order {
        order: Order,
        seconds: f32,
    },
    Despawn,
}

#[derive(Clone, Copy)]
pub enum Order {
    Follow(PlayerId),
    Stay,
    Attack(Actor),
    GoTo(Destination),
    Release,
}

#[derive(Clone, Copy)]
pub enum Destination {
    Point(Vec2),
    /// Where this one is as the step is taken.
    Actor(Actor),
}

pub(super) fn read(
    cast: &Cast,
    verb: &str,
    fields: &Fields,
    archetype: Option<&Archetype>,
) -> Option<Command> {
    let lasting = |value: Value| value.seconds().map(|seconds| seconds as f32);
    let seconds = || lasting(fields.require("for")?);
    let by = || cast.player_id(fields.require("by")?);
    let attacker = || fields.get("by").and_then(|by| cast.player_or_nobody(by)).flatten();
    let health = |key| read_health(fields.require(key)?, archetype);
    Some(match verb {
        "hit" => {
            let (by, threat) = (attacker(), fields.get("threat").and_then(read_points));
            Command::Hit { damage: health("damage")?, threat, by }
        }
        "kill" => Command::Hit { by: attacker(), threat: None, damage: archetype?.health },
        "heal" => Command::Heal(health("amount")?),
        "threaten" => {
            let amount =
                fields.require("amount").and_then(|it| it.amount(Unit::Number, Unit::Number.limits()));
            Command::Threaten { by: by()?, amount: amount? as f32 }
        }
        "taunt" => Command::Taunt { seconds: fields.or("for", DEFAULT_TAUNT_S, lasting), by: by()? },
        "stun" => Command::Stun { seconds: seconds()? },
        "root" => Command::Root { seconds: seconds()? },
        "silence" => Command::Silence { seconds: seconds()? },
        "slow" => {
            let strength = fields.require("amount").and_then(read_share);
            Command::Slow { seconds: seconds()?, strength: strength? }
        }
        "knockback" => {
            let distance_m = fields.require("distance").and_then(read_range);
            Command::Knockback {
                from: read_destination(cast, fields.require("from")?)?,
                distance_m: distance_m?,
            }
        }
        "interrupt" => Command::Interrupt,
        "order" => {
            Command::Order { seconds: fields.or("for", 0.0, lasting), order: read_order(cast, fields)? }
        }
        _ => Command::Despawn,
    })
}

fn read_order(cast: &Cast, fields: &Fields) -> Option<Order> {
    Some(match ORDERS[super::choose(fields.require("do")?, "order", &ORDERS)?] {
        "follow" => Order::Follow(cast.player_id(fields.require("to")?)?),
        "attack" => Order::Attack(cast.actor(fields.require("to")?)?),
        "go_to" => Order::GoTo(read_destination(cast, fields.require("to")?)?),
        word => {
            fields.forbid(["to"], &format!("`{word}`"));
            if word == "stay" { Order::Stay } else { Order::Release }
        }
    })
}

pub(super) fn read_destination(cast: &Cast, value: Value) -> Option<Destination> {
    match value.as_text() {
        Some(_) => cast.actor(value).map(Destination::Actor),
        None => read_point(value, cast.reader.bounds()).map(Destination::Point),
    }
}

/// Points, or a share of full health.
fn read_health(value: Value, archetype: Option<&Archetype>) -> Option<f32> {
    if value.as_text().is_some_and(|text| Unit::Percentage.is_written_in(text)) {
        Some(read_share(value)? * archetype?.health)
    } else {
        read_points(value)
    }
}
