//! Encodes and decodes one log record. A checksum proves that the bytes are what the region wrote.

use bytes::{BufMut, Bytes};
use prost::Message;
use throng_cluster::Entry;
use throng_proto::coordinator::RecordId;
use throng_proto::log::{Record, record::Kind};
use throng_spatial::RegionId;

use super::FORMAT_VERSION;

/// The key of `Record.checksum`: field 15, of the 32-bit wire type.
const CHECKSUM_KEY: u8 = 15 << 3 | 5;
/// The size of the checksum field: its key and its value.
const CHECKSUM_BYTES: usize = 5;
const VERSION_WITHOUT_CHECKSUM: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("cannot be loaded by NATS")]
    Unloadable,
    #[error("cannot be decoded: {0}")]
    Undecodable(#[from] prost::DecodeError),
    #[error("does not match its checksum")]
    Checksum,
    #[error("is in format {0}, and this release reads formats 1 to {FORMAT_VERSION}")]
    Version(u32),
}

/// Encodes a record for the log of `region`, with a new checksum.
pub fn encode_record(region: RegionId, record: Record) -> Bytes {
    let record = Record { checksum: None, ..record };
    let mut bytes = Vec::with_capacity(record.encoded_len() + CHECKSUM_BYTES);
    record.encode(&mut bytes).expect("a vector grows");
    let checksum = checksum(region.0, &bytes);
    bytes.put_u8(CHECKSUM_KEY);
    bytes.put_u32_le(checksum);
    bytes.into()
}

/// The checksum is verified before the version, so that a damaged version number is not mistaken for a later release's
/// format.
pub fn decode_record(entry: &Entry) -> Result<Record, RecordError> {
    if entry.record.is_empty() {
        return Err(RecordError::Unloadable);
    }
    let record = Record::decode(entry.record.clone())?;
    let covered = &entry.record[..entry.record.len().saturating_sub(CHECKSUM_BYTES)];
    match record.checksum {
        None if record.version == VERSION_WITHOUT_CHECKSUM => Ok(record),
        found if found != Some(checksum(entry.log, covered)) => Err(RecordError::Checksum),
        _ if (1..=FORMAT_VERSION).contains(&record.version) => Ok(record),
        _ => Err(RecordError::Version(record.version)),
    }
}

pub fn record_id(record: &Record) -> RecordId {
    RecordId { epoch: record.epoch, index: record.index }
}

/// The checksum covers the region id, so that a record that is copied into another region's log fails it.
fn checksum(region: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&region.to_le_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

/// Whether the log begins with a record that neither a first claim nor a purge would leave there.
pub fn has_lost_start(log: &[Entry]) -> bool {
    log.first().and_then(|first| decode_record(first).ok()).is_some_and(|first| {
        first.index > 1 && !(first.part == 0 && matches!(first.kind(), Kind::Checkpoint | Kind::Tombstone))
    })
}
