//! What a marcher does when bodies hold it up inside its area, so that the area fills evenly and its entrances stay free.

use throng_spatial::{Area, Rect, Tick, Vec2, Vec3};

use crate::rng::{Rng, RngStream};
use crate::state::crowd::Detour;
use crate::state::path::PathStatus;
use crate::store::bodies::{Bodies, Body};
use crate::think::context::ThinkCtx;

/// A member's place lies within this fraction of the world's `reach` from its group's place.
pub const GROUP_SHARE: f32 = 0.25;
/// A marcher blocks no entrance once it is this fraction of its area's width from the edge.
const WELL_INSIDE_SHARE: f32 = 0.2;
/// How long a marcher that is well inside waits: beyond its own depth, and short of that depth.
const TIMEOUT_S: (f32, f32) = (0.5, 1.5);
/// The turns from the middle of the area, in radians, in which a marcher looks for room. The sides come first, or the middle
/// would fill long before the corners.
const TURNS: [f32; 11] = [1.2, -1.2, 0.9, -0.9, 1.5, -1.5, 0.6, -0.6, 0.3, -0.3, 0.0];
/// How many of its radii a marcher needs free in a direction, and how many it looks.
const ROOM_RADII: (f32, f32) = (2.0, 8.0);
/// A marcher's new place is between these fractions of the area's width away.
const WALK_SHARES: (f32, f32) = (0.2, 0.6);
/// A wall has to leave a marcher this fraction of its walk to a new place.
const LEAST_WALK_SHARE: f32 = 1.0 / 3.0;

/// The area that the NPC marches to. The box round a player is not one to fill.
fn area_to_fill(ctx: &ThinkCtx) -> Option<Area> {
    ctx.npc().march().filter(|march| march.player.is_none())?.area
}

fn is_inside_by(ctx: &ThinkCtx, area: Area, share: f32) -> bool {
    area.rect.padded(-share * area.rect.size().min_element()).contains(ctx.position)
}

/// Two numbers from 0 to 1 that are always the same for an NPC.
fn own_draw(ctx: &ThinkCtx) -> Vec2 {
    Rng::new(ctx.rules.seed, ctx.npc().id, Tick(0), RngStream::Crowd).in_square()
}

/// Each marcher has a depth of its own to get to. Marchers that all stopped at one depth would form a ring that keeps the rest
/// out of the middle.
fn is_deep_enough(ctx: &ThinkCtx, area: Area) -> bool {
    is_inside_by(ctx, area, WELL_INSIDE_SHARE + own_draw(ctx).x * (0.5 - WELL_INSIDE_SHARE))
}

/// How long a marcher that is held up well inside its area waits before it stops there. `None` for any other NPC.
pub fn timeout_inside_s(ctx: &ThinkCtx) -> Option<f32> {
    let area = area_to_fill(ctx).filter(|&area| is_inside_by(ctx, area, WELL_INSIDE_SHARE))?;
    Some(if is_deep_enough(ctx, area) { TIMEOUT_S.0 } else { TIMEOUT_S.1 })
}

/// Gives a marcher that is held up in its area, short of its own depth, another place, in the direction with the most room. Returns
/// whether it did. Marchers that all kept their first places would cross each other's ways just inside an entrance, and jam it.
pub fn head_for_room(ctx: &mut ThinkCtx, bodies: &Bodies, own: &Body, detour: &mut Detour) -> bool {
    let is_going_to_place = ctx.npc().path.as_ref().is_some_and(|path| path.status == PathStatus::Complete);
    let area = area_to_fill(ctx).filter(|&area| {
        is_going_to_place
            && !ctx.npc().is_engaged()
            && area.contains(ctx.place())
            && !is_deep_enough(ctx, area)
    });
    let Some(place) = area.and_then(|area| place_with_room(ctx, bodies, own, area)) else { return false };
    ctx.npc_mut().path.iter_mut().for_each(|path| (path.goal, path.corners) = (place, vec![place.into()]));
    detour.redirect(ctx.position, place, detour.speed);
    true
}

fn place_with_room(ctx: &ThinkCtx, bodies: &Bodies, own: &Body, area: Area) -> Option<Vec3> {
    let inward = (area.rect.centre() - ctx.position).try_normalize()?;
    let (least_m, look_m) = (ROOM_RADII.0 * own.radius_m, ROOM_RADII.1 * own.radius_m);
    let others = bodies.near(own, Rect::around(ctx.position, look_m));
    // A marcher with no other near it jams nothing, and would never arrive if it kept changing its place.
    others.iter().find(|other| other.intent.is_travelling)?;
    let side = (own_draw(ctx).y - 0.5).signum();
    let mut ways = TURNS.map(|turn| {
        let way = Vec2::from_angle(side * turn).rotate(inward);
        (own.free_m(ctx.position, way, look_m, &others), way)
    });
    ways.sort_by(|a, b| b.0.total_cmp(&a.0));
    let share = WALK_SHARES.0 + ctx.rng(RngStream::Crowd).in_square().x * (WALK_SHARES.1 - WALK_SHARES.0);
    let length_m = share * area.rect.size().min_element();
    let is_near_group = |place: Vec3| {
        ctx.members().len() == 1
            || place.distance(ctx.leader().destination()) <= GROUP_SHARE * ctx.rules.reach_m
    };
    (ways.into_iter().take_while(|&(free_m, _)| free_m >= least_m))
        .map(|(_, way)| {
            ctx.walker().walk_towards(ctx.place(), area.rect.clamp(ctx.position + way * length_m))
        })
        .find(|&place| {
            place.distance(ctx.place()) > LEAST_WALK_SHARE * length_m
                && area.contains(place)
                && is_near_group(place)
        })
}
