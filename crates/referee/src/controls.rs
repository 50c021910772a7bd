//! A client's input, which is never trusted.

use glam::Vec2;
use throng_proto::game::Input;
use throng_spatial::Engine;

use crate::siege::{BuildRequest, Tool};

/// The payload starts with the aim, and build requests follow.
const AIM_BYTES: usize = 2;
/// The most build requests that are read from one input.
const MAX_BUILD_REQUESTS: usize = 16;

#[derive(Clone, Copy)]
pub enum Button {
    Strike = 1,
    Shoot = 2,
    Use = 4,
    Ready = 8,
    Names = 16,
}

#[derive(Default)]
pub struct Controls {
    input: Input,
    /// The input's directions are on this engine's ground axes.
    engine: Engine,
    /// The buttons that have gone down since the last tick, if only for a moment.
    presses: u32,
}

impl Controls {
    pub fn handle_input(&mut self, input: Input, engine: Engine) {
        self.presses |= input.buttons & !self.input.buttons;
        (self.input, self.engine) = (input, engine);
    }

    pub fn end_tick(&mut self) {
        self.presses = 0;
    }

    pub fn was_pressed(&self, button: Button) -> bool {
        self.presses & button as u32 != 0
    }

    pub fn is_down(&self, button: Button) -> bool {
        (self.presses | self.input.buttons) & button as u32 != 0
    }

    /// The movement direction, with a length of at most 1.
    pub fn movement(&self) -> Vec2 {
        self.engine.flip_ground(Vec2::new(self.input.move_x, self.input.move_y)).clamp_length_max(1.0)
    }

    pub fn target(&self) -> Option<u64> {
        Some(self.input.target).filter(|&npc| npc != 0)
    }

    /// The cells that the player wants changed. A request with an unknown tool is skipped.
    pub fn builds(&self) -> impl Iterator<Item = BuildRequest> {
        let (requests, _) = self.input.payload.get(AIM_BYTES..).unwrap_or_default().as_chunks();
        requests.iter().take(MAX_BUILD_REQUESTS).filter_map(
            |&[tool, column_low, column_high, row_low, row_high]| {
                Some(BuildRequest {
                    tool: *[Tool::Fence, Tool::Wall, Tool::Remove].get(usize::from(tool).checked_sub(1)?)?,
                    column: i16::from_le_bytes([column_low, column_high]),
                    row: i16::from_le_bytes([row_low, row_high]),
                })
            },
        )
    }

    pub fn aim(&self) -> Option<Vec2> {
        let &[x, y, ..] = &self.input.payload[..] else { return None };
        self.engine.flip_ground(Vec2::new(f32::from(x as i8), f32::from(y as i8))).try_normalize()
    }
}
