//! Runs the fuzz targets without a fuzzer: on their seeds, on past findings, and on a fixed series of mutated seeds.

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use throng_fuzz::{TARGETS, log};

/// A target that refused its own seeds would test only the first line of its parser.
#[test]
fn most_seeds_of_each_target_are_accepted() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        let refused: Vec<_> = (0..seeds.len()).filter(|&at| !(target.check)(&seeds[at])).collect();
        assert!(refused.len() * 4 < seeds.len(), "{} refused {refused:?} of {}", target.name, seeds.len());
    }
}

#[test]
fn past_findings_stay_fixed() {
    let found = Path::new(env!("CARGO_MANIFEST_DIR")).join("found").read_dir().unwrap();
    let mut regressed: Vec<_> = found.map(|entry| entry.unwrap().path()).collect();
    regressed.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        let target = TARGETS.iter().find(|it| name.starts_with(it.name)).expect("it is named for a target");
        catch_unwind(|| (target.check)(&std::fs::read(path).unwrap())).is_err()
    });
    assert!(regressed.is_empty(), "{regressed:#?}");
}

#[test]
fn no_seed_spliced_with_another_causes_a_panic() {
    for target in TARGETS {
        let (seeds, mut rng) = ((target.seeds)(), Rng::with_seed(1));
        for _ in 0..300 {
            let [mut input, donor] = [(); 2].map(|()| rng.choice(&seeds).unwrap().clone());
            let [hole, patch] = [&input, &donor].map(|bytes| {
                let start = rng.usize(..=bytes.len());
                start..bytes.len().min(start + rng.usize(..8))
            });
            input.splice(hole, donor[patch].iter().copied());
            let survived = catch_unwind(|| (target.check)(&input)).is_ok();
            assert!(survived, "{}: b\"{}\"", target.name, input.escape_ascii());
        }
    }
}

#[test]
fn log_with_any_field_changed_is_refused_or_played() {
    let (seeds, rounds) = (log::seeds(), 1_000);
    let is_played = |&round: &u64| {
        let damaged = log::damage(&seeds[round as usize % seeds.len()], round);
        catch_unwind(|| log::check(&damaged)).unwrap_or_else(|_| panic!("in round {round}"))
    };
    let played = (0..rounds).filter(is_played).count() as u64;
    assert!((rounds / 10..rounds).contains(&played), "{played} were played");
}
