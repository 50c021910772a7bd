//! A studio changes its spawners and maps on a running cluster, by `push` and by `--world`.

use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Cluster, TestEnv, assert_mentions, wait_for};

const BASE: &str = "size: 160m
regions: { columns: 4, rows: 4 }
archetypes: { rat: { health: 40, attack: { damage: 1 } }, sheep: { sight: 0m, health: 1 } }
";
const CAVE: &str = "maps: { cave: { size: 60m, spawners: [{ archetype: rat, groups: 50 }] } }\n";

/// A world with 100 rats, and a spawner of `size` sheep for each of `numbers`. The dead stay dead, so that their
/// count shows that bots are playing.
fn flocks(numbers: std::ops::Range<u32>, size: u32) -> String {
    let flock = |number| {
        format!("  - {{ name: flock{number}, archetype: sheep, size: {size}, spread: 2m, respawn: 1h }}\n")
    };
    format!(
        "{BASE}spawners:\n  - {{ archetype: rat, groups: 100, respawn: 1h }}\n{}",
        numbers.map(flock).collect::<String>()
    )
}

fn save(env: &TestEnv, text: &str) -> String {
    std::fs::write(env.world.path().join("world.yaml"), text).unwrap();
    env.world.path().display().to_string()
}

/// Waits until the regions have created every added NPC. The audit must be exact all the while.
fn wait_for_npcs(env: &TestEnv, npcs: u64) {
    let audit = || {
        let audit = env.audit().exits_with(0).json();
        assert_eq!([&audit["npcs"], &audit["missing"], &audit["doubled"]], [npcs, 0, 0]);
        audit
    };
    wait_for("the added NPCs to exist", audit, |audit| audit["arriving"] == 0);
}

#[test]
fn push_and_rollback_of_a_thousand_spawners_and_a_map_lose_nothing_while_nodes_die_and_bots_play() {
    let mut cluster = Cluster::start(TestEnv::exclusive(&flocks(0..1000, 1)), &["a", "b", "c"]);
    let bots = cluster.bots(12);
    cluster.wait_for_kills();
    let dir = save(&cluster, &(flocks(1000..2000, 2) + CAVE));
    let planned = cluster.admin(&format!("push {dir} --dry-run --json")).exits_with(0).json();
    assert_eq!([&planned["npcs_added"], &planned["npcs_removed"], &planned["version"]], [2050, 1000, 1]);
    assert_eq!(planned["changes"].as_array().unwrap().len(), 2002);
    wait_for_npcs(&cluster, 1100);

    let push = cluster.admin(&format!("push {dir} --json"));
    cluster.nodes.remove("a").unwrap().signal(Signal::KILL);
    assert_eq!(push.exits_with(0).json()["changes"], planned["changes"]);
    wait_for_npcs(&cluster, 2150);
    cluster.wait_for_kills();

    // This node dies just after it has switched, when its regions have the most left to store.
    let rollback = cluster.admin("rollback");
    let doomed = cluster.nodes.remove("b").unwrap();
    wait_for("the switch", || doomed.log().matches("changing worlds").count(), |&count| count == 2);
    doomed.signal(Signal::KILL);
    assert_mentions(
        &rollback.exits_with(0).stdout(),
        &["map `cave`: removed (50 NPCs)", "1,000 NPCs added, 2,050 removed"],
    );
    wait_for_npcs(&cluster, 1100);
    cluster.wait_for_kills();
    bots.assert_none_was_disconnected();
    wait_for("the last fights to end", || cluster.status(), |status| status["npcs"] == 1100);
}

fn restart_coordinator(cluster: &mut Cluster) {
    cluster.coordinator.stop();
    cluster.coordinator = cluster.env.coordinator();
}

#[test]
fn world_flag_is_applied_if_it_has_changed_and_otherwise_a_later_push_stands() {
    let mut cluster = Cluster::start(TestEnv::new(&flocks(0..1, 1)), &["a"]);
    let has = |version: u64, npcs: u64| {
        move |status: &Value| status["world_version"] == version && status["npcs"] == npcs
    };
    save(&cluster, &flocks(0..2, 1));
    restart_coordinator(&mut cluster);
    cluster.coordinator.wait_for_output("--world is live");
    wait_for("the new flock", || cluster.status(), has(2, 102));

    let elsewhere = tempfile::tempdir().unwrap();
    std::fs::write(elsewhere.path().join("world.yaml"), flocks(0..3, 1)).unwrap();
    cluster.admin(&format!("push {}", elsewhere.path().display())).exits_with(0);
    restart_coordinator(&mut cluster);
    cluster.coordinator.wait_for_output("coordinating");
    assert!(!cluster.coordinator.log().contains("--world has changed"));
    wait_for("the pushed flock", || cluster.status(), has(3, 103));

    save(&cluster, &flocks(0..3, 1).replace("columns: 4", "columns: 8"));
    restart_coordinator(&mut cluster);
    cluster.coordinator.fails_saying(&["--world has changed", "region grid", "throng migrate"]);
}

#[test]
fn push_needs_no_node_in_a_cluster_that_has_never_run() {
    let env = TestEnv::new(&flocks(0..5, 1));
    let _coordinator = env.coordinator().ready();
    let dir = save(&env, &flocks(3..9, 2));
    let push = env.admin(&format!("push {dir}"));
    wait_for("the push to be active", || env.status(), |status| status["world_version"] == 2);
    let _node = env.node("a");
    push.exits_with(0);
    env.wait_for_balance(&["a"]);
    wait_for_npcs(&env, 112);
}
