//! Drives region node cores in place of the node's shell.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use throng_proto::BusMessage;
use throng_proto::coordinator::RegionReport;
use throng_region_node::{FetchedWorld, Node, NodeOptions, Output};
use throng_spatial::RegionId;

use super::control::ControlMessage;
use super::{Channel, Cluster, Host, ORIGIN_UNIX_US};

/// What a node or a gateway has cost since its costs were last taken. These figures never affect the run.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub busy: Duration,
    /// Bus messages in and out, and log records.
    pub bus_bytes: usize,
    /// Log records alone.
    pub log_bytes: usize,
}

pub struct NodeProcess {
    pub costs: Costs,
    pub core: Node,
    pub name: String,
    pub host: Host,
    pub subscriptions: BTreeSet<RegionId>,
    /// When the node sent its oldest unanswered heartbeat.
    pub unanswered_since_us: Option<u64>,
    /// When the node was told to stop.
    pub stopped_us: Option<u64>,
}

impl NodeProcess {
    pub fn due_us(&self) -> u64 {
        self.host.due_us(self.core.next_tick_us().min(self.core.next_heartbeat_us()))
    }
}

impl Cluster {
    pub fn start_node(&mut self, name: &str) {
        self.last_incarnation += 1;
        let options = NodeOptions {
            name: name.to_owned(),
            origin_unix_us: ORIGIN_UNIX_US,
            threads: self.pool.clone(),
            regions_sleep: self.options.regions_rest,
            churn: self.options.churn,
            part_bytes: self.options.part_bytes,
        };
        let world_version = self.coordinator.pushes.versions().active;
        let process = NodeProcess {
            costs: Costs::default(),
            core: Node::new(Arc::clone(&self.world), world_version, self.last_incarnation, options),
            name: name.to_owned(),
            host: Host::default(),
            subscriptions: BTreeSet::new(),
            unanswered_since_us: None,
            stopped_us: None,
        };
        self.nodes.insert(self.last_incarnation, process);
    }

    pub(super) fn process(&mut self, name: &str) -> &mut NodeProcess {
        self.nodes
            .values_mut()
            .find(|process| process.name == name)
            .unwrap_or_else(|| panic!("no node is named {name}"))
    }

    /// # Panics
    /// Panics if no running node is called `name`, as do the other methods that take a node's name.
    pub fn node(&mut self, name: &str) -> &mut Node {
        &mut self.process(name).core
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.values().any(|process| process.name == name)
    }

    pub(crate) fn node_names(&self) -> Vec<String> {
        self.nodes.values().map(|process| process.name.clone()).collect()
    }

    pub(crate) fn node_processes(&self) -> impl Iterator<Item = (u64, &NodeProcess)> {
        self.nodes.iter().map(|(&node, process)| (node, process))
    }

    pub(crate) fn cores(&mut self) -> impl Iterator<Item = &mut Node> {
        self.nodes.values_mut().map(|process| &mut process.core)
    }

    pub(crate) fn take_costs(&mut self) -> Vec<Costs> {
        self.nodes.values_mut().map(|process| std::mem::take(&mut process.costs)).collect()
    }

    pub(super) fn incarnations(&self) -> Vec<u64> {
        self.nodes.keys().copied().collect()
    }

    /// The region reports that the nodes would put in a heartbeat now.
    pub(crate) fn region_reports(&mut self) -> Vec<RegionReport> {
        let now_us = self.now_us;
        self.nodes.values_mut().flat_map(|node| node.core.reports(node.host.clock_us(now_us))).collect()
    }

    /// Simulates a power loss: the node disappears without closing its connections.
    pub fn kill_node(&mut self, name: &str) {
        self.nodes.retain(|_, process| process.name != name);
    }

    /// Simulates SIGKILL: the node disappears, and the coordinator sees its connection close.
    pub(crate) fn crash_node(&mut self, name: &str) {
        let named = self.nodes.iter().find(|(_, process)| process.name == name).map(|(&node, _)| node);
        named.into_iter().for_each(|node| self.remove_node(node));
    }

    /// Simulates SIGTERM: the node starts to drain.
    pub fn stop_node(&mut self, name: &str) {
        let (now_us, process) = (self.now_us, self.process(name));
        process.stopped_us.get_or_insert(now_us);
        process.core.stop(process.host.clock_us(now_us));
    }

    /// Simulates SIGSTOP, followed by SIGCONT after `for_us`.
    pub fn pause_node(&mut self, name: &str, for_us: u64) {
        self.process(name).host.paused_until_us = self.now_us + for_us;
    }

    /// Stalls the node's appends for `for_us`. The node stays connected to the bus and the coordinator.
    pub fn cut_node_from_store(&mut self, name: &str, for_us: u64) {
        let until_us = self.now_us + for_us;
        self.process(name).host.cut(Channel::Store, until_us);
    }

    /// Stops the node's incoming bus messages for `for_us`.
    pub fn cut_node_from_bus(&mut self, name: &str, for_us: u64) {
        let until_us = self.now_us + for_us;
        self.process(name).host.cut(Channel::BusIn, until_us);
    }

    /// The regions whose bus messages some node has subscribed to.
    pub fn subscriptions(&self) -> BTreeSet<RegionId> {
        self.nodes.values().flat_map(|process| &process.subscriptions).copied().collect()
    }

    pub(super) fn fire_node_timers(&mut self) {
        let now_us = self.now_us;
        let due = self.nodes.iter().filter(|(_, process)| now_us >= process.due_us());
        for node in due.map(|(&node, _)| node).collect::<Vec<_>>() {
            let NodeProcess { core, host, .. } = &self.nodes[&node];
            if host.clock_us(now_us) >= core.next_tick_us() {
                self.with_node(node, Node::tick);
            }
            let NodeProcess { core, host, .. } = &self.nodes[&node];
            if host.clock_us(now_us) >= core.next_heartbeat_us() {
                self.send_heartbeat(node);
            }
        }
    }

    /// Calls a node core with its host's clock reading, then routes the core's outputs. Returns `None` if the node is
    /// gone.
    pub(super) fn with_node<T>(&mut self, node: u64, call: impl FnOnce(&mut Node, u64) -> T) -> Option<T> {
        let (now_us, NodeProcess { core, host, subscriptions, costs, .. }) =
            (self.now_us, self.nodes.get_mut(&node)?);
        let started = Instant::now();
        let result = call(core, host.clock_us(now_us));
        let outputs: Vec<_> = core.drain_outputs().collect();
        costs.busy += started.elapsed();
        if core.logged_us() > host.clock_us(now_us) {
            host.set_lead(now_us, core.logged_us() - now_us);
        }
        let (mut messages, mut requests) = (Vec::new(), Vec::new());
        for output in outputs {
            if let Output::Send(BusMessage { payload: bytes, .. }) | Output::Append { record: bytes, .. } =
                &output
            {
                costs.bus_bytes += bytes.len();
            }
            if let Output::Append { record, .. } = &output {
                costs.log_bytes += record.len();
            }
            match output {
                Output::Send(message) => {
                    messages.extend(host.is_connected(Channel::BusOut, now_us).then_some(message))
                }
                Output::Subscribe(region) => drop(subscriptions.insert(region)),
                Output::Unsubscribe(region) => drop(subscriptions.remove(&region)),
                request => requests.push(request),
            }
        }
        for request in requests {
            if let Output::FetchWorld(version) = request {
                let fetched =
                    self.fetch_world(node, version).map(|it| FetchedWorld::Compiled(it.world.clone()));
                self.send_reliably(ControlMessage::World(
                    node,
                    version,
                    fetched.unwrap_or(FetchedWorld::Unavailable),
                ));
            } else {
                self.send_to_store(node, request);
            }
        }
        messages.into_iter().for_each(|message| self.send_on_bus(message));
        Some(result)
    }
}
