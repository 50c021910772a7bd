//! Rebuilds a region's state from its log.

use std::collections::BTreeMap;

use prost::Message;
use throng_cluster::Entry;
use throng_proto::coordinator::RecordId;
use throng_proto::game::{Death, Event};
use throng_proto::log::{Changes, DoorWrite, Group, Handoff, Ledger, Link, WorldFact, record::Kind};

use super::record::{RecordError, decode_record, record_id};

/// Centuries at the fastest rate. The cluster's clock follows any log that is ahead of it, and never goes back.
const MAX_TICK: u64 = 1 << 40;
/// No region counts this far, and counting on from here cannot overflow.
pub(super) const MAX_COUNT: u64 = 1 << 62;

/// All that a region has stored.
#[derive(Debug, Default)]
pub struct Stored {
    pub tick: u64,
    /// 0 in format 1.
    pub origin_unix_us: u64,
    pub groups: BTreeMap<u64, Group>,
    pub links: BTreeMap<u32, Link>,
    /// By receiver and number.
    pub outbox: BTreeMap<(u32, u64), Handoff>,
    /// By NPC and life.
    pub deaths: BTreeMap<(u64, u32), Death>,
    /// By id.
    pub events: BTreeMap<u64, Event>,
    pub events_issued: u32,
    pub ledger: Ledger,
    pub npcs_exported: i64,
    pub world_facts: Vec<WorldFact>,
    /// Some may have been overtaken by others.
    pub doors: Vec<DoorWrite>,
}

/// Where a log ends, for whoever writes next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub sequence: u64,
    pub epoch: u64,
    pub index: u64,
    pub checkpoint_bytes: usize,
    pub bytes_since_checkpoint: usize,
}

impl Position {
    pub fn id(&self) -> RecordId {
        RecordId { epoch: self.epoch, index: self.index }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the record at stream sequence {sequence} {fault}")]
pub struct ReplayError {
    pub sequence: u64,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error("is in format {0}, which is older than that of the record before it")]
    OlderFormat(u32),
    #[error("is of an unknown kind, or a part out of order")]
    Malformed,
    #[error("is number {found}, but number {expected} is missing")]
    Gap { expected: u64, found: u64 },
    #[error("is from epoch {found}, in the tenure of epoch {current}")]
    Epoch { current: u64, found: u64 },
    #[error("needs a checkpoint before it, and there is none that is whole")]
    NoCheckpoint,
    #[error("has a tick or a count that no region can have reached")]
    OutOfRange,
}

pub fn is_tombstone(entry: &Entry) -> bool {
    decode_record(entry).is_ok_and(|record| record.kind() == Kind::Tombstone)
}

/// The state is `None` if the region has never been populated, or is an instance that has ended.
///
/// A fault is forgotten if a whole checkpoint follows it, which is how an owner repairs its log.
pub fn replay<'a>(
    log: impl IntoIterator<Item = &'a Entry>,
) -> Result<(Option<Stored>, Position), ReplayError> {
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
        return Err(error.unwrap_or(ReplayError { sequence, fault: Fault::NoCheckpoint }));
    }
    Ok((replay.state, replay.position))
}

#[derive(Default)]
struct Replay {
    state: Option<Stored>,
    position: Position,
    /// The bodies of the parts so far, and how many they are.
    staged: (Vec<u8>, u32),
    /// Earlier records were purged or are damaged, so the log means nothing without a whole checkpoint.
    needs_checkpoint: bool,
    version: u32,
}

impl Replay {
    fn take(&mut self, entry: &Entry) -> Result<(), Fault> {
        let record = decode_record(entry)?;
        let (kind, expected) = (record.kind(), self.position.index.saturating_add(1));
        let next = RecordId { epoch: self.position.epoch, index: expected };
        if record.version < self.version {
            // Otherwise a record could dodge its checksum by claiming to be in format 1.
            return Err(Fault::OlderFormat(record.version));
        }
        self.version = record.version;
        if record.index > MAX_COUNT {
            return Err(Fault::OutOfRange);
        } else if kind == Kind::Tombstone {
            (self.state, self.needs_checkpoint, self.position.epoch) = (None, false, record.epoch);
            return Ok(());
        } else if (kind, record.part) == (Kind::Checkpoint, 0) && record_id(&record) > next {
            // A purge or a repair leaves a gap before a checkpoint.
            (self.state, self.needs_checkpoint) = (None, true);
        } else if record.index < expected {
            return Ok(());
        } else if record.index > expected {
            return Err(Fault::Gap { expected, found: record.index });
        } else if record.epoch < self.position.epoch
            || (record.epoch > self.position.epoch) != (kind == Kind::Claim)
        {
            return Err(Fault::Epoch { current: self.position.epoch, found: record.epoch });
        }
        (self.position.index, self.position.epoch) = (record.index, record.epoch);
        self.position.bytes_since_checkpoint += super::writer::stored_bytes(&entry.record);

        // Parts that were never completed belonged to an owner that died, and count for nothing.
        if record.part == 0 {
            self.staged = (Vec::new(), 0);
        }
        if kind == Kind::Unspecified || record.part != self.staged.1 {
            return Err(Fault::Malformed);
        }
        self.staged.0.extend_from_slice(&record.body);
        self.staged.1 += 1;
        if kind == Kind::Claim || self.staged.1 < record.parts {
            return Ok(());
        }
        let (body, _) = std::mem::take(&mut self.staged);
        if kind == Kind::Checkpoint {
            self.state = Some(Stored::default());
            (self.position.checkpoint_bytes, self.position.bytes_since_checkpoint) = (body.len(), 0);
        }
        let changes = Some(Changes::decode(&body[..]).map_err(RecordError::from)?)
            .filter(is_in_range)
            .ok_or(Fault::OutOfRange)?;
        self.state.as_mut().ok_or(Fault::NoCheckpoint)?.apply(changes);
        Ok(())
    }
}

pub(super) fn is_in_range(changes: &Changes) -> bool {
    let ledger = changes.ledger.iter().flat_map(|ledger| [ledger.issued, ledger.dissolved]);
    let links = changes.links.iter().flat_map(|link| [link.sent, link.accepted, link.taken]);
    let mut counts = ledger.chain(links).chain([changes.npcs_exported.unsigned_abs()]);
    changes.tick <= MAX_TICK && counts.all(|count| count <= MAX_COUNT)
}

impl Stored {
    /// As a checkpoint.
    pub fn into_changes(self) -> Changes {
        Changes {
            tick: self.tick,
            origin_unix_us: self.origin_unix_us,
            handoffs: self.outbox.into_values().collect(),
            groups: self.groups.into_values().collect(),
            links: self.links.into_values().collect(),
            deaths: self.deaths.into_values().collect(),
            npcs_exported: self.npcs_exported,
            world_facts: self.world_facts,
            doors: self.doors,
            ledger: Some(self.ledger),
            events: self.events.into_values().collect(),
            events_issued: self.events_issued,
            ..Changes::default()
        }
    }

    pub(super) fn apply(&mut self, changes: Changes) {
        (self.tick, self.npcs_exported) = (changes.tick, changes.npcs_exported);
        self.origin_unix_us = self.origin_unix_us.max(changes.origin_unix_us);
        for handoff in changes.handoffs {
            self.groups.remove(&handoff.group.as_ref().map_or(0, |group| group.id));
            self.outbox.insert((handoff.to, handoff.sequence), handoff);
        }
        for mut group in changes.groups {
            let replaced = self.groups.remove(&group.id);
            super::groups::inherit_receipts(&mut group, replaced);
            self.groups.insert(group.id, group);
        }
        changes.dissolved_groups.iter().for_each(|id| _ = self.groups.remove(id));
        if let Some(Ledger { issued, dissolved, spawns }) = changes.ledger {
            (self.ledger.issued, self.ledger.dissolved) = (issued, dissolved);
            self.ledger.spawns.extend(spawns);
        }
        self.events_issued = changes.events_issued;
        self.events.extend(changes.events.into_iter().map(|event| (event.id, event)));
        changes.acknowledged_events.iter().for_each(|id| _ = self.events.remove(id));
        for link in changes.links {
            self.outbox.retain(|&(to, sequence), _| to != link.peer || sequence > link.accepted);
            self.links.insert(link.peer, link);
        }
        self.deaths.extend(changes.deaths.into_iter().map(|death| (death.key(), death)));
        for life in changes.acknowledged_deaths {
            self.deaths.remove(&(life.npc, life.life));
        }
        self.doors.extend(changes.doors);
        if !changes.world_facts.is_empty() {
            self.world_facts = changes.world_facts;
        }
    }
}
