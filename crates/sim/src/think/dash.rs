//! Charges and leaps, which move the caster along its aim.

use throng_spatial::{AimedShape, Segment, Shape, Tick, Vec2, Vec3};

use crate::defs::ability::{Ability, Dash};
use crate::state::combat::CombatState;
use crate::state::shapes::{Aim, DashState};
use crate::think::context::{TargetInfo, ThinkCtx};
use crate::think::engagement::{has_leash, is_past_leash};
use crate::think::home::{halt_route, home_position, on_floor};
use crate::think::locomotion::{SAME_PLACE_M, is_off_ground, jump_to, segment_ends_at, stand, start_segment};
use crate::think::reach::REACH_SLACK_M;
use crate::think::victims::{is_inside, strike, victims_in};

/// A charge that would end beyond the leash is shortened by this much at a time.
const SHORTEN_M: f32 = 1.0;

/// Adds a dash to an aim. `None` if the dash would not get the shape to the victim, or would break the leash.
pub fn aim_dash(
    ctx: &ThinkCtx,
    ability: &Ability,
    dash: Dash,
    mut aim: Aim,
    victim: &TargetInfo,
) -> Option<Aim> {
    let (walker, place, radius_m) = (ctx.walker(), ctx.place(), ctx.archetype.radius_m);
    let (home, is_on_leash) = (home_position(ctx), has_leash(ctx));
    let is_allowed = |&end: &Vec3| !(is_on_leash && is_past_leash(ctx.archetype, home, end));
    let end = match (dash, &mut aim.area.shape) {
        (Dash::Charge(_), Shape::Line { length_m, .. }) => {
            let full_end =
                walker.walk_towards(place, ctx.position + aim.area.direction * (*length_m - radius_m));
            let shorter =
                |end: &Vec2| (*end != ctx.position).then(|| end.move_towards(ctx.position, SHORTEN_M));
            let ends = std::iter::successors(Some(full_end.truncate()), shorter);
            let end = ends.map(|end| walker.follow_floor(place, end)).find(is_allowed)?;
            *length_m = end.truncate().distance(ctx.position) + radius_m;
            end
        }
        _ => {
            let beside = victim.position.truncate().move_towards(ctx.position, radius_m + victim.radius_m);
            let beside = beside.extend(ctx.env.nav.place_under(victim.position).z);
            let end = walker.nearest_free(beside, radius_m + REACH_SLACK_M).filter(is_allowed)?;
            // An NPC that could not walk back would stay there for good.
            let can_return = !ctx.env.nav.is_level() || walker.can_reach(end, place);
            (walker.can_reach(place, end) && can_return && is_way_clear(ctx, dash, end)).then_some(end)?
        }
    };
    let starts_at = ctx.now.after(ability.windup_ticks);
    aim.dash = Some(DashState { starts_at, end, swept_m: 0.0, struck: Vec::new() });
    is_inside(ctx, &aim.area, victim).then_some(aim)
}

fn is_way_clear(ctx: &ThinkCtx, dash: Dash, end: Vec3) -> bool {
    let (nav, radius_m) = (&ctx.env.nav, ctx.archetype.radius_m);
    match dash {
        // Snapping to the grid may have moved the NPC's line a little towards a wall.
        Dash::Charge(_) => {
            ctx.walker().with_radius((radius_m - SAME_PLACE_M).max(0.0)).can_walk(ctx.place(), end)
        }
        Dash::Leap(_) => nav.is_open_ground(end) && nav.sees(ctx.feet(), on_floor(ctx, end)),
    }
}

fn dash_segment(ctx: &ThinkCtx, dash: Dash, end: Vec3, start: Tick) -> Segment {
    Segment::new(ctx.feet(), on_floor(ctx, end), dash.speed(), start, ctx.rules.rate)
}

/// When the cast with this aim lands: after its wind-up, and after its dash.
pub fn landing_tick(ctx: &ThinkCtx, ability: &Ability, aim: Option<&Aim>) -> Tick {
    match ability.dash().zip(aim.and_then(|aim| aim.dash.as_ref())) {
        Some((dash, state)) => dash_segment(ctx, dash, state.end, state.starts_at).arrival(),
        None => ctx.now.after(ability.windup_ticks),
    }
}

fn dash_state(combat: &mut CombatState) -> Option<&mut DashState> {
    combat.aim.as_mut()?.dash.as_mut()
}

/// Moves a dashing NPC, and hits those that a charge passes. Returns false if the dash cannot go on, as when a door has shut.
pub fn continue_dash(ctx: &mut ThinkCtx, ability: &Ability) -> bool {
    let (Some(dash), Some(end)) = (ability.dash(), dash_state(ctx.combat_mut()).map(|state| state.end))
    else {
        return false;
    };
    if let Dash::Charge(_) = dash {
        sweep_charge(ctx, ability);
    }
    ctx.drop_detour();
    // On a level a charge follows the ground, with a segment for each slope.
    let follows_ground = ctx.env.nav.is_level() && matches!(dash, Dash::Charge(_));
    let motion = ctx.npc().motion;
    let is_under_way = follows_ground && motion.speed() == dash.speed() && ctx.now < motion.arrival();
    // Otherwise the dash is only now starting, or a push or a door has stopped the NPC.
    if !segment_ends_at(ctx, end) && !is_under_way {
        let is_near = end.truncate().distance(ctx.position)
            <= ability.range_m + ctx.archetype.radius_m + 2.0 * REACH_SLACK_M;
        if !(is_near && is_way_clear(ctx, dash, end)) {
            return false;
        }
        halt_route(ctx);
        ctx.npc_mut().path = None;
        if follows_ground {
            start_segment(ctx, end, dash.speed());
        } else {
            ctx.set_motion(dash_segment(ctx, dash, end, ctx.now));
        }
    }
    true
}

/// Hits the enemies along the part of the line that the NPC has covered since the last think.
fn sweep_charge(ctx: &mut ThinkCtx, ability: &Ability) {
    let Some(Aim { area, dash: Some(state), .. }) = ctx.combat().and_then(|combat| combat.aim.as_deref())
    else {
        return;
    };
    let Shape::Line { length_m, width_m } = area.shape else { return };
    let (start, swept_m) = (area.origin.truncate(), state.swept_m);
    let covered_m = start.distance(ctx.position).max(swept_m);
    let length_m = (covered_m + ctx.archetype.radius_m).min(length_m) - swept_m;
    let origin = on_floor(ctx, ctx.walker().follow_floor(area.origin, start + area.direction * swept_m));
    let mut victims =
        victims_in(ctx, &AimedShape { shape: Shape::Line { length_m, width_m }, origin, ..*area });
    victims.retain(|victim| !state.struck.contains(victim));
    victims.truncate(CombatState::MAX_OPPONENTS.saturating_sub(state.struck.len()));
    if let Some(state) = dash_state(ctx.combat_mut()) {
        state.swept_m = covered_m;
        state.struck.extend(victims.iter().copied());
    }
    victims.into_iter().for_each(|victim| strike(ctx, ability, victim, origin.truncate()));
}

/// Stops a dash that is cut short. An NPC that is over a pit comes down where it meant to.
pub fn abort_dash(ctx: &mut ThinkCtx, state: &DashState, dash: Option<Dash>) {
    if ctx.now >= state.starts_at {
        stand(ctx);
        let (nav, walker, place) = (&ctx.env.nav, ctx.walker(), ctx.place());

        let is_free = walker.with_radius(walker.radius_m() / 2.0).is_free(place);
        // A charge never leaves the ground, and must not end beyond a fence that has stopped it.
        let may_be_in_air = ctx.now > state.starts_at && !matches!(dash, Some(Dash::Charge(_)));
        if is_off_ground(ctx) || !is_free || may_be_in_air && !walker.can_reach(place, state.end) {
            let goes_on = may_be_in_air && nav.sees(ctx.feet(), on_floor(ctx, state.end));
            jump_to(ctx, if goes_on { state.end } else { place });
        }
    }
}
