//! What game servers and clients are told.

mod commands;
mod deaths;
mod events;
mod full_views;
mod players;
mod reading;
mod refused_writes;
mod relay;
mod seeing;
mod spaces;
mod studio;
mod vetting;
mod volume;
