//! Finds shaped attacks that disagree with their telegraphs: a hit on a player who is clearly outside, and no hit on a
//! player who is clearly inside.

use std::collections::BTreeMap;

use throng_sim::{Ability, Archetype, EntityRef};
use throng_spatial::{AimedShape, PlayerId, Telegraph, Tick, Vec3};

use super::scene::{Body, Scene, Track};

/// A body whose edge is this far from a shape is clearly outside.
const OUTSIDE_M: f32 = 0.5;
/// A player with this much room beside the line from the shape's origin is clearly not behind a wall.
const CLEARANCE_M: f32 = 0.3;
/// A player this far above the shape's floor may be out of reach.
const ABOVE_FLOOR_M: f32 = 0.5;
/// NPCs strike only players who can be shown the attacker. This fraction of the view is clearly near enough.
const VIEW_FRACTION: f32 = 0.7;

/// The telegraphs of an ability that may have hit at this tick.
pub fn telegraphs_of<'a>(
    scene: &Scene,
    track: &'a Track,
    ability: &Ability,
) -> impl Iterator<Item = &'a Telegraph> + use<'a> {
    let (action, now) = (action_of(scene.archetype(track), ability), scene.now);
    let recent = track.telegraphs.iter().map(|(telegraph, _)| telegraph);
    recent.filter(move |telegraph| telegraph.action == action && telegraph.lands_at <= now)
}

fn action_of(archetype: &Archetype, ability: &Ability) -> u16 {
    ability.animation.unwrap_or(archetype.attack_animation)
}

/// Checks a hit by `ability` on `player`.
pub fn hit_outside(scene: &Scene, track: &Track, ability: &Ability, player: PlayerId) -> Option<String> {
    let (body, name) = (scene.body(EntityRef::Player(player))?, &ability.name);
    // With no wind-up there is nothing to show, and a new track lacks what was shown before.
    if ability.shaped.is_none()
        || ability.windup_ticks == 0
        || scene.now.since(track.began_at) <= scene.lag_ticks()
    {
        return None;
    }
    let distances = telegraphs_of(scene, track, ability).flat_map(|telegraph| {
        body.trail.iter().map(|position| telegraph.area.distance_m(position.truncate()))
    });
    match distances.reduce(f32::min).map(|distance_m| distance_m - body.radius_m) {
        None => Some(format!("hit a player with `{name}` while no telegraph said so")),
        Some(gap_m) => (gap_m > OUTSIDE_M)
            .then(|| format!("hit a player with `{name}` who was {gap_m:.1} m outside its telegraph")),
    }
}

/// Finds players who stay inside a shape and are not hit.
#[derive(Default)]
pub struct MissMonitor {
    /// Since when each player has been clearly inside the telegraph that starts at the given tick.
    inside_since: BTreeMap<(Tick, PlayerId), Tick>,
    /// The last hit on each player, by the action of the ability.
    hit_at: BTreeMap<(u16, PlayerId), Tick>,
    /// Each landing on a player who was inside, with the tick at which the landing was reported.
    landings: Vec<(Telegraph, PlayerId, Tick)>,
}

impl MissMonitor {
    pub fn record_hit(&mut self, scene: &Scene, track: &Track, ability: &Ability, player: PlayerId) {
        self.hit_at.insert((action_of(scene.archetype(track), ability), player), scene.now);
    }

    pub fn record_landing(&mut self, scene: &Scene, track: &Track, ability: &Ability) {
        let Some(&landed) = telegraphs_of(scene, track, ability).max_by_key(|it| it.starts_at) else {
            return;
        };
        for (&(starts_at, player), since) in &self.inside_since {
            // A cast with no wind-up has no telegraph of its own, so `landed` may be an older pool.
            if starts_at == landed.starts_at && ability.windup_ticks > 0 && landed.lands_at.since(*since) > 0
            {
                self.landings.push((landed, player, scene.now));
            }
        }
    }

    pub fn check(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let (now, lag_ticks, before) = (scene.now, scene.lag_ticks(), std::mem::take(&mut self.inside_since));
        for (telegraph, _) in track.telegraphs.iter().filter(|(it, _)| !it.is_helpful) {
            for (player, body) in scene.enemy_players(track) {
                let key = (telegraph.starts_at, player);
                if is_clearly_inside(scene, track, &telegraph.area, body) {
                    self.inside_since.insert(key, before.get(&key).copied().unwrap_or(now));
                }
            }
        }
        let hit_at = |action, player| self.hit_at.get(&(action, player)).copied().unwrap_or_default();
        let name = |telegraph: &Telegraph| &scene.world.action_names[usize::from(telegraph.action)];
        let is_due = |&mut (.., at): &mut (Telegraph, PlayerId, Tick)| now.since(at) > lag_ticks;
        let due: Vec<_> = self.landings.extract_if(.., is_due).collect();
        if let Some((missed, ..)) =
            due.iter().find(|(it, player, _)| hit_at(it.action, *player) < it.lands_at)
        {
            return Some(format!("landed `{}` and did not hit a player inside its telegraph", name(missed)));
        }
        let archetype = scene.archetype(track);
        self.inside_since.iter().find_map(|(&(starts_at, player), &since)| {
            let pool = track.npc.telegraphs.iter().find(|it| it.starts_at == starts_at)?;
            let abilities = archetype.abilities.iter().filter(|it| action_of(archetype, it) == pool.action);
            let linger = abilities.filter_map(|it| it.shaped?.linger).max_by_key(|it| it.every_ticks)?;
            // A charge's telegraph lands before the charge is over.
            let lingers_from = Tick(pool.ends_at.0.saturating_sub(linger.ticks.into())).max(pool.lands_at);
            let unhurt_ticks = now.since(since.max(lingers_from).max(hit_at(pool.action, player)));
            (unhurt_ticks > u64::from(linger.every_ticks) + lag_ticks)
                .then(|| format!("did not hit a player who stood in its lingering `{}`", name(pool)))
        })
    }
}

/// Whether every recent position of the body has its centre inside the shape, on the shape's floor and in the open.
fn is_clearly_inside(scene: &Scene, track: &Track, area: &AimedShape, body: Body) -> bool {
    let (terrain, origin, position) = (scene.terrain, area.origin, body.position());
    let above_ground_m = |point: Vec3| point.z - terrain.floor_m(point);
    body.trail.iter().all(|it| {
        area.distance_m(it.truncate()) == 0.0
            && it.distance(origin) <= area.shape.extent_m()
            && (above_ground_m(*it) - above_ground_m(origin)).abs() <= ABOVE_FLOOR_M
            && terrain.walker(CLEARANCE_M).can_walk(origin, *it)
            && scene.sees_between(origin, *it)
    }) && scene.walls.is_settled(scene.now)
        && position.distance(track.npc.position) <= VIEW_FRACTION * scene.world.rules.view_m
        && scene
            .archetype(track)
            .sight_height_m
            .is_none_or(|limit_m| (position.z - track.npc.position.z).abs() + ABOVE_FLOOR_M <= limit_m)
}
