//! Simulates a store that loses acknowledged writes, and the operator's recovery from that loss.

use throng_cluster::{MemoryLogs, StoreError};
use throng_proto::coordinator::StoredState;
use throng_region_node::{Recovery, RecoveryError, plan_recovery};
use throng_spatial::RegionId;

use super::Cluster;
use super::control::{ControlMessage, CoordinatorEvent};
use super::nats::{Delivery, NodeEvent, timed_out};

impl Cluster {
    /// Simulates NATS restarting with `logs` on its disk. Every store request in flight fails.
    pub fn restart_store_with(&mut self, logs: MemoryLogs) {
        self.logs = logs;
        let error = || StoreError("the connection broke".to_owned());
        self.network.change_all(|delivery| match delivery {
            Delivery::Store(node, request) => Some(Delivery::Node(node, timed_out(&request)?)),
            Delivery::LateRequest(_) => None,
            Delivery::Node(node, NodeEvent::Read(region, epoch, _)) => {
                Some(Delivery::Node(node, NodeEvent::Read(region, epoch, Err(error()))))
            }
            Delivery::Node(node, NodeEvent::Appended(region, epoch, _)) => {
                Some(Delivery::Node(node, NodeEvent::Appended(region, epoch, Err(error().into()))))
            }
            other => Some(other),
        });
        self.cores().for_each(|core| core.handle_store_reconnected());
    }

    /// Simulates the coordinator restarting and finding the earlier `state` in the store. The operator's requests in flight
    /// fail.
    pub fn restart_coordinator_with(&mut self, state: StoredState) {
        self.coordinator_state = state;
        self.control_network.change_all(|message| match message {
            ControlMessage::ToCoordinator(CoordinatorEvent::Push(_)) => None,
            other => Some(other),
        });
        self.restart_coordinator();
    }

    /// Does what `throng recover` does.
    pub fn recover(&mut self, region: RegionId) -> Result<Recovery, RecoveryError> {
        let entries = self.logs.read_all();
        let recovery = plan_recovery(&self.world, &self.coordinator_state, &entries, region, self.now())?;
        let mut last = self.logs.read(region.0).last().map_or(0, |entry| entry.sequence);
        let mut first = None;
        for record in &recovery.records {
            last = self.logs.append(region.0, last, record.clone()).expect("nothing has run since the read");
            first.get_or_insert(last);
        }
        self.logs.purge(region.0, first.unwrap_or(0));
        Ok(recovery)
    }
}
