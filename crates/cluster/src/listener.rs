use std::net::SocketAddr;
use std::time::Instant;

use anyhow::anyhow;
use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};

use crate::{Gate, Place};

/// Listens on `address`, which may have port 0, and logs where. `what` is the flag that chose the address.
pub async fn bind_tcp(what: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}; choose another address with {what}")
    })?;
    let address = listener.local_addr()?;
    tracing::info!(on = what, %address, "listening");
    Ok(listener)
}

/// The next connection that `gate` lets in. The others are closed unread.
pub(crate) async fn accept_within(listener: &mut TcpListener, gate: &Gate) -> (TcpStream, SocketAddr, Place) {
    loop {
        // Unlike tokio's own, axum's pauses when file descriptors run out.
        let (mut stream, peer) = Listener::accept(listener).await;
        if let Some(place) = gate.enter(peer.ip(), Instant::now()) {
            send_without_delay(&mut stream);
            return (stream, peer, place);
        }
    }
}

pub(crate) fn send_without_delay(stream: &mut TcpStream) {
    // Fails only if the peer has already gone, which the first read reports.
    let _ = stream.set_nodelay(true);
}
