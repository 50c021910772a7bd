//! The table of nearby NPCs, now and as a player saw them.

use game::{Engine, Npc};

use crate::harness::*;

/// The wolf, running at 10 m/s, which is a metre a tick.
fn running(position: Option<Vector>, destination: Option<Vector>) -> Npc {
    Npc {
        id: WOLF.npc,
        life: WOLF.life,
        health: 1.0,
        position,
        destination,
        speed: 10.0,
        ..Default::default()
    }
}

fn along_x(from: f32, to: f32) -> Npc {
    running(point(from, 0.0, 0.0), point(to, 0.0, 0.0))
}

fn report(test: &mut TestStream, npcs: Vec<Npc>, left: Vec<u64>) {
    test.session.set_player(player(PLAYER, 0.0)).unwrap();
    test.step(PlayResponse {
        nearby: vec![game::Nearby { player: PLAYER, npcs, left }],
        ..Default::default()
    });
}

fn x_ago(test: &TestStream, seconds: f32) -> Option<f32> {
    test.session.nearby_ago(PLAYER, seconds).next().map(|npc| npc.position.x.round())
}

#[test]
fn npc_is_rewound_along_its_earlier_moves_by_at_most_a_second() {
    let mut test = TestStream::new();
    report(&mut test, vec![along_x(0.0, 100.0)], vec![]);
    test.wait(29);
    report(&mut test, vec![along_x(30.0, 27.0)], vec![]);
    test.wait(5);
    for (seconds, x) in [(0.0, 27.0), (0.4, 29.0), (0.7, 28.0), (1.0, 25.0), (60.0, 25.0), (f32::NAN, 27.0)] {
        assert_eq!(x_ago(&test, seconds), Some(x), "{seconds} s");
    }
}

#[test]
fn player_sees_npcs_as_long_ago_as_its_input_says() {
    let mut test = TestStream::new();
    test.step(joined(PLAYER));
    report(&mut test, vec![along_x(0.0, 100.0)], vec![]);
    test.wait(7);
    let input = game::Input { view_delay_s: 0.3, ..Default::default() };
    test.step(from_client(PLAYER, game::client_event::Event::Input(input)));
    let seen = test.session.nearby_as_seen(PLAYER).next().unwrap();
    assert_eq!([seen.position.x, seen.distance_m, seen.position_now.x].map(f32::round), [5.0, 5.0, 8.0]);
    assert_eq!((seen.id, test.session.nearby(PLAYER).next().unwrap().position), (WOLF, seen.position_now));
}

#[test]
fn speed_is_over_the_ground_and_in_metres_in_every_engine() {
    // Each slope runs 4 m along the ground and rises 3 m. After 2 m over the ground, the NPC is 2.5 m away.
    for (engine, top) in [
        (Engine::Unspecified, point(0.0, 4.0, 3.0)),
        (Engine::Godot, point(0.0, 3.0, 4.0)),
        (Engine::Unreal, point(0.0, 400.0, 300.0)),
    ] {
        let mut test = TestStream::unconnected();
        test.welcome.set_engine(engine);
        test.connect(PlayResponse::default());
        report(&mut test, vec![running(point(0.0, 0.0, 0.0), top)], vec![]);
        test.wait(2);
        assert_eq!(test.session.nearby(PLAYER).next().unwrap().distance_m, 2.5, "{engine:?}");
    }
}

#[test]
fn npc_that_has_left_is_found_only_in_the_past() {
    let mut test = TestStream::new();
    report(&mut test, vec![along_x(2.0, 2.0)], vec![]);
    report(&mut test, vec![], vec![WOLF.npc]);
    assert_eq!([x_ago(&test, 0.0), x_ago(&test, 0.3)], [None, Some(2.0)]);
    test.wait(10);
    assert_eq!(x_ago(&test, 1.0), None);
}

#[test]
fn rewind_reaches_no_earlier_life_or_stream() {
    let mut test = TestStream::new();
    report(&mut test, vec![along_x(2.0, 2.0)], vec![]);
    report(&mut test, vec![Npc { life: 4, ..along_x(9.0, 9.0) }], vec![]);
    assert_eq!(x_ago(&test, 0.5), Some(9.0));
    report(&mut test, vec![Npc { life: 4, health: 0.0, ..along_x(9.0, 9.0) }], vec![]);
    assert_eq!(x_ago(&test, 0.5), None);
    report(&mut test, vec![along_x(2.0, 2.0)], vec![]);
    test.connect(PlayResponse::default());
    assert_eq!(x_ago(&test, 0.5), None);
}
