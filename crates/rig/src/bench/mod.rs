//! Benchmarks the open-field world on a cluster of real processes, with bots spread over the map and fighting.

pub mod crowd;
pub mod horde;
mod observer;
mod probe;
pub mod traffic;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::value_parser;

use self::probe::Probe;
use crate::cluster::{Cluster, Layout};
use crate::metrics::Metrics;
use crate::process::Process;
use crate::{Setup, quantile};

const OPEN_FIELD: &str = include_str!("../../../../worlds/open-field/world.yaml");
const NPCS_PER_KM2: f64 = 2500.0;
const GROUP_SIZE: u64 = 5;
const REGION_SIDE_M: f64 = 500.0;

#[derive(clap::Args)]
pub struct Options {
    /// Rounded up to whole groups of 5
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(2500..))]
    npcs: u64,
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..=8000))]
    bots: u32,
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..))]
    nodes: u8,
    /// The world's side in metres, to crowd it. By default it has the open field's density
    #[arg(long, value_name = "M", value_parser = value_parser!(u32).range(250..))]
    side: Option<u32>,
    /// How long to measure
    #[arg(long, value_name = "D", default_value = "5min", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// From when the last bot has joined until measuring starts
    #[arg(long, value_name = "D", default_value = "20s", value_parser = humantime::parse_duration)]
    warmup: Duration,
}

/// The metrics and CPU times of every process at one moment.
struct MetricsSample {
    at: Instant,
    nodes: Metrics,
    gateway: Metrics,
    cpu_s: Vec<f64>,
    /// How many times each node had changed its degradation level.
    level_changes: Vec<usize>,
}

impl MetricsSample {
    async fn take(cluster: &Cluster) -> anyhow::Result<MetricsSample> {
        Ok(MetricsSample {
            at: Instant::now(),
            cpu_s: cluster.processes.iter().map(Process::cpu_s).collect::<Result<_, _>>()?,
            level_changes: cluster
                .all("node")
                .map(|node| Ok(levels(node)?.len()))
                .collect::<anyhow::Result<_>>()?,
            nodes: Metrics::scrape_all(cluster.all("node")).await?,
            gateway: Metrics::scrape_all(cluster.all("gateway")).await?,
        })
    }
}

pub async fn run(setup: &Setup, options: Options) -> anyhow::Result<()> {
    let Options { bots, nodes, .. } = options;
    let npcs = options.npcs.next_multiple_of(GROUP_SIZE);
    let layout = Layout {
        nats_servers: 1,
        coordinators: 1,
        nodes: nodes.into(),
        gateways: 1,
        bots,
        max_store_mb: 4096,
    };
    let mut cluster = Cluster::start(setup, layout, &open_field(npcs, options.side)?).await?;
    let probe = Probe::connect(&cluster).await?;
    tokio::time::sleep(options.warmup).await;

    let first = MetricsSample::take(&cluster).await?;
    let hits = probe.run(options.duration).await?;
    cluster.check_all_running()?;
    let last = MetricsSample::take(&cluster).await?;
    let (seconds, cores) = ((last.at - first.at).as_secs_f64(), std::thread::available_parallelism()?);
    let regions = &cluster.run_json("status").await?["regions"];
    println!(
        "{npcs} NPCs in {regions} regions on {nodes} nodes, and {bots} bots, for {seconds:.0} s on {cores} cores\n"
    );
    print_costs(&cluster, &first, &last)?;
    print_levels(&cluster, &first)?;

    let (nodes, gateway) = (last.nodes.since(&first.nodes), last.gateway.since(&first.gateway));
    println!("ticks over their period: {}", nodes.sum("throng_tick_overruns_total")?);
    print_times("tick", &nodes, "throng_tick_duration_seconds")?;
    print_times("handoff", &nodes, "throng_handoff_seconds")?;
    print_times("append", &nodes, "throng_log_append_seconds")?;
    print_times("gateway step", &gateway, "throng_gateway_step_seconds")?;
    for (whom, times_ms) in [("the client's target", hits.targeted), ("another NPC", hits.others)] {
        let hit = |share| quantile(&times_ms, share).context("the probe found nobody to hit");
        let (count, median, p99, longest) = (times_ms.len(), hit(0.5)?, hit(0.99)?, hit(1.0)?);
        println!(
            "hit on {whom} until seen: p50 {median:.0} ms, p99 {p99:.0} ms, longest {longest:.0} ms, of {count}"
        );
    }
    // The latency probe counts as one more client.
    let bytes = gateway.sum("throng_client_sent_bytes_total")? / f64::from(bots + 1) / seconds;
    println!("payload: {bytes:.0} bytes a second for each client");

    let report = cluster.stop_bots().await?;
    let [connected, disconnects, kills] = ["connected", "disconnects", "kills"].map(|key| &report[key]);
    let visible = report["mean_visible"].as_f64().unwrap_or(f64::NAN);
    println!("bots, since they joined: {disconnects} disconnects, {kills} kills, {visible:.0} NPCs in view");
    println!("audit: {}", cluster.audit(npcs).await?);
    ensure!(*connected == bots, "only {connected} bots were connected at the end");
    Ok(())
}

/// Returns the open field's YAML, scaled to hold `npcs`. The NPC density stays the same unless `side_m` is given.
fn open_field(npcs: u64, side_m: Option<u32>) -> anyhow::Result<String> {
    let side_m = side_m.map_or((1000.0 * (npcs as f64 / NPCS_PER_KM2).sqrt()).round(), f64::from);
    let across = (side_m / REGION_SIDE_M).round();
    let changes = [
        ("size: 2km", format!("size: {side_m}m")),
        ("columns: 4, rows: 4", format!("columns: {across}, rows: {across}")),
        ("groups: 2000", format!("groups: {}", npcs / GROUP_SIZE)),
    ];
    changes.into_iter().try_fold(OPEN_FIELD.to_owned(), |world, (old, new)| {
        ensure!(world.contains(old), "worlds/open-field no longer says `{old}`");
        Ok(world.replace(old, &new))
    })
}

/// Every degradation level that a node or a gateway has switched to. The levels are read from its log, because a metrics scrape
/// would miss a brief change.
fn levels(process: &Process) -> anyhow::Result<Vec<u8>> {
    let level = |line: &str| {
        let fields = line.split_once("degradation level changed")?.1;
        fields.split_whitespace().find_map(|field| field.strip_prefix("to=")?.parse().ok())
    };
    Ok(process.log()?.lines().filter_map(level).collect())
}

fn print_levels(cluster: &Cluster, first: &MetricsSample) -> anyhow::Result<()> {
    let mut measured =
        first.nodes.values("throng_degradation_level").fold(0, |most, level| most.max(level as u8));
    let mut earlier = 0;
    for (node, &count) in cluster.all("node").zip(&first.level_changes) {
        let levels = levels(node)?;
        earlier = levels[..count].iter().copied().fold(earlier, u8::max);
        measured = levels[count..].iter().copied().fold(measured, u8::max);
    }
    println!("\nhighest degradation level: {measured} (and {earlier} while starting and warming up)");
    Ok(())
}

fn print_costs(cluster: &Cluster, first: &MetricsSample, last: &MetricsSample) -> anyhow::Result<()> {
    println!("{:14} {:>14} {:>12}", "process", "CPU, of a core", "peak memory");
    for (index, process) in cluster.processes.iter().enumerate() {
        let percent = 100.0 * (last.cpu_s[index] - first.cpu_s[index]) / (last.at - first.at).as_secs_f64();
        println!("{:14} {percent:13.1}% {:9.0} MB", process.name, process.memory_mb("VmHWM")?);
    }
    Ok(())
}

fn print_times(title: &str, metrics: &Metrics, histogram: &str) -> anyhow::Result<()> {
    let count = metrics.sum(&format!("{histogram}_count"))?;
    if count == 0.0 {
        println!("{title}: there was none");
        return Ok(());
    }
    let mean = 1000.0 * metrics.sum(&format!("{histogram}_sum"))? / count;
    let (median, p99) = (1000.0 * metrics.bound(histogram, 0.5)?, 1000.0 * metrics.bound(histogram, 0.99)?);
    println!("{title}: mean {mean:.1} ms, p50 under {median} ms, p99 under {p99} ms, of {count}");
    Ok(())
}
