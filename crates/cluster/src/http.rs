//! The HTTP server for metrics, health checks and a service's own routes.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::listener::accept_within;
use crate::shutdown::within_grace;
use crate::{ConnectionLimiter, ConnectionLimits, Metrics, Readiness, TokenBucket};

/// The per-address limits are high because a proxy brings many clients from one address. A WebSocket stops counting
/// once it is open.
const LIMITS: ConnectionLimits = ConnectionLimits {
    open: 16_384,
    open_per_address: 4096,
    new_per_address: TokenBucket { gap: Duration::from_millis(1), burst: 16_384 },
};
/// The size limit on a request's line and headers. It leaves room for a browser's cookies.
const MAX_HEAD_BYTES: usize = 32 * 1024;
/// The time allowed for a request's headers to arrive. It also closes a connection that idles between requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// The time allowed for a request's body to arrive and its response to be built.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Serves `/metrics`, `/healthz`, `/readyz` and `extra`, and returns within a second of `stop`.
/// The process is ready when all of `readiness` are.
pub async fn serve_http(
    listener: TcpListener,
    metrics: Metrics,
    readiness: Vec<Readiness>,
    extra: Router,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let scraped = metrics.clone();
    let routes = Router::new()
        .route(
            "/metrics",
            get(move || async move { ([(header::CONTENT_TYPE, PROMETHEUS_TEXT)], scraped.render()) }),
        )
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(move || async move { readiness_response(&readiness) }))
        .merge(extra);
    tokio::select! {
        result = serve_routes("http", listener, routes, stop) => result,
        () = metrics.run_upkeep() => Ok(()),
    }
}

/// Serves only `routes`, and returns within a second of `stop`. `name` is the `listener` label in the metrics.
pub async fn serve_routes(
    name: &'static str,
    mut listener: TcpListener,
    routes: Router,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (limiter, mut connections) = (ConnectionLimiter::new(name, LIMITS), JoinSet::new());
    let server = async {
        while let Some((stream, peer, permit)) =
            stop.run_until_cancelled(accept_within(&mut listener, &limiter)).await
        {
            while connections.try_join_next().is_some() {}
            let serving = serve_connection(stream, peer, routes.clone(), stop.clone());
            connections.spawn(async move {
                serving.await;
                drop(permit);
            });
        }
        while connections.join_next().await.is_some() {}
        Ok(())
    };
    within_grace(server, &stop).await
}

/// Serves one connection. `axum::serve` is not used because it limits neither the size of a request's headers nor the
/// time that they take to arrive.
async fn serve_connection(stream: TcpStream, peer: SocketAddr, routes: Router, stop: CancellationToken) {
    let answer = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        let answering = tokio::time::timeout(RESPONSE_TIMEOUT, routes.clone().oneshot(request));
        async {
            answering
                .await
                .unwrap_or_else(|_| Ok::<_, Infallible>(StatusCode::REQUEST_TIMEOUT.into_response()))
        }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), answer)
            .with_upgrades()
    );
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

fn readiness_response(readiness: &[Readiness]) -> (StatusCode, String) {
    let waits: String =
        readiness.iter().filter_map(Readiness::awaited).map(|what| format!("waiting for {what}\n")).collect();
    if !waits.is_empty() {
        (StatusCode::SERVICE_UNAVAILABLE, waits)
    } else if readiness.iter().any(Readiness::is_standby) {
        (StatusCode::OK, "standby\n".to_owned())
    } else {
        (StatusCode::OK, "ready\n".to_owned())
    }
}
