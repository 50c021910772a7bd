//! The open-field benchmark: the production cores, with no sockets, doing the same work as `bench/baseline.cpp`.
//!
//! Timed: everything that the coordinator, the nodes and the gateways do, from receiving players' positions and clients'
//! acks to producing encoded packets and log records. Not timed: players, clients and measurements.

mod client;
mod crowd;
mod horde;
mod horde_check;
mod measures;
mod obstacles;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;
use throng_gateway::StreamId;
use throng_os::cpu_time;
use throng_proto::game::{Hello, PlayRequest};
use throng_region_node::{Node, Stats};
use throng_world::{Files, World};

use self::crowd::Crowd;
pub use self::horde::{HordeGame, HordeOptions, HordeReport, bench_horde};
use self::measures::{PositionErrors, StateCounts, peak_rss_mb, percentile};
pub use self::obstacles::{ObstacleBench, ObstacleBenchOptions, ObstacleSample};
use crate::cluster::Costs;
use crate::{Cluster, ClusterOptions};

/// Larger than the caches of any usual processor.
const CACHE_FILLER_BYTES: usize = 256 << 20;

pub struct BenchOptions {
    /// The world's files. The world is scaled to hold `npcs`.
    pub world: Files,
    pub nodes: usize,
    /// Each has its own part of the world, with a game server for the players there.
    pub gateways: usize,
    pub threads: usize,
    /// Whether to empty the processor's caches before each timed part of a tick. A small cluster otherwise stays in the cache
    /// and a large one does not, which would look like growth.
    pub cold_cache: bool,
    pub npcs: u64,
    pub players: u32,
    pub warmup: u32,
    /// How many ticks to measure. At least 1.
    pub ticks: u32,
    pub seed: u64,
}

#[derive(Serialize)]
pub struct BenchReport {
    pub npcs: u64,
    pub players: u32,
    pub regions: usize,
    pub ticks: u32,
    pub warmup: u32,
    pub seed: u64,
    /// Processor time, summed over threads.
    pub tick_ms: TickTimes,
    pub wall_ms: TickTimes,
    pub phase_ms: PhaseTimes,
    pub nodes: ServiceCosts,
    pub gateways: ServiceCosts,
    pub bytes_per_client_s: f64,
    pub packets_per_client_s: f64,
    pub largest_packet: usize,
    pub visible_per_client: f64,
    pub state_share: BTreeMap<String, f64>,
    pub handoffs_per_s: f64,
    /// The size of the records that all regions append to their logs.
    pub log_bytes_per_s: f64,
    /// `None` if the operating system does not report it.
    pub peak_rss_mb: Option<f64>,
    pub error_m: ErrorSummary,
    /// The position error of the NPCs within 15 m of the player.
    pub near_error_m: ErrorSummary,
}

#[derive(Serialize)]
pub struct TickTimes {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
}

impl TickTimes {
    fn of(mut times_ms: Vec<f64>) -> TickTimes {
        let mean = times_ms.iter().sum::<f64>() / times_ms.len() as f64;
        TickTimes { mean, p50: percentile(&mut times_ms, 0.5), p99: percentile(&mut times_ms, 0.99) }
    }
}

#[derive(Serialize)]
pub struct PhaseTimes {
    pub ai: f64,
    pub index: f64,
    /// Borders, handoffs and log records.
    pub log: f64,
    /// Everything else: culling, frames, merging, acks and packets.
    pub dispatch: f64,
}

/// The nodes' or the gateways' time per tick, and their bus traffic: messages in and out, and log records.
#[derive(Serialize)]
pub struct ServiceCosts {
    pub count: usize,
    pub mean_ms: f64,
    pub busiest_ms: f64,
    pub mean_bus_kb_s: f64,
    pub busiest_bus_kb_s: f64,
    /// The rest of the tick: the other services, and message delivery.
    pub others_ms: f64,
}

impl ServiceCosts {
    /// `in_ms` turns a total time into a time per tick.
    fn of(costs: &[Costs], in_ms: impl Fn(Duration) -> f64, seconds: f64, tick_ms: f64) -> ServiceCosts {
        let busy_ms = &Vec::from_iter(costs.iter().map(|costs| in_ms(costs.busy)));
        let bus_kb_s = &Vec::from_iter(costs.iter().map(|costs| costs.bus_bytes as f64 / seconds / 1e3));
        let (count, sum) = (busy_ms.len(), |all: &[f64]| all.iter().sum::<f64>());
        let most = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
        ServiceCosts {
            count,
            mean_ms: sum(busy_ms) / count as f64,
            busiest_ms: most(busy_ms),
            mean_bus_kb_s: sum(bus_kb_s) / count as f64,
            busiest_bus_kb_s: most(bus_kb_s),
            others_ms: tick_ms - sum(busy_ms),
        }
    }
}

#[derive(Serialize)]
pub struct ErrorSummary {
    pub p99: f64,
    pub max: f64,
    /// NPCs that were missing from a sampled client's view. Each counts in `p99` and `max` as an error of the view's
    /// half-width.
    pub missing: u64,
}

/// Adds up the CPU time and wall time of the closures that it runs.
#[derive(Default)]
struct Stopwatch {
    cpu: Duration,
    wall: Duration,
    /// Written through before each closure, which empties the caches. It may be empty.
    cache_filler: Vec<u8>,
}

impl Stopwatch {
    fn time(&mut self, work: impl FnOnce()) {
        std::hint::black_box(&mut self.cache_filler).iter_mut().step_by(64).for_each(|byte| *byte ^= 1);
        let (wall, cpu) = (Instant::now(), cpu_time());
        work();
        self.cpu += cpu_time() - cpu;
        self.wall += wall.elapsed();
    }
}

pub fn bench(options: &BenchOptions) -> anyhow::Result<BenchReport> {
    let world = World::compile_scaled(&options.world, options.npcs)?;
    let cluster_options = ClusterOptions {
        nodes: options.nodes,
        gateways: options.gateways,
        threads: options.threads,
        seed: options.seed,
        regions_rest: false,
        keep_records: false,
        native_points: true,
        ..ClusterOptions::default()
    };
    let mut cluster = Cluster::start(world, cluster_options)?;
    let hello = |index| PlayRequest {
        hello: Some(Hello {
            name: format!("bench-{index}"),
            local: options.gateways > 1,
            ..Default::default()
        }),
        ..PlayRequest::default()
    };
    send_requests(&mut cluster, (0..options.gateways).map(hello).collect());
    let mut crowd = Crowd::connect(&mut cluster, options.players, options.seed);
    (0..options.warmup)
        .try_for_each(|_| run_tick(&mut cluster, &mut crowd, &mut Stopwatch::default(), |_, _| {}))?;
    cluster.cores().for_each(|node| _ = node.take_stats());
    cluster.take_costs();
    cluster.take_gateway_costs();
    (crowd.bytes, crowd.packets) = (0, 0);

    let cache_filler = vec![0; if options.cold_cache { CACHE_FILLER_BYTES } else { 0 }];
    let (mut stopwatch, mut tick_ms, mut wall_ms) =
        (Stopwatch { cache_filler, ..Stopwatch::default() }, Vec::new(), Vec::new());
    let (mut state_counts, mut errors, mut visible) = (StateCounts::default(), PositionErrors::default(), 0);
    let hz = cluster.world.rules.rate.hz();
    for tick in 0..options.ticks {
        let Stopwatch { cpu, wall, .. } = stopwatch;
        run_tick(&mut cluster, &mut crowd, &mut stopwatch, |cluster, crowd| errors.sample(cluster, crowd))?;
        tick_ms.push((stopwatch.cpu - cpu).as_secs_f64() * 1e3);
        wall_ms.push((stopwatch.wall - wall).as_secs_f64() * 1e3);
        visible += crowd.npcs_in_view();
        if tick % hz == 0 {
            state_counts.take(&cluster);
        }
    }

    let (stats, ticks) =
        (cluster.cores().map(Node::take_stats).collect::<Vec<_>>(), f64::from(options.ticks));
    let (mean, client_ticks) = (tick_ms.iter().sum::<f64>() / ticks, ticks * f64::from(options.players));
    // Phases are timed by the wall clock, which is cheap to read, and then scaled to CPU time.
    let in_ms = |wall: Duration| wall.div_duration_f64(stopwatch.wall) * mean;
    let phase = |of: fn(&Stats) -> Duration| in_ms(stats.iter().map(of).sum());
    let [ai, index, log] = [phase(|it| it.phases.ai), phase(|it| it.phases.index), phase(|it| it.phases.log)];
    let costs = cluster.take_costs();
    let [nodes, gateways] = [&costs, &cluster.take_gateway_costs()]
        .map(|costs| ServiceCosts::of(costs, in_ms, ticks / f64::from(hz), mean));
    let log_bytes: usize = costs.iter().map(|costs| costs.log_bytes).sum();
    let handoffs: u64 = stats.iter().map(|stats| stats.handoffs_out).sum();
    Ok(BenchReport {
        npcs: cluster.world.rules.npc_ids().count() as u64,
        players: options.players,
        regions: cluster.world.regions.shapes().len(),
        ticks: options.ticks,
        warmup: options.warmup,
        seed: options.seed,
        tick_ms: TickTimes::of(tick_ms),
        wall_ms: TickTimes::of(wall_ms),
        phase_ms: PhaseTimes { ai, index, log, dispatch: mean - ai - index - log },
        nodes,
        gateways,
        bytes_per_client_s: crowd.bytes as f64 * f64::from(hz) / client_ticks,
        packets_per_client_s: crowd.packets as f64 * f64::from(hz) / client_ticks,
        largest_packet: crowd.largest_packet,
        visible_per_client: visible as f64 / client_ticks,
        state_share: state_counts.shares(),
        handoffs_per_s: handoffs as f64 * f64::from(hz) / ticks,
        log_bytes_per_s: log_bytes as f64 * f64::from(hz) / ticks,
        peak_rss_mb: peak_rss_mb(),
        error_m: errors.in_view.summarize(),
        near_error_m: errors.near.summarize(),
    })
}

/// Runs from three quarters of the way through one tick to the same point in the next. `measure` is called after
/// clients have the tick's packets, and before the next tick's hits change the server's state.
fn run_tick(
    cluster: &mut Cluster,
    crowd: &mut Crowd,
    stopwatch: &mut Stopwatch,
    measure: impl FnOnce(&Cluster, &Crowd),
) -> anyhow::Result<()> {
    let (rate, tick) = (cluster.world.rules.rate, cluster.now().after(1));
    let sixteenths = |count: u64| rate.start_us(tick) + rate.period_us() * count / 16;
    let (requests, uploads) = (crowd.move_players(tick), crowd.uploads(cluster.now_us()));
    stopwatch.time(|| {
        for (index, uploads) in uploads.iter().enumerate() {
            cluster.with_gateway(index, |gateway, now_us| {
                uploads.iter().for_each(|upload| upload.deliver(gateway, now_us))
            });
        }
    });
    stopwatch.time(|| cluster.run_until(sixteenths(5)));
    stopwatch.time(|| send_requests(cluster, requests));
    stopwatch.time(|| cluster.run_until(sixteenths(9)));
    crowd.receive(cluster.now_us(), cluster.take_external_outputs())?;
    measure(cluster, crowd);
    let hits = crowd.attack(tick);
    stopwatch.time(|| {
        send_requests(cluster, hits);
        cluster.run_until(sixteenths(12));
    });
    Ok(())
}

/// Sends each gateway its request. A gateway's game server has the stream whose id is the gateway's index.
fn send_requests(cluster: &mut Cluster, requests: Vec<PlayRequest>) {
    for (index, request) in requests.into_iter().enumerate() {
        let stream = StreamId(index as u64);
        cluster.with_gateway(index, |gateway, now_us| gateway.handle_game_request(now_us, stream, request));
    }
}
