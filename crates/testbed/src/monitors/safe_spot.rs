//! Finds NPCs that a player kills from a place where they could never strike back.

use throng_sim::EntityRef;
use throng_spatial::{Engine, PlayerId, Tick, Vec3};

use super::scene::{Body, Scene, Track};
use crate::walls::{as_place, describe_point};

/// A kill that is quicker than this is an ambush, and needs no safe spot.
const SIEGE_S: f32 = 2.0;
/// A path this many times as long as the leash is no way to the attacker.
const LEASHES: f32 = 4.0;
/// Added to an attack's range, so that a place at the very edge of the range never counts as safe.
const RANGE_SLACK_M: f32 = 1.5;
/// Looking farther than this for a place to strike from would be slow. An NPC with such a range can reach anyone.
const MAX_RANGE_M: f32 = 64.0;

#[derive(Default)]
pub struct SafeSpotMonitor {
    /// The first of the hits in a row that came from safe spots.
    besieged_since: Option<Tick>,
    /// Whether the NPC has gone after anyone in this fight. An NPC that only flees is fair game from anywhere.
    has_chased: bool,
}

impl SafeSpotMonitor {
    pub fn update(&mut self, scene: &Scene, track: &Track) {
        let npc = &track.npc;
        self.has_chased =
            npc.is_engaged && (self.has_chased || ["chase", "find_line_of_fire"].contains(&npc.action));
        if !npc.is_engaged
            || npc.is_protected
            || track.landed_at == scene.now
            || !scene.walls.is_settled(scene.now)
        {
            self.besieged_since = None;
        } else if let Some((player, _)) = track.hit.filter(|&(_, at)| at == scene.now) {
            self.besieged_since =
                is_group_helpless(scene, track, player).then(|| self.besieged_since.unwrap_or(scene.now));
        }
    }

    pub fn check_death(&self, scene: &Scene, track: &Track, killer: PlayerId) -> Option<String> {
        let seconds = scene.seconds_since(self.besieged_since?);
        let place = scene.body(EntityRef::Player(killer))?.position();
        (self.has_chased
            && seconds >= SIEGE_S
            && scene.archetype(track).leash.resets
            && scene.is_mobile(track)
            && !track.npc.is_ordered
            && is_group_helpless(scene, track, killer))
        .then(|| {
            let place = match (scene.world.rules.engine, place.to_array()) {
                (Engine::Native, [x, y, z]) => format!("[{x:.1}, {y:.1}, {z:.0}]"),
                (engine, _) => describe_point(engine, place),
            };
            format!("was shot dead over {seconds:.0} s from {place}, where it could not get at the player")
        })
    }
}

/// A group that has a real fight on its hands can lose members to an archer on a ledge.
fn is_group_helpless(scene: &Scene, track: &Track, player: PlayerId) -> bool {
    let is_helpless = |it: &Track| {
        // A hit lands before the tick, and may itself turn an ally from its other fight.
        let before = it.before.target.filter(|_| it.npc.id != track.npc.id);
        let mut targets = before.into_iter().chain(it.npc.target);
        targets.all(|target| target.player() == Some(player)) && is_safe(scene, it, player)
    };
    is_helpless(track) && scene.allies(track).filter(|ally| ally.npc.is_engaged).all(is_helpless)
}

/// Whether the NPC has no way to strike the player, at any of the player's recent positions.
fn is_safe(scene: &Scene, track: &Track, player: PlayerId) -> bool {
    let Some(body) = scene.body(EntityRef::Player(player)).filter(|body| body.is_present) else {
        return false;
    };
    [0, body.trail.len() - 1].into_iter().all(|index| !can_get_at(scene, track, body, index))
}

/// Whether the NPC can walk, or break its way, to within range of the position at `index` in the body's trail.
fn can_get_at(scene: &Scene, track: &Track, body: Body, index: usize) -> bool {
    let (archetype, terrain, from, to) =
        (scene.archetype(track), scene.terrain, track.npc.place, body.trail[index]);
    let hostile = archetype.abilities.iter().filter(|ability| ability.selector.is_hostile());
    let Some(range_m) = hostile.map(|ability| ability.range_m).reduce(f32::max) else { return true };
    let reach_m = range_m + archetype.radius_m + body.radius_m + RANGE_SLACK_M;
    let is_level = terrain.level().is_some();
    let is_in_reach =
        track.npc.position.distance(to) <= reach_m && (!is_level || scene.sees_between(from, to));
    if reach_m > MAX_RANGE_M || is_in_reach {
        return true;
    }
    // On a level, distances to places count heights already.
    let (place, above_ground_m) = (as_place(terrain, to), |point: Vec3| point.z - terrain.floor_m(point));
    let height_m =
        if is_level { 0.0 } else { (above_ground_m(to) - above_ground_m(track.npc.position)).abs() };
    if height_m > reach_m {
        return false;
    }
    let (within_m, walker) = ((reach_m.powi(2) - height_m.powi(2)).sqrt(), scene.breaching_walker(track));
    walker.walk_towards(from, place.truncate()).distance(place) <= within_m
        || walker.nearest_reachable(from, place, within_m).is_some_and(|spot| {
            // The nearest spot may be over a far bridge while the NPC's own bank would do, so a long range is excused.
            let is_far =
                |path_m: f32| path_m > LEASHES * archetype.leash_m && range_m < from.distance(place) / 2.0;
            !scene.path_m(track, spot).is_some_and(is_far)
        })
}
