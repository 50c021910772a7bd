//! What users can see of the whole cluster, tested on the real cores at virtual time.

mod benchmark;
mod borders;
mod brains;
mod combat;
mod crossings;
mod doors;
mod failover;
mod faults;
mod game_api;
mod harness;
mod inspection;
mod instances;
mod login;
mod maps;
mod orders;
mod overload;
mod packets;
mod pushing;
mod refereed;
mod replication;
mod resting;
mod scaling;
mod serving;
mod simulation;
mod walls;
