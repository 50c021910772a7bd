//! WebSocket clients are held to the same rules as QUIC clients.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use throng_proto::game::client_event::Event;
use throng_wire::{Acks, ClientMessage, CloseCode, Input, InputPacket, VERSION};
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Game, Process, TestEnv, assert_mentions, sign, ticket, wait_for};

pub const UPGRADE: &str = "GET /ws HTTP/1.1\r\nHost: gateway\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    pub fn open(gateway: &Process) -> Socket {
        Socket::open_at(&gateway.address("--http"))
    }

    pub fn open_at(address: &str) -> Socket {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        stream.write_all(UPGRADE.as_bytes()).unwrap();
        let (mut head, mut byte) = (String::new(), [0]);
        while !head.ends_with("\r\n\r\n") {
            stream.read_exact(&mut byte).unwrap();
            head.push(byte[0].into());
        }
        // The key and its answer are the example in RFC 6455.
        assert_mentions(&head, &["101", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="]);
        Socket(WebSocket::from_raw_socket(stream, Role::Client, None))
    }

    pub fn join(gateway: &Process, ticket: &str) -> Socket {
        Socket::open(gateway).log_in(ticket)
    }

    pub fn log_in(mut self, ticket: &str) -> Socket {
        self.send(login(VERSION, ticket));
        let welcome = self.0.read().unwrap().into_data();
        assert_eq!([welcome[0], welcome[5]], [0, 3]);
        self
    }

    pub fn send(&mut self, message: impl Into<Message>) {
        self.0.send(message.into()).unwrap();
    }

    /// The sequence number of the next snapshot.
    fn snapshot(&mut self) -> u16 {
        loop {
            if let [1, low, high, ..] = self.0.read().unwrap().into_data()[..] {
                return u16::from_le_bytes([low, high]);
            }
        }
    }

    #[track_caller]
    pub fn assert_closed_with(mut self, code: CloseCode, reason: &str) {
        loop {
            if let Message::Close(Some(frame)) = self.0.read().unwrap() {
                assert_eq!(u16::from(frame.code), 4000 + code as u16, "{}", frame.reason);
                return assert_mentions(&frame.reason, &[reason]);
            }
        }
    }
}

fn login(version: u16, ticket: &str) -> Vec<u8> {
    [vec![0], ClientMessage::Login { version, ticket: ticket.to_owned() }.encode()].concat()
}

pub fn pressing(sequence: u32, buttons: u16, acks: Acks) -> Vec<u8> {
    InputPacket {
        sequence,
        acks,
        input: Input { buttons, ..Input::default() },
        render_delay_ms: None,
        ack_delay_ms: 0,
    }
    .encode()
}

#[test]
fn a_socket_is_closed_with_the_code_and_the_reason_that_quic_would_give() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let gateway = &cluster.gateway;
    let (silent, spent) = (Socket::open(gateway), sign(&ticket(1)));
    let first = Socket::join(gateway, &spent);
    let _over_quic = gateway.join(&sign(&ticket(1))).unwrap();
    first.assert_closed_with(CloseCode::Replaced, "logged in again");

    // This ticket's header is a long string. The reason quotes it, and so is too long for a close frame.
    let wordy = format!("IsOp{}Ig.e30.AA", "w6nDqcOp".repeat(40));
    let refusals: [(Message, _, _); 7] = [
        (login(VERSION, &spent).into(), CloseCode::BadTicket, "already been used"),
        (login(VERSION, &wordy).into(), CloseCode::BadTicket, "éééééééé"),
        (login(VERSION + 1, &spent).into(), CloseCode::Version, "version 2"),
        (vec![0, 1, 0, 0, 0, 99].into(), CloseCode::Protocol, "unknown kind"),
        (vec![0, 1, 16, 0, 0].into(), CloseCode::Protocol, "longer than the limit"),
        (vec![0; 8193].into(), CloseCode::Protocol, "cannot be read"),
        ("hello".into(), CloseCode::Protocol, "binary"),
    ];
    for (message, code, reason) in refusals {
        let mut socket = Socket::open(gateway);
        socket.send(message);
        socket.assert_closed_with(code, reason);
    }
    assert_eq!(gateway.get("/ws").0, 426);
    silent.assert_closed_with(CloseCode::Idle, "no login");
    let last = Socket::join(gateway, &sign(&ticket(2)));
    gateway.stop();
    last.assert_closed_with(CloseCode::Stopping, "stopping");
}

#[test]
fn bad_and_excess_datagrams_are_counted_and_dropped_and_the_socket_stays() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let game = Game::connect(&cluster.gateway, "test", 0.0);
    let mut socket = Socket::join(&cluster.gateway, &sign(&ticket(1)));
    let rejected =
        |reason| cluster.gateway.metric(&format!("throng_packets_rejected_total{{reason={reason:?}}}"));
    for bytes in [pressing(2, 7, Acks::default()), pressing(1, 1, Acks::default()), vec![], vec![2; 1025]] {
        socket.send(bytes);
    }
    let counts = || ["replayed", "malformed", "oversized"].map(rejected);
    wait_for("one of each", counts, |counts| *counts == [1, 1, 1]);
    let is_press = |event: &Option<Event>| matches!(event, Some(Event::Input(input)) if input.buttons == 7);
    game.wait_for_received("the press", |received| {
        received.all.clients.iter().any(|client| is_press(&client.event))
    });

    let flood = || {
        (0..500).for_each(|_| socket.send(pressing(1, 1, Acks::default())));
        rejected("rate_limited")
    };
    wait_for("the flood to be limited", flood, |&count| count > 0);
    assert_eq!(cluster.gateway.metric("throng_clients"), 1);
    drop(socket);
    wait_for("the client to be missed", || cluster.gateway.metric("throng_clients"), |&count| count == 0);
}

#[test]
fn snapshots_are_dropped_rather_than_queued_for_a_client_that_falls_behind() {
    let busy = "version: 1\nname: busy\nsize: 40m\ntick_rate: 30Hz\narchetypes: { wolf: {} }\n\
        spawners: [{ archetype: wolf, groups: 20 }]\n";
    let cluster = Cluster::start(TestEnv::new(busy), &["a"]);
    let _referee = cluster.referee();
    let mut socket = Socket::join(&cluster.gateway, &sign(&ticket(1)));
    let mut sequence = 0;
    let mut next = |acks| {
        sequence += 1;
        socket.send(pressing(sequence, 0, acks));
        socket.snapshot()
    };
    // The socket applies no backpressure here, so only missing acknowledgements can hold snapshots back.
    let received: Vec<u16> = (0..36).map(|_| next(Acks::default())).collect();
    assert!(received[35] - received[31] > 4, "{received:?}");

    let mut latest = received[35];
    let step = || {
        let before = latest;
        latest = next(Acks { latest, mask: 1 });
        latest - before
    };
    wait_for("snapshots to flow again", step, |&step| step == 1);
}
