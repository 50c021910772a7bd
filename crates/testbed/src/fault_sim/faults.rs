//! Chooses and injects faults.

use throng_cluster::MemoryLogs;
use throng_proto::coordinator::StoredState;

use super::game::GameServer;
use super::world::WorldParams;
use super::{Counter, Run, SECOND_US};
use crate::cluster::{Channel, Service};
use crate::rng::Rng;
use crate::{Cluster, NetworkFaults, Testbed};

/// How far apart two services' clocks may be, for the guarantees to hold.
const MAX_SKEW_US: u64 = SECOND_US;

#[derive(Clone, Copy)]
enum Fault {
    ChangeNetworkFaults,
    KillNode,
    StartNode,
    Drain,
    CrashGateway,
    CrashCoordinator,
    GameServerAway,
    StoreOutage,
    StoreLosesTail,
    Partition,
    Pause,
    Skew,
    Push,
}

/// Every fault, with its relative frequency.
const FAULTS: [(Fault, usize); 13] = [
    (Fault::ChangeNetworkFaults, 3),
    (Fault::KillNode, 4),
    (Fault::StartNode, 1),
    (Fault::Drain, 2),
    (Fault::CrashGateway, 1),
    (Fault::CrashCoordinator, 1),
    (Fault::GameServerAway, 1),
    (Fault::StoreOutage, 1),
    (Fault::StoreLosesTail, 2),
    (Fault::Partition, 4),
    (Fault::Pause, 3),
    (Fault::Skew, 2),
    (Fault::Push, 1),
];

pub struct Faults {
    params: WorldParams,
    /// The faults to draw from, repeated by weight. Each seed leaves some kinds out, so that the rest coincide more
    /// often than in an even mix.
    weighted_faults: Vec<Fault>,
    longest_gap_us: u64,
    next_us: Option<u64>,
    /// The time by which every fault has ended.
    pub faults_end_us: u64,
    store_down_until_us: u64,
    /// An earlier copy of the store, which `StoreLosesTail` restores.
    backup: Option<(MemoryLogs, StoredState)>,
    nodes_named: usize,
    /// The nodes that are waiting to start, each with its start time.
    restarts: Vec<(u64, String)>,
}

impl Faults {
    pub fn new(rng: &mut Rng, params: WorldParams, nodes: usize, faults_end_us: u64) -> Faults {
        let mut weighted_faults = vec![Fault::ChangeNetworkFaults];
        for (fault, weight) in FAULTS.into_iter().filter(|_| rng.chance(0.7)) {
            weighted_faults.extend(std::iter::repeat_n(fault, weight));
        }
        Faults {
            params,
            weighted_faults,
            longest_gap_us: SECOND_US + rng.below(4 * SECOND_US),
            next_us: None,
            faults_end_us,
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
        if self.backup.is_none() || rng.chance(0.07) {
            self.backup = Some((testbed.cluster.logs.clone(), testbed.cluster.coordinator_state().clone()));
        }
        let is_store_back = self.store_down_until_us != 0 && now_us >= self.store_down_until_us;
        if is_store_back {
            (self.store_down_until_us, testbed.cluster.coordinator_stalls) = (0, false);
        }
        let fault = match self.next_us {
            Some(next_us) if now_us >= next_us && !is_store_back => {
                *rng.pick(&self.weighted_faults).expect("it has one")
            }
            Some(_) if !is_store_back => return,
            _ => Fault::ChangeNetworkFaults,
        };
        self.next_us = Some(now_us + rng.below(self.longest_gap_us));
        if let Some((count, what)) = self.inject(fault, rng, testbed, game) {
            count.into_iter().for_each(|count| run.count(count, 1));
            run.add_trace(what);
        }
    }

    /// Injects one fault. Returns its counter and its trace line, or `None` if there is nothing to report.
    fn inject(
        &mut self,
        fault: Fault,
        rng: &mut Rng,
        testbed: &mut Testbed,
        game: &mut GameServer,
    ) -> Option<(Option<Counter>, String)> {
        let cluster = &mut testbed.cluster;
        let for_us = duration_us(rng).min(self.faults_end_us - cluster.now_us());
        let (now_us, span) = (cluster.now_us(), format!("for {:.1} s", for_us as f64 / 1e6));
        let (count, what) = match fault {
            Fault::ChangeNetworkFaults => return Some((None, self.change_network_faults(rng, testbed))),
            Fault::StartNode => {
                self.nodes_named += 1;
                self.restarts.push((now_us, format!("node-{}", self.nodes_named)));
                return None;
            }
            Fault::KillNode => {
                let (name, is_seen) = (rng.pick(&cluster.node_names())?.clone(), rng.chance(0.5));
                if is_seen {
                    cluster.crash_node(&name)
                } else {
                    cluster.kill_node(&name)
                }
                self.restarts.push((now_us + for_us / 2, name.clone()));
                (
                    Counter::NodeCrashes,
                    format!("{name} {}", if is_seen { "is killed" } else { "loses power" }),
                )
            }
            Fault::Drain => {
                let name = rng.pick(&cluster.node_names())?.clone();
                if rng.chance(0.5) {
                    cluster.coordinator.handle_drain(&name).ok()?;
                    (Counter::Drains, format!("{name} is drained"))
                } else {
                    cluster.stop_node(&name);
                    self.inject(Fault::StartNode, rng, testbed, game);
                    (Counter::Drains, format!("{name} is told to stop"))
                }
            }
            Fault::CrashGateway => {
                let index = rng.below(cluster.gateway_count() as u64) as usize;
                testbed.crash_gateway(index, for_us);
                (Counter::GatewayCrashes, format!("{} is killed, and down {span}", Service::Gateway(index)))
            }
            Fault::CrashCoordinator => {
                cluster.restart_coordinator();
                cluster.host(&Service::Coordinator).take_down(now_us + for_us);
                (Counter::CoordinatorCrashes, format!("coordinator is killed, and down {span}"))
            }
            Fault::GameServerAway => {
                game.leave(testbed, now_us + for_us);
                (Counter::GameServerOutages, format!("the game server is away {span}"))
            }
            Fault::StoreOutage => {
                (cluster.store.loss, cluster.coordinator_stalls) = (1.0, true);
                self.store_down_until_us = now_us + for_us;
                (Counter::StoreOutages, format!("JetStream answers nobody {span}"))
            }
            Fault::StoreLosesTail => {
                let (logs, state) = self.backup.clone().filter(|_| has_settled_owners(cluster))?;
                cluster.restart_store_with(logs);
                let what = if rng.chance(0.25) {
                    cluster.restart_coordinator_with(state);
                    "the store loses its tail, and the coordinator restarts"
                } else {
                    "the store loses its tail"
                };
                (Counter::StoreTailLosses, what.to_owned())
            }
            Fault::Partition => {
                let (service, is_total) = (pick_service(rng, cluster), rng.chance(0.3));
                let channels: Vec<Channel> =
                    Channel::ALL.into_iter().filter(|_| is_total || rng.chance(0.4)).collect();
                channels.first()?;
                channels.iter().for_each(|&channel| cluster.host(&service).cut(channel, now_us + for_us));
                (Counter::Partitions, format!("{service} loses {channels:?} {span}"))
            }
            Fault::Pause => {
                let service = pick_service(rng, cluster);
                let paused_until_us = &mut cluster.host(&service).paused_until_us;
                *paused_until_us = (now_us + for_us).max(*paused_until_us);
                (Counter::Pauses, format!("{service} is paused {span}"))
            }
            Fault::Skew => {
                let (service, lead_us) = (pick_service(rng, cluster), rng.below(MAX_SKEW_US));
                cluster.host(&service).set_lead(now_us, lead_us);
                (Counter::ClockSkews, format!("the clock of {service} is {} ms ahead", lead_us / 1000))
            }
            Fault::Push => {
                let version = cluster.coordinator_state().world_version + 1;
                if rng.chance(0.2) {
                    cluster.send_rollback();
                } else {
                    cluster.send_push(Some(self.params.world(version).into()));
                }
                (Counter::Pushes, format!("world {version} is pushed"))
            }
        };
        Some((Some(count), what))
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

/// Whether each region has exactly one owner, which has claimed its log. Losing a claim record also removes the fence
/// against the old owner, and no guarantee covers that.
fn has_settled_owners(cluster: &mut Cluster) -> bool {
    let (mut reports, regions) = (cluster.region_reports(), cluster.status().regions);
    reports.sort_by_key(|report| report.region);
    reports.len() == regions.len()
        && reports.iter().zip(regions).all(|(report, region)| {
            report.state().is_owned() && report.epoch == region.epoch && !region.node.is_empty()
        })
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

fn pick_service(rng: &mut Rng, cluster: &Cluster) -> Service {
    rng.pick(&services(cluster)).expect("there is a coordinator").clone()
}
