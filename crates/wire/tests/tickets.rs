//! Signing and verifying tickets.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use proptest::prelude::*;
use ring::hmac;
use serde_json::{Value, json};
use throng_spatial::PlayerId;
use throng_wire::{MAX_TICKET_BYTES, Ticket, TicketError, TicketKey};

const KEY: &str = "open sesame";
const NOW_S: u64 = 1_800_000_000;
/// A ticket made with Python's `hmac` and `json`, with a fractional `exp` and an unknown claim.
const SIGNED_BY_PYTHON: &str = "eyJ0eXAiOiAiSldUIiwgImFsZyI6ICJIUzI1NiJ9.\
    eyJzdWIiOiAiNDIiLCAiZXhwIjogMTgwMDAwMDA2MC41LCAianRpIjogIm4xIiwgIm5hbWUiOiAiWm9cdTAwZWIiLCAiaWF0IjogMTgwMDAwMDAwMH0.\
    9T7HtlVxSRj3_5cU2F7XK6-orcTu6jiQjkB3Ws2Ac98";

fn verify(token: &str) -> Result<Ticket, TicketError> {
    TicketKey::new(KEY).verify(token, NOW_S)
}

fn token(algorithm: &str, claims: &Value) -> String {
    let signed = [&json!({ "alg": algorithm }), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let signed = signed.join(".");
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes()), signed.as_bytes());
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(tag))
}

fn token_with(claim: &str, value: Value) -> String {
    let mut claims = json!({ "sub": "42", "exp": NOW_S + 60, "jti": "n1" });
    claims[claim] = value;
    token("HS256", &claims)
}

#[test]
fn a_ticket_signed_by_another_library_is_accepted() {
    let expected = Ticket { nonce: "n1".into(), ..Ticket::new(PlayerId(42), "Zoë", NOW_S + 60) };
    assert_eq!(verify(SIGNED_BY_PYTHON), Ok(expected.clone()));
    assert_eq!(verify(&format!("{SIGNED_BY_PYTHON}\n")), Ok(expected));
}

#[test]
fn every_claim_survives_signing() {
    // Control characters make the longest JSON.
    let plain = Ticket::new(PlayerId(u64::MAX), &"\u{1}".repeat(64), NOW_S + 1);
    let ticket = Ticket { spectator: true, follow: Some(PlayerId(7)), ..plain };
    assert_eq!(verify(&TicketKey::new(KEY).sign(&ticket)), Ok(ticket));
}

#[test]
fn no_two_tickets_share_a_nonce() {
    assert_ne!(Ticket::new(PlayerId(1), "", NOW_S).nonce, Ticket::new(PlayerId(1), "", NOW_S).nonce);
}

#[test]
fn another_key_or_altered_claims_are_a_forgery() {
    assert_eq!(TicketKey::new("another").verify(SIGNED_BY_PYTHON, NOW_S), Err(TicketError::Forged));
    let other = token_with("sub", json!("43"));
    let (signed, signature) =
        (other.rsplit_once('.').unwrap().0, SIGNED_BY_PYTHON.rsplit_once('.').unwrap().1);
    assert_eq!(verify(&format!("{signed}.{signature}")), Err(TicketError::Forged));
    assert_eq!(verify(&format!("{signed}.")), Err(TicketError::Forged));
}

#[test]
fn a_ticket_lasts_until_its_expiry_and_no_more_than_the_limit() {
    let expiring = |at_s: u64| verify(&token_with("exp", json!(at_s))).map(drop);
    assert_eq!(expiring(NOW_S - 5), Err(TicketError::Expired(5)));
    assert_eq!(expiring(NOW_S), Err(TicketError::Expired(0)));
    assert_eq!(expiring(NOW_S + 660), Ok(()));
    assert_eq!(expiring(NOW_S + 661), Err(TicketError::TooLong(661)));
    assert_eq!(verify(&token_with("exp", json!(-1))), Err(TicketError::Expired(NOW_S)));
}

#[test]
fn a_malformed_ticket_is_refused_with_its_fault() {
    let faults = [
        ("x".repeat(MAX_TICKET_BYTES + 1), "longer than 2048"),
        (String::new(), "three parts"),
        (format!("{SIGNED_BY_PYTHON}.x"), "three parts"),
        ("!.a.b".into(), "header is not unpadded base64url"),
        ("e30.a.b".into(), "missing field `alg`"),
        (format!("{SIGNED_BY_PYTHON}="), "signature is not unpadded base64url"),
        (token("none", &json!({})), "not HS256"),
        (token("HS256", &json!({ "sub": "42", "jti": "n1" })), "missing field `exp`"),
        (token_with("sub", json!(42)), "expected a string"),
        (token_with("sub", json!("0")), "`sub`"),
        (token_with("sub", json!("alice")), "`sub`"),
        (token_with("name", json!("x".repeat(65))), "`name`"),
        (token_with("jti", json!("")), "`jti`"),
        (token_with("jti", json!("x".repeat(65))), "`jti`"),
        (token_with("follow", json!("7")), "only a spectator"),
        (
            token(
                "HS256",
                &json!({"sub": "1", "exp": NOW_S + 1, "jti": "n", "spectator": true, "follow": "0"}),
            ),
            "`follow`",
        ),
    ];
    for (token, fault) in faults {
        let refusal = verify(&token);
        assert!(
            matches!(&refusal, Err(TicketError::Malformed(cause)) if cause.contains(fault)),
            "{refusal:?}"
        );
    }
}

proptest! {
    #[test]
    fn arbitrary_text_is_refused(text in prop::collection::vec(prop_oneof![Just('.'), any::<char>()], 0..40)) {
        prop_assert!(verify(&String::from_iter(text)).is_err());
    }
}
