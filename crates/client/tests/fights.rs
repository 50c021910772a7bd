//! Facing, targets, telegraphs and modifiers, as a client draws them.

mod harness;

use harness::*;
use throng_client::*;
use throng_spatial::{AimedShape, Facing, Telegraph as Sent};
use throng_wire::{Addition, Change, InputPacket, Names, ServerMessage, Update};

fn after(ticks: f64) -> WorldTime {
    WorldTime::from_ticks(ORIGIN.0 as f64 + ticks)
}

fn degrees(entity: &Entity, ticks: f64) -> f32 {
    entity.facing_at(after(ticks)).to_angle().to_degrees().round()
}

fn standing() -> Segment {
    Segment::standing(Vec3::ZERO, Speed(500), ORIGIN)
}

fn no_change() -> Change {
    Change::Update(Update::default())
}

fn facing(steps: u8) -> Addition<'static> {
    Addition { facing: Some(Facing(steps)), ..Addition::default() }
}

/// Circles, each with the ticks after the origin at which it starts, lands and ends.
fn circles(all: &[[u32; 3]]) -> Addition<'static> {
    let area = AimedShape { shape: Shape::Circle { radius_m: 3.0 }, origin: Vec3::X, direction: Vec2::X };
    let telegraphs = all.iter().map(|ticks| {
        let [starts_at, lands_at, ends_at] = ticks.map(|ticks| ORIGIN.after(ticks));
        Sent { area, action: 0, starts_at, lands_at, ends_at, is_helpful: false }
    });
    Addition { telegraphs: Some(telegraphs.collect()), ..Addition::default() }
}

fn progress(game: &Harness, ticks: f64) -> Vec<f32> {
    game.wolf().telegraphs_at(after(ticks)).map(|telegraph| telegraph.progress).collect()
}

fn begun(game: &mut Harness) -> usize {
    game.events().iter().filter(|event| matches!(event, Event::TelegraphBegan { npc: NpcId(1), .. })).count()
}

/// Wolves turn at 90 degrees a second.
fn with_slow_wolves() -> Harness {
    let mut game = Harness::joined();
    game.send_message(ServerMessage::Names(Names { turn_rates: vec![90.0], ..Names::default() }));
    game
}

#[test]
fn an_npc_turns_the_shorter_way_at_its_archetypes_rate_from_the_snapshots_tick() {
    let mut game = with_slow_wolves();
    game.send_with(enter(WOLF, standing()), facing(96));
    game.now_us = 10 * TICK_US;
    game.send_with(no_change(), facing(160));
    let drawn = [0.0, 10.0, 14.0, 26.0, 30.0, 99.0].map(|ticks| degrees(game.wolf(), ticks));
    assert_eq!(drawn, [135.0, 135.0, 153.0, -153.0, -135.0, -135.0]);
    assert_eq!(game.events(), [Event::Entered(WOLF), Event::Changed(WOLF)]);
    game.send_with(no_change(), facing(160));
    assert_eq!(game.events(), []);
}

#[test]
fn a_walker_faces_along_its_segment_unless_it_is_thrown() {
    let mut game = with_slow_wolves();
    game.send_with(enter(WOLF, standing()), facing(64));
    game.send_with(turn(eastwards()), facing(64));
    assert_eq!(degrees(game.wolf(), 99.0), 90.0);
    game.send(&[(0, turn(eastwards()))]);
    assert_eq!([10.0, 99.0].map(|ticks| degrees(game.wolf(), ticks)), [45.0, 0.0]);
}

#[test]
fn a_player_turns_quickly_and_keeps_its_facing_when_it_stops() {
    let (mut game, player) = (with_slow_wolves(), EntityId::Player(PlayerId(7)));
    game.send(&[(0, enter(player, eastwards()))]);
    game.send(&[(0, turn(walk(Vec3::ZERO, Vec3::Y * 50.0, ORIGIN.after(1))))]);
    game.send(&[(0, turn(Segment::standing(Vec3::Y, Speed(0), ORIGIN.after(5))))]);
    let drawn = [1.0, 2.0, 99.0].map(|ticks| degrees(game.session.view().get(player).unwrap(), ticks));
    assert_eq!(drawn, [0.0, 36.0, 90.0]);
}

#[test]
fn a_teleport_and_a_new_life_snap_the_facing() {
    let mut game = with_slow_wolves();
    game.send_with(enter(WOLF, standing()), facing(0));
    game.send_with(enter(WOLF, Segment::standing(Vec3::X * 50.0, Speed(500), ORIGIN)), facing(64));
    assert_eq!(degrees(game.wolf(), 0.0), 90.0);
    let vitals = Some(Vitals { life: 1, ..ALIVE });
    game.send_with(Change::Update(Update { vitals, ..Update::default() }), facing(192));
    assert_eq!(degrees(game.wolf(), 0.0), -90.0);
}

#[test]
fn a_telegraph_fills_lingers_and_ends_without_another_snapshot() {
    let mut game = Harness::joined();
    game.send_with(enter(WOLF, standing()), circles(&[[2, 22, 30]]));
    let drawn = [1.9, 2.0, 7.0, 22.0, 30.0, 30.1].map(|ticks| progress(&game, ticks));
    assert_eq!(drawn, [vec![], vec![0.0], vec![0.25], vec![1.0], vec![1.0], vec![]]);
    assert_eq!(game.wolf().telegraphs().next().unwrap().distance_m(Vec2::X * 6.0), 2.0);
}

#[test]
fn a_telegraph_begins_once_however_often_it_is_sent() {
    let mut game = Harness::joined();
    game.send_with(enter(WOLF, standing()), circles(&[[0, 20, 20]]));
    assert_eq!(begun(&mut game), 1);
    game.send_with(enter(WOLF, standing()), circles(&[[0, 20, 20]]));
    game.send_with(no_change(), circles(&[[0, 20, 60]]));
    assert_eq!((begun(&mut game), progress(&game, 10.0)), (0, vec![0.5]));
    game.send_with(no_change(), circles(&[[0, 20, 60], [30, 40, 40]]));
    assert_eq!((begun(&mut game), progress(&game, 35.0)), (1, vec![1.0, 0.5]));
}

#[test]
fn an_interrupted_telegraph_is_drawn_until_the_render_time_reaches_the_interruption() {
    let mut game = Harness::joined();
    game.send_with(enter(WOLF, standing()), circles(&[[0, 20, 20]]));
    game.now_us = 10 * TICK_US;
    game.send_with(no_change(), circles(&[]));
    assert_eq!([5.0, 10.0].map(|ticks| progress(&game, ticks)), [vec![0.25], vec![]]);
    assert_eq!(game.wolf().telegraphs().count(), 0);
}

#[test]
fn an_update_keeps_the_target_and_modifiers_that_it_lacks_and_an_enter_clears_them() {
    let mut game = Harness::joined();
    let burning = [ActiveModifier { modifier: 1, stacks: 2, ends_at: None }];
    let addition = Addition { target: Some(Some(BOAR)), modifiers: Some(burning[..].into()), ..facing(0) };
    game.send_with(enter(WOLF, standing()), addition);
    game.send_with(no_change(), facing(9));
    assert_eq!((game.wolf().target(), game.wolf().modifiers()), (Some(BOAR), &burning[..]));
    game.events();
    game.send_with(enter(WOLF, standing()), facing(9));
    assert_eq!((game.wolf().target(), game.wolf().modifiers()), (None, &[][..]));
    assert_eq!(game.events(), [Event::Changed(WOLF)]);
}

#[test]
fn an_input_packet_says_how_far_behind_the_client_draws() {
    let mut game = Harness::joined();
    let packet = InputPacket::decode(&game.session.poll_datagram(0).unwrap()).unwrap();
    let behind_ticks = game.session.world_time(0).ticks() - game.session.render_time(0).ticks();
    assert_eq!(packet.render_delay_ms, Some((behind_ticks * 50.0).round() as u16));
}
