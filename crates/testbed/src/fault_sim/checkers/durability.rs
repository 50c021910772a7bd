//! Checks that data loss is never silent. When the store loses records, either the owner writes them again or the
//! region stops as damaged. No node serves a log that ends before its high-water mark, and the marks keep up with the
//! logs.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_cluster::Entry;
use throng_proto::coordinator::{RecordId, RegionState};
use throng_proto::log::{Record, record::Kind};
use throng_spatial::{RegionId, SpaceId};

use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::fault_sim::{Counter, Run};

#[derive(Default)]
pub struct Durability {
    /// The latest record that was ever appended to each log.
    latest: BTreeMap<u32, RecordId>,
    /// Each log that has lost records and is not yet repaired.
    short_logs: BTreeMap<u32, ShortLog>,
    /// Set once a node claims a log whose lost records were all newer than its high-water mark. The guarantees allow
    /// that.
    has_unmarked_loss: bool,
}

struct ShortLog {
    end: RecordId,
    /// The mark that the coordinator had stored when the records were lost.
    high_water_mark: RecordId,
}

impl Durability {
    /// Finds the logs that have lost records. Call this after anything but an append may have changed the logs.
    pub fn find_losses(&mut self, cluster: &Cluster) {
        for (&region, &latest) in &self.latest {
            let end = cluster.logs.last(region).map(|last| record_id(&decode(&last))).unwrap_or_default();
            if end < latest {
                // A mark that is reported after the loss may be too late for a claim. A further loss may lower the mark.
                let known = self.short_logs.get(&region).filter(|short| short.end == end);
                let stored =
                    cluster.coordinator_state().regions.iter().find(|stored| stored.region == region);
                let stored_mark = stored.and_then(|stored| stored.high_water_mark).unwrap_or_default();
                let high_water_mark =
                    known.map_or(stored_mark, |short| short.high_water_mark.min(stored_mark));
                self.short_logs.insert(region, ShortLog { end, high_water_mark });
            }
        }
    }

    /// Checks one appended record. Returns false if the record is a second copy of one that the store lost.
    pub fn handle_record(&mut self, entry: &Entry, run: &mut Run) -> bool {
        let (region, record) = (entry.log, decode(entry));
        let (id, kind) = (record_id(&record), record.kind());
        let latest = self.latest.entry(region).or_default();
        let is_repeat = id == std::mem::replace(latest, id.max(*latest));
        if kind == Kind::Tombstone {
            self.latest.remove(&region);
        }
        let Some(ShortLog { end, high_water_mark }) = self.short_logs.remove(&region) else { return true };
        match kind {
            // A repair counts only with its last part, even if the store loses an earlier part and that part is sent again.
            Kind::Checkpoint if record.part + 1 < record.parts => {
                self.short_logs.insert(region, ShortLog { end, high_water_mark });
            }
            _ if is_repeat => {}
            Kind::Checkpoint => run.count(Counter::LogsRepaired, 1),
            // A destroyed instance needs no repair.
            Kind::Tombstone => {}
            Kind::Claim if end >= high_water_mark => self.has_unmarked_loss = true,
            _ => run.fail(
                Checker::NoSilentLoss,
                format!("region {region} went on from {end:?}, though {high_water_mark:?} was acknowledged"),
            ),
        }
        !is_repeat
    }

    pub fn is_short(&self, region: u32) -> bool {
        self.short_logs.contains_key(&region)
    }

    pub fn has_short_logs(&self) -> bool {
        !self.short_logs.is_empty()
    }

    pub fn has_unmarked_loss(&self) -> bool {
        self.has_unmarked_loss
    }

    /// Whether acknowledged data is permanently lost, in which case the other checkers no longer apply.
    pub fn has_lost_data(&self, cluster: &Cluster) -> bool {
        self.has_unmarked_loss
            || !self.short_logs.is_empty()
                && damaged(cluster).iter().any(|it| self.short_logs.contains_key(it))
    }

    pub fn check(&self, cluster: &Cluster, pending: &mut PendingViolations) {
        for stored in &cluster.coordinator_state().regions {
            let (region, mark) = (stored.region, stored.high_water_mark.unwrap_or_default());
            let mut add_violation =
                |subject, what| pending.insert((Checker::NoSilentLoss, [region.into(), subject]), what);
            if self.latest.get(&region).is_some_and(|&latest| mark < latest) {
                add_violation(
                    mark.index,
                    format!("the high-water mark of region {region} stays at {mark:?}"),
                );
            }
            if self.short_logs.contains_key(&region) {
                add_violation(u64::MAX, format!("the log of region {region} stays short"));
            }
        }
    }

    /// Recovers every damaged region as an operator would. `status`, `audit` and `recover` must agree on which regions
    /// are damaged. Returns the damaged instances, which cannot be recovered, and which the game server must destroy.
    pub fn recover(&mut self, cluster: &mut Cluster, run: &mut Run) -> Vec<u32> {
        let in_status = damaged(cluster);
        let in_audit: BTreeSet<u32> = cluster.audit().damaged.iter().map(|(region, _)| region.0).collect();
        let recovered: BTreeSet<u32> =
            self.latest.keys().copied().filter(|&region| cluster.recover(RegionId(region)).is_ok()).collect();
        run.count(Counter::LogsRecovered, recovered.len());
        run.add_trace(format!("regions {recovered:?} are recovered"));
        let (instances, others): (Vec<u32>, Vec<u32>) =
            in_status.iter().partition(|&&id| SpaceId(id).is_instance());
        if in_status != in_audit || !recovered.iter().eq(&others) {
            let what =
                format!("damaged: {in_status:?} by status, {in_audit:?} by audit, {recovered:?} by recover");
            run.fail(Checker::NoSilentLoss, what);
        }
        self.short_logs.retain(|region, _| !in_status.contains(region));
        instances
    }

    /// Checks that every region runs after a recovery. Each NPC must also exist exactly once, unless a loss was too
    /// recent to be detected.
    pub fn check_recovered(&self, cluster: &Cluster, run: &mut Run) {
        let audit = cluster.audit();
        if cluster.coordinator.regions_unowned() > 0 {
            run.fail(Checker::EveryRegionOwned, "a region stays down after the recovery".to_owned());
        } else if !(audit.is_clean() || self.has_unmarked_loss) {
            run.fail(Checker::NoSilentLoss, format!("after the recovery, {audit:?}"));
        }
    }
}

fn decode(entry: &Entry) -> Record {
    Record::decode(entry.record.clone()).expect("a node wrote it")
}

fn record_id(record: &Record) -> RecordId {
    RecordId { epoch: record.epoch, index: record.index }
}

fn damaged(cluster: &Cluster) -> BTreeSet<u32> {
    let regions =
        cluster.status().regions.into_iter().filter(|region| region.state() == RegionState::Damaged);
    regions.map(|region| region.shape.unwrap_or_default().region).collect()
}
