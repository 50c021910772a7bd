//! The outputs and statistics that the core produces for its shell, and the context that collects them.

use std::collections::BTreeMap;

use bytes::Bytes;
use throng_proto::bus::envelope::Body;
use throng_proto::game::PlayResponse;
use throng_proto::{Address, BusMessage, batches};
use throng_spatial::Tick;
use throng_wire::{CloseCode, ServerMessage};
use tonic::Status;

use crate::world_info::WorldInfo;

/// Identifies a client's connection. The shell never reuses an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Identifies a game server's stream. The shell never reuses an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64);

#[derive(Debug)]
pub enum Output {
    Send(BusMessage),
    Datagram(ConnectionId, Bytes),
    Stream(ConnectionId, Bytes),
    /// Closes a client's connection. The core has already removed its own state for the connection.
    Close(ConnectionId, CloseCode, String),
    Game(StreamId, Box<PlayResponse>),
    /// Closes a game server's stream. The core has already removed its own state for the stream.
    CloseGame(StreamId, Status),
}

/// Why something that a client sent was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Malformed,
    Oversized,
    /// The packet is a duplicate, or arrived after a later packet.
    Replayed,
    NotLoggedIn,
    BadTicket,
    RateLimited,
    /// A login, at the highest degradation level.
    Overloaded,
}

impl Rejection {
    pub const ALL: [Rejection; 7] = [
        Self::Malformed,
        Self::Oversized,
        Self::Replayed,
        Self::NotLoggedIn,
        Self::BadTicket,
        Self::RateLimited,
        Self::Overloaded,
    ];

    pub fn label(self) -> &'static str {
        ["malformed", "oversized", "replayed", "not_logged_in", "bad_ticket", "rate_limited", "overloaded"]
            [self as usize]
    }
}

/// Counters since the last call of `Gateway::take_stats`.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// In the order of [`Rejection::ALL`].
    pub rejected: [u64; Rejection::ALL.len()],
    pub client_sent_bytes: u64,
    /// Times that a client's packets could not hold every update that was due.
    pub packets_full: u64,
    /// Times that a region was asked for keyframes because a frame was missed.
    pub resyncs: u64,
    pub commands_expired: u64,
    /// Hits on NPCs that arrived when no stream could take them.
    pub npc_hits_dropped: u64,
}

#[derive(Default)]
pub struct Effects {
    pub outputs: Vec<Output>,
    pub stats: Stats,
}

impl Effects {
    /// Takes the packets that a worker has built, with their counts.
    pub fn absorb_packets(&mut self, built: &mut Effects) {
        self.outputs.append(&mut built.outputs);
        let Stats { client_sent_bytes, packets_full, .. } = std::mem::take(&mut built.stats);
        self.stats.client_sent_bytes += client_sent_bytes;
        self.stats.packets_full += packets_full;
    }
}

/// The time, the world and the output queue, passed to every component of the gateway.
pub struct Context<'a> {
    pub world_info: &'a WorldInfo,
    pub gateway: u64,
    pub now_us: u64,
    pub now: Tick,
    /// How far wall time is ahead of the origin plus world time, as it is after the machine has slept.
    pub wall_lead_us: i64,
    pub effects: &'a mut Effects,
}

impl Context<'_> {
    pub fn send(&mut self, to: Address, body: Body) {
        self.effects.outputs.push(Output::Send(BusMessage::new(self.gateway, to, body)));
    }

    /// Sends each address its items, in as few messages as possible. `bytes` bounds an item's encoded size.
    pub fn send_batched<T>(
        &mut self,
        by_address: BTreeMap<Address, Vec<T>>,
        bytes: impl Fn(&T) -> usize,
        body: impl Fn(Vec<T>) -> Body,
    ) {
        for (address, items) in by_address {
            batches(items, &bytes).for_each(|batch| self.send(address, body(batch)));
        }
    }

    pub fn send_to_client(&mut self, connection: ConnectionId, message: &ServerMessage) {
        self.stream(connection, message.encode().into());
    }

    pub fn stream(&mut self, connection: ConnectionId, bytes: Bytes) {
        self.effects.stats.client_sent_bytes += bytes.len() as u64;
        self.effects.outputs.push(Output::Stream(connection, bytes));
    }

    pub fn reject(&mut self, rejection: Rejection) {
        self.effects.stats.rejected[rejection as usize] += 1;
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.world_info.rate.ticks(seconds))
    }

    /// Wall time in Unix seconds, against which tickets expire.
    pub fn unix_s(&self) -> u64 {
        self.world_info.origin_unix_us.saturating_add(self.now_us).saturating_add_signed(self.wall_lead_us)
            / 1_000_000
    }
}
