//! The network thread of one client.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use throng_client::{Authorities, Client, CloseCode, ConnectError, Disconnect, GatewayAddress};
use tokio::sync::oneshot;

use crate::boundary::Failure;
use crate::{ThrongCause, ThrongResult};

const FINISH_POLL: Duration = Duration::from_millis(2);

/// The threads of destroyed clients, which may still be closing their connections.
static CLOSING_THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
/// What throng_trust_authorities last chose.
static AUTHORITIES: Mutex<Option<Authorities>> = Mutex::new(None);

pub(crate) fn trust(authorities: Option<Authorities>) {
    *lock(&AUTHORITIES) = authorities;
}

pub(crate) enum Destination {
    Url(String, Authorities),
    Pinned { address: String, pin: String },
}

impl Destination {
    pub fn url(url: &str) -> Destination {
        Destination::Url(url.to_owned(), lock(&AUTHORITIES).clone().unwrap_or_default())
    }
}

#[derive(Clone)]
pub(crate) struct CloseInfo {
    pub cause: ThrongCause,
    pub reason: String,
}

/// `None` while connecting.
type Outcome = Option<Result<Client, CloseInfo>>;

pub(crate) struct Connection {
    outcome: Arc<Mutex<Outcome>>,
    thread: JoinHandle<()>,
    /// Dropping this sender tells the thread to close the connection and exit.
    keep_alive: oneshot::Sender<()>,
}

impl Connection {
    pub fn start(destination: Destination, ticket: String) -> Result<Connection, Failure> {
        let (outcome, (keep_alive, shut_down)) = (Arc::<Mutex<Outcome>>::default(), oneshot::channel());
        let shared = outcome.clone();
        let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(run_connection(destination, ticket, &shared, shut_down)),
            Err(error) => *lock(&shared) = Some(Err(other(format!("cannot use the network: {error}")))),
        };
        let thread = thread::Builder::new().name("throng".into()).spawn(run);
        let thread = thread
            .map_err(|error| ThrongResult::System.because(format!("cannot start a thread: {error}")))?;
        Ok(Connection { outcome, thread, keep_alive })
    }

    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        let has_ended = self.thread.is_finished();
        let mut outcome = lock(&self.outcome);
        if has_ended && outcome.is_none() {
            *outcome = Some(Err(other("the network thread panicked".into())));
        }
        outcome
    }

    pub fn shut_down(self) {
        drop(self.keep_alive);
        join_finished_threads().push(self.thread);
    }
}

/// Waits for the threads of all destroyed clients, and returns whether they ended in time.
pub(crate) fn finish(timeout: Duration) -> bool {
    let started = Instant::now();
    while !join_finished_threads().is_empty() {
        if started.elapsed() >= timeout {
            return false;
        }
        thread::sleep(FINISH_POLL);
    }
    true
}

fn join_finished_threads() -> MutexGuard<'static, Vec<JoinHandle<()>>> {
    let mut closing_threads = lock(&CLOSING_THREADS);
    // Until it is joined, a finished thread may still be running the library's destructors.
    closing_threads.extract_if(.., |thread| thread.is_finished()).for_each(|thread| drop(thread.join()));
    closing_threads
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // Ignore poisoning: a panic leaves nothing here half changed, and the connection must still be closed.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn run_connection(
    to: Destination,
    ticket: String,
    outcome: &Mutex<Outcome>,
    mut shut_down: oneshot::Receiver<()>,
) {
    let connect = async {
        let gateway = match &to {
            Destination::Url(url, authorities) => GatewayAddress::discover_trusting(url, authorities).await?,
            Destination::Pinned { address, pin } => GatewayAddress::new(address, pin)?,
        };
        Client::connect(&gateway, &ticket).await
    };
    tokio::select! {
        result = connect => *lock(outcome) = Some(result.map_err(|error| CloseInfo::from(&error))),
        _ = &mut shut_down => return,
    }
    let _ = shut_down.await;
    let last = lock(outcome).take();
    if let Some(Ok(client)) = last {
        client.close().await;
    }
}

fn other(reason: String) -> CloseInfo {
    CloseInfo { cause: ThrongCause::Other, reason }
}

impl From<&ConnectError> for CloseInfo {
    fn from(error: &ConnectError) -> CloseInfo {
        let cause = match error {
            ConnectError::InvalidAddress(_) => ThrongCause::InvalidAddress,
            ConnectError::Unreachable { .. } => ThrongCause::Unreachable,
            ConnectError::WrongCertificate { .. } => ThrongCause::WrongCertificate,
            ConnectError::Refused { code, .. } => cause_of(*code),
            ConnectError::Protocol(_) => ThrongCause::Protocol,
            _ => ThrongCause::Other,
        };
        CloseInfo { cause, reason: error.to_string() }
    }
}

impl From<&Disconnect> for CloseInfo {
    fn from(disconnect: &Disconnect) -> CloseInfo {
        let cause = match disconnect {
            Disconnect::Closed { code, .. } => cause_of(*code),
            Disconnect::Protocol(_) => ThrongCause::Protocol,
            Disconnect::Lost(_) => ThrongCause::Lost,
            _ => ThrongCause::Other,
        };
        CloseInfo { cause, reason: disconnect.to_string() }
    }
}

fn cause_of(code: Option<CloseCode>) -> ThrongCause {
    match code {
        Some(CloseCode::BadTicket) => ThrongCause::BadTicket,
        Some(CloseCode::Version) => ThrongCause::Version,
        Some(CloseCode::Protocol) => ThrongCause::Protocol,
        Some(CloseCode::Idle) => ThrongCause::Idle,
        Some(CloseCode::Replaced) => ThrongCause::Replaced,
        Some(CloseCode::TooSlow) => ThrongCause::TooSlow,
        Some(CloseCode::Full) => ThrongCause::Full,
        Some(CloseCode::Stopping) => ThrongCause::Stopping,
        _ => ThrongCause::Other,
    }
}
