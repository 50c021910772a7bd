//! A map's walls and doors, as a game server knows them.

use throng_spatial::{Area, Engine, Tick, TickRate, Vec3};
use throng_terrain::Terrain;
use throng_world::write_point;

/// Regions and the game server learn of a door's move a few ticks apart, and an NPC in the doorway is pushed out a
/// tick later still. This long after a move, all agree.
const DOOR_SETTLES_S: f32 = 1.0;
/// The same, for a slow tick rate.
const DOOR_SETTLES_TICKS: u32 = 5;

pub struct Walls {
    /// The terrain, with each door as last reported.
    pub terrain: Terrain,
    all_open: Terrain,
    settled_at: Tick,
}

impl Walls {
    pub fn new(terrain: &Terrain) -> Walls {
        Walls { terrain: terrain.clone(), all_open: terrain.with_doors_open(), settled_at: Tick(0) }
    }

    pub fn set_door(&mut self, name: &str, open: bool) {
        if let Some(door) = self.terrain.find_door(name) {
            self.terrain.set_door(door, open);
        }
    }

    /// Records that a door was told to move at `now`.
    pub fn unsettle(&mut self, now: Tick, rate: TickRate) {
        self.settled_at = now.after(rate.ticks(DOOR_SETTLES_S).max(DOOR_SETTLES_TICKS));
    }

    /// Whether every region agrees with [`Self::terrain`] on the doors.
    pub fn is_settled(&self, now: Tick) -> bool {
        now >= self.settled_at
    }

    /// The obstacles that every region is sure to have. Until the doors have settled, that leaves the doors out.
    pub fn certain(&self, now: Tick) -> &Terrain {
        if self.is_settled(now) { &self.terrain } else { &self.all_open }
    }

    /// Whether the centre of an NPC of `radius_m` at `position` is inside a wall, a pit or a shut door.
    pub fn holds(&self, position: Vec3, radius_m: f32, now: Tick) -> bool {
        let terrain = self.certain(now);
        if terrain.is_level() {
            // A body's mesh ends a radius short of each obstacle.
            terrain.walker(radius_m).nearest_free(position, radius_m).is_none()
        } else {
            !terrain.walker(0.0).is_free(position)
        }
    }

    /// Whether a door, open or shut, is within `within_m` of `position` along both axes.
    pub fn is_by_door(&self, position: Vec3, within_m: f32) -> bool {
        let mut doorways = (0..self.terrain.door_count()).map(|door| self.terrain.doorway(door));
        doorways.any(|it| Area { rect: it.rect.padded(within_m), ..it }.contains(position))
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
