//! The door states of a region's space, and which of them the log and the simulation have received.

use throng_proto::log::{Changes, DoorWrite};
use throng_sim::{Input, Simulation};
use throng_spatial::{Rect, Tick};
use throng_terrain::Terrain;

use crate::effects::Context;
use crate::lww_map::Doors;

/// Kept apart from the NPCs, so that a dormant region can store a door write without waking.
#[derive(Default)]
pub struct RegionDoors {
    latest: Doors,
    /// The revision of the node's door map that was last merged into `latest`.
    merged_revision: u64,
    /// The revisions of `latest` that the log and the simulation have been given.
    written_revision: u64,
    applied_revision: u64,
    /// The writes to announce when the append in flight is stored.
    writing: Vec<DoorWrite>,
}

impl RegionDoors {
    pub fn restore(stored: &[DoorWrite]) -> RegionDoors {
        let mut latest = Doors::default();
        latest.merge(stored);
        let (written_revision, writing) = (latest.revision(), latest.writes().cloned().collect());
        RegionDoors { latest, written_revision, writing, ..RegionDoors::default() }
    }

    pub fn merge(&mut self, node_doors: &Doors) {
        self.latest
            .merge(node_doors.since(std::mem::replace(&mut self.merged_revision, node_doors.revision())));
    }

    pub fn has_pending(&self) -> bool {
        self.latest.revision() > self.written_revision
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        changes.doors =
            self.latest.since(if is_checkpoint { 0 } else { self.written_revision }).cloned().collect();
        self.writing.extend(self.latest.since(self.written_revision).cloned());
        self.written_revision = self.latest.revision();
    }

    pub fn commit(&mut self, cx: &mut Context) {
        cx.effects.stored_doors.append(&mut self.writing);
    }

    /// Applies every door write to a new simulation, whose doors start as the map defines them.
    pub fn apply_all(&mut self, now: Tick, sim: &mut Simulation) {
        self.applied_revision = 0;
        self.apply_changes(now, sim);
    }

    /// Applies the door writes that the simulation lacks. Returns the rectangles of those doors.
    pub fn apply_changes(&mut self, now: Tick, sim: &mut Simulation) -> Vec<Rect> {
        let changes =
            self.latest.since(std::mem::replace(&mut self.applied_revision, self.latest.revision()));
        let moved = changes.filter_map(|write| {
            let door = write.door.as_ref()?;
            // A push may have removed the door.
            let (_, rect) = find_door(sim.terrain(), &door.name)?;
            sim.apply(now, Input::Door { name: &door.name, open: door.open });
            Some(rect)
        });
        moved.collect()
    }
}

/// A door's name as its map spells it, and its rectangle.
pub fn find_door<'a>(terrain: &'a Terrain, name: &str) -> Option<(&'a str, Rect)> {
    let door = terrain.find_door(name)?;
    Some((terrain.door_name(door), terrain.doorway(door).rect))
}
