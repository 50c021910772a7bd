//! Places and removes obstacles, opens and shuts doors, and tells the NPCs that this affects.

use throng_spatial::{Obstacle, Rect};

use crate::nav::Nav;
use crate::output::Output;
use crate::state::extras::OwnHome;
use crate::state::npc::Npc;
use crate::store::population::Population;
use crate::think::breach::{has_just_struck, search_again};
use crate::think::context::{Env, ThinkCtx};
use crate::think::flight::update_flight;
use crate::think::home::{home_position, is_cut_off_from_home};
use crate::think::homing::AT_HOME_M;
use crate::think::leash::schedule_return;
use crate::think::locomotion::{repair_path, step_clear_of_new_wall};
use crate::think::march::request_leg;
use crate::think::with_npc;

/// An NPC that breaches or waits this near to an opening looks for a way through at once. Others find the opening at
/// their next search.
const NEAR_OPENING_M: f32 = 32.0;
/// With more changes than this in one batch, NPCs are tested against the box round them all.
const MAX_RECTS: usize = 64;

/// Where the terrain has changed.
#[derive(Default)]
struct Changes {
    blocked: Vec<Rect>,
    opened: Vec<Rect>,
}

pub fn move_door(env: &mut Env, population: &mut Population, out: &mut Output, name: &str, open: bool) {
    let terrain = env.nav.terrain();
    let opening = terrain.find_door(name).filter(|&door| open && !terrain.is_open(door));
    let opening = opening.map(|door| terrain.doorway(door).rect);
    change_terrain(env, population, out, opening, |nav| {
        let doorways = Vec::from_iter(nav.set_door(name, open));
        if open {
            Changes { opened: doorways, blocked: Vec::new() }
        } else {
            Changes { blocked: doorways, opened: Vec::new() }
        }
    });
}

pub fn change_obstacles(
    env: &mut Env,
    population: &mut Population,
    out: &mut Output,
    set: &[Obstacle],
    removed: &[u64],
) {
    let terrain = env.nav.terrain();
    let moved = set.iter().filter_map(|new| {
        terrain.obstacle(new.id).filter(|&old| Obstacle { health: new.health, ..*old } != *new)
    });
    let gone = removed.iter().filter_map(|&id| terrain.obstacle(id)).chain(moved);
    let opening = gone.map(Obstacle::bounds).reduce(Rect::union);
    change_terrain(env, population, out, opening, |nav| {
        let mut changes = Changes::default();
        changes
            .opened
            .extend(removed.iter().filter_map(|&id| nav.remove_obstacle(id)).map(|old| old.bounds()));
        for obstacle in set {
            let old = nav.terrain().obstacle(obstacle.id).map(Obstacle::bounds);
            if nav.set_obstacle(*obstacle) {
                changes.opened.extend(old);
                changes.blocked.push(obstacle.bounds());
            }
        }
        changes
    });
}

/// Calls `change`, and tells the NPCs that are near its changes or whose paths cross them. `opening` contains all
/// that the change frees.
fn change_terrain(
    env: &mut Env,
    population: &mut Population,
    out: &mut Output,
    opening: Option<Rect>,
    change: impl FnOnce(&mut Nav) -> Changes,
) {
    let cut_off = opening.map(|opening| find_cut_off(env, population, out, opening)).unwrap_or_default();
    let Changes { mut blocked, mut opened } = change(&mut env.nav);
    if blocked.is_empty() && opened.is_empty() {
        return;
    }
    for rects in [&mut blocked, &mut opened].into_iter().filter(|rects| rects.len() > MAX_RECTS) {
        *rects = vec![rects.iter().copied().fold(Rect::EMPTY, Rect::union)];
    }
    for slot in 0..population.npcs.len() {
        let npc = &population.npcs[slot];
        if !npc.is_alive() || !population.is_present(slot) {
            continue;
        }
        let (span, is_projectile) = (span_of(env, npc), npc.archetype(&env.rules).projectile.is_some());
        let is_in = |rects: &[Rect], area: Rect| rects.iter().any(|rect| rect.overlaps(area));
        let awaits_opening = npc.breached_obstacle().is_some() || npc.march().is_some_and(|it| it.is_waiting);
        let is_blocked = is_in(&blocked, span) || is_projectile && is_in(&opened, span);
        let is_near_opening = awaits_opening && is_in(&opened, span.padded(NEAR_OPENING_M));
        if population.wake_times[slot].chase_index().is_some() {
            // A cached chase tests its own line on every tick. But it holds the NPC's home, which a wall can move.
            let home = population.entry(population.group_of(slot)).group.home.to().truncate();
            let way_home = Rect::new(home, home).including(home + npc.offset).padded(env.widest_radius_m);
            if is_in(&blocked, way_home) || is_in(&opened, way_home) {
                population.wake_times[slot].invalidate_chase();
            }
        }
        if is_blocked || is_near_opening {
            let ctx = &mut ThinkCtx::at(env, population, out, slot);
            if is_blocked {
                // A level keeps bodies more than their radius from an obstacle's corners.
                let around = Rect::around(ctx.position, 2.0 * ctx.archetype.radius_m);
                check_way(ctx, is_in(&blocked, around));
            }
            if is_near_opening {
                try_again(ctx);
            }
        }
    }
    for slot in cut_off {
        with_npc(env, population, out, slot, |ctx| {
            schedule_return(ctx);
            if let Some(return_at) = ctx.combat().and_then(|combat| combat.return_at) {
                ctx.mark_unsaved();
                ctx.wake_by(return_at);
            }
        });
    }
}

/// Checks the segments of the NPCs that have come into the region, since their last region may not have known its
/// obstacles. Later segments are checked as they start.
pub fn check_arrivals(env: &Env, population: &mut Population, out: &mut Output) {
    while let Some(key) = out.arrivals.pop() {
        for slot in population.entry(key).slots() {
            let npc = &population.npcs[slot];
            if !npc.is_alive()
                || !population.is_present(slot)
                || env.nav.terrain().obstacles_in(span_of(env, npc)).is_empty()
            {
                continue;
            }
            let ctx = &mut ThinkCtx::at(env, population, out, slot);
            // A body that passes a corner touches it, give or take the rounding of its position.
            let (walker, place) = (ctx.walker().with_radius(ctx.archetype.radius_m / 2.0), ctx.place());
            let is_covered = !walker.is_free(place);
            if is_covered
                || !walker.can_walk(place, ctx.npc().motion.to())
                || ctx.archetype.projectile.is_some()
            {
                check_way(ctx, is_covered);
            }
        }
    }
}

/// The box round everywhere that the NPC's body is going to be.
fn span_of(env: &Env, npc: &Npc) -> Rect {
    let position = npc.motion.ground(env.now);
    let span = Rect::new(position, position).including(npc.motion.to().truncate());
    let corners = npc.path.iter().flat_map(|path| &path.corners);
    let detour = npc.detour().into_iter().flat_map(|it| it.corners.iter().copied().chain([it.end]));
    (corners.map(|corner| corner.at).chain(detour))
        .fold(span, |span, corner| span.including(corner.truncate()))
        .padded(npc.archetype(&env.rules).radius_m)
}

/// The calm NPCs that have no way home, among those that are near `opening` or farther from home than they wander.
fn find_cut_off(env: &Env, population: &mut Population, out: &mut Output, opening: Rect) -> Vec<usize> {
    let (slots, near) = (0..population.npcs.len(), opening.padded(NEAR_OPENING_M));
    let is_cut_off = |&slot: &usize| {
        let (npc, group) = (&population.npcs[slot], &population.entry(population.group_of(slot)).group);
        let home = match npc.extras.as_ref().and_then(|extras| extras.own_home) {
            Some(OwnHome::At(place)) => place.truncate(),
            _ => group.home.ground(env.now) + npc.offset,
        };
        let position = npc.motion.ground(env.now);
        let is_away = position.distance(home) > npc.archetype(&env.rules).wander_m + AT_HOME_M;
        let is_calm = npc.is_alive() && !npc.is_engaged() && npc.order_kind().is_none();
        (is_away || near.contains(position)) && is_calm && population.is_present(slot) && {
            let ctx = &ThinkCtx::at(env, population, out, slot);
            ctx.route().is_none()
                && !ctx.walker().can_walk(ctx.place(), home_position(ctx))
                && is_cut_off_from_home(ctx)
        }
    };
    slots.filter(is_cut_off).collect()
}

/// `may_be_covered` says that something new may stand where the NPC's body is.
fn check_way(ctx: &mut ThinkCtx, may_be_covered: bool) {
    if ctx.archetype.projectile.is_some() {
        return update_flight(ctx);
    }
    if may_be_covered {
        step_clear_of_new_wall(ctx);
    }
    repair_path(ctx);
}

/// Has a breacher or a waiting marcher look for a way again.
fn try_again(ctx: &mut ThinkCtx) {
    if has_just_struck(ctx) {
        // The NPC's think finds the search due, and leaves the wall unless a long queue waits for the opening.
        let now = ctx.now;
        ctx.npc_mut().path.iter_mut().for_each(|path| path.retry_at = now);
    } else if ctx.npc().breached_obstacle().is_some() {
        search_again(ctx);
    } else if ctx.npc().march().is_some_and(|march| march.is_waiting) {
        request_leg(ctx);
    }
    ctx.wake_by(ctx.now);
}
