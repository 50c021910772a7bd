//! What every Throng service shares: the bus and the store, keys, world time, telemetry and shutdown.
//!
//! Internal to Throng: this API may change in any release.

mod backend;
mod bus;
mod bus_pump;
mod clock;
mod connection_limiter;
mod coordinators;
mod degradation;
mod grpc;
mod http;
mod identity;
mod listener;
mod membership;
mod memory;
mod metric_factory;
mod nats;
mod readiness;
mod secret;
mod shutdown;
mod store;
mod telemetry;
#[cfg(feature = "test-server")]
pub mod test_process;
#[cfg(feature = "test-server")]
pub mod test_server;
mod thread;
mod tls;

pub use backend::Backend;
pub use bus::{Bus, BusError, MAX_PAYLOAD_BYTES};
pub use bus_pump::BusPump;
pub use clock::WorldClock;
pub use connection_limiter::{ConnectionLimiter, ConnectionLimits, Permit, TokenBucket, address_key};
pub use coordinators::{CoordinatorClient, Coordinators, coordinator_client};
pub use degradation::DegradationLevel;
pub use grpc::{MAX_GRPC_BYTES, cause, grpc_channel, is_refusal, serve_grpc};
pub use http::{serve_http, serve_routes};
pub use identity::{ClusterIdentity, STATE_KEY};
pub use listener::bind_tcp;
pub use membership::{Membership, fetch_worlds, missing_worlds};
pub use memory::MemoryLogs;
pub use metric_factory::MetricFactory;
pub use nats::{ClusterName, NatsAccess};
pub use readiness::Readiness;
pub use secret::{Bearer, Role, Secret};
pub use shutdown::stop_on_signal;
pub use store::{AppendError, Entry, PutError, Store, StoreError};
pub use telemetry::{Metrics, init_logging};
pub use thread::on_own_thread;
pub use tls::{OldestTls, ServerIdentity, Trust, read_file};

/// The pause between attempts to reach a service that is unavailable.
pub const RETRY_INTERVAL: std::time::Duration = std::time::Duration::from_millis(200);

/// Locks `mutex` and ignores poisoning, so use it only where no critical section can leave its data half changed.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
