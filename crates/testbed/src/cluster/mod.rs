//! The services of a cluster, with its bus and its store.

mod control;
mod data_loss;
mod gateways;
mod host;
mod nats;
mod nodes;

use std::collections::BTreeMap;
use std::sync::Arc;

use throng_cluster::{Entry, MemoryLogs};
use throng_coordinator::{Coordinator, summarize};
use throng_proto::coordinator::{StatusResponse, StoredState};
use throng_region_node::{Audit, audit};
use throng_sim::{Group, Npc};
use throng_spatial::{PlayerId, RegionId, Tick};
use throng_wire::{Ticket, TicketKey};
use throng_world::World;

use self::control::{BEAT_US, Call};
use self::gateways::GatewayProcess;
pub(crate) use self::host::{Host, Line, Service};
use self::nats::Delivery;
use self::nodes::NodeProcess;
use crate::link::{Link, Mishaps, Weather};

const ORIGIN_UNIX_US: u64 = 1_700_000_000_000_000;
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

pub struct Cluster {
    pub world: Arc<World>,
    pub coordinator: Coordinator,
    pub logs: MemoryLogs,
    /// Between services.
    pub bus: Weather,
    /// Between nodes and the store. `loss` is the chance that a request is lost, and again that its answer is.
    /// `repeat` is the chance that it times out, and lands seconds later all the same.
    pub store: Weather,
    /// Between nodes and the coordinator.
    pub control: Weather,
    /// While it is set the coordinator can store nothing, and so tells nobody what it decides.
    pub coordinator_stalls: bool,
    /// If there is a list, each record joins it as it is stored.
    pub(crate) landed: Option<Vec<Entry>>,
    coordinator_state: StoredState,
    coordinator_host: Host,
    options: ClusterOptions,
    world_version: u64,
    /// True time, which a service's own clock may be ahead of.
    now_us: u64,
    nodes: BTreeMap<u64, NodeProcess>,
    gateways: Vec<GatewayProcess>,
    last_incarnation: u64,
    ticket_key: TicketKey,
    link: Link<Delivery>,
    calls: Link<Call>,
    /// What gateways have for clients and game servers.
    edge: Vec<throng_gateway::Output>,
}

impl Cluster {
    /// Starts a cluster and runs it until every region is owned. Its nodes are named `node-1` and so on.
    pub fn start(world: World, options: ClusterOptions) -> anyhow::Result<Cluster> {
        let stored =
            StoredState { origin_unix_us: ORIGIN_UNIX_US, world_version: 1, ..StoredState::default() };
        let mut cluster = Cluster {
            coordinator: Coordinator::new(&summarize(&world, 1), stored.clone(), 0),
            world: Arc::new(world),
            coordinator_stalls: false,
            landed: None,
            coordinator_state: stored,
            coordinator_host: Host::default(),
            logs: MemoryLogs::default(),
            bus: Weather::default(),
            store: Weather::default(),
            control: Weather::default(),
            options,
            world_version: 1,
            now_us: 0,
            nodes: BTreeMap::new(),
            gateways: Vec::new(),
            last_incarnation: 0,
            ticket_key: TicketKey::new("testbed"),
            link: Link::new(options.seed),
            calls: Link::new(!options.seed),
            edge: Vec::new(),
        };
        cluster.gateways = (0..options.gateways).map(|_| cluster.new_gateway()).collect::<Result<_, _>>()?;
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

    /// Changes the world as a push does when all is well: gateways first, then nodes.
    pub fn push(&mut self, world: World) -> anyhow::Result<()> {
        self.publish(world)?;
        (0..self.gateways.len()).try_for_each(|index| self.update_gateway(index))?;
        self.incarnations().into_iter().for_each(|node| self.update_node(node));
        Ok(())
    }

    /// Changes the world for each node and gateway only when it next hears from the coordinator.
    pub(crate) fn publish(&mut self, world: World) -> anyhow::Result<()> {
        World::check_live_change(&self.world, &world).map_err(anyhow::Error::msg)?;
        (self.world, self.world_version) = (Arc::new(world), self.world_version + 1);
        Ok(())
    }

    pub(crate) fn world_version(&self) -> u64 {
        self.world_version
    }

    pub(crate) fn host(&mut self, service: &Service) -> &mut Host {
        match service {
            Service::Node(name) => &mut self.process(name).host,
            Service::Gateway(index) => &mut self.gateways[*index].host,
            Service::Coordinator => &mut self.coordinator_host,
        }
    }

    /// What the weather has done so far, on all of the cluster's networks.
    pub(crate) fn mishaps(&self) -> [Mishaps; 2] {
        [self.link.mishaps, self.calls.mishaps]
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
        audit(&self.world, &self.coordinator_state, &self.logs.read_all())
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
            self.take_calls();
            while let Some(delivery) = self.link.receive(self.now_us) {
                self.deliver(delivery);
            }
            let timers = (self.nodes.values().map(NodeProcess::due_us))
                .chain(self.gateways.iter().map(GatewayProcess::due_us));
            let next_us =
                timers.fold(self.link.next_us().min(self.calls.next_us()), u64::min).max(self.now_us);
            self.now_us = next_us.min(end_us);
            if next_us > end_us {
                return;
            }
            self.fire_node_timers();
            self.fire_gateway_timers();
        }
    }
}
