//! The terrain tests that need no outside data.

mod bad_input;
mod breaching;
mod doors;
mod flow;
mod heights;
mod levels;
mod moving_ai;
mod obstacles;
mod paths;
mod reference;
mod sight;
mod walking;
mod yards;
