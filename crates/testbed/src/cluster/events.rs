//! Records the steps of drains and pushes, for the fault simulation's checkers.

use std::sync::Arc;

use throng_coordinator::{PushId, Pushed};
use throng_proto::coordinator::{RegionReport, StoredState};
use throng_region_node::{DrainState, ExitError};
use throng_world::World;
use tonic::Status;

use super::{Cluster, PushCommand, Service};

/// A gateway is in contact if the coordinator has run for at most this long since the gateway's last report. This is
/// far below the coordinator's own timeout, to leave room for short pauses and clock skew.
const IN_CONTACT_US: u64 = 700_000;

pub enum ControlEvent {
    /// A node has reported a region as released.
    Released(RegionReport),
    NodeExited(NodeExit),
    PushStarted(PushId, PushCommand),
    /// The coordinator has decided to activate a world that these members have not received.
    PushMissed(Vec<String>),
    /// A state that names a new active version has been stored.
    Activated {
        version: u64,
        replaced: u64,
        world: Arc<World>,
    },
    /// The push has no id if it never started.
    PushEnded(Option<PushId>, Result<Pushed, Status>),
}

pub struct NodeExit {
    pub name: String,
    pub result: Result<(), ExitError>,
    /// When the node was told to stop.
    pub stopped_us: Option<u64>,
    pub drain_state: DrainState,
    /// The reports in the node's last heartbeat.
    pub regions: Vec<RegionReport>,
}

impl Cluster {
    pub(super) fn record(&mut self, event: ControlEvent) {
        if let Some(events) = &mut self.events {
            events.push(event);
        }
    }

    /// Records the members that lack the world, if `state` is the first to activate that world.
    pub(super) fn record_decision(&mut self, state: &StoredState) {
        let version = state.world_version;
        if version <= self.pushes.decided_version {
            return;
        }
        self.pushes.decided_version = version;
        let nodes =
            state.nodes.iter().filter(|node| !self.pushes.received.contains(&(node.incarnation, version)));
        let gateways = self.gateways.iter().enumerate().filter(|(_, gateway)| {
            gateway
                .heard_at_uptime_us
                .is_some_and(|heard_us| self.coordinator_uptime_us <= heard_us + IN_CONTACT_US)
                && !gateway.known_worlds.contains(&version)
        });
        let gateways = gateways.map(|(index, _)| Service::Gateway(index).to_string());
        let missed: Vec<String> = nodes.map(|node| node.name.clone()).chain(gateways).collect();
        if !missed.is_empty() {
            self.record(ControlEvent::PushMissed(missed));
        }
    }
}
