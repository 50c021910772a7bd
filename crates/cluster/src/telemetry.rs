//! Sets up logging and the Prometheus recorder.

use std::io::{IsTerminal, stderr};
use std::time::Duration;

use anyhow::Context;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tracing::Level;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

/// These libraries log every retry and every disconnection. Throng logs the important cases itself.
const QUIET_LIBRARIES: &str = "async_nats=off,h2=warn,hyper=warn,hyper_util=warn,quinn=error,rustls=error";

/// Histogram buckets for durations. They are dense around a tick's budget, where quantiles must be precise.
const SECONDS_BUCKETS: &[f64] = &[
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.05, 0.065, 0.08, 0.1, 0.15, 0.25,
    0.5, 1.0, 2.5, 5.0, 10.0,
];

const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Logs to standard error, filtered by `THRONG_LOG` or else `default_filter`. Only the first call counts.
pub fn init_logging(default_filter: &str) {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let wanted = variable("THRONG_LOG").unwrap_or_else(|| default_filter.to_owned());
    // Of two directives for one target the later wins, so THRONG_LOG can still raise a library's level.
    let filter = EnvFilter::builder().parse_lossy(format!("{QUIET_LIBRARIES},{wanted}"));
    // At trace level libraries print their traffic, which contains the NATS password and clients' tickets.
    let no_secrets = filter_fn(|line| *line.level() != Level::TRACE || line.target().starts_with("throng"));
    let _ = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal() && variable("NO_COLOR").is_none())
        // Reporting a failed write would panic when standard error is a closed pipe.
        .log_internal_errors(false)
        .finish()
        .with(no_secrets)
        .try_init();
}

/// A handle to everything that the process records through the `metrics` macros.
#[derive(Clone)]
pub struct Metrics(PrometheusHandle);

impl Metrics {
    /// Installs the process's recorder. Later calls return the same one.
    pub fn install() -> anyhow::Result<Metrics> {
        static INSTALLED: std::sync::Mutex<Option<Metrics>> = std::sync::Mutex::new(None);
        let mut installed = crate::lock(&INSTALLED);
        if let Some(metrics) = &*installed {
            return Ok(metrics.clone());
        }
        let handle = PrometheusBuilder::new()
            .set_buckets_for_metric(Matcher::Suffix("_seconds".to_owned()), SECONDS_BUCKETS)?
            .install_recorder()
            .context("cannot install the metrics recorder")?;
        Ok(installed.insert(Metrics(handle)).clone())
    }

    pub(crate) fn render(&self) -> String {
        self.0.render()
    }

    /// Drains histogram samples periodically, and never returns. Otherwise samples accumulate until the next scrape.
    pub(crate) async fn run_upkeep(&self) {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            self.0.run_upkeep();
        }
    }
}
