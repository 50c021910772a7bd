use throng_client::{Input, InputError, NpcId};

use crate::ThrongResult::InvalidArgument;
use crate::boundary::{Failure, guard};
use crate::memory::{OutBuffer, handle, read_bytes, read_input};
use crate::{THRONG_MAX_PAYLOAD_BYTES, ThrongClient, ThrongFrame, ThrongInput, ThrongResult};

/// Begins a frame: takes in what has arrived, and replaces the events. The connection stays up without it, as during
/// a long load. A closed connection is no error: see frame->state.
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

/// Says what the player is doing from now on, in any state. `payload` is the game's own, and may be NULL if
/// `payload_bytes` is 0. After a failure the last input stays in force.
///
/// Input is a state and not a queue, so one that is soon replaced may never arrive. For something that must count once,
/// raise a counter in the payload.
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

/// Asks an NPC in view to think over its plan. Nothing answers, but its plan_generation may rise. The gateway passes on
/// five a second. It gives BUSY while five are unsent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_request_replan(client: *mut ThrongClient, npc: u64) -> ThrongResult {
    // SAFETY: by the contract, it is null or a live client.
    guard(|| unsafe { handle(client) }?.request_replan(NpcId(npc)))
}
