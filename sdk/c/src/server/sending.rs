use std::ffi::c_char;

use throng_server::{GameServer, Json, game};

use super::convert;
use super::state::lock;
use crate::boundary::{Failure, guard};
use crate::memory::{check_pointer, read_bytes, read_optional_text, read_struct, read_text};
use crate::{THRONG_MAX_MESSAGE_BYTES, ThrongPlayer, ThrongResult, ThrongServer};

/// Adds a player, or replaces all that was set for it. Call it as often as you like: the library sends what has changed,
/// renews the player, and reports it again after a reconnection. `faction` is NULL or empty for `players`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_set_player(
    server: *mut ThrongServer,
    player: *const ThrongPlayer,
    player_size: usize,
    faction: *const c_char,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, `faction` is null or a C string, and the rest are null or valid for the size given.
        let (mut state, player, faction) = unsafe {
            (
                lock(server)?,
                read_struct(player, player_size, "player")?,
                read_optional_text(faction, "faction")?,
            )
        };
        Ok(state.server.set_player(convert::player(&player, faction))?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_remove_player(server: *mut ThrongServer, player: u64) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, it is null or a live server.
        unsafe { lock(server) }?.server.remove_player(player);
        Ok(())
    })
}

/// Takes `amount` points of health from one life of an NPC, in the name of the player `attacker`, or of nobody for 0.
///
/// A command takes effect once, through any reconnection, and has one OUTCOME event. *command is set to its number, unless
/// `command` is NULL. The result is BUSY while too many commands have no outcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_damage(
    server: *mut ThrongServer,
    npc: u64,
    life: u32,
    amount: f32,
    attacker: u64,
    command: *mut u64,
) -> ThrongResult {
    let damage =
        game::Damage { target: Some(game::Life { npc, life }), amount, attacker, ..Default::default() };
    // SAFETY: by the contract, each pointer is null or valid.
    guard(|| unsafe { send_command(server, command, |server| Ok(server.damage(damage)?)) })
}

/// As throng_server_damage, for any command of game.proto, written as JSON:
///
///     {"spawn": {"archetype": "wolf", "size": 3, "position": {"x": 40, "y": 25}}}
///     {"target": {"npc": "7", "life": 1}, "heal": {"amount": 5}}
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_command(
    server: *mut ThrongServer,
    json: *const c_char,
    command: *mut u64,
) -> ThrongResult {
    // SAFETY: by the contract, `json` is null or a C string, and the rest are null or valid.
    guard(|| unsafe {
        send_command(server, command, |server| Ok(server.command_json(read_text(json, "json")?)?))
    })
}

/// # Safety
///
/// `server` is null or a live server, and `number` is null or can be written.
unsafe fn send_command(
    server: *mut ThrongServer,
    number: *mut u64,
    send: impl FnOnce(&mut GameServer) -> Result<u64, Failure>,
) -> Result<(), Failure> {
    // Checked first, so that a call that fails has sent nothing.
    if !number.is_null() {
        check_pointer(number, "command")?;
    }
    // SAFETY: the caller promises the same.
    let sent = send(&mut unsafe { lock(server) }?.server)?;
    if !number.is_null() {
        // SAFETY: it is aligned and not null, so it can be written.
        unsafe { number.write(sent) };
    }
    Ok(())
}

/// Sends up to THRONG_MAX_MESSAGE_BYTES to the client of `player`, or to every client for 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_send_message(
    server: *mut ThrongServer,
    player: u64,
    payload: *const u8,
    payload_bytes: usize,
) -> ThrongResult {
    guard(|| {
        if payload_bytes > THRONG_MAX_MESSAGE_BYTES {
            let text =
                format!("`payload` has {payload_bytes} bytes, and may have {THRONG_MAX_MESSAGE_BYTES}");
            return Err(ThrongResult::InvalidArgument.because(text));
        }
        // SAFETY: by the contract, each is null or valid for the size given.
        let (mut state, payload) = unsafe { (lock(server)?, read_bytes(payload, payload_bytes, "payload")?) };
        Ok(state.server.send_message(player, payload.to_vec())?)
    })
}

/// Asks for a map's cells or mesh, doors and areas, which come as a MAP event. `json` is a GetMapRequest of game.proto,
/// such as {"name": "main"}. Returns NOT_CONNECTED while there is no stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_request_map(
    server: *mut ThrongServer,
    json: *const c_char,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, `server` is null or a live server, and `json` is null or a C string.
        let (mut state, json) = unsafe { (lock(server)?, read_text(json, "json")?) };
        Ok(state.server.request_map(game::GetMapRequest::from_json(json)?)?)
    })
}

/// Sends what is queued now, rather than at the next poll. At the end of a frame, this saves a frame of delay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_flush(server: *mut ThrongServer) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, it is null or a live server.
        unsafe { lock(server) }?.server.flush();
        Ok(())
    })
}
