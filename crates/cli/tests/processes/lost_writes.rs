//! A real NATS loses or damages what it has acknowledged.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use rustix::process::Signal;
use tempfile::TempDir;
use throng_cluster::{Backend, Store};

use crate::harness::{
    Cluster, Game, Process, TestEnv, assert_mentions, block_on, start, throng, wait_for, wait_until,
};

const RATS: &str = "size: 100m
regions: { columns: 1, rows: 1 }
archetypes: { rat: { sight: none, wander: 0m, corpse: 1h } }
spawners: [{ archetype: rat, groups: 120, respawn: 1h }]";

fn store(env: &TestEnv) -> Arc<dyn Store> {
    block_on(Backend::existing_nats(&env.nats.url())).unwrap().store
}

fn origin(env: &TestEnv) -> u64 {
    block_on(throng_coordinator::stored_cluster(&*store(env))).unwrap().0.origin_unix_us
}

/// Kills 100 rats in ten appends, and waits until the coordinator has stored how far the log has reached.
fn kill_rats(cluster: &Cluster) {
    let game = Game::observer(&cluster.gateway, "butcher");
    let rats = Vec::from_iter(
        game.wait_for_received("every rat", |received| received.npcs.len() == 120).npcs.into_keys(),
    );
    for ten in rats[..100].chunks(10) {
        game.apply_damage(ten.iter().map(|&rat| Game::damage(rat, rat, 1000.0)).collect());
    }
    let store = store(cluster);
    let last = block_on(store.read(0)).unwrap().pop().unwrap();
    let index = <throng_proto::log::Record as prost::Message>::decode(last.record).unwrap().index;
    let state = || block_on(throng_coordinator::stored_cluster(&*store)).unwrap().0;
    wait_until("the high-water mark to be stored", || {
        state().regions[0].high_water_mark.unwrap().index >= index
    });
}

fn copy_dir(from: &Path, to: &Path) {
    fs::remove_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

fn block_file(env: &TestEnv, stream: &str) -> PathBuf {
    env.nats.data_dir().join(format!("jetstream/$G/streams/{stream}/msgs/1.blk"))
}

/// Flips a bit in the middle of the last copy of `bytes` in the file.
fn flip_bit(file: &Path, bytes: &[u8]) {
    let mut contents = fs::read(file).unwrap();
    let at = contents.windows(bytes.len()).rposition(|window| window == bytes).unwrap();
    contents[at + bytes.len() / 2] ^= 1;
    fs::write(file, contents).unwrap();
}

/// Kills every service. NATS runs on.
fn kill_services(cluster: Cluster) -> TestEnv {
    for service in [&cluster.coordinator, &cluster.gateway].into_iter().chain(cluster.nodes.values()) {
        service.signal(Signal::KILL);
        wait_until("it to die", || service.exit_status().is_some());
    }
    cluster.env
}

fn wait_for_clean_audit(env: &TestEnv) -> serde_json::Value {
    let audit = || {
        let audit = env.audit();
        wait_until("the audit to end", || audit.exit_status().is_some());
        audit.exit_status().unwrap().success().then(|| audit.json())
    };
    wait_for("the audit to pass", audit, Option::is_some).unwrap()
}

/// Restarts NATS on `files`, and asserts that the running services restore everything that those files lack.
#[track_caller]
fn assert_repaired_from(mut cluster: Cluster, files: &Path) {
    let world = cluster.world.path().join("world.yaml");
    fs::write(&world, RATS.replace("sight: none", "sight: none, health: 90")).unwrap();
    cluster.admin(&format!("push {}", cluster.world.path().display())).exits_with(0);
    kill_rats(&cluster);
    let before = origin(&cluster);
    cluster.env.nats.stop();
    copy_dir(files, &cluster.nats.data_dir());
    cluster.env.nats.restart();

    let node = &cluster.nodes["a"];
    wait_for("the node's alarm", || node.metric("throng_log_repairs_total"), |&repairs| repairs > 0);
    let repairs = || cluster.coordinator.metric("throng_coordinator_repairs_total");
    wait_for("the coordinator's alarm", repairs, |&repairs| repairs > 0);
    wait_for("every death", || wait_for_clean_audit(&cluster), |audit| audit["dead"] == 100);
    assert_eq!((node.metric("throng_regions_lost_total"), origin(&cluster)), (0, before));

    let cluster = Cluster::start(kill_services(cluster), &["b"]);
    assert_eq!(cluster.status()["world_version"], 2);
    assert_eq!(cluster.count_dead(), 100);
}

#[test]
fn nats_that_restarts_on_an_earlier_copy_of_its_files_is_repaired_from_memory() {
    let (mut cluster, copy) = (Cluster::start(TestEnv::new(RATS), &["a"]), TempDir::new().unwrap());
    cluster.env.nats.stop();
    copy_dir(&cluster.nats.data_dir(), copy.path());
    cluster.env.nats.restart();
    cluster.coordinator.wait_for_output(r#"reconnected to NATS connection="store""#);
    assert_repaired_from(cluster, copy.path());
}

#[test]
fn nats_that_restarts_empty_is_filled_from_memory_and_never_seeded_afresh() {
    assert_repaired_from(Cluster::start(TestEnv::new(RATS), &["a"]), TempDir::new().unwrap().path());
}

/// Starts the services on a damaged log. All must agree that it is damaged, and `recover` must bring it back.
#[track_caller]
fn assert_damaged_until_recovered(env: &TestEnv) -> [Process; 2] {
    let (coordinator, node) = (env.coordinator().ready(), env.node("b"));
    wait_for("status to show it", || env.status(), |status| status["regions_damaged"] == 1);
    assert_mentions(&env.admin("status").exits_with(0).stdout(), &["Regions with damaged logs: 0"]);
    wait_for(
        "/readyz to show it",
        || node.get("/readyz"),
        |(code, why)| *code == 503 && why.contains("recover 0"),
    );
    assert_eq!(node.metric(r#"throng_regions{state="damaged"}"#), 1);
    env.audit().fails_saying(&["region 0"]);

    let mut recover = throng(&format!("recover 0 --nats {} --backup copy.jsonl", env.nats.url()));
    assert_mentions(
        &Process::start(recover.current_dir(env.world.path())).exits_with(0).stdout(),
        &["is lost"],
    );
    env.wait_for_region_counts(&[("b", 1)]);
    env.assert_each_npc_is_stored_once(120);
    [coordinator, node.ready()]
}

#[test]
fn bit_flipped_in_a_block_file_while_everything_is_down_is_damage() {
    let cluster = Cluster::start(TestEnv::new(RATS), &["a"]);
    kill_rats(&cluster);
    let mut env = kill_services(cluster);
    let log = block_on(store(&env).read(0)).unwrap();
    env.nats.stop();
    flip_bit(&block_file(&env, "THRONG_LOGS"), &log[log.len() / 2].record);
    env.nats.restart();
    assert_damaged_until_recovered(&env);
}

#[test]
fn bit_flipped_in_the_last_record_of_a_nats_that_stopped_cleanly_is_damage() {
    let cluster = Cluster::start(TestEnv::new(RATS), &["a"]);
    kill_rats(&cluster);
    let mut env = kill_services(cluster);
    let last = block_on(store(&env).read(0)).unwrap().pop().unwrap();
    env.nats.shut_down();
    flip_bit(&block_file(&env, "THRONG_LOGS"), &last.record);
    env.nats.restart();
    assert_damaged_until_recovered(&env);
    assert!(env.count_dead() >= 90);
}

#[test]
fn lost_state_is_never_replaced_by_a_new_world_and_can_be_rebuilt_from_the_logs() {
    let cluster = Cluster::start(TestEnv::new(RATS), &["a"]);
    kill_rats(&cluster);
    let before = origin(&cluster);
    let (nats, world) = (cluster.nats.url(), cluster.world.path().display().to_string());
    let recover_state = || start(&format!("recover-state {world} --nats {nats}"));
    recover_state().fails_saying(&["a coordinator is running"]);
    let mut env = kill_services(cluster);
    recover_state().fails_saying(&["nothing to recover"]);
    env.nats.stop();
    fs::remove_dir_all(env.nats.data_dir().join("jetstream/$G/streams/KV_throng")).unwrap();
    env.nats.restart();

    env.coordinator().fails_saying(&["state is gone", "recover-state"]);
    recover_state().exits_with(0);
    assert_eq!(origin(&env), before, "game servers tell deaths by the cluster's id");
    let cluster = Cluster::start(env, &["b"]);
    cluster.assert_each_npc_is_stored_once(120);
    assert_eq!(cluster.count_dead(), 100);
}

#[test]
fn coordinator_that_restarts_on_an_empty_nats_seeds_nothing_while_nodes_hold_the_world() {
    let mut cluster = Cluster::start(TestEnv::new(RATS), &["a"]);
    kill_rats(&cluster);
    cluster.coordinator.signal(Signal::KILL);
    cluster.env.nats.stop();
    fs::remove_dir_all(cluster.nats.data_dir()).unwrap();
    let coordinator = cluster.env.coordinator();
    coordinator.wait_for_output("waiting for NATS");
    let node = &cluster.nodes["a"];
    cluster.env.nats.restart();
    coordinator.fails_saying(&["state is gone", "recover-state"]);

    wait_until("the node to store its log", || {
        block_on(store(&cluster).read(0)).is_ok_and(|log| !log.is_empty())
    });
    start(&format!("recover-state {} --nats {}", cluster.world.path().display(), cluster.nats.url()))
        .exits_with(0);
    let _coordinator = cluster.env.coordinator().ready();
    cluster.wait_for_region_counts(&[("a", 1)]);
    assert_eq!((cluster.count_dead(), node.metric("throng_regions_lost_total")), (100, 0));
}

#[test]
fn status_and_readiness_of_the_coordinator_show_that_nats_is_down() {
    let mut cluster = Cluster::start(TestEnv::new(RATS), &["a"]);
    assert!(cluster.status()["store_error"].is_null());
    cluster.env.nats.stop();
    let is_shown = |status: &serde_json::Value| {
        status["store_error"].is_string() && status["nodes"][0]["cut_off"] == true
    };
    wait_for("status to show it", || cluster.status(), is_shown);
    assert_mentions(&cluster.admin("status").exits_with(0).stdout(), &["NATS is failing", "no NATS"]);
    assert_eq!(cluster.coordinator.get("/readyz").0, 503);

    cluster.env.nats.restart();
    wait_for("it to pass", || cluster.status(), |status| status["store_error"].is_null());
    assert_eq!(cluster.coordinator.get("/readyz").0, 200);
}
