//! Carries bytes between a QUIC connection and a [`Session`].

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quinn::{Connection, ConnectionError, RecvStream, SendStream};
use throng_wire::{CloseCode, IDLE_TIMEOUT, Welcome};
use tokio::sync::{Notify, SetOnce};
use tokio::time::{Instant, sleep, timeout};

use crate::{Disconnect, ProtocolError, Session};

const MAX_READ_BYTES: usize = 64 * 1024;
/// A stream may end just ahead of the close that gives the reason.
const CLOSE_REASON_WAIT: Duration = Duration::from_secs(1);
/// A client sends at least once a second, and QUIC acknowledges that however busy the gateway's tick is. A shorter
/// idle timeout would do the same, but it binds both ends, and would drop a game that is paused in a debugger.
const SILENCE_LIMIT: Duration = Duration::from_secs(4);
/// Silence is counted in looks and not by the clock, so that a pause of our own is not blamed on the gateway.
const SILENT_LOOKS: u32 = 16;

/// What the game loop and the background task both hold.
#[derive(Debug)]
pub(crate) struct Link {
    connection: Connection,
    session: Mutex<Session>,
    origin: Instant,
    pub has_more_to_send: Notify,
    pub disconnect: SetOnce<Disconnect>,
}

impl Link {
    /// Read the time after locking, so that the session never sees it run backwards.
    pub fn session(&self) -> MutexGuard<'_, Session> {
        // The game may panic while it reads the view, which harms nothing here.
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now_us(&self) -> u64 {
        self.origin.elapsed().as_micros() as u64
    }

    /// Does nothing if the connection is closed already.
    pub fn close(&self, code: CloseCode, reason: &str) {
        if self.connection.close_reason().is_none() {
            self.connection.close((code as u32).into(), reason.as_bytes());
        }
    }
}

pub(crate) struct Ferry {
    pub link: Arc<Link>,
    send: SendStream,
    receive: RecvStream,
}

impl Ferry {
    pub async fn log_in(connection: Connection, ticket: &str) -> Result<(Ferry, Welcome), Disconnect> {
        let (send, receive) = connection.open_bi().await.map_err(disconnect)?;
        let link = Link {
            connection,
            session: Mutex::new(Session::new(ticket)),
            origin: Instant::now(),
            has_more_to_send: Notify::new(),
            disconnect: SetOnce::new(),
        };
        let mut ferry = Ferry { link: Arc::new(link), send, receive };
        loop {
            ferry.step().await?;
            let welcome = ferry.link.session().welcome().cloned();
            if let Some(welcome) = welcome {
                return Ok((ferry, welcome));
            }
        }
    }

    /// Runs until the connection ends.
    pub async fn run(mut self) {
        let link = self.link.clone();
        let carry = async {
            loop {
                if let Err(disconnect) = self.step().await {
                    return disconnect;
                }
            }
        };
        let disconnect = tokio::select! {
            disconnect = carry => disconnect,
            () = silence(&link.connection) => {
                link.close(CloseCode::Goodbye, "the gateway is silent");
                Disconnect::Lost(format!("the gateway was silent for {} s", SILENCE_LIMIT.as_secs()))
            }
        };
        link.disconnect.set(disconnect).ok();
    }

    /// Waits for one thing to happen, and deals with it.
    async fn step(&mut self) -> Result<(), Disconnect> {
        let link = &self.link;
        let wait_us = link.session().next_timeout_us().saturating_sub(link.now_us());
        if wait_us == 0 {
            return self.send_what_is_due().await;
        }
        tokio::select! {
            // The stream first, so that a snapshot never overtakes a welcome that has arrived.
            biased;
            chunk = self.receive.read_chunk(MAX_READ_BYTES, true) => {
                let Ok(Some(chunk)) = chunk else { return Err(self.explain("its stream ended").await) };
                let handled = link.session().handle_stream(link.now_us(), &chunk.bytes);
                handled.map_err(|error| self.hang_up(error))?;
            }
            datagram = link.connection.read_datagram() => {
                let datagram = datagram.map_err(disconnect)?;
                link.session().handle_datagram(link.now_us(), &datagram);
            }
            () = link.has_more_to_send.notified() => {}
            () = sleep(Duration::from_micros(wait_us).min(IDLE_TIMEOUT)) => {}
        }
        Ok(())
    }

    async fn send_what_is_due(&mut self) -> Result<(), Disconnect> {
        let (datagram, message) = {
            let (mut session, now_us) = (self.link.session(), self.link.now_us());
            (session.poll_datagram(now_us), session.poll_stream(now_us))
        };
        if let Some(datagram) = datagram
            && self.link.connection.send_datagram(datagram.into()).is_err()
        {
            return Err(self.explain("it takes no datagrams").await);
        }
        if let Some(message) = message
            && !matches!(timeout(IDLE_TIMEOUT, self.send.write_all(&message)).await, Ok(Ok(())))
        {
            return Err(self.explain("it does not read the stream").await);
        }
        Ok(())
    }

    /// Why the connection closed. If it stays open, the gateway is at fault for the `symptom`.
    async fn explain(&self, symptom: &str) -> Disconnect {
        match timeout(CLOSE_REASON_WAIT, self.link.connection.closed()).await {
            Ok(error) => disconnect(error),
            Err(_) => self.hang_up(ProtocolError(symptom.to_owned())),
        }
    }

    fn hang_up(&self, error: ProtocolError) -> Disconnect {
        self.link.close(CloseCode::Protocol, &error.to_string());
        Disconnect::Protocol(error)
    }
}

/// Returns once the gateway has stopped acknowledging.
async fn silence(connection: &Connection) {
    let (mut acks, mut silent_looks) = (0, 0);
    while silent_looks < SILENT_LOOKS {
        sleep(SILENCE_LIMIT / SILENT_LOOKS).await;
        let before = std::mem::replace(&mut acks, connection.stats().frame_rx.acks);
        silent_looks = if acks == before { silent_looks + 1 } else { 0 };
    }
}

fn disconnect(error: ConnectionError) -> Disconnect {
    match error {
        ConnectionError::ApplicationClosed(close) => Disconnect::Closed {
            code: CloseCode::from_number(close.error_code.into_inner()),
            reason: String::from_utf8_lossy(&close.reason).into_owned(),
        },
        error => Disconnect::Lost(error.to_string()),
    }
}
