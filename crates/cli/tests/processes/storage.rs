//! JetStream loses its leader, or runs out of room, while bots fight.

use std::collections::BTreeSet;

use async_nats::jetstream::{self, Context, stream};
use throng_cluster::test_server::NatsServer;
use throng_proto::game::{PlayRequest, outcome};

use crate::harness::worlds::{WARREN, WARREN_NPCS};
use crate::harness::{Cluster, Game, Received, TestEnv, assert_mentions, block_on, wait_for};

fn jetstream(env: &TestEnv) -> Context {
    block_on(async { jetstream::new(async_nats::connect(env.nats.url()).await.unwrap()) })
}

fn wait_for_handoffs(cluster: &Cluster) {
    for node in cluster.nodes.values() {
        let finished = || node.metric("throng_handoff_seconds_count");
        let before = finished();
        wait_for("handoffs to finish", finished, |&count| count >= before + 2);
    }
}

#[test]
fn loss_of_the_leader_of_three_nats_servers_moves_no_region_and_loses_no_death() {
    let mut env = TestEnv::new(WARREN);
    let [first, second, third] = NatsServer::start_cluster();
    (env.nats, env.nats_peers) = (first, vec![second, third]);
    let mut cluster = Cluster::start(env, &["a", "b"]);
    let bots = cluster.bots(8);
    cluster.wait_for_kills();
    let failovers = r#"throng_region_moves_total{reason="failover"}"#;
    let (dead, moved) = (cluster.count_dead(), cluster.coordinator.metric(failovers));

    let logs = block_on(jetstream(&cluster).get_stream("THRONG_LOGS")).unwrap();
    let replicas = logs.cached_info().cluster.clone().unwrap();
    assert_eq!(replicas.replicas.len(), 2);
    match &*replicas.leader.unwrap() {
        "first" => cluster.env.nats.stop(),
        "second" => cluster.env.nats_peers[0].stop(),
        _ => cluster.env.nats_peers[1].stop(),
    }
    assert!(cluster.count_dead() >= dead);
    cluster.wait_for_kills();
    wait_for_handoffs(&cluster);
    assert_eq!(cluster.coordinator.metric(failovers), moved);
    assert!(cluster.nodes.values().all(|node| node.metric("throng_regions_lost_total") == 0));
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
    bots.assert_none_was_disconnected();
}

#[test]
fn full_store_stalls_commits_says_so_and_loses_nothing() {
    let mut env = TestEnv::new(WARREN);
    env.nats = NatsServer::start_with("jetstream { store_dir: data, max_file_store: 8MB }");
    let cluster = Cluster::start(env, &["a", "b"]);
    let (bots, game) = (cluster.bots(8), Game::observer(&cluster.gateway, "test"));
    let received =
        game.wait_for_received("every NPC", |received| received.npcs.len() as u64 >= WARREN_NPCS / 2);
    // No bot can kill these.
    let caravans = Vec::from_iter(received.npcs.values().filter(|npc| npc.archetype == "caravan"));
    game.apply_damage(vec![Game::damage(1, caravans[0].id, 2e6)]);
    cluster.wait_for_kills();

    let jetstream = jetstream(&cluster);
    block_on(jetstream.create_stream(stream::Config { name: "ballast".into(), ..Default::default() }))
        .unwrap();
    for node in cluster.nodes.values() {
        // Fill the store again on every poll, because a purge that was under way may free a little space.
        let fill_and_ask = || {
            block_on(async {
                while jetstream.publish("ballast", vec![0; 1 << 19].into()).await.unwrap().await.is_ok() {}
            });
            node.get("/readyz")
        };
        wait_for("the node to say why it waits", fill_and_ask, |(_, why)| why.contains("storage is full"));
        assert_mentions(&node.log(), &["deaths and handoffs", "storage is full"]);
    }
    let (stored, before) = (cluster.count_dead(), game.wait_for_received("a tick", |_| true));
    let told = BTreeSet::from_iter(before.all.deaths.iter().map(|death| death.id.unwrap().npc));
    assert!(told.len() as u64 <= stored, "{} deaths were told, and {stored} stored", told.len());
    let victim = caravans[1].id;
    game.send(PlayRequest { damage: vec![Game::damage(2, victim, 2e6)], ..Default::default() });
    let is_dead = |received: &Received| {
        received.all.deaths.iter().any(|death| death.id.is_some_and(|id| id.npc == victim))
    };
    // The hit lands, unless the NPC is stuck in a handoff or its region has stalled. In those cases the hit expires.
    let stalled = game.wait_for_received("the blow to land", |received| {
        received.npcs.get(&victim).is_some_and(|npc| npc.health == 0.0) || received.all.outcomes.len() > 1
    });
    let later =
        game.wait_for_received("two seconds to pass", |received| received.all.tick >= stalled.all.tick + 20);
    let applied = later.all.outcomes.iter().filter(|it| it.result() == outcome::Result::Applied);
    assert!(applied.count() == 1 && !is_dead(&later), "what is not stored was acknowledged");
    assert_eq!(cluster.count_dead(), stored);

    block_on(jetstream.delete_stream("ballast")).unwrap();
    if stalled.npcs.get(&victim).is_some_and(|npc| npc.health == 0.0) {
        game.wait_for_received("the death that waited", is_dead);
    }
    cluster.wait_for_kills();
    wait_for_handoffs(&cluster);
    for node in cluster.nodes.values() {
        wait_for("the node to be ready", || node.get("/readyz").0, |&status| status == 200);
    }
    cluster.assert_each_npc_is_stored_once(WARREN_NPCS);
    bots.assert_none_was_disconnected();
}
