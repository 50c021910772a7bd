//! The terrain tests that need no outside data.

mod bad_input;
mod doors;
mod heights;
mod moving_ai;
mod paths;
mod reference;
mod sight;
mod walking;
