//! Where spawners' groups start.

use std::sync::Arc;

use throng_spatial::{NpcId, Segment, Tick, Vec2, Vec3};

use crate::random::{Dice, Purpose};
use crate::{Formation, Group, GroupKey, Memory, Npc, Placement, Route, Rules, Simulation, Spawner};

/// How many places in its area are tried for a home, before the nearest free ground is taken.
const HOME_TRIES: usize = 32;
/// How far outside its area a home may lie, if there is no room in it.
const HOME_SLACK_M: f32 = 4.0;

/// Where one group first appears. It depends on the world alone, so every node agrees on it.
#[derive(Clone, Copy, Debug)]
pub struct SpawnPoint {
    pub home: Vec2,
    /// One of [`Rules::maps`].
    pub map: u16,
    spawner: u32,
    number: u32,
    waypoint: u32,
}

/// What a new group's members are to be.
pub struct Lineup<'a> {
    /// All but the reserve.
    pub archetypes: &'a [u16],
    pub formation: Formation,
    pub spread_m: f32,
    /// The way that the formation faces. A group on a route turns its own.
    pub heading: Option<Vec2>,
    /// They wait, hidden, for their first wave.
    pub is_waiting: bool,
}

impl Spawner {
    pub(crate) fn draw_archetype(&self, dice: &mut Dice) -> u16 {
        let pool = &self.manner.pool;
        let mut luck = dice.below(pool.iter().map(|&(_, weight)| u64::from(weight)).sum::<u64>().max(1));
        let drawn = pool
            .iter()
            .find(|&&(_, weight)| luck.checked_sub(weight.into()).map(|left| luck = left).is_none());
        drawn.map_or(self.archetype, |&(archetype, _)| archetype)
    }
}

impl Rules {
    pub fn spawn_points(&self) -> impl Iterator<Item = SpawnPoint> {
        (0..).zip(&self.spawners).flat_map(move |(index, spawner)| {
            (0..spawner.groups).map(move |number| {
                let mut dice = Dice::new(self.seed, spawner.first_id, Tick(number.into()), Purpose::Home);
                let (home, waypoint) = self.draw_home(spawner, &mut dice, number);
                SpawnPoint { home, map: spawner.map, spawner: index, number, waypoint }
            })
        })
    }

    /// A home on free ground for one of a spawner's groups, and on a route the waypoint after it.
    pub(crate) fn draw_home(&self, spawner: &Spawner, dice: &mut Dice, number: u32) -> (Vec2, u32) {
        let terrain = &self.maps[usize::from(spawner.map)].terrain;
        let radii = spawner.archetypes().map(|index| self.archetypes[usize::from(index)].radius_m);
        let radius_m = radii.fold(0.0, f32::max);
        let (home, waypoint, within_m) = match spawner.placement {
            Placement::Area(area) => {
                let mut tries = std::iter::repeat_with(|| area.min + area.size() * dice.in_square());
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

/// The point `share` of the way round a route, and the waypoint after it.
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

impl Simulation {
    /// Brings groups into the world. Those of an instance get fresh ids.
    pub fn populate(&mut self, now: Tick, points: &[SpawnPoint]) {
        let rules = Arc::clone(&self.rules);
        let sizes = points.iter().map(|point| usize::from(rules.spawners[point.spawner as usize].size));
        self.reserve(points.len(), sizes.sum());
        let mut archetypes = Vec::new();
        for point in points {
            let spawner = &rules.spawners[point.spawner as usize];
            let (manner, size) = (&spawner.manner, u64::from(spawner.size));
            let own = NpcId(spawner.first_id.0 + u64::from(point.number) * size);
            let issued =
                self.shape.space.is_instance().then(|| self.ledger.issue(self.shape.id, spawner.size));
            let Some(id) = issued.unwrap_or(Some(own)) else { break };
            let mut dice = Dice::new(rules.seed, id, Tick(0), Purpose::Pool);
            archetypes.clear();
            archetypes.extend((manner.reserve..spawner.size).map(|_| spawner.draw_archetype(&mut dice)));
            let home = point.home.extend(self.terrain.height(point.home) + manner.floor_m);
            let group = Group {
                spawner: Some(point.spawner),
                number: point.number,
                waypoint: point.waypoint,
                ..Group::new(id, home, manner.reserve, now)
            };
            let lineup = Lineup {
                archetypes: &archetypes,
                formation: manner.formation,
                spread_m: spawner.spread_m,
                heading: matches!(spawner.placement, Placement::Area(_))
                    .then(|| manner.heading.normalize_or(Vec2::X)),
                is_waiting: manner.waves.is_some(),
            };
            let key = self.found(&rules, now, group, &lineup);
            for slot in self.population.entry(key).slots() {
                self.with_mind(&rules, slot, now, |mind| {
                    if mind.npc().is_alive() {
                        mind.begin_life();
                    } else {
                        mind.npc_mut().done_at = mind.next_life(now);
                        mind.sim.population.wake(slot, mind.npc().done_at);
                    }
                });
            }
        }
        self.changed = Vec::new();
    }

    /// Adds a new group, whose living members have yet to begin their lives.
    pub(super) fn found(&mut self, rules: &Rules, now: Tick, group: Group, lineup: &Lineup) -> GroupKey {
        let (home, size) = (group.home.to(), lineup.archetypes.len() as u16);
        let scatter_m = if size > 1 { lineup.spread_m / 2.0 } else { 0.0 };
        let members = (0..size + group.reserve).map(|member| {
            let id = NpcId(group.id.0 + u64::from(member));
            let index = *lineup.archetypes.get(usize::from(member)).unwrap_or(&lineup.archetypes[0]);
            let (archetype, is_alive) =
                (&rules.archetypes[usize::from(index)], member < size && !lineup.is_waiting);
            let offset = match lineup.formation.place(member, size, lineup.spread_m) {
                Some(place) => lineup.heading.map_or(place, |heading| heading.rotate(place)),
                None => Dice::new(rules.seed, id, Tick(0), Purpose::Offset).in_circle(scatter_m),
            };
            let (terrain, middle) = (&self.terrain, home.truncate());
            let place = terrain.walk_towards(middle, middle + offset, archetype.radius_m);
            let place = place.extend(home.z + terrain.height(place) - terrain.height(middle));
            let state = if is_alive { archetype.machine.initial() } else { archetype.machine.dead() };
            Npc {
                motion: Segment::standing(place, archetype.walk, now),
                id,
                offset,
                life: is_alive.into(),
                health: if is_alive { archetype.health } else { 0.0 },
                archetype: index,
                state,
                previous_state: state,
                hidden: !is_alive,
                entered_at: now,
                done_at: Tick::NEVER,
                wake_at: Tick::NEVER,
                memory: Memory::new(archetype),
                ..Npc::default()
            }
        });
        let members: Vec<Npc> = members.collect();
        self.insert(group, &members)
    }
}

impl Group {
    /// One with no spawner.
    pub(super) fn new(id: NpcId, home: Vec3, reserve: u16, now: Tick) -> Group {
        Group {
            id,
            generation: 0,
            spawner: None,
            number: 0,
            origin: now,
            reserve,
            leader: 0,
            home: Segment::standing(home, Default::default(), now),
            waypoint: 0,
            depart_at: Tick::NEVER,
            receipts: crate::Receipts::default(),
        }
    }
}
