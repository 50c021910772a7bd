//! What a brain layer may ask of its NPC.

use throng_spatial::Tick;

use crate::defs::predicate::Operand;
use crate::defs::task::Task;
use crate::defs::variable::{Assignment, SensorOutput, Value, ValueSource};
use crate::rng::TickRange;
use crate::state::layer::{Decision, Status};

/// Salts that keep the random draws of one tick independent. The low bits identify the task or predicate.
pub const SALT_STATE: u32 = 1 << 16;
pub const SALT_TASK: u32 = 2 << 16;
pub const SALT_PREDICATE: u32 = 3 << 16;

/// What a brain layer may ask of the NPC that it controls.
pub trait BrainHost {
    fn now(&self) -> Tick;
    /// The NPC has no combat state, so the conditions that need one are known to be 0.
    fn is_out_of_combat(&self) -> bool;
    fn measure(&self, operand: &Operand) -> f32;
    fn read(&self, source: ValueSource) -> Value;
    fn variable(&self, index: u8) -> Value;
    fn write(&mut self, index: u8, value: Value);
    /// The value that a sensor last wrote.
    fn sensed(&self, output: SensorOutput) -> Value;
    fn write_sensed(&mut self, output: SensorOutput, value: Value);
    /// A random number from 0 up to 1, which is always the same for one NPC, `tick` and `salt`.
    fn random(&self, tick: Tick, salt: u32) -> f32;
    /// Whether the task's action has succeeded or failed. Without `controls_movement`, the NPC's segment is not this task's.
    fn action_status(&self, task: &Task, controls_movement: bool) -> Status;
    /// Called for each decision as it takes effect.
    fn on_decision(&mut self, decision: Decision);
}

/// The end of a random duration that starts now.
#[inline]
pub fn draw_deadline(host: &impl BrainHost, lasts: Option<TickRange>, salt: u32) -> Tick {
    let Some(TickRange { min, max }) = lasts else { return Tick::NEVER };
    let extra = f64::from(host.random(host.now(), salt)) * f64::from(max - min + 1);
    host.now().after(min + extra as u32)
}

#[inline]
pub fn apply_assignments(host: &mut impl BrainHost, assignments: &[Assignment]) {
    for assignment in assignments {
        host.write(assignment.variable, host.read(assignment.source));
    }
}
