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
use crate::{Gate, GateLimits, Metrics, Rate, Readiness};

/// A proxy may bring a whole crowd from one address. A WebSocket stops counting once it is open.
const LIMITS: GateLimits = GateLimits {
    open: 16_384,
    open_per_address: 4096,
    new_per_address: Rate { gap: Duration::from_millis(1), burst: 16_384 },
};
/// Room for a browser's cookies.
const MAX_HEAD_BYTES: usize = 32 * 1024;
/// For a request's head to come. It also ends a connection that idles between requests.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// For its body to come and its answer to be made.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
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
        .route("/readyz", get(move || async move { report(&readiness) }))
        .merge(extra);
    tokio::select! {
        result = serve_routes("http", listener, routes, stop) => result,
        () = metrics.keep_up() => Ok(()),
    }
}

/// Serves `routes` and nothing else, and returns within a second of `stop`. `name` is the listener's in the metrics.
pub async fn serve_routes(
    name: &'static str,
    mut listener: TcpListener,
    routes: Router,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (gate, mut connections) = (Gate::new(name, LIMITS), JoinSet::new());
    let server = async {
        while let Some((stream, peer, place)) =
            stop.run_until_cancelled(accept_within(&mut listener, &gate)).await
        {
            while connections.try_join_next().is_some() {}
            let serving = serve_connection(stream, peer, routes.clone(), stop.clone());
            connections.spawn(async move {
                serving.await;
                drop(place);
            });
        }
        while connections.join_next().await.is_some() {}
        Ok(())
    };
    within_grace(server, &stop).await
}

/// `axum::serve` would do, but it has no limit on the size of a request's head or on how long that takes.
async fn serve_connection(stream: TcpStream, peer: SocketAddr, routes: Router, stop: CancellationToken) {
    let answer = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        let answering = tokio::time::timeout(ANSWER_TIMEOUT, routes.clone().oneshot(request));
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

fn report(readiness: &[Readiness]) -> (StatusCode, String) {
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
