//! Finds free ground for a directed group: in the ring round its player, where nobody sees it appear, or in its area.

use throng_spatial::{Area, Rect, Segment, Speed, Vec2, Vec3};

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
/// A member whose place in the formation is in sight or taken tries these fractions of its offset, in order, and then this
/// many points round the group's home.
const OFFSET_SHARES: [f32; 3] = [1.0, 0.5, 0.25];
const HUDDLE_TRIES: usize = 16;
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
    /// The places found so far, each with its NPC's radius. The index does not have those NPCs yet.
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
        let group = population.group(key).0;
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
            if let Some(places) = self.place_members(env, population, onlookers, request, home) {
                self.taken.extend(places.iter().zip(archetypes).map(|(&place, it)| (place, it.radius_m)));
                return Some((home, places));
            }
        }
        None
    }

    /// A hidden place for each member, with room for its body. One that had no room would be moved aside, perhaps into sight.
    fn place_members(
        &mut self,
        env: &Env,
        population: &mut Population,
        onlookers: &Onlookers,
        request: &RingRequest,
        home: Vec3,
    ) -> Option<Vec<Vec3>> {
        let members = population.group(request.key).1;
        let members: Vec<_> = members.iter().map(|npc| (npc.id, npc.offset)).collect();
        let mut places: Vec<Vec3> = Vec::new();
        for (&archetype, (id, offset)) in request.archetypes.iter().zip(members) {
            let (walker, radius_m) = (env.nav.walker(archetype), archetype.radius_m);
            let mut rng = Rng::new(env.rules.seed, id, env.now, RngStream::Ground);
            let huddle_m = (2.0 * radius_m + GAP_M) * (places.len() as f32 + 1.0).sqrt();
            let offsets = OFFSET_SHARES.iter().map(|&share| offset * share);
            let offsets = offsets.chain((0..HUDDLE_TRIES).map(|_| rng.in_circle(huddle_m)));
            let mut tried = offsets
                .map(|offset| walker.walk_towards(home, env.nav.bounds().clamp(home.truncate() + offset)));
            let place = tried.find(|&place| {
                let mut placed = places.iter().zip(request.archetypes);
                walker.is_free(place)
                    && placed.all(|(other, it)| other.distance(place) >= radius_m + it.radius_m)
                    && (place == home
                        || !self.is_taken(env, population, place, radius_m)
                            && self.is_hidden(env, onlookers, request, place, archetype))
            })?;
            places.push(place);
        }
        Some(places)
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
        // The NPC will stand on the rounded position, which at the edge of a hedge may be in sight.
        let feet = Segment::standing(env.nav.raised(place, request.floor_m), Speed(0), env.now).to();
        !onlookers.is_any_within(place.truncate(), request.ring.min_m - GAP_M)
            && !onlookers.can_see(feet, archetype.radius_m)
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
