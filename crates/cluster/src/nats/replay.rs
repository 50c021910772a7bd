//! Reads logs while other processes append to them and purge them.
//!
//! Each record is requested from the stream's leader, with several requests in flight. A JetStream consumer would be
//! faster, but has four drawbacks in a NATS cluster. Creating or removing it needs agreement among the servers. It
//! may be placed on a dead or lagging server. It counts against the operator's limit on consumers. It skips damaged
//! records silently.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, TryStreamExt};

use super::damaged_block::DamagedBlock;
use super::stream::{MAX_LOADS_AT_ONCE, Message, MessageQuery, RequestError, Stream, SubjectCounts};

/// One more concurrent load is allowed for every this many records found, so a short log is read without splitting.
const RECORDS_PER_LOAD: usize = 4;
/// Each range of sequences costs one load beyond its end, so a range shorter than this is not split.
const MIN_SPLIT_SEQUENCES: u64 = 32;

/// One log's records, in order.
pub(super) async fn read(stream: &Stream, subject: &str) -> Result<Vec<Message>, RequestError> {
    // If a purge overtakes an attempt, the next attempt reuses the newest records, and so has less to load.
    let mut records: Vec<Message> = Vec::new();
    loop {
        // Load `first` before `last`, because the log from `first` on held a whole checkpoint when `first` was
        // loaded.
        let Some(first) = stream.load(MessageQuery::From(subject, 1)).await? else {
            match stream.last(subject).await? {
                Some(last) if last.payload.is_some() => continue,
                last => return Ok(Vec::from_iter(last)),
            }
        };
        let Some(last) = stream.last(subject).await? else { continue };
        if first.sequence >= last.sequence {
            return Ok(vec![last]);
        }
        let first_sequence = first.sequence;
        records.retain(|record| first_sequence < record.sequence && record.sequence < last.sequence);
        records.insert(0, first);
        records.push(last);
        records = resolve_gaps(stream, subject, load_between(stream, subject, records).await?).await?;
        // A different first record means that a purge overtook the read. Read again, because the checkpoint that
        // replaces the purged records may end after `last`.
        if records[0].sequence == first_sequence {
            return Ok(records);
        }
    }
}

/// The sequence of the record before the log's first readable record, if that record is damaged on every server. If
/// some server can load the record, that server is made the leader.
pub(super) async fn find_damage_before_first(
    stream: &Stream,
    subject: &str,
) -> Result<Option<u64>, RequestError> {
    let count = stream.count(subject).await?;
    let records = read(stream, subject).await?;
    let previous = records.first().and_then(|first| first.after).filter(|&after| after > 0);
    let Some(previous) = previous.filter(|_| count > records.len()) else { return Ok(None) };
    Ok(stream.load_from_any_copy(subject, MessageQuery::At(previous)).await?.is_none().then_some(previous))
}

/// The range of sequences between two loaded records of a log, without its ends.
#[derive(Clone, Copy)]
struct Gap {
    low: u64,
    high: u64,
    /// The sequence of the log's record before `high`, if the server verified it as that write's fence.
    previous: Option<u64>,
}

impl Gap {
    fn below(high: &Message, low: u64) -> Gap {
        Gap { low, high: high.sequence, previous: high.fence }
    }

    fn may_hold_records(self) -> bool {
        self.previous != Some(self.low)
    }

    fn contains(self, sequence: u64) -> bool {
        self.low < sequence && sequence < self.high
    }

    /// Loads any one record in the gap. A load by sequence is fast, whereas a search for a subject's next record
    /// scans the records of every other log. So a search is used only to split the gap.
    async fn load(
        self,
        stream: &Stream,
        subject: &str,
        split: bool,
    ) -> Result<Option<Message>, RequestError> {
        let belongs = |record: &Message| self.contains(record.sequence) && record.subject.as_str() == subject;
        if let Some(previous) = self.previous.filter(|&previous| self.contains(previous)) {
            let middle = previous - (previous - self.low) / 2;
            let query = if split { MessageQuery::From(subject, middle) } else { MessageQuery::At(previous) };
            if let Some(record) = stream.load(query).await?.filter(belongs) {
                return Ok(Some(record));
            }
        }
        Ok(stream.load(MessageQuery::From(subject, self.low + 1)).await?.filter(belongs))
    }
}

/// Adds the log's records that lie between the given `records`. The input and the result are in sequence order.
async fn load_between(
    stream: &Stream,
    subject: &str,
    mut records: Vec<Message>,
) -> Result<Vec<Message>, RequestError> {
    let mut gaps: Vec<Gap> = records.windows(2).map(|pair| Gap::below(&pair[1], pair[0].sequence)).collect();
    let mut loads = FuturesUnordered::new();
    loop {
        for gap in gaps.drain(..).filter(|gap| gap.may_hold_records()) {
            let split = loads.len() + 1 < (records.len() / RECORDS_PER_LOAD).min(MAX_LOADS_AT_ONCE);
            loads.push(gap.load(stream, subject, split).map(move |found| found.map(|found| (gap, found))));
        }
        match loads.try_next().await? {
            Some((gap, Some(record))) => {
                gaps.extend([Gap::below(&record, gap.low), Gap { low: record.sequence, ..gap }]);
                records.push(record);
            }
            Some((_, None)) => {}
            None => break,
        }
    }
    records.sort_unstable_by_key(|record| record.sequence);
    Ok(records)
}

/// Every log's records, in order.
///
/// The read goes in rounds. Each round fetches the stream's last sequence, then reads up to it. If a purge removes
/// records before they are read, the checkpoint that replaces them was complete before the purge, so the next round
/// covers it. A round that skips no sequence therefore ends the read.
pub(super) async fn read_all(
    stream: &Stream,
    subjects: &str,
    damage: &DamagedBlock,
) -> Result<Vec<Message>, RequestError> {
    let SubjectCounts { info, counts } = stream.subject_counts(subjects).await?;
    let mut round = info.state.first_sequence.max(1)..=info.state.last_sequence;
    let mut logs: BTreeMap<String, Vec<Message>> = BTreeMap::new();
    while !round.is_empty() {
        let records = load_range(stream, subjects, round.clone()).await?;
        let has_skipped = records.len() as u64 <= round.end() - round.start();
        for record in records {
            logs.entry(record.subject.to_string()).or_default().push(record);
        }
        if !has_skipped {
            break;
        }
        round = round.end() + 1..=stream.last_sequence().await?;
    }
    // Comparing counts detects damage even when the damaged record is the first of its log, and so is not returned.
    if counts.iter().any(|(subject, &count)| logs.get(subject).map_or(0, Vec::len) < count) {
        damage.record_damage(*round.end());
    }
    add_last_records(stream, &mut logs, counts, *round.end()).await?;
    let logs =
        logs.into_iter().map(|(subject, log)| async move { resolve_gaps(stream, &subject, log).await });
    let mut records: Vec<Message> = try_join_all(logs).await?.into_iter().flatten().collect();
    records.sort_unstable_by_key(|record| record.sequence);
    Ok(records)
}

/// Loads the undamaged records in `range`, in order. A remaining range is halved whenever another load may start,
/// because most records are near the end of the range.
async fn load_range(
    stream: &Stream,
    subjects: &str,
    range: RangeInclusive<u64>,
) -> Result<Vec<Message>, RequestError> {
    let load = |start: u64, end: u64| {
        stream.load(MessageQuery::From(subjects, start)).map(move |found| found.map(|found| (found, end)))
    };
    // A short range is loaded all at once. Otherwise purges could overtake every round, and the read would never end.
    let (first, last) = range.into_inner();
    let step = (last - first) / MAX_LOADS_AT_ONCE as u64 + 1;
    let starts = (first..=last).step_by(step as usize);
    let mut loads: FuturesUnordered<_> =
        starts.map(|start| load(start, last.min(start + step - 1))).collect();
    let mut records = Vec::new();
    while let Some((found, mut end)) = loads.try_next().await? {
        let Some(record) = found.filter(|record| record.sequence <= end) else { continue };
        let left = end - record.sequence;
        if left >= MIN_SPLIT_SEQUENCES && loads.len() + 1 < MAX_LOADS_AT_ONCE {
            loads.push(load(end - left / 2 + 1, end));
            end -= left / 2;
        }
        if left > 0 {
            loads.push(load(record.sequence + 1, end));
        }
        records.push(record);
    }
    records.sort_unstable_by_key(|record| record.sequence);
    Ok(records)
}

/// For each log that has fewer loaded records than its count, adds its last record if that is damaged and no later
/// than `end`.
async fn add_last_records(
    stream: &Stream,
    logs: &mut BTreeMap<String, Vec<Message>>,
    counts: HashMap<String, usize>,
    end: u64,
) -> Result<(), RequestError> {
    let short = counts.iter().filter(|&(subject, &count)| logs.get(subject).map_or(0, Vec::len) < count);
    let lasts: Vec<_> = short.map(|(subject, _)| stream.last(subject)).collect();
    for last in try_join_all(lasts).await?.into_iter().flatten().filter(|last| last.sequence <= end) {
        let log = logs.entry(last.subject.to_string()).or_default();
        if log.last().is_none_or(|loaded| loaded.sequence < last.sequence) {
            log.push(last);
        }
    }
    Ok(())
}

/// Handles each place where a loaded record's `after` is not the previous loaded record.
///
/// If a purge overtook the read, the records before the gap are gone from the server too, and are dropped. Otherwise
/// the server has lost a record or cannot load it, and all other records are kept for the log's repair.
async fn resolve_gaps(
    stream: &Stream,
    subject: &str,
    loaded: Vec<Message>,
) -> Result<Vec<Message>, RequestError> {
    let loaded_count = loaded.len();
    let mut records: Vec<Message> = Vec::with_capacity(loaded_count);
    for record in loaded {
        let before = records.last().map(|before| before.sequence);
        if let Some(before) = before.filter(|&before| record.after != Some(before)) {
            if stream.load(MessageQuery::At(before)).await?.is_none() {
                records.clear();
            } else if let Some(missing) =
                record.after.filter(|&after| before < after && after < record.sequence)
                && stream.count(subject).await? > loaded_count
            {
                let copy = stream.load_from_any_copy(subject, MessageQuery::At(missing)).await?;
                let found = copy.unwrap_or_else(|| Message::damaged(subject, missing));
                records.extend(Some(found).filter(|found| found.subject.as_str() == subject));
            }
        }
        records.push(record);
    }
    Ok(records)
}
