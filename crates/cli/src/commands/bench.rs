//! `throng bench`.

use throng_testbed::{BenchOptions, BenchReport};
use throng_world::Files;

use super::{print, print_err, thousands};
use crate::arguments::Bench;

pub fn bench(flags: &Bench) -> anyhow::Result<()> {
    if cfg!(debug_assertions) {
        print_err("This is a debug build, so its times mean little. Build with --release.\n");
    }
    let Bench { npcs, players, warmup, ticks, seed, .. } = *flags;
    let world = flags.world.as_deref().map_or(Ok(Files::open_field()), super::worlds::read_files)?;
    let report = throng_testbed::bench(&BenchOptions {
        world,
        nodes: flags.nodes.into(),
        gateways: flags.gateways.into(),
        threads: flags.threads.into(),
        cold_cache: flags.cold_cache,
        npcs,
        players,
        warmup,
        ticks,
        seed,
    })?;
    print(if flags.output.json { serde_json::to_string(&report)? } else { describe(&report) })
}

fn describe(report: &BenchReport) -> String {
    let BenchReport { tick_ms: tick, wall_ms: wall, phase_ms: phase, error_m: error, .. } = report;
    let shares = report.state_share.iter().filter(|&(_, &share)| share >= 0.0005);
    let shares: Vec<String> = shares.map(|(state, share)| format!("{state} {:.1}%", share * 100.0)).collect();
    let lines = [
        format!(
            "{} NPCs in {} regions, {} players",
            thousands(report.npcs),
            report.regions,
            thousands(report.players.into())
        ),
        format!("Tick      {:.2} ms of one core; p50 {:.2}, p99 {:.2}", tick.mean, tick.p50, tick.p99),
        format!("Wall time {:.2} ms; p50 {:.2}, p99 {:.2}", wall.mean, wall.p50, wall.p99),
        format!(
            "Phases    ai {:.2}, index {:.2}, log {:.2}, dispatch {:.2}",
            phase.ai, phase.index, phase.log, phase.dispatch
        ),
        format!(
            "Clients   {:.0} bytes a second each, with {:.0} NPCs in view",
            report.bytes_per_client_s, report.visible_per_client
        ),
        format!("Position  error p99 {:.3} m, max {:.3} m, {} missing", error.p99, error.max, error.missing),
        format!("States    {}", shares.join(", ")),
    ];
    let memory =
        report.peak_rss_mb.map(|megabytes| format!("Memory    {megabytes:.0} MB at peak, clients included"));
    lines.into_iter().chain(memory).collect::<Vec<_>>().join("\n")
}
