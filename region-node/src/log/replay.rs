//! Rebuilds a region's state from its log.

use std::collections::BTreeMap;

use prost::Message;
use throng_cluster::Entry;
use throng_proto::coordinator::RecordId;
use throng_proto::game::{Death, Event};
use throng_proto::log::{
    Changes, DoorWrite, Group, Handoff, HandoffCounters, MarchRecord, RegionLayout, SpawnLedger, WorldFact,
    record::Kind,
};
use throng_sim::IdCounter;
use throng_spatial::NpcId;

use super::obstacles::{self, StoredObstacles};
use super::record::{RecordError, decode_record, record_id};

/// The highest valid tick, which is centuries at the fastest rate. The limit matters because the cluster's clock
/// follows any log that is ahead of it, and never goes back.
const MAX_TICK: u64 = 1 << 40;
/// The highest valid counter. No region counts this far, and counting on from here cannot overflow.
pub(super) const MAX_COUNT: u64 = 1 << 62;

/// A region's state, as replayed from its log.
#[derive(Debug, Default)]
pub struct StoredRegion {
    pub tick: u64,
    /// 0 in format 1.
    pub origin_unix_us: u64,
    pub layout: Option<RegionLayout>,
    pub groups: BTreeMap<u64, Group>,
    pub handoff_counters: BTreeMap<u32, HandoffCounters>,
    /// By receiving region and sequence number.
    pub outbox: BTreeMap<(u32, u64), Handoff>,
    /// By NPC and life.
    pub deaths: BTreeMap<(u64, u32), Death>,
    /// By id.
    pub events: BTreeMap<u64, Event>,
    pub events_issued: u32,
    pub ledger: SpawnLedger,
    pub npcs_exported: i64,
    /// See [`Changes::populated_below`]. 0 in format 1.
    pub populated_below: u64,
    pub world_facts: Vec<WorldFact>,
    /// May include writes that later writes have replaced.
    pub doors: Vec<DoorWrite>,
    /// May include marches that have expired.
    pub marches: Vec<MarchRecord>,
    /// `None` until the region knows that its space has obstacles.
    pub obstacles: Option<StoredObstacles>,
}

/// Where a log ends, which the next writer needs to know.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogPosition {
    pub sequence: u64,
    pub epoch: u64,
    pub index: u64,
    pub checkpoint_bytes: usize,
    pub bytes_since_checkpoint: usize,
}

impl LogPosition {
    pub fn id(&self) -> RecordId {
        RecordId { epoch: self.epoch, index: self.index }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the record at stream sequence {sequence} {fault}")]
pub struct ReplayError {
    pub sequence: u64,
    fault: ReplayFault,
}

#[derive(Debug, thiserror::Error)]
enum ReplayFault {
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error("is in format {0}, which is older than that of the record before it")]
    OlderFormat(u32),
    #[error("is of an unknown kind, or a part out of order")]
    Malformed,
    #[error("is number {found}, but number {expected} is missing")]
    Gap { expected: u64, found: u64 },
    #[error("is from epoch {found}, but follows the claim of epoch {current}")]
    Epoch { current: u64, found: u64 },
    #[error("needs a checkpoint before it, and there is none that is whole")]
    NoCheckpoint,
    #[error("has a tick or a count that no region can have reached")]
    OutOfRange,
}

pub fn is_tombstone(entry: &Entry) -> bool {
    decode_record(entry).is_ok_and(|record| record.kind() == Kind::Tombstone)
}

/// Replays a log. The state is `None` if the region has never been populated, or is an instance that has ended.
///
/// A fault is ignored if a complete checkpoint follows it, because that is how an owner repairs its log.
pub fn replay<'a>(
    log: impl IntoIterator<Item = &'a Entry>,
) -> Result<(Option<StoredRegion>, LogPosition), ReplayError> {
    let mut replay = Replay::default();
    let mut error = None;
    for entry in log {
        replay.position.sequence = entry.sequence;
        match replay.take(entry) {
            Ok(()) if replay.state.is_some() || !replay.needs_checkpoint => error = None,
            Ok(()) => {}
            Err(fault) => {
                error.get_or_insert(ReplayError { sequence: entry.sequence, fault });
                (replay.state, replay.needs_checkpoint) = (None, true);
            }
        }
    }
    if replay.needs_checkpoint && replay.state.is_none() {
        let sequence = replay.position.sequence;
        return Err(error.unwrap_or(ReplayError { sequence, fault: ReplayFault::NoCheckpoint }));
    }
    Ok((replay.state, replay.position))
}

#[derive(Default)]
struct Replay {
    state: Option<StoredRegion>,
    position: LogPosition,
    /// The joined bodies of an incomplete multi-part record, and the number of parts so far.
    staged: (Vec<u8>, u32),
    /// Earlier records were purged or are damaged, so the log is unusable without a complete checkpoint.
    needs_checkpoint: bool,
    version: u32,
}

impl Replay {
    fn take(&mut self, entry: &Entry) -> Result<(), ReplayFault> {
        let record = decode_record(entry)?;
        let (kind, expected) = (record.kind(), self.position.index.saturating_add(1));
        let next = RecordId { epoch: self.position.epoch, index: expected };
        if record.version < self.version {
            // Otherwise a record could dodge its checksum by claiming to be in format 1.
            return Err(ReplayFault::OlderFormat(record.version));
        }
        self.version = record.version;
        if record.index > MAX_COUNT {
            return Err(ReplayFault::OutOfRange);
        } else if kind == Kind::Tombstone {
            (self.state, self.needs_checkpoint, self.position.epoch) = (None, false, record.epoch);
            return Ok(());
        } else if (kind, record.part) == (Kind::Checkpoint, 0) && record_id(&record) > next {
            // A purge or a repair leaves a gap before a checkpoint.
            (self.state, self.needs_checkpoint) = (None, true);
        } else if record.index < expected {
            return Ok(());
        } else if record.index > expected {
            return Err(ReplayFault::Gap { expected, found: record.index });
        } else if record.epoch < self.position.epoch
            || (record.epoch > self.position.epoch) != (kind == Kind::Claim)
        {
            return Err(ReplayFault::Epoch { current: self.position.epoch, found: record.epoch });
        }
        (self.position.index, self.position.epoch) = (record.index, record.epoch);
        self.position.bytes_since_checkpoint += super::writer::stored_bytes(&entry.record);

        // Discard any incomplete parts. The owner that wrote them died before it finished.
        if record.part == 0 {
            self.staged = (Vec::new(), 0);
        }
        if kind == Kind::Unspecified || record.part != self.staged.1 {
            return Err(ReplayFault::Malformed);
        }
        self.staged.0.extend_from_slice(&record.body);
        self.staged.1 += 1;
        if kind == Kind::Claim || self.staged.1 < record.parts {
            return Ok(());
        }
        let (body, _) = std::mem::take(&mut self.staged);
        if kind == Kind::Checkpoint {
            self.state = Some(StoredRegion::default());
            (self.position.checkpoint_bytes, self.position.bytes_since_checkpoint) = (body.len(), 0);
        }
        let changes = Some(Changes::decode(&body[..]).map_err(RecordError::from)?)
            .filter(is_in_range)
            .ok_or(ReplayFault::OutOfRange)?;
        self.state.as_mut().ok_or(ReplayFault::NoCheckpoint)?.apply(changes);
        Ok(())
    }
}

pub(super) fn is_in_range(changes: &Changes) -> bool {
    let ledger = changes.ledger.iter().flat_map(|ledger| [ledger.issued, ledger.deleted]);
    let handoff_counters = changes
        .handoff_counters
        .iter()
        .flat_map(|counters| [counters.sent, counters.accepted, counters.taken]);
    let mut counts = ledger.chain(handoff_counters).chain([changes.npcs_exported.unsigned_abs()]);
    let mut of_obstacles = changes.obstacles.iter().flat_map(obstacles::counters);
    changes.tick <= MAX_TICK
        && counts.all(|count| count <= MAX_COUNT)
        && of_obstacles.all(|count| count <= MAX_COUNT)
}

impl StoredRegion {
    /// The region has created each group that was its to create, and whose id is below this id. That includes every group
    /// whose id comes from a name, because only a cluster's first world has such groups to create.
    pub fn populated_below(&self) -> NpcId {
        NpcId(self.populated_below).max(IdCounter::START)
    }

    /// Whether this is the log of a region that a migration has retired, which keeps only the region's counters of ids.
    pub fn is_retired(&self) -> bool {
        self.origin_unix_us != 0 && self.layout.is_none() && self.groups.is_empty()
    }

    /// The changes of a checkpoint that holds this state.
    pub fn into_changes(self) -> Changes {
        Changes {
            tick: self.tick,
            origin_unix_us: self.origin_unix_us,
            layout: self.layout,
            handoffs: self.outbox.into_values().collect(),
            groups: self.groups.into_values().collect(),
            handoff_counters: self.handoff_counters.into_values().collect(),
            deaths: self.deaths.into_values().collect(),
            npcs_exported: self.npcs_exported,
            world_facts: self.world_facts,
            doors: self.doors,
            marches: self.marches,
            obstacles: self.obstacles.map(StoredObstacles::into_record),
            ledger: Some(self.ledger),
            events: self.events.into_values().collect(),
            events_issued: self.events_issued,
            populated_below: self.populated_below,
            ..Changes::default()
        }
    }

    pub(super) fn apply(&mut self, changes: Changes) {
        (self.tick, self.npcs_exported) = (changes.tick, changes.npcs_exported);
        self.origin_unix_us = self.origin_unix_us.max(changes.origin_unix_us);
        self.layout = changes.layout.or(self.layout.take());
        self.populated_below = self.populated_below.max(changes.populated_below);
        for handoff in changes.handoffs {
            self.groups.remove(&handoff.group.as_ref().map_or(0, |group| group.id));
            self.outbox.insert((handoff.to, handoff.sequence), handoff);
        }
        for mut group in changes.groups {
            let replaced = self.groups.remove(&group.id);
            super::groups::inherit_receipts(&mut group, replaced);
            self.groups.insert(group.id, group);
        }
        changes.deleted_groups.iter().for_each(|id| _ = self.groups.remove(id));
        if let Some(SpawnLedger { issued, deleted, spawns }) = changes.ledger {
            (self.ledger.issued, self.ledger.deleted) = (issued, deleted);
            self.ledger.spawns.extend(spawns);
        }
        self.events_issued = changes.events_issued;
        self.events.extend(changes.events.into_iter().map(|event| (event.id, event)));
        changes.acknowledged_events.iter().for_each(|id| _ = self.events.remove(id));
        for counters in changes.handoff_counters {
            self.outbox.retain(|&(to, sequence), _| to != counters.peer || sequence > counters.accepted);
            self.handoff_counters.insert(counters.peer, counters);
        }
        self.deaths.extend(changes.deaths.into_iter().map(|death| (death.key(), death)));
        for life in changes.acknowledged_deaths {
            self.deaths.remove(&(life.npc, life.life));
        }
        self.doors.extend(changes.doors);
        self.marches.extend(changes.marches);
        if let Some(record) = changes.obstacles {
            self.obstacles.get_or_insert_default().apply(record);
        }
        if !changes.world_facts.is_empty() {
            self.world_facts = changes.world_facts;
        }
    }
}
