//! Measures a horde of solid NPCs that converges on one base. `scripts/bench-horde` runs it.

use clap::Parser;
use throng_testbed::{HordeOptions, HordeReport, bench_horde};

#[derive(Parser)]
struct Arguments {
    /// The size of the horde in each run.
    #[arg(default_values_t = [5_000, 500], value_parser = clap::value_parser!(u32).range(1..=100_000))]
    npcs: Vec<u32>,
    /// The side of the base, in metres.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(20..=1_000))]
    base: u16,
    /// Shut the gates with walls that the horde has to break.
    #[arg(long)]
    sealed: bool,
    /// The horde attacks the defenders, who never die. The run then lasts for the whole limit.
    #[arg(long)]
    fight: bool,
    /// The longest run, in seconds of world time.
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    limit: u32,
}

fn main() -> anyhow::Result<()> {
    let Arguments { npcs, base, sealed, fight, limit } = Arguments::parse();
    let run = |npcs| {
        bench_horde(HordeOptions {
            npcs,
            base_m: base.into(),
            is_sealed: sealed,
            fights: fight,
            limit_s: limit,
        })
    };
    let reports: Vec<_> = npcs.into_iter().map(run).collect::<Result<_, _>>()?;
    let row = |name: &str, decimals: usize, figure: fn(&HordeReport) -> f64| {
        let cells: Vec<_> = reports.iter().map(|it| format!("{:12.decimals$}", figure(it))).collect();
        println!("{name:32}{}", cells.concat());
    };
    row("NPCs", 0, |it| it.npcs.into());
    row("Seconds", 0, |it| it.seconds);
    row("Arrived", 0, |it| it.arrived.into());
    row("In the base", 0, |it| it.in_base as f64);
    row("Walls fallen", 0, |it| it.walls_fallen.into());
    row("Tick, ms", 2, |it| it.mean_tick_ms);
    row("Tick p99, ms", 2, |it| it.p99_tick_ms);
    row("Longest tick, ms", 2, |it| it.max_tick_ms);
    row("Bytes a client-second", 0, |it| it.bytes_per_client_s);
    row("Bus, kB/s", 0, |it| it.bus_bytes_per_s / 1e3);
    row("Segments an NPC-second", 2, |it| it.segments_per_npc_s);
    row("Stuck", 0, |it| it.stuck as f64);
    row("Overlapping", 0, |it| it.overlapping as f64);
    row("Closest two centres, m", 2, |it| it.closest_m.into());
    anyhow::ensure!(reports.iter().all(|it| it.stuck + it.overlapping == 0), "NPCs were stuck or overlapped");
    Ok(())
}
