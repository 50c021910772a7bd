//! Shows that logs stay bounded while many obstacles stand on one map and keep changing. `scripts/bench-obstacles` runs it.

use clap::Parser;
use throng_testbed::{ObstacleBench, ObstacleBenchOptions};

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 100_000)]
    obstacles: u64,
    /// Changes a second.
    #[arg(long, default_value_t = 100)]
    changes: u32,
    /// The columns and the rows of regions.
    #[arg(long, default_value_t = 4)]
    regions: u32,
    /// The world time that each row covers, in seconds.
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    period: u32,
    #[arg(long, default_value_t = 12)]
    rows: u32,
}

const COLUMNS: [&str; 10] = [
    "Seconds",
    "Standing",
    "Changes",
    "Logs, MB",
    "Writes, kB/s",
    "Bus, kB/s",
    "Tick, ms",
    "p99, ms",
    "Max, ms",
    "Peak MB",
];

fn main() -> anyhow::Result<()> {
    let Arguments { obstacles, changes, regions, period, rows } = Arguments::parse();
    let mut bench = ObstacleBench::start(ObstacleBenchOptions {
        obstacles,
        changes_per_s: changes,
        regions_a_side: regions,
    })?;
    println!("{}", COLUMNS.map(|name| format!("{name:>14}")).concat());
    for row in 1..=u64::from(rows) {
        let sample = bench.run(period)?;
        let counts = [row * u64::from(period), sample.standing as u64, sample.changes_applied];
        let measures = [
            sample.stored_bytes as f64 / 1e6,
            sample.appended_bytes_per_s / 1e3,
            sample.bus_bytes_per_s / 1e3,
            sample.mean_tick_ms,
            sample.p99_tick_ms,
            sample.max_tick_ms,
            sample.peak_rss_mb.unwrap_or(f64::NAN),
        ];
        println!(
            "{}{}",
            counts.map(|it| format!("{it:14}")).concat(),
            measures.map(|it| format!("{it:14.2}")).concat()
        );
    }
    Ok(())
}
