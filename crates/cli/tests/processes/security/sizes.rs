//! Input past a limit is refused on its declared length, before it arrives and with no memory allocated for it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use throng_cluster::{MAX_GRPC_BYTES, Role};
use throng_wire::{CloseCode, MAX_CLIENT_MESSAGE_BYTES};
use tonic::Code;

use super::call;
use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Process, TestEnv, assert_mentions, block_on, secret, sign, ticket};
use crate::packets::connect;
use crate::websocket::Socket;

/// Caps a service at 2 GiB more address space, so that allocating 4 GiB would abort it.
#[cfg(target_os = "linux")]
fn cap_memory(service: &Process) {
    use rustix::process::{Resource, Rlimit, prlimit};
    let sizes = std::fs::read_to_string(format!("/proc/{}/status", service.pid().as_raw_nonzero())).unwrap();
    let used_kib: u64 =
        sizes.split_once("VmSize:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let cap = Some(used_kib * 1024 + (2 << 30));
    prlimit(Some(service.pid()), Resource::As, Rlimit { current: cap, maximum: cap }).unwrap();
}

fn status_line(gateway: &Process, request: &str) -> String {
    let mut stream = TcpStream::connect(gateway.address("--http")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[test]
fn input_past_each_limit_is_refused_unread_under_a_memory_cap() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let Cluster { gateway, coordinator, .. } = &cluster;
    #[cfg(target_os = "linux")]
    [gateway, coordinator].into_iter().for_each(cap_memory);

    let calls = [
        (coordinator, "/throng.coordinator.v1.CoordinatorService/Push", Role::Admin, MAX_GRPC_BYTES as u32),
        (gateway, "/throng.game.v1.GameService/Play", Role::Game, 4 << 20),
        (gateway, "/throng.game.v1.GameService/GetMap", Role::Game, 4 << 20),
        (gateway, "/grpc.health.v1.Health/Check", Role::Ticket, 1024),
    ];
    for (server, path, role, limit) in calls {
        for length in [limit + 1, u32::MAX] {
            let status = call(&server.address("--grpc"), path, Some(&secret().key(role)), length);
            assert_eq!(status.code(), Code::OutOfRange, "{path}: {status}");
            assert_mentions(status.message(), &[&limit.to_string()]);
        }
    }

    for length in [MAX_CLIENT_MESSAGE_BYTES as u32 + 1, u32::MAX] {
        let connection = connect(gateway);
        let closed = block_on(async {
            let (mut send, _receive) = connection.open_bi().await.unwrap();
            send.write_all(&length.to_le_bytes()).await.unwrap();
            connection.closed().await
        });
        assert_mentions(&closed.to_string(), &["longer than the limit"]);
    }

    for length in [8193, 1_u64 << 32] {
        let mut socket = Socket::open(gateway);
        // A masked binary frame with a 64-bit length.
        socket.0.get_mut().write_all(&[&[0x82, 0xff][..], &length.to_be_bytes(), &[0; 4]].concat()).unwrap();
        socket.assert_closed_with(CloseCode::Protocol, "cannot be read");
    }

    let post = format!(
        "POST /guest HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        1_u64 << 32,
        " ".repeat(1025)
    );
    assert_eq!(status_line(gateway, &post), "HTTP/1.1 413");
    let endless_head = format!("GET /join HTTP/1.1\r\nCookie: {}", "a".repeat(32 * 1024));
    assert_eq!(status_line(gateway, &endless_head), "HTTP/1.1 431");

    gateway.join(&sign(&ticket(1))).unwrap();
    cluster.status();
}
