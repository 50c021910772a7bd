//! What docs/operator/security.md promises.

mod authority;
mod certs;
mod crowds;
mod https;
mod keys;
mod nats;
mod recipes;
mod role_keys;
mod secrets;
mod server_sdk;
mod sizes;
mod slow_readers;
mod tickets;
mod tls;

use std::io;

use axum::body::{Body, Bytes};
use axum::http::Request;
use http_body_util::BodyExt;
use throng_cluster::grpc_channel;
use tokio_stream::{StreamExt, once, pending};
use tonic::Status;
use tower::ServiceExt;

use crate::harness::block_on;

/// Calls a gRPC method with a message header that declares `length` bytes, and sends none of those bytes. Unless
/// `length` is 0, the call gets an answer only if the server refuses it without reading the message.
fn call(address: &str, path: &str, key: Option<&str>, length: u32) -> Status {
    let head = once(io::Result::Ok(Bytes::from([&[0][..], &length.to_be_bytes()].concat())));
    let body = if length == 0 { Body::from_stream(head) } else { Body::from_stream(head.chain(pending())) };
    let mut request = Request::post(path).header("content-type", "application/grpc").header("te", "trailers");
    if let Some(key) = key {
        request = request.header("authorization", format!("Bearer {key}"));
    }
    block_on(async {
        let request = request.body(tonic::body::Body::new(body)).unwrap();
        let response = grpc_channel(address).unwrap().oneshot(request).await.unwrap();
        if let Some(status) = Status::from_header_map(response.headers()) {
            return status;
        }
        Status::from_header_map(response.into_body().collect().await.unwrap().trailers().unwrap()).unwrap()
    })
}
