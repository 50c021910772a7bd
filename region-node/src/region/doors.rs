//! The doors of a region's space, on their way to its log and its simulation.

use throng_proto::log::{Changes, DoorWrite};
use throng_sim::Simulation;
use throng_spatial::{Rect, Tick, Vec2};
use throng_terrain::Terrain;

use crate::effects::Context;
use crate::latest::Doors;

/// Kept apart from the NPCs, so that a dormant region stores a write without waking.
#[derive(Default)]
pub struct RegionDoors {
    latest: Doors,
    /// The revision of the node's doors that it has merged.
    heard: u64,
    /// The revisions of `latest` that the log and the simulation have been given.
    written: u64,
    told: u64,
    /// To be announced when the append in flight is stored.
    writing: Vec<DoorWrite>,
}

impl RegionDoors {
    pub fn restore(stored: &[DoorWrite]) -> RegionDoors {
        let mut latest = Doors::default();
        latest.merge(stored);
        let (written, writing) = (latest.revision(), latest.writes().cloned().collect());
        RegionDoors { latest, written, writing, ..RegionDoors::default() }
    }

    pub fn hear(&mut self, of_node: &Doors) {
        self.latest.merge(of_node.since(std::mem::replace(&mut self.heard, of_node.revision())));
    }

    pub fn has_news(&self) -> bool {
        self.latest.revision() > self.written
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        changes.doors = self.latest.since(if is_checkpoint { 0 } else { self.written }).cloned().collect();
        self.writing.extend(self.latest.since(self.written).cloned());
        self.written = self.latest.revision();
    }

    pub fn commit(&mut self, cx: &mut Context) {
        cx.effects.stored_doors.append(&mut self.writing);
    }

    /// For a simulation that has just been made, whose doors are as the map has them.
    pub fn tell_all(&mut self, now: Tick, sim: &mut Simulation) {
        self.told = 0;
        self.tell(now, sim);
    }

    /// Moves the doors that the simulation has not heard of. Returns where they are.
    pub fn tell(&mut self, now: Tick, sim: &mut Simulation) -> Vec<Rect> {
        let news = self.latest.since(std::mem::replace(&mut self.told, self.latest.revision()));
        let moved = news.filter_map(|write| {
            let door = write.door.as_ref()?;
            // A push may have taken it away.
            let (_, place) = find_door(sim.terrain(), &door.name)?;
            sim.set_door(now, &door.name, door.open);
            Some(place)
        });
        moved.collect()
    }
}

/// A door's name as its map spells it, and its place.
pub fn find_door<'a>(terrain: &'a Terrain, name: &str) -> Option<(&'a str, Rect)> {
    let grid = terrain.grid()?;
    let door = &grid.doors[terrain.find_door(name)?];
    let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) * grid.cell_m;
    Some((&door.name, Rect::new(corner(door.x, door.y), corner(door.x + door.width, door.y + door.height))))
}
