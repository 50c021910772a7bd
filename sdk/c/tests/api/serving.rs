//! The game server's functions, with no gateway. `scripts/test-sdks` runs them against a cluster.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::ptr::{null, null_mut};

use throng_c::ThrongResult::*;
use throng_c::*;

use crate::harness::{last_error, ok};

const KEY: &CStr = c"00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff\n";

fn start(gateways: &CStr, key: &CStr) -> (ThrongResult, *mut ThrongServer) {
    let (options, mut server) = (ThrongServerOptions::default(), std::ptr::dangling_mut());
    let (gateways, key, name) = (gateways.as_ptr(), key.as_ptr(), c"test".as_ptr());
    (unsafe { throng_server_start(gateways, key, name, null(), &options, 16, &mut server) }, server)
}

/// Runs `test` on a server whose gateway never answers.
fn with_server(test: impl FnOnce(*mut ThrongServer)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (result, server) = start(&CString::new(listener.local_addr().unwrap().to_string()).unwrap(), KEY);
    ok(result);
    test(server);
    ok(unsafe { throng_server_destroy(server) });
}

#[test]
fn a_malformed_key_is_refused_at_once_and_not_repeated_in_the_error() {
    assert_eq!(start(c"127.0.0.1:1", c"hunter2"), (InvalidArgument, null_mut()));
    assert!(last_error().contains("throng key game") && !last_error().contains("hunter2"));
}

#[test]
fn a_server_refuses_null_pointers() {
    with_server(|server| {
        let results = unsafe {
            [
                throng_server_start(null(), null(), null(), null(), null(), 16, &mut null_mut()),
                throng_server_flush(null_mut()),
                throng_server_poll(server, null_mut(), size_of::<ThrongServerEvent>()),
                throng_server_acknowledge(server, null()),
                throng_server_set_player(server, null(), 80, null()),
                throng_server_command(server, null(), null_mut()),
                throng_server_send_message(server, 0, null(), 1),
                throng_server_request_map(server, null()),
                throng_server_get_nearby(server, 1, 0, null_mut(), 256, 1, null_mut()),
                throng_sign_ticket(KEY.as_ptr(), c"".as_ptr(), null(), 24, null_mut(), 0, null_mut()),
            ]
        };
        assert_eq!(results, [NullPointer; 10]);
    });
}

#[test]
fn commands_wait_for_a_gateway_but_reads_do_not() {
    with_server(|server| unsafe {
        let (mut first, mut second, mut status) = (0, 0, MaybeUninit::uninit());
        ok(throng_server_damage(server, 7, 1, 5.0, 1, &mut first));
        ok(throng_server_command(server, cr#"{"create_instance": "crypt"}"#.as_ptr(), &mut second));
        assert!(0 < first && first < second);
        ok(throng_server_get_status(server, status.as_mut_ptr(), 16));
        assert_eq!(status.assume_init(), ThrongServerStatus::default());
        assert_eq!(throng_server_get_welcome_json(server, null_mut(), 0, null_mut()), NotConnected);
        assert_eq!(throng_server_get_event_json(server, null_mut(), 0, null_mut()), NotFound);
    });
}

#[test]
fn a_newer_player_is_taken_unless_it_sets_a_new_field() {
    #[repr(C)]
    struct Newer(ThrongPlayer, u64);

    with_server(|server| {
        let set = |added| {
            let newer = Newer(ThrongPlayer { id: 1, ..Default::default() }, added);
            unsafe { throng_server_set_player(server, (&raw const newer).cast(), size_of::<Newer>(), null()) }
        };
        assert_eq!([set(0), set(1)], [Ok, InvalidArgument]);
    });
}

#[test]
fn the_longest_ticket_fits_in_512_bytes() {
    let ticket = ThrongTicket { player: u64::MAX, follow: u64::MAX, is_spectator: 1, lifetime_s: 600 };
    let (name, mut buffer) = (CString::new([b'x'; throng_wire::MAX_NAME_BYTES]).unwrap(), [0; 512]);
    let buffer = buffer.as_mut_ptr();
    ok(unsafe { throng_sign_ticket(KEY.as_ptr(), name.as_ptr(), &ticket, 24, buffer, 512, null_mut()) });
}
