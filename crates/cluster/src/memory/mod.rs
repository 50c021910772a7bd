//! A bus and a store within one process, held to the same contract tests as NATS.

mod bus;
mod logs;
mod store;

pub(crate) use bus::MemoryBus;
pub use logs::MemoryLogs;
pub(crate) use store::MemoryStore;
