//! The bus on core NATS and the store on JetStream.

mod address;
mod bus;
mod cluster_name;
mod connect;
mod damaged_block;
mod failure;
mod layout;
mod provision;
mod replay;
mod store;
mod stream;
mod version;

use std::time::Duration;

use async_nats::Client;
use async_nats::connection::State;

pub use address::NatsAccess;
pub use cluster_name::ClusterName;
pub(crate) use connect::{connect_or_wait, connect_to_existing};

/// The time limit on any one request to the server.
const TIMEOUT: Duration = Duration::from_secs(2);

const NOT_CONNECTED: &str = "not connected to NATS";

/// Check this before sending, because a disconnected client would queue the message and deliver it long after it
/// mattered.
fn is_connected(client: &Client) -> bool {
    client.connection_state() == State::Connected
}
