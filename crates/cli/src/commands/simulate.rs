//! `throng simulate`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::ensure;
use serde_json::json;
use throng_testbed::{Counter, Counters, Run, Violation, simulate_all};

use super::{print, print_err, thousands};
use crate::arguments::Simulate;

/// The command stops after this many seeds have failed.
const MAX_FAILURES: usize = 20;
/// A run of at least this many seeds fails if any counter is still zero.
const FULL_COVERAGE_SEEDS: u64 = 100;
const PROGRESS_SEEDS: u64 = 1000;

#[derive(Default)]
struct Summary {
    seeds: u64,
    tally: Counters,
    failures: BTreeMap<u64, Vec<Violation>>,
}

pub fn simulate(flags: &Simulate) -> anyhow::Result<()> {
    let replay = flags.seed.map(throng_testbed::simulate);
    let mut summary = Summary::default();
    if let Some(run) = &replay {
        summary.add(run);
    } else {
        let (first, shared) = (u64::from(flags.from), Mutex::new(&mut summary));
        simulate_all(first..first + u64::from(flags.seeds), |run| {
            let mut summary = shared.lock().expect("nothing that holds it can panic");
            summary.add(&run);
            summary.failures.len() < MAX_FAILURES
        });
    }
    print(if flags.output.json { summary.json(replay.as_ref()) } else { summary.text(replay.as_ref()) })?;

    let failed = summary.failures.keys().next().copied();
    ensure!(failed.is_none(), "a guarantee was broken; replay it with --seed {}", failed.unwrap_or_default());
    let never_counted: Vec<_> =
        summary.counts().filter(|&(_, times)| times == 0).map(|(label, _)| label).collect();
    ensure!(
        summary.seeds < FULL_COVERAGE_SEEDS || never_counted.is_empty(),
        "the runs had no {}",
        never_counted.join(", ")
    );
    Ok(())
}

impl Summary {
    fn add(&mut self, run: &Run) {
        self.seeds += 1;
        self.tally.merge(&run.counters);
        if !run.violations.is_empty() {
            self.failures.insert(run.seed, run.violations.clone());
        }
        if self.seeds.is_multiple_of(PROGRESS_SEEDS) {
            print_err(format!("{} seeds run, {} failed\n", thousands(self.seeds), self.failures.len()));
        }
    }

    fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Counter::ALL.iter().map(|&count| (count.label(), self.tally.get(count)))
    }

    fn violations(&self) -> impl Iterator<Item = (u64, &Violation)> {
        self.failures.iter().flat_map(|(&seed, violations)| violations.iter().map(move |it| (seed, it)))
    }

    fn text(&self, replay: Option<&Run>) -> String {
        let trace = replay.iter().flat_map(|run| &run.trace);
        let mut lines: Vec<_> =
            trace.map(|(at_us, what)| format!("{:8.3} s  {what}", *at_us as f64 / 1e6)).collect();
        lines.extend(
            self.counts()
                .map(|(label, times)| format!("{:>12} {}", thousands(times), label.replace('_', " "))),
        );
        lines.extend(replay.map(|run| format!("Digest of all that was stored: {:016x}", run.digest)));
        lines.extend(self.violations().map(|(seed, violation)| format!("Seed {seed}: {violation}")));
        let failed = self.failures.len() as u64;
        lines.push(format!("{} passed, {failed} failed.", thousands(self.seeds - failed)));
        lines.join("\n")
    }

    fn json(&self, replay: Option<&Run>) -> String {
        let violations = self.violations().map(|(seed, Violation { checker, at_us, what })| {
            json!({ "seed": seed, "checker": checker.name(), "at_us": at_us, "what": what })
        });
        let mut report = json!({
            "seeds": self.seeds,
            "failed": self.failures.len(),
            "counts": self.counts().collect::<BTreeMap<_, _>>(),
            "violations": violations.collect::<Vec<_>>(),
        });
        if let Some(run) = replay {
            (report["trace"], report["digest"]) = (json!(run.trace), json!(format!("{:016x}", run.digest)));
        }
        report.to_string()
    }
}
