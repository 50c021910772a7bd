//! gRPC client channels, with or without TLS.

use std::io;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tonic::transport::{Channel, Endpoint, Uri};

use super::{PING_INTERVAL, PING_TIMEOUT};
use crate::Trust;
use crate::listener::disable_nagle;
use crate::tls::explain_failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const HTTPS_PORT: u16 = 443;

/// [`Trust::channel`], with the authorities that the system trusts.
pub fn grpc_channel(url: &str) -> anyhow::Result<Channel> {
    Trust::default().channel(url)
}

impl Trust {
    /// A channel to `https://HOST:PORT`, `http://HOST:PORT` or `HOST:PORT`. It connects on first use, and again
    /// whenever it must.
    pub fn channel(&self, url: &str) -> anyhow::Result<Channel> {
        let uri = parse_url(url).map_err(|cause| {
            anyhow!("{url:?} is no gRPC URL ({cause}); write http://HOST:PORT or https://HOST:PORT")
        })?;
        let endpoint = Endpoint::from(uri)
            .tcp_nodelay(true)
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true);
        if endpoint.uri().scheme_str() == Some("http") {
            ensure!(!self.is_custom(), "--tls-ca is set, but {url:?} would not be encrypted; write https://");
            return Ok(endpoint.connect_lazy());
        }
        let tls = self.connector()?;
        Ok(endpoint.connect_with_connector_lazy(tower::service_fn(move |uri| connect(tls.clone(), uri))))
    }
}

async fn connect(tls: TlsConnector, uri: Uri) -> io::Result<TokioIo<TlsStream<TcpStream>>> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let mut stream = TcpStream::connect((host, uri.port_u16().unwrap_or(HTTPS_PORT))).await?;
    disable_nagle(&mut stream);
    let explain = |error| explain_failure(&error, "--tls-ca").map_or(error, io::Error::other);
    tls.connect(name, stream).await.map(TokioIo::new).map_err(explain)
}

fn parse_url(url: &str) -> anyhow::Result<Uri> {
    let uri: Uri = if url.contains("://") { url.parse() } else { format!("http://{url}").parse() }?;
    ensure!(matches!(uri.scheme_str(), Some("http" | "https")), "its scheme is neither http nor https");
    let authority =
        uri.authority().filter(|authority| !authority.host().is_empty()).context("it has no host")?;
    // `Uri` treats an invalid port as absent, which would mean port 80.
    ensure!(authority.port().is_some() || authority.as_str() == authority.host(), "its port is invalid");
    Ok(uri)
}
