//! What travels on the reliable stream, and why a connection was closed.
//!
//! ```text
//! u32 length of what follows | u8 kind | fields
//! ```
//!
//! A reader ignores bytes after the fields it knows, and a client ignores kinds it does not know. So either can be
//! added without a new version.

use throng_spatial::{Engine, NpcId, PlayerId, Rect, Tick, TickRate, Vec2};

use crate::bytes::{ByteReader, put_text, put_texts};
use crate::{SpaceInfo, WireError};

const LOGIN: u8 = 1;
const PING: u8 = 2;
const WELCOME: u8 = 3;
const PONG: u8 = 4;
const DEATH: u8 = 5;
const GAME: u8 = 6;
const NAMES: u8 = 7;
const REPLAN: u8 = 8;
const SPACE: u8 = 9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientMessage {
    /// The first message, and only the first.
    Login {
        version: u16,
        ticket: String,
    },
    Ping {
        client_us: u64,
    },
    /// Asks an NPC in view to replan.
    Replan(NpcId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ServerMessage {
    Welcome(Welcome),
    /// `client_us` is copied from the ping. `world_us` is the world time at which the gateway answered.
    Pong {
        client_us: u64,
        world_us: u64,
    },
    Death(Death),
    /// Bytes from the game server, which the gateway does not interpret.
    Game(Vec<u8>),
    /// The welcome's name tables again, with names added at their ends because the world has changed.
    Names(Names),
    /// The client has been placed or has changed space, or a door in its space has opened or shut.
    Space(SpaceInfo),
}

/// What a client is told when its ticket is accepted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Welcome {
    /// The client's own id, from its ticket.
    pub player: PlayerId,
    /// A spectator is never seen or attacked.
    pub spectator: bool,
    /// World ticks a second.
    pub tick_rate: TickRate,
    /// Ticks between snapshots. At least 1.
    pub send_every: u16,
    /// World time as this was sent, in microseconds.
    pub world_us: u64,
    /// The half-width of the box in which the client sees everything.
    pub view_m: f32,
    /// The edges of space 0, on the ground axes.
    pub bounds: Rect,
    /// Whose coordinates the world uses. The client gives every point and direction in them.
    pub engine: Engine,
    /// Names for an NPC's [`Vitals::archetype`](crate::Vitals::archetype).
    pub archetypes: Vec<String>,
    /// Names for an NPC's [`Action::index`](crate::Action::index).
    pub actions: Vec<String>,
    /// Names for an NPC's [`Fact::index`](crate::Fact::index).
    pub facts: Vec<String>,
    /// Names for an NPC's modifiers.
    pub modifiers: Vec<String>,
    /// How fast each archetype turns, in degrees a second. Empty from an older gateway.
    pub turn_rates: Vec<f32>,
}

/// The tables of a [`Welcome`] that a push can change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names {
    pub archetypes: Vec<String>,
    pub actions: Vec<String>,
    pub facts: Vec<String>,
    pub modifiers: Vec<String>,
    pub turn_rates: Vec<f32>,
}

impl Names {
    fn write(&self, out: &mut Vec<u8>) {
        put_texts(out, &self.archetypes);
        put_texts(out, &self.actions);
        put_texts(out, &self.facts);
        if !self.modifiers.is_empty() || !self.turn_rates.is_empty() {
            put_texts(out, &self.modifiers);
            let count = self.turn_rates.len().min(u16::MAX.into());
            out.extend((count as u16).to_le_bytes());
            out.extend(self.turn_rates[..count].iter().flat_map(|rate| rate.to_le_bytes()));
        }
    }

    fn read(reader: &mut ByteReader) -> Result<Names, WireError> {
        let (archetypes, actions, facts) = (reader.texts()?, reader.texts()?, reader.texts()?);
        let mut names = Names { archetypes, actions, facts, ..Names::default() };
        if !reader.0.is_empty() {
            names.modifiers = reader.texts()?;
            names.turn_rates = (0..reader.u16()?).map(|_| reader.f32()).collect::<Result<_, _>>()?;
        }
        Ok(names)
    }
}

/// An NPC in view has died. It is sent once for each life, and only when nothing can undo it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Death {
    /// The NPC that died.
    pub npc: NpcId,
    /// The number of the life that ended.
    pub life: u32,
    /// The player who killed the NPC, if a player did.
    pub killer: Option<PlayerId>,
    /// When the NPC died.
    pub tick: Tick,
}

impl Death {
    /// For gateways, and for tests that imitate a gateway.
    pub const fn new(npc: NpcId, life: u32, killer: Option<PlayerId>, tick: Tick) -> Death {
        Death { npc, life, killer, tick }
    }
}

/// The code with which a connection is closed. The reason beside it is text for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CloseCode {
    /// The client is leaving.
    Goodbye = 0,
    /// The ticket is malformed, forged, expired or already used.
    BadTicket = 1,
    /// The gateway does not support the client's protocol version.
    Version = 2,
    /// The stream carried an invalid or unexpected message.
    Protocol = 3,
    /// No login, or no input, came in time.
    Idle = 4,
    /// The same player has logged in again.
    Replaced = 5,
    /// The client does not read its stream fast enough.
    TooSlow = 6,
    /// The gateway is at its limit of clients, or is overloaded. Try another gateway.
    Full = 7,
    /// The gateway is stopping.
    Stopping = 8,
}

impl CloseCode {
    pub fn from_number(number: u64) -> Option<CloseCode> {
        use CloseCode::*;
        let all = [Goodbye, BadTicket, Version, Protocol, Idle, Replaced, TooSlow, Full, Stopping];
        all.into_iter().find(|&code| code as u64 == number)
    }
}

fn framed(kind: u8, fields: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = vec![0, 0, 0, 0, kind];
    fields(&mut out);
    let length = out.len() as u32 - 4;
    out[..4].copy_from_slice(&length.to_le_bytes());
    out
}

impl ClientMessage {
    /// Encodes the message with its length prefix, ready for the stream.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            ClientMessage::Login { version, ticket } => framed(LOGIN, |out| {
                out.extend(version.to_le_bytes());
                put_text(out, ticket);
            }),
            ClientMessage::Ping { client_us } => framed(PING, |out| out.extend(client_us.to_le_bytes())),
            ClientMessage::Replan(npc) => framed(REPLAN, |out| out.extend(npc.0.to_le_bytes())),
        }
    }

    /// Decodes a message from [`Deframer::next_message`].
    pub fn decode(bytes: &[u8]) -> Result<ClientMessage, WireError> {
        let mut reader = ByteReader(bytes);
        match reader.u8()? {
            LOGIN => Ok(ClientMessage::Login { version: reader.u16()?, ticket: reader.text()? }),
            PING => Ok(ClientMessage::Ping { client_us: reader.u64()? }),
            REPLAN => Ok(ClientMessage::Replan(NpcId(reader.u64()?))),
            _ => Err(WireError::UnknownKind),
        }
    }
}

impl ServerMessage {
    /// Encodes the message with its length prefix, ready for the stream.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            ServerMessage::Welcome(welcome) => framed(WELCOME, |out| welcome.write(out)),
            ServerMessage::Pong { client_us, world_us } => framed(PONG, |out| {
                out.extend(client_us.to_le_bytes());
                out.extend(world_us.to_le_bytes());
            }),
            ServerMessage::Death(death) => framed(DEATH, |out| {
                out.extend(death.npc.0.to_le_bytes());
                out.extend(death.life.to_le_bytes());
                out.extend(death.killer.unwrap_or_default().0.to_le_bytes());
                out.extend(death.tick.0.to_le_bytes());
            }),
            ServerMessage::Names(names) => framed(NAMES, |out| names.write(out)),
            ServerMessage::Space(space) => framed(SPACE, |out| space.write(out)),
            ServerMessage::Game(payload) => framed(GAME, |out| {
                out.extend((payload.len() as u32).to_le_bytes());
                out.extend(payload);
            }),
        }
    }

    /// Decodes a message from [`Deframer::next_message`].
    pub fn decode(bytes: &[u8]) -> Result<ServerMessage, WireError> {
        let mut reader = ByteReader(bytes);
        match reader.u8()? {
            WELCOME => Welcome::read(&mut reader).map(ServerMessage::Welcome),
            PONG => Ok(ServerMessage::Pong { client_us: reader.u64()?, world_us: reader.u64()? }),
            DEATH => Ok(ServerMessage::Death(Death {
                npc: NpcId(reader.u64()?),
                life: reader.u32()?,
                killer: Some(PlayerId(reader.u64()?)).filter(|id| id.0 != 0),
                tick: Tick(reader.u64()?),
            })),
            NAMES => Names::read(&mut reader).map(ServerMessage::Names),
            SPACE => SpaceInfo::read(&mut reader).map(ServerMessage::Space),
            GAME => {
                let length = reader.u32()?;
                Ok(ServerMessage::Game(reader.take(length as usize)?.to_vec()))
            }
            _ => Err(WireError::UnknownKind),
        }
    }
}

impl Welcome {
    /// An empty welcome with a snapshot on every tick, for a gateway or a test to fill in.
    pub fn new(player: PlayerId, tick_rate: TickRate) -> Welcome {
        Welcome {
            player,
            spectator: false,
            tick_rate,
            send_every: 1,
            world_us: 0,
            view_m: 0.0,
            bounds: Rect::new(Vec2::ZERO, Vec2::ZERO),
            engine: Engine::Native,
            archetypes: Vec::new(),
            actions: Vec::new(),
            facts: Vec::new(),
            modifiers: Vec::new(),
            turn_rates: Vec::new(),
        }
    }

    /// Replaces the tables that a push can change.
    #[doc(hidden)]
    pub fn set_names(&mut self, Names { archetypes, actions, facts, modifiers, turn_rates }: Names) {
        (self.archetypes, self.actions, self.facts) = (archetypes, actions, facts);
        (self.modifiers, self.turn_rates) = (modifiers, turn_rates);
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.player.0.to_le_bytes());
        out.push(u8::from(self.spectator) | (self.engine as u8) << 1);
        out.extend((self.tick_rate.hz() as u16).to_le_bytes());
        out.extend(self.send_every.to_le_bytes());
        out.extend(self.world_us.to_le_bytes());
        let Rect { min, max } = self.bounds;
        out.extend([self.view_m, min.x, min.y, max.x, max.y].into_iter().flat_map(f32::to_le_bytes));
        let Welcome { archetypes, actions, facts, modifiers, turn_rates, .. } = self.clone();
        Names { archetypes, actions, facts, modifiers, turn_rates }.write(out);
    }

    fn read(reader: &mut ByteReader) -> Result<Welcome, WireError> {
        let (player, flags) = (PlayerId(reader.u64()?), reader.u8()?);
        let tick_rate = TickRate::new(reader.u16()?.into()).ok_or(WireError::OutOfRange("tick rate"))?;
        let mut welcome = Welcome {
            spectator: flags & 1 != 0,
            // A client that does not know an engine keeps to Throng's own coordinates.
            engine: Engine::ALL.get(usize::from(flags >> 1 & 0xf)).copied().unwrap_or_default(),
            send_every: Some(reader.u16()?)
                .filter(|&ticks| ticks > 0)
                .ok_or(WireError::OutOfRange("send period"))?,
            world_us: reader.u64()?,
            view_m: reader.f32()?,
            bounds: Rect::new(
                Vec2::new(reader.f32()?, reader.f32()?),
                Vec2::new(reader.f32()?, reader.f32()?),
            ),
            ..Welcome::new(player, tick_rate)
        };
        welcome.set_names(Names::read(reader)?);
        Ok(welcome)
    }
}

/// Splits a byte stream into length-prefixed messages.
pub struct Deframer {
    buffer: Vec<u8>,
    read_to: usize,
    max_message_bytes: usize,
}

impl Deframer {
    pub fn new(max_message_bytes: usize) -> Deframer {
        Deframer { buffer: Vec::new(), read_to: 0, max_message_bytes }
    }

    /// Adds bytes from the stream. Take every complete message after each push, so that the buffer never holds more
    /// than one message plus one push.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.read_to));
        self.buffer.extend_from_slice(bytes);
    }

    /// The next complete message, without its length prefix. After an error the rest of the stream is unreadable.
    pub fn next_message(&mut self) -> Result<Option<&[u8]>, WireError> {
        let mut reader = ByteReader(&self.buffer[self.read_to..]);
        let Ok(length) = reader.u32() else { return Ok(None) };
        if length as usize > self.max_message_bytes {
            return Err(WireError::Oversized);
        }
        let message = reader.take(length as usize).ok();
        self.read_to += message.map_or(0, |message| 4 + message.len());
        Ok(message)
    }
}
