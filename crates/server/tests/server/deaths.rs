//! Deaths, stored events and action requests reach the game once, and are acknowledged only when the game says so.

use crate::harness::*;

const KEY: Key = Key::Death { cluster_id: CLUSTER_ID, npc: WOLF.npc, life: WOLF.life };

fn keys(events: Vec<Event>) -> Vec<Key> {
    events.iter().filter_map(Event::key).collect()
}

fn events(ids: impl IntoIterator<Item = u64>) -> PlayResponse {
    let events = ids.into_iter().map(|id| game::Event { id, ..Default::default() }).collect();
    PlayResponse { events, ..Default::default() }
}

#[test]
fn death_is_delivered_once_and_not_acknowledged_until_it_is_stored() {
    let mut test = TestStream::new();
    assert_eq!(keys(test.step(death_of(WOLF))), [KEY]);
    assert_eq!(keys(test.step(death_of(WOLF))), []);
    assert_eq!(keys(test.connect(death_of(WOLF))), []);
    assert_eq!(test.session.next_request(), None);
    test.session.acknowledge(KEY);
    assert_eq!(test.request().acknowledged_deaths, [WOLF]);
}

#[test]
fn lost_acknowledgement_is_made_again_without_the_game() {
    let mut test = TestStream::new();
    test.step(death_of(WOLF));
    test.session.acknowledge(KEY);
    test.request();
    assert_eq!(keys(test.connect(death_of(WOLF))), []);
    assert_eq!(test.request().acknowledged_deaths, [WOLF]);
}

#[test]
fn death_that_the_game_could_not_store_is_delivered_again() {
    let mut test = TestStream::new();
    test.step(death_of(WOLF));
    test.session.redeliver(KEY);
    assert_eq!((keys(test.step(death_of(WOLF))), test.session.next_request()), (vec![KEY], None));
    test.session.acknowledge(KEY);
    test.session.redeliver(KEY);
    assert_eq!(keys(test.step(death_of(WOLF))), []);
}

#[test]
fn same_id_in_a_new_cluster_is_another_death() {
    let mut test = TestStream::new();
    test.step(death_of(WOLF));
    test.welcome.cluster_id = 5;
    assert_eq!(keys(test.connect(death_of(WOLF))), [Key::Death { cluster_id: 5, npc: 77, life: 3 }]);
    test.session.acknowledge(KEY);
    assert_eq!(test.session.next_request(), None);
}

#[test]
fn only_events_with_an_id_are_recognised_and_acknowledged() {
    let (mut test, key) = (TestStream::new(), Key::Event { cluster_id: CLUSTER_ID, id: 41 });
    assert_eq!(Vec::from_iter(test.step(events([0, 41])).iter().map(Event::key)), [None, Some(key)]);
    assert_eq!(Vec::from_iter(test.step(events([0, 41])).iter().map(Event::key)), [None]);
    assert_eq!(test.session.next_request(), None);
    test.session.acknowledge(key);
    assert_eq!(test.request().acknowledged_events, [41]);
}

#[test]
fn flood_of_events_forgets_old_events_but_no_death() {
    let mut test = TestStream::new();
    test.step(death_of(WOLF));
    test.step(events(1..=65_537));
    assert_eq!(keys(test.step(death_of(WOLF))), []);
    assert_eq!(keys(test.step(events([2, 1]))), [Key::Event { cluster_id: CLUSTER_ID, id: 1 }]);
}

#[test]
fn action_request_is_delivered_once_and_never_after_its_cancellation() {
    let mut test = TestStream::new();
    let requests =
        [1, 2].map(|request| game::ActionRequest { npc: Some(WOLF), request, ..Default::default() });
    let cancellations = vec![game::ActionCancelled { npc: Some(WOLF), request: 2 }];
    assert_eq!(test.step(PlayResponse { cancellations, ..Default::default() }).len(), 1);
    let response = PlayResponse { requests: requests.to_vec(), ..Default::default() };
    let key = Key::Request { cluster_id: CLUSTER_ID, npc: 77, life: 3, request: 1 };
    assert_eq!([keys(test.step(response.clone())), keys(test.step(response))], [vec![key], vec![]]);
    assert_eq!(test.session.next_request(), None);
}

#[test]
fn key_has_a_fixed_text() {
    let (cluster_id, npc, life) = (u64::MAX, u64::MAX, u32::MAX);
    let longest = Key::Request { cluster_id, npc, life, request: u64::MAX };
    assert!(longest.to_string().len() <= throng_server::MAX_KEY_BYTES);
    assert_eq!(longest.to_string().parse::<Key>().unwrap(), longest);
    for (key, text) in [(KEY, "death-900-77-3"), (Key::Event { cluster_id: 1, id: 2 }, "event-1-2")] {
        assert_eq!((&*key.to_string(), text.parse::<Key>().unwrap()), (text, key));
    }
    for text in ["", "death", "death-1-2", "death-1-2-3-4", "death-1-2-4294967296", "loot-1-2", "event-1-x"] {
        assert!(text.parse::<Key>().is_err(), "{text}");
    }
}
