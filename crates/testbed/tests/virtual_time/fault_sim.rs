//! Runs the fault simulation on a few hundred seeds.

use std::sync::Mutex;

use crate::harness::*;

const SEEDS: u64 = 300;

#[test]
fn every_guarantee_holds_through_hundreds_of_busy_seeds() {
    let (counters, failures) = (Mutex::new(Counters::default()), Mutex::new(Vec::new()));
    simulate_all(1..SEEDS + 1, |run| {
        counters.lock().unwrap().merge(&run.counters);
        failures.lock().unwrap().extend(run.violations.iter().map(|it| format!("--seed {}: {it}", run.seed)));
        true
    });
    assert_eq!(failures.into_inner().unwrap(), [""; 0]);

    let counters = counters.into_inner().unwrap();
    for &counter in Counter::ALL {
        let least = match counter {
            Counter::Handoffs | Counter::Deaths | Counter::HitsApplied => 10 * SEEDS,
            Counter::Takeovers | Counter::AppendAcksLost | Counter::SpawnsApplied => 2 * SEEDS,
            Counter::LogsRecovered
            | Counter::DrainsTimedOut
            | Counter::ExitsWithRegionsNotStored
            | Counter::PushesTimedOut
            | Counter::RollbacksActivated
            | Counter::PushesWithDormantRegions
            | Counter::ReservesResized
            | Counter::RecordsCutShort => SEEDS / 30,
            Counter::PushesRefusedForOrphans
            | Counter::NodeCrashesWhilePopulating
            | Counter::LostPushesRepeated
            | Counter::ArchetypesRenamed
            | Counter::ArchetypesRemoved
            | Counter::MapsAdded
            | Counter::MapsRemoved => SEEDS / 15,
            Counter::OrdersEnded | Counter::DoorCommandsApplied | Counter::RecordsOfSeveralParts => 2 * SEEDS,
            Counter::NodePartitionsWhileDraining
            | Counter::NodePartitionsWhileStaging
            | Counter::NodeCrashesWhileDraining
            | Counter::PushesNotStored
            | Counter::CoordinatorPausesWhilePushing => SEEDS / 8,
            _ => SEEDS / 4,
        };
        assert!(counters.get(counter) >= least, "only {} {}", counters.get(counter), counter.label());
    }
}

#[test]
fn a_seed_replays_to_the_byte() {
    assert_eq!(simulate(77), simulate(77));
    assert_ne!(simulate(77).digest, simulate(78).digest);
}
