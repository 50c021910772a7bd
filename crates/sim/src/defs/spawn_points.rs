//! Where the groups of a spawner first appear, and what they are made of.

use throng_spatial::{NpcId, Tick, Vec3};
use throng_terrain::Walker;

use crate::defs::archetype::Archetype;
use crate::defs::route::Route;
use crate::defs::rules::Rules;
use crate::defs::spawn_plan::spare_home;
use crate::defs::spawner::{Placement, Spawner};
use crate::rng::{Rng, RngStream};

/// How many points in a spawner's area are tried for a home, before the nearest free ground is used.
const HOME_TRIES: usize = 32;
/// How far outside its spawner's area a home may lie, if the area has no room.
const HOME_SLACK_M: f32 = 4.0;

/// Where one group first appears. It depends on the world alone, so every node agrees on it.
#[derive(Clone, Copy, Debug)]
pub struct SpawnPoint {
    /// The height is 0, except on a level.
    pub home: Vec3,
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
        let (home, waypoint) = match spawner.is_directed() {
            true => (spare_home(self.maps[usize::from(spawner.map)].terrain.bounds()), 0),
            false => self.first_home(spawner, number),
        };
        SpawnPoint { home, map: spawner.map, spawner: index, number, waypoint }
    }

    /// A home for a group in its spawner's place. It is the group's spawn point, unless the spawner is directed.
    pub fn home_in_place(&self, (index, number): (u32, u32)) -> Vec3 {
        self.first_home(&self.spawners[index as usize], number).0
    }

    fn first_home(&self, spawner: &Spawner, number: u32) -> (Vec3, u32) {
        let mut rng = Rng::new(self.seed, spawner.first_id, Tick(number.into()), RngStream::Home);
        self.draw_home(spawner, &mut rng, number)
    }

    /// The id under which its spawner lists the group of a spawn point.
    pub fn group_id(&self, point: &SpawnPoint) -> NpcId {
        self.spawners[point.spawner as usize].group_id(point.number)
    }

    /// A home on free ground for one of a spawner's groups, and on a route the waypoint after it.
    pub(crate) fn draw_home(&self, spawner: &Spawner, rng: &mut Rng, number: u32) -> (Vec3, u32) {
        let terrain = &self.maps[usize::from(spawner.map)].terrain;
        let walker = self.widest_archetype(spawner).walker(terrain, spawner.map);
        let (home, waypoint, within_m) = match spawner.placement {
            Placement::Area(area) => {
                let mut tries = std::iter::repeat_with(|| area.rect.min + area.rect.size() * rng.in_square());
                let mut places =
                    tries.by_ref().take(HOME_TRIES).filter_map(|at| walker.place_in(area, at)).peekable();
                let first = places.peek().copied();
                let free = places.find(|&place| !walker.is_on_ledge(place)).or(first);
                let any = || tries.next().unwrap_or(area.rect.min).extend(area.centre().z);
                (free.unwrap_or_else(any), 0, area.rect.size().length())
            }
            Placement::Route(route) => {
                let (home, waypoint) =
                    along(walker, &self.routes[route], number as f32 / spawner.groups as f32);
                (home, waypoint, 0.0)
            }
        };
        let home = terrain.bounds().clamp(home.truncate()).extend(home.z);
        (walker.nearest_free(home, within_m + walker.radius_m() + HOME_SLACK_M).unwrap_or(home), waypoint)
    }

    /// The widest archetype that the spawner's members can have, or the first of several.
    pub(crate) fn widest_archetype(&self, spawner: &Spawner) -> &Archetype {
        let archetypes = spawner.archetypes().map(|index| &self.archetypes[usize::from(index)]);
        let first = &self.archetypes[usize::from(spawner.archetype)];
        archetypes.fold(first, |widest, other| if other.radius_m > widest.radius_m { other } else { widest })
    }
}

/// The place at fraction `share` of a route's length, and the waypoint after it.
fn along(walker: Walker, route: &Route, share: f32) -> (Vec3, u32) {
    let points = &route.waypoints;
    let legs = || (0..points.len()).map(|from| (points[from], (from + 1) % points.len()));
    let mut left_m = share * legs().map(|(from, to)| from.distance(points[to])).sum::<f32>();
    for (from, to) in legs() {
        let length_m = from.distance(points[to]);
        if left_m < length_m {
            return (
                walker.follow_floor(from, from.lerp(points[to], left_m / length_m).truncate()),
                to as u32,
            );
        }
        left_m -= length_m;
    }
    (points[0], 1)
}
