use std::ptr::{null, null_mut};

use throng_c::ThrongResult::*;
use throng_c::*;

use crate::harness::*;

#[test]
fn every_needed_pointer_is_refused_when_null() {
    let (game, _peer) = playing();
    let (client, mut made, text, input) = (game.client, null_mut(), c"".as_ptr(), ThrongInput::default());
    let mut room = [0_u64; 8];
    let room = room.as_mut_ptr();
    let results = unsafe {
        [
            throng_last_error(null_mut(), 1, null_mut()),
            throng_connect(null(), text, &mut made),
            throng_connect(text, null(), &mut made),
            throng_connect(text, text, null_mut()),
            throng_connect_pinned(null(), text, text, &mut made),
            throng_connect_pinned(text, null(), text, &mut made),
            throng_update(null_mut(), room.cast(), 64),
            throng_update(client, null_mut(), 64),
            throng_set_input(null_mut(), &input, 24, null(), 0),
            throng_set_input(client, null(), 24, null(), 0),
            throng_set_input(client, &input, 24, null(), 1),
            throng_request_replan(null_mut(), 1),
            throng_get_welcome(null(), room.cast(), 64),
            throng_get_welcome(client, null_mut(), 64),
            throng_get_space(null(), room.cast(), 64),
            throng_get_space(client, null_mut(), 64),
            throng_get_event(null(), 0, room.cast(), 64),
            throng_get_event(client, 0, null_mut(), 64),
            throng_get_message(null(), 0, room.cast(), 64, null_mut()),
            throng_get_message(client, 0, null_mut(), 64, null_mut()),
            throng_get_entities(null(), 0.0, room.cast(), 64, 1, null_mut()),
            throng_get_entities(client, 0.0, null_mut(), 64, 1, null_mut()),
            throng_find_entity(null(), 1, 1, 0.0, room.cast(), 64),
            throng_find_entity(client, 1, 1, 0.0, null_mut(), 64),
            throng_get_facts(null(), 1, room.cast(), 64, 1, null_mut()),
            throng_get_facts(client, 1, null_mut(), 64, 1, null_mut()),
            throng_find_fact(null(), 1, text, room.cast(), 64),
            throng_find_fact(client, 1, null(), room.cast(), 64),
            throng_find_fact(client, 1, text, null_mut(), 64),
            throng_get_telegraphs(null(), 1, 0.0, room.cast(), 72, 0, null_mut()),
            throng_get_telegraphs(client, 1, 0.0, null_mut(), 72, 1, null_mut()),
            throng_get_modifiers(null(), 1, room.cast(), 64, 1, null_mut()),
            throng_get_modifiers(client, 1, null_mut(), 64, 1, null_mut()),
            throng_get_name(null(), 0, 0, room.cast(), 64, null_mut()),
            throng_get_name(client, 0, 0, null_mut(), 64, null_mut()),
            throng_get_close_reason(null(), room.cast(), 64, null_mut()),
            throng_get_close_reason(client, null_mut(), 64, null_mut()),
        ]
    };
    assert_eq!(results, [NullPointer; 37]);
    assert_eq!((last_error().as_str(), made), ("`buffer` is NULL", null_mut()));
    ok(unsafe { throng_destroy(null_mut()) });
}

#[test]
fn a_wrong_size_or_alignment_is_refused_and_costs_no_events() {
    let (mut game, mut peer) = playing();
    peer.show(&[(1, enter(2))]);
    let mut room = [u64::MAX; 100];
    for size in [0, 8, 40, 49, 52, 800, usize::MAX] {
        assert_eq!(unsafe { throng_update(game.client, room.as_mut_ptr().cast(), size) }, WrongSize);
    }
    assert_eq!(
        unsafe { throng_update(game.client, room.as_mut_ptr().byte_add(1).cast(), 48) },
        InvalidArgument
    );
    assert_eq!(last_error(), "`frame` is not aligned to 8 bytes");
    assert_eq!(room, [u64::MAX; 100]);
    assert_eq!(kinds(&game.update()), [ThrongEventKind::Entered]);
}

#[test]
fn a_newer_callers_longer_structs_work() {
    let (mut game, mut peer) = playing();
    peer.show(&[(1, enter(2))]);
    game.update();
    let mut newer = [[u64::MAX; 13]; 3];
    ok(unsafe { throng_get_entities(game.client, START_S, newer.as_mut_ptr().cast(), 104, 3, null_mut()) });
    assert_eq!(
        (newer[0][0] + newer[1][0], newer[0][12], newer[1][12], newer[2]),
        (1 + 2, 0, 0, [u64::MAX; 13])
    );

    let set =
        |input: [u64; 4]| unsafe { throng_set_input(game.client, input.as_ptr().cast(), 32, null(), 0) };
    assert_eq!([set([0; 4]), set([0, 0, 0, 1])], [Ok, InvalidArgument]);
}

#[test]
fn an_older_callers_shorter_entities_work() {
    let (mut game, mut peer) = playing();
    peer.show(&[(1, enter(2))]);
    game.update();
    let mut older = [[u64::MAX; 8]; 3];
    ok(unsafe { throng_get_entities(game.client, START_S, older.as_mut_ptr().cast(), 64, 3, null_mut()) });
    // The last word holds the life, which is 1, and the plan generation.
    assert_eq!((older[0][0] + older[1][0], older[0][7], older[1][7], older[2]), (1 + 2, 1, 1, [u64::MAX; 8]));
    assert_eq!(
        unsafe { throng_find_entity(game.client, 1, 1, START_S, older.as_mut_ptr().cast(), 56) },
        WrongSize
    );
}

#[test]
fn a_short_array_is_left_alone_and_the_need_is_told() {
    let (mut game, mut peer) = playing();
    peer.show(&[(1, enter(2))]);
    game.update();
    let (mut one, mut count) = (ThrongEntity::default(), 0);
    let result = unsafe { throng_get_entities(game.client, START_S, &mut one, 64, 1, &mut count) };
    assert_eq!((result, count, one), (BufferTooSmall, 2, ThrongEntity::default()));
}

#[test]
fn short_text_is_cut_between_characters_and_always_ends() {
    let (game, _peer) = playing();
    let cases =
        [(0, "", BufferTooSmall), (1, "\0", BufferTooSmall), (6, "大\0", BufferTooSmall), (7, "大鹿\0", Ok)];
    for (capacity, written, expected) in cases {
        let (mut buffer, mut length) = ([b'#'; 8], 0);
        let result =
            unsafe { throng_get_name(game.client, 0, 1, buffer.as_mut_ptr().cast(), capacity, &mut length) };
        assert_eq!((result, length), (expected, 6));
        assert_eq!(str::from_utf8(&buffer).unwrap().trim_end_matches('#'), written);
    }
}

#[test]
fn asking_how_long_the_last_error_is_does_not_replace_it() {
    let mut length = 0;
    assert_eq!(unsafe { throng_request_replan(null_mut(), 1) }, NullPointer);
    assert_eq!(unsafe { throng_last_error(null_mut(), 0, &mut length) }, BufferTooSmall);
    assert_eq!((last_error().as_str(), length), ("`client` is NULL", 16));
    assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
}

#[test]
fn a_value_out_of_range_is_named() {
    let (game, _peer) = playing();
    let refused = |result, culprit| {
        assert_eq!(result, InvalidArgument);
        assert!(last_error().contains(culprit), "{}", last_error());
    };
    let (neutral, mut entity) = (ThrongInput::default(), ThrongEntity::default());
    refused(game.set_input(ThrongInput { move_y: f32::NAN, ..neutral }, &[]), "move_y");
    refused(game.set_input(ThrongInput { buttons: 1 << 16, ..neutral }, &[]), "buttons");
    refused(game.set_input(neutral, &[0; 257]), "257 bytes");
    refused(game.npc(1, f64::NAN).unwrap_err(), "time_s");
    refused(unsafe { throng_find_entity(game.client, 9, 1, 0.0, &mut entity, 64) }, "kind");
    refused(unsafe { throng_get_name(game.client, 9, 0, null_mut(), 0, null_mut()) }, "table");
    refused(unsafe { throng_connect(c"\xff".as_ptr(), c"".as_ptr(), &mut null_mut()) }, "UTF-8");
    assert_eq!(fill(|to, size| unsafe { throng_get_event(game.client, u32::MAX, to, size) }), Err(NotFound));
}

#[test]
fn the_headers_limits_are_the_protocols() {
    use throng_wire::{MAX_GAME_MESSAGE_BYTES, MAX_PUBLIC_FACTS, MAX_PUBLIC_MODIFIERS, MAX_SLOTS};
    // A client also keeps as many telegraphs that the server has just dropped.
    assert_eq!(
        [THRONG_MAX_TELEGRAPHS, THRONG_MAX_MODIFIERS],
        [2 * throng_spatial::Telegraph::LIMIT, MAX_PUBLIC_MODIFIERS]
    );
    assert_eq!(
        [THRONG_MAX_ENTITIES, THRONG_MAX_FACTS, THRONG_MAX_MESSAGE_BYTES],
        [MAX_SLOTS, MAX_PUBLIC_FACTS, MAX_GAME_MESSAGE_BYTES]
    );
}
