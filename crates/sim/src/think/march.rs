//! Marching: the order that takes many groups to one area. The path pass gives a marcher a few legs at a time, from a flow
//! field that all marchers share, and the marcher sleeps while it walks a leg.

use throng_spatial::{Area, Rect, Speed, Tick, Vec2, Vec3};

use crate::defs::rules::Rules;
use crate::defs::task::Pace;
use crate::nav::{SAME_FLOOR_M, is_within};
use crate::output::Placing;
use crate::state::extras::{ActiveOrder, OrderKind};
use crate::state::march::March;
use crate::state::npc::Npc;
use crate::state::path::{NavPath, PathStatus};
use crate::state::receipts::CommandId;
use crate::think::context::ThinkCtx;
use crate::think::facing::end_walk;
use crate::think::locomotion::{has_arrived, new_path, request_path, speed_at, stand};
use crate::think::perception::player_info;

/// A marcher that waits at a sealed area asks this often whether a way has opened. A change nearby wakes it sooner.
const WAITING_CHECK_S: f32 = 10.0;
/// A marcher whose area is sealed checks this often whether it has reached the crowd that waits there.
const HELD_UP_S: f32 = 1.0;
/// How often a march after a player checks where the player is.
const PLAYER_CHECK_S: f32 = 1.0;
/// A march after a player stops this near to the player.
const BESIDE_PLAYER_M: f32 = 3.0;
/// The marcher sets off again once the player is this much farther, so that it does not stop and start at each step.
const SETTING_OFF_M: f32 = 1.9;
/// The box round a player is no wider than this fraction of the distance to the player, and no narrower than
/// [`FINEST_BOX_M`].
const BOX_SHARE: f32 = 0.25;
const FINEST_BOX_M: f32 = 0.5;
/// A smaller area is widened to this, so that a body fits.
const LEAST_SIDE_M: f32 = 2.0;

/// Gives the march to an NPC that has no order. Its end is not reported.
pub fn start_march(ctx: &mut ThinkCtx, march: March) {
    if can_march(ctx.npc(), ctx.rules) {
        let (command, order_kind) =
            (CommandId { source: 0, number: 0 }, OrderKind::March(fit_to_map(ctx, march)));
        let order = ActiveOrder { command, order_kind, fail_at: None, unknown_deadline: None };
        ctx.edit_extras(|extras| extras.order = Some(order));
        ctx.wake_by(ctx.now);
    }
}

pub fn can_march(npc: &Npc, rules: &Rules) -> bool {
    npc.is_alive() && npc.archetype(rules).can_move() && npc.archetype(rules).projectile.is_none()
}

/// The march with an area that lies on the map, has room for a body, and has heights only on a level.
pub fn fit_to_map(ctx: &ThinkCtx, march: March) -> March {
    let (nav, bounds) = (&ctx.env.nav, ctx.env.nav.bounds());
    let fit = |area: Area| {
        let rect = area.rect.union(Rect::around(bounds.clamp(area.rect.centre()), LEAST_SIDE_M / 2.0));
        let rect = Rect::new(bounds.clamp(rect.min), bounds.clamp(rect.max));
        if nav.is_level() { Area { rect, ..area } } else { rect.into() }
    };
    March { area: march.area.map(fit), ..march }
}

pub fn edit_march(npc: &mut Npc, edit: impl FnOnce(&mut March)) {
    let order = npc.extras.as_mut().and_then(|extras| extras.order.as_mut());
    if let Some(ActiveOrder { order_kind: OrderKind::March(march), .. }) = order {
        edit(march);
    }
}

/// Moves the NPC on. Returns whether the march is done, which a march after a player never is.
pub fn continue_march(ctx: &mut ThinkCtx, march: March) -> bool {
    ctx.pace = if ctx.archetype.run.0 > 0 { Pace::Run } else { Pace::Walk };
    if let Some(player) = march.player.and_then(|id| ctx.players?.get(id)) {
        let place = ctx.env.nav.place_under(player_info(ctx, player).position);
        let area = Some(box_round(ctx, place));
        let beside_m = BESIDE_PLAYER_M + if has_arrived(ctx) { SETTING_OFF_M } else { 0.0 };
        if is_within(place, ctx.place(), beside_m) && ctx.env.nav.is_way_open(ctx.place(), place) {
            stand(ctx);
            end_walk(ctx);
            return false;
        } else if area != march.area
            && (march.area.is_none() || is_time(ctx, PLAYER_CHECK_S) && !is_keeping_path(ctx))
        {
            edit_march(ctx.npc_mut(), |march| (march.area, march.is_waiting) = (area, false));
            request_leg(ctx);
            return false;
        }
    }
    let leg = ctx.npc().path.as_deref().filter(|path| path.beyond_m.is_some());
    match leg.map(|leg| leg.status) {
        _ if march.area.is_none() || march_speed(ctx).0 == 0 => stand(ctx),
        Some(PathStatus::CrowdedOut) if march.is_sealed => wait(ctx),
        Some(PathStatus::Complete | PathStatus::CrowdedOut) if has_arrived(ctx) => {
            return march.player.is_none();
        }
        Some(PathStatus::Near | PathStatus::Blocked) if has_arrived(ctx) && march.is_waiting => stand(ctx),
        Some(PathStatus::Near | PathStatus::Blocked) if has_arrived(ctx) => wait(ctx),
        // The path pass has the marcher wait if those in front of it do.
        Some(_) if march.is_sealed && ctx.npc().held_up_ticks(ctx.now) > 0 && is_time(ctx, HELD_UP_S) => {
            request_leg(ctx)
        }
        // The marcher asks before its last leg, so that it always knows the corner after the next.
        Some(PathStatus::Partial)
            if leg.is_some_and(|it| it.corners.len() == 1 && ctx.now >= it.retry_at) =>
        {
            request_leg(ctx)
        }
        Some(_) => {}
        None if march.is_waiting && !is_time(ctx, WAITING_CHECK_S) => {}
        None => {
            if !march.is_waiting {
                stand(ctx);
            }
            request_leg(ctx);
        }
    }
    if has_arrived(ctx) {
        // A walk that is over would still be shown as the march's.
        end_walk(ctx);
    }
    false
}

/// Whether the path pass wants the NPC to keep its path for now, as it does after the path has turned the NPC back.
fn is_keeping_path(ctx: &ThinkCtx) -> bool {
    ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Partial && ctx.now < path.retry_at)
}

/// Asks the path pass for the next leg.
pub fn request_leg(ctx: &mut ThinkCtx) {
    request_path(ctx, NavPath { beyond_m: Some(0.0), ..new_path(ctx.place(), march_speed(ctx)) });
}

fn wait(ctx: &mut ThinkCtx) {
    stand(ctx);
    edit_march(ctx.npc_mut(), |march| march.is_waiting = true);
    ctx.request_placement(Placing::Walk);
    ctx.mark_changed();
    ctx.mark_unsaved();
}

fn is_time(ctx: &ThinkCtx, every_s: f32) -> bool {
    ctx.npc().next_staggered_tick(ctx.now, ctx.rules.rate.ticks(every_s)) == ctx.now
}

/// When the march next needs a think, apart from the end of a leg.
pub fn march_deadline(ctx: &ThinkCtx, march: March) -> Tick {
    let (next, rate) = (ctx.now.after(1), ctx.rules.rate);
    let check_at = match march {
        March { player: Some(_), .. } => ctx.npc().next_staggered_tick(next, rate.ticks(PLAYER_CHECK_S)),
        March { is_waiting: true, .. } => ctx.npc().next_staggered_tick(next, rate.ticks(WAITING_CHECK_S)),
        March { is_sealed: true, .. } if ctx.npc().path.is_some() => {
            ctx.npc().next_staggered_tick(next, rate.ticks(HELD_UP_S))
        }
        _ if ctx.npc().path.is_none() => ctx.npc().motion.arrival().max(next),
        _ => Tick::NEVER,
    };
    let fail_at = ctx.npc().extras.as_ref().and_then(|extras| extras.order?.fail_at);
    check_at.min(fail_at.unwrap_or(Tick::NEVER)).max(next)
}

/// A group keeps to the speed of its slowest marcher, since a member may be only so far from its leader.
fn march_speed(ctx: &ThinkCtx) -> Speed {
    let others = ctx.other_members().map(|member| &ctx.members()[member]).filter(|npc| npc.march().is_some());
    let speeds = others.map(|npc| npc.archetype(ctx.rules)).map(|it| it.run.max(it.walk));
    let pace = if ctx.archetype.run.0 > 0 { Pace::Run } else { Pace::Walk };
    speeds.filter(|speed| speed.0 > 0).fold(speed_at(ctx, pace), Speed::min)
}

/// The box of a fixed lattice that holds a player's place. Marchers at about the same distance get the same box, and so
/// share a flow field. The lattice is finer near the player, where the field is small.
fn box_round(ctx: &ThinkCtx, place: Vec3) -> Area {
    let (widest_m, mut side_m) = (BOX_SHARE * place.distance(ctx.place()), FINEST_BOX_M);
    while 2.0 * side_m <= widest_m {
        side_m *= 2.0;
    }
    let (min, bounds) = ((place.truncate() / side_m).floor() * side_m, ctx.env.nav.bounds());
    let rect = Rect::new(bounds.clamp(min), bounds.clamp(min + Vec2::splat(side_m)));
    let floor_m = place.z.round();
    match ctx.env.nav.is_level() {
        true => Area { rect, low_m: floor_m - SAME_FLOOR_M, high_m: floor_m + SAME_FLOOR_M },
        false => rect.into(),
    }
}
