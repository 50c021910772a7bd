//! Generates random worlds for playtesting Throng itself.
//!
//! A generated world uses the standard library as a careful designer would, so any finding in it is Throng's fault.

mod archetypes;
mod map;

use throng_spatial::Vec2;
use throng_terrain::Terrain;
use throng_world::{Files, World};

use self::archetypes::{Kind, Role};
use super::script::point;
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
    let mut text = format!("name: generated-{seed}\nseed: {seed}\n{}", map::generate(rng));
    let empty = World::compile(&Files::from_texts([("world.yaml".to_owned(), text.clone())]))?;
    let mut places = Places { terrain: &empty.rules.maps[0].terrain, taken: Vec::new() };
    let kinds = archetypes::generate(rng, &mut text);

    let (mut routes, mut spawners) = (String::new(), String::new());
    for kind in kinds.iter().filter(|kind| kind.role != Role::NotSpawned) {
        for _ in 0..if kind.role == Role::Pack { 1 + rng.below(2) } else { 1 } {
            let Some(home) = places.take(rng, None) else { break };
            let route =
                (kind.role == Role::Pack && rng.chance(0.35)).then(|| places.route(rng, home)).flatten();
            let place = match route {
                Some(route) => {
                    let name = format!("road_{}", routes.lines().count() + 1);
                    routes += &format!("  {name}: {{ {route} }}\n");
                    format!("route: {name}, groups: {}", 1 + rng.below(2))
                }
                None => format!("area: {}", point(home)),
            };
            spawners += &format!("  - {{ {}, {place}{} }}\n", who(rng, kind, &kinds), layout(rng, kind.role));
        }
    }
    for (key, entries) in
        [("routes", routes), ("spawners", spawners)].into_iter().filter(|(_, it)| !it.is_empty())
    {
        text += &format!("\n{key}:\n{entries}");
    }
    Ok(text)
}

/// A spawner's `archetype`, or a `pool` of two of one faction.
fn who(rng: &mut Rng, kind: &Kind, kinds: &[Kind]) -> String {
    let is_ally =
        |other: &&Kind| other.name != kind.name && other.role == kind.role && other.faction == kind.faction;
    match kinds.iter().find(is_ally).filter(|_| kind.role == Role::Pack && rng.chance(0.3)) {
        Some(other) => format!("pool: {{ {}: 2, {}: 1 }}", kind.name, other.name),
        None => format!("archetype: {}", kind.name),
    }
}

fn layout(rng: &mut Rng, role: Role) -> String {
    let respawn = format!(", respawn: {}s", 10 + rng.below(30));
    if role != Role::Pack {
        return respawn;
    }
    let size = 1 + rng.below(6);
    let formation = ["scatter", "scatter", "line", "column", "wedge", "ring"][rng.below(6) as usize];
    format!(", size: {size}, spread: {}m, formation: {formation}{respawn}", 2 * size + 2 + rng.below(4))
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

    /// The keys of a route that starts at `start`.
    fn route(&mut self, rng: &mut Rng, start: Vec2) -> Option<String> {
        let mut waypoints = vec![point(start)];
        for _ in 0..=rng.below(3) {
            waypoints.push(point(self.take(rng, Some(start))?));
        }
        let shape = if waypoints.len() == 2 || rng.chance(0.5) { "there_and_back" } else { "loop" };
        Some(format!("waypoints: [{}], shape: {shape}, pause: {}s", waypoints.join(", "), rng.below(4)))
    }
}
