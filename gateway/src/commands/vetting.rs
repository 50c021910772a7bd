//! What can be found wrong with a command without knowing the world's rules.

use std::ops::RangeInclusive;

use throng_proto::bus::commands::order::What;
use throng_proto::game::command::Kind;
use throng_proto::game::error::Code;
use throng_proto::game::{Control, Fact, Life, Order, Projectile, ReadArea, Spawn, Who, control, order, who};
use throng_spatial::{MAX_COORDINATE_M, Rect, SpaceId, Vec2};

use crate::fault::{Fault, name, number, point, require, space, vector};
use crate::spaces::Spaces;

/// As many as an archetype or a world can declare.
const MAX_FACTS: usize = 64;
const MAX_GROUP: u32 = 256;
const MAX_READ_SIDE_M: f32 = 2000.0;
const AMOUNTS: RangeInclusive<f32> = 0.0..=f32::MAX;
/// Up to 30 days, whose ticks fit 32 bits at any rate.
const SECONDS: RangeInclusive<f32> = 0.0..=2_592_000.0;
const KNOCKBACK_M: RangeInclusive<f32> = 0.0..=1000.0;

/// `target_space` is that of the NPC that it names, if the gateway knows.
pub fn vet(spaces: &Spaces, what: &What, target_space: Option<SpaceId>) -> Result<(), Fault> {
    let command = match what {
        What::Command(command) => command,
        What::Damage(damage) => {
            number("amount", damage.amount, AMOUNTS)?;
            number("threat", damage.threat.unwrap_or(0.0), AMOUNTS)?;
            return vet_life("the target", damage.target);
        }
    };
    let kind = command.kind.as_ref();
    let kind =
        kind.ok_or_else(|| Fault::new(Code::Invalid, "the command has no kind that this gateway knows"))?;
    vet_target(kind, command.target)?;
    match kind {
        Kind::Reply(_) | Kind::Despawn(_) | Kind::ReadNpc(_) | Kind::DestroyInstance(_) => Ok(()),
        Kind::WriteFacts(batch) | Kind::WriteWorldFacts(batch) => vet_facts(&batch.facts),
        Kind::ChangeArchetype(named) | Kind::CreateInstance(named) => name(named),
        Kind::Heal(heal) => number("amount", heal.amount, AMOUNTS),
        Kind::Threat(threat) => {
            vet_player(threat.player).and(number("amount", threat.amount, f32::MIN..=f32::MAX))
        }
        Kind::Taunt(taunt) => vet_player(taunt.player).and(number("seconds", taunt.seconds, SECONDS)),
        Kind::Assist(assist) => vet_player(assist.healer).and(vet_player(assist.healed)).and(number(
            "amount",
            assist.amount,
            AMOUNTS,
        )),
        Kind::Control(control) => vet_control(control),
        Kind::Order(order) => {
            let bounds = target_space.and_then(|space| spaces.bounds(space));
            vet_order(order, bounds.unwrap_or_else(|| spaces.widest_bounds()))
        }
        Kind::ReadArea(area) => vet_area(spaces, area),
        Kind::Spawn(spawn) => vet_spawn(spaces, spawn),
        Kind::Projectile(projectile) => vet_projectile(spaces, projectile),
        Kind::Door(door) => space(spaces, SpaceId(door.space)).and(name(&door.name)),
    }
}

fn vet_target(kind: &Kind, target: Option<Life>) -> Result<(), Fault> {
    match kind {
        Kind::WriteWorldFacts(_)
        | Kind::ReadArea(_)
        | Kind::Spawn(_)
        | Kind::Projectile(_)
        | Kind::Assist(_)
        | Kind::Door(_)
        | Kind::CreateInstance(_)
        | Kind::DestroyInstance(_) => require(target.is_none(), "this kind of command takes no target"),
        Kind::ReadNpc(_) => require(target.is_some_and(|target| target.npc != 0), "the target needs an NPC"),
        _ => vet_life("the target", target),
    }
}

fn vet_life(field: &str, life: Option<Life>) -> Result<(), Fault> {
    if life.is_some_and(|life| life.npc != 0 && life.life != 0) {
        return Ok(());
    }
    Err(Fault::new(Code::Invalid, format!("{field} needs an NPC and a life")))
}

fn vet_player(id: u64) -> Result<(), Fault> {
    require(id != 0, "a player's id cannot be 0")
}

fn vet_facts(facts: &[Fact]) -> Result<(), Fault> {
    let invalid = |message| Err(Fault::new(Code::Invalid, message));
    if !(1..=MAX_FACTS).contains(&facts.len()) {
        return invalid(format!("a batch must hold from 1 to {MAX_FACTS} facts"));
    }
    for (index, fact) in facts.iter().enumerate() {
        name(&fact.name)?;
        if fact.value.is_none() {
            return invalid(format!("the fact {:?} has no value", fact.name));
        } else if facts[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&fact.name)) {
            return invalid(format!("the fact {:?} is in the batch twice", fact.name));
        }
    }
    Ok(())
}

fn vet_control(control: &Control) -> Result<(), Fault> {
    require(control.kind() != control::Kind::Unspecified, "the effect has no kind that this gateway knows")?;
    number("seconds", control.seconds, SECONDS)?;
    number("strength", control.strength, 0.0..=1.0)?;
    number("distance", control.distance, KNOCKBACK_M)?;
    if control.kind() == control::Kind::Knockback || control.from.is_some() {
        // A blast beyond the edge may throw an NPC inwards.
        point("from", control.from, Rect::around(Vec2::ZERO, MAX_COORDINATE_M))?;
    }
    Ok(())
}

fn vet_order(order: &Order, bounds: Rect) -> Result<(), Fault> {
    number("timeout_s", order.timeout_s, SECONDS)?;
    match order.kind {
        None => Err(Fault::new(Code::Invalid, "the order has no kind that this gateway knows")),
        Some(order::Kind::Stay(_) | order::Kind::Release(_)) => Ok(()),
        Some(order::Kind::GoTo(goal)) => point("go_to", Some(goal), bounds).map(drop),
        Some(order::Kind::Follow(player)) => vet_player(player),
        Some(order::Kind::Attack(Who { kind: Some(who::Kind::Player(player)) })) => vet_player(player),
        Some(order::Kind::Attack(Who { kind: Some(who::Kind::Npc(life)) })) => {
            vet_life("the victim", Some(life))
        }
        Some(order::Kind::Attack(Who { kind: None })) => {
            Err(Fault::new(Code::Invalid, "the victim is missing"))
        }
    }
}

/// It may stick out of its space, but not lie wholly outside.
fn vet_area(spaces: &Spaces, area: &ReadArea) -> Result<(), Fault> {
    let bounds = space(spaces, SpaceId(area.space))?;
    let rect = Rect { min: vector("min", area.min)?.truncate(), max: vector("max", area.max)?.truncate() };
    let sides_m = rect.size().clamp(Vec2::MIN, Vec2::MAX);
    number("max.x less min.x", sides_m.x, 0.0..=MAX_READ_SIDE_M)?;
    number("max.y less min.y", sides_m.y, 0.0..=MAX_READ_SIDE_M)?;
    if !rect.overlaps(bounds) {
        point("min", area.min, bounds)?;
    }
    Ok(())
}

fn vet_spawn(spaces: &Spaces, spawn: &Spawn) -> Result<(), Fault> {
    name(&spawn.archetype)?;
    point("position", spawn.position, space(spaces, SpaceId(spawn.space))?)?;
    vector("heading", Some(spawn.heading.unwrap_or_default()))?;
    number("size", spawn.size as f32, 0.0..=MAX_GROUP as f32)?;
    number("lifetime_s", spawn.lifetime_s, SECONDS)
}

fn vet_projectile(spaces: &Spaces, projectile: &Projectile) -> Result<(), Fault> {
    name(&projectile.archetype)?;
    point("position", projectile.position, space(spaces, SpaceId(projectile.space))?)?;
    let heading = vector("heading", projectile.heading)?.truncate();
    require(heading.try_normalize().is_some(), "heading must point some way over the ground")?;
    number("damage", projectile.damage.unwrap_or(0.0), AMOUNTS)
}
