//! An operator's mistake gets a message with its cause, and the fix or the address.

use std::net::{TcpListener, UdpSocket};

use throng_cluster::test_server::NatsServer;
use throng_cluster::{Role, coordinator_client, is_refusal};
use throng_proto::PROTOCOL;
use throng_proto::coordinator::{JoinRequest, StatusRequest};
use tonic::Code;

use crate::harness::worlds::MEADOW;
use crate::harness::{
    ANY_PORTS, Cluster, Port, Process, TestEnv, assert_mentions, block_on, secret, start, throng, wait_for,
};

const GATEWAY: &str = "gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0";

#[test]
fn wrong_usage_exits_with_2_and_says_what_is_wrong() {
    let cases = [
        ("conquer", "conquer"),
        ("status --colour", "--colour"),
        ("drain", "<NAME>"),
        ("bots --duration 20", "like 20s"),
        ("bots --count 0", "--count"),
        ("gateway --udp 7401", "like 127.0.0.1:7400"),
        ("node --cluster eu.west", "lower-case letters, digits"),
        ("key janitor", "cluster, admin, game, ticket"),
    ];
    for (line, complaint) in cases {
        let process = start(line);
        assert_eq!(process.exits_with(2).stdout(), "");
        assert_mentions(&process.log(), &[complaint]);
    }
}

#[test]
fn service_without_a_secret_says_how_to_make_one() {
    let env = TestEnv::new(MEADOW);
    let (nats, nobody) = (env.nats.url(), &env.coordinator_port);
    let coordinator = throng(&format!("coordinator --nats {nats} --grpc 127.0.0.1:0 --http 127.0.0.1:0"));
    let referee = throng(&format!("referee --gateway {nobody}"));
    for mut command in [coordinator, referee, env.member("node"), env.member(GATEWAY)] {
        Process::start(command.env_remove("THRONG_SECRET"))
            .fails_saying(&["THRONG_SECRET is not set", "openssl rand"]);
    }
}

#[test]
fn wrong_secret_is_refused_with_the_cure() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let (coordinator, game) = (cluster.coordinator_port.to_string(), cluster.gateway.address("--grpc"));
    let cases = [
        (cluster.member("node --name b"), ["another THRONG_SECRET", "throng rekey"]),
        (cluster.member(GATEWAY), ["another THRONG_SECRET", "throng rekey"]),
        (throng(&format!("status --coordinator {coordinator}")), [&*coordinator, "same THRONG_SECRET"]),
        (throng(&format!("referee --gateway {game}")), [&game, "same THRONG_SECRET"]),
        (throng(&format!("bots --join {}", cluster.gateway.address("--http"))), ["signature", "ticket key"]),
    ];
    for (mut command, parts) in cases {
        Process::start(command.env("THRONG_SECRET", "the-secret-of-another-cluster")).fails_saying(&parts);
    }
}

#[test]
fn port_in_use_is_named_with_its_flag() {
    let env = TestEnv::new(MEADOW);
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (tcp.local_addr().unwrap().to_string(), udp.local_addr().unwrap().to_string());
    for (flag, taken) in [("--http", &tcp), ("--grpc", &tcp), ("--udp", &udp)] {
        let ports = ANY_PORTS.replace(&format!("{flag} 127.0.0.1:0"), &format!("{flag} {taken}"));
        let gateway = format!("gateway --nats {} --coordinator {}", env.nats.url(), env.coordinator_port);
        for service in [&*gateway, "dev"] {
            let cure = format!("choose another address with {flag}");
            start(&format!("{service} {ports}")).fails_saying(&[taken, "in use", &cure]);
        }
    }
}

#[test]
fn command_that_cannot_reach_its_server_names_the_address() {
    let port = Port::reserve();
    let lines = [
        format!("audit --json --nats nats://keeper:sesame@{port}"),
        format!("dev --duration 2s --nats nats://keeper:sesame@{port} {ANY_PORTS}"),
        format!("status --json --coordinator {port}"),
        format!("drain a --coordinator {port}"),
        format!("bots --json --duration 2s --join {port}"),
    ];
    for process in lines.map(|line| start(&line)) {
        process.fails_saying(&[&port.to_string()]);
        assert_eq!(process.stdout(), "");
        assert!(!process.log().contains("sesame"), "the password is shown");
    }
}

#[test]
fn nats_without_jetstream_is_refused_with_the_cure() {
    let mut env = TestEnv::new(MEADOW);
    env.nats = NatsServer::start_without_jetstream();
    let dev = start(&format!("dev --nats {} {ANY_PORTS}", env.nats.url()));
    for service in [env.coordinator(), env.node("a"), env.gateway(), env.audit(), dev] {
        service.fails_saying(&[&env.nats.url(), "JetStream is off", "--jetstream"]);
    }
}

#[test]
fn node_that_cannot_read_its_logs_is_not_ready() {
    let mut env = TestEnv::new(MEADOW);
    env.nats = NatsServer::start_with(
        r#"no_auth_user: ada
           authorization { users: [{
               user: ada, password: sesame, permissions: { publish: { deny: "$JS.API.STREAM.MSG.GET.THRONG_LOGS" } }
           }] }"#,
    );
    let (_coordinator, node) = (env.coordinator().ready(), env.node("a"));
    node.wait_for_output("Permissions Violation");
    wait_for("the node to say why", || node.get("/readyz"), |(_, why)| why.contains("its regions' logs"));
}

#[test]
fn broken_world_is_refused_with_file_line_and_cause() {
    let env = TestEnv::new("size: 1km\narchetypes:\n  wolf: { helth: 80 }\n");
    let dev = Process::start(throng(&format!("dev {ANY_PORTS} --world")).arg(env.world.path()));
    for service in [env.coordinator(), dev] {
        service.fails_saying(&["world.yaml:3", "helth", "health"]);
    }
}

#[test]
fn empty_cluster_without_a_world_asks_for_one() {
    let env = TestEnv::new(MEADOW);
    let line = format!("coordinator --nats {} --grpc 127.0.0.1:0 --http 127.0.0.1:0", env.nats.url());
    start(&line).fails_saying(&["no cluster yet", "--world DIR"]);
}

#[test]
fn join_with_another_protocol_is_told_which_release_to_run() {
    let env = TestEnv::new(MEADOW);
    let coordinator = env.coordinator().ready();
    let url = coordinator.address("--grpc");
    let request = JoinRequest { protocol: PROTOCOL + 1, release: "9.9.9".to_owned(), ..Default::default() };
    let join = async { coordinator_client(&url, &secret(), Role::Cluster).unwrap().join(request).await };
    let refusal = block_on(join).unwrap_err();
    assert!(is_refusal(&refusal), "a node would try again after {refusal}");
    assert_mentions(refusal.message(), &["9.9.9", concat!("Run release ", env!("CARGO_PKG_VERSION"))]);
}

#[test]
fn game_key_does_not_open_the_coordinator() {
    let env = TestEnv::new(MEADOW);
    let coordinator = env.coordinator().ready();
    let url = coordinator.address("--grpc");
    let status =
        async { coordinator_client(&url, &secret(), Role::Game).unwrap().status(StatusRequest {}).await };
    assert_eq!(block_on(status).unwrap_err().code(), Code::Unauthenticated);
}

#[test]
fn second_node_of_one_name_is_told_the_cure_and_waits_for_the_name() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
    let twin = cluster.node("a");
    assert_mentions(&twin.wait_for_output(r#"another node is named "a""#), &["--name"]);
    assert_eq!(twin.get("/readyz").0, 503);
    assert_eq!(twin.metric("throng_regions"), 0);

    cluster.nodes["a"].stop();
    let _twin = twin.ready();
    cluster.wait_for_region_counts(&[("a", 16)]);
}
