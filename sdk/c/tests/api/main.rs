//! The exported functions, called as C would call them, against a small QUIC server on loopback.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "every pointer is null, or to a local of the size given"
)]

mod arguments;
mod connecting;
mod harness;
mod https;
mod seeing;
mod serving;
