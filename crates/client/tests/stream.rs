//! Messages on the reliable stream, and the event queue.

mod harness;

use harness::*;
use proptest::prelude::*;
use throng_client::*;
use throng_wire::{Change, ClientMessage, MAX_GAME_MESSAGE_BYTES, ServerMessage, VERSION};

const DEATH: Death = Death::new(NpcId(1), 0, None, ORIGIN);

#[test]
fn only_the_login_is_sent_before_the_welcome() {
    let mut session = Session::new("secret");
    assert!(!format!("{session:?}").contains("secret"));
    assert_eq!(session.next_timeout_us(), 0);
    let login = ClientMessage::Login { version: VERSION, ticket: "secret".into() };
    assert_eq!(session.poll_stream(0), Some(login.encode()));
    assert_eq!((session.poll_stream(1 << 30), session.poll_datagram(1 << 30)), (None, None));
    assert_eq!(session.next_timeout_us(), u64::MAX);
}

#[test]
fn messages_arrive_in_order_past_kinds_that_are_unknown() {
    let unknown = vec![2, 0, 0, 0, 200, 1];
    let [first, death, game] =
        [ServerMessage::Welcome(welcome()), ServerMessage::Death(DEATH), ServerMessage::Game(vec![9])];
    let mut session = Session::new("ticket");
    for byte in [first.encode(), death.encode(), unknown, game.encode()].concat() {
        session.handle_stream(0, &[byte]).unwrap();
    }
    assert_eq!(session.welcome(), Some(&welcome()));
    assert_eq!(session.poll_event(), Some(Event::Died(DEATH)));
    assert_eq!(session.poll_event(), Some(Event::Message(vec![9])));
}

#[test]
fn a_broken_stream_stays_broken() {
    let death = ServerMessage::Death(DEATH).encode();
    assert!(Session::new("ticket").handle_stream(0, &death).is_err());
    for nonsense in [vec![255; 4], vec![1, 0, 0, 0, 5], ServerMessage::Welcome(welcome()).encode()] {
        let mut game = Harness::joined();
        let error = game.session.handle_stream(0, &nonsense).unwrap_err();
        assert_eq!(game.session.handle_stream(0, &death), Err(error));
        assert_eq!(game.events(), []);
    }
}

#[test]
fn a_flood_of_changes_costs_no_death_or_message() {
    let mut game = Harness::joined();
    game.send_message(ServerMessage::Death(DEATH));
    for _ in 0..5000 {
        game.send(&[(0, enter(WOLF, eastwards())), (0, Change::Leave)]);
    }
    game.send_message(ServerMessage::Game(vec![9]));
    let events = game.events();
    assert!(matches!(events[0], Event::Overflowed { lost_deaths: 0, lost_messages: 0, .. }));
    assert_eq!(events[1..], [Event::Died(DEATH), Event::Message(vec![9])]);
    game.send(&[(0, enter(WOLF, eastwards()))]);
    assert_eq!(game.events(), [Event::Entered(WOLF)]);
}

#[test]
fn deaths_and_messages_beyond_the_limits_are_counted() {
    let mut game = Harness::joined();
    for _ in 0..2 {
        (0..70).for_each(|_| game.send_message(ServerMessage::Game(vec![0; MAX_GAME_MESSAGE_BYTES])));
        (0..4096).for_each(|_| game.send_message(ServerMessage::Death(DEATH)));
        let events = game.events();
        assert!(matches!(events[0], Event::Overflowed { lost_deaths: 64, lost_messages: 6, .. }));
        assert_eq!(events.len(), 1 + 4096);
    }
}

fn extreme() -> impl Strategy<Value = u64> {
    prop_oneof![0..10_u64, u64::MAX - 10.., any::<u64>()]
}

proptest! {
    #[test]
    fn no_time_or_damage_from_the_gateway_causes_a_panic(
        (world_us, send_every, hz) in (extreme(), 1_u16.., 1..=120_u32),
        rounds in prop::collection::vec((extreme(), extreme(), extreme(), any::<(usize, u8)>()), 0..20),
    ) {
        let (mut session, tick_rate) = (Session::new("ticket"), TickRate::new(hz).unwrap());
        let mut welcome = welcome();
        (welcome.world_us, welcome.send_every, welcome.tick_rate) = (world_us, send_every, tick_rate);
        session.handle_stream(0, &ServerMessage::Welcome(welcome).encode())?;
        for (round, (client_us, world_us, start, (at, byte))) in (1..).zip(rounds) {
            let now_us = u64::from(round) * 100_000;
            session.handle_stream(now_us, &ServerMessage::Pong { client_us, world_us }.encode())?;
            let mut bytes = snapshot(round, ORIGIN, &[(0, enter(WOLF, walk(Vec3::X, Vec3::Y, Tick(start))))]);
            let at = at % bytes.len();
            bytes[at] = byte;
            session.handle_datagram(now_us, &bytes);
            let _ = (session.poll_stream(now_us), session.poll_datagram(now_us));
            let time = session.render_time(now_us);
            prop_assert!(session.view().entities().all(|entity| entity.position_at(time).is_finite()));
        }
    }
}
