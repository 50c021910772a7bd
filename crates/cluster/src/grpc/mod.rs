//! Both ends of gRPC.

mod access;
mod channel;
mod server;
mod status;

use std::time::Duration;

pub use channel::grpc_channel;
pub use server::serve_grpc;
pub use status::{cause, is_refusal};

/// The largest message that is taken where a world or a map may come. gRPC's usual limit is 4 MiB.
pub const MAX_GRPC_BYTES: usize = 64 << 20;

const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(4);
