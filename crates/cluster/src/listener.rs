use std::net::SocketAddr;

use anyhow::anyhow;
use tokio::net::{TcpListener, TcpStream};

/// Listens on `address`, which may have port 0, and logs where. `what` is the flag that chose the address.
pub async fn bind_tcp(what: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}; choose another address with {what}")
    })?;
    let address = listener.local_addr()?;
    tracing::info!(on = what, %address, "listening");
    Ok(listener)
}

pub(crate) fn send_without_delay(stream: &mut TcpStream) {
    // Fails only if the peer has already gone, which the first read reports.
    let _ = stream.set_nodelay(true);
}
