//! The gRPC server: connection limits, TLS, health checks and reflection.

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

use super::access::{ConnectionInfo, guard};
use super::{PING_INTERVAL, PING_TIMEOUT};
use crate::listener::accept_within;
use crate::shutdown::within_grace;
use crate::{ConnectionLimiter, ConnectionLimits, Permit, Secret, ServerIdentity, TokenBucket};

/// Enough connections for every node and gateway of the largest cluster, and for its operators.
const LIMITS: ConnectionLimits = ConnectionLimits {
    open: 8192,
    open_per_address: 1024,
    new_per_address: TokenBucket { gap: Duration::from_millis(5), burst: 1024 },
};
const MAX_CALLS_PER_CONNECTION: u32 = 1024;
const MAX_HEALTH_REQUEST_BYTES: usize = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 22;

/// Serves `routes` to callers with the right key, plus health checks, and reflection from an encoded
/// `FileDescriptorSet`. With an `identity` the server requires TLS. Returns within a second of `stop`, and aborts any
/// streams that are still open.
pub async fn serve_grpc(
    mut listener: TcpListener,
    routes: Routes,
    descriptors: &'static [u8],
    secret: Secret,
    identity: Option<ServerIdentity>,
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

    let abort = CancellationToken::new();
    let _abort_on_return = abort.clone().drop_guard();
    let (limiter, (opened, connections)) = (ConnectionLimiter::new("grpc", LIMITS), mpsc::channel(1));
    let accept = async {
        loop {
            let (stream, peer, permit) = accept_within(&mut listener, &limiter).await;
            let (identity, opened, abort) =
                (identity.clone(), opened.clone(), Box::pin(abort.clone().cancelled_owned()));
            // Each handshake runs in its own task, so that a slow client does not delay the others.
            tokio::spawn(async move {
                let opening = tokio::time::timeout(HANDSHAKE_TIMEOUT, open(stream, identity)).await;
                match opening.map_err(io::Error::from).flatten() {
                    Ok((stream, info)) => {
                        opened
                            .send(io::Result::Ok(Connection { stream, info, abort, _permit: permit }))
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

async fn open(
    stream: TcpStream,
    identity: Option<ServerIdentity>,
) -> io::Result<(Box<dyn Socket>, ConnectionInfo)> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(match identity {
        Some(ServerIdentity(tls)) if first == [TLS_HANDSHAKE] => {
            (Box::new(tls.accept(stream).await?), ConnectionInfo { lacks_tls: false })
        }
        identity => (Box::new(stream), ConnectionInfo { lacks_tls: identity.is_some() }),
    })
}

/// A socket whose reads fail once the server has stopped. tonic runs each connection in its own task, which would
/// otherwise keep answering pings, so the peer would not notice that the server is gone.
struct Connection {
    stream: Box<dyn Socket>,
    info: ConnectionInfo,
    abort: Pin<Box<WaitForCancellationFutureOwned>>,
    _permit: Permit,
}

impl Connected for Connection {
    type ConnectInfo = ConnectionInfo;

    fn connect_info(&self) -> ConnectionInfo {
        self.info
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.abort.as_mut().poll(cx).is_ready() {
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
