//! What the core asks its shell to do, and what it has to tell.

use bytes::Bytes;
use throng_proto::bus::envelope::Body;
use throng_proto::game::PlayResponse;
use throng_proto::{Address, Letter};
use throng_spatial::Tick;
use throng_wire::{CloseCode, ServerMessage};
use tonic::Status;

use crate::setting::Setting;

/// A client's connection. The shell never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// A game server's stream. The shell never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64);

#[derive(Debug)]
pub enum Output {
    Send(Letter),
    Datagram(ConnectionId, Bytes),
    Stream(ConnectionId, Bytes),
    /// The core has already forgotten the connection.
    Close(ConnectionId, CloseCode, String),
    Game(StreamId, Box<PlayResponse>),
    /// The core has already forgotten the stream.
    CloseGame(StreamId, Status),
}

/// Why something that a client sent was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Malformed,
    Oversized,
    /// It came before, or was overtaken by a later one.
    Replayed,
    NotLoggedIn,
    BadTicket,
    RateLimited,
}

impl Rejection {
    pub const ALL: [Rejection; 6] = [
        Self::Malformed,
        Self::Oversized,
        Self::Replayed,
        Self::NotLoggedIn,
        Self::BadTicket,
        Self::RateLimited,
    ];

    pub fn label(self) -> &'static str {
        ["malformed", "oversized", "replayed", "not_logged_in", "bad_ticket", "rate_limited"][self as usize]
    }
}

/// Counts since they were last taken.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// In the order of [`Rejection::ALL`].
    pub rejected: [u64; 6],
    pub client_sent_bytes: u64,
    /// Packets that could not hold all that was due.
    pub packets_full: u64,
    /// Times that a region was asked for keyframes because a frame was missed.
    pub resyncs: u64,
    pub commands_expired: u64,
}

#[derive(Default)]
pub struct Effects {
    pub outputs: Vec<Output>,
    pub stats: Stats,
}

/// What every call into a part of the gateway is given.
pub struct Context<'a> {
    pub setting: &'a Setting,
    pub gateway: u64,
    pub now_us: u64,
    pub now: Tick,
    /// How far wall time is ahead of the origin plus world time, as it is after the machine has slept.
    pub wall_lead_us: i64,
    pub effects: &'a mut Effects,
}

impl Context<'_> {
    pub fn send(&mut self, to: Address, body: Body) {
        self.effects.outputs.push(Output::Send(Letter::new(self.gateway, to, body)));
    }

    pub fn tell(&mut self, connection: ConnectionId, message: &ServerMessage) {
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
        self.now.after(self.setting.rate.ticks(seconds))
    }

    /// Wall time, in which tickets are dated.
    pub fn unix_s(&self) -> u64 {
        self.setting.origin_unix_us.saturating_add(self.now_us).saturating_add_signed(self.wall_lead_us)
            / 1_000_000
    }
}
