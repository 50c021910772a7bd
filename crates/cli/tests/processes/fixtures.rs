//! A cluster carries on from what an earlier release left in NATS. `docs/internals/developing.md` says how fixtures are kept.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use prost::bytes::Bytes;
use rustix::process::Signal;
use throng_cluster::{Backend, Readiness, Store};
use throng_proto::game::{self, Command, Damage, Life, PlayRequest, Vector, command::Kind, outcome};
use throng_world::{Files, World};

use crate::harness::{
    Cluster, Game, Process, Received, SECRET, TestEnv, assert_mentions, block_on, wait_for, wait_until,
};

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

/// An environment with the store of one fixture, and the world's directory of the same or another fixture.
fn restored(version: &str, world_version: &str) -> TestEnv {
    let env = TestEnv::new("");
    fill(&*block_on(Backend::nats(&env.nats.url(), 1, &Readiness::default())).unwrap().store, version);
    write_files(env.world.path(), &files_in(&fixtures(world_version).join("world")));
    env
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
    let env = restored(version, "v1");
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

/// Fills the store from a fixture, and migrates it to the fixture's world with `from` replaced by `to`.
fn migrated(version: &str, from: &str, to: &str) -> TestEnv {
    let env = restored(version, version);
    let root = env.world.path().join("world.yaml");
    fs::write(&root, fs::read_to_string(&root).unwrap().replace(from, to)).unwrap();
    let counts = || ["npcs", "dead"].map(|key| env.audit().exits_with(0).json()[key].clone());
    let before = counts();
    env.coordinator().fails_saying(&["throng migrate"]);
    env.migrate("").exits_with(0);
    assert_eq!(counts(), before);
    env
}

/// The ids of the rats that are dead in `v1-grid`, in order.
fn dead_rats() -> Vec<u64> {
    let world = World::compile(&Files::read(&fixtures("v1-grid/world")).unwrap()).unwrap();
    world.rules.npc_ids().step_by(2).map(|id| id.0).collect()
}

#[test]
fn store_of_version_1_migrates_from_a_4_by_4_grid_to_8_by_8_with_every_death_kept() {
    let cluster =
        Cluster::start(migrated("v1-grid", "columns: 4, rows: 4", "columns: 8, rows: 8"), &["a", "b"]);
    let status = cluster.status();
    assert_eq!([&status["world_version"], &status["regions"], &status["npcs"]], [2, 64, 64]);
    let died = |received: &Received| BTreeSet::from_iter(received.all.deaths.iter().map(|death| death.key()));
    let received = Game::connect(&cluster.gateway, "game", 0.0)
        .wait_for_received("every death", |it| died(it).len() >= 32);
    assert_eq!(died(&received), dead_rats().into_iter().map(|npc| (npc, 1)).collect());
    cluster.assert_each_npc_is_stored_once(64);
    assert_eq!(cluster.count_dead(), 32);
}

#[test]
fn store_of_version_1_migrates_to_another_tick_rate() {
    let cluster = Cluster::start(migrated("v1", "view: 120m", "view: 100m\ntick_rate: 5Hz"), &["c"]);
    let status = cluster.status();
    assert_eq!([&status["world_version"], &status["regions"], &status["instances"]], [3, 3, 1]);
    assert_eq!(
        (&explain(&cluster, "runner")["region"], &explain(&cluster, "pack")["health"]),
        (&1.into(), &0.0.into())
    );
    let game = Game::connect(&cluster.gateway, "game", 1.0);
    game.wait_for_received("a death", |it| !it.all.deaths.is_empty());
    assert_eq!(game.welcome.tick_hz, 5);
    cluster.audit().exits_with(0);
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

    write_files(&fixtures("next/world"), &world);
    save_store(&cluster, "next", &KEYS, [0, 1, instance]);
}

#[test]
#[ignore = "a tool, which writes fixtures/v1-grid with the program that OLD_THRONG names"]
fn write_the_grid_fixture() {
    let (env, world) = (TestEnv::exclusive(""), fixtures("v1-grid/world"));
    let (nats, grpc) = (env.nats.url(), &env.coordinator_port);
    let old = |line: String| {
        let mut command = std::process::Command::new(std::env::var("OLD_THRONG").unwrap());
        let line = format!("{line} --nats {nats} --http 127.0.0.1:0");
        Process::start(command.args(line.split(' ')).env("THRONG_SECRET", SECRET)).ready()
    };
    let services = [
        old(format!("coordinator --grpc {grpc} --world {}", world.display())),
        old(format!("node --name a --coordinator http://{grpc}")),
        old(format!("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0 --coordinator http://{grpc}")),
    ];
    let game = Game::connect(&services[2], "game", 0.0);
    game.apply_damage(
        (1..).zip(dead_rats()).map(|(command, npc)| Game::damage(command, npc, 10.0)).collect(),
    );
    services.iter().for_each(kill);
    save_store(&env, "v1-grid", &KEYS[..2], 0..16);
}

fn save_store(env: &TestEnv, version: &str, keys: &[&str], regions: impl IntoIterator<Item = u32>) {
    let store = block_on(Backend::existing_nats(&env.nats.url())).unwrap().store;
    let value = |&key: &&str| (key.to_owned(), block_on(store.get(key)).unwrap().unwrap().1.into());
    let log = |region: u32| {
        let mut log = Vec::new();
        for entry in block_on(store.read(region)).unwrap() {
            prost::encode_length_delimiter(entry.record.len(), &mut log).unwrap();
            log.extend(entry.record);
        }
        (region.to_string(), log)
    };
    write_files(&fixtures(version).join("coordinator"), &Vec::from_iter(keys.iter().map(value)));
    write_files(&fixtures(version).join("logs"), &Vec::from_iter(regions.into_iter().map(log)));
}

fn kill(process: &Process) {
    process.signal(Signal::KILL);
    wait_until("it to die", || process.exit_status().is_some());
}
