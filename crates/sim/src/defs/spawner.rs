//! Where, when and in what order NPCs appear.

use throng_spatial::{NpcId, Rect, Tick, Vec2};
use throng_terrain::Pathfinder;

use crate::defs::rules::{Rules, TickRange};

/// The body radius used to lay a route that no spawner uses.
const USUAL_RADIUS_M: f32 = 0.4;

#[derive(Clone, Debug)]
pub struct Spawner {
    pub name: String,
    /// The spawner's NPCs have the `groups * size` ids from this one up. Each group's ids are consecutive.
    pub first_id: NpcId,
    /// The archetype of every member, unless there is a pool.
    pub archetype: u16,
    /// An index into [`Rules::maps`].
    pub map: u16,
    pub placement: Placement,
    pub groups: u32,
    /// Members in each group, its reserve included. At least 1.
    pub size: u16,
    /// Members' homes lie in a circle this wide.
    pub spread_m: f32,
    /// `None` if the dead stay dead.
    pub respawn: Option<TickRange>,
    pub options: SpawnOptions,
}

#[derive(Clone, Debug, Default)]
pub struct SpawnOptions {
    /// Archetypes with their weights. Each life draws one archetype.
    pub pool: Vec<(u16, u32)>,
    /// How many of a group's last members exist only when they are summoned.
    pub reserve: u16,
    pub formation: Formation,
    /// The direction in which members face and fly. Zero means along x.
    pub heading: Vec2,
    /// The height of the members' floor above the ground.
    pub floor_m: f32,
    pub waves: Option<Waves>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Formation {
    #[default]
    Scatter,
    Line,
    Column,
    Wedge,
    Ring,
}

/// A spawn schedule. The spawner's groups take the arrivals in turn, and a group that is still alive misses its turn.
#[derive(Clone, Copy, Debug)]
pub struct Waves {
    pub first_ticks: u32,
    pub every_ticks: u32,
    /// The number of groups in each wave.
    pub groups: u32,
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// Groups have their homes anywhere in this area.
    Area(Rect),
    /// Groups start evenly spaced along this route, and follow it. An index into [`Rules::routes`].
    Route(usize),
}

/// A closed loop: the first waypoint follows the last.
#[derive(Clone, Debug)]
pub struct Route {
    pub name: String,
    /// At least two, and no two in a row the same.
    pub waypoints: Vec<Vec2>,
    /// How long a group pauses at each waypoint, except at `corners`.
    pub pause_ticks: u32,
    /// The sorted indexes of the waypoints that were added only to lead round walls.
    pub corners: Vec<u32>,
}

impl Spawner {
    pub fn npc_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.size)
    }

    /// Every archetype that a member can have.
    pub fn archetypes(&self) -> impl Iterator<Item = u16> {
        self.options.pool.iter().map(|&(archetype, _)| archetype).chain([self.archetype])
    }
}

impl Formation {
    /// The offset of one of `size` members in a formation that faces along x. `None` if the offset is random.
    pub(crate) fn place(self, member: u16, size: u16, width_m: f32) -> Option<Vec2> {
        let (rank, ranks) = (f32::from(member.div_ceil(2)), f32::from((size / 2).max(1)));
        let side = if member % 2 == 1 { 1.0 } else { -1.0 };
        let others = f32::from((size - 1).max(1));
        let unit = match self {
            Formation::Scatter => return None,
            _ if member == 0 => Vec2::ZERO,
            Formation::Line => Vec2::new(0.0, side * rank / ranks),
            Formation::Column => Vec2::new(-2.0 * f32::from(member) / others, 0.0),
            Formation::Wedge => Vec2::new(-1.0, side) * rank / ranks,
            Formation::Ring => Vec2::from_angle(std::f32::consts::TAU * f32::from(member - 1) / others),
        };
        Some(unit * width_m / 2.0)
    }
}

impl Waves {
    /// The tick of the first wave at or after `from` that includes group `number` of `groups`.
    pub(crate) fn next_wave(&self, origin: Tick, number: u32, groups: u32, from: Tick) -> Tick {
        let (start, every) = (origin.after(self.first_ticks), u64::from(self.every_ticks));
        let (groups, in_wave) = (u64::from(groups.max(1)), u64::from(self.groups));
        let earliest = from.since(start).div_ceil(every).saturating_mul(in_wave);
        let arrival = earliest.saturating_add((u64::from(number) + groups - earliest % groups) % groups);
        match arrival / in_wave {
            wave if self.count.is_some_and(|count| wave >= count.into()) => Tick::NEVER,
            wave => Tick(start.0.saturating_add(wave.saturating_mul(every))),
        }
    }
}

impl Rules {
    /// The reserve that a group of `size` needs, given each possible archetype's [`crate::Script::summons`].
    pub fn reserve(summons: impl Iterator<Item = u16>, size: u16) -> u16 {
        summons.max().unwrap_or(0).saturating_mul(size).min(crate::Group::MAX_SIZE.saturating_sub(size))
    }

    /// Adds the corners that take each route round walls, with every door open. A group's home then never leaves
    /// the ground that its members can walk.
    pub fn lay_routes(&mut self) {
        let mut pathfinder = Pathfinder::default();
        for (index, route) in self.routes.iter_mut().enumerate() {
            let uses =
                |spawner: &&Spawner| matches!(spawner.placement, Placement::Route(used) if used == index);
            let users = || self.spawners.iter().filter(uses);
            let map = users().next().map_or(0, |spawner| spawner.map);
            let radii =
                users().flat_map(Spawner::archetypes).map(|it| self.archetypes[usize::from(it)].radius_m);
            let radius_m = radii.reduce(f32::max).unwrap_or(USUAL_RADIUS_M);
            let mut terrain = self.maps[usize::from(map)].terrain.clone();
            let Some(doors) = terrain.grid().map(|grid| grid.doors.len()) else { continue };
            (0..doors).for_each(|door| _ = terrain.set_door(door, true));
            let fit = |point| terrain.nearest_free(point, radius_m, 1.0 + 2.0 * radius_m).unwrap_or(point);
            let stops: Vec<Vec2> = route.waypoints.drain(..).map(fit).collect();
            for (&from, &to) in stops.iter().zip(stops.iter().cycle().skip(1)) {
                route.waypoints.push(from);
                let path = pathfinder.find(&terrain, from, to, radius_m, u32::MAX);
                if let (throng_terrain::Outcome::Complete, [corners @ .., _]) =
                    (path.outcome, &path.points[..])
                {
                    route.corners.extend((route.waypoints.len() as u32..).take(corners.len()));
                    route.waypoints.extend(corners);
                }
            }
        }
    }
}
