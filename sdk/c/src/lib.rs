//! The C library for Throng. `include/throng.h` is generated from this crate, and its head gives the rules that a
//! caller must keep. The safety comments here call those rules "the contract".

#![allow(clippy::missing_safety_doc, reason = "one contract covers every function")]

#[cfg(not(panic = "unwind"))]
compile_error!("a panic must unwind to be caught: with panic = \"abort\" it would end the game");

mod boundary;
mod client;
mod connection;
mod entity_copy;
mod exports;
mod frame_copy;
mod memory;
mod server;
mod types;

pub use boundary::ThrongResult;
pub use client::ThrongClient;
pub use exports::*;
pub use server::*;
pub use types::*;
