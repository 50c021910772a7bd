//! The client's protocol logic, with no I/O.

use std::fmt;
use std::time::Duration;

use throng_spatial::NpcId;
use throng_wire::{
    ClientMessage, Deframer, EntityId, Input, MAX_REPLANS_PER_SECOND, MAX_SERVER_MESSAGE_BYTES,
    ServerMessage, Snapshot, VERSION, Welcome, WireError,
};

use crate::clock::Clock;
use crate::events::EventQueue;
use crate::input::InputSender;
use crate::{Event, InputError, ProtocolError, View, WorldTime};

const QUICK_PINGS: u64 = 5;
/// The gap between the first few pings. The gateway answers at most 10 a second.
const QUICK_PING_GAP_US: u64 = 150_000;
const PING_GAP_US: u64 = 2_000_000;

/// One connection to a gateway, with no socket or clock of its own.
///
/// Every `now_us` is microseconds on one local clock that never runs backwards. Its origin does not matter.
///
/// 1. Feed it what arrives, with [`handle_stream`](Self::handle_stream) and
///    [`handle_datagram`](Self::handle_datagram).
/// 2. After that, after [`set_input`](Self::set_input) or [`request_replan`](Self::request_replan), and at
///    [`next_timeout_us`](Self::next_timeout_us), send what [`poll_stream`](Self::poll_stream) and
///    [`poll_datagram`](Self::poll_datagram) give.
/// 3. Each frame, drain [`poll_event`](Self::poll_event) and draw the [`view`](Self::view) at the
///    [`render_time`](Self::render_time).
pub struct Session {
    unsent_login: Option<Vec<u8>>,
    deframer: Deframer,
    failure: Option<ProtocolError>,
    joined: Option<Joined>,
    input: InputSender,
    unsent_replans: Vec<NpcId>,
    view: View,
    events: EventQueue,
    stats: Stats,
}

/// The state that exists only after the welcome.
struct Joined {
    welcome: Welcome,
    clock: Clock,
    send_period_us: u64,
    pings_sent: u64,
    next_ping_us: u64,
}

/// Totals for one connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes of datagrams and of the stream, without QUIC's overhead.
    pub bytes_received: u64,
    /// Datagrams, the rejected included.
    pub datagrams_received: u64,
    /// Datagrams that were malformed, oversized, stale, repeated or ahead of the welcome.
    pub datagrams_rejected: u64,
    /// The median of recent pings. `None` until one is answered.
    pub round_trip: Option<Duration>,
}

impl Session {
    /// A session that will log in with `ticket`, which the studio's backend signed.
    pub fn new(ticket: &str) -> Session {
        Session {
            unsent_login: Some(ClientMessage::Login { version: VERSION, ticket: ticket.to_owned() }.encode()),
            deframer: Deframer::new(MAX_SERVER_MESSAGE_BYTES),
            failure: None,
            joined: None,
            input: InputSender::new(),
            unsent_replans: Vec::new(),
            view: View::new(),
            events: EventQueue::default(),
            stats: Stats::default(),
        }
    }

    /// Handles the next bytes of the stream, which may be split anywhere.
    ///
    /// # Errors
    ///
    /// After an error, close the connection. Every later call returns the same error.
    pub fn handle_stream(&mut self, now_us: u64, bytes: &[u8]) -> Result<(), ProtocolError> {
        if self.failure.is_none() {
            self.stats.bytes_received += bytes.len() as u64;
            self.deframer.push(bytes);
            self.failure = self.read_messages(now_us).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn read_messages(&mut self, now_us: u64) -> Result<(), ProtocolError> {
        let unreadable = |error| ProtocolError(format!("a message cannot be read, as {error}"));
        while let Some(bytes) = self.deframer.next_message().map_err(unreadable)? {
            match ServerMessage::decode(bytes) {
                Ok(message) => self.handle_message(now_us, message)?,
                Err(WireError::UnknownKind) => {}
                Err(error) => return Err(unreadable(error)),
            }
        }
        Ok(())
    }

    fn handle_message(&mut self, now_us: u64, message: ServerMessage) -> Result<(), ProtocolError> {
        match (message, &mut self.joined) {
            (ServerMessage::Welcome(mut welcome), None) => {
                welcome.bounds = welcome.engine.rect_from_native(welcome.bounds);
                self.joined = Some(Joined {
                    clock: Clock::new(now_us, &welcome),
                    send_period_us: welcome.tick_rate.period_us() * u64::from(welcome.send_every),
                    pings_sent: 0,
                    next_ping_us: now_us,
                    welcome,
                });
            }
            (ServerMessage::Welcome(_), Some(_)) => {
                return Err(ProtocolError("a second welcome came".into()));
            }
            (_, None) => return Err(ProtocolError("a message came before the welcome".into())),
            (ServerMessage::Pong { client_us, world_us }, Some(Joined { clock, .. })) => {
                clock.handle_pong(now_us, client_us, world_us);
                self.stats.round_trip = clock.median_round_trip_us().map(Duration::from_micros);
            }
            (ServerMessage::Names(names), Some(Joined { welcome, .. })) => welcome.set_names(names),
            (ServerMessage::Space(mut space), Some(Joined { welcome, .. })) => {
                (space.min, space.max) = welcome.engine.box_from_native(space.min, space.max);
                self.view.set_space_info(space, &mut self.events)
            }
            (ServerMessage::Death(death), _) => self.events.push(Event::Died(death)),
            (ServerMessage::Game(payload), _) => self.events.push(Event::Message(payload)),
        }
        Ok(())
    }

    /// Handles one datagram. An unusable datagram is counted in [`Stats`] and changes nothing else.
    pub fn handle_datagram(&mut self, now_us: u64, bytes: &[u8]) {
        self.stats.bytes_received += bytes.len() as u64;
        self.stats.datagrams_received += 1;
        if let Some(Joined { clock, welcome, send_period_us, .. }) = &mut self.joined
            && let Ok(snapshot) = Snapshot::decode(bytes, clock.world_time(now_us).tick())
            && self.input.acknowledge(now_us, *send_period_us, snapshot.header.sequence)
        {
            clock.handle_snapshot(now_us, snapshot.header.tick, *send_period_us);
            self.view.apply(snapshot, clock.render_time(now_us), welcome, &mut self.events);
        } else {
            self.stats.datagrams_rejected += 1;
        }
    }

    /// Bytes to write to the stream: the login, and after the welcome, pings and requests to replan.
    pub fn poll_stream(&mut self, now_us: u64) -> Option<Vec<u8>> {
        if let Some(login) = self.unsent_login.take() {
            return Some(login);
        }
        if !self.unsent_replans.is_empty() {
            return Some(
                self.unsent_replans.drain(..).flat_map(|npc| ClientMessage::Replan(npc).encode()).collect(),
            );
        }
        let joined = self.joined.as_mut().filter(|joined| joined.next_ping_us <= now_us)?;
        joined.pings_sent += 1;
        let gap_us = if joined.pings_sent < QUICK_PINGS { QUICK_PING_GAP_US } else { PING_GAP_US };
        joined.next_ping_us = now_us.saturating_add(gap_us);
        Some(ClientMessage::Ping { client_us: now_us }.encode())
    }

    /// A datagram to send, with the input, the acknowledgements and the render delay.
    ///
    /// A datagram is due after a change of input, and about each send period for the next half second. Otherwise it
    /// is due after every second snapshot, and at least once a second. No two are due within 10 ms.
    pub fn poll_datagram(&mut self, now_us: u64) -> Option<Vec<u8>> {
        let joined = self.joined.as_ref()?;
        self.input.poll(now_us, joined.send_period_us, joined.clock.render_delay_ms(now_us))
    }

    /// When there is next something to send. It may be in the past, and is `u64::MAX` while awaiting the welcome.
    pub fn next_timeout_us(&self) -> u64 {
        match &self.joined {
            _ if self.unsent_login.is_some() || !self.unsent_replans.is_empty() => 0,
            Some(joined) => joined.next_ping_us.min(self.input.due_us(joined.send_period_us)),
            None => u64::MAX,
        }
    }

    /// The oldest event not yet polled. [`Event::Overflowed`] says what happens if too many wait.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// Sets what the player is doing from now on.
    ///
    /// Input is a state, not a queue: an input that is soon replaced may never reach the game server. For something
    /// that must count once, raise a counter in the payload.
    pub fn set_input(&mut self, input: Input) -> Result<(), InputError> {
        self.input.set(input)
    }

    /// Asks an NPC to replan. Returns false if the NPC is not in view, or five requests are still unsent.
    ///
    /// There is no reply. The gateway forwards five requests a second, and an NPC accepts one a second from all
    /// clients together. If the plan changes, the NPC's [`plan_generation`](crate::Blackboard::plan_generation)
    /// rises.
    pub fn request_replan(&mut self, npc: NpcId) -> bool {
        let is_queued =
            self.view.get(EntityId::Npc(npc)).is_some() && self.unsent_replans.len() < MAX_REPLANS_PER_SECOND;
        if is_queued {
            self.unsent_replans.push(npc);
        }
        is_queued
    }

    /// What the gateway answered to the login, once it has.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.joined.as_ref().map(|joined| &joined.welcome)
    }

    /// The entities near the player.
    pub fn view(&self) -> &View {
        &self.view
    }

    pub(crate) fn empty_view(&mut self) {
        self.view.empty(&mut self.events);
    }

    /// The best estimate of the server's time. It never runs backwards, and is 0 before the welcome.
    pub fn world_time(&self, now_us: u64) -> WorldTime {
        self.joined.as_ref().map(|joined| joined.clock.world_time(now_us)).unwrap_or_default()
    }

    /// The time to draw: world time less a delay that covers the latency, its jitter and the send period.
    /// It never runs backwards, and is 0 before the welcome.
    pub fn render_time(&self, now_us: u64) -> WorldTime {
        self.joined.as_ref().map(|joined| joined.clock.render_time(now_us)).unwrap_or_default()
    }

    /// Totals so far.
    pub fn stats(&self) -> Stats {
        self.stats
    }
}

/// Leaves out the ticket.
impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Session")
            .field("player", &self.welcome().map(|welcome| welcome.player))
            .field("stats", &self.stats)
            .finish_non_exhaustive()
    }
}
