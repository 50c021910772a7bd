//! The HTTP and gRPC servers.

use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use throng_cluster::{Metrics, Readiness, Secret, bind_tcp, grpc_channel, serve_grpc, serve_http};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::in_time;

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = bind_tcp("--test", "127.0.0.1:0".parse().unwrap()).await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub struct HttpServer {
    address: SocketAddr,
    stop: CancellationToken,
    task: JoinHandle<anyhow::Result<()>>,
}

impl HttpServer {
    pub async fn start(readiness: Vec<Readiness>) -> HttpServer {
        let (listener, address) = listen().await;
        let stop = CancellationToken::new();
        let extra =
            Router::new().route("/", get(async || "viewer")).route("/stuck", get(std::future::pending::<()>));
        let task =
            tokio::spawn(serve_http(listener, Metrics::install().unwrap(), readiness, extra, stop.clone()));
        HttpServer { address, stop, task }
    }

    /// The whole response, head included.
    pub async fn get(&self, path: &str) -> String {
        let mut response = String::new();
        in_time(self.request(path).await.read_to_string(&mut response)).await.unwrap();
        response
    }

    async fn request(&self, path: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
        socket
    }
}

#[tokio::test]
async fn process_is_ready_only_when_all_its_parts_are() {
    let (first, second) = (Readiness::default(), Readiness::default());
    let server = HttpServer::start(vec![first.clone(), second.clone()]).await;
    assert!(server.get("/healthz").await.contains("200 OK"));

    first.ready();
    assert!(first.is_ready() && !second.is_ready());
    let response = server.get("/readyz").await;
    assert!(
        response.contains("503 Service") && response.ends_with("\r\nwaiting for start-up\n"),
        "{response}"
    );

    second.ready();
    assert!(server.get("/readyz").await.contains("200 OK"));
    first.waiting_for("the coordinator");
    assert!(server.get("/readyz").await.ends_with("waiting for the coordinator\n"));
}

#[tokio::test]
async fn durations_are_scraped_as_histograms() {
    let server = HttpServer::start(Vec::new()).await;
    metrics::histogram!("throng_example_seconds").record(0.09);
    let response = server.get("/metrics").await;
    assert!(response.contains("content-type: text/plain; version=0.0.4"));
    for (bound, count) in [("0.0001", 0), ("0.08", 0), ("0.1", 1), ("0.15", 1), ("0.25", 1), ("10", 1)] {
        assert!(
            response.contains(&format!("throng_example_seconds_bucket{{le=\"{bound}\"}} {count}")),
            "{response}"
        );
    }
}

#[tokio::test]
async fn http_server_stops_with_a_request_still_open() {
    let server = HttpServer::start(Vec::new()).await;
    let _stuck = server.request("/stuck").await;
    assert!(server.get("/").await.ends_with("viewer"));
    server.stop.cancel();
    in_time(server.task).await.unwrap().unwrap();
}

#[tokio::test]
async fn grpc_server_stops_and_cuts_its_open_streams() {
    let (listener, address) = listen().await;
    let stop = CancellationToken::new();
    let server =
        tokio::spawn(serve_grpc(listener, Routes::default(), &[], Secret::development(), None, stop.clone()));
    let mut health = HealthClient::new(grpc_channel(&address.to_string()).unwrap());
    let mut updates = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(updates.message().await.unwrap().unwrap().status(), ServingStatus::Serving);

    stop.cancel();
    in_time(server).await.unwrap().unwrap();
    assert!(in_time(updates.message()).await.is_err());
}

#[tokio::test]
async fn grpc_call_to_a_silent_peer_fails() {
    let (_silent, address) = listen().await;
    let mut health = HealthClient::new(grpc_channel(&format!("http://{address}")).unwrap());
    assert!(in_time(health.check(HealthCheckRequest::default())).await.is_err());
}

#[tokio::test]
async fn bad_grpc_url_is_named() {
    for url in ["", "two words", "ftp://localhost:1", "http://:1", "localhost:port", "localhost:99999"] {
        assert!(grpc_channel(url).unwrap_err().to_string().contains(&format!("{url:?}")));
    }
}

#[tokio::test]
async fn port_in_use_is_named_with_its_flag() {
    let (_taken, address) = listen().await;
    let message = bind_tcp("--http", address).await.unwrap_err().to_string();
    assert!(message.contains("--http") && message.contains(&address.to_string()), "{message}");
}
