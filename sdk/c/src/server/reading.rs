use std::ffi::c_char;

use throng_server::{Json, game};

use super::convert;
use super::state::{State, lock};
use crate::ThrongResult::{NotConnected, NotFound};
use crate::boundary::{Failure, guard};
use crate::memory::OutBuffer;
use crate::{ThrongInput, ThrongNpc, ThrongResult, ThrongServer, ThrongServerStatus};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_status(
    server: *const ThrongServer,
    status: *mut ThrongServerStatus,
    status_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_one(status, status_size, "status")?) };
        out.put(ThrongServerStatus {
            tick: state.server.tick(),
            tick_rate_hz: state.server.welcome().map_or(0, |welcome| welcome.tick_hz),
            is_connected: state.server.is_connected().into(),
        })
    })
}

/// Gets the world's maps, archetypes and settings: the Welcome of game.proto, as JSON. Returns NOT_CONNECTED before the
/// first CONNECTED event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_welcome_json(
    server: *const ThrongServer,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        let welcome =
            state.server.welcome().ok_or_else(|| NotConnected.because("no gateway has answered yet"))?;
        out.put_text(&welcome.to_json())
    })
}

/// Gets the latest input of a player's client, exactly as it was sent. Returns NOT_FOUND if the player has no client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_input(
    server: *const ThrongServer,
    player: u64,
    input: *mut ThrongInput,
    input_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_one(input, input_size, "input")?) };
        let &game::Input { move_x, move_y, buttons, target, .. } = input_of(&state, player)?;
        out.put(ThrongInput { move_x, move_y, target, buttons, reserved: 0 })
    })
}

/// Gets the payload of that input, of up to THRONG_MAX_PAYLOAD_BYTES, or writes nothing if it does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_input_payload(
    server: *const ThrongServer,
    player: u64,
    buffer: *mut u8,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_bytes(buffer, capacity, length)?) };
        out.put_all(input_of(&state, player)?.payload.iter().copied())
    })
}

fn input_of(state: &State, player: u64) -> Result<&game::Input, Failure> {
    state.server.input(player).ok_or_else(|| NotFound.because(format!("player {player} has no client")))
}

/// Gets the living NPCs near a player in order of id, or writes nothing if they do not fit. `npc_size` is
/// sizeof(ThrongNpc).
///
/// With `as_seen` at 0 their positions are those of the latest tick. With 1 they are where the player's client drew them
/// when it sent its latest input, which is the fair test of a hit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_nearby(
    server: *const ThrongServer,
    player: u64,
    as_seen: u32,
    npcs: *mut ThrongNpc,
    npc_size: usize,
    capacity: usize,
    count: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) =
            unsafe { (lock(server)?, OutBuffer::new(npcs, npc_size, capacity, count, "npcs")?) };
        let nearby: Vec<_> = match as_seen {
            0 => state.server.nearby(player).collect(),
            _ => state.server.nearby_as_seen(player).collect(),
        };
        out.put_all(nearby.into_iter().map(convert::npc))
    })
}

/// Gets the latest report of a living NPC near a player: the Npc of game.proto, as JSON. It has the NPC's target,
/// telegraphs, modifiers and public facts, and its spawner's data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_server_get_npc_json(
    server: *const ThrongServer,
    player: u64,
    npc: u64,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (state, out) = unsafe { (lock(server)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        let found = state.server.nearby(player).find(|nearby| nearby.id.npc == npc);
        let found =
            found.ok_or_else(|| NotFound.because(format!("NPC {npc} is not near player {player}")))?;
        out.put_text(&found.npc.to_json())
    })
}
