//! A [`Session`] joined to a network thread.

use std::ops::{Deref, DerefMut};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use throng_proto::game::{GetMapRequest, Hello};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::{mpsc, oneshot};

use crate::gateway::{Gateway, cause};
use crate::link::{LinkEvent, Stream, keep_connected};
use crate::{Config, Error, Event, Session};

/// The responses that wait for a poll. Further responses wait in the gateway.
const UNPOLLED_RESPONSES: usize = 64;
const MAX_MAP_REQUESTS: usize = 256;
/// How long the last requests get to leave, when a game server is dropped.
const LINGER: Duration = Duration::from_millis(100);

/// A game server's connection to a cluster. It has every method of [`Session`].
///
/// Call [`poll_event`](Self::poll_event) on each frame until it returns `None`. State changes only in that call, so
/// queries agree with the latest event, and with each other for the rest of the frame.
///
/// Dropping a `GameServer` sends what is queued, and waits about 0.1 s for the network thread to end, so that a library
/// can then be unloaded. Its players stay in the world for 5 s, which lets a quick restart go unnoticed.
pub struct GameServer {
    session: Session,
    stream: Option<Box<Stream>>,
    link_events: mpsc::Receiver<LinkEvent>,
    /// Why the link has stopped. `None` once the game has been told.
    refusal: Option<oneshot::Receiver<String>>,
    maps: (mpsc::Sender<Event>, mpsc::Receiver<Event>),
    runtime: Handle,
    thread: Option<JoinHandle<()>>,
}

impl GameServer {
    /// Checks `config`, and starts connecting in the background. For `https://` without `authorities_pem`, this call
    /// reads the system's certificates.
    pub fn start(config: Config) -> Result<GameServer, Error> {
        let hello = config.hello()?;
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::Thread)?;
        let handle = runtime.handle().clone();
        let made = {
            let _context = handle.enter();
            Gateway::all_of(&config)
        };
        let gateways = match made {
            Ok(gateways) => gateways,
            Err(error) => {
                // Dropping a runtime would panic if the caller is itself in a runtime.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let ((events, link_events), (refuse, refusal)) =
            (mpsc::channel(UNPOLLED_RESPONSES), oneshot::channel());
        let thread = thread::Builder::new().name("throng-server".to_owned());
        let thread =
            thread.spawn(move || run(runtime, &gateways, &hello, events, refuse)).map_err(Error::Thread)?;
        let now_us = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        Ok(GameServer {
            session: Session::numbered_after(now_us as u64),
            stream: None,
            link_events,
            refusal: Some(refusal),
            maps: mpsc::channel(MAX_MAP_REQUESTS),
            runtime: handle,
            thread: Some(thread),
        })
    }

    /// The next event. When there is none, this sends whatever is queued.
    pub fn poll_event(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.session.next_event().or_else(|| self.maps.1.try_recv().ok()) {
                return Some(event);
            }
            match self.link_events.try_recv() {
                Ok(LinkEvent::Opened(stream)) => self.stream = Some(stream),
                Ok(LinkEvent::Response(response)) => self.session.handle_response(*response),
                Ok(LinkEvent::Closed(cause)) => {
                    self.disconnect();
                    return Some(Event::Disconnected { cause });
                }
                Err(TryRecvError::Disconnected) => {
                    self.disconnect();
                    let cause = self.refusal.take()?.try_recv();
                    return Some(Event::Failed {
                        cause: cause.unwrap_or("the network thread has panicked".into()),
                    });
                }
                Err(TryRecvError::Empty) => {
                    self.flush();
                    return None;
                }
            }
        }
    }

    /// Sends whatever is queued now, rather than at the next poll. Calling this at the end of a frame saves a frame of delay.
    pub fn flush(&mut self) {
        while let Some(permit) = self.stream.as_ref().and_then(|stream| stream.requests.try_reserve().ok())
            && let Some(request) = self.session.next_request()
        {
            permit.send(request);
        }
    }

    /// Fetches a map in the background, with all its parts. One [`Event::Map`] follows.
    pub fn request_map(&mut self, request: GetMapRequest) -> Result<(), Error> {
        let gateway = self.stream.as_ref().ok_or(Error::NotConnected)?.gateway.clone();
        let permit = self.maps.0.clone().try_reserve_owned().map_err(|_| Error::Full("requests for maps"))?;
        self.runtime.spawn(async move {
            let name = request.name.clone();
            let map = gateway.get_map(request, |_| false).await.map_err(|status| cause(&status));
            permit.send(Event::Map { name, map });
        });
        Ok(())
    }

    fn disconnect(&mut self) {
        self.stream = None;
        self.session.handle_disconnect();
    }
}

impl Deref for GameServer {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl DerefMut for GameServer {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl Drop for GameServer {
    fn drop(&mut self) {
        self.flush();
        self.link_events.close();
        self.thread.take().map(JoinHandle::join);
    }
}

/// The network thread. It ends when a gateway refuses for good, or the game server is dropped.
fn run(
    runtime: Runtime,
    gateways: &[Gateway],
    hello: &Hello,
    events: mpsc::Sender<LinkEvent>,
    refuse: oneshot::Sender<String>,
) {
    runtime.block_on(async {
        let dropped = async {
            events.closed().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            cause = keep_connected(gateways, hello, &events) => drop(refuse.send(cause)),
            () = dropped => {}
        }
    });
    // A name lookup cannot be cancelled, so the wait for one is limited.
    runtime.shutdown_timeout(LINGER);
}
