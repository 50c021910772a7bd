//! What a game server stores tells one cluster's deaths and events from the next cluster's.

use throng_proto::game::{Command, Life, Order, PlayRequest, command, order};

use crate::harness::{Cluster, Game, Site};

const WORLD: &str = "size: 100m\narchetypes: { wolf: {} }\nspawners: [{ archetype: wolf }]";

/// Gives the wolf an order that ends at once. Returns the cluster's id and the id of that event.
fn end_an_order(cluster: &Cluster) -> (u64, u64) {
    let game = Game::surveyor(&cluster.gateway, "hunter");
    let wolf = *game.hears("the wolf", |heard| !heard.npcs.is_empty()).npcs.keys().next().unwrap();
    let release = Order { kind: Some(order::Kind::Release(order::Release {})), timeout_s: 0.0 };
    let (target, kind) = (Some(Life { npc: wolf, life: 1 }), Some(command::Kind::Order(release)));
    let commands = vec![Command { command: 1, target, kind, issued_tick: 0 }];
    game.send(PlayRequest { commands, ..Default::default() });
    let heard = game.hears("the order to end", |heard| heard.all.events.iter().any(|event| event.id != 0));
    (game.welcome.cluster_id, heard.all.events.iter().map(|event| event.id).find(|&id| id != 0).unwrap())
}

#[test]
fn cluster_id_outlasts_a_restart_and_a_fresh_cluster_repeats_neither_it_nor_an_event_id() {
    let cluster = Cluster::start(Site::new(WORLD), &["a"]);
    let first = end_an_order(&cluster);
    let Cluster { gateway, nodes, coordinator, site } = cluster;
    for service in [&gateway, &nodes["a"], &coordinator] {
        service.stop();
    }
    let restarted = Cluster::start(site, &["b"]);
    assert_eq!(Game::connect(&restarted.gateway, "hunter", 0.0).welcome.cluster_id, first.0);
    drop(restarted);

    let second = end_an_order(&Cluster::start(Site::new(WORLD), &["a"]));
    assert!(first.0 != second.0 && first.1 != second.1, "{first:?} and {second:?}");
}
