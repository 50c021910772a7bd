//! What game servers and clients are told.

mod commands;
mod deaths;
mod events;
mod players;
mod reading;
mod relay;
mod seeing;
mod spaces;
mod studio;
mod vetting;
