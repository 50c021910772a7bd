//! What game servers write for a whole world or a whole space: world facts and doors.
//!
//! Each name keeps its latest write, by an order that all agree on. So copies can be merged in any order and any
//! number of times, and end the same.

use std::collections::BTreeMap;

use throng_proto::log::{DoorWrite, WorldFact};

const MAX_NAME_BYTES: usize = 256;

pub type Doors = Latest<DoorWrite>;

pub trait Write: Clone {
    /// Far more than a world may declare. The rest is room for those of its earlier versions.
    const MAX_NAMES: usize;

    fn name(&self) -> Option<&str>;

    /// Of two writes to one name, that with the greater is the later.
    fn order(&self) -> (u64, u64, u64);
}

impl Write for WorldFact {
    const MAX_NAMES: usize = 1024;

    fn name(&self) -> Option<&str> {
        Some(&self.fact.as_ref()?.name)
    }

    fn order(&self) -> (u64, u64, u64) {
        (self.issued_tick, self.source, self.command)
    }
}

impl Write for DoorWrite {
    const MAX_NAMES: usize = 65_536;

    fn name(&self) -> Option<&str> {
        Some(&self.door.as_ref()?.name)
    }

    fn order(&self) -> (u64, u64, u64) {
        (self.issued_tick, self.source, self.command)
    }
}

#[derive(Default)]
pub struct Latest<W> {
    /// By name, in lower case, each with the revision that it made.
    writes: BTreeMap<String, (W, u64)>,
    revision: u64,
}

impl<W: Write> Latest<W> {
    /// Rises with each change, from 0 when it is empty.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn writes(&self) -> impl Iterator<Item = &W> {
        self.since(0)
    }

    /// The writes that it did not have at `revision`.
    pub fn since(&self, revision: u64) -> impl Iterator<Item = &W> {
        let worth_a_look = if revision < self.revision { self.writes.len() } else { 0 };
        let writes = self.writes.values().take(worth_a_look);
        writes.filter(move |(_, made)| *made > revision).map(|(write, _)| write)
    }

    /// Returns whether any of `writes` was news.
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
