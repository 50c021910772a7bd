//! The positions at which entities are drawn.

mod harness;

use harness::*;
use proptest::prelude::*;
use throng_client::*;
use throng_wire::{Change, Update};

const FRAME_US: u64 = 10_000;
const WALK_PER_FRAME_M: f32 = 0.05;
/// How far the server's own position jumps when a turn snaps it to the grid.
const ROUNDING_M: f32 = 0.0625;

fn wolf_walking_east() -> Harness {
    let mut game = Harness::joined();
    game.send(&[(0, enter(WOLF, eastwards()))]);
    game
}

fn drawn(game: &Harness) -> Vec3 {
    game.wolf().position_at(game.session.render_time(game.now_us))
}

/// Delivers `change`, draws frames for `duration_us`, and returns the longest step between two frames.
fn longest_step_m(game: &mut Harness, change: Change, duration_us: u64) -> f32 {
    let (mut last, mut longest) = (drawn(game), 0.0_f32);
    game.send(&[(0, change)]);
    for _ in 0..duration_us / FRAME_US {
        game.now_us += FRAME_US;
        longest = longest.max(last.distance(drawn(game)));
        last = drawn(game);
    }
    longest
}

fn assert_on(game: &Harness, segment: Segment) {
    let tick = game.session.render_time(game.now_us).tick();
    assert_eq!(game.wolf().position_at(tick.into()), segment.position(tick));
}

fn turned(segment: Segment, at: Tick, angle: f32) -> Segment {
    let from = segment.position(at);
    walk(from, from + Vec2::from_angle(angle).extend(0.1) * 30.0, at)
}

proptest! {
    #[test]
    fn with_no_late_segment_it_is_exactly_where_the_server_has_it(
        turns in prop::collection::vec(prop::option::of((0.0..6.3_f32, 0..2_u64)), 1..50),
    ) {
        let (mut game, mut truth) = (wolf_walking_east(), vec![eastwards()]);
        game.now_us = 1_000_000 + TICK_US / 2;
        for choice in turns {
            game.now_us += SEND_PERIOD_US;
            if let Some((angle, age)) = choice {
                truth.push(turned(truth[truth.len() - 1], Tick(game.tick().0 - age), angle));
            }
            game.send(&[(0, turn(truth[truth.len() - 1]))]);
            let rendered = game.session.render_time(game.now_us).tick();
            for tick in (rendered.0 - 9..=game.tick().0).map(Tick) {
                let segment = truth.iter().rfind(|segment| segment.start() <= tick).unwrap();
                prop_assert_eq!(game.wolf().position_at(tick.into()), segment.position(tick));
            }
        }
    }

    #[test]
    fn under_loss_it_never_jumps_and_ends_where_the_server_has_it(
        turns in prop::collection::vec((0.0..6.3_f32, 0..8_u32), 1..30),
    ) {
        let (mut game, mut truth) = (wolf_walking_east(), eastwards());
        for (angle, periods_lost) in turns {
            // The client is a segment behind for some periods, and never receives the segment in between.
            let known = game.wolf().segment();
            truth = turned(turned(truth, game.tick(), -angle), game.tick().after(1), angle);
            let waiting_m = longest_step_m(&mut game, turn(known), u64::from(periods_lost + 1) * SEND_PERIOD_US);
            let catching_up_m = longest_step_m(&mut game, turn(truth), 3 * SEND_PERIOD_US);
            prop_assert!(waiting_m.max(catching_up_m) < 8.0 * WALK_PER_FRAME_M, "{waiting_m} {catching_up_m}");
        }
        game.now_us += 400_000;
        assert_on(&game, truth);
    }
}

#[test]
fn a_rewind_to_an_earlier_segment_is_blended() {
    let mut game = wolf_walking_east();
    game.now_us = 5_000_000;
    let westwards = turned(eastwards(), game.tick(), std::f32::consts::PI);
    longest_step_m(&mut game, turn(westwards), 2_000_000);
    // 20 m apart, closed in 40 frames.
    assert!(longest_step_m(&mut game, turn(eastwards()), 500_000) < 0.5 + WALK_PER_FRAME_M);
    assert_on(&game, eastwards());
}

#[test]
fn a_rewind_cancels_a_turn_that_has_yet_to_be_drawn() {
    let mut game = wolf_walking_east();
    game.now_us = 5_000_000;
    game.send(&[(0, turn(turned(eastwards(), game.tick(), 2.0)))]);
    assert!(longest_step_m(&mut game, turn(eastwards()), 500_000) < WALK_PER_FRAME_M + 0.001);
    assert_on(&game, eastwards());
}

#[test]
fn more_turns_ahead_than_it_keeps_cause_no_jump() {
    let (mut game, mut truth) = (wolf_walking_east(), eastwards());
    game.now_us = 5_000_000;
    let before = drawn(&game);
    for ahead in 0..16 {
        truth = turned(truth, game.tick().after(ahead), ahead as f32);
        game.send(&[(0, turn(truth))]);
    }
    assert_eq!(drawn(&game), before);
    assert!(longest_step_m(&mut game, turn(truth), 1_500_000) < 2.0 * WALK_PER_FRAME_M + ROUNDING_M);
    assert_on(&game, truth);
}

#[test]
fn a_teleport_snaps_at_its_own_tick() {
    let mut game = wolf_walking_east();
    game.now_us = 1_000_000;
    let (at, far) = (game.tick(), Vec3::Y * 40.0);
    game.send(&[(0, turn(walk(far, far, at)))]);
    assert_on(&game, eastwards());
    assert_eq!(game.wolf().position_at(at.into()), far);
}

#[test]
fn a_new_life_snaps_however_near() {
    let mut game = wolf_walking_east();
    game.now_us = 400_000;
    let (motion, vitals) = (motion(walk(Vec3::Y, Vec3::Y, game.tick())), Vitals { life: 1, ..ALIVE });
    game.send(&[(
        0,
        Change::Update(Update { motion: Some(motion), vitals: Some(vitals), ..Update::default() }),
    )]);
    assert_eq!(drawn(&game), Vec3::Y);
}

#[test]
fn a_short_jump_snaps_if_it_comes_as_an_enter_and_otherwise_glides() {
    let beside = |game: &Harness| walk(Vec3::new(5.0, 3.0, 0.0), Vec3::Y * 50.0, game.tick());
    let steps_m = [|segment| enter(WOLF, segment), turn].map(|change: fn(Segment) -> Change| {
        let mut game = wolf_walking_east();
        game.now_us = 1_000_000;
        let change = change(beside(&game));
        longest_step_m(&mut game, change, 1_000_000)
    });
    assert!(steps_m[0] > 2.9 && steps_m[1] < 0.2, "{steps_m:?}");
}

#[test]
fn a_knockback_is_drawn_as_the_server_has_it() {
    let mut game = wolf_walking_east();
    game.now_us = 1_000_000;
    let from = eastwards().position(game.tick());
    let thrown = Segment::new(from, from - Vec3::X * 6.0, Speed(2000), game.tick(), rate());
    assert!((0.19..0.21).contains(&longest_step_m(&mut game, turn(thrown), 1_000_000)));
    assert_on(&game, thrown);
}
