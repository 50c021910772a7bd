//! The gRPC client for one gateway.

use std::time::Duration;

use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use throng_proto::game::game_service_client::GameServiceClient;
use throng_proto::game::{GetMapRequest, GetMapResponse, Map, PlayRequest, PlayResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, Endpoint, Uri};
use tonic::{Request, Status, Streaming};

use crate::config::parse_key;
use crate::error::ensure;
use crate::{Config, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A gateway that hangs, or whose machine dies, closes nothing. Only pings show that it has gone.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(4);
/// The game API's limit on a response.
const MAX_RESPONSE_BYTES: usize = 64 << 20;

/// The gRPC client for one gateway. Clones share a connection.
#[derive(Clone)]
pub struct Gateway {
    pub(crate) url: String,
    client: GameServiceClient<Channel>,
    authorization: AsciiMetadataValue,
}

impl Gateway {
    /// `url` is only for messages. `key` is what `throng key game` prints.
    pub fn new(url: &str, channel: Channel, key: &str) -> Result<Gateway, Error> {
        let mut authorization: AsciiMetadataValue =
            format!("Bearer {}", parse_key("game", key)?).parse().expect("a key is hex digits");
        authorization.set_sensitive(true);
        let client = GameServiceClient::new(channel).max_decoding_message_size(MAX_RESPONSE_BYTES);
        Ok(Gateway { url: url.to_owned(), client, authorization })
    }

    /// Makes a client for each gateway, without connecting. It must be called in a tokio runtime's context.
    pub(crate) fn all_of(config: &Config) -> Result<Vec<Gateway>, Error> {
        ensure!(!config.gateways.is_empty(), "`gateways` is empty");
        let uris = config.gateways.iter().map(|url| parse_url(url.trim())).collect::<Result<Vec<_>, _>>()?;
        let is_encrypted = |uri: &Uri| uri.scheme_str() == Some("https");
        let mut roots = RootCertStore::empty();
        if let Some(pem) = &config.authorities_pem {
            ensure!(
                uris.iter().all(is_encrypted),
                "authorities are given, so write each gateway with https://"
            );
            let are_sound = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes())
                .all(|certificate| certificate.is_ok_and(|certificate| roots.add(certificate).is_ok()));
            ensure!(
                are_sound && !roots.is_empty(),
                "the authorities hold no certificate in PEM form, or a damaged one"
            );
        } else if uris.iter().any(is_encrypted) {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let connector = connector(roots);
        let connect = |(url, uri): (&String, Uri)| {
            let endpoint = Endpoint::from(uri)
                .connect_timeout(CONNECT_TIMEOUT)
                .http2_keep_alive_interval(PING_INTERVAL)
                .keep_alive_timeout(PING_TIMEOUT)
                .keep_alive_while_idle(true);
            Gateway::new(url, endpoint.connect_with_connector_lazy(connector.clone()), &config.key)
        };
        config.gateways.iter().zip(uris).map(connect).collect()
    }

    pub(crate) async fn play(
        &self,
        requests: mpsc::Receiver<PlayRequest>,
    ) -> Result<Streaming<PlayResponse>, Status> {
        Ok(self.client.clone().play(self.authorized(ReceiverStream::new(requests))).await?.into_inner())
    }

    /// Fetches a map, with every part of its level. If `is_known` accepts the level's hash, only part 0 is fetched.
    pub async fn get_map(
        &self,
        request: GetMapRequest,
        is_known: impl Fn(u64) -> bool,
    ) -> Result<Map, Status> {
        let hash = |map: &Map| map.heading.as_ref().map_or(0, |heading| heading.level);
        let (mut map, parts) = self.get_part(&request, 0).await?;
        if is_known(hash(&map)) {
            return Ok(map);
        }
        for part in 1..parts {
            let (more, _) = self.get_part(&request, part).await?;
            if hash(&more) != hash(&map) {
                return Err(Status::unavailable("a push replaced the level while it was being fetched"));
            }
            let (level, more) = (map.level.get_or_insert_default(), more.level.unwrap_or_default());
            level.baked.extend(more.baked);
            if let Some(more) = more.mesh {
                let mesh = level.mesh.get_or_insert_default();
                mesh.vertices.extend(more.vertices);
                mesh.triangles.extend(more.triangles);
                mesh.surfaces.extend(more.surfaces);
                mesh.doors.extend(more.doors);
                mesh.floors.extend(more.floors);
            }
        }
        Ok(map)
    }

    async fn get_part(&self, request: &GetMapRequest, part: u32) -> Result<(Map, u32), Status> {
        let request = self.authorized(GetMapRequest { part, ..request.clone() });
        let GetMapResponse { map, parts } = self.client.clone().get_map(request).await?.into_inner();
        Ok((map.unwrap_or_default(), parts))
    }

    fn authorized<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert("authorization", self.authorization.clone());
        request
    }
}

/// The innermost cause of a failed call, such as "Connection refused".
pub(crate) fn cause(status: &Status) -> String {
    let innermost = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    innermost.map_or_else(|| status.message().to_owned(), ToString::to_string)
}

/// Connects with TLS to `https://`, and without to `http://`.
fn connector(roots: RootCertStore) -> HttpsConnector<HttpConnector> {
    // The provider is named, because a process that links two providers has no default.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
    let mut tls = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring supports TLS 1.3")
        .with_root_certificates(roots)
        .with_no_client_auth();
    tls.alpn_protocols = vec![b"h2".to_vec()];
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    (tcp, tls).into()
}

fn parse_url(url: &str) -> Result<Uri, Error> {
    let uri = if url.contains("://") { url.parse::<Uri>() } else { format!("http://{url}").parse() };
    // `Uri` treats an invalid port as absent, which would mean port 80.
    let is_sound = |uri: &Uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri
                .authority()
                .is_some_and(|it| !it.host().is_empty() && (it.port().is_some() || it.as_str() == it.host()))
    };
    uri.ok().filter(is_sound).ok_or_else(|| {
        Error::Invalid(format!("{url:?} is no gateway's address; write HOST:PORT or https://HOST:PORT"))
    })
}
