//! Moves messages between the bus and a service's core, which runs on its own thread.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use metrics::Counter;
use throng_proto::{Address, BusMessage};
use tokio::sync::mpsc;

use crate::{Bus, MetricFactory, RETRY_INTERVAL};

/// The capacity of the send queue: several seconds of a busy service's messages.
const OUTGOING_CAPACITY: usize = 4096;

/// Queues messages to and from the bus without ever blocking the core. When a queue is full the message is counted
/// and dropped, which the bus's at-most-once delivery allows.
#[derive(Clone)]
pub struct BusPump {
    bus: Arc<dyn Bus>,
    outgoing: mpsc::Sender<BusMessage>,
    dropped: Counter,
}

impl BusPump {
    /// The counter of dropped messages. Create it at start-up, so that the series exists before the bus connects.
    pub fn dropped_counter() -> Counter {
        let help = "Bus messages dropped because a queue was full or sending failed.";
        MetricFactory::default().counter("throng_bus_dropped_total", help)
    }

    pub fn start(bus: Arc<dyn Bus>, dropped: Counter) -> BusPump {
        let (outgoing, mut messages) = mpsc::channel::<BusMessage>(OUTGOING_CAPACITY);
        let pump = BusPump { bus: Arc::clone(&bus), outgoing, dropped: dropped.clone() };
        tokio::spawn(async move {
            while let Some(message) = messages.recv().await {
                if let Err(error) = bus.publish(&message.to.subject(), message.payload).await {
                    tracing::debug!("cannot publish to {:?}: {error}", message.to);
                    dropped.increment(1);
                }
            }
        });
        pump
    }

    pub fn is_connected(&self) -> bool {
        self.bus.is_connected()
    }

    pub fn send(&self, message: BusMessage) {
        if self.outgoing.try_send(message).is_err() {
            self.dropped.increment(1);
        }
    }

    /// Forwards messages sent to `address` into `inbox`, until `inbox` closes or the future is dropped.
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
