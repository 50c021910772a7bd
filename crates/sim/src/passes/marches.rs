//! Chooses the next legs of a march: straight to the marcher's own place in the area, or else where the flow field leads.

use throng_spatial::{Area, Rect, Tick, Vec2, Vec3};
use throng_terrain::{Corner, Flow, Pathfinder};

use crate::nav::{FoundPath, MIN_SEARCH_STEPS, find_exact_path, is_within};
use crate::rng::{Rng, RngStream};
use crate::state::path::PathStatus;
use crate::store::flow_fields::FlowFields;
use crate::store::population::Population;
use crate::think::area_filling::GROUP_SHARE;
use crate::think::context::{Env, ThinkCtx};
use crate::think::march::edit_march;

/// A marcher is given legs until they reach this far past the first, or are this many.
const LOOK_AHEAD_M: f32 = 24.0;
const MAX_LEGS: usize = 4;
/// Another body is next to a marcher within this many of the marcher's radii from its centre.
const NEXT_TO_RADII: f32 = 2.5;
/// How many points of the area a marcher tries from outside the area, and from inside.
const TRIES_OUTSIDE: usize = 4;
const TRIES_INSIDE: usize = 16;
/// A marcher that is too far for the field and has no path walks straight on, if that takes it at least this far.
const PROGRESS_M: f32 = 4.0;

/// The next part of a marcher's way.
pub struct Legs {
    /// Its status is `Requested` if the field needs more steps than it was given.
    pub path: FoundPath,
    /// The cost of the way beyond the path.
    pub beyond_m: f32,
    is_sealed: bool,
}

impl Legs {
    fn new(status: PathStatus, to: Option<Corner>, steps: u32) -> Legs {
        Legs {
            path: FoundPath { status, corners: Vec::from_iter(to), steps },
            beyond_m: 0.0,
            is_sealed: false,
        }
    }
}

/// The offsets to the waiting marchers that stand next to a marcher that has stopped short of a sealed area. Empty for
/// any other NPC.
pub fn waiting_neighbours(env: &Env, population: &mut Population, slot: usize) -> Vec<Vec2> {
    let npc = &population.npcs[slot];
    if !npc.march().is_some_and(|it| it.is_sealed && (it.is_waiting || npc.held_up_ticks(env.now) > 0)) {
        return Vec::new();
    }
    let (place, radius_m) = (env.nav.place_of(npc.footing(env.now)), npc.archetype(&env.rules).radius_m);
    let around = Rect::around(place.truncate(), NEXT_TO_RADII * radius_m + env.widest_radius_m);
    let local = population.query(env.now, around).into_iter().filter(|&other| other != slot);
    let local =
        local.map(|other| &population.npcs[other]).filter(|npc| npc.march().is_some_and(|it| it.is_waiting));
    let mut bodies: Vec<_> = local.map(|npc| (npc.motion.to(), npc.archetype)).collect();
    env.ghosts.query(around, |ghost| {
        let is_waiting =
            ghost.intent.is_travelling && ghost.intent.heading.is_none() && ghost.motion.is_standing();
        bodies.extend(is_waiting.then_some((ghost.motion.to(), ghost.archetype)));
    });
    let within_m =
        |archetype: u16| NEXT_TO_RADII * radius_m + env.rules.archetypes[usize::from(archetype)].radius_m;
    bodies.retain(|&(feet, archetype)| is_within(env.nav.place_of(feet), place, within_m(archetype)));
    bodies.into_iter().map(|(feet, _)| (feet - place).truncate()).collect()
}

/// A marcher's next legs. It gets more than one, so that in a crowd it can cut a corner that others stand on. It gets none
/// if one of its [`waiting_neighbours`] is in front of it.
pub fn next_legs(
    ctx: &mut ThinkCtx,
    area: Area,
    waiting: &[Vec2],
    (fields, pathfinder): (&mut FlowFields, &mut Pathfinder),
    max_steps: u32,
) -> Legs {
    let mut legs = leg_from(ctx, ctx.place(), area, (fields, pathfinder), max_steps);
    if let PathStatus::Requested(_) = legs.path.status {
        return legs;
    }
    let is_behind =
        |corner: &Corner| waiting.iter().any(|it| it.dot(corner.at.truncate() - ctx.position) > 0.0);
    let (is_sealed, stays) =
        (legs.is_sealed, legs.is_sealed && legs.path.corners.first().is_none_or(is_behind));
    edit_march(ctx.npc_mut(), |march| {
        (march.is_sealed, march.is_waiting) = (is_sealed, stays && march.is_waiting)
    });
    if stays {
        return Legs::new(PathStatus::Near, None, legs.path.steps);
    }
    while let FoundPath { status: PathStatus::Partial, corners, steps } = &mut legs.path
        && let (Some(first), Some(last)) = (corners.first(), corners.last())
        && corners.len() < MAX_LEGS
        && first.at.distance(last.at) < LOOK_AHEAD_M
    {
        let next = leg_from(ctx, last.at, area, (fields, pathfinder), max_steps.saturating_sub(*steps));
        *steps += next.path.steps;
        if let PathStatus::Requested(_) = next.path.status {
            break;
        }
        corners.extend(next.path.corners);
        (legs.path.status, legs.beyond_m) = (next.path.status, next.beyond_m);
    }
    legs
}

fn leg_from(
    ctx: &ThinkCtx,
    place: Vec3,
    area: Area,
    (fields, pathfinder): (&mut FlowFields, &mut Pathfinder),
    max_steps: u32,
) -> Legs {
    let into_area =
        |steps| Legs::new(PathStatus::Complete, Some(place_from_inside(ctx, place, area).into()), steps);
    if area.contains(place) {
        return into_area(0);
    } else if let Some(own) = straight_place(ctx, place, area, TRIES_OUTSIDE) {
        return Legs::new(PathStatus::Complete, Some(own.into()), 0);
    }
    let field = fields.get(ctx.rules, ctx.npc().archetype, area, ctx.now);
    let (flow, steps) = field.lead(ctx.env.nav.terrain(), ctx.breaching_walker(), place, max_steps);
    match flow {
        Flow::Pending => Legs::new(PathStatus::Requested(ctx.now), None, steps),
        Flow::Nearest => Legs { is_sealed: true, ..Legs::new(PathStatus::Near, None, steps) },
        Flow::Arrived => into_area(steps),
        Flow::Strike(obstacle) => Legs::new(PathStatus::Breaching(obstacle), None, steps),
        Flow::Walk { to, cost_m, breach, is_sealed } => {
            let status = breach.map_or(PathStatus::Partial, PathStatus::Breaching);
            Legs {
                beyond_m: (cost_m - place.distance(to.at)).max(0.0),
                is_sealed,
                ..Legs::new(status, Some(to), steps)
            }
        }
        Flow::TooFar if max_steps - steps < MIN_SEARCH_STEPS / 2 => {
            Legs::new(PathStatus::Requested(ctx.now), None, steps)
        }
        Flow::TooFar => {
            let mut legs = search_from_afar(ctx, place, area, pathfinder, max_steps - steps);
            legs.path.steps += steps;
            legs
        }
    }
}

/// The way of a marcher that is beyond what a field can hold. The field takes over once the marcher is nearer.
fn search_from_afar(
    ctx: &ThinkCtx,
    place: Vec3,
    area: Area,
    pathfinder: &mut Pathfinder,
    max_steps: u32,
) -> Legs {
    let (walker, goal) = (ctx.breaching_walker(), ctx.env.nav.place_under(area.centre()));
    let goal = walker.nearest_free(goal, area.rect.size().length()).unwrap_or(goal);
    let mut path = find_exact_path(walker, pathfinder, place, goal, max_steps);
    if path.status == PathStatus::Blocked {
        let end = walker.walk_towards(place, goal.truncate());
        path.status = if end.distance(place) > PROGRESS_M { PathStatus::Partial } else { PathStatus::Near };
        path.corners = vec![end.into()];
    } else if path.status == PathStatus::Complete
        && path.corners.last().is_some_and(|end| area.contains(end.at))
    {
        // Every such path ends at the middle, from where each marcher goes on to its own place.
        path.status = PathStatus::Partial;
    }
    let beyond_m = path.corners.last().map_or(place, |end| end.at).distance(goal);
    Legs { path, beyond_m, is_sealed: false }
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
fn straight_place(ctx: &ThinkCtx, from: Vec3, area: Area, tries: usize) -> Option<Vec3> {
    let walker = ctx.walker();
    let mut places = own_points(ctx, area).take(tries).filter_map(|point| walker.place_in(area, point));
    places.find(|&place| walker.should_walk_straight(from, place))
}

/// Where a marcher that has entered the area goes. With no clear line to a place of its own, it goes as far in as it
/// can, so that it leaves the entrance free.
fn place_from_inside(ctx: &ThinkCtx, place: Vec3, area: Area) -> Vec3 {
    let walker = ctx.walker();
    straight_place(ctx, place, area, TRIES_INSIDE).unwrap_or_else(|| {
        let ends = own_points(ctx, area).take(TRIES_INSIDE).map(|point| walker.walk_towards(place, point));
        let ends = ends.filter(|&end| area.contains(end));
        ends.max_by(|a, b| a.distance_squared(place).total_cmp(&b.distance_squared(place))).unwrap_or(place)
    })
}
