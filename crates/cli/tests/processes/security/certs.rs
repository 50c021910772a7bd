//! `throng certs`. `scripts/test-deploy` runs three machines on what it makes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use throng_cluster::test_server::NatsServer;

use super::authority::Authority;
use crate::harness::worlds::DEN;
use crate::harness::{Process, TestEnv, start, throng};

fn certs(dir: &Path, machines: &str) -> Process {
    start(&format!("certs {} {machines}", dir.display()))
}

#[test]
fn machine_that_is_added_later_is_trusted_by_the_first() {
    let (dir, mut env) = (tempfile::tempdir().unwrap(), TestEnv::new(DEN));
    let path = |name: &str| dir.path().join("certs").join(name).display().to_string();
    certs(path("").as_ref(), "127.0.0.1").exits_with(0);
    certs(path("").as_ref(), "second.internal,localhost").exits_with(0);
    let modes = ["", "ca-key.pem", "127.0.0.1", "127.0.0.1/key.pem", "second.internal/key.pem"]
        .map(|name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o700, 0o600, 0o600]);

    let [ca, certificate, key] = ["ca", "cert", "key"].map(|name| path(&format!("127.0.0.1/{name}.pem")));
    env.nats = NatsServer::start_with(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true, timeout: 30 }}"
    ));
    let second = path("second.internal");
    let line = format!(
        "coordinator --grpc {} --http 127.0.0.1:0 --tls-cert {second}/cert.pem --tls-key {second}/key.pem --nats {} \
         --nats-ca {second}/ca.pem --nats-cert {second}/cert.pem --nats-key {second}/key.pem --world",
        env.coordinator_port,
        env.nats.url()
    );
    let _coordinator = Process::start(throng(&line).arg(env.world.path())).ready();
    let address = env.coordinator_port.to_string().replace("127.0.0.1", "localhost");
    start(&format!("status --coordinator https://{address} --tls-ca {ca}")).exits_with(0);
}

#[test]
fn nothing_is_overwritten_and_no_useless_certificate_is_made() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    certs(dir, "a").exits_with(0);
    certs(dir, "b a").fails_saying(&["exists", "delete it first"]);
    certs(dir, "b b").fails_saying(&["given twice"]);
    for name in ["../b", "b:7410", "b,"] {
        certs(dir, name).fails_saying(&["neither an IP address nor a host name"]);
    }
    let stranger = Authority::new();
    fs::copy(&stranger.ca, dir.join("ca.pem")).unwrap();
    certs(dir, "b").fails_saying(&["ca.pem", "did not make it"]);
    fs::remove_file(dir.join("ca-key.pem")).unwrap();
    certs(dir, "b").fails_saying(&["ca-key.pem", "No such file"]);
    assert!(!dir.join("b").exists());
}
