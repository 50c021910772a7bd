//! A simulated cluster: the service cores, the bus and the store, on virtual time.

mod control;
mod data_loss;
mod events;
mod gateways;
mod host;
mod nats;
mod nodes;
mod push;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use throng_cluster::{Entry, MemoryLogs};
use throng_coordinator::Coordinator;
use throng_proto::coordinator::{StatusResponse, StoredState};
use throng_region_node::{Audit, HEARTBEAT_US, audit};
use throng_sim::{Group, Npc};
use throng_spatial::{NpcId, PlayerId, RegionId, Tick};
use throng_wire::{Ticket, TicketKey};
use throng_world::World;

use self::control::ControlMessage;
pub(crate) use self::events::{ControlEvent, NodeExit};
use self::gateways::GatewayProcess;
pub(crate) use self::host::{Channel, Host, Service};
use self::nats::Delivery;
pub(crate) use self::nodes::Costs;
use self::nodes::NodeProcess;
pub(crate) use self::push::PushCommand;
use self::push::PushIo;
use crate::network::{FaultCounts, NetworkFaults, SimNetwork};

const ORIGIN_UNIX_US: u64 = 1_700_000_000_000_000;
/// How long to wait for the cluster to start, or for a push to finish.
const WAIT_LIMIT_US: u64 = 60_000_000;

#[derive(Clone, Copy)]
pub struct ClusterOptions {
    pub nodes: usize,
    pub gateways: usize,
    pub seed: u64,
    /// Whether idle regions are skipped and go dormant.
    pub regions_rest: bool,
    /// If false, logs still fence old owners but cannot be replayed. That keeps NATS's memory out of a benchmark.
    pub keep_records: bool,
    /// Whether every group is handed off to the next region after every tick.
    pub churn: bool,
    /// Whether gateways speak Throng's own coordinates, whatever the world's `engine`.
    pub native_points: bool,
    /// If set, nodes split log records into parts of this size.
    pub part_bytes: Option<NonZeroUsize>,
    /// How many workers the nodes and gateways use in turn.
    pub threads: usize,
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
            native_points: false,
            part_bytes: None,
            threads: 1,
        }
    }
}

pub struct Cluster {
    /// The active world.
    pub world: Arc<World>,
    pub coordinator: Coordinator,
    pub logs: MemoryLogs,
    /// Faults on the bus between services.
    pub bus: NetworkFaults,
    /// Faults between nodes and the store. `loss` is the chance that a request is lost, and also the chance that its
    /// reply is lost. `repeat` is the chance that a request times out but still reaches the store seconds later.
    pub store: NetworkFaults,
    /// Faults between the coordinator and its nodes and gateways. The delay also applies to each task of a push.
    pub control: NetworkFaults,
    /// While this is set, the coordinator cannot store its state, and so cannot announce its decisions.
    pub coordinator_stalls: bool,
    /// If `Some`, collects every record that is appended to a log.
    pub(crate) appended: Option<Vec<Entry>>,
    /// If `Some`, collects the steps of drains and pushes.
    pub(crate) events: Option<Vec<ControlEvent>>,
    coordinator_state: StoredState,
    coordinator_host: Host,
    /// When the coordinator last decided.
    decided_us: u64,
    /// How long coordinators have run, leaving out their pauses and downtime.
    coordinator_uptime_us: u64,
    pushes: PushIo,
    options: ClusterOptions,
    pool: Option<Arc<ThreadPool>>,
    /// True time. A service's own clock may be ahead of it.
    now_us: u64,
    nodes: BTreeMap<u64, NodeProcess>,
    gateways: Vec<GatewayProcess>,
    last_incarnation: u64,
    ticket_key: TicketKey,
    network: SimNetwork<Delivery>,
    control_network: SimNetwork<ControlMessage>,
    /// The gateways' pending outputs for clients and game servers.
    external_outputs: Vec<throng_gateway::Output>,
}

impl Cluster {
    /// Starts a cluster and runs it until every region is owned. Its nodes are named `node-1` and so on.
    pub fn start(world: World, options: ClusterOptions) -> anyhow::Result<Cluster> {
        let stored =
            StoredState { origin_unix_us: ORIGIN_UNIX_US, world_version: 1, ..StoredState::default() };
        let world = Arc::new(world);
        let pool = (options.threads > 1)
            .then(|| ThreadPoolBuilder::new().num_threads(options.threads).build().map(Arc::new));
        let pushes = PushIo::new(Arc::clone(&world));
        let mut cluster = Cluster {
            coordinator: Coordinator::new(pushes.load(1), stored.clone(), 0),
            world,
            coordinator_stalls: false,
            appended: None,
            events: None,
            coordinator_state: stored,
            coordinator_host: Host::default(),
            logs: MemoryLogs::default(),
            bus: NetworkFaults::default(),
            store: NetworkFaults::default(),
            control: NetworkFaults::default(),
            decided_us: 0,
            coordinator_uptime_us: 0,
            pushes,
            options,
            pool: pool.transpose()?,
            now_us: 0,
            nodes: BTreeMap::new(),
            gateways: Vec::new(),
            last_incarnation: 0,
            ticket_key: TicketKey::new("testbed"),
            network: SimNetwork::new(options.seed),
            control_network: SimNetwork::new(!options.seed),
            external_outputs: Vec::new(),
        };
        cluster.gateways = (0..options.gateways).map(|_| cluster.new_gateway()).collect::<Result<_, _>>()?;
        (1..=options.nodes).for_each(|number| cluster.start_node(&format!("node-{number}")));
        while cluster.coordinator.regions_unowned() > 0 {
            anyhow::ensure!(cluster.now_us < WAIT_LIMIT_US, "the cluster did not start");
            cluster.run_until(cluster.now_us + HEARTBEAT_US);
        }
        Ok(cluster)
    }

    pub fn now_us(&self) -> u64 {
        self.now_us
    }

    pub fn now(&self) -> Tick {
        self.world.rules.rate.tick_at(self.now_us)
    }

    pub(crate) fn host(&mut self, service: &Service) -> &mut Host {
        match service {
            Service::Node(name) => &mut self.process(name).host,
            Service::Gateway(index) => &mut self.gateways[*index].host,
            Service::Coordinator => &mut self.coordinator_host,
        }
    }

    /// The faults injected so far, on the main network and on the control network.
    pub(crate) fn fault_counts(&self) -> [FaultCounts; 2] {
        [self.network.fault_counts, self.control_network.fault_counts]
    }

    /// Signs a ticket that is valid for a minute. `change` may edit the ticket first.
    pub fn ticket(&self, player: PlayerId, change: impl FnOnce(&mut Ticket)) -> String {
        let mut ticket = Ticket::new(player, "", (ORIGIN_UNIX_US + self.now_us) / 1_000_000 + 60);
        change(&mut ticket);
        self.ticket_key.sign(&ticket)
    }

    pub fn status(&self) -> StatusResponse {
        self.coordinator.status(self.now_us)
    }

    pub fn audit(&self) -> Audit {
        audit(&self.world, &self.coordinator_state, &self.logs.read_all())
    }

    /// Every group that is in memory in the regions that `wanted` accepts.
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

    /// The NPC's group and its index among the members, from each region that holds the NPC.
    pub(crate) fn find_npc(&self, id: NpcId) -> impl Iterator<Item = (RegionId, &Group, &[Npc], usize)> {
        self.nodes.values().flat_map(|process| process.core.simulations()).filter_map(move |(region, sim)| {
            let (group, members) = sim.group(sim.group_of(sim.find(id)?));
            Some((region, group, members, (id.0 - group.id.0) as usize))
        })
    }

    pub fn run_until(&mut self, end_us: u64) {
        loop {
            self.deliver_control_messages();
            while let Some(delivery) = self.network.receive(self.now_us) {
                self.deliver(delivery);
            }
            let timers = (self.nodes.values().map(NodeProcess::due_us))
                .chain(self.gateways.iter().map(GatewayProcess::due_us))
                .chain([self.coordinator_due_us()]);
            let next_us = timers
                .fold(self.network.next_us().min(self.control_network.next_us()), u64::min)
                .max(self.now_us);
            self.now_us = next_us.min(end_us);
            if next_us > end_us {
                return;
            }
            self.fire_node_timers();
            self.fire_gateway_timers();
            if self.now_us >= self.coordinator_due_us() {
                self.run_coordinator(None);
            }
        }
    }
}
