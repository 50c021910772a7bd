//! A cluster starts on a stored world in whose map this release finds walls that an earlier release missed.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;
use throng_cluster::{Backend, Readiness};
use throng_proto::coordinator::{StoredState, StoredWorld, StoredWorldPart};
use throng_world::Files;

use crate::harness::{Cluster, TestEnv, assert_mentions, block_on};

/// The spawner and a waypoint are under a large tile, but not on the cell that the tile is painted on.
const WORLD: &str = "map: house.tmx
cell: 10m
archetypes: { rat: { always_awake: true } }
routes: { round: { waypoints: [[5, 5], [35, 35]] } }
spawners: [{ archetype: rat, area: [35, 35] }, { archetype: rat, route: round }]";
const MAP: &str = include_str!("../../../../fixtures/tiled/large-tile.tmx");

fn env() -> TestEnv {
    let env = TestEnv::new(WORLD);
    fs::write(env.world.path().join("house.tmx"), MAP).unwrap();
    env
}

/// Stores the site's world as the first version of the store's format has it.
fn store_world(env: &TestEnv) {
    let files = throng_coordinator::encode_files(&Files::read(env.world.path()).unwrap()).files;
    let body = StoredWorld { files, version: 1, previous: 0 }.encode_to_vec();
    let part = StoredWorldPart { version: 1, stamp: 1, parts: 1, body };
    let origin_unix_us = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64;
    let state = StoredState { version: 1, origin_unix_us, world_version: 1, ..Default::default() };
    let store = block_on(Backend::nats(&env.nats.url(), 1, &Readiness::default())).unwrap().store;
    for (key, value) in [("world.1", part.encode_to_vec()), ("state", state.encode_to_vec())] {
        block_on(store.put(key, 0, value.into())).unwrap();
    }
}

#[test]
fn cluster_starts_though_a_stored_spawner_is_now_in_a_wall() {
    let env = env();
    store_world(&env);
    let cluster = Cluster::start(env, &["a"]);
    assert_mentions(&cluster.coordinator.log(), &["this spawner is in a wall", "`round` cannot be walked"]);
    cluster.assert_each_npc_is_stored_once(2);

    let cleared = format!("{WORLD}\nclear: [{{ from: [0, 30], to: [40, 40] }}]");
    fs::write(cluster.world.path().join("world.yaml"), cleared).unwrap();
    cluster.admin(&format!("push {}", cluster.world.path().display())).exits_with(0);
    assert_mentions(&cluster.admin("rollback").exits_with(0).stdout(), &["version 1 is live again"]);
}

#[test]
fn a_new_cluster_refuses_a_spawner_in_a_wall() {
    let env = env();
    env.coordinator().fails_saying(&["this spawner is in a wall"]);
}
