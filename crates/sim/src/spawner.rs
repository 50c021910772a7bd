//! Where, when and in what order NPCs appear.

use throng_spatial::{NpcId, Rect, Tick, Vec2};
use throng_terrain::{Outcome, Pathfinder};

use crate::{Rules, TickRange};

/// A route that no spawner uses is laid for a body of this size.
const USUAL_RADIUS_M: f32 = 0.4;

#[derive(Clone, Debug)]
pub struct Spawner {
    pub name: String,
    /// Its NPCs have the `groups * size` ids from this one up, a group's being consecutive.
    pub first_id: NpcId,
    /// What they are, unless there is a pool.
    pub archetype: u16,
    /// One of [`Rules::maps`].
    pub map: u16,
    pub placement: Placement,
    pub groups: u32,
    /// Members in each group, its reserve included. At least 1.
    pub size: u16,
    /// Members' homes lie in a circle this wide.
    pub spread_m: f32,
    /// `None` if the dead stay dead.
    pub respawn: Option<TickRange>,
    pub manner: Manner,
}

#[derive(Clone, Debug, Default)]
pub struct Manner {
    /// Archetypes with their weights. Each life draws one.
    pub pool: Vec<(u16, u32)>,
    /// How many of a group's last members exist only when they are summoned.
    pub reserve: u16,
    pub formation: Formation,
    /// The way that they face and fly. Zero stands for along x.
    pub heading: Vec2,
    /// How far above the ground their floor is.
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

/// A timetable. The spawner's groups take its arrivals in turn, and one that is still about misses its own.
#[derive(Clone, Copy, Debug)]
pub struct Waves {
    pub first_ticks: u32,
    pub every_ticks: u32,
    /// In each wave.
    pub groups: u32,
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// Groups make their homes anywhere in it.
    Area(Rect),
    /// Groups start evenly spaced along this one of [`Rules::routes`], and follow it.
    Route(usize),
}

/// A closed loop: the first waypoint follows the last.
#[derive(Clone, Debug)]
pub struct Route {
    pub name: String,
    /// At least two, and no two in a row the same.
    pub waypoints: Vec<Vec2>,
    /// How long a group rests at each, but for `corners`.
    pub pause_ticks: u32,
    /// The waypoints that only lead round a wall, in order.
    pub corners: Vec<u32>,
}

impl Spawner {
    pub fn npc_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.size)
    }

    /// Every archetype that it can give a member.
    pub fn archetypes(&self) -> impl Iterator<Item = u16> {
        self.manner.pool.iter().map(|&(archetype, _)| archetype).chain([self.archetype])
    }
}

impl Formation {
    /// Where one of `size` members stands in a formation that faces along x. `None` if that is left to chance.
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
    /// The first arrival from `from` on that falls to group `number` of `groups`.
    pub(crate) fn turn(&self, origin: Tick, number: u32, groups: u32, from: Tick) -> Tick {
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
    /// The reserve that a group of `size` of these archetypes needs for its summons.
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
                if let (Outcome::Complete, [corners @ .., _]) = (path.outcome, &path.points[..]) {
                    route.corners.extend((route.waypoints.len() as u32..).take(corners.len()));
                    route.waypoints.extend(corners);
                }
            }
        }
    }
}
