//! A last-writer-wins map, for world facts and doors.
//!
//! Each name keeps its latest write, by an ordering that all nodes agree on. So copies of a map can be merged in any
//! order and any number of times, and still converge.

use std::collections::BTreeMap;

use throng_proto::log::{DoorWrite, WorldFact};

const MAX_NAME_BYTES: usize = 256;

pub type Doors = LwwMap<DoorWrite>;

pub trait LwwEntry: Clone {
    /// The most names in one map. Far more than a world may declare, to leave room for the names of earlier world
    /// versions.
    const MAX_NAMES: usize;

    fn name(&self) -> Option<&str>;

    /// The ordering key. Of two writes to one name, the write with the greater key wins.
    fn order(&self) -> (u64, u64, u64);
}

impl LwwEntry for WorldFact {
    const MAX_NAMES: usize = 1024;

    fn name(&self) -> Option<&str> {
        Some(&self.fact.as_ref()?.name)
    }

    fn order(&self) -> (u64, u64, u64) {
        (self.issued_tick, self.source, self.command)
    }
}

impl LwwEntry for DoorWrite {
    const MAX_NAMES: usize = 65_536;

    fn name(&self) -> Option<&str> {
        Some(&self.door.as_ref()?.name)
    }

    fn order(&self) -> (u64, u64, u64) {
        (self.issued_tick, self.source, self.command)
    }
}

#[derive(Default)]
pub struct LwwMap<W> {
    /// By lower-case name: the latest write, and the revision at which it was merged.
    writes: BTreeMap<String, (W, u64)>,
    revision: u64,
}

impl<W: LwwEntry> LwwMap<W> {
    /// Rises with each change. 0 for an empty map.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn writes(&self) -> impl Iterator<Item = &W> {
        self.since(0)
    }

    /// The writes that were merged after `revision`.
    pub fn since(&self, revision: u64) -> impl Iterator<Item = &W> {
        let candidates = if revision < self.revision { self.writes.len() } else { 0 };
        let writes = self.writes.values().take(candidates);
        writes.filter(move |(_, made)| *made > revision).map(|(write, _)| write)
    }

    /// Returns whether the map changed.
    pub fn merge<'a>(&mut self, writes: impl IntoIterator<Item = &'a W>) -> bool
    where
        W: 'a,
    {
        let before = self.revision;
        for write in writes {
            let Some(name) = write.name().filter(|name| name.len() <= MAX_NAME_BYTES) else { continue };
            let (name, has_room) = (name.to_ascii_lowercase(), self.writes.len() < W::MAX_NAMES);
            if self.writes.get(&name).map_or(has_room, |(held, _)| write.order() > held.order()) {
                self.revision += 1;
                self.writes.insert(name, (write.clone(), self.revision));
            }
        }
        self.revision > before
    }
}
