//! A client that reconnects when it loses its gateway.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use throng_wire::{CloseCode, Input, MAX_INPUT_PAYLOAD_BYTES};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use crate::{Client, ConnectError, Connector, Disconnect, Event, GatewayAddress, InputError};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A connection that ends sooner does not reset the backoff, so that a gateway that drops everyone is not flooded
/// with retries.
const STEADY_AFTER: Duration = Duration::from_secs(5);
const ADMISSION_TIMEOUT: Duration = Duration::from_secs(60);
/// Stop after this many rejected tickets in a row. One ticket may have expired in transit, but several mean a wrong
/// signature.
const MAX_BAD_TICKETS: u32 = 3;
const MAX_UNPOLLED_TASK_EVENTS: usize = 64;

/// What one attempt to join needs, from the studio's backend. It has no `Debug`, which would show the ticket.
pub struct Admission {
    /// The gateway to join. Fetch it again for each attempt: a gateway that has restarted has a new certificate.
    pub gateway: GatewayAddress,
    /// A ticket that has not been used.
    pub ticket: String,
}

/// Why an [`Admission`] cannot be obtained just now.
pub type AdmissionError = Box<dyn Error + Send + Sync>;

/// Something that happened to a [`ReconnectingClient`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkEvent {
    /// A login was accepted. The view starts empty, and the welcome's name tables may differ from the last one's.
    Connected,
    /// An event of the present connection.
    World(Event),
    /// The connection has ended, and every entity has already [`Left`](Event::Left).
    Disconnected {
        /// Why the connection ended.
        reason: Disconnect,
        /// Whether the client will reconnect. If not, this is the last event.
        will_retry: bool,
    },
    /// An attempt to join has failed.
    Failed {
        /// Why the attempt failed.
        error: ConnectError,
        /// Whether the client will try again. If not, this is the last event.
        will_retry: bool,
    },
}

#[derive(Debug)]
enum TaskEvent {
    Joined(Box<Client>),
    Link(LinkEvent),
}

/// Connects, and reconnects whenever it must, from a task on the tokio runtime that created it.
///
/// Each connection has a view of its own, so nothing that a dead gateway said outlasts it. Patching the old view
/// would save a moment's flicker, but name tables and slots belong to one gateway.
///
/// ```no_run
/// use throng_client::{Admission, GatewayAddress, LinkEvent, ReconnectingClient};
///
/// # async fn fetch_ticket() -> std::io::Result<String> { Ok(String::new()) }
/// # async fn play() {
/// let gateways = ["http://10.0.0.1:7400", "http://10.0.0.2:7400"];
/// let mut link = ReconnectingClient::start(move |attempt| async move {
///     let gateway = GatewayAddress::discover(gateways[attempt % gateways.len()]).await?;
///     Ok(Admission { gateway, ticket: fetch_ticket().await? })
/// });
///
/// // Each frame:
/// while let Some(event) = link.poll_event() {
///     println!("{event:?}");
/// }
/// if let Some(client) = link.client() {
///     println!("{} in view", client.view().len());
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct ReconnectingClient {
    task: AbortHandle,
    task_events: mpsc::Receiver<TaskEvent>,
    next_task_event: Option<TaskEvent>,
    client: Option<Client>,
    input: Input,
}

impl ReconnectingClient {
    /// Returns at once. `admit` is called for each attempt with the number of earlier attempts, and has a minute to
    /// answer. Use that number to rotate through the gateways, so that a lost connection is followed by another
    /// gateway.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start<F>(admit: impl FnMut(usize) -> F + Send + 'static) -> ReconnectingClient
    where
        F: Future<Output = Result<Admission, AdmissionError>> + Send + 'static,
    {
        ReconnectingClient::start_on(Arc::default(), admit)
    }

    /// As [`start`](Self::start), on a socket that it shares with other clients.
    pub fn start_on<F>(
        connector: Arc<Connector>,
        admit: impl FnMut(usize) -> F + Send + 'static,
    ) -> ReconnectingClient
    where
        F: Future<Output = Result<Admission, AdmissionError>> + Send + 'static,
    {
        let (sender, task_events) = mpsc::channel(MAX_UNPOLLED_TASK_EVENTS);
        let task = tokio::spawn(keep_connected(connector, admit, sender)).abort_handle();
        ReconnectingClient { task, task_events, next_task_event: None, client: None, input: Input::default() }
    }

    /// The oldest event not yet polled. Poll every frame: this call is what switches to a new connection.
    pub fn poll_event(&mut self) -> Option<LinkEvent> {
        // Receive the task's event first, so that all of a connection's events are returned before its
        // `Disconnected`.
        self.next_task_event = self.next_task_event.take().or_else(|| self.task_events.try_recv().ok());
        if let Some(event) = self.client.as_ref().and_then(Client::poll_event) {
            return Some(LinkEvent::World(event));
        }
        Some(match self.next_task_event.take()? {
            TaskEvent::Joined(client) => {
                client.set_input(self.input.clone()).expect("it was checked when it was set");
                self.client = Some(*client);
                LinkEvent::Connected
            }
            TaskEvent::Link(event) => event,
        })
    }

    /// The latest connection, for its view, clock and names. Once it has ended its view is empty.
    pub fn client(&mut self) -> Option<&mut Client> {
        self.client.as_mut()
    }

    /// As [`Client::set_input`], and it carries over to later connections.
    pub fn set_input(&mut self, input: Input) -> Result<(), InputError> {
        if input.payload.len() > MAX_INPUT_PAYLOAD_BYTES {
            return Err(InputError::PayloadTooLong(input.payload.len()));
        }
        self.input.clone_from(&input);
        self.client.as_ref().map_or(Ok(()), |client| client.set_input(input))
    }

    /// Leaves for good, as [`Client::close`] does.
    pub async fn close(mut self) {
        let client = self.client.take();
        drop(self);
        if let Some(client) = client {
            client.close().await;
        }
    }
}

impl Drop for ReconnectingClient {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn keep_connected<F>(
    connector: Arc<Connector>,
    mut admit: impl FnMut(usize) -> F,
    sender: mpsc::Sender<TaskEvent>,
) where
    F: Future<Output = Result<Admission, AdmissionError>>,
{
    let (mut longest_wait, mut bad_tickets) = (FIRST_RETRY, 0);
    for attempt in 0.. {
        let (event, will_retry) = match join(&connector, admit(attempt)).await {
            Ok(client) => {
                let shared = client.shared();
                sender.send(TaskEvent::Joined(Box::new(client))).await.ok();
                let reason = shared.disconnect.wait().await.clone();
                shared.session().empty_view();
                bad_tickets = 0;
                if Duration::from_micros(shared.now_us()) >= STEADY_AFTER {
                    longest_wait = FIRST_RETRY;
                }
                let will_retry = match &reason {
                    Disconnect::Closed { code, .. } => !is_final(*code),
                    Disconnect::Protocol(_) => false,
                    Disconnect::Lost(_) => true,
                };
                (LinkEvent::Disconnected { reason, will_retry }, will_retry)
            }
            Err(error) => {
                let will_retry = match &error {
                    ConnectError::InvalidAddress(_) | ConnectError::Protocol(_) => false,
                    ConnectError::Refused { code, .. } => {
                        bad_tickets += u32::from(*code == Some(CloseCode::BadTicket));
                        !is_final(*code) && bad_tickets < MAX_BAD_TICKETS
                    }
                    _ => true,
                };
                (LinkEvent::Failed { error, will_retry }, will_retry)
            }
        };
        if sender.send(TaskEvent::Link(event)).await.is_err() || !will_retry {
            return;
        }
        // Add random jitter, so that a gateway's clients do not all reconnect at once.
        let thousandths = 500 + (RandomState::new().hash_one(attempt) % 500) as u32;
        sleep(longest_wait * thousandths / 1000).await;
        longest_wait = LONGEST_RETRY.min(2 * longest_wait);
    }
}

async fn join(
    connector: &Connector,
    admission: impl Future<Output = Result<Admission, AdmissionError>>,
) -> Result<Client, ConnectError> {
    let answer = timeout(ADMISSION_TIMEOUT, admission).await;
    let Admission { gateway, ticket } =
        answer.unwrap_or_else(|_| Err("none came in time".into())).map_err(|error| {
            error.downcast().map_or_else(|other| ConnectError::NoAdmission(other.to_string()), |ours| *ours)
        })?;
    connector.connect(&gateway, &ticket).await
}

/// Whether a close code rules out reconnecting. Reconnecting after `Replaced` would disconnect the player's other
/// device, which would do the same in turn.
fn is_final(code: Option<CloseCode>) -> bool {
    matches!(code, Some(CloseCode::Replaced | CloseCode::Version | CloseCode::Protocol))
}
