//! The simulation's words for combat in the game API's, which the log and the bus use too.

use throng_proto::game::{self, Life, Vector, control, death, order, who};
use throng_sim::{Control, Instruction, Share, Who};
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

/// Zero if it is absent or not finite.
pub fn ground(vector: Option<Vector>) -> Vec2 {
    vector.map(|vector| Vec2::new(vector.x, vector.y)).filter(|point| point.is_finite()).unwrap_or_default()
}

/// 0 if it is not finite.
pub fn finite(number: f32) -> f32 {
    if number.is_finite() { number } else { 0.0 }
}

pub fn write_who(who: Who) -> game::Who {
    let kind = match who {
        Who::Player(player) => who::Kind::Player(player.0),
        Who::Npc(npc, number) => who::Kind::Npc(life((npc, number))),
    };
    game::Who { kind: Some(kind) }
}

pub fn read_who(who: Option<game::Who>) -> Option<Who> {
    match who?.kind? {
        who::Kind::Player(id) => player(id).map(Who::Player),
        who::Kind::Npc(Life { npc, life }) => Some(Who::Npc(NpcId(npc), life)),
    }
}

pub fn write_threats(threats: Vec<(Who, f32)>) -> Vec<game::npc::details::Threat> {
    let threat = |(who, amount)| game::npc::details::Threat { who: Some(write_who(who)), amount };
    threats.into_iter().map(threat).collect()
}

pub fn write_share(share: &Share) -> death::Share {
    death::Share {
        who: share.who.map(write_who),
        damage: share.damage,
        owner: share.owner.unwrap_or_default().0,
    }
}

/// A length of 0 stays 0.
pub fn ticks(seconds: f32, rate: TickRate) -> u32 {
    if seconds > 0.0 { rate.ticks(seconds) } else { 0 }
}

pub fn write_control(control: Control, rate: TickRate) -> game::Control {
    let lasting = |kind: control::Kind, ticks: u32| game::Control {
        kind: kind.into(),
        seconds: ticks as f32 / rate.hz() as f32,
        ..game::Control::default()
    };
    match control {
        Control::Stun { ticks } => lasting(control::Kind::Stun, ticks),
        Control::Root { ticks } => lasting(control::Kind::Root, ticks),
        Control::Silence { ticks } => lasting(control::Kind::Silence, ticks),
        Control::Slow { ticks, strength } => {
            game::Control { strength, ..lasting(control::Kind::Slow, ticks) }
        }
        Control::Knockback { from, distance_m } => {
            game::Control { from: vector(from), distance: distance_m, ..lasting(control::Kind::Knockback, 0) }
        }
        Control::Interrupt => lasting(control::Kind::Interrupt, 0),
    }
}

pub fn read_control(control: &game::Control, rate: TickRate) -> Option<Control> {
    let ticks = ticks(control.seconds, rate);
    Some(match control.kind() {
        control::Kind::Unspecified => return None,
        control::Kind::Stun => Control::Stun { ticks },
        control::Kind::Root => Control::Root { ticks },
        control::Kind::Silence => Control::Silence { ticks },
        control::Kind::Slow => Control::Slow { ticks, strength: finite(control.strength) },
        control::Kind::Knockback => {
            Control::Knockback { from: ground(control.from), distance_m: finite(control.distance) }
        }
        control::Kind::Interrupt => Control::Interrupt,
    })
}

pub fn write_instruction(instruction: Instruction) -> game::Order {
    let kind = match instruction {
        Instruction::Follow(player) => order::Kind::Follow(player.0),
        Instruction::Stay => order::Kind::Stay(order::Stay {}),
        Instruction::Attack(victim) => order::Kind::Attack(write_who(victim)),
        Instruction::GoTo(goal) => order::Kind::GoTo(goal.extend(0.0).into()),
    };
    game::Order { kind: Some(kind), timeout_s: 0.0 }
}

/// `None` for a release.
pub fn read_instruction(order: &game::Order) -> Option<Instruction> {
    match order.kind? {
        order::Kind::Follow(id) => player(id).map(Instruction::Follow),
        order::Kind::Stay(_) => Some(Instruction::Stay),
        order::Kind::Attack(victim) => read_who(Some(victim)).map(Instruction::Attack),
        order::Kind::GoTo(goal) => Some(Instruction::GoTo(ground(Some(goal)))),
        order::Kind::Release(_) => None,
    }
}
