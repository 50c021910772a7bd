//! Checks that a stopped node exits in time with its regions stored, that a region is released only with a fresh
//! checkpoint, and that a drained node stays empty.

use std::collections::BTreeSet;

use throng_proto::coordinator::RegionReport;
use throng_region_node::{DrainState, ExitError};

use super::logs::RecordDelta;
use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::cluster::NodeExit;
use crate::fault_sim::{Counter, Run, SECOND_US};

/// The time that the manual gives a stopping node to hand its regions over.
const HANDOVER_US: u64 = 20 * SECOND_US;
/// The 5 s that the manual gives a stopping node to store what is left, plus room for heartbeats and clock skew.
const STORING_US: u64 = 7 * SECOND_US;

#[derive(Default)]
pub struct Drains {
    /// Each region and epoch that has stored changes to NPCs since its last checkpoint.
    changed_since_checkpoint: BTreeSet<(u32, u64)>,
    /// The incarnations of the nodes whose drain the coordinator has stored.
    drained: BTreeSet<u64>,
}

impl Drains {
    pub fn handle_delta(&mut self, region: u32, delta: &RecordDelta) {
        if delta.is_checkpoint {
            self.changed_since_checkpoint.remove(&(region, delta.epoch));
        } else if !delta.npcs.is_empty() {
            self.changed_since_checkpoint.insert((region, delta.epoch));
        }
    }

    pub fn handle_release(&self, &RegionReport { region, epoch, npcs, .. }: &RegionReport, run: &mut Run) {
        // A node that reports no NPCs may never have claimed the log. After a loss in the store, another node can have
        // had the same epoch.
        if npcs > 0 && self.changed_since_checkpoint.contains(&(region, epoch)) {
            let what = format!("region {region} was released at epoch {epoch} with no fresh checkpoint");
            run.fail(Checker::DrainsFinish, what);
        }
    }

    pub fn handle_exit(NodeExit { name, result, stopped_us, drain_state, regions }: NodeExit, run: &mut Run) {
        run.add_trace(format!("{name} exits: {result:?}"));
        if let (DrainState::Storing { since_us }, Some(stopped_us)) = (drain_state, stopped_us) {
            run.count(Counter::DrainsTimedOut, usize::from(since_us >= stopped_us + HANDOVER_US));
        }
        match (result, regions.iter().find(|report| report.state().is_owned())) {
            (Ok(()), None) => run.count(Counter::CleanExits, 1),
            (Err(ExitError::RegionsNotStored(_)), Some(_)) => {
                run.count(Counter::ExitsWithRegionsNotStored, 1)
            }
            (result, held) => {
                let held = held.map(|report| report.region);
                run.fail(
                    Checker::DrainsFinish,
                    format!("{name} exited with {result:?}, and region {held:?} unstored"),
                );
            }
        }
    }

    /// Notes the drains that are stored, and checks that no stopping node is overdue.
    pub fn observe(&mut self, cluster: &Cluster, run: &mut Run) {
        let stored = cluster.coordinator_state().nodes.iter().filter(|node| node.draining);
        self.drained.extend(stored.map(|node| node.incarnation));
        for (_, node) in cluster.node_processes() {
            let Some(stopped_us) = node.stopped_us else { continue };
            if cluster.now_us() > (stopped_us + HANDOVER_US).max(node.host.paused_until_us) + STORING_US {
                run.fail(
                    Checker::DrainsFinish,
                    format!("{} is late to exit after it was told to stop", node.name),
                );
            }
        }
    }

    /// The store has lost the coordinator's latest writes, and so perhaps some drains.
    pub fn forget_drains(&mut self) {
        self.drained.clear();
    }

    pub fn check(&self, cluster: &Cluster, pending: &mut PendingViolations) {
        if cluster.node_processes().all(|(id, node)| node.stopped_us.is_some() || self.drained.contains(&id))
        {
            return;
        }
        for stored in cluster.coordinator_state().regions.iter().filter(|it| self.drained.contains(&it.owner))
        {
            let what = format!("region {} is on a drained node, though another node is left", stored.region);
            pending.insert((Checker::DrainsFinish, [stored.region.into(), 0]), what);
        }
    }
}
