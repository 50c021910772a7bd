//! Pins what the cluster stores and sends, so that a refactoring provably changes nothing. Set `THRONG_REPIN` to accept
//! a change.

use std::path::Path;

use throng_testbed::{run_scenario, simulate, take_digest};
use throng_world::{Files, World, scenario};

fn compare(file: &str, lines: Vec<String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/virtual_time").join(file);
    if std::env::var_os("THRONG_REPIN").is_some() {
        std::fs::write(&path, lines.join("\n") + "\n").unwrap();
    }
    let pinned = std::fs::read_to_string(path).unwrap();
    let changed: Vec<_> = lines.iter().filter(|line| !pinned.lines().any(|it| it == *line)).collect();
    assert!(changed.is_empty() && pinned.lines().count() == lines.len(), "{changed:#?}");
}

#[test]
fn twenty_seeds_store_and_send_what_they_did() {
    let digest = |seed| {
        simulate(seed);
        format!("{:016x} seed {seed}", take_digest())
    };
    compare("seeds.pins", (1..=20).map(digest).collect());
}

#[test]
fn every_scenario_stores_and_sends_what_it_did() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../worlds/scenarios");
    let world = World::compile(&Files::read(&dir).unwrap()).unwrap();
    let digest = |scenario: scenario::Scenario| {
        assert!(run_scenario(&world, &scenario).unwrap().ok, "{}", scenario.name);
        format!("{:016x} {}", take_digest(), scenario.name)
    };
    compare(
        "scenarios.pins",
        scenario::read_all(&dir, Some(&world)).unwrap().into_iter().map(digest).collect(),
    );
}
