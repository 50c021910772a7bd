use std::ffi::c_char;
use std::ptr;

use throng_server::{Config, GameServer, Ticket};

use crate::boundary::guard;
use crate::memory::{OutBuffer, check_pointer, read_optional_text, read_struct, read_text};
use crate::{ThrongResult, ThrongServer, ThrongServerOptions, ThrongTicket};

/// Starts a game server's connection, and returns at once. On failure *server is NULL.
///
/// `gateways` has the --grpc addresses of one or more gateways, with commas between, each as "host:port" or as an
/// https:// URL. They are tried in turn for as long as the server lives. `key` is what `throng key game` prints. `name`
/// must stay the same when this game server restarts, and differ from every other game server's. `authorities_pem` has
/// the certificates that https:// trusts, and is NULL or empty for the system's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_start(
    gateways: *const c_char,
    key: *const c_char,
    name: *const c_char,
    authorities_pem: *const c_char,
    options: *const ThrongServerOptions,
    options_size: usize,
    server: *mut *mut ThrongServer,
) -> ThrongResult {
    guard(|| {
        check_pointer(server, "server")?;
        // SAFETY: it is aligned and not null, so by the contract it can be written.
        let give = |made| unsafe { server.write(made) };
        give(ptr::null_mut());
        // SAFETY: by the contract, each text is null or a C string, and `options` is null or valid for its size.
        let (gateways, key, name, pem, options) = unsafe {
            (
                read_text(gateways, "gateways")?,
                read_text(key, "key")?,
                read_text(name, "name")?,
                read_optional_text(authorities_pem, "authorities_pem")?,
                read_struct(options, options_size, "options")?,
            )
        };
        let started = GameServer::start(Config {
            gateways: gateways.split(',').map(|gateway| gateway.trim().to_owned()).collect(),
            key: key.to_owned(),
            authorities_pem: (!pem.is_empty()).then(|| pem.to_owned()),
            name: name.to_owned(),
            nearby_m: options.nearby_m,
            npc_hits: options.wants_npc_hits != 0,
            obstacles: options.wants_obstacles != 0,
            local: options.is_local != 0,
        })?;
        give(Box::into_raw(Box::new(ThrongServer::new(started))));
        Ok(())
    })
}

/// Sends what is queued, ends the server's thread and frees the server. This blocks for up to a second. NULL is allowed,
/// and does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_destroy(server: *mut ThrongServer) -> ThrongResult {
    guard(|| {
        if !server.is_null() {
            check_pointer(server, "server")?;
            // SAFETY: by the contract, it came from the box in `throng_server_start`, and no other call has it.
            drop(unsafe { Box::from_raw(server) });
        }
        Ok(())
    })
}

/// Signs a ticket with which one client can log in once, as `name`. `ticket_key` is what `throng key ticket` prints, and
/// must never reach a client. No server or network is needed. A buffer of 512 bytes holds any ticket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_sign_ticket(
    ticket_key: *const c_char,
    name: *const c_char,
    ticket: *const ThrongTicket,
    ticket_size: usize,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each text is null or a C string, and the rest are null or valid for the size given.
        let (key, name, ticket, out) = unsafe {
            (
                read_text(ticket_key, "ticket_key")?,
                read_text(name, "name")?,
                read_struct(ticket, ticket_size, "ticket")?,
                OutBuffer::for_bytes(buffer.cast(), capacity, length)?,
            )
        };
        let ticket = Ticket {
            player: ticket.player,
            name: name.to_owned(),
            spectator: ticket.is_spectator != 0,
            follow: (ticket.follow != 0).then_some(ticket.follow),
            lifetime_s: if ticket.lifetime_s == 0 { Ticket::default().lifetime_s } else { ticket.lifetime_s },
        };
        out.put_text(&ticket.sign(key)?)
    })
}
