//! Types generated from the `.proto` files, and the bus's addresses. Internal to Throng: the `.proto` files are the
//! stable interface.

mod address;
mod convert;
mod coordinates;
mod maps;
mod npc;
mod obstacle_copies;
mod obstacles;
pub mod packed;
mod subscribers;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/packages.rs"));
}

pub use address::{Address, BusMessage, EVENT_FALLBACK_REGION, batches, event_origin};
pub use coordinates::Conversion;
pub use generated::throng::bus::v1 as bus;
pub use generated::throng::coordinator::v1 as coordinator;
pub use generated::throng::game::v1 as game;
pub use generated::throng::region::v1 as log;
pub use obstacle_copies::ObstacleCopies;
pub use subscribers::{
    FAR_OVERHANG_M, Gateways, MAX_GATEWAYS, SUBSCRIPTION_LEASE_S, SUBSCRIPTION_REPEAT_S, Subscribers,
};

/// The cluster protocol's version. Raise it when services of two releases can no longer share a cluster.
pub const PROTOCOL: u32 = 2;

/// An encoded `FileDescriptorSet`, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
