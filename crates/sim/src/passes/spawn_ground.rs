//! Finds free ground for a directed group: in the ring round its player, where nobody sees it appear, or in its area.

use throng_spatial::{Area, Rect, Vec2, Vec3};

use crate::defs::archetype::Archetype;
use crate::defs::spawn_plan::Ring;
use crate::passes::onlookers::Onlookers;
use crate::rng::{Rng, RngStream};
use crate::store::population::{GroupKey, Population};
use crate::think::context::Env;
use crate::think::locomotion::ESCAPE_M;

/// How many points of the ring one review tries.
const TRIES: usize = 24;
/// How many points one review tries for a group in an area. Each may lie this many times as far from the first as the last
/// could, so that a wave of any size fits round a point.
const AREA_TRIES: usize = 64;
const AREA_GROWTH: f32 = 1.1;
/// A member whose place in the formation is in sight tries these fractions of its offset, in order.
const OFFSET_SHARES: [f32; 4] = [1.0, 0.5, 0.25, 0.0];
/// An NPC can get to a player if it can get this near, since the player may stand where the NPC does not fit.
const BESIDE_PLAYER_M: f32 = 2.0;
/// The same for a player on a ledge, such as the top of a crate.
const BESIDE_LEDGE_M: f32 = 8.0;
/// Two groups' homes are at least this far apart, besides their bodies.
const GAP_M: f32 = 0.5;

/// What one group needs ground for.
pub struct RingRequest<'a> {
    pub key: GroupKey,
    pub ring: Ring,
    /// The spawner's area.
    pub area: Area,
    /// The player's place.
    pub centre: Vec3,
    pub floor_m: f32,
    /// The archetype of each member that is to appear.
    pub archetypes: &'a [&'a Archetype],
}

/// The searches of one tick.
#[derive(Default)]
pub struct GroundSearch {
    /// The homes found so far, each with its leader's radius. The index does not have those NPCs yet.
    taken: Vec<(Vec3, f32)>,
    /// How many places have been tested for sight.
    pub tests: usize,
}

impl GroundSearch {
    /// A home, and a place for each member. The group's present home is tried first, as a neighbour may have chosen it.
    pub fn in_ring(
        &mut self,
        env: &Env,
        population: &mut Population,
        onlookers: &Onlookers,
        request: &RingRequest,
    ) -> Option<(Vec3, Vec<Vec3>)> {
        let RingRequest { key, ring, area, centre, archetypes, .. } = *request;
        let (group, members) = population.group(key);
        let offsets: Vec<Vec2> = members.iter().map(|npc| npc.offset).collect();
        let (chosen, mut rng) =
            (group.home.to().truncate(), Rng::new(env.rules.seed, group.id, env.now, RngStream::Ground));
        let is_in_ring = (ring.min_m..=ring.max_m).contains(&chosen.distance(centre.truncate()));
        let drawn = std::iter::repeat_with(|| {
            let direction = rng.in_circle(1.0).normalize_or(Vec2::X);
            centre.truncate() + direction * (ring.min_m + (ring.max_m - ring.min_m) * rng.in_square().x)
        });
        let points = is_in_ring.then_some(chosen).into_iter().chain(drawn).take(TRIES);
        let walker = env.nav.walker(archetypes[0]);
        for home in points.filter(|&at| area.rect.contains(at)).filter_map(|at| walker.place_in(area, at)) {
            if walker.is_on_ledge(home)
                || !self.is_hidden(env, onlookers, request, home, archetypes[0])
                || self.is_taken(env, population, home, archetypes[0].radius_m)
                || !archetypes
                    .chunk_by(|a, b| std::ptr::eq(*a, *b))
                    .all(|same| can_get_to(env, same[0], home, centre))
            {
                continue;
            }
            let places = archetypes.iter().zip(&offsets).map(|(&archetype, &offset)| {
                let walker = env.nav.walker(archetype);
                let mut places = OFFSET_SHARES.iter().map(|share| {
                    walker.walk_towards(home, env.nav.bounds().clamp(home.truncate() + offset * *share))
                });
                places.find(|&place| {
                    walker.is_free(place)
                        && (place == home || self.is_hidden(env, onlookers, request, place, archetype))
                })
            });
            if let Some(places) = places.collect() {
                self.taken.push((home, archetypes[0].radius_m));
                return Some((home, places));
            }
        }
        None
    }

    /// The group's present home, or else free ground near it that can be reached from there. The director chose the home
    /// without knowing this region's obstacles and bodies.
    pub fn in_area(
        &mut self,
        env: &Env,
        population: &mut Population,
        key: GroupKey,
        archetype: &Archetype,
    ) -> Option<Vec3> {
        let (group, walker) = (population.group(key).0, env.nav.walker(archetype));
        let chosen = env.nav.place_of(group.home.to());
        let first = walker.nearest_free(chosen, ESCAPE_M).unwrap_or(chosen);
        let mut rng = Rng::new(env.rules.seed, group.id, env.now, RngStream::Ground);
        let distances_m =
            std::iter::successors(Some(GAP_M + archetype.radius_m), |it| Some(it * AREA_GROWTH));
        let points = distances_m.take(AREA_TRIES).map(|it| first + rng.in_circle(it).extend(0.0));
        let around = points
            .filter(|point| {
                env.territory.contains(point.truncate()) && env.nav.bounds().contains(point.truncate())
            })
            .filter_map(|point| walker.nearest_floor(point));
        let home = std::iter::once(first).chain(around).find(|&place| {
            !self.is_taken(env, population, place, archetype.radius_m)
                && (place == first || walker.can_reach(first, place))
        })?;
        self.taken.push((home, archetype.radius_m));
        Some(home)
    }

    /// Whether no player sees the place, or is nearer to it than the ring allows.
    fn is_hidden(
        &mut self,
        env: &Env,
        onlookers: &Onlookers,
        request: &RingRequest,
        place: Vec3,
        archetype: &Archetype,
    ) -> bool {
        self.tests += 1;
        !onlookers.is_any_within(place.truncate(), request.ring.min_m - GAP_M)
            && !onlookers.can_see(env.nav.raised(place, request.floor_m), archetype.radius_m)
    }

    fn is_taken(&self, env: &Env, population: &mut Population, home: Vec3, radius_m: f32) -> bool {
        let near =
            population.query(env.now, Rect::around(home.truncate(), radius_m + env.widest_radius_m + GAP_M));
        let living = near.into_iter().map(|slot| &population.npcs[slot]).filter(|npc| npc.is_alive());
        let bodies = living
            .map(|npc| (env.nav.place_of(npc.motion.position(env.now)), npc.archetype(&env.rules).radius_m));
        bodies
            .chain(self.taken.iter().copied())
            .any(|(other, other_m)| other.distance(home) < radius_m + other_m + GAP_M)
    }
}

/// Whether an NPC could get from `home` to a player at `place`, if need be by breaching.
fn can_get_to(env: &Env, archetype: &Archetype, home: Vec3, place: Vec3) -> bool {
    let walker = env.nav.walker(archetype).with_breach(archetype.breach_m_per_health());
    match walker.nearest_free(place, archetype.radius_m + BESIDE_PLAYER_M) {
        Some(goal) if !walker.is_on_ledge(goal) => walker.can_reach(home, goal),
        _ => walker.nearest_reachable(home, place, BESIDE_LEDGE_M).is_some(),
    }
}
