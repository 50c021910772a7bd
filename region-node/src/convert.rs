//! Conversions between the simulation's types and the game API's, which the log and the bus use too.

use throng_proto::game::{self, Life, Vector, control, death, order, who};
use throng_proto::log;
use throng_sim::{
    CrowdControl, DamageShare, EntityRef, HitPayload, Modifier, ModifierChange, OrderKind, Push, Rules,
};
use throng_spatial::{Area, MAX_COORDINATE_M, NpcId, PlayerId, Rect, TickRate, Vec2, Vec3};

/// The largest share of speed that a slow takes. At zero speed the NPC would stop, and lose its destination.
const MAX_SLOW: f32 = 0.95;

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

/// As [`ground`] with the height too, and no farther out than any map reaches.
pub fn point(vector: Vector) -> Vec3 {
    let point = ground(Some(vector)).extend(finite(vector.z));
    point.clamp(Vec3::splat(-MAX_COORDINATE_M), Vec3::splat(MAX_COORDINATE_M))
}

/// A box whose corners have the same height takes in every floor.
pub fn read_area(area: game::march::Box) -> Area {
    let [min, max] = [area.min, area.max].map(|corner| point(corner.unwrap_or_default()));
    let rect = Rect::new(min.min(max).truncate(), min.max(max).truncate());
    if min.z < max.z { Area { rect, low_m: min.z, high_m: max.z } } else { rect.into() }
}

pub fn write_place(place: Option<Vec3>) -> game::Place {
    game::Place { position: place.map(Vector::from) }
}

pub fn read_place(place: game::Place) -> Option<Vec3> {
    place.position.map(point)
}

/// `number`, or 0 if it is not finite.
pub fn finite(number: f32) -> f32 {
    if number.is_finite() { number } else { 0.0 }
}

/// `None` unless the vector is a unit vector over the ground.
pub fn direction(vector: Option<Vector>) -> Option<Vec2> {
    Some(ground(vector)).filter(|direction| direction.is_normalized())
}

pub fn write_push(push: Push) -> log::crowd_state::Push {
    log::crowd_state::Push { direction: vector(push.direction), depth: push.depth.into() }
}

pub fn read_push(push: log::crowd_state::Push) -> Option<Push> {
    Some(Push { direction: direction(push.direction)?, depth: push.depth.try_into().ok()? })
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

/// Converts a time limit to ticks. 0 means no limit.
pub fn limit(seconds: f32, rate: TickRate) -> Option<u32> {
    (seconds > 0.0).then(|| rate.ticks(seconds))
}

fn seconds(ticks: u32, rate: TickRate) -> f32 {
    ticks as f32 / rate.hz() as f32
}

fn write_control(control: CrowdControl, rate: TickRate) -> game::Control {
    let with_duration = |kind: control::Kind, ticks: u32| game::Control {
        kind: kind.into(),
        seconds: seconds(ticks, rate),
        ..game::Control::default()
    };
    match control {
        CrowdControl::Stun { ticks } => with_duration(control::Kind::Stun, ticks),
        CrowdControl::Root { ticks } => with_duration(control::Kind::Root, ticks),
        CrowdControl::Silence { ticks } => with_duration(control::Kind::Silence, ticks),
        CrowdControl::Knockback { from, distance_m } => game::Control {
            from: vector(from),
            distance: distance_m,
            ..with_duration(control::Kind::Knockback, 0)
        },
        CrowdControl::Interrupt => with_duration(control::Kind::Interrupt, 0),
    }
}

/// `None` for a slow, which is a modifier: see [`read_slow`].
pub fn read_control(control: &game::Control, rate: TickRate) -> Option<CrowdControl> {
    let ticks = ticks(control.seconds, rate);
    Some(match control.kind() {
        control::Kind::Unspecified | control::Kind::Slow => return None,
        control::Kind::Stun => CrowdControl::Stun { ticks },
        control::Kind::Root => CrowdControl::Root { ticks },
        control::Kind::Silence => CrowdControl::Silence { ticks },
        control::Kind::Knockback => {
            CrowdControl::Knockback { from: ground(control.from), distance_m: finite(control.distance) }
        }
        control::Kind::Interrupt => CrowdControl::Interrupt,
    })
}

pub fn slow_strength(share: f32) -> f32 {
    finite(share).clamp(0.0, MAX_SLOW)
}

pub fn modifier_strength(strength: f32) -> f32 {
    finite(strength).clamp(0.0, game::Modifier::MAX_STRENGTH)
}

/// The change to the modifier `slow` that a control stands for. `None` if the control is no slow.
pub fn read_slow(control: &game::Control, rate: TickRate) -> Option<ModifierChange> {
    let (modifier, strength) = (Modifier::SLOW, slow_strength(control.strength));
    (control.kind() == control::Kind::Slow).then(|| match ticks(control.seconds, rate) {
        0 => ModifierChange::Remove(modifier),
        ticks => ModifierChange::Apply { modifier, ticks: Some(ticks), strength },
    })
}

pub fn modifier_name(rules: &Rules, modifier: u16) -> String {
    rules.modifiers[usize::from(modifier)].name.to_string()
}

fn write_modifier_change(rules: &Rules, change: ModifierChange) -> game::Modifier {
    match change {
        ModifierChange::Apply { modifier, ticks, strength } => game::Modifier {
            name: modifier_name(rules, modifier),
            seconds: Some(seconds(ticks.unwrap_or(0), rules.rate)),
            strength: Some(strength),
            ..game::Modifier::default()
        },
        ModifierChange::Remove(modifier) => {
            game::Modifier { name: modifier_name(rules, modifier), remove: true, ..game::Modifier::default() }
        }
    }
}

fn read_modifier_change(rules: &Rules, change: &game::Modifier) -> Option<ModifierChange> {
    let (modifier, strength) = (rules.find_modifier(&change.name)?, modifier_strength(change.strength()));
    Some(if change.remove {
        ModifierChange::Remove(modifier)
    } else {
        ModifierChange::Apply { modifier, ticks: limit(change.seconds(), rules.rate), strength }
    })
}

pub fn write_payload(rules: &Rules, payload: &HitPayload) -> log::HitPayload {
    let archetype = &rules.archetypes[usize::from(payload.archetype)];
    log::HitPayload {
        ability: payload.ability.to_string(),
        archetype: archetype.name.clone(),
        overrides_hash: archetype.overrides_hash,
        spawner_group: payload.spawner.map_or(0, |index| rules.spawners[index as usize].group_id(0).0),
        damage: payload.damage,
        controls: payload.controls.iter().map(|&control| write_control(control, rules.rate)).collect(),
        modifiers: payload.modifiers.iter().map(|&change| write_modifier_change(rules, change)).collect(),
    }
}

/// Leaves out the modifiers and the spawner that the world lacks. If it lacks the archetype, the payload takes `fallback`, and
/// is `None` without one.
pub fn read_payload(rules: &Rules, stored: &log::HitPayload, fallback: Option<u16>) -> Option<HitPayload> {
    let named = rules.find_stored_archetype(&stored.archetype);
    let spawner_group = (stored.spawner_group != 0).then_some(NpcId(stored.spawner_group));
    let slows = stored.controls.iter().filter_map(|control| read_slow(control, rules.rate));
    let changes = stored.modifiers.iter().filter_map(|change| read_modifier_change(rules, change));
    Some(HitPayload {
        ability: stored.ability.as_str().into(),
        archetype: named.map(|named| rules.variant_or_named(named, stored.overrides_hash)).or(fallback)?,
        spawner: spawner_group.and_then(|id| Some(rules.find_group(id)?.0)),
        damage: finite(stored.damage).max(0.0),
        controls: stored.controls.iter().filter_map(|control| read_control(control, rules.rate)).collect(),
        modifiers: slows.chain(changes).collect(),
    })
}

/// `None` for a march, which the game API does not give to one NPC.
pub fn write_order(rules: &Rules, order_kind: OrderKind) -> Option<game::Order> {
    let kind = match order_kind {
        OrderKind::Follow(player) => order::Kind::Follow(player.0),
        OrderKind::Stay => order::Kind::Stay(order::Stay {}),
        OrderKind::Attack(victim) => order::Kind::Attack(write_who(victim)),
        OrderKind::GoTo(goal) => order::Kind::GoTo(goal.into()),
        OrderKind::Route(route) => order::Kind::Route(rules.routes[route as usize].name.clone()),
        OrderKind::March(_) => return None,
    };
    Some(game::Order { kind: Some(kind), timeout_s: 0.0 })
}

/// `None` for a `release` order, and for a `route` order, whose name means nothing without a map.
pub fn read_order(order: &game::Order) -> Option<OrderKind> {
    match *order.kind.as_ref()? {
        order::Kind::Follow(id) => player(id).map(OrderKind::Follow),
        order::Kind::Stay(_) => Some(OrderKind::Stay),
        order::Kind::Attack(victim) => read_who(Some(victim)).map(OrderKind::Attack),
        order::Kind::GoTo(goal) => Some(OrderKind::GoTo(point(goal))),
        order::Kind::Release(_) | order::Kind::Route(_) => None,
    }
}
