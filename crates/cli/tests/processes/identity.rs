//! A service refuses a store that is not its own cluster's.

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, Port, Process, TestEnv, throng, wait_for};
use throng_cluster::test_server::NatsServer;

const OTHER_SECRET: &str = "the-secret-of-another-cluster";

fn with_other_secret(line: &str) -> Process {
    Process::start(throng(line).env("THRONG_SECRET", OTHER_SECRET))
}

#[test]
fn services_with_another_secret_refuse_the_store_whether_or_not_its_cluster_runs() {
    let (cluster, nobody) = (Cluster::start(TestEnv::new(MEADOW), &["a"]), Port::reserve());
    let flags = format!("--nats {} --http 127.0.0.1:0", cluster.nats.url());
    let assert_refused = || {
        for line in [
            "coordinator --grpc 127.0.0.1:0".to_owned(),
            format!("node --coordinator http://{nobody}"),
            format!("gateway --coordinator http://{nobody} --grpc 127.0.0.1:0 --udp 127.0.0.1:0"),
            "dev --grpc 127.0.0.1:0 --udp 127.0.0.1:0".to_owned(),
        ] {
            let service = with_other_secret(&format!("{line} {flags}"));
            service.fails_saying(&["another THRONG_SECRET", "--cluster NAME", "throng rekey"]);
        }
    };
    assert_refused();
    cluster.coordinator.stop();
    assert_refused();
    cluster.assert_each_npc_is_stored_once(SHEEP);
}

#[test]
fn node_refuses_a_nats_that_is_not_its_coordinators() {
    let (env, other_nats, other_port) = (TestEnv::new(MEADOW), NatsServer::start(), Port::reserve());
    let _coordinator = env.coordinator().ready();
    let line = format!(
        "node --nats {} --coordinator http://{} --http 127.0.0.1:0",
        other_nats.url(),
        env.coordinator_port
    );
    Process::start(&mut throng(&line)).fails_saying(&["holds no cluster", "same --nats and --cluster"]);
    let _other = env.coordinator_at(&other_port, &other_nats.url()).ready();
    Process::start(&mut throng(&line)).fails_saying(&["another cluster", "same --nats and --cluster"]);
}

#[test]
fn running_services_stop_when_nats_comes_back_with_another_clusters_store() {
    let mut cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (mut other_nats, other_port) = (NatsServer::start(), Port::reserve());
    cluster.coordinator_at(&other_port, &other_nats.url()).ready().stop();
    other_nats.stop();
    cluster.env.nats.stop();
    std::fs::remove_dir_all(cluster.nats.data_dir()).unwrap();
    std::fs::rename(other_nats.data_dir(), cluster.nats.data_dir()).unwrap();
    cluster.env.nats.restart();

    cluster.coordinator.fails_saying(&["another cluster"]);
    cluster.nodes["a"].fails_saying(&["another cluster"]);
    cluster.gateway.fails_saying(&["another cluster"]);
    let audit = cluster.audit();
    assert_eq!(audit.exits_with(1).json()["npcs"], 0, "the node wrote to the other cluster's store");
}

#[test]
fn rekey_changes_the_secret_of_a_stopped_cluster_and_keeps_its_npcs() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let rekey = || with_other_secret(&format!("rekey --nats {}", cluster.nats.url()));
    rekey().fails_saying(&["nothing was changed", "stop the cluster"]);
    [&cluster.gateway, &cluster.nodes["a"], &cluster.coordinator].into_iter().for_each(|it| _ = it.stop());
    rekey().exits_with(0);

    cluster.env.coordinator().fails_saying(&["another THRONG_SECRET"]);
    let (nats, grpc) = (cluster.nats.url(), &cluster.coordinator_port);
    let _coordinator =
        with_other_secret(&format!("coordinator --nats {nats} --grpc {grpc} --http 127.0.0.1:0")).ready();
    let node = Process::start(cluster.member("node").env("THRONG_SECRET", OTHER_SECRET)).ready();
    wait_for("the node to run them", || node.metric("throng_npcs"), |&npcs| npcs == SHEEP);
}
