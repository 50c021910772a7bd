use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Context as _;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::Connected;

use super::access::{Link, guard};
use super::{PING_INTERVAL, PING_TIMEOUT};
use crate::listener::accept_within;
use crate::shutdown::within_grace;
use crate::{Gate, GateLimits, Identity, Place, Rate, Secret};

/// Every node and gateway of the largest cluster has room, and so have its operators.
const LIMITS: GateLimits = GateLimits {
    open: 8192,
    open_per_address: 1024,
    new_per_address: Rate { gap: Duration::from_millis(5), burst: 1024 },
};
const MAX_CALLS_PER_CONNECTION: u32 = 1024;
const MAX_HEALTH_REQUEST_BYTES: usize = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 22;

/// Serves `routes` to those with the right key, with health, and reflection from an encoded `FileDescriptorSet`.
/// With an `identity` it takes only TLS. Returns within a second of `stop`, and cuts whatever streams are still open.
pub async fn serve_grpc(
    mut listener: TcpListener,
    routes: Routes,
    descriptors: &'static [u8],
    secret: Secret,
    identity: Option<Identity>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(descriptors)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let (_reporter, health) = tonic_health::server::health_reporter();
    // Many tools still ask only for the alpha version of reflection.
    let routes = routes
        .add_service(health.max_decoding_message_size(MAX_HEALTH_REQUEST_BYTES))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    let cut = CancellationToken::new();
    let _cut_on_return = cut.clone().drop_guard();
    let (gate, (opened, connections)) = (Gate::new("grpc", LIMITS), mpsc::channel(1));
    let accept = async {
        loop {
            let (stream, peer, place) = accept_within(&mut listener, &gate).await;
            let (identity, opened, cut) =
                (identity.clone(), opened.clone(), Box::pin(cut.clone().cancelled_owned()));
            // In a task of its own, so that a slow handshake holds up no other.
            tokio::spawn(async move {
                let opening = tokio::time::timeout(HANDSHAKE_TIMEOUT, open(stream, identity)).await;
                match opening.map_err(io::Error::from).flatten() {
                    Ok((stream, link)) => {
                        opened
                            .send(io::Result::Ok(Connection { stream, link, cut, _place: place }))
                            .await
                            .ok();
                    }
                    Err(error) => tracing::debug!(%peer, "a gRPC connection failed to open: {error}"),
                }
            });
        }
    };
    let server = Server::builder()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
        .add_routes(guard(routes, secret))
        .serve_with_incoming_shutdown(ReceiverStream::new(connections), stop.cancelled());
    tokio::select! {
        result = within_grace(server, &stop) => result.context("the gRPC server failed"),
        () = accept => Ok(()),
    }
}

async fn open(stream: TcpStream, identity: Option<Identity>) -> io::Result<(Box<dyn Socket>, Link)> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(match identity {
        Some(Identity(tls)) if first == [TLS_HANDSHAKE] => {
            (Box::new(tls.accept(stream).await?), Link { lacks_tls: false })
        }
        identity => (Box::new(stream), Link { lacks_tls: identity.is_some() }),
    })
}

/// A socket that fails once its server has gone. tonic runs each connection in a task of its own, which would
/// otherwise go on answering pings and so hide from the peer that nobody is there.
struct Connection {
    stream: Box<dyn Socket>,
    link: Link,
    cut: Pin<Box<WaitForCancellationFutureOwned>>,
    _place: Place,
}

impl Connected for Connection {
    type ConnectInfo = Link;

    fn connect_info(&self) -> Link {
        self.link
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.cut.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// TCP, with or without TLS.
trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}
