//! A damaged log on a real NATS: it stops one region, and `throng recover` brings that back.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use throng_cluster::{Backend, Entry};

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{
    Cluster, Game, Process, TestEnv, assert_mentions, block_on, sheep_states, throng, wait_for,
};

const DAMAGED: &str = r#"throng_regions{state="damaged"}"#;

fn log(env: &TestEnv) -> Vec<Entry> {
    block_on(async { Backend::existing_nats(&env.nats.url()).await.unwrap().store.read(5).await.unwrap() })
}

/// Publishes a junk record as `nats pub` would, with none of Throng's headers. Returns once JetStream has stored it.
fn publish_junk(env: &TestEnv) {
    let mut nats = TcpStream::connect(env.nats.url().trim_start_matches("nats://")).unwrap();
    nats.write_all(b"CONNECT {}\r\nSUB stored 1\r\nPUB throng.log.5 stored 4\r\n\xffoop\r\n").unwrap();
    assert!(BufReader::new(nats).lines().any(|line| line.unwrap().contains("THRONG_LOGS")));
}

fn recover(env: &TestEnv, flags: &str) -> Process {
    Process::start(
        throng(&format!("recover 5 --nats {} {flags}", env.nats.url())).current_dir(env.world.path()),
    )
}

#[test]
fn damaged_log_stops_one_region_overwrites_nothing_and_is_recovered_while_the_rest_run() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let game = Game::observer(&cluster.gateway, "butcher");
    let doomed = (1..).zip(sheep_states(&cluster).into_keys().step_by(2));
    game.apply_damage(doomed.map(|(command, sheep)| Game::damage(command, sheep, 2e6)).collect());
    let living = |env: &TestEnv| {
        sheep_states(env).into_iter().map(|(sheep, (_, lives))| (sheep, lives)).collect::<Vec<_>>()
    };
    let before = living(&cluster);
    recover(&cluster, "--dry-run").fails_saying(&["region 5 is sound"]);

    // Stop the owner, or it would repair the log.
    cluster.nodes["a"].stop();
    publish_junk(&cluster);
    let node = cluster.node("a");
    wait_for("the alert's metric", || node.metric(DAMAGED), |&damaged| damaged == 1);
    assert_mentions(
        &node.wait_for_output("its log cannot be replayed"),
        &["cannot be decoded", "throng recover", "5"],
    );
    cluster.audit().fails_saying(&["region 5", "cannot be decoded"]);
    wait_for("one region to be down", || cluster.status(), |status| status["regions_unowned"] == 1);
    let damaged = log(&cluster);
    assert_eq!(damaged.last().unwrap().record, b"\xffoop"[..]);

    assert_mentions(
        &recover(&cluster, "--dry-run").exits_with(0).stdout(),
        &["is lost", "Nothing was changed"],
    );
    recover(&cluster, "").exits_with(2);
    recover(&cluster, "--backup world.yaml").fails_saying(&["nothing was changed", "world.yaml"]);
    assert_eq!(log(&cluster), damaged);

    recover(&cluster, "--backup copy.jsonl").exits_with(0);
    let copy = std::fs::read_to_string(cluster.world.path().join("copy.jsonl")).unwrap();
    let copied = copy.lines().map(|line| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        let record = STANDARD.decode(line["record"].as_str().unwrap()).unwrap().into();
        Entry { log: 5, sequence: line["sequence"].as_u64().unwrap(), record }
    });
    assert_eq!(copied.collect::<Vec<_>>(), damaged);
    cluster.wait_for_region_counts(&[("a", 16)]);
    wait_for("the alert to end", || node.metric(DAMAGED), |&damaged| damaged == 0);
    cluster.assert_each_npc_is_stored_once(SHEEP);
    assert_eq!(living(&cluster), before);
}
