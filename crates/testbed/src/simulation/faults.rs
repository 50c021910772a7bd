//! What is done to the cluster, and when.

use throng_cluster::MemoryLogs;
use throng_proto::coordinator::StoredState;

use super::game::GameServer;
use super::world::Variant;
use super::{Count, Run, SECOND_US};
use crate::cluster::{Line, Service};
use crate::dice::Dice;
use crate::{Cluster, Testbed, Weather};

/// How far apart two services' clocks may be, for the guarantees to hold.
const MAX_SKEW_US: u64 = SECOND_US;

#[derive(Clone, Copy)]
enum Fault {
    ChangeWeather,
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

/// With how common each is.
const FAULTS: [(Fault, usize); 13] = [
    (Fault::ChangeWeather, 3),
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
    variant: Variant,
    /// Each seed leaves some kinds out, so that the rest meet more often than in an even mix.
    menu: Vec<Fault>,
    longest_gap_us: u64,
    next_us: Option<u64>,
    /// Every fault is over by then.
    pub calm_us: u64,
    store_down_until_us: u64,
    /// An earlier copy of the store, to which the store may go back.
    backup: Option<(MemoryLogs, StoredState)>,
    nodes_named: usize,
    /// The nodes that are to start, and when.
    restarts: Vec<(u64, String)>,
}

impl Faults {
    pub fn new(dice: &mut Dice, variant: Variant, nodes: usize, calm_us: u64) -> Faults {
        let mut menu = vec![Fault::ChangeWeather];
        for (fault, weight) in FAULTS.into_iter().filter(|_| dice.chance(0.7)) {
            menu.extend(std::iter::repeat_n(fault, weight));
        }
        Faults {
            variant,
            menu,
            longest_gap_us: SECOND_US + dice.below(4 * SECOND_US),
            next_us: None,
            calm_us,
            store_down_until_us: 0,
            backup: None,
            nodes_named: nodes,
            restarts: Vec::new(),
        }
    }

    /// Does whatever is due.
    pub fn strike(&mut self, dice: &mut Dice, testbed: &mut Testbed, game: &mut GameServer, run: &mut Run) {
        let now_us = testbed.cluster.now_us();
        for (_, name) in self.restarts.extract_if(.., |(at_us, _)| now_us >= *at_us) {
            run.note(format!("{name} starts"));
            testbed.cluster.start_node(&name);
        }
        if self.backup.is_none() || dice.chance(0.07) {
            self.backup = Some((testbed.cluster.logs.clone(), testbed.cluster.coordinator_state().clone()));
        }
        let is_store_back = self.store_down_until_us != 0 && now_us >= self.store_down_until_us;
        if is_store_back {
            (self.store_down_until_us, testbed.cluster.coordinator_stalls) = (0, false);
        }
        let fault = match self.next_us {
            Some(next_us) if now_us >= next_us && !is_store_back => {
                *dice.pick(&self.menu).expect("it has one")
            }
            Some(_) if !is_store_back => return,
            _ => Fault::ChangeWeather,
        };
        self.next_us = Some(now_us + dice.below(self.longest_gap_us));
        if let Some((count, what)) = self.inflict(fault, dice, testbed, game) {
            count.into_iter().for_each(|count| run.count(count, 1));
            run.note(what);
        }
    }

    /// Returns what to count it as and how to tell of it, unless it could not be done.
    fn inflict(
        &mut self,
        fault: Fault,
        dice: &mut Dice,
        testbed: &mut Testbed,
        game: &mut GameServer,
    ) -> Option<(Option<Count>, String)> {
        let cluster = &mut testbed.cluster;
        let for_us = duration_us(dice).min(self.calm_us - cluster.now_us());
        let (now_us, span) = (cluster.now_us(), format!("for {:.1} s", for_us as f64 / 1e6));
        let (count, what) = match fault {
            Fault::ChangeWeather => return Some((None, self.change_weather(dice, testbed))),
            Fault::StartNode => {
                self.nodes_named += 1;
                self.restarts.push((now_us, format!("node-{}", self.nodes_named)));
                return None;
            }
            Fault::KillNode => {
                let (name, is_seen) = (dice.pick(&cluster.node_names())?.clone(), dice.chance(0.5));
                if is_seen {
                    cluster.crash_node(&name)
                } else {
                    cluster.kill_node(&name)
                }
                self.restarts.push((now_us + for_us / 2, name.clone()));
                (Count::NodeCrashes, format!("{name} {}", if is_seen { "is killed" } else { "loses power" }))
            }
            Fault::Drain => {
                let name = dice.pick(&cluster.node_names())?.clone();
                if dice.chance(0.5) {
                    cluster.coordinator.handle_drain(&name).ok()?;
                    (Count::Drains, format!("{name} is drained"))
                } else {
                    cluster.stop_node(&name);
                    self.inflict(Fault::StartNode, dice, testbed, game);
                    (Count::Drains, format!("{name} is told to stop"))
                }
            }
            Fault::CrashGateway => {
                let index = dice.below(cluster.gateway_count() as u64) as usize;
                testbed.crash_gateway(index, for_us);
                (Count::GatewayCrashes, format!("{} is killed, and down {span}", Service::Gateway(index)))
            }
            Fault::CrashCoordinator => {
                cluster.restart_coordinator();
                cluster.host(&Service::Coordinator).take_down(now_us + for_us);
                (Count::CoordinatorCrashes, format!("coordinator is killed, and down {span}"))
            }
            Fault::GameServerAway => {
                game.leave(testbed, now_us + for_us);
                (Count::GameServerOutages, format!("the game server is away {span}"))
            }
            Fault::StoreOutage => {
                (cluster.store.loss, cluster.coordinator_stalls) = (1.0, true);
                self.store_down_until_us = now_us + for_us;
                (Count::StoreOutages, format!("JetStream answers nobody {span}"))
            }
            Fault::StoreLosesTail => {
                let (logs, state) = self.backup.clone().filter(|_| has_settled_owners(cluster))?;
                cluster.restart_store_with(logs);
                let what = if dice.chance(0.25) {
                    cluster.restart_coordinator_with(state);
                    "the store loses its tail, and the coordinator restarts"
                } else {
                    "the store loses its tail"
                };
                (Count::StoreTailLosses, what.to_owned())
            }
            Fault::Partition => {
                let (service, is_total) = (pick_service(dice, cluster), dice.chance(0.3));
                let lines: Vec<Line> =
                    Line::ALL.into_iter().filter(|_| is_total || dice.chance(0.4)).collect();
                lines.first()?;
                lines.iter().for_each(|&line| cluster.host(&service).cut(line, now_us + for_us));
                (Count::Partitions, format!("{service} loses {lines:?} {span}"))
            }
            Fault::Pause => {
                let service = pick_service(dice, cluster);
                let paused_until_us = &mut cluster.host(&service).paused_until_us;
                *paused_until_us = (now_us + for_us).max(*paused_until_us);
                (Count::Pauses, format!("{service} is paused {span}"))
            }
            Fault::Skew => {
                let (service, lead_us) = (pick_service(dice, cluster), dice.below(MAX_SKEW_US));
                cluster.host(&service).set_lead(now_us, lead_us);
                (Count::ClockSkews, format!("the clock of {service} is {} ms ahead", lead_us / 1000))
            }
            Fault::Push => {
                let version = cluster.world_version() + 1;
                cluster
                    .publish(self.variant.world(version))
                    .expect("only speeds and unused archetypes differ");
                (Count::Pushes, format!("world {version} is pushed"))
            }
        };
        Some((Some(count), what))
    }

    fn change_weather(&mut self, dice: &mut Dice, testbed: &mut Testbed) -> String {
        let [bus, store, control, internet] = [(); 4].map(|()| draw_weather(dice));
        let cluster = &mut testbed.cluster;
        (cluster.bus, cluster.control, testbed.internet) =
            (bus, control, Weather { delay_us: 0, ..internet });
        if self.store_down_until_us == 0 {
            cluster.store = store;
        }
        let networks =
            [("bus", bus), ("store", cluster.store), ("heartbeats", control), ("clients", internet)];
        let described = networks.map(|(name, Weather { loss, repeat, jitter_us, .. })| {
            format!("{name} {:.0}%/{:.0}%/{} ms", loss * 100.0, repeat * 100.0, jitter_us / 1000)
        });
        format!("lost/repeated/delay: {}", described.join(", "))
    }

    /// Mends everything. Messages that are under way still arrive.
    pub fn stop(&mut self, testbed: &mut Testbed, run: &mut Run) {
        run.note("faults stop".to_owned());
        let cluster = &mut testbed.cluster;
        (cluster.bus, cluster.store, cluster.control, testbed.internet) = Default::default();
        cluster.coordinator_stalls = false;
        self.restarts.drain(..).for_each(|(_, name)| cluster.start_node(&name));
        let now_us = cluster.now_us();
        services(cluster).iter().for_each(|service| cluster.host(service).set_lead(now_us, 0));
    }
}

/// Whether each region has one holder, which has claimed its log. A loss that undoes a claim also undoes the fence
/// against the old owner, and no guarantee covers that.
fn has_settled_owners(cluster: &mut Cluster) -> bool {
    let (mut reports, regions) = (cluster.region_reports(), cluster.status().regions);
    reports.sort_by_key(|report| report.region);
    reports.len() == regions.len()
        && reports.iter().zip(regions).all(|(report, region)| {
            report.state().is_owned() && report.epoch == region.epoch && !region.node.is_empty()
        })
}

/// Most are too short for a failover or just long enough. Some outlast commands, and a region's patience.
fn duration_us(dice: &mut Dice) -> u64 {
    let longest_s = if dice.chance(0.15) { 18 } else { 4 };
    dice.below(longest_s * SECOND_US)
}

fn draw_weather(dice: &mut Dice) -> Weather {
    let mut draw = |choices: &[u64]| choices[dice.below(choices.len() as u64) as usize];
    let [loss, repeat] = [(); 2].map(|()| draw(&[0, 0, 2, 10, 30]) as f32 / 100.0);
    Weather { loss, repeat, delay_us: 500, jitter_us: draw(&[1, 1, 20, 100, 400, 1500]) * 1000 }
}

fn services(cluster: &Cluster) -> Vec<Service> {
    let nodes = cluster.node_names().into_iter().map(Service::Node);
    nodes.chain((0..cluster.gateway_count()).map(Service::Gateway)).chain([Service::Coordinator]).collect()
}

fn pick_service(dice: &mut Dice, cluster: &Cluster) -> Service {
    dice.pick(&services(cluster)).expect("there is a coordinator").clone()
}
