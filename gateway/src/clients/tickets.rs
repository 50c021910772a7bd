use std::collections::HashMap;

use throng_wire::{MAX_NAME_BYTES, MAX_TICKET_LIFETIME, Ticket, TicketKey};

/// A thousand logins a second, each with a ticket of the longest lifetime, stay under this.
const MAX_SPENT: usize = 1 << 20;
const PRUNE_EVERY_S: u64 = 30;

/// Lets each ticket in once.
pub struct Tickets {
    key: TicketKey,
    /// Each nonce, and when its ticket is sure to have expired.
    spent: HashMap<String, u64>,
    pruned_s: u64,
}

impl Tickets {
    pub fn new(key: TicketKey) -> Tickets {
        Tickets { key, spent: HashMap::new(), pruned_s: 0 }
    }

    /// The error is the reason to give the client.
    pub fn redeem(&mut self, token: &str, now_s: u64) -> Result<Ticket, String> {
        let ticket = self.key.verify(token, now_s).map_err(|error| error.to_string())?;
        if self.spent.contains_key(&ticket.nonce) {
            return Err("the ticket has already been used".to_owned());
        } else if self.spent.len() >= MAX_SPENT {
            return Err("the gateway has taken too many tickets of late; try again shortly".to_owned());
        }
        self.spent.insert(ticket.nonce.clone(), ticket.expires_at_s);
        Ok(ticket)
    }

    /// Notes a ticket that another gateway has taken.
    pub fn spend(&mut self, nonce: &str, now_s: u64) {
        if nonce.len() <= MAX_NAME_BYTES && self.spent.len() < MAX_SPENT && !self.spent.contains_key(nonce) {
            self.spent.insert(nonce.to_owned(), now_s + 2 * MAX_TICKET_LIFETIME.as_secs());
        }
    }

    pub fn prune(&mut self, now_s: u64) {
        if now_s >= self.pruned_s + PRUNE_EVERY_S {
            self.pruned_s = now_s;
            self.spent.retain(|_, &mut expires_at_s| now_s < expires_at_s);
        }
    }
}
