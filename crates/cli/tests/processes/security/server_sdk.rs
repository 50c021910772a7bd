//! The game-server SDK over TLS.

use throng_server::{Config, Event};

use super::authority::Authority;
use crate::harness::worlds::DEN;
use crate::harness::{Process, SdkGame, TestEnv, assert_mentions};

#[test]
fn sdk_connects_only_to_a_gateway_that_its_authorities_vouch_for() {
    let (authority, env) = (Authority::new(), TestEnv::new(DEN));
    let _coordinator = env.coordinator().ready();
    let line = format!("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0 {}", authority.serving());
    let gateway = Process::start(&mut env.member(&line)).ready();
    let trusting = |authority: &Authority| {
        SdkGame::start(Config {
            authorities_pem: Some(std::fs::read_to_string(&authority.ca).unwrap()),
            ..SdkGame::config("game", &[&format!("https://{}", gateway.address("--grpc"))])
        })
    };
    trusting(&authority).wait_until("a stream", |server| server.is_connected());
    let cause = trusting(&Authority::new()).wait_for("a failed attempt", |event| match event {
        Event::Disconnected { cause } => Some(cause.clone()),
        _ => None,
    });
    assert_mentions(&cause, &["certificate"]);
}
