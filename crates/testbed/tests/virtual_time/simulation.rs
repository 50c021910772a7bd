use std::sync::Mutex;

use crate::harness::*;

const SEEDS: u64 = 300;

#[test]
fn every_guarantee_holds_through_hundreds_of_busy_seeds() {
    let (tally, failures) = (Mutex::new(Tally::default()), Mutex::new(Vec::new()));
    simulate_all(1..SEEDS + 1, |run| {
        tally.lock().unwrap().absorb(&run.tally);
        failures.lock().unwrap().extend(run.violations.iter().map(|it| format!("--seed {}: {it}", run.seed)));
        true
    });
    assert_eq!(failures.into_inner().unwrap(), [""; 0]);

    let tally = tally.into_inner().unwrap();
    for &count in Count::ALL {
        let least = match count {
            Count::Handoffs | Count::Deaths | Count::HitsApplied => 10 * SEEDS,
            Count::Takeovers | Count::AppendAcksLost | Count::SpawnsApplied => 2 * SEEDS,
            Count::LogsRecovered => SEEDS / 30,
            _ => SEEDS / 4,
        };
        assert!(tally.get(count) >= least, "only {} {}", tally.get(count), count.label());
    }
}

#[test]
fn a_seed_replays_to_the_byte() {
    assert_eq!(simulate(77), simulate(77));
    assert_ne!(simulate(77).digest, simulate(78).digest);
}
