//! Binds TCP listeners and accepts connections within limits.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::anyhow;
use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};

use crate::{ConnectionLimiter, Permit};

/// Listens on `address`, which may have port 0, and logs where. `what` is the flag that chose the address.
pub async fn bind_tcp(what: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}; choose another address with {what}")
    })?;
    let address = listener.local_addr()?;
    tracing::info!(on = what, %address, "listening");
    Ok(listener)
}

/// Accepts the next connection that `limiter` allows. Refused connections are closed without being read.
pub(crate) async fn accept_within(
    listener: &mut TcpListener,
    limiter: &ConnectionLimiter,
) -> (TcpStream, SocketAddr, Permit) {
    loop {
        // axum's `accept` pauses when file descriptors run out, which tokio's does not.
        let (mut stream, peer) = Listener::accept(listener).await;
        if let Some(permit) = limiter.try_acquire(peer.ip(), Instant::now()) {
            disable_nagle(&mut stream);
            return (stream, peer, permit);
        }
    }
}

pub(crate) fn disable_nagle(stream: &mut TcpStream) {
    // Fails only if the peer has already gone, which the first read reports.
    let _ = stream.set_nodelay(true);
}
