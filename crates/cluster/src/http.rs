use std::net::SocketAddr;

use anyhow::Context;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::listener::send_without_delay;
use crate::shutdown::within_grace;
use crate::{Metrics, Readiness};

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
    let service = routes.into_make_service_with_connect_info::<SocketAddr>();
    let server = axum::serve(listener.tap_io(send_without_delay), service)
        .with_graceful_shutdown(stop.clone().cancelled_owned());
    tokio::select! {
        result = within_grace(server, &stop) => result.context("the HTTP server failed"),
        () = metrics.keep_up() => Ok(()),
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
