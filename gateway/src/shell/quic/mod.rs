//! Clients' QUIC connections.
//!
//! One thread drives quinn's state machines directly, with the help of the gateway's workers. With quinn's own runtime,
//! each client would have two tasks and a timer, and every acknowledgement would be a packet of its own.

mod config;
mod connection;
mod event_loop;
mod fair_queue;
mod handshakes;
mod outbox;
mod ping_responder;
mod socket;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use mio::{Interest, Poll, Token, Waker};
use quinn_proto::Endpoint;
use throng_cluster::WorldClock;
use throng_spatial::TickRate;
use tokio::sync::watch;

use self::event_loop::EventLoop;
pub use self::outbox::Outbox;
use self::socket::Socket;
use super::connections::Acceptor;
use crate::Workers;

/// A bound socket, on which nothing is answered until [`Self::start`].
pub struct Listener {
    poll: Poll,
    socket: Socket,
    endpoint: Endpoint,
    pub outbox: Arc<Outbox>,
    pub address: SocketAddr,
    /// The SHA-256 of the listener's certificate, in hex. A new certificate is generated at each start.
    pub pin: String,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> anyhow::Result<Listener> {
        let (endpoint, pin) = config::endpoint()?;
        let mut socket = Socket::bind(address).map_err(|cause| {
            anyhow!("cannot listen on {address}: {cause}; choose another address with --udp")
        })?;
        let (address, poll) = (socket.udp.local_addr()?, Poll::new()?);
        poll.registry().register(&mut socket.udp, Token(0), Interest::READABLE)?;
        let outbox = Arc::new(Outbox::new(Waker::new(poll.registry(), Token(1))?));
        tracing::info!(on = "--udp", %address, "listening");
        Ok(Listener { poll, socket, endpoint, outbox, address, pin })
    }

    pub fn start(
        self,
        acceptor: Acceptor,
        workers: Workers,
        clock: WorldClock,
        rate: TickRate,
    ) -> anyhow::Result<NetworkThread> {
        let Listener { poll, socket, endpoint, outbox, .. } = self;
        let event_loop =
            EventLoop::new((poll, socket, endpoint), Arc::clone(&outbox), acceptor, workers, clock, rate);
        let (while_running, running) = watch::channel(());
        let run = move || {
            event_loop.run();
            drop(while_running);
        };
        std::thread::Builder::new().name("network".to_owned()).spawn(run).context("cannot start a thread")?;
        Ok(NetworkThread { outbox, running })
    }
}

/// The running thread, which stops when this handle is dropped.
pub struct NetworkThread {
    outbox: Arc<Outbox>,
    running: watch::Receiver<()>,
}

impl NetworkThread {
    /// Returns once the thread has ended and freed its port. Before [`Self::close`], that means that it has panicked.
    pub async fn ended(&mut self) {
        self.running.changed().await.ok();
    }

    /// Closes every connection, and waits briefly so that clients receive the reason.
    pub async fn close(mut self) {
        self.outbox.stop();
        self.ended().await;
    }
}

impl Drop for NetworkThread {
    fn drop(&mut self) {
        self.outbox.stop();
    }
}
