//! `worlds/keep` on real processes: only the commands bake, and a changed level is pushed or migrated.

use std::fs;

use serde_json::Value;

use crate::harness::{ANY_PORTS, Cluster, Process, TestEnv, assert_mentions, throng, wait_for};

const WORLD: &str = include_str!("../../../../worlds/keep/world.yaml");
const LEVEL: &str = include_str!("../../../../worlds/keep/keep.obj");
const NPCS: u64 = 17;
/// A slab in the courtyard, which leaves the level's bounds as they are.
const DAIS: &str = "o Dais\nv 4 0.4 -4\nv 4 0.4 0\nv 7 0.4 0\nv 7 0.4 -4\nf -4 -3 -2 -1\n";
/// Ground to the west, which moves the level's corner.
const FIELD: &str = "o Field\nv -60 0 0\nv -60 0 20\nv -40 0 20\nv -40 0 0\nf -4 -3 -2 -1\n";

fn save(env: &TestEnv, name: &str, text: &str) -> String {
    fs::write(env.world.path().join(name), text).unwrap();
    env.world.path().display().to_string()
}

fn keep() -> TestEnv {
    let env = TestEnv::exclusive(WORLD);
    save(&env, "keep.obj", LEVEL);
    env
}

fn runs(version: u64) -> impl Fn(&Value) -> bool {
    move |status| status["world_version"] == version && status["npcs"] == NPCS
}

#[test]
fn a_changed_level_is_pushed_within_its_bounds_and_migrated_beyond_them_and_no_restart_bakes() {
    let cluster = Cluster::start(keep(), &["a"]);
    save(&cluster, "world.yaml", &WORLD.replace("    leash: 45m\n", "    leash: 45m\n    radius: 0.6m\n"));
    let dir = save(&cluster, "keep.obj", &[LEVEL, DAIS].concat());
    let pushed = cluster.admin(&format!("push {dir}")).exits_with(0).stdout();
    assert_mentions(&pushed, &["map `main`: ground changed", "archetype `guard`"]);
    wait_for("the pushed level", || cluster.status(), runs(2));

    save(&cluster, "keep.obj", &[LEVEL, FIELD].concat());
    cluster.admin(&format!("push {dir}")).fails_saying(&["the size would change", "throng migrate"]);
    let Cluster { gateway, nodes, coordinator, env } = cluster;
    for service in [&gateway, &nodes["a"], &coordinator] {
        service.stop();
    }
    env.migrate("").exits_with(0);

    let cache = env.world.path().join(".throng-cache");
    fs::remove_dir_all(&cache).unwrap();
    let cluster = Cluster::start(env, &["b"]);
    wait_for("the migrated level", || cluster.status(), runs(3));
    cluster.assert_each_npc_is_stored_once(NPCS);
    assert!(!cache.exists(), "the coordinator has baked");
}

#[test]
fn dev_reloads_a_saved_level_once_and_runs_on_after_a_broken_level() {
    let env = keep();
    let dev = Process::start(throng(&format!("dev --bots 2 {ANY_PORTS} --world")).arg(env.world.path()));
    dev.wait_for_output("Region map    throng");
    save(&env, "keep.obj", &[LEVEL, "f 1 2 99999\n"].concat());
    dev.wait_for_output("was not reloaded");
    save(&env, "keep.obj", &[LEVEL, DAIS].concat());
    dev.wait_for_output("Reloaded the world, as version 2");
    let log = dev.stop().log();
    assert!(log.matches("Reloaded").count() == 1 && !log.contains("ERROR"), "{log}");
}
