//! Drives the coordinator, and carries its gRPC traffic with nodes, gateways and the operator.
//!
//! A gRPC stream is ordered, but a message on a broken stream can arrive after messages on its replacement. So control
//! messages may be lost, repeated and reordered like any others.

use throng_coordinator::{Coordinator, PushId, PushTask};
use throng_proto::coordinator::{
    HeartbeatRequest, HeartbeatResponse, RegionState, ReportGatewayRequest, StoredState, WorldVersions,
};
use throng_region_node::{FetchedWorld, Node};

use super::{Channel, Cluster, ControlEvent, Host, NodeExit, PushCommand};

/// The coordinator decides after each heartbeat, and after this long without a heartbeat. A real coordinator
/// decides ten times a second, but doing so here would only slow the run.
const DECIDE_US: u64 = 300_000;
/// A silent stream breaks after this long, when gRPC's pings time out.
const STREAM_TIMEOUT_US: u64 = 5_000_000;

/// Each `u64` that names a node or a gateway is its incarnation: an id that changes when the process restarts.
#[derive(Clone)]
pub enum ControlMessage {
    ToCoordinator(CoordinatorEvent),
    /// `None` if the coordinator refused the heartbeat.
    HeartbeatResponse(u64, Option<HeartbeatResponse>),
    /// A node, a world version, and the result of the node's fetch.
    World(u64, u64, FetchedWorld),
    GatewayResponse(u64, WorldVersions),
}

#[derive(Clone)]
pub enum CoordinatorEvent {
    Heartbeat(Box<HeartbeatRequest>),
    StreamClosed(u64),
    GatewayReport(ReportGatewayRequest),
    Push(PushCommand),
    /// The simulated delay of one task of a world push has passed, so the task runs now.
    PushTaskDue(PushId, PushTask),
}

impl Cluster {
    /// Replaces the coordinator with a new one, which knows only the stored state.
    pub fn restart_coordinator(&mut self) {
        let active = self.pushes.load(self.coordinator_state.world_version);
        self.world = active.world.clone();
        let clock_us = self.coordinator_host.clock_us(self.now_us);
        self.coordinator = Coordinator::new(active, self.coordinator_state.clone(), clock_us);
        self.abandon_pushes();
        self.cores().for_each(Node::handle_heartbeat_error);
    }

    /// The state that the coordinator has stored.
    pub fn coordinator_state(&self) -> &StoredState {
        &self.coordinator_state
    }

    pub(super) fn send_heartbeat(&mut self, node: u64) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&node) else { return };
        if now_us > *process.unanswered_since_us.get_or_insert(now_us) + STREAM_TIMEOUT_US {
            process.core.handle_heartbeat_error();
        }
        let cut_off = !process.host.is_connected(Channel::Store, now_us);
        let heartbeat = process.core.heartbeat(process.host.clock_us(now_us), cut_off);
        let exit = self.with_node(node, |core, _| core.poll_exit()).flatten();
        for &report in heartbeat.regions.iter().filter(|report| report.state() == RegionState::Released) {
            self.record(ControlEvent::Released(report));
        }
        if let Some(result) = exit.clone() {
            let (process, name, regions) =
                (&self.nodes[&node], heartbeat.name.clone(), heartbeat.regions.clone());
            let (stopped_us, drain_state) = (process.stopped_us, process.core.drain_state());
            self.record(ControlEvent::NodeExited(NodeExit {
                name,
                result,
                stopped_us,
                drain_state,
                regions,
            }));
        }
        self.send_control(
            node,
            ControlMessage::ToCoordinator(CoordinatorEvent::Heartbeat(Box::new(heartbeat))),
        );
        if exit.is_some() {
            self.remove_node(node);
        }
        self.deliver_control_messages();
    }

    pub(super) fn remove_node(&mut self, node: u64) {
        self.send_control(node, ControlMessage::ToCoordinator(CoordinatorEvent::StreamClosed(node)));
        self.nodes.remove(&node);
    }

    /// The host of a node or a gateway. `None` if that service is gone.
    pub(super) fn member_host(&self, member: u64) -> Option<&Host> {
        let gateway = || Some(&self.gateways[self.gateway_index(member)?].host);
        self.nodes.get(&member).map(|process| &process.host).or_else(gateway)
    }

    /// Whether a node or a gateway is running, and both it and the coordinator are connected on `channel`.
    pub(super) fn is_linked(&self, member: u64, channel: Channel) -> bool {
        let hosts = [self.member_host(member), Some(&self.coordinator_host)];
        hosts.iter().all(|host| host.is_some_and(|host| host.is_connected(channel, self.now_us)))
    }

    /// Sends a message from a node or a gateway to the coordinator, or the reverse.
    pub(super) fn send_control(&mut self, member: u64, message: ControlMessage) {
        if self.is_linked(member, Channel::Grpc) {
            self.control_network.send(self.now_us, self.control, || message.clone());
        }
    }

    /// Delivers a message exactly once, after the control network's delay.
    pub(super) fn send_reliably(&mut self, message: ControlMessage) {
        let at_us = self.control_network.arrival_us(self.now_us, self.control);
        self.control_network.deliver_at(at_us, message);
    }

    pub(super) fn deliver_control_messages(&mut self) {
        while let Some(message) = self.control_network.receive(self.now_us) {
            let host = match message {
                ControlMessage::ToCoordinator(_) => Some(&self.coordinator_host),
                ControlMessage::HeartbeatResponse(member, _)
                | ControlMessage::World(member, ..)
                | ControlMessage::GatewayResponse(member, _) => self.member_host(member),
            };
            let Some(&Host { paused_until_us, .. }) = host else { continue };
            match message {
                // A paused node's stream breaks, so the node resumes unaware of the regions that it has lost.
                ControlMessage::HeartbeatResponse(..) if self.now_us < paused_until_us => {}
                _ if self.now_us < paused_until_us => {
                    self.control_network.deliver_at(paused_until_us, message)
                }
                ControlMessage::ToCoordinator(event) => self.handle_coordinator_event(event),
                ControlMessage::HeartbeatResponse(node, response) => {
                    self.nodes.entry(node).and_modify(|process| process.unanswered_since_us = None);
                    self.with_node(node, |core, clock_us| match response {
                        Some(response) => core.handle_heartbeat_response(clock_us, response),
                        None => core.handle_heartbeat_error(),
                    });
                }
                ControlMessage::World(node, version, world) => {
                    if matches!(world, FetchedWorld::Compiled(_)) {
                        self.pushes.received.insert((node, version));
                    }
                    self.with_node(node, |core, _| core.handle_world(version, world));
                }
                ControlMessage::GatewayResponse(gateway, wanted) => self.update_gateway(gateway, wanted),
            }
        }
    }

    fn handle_coordinator_event(&mut self, event: CoordinatorEvent) {
        let (clock_us, mut sender) = (self.coordinator_host.clock_us(self.now_us), None);
        match event {
            CoordinatorEvent::Heartbeat(heartbeat) => {
                let node = heartbeat.incarnation;
                match self.coordinator.handle_heartbeat(clock_us, &heartbeat) {
                    Ok(()) => sender = Some(node),
                    Err(_) => self.send_control(node, ControlMessage::HeartbeatResponse(node, None)),
                }
            }
            CoordinatorEvent::StreamClosed(node) => self.coordinator.handle_broken_stream(clock_us, node),
            CoordinatorEvent::GatewayReport(report) => return self.handle_gateway_report(&report),
            CoordinatorEvent::Push(command) => self.start_push(command),
            CoordinatorEvent::PushTaskDue(push, task) => self.run_push_task(push, task),
        }
        self.run_coordinator(sender);
    }

    /// When the coordinator must decide even if nothing has reached it.
    pub(super) fn coordinator_due_us(&self) -> u64 {
        (self.decided_us + DECIDE_US).max(self.coordinator_host.paused_until_us)
    }

    /// Lets the coordinator decide, store its state and send messages. The node `sender` gets a reply even if nothing
    /// has changed.
    pub(super) fn run_coordinator(&mut self, sender: Option<u64>) {
        let (host, now_us) = (&self.coordinator_host, self.now_us);
        let (clock_us, can_send) = (host.clock_us(now_us), host.is_connected(Channel::BusOut, now_us));
        self.coordinator_uptime_us +=
            (now_us - std::mem::replace(&mut self.decided_us, now_us)).min(DECIDE_US);
        self.coordinator.decide(clock_us);
        let state = self.coordinator.poll_state().inspect(|state| self.record_decision(state));
        let state = state.filter(|_| self.coordinator_can_store());
        let recipients = if state.is_some() { self.incarnations() } else { sender.into_iter().collect() };
        if let Some(state) = state {
            let version = state.world_version;
            let replaced = std::mem::replace(&mut self.coordinator_state, state.clone()).world_version;
            self.coordinator.handle_stored(state);
            self.world = self.coordinator.pushes.active().world.clone();
            if version != replaced {
                let world = self.pushes.load(version).world;
                self.record(ControlEvent::Activated { version, replaced, world });
            }
        }
        self.poll_push_tasks();
        let messages = self.coordinator.poll_messages(clock_us);
        messages.into_iter().filter(|_| can_send).for_each(|message| self.send_on_bus(message));
        self.respond_to(recipients);
    }

    pub(super) fn coordinator_can_store(&self) -> bool {
        self.coordinator_host.is_connected(Channel::Store, self.now_us) && !self.coordinator_stalls
    }

    pub(super) fn respond_to(&mut self, nodes: Vec<u64>) {
        for node in nodes {
            let response =
                self.coordinator.heartbeat_response(self.coordinator_host.clock_us(self.now_us), node);
            self.send_control(node, ControlMessage::HeartbeatResponse(node, Some(response)));
        }
    }
}
