//! Appends to a region's log one record at a time. Each append is conditional on the previous record's sequence, which
//! fences out a replaced owner.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use bytes::Bytes;
use prost::Message;
use throng_cluster::{AppendError, Entry};
use throng_proto::coordinator::RecordId;
use throng_proto::log::{Changes, Record, record::Kind};
use throng_spatial::{RegionId, Tick};

use super::record::{RecordError, decode_record, encode_record};
use super::replay::MAX_COUNT;
use super::{FORMAT_VERSION, LogPosition};
use crate::effects::{Context, Output};

/// The largest body of one record. Well under the server's limit of a megabyte, which counts headers too.
pub const PART_BYTES: NonZeroUsize = NonZeroUsize::new(256 * 1024).unwrap();
/// About what JetStream adds to each record that it stores.
const RECORD_OVERHEAD_BYTES: usize = 100;
/// A log shorter than this is not worth a checkpoint, however small its region.
const MIN_LOG_BYTES: usize = 32 * 1024;
/// [`MIN_LOG_BYTES`] for a dormant region. It is lower because dormant regions are many, and their logs grow slowly.
const MIN_DORMANT_LOG_BYTES: usize = 2 * 1024;
const RETRY_S: f32 = 0.2;

pub fn stored_bytes(record: &[u8]) -> usize {
    record.len() + RECORD_OVERHEAD_BYTES
}

fn record_id(entry: &Entry) -> Option<RecordId> {
    decode_record(entry).ok().map(|record| RecordId { epoch: record.epoch, index: record.index })
}

/// Splits a body into the records that follow `after`.
fn records(
    region: RegionId,
    after: LogPosition,
    kind: Kind,
    mut body: Bytes,
    part_bytes: NonZeroUsize,
) -> impl Iterator<Item = Bytes> {
    let parts = body.len().div_ceil(part_bytes.get()).max(1) as u32;
    (0..parts).map(move |part| {
        let (epoch, index) = (after.epoch, after.index.saturating_add(1 + u64::from(part)));
        let body = body.split_to(body.len().min(part_bytes.get()));
        let (version, kind) = (FORMAT_VERSION, kind.into());
        encode_record(region, Record { version, epoch, index, kind, part, parts, body, checksum: None })
    })
}

pub fn checkpoint_records(region: RegionId, after: LogPosition, changes: &Changes) -> Vec<Bytes> {
    records(region, after, Kind::Checkpoint, changes.encode_to_vec().into(), PART_BYTES).collect()
}

#[derive(Debug, PartialEq, Eq)]
pub enum AppendResult {
    /// Some queued records are not yet stored.
    NotYet,
    /// Every queued record is stored.
    Committed,
    /// Another owner has appended. No further append from this writer can succeed.
    Fenced,
}

struct QueuedRecord {
    id: RecordId,
    record: Bytes,
    starts_checkpoint: bool,
}

/// A store that loses its tail gives out the lost sequences again. An append that expects a lost sequence could then
/// land after a later owner's record. So after a reconnection, a read must find the expected record before any append.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SequenceCheck {
    Passed,
    /// The next send waits for the check.
    Required,
    /// A send is waiting, and no append is in flight.
    WantsRead,
    Reading,
}

pub struct LogWriter {
    region: RegionId,
    /// `sequence` is the sequence of the last stored record. The other fields count queued records too.
    position: LogPosition,
    /// The record at `position.sequence`. `None` if that record is damaged.
    last_stored: Option<RecordId>,
    sequence_check: SequenceCheck,
    /// The front record is in flight, or waiting to be tried again.
    queue: VecDeque<QueuedRecord>,
    retry_at: Tick,
    /// When the front record was first tried.
    waiting_since_us: u64,
    /// The stream sequence at which the checkpoint being written starts, once that is known.
    checkpoint_start: Option<u64>,
    /// The last of this writer's records that the store has acknowledged.
    acknowledged: Option<RecordId>,
    /// The log does not end at the acknowledged record, and no later owner is the cause. Nothing more is sent
    /// until [`Self::restart_after`].
    has_diverged: bool,
}

impl LogWriter {
    /// Claims the log, on condition that it still ends at `read_to`. `epoch` must be above the log's epoch.
    pub fn claim(cx: &mut Context, region: RegionId, epoch: u64, read_to: LogPosition) -> LogWriter {
        LogWriter::start(cx, region, epoch, read_to, Kind::Claim)
    }

    /// Ends an instance's log permanently, and purges the earlier records.
    pub fn write_tombstone(
        cx: &mut Context,
        region: RegionId,
        epoch: u64,
        read_to: LogPosition,
    ) -> LogWriter {
        LogWriter::start(cx, region, epoch, read_to, Kind::Tombstone)
    }

    fn start(cx: &mut Context, region: RegionId, epoch: u64, read_to: LogPosition, first: Kind) -> LogWriter {
        let mut writer = LogWriter {
            region,
            position: LogPosition { epoch, ..read_to },
            last_stored: Some(read_to.id()),
            sequence_check: SequenceCheck::Passed,
            queue: VecDeque::new(),
            retry_at: Tick::NEVER,
            waiting_since_us: 0,
            checkpoint_start: None,
            acknowledged: None,
            has_diverged: false,
        };
        writer.enqueue(cx, first, Bytes::new());
        writer
    }

    pub fn has_claimed(&self) -> bool {
        self.acknowledged.is_some()
    }

    pub fn acknowledged(&self) -> RecordId {
        self.acknowledged.unwrap_or_default()
    }

    pub fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    pub fn handle_store_reconnected(&mut self) {
        self.sequence_check = match self.sequence_check {
            SequenceCheck::Passed | SequenceCheck::Required => SequenceCheck::Required,
            SequenceCheck::WantsRead | SequenceCheck::Reading => SequenceCheck::WantsRead,
        };
    }

    /// Whether nothing more will be sent until the log has been read.
    pub fn wants_read(&self) -> bool {
        self.has_diverged || matches!(self.sequence_check, SequenceCheck::WantsRead | SequenceCheck::Reading)
    }

    pub fn handle_read_started(&mut self) {
        if self.sequence_check == SequenceCheck::WantsRead {
            self.sequence_check = SequenceCheck::Reading;
        }
    }

    /// Sends the append that waited for this read, or marks the log as diverged.
    pub fn handle_read(&mut self, cx: &mut Context, log: &[Entry]) {
        if self.sequence_check != SequenceCheck::Reading {
            return;
        }
        self.sequence_check = SequenceCheck::Passed;
        let expected = log.iter().find(|entry| entry.sequence == self.position.sequence);
        if self.position.sequence == 0 || expected.is_some_and(|entry| record_id(entry) == self.last_stored) {
            self.send(cx);
        } else {
            self.has_diverged = true;
        }
    }

    /// Whether `entry` is an undamaged record that only a later owner of the log can have written.
    pub fn is_superseded_by(&self, entry: &Entry) -> bool {
        match decode_record(entry) {
            Ok(record) => record.version == FORMAT_VERSION && record.epoch > self.position.epoch,
            Err(error) => matches!(error, RecordError::Version(_)),
        }
    }

    /// Drops the queued records, and continues from the end of `log`. A checkpoint must follow.
    pub fn restart_after(&mut self, log: &[Entry]) {
        // `throng recover` may have written at this epoch, but a live owner's memory is more complete, so write after
        // those records.
        let records = log.iter().filter_map(|entry| decode_record(entry).ok());
        let indexes = records.filter(|record| record.epoch == self.position.epoch).map(|record| record.index);
        self.position.index = indexes.filter(|&index| index < MAX_COUNT).fold(self.position.index, u64::max);
        let sequence = log.last().map_or(0, |last| last.sequence);
        self.last_stored = log.last().and_then(record_id);
        self.queue.clear();
        (self.position.sequence, self.checkpoint_start, self.has_diverged) = (sequence, None, false);
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// Where the log ends, if the writer is idle.
    pub fn position(&self) -> LogPosition {
        self.position
    }

    pub fn stalled_for_us(&self, now_us: u64) -> u64 {
        if self.is_idle() { 0 } else { now_us.saturating_sub(self.waiting_since_us) }
    }

    /// Checkpoints are triggered by the log's size. That keeps them a fixed share of what is written, and keeps replay
    /// short.
    pub fn checkpoint_is_due(&self, is_dormant: bool) -> bool {
        let least_bytes = if is_dormant { MIN_DORMANT_LOG_BYTES } else { MIN_LOG_BYTES };
        // The limit is two to three times the checkpoint's size, by region id, so that similar regions do not all
        // checkpoint together.
        let sixteenths = 32 + self.region.0 as usize % 16;
        self.position.bytes_since_checkpoint
            > self.position.checkpoint_bytes.max(least_bytes) * sixteenths / 16
    }

    /// Queues `changes` for appending. `groups` is their `groups` field, already encoded.
    pub fn write(&mut self, cx: &mut Context, changes: &Changes, mut groups: Vec<u8>, is_checkpoint: bool) {
        changes.encode(&mut groups).expect("a vector grows");
        let body = Bytes::from(groups);
        let body_bytes = body.len();
        self.enqueue(cx, if is_checkpoint { Kind::Checkpoint } else { Kind::Changes }, body);
        if is_checkpoint {
            (self.position.checkpoint_bytes, self.position.bytes_since_checkpoint) = (body_bytes, 0);
        }
    }

    fn enqueue(&mut self, cx: &mut Context, kind: Kind, body: Bytes) {
        let was_idle = self.is_idle();
        for (part, record) in records(self.region, self.position, kind, body, cx.part_bytes).enumerate() {
            self.position.index += 1;
            self.position.bytes_since_checkpoint += stored_bytes(&record);
            let starts_checkpoint = matches!(kind, Kind::Checkpoint | Kind::Tombstone) && part == 0;
            self.queue.push_back(QueuedRecord { id: self.position.id(), record, starts_checkpoint });
        }
        if was_idle {
            self.waiting_since_us = cx.now_us;
            self.send(cx);
        }
    }

    fn send(&mut self, cx: &mut Context) {
        self.retry_at = Tick::NEVER;
        if self.sequence_check != SequenceCheck::Passed {
            self.sequence_check = SequenceCheck::WantsRead;
        } else if let Some(front) = self.queue.front() {
            let LogPosition { epoch, sequence: after, .. } = self.position;
            cx.effects.outputs.push(Output::Append {
                region: self.region,
                epoch,
                after,
                record: front.record.clone(),
            });
        }
    }

    /// Retries with the same bytes, because the first attempt may have been stored.
    pub fn handle_timeout(&mut self, cx: &mut Context) {
        if cx.now >= self.retry_at {
            self.send(cx);
        }
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) -> AppendResult {
        let Some(front) = self.queue.front() else { return AppendResult::NotYet };
        self.position.sequence = match result {
            Ok(sequence) => sequence,
            // An earlier attempt was stored, and only its reply was lost.
            Err(AppendError::Conflict { last: Some(last) }) if last.record == front.record => last.sequence,
            Err(AppendError::Conflict { last })
                if self.has_claimed() && !last.as_ref().is_some_and(|last| self.is_superseded_by(last)) =>
            {
                self.has_diverged = true;
                return AppendResult::NotYet;
            }
            Err(AppendError::Conflict { .. }) => return AppendResult::Fenced,
            Err(AppendError::Unavailable(_)) => {
                self.retry_at = cx.after(RETRY_S);
                return AppendResult::NotYet;
            }
        };
        if front.starts_checkpoint {
            self.checkpoint_start = Some(self.position.sequence);
        }
        (self.acknowledged, self.waiting_since_us) = (Some(front.id), cx.now_us);
        self.last_stored = self.acknowledged;
        self.queue.pop_front();
        if !self.is_idle() {
            self.send(cx);
            return AppendResult::NotYet;
        }
        if let Some(below) = self.checkpoint_start.take() {
            cx.effects.outputs.push(Output::Purge { region: self.region, below });
        }
        AppendResult::Committed
    }
}
