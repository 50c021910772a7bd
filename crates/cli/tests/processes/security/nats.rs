//! Each way of authenticating to a real NATS server.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nkeys::KeyPair;
use serde_json::{Value, json};
use throng_cluster::test_server::NatsServer;

use super::authority::Authority;
use crate::harness::worlds::DEN;
use crate::harness::{Process, TestEnv, throng};

fn coordinator(env: &TestEnv, url: &str, flags: &str) -> Process {
    let line = format!("coordinator --nats {url} --grpc 127.0.0.1:0 --http 127.0.0.1:0 {flags} --world");
    Process::start(throng(&line).env("THRONG_LOG", "trace,async_nats=trace").arg(env.world.path()))
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let claims = json!({ "iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// A `.creds` file as `nsc` lays it out, with the byte order mark and line endings of Windows.
fn creds(account: &KeyPair, user: &KeyPair) -> String {
    let jwt = jwt(account, user, json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 }));
    format!(
        "\u{feff}-----BEGIN NATS USER JWT-----\r\n{jwt}\r\n------END NATS USER JWT------\r\n\r\n\
         -----BEGIN USER NKEY SEED-----\r\n{}\r\n------END USER NKEY SEED------",
        user.seed().unwrap()
    )
}

#[test]
fn creds_file_is_taken_if_its_account_is_known() {
    let (files, mut env) = (Authority::new(), TestEnv::new(DEN));
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [system, account, unknown] = [(); 3].map(|()| KeyPair::new_account());
    let unlimited = ["subs", "data", "payload", "conn", "mem_storage", "disk_storage", "streams", "consumer"];
    let limits = Value::from_iter(unlimited.map(|limit| (limit, -1)));
    env.nats = NatsServer::start_with(&format!(
        "operator: {:?}\nsystem_account: {system_id}\nresolver: MEMORY\nresolver_preload {{ {system_id}: {:?}, {}: {:?} }}",
        jwt(&operator, &operator, json!({ "type": "operator" })),
        jwt(&operator, &system, json!({ "type": "account" })),
        account.public_key(),
        jwt(&operator, &account, json!({ "type": "account", "limits": limits })),
        system_id = system.public_key(),
    ));
    let with = |name, text: String| {
        coordinator(&env, &env.nats.url(), &format!("--nats-creds {}", files.file(name, &text)))
    };
    assert!(!with("good", creds(&account, &user)).ready().log().contains(&user.seed().unwrap()));
    with("bad", creds(&unknown, &user)).fails_saying(&["refused the credentials", "--nats-creds"]);
}

#[test]
fn nkey_file_is_taken_if_its_user_is_known() {
    let (files, mut env, user) = (Authority::new(), TestEnv::new(DEN), KeyPair::new_user());
    env.nats =
        NatsServer::start_with(&format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key()));
    let flag = |name, user: &KeyPair| format!("--nats-creds {}", files.file(name, &user.seed().unwrap()));
    let url = env.nats.url();
    assert!(!coordinator(&env, &url, &flag("good", &user)).ready().log().contains(&user.seed().unwrap()));
    coordinator(&env, &url, &flag("bad", &KeyPair::new_user())).fails_saying(&["refused the credentials"]);
    coordinator(&env, &url.replace("://", "://token@"), &flag("good", &user)).fails_saying(&["give one"]);
}

#[test]
fn nats_that_cannot_be_agreed_with_on_tls_is_refused_with_the_cause() {
    let (authority, stranger, mut env) = (Authority::new(), Authority::new(), TestEnv::new(DEN));
    coordinator(&env, &env.nats.url(), &authority.nats_flags()).fails_saying(&[&env.nats.url(), "TLS"]);

    env.nats = NatsServer::start_with(&authority.nats_configuration());
    let cases = [
        (String::new(), ["UnknownIssuer", "--nats-ca"]),
        (stranger.nats_flags(), ["UnknownIssuer", "--nats-ca"]),
        (format!("--nats-ca {}", authority.ca), ["TLS failed", "client certificate"]),
        (stranger.nats_flags().replace(&stranger.ca, &authority.ca), ["TLS failed", "client certificate"]),
    ];
    for (flags, parts) in cases {
        coordinator(&env, &env.nats.url(), &flags).fails_saying(&parts);
    }
}
