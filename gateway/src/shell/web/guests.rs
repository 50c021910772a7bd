//! Issues guest tickets, which need no account.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode};
use ring::hmac;
use serde::Deserialize;
use serde_json::json;
use throng_cluster::{Role, TokenBucket, address_key, lock};
use throng_spatial::PlayerId;
use throng_wire::{MAX_NAME_BYTES, Ticket, TicketKey};

use super::{HttpResult, Shared, WebState, http_error};

/// Guests' player ids are all at or above this value.
const FIRST_GUEST_ID: u64 = 0xFFFF << 48;
const TICKET_LIFETIME: Duration = Duration::from_secs(60);
const MIN_PASS_BYTES: usize = 16;
const FOR_ONE_ADDRESS: TokenBucket = TokenBucket { gap: Duration::from_secs(1), burst: 30 };
const FOR_ALL: TokenBucket = TokenBucket { gap: Duration::from_millis(50), burst: 200 };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GuestRequest {
    #[serde(default)]
    name: String,
    /// A random secret that the guest chooses. The same pass always gives the same player id.
    pass: Option<String>,
}

pub async fn ticket(
    State(web): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(GuestRequest { name, pass }): Json<GuestRequest>,
) -> HttpResult {
    web.require_guests_or_admin(&headers)?;
    if name.len() > MAX_NAME_BYTES {
        return Err(http_error(
            StatusCode::BAD_REQUEST,
            format!("`name` is over {MAX_NAME_BYTES} bytes long"),
        ));
    } else if pass.as_ref().is_some_and(|pass| pass.len() < MIN_PASS_BYTES) {
        return Err(http_error(
            StatusCode::BAD_REQUEST,
            format!("`pass` is under {MIN_PASS_BYTES} bytes long"),
        ));
    } else if !lock(&web.guest_rate_limit).try_take(peer.ip(), Instant::now()) {
        return Err(http_error(
            StatusCode::TOO_MANY_REQUESTS,
            "too many guest tickets; try again in a second",
        ));
    }
    Ok(web.sign(&web.guest(&name, pass.as_deref())))
}

impl WebState {
    /// Makes a guest's ticket. The player id is a keyed hash, so a guest can neither choose an id nor derive the
    /// pass for another guest's id.
    pub(super) fn guest(&self, name: &str, pass: Option<&str>) -> Ticket {
        let expires_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + TICKET_LIFETIME;
        let ticket = Ticket::new(PlayerId(FIRST_GUEST_ID), name, expires_at.as_secs());
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.key(Role::Ticket).as_bytes());
        let tag = hmac::sign(&key, format!("guest {}", pass.unwrap_or(&ticket.nonce)).as_bytes());
        let hash = u64::from_le_bytes(*tag.as_ref().first_chunk().expect("a tag has 32 bytes"));
        Ticket { player: PlayerId(FIRST_GUEST_ID | hash), ..ticket }
    }

    pub(super) fn sign(&self, ticket: &Ticket) -> Json<serde_json::Value> {
        let token = TicketKey::new(&self.secret.key(Role::Ticket)).sign(ticket);
        Json(json!({ "ticket": token, "player": ticket.player.to_string() }))
    }
}

/// Rate limits on guest tickets, for each address and for all addresses together.
#[derive(Default)]
pub struct GuestRateLimit {
    all: Option<Instant>,
    /// Holds only the addresses that recently got a ticket, which [`FOR_ALL`] limits to a few hundred.
    by_address: HashMap<IpAddr, Instant>,
}

impl GuestRateLimit {
    fn try_take(&mut self, address: IpAddr, now: Instant) -> bool {
        let address = address_key(address);
        let own = FOR_ONE_ADDRESS.take(self.by_address.get(&address).copied(), now);
        let Some((own, all)) = own.zip(FOR_ALL.take(self.all, now)) else { return false };
        self.by_address.retain(|_, full_at| *full_at > now);
        self.by_address.insert(address, own);
        self.all = Some(all);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_network_cannot_use_up_the_others_tickets() {
        let (mut guest_rate_limit, now) = (GuestRateLimit::default(), Instant::now());
        let in_network = |host| IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, host]);
        assert_eq!((0..1000).filter(|&host| guest_rate_limit.try_take(in_network(host), now)).count(), 30);
        assert!(guest_rate_limit.try_take([192, 0, 2, 1].into(), now));
        let later = now + Duration::from_secs(2);
        assert_eq!((0..1000).filter(|&host| guest_rate_limit.try_take(in_network(host), later)).count(), 2);
    }

    #[test]
    fn many_addresses_are_limited_together_and_then_forgotten() {
        let (mut guest_rate_limit, now) = (GuestRateLimit::default(), Instant::now());
        assert_eq!(
            (0..=255).filter(|&host| guest_rate_limit.try_take([192, 0, 2, host].into(), now)).count(),
            200
        );
        assert!(guest_rate_limit.try_take([192, 0, 2, 1].into(), now + Duration::from_secs(60)));
        assert_eq!(guest_rate_limit.by_address.len(), 1);
    }
}
