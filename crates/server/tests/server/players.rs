//! Players are reported when they change, and before their leases end.

use std::collections::BTreeSet;

use crate::harness::*;

#[test]
fn unchanged_player_is_reported_once_a_second() {
    let mut test = TestStream::new();
    let is_reported = |_: &u32| {
        test.session.set_player(player(PLAYER, 1.0)).unwrap();
        let players = test.request().players;
        test.wait(1);
        players == [player(PLAYER, 1.0)]
    };
    assert_eq!(Vec::from_iter((0..35).filter(is_reported)), [0, 10, 20, 30]);
}

#[test]
fn only_the_latest_change_is_sent() {
    let mut test = TestStream::new();
    for xs in [[1.0, 2.0], [3.0, 4.0]] {
        xs.into_iter().for_each(|x| test.session.set_player(player(PLAYER, x)).unwrap());
        assert_eq!(test.request().players, [player(PLAYER, xs[1])]);
    }
}

#[test]
fn new_stream_gets_every_player_once_the_game_knows_who_has_left() {
    let mut test = TestStream::new();
    [1, 2].into_iter().for_each(|id| test.session.set_player(player(id, 0.0)).unwrap());
    test.step(joined(2));
    test.request();
    test.connect(PlayResponse::default());
    assert_eq!((test.session.next_request(), test.wait(1)), (None, vec![Event::Left { player: 2 }]));
    test.session.remove_player(2);
    let request = test.request();
    assert_eq!((request.players, request.removed_players), (vec![player(1, 0.0)], vec![2]));
}

#[test]
fn released_player_is_neither_removed_nor_renewed() {
    let mut test = TestStream::new();
    test.session.set_player(player(PLAYER, 0.0)).unwrap();
    test.request();
    test.session.release_player(PLAYER);
    test.wait(20);
    assert_eq!((test.session.next_request(), test.session.player(PLAYER)), (None, None));
}

#[test]
fn no_player_is_left_out_when_requests_are_full() {
    let (mut test, mut reported) = (TestStream::new(), BTreeSet::new());
    for x in [1.0, 2.0] {
        (1..=20_000).for_each(|id| test.session.set_player(player(id, x)).unwrap());
        let players = test.request().players;
        assert_eq!(players.len(), 16_384);
        reported.extend(players.iter().map(|player| player.id));
    }
    assert_eq!(reported.len(), 20_000);
}

#[test]
fn player_with_no_id_or_an_overlong_faction_is_refused() {
    for player in [player(0, 0.0), Player { faction: "x".repeat(65), ..player(1, 0.0) }] {
        assert!(matches!(Session::default().set_player(player), Err(Error::Invalid(_))));
    }
}
