//! A bus within one process.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream};
use tokio::sync::mpsc;

use crate::bus::{SUBSCRIPTION_QUEUE, check_message, check_subject};
use crate::{Bus, BusError, lock};

type Subscribers = Arc<Mutex<HashMap<String, Vec<mpsc::Sender<Bytes>>>>>;

#[derive(Default)]
pub(crate) struct MemoryBus {
    subscribers: Subscribers,
}

#[async_trait]
impl Bus for MemoryBus {
    async fn publish(&self, subject: &str, payload: Bytes) -> Result<(), BusError> {
        check_message(subject, &payload)?;
        for queue in lock(&self.subscribers).get(subject).into_iter().flatten() {
            // A full queue loses the message, as it does on NATS.
            let _ = queue.try_send(payload.clone());
        }
        Ok(())
    }

    async fn subscribe(&self, subject: &str) -> Result<BoxStream<'static, Bytes>, BusError> {
        check_subject(subject)?;
        let (sender, queue) = mpsc::channel(SUBSCRIPTION_QUEUE);
        lock(&self.subscribers).entry(subject.to_owned()).or_default().push(sender);
        Ok(Box::pin(Subscription {
            subject: subject.to_owned(),
            queue,
            subscribers: self.subscribers.clone(),
        }))
    }

    fn is_connected(&self) -> bool {
        true
    }
}

struct Subscription {
    subject: String,
    queue: mpsc::Receiver<Bytes>,
    subscribers: Subscribers,
}

impl Stream for Subscription {
    type Item = Bytes;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        self.queue.poll_recv(context)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.queue.close();
        let mut subscribers = lock(&self.subscribers);
        if let Some(queues) = subscribers.get_mut(&self.subject) {
            queues.retain(|queue| !queue.is_closed());
            if queues.is_empty() {
                subscribers.remove(&self.subject);
            }
        }
    }
}
