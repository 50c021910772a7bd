//! The gRPC client and server.

mod access;
mod channel;
mod server;
mod status;

use std::time::Duration;

pub use channel::grpc_channel;
pub use server::serve_grpc;
pub use status::{cause, is_refusal};

/// The message size limit for calls that carry a world or a map. gRPC's usual limit is 4 MiB.
pub const MAX_GRPC_BYTES: usize = 512 << 20;

const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(4);
