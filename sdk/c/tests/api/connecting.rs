use std::ffi::CString;
use std::ptr::null_mut;

use quinn::ConnectionError;
use throng_c::ThrongEventKind::{Closed, Connected, Entered, Left, Space};
use throng_c::*;
use throng_client::{CloseCode, Input, NpcId};
use throng_wire::ClientMessage;

use crate::harness::*;

#[test]
fn frames_go_on_while_the_login_is_unanswered() {
    let (mut game, mut peer) = logging_in();
    let client = game.client;
    let welcome = || fill(|to, size| unsafe { throng_get_welcome(client, to, size) });
    assert_eq!((game.update(), game.frame.state), (vec![], ThrongState::Connecting));
    assert_eq!(welcome(), Err(ThrongResult::NotConnected));
    assert_eq!(unsafe { throng_request_replan(client, 1) }, ThrongResult::NotConnected);

    peer.welcome();
    assert_eq!(kinds(&game.until(Connected)), [Connected]);
    assert_eq!((game.frame.state, game.frame.is_loading), (ThrongState::Connected, 1));
    assert!(game.frame.render_time_s < game.frame.world_time_s && game.frame.world_time_s >= START_S);
    let expected = ThrongWelcome {
        player: 7,
        is_spectator: 0,
        tick_rate_hz: 20,
        send_period_s: 0.1,
        view_m: 50.0,
        engine: ThrongEngine::Native,
        units_per_m: 1.0,
    };
    assert_eq!(welcome(), Ok(expected));
}

#[test]
fn input_arrives_even_if_it_was_set_while_connecting() {
    let (mut game, mut peer) = logging_in();
    ok(game
        .set_input(ThrongInput { move_x: 9.0, move_y: -0.5, target: 3, buttons: 5, reserved: 0 }, &[8; 256]));
    peer.welcome();
    game.until(Connected);
    let expected = Input { movement: [127, -64], buttons: 5, target: Some(NpcId(3)), payload: vec![8; 256] };
    peer.await_packet(|packet| packet.input == expected);

    ok(game.set_input(ThrongInput::default(), &[]));
    peer.await_packet(|packet| packet.input == Input::default());
}

#[test]
fn only_an_npc_in_view_is_asked_to_replan() {
    let (game, mut peer) = playing();
    assert_eq!(unsafe { throng_request_replan(game.client, 2) }, ThrongResult::NotFound);
    ok(unsafe { throng_request_replan(game.client, 1) });
    peer.await_message(ClientMessage::Replan(NpcId(1)));
}

#[test]
fn destroying_says_goodbye_and_the_thread_ends() {
    let (game, peer) = playing();
    drop(game);
    ok(throng_finish(60_000));
    let ConnectionError::ApplicationClosed(close) = peer.gateway.wait(peer.connection.closed()) else {
        panic!()
    };
    assert_eq!(close.error_code.into_inner(), CloseCode::Goodbye as u64);
}

#[test]
fn destroying_gives_up_a_login_under_way() {
    let (game, peer) = logging_in();
    drop(game);
    ok(throng_finish(60_000));
    drop(peer);
}

#[test]
fn a_refusal_gives_its_cause_and_the_gateways_words() {
    let (mut game, peer) = logging_in();
    peer.connection.close((CloseCode::BadTicket as u32).into(), b"it expired");
    assert_eq!(kinds(&game.until(Closed)), [Closed]);
    assert_eq!(game.frame.close_cause, ThrongCause::BadTicket);
    assert!(game.close_reason().ends_with("it expired"));
}

#[test]
fn a_close_is_told_once_and_leaves_the_entities() {
    let (mut game, peer) = playing();
    assert_eq!(game.close_reason(), "");
    peer.connection.close((CloseCode::Replaced as u32).into(), b"");
    game.until(Closed);
    assert_eq!(game.update(), []);
    assert_eq!((game.frame.state, game.frame.close_cause), (ThrongState::Closed, ThrongCause::Replaced));
    assert!(game.npc(1, START_S).is_ok());
}

#[test]
fn reconnecting_drops_the_old_entities_and_keeps_the_input() {
    let (mut game, old) = playing();
    ok(game.set_input(ThrongInput { buttons: 5, ..ThrongInput::default() }, &[]));
    old.connection.close((CloseCode::Stopping as u32).into(), b"");
    game.until(Closed);

    let gateway = Gateway::start();
    let [address, pin] = [&gateway.address, &gateway.pin].map(|text| CString::new(&**text).unwrap());
    ok(unsafe { throng_reconnect_pinned(game.client, address.as_ptr(), pin.as_ptr(), c"ticket".as_ptr()) });
    assert!(game.npc(1, START_S).is_ok(), "nothing changes before the next update");
    assert_eq!((kinds(&game.update()), game.frame.state), (vec![Left], ThrongState::Connecting));

    let mut peer = gateway.read_login();
    peer.welcome();
    game.until(Connected);
    peer.await_packet(|packet| packet.input.buttons == 5);
    peer.describe_space("village", &["gate"]);
    peer.show(&[(0, enter(2))]);
    assert_eq!(kinds(&game.until(Entered)), [Space, Entered]);
    assert!(game.npc(1, START_S).is_err() && game.npc(2, START_S).is_ok());
}

#[test]
fn a_wrong_pin_is_named() {
    let gateway = Gateway::start();
    let mut game = Game::connect(&gateway.address, &"00".repeat(32));
    let _ = gateway.wait(async { gateway.endpoint.accept().await.unwrap().await });
    game.until(Closed);
    assert_eq!(game.frame.close_cause, ThrongCause::WrongCertificate);
}

#[test]
fn a_malformed_url_or_pin_is_named() {
    let mut by_url = Game { client: null_mut(), frame: ThrongFrame::default() };
    ok(unsafe { throng_connect(c"not a url".as_ptr(), c"ticket".as_ptr(), &mut by_url.client) });
    for (mut game, culprit) in [(by_url, "not a url"), (Game::connect("127.0.0.1:0", "short"), "short")] {
        game.until(Closed);
        assert_eq!(game.frame.close_cause, ThrongCause::InvalidAddress);
        assert!(game.close_reason().contains(culprit));
    }
}
