//! A client's input, which is never trusted.

use glam::Vec2;
use throng_proto::game::Input;
use throng_spatial::Engine;

use crate::nearby::MAX_VIEW_DELAY_S;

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

    /// How far in the past the client drew NPCs.
    pub fn view_delay_s(&self) -> f32 {
        if self.input.view_delay_s > 0.0 { self.input.view_delay_s.min(MAX_VIEW_DELAY_S) } else { 0.0 }
    }

    pub fn aim(&self) -> Option<Vec2> {
        let &[x, y, ..] = &self.input.payload[..] else { return None };
        self.engine.flip_ground(Vec2::new(f32::from(x as i8), f32::from(y as i8))).try_normalize()
    }
}
