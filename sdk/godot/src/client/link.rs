//! A reconnecting client on a thread of its own, which asks the game for each ticket.

use std::io;

use throng_client::{Admission, ConnectError, GatewayAddress, ReconnectingClient};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};

/// What the game gives for one attempt to join. It has no `Debug`, which would show the ticket.
pub struct Login {
    pub gateway: String,
    /// Empty if `gateway` is a URL at which to discover the UDP address and the pin.
    pub pin: String,
    pub ticket: String,
}

impl Login {
    async fn admission(self) -> Result<Admission, ConnectError> {
        let gateway = match self.pin.as_str() {
            "" => GatewayAddress::discover(&self.gateway).await?,
            pin => GatewayAddress::new(&self.gateway, pin)?,
        };
        Ok(Admission { gateway, ticket: self.ticket })
    }
}

pub struct Link {
    pub client: ReconnectingClient,
    login_requests: mpsc::Receiver<(usize, oneshot::Sender<Login>)>,
    open_request: Option<oneshot::Sender<Login>>,
    runtime: Runtime,
}

impl Link {
    pub fn start(first: Login) -> io::Result<Link> {
        let runtime =
            Builder::new_multi_thread().worker_threads(1).thread_name("throng").enable_all().build()?;
        let (requests, login_requests) = mpsc::channel(1);
        let mut first = Some(first);
        let admit = move |attempt| {
            let (first, requests) = (first.take(), requests.clone());
            async move {
                let login = match first {
                    Some(login) => login,
                    None => {
                        let (reply, login) = oneshot::channel();
                        requests.send((attempt, reply)).await?;
                        login.await?
                    }
                };
                Ok(login.admission().await?)
            }
        };
        let context = runtime.enter();
        let client = ReconnectingClient::start(admit);
        drop(context);
        Ok(Link { client, login_requests, open_request: None, runtime })
    }

    /// The number of earlier attempts, when another attempt needs a login.
    pub fn poll_login_request(&mut self) -> Option<usize> {
        let (attempt, reply) = self.login_requests.try_recv().ok()?;
        self.open_request = Some(reply);
        Some(attempt)
    }

    /// Gives the login back if no attempt is waiting for a login.
    pub fn answer(&mut self, login: Login) -> Result<(), Login> {
        match self.open_request.take() {
            Some(reply) => reply.send(login),
            None => Err(login),
        }
    }

    /// Blocks until the gateway has been notified, for half a second at most.
    pub fn close(self) {
        self.runtime.block_on(self.client.close());
        self.runtime.shutdown_background();
    }
}
