//! Join tickets. A ticket is a JSON Web Token signed with HS256, so any backend has a library that writes one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use throng_spatial::PlayerId;

use crate::{MAX_NAME_BYTES, MAX_TICKET_BYTES, MAX_TICKET_LIFETIME};

/// A backend whose clock runs this far ahead may still issue tickets of the longest lifetime.
const CLOCK_SKEW_S: u64 = 60;

/// A studio's signed permission for one person to join, once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub player: PlayerId,
    /// At most 64 bytes.
    pub name: String,
    /// A spectator sees what a player would, and is never seen or attacked.
    pub spectator: bool,
    /// For a spectator, the player whose view to share. With `None`, the game server sets the spectator's view.
    pub follow: Option<PlayerId>,
    /// Seconds since the Unix epoch.
    pub expires_at_s: u64,
    /// Unique among tickets that have not expired.
    pub nonce: String,
}

/// Why a ticket was refused. The text is sent to the client.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TicketError {
    #[error("the ticket is malformed: {0}")]
    Malformed(String),
    #[error("the ticket's signature is wrong: it was not signed with this cluster's ticket key")]
    Forged,
    #[error("the ticket expired {0} s ago")]
    Expired(u64),
    #[error("the ticket lasts {0} s more, and the limit is {max} s", max = MAX_TICKET_LIFETIME.as_secs())]
    TooLong(u64),
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    exp: serde_json::Number,
    jti: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    spectator: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    follow: Option<String>,
}

#[derive(Deserialize)]
struct TokenHeader {
    alg: String,
}

impl Ticket {
    /// A player's ticket with a random nonce.
    pub fn new(player: PlayerId, name: &str, expires_at_s: u64) -> Ticket {
        let mut random = [0; 15];
        SystemRandom::new().fill(&mut random).expect("the operating system gives random bytes");
        let nonce = URL_SAFE_NO_PAD.encode(random);
        Ticket { player, name: name.to_owned(), spectator: false, follow: None, expires_at_s, nonce }
    }
}

/// Signs and checks tickets.
#[derive(Clone)]
pub struct TicketKey(hmac::Key);

impl TicketKey {
    /// `key` is the text that `throng key ticket` prints. The HMAC key is the bytes of that text, not hex-decoded.
    pub fn new(key: &str) -> TicketKey {
        TicketKey(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()))
    }

    pub fn sign(&self, ticket: &Ticket) -> String {
        let claims = Claims {
            sub: ticket.player.to_string(),
            exp: ticket.expires_at_s.into(),
            jti: ticket.nonce.clone(),
            name: ticket.name.clone(),
            spectator: ticket.spectator,
            follow: ticket.follow.map(|player| player.to_string()),
        };
        let claims = serde_json::to_vec(&claims).expect("claims are plain data");
        let header = URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
        let signed = format!("{header}.{}", URL_SAFE_NO_PAD.encode(claims));
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&self.0, signed.as_bytes())))
    }

    /// Checks everything except whether the ticket was already used. `now_s` is seconds since the Unix epoch.
    pub fn verify(&self, token: &str, now_s: u64) -> Result<Ticket, TicketError> {
        if token.len() > MAX_TICKET_BYTES {
            return Err(malformed(format!("it is longer than {MAX_TICKET_BYTES} bytes")));
        }
        let token = token.trim();
        let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else {
            return Err(malformed("it is not three parts joined by dots"));
        };
        if parse::<TokenHeader>(header, "header")?.alg != "HS256" {
            return Err(malformed("its algorithm is not HS256"));
        }
        let signed = &token[..header.len() + 1 + claims.len()];
        hmac::verify(&self.0, signed.as_bytes(), &decode(signature, "signature")?)
            .map_err(|_| TicketError::Forged)?;

        let claims: Claims = parse(claims, "claims")?;
        let expires_at_s = claims.exp.as_f64().unwrap_or_default() as u64;
        if expires_at_s <= now_s {
            return Err(TicketError::Expired(now_s - expires_at_s));
        } else if expires_at_s - now_s > MAX_TICKET_LIFETIME.as_secs() + CLOCK_SKEW_S {
            return Err(TicketError::TooLong(expires_at_s - now_s));
        } else if claims.name.len() > MAX_NAME_BYTES {
            return Err(malformed(format!("`name` is longer than {MAX_NAME_BYTES} bytes")));
        } else if !(1..=MAX_NAME_BYTES).contains(&claims.jti.len()) {
            return Err(malformed(format!("`jti` must be from 1 to {MAX_NAME_BYTES} bytes")));
        } else if claims.follow.is_some() && !claims.spectator {
            return Err(malformed("only a spectator can `follow`"));
        }
        Ok(Ticket {
            player: player_id(&claims.sub, "sub")?,
            name: claims.name,
            spectator: claims.spectator,
            follow: claims.follow.map(|text| player_id(&text, "follow")).transpose()?,
            expires_at_s,
            nonce: claims.jti,
        })
    }
}

fn malformed(cause: impl Into<String>) -> TicketError {
    TicketError::Malformed(cause.into())
}

fn decode(part: &str, name: &str) -> Result<Vec<u8>, TicketError> {
    URL_SAFE_NO_PAD.decode(part).map_err(|_| malformed(format!("its {name} is not unpadded base64url")))
}

fn parse<T: serde::de::DeserializeOwned>(part: &str, name: &str) -> Result<T, TicketError> {
    serde_json::from_slice(&decode(part, name)?).map_err(|error| malformed(format!("in its {name}, {error}")))
}

fn player_id(text: &str, claim: &str) -> Result<PlayerId, TicketError> {
    let id = text.parse().ok().filter(|&id| id != 0);
    id.map(PlayerId)
        .ok_or_else(|| malformed(format!("`{claim}` must be a whole number from 1 to 2^64 - 1, as a string")))
}
