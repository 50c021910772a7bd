//! The ids that a game server stores distinguish one cluster's deaths and events from a later cluster's.

use throng_proto::game::{Command, Life, Order, PlayRequest, command, order};

use crate::harness::{Cluster, Game, TestEnv};

const WORLD: &str = "size: 100m\narchetypes: { wolf: {} }\nspawners: [{ archetype: wolf }]";

/// Gives the wolf an order that ends at once. Returns the cluster's id and the id of that event.
fn end_an_order(cluster: &Cluster) -> (u64, u64) {
    let game = Game::observer(&cluster.gateway, "hunter");
    let wolf =
        *game.wait_for_received("the wolf", |received| !received.npcs.is_empty()).npcs.keys().next().unwrap();
    let release = Order { kind: Some(order::Kind::Release(order::Release {})), timeout_s: 0.0 };
    let (target, kind) = (Some(Life { npc: wolf, life: 1 }), Some(command::Kind::Order(release)));
    let commands = vec![Command { command: 1, target, kind, issued_tick: 0 }];
    game.send(PlayRequest { commands, ..Default::default() });
    let received = game.wait_for_received("the order to end", |received| {
        received.all.events.iter().any(|event| event.id != 0)
    });
    (game.welcome.cluster_id, received.all.events.iter().map(|event| event.id).find(|&id| id != 0).unwrap())
}

#[test]
fn cluster_id_outlasts_a_restart_and_a_fresh_cluster_repeats_neither_it_nor_an_event_id() {
    let cluster = Cluster::start(TestEnv::new(WORLD), &["a"]);
    let first = end_an_order(&cluster);
    let Cluster { gateway, nodes, coordinator, env } = cluster;
    for service in [&gateway, &nodes["a"], &coordinator] {
        service.stop();
    }
    let restarted = Cluster::start(env, &["b"]);
    assert_eq!(Game::connect(&restarted.gateway, "hunter", 0.0).welcome.cluster_id, first.0);
    drop(restarted);

    let second = end_an_order(&Cluster::start(TestEnv::new(WORLD), &["a"]));
    assert!(first.0 != second.0 && first.1 != second.1, "{first:?} and {second:?}");
}
