//! Runs seeds of the fault simulation, with no need to build the `throng` program.
//!
//! - `first_failure CHECKER SEEDS` prints the first seed that fails `CHECKER`, which may be `any`. `scripts/test-safeguards`
//!   builds this program against cores whose safeguards can be switched off.
//! - `first_failure all FIRST LAST` prints every failure and the counters, and the trace if there is only one seed.

use std::ops::RangeInclusive;

use throng_testbed::{Counter, Counters, simulate};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [all, first, last] if all == "all" => print_all(first.parse()?..=last.parse()?),
        [checker, seeds] => print_first(checker, seeds.parse()?),
        _ => anyhow::bail!("usage: first_failure CHECKER SEEDS, or first_failure all FIRST LAST"),
    }
    Ok(())
}

fn print_first(checker: &str, seeds: u64) {
    for run in (1..=seeds).map(simulate) {
        if let Some(violation) =
            run.violations.iter().find(|it| ["any", it.checker.name()].contains(&checker))
        {
            return println!("seed {}: {violation}", run.seed);
        }
    }
}

fn print_all(seeds: RangeInclusive<u64>) {
    let (mut counters, is_one_seed) = (Counters::default(), seeds.start() == seeds.end());
    for run in seeds.map(simulate) {
        for (at_us, what) in run.trace.iter().filter(|_| is_one_seed) {
            println!("{:8.3} s  {what}", *at_us as f64 / 1e6);
        }
        run.violations.iter().for_each(|violation| println!("seed {}: {violation}", run.seed));
        counters.merge(&run.counters);
    }
    let counts = Counter::ALL.iter().map(|&counter| format!("{} {}", counter.label(), counters.get(counter)));
    println!("{}", counts.collect::<Vec<_>>().join(", "));
}
