//! A designer changes and inspects a running cluster.

use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Cluster, Game, Process, Received, TestEnv, assert_mentions, start, throng, wait_for};

/// Small and crowded, so that bots are always fighting.
const PIT: &str = "
size: 160m
regions: { columns: 4, rows: 4 }
archetypes:
  rat: { health: 40, attack: { damage: 1 } }
  statue: { health: 100000, sight: 0m, wander: 0m, walk: 0m/s, run: 0m/s }
spawners:
  - { archetype: rat, groups: 60, size: 3, spread: 6m, respawn: 5s }
  - { archetype: statue, area: [1, 1] }
";

fn with_dancing_statue() -> String {
    let brain = "health: 200000, tree: { selector: [{ when: health > 99%, do: stand }, { do: stand, plays: dance }] }";
    PIT.replace("health: 100000", brain)
}

fn save(dir: &Path, text: &str) {
    std::fs::write(dir.join("world.yaml"), text).unwrap();
}

fn push(env: &TestEnv, text: &str) -> Process {
    save(env.world.path(), text);
    env.admin(&format!("push {}", env.world.path().display()))
}

fn explain(env: &TestEnv, npc: &str) -> Value {
    env.admin(&format!("explain --json {npc}")).exits_with(0).json()
}

#[test]
fn push_changes_living_npcs_while_bots_fight_and_rollback_restores_them() {
    let mut cluster = Cluster::start(TestEnv::exclusive(PIT), &["a", "b"]);
    let (bots, game) = (cluster.bots(12), Game::observer(&cluster.gateway, "sculptor"));
    wait_for("a kill", || cluster.audit().exits_with(0).json(), |audit| audit["dead"] != 0);
    let statue = explain(&cluster, "statue")["npc"].as_u64().unwrap();
    game.apply_damage(vec![Game::damage(1, statue, 25_000.0)]);
    let is_three_quarters = |health: f32| (0.7..=0.75).contains(&health);

    assert_mentions(&push(&cluster, &with_dancing_statue()).exits_with(0).stdout(), &["Version 2 is live"]);
    let dances = |received: &Received| received.npcs.get(&statue).is_some_and(|npc| npc.action == "dance");
    let dancer = game.wait_for_received("the statue to dance", dances).npcs[&statue].clone();
    assert!(dancer.life == 1 && is_three_quarters(dancer.health), "{dancer:?}");
    let report = cluster.admin("explain statue").exits_with(0).stdout();
    assert_mentions(&report, &["node: ", "tier: ", "running ", "rejected ", "health > 99% (is 7"]);
    assert_mentions(&push(&cluster, &with_dancing_statue()).exits_with(0).stdout(), &["live already"]);

    // The pushed version and the version that it replaced both survive a coordinator restart.
    cluster.coordinator.signal(Signal::KILL);
    wait_for("the coordinator to die", || cluster.coordinator.exit_status(), Option::is_some);
    cluster.coordinator = cluster.env.coordinator().ready();
    assert_eq!(cluster.wait_for_balance(&["a", "b"])["world_version"], 2);

    assert_mentions(&cluster.admin("rollback").exits_with(0).stdout(), &["version 1 is live again"]);
    game.wait_for_received("the statue to stop", |received| {
        received.npcs.contains_key(&statue) && !dances(received)
    });
    let restored = explain(&cluster, &statue.to_string());
    assert!(
        restored["life"] == 1 && is_three_quarters(restored["health"].as_f64().unwrap() as f32),
        "{restored}"
    );
    assert_eq!(restored["layers"][0]["running"], Value::Array(Vec::new()));
    cluster.admin("rollback").fails_saying(&["nothing to undo"]);

    cluster.assert_each_npc_is_stored_once(181);
    assert!(cluster.nodes.values().all(|node| node.metric("throng_regions_lost_total") == 0));
    bots.assert_none_was_disconnected();
}

#[test]
fn push_that_is_broken_or_cannot_be_live_is_refused_with_the_reason() {
    let cluster = Cluster::start(TestEnv::new(PIT), &["a"]);
    push(&cluster, &PIT.replace("columns: 4", "columns: 2"))
        .fails_saying(&["cannot be done live", "region grid"]);
    push(&cluster, &PIT.replace("health: 40", "helth: 40")).fails_saying(&["world.yaml:5", "did you mean"]);
    cluster.admin("explain dragon").fails_saying(&["dragon", "names no spawner or archetype"]);
    assert_eq!(cluster.status()["world_version"], 1);
}

#[test]
fn dev_reloads_on_save_and_runs_on_after_a_bad_one() {
    let env = TestEnv::new(PIT);
    let line = "dev --bots 1 --http 127.0.0.1:0 --udp 127.0.0.1:0 --grpc 127.0.0.1:0 --world";
    let dev = Process::start(throng(line).arg(env.world.path()));
    let explain = dev.wait_for_output("Region map    throng").replace("status", "explain --json statue");
    save(env.world.path(), &PIT.replace("health: 40", "health: lots"));
    dev.wait_for_output("was not reloaded");
    save(env.world.path(), &with_dancing_statue());
    dev.wait_for_output("Reloaded the world, as version 2");
    assert_ne!(start(&explain).exits_with(0).json()["layers"][0]["running"], Value::Array(Vec::new()));
    dev.stop();
}
