//! No secret reaches a log, an error, a page of metrics or `--help`, however much is logged.

use std::process::Command;

use throng_cluster::Role;
use throng_cluster::test_server::NatsServer;

use super::authority::Authority;
use super::call;
use crate::harness::worlds::DEN;
use crate::harness::{
    ANY_PORTS, Process, SECRET, TestEnv, assert_mentions, secret, sign, throng, ticket, wait_until,
};
use crate::websocket::Socket;

const PASSWORD: &str = "the-password-of-nats";
const EVERYTHING: &str =
    "trace,async_nats=trace,h2=trace,hyper=trace,hyper_util=trace,quinn=trace,rustls=trace,tungstenite=trace";

/// Asserts that `text` has no secret as text, in hex, or as a list of numbers, which is how libraries print bytes.
#[track_caller]
fn assert_hides(text: &str, secrets: &[String]) {
    for secret in secrets {
        let end = &secret[secret.len() - 16..];
        let hex: String = end.bytes().map(|byte| format!("{byte:02x}")).collect();
        let numbers = format!("{:?}", end.as_bytes());
        for form in [end, &hex, numbers.trim_matches(['[', ']'])] {
            assert_eq!(text.lines().find(|line| line.contains(form)), None, "{secret} is shown");
        }
    }
}

#[test]
fn no_secret_is_shown_even_at_trace_level() {
    let mut env = TestEnv::new(DEN);
    env.nats = NatsServer::start_with(&format!("authorization {{ user: keeper, password: {PASSWORD:?} }}"));
    let nats = env.nats.url().replace("://", &format!("://keeper:{PASSWORD}@"));
    let grpc = env.coordinator_port.to_string();
    let command = |line: &str| -> Command {
        let mut command = throng(line);
        command.env("THRONG_LOG", EVERYTHING).env("THRONG_NATS", &nats).env("THRONG_COORDINATOR", &grpc);
        command.env("THRONG_HTTP", "127.0.0.1:0").env("THRONG_WORLD", env.world.path());
        command
    };
    let run = |line: &str| Process::start(&mut command(line));
    let (coordinator, node) = (run(&format!("coordinator --grpc {grpc}")), run("node"));
    let gateway = run(&format!("gateway {ANY_PORTS}")).ready();
    let referee = run(&format!("referee --gateway {}", gateway.address("--grpc"))).ready();

    let tickets = [1, 2].map(|player| sign(&ticket(player)));
    let keys = [Role::Cluster, Role::Admin, Role::Game, Role::Ticket].map(|role| secret().key(role));
    let secrets = [&keys[..], &tickets, &[SECRET.to_owned(), PASSWORD.to_owned()]].concat();
    let _clients = (gateway.join(&tickets[0]).unwrap(), Socket::join(&gateway, &tickets[1]));
    for bad in [&tickets[0], &keys[3]] {
        assert_hides(&gateway.join(bad).unwrap_err().to_string(), &secrets);
    }
    let refusal = call(&grpc, "/throng.coordinator.v1.CoordinatorService/Status", Some(&keys[2]), 0);
    assert_hides(refusal.message(), &secrets);

    wait_until("the NPC to be stored", || {
        let status = run("status --json").exits_with(0).json();
        status["regions_unowned"] == 0 && status["npcs"] != 0
    });
    let helps = ["", "dev", "coordinator", "node", "gateway", "referee", "audit"]
        .map(|name| format!("{name} --help"));
    let successes = helps.iter().map(String::as_str).chain(["status", "audit"]).map(|line| (run(line), 0));
    let wrong_urls = [nats.replace("keeper", "stranger"), format!("{nats}x"), nats.replace("nats:", "ftp:")];
    let failures = wrong_urls.iter().map(|url| (Process::start(command("node").env("THRONG_NATS", url)), 1));
    for (process, code) in successes.chain(failures) {
        assert_hides(&(process.exits_with(code).log() + &process.stdout()), &secrets);
    }
    assert_mentions(&node.log(), &["DEBUG", "async_nats"]);
    for service in [coordinator, node, gateway, referee] {
        assert_hides(&(service.get("/metrics").1 + &service.get("/readyz").1 + &service.log()), &secrets);
    }
}

#[test]
fn key_that_is_given_in_place_of_its_file_is_not_repeated() {
    let (authority, env) = (Authority::new(), TestEnv::new(DEN));
    let key = std::fs::read_to_string(&authority.key).unwrap();
    let seed = nkeys::KeyPair::new_user().seed().unwrap();
    let secrets = [key.lines().nth(1).unwrap().to_owned(), seed.clone()];
    for (line, variable, value) in [
        (format!("--nats-cert {}", authority.certificate), "THRONG_NATS_KEY", &key),
        (String::new(), "THRONG_NATS_CREDS", &seed),
    ] {
        let run = |more| Process::start(env.member(&format!("node {line} {more}")).env(variable, value));
        let (node, help) = (run(""), run("--help"));
        node.fails_saying(&["takes the name of a file"]);
        assert_hides(&(node.log() + &help.exits_with(0).stdout()), &secrets);
    }
}
