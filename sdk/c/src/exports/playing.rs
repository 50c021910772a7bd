use throng_client::{Input, InputError, NpcId};

use crate::ThrongResult::InvalidArgument;
use crate::boundary::{Failure, guard};
use crate::memory::{OutBuffer, handle, read_bytes, read_input};
use crate::{THRONG_MAX_PAYLOAD_BYTES, ThrongClient, ThrongFrame, ThrongInput, ThrongResult};

/// Begins a frame: applies everything received, and replaces the events. The connection stays open without updates,
/// such as while a level loads. A closed connection is not an error: see frame->state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_update(
    client: *mut ThrongClient,
    frame: *mut ThrongFrame,
    frame_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) = unsafe { (handle(client)?, OutBuffer::for_one(frame, frame_size, "frame")?) };
        out.put(client.update()?)
    })
}

/// Sets the player's input, in any state. `payload` is the game's own data, and may be NULL if `payload_bytes` is 0. If
/// the call fails, the previous input stays.
///
/// Input is a state and not a queue, so an input that is soon replaced may never arrive. For an action that must count
/// exactly once, increment a counter in the payload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_set_input(
    client: *mut ThrongClient,
    input: *const ThrongInput,
    input_size: usize,
    payload: *const u8,
    payload_bytes: usize,
) -> ThrongResult {
    guard(|| {
        if payload_bytes > THRONG_MAX_PAYLOAD_BYTES {
            return Err(InvalidArgument.because(InputError::PayloadTooLong(payload_bytes).to_string()));
        }
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, input, payload) = unsafe {
            (handle(client)?, read_input(input, input_size)?, read_bytes(payload, payload_bytes, "payload")?)
        };
        let buttons = u16::try_from(input.buttons)
            .map_err(|_| InvalidArgument.because("`buttons` has a bit set above the low 16"))?;
        client.set_input(Input {
            movement: [axis(input.move_x, "move_x")?, axis(input.move_y, "move_y")?],
            buttons,
            target: (input.target != 0).then_some(NpcId(input.target)),
            payload: payload.to_vec(),
        })
    })
}

fn axis(share: f32, name: &str) -> Result<i8, Failure> {
    if share.is_nan() {
        return Err(InvalidArgument.because(format!("`{name}` is not a number")));
    }
    Ok((share.clamp(-1.0, 1.0) * f32::from(i8::MAX)).round() as i8)
}

/// Asks an NPC in view to plan again. There is no reply, but the NPC's plan_generation may rise. The gateway forwards
/// at most five requests a second. Returns BUSY while five requests are still unsent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_request_replan(client: *mut ThrongClient, npc: u64) -> ThrongResult {
    // SAFETY: by the contract, it is null or a live client.
    guard(|| unsafe { handle(client) }?.request_replan(NpcId(npc)))
}
