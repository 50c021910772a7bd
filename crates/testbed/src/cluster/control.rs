//! The coordinator, and the heartbeats between it and nodes.
//!
//! A gRPC stream keeps its order, but a message on one that broke can arrive after those on the next. So these may be
//! lost, repeated and overtaken like any others.

use throng_coordinator::{Coordinator, summarize};
use throng_proto::coordinator::{HeartbeatRequest, RegionState, StoredState, Tenure};
use throng_region_node::Node;

use super::nodes::Stage;
use super::{Cluster, Line, ORIGIN_UNIX_US};

/// As in the node's shell: often while regions change hands, and otherwise four times a second.
const HURRIED_BEAT_US: u64 = 10_000;
pub const BEAT_US: u64 = 250_000;
/// A stopping node that has had no answer for this long stores its regions unasked, and tries for this long.
const UNANSWERED_US: u64 = 1_000_000;
const STORING_US: u64 = 5_000_000;

#[derive(Clone)]
pub enum Call {
    Beat(Box<HeartbeatRequest>),
    StreamClosed(u64),
    Answer(u64, Vec<Tenure>),
}

impl Cluster {
    /// The new one knows only what the old one stored.
    pub fn restart_coordinator(&mut self) {
        let (summary, clock_us) =
            (summarize(&self.world, self.world_version), self.coordinator_host.clock_us(self.now_us));
        self.coordinator = Coordinator::new(&summary, self.coordinator_state.clone(), clock_us);
    }

    /// What the coordinator has stored.
    pub fn coordinator_state(&self) -> &StoredState {
        &self.coordinator_state
    }

    pub(super) fn beat(&mut self, node: u64) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&node) else { return };
        let regions = process.core.reports(process.host.clock_us(now_us));
        let cut_off = !process.host.has(Line::Store, now_us);
        let hurried = regions
            .iter()
            .any(|report| matches!(report.state(), RegionState::Claiming | RegionState::Releasing));
        process.beat_at_us = now_us + if hurried && !cut_off { HURRIED_BEAT_US } else { BEAT_US };
        let has_stopped = match process.stage {
            Stage::Running => false,
            Stage::Draining => regions.is_empty(),
            Stage::Storing(since_us) => {
                now_us > since_us + STORING_US || regions.iter().all(|report| !report.state().is_owned())
            }
        };
        let beat = HeartbeatRequest {
            name: process.name.clone(),
            incarnation: node,
            origin_unix_us: ORIGIN_UNIX_US,
            regions,
            cut_off,
            degradation_level: process.core.degradation_level().into(),
            tick_us: process.core.mean_tick_us() as u32,
            stopping: process.stage != Stage::Running,
            logged_us: process.core.logged_us(),
            ..HeartbeatRequest::default()
        };
        let is_forsaken = now_us > *process.unanswered_us.get_or_insert(now_us) + UNANSWERED_US;
        if process.stage == Stage::Draining && is_forsaken {
            process.stage = Stage::Storing(now_us);
            self.with_node(node, Node::release_all);
        }
        let crossings = self.nodes[&node].core.crossings();
        self.call(node, Call::Beat(Box::new(HeartbeatRequest { crossings, ..beat })));
        if has_stopped {
            self.end_node(node);
        }
        self.take_calls();
    }

    pub(super) fn end_node(&mut self, node: u64) {
        self.call(node, Call::StreamClosed(node));
        self.nodes.remove(&node);
    }

    /// Sends either way between a node and the coordinator.
    fn call(&mut self, node: u64, call: Call) {
        let hosts = [&self.nodes[&node].host, &self.coordinator_host];
        if hosts.iter().all(|host| host.has(Line::Grpc, self.now_us)) {
            self.calls.send(self.now_us, self.control, || call.clone());
        }
    }

    pub(super) fn take_calls(&mut self) {
        while let Some(call) = self.calls.receive(self.now_us) {
            let clock_us = self.coordinator_host.clock_us(self.now_us);
            match call {
                Call::Answer(node, tenures) => self.obey(node, &tenures),
                _ if self.coordinator_host.is_paused(self.now_us) => {
                    self.calls.deliver_at(self.coordinator_host.paused_until_us, call)
                }
                Call::Beat(beat) => {
                    let accepted = self.coordinator.handle_heartbeat(clock_us, &beat).is_ok();
                    self.coordinate(accepted.then_some(beat.incarnation));
                }
                Call::StreamClosed(node) => {
                    self.coordinator.handle_broken_stream(clock_us, node);
                    self.coordinate(None);
                }
            }
        }
    }

    /// A paused node's stream breaks, so it wakes with no word of what it has lost.
    fn obey(&mut self, node: u64, tenures: &[Tenure]) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&node) else { return };
        if process.host.is_paused(now_us) || matches!(process.stage, Stage::Storing(_)) {
            return;
        }
        process.unanswered_us = None;
        self.update_node(node);
        if self.with_node(node, |core, clock_us| core.handle_assignment(clock_us, tenures)) == Some(true) {
            self.nodes.entry(node).and_modify(|process| process.beat_at_us = now_us + HURRIED_BEAT_US);
        }
    }

    /// Has the coordinator decide, store and speak. It answers `heard` even if nothing has changed.
    pub(super) fn coordinate(&mut self, heard: Option<u64>) {
        let (host, now_us) = (&self.coordinator_host, self.now_us);
        let (clock_us, can_post) = (host.clock_us(now_us), host.has(Line::BusOut, now_us));
        let can_store = host.has(Line::Store, now_us) && !self.coordinator_stalls;
        self.coordinator.decide(clock_us);
        let state = self.coordinator.poll_state().filter(|_| can_store);
        let told = if state.is_some() { self.incarnations() } else { heard.into_iter().collect() };
        if let Some(state) = state {
            self.coordinator_state = state.clone();
            self.coordinator.handle_stored(state);
        }
        let letters = self.coordinator.poll_letters(clock_us);
        letters.into_iter().filter(|_| can_post).for_each(|letter| self.post(letter));
        for node in told {
            if self.nodes.contains_key(&node) {
                self.call(node, Call::Answer(node, self.coordinator.assignment(node)));
            }
        }
    }
}
