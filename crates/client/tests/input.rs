//! When input packets are sent.

mod harness;

use harness::*;
use throng_client::*;
use throng_wire::InputPacket;

fn east(x: i8) -> Input {
    Input { movement: [x, 0], ..Input::default() }
}

/// The milliseconds at which packets are sent, for a caller that polls only at `next_timeout_us`.
fn sent_until(game: &mut Harness, end_ms: u64) -> Vec<u64> {
    let mut times_ms = Vec::new();
    while game.session.next_timeout_us() <= end_ms * 1000 {
        game.now_us = game.now_us.max(game.session.next_timeout_us());
        let (ping, packet) = (game.session.poll_stream(game.now_us), game.session.poll_datagram(game.now_us));
        assert!(ping.is_some() || packet.is_some(), "it woke for nothing");
        times_ms.extend(packet.map(|_| game.now_us / 1000));
    }
    game.now_us = end_ms * 1000;
    times_ms
}

#[test]
fn an_idle_client_sends_once_a_second_and_at_once_after_a_snapshot() {
    let mut game = Harness::joined();
    assert_eq!(sent_until(&mut game, 2300), [0, 1000, 2000]);
    game.send(&[]);
    game.session.set_input(Input::default()).unwrap();
    assert_eq!(sent_until(&mut game, 4000), [2300, 3300]);
}

#[test]
fn a_changed_input_is_repeated_for_half_a_second_and_then_once_a_second() {
    let mut game = Harness::joined();
    game.session.set_input(east(127)).unwrap();
    assert_eq!(sent_until(&mut game, 1950), [0, 125, 250, 375, 500, 1500]);
    game.session.set_input(Input::default()).unwrap();
    assert_eq!(sent_until(&mut game, 4000), [1950, 2075, 2200, 2325, 2450, 3450]);
}

#[test]
fn every_second_snapshot_is_acknowledged_and_a_held_ack_says_how_long_it_waited() {
    let mut game = Harness::joined();
    sent_until(&mut game, 50);
    let mut sent = Vec::new();
    for now_ms in (50..=550).step_by(100) {
        game.send(&[]);
        sent.extend(sent_until(&mut game, now_ms + 100));
    }
    assert_eq!(sent, [50, 250, 450]);
    let held = InputPacket::decode(&game.session.poll_datagram(675_000).unwrap()).unwrap();
    assert_eq!((held.acks.mask, held.ack_delay_ms), (0b11_1111, 125));
}

#[test]
fn rapidly_changing_input_stays_under_the_limit_and_the_latest_is_sent() {
    let mut game = Harness::joined();
    let mut sent = 0;
    for now_ms in 0..1000 {
        let input = east((now_ms % 127) as i8);
        game.session.set_input(input.clone()).unwrap();
        if let Some(bytes) = game.session.poll_datagram(now_ms * 1000) {
            sent += 1;
            let packet = InputPacket::decode(&bytes).unwrap();
            assert_eq!((packet.sequence, packet.input), (sent, input));
        }
    }
    assert_eq!(sent, 100);
}

#[test]
fn an_oversized_payload_leaves_the_last_input_in_force() {
    let mut session = Harness::joined().session;
    let with_payload = |bytes| Input { payload: vec![1; bytes], ..Input::default() };
    session.set_input(with_payload(256)).unwrap();
    assert_eq!(session.set_input(with_payload(257)), Err(InputError::PayloadTooLong(257)));
    assert_eq!(InputPacket::decode(&session.poll_datagram(0).unwrap()).unwrap().input, with_payload(256));
}
