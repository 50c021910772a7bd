//! What carries messages between a service's core, on its own thread, and the bus.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use metrics::Counter;
use throng_proto::{Address, Letter};
use tokio::sync::mpsc;

use crate::{Bus, Instruments, RETRY_INTERVAL};

/// Several seconds of a busy service's messages.
const OUTGOING_LETTERS: usize = 4096;

/// Never makes a core wait. When a queue is full the message is counted and dropped, as the bus itself may do.
#[derive(Clone)]
pub struct Ferry {
    bus: Arc<dyn Bus>,
    outgoing: mpsc::Sender<Letter>,
    dropped: Counter,
}

impl Ferry {
    /// To be made at start-up, so that it is there before the bus is.
    pub fn dropped_counter() -> Counter {
        let help = "Bus messages dropped because a queue was full or sending failed.";
        Instruments::default().counter("throng_bus_dropped_total", help)
    }

    pub fn start(bus: Arc<dyn Bus>, dropped: Counter) -> Ferry {
        let (outgoing, mut letters) = mpsc::channel::<Letter>(OUTGOING_LETTERS);
        let ferry = Ferry { bus: Arc::clone(&bus), outgoing, dropped: dropped.clone() };
        tokio::spawn(async move {
            while let Some(letter) = letters.recv().await {
                if let Err(error) = bus.publish(&letter.to.subject(), letter.payload).await {
                    tracing::debug!("cannot publish to {:?}: {error}", letter.to);
                    dropped.increment(1);
                }
            }
        });
        ferry
    }

    pub fn is_connected(&self) -> bool {
        self.bus.is_connected()
    }

    pub fn send(&self, letter: Letter) {
        if self.outgoing.try_send(letter).is_err() {
            self.dropped.increment(1);
        }
    }

    /// Puts whatever is sent to `address` in `inbox`, until that closes or the future is dropped.
    pub async fn deliver<E>(self, address: Address, inbox: mpsc::Sender<E>, wrap: fn(Bytes) -> E) {
        let deliveries = async {
            loop {
                if let Ok(mut payloads) = self.bus.subscribe(&address.subject()).await {
                    while let Some(payload) = payloads.next().await {
                        if inbox.try_send(wrap(payload)).is_err() {
                            self.dropped.increment(1);
                        }
                    }
                }
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
        };
        tokio::select! {
            () = deliveries => {}
            () = inbox.closed() => {}
        }
    }
}
