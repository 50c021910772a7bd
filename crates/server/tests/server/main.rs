//! The SDK with no network. The tests against real processes are in `crates/cli/tests/processes/server_sdk.rs`.

mod clients;
mod commands;
mod deaths;
mod harness;
#[cfg(feature = "json")]
mod json;
mod nearby;
mod players;
mod setup;
