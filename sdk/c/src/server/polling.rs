use std::ffi::c_char;

use throng_server::Key;

use super::convert;
use super::state::{State, lock};
use crate::boundary::{Failure, guard};
use crate::memory::{OutBuffer, read_text};
use crate::{ThrongResult, ThrongServer, ThrongServerEvent};

/// Takes the next event, or returns NOT_FOUND if there is none. Call it every frame until then: polling also sends what
/// is queued, and keeps the players alive. The players of a server that is not polled for 5 s are removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_poll(
    server: *mut ThrongServer,
    event: *mut ThrongServerEvent,
    event_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (mut state, out) = unsafe { (lock(server)?, OutBuffer::for_one(event, event_size, "event")?) };
        let State { server, event: polled } = &mut *state;
        loop {
            *polled = server.poll_event();
            let event = polled.as_ref().ok_or_else(|| ThrongResult::NotFound.because("there is no event"))?;
            let world = server.welcome().map_or("", |welcome| &welcome.world);
            if let Some(event) = convert::event(event, world) {
                return out.put(event);
            }
        }
    })
}

/// Gets why the last polled event happened, as readable text: for DISCONNECTED, FAILED, ERROR, a refused OUTCOME and a MAP
/// that could not be fetched. The text is empty for any other event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_event_reason(
    server: *const ThrongServer,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        out.put_text(convert::reason(state.event()?))
    })
}

/// Gets the whole of the last polled event as JSON, with the field names of game.proto.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_event_json(
    server: *const ThrongServer,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        out.put_text(&state.event()?.to_json())
    })
}

/// Says that the game has stored the event with this key, which may have been polled long ago. Until then the cluster
/// keeps the event, and sends it again if the game server restarts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_acknowledge(
    server: *mut ThrongServer,
    key: *const c_char,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, `server` is null or a live server, and `key` is null or a C string.
        unsafe { lock(server)?.server.acknowledge(read_key(key)?) };
        Ok(())
    })
}

/// Says that the game could not store the event with this key. The event comes again in about a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_redeliver(
    server: *mut ThrongServer,
    key: *const c_char,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, `server` is null or a live server, and `key` is null or a C string.
        unsafe { lock(server)?.server.redeliver(read_key(key)?) };
        Ok(())
    })
}

/// # Safety
///
/// `key` is null or a C string.
unsafe fn read_key(key: *const c_char) -> Result<Key, Failure> {
    // SAFETY: the caller promises the same.
    Ok(unsafe { read_text(key, "key") }?.parse::<Key>()?)
}
