//! What users can see of the whole cluster, tested on the real cores at virtual time.

mod benchmark;
mod borders;
mod brains;
mod failover;
mod faults;
mod game_api;
mod harness;
mod login;
mod overload;
mod packets;
mod resting;
mod scaling;
