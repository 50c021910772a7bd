//! Runs a cluster as separate processes on loopback, to soak it or to measure it. It needs Linux's `/proc`.
//!
//! `scripts/soak` and the benchmarks in `scripts` build and start it.

mod bench;
mod cluster;
mod cpu_limit;
mod failover;
mod metrics;
mod process;
mod soak;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::{Parser, Subcommand};

/// The limit on every wait. Only a failing run reaches it.
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    setup: Setup,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Setup {
    /// The program to run
    #[arg(long, value_name = "FILE")]
    throng: PathBuf,
    #[arg(long, value_name = "FILE")]
    nats_server: PathBuf,
    /// For the world, NATS's data and every process's log. It must not exist yet
    #[arg(long, value_name = "DIR")]
    directory: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Have bots fight through a random fault every so often, and check that nothing is lost, doubled or leaked
    Soak(soak::Options),
    /// Measure the open field under bots
    Bench(bench::Options),
    /// Measure a client's picture of a crowd, and what an overloaded gateway does to it
    Crowd(bench::crowd::Options),
    /// Count a client's UDP packets and bytes on a calm field
    Traffic(bench::traffic::Options),
    /// Send a horde of solid NPCs at one base, on one node
    Horde(bench::horde::Options),
    /// Kill a node, and measure how long its regions stay unowned
    Failover(failover::Options),
}

fn main() -> anyhow::Result<()> {
    let Arguments { setup, command } = Arguments::parse();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let work = async {
            match command {
                Command::Soak(options) => soak::run(&setup, options).await,
                Command::Bench(options) => bench::run(&setup, options).await,
                Command::Crowd(options) => bench::crowd::run(&setup, options).await,
                Command::Traffic(options) => bench::traffic::run(&setup, options).await,
                Command::Horde(options) => bench::horde::run(&setup, options).await,
                Command::Failover(options) => failover::run(&setup, options).await,
            }
        };
        // Dropping the `work` future kills the processes that it started.
        let result = throng_cluster::stop_on_signal()?.run_until_cancelled(work).await;
        result
            .context("interrupted")?
            .with_context(|| format!("the logs are in {}", setup.directory.display()))
    })
}

/// Retries `attempt` until it succeeds or `TIMEOUT` has passed.
async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        match attempt().await {
            Ok(found) => return Ok(found),
            Err(error) if Instant::now() >= deadline => bail!("gave up waiting for {what}: {error:#}"),
            Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

/// The smallest value that is greater than or equal to at least `share` of `values`.
fn quantile(values: &[f64], share: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(((sorted.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied()
}
