//! Verifies login tickets, and rejects a ticket that has already been used.

use std::collections::HashMap;

use ring::digest;
use throng_wire::{MAX_TICKET_LIFETIME, Ticket, TicketKey};

/// The most used tickets that are remembered. Enough for a thousand logins a second with the longest ticket
/// lifetime.
const MAX_USED: usize = 1 << 20;
const PRUNE_EVERY_S: u64 = 30;
/// Far more than the number of logins possible between two calls of [`Tickets::take_unrecorded`].
const MAX_UNRECORDED: usize = 1 << 16;

/// A hash of a ticket's nonce.
pub type TicketHash = [u8; 16];

fn hash_of(nonce: &str) -> TicketHash {
    *digest::digest(&digest::SHA256, nonce.as_bytes()).as_ref().first_chunk().expect("a hash has 32 bytes")
}

/// Accepts each ticket only once.
pub struct Tickets {
    key: TicketKey,
    /// For each used ticket, the Unix time by which the ticket has certainly expired.
    used: HashMap<TicketHash, u64>,
    unrecorded: Vec<TicketHash>,
    pruned_s: u64,
}

impl Tickets {
    pub fn new(key: TicketKey) -> Tickets {
        Tickets { key, used: HashMap::new(), unrecorded: Vec::new(), pruned_s: 0 }
    }

    /// Verifies a ticket and marks it as used. The error is the reason to send to the client.
    pub fn redeem(&mut self, token: &str, now_s: u64) -> Result<Ticket, String> {
        let ticket = self.key.verify(token, now_s).map_err(|error| error.to_string())?;
        let hash = hash_of(&ticket.nonce);
        if self.used.contains_key(&hash) {
            return Err("the ticket has already been used".to_owned());
        } else if self.used.len() >= MAX_USED {
            return Err("the gateway has taken too many tickets of late; try again shortly".to_owned());
        }
        self.used.insert(hash, ticket.expires_at_s);
        if self.unrecorded.len() < MAX_UNRECORDED {
            self.unrecorded.push(hash);
        }
        Ok(ticket)
    }

    /// Records a ticket that another gateway has accepted.
    pub fn mark_used(&mut self, nonce: &str, now_s: u64) {
        self.load_used([hash_of(nonce)], now_s);
    }

    /// Records tickets that were used on another gateway, or before this gateway started.
    pub fn load_used(&mut self, hashes: impl IntoIterator<Item = TicketHash>, now_s: u64) {
        for hash in hashes.into_iter().take(MAX_USED - self.used.len()) {
            self.used.entry(hash).or_insert(now_s + 2 * MAX_TICKET_LIFETIME.as_secs());
        }
    }

    /// The tickets redeemed here since the last call. They are stored for gateways that start later.
    pub fn take_unrecorded(&mut self) -> Vec<TicketHash> {
        std::mem::take(&mut self.unrecorded)
    }

    pub fn prune(&mut self, now_s: u64) {
        // `abs_diff`, because wall time can also be set back.
        if now_s.abs_diff(self.pruned_s) >= PRUNE_EVERY_S {
            self.pruned_s = now_s;
            self.used.retain(|_, &mut expires_at_s| now_s < expires_at_s);
        }
    }
}
