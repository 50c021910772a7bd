//! Several clusters on one NATS, kept apart by `--cluster`.

use crate::harness::worlds::{DEN, MEADOW, SHEEP};
use crate::harness::{ANY_PORTS, Cluster, Port, Process, TestEnv, start, throng, wait_for};

#[test]
fn named_cluster_runs_beside_another_and_takes_nothing_from_it() {
    let production = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (nats, port, world) = (production.nats.url(), Port::reserve(), tempfile::tempdir().unwrap());
    std::fs::write(world.path().join("world.yaml"), DEN).unwrap();
    let staging = |line: &str| {
        let mut command = throng(line);
        command.env("THRONG_SECRET", "the-secret-of-the-staging-cluster").env("THRONG_CLUSTER", "staging");
        Process::start(command.env("THRONG_NATS", &nats).env("THRONG_WORLD", world.path()))
    };
    start(&format!("audit --nats {nats} --cluster staging"))
        .fails_saying(&["THRONG_LOGS_staging", "--cluster"]);

    let _coordinator = staging(&format!("coordinator --grpc {port} --http 127.0.0.1:0")).ready();
    let _node = staging(&format!("node --name a --coordinator {port} --http 127.0.0.1:0")).ready();
    let status = || staging(&format!("status --json --coordinator {port}")).exits_with(0).json();
    wait_for("staging to run its own world", status, |it| it["regions_unowned"] == 0 && it["npcs"] == 1);
    assert_eq!(staging("audit --json").exits_with(0).json()["npcs"], 1);

    production.wait_for_region_counts(&[("a", 16)]);
    production.assert_each_npc_is_stored_once(SHEEP);
    assert_eq!(production.nodes["a"].metric("throng_regions_lost_total"), 0);
}

#[test]
fn dev_keeps_its_world_under_the_name_that_it_is_given() {
    let env = TestEnv::new(MEADOW);
    let nats = env.nats.url();
    let line = format!("dev --bots 0 --nats {nats} --cluster mine {ANY_PORTS} --world");
    let dev = Process::start(throng(&line).arg(env.world.path()));
    dev.wait_for_output("Throng is running");
    start(&format!("recover 0 --dry-run --nats {nats} --cluster mine")).fails_saying(&["sound"]);
    env.audit().fails_saying(&["holds no Throng cluster"]);
}
