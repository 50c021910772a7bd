//! Tests of the coordinator's decisions, on virtual time and with fake nodes.

mod balance;
mod epochs;
mod failover;
mod harness;
mod instances;
mod push;
