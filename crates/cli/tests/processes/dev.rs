//! The whole cluster in one process, with no set-up.

use rustix::process::Signal;
use serde_json::Value;
use throng_world::{Files, World};

use crate::harness::{ANY_PORTS, Process, Site, assert_mentions, throng, wait_for};

fn without_secret(line: &str) -> Process {
    Process::start(throng(line).env_remove("THRONG_SECRET"))
}

/// Does as the banner suggests, and gives the status once the bots are in.
fn follow_the_banner(dev: &Process) -> Value {
    assert_mentions(&dev.says("Throng is running the world"), &["demo"]);
    let bots = without_secret(&dev.says("More bots     throng").replace("--count 100", "--count 2 --json"));
    let status_line = dev.says("Region map    throng") + " --json";
    let status = || without_secret(&status_line).exits_with(0).json();
    bots.says("bots are connected");
    let status = wait_for("its own bots and two more", status, |status| status["clients"] == 8 + 2);
    assert_eq!(bots.stop().json()["disconnects"], 0);
    assert_eq!(status["nodes"].as_array().unwrap().len(), 2);
    assert!(status["npcs"].as_u64() > Some(0));
    dev.says("regions awake");
    status
}

#[test]
fn bare_throng_runs_the_demo_and_stops_on_sigint() {
    let _site = Site::exclusive("");
    let dev = without_secret(ANY_PORTS);
    follow_the_banner(&dev);
    dev.signal(Signal::INT);
    let log = dev.exits_with(0).log();
    assert!(!log.contains("ERROR") && !log.contains("panicked"), "{log}");
}

#[test]
fn dev_keeps_its_world_in_nats_from_one_run_to_the_next() {
    let site = Site::exclusive("");
    let line = format!("dev --nats {} {ANY_PORTS}", site.nats.url());
    let run = || {
        let dev = without_secret(&line);
        let status = follow_the_banner(&dev);
        dev.stop();
        status
    };
    let (first, second) = (run(), run());
    let epoch = |status: &Value| status["placement"][0]["epoch"].as_u64().unwrap();
    assert!(epoch(&second) > epoch(&first));
    // Pets and projectiles come and go besides.
    let from_spawners = World::compile(&Files::demo()).unwrap().rules.npc_ids().count() as u64;
    assert!(site.audit().exits_with(0).json()["npcs"].as_u64().unwrap() >= from_spawners);
}

#[test]
fn dev_stops_by_itself_when_its_duration_is_up() {
    let _site = Site::new("");
    let dev = without_secret(&format!("dev --duration 2s --bots 1 --nodes 1 {ANY_PORTS}"));
    assert!(!dev.exits_with(0).log().contains("ERROR"));
}
