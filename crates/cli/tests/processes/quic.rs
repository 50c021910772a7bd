//! How the gateway paces a QUIC connection: held acknowledgements, bulk data and clients that do not read.

use std::time::{Duration, Instant};

use quinn::{Connection, ConnectionError, RecvStream, SendStream};
use throng_proto::game::{self, PlayRequest};
use throng_wire::{ClientMessage, CloseCode, InputPacket, MAX_GAME_MESSAGE_BYTES, VERSION};

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Game, TestEnv, block_on, sign, ticket, wait_for, wait_until};
use crate::packets::connect;

const ACK_HOLD: Duration = Duration::from_millis(125);

fn log_in(connection: &Connection) -> (SendStream, RecvStream) {
    block_on(async {
        let (mut send, mut receive) = connection.open_bi().await.unwrap();
        let login = ClientMessage::Login { version: VERSION, ticket: sign(&ticket(1)) };
        send.write_all(&login.encode()).await.unwrap();
        receive.read_exact(&mut [0]).await.expect("a welcome comes");
        (send, receive)
    })
}

fn large_messages(numbers: std::ops::Range<u8>) -> PlayRequest {
    let message = |number| game::ClientMessage { player: 1, payload: vec![number; MAX_GAME_MESSAGE_BYTES] };
    PlayRequest { messages: numbers.map(message).collect(), ..PlayRequest::default() }
}

#[test]
fn acknowledgements_are_held_but_do_come() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let connection = connect(&cluster.gateway);
    let _stream = log_in(&connection);
    let (started, before) = (Instant::now(), connection.stats().frame_rx.acks);
    for sequence in 1..=100 {
        connection.send_datagram(InputPacket { sequence, ..InputPacket::default() }.encode().into()).unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
    let acks = wait_for("an acknowledgement", || connection.stats().frame_rx.acks - before, |&acks| acks > 0);
    // QUIC's usual rule would give 50.
    let most = 3 + started.elapsed().div_duration_f32(ACK_HOLD) as u64;
    assert!(acks <= most, "{acks} in {:?}", started.elapsed());
    assert_eq!(connection.stats().path.lost_packets, 0);
}

#[test]
fn messages_far_larger_than_the_send_window_arrive_whole_and_in_order() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let (game, client) =
        (Game::connect(&cluster.gateway, "test", 0.0), cluster.gateway.join(&sign(&ticket(1))).unwrap());
    game.send(large_messages(0..24));
    let mut received = Vec::new();
    wait_until("every message", || {
        let message =
            |event| if let throng_client::Event::Message(bytes) = event { Some(bytes) } else { None };
        received.extend(std::iter::from_fn(|| client.poll_event()).filter_map(message));
        received.len() == 24
    });
    assert!(received.into_iter().eq(large_messages(0..24).messages.into_iter().map(|it| it.payload)));
}

#[test]
fn a_client_that_does_not_read_its_stream_is_closed_and_counted_once() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let (game, connection) = (Game::connect(&cluster.gateway, "test", 0.0), connect(&cluster.gateway));
    let _stream = log_in(&connection);
    (0..4).for_each(|_| game.send(large_messages(0..24)));
    let reason = wait_for("it to be closed", || connection.close_reason(), Option::is_some);
    let Some(ConnectionError::ApplicationClosed(close)) = reason else { panic!("{reason:?}") };
    assert_eq!(close.error_code.into_inner(), CloseCode::TooSlow as u64);
    wait_for("it to be gone", || cluster.gateway.metric("throng_clients"), |&clients| clients == 0);
    assert_eq!(cluster.gateway.metric("throng_clients_too_slow_total"), 1);
}
