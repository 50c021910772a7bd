//! The crowd pass: keeps bodies that block each other from meeting.
//!
//! It runs when every segment of the tick has been chosen. NPCs take their turns in order of id, and each sees the choices of
//! those before it. Any NPC that would still meet a body before the next tick is then stopped, which is always possible.

use throng_spatial::{Rect, Segment, Tick};

use crate::defs::archetype::Archetype;
use crate::output::Output;
use crate::state::crowd::Intent;
use crate::state::ids::EntityRef;
use crate::store::bodies::{Bodies, Body, Course};
use crate::store::players::{Player, Players};
use crate::store::population::Population;
use crate::store::slot_set::Slot;
use crate::think::context::{Env, ThinkCtx};
use crate::think::held_up::{hold_up, mind_bodies};
use crate::think::locomotion::is_carried;

/// An NPC takes part in the pass if it is within this time or this distance of a solid body.
const NEAR_SOLID_S: f32 = 1.0;
const NEAR_SOLID_M: f32 = 4.0;
/// A player is expected to keep its velocity for this long.
const PLAYER_COURSE_S: f32 = 0.5;

pub fn move_crowds(env: &Env, population: &mut Population, out: &mut Output, players: &Players) {
    let Some(mut bodies) = gather_bodies(env, population, players) else { return };
    let mut changed = Vec::new();
    for index in 0..bodies.all.len() {
        changed.extend(update_body(env, population, out, &mut bodies, index, mind_bodies).then_some(index));
    }
    while let Some(index) = changed.pop() {
        let (body, mut too_near) = (bodies.all[index], Vec::new());
        bodies.visit_near(&body, Rect::around(body.position(), body.course.per_tick.length()), |other| {
            let walker = &bodies.all[other];
            if walker.is_moving() && walker.meets(walker.course.until(1.0), &body, 0.0).is_some() {
                too_near.push(other);
            }
        });
        for other in too_near {
            let stop = |ctx: &mut ThinkCtx, _: &Bodies, _: &Body| {
                if !is_carried(ctx) {
                    hold_up(ctx)
                }
            };
            changed.extend(update_body(env, population, out, &mut bodies, other, stop).then_some(other));
        }
    }
}

/// Calls `run` for a body that this region moves, and brings the body up to date. Returns whether its segment has changed.
fn update_body(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    bodies: &mut Bodies,
    index: usize,
    run: impl FnOnce(&mut ThinkCtx, &Bodies, &Body),
) -> bool {
    let body = &bodies.all[index];
    let Some(slot) = body.slot.map(|slot| slot as usize) else { return false };
    let ctx = &mut ThinkCtx::at(env, population, out, slot);
    let motion = ctx.npc().motion;
    run(ctx, bodies, body);
    let has_changed = ctx.npc().motion != motion;
    if has_changed && ctx.npc().keeps_region_awake(ctx.rules) {
        ctx.mark_unsaved();
    }
    if has_changed || ctx.npc().intent(ctx.rules) != body.intent {
        bodies.all[index] = local_body(env, population, slot);
        population.update_slot_sets(&env.rules, slot);
    }
    has_changed
}

/// `None` if no NPC of the region can be blocked.
fn gather_bodies(env: &Env, population: &mut Population, players: &Players) -> Option<Bodies> {
    let (rules, now) = (&*env.rules, env.now);
    if population.crowd.is_empty() && env.ghosts.all().is_empty() && !players.has_solid() {
        return None;
    }
    let archetype = |index: u16| &rules.archetypes[usize::from(index)];
    let present_players = || players.with_bodies().filter(|player| player.space == env.shape.space);
    let near_m = env.widest_radius_m + (NEAR_SOLID_S * env.top_speed.metres_per_second()).max(NEAR_SOLID_M);
    let npcs =
        population.crowd.slots().map(|slot| &population.npcs[slot]).map(|npc| (npc.archetype, &npc.motion));
    let ghosts = env.ghosts.all().iter().map(|(ghost, _)| (ghost.archetype, &ghost.motion));
    let solid_npcs = (npcs.chain(ghosts).filter(|it| archetype(it.0).is_solid))
        .map(|(index, motion)| (motion.ground(now), archetype(index).radius_m));
    let solid_players = (present_players().filter(|player| player.is_solid))
        .map(|player| (player.position, player.box_m.max_element() / 2.0));
    let areas: Vec<_> = solid_npcs
        .chain(solid_players)
        .map(|(centre, radius_m)| Rect::around(centre, radius_m + near_m))
        .collect();
    let mut slots = population.crowd_and_bystanders(now, areas.into_iter());
    // A group that has been handed off is still a body, until its new region sends its ghosts.
    slots.retain(|&slot| {
        let npc = &population.npcs[slot];
        npc.has_body(rules) && (population.is_present(slot) || env.ghosts.get(npc.id).is_none())
    });
    if slots.is_empty() {
        return None;
    }
    let mut all: Vec<_> = slots.into_iter().map(|slot| local_body(env, population, slot)).collect();
    for (ghost, _) in env.ghosts.all() {
        let kind = archetype(ghost.archetype);
        if ghost.health > 0.0 && kind.projectile.is_none() && population.find_present(ghost.id).is_none() {
            all.push(npc_body(env, EntityRef::Npc(ghost.id, ghost.life), kind, &ghost.motion, ghost.intent));
        }
    }
    all.extend(present_players().map(|player| player_body(env, players, player)));
    Some(Bodies::new(all))
}

fn local_body(env: &Env, population: &Population, slot: usize) -> Body {
    let (npc, rules) = (&population.npcs[slot], &*env.rules);
    let body = npc_body(env, npc.entity_ref(), npc.archetype(rules), &npc.motion, npc.intent(rules));
    // Nothing stops an NPC on a link.
    Body { slot: (population.is_present(slot) && !npc.is_crossing()).then_some(slot as Slot), ..body }
}

fn npc_body(env: &Env, entity: EntityRef, archetype: &Archetype, motion: &Segment, intent: Intent) -> Body {
    Body {
        entity,
        slot: None,
        course: Course::of(motion, env.now, env.rules.rate),
        height_m: motion.position(env.now).z,
        radius_m: archetype.radius_m,
        is_solid: archetype.is_solid,
        faction: archetype.faction,
        stops_at: motion.arrival(),
        top_m_per_tick: archetype.walk.max(archetype.run).metres_per_tick(env.rules.rate),
        intent,
    }
}

fn player_body(env: &Env, players: &Players, player: &Player) -> Body {
    let (rate, feet) = (env.rules.rate, env.nav.player_feet(player.position, player.height_m));
    let last_move = players.last_move(player.id);
    let velocity = last_move.map(|it| it.velocity(env.now, rate)).unwrap_or_default();
    let (from, m_per_tick) = (feet.truncate(), velocity.length() / rate.hz() as f32);
    Body {
        entity: EntityRef::Player(player.id),
        slot: None,
        course: Course::between(from, from + velocity * PLAYER_COURSE_S, m_per_tick),
        height_m: feet.z,
        radius_m: player.box_m.max_element() / 2.0,
        is_solid: player.is_solid,
        faction: player.faction,
        stops_at: if m_per_tick > 0.0 { env.now } else { Tick(0) },
        top_m_per_tick: m_per_tick,
        intent: Intent { holds_place: true, ..Intent::default() },
    }
}
