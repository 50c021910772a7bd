//! Chooses and injects faults.

use throng_cluster::MemoryLogs;
use throng_proto::coordinator::StoredState;

use super::game::GameServer;
use super::operator::Operator;
use super::world::WorldParams;
use super::{Counter, Run, SECOND_US};
use crate::cluster::{Channel, Service};
use crate::rng::Rng;
use crate::{Cluster, NetworkFaults, Testbed};

/// How far apart two services' clocks may be, for the guarantees to hold.
const MAX_SKEW_US: u64 = SECOND_US;

/// Long enough for a stopping node to give up on the coordinator, and then on the store.
const STUCK_DRAIN_US: u64 = 29 * SECOND_US;
/// Long enough for a push to give up on a member that cannot fetch the world.
const STUCK_FETCH_US: u64 = 20 * SECOND_US;

#[derive(Clone, Copy)]
enum Fault {
    ChangeNetworkFaults,
    StartNode,
    Drain,
    Stop,
    /// Stops a node while the coordinator cannot store its state, so that the drain times out.
    StuckDrain,
    Crash,
    GameServerAway,
    StoreOutage,
    StoreLosesTail,
    Partition,
    Pause,
    Skew,
    Push,
}

/// Which services a fault may be aimed at.
type Targets = fn(&Service) -> bool;
const ANY: Targets = |_| true;
const NODES: Targets = |service| matches!(service, Service::Node(_));

/// The faults that are drawn at random, each with its relative frequency.
const FAULTS: [(Fault, Targets, usize); 14] = [
    (Fault::ChangeNetworkFaults, ANY, 3),
    (Fault::Crash, NODES, 4),
    (Fault::Crash, |service| matches!(service, Service::Gateway(_)), 1),
    (Fault::Crash, |service| matches!(service, Service::Coordinator), 1),
    (Fault::StartNode, ANY, 1),
    (Fault::Drain, NODES, 1),
    (Fault::Stop, NODES, 1),
    (Fault::GameServerAway, ANY, 1),
    (Fault::StoreOutage, ANY, 1),
    (Fault::StoreLosesTail, ANY, 2),
    (Fault::Partition, ANY, 4),
    (Fault::Pause, ANY, 3),
    (Fault::Skew, ANY, 2),
    (Fault::Push, ANY, 4),
];

/// In seeds whose pushes edit spawners, the chance in each step that the operator pushes, if no push is under way.
const EDIT_CHANCE: f32 = 0.07;
/// The share of those pushes that the store is made to lose.
const LOST_EDIT_SHARE: f32 = 0.15;
/// How long after such a push the loss may come.
const LOST_EDIT_US: u64 = 6 * SECOND_US;

pub struct Faults {
    pub operator: Operator,
    /// The chance of an edit in the next step.
    edit_chance: f32,
    /// The time until which `backup` is kept, so that the store can lose a push that was made since.
    loses_push_until_us: u64,
    /// The faults to draw from, repeated by weight. Each seed leaves some kinds out, so that the rest coincide more
    /// often than in an even mix.
    weighted_faults: Vec<(Fault, Targets)>,
    longest_gap_us: u64,
    next_us: Option<u64>,
    /// The time by which every fault has ended.
    pub faults_end_us: u64,
    /// When to inject [`Fault::StuckDrain`], for which the run is made longer.
    stuck_drain_us: Option<u64>,
    /// Whether to aim a fault at a drain or a push that is under way. Both are too brief for random faults to hit often.
    wants_interruption: bool,
    /// Whether to crash a node once a push is active and has groups to store. An interruption is mostly spent by then.
    wants_populating_crash: bool,
    /// Set when the coordinator restarts on an earlier state.
    pub has_lost_coordinator_state: bool,
    store_down_until_us: u64,
    /// An earlier copy of the store, which `StoreLosesTail` restores.
    backup: Option<(MemoryLogs, StoredState)>,
    nodes_named: usize,
    /// The nodes that are waiting to start, each with its start time.
    restarts: Vec<(u64, String)>,
}

impl Faults {
    pub fn new(
        rng: &mut Rng,
        params: WorldParams,
        operator: Operator,
        nodes: usize,
        faults_end_us: u64,
    ) -> Faults {
        let mut weighted_faults = vec![(Fault::ChangeNetworkFaults, ANY)];
        for (fault, targets, weight) in FAULTS.into_iter().filter(|_| rng.chance(0.7)) {
            weighted_faults.extend(std::iter::repeat_n((fault, targets), weight));
        }
        let stuck_drain_us = rng.chance(0.2).then_some(faults_end_us - SECOND_US);
        Faults {
            operator,
            edit_chance: match () {
                () if params.pushes_while_dormant() => 1.0,
                () if params.features.edits => EDIT_CHANCE,
                () => 0.0,
            },
            loses_push_until_us: 0,
            weighted_faults,
            longest_gap_us: SECOND_US + rng.below(4 * SECOND_US),
            next_us: None,
            faults_end_us: stuck_drain_us.map_or(faults_end_us, |at_us| at_us + STUCK_DRAIN_US),
            stuck_drain_us,
            wants_interruption: false,
            wants_populating_crash: false,
            has_lost_coordinator_state: false,
            store_down_until_us: 0,
            backup: None,
            nodes_named: nodes,
            restarts: Vec::new(),
        }
    }

    /// Starts the nodes that are due to restart, and injects the next fault if it is due.
    pub fn inject_due(&mut self, rng: &mut Rng, testbed: &mut Testbed, game: &mut GameServer, run: &mut Run) {
        let now_us = testbed.cluster.now_us();
        for (_, name) in self.restarts.extract_if(.., |(at_us, _)| now_us >= *at_us) {
            run.add_trace(format!("{name} starts"));
            testbed.cluster.start_node(&name);
        }
        if self.backup.is_none() || now_us >= self.loses_push_until_us && rng.chance(0.07) {
            self.backup = Some((testbed.cluster.logs.clone(), testbed.cluster.coordinator_state().clone()));
        }
        self.edit(rng, testbed, game, run);
        let is_store_back = self.store_down_until_us != 0 && now_us >= self.store_down_until_us;
        if is_store_back {
            (self.store_down_until_us, testbed.cluster.coordinator_stalls) = (0, false);
        }
        let (fault, targets) = match self.next_us {
            _ if is_store_back => (Fault::ChangeNetworkFaults, ANY),
            None => (Fault::ChangeNetworkFaults, ANY),
            Some(_) if self.stuck_drain_us.take_if(|at_us| now_us >= *at_us).is_some() => {
                (Fault::StuckDrain, NODES)
            }
            Some(next_us) if now_us >= next_us => *rng.pick(&self.weighted_faults).expect("it has one"),
            Some(_) if self.wants_populating_crash && is_populating(&testbed.cluster) => {
                self.wants_populating_crash = false;
                (Fault::Crash, NODES)
            }
            Some(_) => return self.interrupt(rng, testbed, game, run),
        };
        self.next_us = Some(now_us + rng.below(self.longest_gap_us));
        let candidates: Vec<Service> = services(&testbed.cluster).into_iter().filter(targets).collect();
        if let Some(service) = rng.pick(&candidates) {
            self.inject(fault, service, rng, testbed, game, run);
        }
    }

    /// Makes more pushes than the random faults do, most of which fail, and has the store lose some of them.
    fn edit(&mut self, rng: &mut Rng, testbed: &mut Testbed, game: &mut GameServer, run: &mut Run) {
        let (now_us, version) = (testbed.cluster.now_us(), testbed.cluster.coordinator_state().world_version);
        let could_lose_push = self.backup.as_ref().is_some_and(|(_, state)| state.world_version != version);
        if now_us < self.loses_push_until_us && could_lose_push && rng.chance(0.15) {
            self.inject(Fault::StoreLosesTail, &Service::Coordinator, rng, testbed, game, run);
        } else if !(testbed.cluster.is_pushing() || self.operator.has_lost_pushes())
            && rng.chance(self.edit_chance)
        {
            (self.edit_chance, self.wants_interruption) = (EDIT_CHANCE, rng.chance(0.3));
            self.wants_populating_crash = rng.chance(0.15);
            if rng.chance(LOST_EDIT_SHARE) {
                self.loses_push_until_us = now_us + LOST_EDIT_US;
            }
            run.count(Counter::Pushes, 1);
            run.add_trace(self.operator.push(rng, &mut testbed.cluster).to_owned());
        }
    }

    /// Aims a fault at a service that is in the middle of a drain or a push, if such a fault is wanted.
    fn interrupt(&mut self, rng: &mut Rng, testbed: &mut Testbed, game: &mut GameServer, run: &mut Run) {
        if !(self.wants_interruption && rng.chance(0.6)) {
            return;
        }
        let cluster = &testbed.cluster;
        let is_busy = |service: &Service| match service {
            Service::Node(name) => {
                is_staging(cluster) || is_populating(cluster) || is_draining(cluster, name)
            }
            Service::Gateway(_) => is_staging(cluster),
            Service::Coordinator => cluster.is_pushing(),
        };
        if let Some(service) = rng.pick(&Vec::from_iter(services(cluster).into_iter().filter(is_busy))) {
            self.wants_interruption = false;
            let fault = [Fault::Crash, Fault::Partition, Fault::Pause][rng.below(3) as usize];
            self.inject(fault, service, rng, testbed, game, run);
        }
    }

    /// Injects one fault, and counts it. Faults that concern no single service ignore `service`.
    fn inject(
        &mut self,
        fault: Fault,
        service: &Service,
        rng: &mut Rng,
        testbed: &mut Testbed,
        game: &mut GameServer,
        run: &mut Run,
    ) -> Option<()> {
        let cluster = &mut testbed.cluster;
        let for_us = duration_us(rng).min(self.faults_end_us - cluster.now_us());
        let (now_us, span) = (cluster.now_us(), format!("for {:.1} s", for_us as f64 / 1e6));
        let (name, interruptions) = (service.to_string(), interruptions(cluster, fault, service));
        let (counter, what) = match fault {
            Fault::ChangeNetworkFaults => {
                run.add_trace(self.change_network_faults(rng, testbed));
                return None;
            }
            Fault::StartNode => {
                self.add_node(now_us);
                return None;
            }
            Fault::Drain => {
                cluster.coordinator.handle_drain(&name).ok()?;
                self.wants_interruption = rng.chance(0.8);
                (Counter::Drains, format!("{name} is drained"))
            }
            Fault::Stop => {
                cluster.stop_node(&name);
                self.add_node(now_us);
                self.wants_interruption = rng.chance(0.8);
                (Counter::Stops, format!("{name} is told to stop"))
            }
            Fault::StuckDrain => {
                cluster.stop_node(&name);
                self.add_node(now_us);
                // Other faults often cut the drain short, so hold them back for a while.
                (self.wants_interruption, self.next_us) = (false, Some(now_us + rng.below(STUCK_DRAIN_US)));
                let what = if rng.chance(0.75) {
                    self.start_store_outage(cluster, self.faults_end_us);
                    "JetStream answers nobody"
                } else {
                    cluster.host(&Service::Coordinator).cut(Channel::Store, self.faults_end_us);
                    "the coordinator cannot store"
                };
                (Counter::Stops, format!("{name} is told to stop, and {what} until the faults stop"))
            }
            Fault::Crash => match *service {
                Service::Node(_) => {
                    self.restarts.push((now_us + for_us / 2, name.clone()));
                    if rng.chance(0.5) {
                        cluster.crash_node(&name);
                        (Counter::NodeCrashes, format!("{name} is killed"))
                    } else {
                        cluster.kill_node(&name);
                        (Counter::NodeCrashes, format!("{name} loses power"))
                    }
                }
                Service::Gateway(index) => {
                    testbed.crash_gateway(index, for_us);
                    (Counter::GatewayCrashes, format!("{name} is killed, and down {span}"))
                }
                Service::Coordinator => {
                    cluster.restart_coordinator();
                    cluster.host(service).take_down(now_us + for_us);
                    (Counter::CoordinatorCrashes, format!("{name} is killed, and down {span}"))
                }
            },
            Fault::GameServerAway => {
                game.leave(testbed, now_us + for_us);
                (Counter::GameServerOutages, format!("the game server is away {span}"))
            }
            Fault::StoreOutage => {
                self.start_store_outage(cluster, now_us + for_us);
                (Counter::StoreOutages, format!("JetStream answers nobody {span}"))
            }
            Fault::StoreLosesTail => {
                let (logs, state) = self
                    .backup
                    .clone()
                    .filter(|(_, state)| has_settled_owners(cluster) && has_same_instances(cluster, state))?;
                cluster.restart_store_with(logs);
                let loses_push = state.world_version != cluster.coordinator_state().world_version;
                let keeps_receipts = state.receipts == cluster.coordinator_state().receipts;
                let what = if keeps_receipts && rng.chance(if loses_push { 0.8 } else { 0.25 }) {
                    self.operator.handle_lost_state(state.world_version);
                    cluster.restart_coordinator_with(state);
                    self.has_lost_coordinator_state = true;
                    "the store loses its tail, and the coordinator restarts"
                } else {
                    "the store loses its tail"
                };
                (Counter::StoreTailLosses, what.to_owned())
            }
            Fault::Partition => {
                let is_total = rng.chance(0.3);
                let channels: Vec<Channel> =
                    Channel::ALL.into_iter().filter(|_| is_total || rng.chance(0.4)).collect();
                channels.first()?;
                channels.iter().for_each(|&channel| cluster.host(service).cut(channel, now_us + for_us));
                (Counter::Partitions, format!("{service} loses {channels:?} {span}"))
            }
            Fault::Pause => {
                let paused_until_us = &mut cluster.host(service).paused_until_us;
                *paused_until_us = (now_us + for_us).max(*paused_until_us);
                (Counter::Pauses, format!("{service} is paused {span}"))
            }
            Fault::Skew => {
                let lead_us = rng.below(MAX_SKEW_US);
                cluster.host(service).set_lead(now_us, lead_us);
                (Counter::ClockSkews, format!("the clock of {service} is {} ms ahead", lead_us / 1000))
            }
            Fault::Push if self.operator.has_lost_pushes() => return None,
            Fault::Push => {
                let mut what = self.operator.push(rng, cluster).to_owned();
                if rng.chance(0.15) {
                    what += &format!(", and at the same time {}", self.operator.push(rng, cluster));
                }
                if rng.chance(0.3) {
                    cluster
                        .host(service)
                        .cut(Channel::Worlds, self.faults_end_us.min(now_us + STUCK_FETCH_US));
                    what += &format!(", while {name} loses [Worlds]");
                } else {
                    self.wants_interruption = rng.chance(0.6);
                }
                (Counter::Pushes, what)
            }
        };
        interruptions.into_iter().chain([counter]).for_each(|counter| run.count(counter, 1));
        run.add_trace(what);
        Some(())
    }

    fn add_node(&mut self, now_us: u64) {
        self.nodes_named += 1;
        self.restarts.push((now_us, format!("node-{}", self.nodes_named)));
    }

    fn start_store_outage(&mut self, cluster: &mut Cluster, until_us: u64) {
        (cluster.store.loss, cluster.coordinator_stalls) = (1.0, true);
        self.store_down_until_us = self.store_down_until_us.max(until_us);
    }

    fn change_network_faults(&mut self, rng: &mut Rng, testbed: &mut Testbed) -> String {
        let [bus, store, control, internet] = [(); 4].map(|()| random_network_faults(rng));
        let cluster = &mut testbed.cluster;
        (cluster.bus, cluster.control, testbed.internet) =
            (bus, control, NetworkFaults { delay_us: 0, ..internet });
        if self.store_down_until_us == 0 {
            cluster.store = store;
        }
        let networks =
            [("bus", bus), ("store", cluster.store), ("heartbeats", control), ("clients", internet)];
        let described = networks.map(|(name, NetworkFaults { loss, repeat, jitter_us, .. })| {
            format!("{name} {:.0}%/{:.0}%/{} ms", loss * 100.0, repeat * 100.0, jitter_us / 1000)
        });
        format!("lost/repeated/delay: {}", described.join(", "))
    }

    /// Ends every fault. Messages in flight still arrive.
    pub fn stop(&mut self, testbed: &mut Testbed, run: &mut Run) {
        run.add_trace("faults stop".to_owned());
        let cluster = &mut testbed.cluster;
        (cluster.bus, cluster.store, cluster.control, testbed.internet) = Default::default();
        cluster.coordinator_stalls = false;
        self.restarts.drain(..).for_each(|(_, name)| cluster.start_node(&name));
        end_clock_skews(cluster);
    }
}

pub fn end_clock_skews(cluster: &mut Cluster) {
    let now_us = cluster.now_us();
    services(cluster).iter().for_each(|service| cluster.host(service).set_lead(now_us, 0));
}

/// Whether nodes and gateways are being asked to fetch a pushed world.
fn is_staging(cluster: &Cluster) -> bool {
    cluster.coordinator.pushes.versions().staged != 0
}

/// Whether some region has yet to report that it has stored the groups that a push added.
fn is_populating(cluster: &Cluster) -> bool {
    let state = cluster.coordinator_state();
    state.populated_version < state.world_version
}

/// Whether a node has been drained or told to stop, and still has regions.
fn is_draining(cluster: &Cluster, name: &str) -> bool {
    let state = cluster.coordinator_state();
    cluster.node_processes().filter(|(_, node)| node.name == name).any(|(id, node)| {
        (node.stopped_us.is_some() || state.nodes.iter().any(|it| it.incarnation == id && it.draining))
            && state.regions.iter().any(|region| region.owner == id)
    })
}

/// The counters for the drains and pushes that `fault` would interrupt.
fn interruptions(cluster: &Cluster, fault: Fault, service: &Service) -> Vec<Counter> {
    let candidates = match (fault, service) {
        (Fault::Crash, Service::Node(name)) => vec![
            (is_draining(cluster, name), Counter::NodeCrashesWhileDraining),
            (is_staging(cluster), Counter::NodeCrashesWhileStaging),
            (is_populating(cluster), Counter::NodeCrashesWhilePopulating),
        ],
        (Fault::Partition, Service::Node(name)) => vec![
            (is_draining(cluster, name), Counter::NodePartitionsWhileDraining),
            (is_staging(cluster), Counter::NodePartitionsWhileStaging),
        ],
        (Fault::Crash, Service::Coordinator) => {
            vec![(cluster.is_pushing(), Counter::CoordinatorCrashesWhilePushing)]
        }
        (Fault::Pause, Service::Coordinator) => {
            vec![(cluster.is_pushing(), Counter::CoordinatorPausesWhilePushing)]
        }
        _ => Vec::new(),
    };
    candidates.into_iter().filter_map(|(is_hit, counter)| is_hit.then_some(counter)).collect()
}

/// Whether each region has exactly one owner, which has claimed its log. Losing a claim record also removes the fence
/// against the old owner, and no guarantee covers that.
fn has_settled_owners(cluster: &mut Cluster) -> bool {
    let (mut reports, regions) = (cluster.region_reports(), &cluster.coordinator_state().regions);
    reports.sort_by_key(|report| report.region);
    cluster.coordinator.regions_unowned() == 0
        && reports.len() == regions.len()
        && reports.iter().zip(regions).all(|(report, stored)| {
            report.state().is_owned() && (report.region, report.epoch) == (stored.region, stored.epoch)
        })
}

/// Whether no instance has begun or ended since `earlier`. Losing a tombstone, or the record that an instance's id is
/// used, can bring the instance back, and no guarantee covers that.
fn has_same_instances(cluster: &Cluster, earlier: &StoredState) -> bool {
    let state = cluster.coordinator_state();
    state.instances_revision == earlier.instances_revision
        && state.regions.iter().all(|region| !region.ending)
}

/// A random fault duration. Most are too short for a failover, or just long enough. Some outlast a command's expiry and
/// a region's timeout for stalled appends.
fn duration_us(rng: &mut Rng) -> u64 {
    let longest_s = if rng.chance(0.15) { 18 } else { 4 };
    rng.below(longest_s * SECOND_US)
}

fn random_network_faults(rng: &mut Rng) -> NetworkFaults {
    let mut draw = |choices: &[u64]| choices[rng.below(choices.len() as u64) as usize];
    let [loss, repeat] = [(); 2].map(|()| draw(&[0, 0, 2, 10, 30]) as f32 / 100.0);
    NetworkFaults { loss, repeat, delay_us: 500, jitter_us: draw(&[1, 1, 20, 100, 400, 1500]) * 1000 }
}

fn services(cluster: &Cluster) -> Vec<Service> {
    let nodes = cluster.node_names().into_iter().map(Service::Node);
    nodes.chain((0..cluster.gateway_count()).map(Service::Gateway)).chain([Service::Coordinator]).collect()
}
