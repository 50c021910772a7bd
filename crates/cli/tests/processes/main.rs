//! The `throng` program as operators run it: separate processes, a real nats-server, and real sockets on loopback.
//!
//! These are one test binary because linking is slow. `scripts/test` provides the nats-server.

#![cfg(unix)]

mod arcade;
mod audit;
mod browsers;
mod cluster_id;
mod content;
mod dev;
mod failover;
mod faults;
mod fixtures;
mod game_api;
mod game_calls;
mod harness;
mod identity;
mod instances;
mod levels;
mod limits;
mod live;
mod lost_writes;
mod migration;
mod obstacles;
mod overload;
mod packets;
mod play;
mod quic;
mod reconnecting;
mod recovery;
mod refusals;
mod restarts;
mod scaling;
mod security;
mod server_sdk;
mod shared_nats;
mod standby;
mod start_up;
mod status;
mod storage;
mod stored_maps;
mod websocket;
