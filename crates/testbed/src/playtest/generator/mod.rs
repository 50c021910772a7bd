//! Generates random worlds for playtesting Throng itself.
//!
//! A generated world uses the standard library as a careful designer would, so any finding in it is Throng's fault.

mod archetypes;
mod map;
mod planned_spawners;
mod town;

use throng_spatial::Vec2;
use throng_terrain::Terrain;
use throng_world::{Files, World};

use self::archetypes::{Kind, Role};
use crate::rng::Rng;

/// No two spawners' centres, and no two waypoints, are nearer than this.
const APART_M: f32 = 12.0;
/// The free ground round a spawner's centre or a waypoint, which the widest boss fits in.
const CLEARANCE_M: f32 = 3.0;
const PLACE_TRIES: usize = 200;

/// The text of the `world.yaml` that `seed` stands for.
pub fn generate_world(seed: u64) -> anyhow::Result<String> {
    // A playtest of this world uses the same small numbers as its seeds.
    let rng = &mut Rng(!seed);
    // Rosters and overrides draw from their own stream, so the rest of a seed's world does not depend on them.
    let details_rng = &mut Rng(!seed ^ 1 << 40);
    let mut text = format!("name: generated-{seed}\nseed: {seed}\n{}", map::generate(rng));
    let empty = World::compile(&Files::from_texts([("world.yaml".to_owned(), text.clone())]))?;
    let mut places = Places { terrain: &empty.rules.maps[0].terrain, taken: Vec::new() };
    let (mut routes, mut spawners) = (town::generate(rng, &mut places, &mut text)?, String::new());
    let kinds = archetypes::generate(rng, &mut Rng(!seed ^ 1 << 45), &mut text);
    for kind in kinds.iter().filter(|kind| kind.role != Role::NotSpawned) {
        for _ in 0..if kind.role == Role::Pack { 1 + rng.below(2) } else { 1 } {
            let Some(home) = places.take(rng, None) else { break };
            let route = (kind.role == Role::Pack && kind.name != "worker" && rng.chance(0.35))
                .then(|| places.route(rng, home))
                .flatten();
            let place = match route {
                Some(route) => {
                    let name = format!("road_{}", routes.lines().count() + 1);
                    routes += &format!("  {name}: {{ {route} }}\n");
                    format!("route: {name}, groups: {}", 1 + rng.below(2))
                }
                None => format!("area: {}", point(home)),
            };
            let (who, (size, layout)) = (who(rng, kind, &kinds), layout(rng, kind.role));
            let (who, size) = match size.and_then(|size| roster(details_rng, kind, &kinds, size)) {
                Some(roster) => (roster, String::new()),
                None => (who, size.map(|size| format!(", size: {size}")).unwrap_or_default()),
            };
            spawners +=
                &format!("  - {{ {who}, {place}{size}{layout}{} }}\n", overrides(details_rng, kind.role));
        }
    }
    spawners += &planned_spawners::generate(&mut Rng(!seed ^ 1 << 47), &mut places, &kinds);
    for (key, entries) in
        [("routes", routes), ("spawners", spawners)].into_iter().filter(|(_, it)| !it.is_empty())
    {
        text += &format!("\n{key}:\n{entries}");
    }
    Ok(text)
}

/// A spawner's `archetype`, or a `pool` of two of one faction.
fn who(rng: &mut Rng, kind: &Kind, kinds: &[Kind]) -> String {
    match ally(kind, kinds).filter(|_| kind.role == Role::Pack && rng.chance(0.3)) {
        Some(other) => format!("pool: {{ {}: 2, {}: 1 }}", kind.name, other.name),
        None => format!("archetype: {}", kind.name),
    }
}

fn ally<'k>(kind: &Kind, kinds: &'k [Kind]) -> Option<&'k Kind> {
    kinds
        .iter()
        .find(|other| other.name != kind.name && other.role == kind.role && other.faction == kind.faction)
}

/// Sometimes, the `members` of a pack of `size` that an ally leads.
fn roster(rng: &mut Rng, kind: &Kind, kinds: &[Kind], size: u64) -> Option<String> {
    let leader = ally(kind, kinds).filter(|_| size > 1 && rng.chance(0.3))?.name;
    Some(format!("members: [{{ archetype: {leader} }}, {{ archetype: {}, count: {} }}]", kind.name, size - 1))
}

/// Sometimes, a spawner's `overrides`. They stay within the ranges that archetypes are generated with.
fn overrides(rng: &mut Rng, role: Role) -> String {
    let mut keys = Vec::new();
    if rng.chance(0.2) {
        keys.push(format!("health: {}", 40 + 20 * rng.below(20)));
    }
    if role == Role::Pack && rng.chance(0.2) {
        keys.push(["run: 4m/s", "run: 7m/s", "radius: 0.7m", "help: 12m"][rng.below(4) as usize].to_owned());
    }
    if keys.is_empty() { String::new() } else { format!(", overrides: {{ {} }}", keys.join(", ")) }
}

/// A pack's size, and the spawner's keys that follow the size.
fn layout(rng: &mut Rng, role: Role) -> (Option<u64>, String) {
    let respawn = format!(", respawn: {}s", 10 + rng.below(30));
    if role != Role::Pack {
        return (None, respawn);
    }
    let size = 1 + rng.below(6);
    let formation = ["scatter", "scatter", "line", "column", "wedge", "ring"][rng.below(6) as usize];
    (Some(size), format!(", spread: {}m, formation: {formation}{respawn}", 2 * size + 2 + rng.below(4)))
}

fn point(Vec2 { x, y }: Vec2) -> String {
    format!("[{x}, {y}]")
}

/// Hands out places on open ground, well apart.
struct Places<'a> {
    terrain: &'a Terrain,
    taken: Vec<Vec2>,
}

impl Places<'_> {
    fn take(&mut self, rng: &mut Rng, reachable_from: Option<Vec2>) -> Option<Vec2> {
        let mut tries =
            (0..PLACE_TRIES).map(|_| (self.terrain.bounds().max * Vec2::new(rng.unit(), rng.unit())).round());
        let place = tries.find(|&place| {
            self.terrain.is_free(place, CLEARANCE_M)
                && self.taken.iter().all(|other| other.distance(place) >= APART_M)
                && reachable_from
                    .is_none_or(|from| self.terrain.can_reach(from, place, archetypes::MAX_PACK_RADIUS_M))
        })?;
        self.taken.push(place);
        Some(place)
    }

    /// Two to four waypoints, some with an action.
    fn waypoints(&mut self, rng: &mut Rng, start: Vec2) -> Option<Vec<String>> {
        let mut waypoints = vec![point(start)];
        for _ in 0..=rng.below(3) {
            let at = point(self.take(rng, Some(start))?);
            let action =
                format!("pause: {}s, plays: hammer, heading: [0, 1], signal: at_work", 2 + rng.below(8));
            waypoints.push(if rng.chance(0.3) { format!("{{ at: {at}, {action} }}") } else { at });
        }
        Some(waypoints)
    }

    /// The keys of a route that starts at `start`.
    fn route(&mut self, rng: &mut Rng, start: Vec2) -> Option<String> {
        let waypoints = self.waypoints(rng, start)?;
        let shape = if waypoints.len() == 2 || rng.chance(0.5) { "there_and_back" } else { "loop" };
        Some(format!("waypoints: [{}], shape: {shape}, pause: {}s", waypoints.join(", "), rng.below(4)))
    }
}
