//! A cluster is carried over to worlds that cannot be pushed, by `throng migrate` and by `throng dev`.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;
use throng_proto::game::{self, Command, Life, PlayRequest, Vector, command::Kind};

use crate::harness::{ANY_PORTS, Cluster, Game, Process, TestEnv, assert_mentions, start, throng, wait_for};

const FIELD: &str = "size: 160m
regions: { columns: 4, rows: 4 }
archetypes: { rat: { health: 10, sight: 0m, wander: 0m }, hound: { sight: 0m, wander: 0m } }
spawners:
  - { name: rats, archetype: rat, groups: 40, respawn: never }
";
/// After a migration to a 2 by 2 grid, this map's regions take the ids 4 to 15.
const CAVE: &str = "maps: { cave: { size: 160m, regions: { columns: 4, rows: 3 }, spawners: [{ archetype: rat, groups: 5 }] } }\n";

fn save(env: &TestEnv, text: &str) -> String {
    fs::write(env.world.path().join("world.yaml"), text).unwrap();
    env.world.path().display().to_string()
}

fn with_grid(side: u32) -> String {
    FIELD.replace("columns: 4, rows: 4", &format!("columns: {side}, rows: {side}"))
}

/// Spawns a hound in the far corner of a space.
fn spawn(game: &Game, command: u64, space: u32) -> Life {
    let position = Some(Vector { x: 150.0, y: 150.0, z: 0.0 });
    game.command(
        command,
        Kind::Spawn(game::Spawn { archetype: "hound".to_owned(), space, position, ..Default::default() }),
    )
    .spawned[0]
}

fn wait_for_npcs(env: &TestEnv, npcs: u64) {
    let audit =
        wait_for("the added NPCs", || env.audit().exits_with(0).json(), |audit| audit["arriving"] == 0);
    assert_eq!(audit["npcs"], npcs);
}

#[test]
fn migration_needs_a_stopped_cluster_and_a_smaller_grid_reuses_no_id_and_takes_old_acknowledgements() {
    let cluster = Cluster::start(TestEnv::new(FIELD), &["a"]);
    let game = Game::connect(&cluster.gateway, "game", 0.0);
    let hound = spawn(&game, 1, 0);
    let stay = game::Order { kind: Some(game::order::Kind::Stay(game::order::Stay {})), timeout_s: 0.1 };
    let order =
        Command { command: 2, target: Some(hound), kind: Some(Kind::Order(stay)), ..Default::default() };
    game.send(PlayRequest { commands: vec![order], ..Default::default() });
    let event = game.wait_for_received("the order to end", |it| !it.all.events.is_empty()).all.events[0].id;
    assert_eq!(event >> 32, 15);

    save(&cluster, &with_grid(2).replace("hound", "cat"));
    cluster.migrate("--dry-run").fails_saying(&["would orphan", "`hound`", &hound.npc.to_string()]);
    let smaller = format!("tick_rate: 5Hz\n{}", with_grid(2).replace("groups: 40", "groups: 43"));
    save(&cluster, &smaller);
    assert_mentions(
        &cluster.migrate("--dry-run").exits_with(0).stdout(),
        &["`tick_rate`", "regions", "3 NPCs added", "dry run"],
    );
    cluster.migrate("").fails_saying(&["a coordinator is running"]);
    let Cluster { gateway, nodes, coordinator, env } = cluster;
    coordinator.stop();
    env.migrate("").fails_saying(&["a node is running"]);
    // A node that is only paused goes unnoticed, and is fenced.
    nodes["a"].signal(Signal::STOP);
    let last_tick = game.wait_for_received("a tick", |_| true).all.tick;
    assert_eq!(env.migrate("--json").exits_with(0).json()["npcs_added"], 3);
    nodes["a"].signal(Signal::CONT);
    let cluster = Cluster::start(env, &["b"]);
    [&gateway, &nodes["a"]]
        .into_iter()
        .for_each(|stale| stale.fails_saying(&["has been migrated", "Restart"]));
    assert!(!cluster.coordinator.log().contains("--world has changed"));
    wait_for_npcs(&cluster, 44);
    cluster.admin("rollback").fails_saying(&["cannot undo a migration"]);

    cluster.admin(&format!("push {}", save(&cluster, &(smaller + CAVE)))).exits_with(0);
    cluster.wait_for_region_counts(&[("b", 16)]);
    let (cluster_id, game) = (game.welcome.cluster_id, Game::connect(&cluster.gateway, "game", 0.0));
    assert_eq!(game.welcome.cluster_id, cluster_id);
    assert_eq!(spawn(&game, 3, 1).npc, hound.npc + 1);
    wait_for_npcs(&cluster, 50);

    let received =
        game.wait_for_received("the old event", |it| it.all.events.iter().any(|it| it.id == event));
    assert!(received.all.tick > last_tick + 5);
    game.send(PlayRequest { acknowledged_events: vec![event], ..Default::default() });
    let after_two_seconds = || {
        let start = game.wait_for_received("a tick", |_| true).all.tick;
        game.wait_for_received("two seconds", |it| it.all.tick > start + 10).all.events.len()
    };
    assert_eq!(after_two_seconds(), after_two_seconds(), "the event is no longer repeated");
}

#[test]
fn dev_migrates_on_save_and_at_start_and_keeps_its_ports_token_and_npcs() {
    let env = TestEnv::exclusive(FIELD);
    let dev = |flags: &str| {
        let mut command = throng(&format!("dev --bots 2 {flags} {ANY_PORTS} --world"));
        Process::start(command.arg(env.world.path()).env("THRONG_LOG", "warn,throng_cluster=info"))
    };
    let wait_for_status = |dev: &Process, regions: u64, clients: u64| {
        let status = || {
            let status = start(&(dev.wait_for_output("Region map    throng") + " --json"));
            wait_for("status to end", || status.exit_status(), Option::is_some);
            serde_json::from_str(&status.stdout()).unwrap_or(Value::Null)
        };
        wait_for("the new grid", status, |it| {
            it["regions"] == regions && it["regions_unowned"] == 0 && it["clients"] == clients
        })
    };

    let in_memory = dev("");
    let token = in_memory.wait_for_output("#token=");
    let bots = start(&in_memory.wait_for_output("More bots     throng").replace("--count 100", "--count 1"));
    wait_for_status(&in_memory, 16, 3);
    let game = Game::connect(&in_memory, "game", 0.0);
    let hound = spawn(&game, 1, 0);
    game.apply_damage(vec![Game::damage(2, hound.npc, 25.0)]);
    let health = || {
        let explain = in_memory.wait_for_output("Region map    throng").replace("status", "explain --json");
        start(&format!("{explain} {}", hound.npc)).exits_with(0).json()["health"].as_f64().unwrap()
    };
    for (version, side, settings) in [(2, 2, "tick_rate: 20Hz"), (3, 3, "view: 60m")] {
        save(&env, &format!("{settings}\n{}", with_grid(side)));
        in_memory.wait_for_output(&format!("Reloaded the world, as version {version}"));
        assert_eq!(wait_for_status(&in_memory, (side * side).into(), 3)["npcs"], 41);
        assert!(health() > 0.0);
    }
    assert_eq!(Game::connect(&in_memory, "game", 0.0).welcome.cluster_id, game.welcome.cluster_id);
    assert_eq!(
        [token, "wrong".to_owned()].map(|token| in_memory.get_as("/admin/status", &token).0 == 200),
        [true, false]
    );
    save(&env, &FIELD.replace("hound", "cat"));
    in_memory.wait_for_output("would orphan");
    save(&env, &format!("view: 60m\n{}", with_grid(3).replace("groups: 40", "groups: 42")));
    in_memory.wait_for_output("Reloaded the world, as version 4");
    bots.stop();
    let log = in_memory.stop().log();
    assert!(log.matches("Migrating").count() == 2 && !log.contains("ERROR"), "{log}");

    for side in [4, 2] {
        save(&env, &with_grid(side));
        let on_nats = dev(&format!("--nats {}", env.nats.url()));
        wait_for_status(&on_nats, (side * side).into(), 2);
        assert_eq!(on_nats.stop().log().contains("Migrating"), side == 2);
    }
    env.assert_each_npc_is_stored_once(40);
}

#[test]
fn dev_takes_an_edit_that_is_saved_while_it_starts_or_while_nats_is_down() {
    let mut env = TestEnv::exclusive(FIELD);
    env.nats.stop();
    let line = format!("dev --bots 0 --nodes 1 --nats {} {ANY_PORTS} --world", env.nats.url());
    let dev = Process::start(throng(&line).arg(env.world.path()));
    dev.wait_for_output("waiting for NATS");
    save(&env, &FIELD.replace("groups: 40", "groups: 41"));
    env.nats.restart();
    dev.wait_for_output("Reloaded the world, as version 2");

    env.nats.stop();
    save(&env, &FIELD.replace("groups: 40", "groups: 42"));
    dev.wait_for_output("will be tried again");
    env.nats.restart();
    dev.wait_for_output("Reloaded the world, as version 3");
    wait_for_npcs(&env, 42);
}

#[test]
fn lost_world_is_rebuilt_after_pushes_with_its_ids_and_deaths() {
    let pushed = FIELD.replace("groups: 40", "groups: 45, size: 2, spread: 1m")
        + "  - { name: dogs, archetype: hound, groups: 3 }\n";
    let cave = "cave: { size: 160m, spawners: [{ archetype: rat }] } }";
    let cluster = Cluster::start(TestEnv::new(&format!("{FIELD}maps: {{ {cave}")), &["a"]);
    let pushed = format!("{pushed}maps: {{ attic: {{ size: 160m }}, {cave}");
    let dir = save(&cluster, &pushed);
    cluster.admin(&format!("push {dir}")).exits_with(0);
    let dog = |env: &TestEnv| env.admin("explain --json dogs").exits_with(0).json();
    let (game, first_dog) =
        (Game::connect(&cluster.gateway, "game", 0.0), dog(&cluster)["npc"].as_u64().unwrap());
    game.apply_damage(vec![Game::damage(1, first_dog, 1e6)]);
    wait_for_npcs(&cluster, 94);
    cluster.wait_for_region_counts(&[("a", 18)]);
    let Cluster { gateway, nodes, coordinator, mut env } = cluster;
    [&nodes["a"], &gateway, &coordinator].into_iter().for_each(|service| _ = service.stop());
    env.nats.stop();
    fs::remove_dir_all(env.nats.data_dir().join("jetstream/$G/streams/KV_throng")).unwrap();
    env.nats.restart();
    env.coordinator().fails_saying(&["state is gone", "recover-state"]);

    let recover_state = || start(&format!("recover-state {dir} --nats {}", env.nats.url()));
    save(&env, &pushed.replace("attic", "loft"));
    recover_state().fails_saying(&["which space the map `loft` is"]);
    save(&env, &pushed.replace("groups: 3", "groups: 4"));
    assert_mentions(&recover_state().exits_with(0).stdout(), &["added with new ids: 1 group of `dogs`"]);
    let cluster = Cluster::start(env, &["b"]);
    wait_for_npcs(&cluster, 95);
    assert_eq!((&dog(&cluster)["npc"], cluster.count_dead()), (&first_dog.into(), 1));
    assert_eq!(Game::connect(&cluster.gateway, "game", 0.0).welcome.maps, game.welcome.maps);
}
