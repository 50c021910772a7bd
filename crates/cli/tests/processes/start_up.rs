//! Services start in any order, can be watched from the first moment, and stop cleanly.

use rustix::process::Signal;

use crate::harness::worlds::MEADOW;
use crate::harness::{Cluster, Port, Process, TestEnv, assert_mentions, start, throng, wait_for};

const NODE_METRICS: [&str; 10] = [
    "throng_tick_duration_seconds_bucket",
    "throng_tick_phase_seconds_bucket{phase=",
    "throng_tick_overruns_total",
    "throng_degradation_level",
    "throng_npcs",
    "throng_npc_thinks_total{tier=",
    "throng_regions{state=",
    "throng_handoffs_total{direction=",
    "throng_handoff_seconds_bucket",
    "throng_log_append_seconds_bucket",
];
const GATEWAY_METRICS: [&str; 3] =
    ["throng_clients", "throng_client_sent_bytes_total", "throng_packets_rejected_total{reason="];
const COORDINATOR_METRICS: [&str; 3] =
    ["throng_nodes", "throng_regions_unowned", "throng_region_moves_total{reason="];

#[track_caller]
fn waits_for(service: &Process, what: &str) {
    service.wait_for_output(what);
    let says_why = |(status, body): &(u16, String)| *status == 503 && body.contains(what);
    wait_for(&format!("/readyz to mention {what}"), || service.get("/readyz"), says_why);
    assert_eq!(service.get("/healthz").0, 200);
}

fn referee(gateway: &str) -> Process {
    start(&format!("referee --gateway http://{gateway} --http 127.0.0.1:0"))
}

#[test]
fn services_started_in_reverse_say_what_they_wait_for_and_come_up() {
    let (mut env, game_port) = (TestEnv::new(MEADOW), Port::reserve());
    env.nats.stop();
    let nats = format!("waiting for NATS at {}", env.nats.url());
    let referee = referee(&game_port.to_string());
    waits_for(&referee, &format!("waiting for the gateway at http://{game_port}"));
    let gateway = Process::start(&mut env.member(&format!("gateway --udp 127.0.0.1:0 --grpc {game_port}")));
    let node = env.node("a");
    for service in [&gateway, &node, &referee] {
        waits_for(service, &nats);
    }
    assert_eq!(gateway.get("/join").0, 503);
    let bots = start(&format!("bots --count 1 --join http://{}", gateway.address("--http")));
    bots.wait_for_output("waiting for the gateway");

    env.nats.restart();
    for service in [&gateway, &node] {
        waits_for(service, &format!("waiting for the coordinator at http://{}", env.coordinator_port));
    }
    let _all = [env.coordinator(), node, gateway, referee].map(Process::ready);
    env.wait_for_region_counts(&[("a", 16)]);
    bots.wait_for_output("bots are connected");
}

#[test]
fn coordinator_waits_for_nats_and_tells_those_who_ask() {
    let mut env = TestEnv::new(MEADOW);
    env.nats.stop();
    let coordinator = env.coordinator();
    waits_for(&coordinator, &format!("waiting for NATS at {}", env.nats.url()));
    env.admin("status").fails_saying(&[&env.coordinator_port.to_string(), "waiting for NATS"]);

    env.nats.restart();
    let coordinator = coordinator.ready();
    assert_eq!(env.status()["regions_unowned"], 16);
    wait_for("the gauge to agree", || coordinator.metric("throng_regions_unowned"), |&count| count == 16);
}

#[test]
fn every_metric_has_help_and_a_value_before_the_service_is_ready() {
    let mut env = TestEnv::new(MEADOW);
    env.nats.stop();
    let services = [
        (env.node("a"), &NODE_METRICS[..]),
        (env.gateway(), &GATEWAY_METRICS),
        (env.coordinator(), &COORDINATOR_METRICS),
    ];
    for (service, selectors) in services {
        service.wait_for_output("waiting for NATS");
        let text = service.get("/metrics").1;
        for selector in selectors {
            assert_eq!(service.metric(selector), 0);
            let name = selector.split('{').next().unwrap().trim_end_matches("_bucket");
            assert_mentions(&text, &[&format!("# HELP {name} "), &format!("# TYPE {name} ")]);
        }
    }
}

#[test]
fn either_signal_stops_a_running_service_cleanly() {
    for signal in [Signal::INT, Signal::TERM] {
        let cluster = Cluster::start(TestEnv::new(MEADOW), &["a"]);
        for service in [&cluster.referee(), &cluster.gateway, &cluster.nodes["a"], &cluster.coordinator] {
            service.signal(signal);
            assert_eq!(service.exits_with(0).stdout(), "");
        }
    }
}

#[test]
fn either_signal_stops_a_waiting_service_cleanly() {
    let mut env = TestEnv::new(MEADOW);
    env.nats.stop();
    for signal in [Signal::INT, Signal::TERM] {
        let nobody = env.coordinator_port.to_string();
        let referee = referee(&nobody);
        referee.wait_for_output("waiting for");
        for service in [referee, env.gateway(), env.node("a"), env.coordinator()] {
            service.wait_for_output("waiting for");
            service.signal(signal);
            service.exits_with(0);
        }
    }
}

#[test]
fn variables_stand_in_for_flags_and_a_file_for_the_secret() {
    let env = TestEnv::new(MEADOW);
    let secret_file = env.world.path().join("secret");
    std::fs::write(&secret_file, "a-secret-that-is-kept-in-a-file\n").unwrap();
    let grpc = env.coordinator_port.to_string();
    let run = |line: &str| {
        let mut command = throng(line);
        command.env_remove("THRONG_SECRET").env("THRONG_SECRET_FILE", &secret_file);
        command.env("THRONG_WORLD", env.world.path()).env("THRONG_NATS", env.nats.url());
        command.env("THRONG_GRPC", &grpc).env("THRONG_COORDINATOR", &grpc).env("THRONG_HTTP", "127.0.0.1:0");
        Process::start(command.env("THRONG_NAME", "from-a-variable").env("THRONG_NO_REFEREE", "1"))
    };
    let _services = [run("coordinator").ready(), run("node").ready()];
    assert_eq!(run("status --json").exits_with(0).json()["nodes"][0]["name"], "from-a-variable");
}
