//! The checks on a command that do not need the world's rules.

use std::ops::RangeInclusive;

use throng_proto::bus::commands::routed_command::What;
use throng_proto::game::command::Kind;
use throng_proto::game::{
    Control, Fact, Life, March, Modifier, Noise, Order, Place, Projectile, ReadArea, Spawn, Vector, Who,
    control, fact, march, order, who,
};
use throng_spatial::{Engine, MAX_COORDINATE_M, Rect, SpaceId, Vec2};

use super::validate_obstacles::validate_obstacles;
use crate::request_error::{
    RequestError, check_name, check_number, check_point, check_space, check_vector, require,
};
use crate::spaces::Spaces;

/// The most facts that an archetype or a world can declare.
const MAX_FACTS: usize = 64;
const MAX_GROUP: u32 = 256;
/// A spawner's name may be made of the names of an archetype, a map and an area.
const MAX_SPAWNER_NAME_BYTES: usize = 256;
const MAX_READ_SIDE_M: f32 = 2000.0;
const AMOUNTS: RangeInclusive<f32> = 0.0..=f32::MAX;
/// Durations of up to 30 days, which fit in 32 bits of ticks at any tick rate.
const SECONDS: RangeInclusive<f32> = 0.0..=2_592_000.0;
const KNOCKBACK_M: RangeInclusive<f32> = 0.0..=1000.0;

/// Checks a command's fields. `target_space` is the space of the target NPC, if the gateway knows it.
pub fn validate(spaces: &Spaces, what: &What, target_space: Option<SpaceId>) -> Result<(), RequestError> {
    let command = match what {
        What::Command(command) => command,
        What::Damage(damage) => {
            check_number("amount", damage.amount, AMOUNTS)?;
            check_number("threat", damage.threat.unwrap_or(0.0), AMOUNTS)?;
            if damage.attacker_npc.is_some() {
                validate_life("attacker_npc", damage.attacker_npc)?;
            }
            return validate_life("the target", damage.target);
        }
    };
    let kind = command.kind.as_ref();
    let kind =
        kind.ok_or_else(|| RequestError::invalid("the command has no kind that this gateway knows"))?;
    validate_target(kind, command.target)?;
    let target_bounds =
        || target_space.and_then(|space| spaces.bounds(space)).unwrap_or_else(|| spaces.widest_bounds());
    let engine = spaces.catalog().engine;
    match kind {
        Kind::Reply(_) | Kind::Despawn(_) | Kind::ReadNpc(_) | Kind::DestroyInstance(_) => Ok(()),
        Kind::WriteFacts(batch) | Kind::WriteWorldFacts(batch) => {
            validate_facts(&batch.facts, target_bounds(), engine)
        }
        Kind::ChangeArchetype(named) | Kind::CreateInstance(named) => check_name(named),
        Kind::Heal(heal) => check_number("amount", heal.amount, AMOUNTS),
        Kind::Threat(threat) => {
            validate_player(threat.player).and(check_number("amount", threat.amount, f32::MIN..=f32::MAX))
        }
        Kind::Taunt(taunt) => {
            validate_player(taunt.player).and(check_number("seconds", taunt.seconds, SECONDS))
        }
        Kind::Assist(assist) => validate_player(assist.healer)
            .and(validate_player(assist.healed))
            .and(check_number("amount", assist.amount, AMOUNTS)),
        Kind::Control(control) => validate_control(control, engine),
        Kind::Modifier(modifier) => validate_modifier(modifier),
        Kind::Revive(revive) => check_number("health", revive.health, 0.0..=1.0),
        Kind::Noise(noise) => validate_noise(spaces, noise),
        Kind::Order(order) => validate_order(order, target_bounds(), engine),
        Kind::March(march) => validate_march(spaces, march),
        Kind::ReadArea(area) => validate_area(spaces, area),
        Kind::Wave(wave) => check_space(spaces, SpaceId(wave.space))
            .and(require(!wave.spawner.is_empty(), "a wave needs the name of a spawner"))
            .and(require(wave.spawner.len() <= MAX_SPAWNER_NAME_BYTES, "no spawner has so long a name"))
            .and(check_number("groups", wave.groups as f32, 0.0..=u16::MAX.into())),
        Kind::Spawn(spawn) => validate_spawn(spaces, spawn),
        Kind::Projectile(projectile) => validate_projectile(spaces, projectile),
        Kind::Obstacles(changes) => validate_obstacles(spaces, changes),
        Kind::Door(door) => check_space(spaces, SpaceId(door.space)).and(check_name(&door.name)),
    }
}

fn validate_target(kind: &Kind, target: Option<Life>) -> Result<(), RequestError> {
    match kind {
        Kind::WriteWorldFacts(_)
        | Kind::ReadArea(_)
        | Kind::Spawn(_)
        | Kind::Wave(_)
        | Kind::Projectile(_)
        | Kind::Assist(_)
        | Kind::Noise(_)
        | Kind::March(_)
        | Kind::Door(_)
        | Kind::Obstacles(_)
        | Kind::CreateInstance(_)
        | Kind::DestroyInstance(_) => require(target.is_none(), "this kind of command takes no target"),
        Kind::ReadNpc(_) => require(target.is_some_and(|target| target.npc != 0), "the target needs an NPC"),
        _ => validate_life("the target", target),
    }
}

fn validate_life(field: &str, life: Option<Life>) -> Result<(), RequestError> {
    if life.is_some_and(|life| life.npc != 0 && life.life != 0) {
        return Ok(());
    }
    Err(RequestError::invalid(format!("{field} needs an NPC and a life")))
}

fn validate_player(id: u64) -> Result<(), RequestError> {
    require(id != 0, "a player's id cannot be 0")
}

fn validate_facts(facts: &[Fact], bounds: Rect, engine: Engine) -> Result<(), RequestError> {
    let invalid = |message| Err(RequestError::invalid(message));
    if !(1..=MAX_FACTS).contains(&facts.len()) {
        return invalid(format!("a batch must hold from 1 to {MAX_FACTS} facts"));
    }
    for (index, fact) in facts.iter().enumerate() {
        check_name(&fact.name)?;
        if fact.value.is_none() {
            return invalid(format!("the fact {:?} has no value", fact.name));
        } else if facts[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&fact.name)) {
            return invalid(format!("the fact {:?} is in the batch twice", fact.name));
        } else if let Some(fact::Value::Place(Place { position: position @ Some(_) })) = fact.value {
            check_point(&format!("the fact {:?}", fact.name), position, bounds, engine)?;
        }
    }
    Ok(())
}

fn validate_control(control: &Control, engine: Engine) -> Result<(), RequestError> {
    require(control.kind() != control::Kind::Unspecified, "the effect has no kind that this gateway knows")?;
    check_number("seconds", control.seconds, SECONDS)?;
    check_number("strength", control.strength, 0.0..=1.0)?;
    check_number("distance", control.distance, KNOCKBACK_M)?;
    if control.kind() == control::Kind::Knockback || control.from.is_some() {
        // `from` is not checked against the space's bounds: a blast beyond the edge may throw an NPC inwards.
        check_point("from", control.from, Rect::around(Vec2::ZERO, MAX_COORDINATE_M), engine)?;
    }
    Ok(())
}

fn validate_modifier(modifier: &Modifier) -> Result<(), RequestError> {
    check_name(&modifier.name)?;
    check_number("seconds", modifier.seconds(), SECONDS)?;
    check_positive("strength", modifier.strength.unwrap_or(1.0), Modifier::MAX_STRENGTH)
}

fn validate_position(spaces: &Spaces, space: u32, position: Option<Vector>) -> Result<(), RequestError> {
    check_point("position", position, check_space(spaces, SpaceId(space))?, spaces.catalog().engine).map(drop)
}

fn validate_noise(spaces: &Spaces, noise: &Noise) -> Result<(), RequestError> {
    validate_position(spaces, noise.space, noise.position)?;
    check_positive("radius", noise.radius, Noise::MAX_RADIUS_M)
}

fn check_positive(field: &str, number: f32, max: f32) -> Result<(), RequestError> {
    check_number(field, number, 0.0..=max)?;
    if number > 0.0 { Ok(()) } else { Err(RequestError::invalid(format!("{field} must be above 0"))) }
}

fn validate_order(order: &Order, bounds: Rect, engine: Engine) -> Result<(), RequestError> {
    check_number("timeout_s", order.timeout_s, SECONDS)?;
    match order.kind {
        None => Err(RequestError::invalid("the order has no kind that this gateway knows")),
        Some(order::Kind::Stay(_) | order::Kind::Release(_)) => Ok(()),
        Some(order::Kind::GoTo(goal)) => check_point("go_to", Some(goal), bounds, engine).map(drop),
        Some(order::Kind::Route(ref name)) => check_name(name),
        Some(order::Kind::Follow(player)) => validate_player(player),
        Some(order::Kind::Attack(Who { kind: Some(who::Kind::Player(player)) })) => validate_player(player),
        Some(order::Kind::Attack(Who { kind: Some(who::Kind::Npc(life)) })) => {
            validate_life("the victim", Some(life))
        }
        Some(order::Kind::Attack(Who { kind: None })) => Err(RequestError::invalid("the victim is missing")),
    }
}

fn validate_march(spaces: &Spaces, march: &March) -> Result<(), RequestError> {
    check_space(spaces, SpaceId(march.space))?;
    check_number("timeout_s", march.timeout_s, SECONDS)?;
    match march.goal {
        None => return Err(RequestError::invalid("the march needs an area or a player")),
        Some(march::Goal::Area(area)) => validate_box(spaces, march.space, "area", area)?,
        Some(march::Goal::Player(player)) => validate_player(player)?,
    }
    if march.npcs.len() > March::MAX_NPCS {
        let message = format!(
            "a march lists at most {} NPCs; choose them by spawner, archetype or area",
            March::MAX_NPCS
        );
        return Err(RequestError::over_limit(message));
    }
    let has_name = !(march.spawner.is_empty() && march.archetype.is_empty());
    let has_condition = !march.npcs.is_empty() || has_name || march.within.is_some();
    require(has_condition, "the march needs `npcs`, `spawner`, `archetype` or `within`")?;
    require(march.spawner.len() <= MAX_SPAWNER_NAME_BYTES, "no spawner has so long a name")?;
    if !march.archetype.is_empty() {
        check_name(&march.archetype)?;
    }
    march.within.map_or(Ok(()), |within| validate_box(spaces, march.space, "within", within))
}

/// The box may extend beyond its space, but must overlap the space.
fn validate_box(spaces: &Spaces, space: u32, field: &str, area: march::Box) -> Result<(), RequestError> {
    let (bounds, engine) = (check_space(spaces, SpaceId(space))?, spaces.catalog().engine);
    let (min_field, max_field) = (format!("{field}.min"), format!("{field}.max"));
    let (min, max) =
        (check_vector(&min_field, area.min, engine)?, check_vector(&max_field, area.max, engine)?);
    let is_ordered =
        min.truncate().cmple(max.truncate()).all() && (min.z <= max.z || !spaces.is_level(SpaceId(space)));
    require(is_ordered, &format!("{min_field} is greater than {max_field}"))?;
    if !Rect::new(min.truncate(), max.truncate()).overlaps(bounds) {
        check_point(&min_field, area.min, bounds, engine)?;
    }
    Ok(())
}

/// The area may extend beyond its space, but must overlap the space.
fn validate_area(spaces: &Spaces, area: &ReadArea) -> Result<(), RequestError> {
    let (bounds, engine) = (check_space(spaces, SpaceId(area.space))?, spaces.catalog().engine);
    let (min, max) = (check_vector("min", area.min, engine)?, check_vector("max", area.max, engine)?);
    let rect = Rect::new(min.truncate(), max.truncate());
    let sides_m = rect.size().clamp(Vec2::MIN, Vec2::MAX);
    check_number("max.x less min.x", sides_m.x, 0.0..=MAX_READ_SIDE_M)?;
    let second_side = if engine.is_y_up() { "max.z less min.z" } else { "max.y less min.y" };
    check_number(second_side, sides_m.y, 0.0..=MAX_READ_SIDE_M)?;
    require(min.z <= max.z || !spaces.is_level(SpaceId(area.space)), "min is higher than max")?;
    if !rect.overlaps(bounds) {
        check_point("min", area.min, bounds, engine)?;
    }
    Ok(())
}

fn validate_spawn(spaces: &Spaces, spawn: &Spawn) -> Result<(), RequestError> {
    check_name(&spawn.archetype)?;
    validate_position(spaces, spawn.space, spawn.position)?;
    check_vector("heading", Some(spawn.heading.unwrap_or_default()), spaces.catalog().engine)?;
    check_number("size", spawn.size as f32, 0.0..=MAX_GROUP as f32)?;
    check_number("lifetime_s", spawn.lifetime_s, SECONDS)
}

fn validate_projectile(spaces: &Spaces, projectile: &Projectile) -> Result<(), RequestError> {
    check_name(&projectile.archetype)?;
    validate_position(spaces, projectile.space, projectile.position)?;
    let heading = check_vector("heading", projectile.heading, spaces.catalog().engine)?.truncate();
    require(heading.try_normalize().is_some(), "heading must point some way over the ground")?;
    check_number("damage", projectile.damage.unwrap_or(0.0), AMOUNTS)
}
