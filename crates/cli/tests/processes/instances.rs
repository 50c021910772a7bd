//! Instances, and worlds that are too large for one value of the store or one ordinary gRPC message.

use rustix::process::Signal;
use throng_cluster::{Backend, Role, coordinator_client};
use throng_proto::coordinator::InspectRequest;
use throng_proto::game::command::Kind;
use throng_proto::game::{PlayRequest, Player, outcome};

use crate::harness::{Cluster, Game, TestEnv, assert_mentions, block_on, secret, wait_for, wait_until};

const CRYPTS: &str = "
size: 100m
regions: { columns: 2, rows: 1 }
archetypes: { statue: { health: 10, sight: 0m, wander: 0m, corpse: 1h } }
maps:
  crypt: { instanced: true, size: 30m, spawners: [{ archetype: statue, groups: 3, respawn: never }] }
";

fn restart_coordinator(cluster: &mut Cluster) {
    cluster.coordinator.signal(Signal::KILL);
    wait_until("the coordinator to die", || cluster.coordinator.exit_status().is_some());
    cluster.coordinator = cluster.env.coordinator().ready();
}

#[test]
fn instance_outlives_its_coordinator_and_its_node_and_is_purged_to_a_tombstone() {
    let mut cluster = Cluster::start(TestEnv::new(CRYPTS), &["a", "b"]);
    let game = Game::connect(&cluster.gateway, "game", 100.0);
    let space = game.command(1, Kind::CreateInstance("crypt".to_owned())).space;
    game.keep_reporting(vec![Player { space, ..Game::player(1, 15.0, 15.0) }]);
    let victim = *game
        .wait_for_received("the crypt's statues", |received| received.npcs.len() == 3)
        .npcs
        .keys()
        .next()
        .unwrap();
    game.apply_damage(vec![Game::damage(2, victim, 100.0)]);

    let mut admin =
        block_on(async { coordinator_client(&cluster.coordinator_port.to_string(), &secret(), Role::Admin) })
            .unwrap();
    let cells = block_on(admin.inspect(InspectRequest { region: space })).unwrap().into_inner().cells;
    assert!(!cells.is_empty() && cells.iter().all(|side| (0.0..=30.0).contains(side)), "{cells:?}");
    assert_eq!(
        block_on(admin.inspect(InspectRequest { region: 9 })).unwrap_err().code(),
        tonic::Code::NotFound
    );
    assert_mentions(
        &cluster.admin("status").exits_with(0).stdout(),
        &["Map \"main\"", "Instances of \"crypt\": 1"],
    );

    restart_coordinator(&mut cluster);
    let owner = |cluster: &Cluster| cluster.status()["placement"][2]["node"].as_str().map(str::to_owned);
    let first = wait_for("its node to report", || owner(&cluster), Option::is_some).unwrap();
    cluster.nodes[&*first].signal(Signal::KILL);
    wait_for("a new owner", || owner(&cluster), |owner| owner.as_ref().is_some_and(|owner| *owner != first));
    let explained = cluster.admin(&format!("explain --json {victim}")).exits_with(0).json();
    assert!(explained["region"] == space && explained["health"] == 0.0, "{explained}");
    assert_eq!(cluster.coordinator.metric("throng_instances"), 1);
    cluster.assert_each_npc_is_stored_once(3);

    assert_eq!(game.command(3, Kind::DestroyInstance(space)).result(), outcome::Result::Applied);
    let deaths = game.wait_for_received("the death", |received| !received.all.deaths.is_empty()).all.deaths;
    game.send(PlayRequest { acknowledged_deaths: deaths[0].id.into_iter().collect(), ..Default::default() });
    wait_until("the instance to be forgotten", || cluster.status()["instances"] == 0);
    let store = block_on(Backend::existing_nats(&cluster.nats.url())).unwrap().store;
    assert_eq!(block_on(store.read(space)).unwrap().len(), 1);
    assert_eq!(game.command(4, Kind::CreateInstance("crypt".to_owned())).space, space + 1);
    cluster.assert_each_npc_is_stored_once(3);
}

#[test]
fn world_of_nine_megabytes_is_seeded_pushed_and_rolled_back_across_a_restart() {
    const SIDE: usize = 3000;
    let world = |health: u32| {
        format!(
            "map: plain.map\nregions: {{ columns: 2, rows: 1 }}\narchetypes: {{ statue: {{ health: {health} }} }}
spawners: [{{ archetype: statue, groups: 10 }}]"
        )
    };
    let env = TestEnv::exclusive(&world(10));
    let rows = format!("@{}\n", ".".repeat(SIDE - 1)).repeat(SIDE);
    let map = format!("type octile\nheight {SIDE}\nwidth {SIDE}\nmap\n{rows}");
    std::fs::write(env.world.path().join("plain.map"), map).unwrap();
    let mut cluster = Cluster::start(env, &["a"]);
    let epochs =
        |cluster: &Cluster| [0, 1].map(|region| cluster.status()["placement"][region]["epoch"].clone());
    let before = epochs(&cluster);

    std::fs::write(cluster.world.path().join("world.yaml"), world(20)).unwrap();
    let push = cluster.admin(&format!("push {}", cluster.world.path().display()));
    assert_mentions(&push.exits_with(0).stdout(), &["Version 2 is live"]);
    assert_eq!(epochs(&cluster), before, "the node was heard from all the while");

    restart_coordinator(&mut cluster);
    cluster.wait_for_balance(&["a"]);
    assert_mentions(&cluster.admin("rollback").exits_with(0).stdout(), &["version 1 is live again"]);
    cluster.assert_each_npc_is_stored_once(10);
}
