//! What a game server stores tells one cluster's deaths and events from the next cluster's.

use throng_proto::game::PlayRequest;

use crate::harness::{Cluster, Game, Site};

/// Its wolf begins a phase as it is wounded.
const WORLD: &str = "size: 100m
archetypes: { wolf: { phases: [{ name: fresh }, { name: wounded, below: 50% }] } }
spawners: [{ archetype: wolf, respawn: never }]";

/// Wounds the wolf. Gives the cluster's id and the id of an event.
fn hunt(cluster: &Cluster) -> (u64, u64) {
    let game = Game::surveyor(&cluster.gateway, "hunter");
    let wolf = *game.hears("the wolf", |heard| !heard.npcs.is_empty()).npcs.keys().next().unwrap();
    game.send(PlayRequest { damage: vec![Game::damage(1, wolf, 60.0)], ..Default::default() });
    let heard = game.hears("a phase", |heard| heard.all.events.iter().any(|event| event.id != 0));
    (game.welcome.cluster_id, heard.all.events.iter().map(|event| event.id).find(|&id| id != 0).unwrap())
}

#[test]
fn cluster_id_outlasts_a_restart_and_a_fresh_cluster_repeats_neither_it_nor_an_event_id() {
    let cluster = Cluster::start(Site::new(WORLD), &["a"]);
    let first = hunt(&cluster);
    let Cluster { gateway, nodes, coordinator, site } = cluster;
    for service in [&gateway, &nodes["a"], &coordinator] {
        service.stop();
    }
    let restarted = Cluster::start(site, &["b"]);
    assert_eq!(Game::connect(&restarted.gateway, "hunter", 0.0).welcome.cluster_id, first.0);
    drop(restarted);

    let second = hunt(&Cluster::start(Site::new(WORLD), &["a"]));
    assert!(first.0 != second.0 && first.1 != second.1, "{first:?} and {second:?}");
}
