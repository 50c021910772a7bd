//! Native clients, with the players' address behind an HTTPS proxy.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use throng_client::{Authorities, Client, ConnectError, GatewayAddress};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::authority::Authority;
use crate::harness::worlds::DEN;
use crate::harness::{Process, TestEnv, assert_mentions, block_on, sign, start, throng, ticket};

/// Starts a proxy that terminates TLS and forwards to `upstream`. Returns the proxy's URL.
async fn start_proxy(authority: &Authority, upstream: String) -> String {
    let chain = vec![CertificateDer::from_pem_file(&authority.certificate).unwrap()];
    #[allow(deprecated, reason = "ring is the only provider that is linked")]
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(&authority.key).unwrap());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (accepting, upstream) = (acceptor.accept(stream), upstream.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(upstream).await?)
                    .await
            });
        }
    });
    url
}

#[test]
fn native_client_joins_over_https_only_if_it_trusts_the_certificate() {
    let (authority, stranger, env) = (Authority::new(), Authority::new(), TestEnv::new(DEN));
    let _coordinator = env.coordinator().ready();
    let line = "gateway --public-http 127.0.0.1:0 --udp 127.0.0.1:0 --grpc 127.0.0.1:0";
    let gateway = Process::start(&mut env.member(line)).ready();
    let url = block_on(start_proxy(&authority, gateway.address("--public-http")));
    let discover = |url: &str, trusted: &Authority| {
        let authorities = Authorities::from_pem(&std::fs::read_to_string(&trusted.ca).unwrap()).unwrap();
        block_on(GatewayAddress::discover_trusting(url, &authorities))
    };
    block_on(Client::connect(&discover(&url, &authority).unwrap(), &sign(&ticket(1)))).unwrap();

    for (result, cause) in [
        (discover(&url, &stranger), "UnknownIssuer"),
        (block_on(GatewayAddress::discover(&url)), "UnknownIssuer"),
        (discover(&url.replace("127.0.0.1", "localhost"), &authority), "not valid for name"),
    ] {
        assert_mentions(&result.unwrap_err().to_string(), &[cause]);
    }
    assert!(matches!(Authorities::from_pem("hello"), Err(ConnectError::InvalidAddress(_))));

    let bots = format!("bots --count 1 --join {url}");
    start(&format!("{bots} --tls-ca {}", authority.ca)).wait_for_output("bots are connected");
    // With no --tls-ca the bots trust the system's authorities, which this variable sets.
    Process::start(throng(&bots).env("SSL_CERT_FILE", &authority.ca)).wait_for_output("bots are connected");
}
