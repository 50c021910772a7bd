//! Keeps one stream open, to whichever gateway answers.

use std::convert::Infallible;
use std::time::Duration;

use throng_proto::game::{Hello, PlayRequest, PlayResponse};
use tokio::sync::{mpsc, oneshot};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Status, Streaming};

use crate::gateway::{Gateway, cause};

const UNSENT_REQUESTS: usize = 16;
const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// A response is due on every tick. This catches a gateway or a proxy that answers pings and nothing else.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
/// A gateway that resumes after a pause also reads this game server's abandoned streams, in any order, and one of them
/// may replace the live stream. So being replaced this soon after a gateway was unresponsive does not mean that
/// another game server has this name.
const OWN_STREAM_GRACE: Duration = Duration::from_secs(10);
/// An attempt that takes longer than this to fail counts as unanswered, not as refused.
const UNANSWERED_AFTER: Duration = Duration::from_secs(2);

/// An open stream.
pub struct Stream {
    /// Once the stream has ended, sending fails and a [`LinkEvent::Closed`] follows.
    pub requests: mpsc::Sender<PlayRequest>,
    /// The gateway at the other end.
    pub gateway: Gateway,
    abandon: oneshot::Sender<String>,
}

impl Stream {
    /// Ends the stream, so that the next gateway is tried. A [`LinkEvent::Closed`] follows, with `cause`.
    pub fn abandon(self, cause: String) {
        self.abandon.send(cause).ok();
    }
}

/// What happens to the streams, in order.
pub enum LinkEvent {
    /// A gateway has accepted the `Hello`.
    Opened(Box<Stream>),
    /// The open stream's next response.
    Response(Box<PlayResponse>),
    /// The stream has ended, or an attempt has failed. The text names the gateway and the cause.
    Closed(String),
}

/// Opens streams to the gateways in turn, until one refuses for good. Returns the refusal.
///
/// While `events` is full the stream is not read, and the gateway closes a stream that falls too far behind.
pub async fn keep_connected(gateways: &[Gateway], hello: &Hello, events: &mpsc::Sender<LinkEvent>) -> String {
    let mut grace_until = Instant::now();
    for gateway in gateways.iter().cycle() {
        let (started, mut is_answered) = (Instant::now(), false);
        let Err(status) = play(gateway, hello, events, &mut is_answered).await;
        let is_final = match status.code() {
            Code::Unauthenticated
            | Code::FailedPrecondition
            | Code::InvalidArgument
            | Code::Unimplemented => true,
            Code::Aborted => Instant::now() >= grace_until,
            _ => false,
        };
        if is_final {
            return format!("the gateway at {} refused: {}", gateway.url, status.message());
        }
        if !is_answered && started.elapsed() >= UNANSWERED_AFTER {
            grace_until = Instant::now() + OWN_STREAM_GRACE;
        }
        events
            .send(LinkEvent::Closed(format!("the gateway at {}: {}", gateway.url, cause(&status))))
            .await
            .ok();
        sleep(RETRY_INTERVAL).await;
    }
    "a game server needs a gateway".to_owned()
}

async fn play(
    gateway: &Gateway,
    hello: &Hello,
    events: &mpsc::Sender<LinkEvent>,
    is_answered: &mut bool,
) -> Result<Infallible, Status> {
    let (requests, outgoing) = mpsc::channel(UNSENT_REQUESTS);
    requests.send(PlayRequest { hello: Some(hello.clone()), ..PlayRequest::default() }).await.ok();
    let mut responses = timeout(SILENCE_TIMEOUT, gateway.play(outgoing)).await.map_err(silent)??;
    let mut response = next_response(&mut responses).await?;
    *is_answered = true;
    let (abandon, mut abandoned) = oneshot::channel();
    events
        .send(LinkEvent::Opened(Box::new(Stream { requests, gateway: gateway.clone(), abandon })))
        .await
        .ok();
    loop {
        events.send(LinkEvent::Response(Box::new(response))).await.ok();
        if let Ok(cause) = abandoned.try_recv() {
            return Err(Status::unavailable(cause));
        }
        response = next_response(&mut responses).await?;
    }
}

async fn next_response(responses: &mut Streaming<PlayResponse>) -> Result<PlayResponse, Status> {
    let response = timeout(SILENCE_TIMEOUT, responses.message()).await.map_err(silent)??;
    response.ok_or_else(|| Status::unavailable("it closed the stream"))
}

fn silent(_: Elapsed) -> Status {
    Status::unavailable(format!("it sent nothing for {} s", SILENCE_TIMEOUT.as_secs()))
}
