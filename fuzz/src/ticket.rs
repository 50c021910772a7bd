//! Fuzzes ticket verification. The input is tried as a ticket, and then as correctly signed claims, because a fuzzer
//! cannot guess a signature.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use throng_wire::{MAX_NAME_BYTES, TicketKey};

const KEY: &str = "the fuzzer's key";
const NOW_S: u64 = 1_700_000_000;

pub fn check(input: &[u8]) -> bool {
    let key = TicketKey::new(KEY);
    let tokens = [String::from_utf8_lossy(input).into_owned(), sign(input)];
    let tickets = tokens.iter().filter_map(|token| key.verify(token, NOW_S).ok().map(|it| (token, it)));
    let mut is_accepted = false;
    for (token, ticket) in tickets {
        assert!(ticket.player.0 != 0 && ticket.expires_at_s > NOW_S && ticket.name.len() <= MAX_NAME_BYTES);
        assert!(TicketKey::new("another key").verify(token, NOW_S).is_err());
        assert_eq!(key.verify(&key.sign(&ticket), NOW_S), Ok(ticket));
        is_accepted = true;
    }
    is_accepted
}

fn sign(claims: &[u8]) -> String {
    let signed = [br#"{"alg":"HS256"}"#, claims].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes()), signed.as_bytes());
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let claims = [
        r#"{"sub":"7","exp":1700000060,"jti":"a"}"#,
        r#"{"sub":"8","exp":1.7000001e9,"jti":"b","name":"Zo\u00eb","spectator":true,"follow":"7","x":[{}]}"#,
    ];
    claims
        .iter()
        .flat_map(|claims| [claims.as_bytes().to_vec(), sign(claims.as_bytes()).into_bytes()])
        .collect()
}
