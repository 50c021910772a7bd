use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use throng_client::Authorities;

use crate::boundary::{Failure, guard, guard_quietly, last_error};
use crate::connection::{Connection, Destination, finish, trust};
use crate::memory::{OutBuffer, check_pointer, handle, read_text};
use crate::{THRONG_ABI_VERSION, ThrongClient, ThrongResult};

/// The THRONG_ABI_VERSION that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn throng_abi_version() -> u32 {
    THRONG_ABI_VERSION
}

/// Gets the message of this thread's last failed call, or empty text if no call has failed. This call never changes the
/// message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_last_error(
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard_quietly(|| {
        // SAFETY: by the contract, each is null or has the room given.
        unsafe { OutBuffer::for_bytes(buffer.cast(), capacity, length) }?.put_text(&last_error())
    })
}

/// Makes later connections to an https:// URL trust only the authorities whose certificates are in `pem`, in every
/// client of this process. NULL goes back to the system's authorities, which are the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_trust_authorities(pem: *const c_char) -> ThrongResult {
    let read = || {
        // SAFETY: by the contract, it is null or a C string.
        let authorities = Authorities::from_pem(unsafe { read_text(pem, "pem") }?);
        authorities.map_err(|error| ThrongResult::InvalidArgument.because(error.to_string()))
    };
    guard(|| (!pem.is_null()).then(read).transpose().map(trust))
}

/// Starts to connect to the gateway at `url`, such as "https://play.example.com" or "http://127.0.0.1:7400", and returns
/// at once. A later update has the event CONNECTED or CLOSED. A ticket works once. On failure *client is NULL.
///
/// With http://, anyone on the path could swap the pin. On the internet, use https:// or throng_connect_pinned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_connect(
    url: *const c_char,
    ticket: *const c_char,
    client: *mut *mut ThrongClient,
) -> ThrongResult {
    // SAFETY: by the contract, each text is null or a C string, and `client` is null or can be written.
    guard(|| unsafe { connect(|| Ok(Destination::url(read_text(url, "url")?)), ticket, client) })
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
    guard(|| unsafe { connect(|| read_pinned(address, pin), ticket, client) })
}

/// Closes the client's connection, in any state, starts a new one as throng_connect does, and returns at once. The next
/// update has a LEFT for each entity, and a later update has CONNECTED or CLOSED. The input is kept. Read names again
/// after CONNECTED, because each gateway has its own name tables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_reconnect(
    client: *mut ThrongClient,
    url: *const c_char,
    ticket: *const c_char,
) -> ThrongResult {
    // SAFETY: by the contract, each text is null or a C string, and `client` is null or a client.
    guard(|| unsafe {
        handle(client)?.reconnect(Destination::url(read_text(url, "url")?), read_ticket(ticket)?)
    })
}

/// As throng_reconnect, with an address and a pin as for throng_connect_pinned. A gateway that has restarted has a new
/// pin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_reconnect_pinned(
    client: *mut ThrongClient,
    address: *const c_char,
    pin: *const c_char,
    ticket: *const c_char,
) -> ThrongResult {
    // SAFETY: by the contract, each text is null or a C string, and `client` is null or a client.
    guard(|| unsafe { handle(client)?.reconnect(read_pinned(address, pin)?, read_ticket(ticket)?) })
}

/// # Safety
///
/// Each pointer is null or a C string.
unsafe fn read_pinned(address: *const c_char, pin: *const c_char) -> Result<Destination, Failure> {
    // SAFETY: the caller promises the same.
    let (address, pin) = unsafe { (read_text(address, "address")?.into(), read_text(pin, "pin")?.into()) };
    Ok(Destination::Pinned { address, pin })
}

/// Reads and trims a ticket, because a ticket from a file or a pipe ends in a newline.
///
/// # Safety
///
/// `ticket` is null or a C string.
unsafe fn read_ticket(ticket: *const c_char) -> Result<String, Failure> {
    // SAFETY: the caller promises the same.
    Ok(unsafe { read_text(ticket, "ticket") }?.trim().into())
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
    let ticket = unsafe { read_ticket(ticket) }?;
    let connection = Connection::start(destination()?, ticket)?;
    give(Box::into_raw(Box::new(ThrongClient::new(connection))));
    Ok(())
}

/// Frees a client in any state, and returns at once. The client's thread closes the connection, and then ends. NULL is
/// allowed, and does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_destroy(client: *mut ThrongClient) -> ThrongResult {
    guard(|| {
        if !client.is_null() {
            check_pointer(client, "client")?;
            // SAFETY: by the contract, it came from the box in `connect`, and no other call has it now or later.
            unsafe { Box::from_raw(client) }.shut_down();
        }
        Ok(())
    })
}

/// Waits until the threads of all destroyed clients have ended, or returns BUSY after `timeout_ms`. The threads take up
/// to half a second, or longer during a DNS lookup. Call this before the program exits, so that the gateway learns at
/// once that the players have left. Unload the library only after this has returned OK.
#[unsafe(no_mangle)]
pub extern "C" fn throng_finish(timeout_ms: u32) -> ThrongResult {
    guard(|| match finish(Duration::from_millis(timeout_ms.into())) {
        true => Ok(()),
        false => Err(ThrongResult::Busy.because(format!("a thread still runs after {timeout_ms} ms"))),
    })
}
