//! A gateway's address and pinned certificate, and their discovery over HTTP.

use std::error::Error;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{StatusCode, Uri};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;

use crate::{Authorities, ConnectError};

const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 16 * 1024;

/// Where a gateway listens for clients, and the certificate that it must show. It displays as `host:port`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GatewayAddress {
    udp: String,
    pub(crate) certificate_sha256: [u8; 32],
}

/// The response to `GET /join`. Its `version` is ignored: a newer gateway may still support this client, and refuses
/// the login if it does not.
#[derive(Deserialize)]
struct JoinResponse {
    udp: String,
    certificate_sha256: String,
}

impl GatewayAddress {
    /// An address from values that the studio's backend passed on: `host:port`, and the certificate's SHA-256 as 64
    /// hex digits.
    pub fn new(udp: &str, certificate_sha256: &str) -> Result<GatewayAddress, ConnectError> {
        if !udp.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()) {
            return Err(ConnectError::InvalidAddress(format!("the UDP address {udp:?} is not host:port")));
        }
        let certificate_sha256 = parse_hex(certificate_sha256).ok_or_else(|| {
            ConnectError::InvalidAddress(format!("the pin {certificate_sha256:?} is not 64 hex digits"))
        })?;
        Ok(GatewayAddress { udp: udp.to_owned(), certificate_sha256 })
    }

    /// Asks the gateway at `http_url`, such as `https://play.example.com` or `http://127.0.0.1:7400`. Gives up after 5 s.
    ///
    /// With `https://`, it trusts the system's authorities. With `http://`, anyone on the path could swap the pin.
    pub async fn discover(http_url: &str) -> Result<GatewayAddress, ConnectError> {
        GatewayAddress::discover_trusting(http_url, &Authorities::default()).await
    }

    /// As [`GatewayAddress::discover`], with these authorities for an `https://` URL.
    pub async fn discover_trusting(
        http_url: &str,
        authorities: &Authorities,
    ) -> Result<GatewayAddress, ConnectError> {
        let uri = join_uri(http_url).ok_or_else(|| {
            ConnectError::InvalidAddress(format!(
                "{http_url:?} is not a URL of the form http://host:port or https://host:port"
            ))
        })?;
        let unreachable = |cause| ConnectError::Unreachable { address: http_url.to_owned(), cause };
        let answer = tokio::time::timeout(DISCOVERY_TIMEOUT, fetch(uri.clone(), authorities))
            .await
            .map_err(|_| unreachable(format!("no answer came in {} s", DISCOVERY_TIMEOUT.as_secs())))?
            .map_err(|error| unreachable(root_cause(&*error)))?;
        let udp = match (answer.udp.parse::<SocketAddr>(), uri.host()) {
            (Ok(udp), Some(host)) if udp.ip().is_unspecified() => format!("{host}:{}", udp.port()),
            _ => answer.udp,
        };
        GatewayAddress::new(&udp, &answer.certificate_sha256)
    }
}

impl fmt::Display for GatewayAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.udp)
    }
}

fn join_uri(http_url: &str) -> Option<Uri> {
    let (scheme, rest) = http_url.split_once("://").unwrap_or(("http", http_url));
    let base = rest.trim_end_matches('/');
    let uri: Uri = format!("{scheme}://{}/join", base.strip_suffix("/join").unwrap_or(base)).parse().ok()?;
    (matches!(uri.scheme_str(), Some("http" | "https")) && !uri.host()?.is_empty()).then_some(uri)
}

async fn fetch(uri: Uri, authorities: &Authorities) -> Result<JoinResponse, Box<dyn Error + Send + Sync>> {
    let is_encrypted = uri.scheme_str() == Some("https");
    let tls = if is_encrypted { authorities.client_config() } else { Authorities::none().client_config() };
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
    let response =
        HttpClient::builder(TokioExecutor::new()).build::<_, Empty<Bytes>>(connector).get(uri).await?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::SERVICE_UNAVAILABLE => return Err("it is not ready yet".into()),
        status => return Err(format!("GET /join gave {status}").into()),
    }
    let body = Limited::new(response.into_body(), MAX_RESPONSE_BYTES).collect().await?.to_bytes();
    serde_json::from_slice(&body).map_err(|error| format!("its answer is not a gateway's: {error}").into())
}

/// The text of the innermost error. hyper's own text is only "client error (Connect)".
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn parse_hex(text: &str) -> Option<[u8; 32]> {
    let digits: Vec<u8> = text.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
    (digits.len() == 64).then(|| std::array::from_fn(|index| digits[2 * index] << 4 | digits[2 * index + 1]))
}
