//! Role keys and bearer authentication.

use axum::http::HeaderMap;
use throng_cluster::{Bearer, Role, Secret};
use tonic::service::Interceptor;
use tonic::{Code, Request};

fn bearing(key: &str) -> HeaderMap {
    Bearer::new(key).unwrap().call(Request::new(())).unwrap().into_parts().0.into_headers()
}

#[test]
fn key_can_be_derived_in_any_language() {
    // From Python: hmac.new(b"open sesame", b"throng game key", "sha256").hexdigest()
    let expected = "c47c1aa14a35f61529c9865bf59176da5a31acf51d50cefbbe71f8d5b37457b3";
    assert_eq!(Secret::new("open sesame").key(Role::Game), expected);
}

#[test]
fn key_opens_only_its_own_role_in_its_own_cluster() {
    let secret = Secret::new("ours");
    let key = secret.key(Role::Admin);
    assert!(secret.authorize(Role::Admin, &bearing(&key)).is_ok());

    let wrong_keys = [&secret.key(Role::Game), &Secret::new("theirs").key(Role::Admin), &key[..32], "ours"];
    for headers in wrong_keys.map(bearing).into_iter().chain([HeaderMap::new()]) {
        let refusal = secret.authorize(Role::Admin, &headers).unwrap_err();
        assert_eq!(refusal.code(), Code::Unauthenticated);
        assert!(refusal.message().contains("admin key") && refusal.message().contains("THRONG_SECRET"));
    }
}

#[test]
fn key_that_cannot_be_a_header_is_refused() {
    assert!(Bearer::new("").is_err());
    assert!(Bearer::new("two\nlines").is_err());
}

#[test]
fn debug_output_shows_no_secret() {
    let shown = format!("{:?} {:?}", Secret::new("sesame"), Bearer::new("sesame").unwrap());
    assert!(!shown.contains("sesame"), "{shown}");
}

#[test]
fn roles_are_read_as_they_are_written() {
    for role in [Role::Cluster, Role::Admin, Role::Game, Role::Ticket] {
        assert_eq!(role.to_string().parse::<Role>().unwrap(), role);
    }
    assert!("root".parse::<Role>().unwrap_err().to_string().contains("cluster, admin, game, ticket"));
}
