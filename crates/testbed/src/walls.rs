//! A map's walls and doors, as a game server knows them.

use throng_spatial::{Rect, Tick, TickRate, Vec2};
use throng_terrain::{Door, Grid, Terrain};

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
        let mut all_open = terrain.clone();
        (0..terrain.grid().map_or(0, |grid| grid.doors.len()))
            .for_each(|door| _ = all_open.set_door(door, true));
        Walls { terrain: terrain.clone(), all_open, settled_at: Tick(0) }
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

    /// Whether an NPC's centre at `position` is inside a wall, a pit or a shut door.
    pub fn holds(&self, position: Vec2, now: Tick) -> bool {
        !self.certain(now).is_free(position, 0.0)
    }

    /// Whether a door, open or shut, is within `within_m` of `position` along both axes.
    pub fn is_by_door(&self, position: Vec2, within_m: f32) -> bool {
        self.terrain.grid().is_some_and(|grid| {
            grid.doors.iter().any(|door| door_bounds(grid, door).padded(within_m).contains(position))
        })
    }
}

pub fn door_bounds(grid: &Grid, door: &Door) -> Rect {
    let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m;
    Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height))
}
