//! Which way an NPC faces, and whether it can turn to a victim in time.

use throng_spatial::{Facing, Segment, Vec2};

use crate::defs::ability::Ability;
use crate::defs::archetype::Archetype;
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::locomotion::{has_arrived, is_carried, stand};

/// An NPC does not turn after a target that is within this many steps of straight ahead, since each turn costs bytes.
pub const AHEAD_STEPS: u8 = 8;
/// As an ability lands, the NPC makes up to this much of its turn at once, so that no blow waits for a turn.
const LATE_TURN_S: f32 = 0.25;
/// An NPC sets off towards a target that is this many steps from straight ahead without turning first.
const SIDESTEP_STEPS: u8 = 32;
/// A victim more than this many steps from straight ahead is behind the NPC.
const BEHIND_STEPS: u8 = 72;
/// How long an NPC stands after it has turned round for a blow.
const STOP_FOR_BLOW_S: f32 = 0.15;

/// Finishes the NPC's turn to the victim that its ability is landing on. A fighter that has its back to the victim stops
/// for the blow. An NPC that its brain has sent somewhere else strikes in passing.
pub fn face_victim(ctx: &mut ThinkCtx, victim: &TargetInfo) {
    let Some(direction) = direction_to(ctx, victim.position.truncate()) else { return };
    let (facing, wanted) = (current_facing(ctx), Facing::towards(direction));
    let is_stepping_aside = ctx.combat().is_some_and(|combat| ctx.now < combat.yielding_until);
    let is_fighting = ctx.movement().is_pursuit() || ctx.task.is_some_and(|task| task.action.attacks);
    let may_stop = has_arrived(ctx) || is_stepping_aside || is_fighting;
    if facing.steps_to(wanted) > BEHIND_STEPS && may_stop && !is_carried(ctx) {
        stand(ctx);
        ctx.combat_mut().yielding_until = ctx.after(STOP_FOR_BLOW_S);
    }
    if facing.steps_to(wanted) > AHEAD_STEPS && has_arrived(ctx) {
        set_facing(
            ctx,
            facing.turned_towards(wanted, (ctx.archetype.turn_steps_per_s as f32 * LATE_TURN_S) as u8),
        );
    }
}

/// `None` if the NPC stands on the point.
pub fn direction_to(ctx: &ThinkCtx, point: Vec2) -> Option<Vec2> {
    (point - ctx.position).try_normalize()
}

pub fn current_facing(ctx: &ThinkCtx) -> Facing {
    ctx.npc().held_facing().unwrap_or_else(|| Facing::towards(ctx.npc().motion.direction()))
}

/// The NPC's segment must be over.
pub fn set_facing(ctx: &mut ThinkCtx, facing: Facing) {
    end_walk(ctx);
    ctx.npc_mut().facing = facing;
    ctx.mark_changed();
}

/// Replaces a walk that is over with a standing segment, so that the NPC's facing no longer follows from the walk.
pub fn end_walk(ctx: &mut ThinkCtx) {
    let motion = ctx.npc().motion;
    if !motion.is_standing() && ctx.now >= motion.arrival() {
        ctx.set_motion(Segment::standing(motion.to(), motion.speed(), motion.arrival()));
    }
}

/// Whether the NPC can turn to a victim by about the time that the ability lands.
#[inline]
pub fn can_turn_to(ctx: &ThinkCtx, ability: &Ability, victim: &TargetInfo) -> bool {
    can_turn_within(ctx, victim, ability.windup_ticks as f32 / ctx.rules.rate.hz() as f32, AHEAD_STEPS)
}

/// Whether the NPC has to stand and turn before it goes for its target. A walker faces its way at once, so otherwise one
/// step would spin a slow turner round. A detour round other bodies may well lead away from the target.
#[inline]
pub fn must_turn_first(ctx: &ThinkCtx) -> bool {
    ctx.target.is_some_and(|it| it.in_sight && !can_turn_within(ctx, &it.info, 0.0, SIDESTEP_STEPS))
        && ctx.npc().detour().is_none()
}

/// Whether the turn rate never holds the NPC up.
#[inline]
pub fn turns_freely(archetype: &Archetype) -> bool {
    archetype.turn_steps_per_s as f32 * LATE_TURN_S >= Facing::STEPS / 2.0
}

#[inline]
fn can_turn_within(ctx: &ThinkCtx, other: &TargetInfo, seconds: f32, slack_steps: u8) -> bool {
    let steps = || ctx.archetype.turn_steps_per_s as f32 * (seconds + LATE_TURN_S) + f32::from(slack_steps);
    let is_in_time =
        |direction| f32::from(current_facing(ctx).steps_to(Facing::towards(direction))) <= steps();
    turns_freely(ctx.archetype) || direction_to(ctx, other.position.truncate()).is_none_or(is_in_time)
}
