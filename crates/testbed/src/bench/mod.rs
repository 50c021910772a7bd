//! The open-field benchmark: the production cores, on one thread, doing the same work as `bench/baseline.cpp`.
//!
//! Timed: everything that the coordinator, the nodes and one gateway do, from receiving players' positions and clients'
//! acks to producing encoded packets and log records. Not timed: players, clients and measurements.

mod client;
mod crowd;
mod horde;
mod horde_check;
mod measures;
mod obstacles;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;
use throng_gateway::StreamId;
use throng_proto::game::{Hello, PlayRequest};
use throng_region_node::{Node, Stats};
use throng_world::{Files, World};

use self::crowd::Crowd;
pub use self::horde::{HordeGame, HordeOptions, HordeReport, bench_horde};
use self::measures::{PositionErrors, StateCounts, peak_rss_mb, percentile};
pub use self::obstacles::{ObstacleBench, ObstacleBenchOptions, ObstacleSample};
use crate::{Cluster, ClusterOptions};

const GAME: StreamId = StreamId(0);

pub struct BenchOptions {
    /// The world's files. The world is scaled to hold `npcs`.
    pub world: Files,
    pub nodes: usize,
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
    pub tick_ms: TickTimes,
    pub phase_ms: PhaseTimes,
    pub nodes: NodeCosts,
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

#[derive(Serialize)]
pub struct PhaseTimes {
    pub ai: f64,
    pub index: f64,
    /// Borders, handoffs and log records.
    pub log: f64,
    /// Everything else: culling, frames, merging, acks and packets.
    pub dispatch: f64,
}

/// The nodes' time per tick, and their bus traffic: messages in and out, and log records.
#[derive(Serialize)]
pub struct NodeCosts {
    pub count: usize,
    pub mean_ms: f64,
    pub busiest_ms: f64,
    pub mean_bus_kb_s: f64,
    pub busiest_bus_kb_s: f64,
    /// The rest of the tick: the gateway, the coordinator, and message delivery.
    pub others_ms: f64,
}

impl NodeCosts {
    fn of(busy_ms: &[f64], bus_kb_s: &[f64], tick_ms: f64) -> NodeCosts {
        let (count, sum) = (busy_ms.len(), |all: &[f64]| all.iter().sum::<f64>());
        let most = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
        NodeCosts {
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
}

impl Stopwatch {
    fn time(&mut self, work: impl FnOnce()) {
        let cpu_now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        let (wall, cpu) = (Instant::now(), cpu_now());
        work();
        self.cpu += cpu_now() - cpu;
        self.wall += wall.elapsed();
    }
}

pub fn bench(options: &BenchOptions) -> anyhow::Result<BenchReport> {
    let world = World::compile_scaled(&options.world, options.npcs)?;
    let cluster_options = ClusterOptions {
        nodes: options.nodes,
        gateways: 1,
        seed: options.seed,
        regions_rest: false,
        keep_records: false,
        native_points: true,
        ..ClusterOptions::default()
    };
    let mut cluster = Cluster::start(world, cluster_options)?;
    let hello = PlayRequest {
        hello: Some(Hello { name: "bench".to_owned(), nearby_m: 0.0, ..Default::default() }),
        ..PlayRequest::default()
    };
    cluster.with_gateway(0, |gateway, now_us| gateway.handle_game_request(now_us, GAME, hello));
    let mut crowd = Crowd::connect(&mut cluster, options.players, options.seed);
    (0..options.warmup)
        .try_for_each(|_| run_tick(&mut cluster, &mut crowd, &mut Stopwatch::default(), |_, _| {}))?;
    cluster.cores().for_each(|node| _ = node.take_stats());
    cluster.take_costs();
    (crowd.bytes, crowd.packets) = (0, 0);

    let (mut stopwatch, mut tick_ms) = (Stopwatch::default(), Vec::new());
    let (mut state_counts, mut errors, mut visible) = (StateCounts::default(), PositionErrors::default(), 0);
    let hz = cluster.world.rules.rate.hz();
    for tick in 0..options.ticks {
        let before = stopwatch.cpu;
        run_tick(&mut cluster, &mut crowd, &mut stopwatch, |cluster, crowd| errors.sample(cluster, crowd))?;
        tick_ms.push((stopwatch.cpu - before).as_secs_f64() * 1e3);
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
    let busy_ms: Vec<_> = costs.iter().map(|costs| in_ms(costs.busy)).collect();
    let bus_kb_s: Vec<_> =
        costs.iter().map(|costs| costs.bus_bytes as f64 * f64::from(hz) / ticks / 1e3).collect();
    let log_bytes: usize = costs.iter().map(|costs| costs.log_bytes).sum();
    let handoffs: u64 = stats.iter().map(|stats| stats.handoffs_out).sum();
    Ok(BenchReport {
        npcs: cluster.world.rules.npc_ids().count() as u64,
        players: options.players,
        regions: cluster.world.regions.shapes().len(),
        ticks: options.ticks,
        warmup: options.warmup,
        seed: options.seed,
        tick_ms: TickTimes { mean, p50: percentile(&mut tick_ms, 0.5), p99: percentile(&mut tick_ms, 0.99) },
        phase_ms: PhaseTimes { ai, index, log, dispatch: mean - ai - index - log },
        nodes: NodeCosts::of(&busy_ms, &bus_kb_s, mean),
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
    let (request, uploads) = (crowd.move_players(tick), crowd.uploads(cluster.now_us()));
    stopwatch.time(|| {
        cluster.with_gateway(0, |gateway, now_us| {
            uploads.iter().for_each(|upload| upload.deliver(gateway, now_us))
        });
        cluster.run_until(sixteenths(5));
        cluster.with_gateway(0, |gateway, now_us| gateway.handle_game_request(now_us, GAME, request));
        cluster.run_until(sixteenths(9));
    });
    crowd.receive(cluster.now_us(), cluster.take_external_outputs())?;
    measure(cluster, crowd);
    let hits = crowd.attack(tick);
    stopwatch.time(|| {
        cluster.with_gateway(0, |gateway, now_us| gateway.handle_game_request(now_us, GAME, hits));
        cluster.run_until(sixteenths(12));
    });
    Ok(())
}
