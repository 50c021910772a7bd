//! Reads as much as possible from a log that cannot be replayed.
//!
//! Records hold whole groups and absolute counters, so the records after a damaged record can still be applied. Only
//! receipts build on earlier records, and a group records that some of its receipts are missing.

use prost::Message;
use throng_cluster::Entry;
use throng_proto::log::{Changes, Record, record::Kind};

use super::record::{RecordError, decode_record};
use super::replay::{MAX_COUNT, is_in_range};
use super::{LogPosition, StoredRegion};

#[derive(Default)]
pub struct Salvage {
    pub stored: StoredRegion,
    pub position: LogPosition,
    /// The stream sequences of the records that could not be used.
    pub skipped: Vec<u64>,
    /// Whether the records that were used are known to be all that the region wrote since its last checkpoint.
    pub is_whole: bool,
    /// The format of an undamaged record that only a later release can read.
    pub later_format: Option<u32>,
}

pub fn salvage<'a>(log: impl IntoIterator<Item = &'a Entry>) -> Salvage {
    let mut salvage = Salvage::default();
    let (mut staged, mut last_used) = (Vec::<Record>::new(), 0);
    let mut version = 0;
    for entry in log {
        let LogPosition { epoch, index, .. } = salvage.position;
        salvage.position.sequence = entry.sequence;
        let decoded = decode_record(entry);
        if let Err(RecordError::Version(version @ 1..)) = decoded {
            salvage.later_format = Some(version);
        }
        let record = decoded.unwrap_or_default();
        let follows = record.index == index + 1;
        let is_usable = record.version >= version
            && matches!(record.kind(), Kind::Claim | Kind::Changes | Kind::Checkpoint)
            && (index + 1..=MAX_COUNT).contains(&record.index)
            && record.epoch >= epoch;
        if !is_usable {
            salvage.skipped.push(entry.sequence);
            continue;
        }
        (salvage.position.epoch, salvage.position.index, last_used) =
            (record.epoch, record.index, entry.sequence);
        version = record.version;
        salvage.is_whole &= follows;
        if record.part == 0 || !follows {
            staged.clear();
        }
        let (kind, parts) = (record.kind(), record.parts);
        staged.push(record);
        if kind == Kind::Claim || staged.len() < parts as usize {
            continue;
        }
        let body: Vec<u8> = staged.drain(..).flat_map(|part| part.body).collect();
        match Changes::decode(&body[..]).ok().filter(is_in_range) {
            Some(changes) if kind == Kind::Checkpoint => {
                (salvage.stored, salvage.is_whole) = (StoredRegion::default(), true);
                salvage.stored.apply(changes);
            }
            Some(changes) => salvage.stored.apply(changes),
            None => {
                salvage.skipped.push(entry.sequence);
                salvage.is_whole = false;
            }
        }
    }
    // If the log ends with a damaged record, no later record can prove that the region lost nothing there.
    salvage.is_whole &= last_used == salvage.position.sequence;
    salvage
}
