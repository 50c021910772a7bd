//! A cluster carries on from what an earlier release left in NATS. `docs/internals/developing.md` says how fixtures are kept.

use std::fs;
use std::path::{Path, PathBuf};

use prost::bytes::Bytes;
use rustix::process::Signal;
use throng_cluster::{Backend, Readiness, Store};
use throng_proto::game::{self, Command, Damage, Life, PlayRequest, Vector, command::Kind, outcome};

use crate::harness::{Cluster, Game, Process, TestEnv, assert_mentions, block_on, wait_for, wait_until};

const KEYS: [&str; 3] = ["state", "world.1", "world.2"];
const PLAYER: u64 = 1;

fn fixtures(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(path)
}

fn files_in(dir: &Path) -> Vec<(String, Vec<u8>)> {
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
    dir.read_dir().unwrap().map(|entry| read(entry.unwrap())).collect()
}

fn write_files(dir: &Path, files: &[(String, Vec<u8>)]) {
    fs::create_dir_all(dir).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(dir.join(name), bytes).unwrap());
}

fn fill(store: &dyn Store, version: &str) {
    for (key, value) in files_in(&fixtures(version).join("coordinator")) {
        block_on(store.put(&key, 0, value.into())).unwrap();
    }
    for (region, log) in files_in(&fixtures(version).join("logs")) {
        let (mut log, mut after) = (Bytes::from(log), 0);
        while let Ok(length) = prost::decode_length_delimiter(&mut log) {
            after = block_on(store.append(region.parse().unwrap(), after, log.split_to(length))).unwrap();
        }
    }
}

fn explain(env: &TestEnv, npc: &str) -> serde_json::Value {
    env.admin(&format!("explain --json {npc}")).exits_with(0).json()
}

#[test]
fn cluster_carries_on_from_the_store_of_version_1() {
    assert_cluster_resumes_from("v1");
}

#[test]
fn cluster_carries_on_from_the_store_of_version_2() {
    assert_cluster_resumes_from("v2");
}

fn assert_cluster_resumes_from(version: &str) {
    let env = TestEnv::new("size: 8m");
    fill(&*block_on(Backend::nats(&env.nats.url(), 1, &Readiness::default())).unwrap().store, version);
    let audit = env.audit().exits_with(0).json();
    assert_eq!([&audit["missing"], &audit["doubled"], &audit["in_handoff"]], [0, 0, 1]);

    let cluster = Cluster::start(env, &["c"]);
    let status = cluster.status();
    assert_eq!([&status["world_version"], &status["regions"], &status["instances"]], [2, 3, 1]);
    wait_for("the handoff to end", || cluster.audit().exits_with(0).json(), |it| it["in_handoff"] == 0);
    assert_eq!(explain(&cluster, "runner")["region"], 1);
    let wolf = explain(&cluster, "pack");
    assert_eq!(wolf["health"], 0.0);

    let received = Game::connect(&cluster.gateway, "game", 1.0)
        .wait_for_received("a death", |it| !it.all.deaths.is_empty());
    assert_eq!(received.all.deaths[0].id, Some(Life { npc: wolf["npc"].as_u64().unwrap(), life: 1 }));
    assert_mentions(&cluster.admin("rollback").exits_with(0).stdout(), &["version 1 is live again"]);
    cluster.audit().exits_with(0);
    assert_eq!(cluster.nodes["c"].metric("throng_regions_lost_total"), 0);
}

#[test]
#[ignore = "a tool, which writes fixtures/next"]
fn write_the_next_fixtures() {
    let (env, world) = (TestEnv::exclusive(""), files_in(&fixtures("v1/world")));
    write_files(env.world.path(), &world);
    let archetypes = env.world.path().join("archetypes.yaml");
    fs::write(&archetypes, fs::read_to_string(&archetypes).unwrap().replace("health: 80", "health: 70"))
        .unwrap();
    let coordinator = env.coordinator().ready();
    let nodes = ["a", "b"].map(|name| (name, env.node(name))).into();
    let cluster = Cluster { gateway: env.gateway().ready(), nodes, coordinator, env };
    cluster.wait_for_region_counts(&[("a", 1), ("b", 1)]);
    write_files(cluster.world.path(), &world);
    cluster.admin(&format!("push {}", cluster.world.path().display())).exits_with(0);

    let game = Game::connect(&cluster.gateway, "game", 100.0);
    let instance = game.command(1, Kind::CreateInstance("crypt".to_owned())).space;
    let [wolf, second_wolf, archer, lich, runner] = ["pack", "pack:2", "archer", "lich", "runner"]
        .map(|name| explain(&cluster, name)["npc"].as_u64().unwrap());
    let point = |x, y| Vector { x, y, z: 0.0 };
    let night = game::Fact { name: "night".to_owned(), value: Some(game::fact::Value::Flag(true)) };
    let pet = game::Spawn {
        archetype: "hound".to_owned(),
        position: Some(point(28.0, 18.0)),
        owner: PLAYER,
        ..Default::default()
    };
    game.keep_reporting(vec![Game::player(PLAYER, 25.0, 15.0)]);
    game.command(2, Kind::WriteWorldFacts(game::Facts { facts: vec![night] }));
    game.command(3, Kind::Door(game::DoorState { space: 0, name: "gate".to_owned(), open: true }));
    let requested = || explain(&cluster, "trapper").to_string();
    wait_for("an external action", requested, |it| it.contains("started light_fire"));

    // With no node to take over the east region, a group that leaves for it stays in the outbox.
    let east = cluster.status()["placement"][1]["node"].as_str().unwrap().to_owned();
    [&cluster.coordinator, &cluster.nodes[&*east]].into_iter().for_each(kill);
    game.command(4, Kind::Spawn(pet));
    let hit = |command, npc, amount| Damage { attacker: PLAYER, ..Game::damage(command, npc, amount) };
    game.apply_damage(vec![
        hit(5, wolf, 80.0),
        hit(6, second_wolf, 20.0),
        hit(7, archer, 10.0),
        hit(8, lich, 600.0),
    ]);
    let slow = game::Control { seconds: 3600.0, strength: 0.9, ..Default::default() };
    let go_to = game::Order { kind: Some(game::order::Kind::GoTo(point(80.0, 52.0))), timeout_s: 0.0 };
    let slow = Kind::Control(game::Control { kind: game::control::Kind::Slow.into(), ..slow });
    let commands = [(9, second_wolf, slow), (10, runner, Kind::Order(go_to))].map(|(command, npc, kind)| {
        Command { command, target: Some(Life { npc, life: 1 }), kind: Some(kind), ..Default::default() }
    });
    game.send(PlayRequest { commands: commands.into(), ..Default::default() });
    let outcomes =
        game.wait_for_received("every outcome", |received| received.all.outcomes.len() == 10).all.outcomes;
    assert!(outcomes.iter().all(|it| it.result() == outcome::Result::Applied), "{outcomes:?}");
    wait_for("a handoff", || cluster.audit().exits_with(0).json(), |audit| audit["in_handoff"] == 1);
    cluster.nodes.values().filter(|node| node.exit_status().is_none()).for_each(kill);

    let store = block_on(Backend::existing_nats(&cluster.nats.url())).unwrap().store;
    let value = |key: &str| (key.to_owned(), block_on(store.get(key)).unwrap().unwrap().1.into());
    let log = |region: u32| {
        let mut log = Vec::new();
        for entry in block_on(store.read(region)).unwrap() {
            prost::encode_length_delimiter(entry.record.len(), &mut log).unwrap();
            log.extend(entry.record);
        }
        (region.to_string(), log)
    };
    write_files(&fixtures("next/world"), &world);
    write_files(&fixtures("next/coordinator"), &KEYS.map(value));
    write_files(&fixtures("next/logs"), &[0, 1, instance].map(log));
}

fn kill(process: &Process) {
    process.signal(Signal::KILL);
    wait_until("it to die", || process.exit_status().is_some());
}
