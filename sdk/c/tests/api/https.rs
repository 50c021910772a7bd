use std::ffi::CString;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use throng_c::*;

use crate::harness::*;

/// Answers `/join` for `gateway` over TLS. Gives its URL, and its certificate in PEM.
fn serve_join(gateway: &Gateway) -> [CString; 2] {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "ring is the provider that the client uses")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(vec![identity.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let body = format!(r#"{{"udp":"{}","certificate_sha256":"{}"}}"#, gateway.address, gateway.pin);
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket.unwrap());
            if BufReader::new(&mut stream).lines().map_while(Result::ok).any(|line| line.is_empty()) {
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
            }
        }
    });
    [url, identity.cert.pem()].map(|text| CString::new(text).unwrap())
}

#[test]
fn https_url_works_once_its_authority_is_trusted() {
    let gateway = Gateway::start();
    let [url, pem] = serve_join(&gateway);
    let connect = || {
        let mut game = Game { client: null_mut(), frame: ThrongFrame::default() };
        ok(unsafe { throng_connect(url.as_ptr(), c"ticket".as_ptr(), &mut game.client) });
        game
    };
    assert_eq!(unsafe { throng_trust_authorities(c"hello".as_ptr()) }, ThrongResult::InvalidArgument);
    ok(unsafe { throng_trust_authorities(pem.as_ptr()) });
    let mut trusting = connect();
    let mut peer = gateway.read_login();
    peer.welcome();
    trusting.until(ThrongEventKind::Connected);

    ok(unsafe { throng_trust_authorities(null()) });
    let mut wary = connect();
    wary.until(ThrongEventKind::Closed);
    assert!(wary.close_reason().contains("UnknownIssuer"), "{}", wary.close_reason());
}
