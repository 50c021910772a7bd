//! Where the groups of a spawner first appear, and what they are made of.

use throng_spatial::{NpcId, Tick, Vec2};

use crate::defs::route::Route;
use crate::defs::rules::Rules;
use crate::defs::spawner::{Placement, Spawner};
use crate::rng::{Rng, RngStream};

/// How many points in a spawner's area are tried for a home, before the nearest free ground is used.
const HOME_TRIES: usize = 32;
/// How far outside its spawner's area a home may lie, if the area has no room.
const HOME_SLACK_M: f32 = 4.0;

/// Where one group first appears. It depends on the world alone, so every node agrees on it.
#[derive(Clone, Copy, Debug)]
pub struct SpawnPoint {
    pub home: Vec2,
    /// An index into [`Rules::maps`].
    pub map: u16,
    pub(crate) spawner: u32,
    pub(crate) number: u32,
    pub(crate) waypoint: u32,
}

impl Spawner {
    /// The archetype of a member's next life.
    pub(crate) fn draw_archetype(&self, member: usize, rng: &mut Rng) -> u16 {
        let pool = &self.options.pool;
        let mut sample = rng.below(pool.iter().map(|&(_, weight)| u64::from(weight)).sum::<u64>().max(1));
        let drawn = pool
            .iter()
            .find(|&&(_, weight)| sample.checked_sub(weight.into()).map(|left| sample = left).is_none());
        drawn.map_or(self.roster_archetype(member), |&(archetype, _)| archetype)
    }
}

impl Rules {
    pub fn spawn_points(&self) -> impl Iterator<Item = SpawnPoint> {
        self.spawn_points_on(|_| true)
    }

    /// The spawn points on the maps whose indexes `is_wanted` accepts.
    pub fn spawn_points_on(&self, is_wanted: impl Fn(u16) -> bool) -> impl Iterator<Item = SpawnPoint> {
        let spawners = (0..).zip(&self.spawners).filter(move |(_, spawner)| is_wanted(spawner.map));
        spawners
            .flat_map(|(index, spawner)| (0..spawner.groups).map(move |number| (index, number)))
            .map(|group| self.spawn_point(group))
    }

    /// The spawn point of a group, given as its spawner's index and its number.
    pub fn spawn_point(&self, (index, number): (u32, u32)) -> SpawnPoint {
        let spawner = &self.spawners[index as usize];
        let mut rng = Rng::new(self.seed, spawner.first_id, Tick(number.into()), RngStream::Home);
        let (home, waypoint) = self.draw_home(spawner, &mut rng, number);
        SpawnPoint { home, map: spawner.map, spawner: index, number, waypoint }
    }

    /// The id under which its spawner lists the group of a spawn point.
    pub fn group_id(&self, point: &SpawnPoint) -> NpcId {
        self.spawners[point.spawner as usize].group_id(point.number)
    }

    /// A home on free ground for one of a spawner's groups, and on a route the waypoint after it.
    pub(crate) fn draw_home(&self, spawner: &Spawner, rng: &mut Rng, number: u32) -> (Vec2, u32) {
        let terrain = &self.maps[usize::from(spawner.map)].terrain;
        let radii = spawner.archetypes().map(|index| self.archetypes[usize::from(index)].radius_m);
        let radius_m = radii.fold(0.0, f32::max);
        let (home, waypoint, within_m) = match spawner.placement {
            Placement::Area(area) => {
                let mut tries = std::iter::repeat_with(|| area.min + area.size() * rng.in_square());
                let free = tries.by_ref().take(HOME_TRIES).find(|&home| terrain.is_free(home, radius_m));
                (free.or_else(|| tries.next()).unwrap_or(area.min), 0, area.size().length())
            }
            Placement::Route(route) => {
                let (home, waypoint) = along(&self.routes[route], number as f32 / spawner.groups as f32);
                (home, waypoint, 0.0)
            }
        };
        let home = terrain.bounds().clamp(home);
        (terrain.nearest_free(home, radius_m, within_m + radius_m + HOME_SLACK_M).unwrap_or(home), waypoint)
    }
}

/// The point at fraction `share` of a route's length, and the waypoint after it.
fn along(route: &Route, share: f32) -> (Vec2, u32) {
    let points = &route.waypoints;
    let legs = || (0..points.len()).map(|from| (points[from], (from + 1) % points.len()));
    let mut left_m = share * legs().map(|(from, to)| from.distance(points[to])).sum::<f32>();
    for (from, to) in legs() {
        let length_m = from.distance(points[to]);
        if left_m < length_m {
            return (from.lerp(points[to], left_m / length_m), to as u32);
        }
        left_m -= length_m;
    }
    (points[0], 1)
}
