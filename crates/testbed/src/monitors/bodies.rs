//! Finds bodies that are where no body can be: in a wall, off the ground, on or in another body, or farther on than their speed allows.

use std::f32::consts::FRAC_PI_8;

use throng_level::Filter;
use throng_sim::Dash;
use throng_spatial::{Rect, Vec2, Vec3};

use super::reach::is_wall;
use super::scene::{Body, Scene, Track, Trail};

/// Two NPCs whose centres are nearer than this fraction of their radii together look like one.
const STACKED_FRACTION: f32 = 0.35;
/// NPCs may pass through each other, and two wanderers may meet for one rest. Neither lasts this long.
const STACKED_S: f32 = 6.0;
/// An NPC whose centre is nearer than this fraction of two radii together is inside the other body.
const INSIDE_FRACTION: f32 = 0.4;
/// Bodies whose feet are this near in height certainly meet.
const SAME_HEIGHT_M: f32 = 1.0;
/// How far an NPC can be expected to step to get off another.
const ROOM_M: f32 = 4.0;
/// NPCs this far apart in height are on different floors.
const FLOOR_M: f32 = 1.5;
/// An NPC this far above or below a level's mesh floats, or wades in the floor.
const OFF_GROUND_M: f32 = 0.5;
/// How far from its centre an NPC may have a foot.
const FOOT_M: f32 = 0.25;
/// A new segment starts on a grid of 1/16 m, and a command can start a second segment within a tick.
const ROUNDING_M: f32 = 0.15;
/// A speed that modifiers have changed is rounded before it is sent.
const SPEED_ROUNDING_M_PER_S: f32 = 0.05;
/// How near to its post an NPC that cannot walk is put back.
const AT_POST_M: f32 = 2.0;
/// A leader may have moved this far since its straggler was found to be out of reach.
const REACH_SLACK_M: f32 = 5.0;

pub fn in_wall(scene: &Scene, track: &Track) -> Option<String> {
    let may_be_new = track.moved_at == scene.now || scene.is_whole_second();
    let (npc, terrain) = (&track.npc, scene.walls.certain(scene.now));
    // A leap may pass over a pit.
    (may_be_new
        && npc.link.is_none()
        && scene.walls.holds(npc.place, scene.archetype(track).radius_m, scene.now)
        && off_ground(scene, track).is_none()
        && (!npc.is_dashing || is_wall(terrain, npc.ground())))
    .then(|| "is inside a wall, a pit, a shut door or an obstacle".to_owned())
}

/// Only links and leaps leave the ground of a level.
pub fn off_ground(scene: &Scene, track: &Track) -> Option<String> {
    let (npc, level) = (&track.npc, scene.terrain.level()?);
    if npc.link.is_some() || npc.is_dashing || track.moved_at != scene.now && !scene.is_whole_second() {
        return None;
    }
    let walker = level.walker(scene.archetype(track).radius_m, Filter::OPEN);
    let height_over = |offset: Vec3| Some(npc.position.z - walker.floor(npc.position + offset * FOOT_M)?.z);
    let (height_m, action) = (height_over(Vec3::ZERO).filter(|it| it.abs() > OFF_GROUND_M)?, npc.action);
    // On a step, a steep face or the side of a ramp, an NPC is between the heights of the ground under its feet.
    let feet = [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y];
    let has_footing =
        feet.into_iter().filter_map(height_over).any(|it| it * height_m.signum() <= OFF_GROUND_M);
    let side = if height_m > 0.0 { "above" } else { "below" };
    (!has_footing).then(|| format!("is {:.1} m {side} the ground in `{action}`", height_m.abs()))
}

pub fn stacked(scene: &Scene, track: &Track) -> Option<String> {
    let has_settled = |it: &Track| {
        scene.archetype(it).keeps_apart && scene.seconds_since(it.moved_at.max(it.held_at)) >= STACKED_S
    };
    if !scene.is_whole_second() || !has_settled(track) {
        return None;
    }
    let apart_m = |other: &Track| other.npc.ground().distance(track.npc.ground());
    let other = scene.find_neighbour(track, 0.0, |other| {
        apart_m(other)
            < STACKED_FRACTION * (scene.archetype(track).radius_m + scene.archetype(other).radius_m)
            && (other.npc.position.z - track.npc.position.z).abs() < FLOOR_M
            && has_settled(other)
    })?;
    if [track, other].into_iter().all(|it| is_wedged(scene, it)) {
        return None;
    }
    let (name, action) = (&scene.archetype(other).name, track.npc.action);
    Some(format!(
        "stood for {STACKED_S} s in `{action}` only {:.2} m from another NPC, the {name}",
        apart_m(other)
    ))
}

/// Finds an NPC that has walked into a body that blocks it. A body that has come at the NPC is no fault of the NPC's.
pub fn through_body(scene: &Scene, track: &Track) -> Option<String> {
    let (npc, archetype) = (&track.npc, scene.archetype(track));
    if !track.has_moved() || !has_only_walked(scene, track) {
        return None;
    }
    let has_entered = |trail: &Trail, radius_m: f32| {
        let (start, centre, bodies_m) = (trail[0], trail[trail.len() - 1], archetype.radius_m + radius_m);
        let towards = (centre - track.before.position).truncate();
        centre.truncate().distance(npc.ground()) < INSIDE_FRACTION * bodies_m
            && (centre.z - npc.position.z).abs() < SAME_HEIGHT_M
            && towards.dot(npc.ground() - track.before.ground()) > 0.0
            && start.truncate().distance(track.trail[0].truncate()) > bodies_m - ROUNDING_M
    };
    let has_stood = |body: &Body| body.trail.iter().all(|&it| it == body.position());
    if scene.blocking_players(track).any(|body| has_stood(&body) && has_entered(body.trail, body.radius_m)) {
        return Some(format!("walked into a player in `{}`, though one of the two is solid", npc.action));
    }
    let archetypes = &scene.world.rules.archetypes;
    archetypes.iter().any(|it| it.is_solid).then_some(())?;
    let other = scene.find_neighbour(track, 0.0, |other| {
        (archetype.is_solid || scene.archetype(other).is_solid)
            && has_only_walked(scene, other)
            && has_entered(&other.trail, scene.archetype(other).radius_m)
    })?;
    let name = &scene.archetype(other).name;
    Some(format!("walked into another NPC, the {name}, in `{}`, though one of the two is solid", npc.action))
}

/// Whether the NPC has neither appeared, jumped, been thrown, leapt nor been on a link for as long as its trail.
fn has_only_walked(scene: &Scene, track: &Track) -> bool {
    let step_m = track.npc.top_m_per_s * scene.tick_s() + ROUNDING_M;
    let mut steps = track.trail.iter().zip(track.trail.iter().skip(1));
    track.trail.len() as u64 == scene.lag_ticks()
        && [&track.npc, &track.before].iter().all(|it| it.link.is_none() && !it.is_dashing && !it.is_thrown)
        && steps.all(|(from, to)| from.truncate().distance(to.truncate()) <= step_m)
}

/// Whether an obstacle or a solid body is near, and no short straight step leads to free ground without passing through a solid body.
fn is_wedged(scene: &Scene, track: &Track) -> bool {
    let (from, is_solid) = (track.npc.ground(), |it: &Track| scene.archetype(it).is_solid);
    let is_taken = |point: Vec2, only_solid: bool| {
        let covers = |other: &Track| {
            (is_solid(other) || !only_solid)
                && other.npc.ground().distance(point)
                    < scene.archetype(track).radius_m + scene.archetype(other).radius_m
        };
        scene.find_neighbour(track, ROOM_M, covers).is_some()
    };
    let leads_to_room = |turn: u8| {
        let end = from + Vec2::from_angle(f32::from(turn) * FRAC_PI_8) * ROOM_M;
        let end = scene.walker(track).walk_towards(track.npc.place, end).truncate();
        let points = (1..=12_u8).map(|step| from.lerp(end, f32::from(step) / 12.0));
        points.take_while(|&point| !is_taken(point, true)).any(|point| !is_taken(point, false))
    };
    let is_by_obstacle = !scene.terrain.obstacles_in(Rect::around(from, ROOM_M)).is_empty();
    (is_by_obstacle || scene.find_neighbour(track, ROOM_M, is_solid).is_some()) && !(0..16).any(leads_to_room)
}

pub fn too_fast(scene: &Scene, track: &Track) -> Option<String> {
    let (npc, before, archetype) = (&track.npc, &track.before, scene.archetype(track));
    // Nothing cuts the crossing of a link short.
    let links = || npc.link.into_iter().chain(before.link);
    let is_pinned = npc.is_pinned && before.is_pinned && links().next().is_none();
    let own_m_per_s = if is_pinned { 0.0 } else { npc.top_m_per_s.max(before.top_m_per_s) };
    let abilities = if npc.is_dashing || before.is_dashing { &archetype.abilities[..] } else { &[] };
    let dashes = abilities.iter().filter_map(|ability| ability.shaped?.dash);
    let dash_speeds = dashes.map(|(Dash::Charge(speed) | Dash::Leap(speed))| speed.metres_per_second());
    // A push may have removed the link, and its speed is then unknown.
    let link_speeds = links().filter_map(|link| match scene.world.rules.maps[0].links.get(link as usize) {
        Some(link) => Some(link.speed?.metres_per_second()),
        None => Some(f32::INFINITY),
    });
    let top_m_per_s = dash_speeds.chain(link_speeds).fold(own_m_per_s, f32::max);
    let moved_m = npc.ground().distance(before.ground());
    if !track.has_moved() || npc.is_thrown || before.is_thrown {
        None
    } else if moved_m > top_m_per_s * scene.tick_s() * (1 + npc.lead_ticks) as f32 + ROUNDING_M {
        (!may_teleport(scene, track)).then(|| {
            format!(
                "jumped {moved_m:.1} m in one tick in `{}`, with a top speed of {top_m_per_s} m/s",
                before.action
            )
        })
    } else {
        // A small excess is lost in the rounding of one tick, but shows in the speed that clients are sent.
        let is_steady = npc.m_per_s == before.m_per_s && moved_m > top_m_per_s * scene.tick_s();
        (is_steady && npc.m_per_s > top_m_per_s + SPEED_ROUNDING_M_PER_S && !may_teleport(scene, track))
            .then(|| format!("moved at {} m/s, with a top speed of {top_m_per_s} m/s", npc.m_per_s))
    }
}

/// Whether the rules put this NPC somewhere else: a pet by its owner, a straggler by its leader, an NPC that cannot
/// walk on its post, an NPC clear of a door or an obstacle on top of it, or an NPC clear of the pit over which its leap was cut
/// short.
fn may_teleport(scene: &Scene, track: &Track) -> bool {
    let (npc, from) = (&track.npc, track.before.place);
    let from_leader_m = from.distance(npc.leader).max(from.distance(track.before.leader));
    let clearance_m = scene.archetype(track).radius_m + track.before.m_per_s * scene.tick_s() + ROUNDING_M;
    npc.owner.is_some()
        || track.before.is_dashing && !scene.walker(track).can_walk(from, npc.place)
        || from_leader_m > scene.world.rules.reach_m - REACH_SLACK_M
        || !scene.is_mobile(track) && npc.place.distance(npc.home) <= npc.offset_m + AT_POST_M
        || !scene.walls.is_settled(scene.now) && scene.walls.is_by_change(from, clearance_m)
}
