//! The coordinator's decisions, on virtual time and with pretend nodes.

mod balance;
mod epochs;
mod failover;
mod harness;
mod instances;
