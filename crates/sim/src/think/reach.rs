//! Reach: how near an NPC must be to use an ability on a victim. A range is measured between the edges of the two bodies.

use throng_spatial::Tick;

use crate::defs::ability::Ability;
use crate::defs::archetype::Archetype;
use crate::defs::rules::Rules;
use crate::state::extras::OrderKind;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::locomotion::is_movement_blocked;
use crate::think::perception::{is_on_same_level, velocity_of};

/// An attack that has begun lands up to this far beyond its range. A moving target stays in range as far, too.
pub const REACH_SLACK_M: f32 = 1.0;
/// An ability with a range up to this is a blow, and the NPC follows a moving victim while it attacks.
const MELEE_M: f32 = 5.0;
/// An NPC strikes a player only from within this fraction of the player's view, so that the player is shown the attacker.
const VIEW_SHARE: f32 = 0.8;
/// An entity slower than this is standing.
pub const STANDING_M_PER_S: f32 = 0.3;
/// A shooter closes in on a retreating target far enough to stand and shoot for this long.
const SHOOTING_S: f32 = 1.0;
/// On a level, a shooter runs on for this long after it has found a line of fire.
const CLEARING_S: f32 = 0.7;

/// The greatest distance between the feet of an NPC and of a victim that is `range_m` from the NPC's body.
#[inline]
pub fn reach_m(rules: &Rules, archetype: &Archetype, range_m: f32, victim: &TargetInfo) -> f32 {
    let bodies_m = archetype.radius_m + victim.radius_m;
    let visible_m = if victim.entity.player().is_some() { VIEW_SHARE * rules.view_m } else { f32::INFINITY };
    bodies_m + range_m.min((visible_m - bodies_m).max(REACH_SLACK_M))
}

/// The reach of the main ability. An NPC with no such ability has to touch its target.
#[inline]
pub fn main_reach_m(rules: &Rules, archetype: &Archetype, victim: &TargetInfo) -> f32 {
    reach_m(rules, archetype, archetype.main_ability().map_or(0.0, |ability| ability.range_m), victim)
}

/// Whether the victim is within the ability's range plus `slack_m`, with no wall between.
#[inline]
pub fn can_reach(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo, slack_m: f32) -> bool {
    let reach_m = reach_m(ctx.rules, ctx.archetype, ability.range_m, victim) + slack_m;
    ctx.env.nav.can_strike(ctx.feet(), victim.position, reach_m) && is_on_same_level(ctx, victim.position)
}

/// Whether the victim is nearer than the ability's shortest range.
#[inline]
pub fn is_too_close(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo) -> bool {
    let range_m = ability.min_range_m.min(VIEW_SHARE * ctx.rules.view_m / 2.0);
    range_m > 0.0 && victim.position.distance(ctx.feet()) < reach_m(ctx.rules, ctx.archetype, range_m, victim)
}

/// Whether the NPC could start the ability on the victim. The NPC starts no wind-up that the victim would walk out of,
/// unless the ability has a shape, which is there to be dodged.
pub fn can_begin_on(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo) -> bool {
    can_reach(ctx, ability, victim, -starting_margin_m(ctx, ability, victim))
        && !is_too_close(ctx, ability, victim)
}

/// How far inside its reach the NPC must be to start the ability.
#[inline]
fn starting_margin_m(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo) -> f32 {
    let escape_m = match ability.windup_ticks {
        ticks @ 1.. if can_pursue(ctx) && !is_melee(ability) && ability.shaped.is_none() => {
            retreat_speed(ctx, victim) * ticks as f32 / ctx.rules.rate.hz() as f32
        }
        _ => 0.0,
    };
    (escape_m - REACH_SLACK_M).clamp(0.0, ability.range_m / 3.0).max(closing_m(ctx, ability, victim))
}

/// How far inside its reach an NPC runs before it stops to strike a standing victim, so that one step back is no escape.
#[inline]
fn closing_m(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo) -> f32 {
    let is_closing = ctx.now < ctx.npc().motion.arrival()
        && ctx.npc().target() == Some(victim.entity)
        && (ctx.movement().is_pursuit() || ctx.npc().ordered_victim().is_some())
        && !is_movement_blocked(ctx)
        && retreat_speed(ctx, victim) < STANDING_M_PER_S;
    let room_m = (ability.range_m - ability.min_range_m) / 2.0;
    if is_closing { (ctx.archetype.radius_m + victim.radius_m).min(room_m) } else { 0.0 }
}

/// The value of `target.in_range` for a target in sight. It has hysteresis, so that a walking target does not make the
/// NPC stop and start: a blow keeps its target a little beyond its range, and a shooter first closes in a little.
#[inline]
pub fn is_in_range(ctx: &ThinkCtx, target: &TargetInfo, was_in_range: bool) -> bool {
    let Some(ability) = ctx.archetype.main_ability() else { return false };
    let distance_m = target.position.distance(ctx.feet());
    let reach_m = main_reach_m(ctx.rules, ctx.archetype, target);
    if distance_m > reach_m + REACH_SLACK_M
        || !is_on_same_level(ctx, target.position)
        || is_too_close(ctx, ability, target)
        || !was_in_range && ctx.env.nav.is_level() && has_only_just_seen(ctx, ability, target)
    {
        return false;
    }
    let slack_m = match (is_melee(ability), was_in_range) {
        (_, true) if matches!(ctx.npc().order_kind(), Some(OrderKind::Follow(_))) => REACH_SLACK_M,
        _ if !can_pursue(ctx) => 0.0,
        (true, true) if velocity_of(ctx, target.entity).length() >= STANDING_M_PER_S => REACH_SLACK_M,
        (false, false) => {
            let (speed, motion) = (retreat_speed(ctx, target), &ctx.npc().motion);
            let windup_s = ability.windup_ticks as f32 / ctx.rules.rate.hz() as f32;
            let is_gaining =
                ctx.now < motion.arrival() && speed + STANDING_M_PER_S < motion.speed().metres_per_second();
            let keeps_running = is_gaining || ctx.now < attack_ready_at(ctx);
            if keeps_running { -(speed * (windup_s + SHOOTING_S)).min(0.4 * ability.range_m) } else { 0.0 }
        }
        _ => 0.0,
    };
    let slack_m = if was_in_range { slack_m } else { slack_m.min(-starting_margin_m(ctx, ability, target)) };
    distance_m <= reach_m + slack_m
}

/// Whether a shooter is running to a line of fire, and had none a moment ago. A shooter that stopped where its line grazes
/// the edge of a floor would lose the line at the target's next step.
fn has_only_just_seen(ctx: &ThinkCtx, ability: &Ability, target: &TargetInfo) -> bool {
    let (motion, before) =
        (&ctx.npc().motion, ctx.now.0.saturating_sub(ctx.rules.rate.ticks(CLEARING_S).into()));
    !is_melee(ability)
        && ctx.movement().is_pursuit()
        && ctx.now < motion.arrival()
        && !ctx.env.nav.sees(motion.position(Tick(before)), target.position)
}

/// How fast an entity is moving away from the NPC, in metres a second. 0 if it is not.
pub fn retreat_speed(ctx: &ThinkCtx, info: &TargetInfo) -> f32 {
    velocity_of(ctx, info.entity).dot((info.position.truncate() - ctx.position).normalize_or_zero()).max(0.0)
}

pub fn is_melee(ability: &Ability) -> bool {
    ability.range_m <= MELEE_M && ability.selector.is_hostile()
}

/// Whether the NPC keeps pace with its target while it uses the ability.
pub fn follows_victim(ctx: &ThinkCtx, ability: &Ability) -> bool {
    is_melee(ability) && can_pursue(ctx)
}

/// Whether the NPC's brain or its order goes after targets, and nothing holds the NPC where it is.
pub fn can_pursue(ctx: &ThinkCtx) -> bool {
    let npc = ctx.npc();
    ctx.archetype.run.0 > 0
        && npc.order_kind().map_or(ctx.archetype.role.pursues, |_| npc.ordered_victim().is_some())
        && ctx.combat().is_none_or(|combat| combat.status.rooted.is_none())
}

pub fn is_target_in_range(ctx: &ThinkCtx) -> bool {
    ctx.target.is_some_and(|target| target.in_range)
}

/// Infinite with no target.
pub fn target_distance_m(ctx: &ThinkCtx) -> f32 {
    ctx.target.map_or(f32::INFINITY, |target| target.info.position.distance(ctx.feet()))
}

pub fn attack_ready_at(ctx: &ThinkCtx) -> Tick {
    let name_hash = ctx.archetype.main_ability().map(|ability| ability.name_hash);
    name_hash.and_then(|name_hash| ctx.combat()?.cooldown_end(name_hash)).unwrap_or(Tick(0))
}
