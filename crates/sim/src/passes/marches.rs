//! Chooses the next leg of a march: straight to the marcher's own place in the area, or else where the flow field leads.

use throng_spatial::{Area, Tick, Vec2, Vec3};
use throng_terrain::{Corner, Flow, Pathfinder};

use crate::nav::{FoundPath, find_exact_path};
use crate::rng::{Rng, RngStream};
use crate::state::path::PathStatus;
use crate::store::flow_fields::FlowFields;
use crate::think::context::ThinkCtx;
use crate::think::march::edit_march;

/// How many points of the area a marcher tries from outside the area, and from inside.
const TRIES_OUTSIDE: usize = 4;
const TRIES_INSIDE: usize = 16;
/// A marcher that is too far for the field and has no path walks straight on, if that takes it at least this far.
const PROGRESS_M: f32 = 4.0;
/// A member's points lie within this fraction of the world's `reach` from its group's point.
const GROUP_SHARE: f32 = 0.25;

/// A marcher's next leg, and the cost of the way beyond the leg. The leg's status is `Requested` if the field needs
/// more steps than it was given.
pub fn next_leg(
    ctx: &mut ThinkCtx,
    area: Area,
    (fields, pathfinder): (&mut FlowFields, &mut Pathfinder),
    max_steps: u32,
) -> (FoundPath, f32) {
    let (walker, place) = (ctx.breaching_walker(), ctx.place());
    let leg = |status, to: Option<Corner>, steps| FoundPath { status, corners: Vec::from_iter(to), steps };
    let was_waiting = ctx.npc().march().is_some_and(|march| march.is_waiting);
    edit_march(ctx.npc_mut(), |march| (march.is_sealed, march.is_waiting) = (false, false));
    if area.contains(place) {
        return (leg(PathStatus::Complete, Some(place_from_inside(ctx, area).into()), 0), 0.0);
    } else if let Some(own) = straight_place(ctx, area, TRIES_OUTSIDE) {
        return (leg(PathStatus::Complete, Some(own.into()), 0), 0.0);
    }
    let field = fields.get(ctx.rules, ctx.npc().archetype, area, ctx.now);
    let (flow, steps) = field.lead(ctx.env.nav.terrain(), walker, place, max_steps);
    let is_sealed = matches!(flow, Flow::Nearest | Flow::Walk { is_sealed: true, .. });
    edit_march(ctx.npc_mut(), |march| march.is_sealed = is_sealed);
    match flow {
        Flow::Pending => {
            edit_march(ctx.npc_mut(), |march| march.is_waiting = was_waiting);
            (leg(PathStatus::Requested(ctx.now), None, steps), 0.0)
        }
        Flow::Nearest => (leg(PathStatus::Near, None, steps), 0.0),
        Flow::Walk { is_sealed: true, .. } if was_waiting => (leg(PathStatus::Near, None, steps), 0.0),
        Flow::Arrived => (leg(PathStatus::Complete, Some(place_from_inside(ctx, area).into()), steps), 0.0),
        Flow::Strike(obstacle) => (leg(PathStatus::Breaching(obstacle), None, steps), 0.0),
        Flow::Walk { to, cost_m, breach, .. } => {
            let beyond_m = (cost_m - place.distance(to.at)).max(0.0);
            match breach {
                Some(obstacle) => (leg(PathStatus::Breaching(obstacle), Some(to), steps), beyond_m),
                None => (leg(PathStatus::Partial, Some(to), steps), beyond_m),
            }
        }
        Flow::TooFar => {
            let goal = ctx.env.nav.place_under(area.centre());
            let goal = walker.nearest_free(goal, area.rect.size().length()).unwrap_or(goal);
            let mut found = find_exact_path(walker, pathfinder, place, goal, max_steps - steps);
            if found.status == PathStatus::Blocked {
                // The field takes over once the marcher is nearer.
                let end = walker.walk_towards(place, goal.truncate());
                let is_progress = end.distance(place) > PROGRESS_M;
                let status = if is_progress { PathStatus::Partial } else { PathStatus::Near };
                found = leg(status, Some(end.into()), found.steps);
            }
            let beyond_m = found.corners.last().map_or(place, |end| end.at).distance(goal);
            (FoundPath { steps: steps + found.steps, ..found }, beyond_m)
        }
    }
}

/// Points that are spread evenly over the area. An NPC always gets the same points.
fn own_points(ctx: &ThinkCtx, area: Area) -> impl Iterator<Item = Vec2> + use<> {
    let (rect, within_m) = (area.rect, GROUP_SHARE * ctx.rules.reach_m);
    let margin = (rect.size() / 2.0).min(Vec2::splat(ctx.archetype.radius_m));
    let point = move |rng: &mut Rng| rect.min + margin + (rect.size() - 2.0 * margin) * rng.in_square();
    let rng_of = |id| Rng::new(ctx.rules.seed, id, Tick(0), RngStream::Place);
    let middle = (ctx.members().len() > 1).then(|| point(&mut rng_of(ctx.shared().id)));
    let mut rng = rng_of(ctx.npc().id);
    std::iter::repeat_with(move || {
        let own = point(&mut rng);
        middle.map_or(own, |middle| middle.move_towards(own, within_m))
    })
}

/// The first of the NPC's own places that it can walk straight to.
fn straight_place(ctx: &ThinkCtx, area: Area, tries: usize) -> Option<Vec3> {
    let walker = ctx.walker();
    let mut places = own_points(ctx, area).take(tries).filter_map(|point| walker.place_in(area, point));
    places.find(|&place| walker.should_walk_straight(ctx.place(), place))
}

/// Where a marcher that has entered the area goes. With no clear line to a place of its own, it goes as far in as it
/// can, so that it leaves the entrance free.
fn place_from_inside(ctx: &ThinkCtx, area: Area) -> Vec3 {
    let (walker, place) = (ctx.walker(), ctx.place());
    straight_place(ctx, area, TRIES_INSIDE).unwrap_or_else(|| {
        let ends = own_points(ctx, area).take(TRIES_INSIDE).map(|point| walker.walk_towards(place, point));
        let ends = ends.filter(|&end| area.contains(end));
        ends.max_by(|a, b| a.distance_squared(place).total_cmp(&b.distance_squared(place))).unwrap_or(place)
    })
}
