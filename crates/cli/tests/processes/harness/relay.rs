//! A TCP relay that a test can silence and cut.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::{RUNTIME, block_on};

/// Passes one connection at a time to a server. Dropping the relay cuts the connection.
pub struct Relay {
    pub address: String,
    is_muted: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl Relay {
    pub fn to(server: String) -> Relay {
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, is_muted) = (listener.local_addr().unwrap().to_string(), Arc::<AtomicBool>::default());
        let muted = Arc::clone(&is_muted);
        let task = RUNTIME.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                pass(client, &server, &muted).await.ok();
            }
        });
        Relay { address, is_muted, task }
    }

    /// From now on the server's bytes are lost, while the client's still arrive.
    pub fn mute_server(&self) {
        self.is_muted.store(true, Ordering::SeqCst);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn pass(mut client: TcpStream, server: &str, is_muted: &AtomicBool) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let answer = async {
        let mut buffer = [0; 4096];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            if !is_muted.load(Ordering::SeqCst) {
                to_client.write_all(&buffer[..length]).await?;
            }
        }
        Ok(())
    };
    tokio::select! {
        copied = tokio::io::copy(&mut from_client, &mut to_server) => copied.map(drop),
        answered = answer => answered,
    }
}
