//! The client's estimates of world time and render time.

mod harness;

use std::collections::VecDeque;

use harness::*;
use proptest::prelude::*;
use throng_client::*;
use throng_wire::{ClientMessage, ServerMessage};

const STEP_US: u64 = 1000;

/// Answers pings with the latencies in `trips_ms` (outward, return), and checks that time only goes forwards. The
/// gateway's clock is offset by `shift_us`.
fn run(game: &mut Harness, seconds: u64, shift_us: i64, trips_ms: &[(u64, u64)]) {
    let (mut trips_ms, mut pongs) = (trips_ms.iter().cycle(), VecDeque::new());
    let times =
        |game: &Harness| [game.session.world_time(game.now_us), game.session.render_time(game.now_us)];
    for _ in 0..seconds * 1_000_000 / STEP_US {
        let before = times(game);
        game.now_us += STEP_US;
        if let Some(bytes) = game.session.poll_stream(game.now_us) {
            let Ok(ClientMessage::Ping { client_us }) = ClientMessage::decode(&bytes[4..]) else { panic!() };
            let (there_ms, back_ms) = trips_ms.next().unwrap();
            let answered_us = game.now_us + there_ms * 1000;
            let world_us = world_us(answered_us).wrapping_add_signed(shift_us);
            pongs.push_back((answered_us + back_ms * 1000, ServerMessage::Pong { client_us, world_us }));
        }
        while let Some((_, pong)) = pongs.pop_front_if(|(arrives_us, _)| *arrives_us <= game.now_us) {
            game.send_message(pong);
        }
        let after = times(game);
        assert!(after[0] > before[0] && after[1] > before[1] && after[1] < after[0]);
    }
}

fn ms_ahead_of_the_first_clock(game: &Harness, time: WorldTime) -> f64 {
    (time.ticks() * TICK_US as f64 - world_us(game.now_us) as f64) / 1000.0
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn one_clean_ping_in_eight_keeps_the_clock_right(
        mut trips_ms in prop::collection::vec((41..300_u64, 41..300_u64), 8),
        clean in 0..8_usize,
    ) {
        trips_ms[clean] = (40, 40);
        let mut game = Harness::joined();
        run(&mut game, 30, 40_000, &trips_ms);
        let error_ms = ms_ahead_of_the_first_clock(&game, game.session.world_time(game.now_us)) - 40.0;
        prop_assert!(error_ms.abs() < 0.1, "{error_ms}");
    }
}

#[test]
fn the_clock_follows_a_jump_either_way_without_running_backwards() {
    for shift_ms in [300, 60_000, -300, -3000] {
        let mut game = Harness::joined();
        run(&mut game, 10, 0, &[(10, 10)]);
        run(&mut game, 15, shift_ms * 1000, &[(30, 30)]);
        let ahead_ms = ms_ahead_of_the_first_clock(&game, game.session.world_time(game.now_us));
        assert!((ahead_ms - shift_ms as f64).abs() < 0.1, "{ahead_ms} for {shift_ms}");
    }
}

#[test]
fn render_time_covers_latency_jitter_and_the_send_period_but_not_one_stall() {
    let mut game = Harness::joined();
    let trips_ms = [(50, 50), (50, 80), (50, 60), (50, 80), (50, 50), (50, 900), (50, 50), (50, 60)];
    run(&mut game, 60, 0, &trips_ms);
    let delay_ms = -ms_ahead_of_the_first_clock(&game, game.session.render_time(game.now_us));
    let needed_ms = 80.0 + (SEND_PERIOD_US + TICK_US / 2) as f64 / 1000.0;
    assert!((needed_ms..needed_ms + 20.0).contains(&delay_ms), "{delay_ms}");
    assert_eq!(game.session.stats().round_trip.unwrap().as_millis(), 110);
}

#[test]
fn render_time_falls_back_while_snapshots_are_late_but_not_for_one_stall() {
    let mut game = Harness::joined();
    run(&mut game, 10, 0, &[(1, 1)]);
    let mut delay_ms_after = |late_ms: &[u64]| {
        for late_ms in late_ms {
            let bytes = game.write(&[]);
            game.now_us += TICK_US / 2 + late_ms * 1000;
            game.session.handle_datagram(game.now_us, &bytes);
            game.now_us = (game.now_us + 1).next_multiple_of(SEND_PERIOD_US);
        }
        -ms_ahead_of_the_first_clock(&game, game.session.render_time(game.now_us))
    };
    let usual_ms = delay_ms_after(&[0; 10]);
    assert!((delay_ms_after(&[900, 0, 0, 30, 30, 30, 30, 0]) - usual_ms).abs() < 1.0);
    // The snapshots are 300 ms apart, so a change can be 500 ms old when it arrives.
    let overloaded_ms = delay_ms_after(&[225; 10]);
    assert!((450.0..550.0).contains(&overloaded_ms), "{overloaded_ms}");
    assert!((delay_ms_after(&[0; 100]) - usual_ms).abs() < 1.0);
}
