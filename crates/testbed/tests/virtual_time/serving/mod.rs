//! What game servers and clients are told.

mod deaths;
mod players;
mod reading;
mod relay;
mod seeing;
mod studio;
mod vetting;
