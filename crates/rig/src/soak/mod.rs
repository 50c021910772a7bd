//! The soak test: bots fight on a real cluster while faults are injected one after another.

mod bus_monitor;
mod faults;
mod growth;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use async_nats::jetstream;
use clap::ValueEnum;
use fastrand::Rng;
use serde_json::Value;
use tokio::time::sleep;

use self::bus_monitor::BusMonitor;
use self::faults::{ActiveFault, Fault};
use self::growth::Series;
use crate::cluster::{BOTS, Cluster, Layout, rows};
use crate::{Setup, eventually, quantile};

const WORLD: &str = include_str!("world.yaml");
const NPCS: u64 = 1500;
const LAYOUT: Layout =
    Layout { nats_servers: 3, coordinators: 2, nodes: 3, gateways: 2, bots: 24, max_store_mb: 32 };
const LOG_STREAM: &str = "THRONG_LOGS";
const FAILOVER_LIMIT_S: f64 = 3.0;
/// How many new deaths must be stored after each fault, to show that the whole path from bots to logs works again.
const FRESH_DEATHS: usize = 5;
const LOGS: &str = "region logs";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "D", default_value = "30min", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Chooses the faults, their victims and how long each lasts
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// From one fault to the next, or longer if the cluster is still recovering
    #[arg(long, value_name = "D", default_value = "30s", value_parser = humantime::parse_duration)]
    every: Duration,
    /// Only these faults, with commas between [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    faults: Vec<Fault>,
}

struct Soak {
    cluster: Cluster,
    nats: jetstream::Context,
    bus_monitor: BusMonitor,
    began: Instant,
    fault_counts: BTreeMap<Fault, u32>,
    /// For each killed node, the time until the last of its regions ticked again.
    failovers_s: Vec<f64>,
    disconnects: usize,
    /// Disconnects during faults that did not involve a gateway.
    unexpected_disconnects: usize,
    sizes: BTreeMap<String, Series>,
}

pub async fn run(setup: &Setup, options: Options) -> anyhow::Result<()> {
    let cluster = Cluster::start(setup, LAYOUT, WORLD).await?;
    let connection =
        async_nats::ConnectOptions::new().reconnect_delay_callback(|_| Duration::from_millis(100));
    let client = connection.connect(cluster.nats_urls.clone()).await?;
    let mut soak = Soak {
        cluster,
        bus_monitor: BusMonitor::start(&client).await?,
        nats: jetstream::new(client),
        began: Instant::now(),
        fault_counts: BTreeMap::new(),
        failovers_s: Vec::new(),
        disconnects: 0,
        unexpected_disconnects: 0,
        sizes: BTreeMap::new(),
    };
    let (mut rng, mut remaining_faults) = (Rng::with_seed(options.seed), Vec::new());
    println!("seed {}: {NPCS} NPCs and {} bots", options.seed, LAYOUT.bots);
    soak.recover().await?;
    let mut due = Duration::ZERO;
    while soak.began.elapsed() < options.duration {
        // Faults are drawn without replacement, so that every fault occurs. `KillNode` is added twice more because it
        // is the fault that is timed.
        if remaining_faults.is_empty() {
            let all = [Fault::value_variants(), &[Fault::KillNode; 2]].concat();
            remaining_faults = if options.faults.is_empty() { all } else { options.faults.clone() };
        }
        let fault = remaining_faults.remove(rng.usize(..remaining_faults.len()));
        due += options.every;
        soak.run_fault(fault, &mut rng, due).await.with_context(|| format!("after {fault:?}"))?;
        soak.measure_sizes().await?;
    }
    soak.report().await
}

impl Soak {
    /// Injects one fault, waits for the cluster to recover, then idles until `until`.
    async fn run_fault(&mut self, fault: Fault, rng: &mut Rng, until: Duration) -> anyhow::Result<()> {
        let before =
            eventually("a whole cluster", async || self.cluster.check_healthy(LAYOUT.bots).await).await?;
        let active = fault.inject(&mut self.cluster, &self.nats, rng).await?;
        *self.fault_counts.entry(active.fault).or_default() += 1;
        let mut note = String::new();
        if fault == Fault::KillNode {
            let seconds = self.time_failover(&before, &active).await?;
            note = format!(", regions ticking after {seconds:.2} s");
            self.failovers_s.push(seconds);
        }
        active.undo(&mut self.cluster, &self.nats).await?;
        let undone_at = Instant::now();
        self.recover().await?;
        let recovery_s = undone_at.elapsed().as_secs_f64();
        self.cluster.audit(NPCS).await?;
        sleep(until.saturating_sub(self.began.elapsed())).await;
        self.cluster.check_all_running()?;

        let in_all = self.cluster.process(BOTS)?.log()?.matches("a bot was disconnected").count();
        let disconnects = in_all - std::mem::replace(&mut self.disconnects, in_all);
        if !fault.may_disconnect_clients() {
            self.unexpected_disconnects += disconnects;
        }
        println!(
            "{:5} s  {:?} {:?} for {:.1} s{note}, whole and killing {recovery_s:.1} s later, {disconnects} disconnects",
            (active.injected_at - self.began).as_secs(),
            active.fault,
            active.victims,
            active.duration.as_secs_f64(),
        );
        Ok(())
    }

    async fn time_failover(&self, before: &Value, active: &ActiveFault) -> anyhow::Result<f64> {
        let mut last = None;
        for placed in rows(before, "placement").filter(|placed| placed["node"] == active.victims[0]) {
            let region_and_epoch = placed["region"].as_u64().zip(placed["epoch"].as_u64());
            let (region, epoch) = region_and_epoch.context("the status names no region and epoch")?;
            let ticked = async || {
                self.bus_monitor.observations().ticked_after(region, epoch).context("it sends no frame")
            };
            last = last.max(Some(eventually(&format!("region {region} to tick again"), ticked).await?));
        }
        Ok((last.context("the node held no region")? - active.injected_at).as_secs_f64())
    }

    async fn recover(&mut self) -> anyhow::Result<()> {
        let healthy =
            eventually("a whole cluster", async || self.cluster.check_healthy(LAYOUT.bots).await).await;
        self.cluster.check_all_running()?;
        healthy?;
        let deaths = || self.bus_monitor.observations().deaths.len();
        let wanted = deaths() + FRESH_DEATHS;
        eventually("bots to kill", async || (deaths() >= wanted).then_some(()).context("too few die")).await
    }

    async fn measure_sizes(&mut self) -> anyhow::Result<()> {
        let read = async || Ok(self.nats.get_stream(LOG_STREAM).await?.cached_info().state.bytes);
        let log_bytes = eventually("the size of the logs", read).await?;
        self.sizes.entry(LOGS.to_owned()).or_default().0.push(log_bytes as f64 / 1e6);
        for name in ["coordinator-1", "node-1", "gateway-1", BOTS] {
            let megabytes = self.cluster.process(name)?.memory_mb("RssAnon")?;
            self.sizes.entry(format!("memory of {name}")).or_default().0.push(megabytes);
        }
        Ok(())
    }

    async fn report(mut self) -> anyhow::Result<()> {
        let bots = self.cluster.stop_bots().await?;
        let audit = self.cluster.audit(NPCS).await?;
        let faults: u32 = self.fault_counts.values().sum();
        println!(
            "\n{faults} faults in {} s: {:?}\nbots: {bots}\n",
            self.began.elapsed().as_secs(),
            self.fault_counts
        );
        let mut failures = 0;
        let mut verdict = |holds: Option<bool>, finding: String| {
            failures += u32::from(holds == Some(false));
            println!(
                "{:10}{finding}",
                holds.map_or("too short", |holds| if holds { "ok" } else { "FAILED" })
            );
        };
        verdict(Some(true), format!("the audit was clean after each fault, and at the end: {audit}"));
        let observations = self.bus_monitor.observations();
        let (deaths, twice, repeated) =
            (observations.deaths.len(), &observations.died_twice, &bots["deaths_repeated"]);
        verdict(
            Some(twice.is_empty()),
            format!("{deaths} lives ended, and {} of them twice {twice:?}", twice.len()),
        );
        verdict(Some(*repeated == 0), format!("bots were told again of a death {repeated} times"));
        let [median, longest] = [0.5, 1.0].map(|share| quantile(&self.failovers_s, share));
        let finding = format!(
            "{} killed nodes' regions all ticked again in {:.2} s at the median, and {:.2} s at most",
            self.failovers_s.len(),
            median.unwrap_or(f64::NAN),
            longest.unwrap_or(f64::NAN)
        );
        verdict(longest.map(|longest| longest <= FAILOVER_LIMIT_S), finding);
        let unexpected = self.unexpected_disconnects;
        verdict(
            Some(unexpected == 0),
            format!("{unexpected} clients were disconnected by any fault but a gateway's"),
        );
        let (lost, back) = (&bots["disconnects"], &bots["reconnects"]);
        let are_back = bots["connected"] == LAYOUT.bots && lost == back && *lost == self.disconnects;
        verdict(Some(are_back), format!("{lost} connections were lost, and {back} made again"));
        for (name, series) in &self.sizes {
            verdict(
                series.is_flat(),
                format!("{name}: {:.2?} MB, the median of each third", series.thirds()),
            );
        }
        ensure!(failures == 0, "{failures} checks failed");
        Ok(())
    }
}
