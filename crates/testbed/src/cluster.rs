//! The services of a cluster, with its bus and its store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use throng_cluster::{AppendError, Entry, MAX_PAYLOAD_BYTES, MemoryLogs, StoreError};
use throng_coordinator::{Coordinator, summarize};
use throng_gateway::Gateway;
use throng_proto::coordinator::{HeartbeatRequest, RegionState, StatusResponse, StoredState};
use throng_proto::{Address, Letter};
use throng_region_node::{Audit, Node, NodeOptions, Output, audit};
use throng_sim::{Group, Npc};
use throng_spatial::{PlayerId, RegionId, Tick};
use throng_wire::{Ticket, TicketKey};
use throng_world::World;

use crate::link::{Link, Weather};

const ORIGIN_UNIX_US: u64 = 1_700_000_000_000_000;
/// As in the node's shell: often while regions change hands, and otherwise four times a second.
const HURRIED_BEAT_US: u64 = 10_000;
const BEAT_US: u64 = 250_000;
const START_LIMIT_US: u64 = 60_000_000;

#[derive(Clone, Copy)]
pub struct ClusterOptions {
    pub nodes: usize,
    pub gateways: usize,
    pub seed: u64,
    /// Whether idle regions are skipped and go dormant.
    pub regions_rest: bool,
    /// Without records, logs still fence but cannot be replayed. It keeps NATS's memory out of a benchmark.
    pub keep_records: bool,
    /// Whether every group goes to the next region after every tick.
    pub churn: bool,
}

impl Default for ClusterOptions {
    fn default() -> ClusterOptions {
        ClusterOptions {
            nodes: 2,
            gateways: 1,
            seed: 1,
            regions_rest: true,
            keep_records: true,
            churn: false,
        }
    }
}

struct NodeProcess {
    core: Node,
    name: String,
    subscriptions: BTreeSet<RegionId>,
    beat_at_us: u64,
    paused_until_us: u64,
    stopping: bool,
}

/// Something on its way, by where to.
enum Delivery {
    Coordinator(Bytes),
    Gateway(usize, Bytes),
    Node(u64, NodeEvent),
    /// A node's request reaches the store, whether or not the node still lives.
    Store(u64, Output),
}

enum NodeEvent {
    Letter(Bytes),
    Read(RegionId, u64, Result<Vec<Entry>, StoreError>),
    Appended(RegionId, u64, Result<u64, AppendError>),
}

pub struct Cluster {
    pub world: Arc<World>,
    pub coordinator: Coordinator,
    pub logs: MemoryLogs,
    /// Between services.
    pub bus: Weather,
    /// Between nodes and the store. `loss` is the chance that a request is lost, and again that its answer is.
    pub store: Weather,
    /// While it is set the coordinator can store nothing, and so tells nobody what it decides.
    pub coordinator_stalls: bool,
    coordinator_state: StoredState,
    options: ClusterOptions,
    world_version: u64,
    now_us: u64,
    nodes: BTreeMap<u64, NodeProcess>,
    gateways: Vec<Gateway>,
    last_incarnation: u64,
    ticket_key: TicketKey,
    link: Link<Delivery>,
    /// What gateways have for clients and game servers.
    edge: Vec<throng_gateway::Output>,
}

impl Cluster {
    /// Starts a cluster and runs it until every region is owned. Its nodes are named `node-1` and so on.
    pub fn start(world: World, options: ClusterOptions) -> anyhow::Result<Cluster> {
        let (summary, ticket_key) = (summarize(&world, 1), TicketKey::new("testbed"));
        let stored =
            StoredState { origin_unix_us: ORIGIN_UNIX_US, world_version: 1, ..StoredState::default() };
        let gateway =
            |index| Gateway::new(summary.clone(), ORIGIN_UNIX_US, index as u64 + 1, ticket_key.clone());
        let mut cluster = Cluster {
            world: Arc::new(world),
            coordinator: Coordinator::new(&summary, stored.clone(), 0),
            coordinator_stalls: false,
            coordinator_state: stored,
            logs: MemoryLogs::default(),
            bus: Weather::default(),
            store: Weather::default(),
            options,
            world_version: 1,
            now_us: 0,
            nodes: BTreeMap::new(),
            gateways: (0..options.gateways).map(gateway).collect::<Result<_, _>>()?,
            last_incarnation: options.gateways as u64,
            ticket_key,
            link: Link::new(options.seed),
            edge: Vec::new(),
        };
        (1..=options.nodes).for_each(|number| cluster.start_node(&format!("node-{number}")));
        while cluster.coordinator.regions_unowned() > 0 {
            anyhow::ensure!(cluster.now_us < START_LIMIT_US, "the cluster did not start");
            cluster.run_until(cluster.now_us + BEAT_US);
        }
        Ok(cluster)
    }

    pub fn now_us(&self) -> u64 {
        self.now_us
    }

    pub fn now(&self) -> Tick {
        self.world.rules.rate.tick_at(self.now_us)
    }

    pub fn start_node(&mut self, name: &str) {
        self.last_incarnation += 1;
        let options =
            NodeOptions { threads: None, regions_rest: self.options.regions_rest, churn: self.options.churn };
        let core = Node::new(Arc::clone(&self.world), self.world_version, self.last_incarnation, options);
        let (name, subscriptions) = (name.to_owned(), BTreeSet::new());
        let process = NodeProcess {
            core,
            name,
            subscriptions,
            beat_at_us: self.now_us,
            paused_until_us: 0,
            stopping: false,
        };
        self.nodes.insert(self.last_incarnation, process);
    }

    fn process(&mut self, name: &str) -> &mut NodeProcess {
        self.nodes
            .values_mut()
            .find(|process| process.name == name)
            .unwrap_or_else(|| panic!("no node is named {name}"))
    }

    /// # Panics
    /// Like the other methods that take a name, if no living node has it.
    pub fn node(&mut self, name: &str) -> &mut Node {
        &mut self.process(name).core
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.values().any(|process| process.name == name)
    }

    /// As if its machine had lost power.
    pub fn kill_node(&mut self, name: &str) {
        self.nodes.retain(|_, process| process.name != name);
    }

    /// As if it had been sent SIGTERM.
    pub fn stop_node(&mut self, name: &str) {
        self.process(name).stopping = true;
    }

    /// As if it had been sent SIGSTOP, and SIGCONT so much later.
    pub fn pause_node(&mut self, name: &str, for_us: u64) {
        self.process(name).paused_until_us = self.now_us + for_us;
    }

    /// The new one knows only what the old one stored.
    pub fn restart_coordinator(&mut self) {
        let summary = summarize(&self.world, self.world_version);
        self.coordinator = Coordinator::new(&summary, self.coordinator_state.clone(), self.now_us);
    }

    /// What the coordinator has stored.
    pub fn coordinator_state(&self) -> &StoredState {
        &self.coordinator_state
    }

    /// The regions whose letters some node is listening for.
    pub fn subscriptions(&self) -> BTreeSet<RegionId> {
        self.nodes.values().flat_map(|process| &process.subscriptions).copied().collect()
    }

    /// Changes the world as a push does: gateways first, then nodes.
    pub fn push(&mut self, world: World) -> anyhow::Result<()> {
        World::check_live_change(&self.world, &world).map_err(anyhow::Error::msg)?;
        (self.world, self.world_version) = (Arc::new(world), self.world_version + 1);
        let summary = summarize(&self.world, self.world_version);
        for index in 0..self.gateways.len() {
            self.with_gateway(index, |gateway, now_us| {
                gateway.handle_world(now_us, &summary, summary.version)
            })?;
        }
        for process in self.nodes.values_mut() {
            process.core.adopt(self.now_us, Arc::clone(&self.world), self.world_version);
        }
        Ok(())
    }

    /// Calls a gateway, telling it the time, and carries out what follows.
    pub fn with_gateway<T>(&mut self, index: usize, call: impl FnOnce(&mut Gateway, u64) -> T) -> T {
        let result = call(&mut self.gateways[index], self.now_us);
        for output in self.gateways[index].drain_outputs().collect::<Vec<_>>() {
            match output {
                throng_gateway::Output::Send(letter) => self.post(letter),
                for_outside => self.edge.push(for_outside),
            }
        }
        result
    }

    pub(crate) fn take_edge(&mut self) -> Vec<throng_gateway::Output> {
        std::mem::take(&mut self.edge)
    }

    /// A ticket that is good for a minute, which the caller may change before it is signed.
    pub fn ticket(&self, player: PlayerId, change: impl FnOnce(&mut Ticket)) -> String {
        let mut ticket = Ticket::new(player, "", (ORIGIN_UNIX_US + self.now_us) / 1_000_000 + 60);
        change(&mut ticket);
        self.ticket_key.sign(&ticket)
    }

    pub fn status(&self) -> StatusResponse {
        self.coordinator.status(self.now_us)
    }

    pub fn audit(&self) -> Audit {
        audit(&self.world, &self.logs.read_all())
    }

    /// Every group in the memory of a region that `wanted` picks.
    pub fn groups_in(
        &self,
        wanted: impl Fn(RegionId) -> bool,
    ) -> impl Iterator<Item = (RegionId, &Group, &[Npc])> {
        let sims = self
            .nodes
            .values()
            .flat_map(|process| process.core.simulations())
            .filter(move |&(region, _)| wanted(region));
        sims.flat_map(|(region, sim)| {
            sim.groups().map(move |key| (region, sim.group(key).0, sim.group(key).1))
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = (RegionId, &Group, &[Npc])> {
        self.groups_in(|_| true)
    }

    pub fn run_until(&mut self, end_us: u64) {
        loop {
            while let Some(delivery) = self.link.receive(self.now_us) {
                self.deliver(delivery);
            }
            let node_due = |process: &NodeProcess| {
                process.core.next_tick_us().min(process.beat_at_us).max(process.paused_until_us)
            };
            let timers =
                self.nodes.values().map(node_due).chain(self.gateways.iter().map(Gateway::next_timeout_us));
            let next_us = timers.fold(self.link.next_us(), u64::min).max(self.now_us);
            self.now_us = next_us.min(end_us);
            if next_us > end_us {
                return;
            }
            self.fire_timers();
        }
    }

    fn fire_timers(&mut self) {
        let now_us = self.now_us;
        let awake = self.nodes.iter().filter(|(_, process)| now_us >= process.paused_until_us);
        for incarnation in awake.map(|(&incarnation, _)| incarnation).collect::<Vec<_>>() {
            if now_us >= self.nodes[&incarnation].core.next_tick_us() {
                self.with_node(incarnation, |core| core.tick(now_us));
            }
            if now_us >= self.nodes[&incarnation].beat_at_us {
                self.beat(incarnation);
            }
        }
        for index in 0..self.gateways.len() {
            if now_us >= self.gateways[index].next_timeout_us() {
                self.with_gateway(index, Gateway::handle_timeout);
            }
        }
    }

    fn beat(&mut self, incarnation: u64) {
        let now_us = self.now_us;
        let Some(process) = self.nodes.get_mut(&incarnation) else { return };
        let regions = process.core.reports(now_us);
        let hurried = regions
            .iter()
            .any(|report| matches!(report.state(), RegionState::Claiming | RegionState::Releasing));
        process.beat_at_us = now_us + if hurried { HURRIED_BEAT_US } else { BEAT_US };
        let beat = HeartbeatRequest {
            name: process.name.clone(),
            incarnation,
            origin_unix_us: ORIGIN_UNIX_US,
            regions,
            degradation_level: process.core.degradation_level().into(),
            tick_us: process.core.mean_tick_us() as u32,
            stopping: process.stopping,
            logged_us: process.core.logged_us(),
            crossings: process.core.crossings(),
            ..HeartbeatRequest::default()
        };
        let accepted = self.coordinator.handle_heartbeat(now_us, &beat).is_ok();
        if beat.stopping && beat.regions.is_empty() {
            self.nodes.remove(&incarnation);
            self.coordinator.handle_broken_stream(now_us, incarnation);
        }
        self.coordinate(accepted.then_some(incarnation));
    }

    /// Has the coordinator decide, store and speak. It answers `heard` even if nothing has changed.
    fn coordinate(&mut self, heard: Option<u64>) {
        let now_us = self.now_us;
        self.coordinator.decide(now_us);
        let state = self.coordinator.poll_state().filter(|_| !self.coordinator_stalls);
        let stored = state.is_some();
        if let Some(state) = state {
            self.coordinator_state = state.clone();
            self.coordinator.handle_stored(state);
        }
        self.coordinator.poll_letters(now_us).into_iter().for_each(|letter| self.post(letter));
        let told = self
            .nodes
            .iter()
            .filter(|&(&node, process)| now_us >= process.paused_until_us && (stored || heard == Some(node)));
        for node in told.map(|(&node, _)| node).collect::<Vec<_>>() {
            let tenures = self.coordinator.assignment(node);
            if self.with_node(node, |core| core.handle_assignment(now_us, &tenures)) == Some(true) {
                self.nodes.entry(node).and_modify(|process| process.beat_at_us = now_us + HURRIED_BEAT_US);
            }
        }
    }

    fn with_node<T>(&mut self, incarnation: u64, call: impl FnOnce(&mut Node) -> T) -> Option<T> {
        let NodeProcess { core, subscriptions, .. } = self.nodes.get_mut(&incarnation)?;
        let result = call(core);
        let mut letters = Vec::new();
        for output in core.drain_outputs() {
            match output {
                Output::Send(letter) => letters.push(letter),
                Output::Subscribe(region) => drop(subscriptions.insert(region)),
                Output::Unsubscribe(region) => drop(subscriptions.remove(&region)),
                request => {
                    let at_us = self.link.arrival_us(self.now_us, self.store);
                    self.link.deliver_at(at_us, Delivery::Store(incarnation, request));
                }
            }
        }
        letters.into_iter().for_each(|letter| self.post(letter));
        Some(result)
    }

    fn post(&mut self, Letter { to, payload }: Letter) {
        assert!(payload.len() <= MAX_PAYLOAD_BYTES, "NATS would refuse {} bytes to {to:?}", payload.len());
        if to == Address::Coordinator {
            self.link.send(self.now_us, self.bus, || Delivery::Coordinator(payload.clone()));
        }
        for (&node, process) in &self.nodes {
            let subscribed = matches!(to, Address::Region(region) if process.subscriptions.contains(&region));
            if subscribed || to == Address::Node(node) || to == Address::AllNodes {
                self.link
                    .send(self.now_us, self.bus, || Delivery::Node(node, NodeEvent::Letter(payload.clone())));
            }
        }
        for index in (0..self.gateways.len())
            .filter(|&index| to == Address::Gateway(index as u64 + 1) || to == Address::AllGateways)
        {
            self.link.send(self.now_us, self.bus, || Delivery::Gateway(index, payload.clone()));
        }
    }

    fn deliver(&mut self, delivery: Delivery) {
        let now_us = self.now_us;
        match delivery {
            Delivery::Coordinator(payload) => {
                self.coordinator.handle_letter(now_us, &payload);
                self.coordinate(None);
            }
            Delivery::Gateway(index, payload) => {
                self.with_gateway(index, |core, _| core.handle_letter(now_us, &payload))
            }
            Delivery::Store(node, request) => {
                if let Some(answer) = self.serve(request) {
                    let at_us = self.link.arrival_us(now_us, self.store);
                    self.link.deliver_at(at_us, Delivery::Node(node, answer));
                }
            }
            Delivery::Node(node, event) => {
                match self.nodes.get(&node).map(|process| process.paused_until_us) {
                    Some(until_us) if now_us < until_us => {
                        self.link.deliver_at(until_us, Delivery::Node(node, event))
                    }
                    _ => drop(self.with_node(node, |core| match event {
                        NodeEvent::Letter(payload) => core.handle_letter(now_us, &payload),
                        NodeEvent::Read(region, epoch, log) => core.handle_read(now_us, region, epoch, log),
                        NodeEvent::Appended(region, epoch, result) => {
                            core.handle_append(now_us, region, epoch, result)
                        }
                    })),
                }
            }
        }
    }

    fn serve(&mut self, request: Output) -> Option<NodeEvent> {
        let (arrives, answered) = (!self.link.chance(self.store.loss), !self.link.chance(self.store.loss));
        let timeout = || StoreError("timed out".to_owned());
        match request {
            Output::Read { region, epoch } => Some(NodeEvent::Read(
                region,
                epoch,
                (arrives && answered).then(|| self.logs.read(region.0)).ok_or_else(timeout),
            )),
            Output::Append { region, epoch, after, record } => {
                assert!(
                    record.len() <= MAX_PAYLOAD_BYTES,
                    "NATS would refuse a record of {} bytes",
                    record.len()
                );
                let record = if self.options.keep_records { record } else { Bytes::new() };
                let result = arrives.then(|| self.logs.append(region.0, after, record)).filter(|_| answered);
                Some(NodeEvent::Appended(
                    region,
                    epoch,
                    result.unwrap_or_else(|| Err(AppendError::Unavailable(timeout()))),
                ))
            }
            Output::Purge { region, below } if arrives => {
                self.logs.purge(region.0, below);
                None
            }
            _ => None,
        }
    }
}
