//! A cluster in which every link is encrypted, and the errors when TLS is set up wrongly.

use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ClientConnection, RootCertStore, SupportedProtocolVersion};
use throng_cluster::test_server::NatsServer;

use super::authority::Authority;
use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Port, Process, TestEnv, assert_mentions, sign, start, throng, ticket, wait_for};

fn coordinator(env: &TestEnv, flags: &str) -> Process {
    let line = format!(
        "coordinator --nats {} --grpc 127.0.0.1:0 --http 127.0.0.1:0 {flags} --world",
        env.nats.url()
    );
    Process::start(throng(&line).arg(env.world.path()))
}

#[test]
fn whole_cluster_runs_over_tls_and_reconnects_over_it() {
    let (authority, mut env) = (Authority::new(), TestEnv::new(MEADOW));
    env.nats = NatsServer::start_with(&authority.nats_configuration());
    let (serving, to_nats) = (authority.serving(), authority.nats_flags());
    let leader = coordinator(&env, &format!("{serving} {to_nats}")).ready();
    let standby = coordinator(&env, &format!("{serving} {to_nats}"));
    let [first, second] = [&leader, &standby].map(|it| it.address("--grpc"));
    let admin = format!("--coordinator https://{first},https://{second} --tls-ca {}", authority.ca);
    let member = format!("{admin} --nats {} {to_nats} --http 127.0.0.1:0", env.nats.url());
    let node = start(&format!("node --name a {member}")).ready();
    let gateway = start(&format!("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0 {serving} {member}")).ready();
    // With no --tls-ca the referee trusts the system's authorities, which this variable sets.
    let referee = format!("referee --http 127.0.0.1:0 --gateway https://{}", gateway.address("--grpc"));
    let _referee = Process::start(throng(&referee).env("SSL_CERT_FILE", &authority.ca)).ready();
    let mut client = gateway.join(&sign(&ticket(1))).unwrap();
    wait_for("the player to see sheep", || client.view().entities().count(), |&count| count > 1);

    env.nats.restart();
    let appends = || node.metric("throng_log_append_seconds_count");
    node.wait_for_output("reconnected to NATS");
    let before = appends();
    wait_for("appends to go on", appends, |&count| count > before);
    leader.stop();
    standby.wait_for_output("coordinating");
    let status = || start(&format!("status --json {admin}")).exits_with(0).json();
    wait_for("all to report", status, |status| status["npcs"] == SHEEP && status["clients"] == 1);
    let audit = start(&format!("audit --json --nats {} {to_nats}", env.nats.url()));
    assert_eq!(audit.exits_with(0).json()["npcs"], SHEEP);
}

/// Shakes hands with a service's gRPC port, offering only `version`.
fn handshake(
    service: &Process,
    authority: &Authority,
    version: &'static SupportedProtocolVersion,
) -> std::io::Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&authority.ca).unwrap()).unwrap();
    #[allow(deprecated, reason = "ring is the only provider that is linked")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let mut config = builder
        .with_protocol_versions(&[version])
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let mut client = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
    client.complete_io(&mut TcpStream::connect(service.address("--grpc")).unwrap())?;
    assert_eq!(
        (client.protocol_version(), client.alpn_protocol()),
        (Some(version.version), Some(&b"h2"[..]))
    );
    Ok(())
}

#[test]
fn only_the_game_port_accepts_tls_1_2() {
    let (authority, env) = (Authority::new(), TestEnv::new(MEADOW));
    let coordinator = coordinator(&env, &authority.serving());
    let line = format!("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0 {}", authority.serving());
    let gateway = Process::start(&mut env.member(&line));

    handshake(&gateway, &authority, &TLS12).unwrap();
    handshake(&gateway, &authority, &TLS13).unwrap();
    handshake(&coordinator, &authority, &TLS13).unwrap();
    let refusal = handshake(&coordinator, &authority, &TLS12).unwrap_err();
    assert_mentions(&refusal.to_string(), &["ProtocolVersion"]);
}

#[test]
fn client_that_cannot_agree_with_its_server_on_tls_says_why() {
    let (authority, stranger, env) = (Authority::new(), Authority::new(), TestEnv::new(MEADOW));
    let (encrypted, plain) = (coordinator(&env, &authority.serving()), env.coordinator());
    let (address, ca) = (encrypted.address("--grpc"), &authority.ca);
    let by_name = address.replace("127.0.0.1", "localhost");
    let cases = [
        (format!("https://{address} --tls-ca {}", stranger.ca), ["UnknownIssuer", "--tls-ca"]),
        (format!("https://{address}"), ["UnknownIssuer", "--tls-ca"]),
        (format!("https://{by_name} --tls-ca {ca}"), ["not valid for name", "localhost"]),
        (format!("http://{address}"), ["takes only TLS", "https://"]),
        (format!("http://{address} --tls-ca {ca}"), ["would not be encrypted", "https://"]),
    ];
    for (flags, parts) in cases {
        start(&format!("status --coordinator {flags}")).fails_saying(&parts);
    }
    // The server closes the connection as it answers, so the client may see either first. Retry until it sees the
    // answer.
    let to_plain = format!("status --coordinator https://{} --tls-ca {ca}", plain.address("--grpc"));
    wait_for(
        "the cause",
        || start(&to_plain).exits_with(1).log(),
        |log| log.contains("does not seem to speak TLS"),
    );

    // A service keeps retrying instead of exiting, or an expired certificate would take down every node that
    // reconnects.
    let node = start(&format!(
        "node --nats {} --http 127.0.0.1:0 --coordinator https://{address} --tls-ca {}",
        env.nats.url(),
        stranger.ca
    ));
    assert_mentions(&node.wait_for_output("TLS failed"), &["UnknownIssuer", "--tls-ca"]);
    assert_eq!(node.get("/readyz").0, 503);
}

#[test]
fn unfit_file_is_named_with_its_flag() {
    let (authority, stranger, nobody) = (Authority::new(), Authority::new(), Port::reserve());
    let Authority { ca, certificate, key, .. } = &authority;
    let (missing, junk) = (format!("{ca}.gone"), authority.file("junk", "hello"));
    let gateway = format!("gateway --nats {nobody} --coordinator {nobody} {}", crate::harness::ANY_PORTS);
    let cases = [
        (format!("--tls-ca {missing}"), ["--tls-ca", &missing, "No such file"]),
        (format!("--tls-ca {junk}"), ["--tls-ca", &junk, "no certificate"]),
        (format!("--tls-cert {missing} --tls-key {key}"), ["--tls-cert", &missing, "No such file"]),
        (
            format!("--tls-cert {certificate} --tls-key {certificate}"),
            ["--tls-key", certificate, "private key"],
        ),
        (
            format!("--tls-cert {certificate} --tls-key {}", stranger.key),
            ["--tls-key", &stranger.key, "does not go with"],
        ),
        (format!("--nats-ca {missing}"), ["--nats-ca", &missing, "No such file"]),
        (format!("--nats-cert {certificate} --nats-key {missing}"), ["--nats-key", &missing, "No such file"]),
        (format!("--nats-creds {missing}"), ["--nats-creds", &missing, "No such file"]),
        (format!("--nats-creds {junk}"), ["--nats-creds", &junk, "no .creds file"]),
    ];
    for (flags, parts) in cases {
        start(&format!("{gateway} {flags}")).fails_saying(&parts);
    }
    assert_mentions(
        &start(&format!("{gateway} --tls-cert {certificate}")).exits_with(2).log(),
        &["--tls-key"],
    );
}

#[test]
fn only_one_cryptography_provider_is_linked() {
    let packages = include_str!("../../../../../Cargo.lock");
    assert!(packages.contains(r#"name = "ring""#));
    for other in ["aws-lc", "openssl-sys"] {
        assert!(!packages.contains(&format!(r#"name = "{other}"#)), "with {other} too, TLS to NATS panics");
    }
}
