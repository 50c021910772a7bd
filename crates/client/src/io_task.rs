//! The background task that moves bytes between a QUIC connection and a [`Session`].

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quinn::{Connection, ConnectionError, RecvStream, SendStream};
use throng_wire::{CloseCode, IDLE_TIMEOUT, Welcome};
use tokio::sync::{Notify, SetOnce};
use tokio::time::{Instant, sleep, timeout};

use crate::{Disconnect, ProtocolError, Session};

const MAX_READ_BYTES: usize = 64 * 1024;
/// How long to wait for a close frame after the stream ends. The stream may end just before the frame that gives the
/// reason.
const CLOSE_REASON_WAIT: Duration = Duration::from_secs(1);
/// The connection is lost after this long with no QUIC acknowledgement. A client sends at least once a second, and
/// QUIC acknowledges however busy the gateway's tick is. A shorter QUIC idle timeout is not used because it applies
/// to both ends, and would drop a game that is paused in a debugger.
const SILENCE_LIMIT: Duration = Duration::from_secs(4);
/// Silence is measured in checks, not by the clock, so that a pause of this process is not blamed on the gateway.
const SILENT_CHECKS: u32 = 16;

/// The state that the game loop and the background task share.
#[derive(Debug)]
pub(crate) struct SharedSession {
    connection: Connection,
    session: Mutex<Session>,
    origin: Instant,
    pub has_more_to_send: Notify,
    pub disconnect: SetOnce<Disconnect>,
}

impl SharedSession {
    /// Locks the session. Read the time after locking, so that the session never sees time run backwards.
    pub fn session(&self) -> MutexGuard<'_, Session> {
        // Ignore poisoning: the game may panic while it reads the view, which leaves the session intact.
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

pub(crate) struct IoTask {
    pub shared: Arc<SharedSession>,
    send: SendStream,
    receive: RecvStream,
}

impl IoTask {
    pub async fn log_in(connection: Connection, ticket: &str) -> Result<(IoTask, Welcome), Disconnect> {
        let (send, receive) = connection.open_bi().await.map_err(disconnect)?;
        let shared = SharedSession {
            connection,
            session: Mutex::new(Session::new(ticket)),
            origin: Instant::now(),
            has_more_to_send: Notify::new(),
            disconnect: SetOnce::new(),
        };
        let mut io_task = IoTask { shared: Arc::new(shared), send, receive };
        loop {
            io_task.step().await?;
            let welcome = io_task.shared.session().welcome().cloned();
            if let Some(welcome) = welcome {
                return Ok((io_task, welcome));
            }
        }
    }

    /// Runs until the connection ends.
    pub async fn run(mut self) {
        let shared = self.shared.clone();
        let run_steps = async {
            loop {
                if let Err(disconnect) = self.step().await {
                    return disconnect;
                }
            }
        };
        let disconnect = tokio::select! {
            disconnect = run_steps => disconnect,
            () = wait_for_silence(&shared.connection) => {
                shared.close(CloseCode::Goodbye, "the gateway is silent");
                Disconnect::Lost(format!("the gateway was silent for {} s", SILENCE_LIMIT.as_secs()))
            }
        };
        shared.disconnect.set(disconnect).ok();
    }

    /// Waits for one I/O event or timeout, and handles it.
    async fn step(&mut self) -> Result<(), Disconnect> {
        let shared = &self.shared;
        let wait_us = shared.session().next_timeout_us().saturating_sub(shared.now_us());
        if wait_us == 0 {
            return self.send_what_is_due().await;
        }
        tokio::select! {
            // Poll the stream first, so that a snapshot never overtakes a welcome that has arrived.
            biased;
            chunk = self.receive.read_chunk(MAX_READ_BYTES, true) => {
                let Ok(Some(chunk)) = chunk else { return Err(self.await_close_reason("its stream ended").await) };
                let handled = shared.session().handle_stream(shared.now_us(), &chunk.bytes);
                handled.map_err(|error| self.close_with_error(error))?;
            }
            datagram = shared.connection.read_datagram() => {
                let datagram = datagram.map_err(disconnect)?;
                shared.session().handle_datagram(shared.now_us(), &datagram);
            }
            () = shared.has_more_to_send.notified() => {}
            () = sleep(Duration::from_micros(wait_us).min(IDLE_TIMEOUT)) => {}
        }
        Ok(())
    }

    async fn send_what_is_due(&mut self) -> Result<(), Disconnect> {
        let (datagram, message) = {
            let (mut session, now_us) = (self.shared.session(), self.shared.now_us());
            (session.poll_datagram(now_us), session.poll_stream(now_us))
        };
        if let Some(datagram) = datagram
            && self.shared.connection.send_datagram(datagram.into()).is_err()
        {
            return Err(self.await_close_reason("it takes no datagrams").await);
        }
        if let Some(message) = message
            && !matches!(timeout(IDLE_TIMEOUT, self.send.write_all(&message)).await, Ok(Ok(())))
        {
            return Err(self.await_close_reason("it does not read the stream").await);
        }
        Ok(())
    }

    /// Waits briefly for the connection's close reason. If the connection stays open, closes it with `symptom` as the
    /// gateway's protocol error.
    async fn await_close_reason(&self, symptom: &str) -> Disconnect {
        match timeout(CLOSE_REASON_WAIT, self.shared.connection.closed()).await {
            Ok(error) => disconnect(error),
            Err(_) => self.close_with_error(ProtocolError(symptom.to_owned())),
        }
    }

    fn close_with_error(&self, error: ProtocolError) -> Disconnect {
        self.shared.close(CloseCode::Protocol, &error.to_string());
        Disconnect::Protocol(error)
    }
}

/// Returns once the gateway has stopped acknowledging.
async fn wait_for_silence(connection: &Connection) {
    let (mut acks, mut silent_checks) = (0, 0);
    while silent_checks < SILENT_CHECKS {
        sleep(SILENCE_LIMIT / SILENT_CHECKS).await;
        let before = std::mem::replace(&mut acks, connection.stats().frame_rx.acks);
        silent_checks = if acks == before { silent_checks + 1 } else { 0 };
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
