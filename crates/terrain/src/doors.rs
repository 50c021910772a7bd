//! The open or shut state of a map's doors.

use std::sync::OnceLock;

use crate::Door;
use crate::body::MAX_SPAN;

/// Which doors are shut. This is all that differs between the clones of a terrain.
pub(crate) struct DoorState {
    shut: Vec<u64>,
    /// For each span, the result of `Areas::join` for this door state. Computed on first use.
    zone_links: OnceLock<Box<[ZoneLinks]>>,
}

type ZoneLinks = OnceLock<Box<[u32]>>;

impl DoorState {
    pub fn new(doors: &[Door]) -> DoorState {
        let word = |doors: &[Door]| doors.iter().rfold(0, |word, door| word << 1 | u64::from(!door.open));
        DoorState { shut: doors.chunks(64).map(word).collect(), zone_links: OnceLock::new() }
    }

    #[inline]
    pub fn is_shut(&self, door: u32) -> bool {
        self.shut[door as usize / 64] >> (door % 64) & 1 == 1
    }

    pub fn with_toggled(&self, doors: impl IntoIterator<Item = u32>) -> DoorState {
        let mut shut = self.shut.clone();
        for door in doors {
            shut[door as usize / 64] ^= 1 << (door % 64);
        }
        DoorState { shut, zone_links: OnceLock::new() }
    }

    pub fn zone_links(&self, span: i32) -> &ZoneLinks {
        &self.zone_links.get_or_init(|| (0..MAX_SPAN).map(|_| OnceLock::new()).collect())[span as usize - 1]
    }
}
