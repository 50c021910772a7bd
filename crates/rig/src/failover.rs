//! Measures how long a killed node's regions stay unowned.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::value_parser;

use crate::cluster::{Cluster, Layout};
use crate::metrics::Metrics;
use crate::process::Process;
use crate::{Setup, TIMEOUT};

const REGION_SIDE_M: u32 = 100;
const SCRAPE_INTERVAL: Duration = Duration::from_millis(20);
const VICTIM: &str = "node-1";

#[derive(clap::Args)]
pub struct Options {
    /// The world has this many regions along each side
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(2..=100))]
    side: u32,
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    npcs: u32,
    /// The first is killed. If it is the only one it is started again at once, and so every region fails over
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    nodes: u8,
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=5))]
    nats_servers: u8,
    /// How long the cluster runs before the kill, so that its logs grow
    #[arg(long, value_name = "D", default_value = "20s", value_parser = humantime::parse_duration)]
    warmup: Duration,
}

pub async fn run(setup: &Setup, options: Options) -> anyhow::Result<()> {
    let Options { side, npcs, nodes, nats_servers, warmup } = options;
    let world = format!(
        "size: {}m\nregions: {{ columns: {side}, rows: {side} }}\narchetypes: {{ sheep: {{ wander: 10m }} }}\n\
         spawners: [{{ archetype: sheep, groups: {npcs} }}]\n",
        side * REGION_SIDE_M
    );
    let (nats_servers, nodes) = (nats_servers.into(), nodes.into());
    let layout = Layout { nats_servers, coordinators: 1, nodes, gateways: 1, bots: 1, max_store_mb: 4096 };
    let mut cluster = Cluster::start(setup, layout, &world).await?;
    tokio::time::sleep(warmup).await;

    // A dead or dying process counts as having used no CPU time.
    let cpu_s =
        |cluster: &Cluster| Vec::from_iter(cluster.processes.iter().map(|it| it.cpu_s().unwrap_or(0.0)));
    let killed_at = Instant::now();
    cluster.process(VICTIM)?.kill();
    let cpu_before_s = cpu_s(&cluster);
    if nodes == 1 {
        cluster.process(VICTIM)?.restart()?;
    }
    let coordinator = cluster.all("coordinator").next().context("there is no coordinator")?;
    let regions = wait_for_unowned(coordinator, |count| count > 0.0).await?;
    let noticed_s = killed_at.elapsed().as_secs_f64();
    wait_for_unowned(coordinator, |count| count == 0.0).await?;
    let owned_s = killed_at.elapsed().as_secs_f64();

    println!(
        "{regions} regions were owned again {owned_s:.2} s after the kill, which was noticed in {noticed_s:.2} s"
    );
    for ((process, after_s), before_s) in cluster.processes.iter().zip(cpu_s(&cluster)).zip(cpu_before_s) {
        println!("  {:<14} {:.2} s of CPU", process.name, after_s - before_s);
    }
    let started = Instant::now();
    cluster.audit(npcs.into()).await?;
    println!("The audit found every NPC once, in {:.2} s", started.elapsed().as_secs_f64());
    Ok(())
}

/// Returns the first count of unowned regions for which `is_awaited` holds.
async fn wait_for_unowned(coordinator: &Process, is_awaited: fn(f64) -> bool) -> anyhow::Result<f64> {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        let count = Metrics::scrape(coordinator).await?.sum("throng_regions_unowned")?;
        if is_awaited(count) {
            return Ok(count);
        }
        ensure!(Instant::now() < deadline, "gave up waiting, with {count} regions unowned");
        tokio::time::sleep(SCRAPE_INTERVAL).await;
    }
}
