//! Obstacles outlast a killed node, a push and a migration.

use std::collections::BTreeMap;
use std::fs;

use rustix::process::Signal;
use throng_cluster::Role;
use throng_proto::game::{self, Hello, ObstacleChanges, ObstacleDamage, command::Kind, outcome};
use throng_spatial::{Footprint, Obstacle, Vec2};

use crate::harness::{Cluster, Game, Received, TestEnv, secret};

const FIELD: &str = "size: 160m
regions: { columns: 4, rows: 4 }
archetypes: { rat: { sight: 0m } }
spawners: [{ archetype: rat, groups: 10 }]
";

fn wall(id: u64) -> game::Obstacle {
    let centre = Vec2::new((id % 10) as f32, (id / 10) as f32) * 15.0 + 5.0;
    Obstacle::new(id, centre, Footprint::Box { size: Vec2::new(4.0, 0.5), angle: id as f32 })
        .with_health(100.0)
        .into()
}

fn standing(received: &Received) -> BTreeMap<u64, game::Obstacle> {
    let states = received.all.obstacles.iter().map(|state| (state.obstacle.unwrap().id, state));
    let latest = BTreeMap::from_iter(states).into_iter();
    latest.filter(|(_, state)| !state.removed).map(|(id, state)| (id, state.obstacle.unwrap())).collect()
}

/// Connects through a new stream, which must be told exactly the `expected` obstacles.
#[track_caller]
fn connect(cluster: &Cluster, name: &str, expected: &BTreeMap<u64, game::Obstacle>) -> Game {
    let hello = Hello { name: name.to_owned(), obstacles: true, ..Default::default() };
    let game = Game::open(&cluster.gateway, Some(&secret().key(Role::Game)), hello).unwrap();
    assert_eq!(standing(&game.wait_for_received("every obstacle", |it| it.all.obstacles_listed)), *expected);
    game
}

#[track_caller]
fn change(game: &Game, command: u64, changes: ObstacleChanges) {
    assert_eq!(game.command(command, Kind::Obstacles(changes)).result(), outcome::Result::Applied);
}

#[test]
fn obstacles_outlast_a_killed_node_a_push_and_a_migration() {
    let cluster = Cluster::start(TestEnv::new(FIELD), &["a", "b"]);
    let game = connect(&cluster, "builder", &BTreeMap::new());
    let mut expected: BTreeMap<_, _> = (1..100).map(|id| (id, wall(id))).collect();
    change(&game, 1, ObstacleChanges { place: expected.values().copied().collect(), ..Default::default() });
    let damage =
        [(55, 40.0), (66, 100.0)].map(|(id, amount)| ObstacleDamage { id, amount, attacker: 1 }).to_vec();
    change(&game, 2, ObstacleChanges { remove: vec![77], damage, ..Default::default() });
    expected.retain(|id, _| ![66, 77].contains(id));
    expected.insert(55, game::Obstacle { health: Some(60.0), ..wall(55) });
    game.wait_for_received("the changes", |received| standing(received) == expected);

    cluster.nodes["a"].signal(Signal::KILL);
    cluster.wait_for_region_counts(&[("b", 16)]);
    let save = |text: &str| fs::write(cluster.world.path().join("world.yaml"), text).unwrap();
    let walled = format!("{FIELD}walls: [{{ from: [80, 0], to: [81, 40] }}]\n");
    save(&walled);
    cluster.admin(&format!("push {}", cluster.world.path().display())).exits_with(0);
    change(&game, 3, ObstacleChanges { remove: vec![88], ..Default::default() });
    expected.remove(&88);
    game.wait_for_received("the removal", |received| standing(received) == expected);

    save(&format!("tick_rate: 5Hz\n{}", walled.replace("columns: 4, rows: 4", "columns: 3, rows: 2")));
    let Cluster { gateway, nodes, coordinator, env } = cluster;
    [&gateway, &nodes["b"], &coordinator].into_iter().for_each(|service| _ = service.stop());
    env.migrate("").exits_with(0);
    let cluster = Cluster::start(env, &["c"]);
    let game = connect(&cluster, "builder", &expected);
    let fell = |event: &game::Event| matches!(event.kind, Some(game::event::Kind::ObstacleFell(it)) if it.obstacle == 66);
    game.wait_for_received("the fall that was never acknowledged", |it| it.all.events.iter().any(fell));
    change(&game, 4, ObstacleChanges { remove: (2..100).collect(), ..Default::default() });
    game.wait_for_received("the removals", |received| standing(received) == [(1, wall(1))].into());
}
