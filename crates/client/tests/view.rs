//! Entities entering, changing and leaving the view.

mod harness;

use harness::*;
use proptest::prelude::*;
use throng_client::*;
use throng_wire::{Change, InputPacket, Motion, ServerMessage, Update};

#[test]
fn an_entity_enters_changes_and_leaves() {
    let mut game = Harness::joined();
    assert!(game.session.view().is_loading());
    game.send(&[(4, enter(WOLF, eastwards()))]);
    let view = game.session.view();
    assert_eq!((view.len(), view.is_loading(), view.space()), (1, false, SpaceId(3)));

    let vitals = Vitals { health: 0, ..ALIVE };
    game.send(&[(4, Change::Update(Update { vitals: Some(vitals), ..Update::default() }))]);
    assert!(game.wolf().is_dead());
    assert_eq!(game.wolf().segment(), eastwards());

    game.send(&[(4, Change::Leave)]);
    assert!(game.session.view().is_empty() && game.session.view().get(WOLF).is_none());
    assert_eq!(game.events(), [Event::Entered(WOLF), Event::Changed(WOLF), Event::Left(WOLF)]);
}

#[test]
fn a_repeat_raises_no_event() {
    let mut game = Harness::joined();
    let north = walk(Vec3::ZERO, Vec3::Y, ORIGIN);
    for change in [enter(WOLF, eastwards()), enter(WOLF, north), turn(eastwards()), Change::Leave] {
        game.send(&[(0, change.clone())]);
        game.send(&[(0, change)]);
    }
    assert_eq!(
        game.events(),
        [Event::Entered, Event::Changed, Event::Changed, Event::Left].map(|of| of(WOLF))
    );
}

#[test]
fn a_newcomer_replaces_the_holder_of_its_slot() {
    let mut game = Harness::joined();
    game.send(&[(0, enter(WOLF, eastwards()))]);
    game.send(&[(0, enter(BOAR, eastwards()))]);
    assert_eq!(game.events(), [Event::Entered(WOLF), Event::Left(WOLF), Event::Entered(BOAR)]);
    assert_eq!(game.session.view().entities().map(Entity::id).collect::<Vec<_>>(), [BOAR]);
}

#[test]
fn an_entity_that_returns_in_another_slot_outlives_its_late_leave() {
    let mut game = Harness::joined();
    game.send(&[(0, enter(WOLF, eastwards()))]);
    game.send(&[(9, enter(WOLF, eastwards()))]);
    assert_eq!(game.session.view().entities().count(), 1);
    game.send(&[(0, Change::Leave)]);
    assert_eq!(game.events(), [Event::Entered(WOLF)]);
    assert_eq!(game.wolf().id(), WOLF);
}

#[test]
fn a_motion_without_a_speed_keeps_the_last_even_through_a_stop() {
    let mut game = Harness::joined();
    game.send(&[(0, enter(WOLF, eastwards()))]);
    for segment in [walk(Vec3::X, Vec3::X, ORIGIN), walk(Vec3::X, Vec3::Y, ORIGIN)] {
        let motion = Some(Motion { speed: None, ..motion(segment) });
        game.send(&[(0, Change::Update(Update { motion, ..Update::default() }))]);
        assert_eq!(game.wolf().segment(), segment);
    }
}

#[test]
fn stale_repeated_and_malformed_snapshots_are_neither_applied_nor_acknowledged() {
    let mut game = Harness::joined();
    game.send(&[]);
    let overtaken = game.write(&[(0, enter(BOAR, eastwards()))]);
    let newest = game.write(&[(0, enter(WOLF, eastwards()))]);
    let cut_short = game.write(&[(0, Change::Leave), (1, enter(BOAR, eastwards()))]);
    let datagrams = [&newest[..], &overtaken, &newest, &cut_short[..cut_short.len() - 2], &[1; 1025], &[]];
    for bytes in datagrams {
        game.session.handle_datagram(0, bytes);
    }
    assert_eq!(game.events(), [Event::Entered(WOLF)]);
    let acks = InputPacket::decode(&game.session.poll_datagram(0).unwrap()).unwrap().acks;
    assert_eq!((acks.latest, acks.mask), (1, 0b101));
    let stats = game.session.stats();
    assert_eq!((stats.datagrams_received, stats.datagrams_rejected), (7, 5));
}

#[test]
fn a_snapshot_that_overtakes_the_welcome_is_not_acknowledged() {
    let mut session = Session::new("ticket");
    session.handle_datagram(0, &snapshot(1, ORIGIN, &[(0, enter(WOLF, eastwards()))]));
    session.handle_stream(0, &ServerMessage::Welcome(welcome()).encode()).unwrap();
    assert!(session.view().is_empty());
    assert_eq!(InputPacket::decode(&session.poll_datagram(0).unwrap()).unwrap().acks.mask, 0);
}

proptest! {
    #[test]
    fn events_and_the_view_agree_whatever_the_gateway_sends(
        entries in prop::collection::vec((0..5_u16, 0..7_u64), 0..60),
    ) {
        let (mut game, mut told) = (Harness::joined(), std::collections::BTreeSet::new());
        for (slot, choice) in entries {
            let change = match choice {
                0 => Change::Leave,
                1 => turn(walk(Vec3::ZERO, Vec3::Y, ORIGIN)),
                npc => enter(EntityId::Npc(NpcId(npc)), eastwards()),
            };
            game.send(&[(slot, change)]);
            for event in game.events() {
                prop_assert!(match event {
                    Event::Entered(id) => told.insert(id),
                    Event::Left(id) => told.remove(&id),
                    Event::Changed(id) => told.contains(&id),
                    _ => false,
                }, "{:?}", event);
            }
            let view = game.session.view();
            prop_assert_eq!((view.len(), view.entities().count()), (told.len(), told.len()));
            prop_assert!(told.iter().all(|&id| view.get(id).map(Entity::id) == Some(id)));
        }
    }
}
