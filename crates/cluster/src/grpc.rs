use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use axum::serve::Listener;
use futures_util::stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::service::Routes;
use tonic::transport::server::{Connected, TcpConnectInfo};
use tonic::transport::{Channel, Endpoint, Server, Uri};

use crate::listener::send_without_delay;
use crate::shutdown::within_grace;

/// The largest message that is taken where a world or a map may come. gRPC's usual limit is 4 MiB.
pub const MAX_GRPC_BYTES: usize = 64 << 20;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(4);

/// A channel to `http://HOST:PORT` or `HOST:PORT` that connects on first use and again whenever it must.
pub fn grpc_channel(url: &str) -> anyhow::Result<Channel> {
    let uri = parse_url(url)
        .map_err(|cause| anyhow!("{url:?} is no gRPC URL ({cause}); write http://HOST:PORT"))?;
    Ok(Endpoint::from(uri)
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .connect_lazy())
}

fn parse_url(url: &str) -> anyhow::Result<Uri> {
    let uri: Uri = if url.contains("://") { url.parse() } else { format!("http://{url}").parse() }?;
    ensure!(uri.scheme_str() == Some("http"), "its scheme is not http");
    let authority =
        uri.authority().filter(|authority| !authority.host().is_empty()).context("it has no host")?;
    // `Uri` takes a port that it cannot read for none, which would mean port 80.
    ensure!(authority.port().is_some() || authority.as_str() == authority.host(), "its port is invalid");
    Ok(uri)
}

/// Serves `routes` with health and reflection, from an encoded `FileDescriptorSet`.
/// Returns within a second of `stop`, and cuts whatever streams are still open.
pub async fn serve_grpc(
    listener: TcpListener,
    routes: Routes,
    descriptors: &'static [u8],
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
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    let cut = CancellationToken::new();
    let _cut_on_return = cut.clone().drop_guard();
    let connections = stream::unfold((listener, cut), |(mut listener, cut)| async {
        // Unlike tonic's accept loop, axum's pauses when file descriptors run out.
        let (mut stream, _) = Listener::accept(&mut listener).await;
        send_without_delay(&mut stream);
        let connection = Connection { stream, cut: Box::pin(cut.clone().cancelled_owned()) };
        Some((io::Result::Ok(connection), (listener, cut)))
    });
    let server = Server::builder()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .add_routes(routes)
        .serve_with_incoming_shutdown(connections, stop.cancelled());
    within_grace(server, &stop).await.context("the gRPC server failed")
}

/// A socket that fails once its server has gone. tonic runs each connection in a task of its own, which would
/// otherwise go on answering pings and so hide from the peer that nobody is there.
struct Connection {
    stream: TcpStream,
    cut: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Connected for Connection {
    type ConnectInfo = TcpConnectInfo;

    fn connect_info(&self) -> TcpConnectInfo {
        self.stream.connect_info()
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
