//! Each command takes effect once, and gets one outcome.

use game::outcome::Result::{Applied, Expired, Refused};

use crate::harness::*;

fn applied(command: u64) -> PlayResponse {
    let outcome = Outcome { command, result: Applied.into(), ..Default::default() };
    PlayResponse { outcomes: vec![outcome], ..Default::default() }
}

fn invalid(command: u64) -> PlayResponse {
    let error = game::Error { item: Some(game::error::Item::Command(command)), ..Default::default() };
    PlayResponse { errors: vec![error], ..Default::default() }
}

fn results(events: Vec<Event>) -> Vec<(u64, game::outcome::Result)> {
    let result = |event| match event {
        Event::Outcome { outcome, .. } => Some((outcome.command, outcome.result())),
        _ => None,
    };
    events.into_iter().filter_map(result).collect()
}

#[test]
fn new_stream_repeats_just_the_unanswered_commands_unchanged() {
    let mut test = TestStream::new();
    let (answered, unanswered) = (test.hit(), test.hit());
    test.session.command(None, Kind::CreateInstance("cave".to_owned())).unwrap();
    let mut sent = test.request();
    assert_eq!((sent.damage[1].command, sent.damage[1].issued_tick), (unanswered, test.tick));
    test.step(applied(answered));
    test.wait(20);
    assert_eq!(test.session.next_request(), None);

    test.connect(PlayResponse::default());
    sent.damage.remove(0);
    assert_eq!(test.request(), sent);
}

#[test]
fn outcome_comes_once_with_its_command() {
    let (mut test, kind) = (TestStream::new(), Kind::Heal(game::Heal { amount: 1.0 }));
    let number = test.session.command(Some(WOLF), kind).unwrap();
    let (command, outcome) = (test.request().commands.pop(), applied(number).outcomes.remove(0));
    assert_eq!(test.step(applied(number)), [Event::Outcome { outcome, command }]);
    assert_eq!(test.step(applied(number)), []);
}

#[test]
fn command_given_with_no_stream_is_issued_when_one_opens() {
    let mut test = TestStream::unconnected();
    for _ in 0..2 {
        test.session.handle_disconnect();
        let number = test.hit();
        assert_eq!(test.session.next_request(), None);
        test.tick += 1000;
        test.connect(PlayResponse::default());
        let damage = test.request().damage;
        assert_eq!((damage.len(), damage[0].command, damage[0].issued_tick), (1, number, test.tick));
        test.step(applied(number));
    }
}

#[test]
fn restarted_game_server_reuses_no_number() {
    let mut test = TestStream::new();
    let last = (0..1000).map(|_| test.hit()).max().unwrap();
    test.session = Session::default();
    test.connect(PlayResponse::default());
    assert!(test.hit() > last);
    test.session = Session::numbered_after(last);
    assert!(test.hit() > last);
}

#[test]
fn error_refuses_a_command_unless_an_earlier_sending_may_have_applied() {
    let mut test = TestStream::new();
    let (first, second) = (test.hit(), test.hit());
    test.request();
    assert_eq!(results(test.step(invalid(first))), [(first, Refused)]);
    test.connect(PlayResponse::default());
    assert_eq!(test.request().damage.len(), 1);
    assert_eq!(results(test.step(invalid(second))), [(second, Expired)]);
}

#[test]
fn new_cluster_gets_no_old_command() {
    let mut test = TestStream::new();
    let number = test.hit();
    test.welcome.cluster_id += 1;
    let events = test.connect(PlayResponse::default());
    assert_eq!(events[0], Event::Connected { is_new_cluster: true });
    assert_eq!((results(events), test.session.next_request()), (vec![(number, Expired)], None));
}

#[test]
fn commands_are_limited_and_split_over_requests() {
    let mut test = TestStream::new();
    let huge = Kind::CreateInstance("x".repeat(4 << 20));
    assert!(matches!(test.session.command(None, huge), Err(Error::Invalid(_))));
    let last = (0..65_536).map(|_| test.hit()).max().unwrap();
    assert!(matches!(test.session.damage(Damage::default()), Err(Error::Full(_))));
    assert_eq!([(); 5].map(|()| test.request().damage.len()), [16_384, 16_384, 16_384, 16_384, 0]);
    test.step(applied(last));
    assert!(test.hit() > last);
}
