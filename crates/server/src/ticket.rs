//! Signs join tickets.

use std::time::{SystemTime, UNIX_EPOCH};

use throng_spatial::PlayerId;
use throng_wire::{MAX_TICKET_LIFETIME, TicketKey};

use crate::Error;
use crate::config::parse_key;
use crate::error::ensure;

/// Permission for one person to join, once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Not 0.
    pub player: u64,
    /// At most 64 bytes.
    pub name: String,
    /// A spectator sees what a player would, and is never seen or attacked.
    pub spectator: bool,
    /// For a spectator, the player whose view to share.
    pub follow: Option<u64>,
    /// From 1 to 600. The default is 60.
    pub lifetime_s: u32,
}

impl Default for Ticket {
    fn default() -> Ticket {
        Ticket { player: 0, name: String::new(), spectator: false, follow: None, lifetime_s: 60 }
    }
}

impl Ticket {
    /// The text that a client logs in with. `ticket_key` is what `throng key ticket` prints.
    pub fn sign(&self, ticket_key: &str) -> Result<String, Error> {
        let key = TicketKey::new(&parse_key("ticket", ticket_key)?);
        let (lifetime_s, longest_s) = (u64::from(self.lifetime_s), MAX_TICKET_LIFETIME.as_secs());
        ensure!(self.player != 0, "a ticket's `player` must not be 0");
        ensure!((1..=longest_s).contains(&lifetime_s), "a ticket must last from 1 to {longest_s} s");
        let now_s = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // One more second makes up for the fraction that `now_s` drops.
        let mut ticket = throng_wire::Ticket::new(PlayerId(self.player), &self.name, now_s + lifetime_s + 1);
        (ticket.spectator, ticket.follow) = (self.spectator, self.follow.map(PlayerId));
        let token = key.sign(&ticket);
        // Verify the ticket as a gateway would, so that a bad field is refused here.
        key.verify(&token, now_s).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(token)
    }
}
