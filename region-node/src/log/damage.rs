//! Decides whether a log is damaged. Nodes, the audit and recovery all use this module, so they agree.

use throng_cluster::Entry;
use throng_proto::coordinator::{RecordId, RegionAssignment, StoredState};
use throng_spatial::RegionId;
use throng_world::World;

use super::replay::ReplayError;
use super::{GroupError, LogPosition, StoredRegion, is_tombstone, load_group, must_park, replay};

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(
        "it ends at record {} of epoch {}, but record {} of epoch {} was acknowledged, so NATS has lost writes",
        end.index, end.epoch, acknowledged.index, acknowledged.epoch
    )]
    Truncated { end: RecordId, acknowledged: RecordId },
    #[error("it holds no NPCs, though the region has run before")]
    Empty,
    #[error(transparent)]
    Group(#[from] GroupError),
}

/// What a log must contain, according to sources outside the log.
#[derive(Clone, Copy, Default)]
pub struct ExpectedLog {
    /// The region has run before, so its log must hold a checkpoint.
    pub existed: bool,
    /// The log must reach this record. The mark must have been taken before the log was read.
    pub high_water_mark: RecordId,
}

impl From<&RegionAssignment> for ExpectedLog {
    fn from(assignment: &RegionAssignment) -> ExpectedLog {
        ExpectedLog {
            existed: assignment.existed,
            high_water_mark: assignment.high_water_mark.unwrap_or_default(),
        }
    }
}

impl ExpectedLog {
    pub fn of(state: &StoredState, region: RegionId) -> ExpectedLog {
        let index = state.regions.binary_search_by_key(&region.0, |stored| stored.region).ok();
        let stored = index.map(|index| state.regions[index]).unwrap_or_default();
        ExpectedLog { existed: stored.existed, high_water_mark: stored.high_water_mark.unwrap_or_default() }
    }

    /// Replays a log, and fails unless the log holds all that is expected.
    pub fn replay<'a>(
        self,
        log: impl IntoIterator<Item = &'a Entry, IntoIter: DoubleEndedIterator + Clone>,
    ) -> Result<(Option<StoredRegion>, LogPosition), Damage> {
        let mut log = log.into_iter();
        let (stored, position) = replay(log.clone())?;
        if log.next_back().is_some_and(is_tombstone) {
            Ok((None, position))
        } else if position.id() < self.high_water_mark {
            Err(Damage::Truncated { end: position.id(), acknowledged: self.high_water_mark })
        } else if stored.is_none() && self.existed {
            Err(Damage::Empty)
        } else {
            Ok((stored, position))
        }
    }

    /// Replays a log and also loads every group, as a node does when it claims the log.
    pub fn check(self, world: &World, log: &[&Entry]) -> Result<Option<StoredRegion>, Damage> {
        let (stored, _) = self.replay(log.iter().copied())?;
        let groups = stored.iter().flat_map(|stored| stored.groups.values());
        for group in groups.filter(|group| !must_park(&world.rules, group)) {
            load_group(&world.rules, group)?;
        }
        Ok(stored)
    }
}
