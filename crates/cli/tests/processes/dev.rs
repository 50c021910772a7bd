//! The whole cluster in one process, with no set-up.

use rustix::process::Signal;
use serde_json::Value;
use throng_world::{Files, World};

use crate::harness::{ANY_PORTS, Process, TestEnv, assert_mentions, throng, wait_for};

fn without_secret(line: &str) -> Process {
    Process::start(throng(line).env_remove("THRONG_SECRET"))
}

/// Runs the commands that the banner suggests, and returns the status once the bots have joined.
fn follow_the_banner(dev: &Process) -> Value {
    assert_mentions(&dev.wait_for_output("Throng is running the world"), &["demo"]);
    let bots = without_secret(
        &dev.wait_for_output("More bots     throng").replace("--count 100", "--count 2 --json"),
    );
    let status_line = dev.wait_for_output("Region map    throng") + " --json";
    let status = || without_secret(&status_line).exits_with(0).json();
    bots.wait_for_output("bots are connected");
    let status = wait_for("its own bots and two more", status, |status| status["clients"] == 8 + 2);
    assert_eq!(bots.stop().json()["disconnects"], 0);
    assert_eq!(status["nodes"].as_array().unwrap().len(), 2);
    assert!(status["npcs"].as_u64() > Some(0));
    dev.wait_for_output("regions awake");
    status
}

#[test]
fn bare_throng_runs_the_demo_and_stops_on_sigint() {
    let _site = TestEnv::exclusive("");
    let dev = without_secret(ANY_PORTS);
    follow_the_banner(&dev);
    dev.signal(Signal::INT);
    let log = dev.exits_with(0).log();
    assert!(!log.contains("ERROR") && !log.contains("panicked"), "{log}");
}

#[test]
fn dev_keeps_its_world_in_nats_from_one_run_to_the_next() {
    let env = TestEnv::exclusive("");
    let line = format!("dev --nats {} {ANY_PORTS}", env.nats.url());
    let run = || {
        let dev = without_secret(&line);
        let status = follow_the_banner(&dev);
        dev.stop();
        status
    };
    let (first, second) = (run(), run());
    let epoch = |status: &Value| status["placement"][0]["epoch"].as_u64().unwrap();
    assert!(epoch(&second) > epoch(&first));
    // The count may be higher, because pets and projectiles come and go.
    let from_spawners = World::compile(&Files::demo()).unwrap().rules.npc_ids().count() as u64;
    assert!(env.audit().exits_with(0).json()["npcs"].as_u64().unwrap() >= from_spawners);
}

#[test]
fn dev_stops_by_itself_when_its_duration_is_up() {
    let _site = TestEnv::new("");
    let dev = without_secret(&format!("dev --duration 2s --bots 1 --nodes 1 {ANY_PORTS}"));
    assert!(!dev.exits_with(0).log().contains("ERROR"));
}
