//! The size limits of a request, and the messages and acknowledgements that wait for a request.

use std::collections::{BTreeSet, VecDeque};

use prost::Message;
use throng_proto::game::{ClientMessage, Life, PlayRequest};
use throng_wire::MAX_GAME_MESSAGE_BYTES;

use crate::error::ensure;
use crate::{Error, Key};

/// The gateway ends a stream whose request has more items.
const MAX_REQUEST_ITEMS: usize = 16_384;
/// The gateway ends a stream whose request passes 4 MiB. The rest is left for the items' tags and lengths.
pub const MAX_REQUEST_BYTES: usize = 3 << 20;
const MAX_QUEUED_MESSAGE_BYTES: usize = 64 << 20;
/// An acknowledgement past this limit is dropped, and is made again when Throng repeats the death or the event.
const MAX_QUEUED_ACKNOWLEDGEMENTS: usize = 65_536;

/// What is left of one request's limits.
pub struct Room {
    items: usize,
    bytes: usize,
}

impl Room {
    pub fn new() -> Room {
        Room { items: MAX_REQUEST_ITEMS, bytes: MAX_REQUEST_BYTES }
    }

    /// Makes room for `item`, if it fits.
    pub fn take(&mut self, item: &impl Message) -> bool {
        let left = self.items.checked_sub(1).zip(self.bytes.checked_sub(item.encoded_len()));
        (self.items, self.bytes) = left.unwrap_or((0, 0));
        left.is_some()
    }
}

#[derive(Default)]
pub struct Outbox {
    messages: VecDeque<ClientMessage>,
    message_bytes: usize,
    acknowledgements: BTreeSet<Key>,
}

impl Outbox {
    pub fn send(&mut self, message: ClientMessage) -> Result<(), Error> {
        let bytes = message.payload.len();
        ensure!(
            bytes <= MAX_GAME_MESSAGE_BYTES,
            "a message of {bytes} bytes is over {MAX_GAME_MESSAGE_BYTES}"
        );
        if self.message_bytes + memory(&message) > MAX_QUEUED_MESSAGE_BYTES {
            return Err(Error::Full("unsent messages"));
        }
        self.message_bytes += memory(&message);
        self.messages.push_back(message);
        Ok(())
    }

    pub fn acknowledge(&mut self, key: Key) {
        if self.acknowledgements.len() < MAX_QUEUED_ACKNOWLEDGEMENTS {
            self.acknowledgements.insert(key);
        }
    }

    pub fn fill(&mut self, cluster_id: u64, request: &mut PlayRequest, room: &mut Room) {
        let largest = Life { npc: u64::MAX, life: u32::MAX };
        while !self.acknowledgements.is_empty() && room.take(&largest) {
            // Another cluster uses the same ids for other deaths and events.
            match self.acknowledgements.pop_first().filter(|key| key.cluster_id() == cluster_id) {
                Some(Key::Death { npc, life, .. }) => request.acknowledged_deaths.push(Life { npc, life }),
                Some(Key::Event { id, .. }) => request.acknowledged_events.push(id),
                Some(Key::Request { .. }) | None => {}
            }
        }
        while let Some(message) = self.messages.pop_front_if(|message| room.take(message)) {
            self.message_bytes -= memory(&message);
            request.messages.push(message);
        }
    }
}

fn memory(message: &ClientMessage) -> usize {
    size_of::<ClientMessage>() + message.payload.len()
}
