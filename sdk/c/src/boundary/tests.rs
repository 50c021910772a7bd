//! A panic that reached an `extern "C"` function would abort the process, and these tests with it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ptr::{null, null_mut};

use super::*;
use crate::*;

thread_local! {
    static PANICS: Cell<bool> = const { Cell::new(false) };
}

pub fn panic_if_asked() {
    assert!(!PANICS.get(), "on purpose");
}

#[test]
fn no_panic_leaves_any_function_in_the_header() {
    macro_rules! call {
        ($($name:ident $arguments:tt),* $(,)?) => { [$((stringify!($name), $name $arguments)),*] };
    }
    PANICS.set(true);
    // SAFETY: the contract allows null pointers.
    let results = unsafe {
        call![
            throng_trust_authorities(null()),
            throng_connect(null(), null(), null_mut()),
            throng_connect_pinned(null(), null(), null(), null_mut()),
            throng_reconnect(null_mut(), null(), null()),
            throng_reconnect_pinned(null_mut(), null(), null(), null()),
            throng_destroy(null_mut()),
            throng_finish(0),
            throng_last_error(null_mut(), 0, null_mut()),
            throng_update(null_mut(), null_mut(), 0),
            throng_set_input(null_mut(), null(), 0, null(), 0),
            throng_request_replan(null_mut(), 0),
            throng_get_welcome(null(), null_mut(), 0),
            throng_get_space(null(), null_mut(), 0),
            throng_get_event(null(), 0, null_mut(), 0),
            throng_get_message(null(), 0, null_mut(), 0, null_mut()),
            throng_get_entities(null(), 0.0, null_mut(), 0, 0, null_mut()),
            throng_find_entity(null(), 0, 0, 0.0, null_mut(), 0),
            throng_get_facts(null(), 0, null_mut(), 0, 0, null_mut()),
            throng_find_fact(null(), 0, null(), null_mut(), 0),
            throng_get_telegraphs(null(), 0, 0.0, null_mut(), 0, 0, null_mut()),
            throng_get_modifiers(null(), 0, null_mut(), 0, 0, null_mut()),
            throng_get_name(null(), 0, 0, null_mut(), 0, null_mut()),
            throng_get_close_reason(null(), null_mut(), 0, null_mut()),
            throng_server_start(null(), null(), null(), null(), null(), 0, null_mut()),
            throng_server_destroy(null_mut()),
            throng_sign_ticket(null(), null(), null(), 0, null_mut(), 0, null_mut()),
            throng_server_poll(null_mut(), null_mut(), 0),
            throng_server_get_event_reason(null(), null_mut(), 0, null_mut()),
            throng_server_get_event_json(null(), null_mut(), 0, null_mut()),
            throng_server_acknowledge(null_mut(), null()),
            throng_server_redeliver(null_mut(), null()),
            throng_server_set_player(null_mut(), null(), 0, null()),
            throng_server_remove_player(null_mut(), 0),
            throng_server_damage(null_mut(), 0, 0, 0.0, 0, null_mut()),
            throng_server_command(null_mut(), null(), null_mut()),
            throng_server_send_message(null_mut(), 0, null(), 0),
            throng_server_request_map(null_mut(), null()),
            throng_server_flush(null_mut()),
            throng_server_get_status(null(), null_mut(), 0),
            throng_server_get_welcome_json(null(), null_mut(), 0, null_mut()),
            throng_server_get_input(null(), 0, null_mut(), 0),
            throng_server_get_input_payload(null(), 0, null_mut(), 0, null_mut()),
            throng_server_get_nearby(null(), 0, 0, null_mut(), 0, 0, null_mut()),
            throng_server_get_npc_json(null(), 0, 0, null_mut(), 0, null_mut()),
        ]
    };
    PANICS.set(false);
    assert_eq!(results.iter().find(|(_, result)| *result != ThrongResult::Panic), None);
    assert_eq!(last_error(), "the library panicked: on purpose");

    let header = include_str!("../../include/throng.h").lines();
    let declared = header.filter_map(|line| Some(line.strip_prefix("ThrongResult ")?.split_once('(')?.0));
    assert_eq!(declared.collect::<BTreeSet<_>>(), results.iter().map(|(name, _)| *name).collect());
}

#[test]
fn a_client_that_panicked_refuses_further_use_and_can_be_destroyed() {
    let (mut client, mut frame) = (null_mut(), ThrongFrame::default());
    // SAFETY: every pointer is to a local or a literal, and the client is destroyed last.
    unsafe {
        assert_eq!(throng_connect(c"".as_ptr(), c"".as_ptr(), &mut client), ThrongResult::Ok);
        let halfway = guard(|| {
            let _held = (*client).write()?;
            panic!("halfway through {}", "an update".to_owned())
        });
        assert_eq!(halfway, ThrongResult::Panic);
        assert!(last_error().ends_with("halfway through an update"));
        assert_eq!(throng_update(client, &mut frame, size_of_val(&frame)), ThrongResult::Panic);
        assert_eq!(throng_destroy(client), ThrongResult::Ok);
    }
}
