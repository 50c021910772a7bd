use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use crate::boundary::{Failure, guard, guard_quietly, last_error};
use crate::connection::{Connection, Destination, finish};
use crate::memory::{Room, check_pointer, read_text};
use crate::{THRONG_ABI_VERSION, ThrongClient, ThrongResult};

/// The THRONG_ABI_VERSION that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn throng_abi_version() -> u32 {
    THRONG_ABI_VERSION
}

/// Says what went wrong in this thread's last call that failed. It is empty if none has, and reading never changes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_last_error(
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    // SAFETY: by the contract, each is null or has the room given.
    guard_quietly(|| unsafe { Room::for_bytes(buffer.cast(), capacity, length) }?.put_text(&last_error()))
}

/// Starts to connect to the gateway whose HTTP address is `url`, such as "http://127.0.0.1:7400", and returns at once.
/// A later update has the event CONNECTED or CLOSED. A ticket works once. On failure *client is NULL.
///
/// The pin is fetched over plain HTTP. For players on the internet, use throng_connect_pinned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_connect(
    url: *const c_char,
    ticket: *const c_char,
    client: *mut *mut ThrongClient,
) -> ThrongResult {
    // SAFETY: by the contract, each text is null or a C string, and `client` is null or can be written.
    guard(|| unsafe { connect(|| Ok(Destination::Url(read_text(url, "url")?.into())), ticket, client) })
}

/// As throng_connect, with what your backend read from the gateway's /join: its UDP address as "host:port", and the
/// SHA-256 of its certificate as 64 hex digits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_connect_pinned(
    address: *const c_char,
    pin: *const c_char,
    ticket: *const c_char,
    client: *mut *mut ThrongClient,
) -> ThrongResult {
    // SAFETY: by the contract, each text is null or a C string, and `client` is null or can be written.
    guard(|| unsafe {
        let destination = || {
            let (address, pin) = (read_text(address, "address")?.into(), read_text(pin, "pin")?.into());
            Ok(Destination::Pinned { address, pin })
        };
        connect(destination, ticket, client)
    })
}

/// # Safety
///
/// `ticket` is null or a C string, and `client` is null or can be written.
unsafe fn connect(
    destination: impl FnOnce() -> Result<Destination, Failure>,
    ticket: *const c_char,
    client: *mut *mut ThrongClient,
) -> Result<(), Failure> {
    check_pointer(client, "client")?;
    // SAFETY: it is aligned and not null, so it can be written.
    let give = |made| unsafe { client.write(made) };
    give(ptr::null_mut());
    // SAFETY: the caller promises the same.
    let ticket = unsafe { read_text(ticket, "ticket") }?;
    // One that was read from a file or a pipe ends in a newline.
    let connection = Connection::start(destination()?, ticket.trim().into())?;
    give(Box::into_raw(Box::new(ThrongClient::new(connection))));
    Ok(())
}

/// Frees a client in any state, and returns at once. Its thread says goodbye to the gateway, and then ends.
/// NULL is allowed, and does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_destroy(client: *mut ThrongClient) -> ThrongResult {
    guard(|| {
        if !client.is_null() {
            check_pointer(client, "client")?;
            // SAFETY: by the contract, it came from the box in `connect`, and no other call has it now or later.
            unsafe { Box::from_raw(client) }.leave();
        }
        Ok(())
    })
}

/// Waits until the threads of all destroyed clients have ended, or gives BUSY after `timeout_ms`. That takes up to half
/// a second, or longer if a name is still being looked up. Call it before the program exits, so that the gateway hears
/// the goodbye. Unload the library only after it has given OK.
#[unsafe(no_mangle)]
pub extern "C" fn throng_finish(timeout_ms: u32) -> ThrongResult {
    guard(|| match finish(Duration::from_millis(timeout_ms.into())) {
        true => Ok(()),
        false => Err(ThrongResult::Busy.because(format!("a thread still runs after {timeout_ms} ms"))),
    })
}
