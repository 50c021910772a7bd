//! Conversions between the simulation's types and the game API's, which the log and the bus use too.

use throng_proto::game::{self, Life, Vector, control, death, order, who};
use throng_sim::{CrowdControl, DamageShare, EntityRef, OrderKind};
use throng_spatial::{NpcId, PlayerId, TickRate, Vec2};

/// 0 is nobody.
pub fn player(id: u64) -> Option<PlayerId> {
    (id != 0).then_some(PlayerId(id))
}

pub fn life((npc, life): (NpcId, u32)) -> Life {
    Life { npc: npc.0, life }
}

pub fn vector(point: Vec2) -> Option<Vector> {
    Some(point.extend(0.0).into())
}

/// The vector's x and y. Zero if the vector is absent or not finite.
pub fn ground(vector: Option<Vector>) -> Vec2 {
    vector.map(|vector| Vec2::new(vector.x, vector.y)).filter(|point| point.is_finite()).unwrap_or_default()
}

/// `number`, or 0 if it is not finite.
pub fn finite(number: f32) -> f32 {
    if number.is_finite() { number } else { 0.0 }
}

pub fn write_who(who: EntityRef) -> game::Who {
    let kind = match who {
        EntityRef::Player(player) => who::Kind::Player(player.0),
        EntityRef::Npc(npc, number) => who::Kind::Npc(life((npc, number))),
    };
    game::Who { kind: Some(kind) }
}

pub fn read_who(who: Option<game::Who>) -> Option<EntityRef> {
    match who?.kind? {
        who::Kind::Player(id) => player(id).map(EntityRef::Player),
        who::Kind::Npc(Life { npc, life }) => Some(EntityRef::Npc(NpcId(npc), life)),
    }
}

pub fn write_threats(threats: Vec<(EntityRef, f32)>) -> Vec<game::npc::details::Threat> {
    let threat = |(who, amount)| game::npc::details::Threat { who: Some(write_who(who)), amount };
    threats.into_iter().map(threat).collect()
}

pub fn write_share(share: &DamageShare) -> death::Share {
    death::Share {
        who: share.entity.map(write_who),
        damage: share.damage,
        owner: share.owner.unwrap_or_default().0,
    }
}

/// Converts a duration to ticks. A duration of 0 stays 0.
pub fn ticks(seconds: f32, rate: TickRate) -> u32 {
    if seconds > 0.0 { rate.ticks(seconds) } else { 0 }
}

pub fn write_control(control: CrowdControl, rate: TickRate) -> game::Control {
    let with_duration = |kind: control::Kind, ticks: u32| game::Control {
        kind: kind.into(),
        seconds: ticks as f32 / rate.hz() as f32,
        ..game::Control::default()
    };
    match control {
        CrowdControl::Stun { ticks } => with_duration(control::Kind::Stun, ticks),
        CrowdControl::Root { ticks } => with_duration(control::Kind::Root, ticks),
        CrowdControl::Silence { ticks } => with_duration(control::Kind::Silence, ticks),
        CrowdControl::Slow { ticks, strength } => {
            game::Control { strength, ..with_duration(control::Kind::Slow, ticks) }
        }
        CrowdControl::Knockback { from, distance_m } => game::Control {
            from: vector(from),
            distance: distance_m,
            ..with_duration(control::Kind::Knockback, 0)
        },
        CrowdControl::Interrupt => with_duration(control::Kind::Interrupt, 0),
    }
}

pub fn read_control(control: &game::Control, rate: TickRate) -> Option<CrowdControl> {
    let ticks = ticks(control.seconds, rate);
    Some(match control.kind() {
        control::Kind::Unspecified => return None,
        control::Kind::Stun => CrowdControl::Stun { ticks },
        control::Kind::Root => CrowdControl::Root { ticks },
        control::Kind::Silence => CrowdControl::Silence { ticks },
        control::Kind::Slow => CrowdControl::Slow { ticks, strength: finite(control.strength) },
        control::Kind::Knockback => {
            CrowdControl::Knockback { from: ground(control.from), distance_m: finite(control.distance) }
        }
        control::Kind::Interrupt => CrowdControl::Interrupt,
    })
}

pub fn write_order(order_kind: OrderKind) -> game::Order {
    let kind = match order_kind {
        OrderKind::Follow(player) => order::Kind::Follow(player.0),
        OrderKind::Stay => order::Kind::Stay(order::Stay {}),
        OrderKind::Attack(victim) => order::Kind::Attack(write_who(victim)),
        OrderKind::GoTo(goal) => order::Kind::GoTo(goal.extend(0.0).into()),
    };
    game::Order { kind: Some(kind), timeout_s: 0.0 }
}

/// `None` for a `release` order.
pub fn read_order(order: &game::Order) -> Option<OrderKind> {
    match order.kind? {
        order::Kind::Follow(id) => player(id).map(OrderKind::Follow),
        order::Kind::Stay(_) => Some(OrderKind::Stay),
        order::Kind::Attack(victim) => read_who(Some(victim)).map(OrderKind::Attack),
        order::Kind::GoTo(goal) => Some(OrderKind::GoTo(ground(Some(goal)))),
        order::Kind::Release(_) => None,
    }
}
