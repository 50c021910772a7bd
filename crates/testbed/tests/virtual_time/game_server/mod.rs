//! What game servers and clients receive.

mod action_commands;
mod area_queries;
mod client_view;
mod commands;
mod deaths;
mod events;
mod full_views;
mod harness;
mod levels;
mod marches;
mod noises;
mod npc_hits;
mod players;
mod refused_writes;
mod relay;
mod spaces;
mod spawn_details;
mod validation;
mod volume;
