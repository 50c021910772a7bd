use std::collections::HashMap;

use ring::digest;
use throng_wire::{MAX_TICKET_LIFETIME, Ticket, TicketKey};

/// A thousand logins a second, each with a ticket of the longest lifetime, stay under this.
const MAX_SPENT: usize = 1 << 20;
const PRUNE_EVERY_S: u64 = 30;
/// Far more than can log in between two calls of [`Tickets::take_unrecorded`].
const MAX_UNRECORDED: usize = 1 << 16;

/// A hash of a ticket's nonce.
pub type TicketMark = [u8; 16];

fn mark_of(nonce: &str) -> TicketMark {
    *digest::digest(&digest::SHA256, nonce.as_bytes()).as_ref().first_chunk().expect("a hash has 32 bytes")
}

/// Lets each ticket in once.
pub struct Tickets {
    key: TicketKey,
    /// When each is sure to have expired.
    spent: HashMap<TicketMark, u64>,
    unrecorded: Vec<TicketMark>,
    pruned_s: u64,
}

impl Tickets {
    pub fn new(key: TicketKey) -> Tickets {
        Tickets { key, spent: HashMap::new(), unrecorded: Vec::new(), pruned_s: 0 }
    }

    /// The error is the reason to give the client.
    pub fn redeem(&mut self, token: &str, now_s: u64) -> Result<Ticket, String> {
        let ticket = self.key.verify(token, now_s).map_err(|error| error.to_string())?;
        let mark = mark_of(&ticket.nonce);
        if self.spent.contains_key(&mark) {
            return Err("the ticket has already been used".to_owned());
        } else if self.spent.len() >= MAX_SPENT {
            return Err("the gateway has taken too many tickets of late; try again shortly".to_owned());
        }
        self.spent.insert(mark, ticket.expires_at_s);
        if self.unrecorded.len() < MAX_UNRECORDED {
            self.unrecorded.push(mark);
        }
        Ok(ticket)
    }

    /// Notes a ticket that another gateway has taken.
    pub fn spend(&mut self, nonce: &str, now_s: u64) {
        self.recall([mark_of(nonce)], now_s);
    }

    /// Notes tickets that were taken elsewhere, or before this gateway started.
    pub fn recall(&mut self, marks: impl IntoIterator<Item = TicketMark>, now_s: u64) {
        for mark in marks.into_iter().take(MAX_SPENT - self.spent.len()) {
            self.spent.entry(mark).or_insert(now_s + 2 * MAX_TICKET_LIFETIME.as_secs());
        }
    }

    /// Those redeemed here since the last call, for gateways that start later.
    pub fn take_unrecorded(&mut self) -> Vec<TicketMark> {
        std::mem::take(&mut self.unrecorded)
    }

    pub fn prune(&mut self, now_s: u64) {
        // Wall time can also be set back.
        if now_s.abs_diff(self.pruned_s) >= PRUNE_EVERY_S {
            self.pruned_s = now_s;
            self.spent.retain(|_, &mut expires_at_s| now_s < expires_at_s);
        }
    }
}
