//! Drives the coordinator, and carries heartbeats and assignments between it and the nodes.
//!
//! A gRPC stream is ordered, but a message on a broken stream can arrive after messages on its replacement. So control
//! messages may be lost, repeated and reordered like any others.

use throng_coordinator::{Coordinator, summarize};
use throng_proto::coordinator::{HeartbeatRequest, RegionAssignment, RegionState, StoredState};
use throng_region_node::Node;

use super::nodes::DrainState;
use super::{Channel, Cluster, ORIGIN_UNIX_US};

/// The heartbeat intervals of the node's shell: fast while regions change owner, and otherwise four times a second.
const FAST_HEARTBEAT_US: u64 = 10_000;
pub const HEARTBEAT_US: u64 = 250_000;
/// A draining node that gets no reply for `COORDINATOR_TIMEOUT_US` stores its regions on its own initiative, and keeps
/// trying for `STORING_TIMEOUT_US`.
const COORDINATOR_TIMEOUT_US: u64 = 1_000_000;
const STORING_TIMEOUT_US: u64 = 5_000_000;

#[derive(Clone)]
pub enum ControlMessage {
    Heartbeat(Box<HeartbeatRequest>),
    StreamClosed(u64),
    Assignment(u64, Vec<RegionAssignment>),
}

impl Cluster {
    /// Replaces the coordinator with a new one, which knows only the stored state.
    pub fn restart_coordinator(&mut self) {
        let (summary, clock_us) =
            (summarize(&self.world, self.world_version), self.coordinator_host.clock_us(self.now_us));
        self.coordinator = Coordinator::new(&summary, self.coordinator_state.clone(), clock_us);
    }

    /// The state that the coordinator has stored.
    pub fn coordinator_state(&self) -> &StoredState {
        &self.coordinator_state
    }

    pub(super) fn send_heartbeat(&mut self, node: u64) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&node) else { return };
        let regions = process.core.reports(process.host.clock_us(now_us));
        let cut_off = !process.host.is_connected(Channel::Store, now_us);
        let is_moving_regions = regions
            .iter()
            .any(|report| matches!(report.state(), RegionState::Claiming | RegionState::Releasing));
        process.heartbeat_at_us =
            now_us + if is_moving_regions && !cut_off { FAST_HEARTBEAT_US } else { HEARTBEAT_US };
        let has_stopped = match process.drain_state {
            DrainState::Running => false,
            DrainState::Draining => regions.is_empty(),
            DrainState::Storing(since_us) => {
                now_us > since_us + STORING_TIMEOUT_US
                    || regions.iter().all(|report| !report.state().is_owned())
            }
        };
        let heartbeat = HeartbeatRequest {
            name: process.name.clone(),
            incarnation: node,
            origin_unix_us: ORIGIN_UNIX_US,
            regions,
            cut_off,
            degradation_level: process.core.degradation_level().into(),
            tick_us: process.core.mean_tick_us() as u32,
            stopping: process.drain_state != DrainState::Running,
            logged_us: process.core.logged_us(),
            ..HeartbeatRequest::default()
        };
        let coordinator_timed_out =
            now_us > *process.unanswered_since_us.get_or_insert(now_us) + COORDINATOR_TIMEOUT_US;
        if process.drain_state == DrainState::Draining && coordinator_timed_out {
            process.drain_state = DrainState::Storing(now_us);
            self.with_node(node, Node::release_all);
        }
        let crossings = self.nodes[&node].core.crossings();
        self.send_control(
            node,
            ControlMessage::Heartbeat(Box::new(HeartbeatRequest { crossings, ..heartbeat })),
        );
        if has_stopped {
            self.remove_node(node);
        }
        self.deliver_control_messages();
    }

    pub(super) fn remove_node(&mut self, node: u64) {
        self.send_control(node, ControlMessage::StreamClosed(node));
        self.nodes.remove(&node);
    }

    /// Sends a message from a node to the coordinator or the reverse, unless either has lost its gRPC channel.
    fn send_control(&mut self, node: u64, control_message: ControlMessage) {
        let hosts = [&self.nodes[&node].host, &self.coordinator_host];
        if hosts.iter().all(|host| host.is_connected(Channel::Grpc, self.now_us)) {
            self.control_network.send(self.now_us, self.control, || control_message.clone());
        }
    }

    pub(super) fn deliver_control_messages(&mut self) {
        while let Some(control_message) = self.control_network.receive(self.now_us) {
            let clock_us = self.coordinator_host.clock_us(self.now_us);
            match control_message {
                ControlMessage::Assignment(node, assignments) => self.apply_assignment(node, &assignments),
                _ if self.coordinator_host.is_paused(self.now_us) => {
                    self.control_network.deliver_at(self.coordinator_host.paused_until_us, control_message)
                }
                ControlMessage::Heartbeat(heartbeat) => {
                    let accepted = self.coordinator.handle_heartbeat(clock_us, &heartbeat).is_ok();
                    self.run_coordinator(accepted.then_some(heartbeat.incarnation));
                }
                ControlMessage::StreamClosed(node) => {
                    self.coordinator.handle_broken_stream(clock_us, node);
                    self.run_coordinator(None);
                }
            }
        }
    }

    /// Gives a node its assignment. A paused node's stream breaks, so the node resumes unaware of the regions it has
    /// lost.
    fn apply_assignment(&mut self, node: u64, assignments: &[RegionAssignment]) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&node) else { return };
        if process.host.is_paused(now_us) || matches!(process.drain_state, DrainState::Storing(_)) {
            return;
        }
        process.unanswered_since_us = None;
        self.update_node(node);
        if self.with_node(node, |core, clock_us| core.handle_assignment(clock_us, assignments)) == Some(true)
        {
            self.nodes.entry(node).and_modify(|process| process.heartbeat_at_us = now_us + FAST_HEARTBEAT_US);
        }
    }

    /// Lets the coordinator decide, store its state and send messages. The node `sender` gets a reply even if nothing
    /// has changed.
    pub(super) fn run_coordinator(&mut self, sender: Option<u64>) {
        let (host, now_us) = (&self.coordinator_host, self.now_us);
        let (clock_us, can_send) = (host.clock_us(now_us), host.is_connected(Channel::BusOut, now_us));
        let can_store = host.is_connected(Channel::Store, now_us) && !self.coordinator_stalls;
        self.coordinator.decide(clock_us);
        let state = self.coordinator.poll_state().filter(|_| can_store);
        let recipients = if state.is_some() { self.incarnations() } else { sender.into_iter().collect() };
        if let Some(state) = state {
            self.coordinator_state = state.clone();
            self.coordinator.handle_stored(state);
        }
        let messages = self.coordinator.poll_messages(clock_us);
        messages.into_iter().filter(|_| can_send).for_each(|message| self.send_on_bus(message));
        for node in recipients {
            if self.nodes.contains_key(&node) {
                self.send_control(node, ControlMessage::Assignment(node, self.coordinator.assignment(node)));
            }
        }
    }
}
