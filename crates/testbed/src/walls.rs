//! A map's walls, doors and obstacles, as a game server knows them.

use std::collections::BTreeMap;

use throng_spatial::{Area, Engine, Obstacle, Tick, TickRate, Vec3};
use throng_terrain::Terrain;
use throng_world::write_point;

/// Regions and the game server learn of a change to a door or an obstacle a few ticks apart, and an NPC in the way
/// is pushed out a tick later still. This long after a change, all agree.
const SETTLES_S: f32 = 1.0;
/// The same, for a slow tick rate.
const SETTLES_TICKS: u32 = 5;

pub struct Walls {
    /// The terrain, with each door and obstacle as last reported.
    pub terrain: Terrain,
    /// The terrain with every door open, and only the obstacles that have settled.
    all_open: Terrain,
    /// The tick at which each obstacle that has changed lately settles, by id.
    unsettled: BTreeMap<u64, Tick>,
    settled_at: Tick,
}

impl Walls {
    pub fn new(terrain: &Terrain) -> Walls {
        Walls {
            terrain: terrain.clone(),
            all_open: terrain.with_doors_open(),
            unsettled: BTreeMap::new(),
            settled_at: Tick(0),
        }
    }

    pub fn set_door(&mut self, name: &str, open: bool) {
        if let Some(door) = self.terrain.find_door(name) {
            self.terrain.set_door(door, open);
        }
    }

    pub fn set_obstacle(&mut self, obstacle: Obstacle, now: Tick, rate: TickRate) {
        if self.terrain.set_obstacle(obstacle).is_some() {
            self.unsettle_obstacle(obstacle.id, now, rate);
        }
    }

    pub fn remove_obstacle(&mut self, id: u64, now: Tick, rate: TickRate) {
        self.terrain.remove_obstacle(id);
        self.unsettle_obstacle(id, now, rate);
    }

    /// Records that an obstacle changed, or was told to change, at `now`.
    pub fn unsettle_obstacle(&mut self, id: u64, now: Tick, rate: TickRate) {
        self.unsettle(now, rate);
        self.all_open.remove_obstacle(id);
        self.unsettled.insert(id, self.settled_at);
    }

    /// Makes the obstacles that have settled certain, even while others keep changing. Call it on every tick.
    pub fn settle_obstacles(&mut self, now: Tick) {
        for (id, _) in self.unsettled.extract_if(.., |_, settled_at| now >= *settled_at) {
            if let Some(&obstacle) = self.terrain.obstacle(id) {
                self.all_open.set_obstacle(obstacle);
            }
        }
    }

    /// Records that a door was told to move at `now`.
    pub fn unsettle(&mut self, now: Tick, rate: TickRate) {
        self.settled_at = now.after(rate.ticks(SETTLES_S).max(SETTLES_TICKS));
    }

    /// Whether every region agrees with [`Self::terrain`] on the doors and obstacles.
    pub fn is_settled(&self, now: Tick) -> bool {
        now >= self.settled_at
    }

    /// When the latest change settled, or will. `Tick(0)` if nothing has changed.
    pub fn settled_at(&self) -> Tick {
        self.settled_at
    }

    /// The terrain that every region is sure to have. Until all has settled, that lacks the doors and the new obstacles.
    pub fn certain(&self, now: Tick) -> &Terrain {
        if self.is_settled(now) { &self.terrain } else { &self.all_open }
    }

    /// Whether the centre of an NPC of `radius_m` at `position` is inside a wall, a pit, a shut door or an obstacle.
    pub fn holds(&self, position: Vec3, radius_m: f32, now: Tick) -> bool {
        let terrain = self.certain(now);
        if terrain.is_level() {
            // A body's mesh ends a radius short of each obstacle.
            terrain.walker(radius_m).nearest_free(position, radius_m).is_none()
        } else {
            !terrain.walker(0.0).is_free(position)
        }
    }

    /// Whether a door, open or shut, or a new obstacle is within `within_m` of `position` along both axes.
    pub fn is_by_change(&self, position: Vec3, within_m: f32) -> bool {
        let doorways = (0..self.terrain.door_count()).map(|door| self.terrain.doorway(door));
        let obstacles = self.unsettled.keys().filter_map(|&id| self.terrain.obstacle(id));
        // An obstacle also stands in the way of a body whose feet are below it.
        let obstacles = obstacles.map(|it| Area::from(it.bounds()));
        doorways.chain(obstacles).any(|it| Area { rect: it.rect.padded(within_m), ..it }.contains(position))
    }
}

/// The point with its height on a level, where floors are stacked, and at height 0 on any other map.
pub fn as_place(terrain: &Terrain, point: Vec3) -> Vec3 {
    if terrain.level().is_some() { point } else { point.with_z(0.0) }
}

/// The point for a message, in the world's coordinates and to a tenth of a metre.
pub fn describe_point(engine: Engine, point: Vec3) -> String {
    match engine {
        Engine::Native => format!("[{:.1}, {:.1}]", point.x, point.y),
        _ => write_point(engine, (point * 10.0).round() / 10.0),
    }
}
