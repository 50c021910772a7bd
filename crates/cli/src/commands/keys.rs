//! `throng key` and `throng ticket`.

use std::hash::{BuildHasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use throng_cluster::{Role, Secret};
use throng_spatial::PlayerId;
use throng_wire::TicketKey;

use super::{print, print_err};
use crate::arguments::{Key, Ticket};

fn development_key(role: Role) -> String {
    print_err("THRONG_SECRET is not set, so this works only with `throng dev`.\n");
    Secret::development().key(role)
}

pub fn key(&Key { role }: &Key) -> anyhow::Result<()> {
    print(Secret::from_env()?.map_or_else(|| development_key(role), |secret| secret.key(role)))
}

pub fn ticket(flags: &Ticket) -> anyhow::Result<()> {
    let key = Role::Ticket.key_from_env()?.unwrap_or_else(|| development_key(Role::Ticket));
    let (key, now) = (TicketKey::new(&key), SystemTime::now().duration_since(UNIX_EPOCH)?);
    let player = flags.player.unwrap_or_else(|| u64::from(RandomState::new().hash_one(now) as u32) + 1);
    let mut ticket =
        throng_wire::Ticket::new(PlayerId(player), &flags.name, (now + flags.lifetime).as_secs() + 1);
    (ticket.spectator, ticket.follow) =
        (flags.spectator || flags.follow.is_some(), flags.follow.map(PlayerId));
    let token = key.sign(&ticket);
    // Verify the ticket as a gateway would, so that a bad name or lifetime is refused here with the same message.
    key.verify(&token, now.as_secs())?;
    print(token)
}
