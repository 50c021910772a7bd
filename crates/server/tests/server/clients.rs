//! Joins, leaves, input and messages.

use game::client_event::Event::{Input, Left};

use crate::harness::*;

fn join(player: u64, is_repeat: bool) -> Event {
    Event::Joined { player, name: String::new(), spectator: false, is_repeat }
}

#[test]
fn client_that_left_during_a_cut_leaves_once_the_first_tick_is_over() {
    let mut test = TestStream::new();
    for id in 1..=3 {
        assert_eq!(test.step(joined(id)), [join(id, false)]);
    }
    assert_eq!(test.connect(joined(1)), [Event::Connected { is_new_cluster: false }, join(1, true)]);
    // The first tick's response has a second part.
    test.tick -= 1;
    assert_eq!(test.step(joined(2)), [join(2, true)]);
    assert_eq!(test.wait(3), [Event::Left { player: 3 }]);
}

#[test]
fn latest_input_is_kept_until_the_client_leaves_or_logs_in_again() {
    let (mut test, input) = (TestStream::new(), game::Input { buttons: 4, ..Default::default() });
    test.step(joined(PLAYER));
    let events = test.step(from_client(PLAYER, Input(input.clone())));
    assert_eq!(test.session.input(PLAYER), Some(&input));
    assert_eq!(events, [Event::Input { player: PLAYER, input }]);
    test.step(joined(PLAYER));
    assert_eq!(test.session.input(PLAYER), Some(&game::Input::default()));
    assert_eq!(test.step(from_client(PLAYER, Left(game::Left {}))), [Event::Left { player: PLAYER }]);
    assert_eq!(test.session.input(PLAYER), None);
}

#[test]
fn push_is_not_a_new_stream() {
    let mut test = TestStream::new();
    test.step(joined(PLAYER));
    test.hit();
    test.request();
    let welcome = Some(Welcome { world: "pushed".to_owned(), ..test.welcome.clone() });
    assert_eq!(test.step(PlayResponse { welcome, ..Default::default() }), [Event::WorldChanged]);
    assert_eq!((test.wait(2), test.session.next_request()), (vec![], None));
    assert_eq!(test.session.welcome().unwrap().world, "pushed");
}

#[test]
fn messages_are_limited_and_leave_in_order_in_requests_that_the_gateway_takes() {
    let mut test = TestStream::new();
    assert!(matches!(test.session.send_message(1, vec![0; 65_537]), Err(Error::Invalid(_))));
    let queued = (1..2000).take_while(|&id| test.session.send_message(id, vec![0; 65_536]).is_ok()).count();
    assert_eq!(queued, 1023);
    let requests = Vec::from_iter(std::iter::from_fn(|| test.session.next_request()));
    assert!(requests.iter().all(|request| prost::Message::encoded_len(request) < 4 << 20));
    assert!(requests.iter().flat_map(|it| &it.messages).map(|it| it.player).eq(1..=1023));
    test.session.send_message(1, vec![0; 65_536]).unwrap();
}
