//! The faults that the soak injects, and how each fault chooses its victim.
//!
//! The first coordinator, node and gateway may be paused but are never killed, so that a memory leak has time to show.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Context;
use async_nats::jetstream::{self, stream};
use clap::ValueEnum;
use fastrand::Rng;
use rustix::process::Signal;
use tokio::time::sleep;

use super::LOG_STREAM;
use crate::cluster::{Cluster, REFEREE};
use crate::eventually;
use crate::metrics::Metrics;

const BALLAST_STREAM: &str = "ballast";
const BALLAST_BYTES: usize = 512 * 1024;
/// How long a fault lasts: from just over the failure detectors' timeouts to over the 10 s after which commands expire
/// and regions go quiet.
const DURATION_MS: Range<u64> = 2000..13_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Fault {
    KillNode,
    PauseNode,
    KillGateway,
    PauseGateway,
    KillCoordinator,
    PauseCoordinator,
    KillReferee,
    PauseReferee,
    KillNatsLeader,
    RestartNats,
    FillStore,
}

/// A fault that has been injected and not yet undone.
pub struct ActiveFault {
    pub fault: Fault,
    pub victims: Vec<String>,
    pub injected_at: Instant,
    pub duration: Duration,
}

impl Fault {
    pub fn may_disconnect_clients(self) -> bool {
        matches!(self, Fault::KillGateway | Fault::PauseGateway)
    }

    fn is_pause(self) -> bool {
        matches!(self, Fault::PauseNode | Fault::PauseGateway | Fault::PauseCoordinator | Fault::PauseReferee)
    }

    pub async fn inject(
        mut self,
        cluster: &mut Cluster,
        nats: &jetstream::Context,
        rng: &mut Rng,
    ) -> anyhow::Result<ActiveFault> {
        let duration = Duration::from_millis(rng.u64(DURATION_MS));
        let layout = cluster.layout;
        let victims = match self {
            Fault::KillNode => vec![format!("node-{}", rng.usize(2..=layout.nodes))],
            Fault::PauseNode => vec![format!("node-{}", rng.usize(1..=layout.nodes))],
            Fault::KillGateway | Fault::PauseGateway => {
                vec![busiest(cluster, "gateway", "throng_clients").await?]
            }
            Fault::KillCoordinator | Fault::PauseCoordinator => {
                vec![busiest(cluster, "coordinator", "throng_coordinator_leader").await?]
            }
            Fault::KillReferee | Fault::PauseReferee => vec![REFEREE.to_owned()],
            Fault::KillNatsLeader => {
                vec![eventually("NATS to have a leader", async || nats_leader(nats).await).await?]
            }
            Fault::RestartNats => cluster.all("nats").map(|server| server.name.clone()).collect(),
            Fault::FillStore => {
                fill_store(nats, layout.nats_servers).await?;
                Vec::new()
            }
        };
        self = match (self, victims.first().map(String::as_str)) {
            (Fault::KillGateway, Some("gateway-1")) => Fault::PauseGateway,
            (Fault::KillCoordinator, Some("coordinator-1")) => Fault::PauseCoordinator,
            _ => self,
        };
        let injected_at = Instant::now();
        for victim in &victims {
            cluster.process(victim)?.signal(if self.is_pause() { Signal::STOP } else { Signal::KILL })?;
        }
        Ok(ActiveFault { fault: self, victims, injected_at, duration })
    }
}

impl ActiveFault {
    /// Waits until the fault has lasted its full duration, then undoes it.
    pub async fn undo(&self, cluster: &mut Cluster, nats: &jetstream::Context) -> anyhow::Result<()> {
        sleep(self.duration.saturating_sub(self.injected_at.elapsed())).await;
        for victim in &self.victims {
            let process = cluster.process(victim)?;
            if self.fault.is_pause() { process.signal(Signal::CONT)? } else { process.restart()? }
        }
        if self.fault == Fault::FillStore {
            let purge = async || Ok(nats.get_stream(BALLAST_STREAM).await?.purge().await?);
            eventually("the ballast to go", purge).await?;
        }
        Ok(())
    }
}

/// The name of the `kind` process with the highest `gauge`. A fault in a standby coordinator, or in a gateway with no
/// clients, would test little.
async fn busiest(cluster: &Cluster, kind: &str, gauge: &str) -> anyhow::Result<String> {
    eventually(&format!("a busy {kind}"), async || {
        let (mut highest, mut name) = (0.0, None);
        for process in cluster.all(kind) {
            let value = Metrics::scrape(process).await?.sum(gauge)?;
            if value > 0.0 && value >= highest {
                (highest, name) = (value, Some(process.name.clone()));
            }
        }
        name.with_context(|| format!("{gauge} is 0 on each"))
    })
    .await
}

async fn nats_leader(nats: &jetstream::Context) -> anyhow::Result<String> {
    let replicas = nats.get_stream(LOG_STREAM).await?.cached_info().cluster.clone();
    replicas.and_then(|replicas| replicas.leader).context("the logs have none")
}

/// Publishes to a ballast stream until JetStream is out of storage.
async fn fill_store(nats: &jetstream::Context, num_replicas: usize) -> anyhow::Result<()> {
    let config = stream::Config { name: BALLAST_STREAM.into(), num_replicas, ..stream::Config::default() };
    eventually("the store to fill", async || {
        nats.get_or_create_stream(config.clone()).await?;
        loop {
            match nats.publish(BALLAST_STREAM, vec![0; BALLAST_BYTES].into()).await?.await {
                Ok(_) => {}
                Err(error) if error.to_string().contains("resource") => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    })
    .await
}
