//! The queue of responses that one game server has not yet read.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use prost::Message;
use throng_proto::game::PlayResponse;
use throng_spatial::{Tick, TickRate};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::Instant;
use tokio_stream::Stream;
use tonic::Status;

use crate::game_servers::drop_stale_hits;

/// A game server this many responses behind is disconnected: a minute's worth at 10 Hz.
const MAX_UNREAD: usize = 600;
/// A game server this many bytes behind is also disconnected, however few the responses.
const MAX_UNREAD_BYTES: usize = 64 << 20;

/// A response, the time at which it was queued, and the permit for its bytes.
type Queued = Result<(PlayResponse, Instant, OwnedSemaphorePermit), Status>;

/// The sending end of one game server's queue. Sending never blocks.
#[derive(Clone)]
pub struct ResponseSender {
    /// The name from the game server's `Hello`, for logging.
    pub name: String,
    /// The channel is unbounded and `room` limits the responses, so the final error status always fits.
    sender: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

/// The receiving end of the queue, which gRPC streams to the game server.
pub struct ResponseStream {
    receiver: mpsc::UnboundedReceiver<Queued>,
    /// The tick rate, read from the first welcome.
    rate: Option<TickRate>,
}

impl ResponseSender {
    pub fn open() -> (ResponseSender, ResponseStream) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (
            ResponseSender { name: String::new(), sender, room: Arc::new(Semaphore::new(MAX_UNREAD_BYTES)) },
            ResponseStream { receiver, rate: None },
        )
    }

    /// Queues a response. Returns false if the game server is too far behind, or has disconnected.
    pub fn send(&self, response: PlayResponse) -> bool {
        let bytes = response.encoded_len().max(MAX_UNREAD_BYTES / MAX_UNREAD);
        let room = Arc::clone(&self.room).try_acquire_many_owned(bytes as u32);
        room.is_ok_and(|room| self.sender.send(Ok((response, Instant::now(), room))).is_ok())
    }

    pub fn end(self, status: Status) {
        self.sender.send(Err(status)).ok();
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub async fn closed(&self) {
        self.sender.closed().await;
    }
}

impl ResponseStream {
    fn drop_stale_attacks(&mut self, mut response: PlayResponse, waited: Duration) -> PlayResponse {
        self.rate = self.rate.or_else(|| TickRate::new(response.welcome.as_ref()?.tick_hz));
        if let Some(rate) = self.rate {
            let now_us = rate.start_us(Tick(response.tick)) + waited.as_micros() as u64;
            drop_stale_hits(&mut response, rate, now_us);
        }
        response
    }
}

impl Stream for ResponseStream {
    type Item = Result<PlayResponse, Status>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.receiver.poll_recv(cx));
        Poll::Ready(next.map(|queued| {
            queued.map(|(response, since, _)| self.drop_stale_attacks(response, since.elapsed()))
        }))
    }
}

#[cfg(test)]
mod tests {
    use throng_proto::game::{Attack, Error, Welcome};

    use super::*;

    #[test]
    fn an_attack_that_has_grown_stale_in_the_queue_is_dropped_and_the_rest_kept() {
        let attacks = [95, 100].map(|tick| Attack { tick, ..Attack::default() }).to_vec();
        let welcome = Some(Welcome { tick_hz: 10, ..Welcome::default() });
        let response = PlayResponse { tick: 100, welcome, attacks, ..PlayResponse::default() };
        let mut stream = ResponseSender::open().1;
        let kept = [0, 600, 1000].map(|waited_ms| {
            stream.drop_stale_attacks(response.clone(), Duration::from_millis(waited_ms)).attacks.len()
        });
        assert_eq!(kept, [2, 1, 0]);
    }

    #[test]
    fn the_queue_is_bounded_by_both_count_and_size() {
        let room_for = |bytes| {
            let errors = vec![Error { message: "x".repeat(bytes), ..Error::default() }];
            let (response, (responses, _stream)) =
                (PlayResponse { errors, ..PlayResponse::default() }, ResponseSender::open());
            (0..1000).take_while(|_| responses.send(response.clone())).count()
        };
        assert_eq!((room_for(1), room_for(1 << 20)), (MAX_UNREAD, 63));
    }
}
