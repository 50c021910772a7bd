//! The Rust client for Throng, the sharded NPC AI cluster.
//!
//! [`Client`] joins a gateway over QUIC and keeps a [`View`] of the entities near the player. It needs a tokio
//! runtime, but a game loop on any thread can call it without awaiting.
//!
//! ```no_run
//! use throng_client::{Client, GatewayAddress, Input};
//!
//! # async fn play(ticket: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let gateway = GatewayAddress::discover("http://127.0.0.1:7400").await?;
//! let mut client = Client::connect(&gateway, ticket).await?;
//!
//! // Each frame:
//! client.set_input(Input { movement: [127, 0], ..Input::default() })?;
//! while let Some(event) = client.poll_event() {
//!     println!("{event:?}");
//! }
//! let time = client.render_time();
//! for entity in client.view().entities() {
//!     println!("{:?} is at {}", entity.id(), entity.position_at(time));
//! }
//! # Ok(()) }
//! ```
//!
//! If the world names an [`Engine`], every point and direction is what that engine's editor shows. A [`Vec2`] is then on
//! the engine's two *ground axes*: `x` and `z` for Unity and Godot, and otherwise `x` and `y`. Lengths and speeds are
//! always in metres.
//!
//! [`ReconnectingClient`] makes a new `Client` whenever the last one's gateway is lost.
//! [`Session`] is the same client with no socket, clock or runtime, for other transports and for virtual time.

#![warn(missing_docs)]

mod ack_delay;
mod address;
mod authorities;
mod client;
mod clock;
mod connector;
mod entity;
mod error;
mod events;
mod facing;
mod input;
mod io_task;
mod reconnecting;
mod session;
mod socket;
mod telegraphs;
mod timeline;
mod tls;
mod track;
mod view;

pub use address::GatewayAddress;
pub use authorities::Authorities;
pub use client::Client;
pub use clock::WorldTime;
pub use connector::Connector;
pub use entity::Entity;
pub use error::{ConnectError, Disconnect, InputError, ProtocolError};
pub use events::Event;
pub use reconnecting::{Admission, AdmissionError, LinkEvent, ReconnectingClient};
pub use session::{Session, Stats};
pub use telegraphs::Telegraph;
pub use throng_spatial::{
    ActiveModifier, Engine, NpcId, PlayerId, Rect, Segment, Shape, SpaceId, Speed, Tick, TickRate, Vec2, Vec3,
};
pub use throng_wire::{
    Action, Blackboard, CloseCode, Death, EntityId, Fact, FactValue, Input, MAX_INPUT_PAYLOAD_BYTES,
    SpaceInfo, Vitals, Welcome,
};
pub use view::View;
