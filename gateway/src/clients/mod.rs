//! The clients connected to this gateway: login, input, and each client's packets on every send tick.

mod client;
mod packet_allowance;
mod priority_queue;
mod sent_packets;
mod snapshot_sender;
mod tickets;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use throng_proto::bus::shared;
use throng_proto::game::{self, Joined};
use throng_spatial::{PlayerId, SpaceId};
use throng_wire::{
    ClientMessage, CloseCode, Deframer, IDLE_TIMEOUT, InputPacket, LOGIN_TIMEOUT, MAX_CLIENT_MESSAGE_BYTES,
    ServerMessage, TicketKey, VERSION, Welcome, WireError,
};

use self::client::Client;
use self::snapshot_sender::{PacketScratch, Recipient, SendContext, SnapshotSender};
pub use self::tickets::{TicketHash, Tickets};
use crate::degradation::Degradation;
use crate::effects::{ConnectionId, Context, Output, Rejection};
use crate::frame_merger::FrameMerger;
use crate::player_view::PlayerView;
use crate::players::Players;
use crate::prefetch;
use crate::scene::{Scene, ViewerKey};
use crate::workers::Workers;

/// Includes connections that have not logged in.
pub const MAX_CONNECTIONS: usize = 8192;

/// A client sends at least once a second. After this much silence its keys count as released, so that the player of a crashed
/// client does not run and fight until the connection times out.
const RELEASE_INPUT_AFTER: Duration = Duration::from_secs(3);

type CloseReason = (CloseCode, String);

/// One client's state and view, lent to a worker for a send.
pub type SendJob<'a> = (&'a mut SnapshotSender, Recipient<'a>);

/// A client's record that has not yet been applied to the client directory, nor shared.
pub struct PendingRecord {
    pub record: shared::Client,
    /// Whether every gateway is to have the record, and not only those that have asked for it.
    pub is_for_all: bool,
}

struct Connection {
    deframer: Deframer,
    idle_at_us: u64,
    client: Option<Box<Client>>,
}

pub struct Clients {
    connections: BTreeMap<ConnectionId, Connection>,
    by_player: FxHashMap<PlayerId, ConnectionId>,
    by_viewer: FxHashMap<ViewerKey, ConnectionId>,
    pub tickets: Tickets,
    pub refuses_logins: bool,
    /// The half-width that clients' views had at the last tick.
    view_m: f32,
    send_count: u64,
    scratches: Vec<PacketScratch>,
    pub pending: Vec<PendingRecord>,
}

impl Clients {
    pub fn new(key: TicketKey) -> Clients {
        Clients {
            connections: BTreeMap::new(),
            by_player: FxHashMap::default(),
            by_viewer: FxHashMap::default(),
            tickets: Tickets::new(key),
            refuses_logins: false,
            view_m: 0.0,
            send_count: 0,
            scratches: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// The number of clients that have logged in.
    pub fn count(&self) -> usize {
        self.by_player.len()
    }

    pub fn connection_of(&self, viewer: ViewerKey) -> Option<ConnectionId> {
        self.by_viewer.get(&viewer).copied()
    }

    pub fn connection_of_player(&self, player: PlayerId) -> Option<ConnectionId> {
        self.by_player.get(&player).copied()
    }

    pub fn records(&self) -> impl Iterator<Item = &shared::Client> {
        self.connections.values().filter_map(|connection| Some(&connection.client.as_ref()?.record))
    }

    pub fn handle_connect(&mut self, cx: &mut Context, id: ConnectionId) {
        if self.connections.len() >= MAX_CONNECTIONS {
            let reason = format!("the gateway has {MAX_CONNECTIONS} clients, which is its limit");
            return cx.effects.outputs.push(Output::Close(id, CloseCode::Full, reason));
        }
        let (deframer, idle_at_us) =
            (Deframer::new(MAX_CLIENT_MESSAGE_BYTES), cx.now_us + LOGIN_TIMEOUT.as_micros() as u64);
        self.connections.insert(id, Connection { deframer, idle_at_us, client: None });
    }

    pub fn handle_disconnect(&mut self, cx: &Context, merger: &mut FrameMerger, id: ConnectionId) {
        let Some(client) = self.connections.remove(&id).and_then(|connection| connection.client) else {
            return;
        };
        self.by_player.remove(&PlayerId(client.record.player));
        self.by_viewer.remove(&client.viewer());
        merger.close(&client.player_view.subscription, cx.now);
        let record = shared::Client { left: true, revision: u64::MAX, ..client.record };
        self.pending.push(PendingRecord { record, is_for_all: true });
    }

    fn close(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        id: ConnectionId,
        (code, reason): CloseReason,
    ) {
        self.handle_disconnect(cx, merger, id);
        cx.effects.outputs.push(Output::Close(id, code, reason));
    }

    pub fn close_all(&mut self, cx: &mut Context, merger: &mut FrameMerger) {
        while let Some((&id, _)) = self.connections.first_key_value() {
            self.close(cx, merger, id, (CloseCode::Stopping, "the gateway is stopping".to_owned()));
        }
    }

    pub fn handle_stream(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        id: ConnectionId,
        bytes: &[u8],
    ) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        connection.deframer.push(bytes);
        if let Err(close_reason) = self.read_messages(cx, merger, id) {
            self.close(cx, merger, id, close_reason);
        }
    }

    fn read_messages(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        id: ConnectionId,
    ) -> Result<(), CloseReason> {
        while let Some(connection) = self.connections.get_mut(&id) {
            let Some(message) = connection.deframer.next_message().transpose() else { break };
            match (message.and_then(ClientMessage::decode), &mut connection.client) {
                (Ok(ClientMessage::Login { version, ticket }), None) => {
                    self.log_in(cx, merger, id, version, &ticket)?
                }
                (Ok(ClientMessage::Ping { client_us }), Some(client)) => {
                    client.answer_ping(cx, id, client_us)
                }
                (Ok(ClientMessage::Replan(npc)), Some(client)) => client.request_replan(cx, merger, npc),
                (Ok(_), _) => {
                    cx.reject(Rejection::Malformed);
                    return Err((CloseCode::Protocol, "a login must come first, and only once".to_owned()));
                }
                (Err(error), _) => {
                    cx.reject(rejection(error));
                    return Err((CloseCode::Protocol, format!("a message cannot be read: {error}")));
                }
            }
        }
        Ok(())
    }

    fn log_in(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        id: ConnectionId,
        version: u16,
        token: &str,
    ) -> Result<(), CloseReason> {
        if version != VERSION {
            return Err((
                CloseCode::Version,
                format!("the client speaks version {version}, and the gateway {VERSION}"),
            ));
        }
        // Refused before the ticket is used, so that the client can take the ticket to another gateway.
        if self.refuses_logins {
            cx.reject(Rejection::Overloaded);
            return Err((
                CloseCode::Full,
                "the gateway is overloaded; try another, or this one later".to_owned(),
            ));
        }
        let ticket = self.tickets.redeem(token, cx.unix_s()).map_err(|reason| {
            cx.reject(Rejection::BadTicket);
            (CloseCode::BadTicket, reason)
        })?;
        let joined = Some(Joined { name: ticket.name, spectator: ticket.spectator });
        let record = shared::Client {
            player: ticket.player.0,
            login_us: cx.now_us,
            joined,
            ticket_nonce: ticket.nonce,
            follows: ticket.follow.unwrap_or(ticket.player).0,
            gateway: cx.gateway,
            ..Default::default()
        };
        // The new login is published before the old one closes, so game servers see the player rejoin without
        // leaving.
        self.pending.push(PendingRecord { record: record.clone(), is_for_all: true });
        self.replace_older(cx, merger, ticket.player, u64::MAX);

        let client = Client::new(cx, merger, record);
        self.by_player.insert(ticket.player, id);
        self.by_viewer.insert(client.viewer(), id);
        let connection = self.connections.get_mut(&id).expect("it has just been read from");
        connection.idle_at_us = cx.now_us + IDLE_TIMEOUT.as_micros() as u64;
        connection.client = Some(Box::new(client));
        cx.send_to_client(id, &ServerMessage::Welcome(welcome(cx, ticket.player, ticket.spectator)));
        Ok(())
    }

    /// Handles the record of a client on another gateway: marks its ticket as used, and closes any earlier login of
    /// the same player here.
    pub fn handle_remote(&mut self, cx: &mut Context, merger: &mut FrameMerger, client: &shared::Client) {
        if !client.ticket_nonce.is_empty() {
            self.tickets.mark_used(&client.ticket_nonce, cx.unix_s());
        }
        if !client.left {
            self.replace_older(cx, merger, PlayerId(client.player), client.login_us);
        }
    }

    fn replace_older(&mut self, cx: &mut Context, merger: &mut FrameMerger, player: PlayerId, than_us: u64) {
        let is_older = |id: &&ConnectionId| {
            self.connections[id].client.as_ref().is_some_and(|client| client.record.login_us < than_us)
        };
        if let Some(&id) = self.by_player.get(&player).filter(is_older) {
            self.close(
                cx,
                merger,
                id,
                (CloseCode::Replaced, "the same player has logged in again".to_owned()),
            );
            // Drop the "left" record that `close` queued, because the player has only changed connection.
            self.pending.pop();
        }
    }

    pub fn handle_datagram(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        id: ConnectionId,
        bytes: &[u8],
    ) {
        let Some(Connection { client: Some(client), idle_at_us, .. }) = self.connections.get_mut(&id) else {
            return cx.reject(Rejection::NotLoggedIn);
        };
        let viewer = &mut merger.scene.viewers[client.viewer()];
        match InputPacket::decode(bytes)
            .map_err(rejection)
            .and_then(|packet| client.handle_input(cx, viewer, packet))
        {
            Ok(has_changed) => {
                *idle_at_us = cx.now_us + IDLE_TIMEOUT.as_micros() as u64;
                self.pending.extend(has_changed.then(|| client.pending_record(false)));
            }
            Err(rejection) => cx.reject(rejection),
        }
    }

    /// Forwards a game server's message if its client is on this gateway. Player 0 means every client.
    pub fn deliver(&self, cx: &mut Context, message: &game::ClientMessage) {
        let for_client = || ServerMessage::Game(message.payload.clone());
        if message.player == 0 {
            self.send_to_all(cx, &for_client());
        } else if let Some(&id) = self.by_player.get(&PlayerId(message.player)) {
            cx.send_to_client(id, &for_client());
        }
    }

    pub fn send_to_all(&self, cx: &mut Context, message: &ServerMessage) {
        let bytes = Bytes::from(message.encode());
        self.by_player.values().for_each(|&id| cx.stream(id, bytes.clone()));
    }

    /// Resends the space's description to each client whose space satisfies `has_changed`.
    pub fn send_spaces(&self, cx: &mut Context, has_changed: impl Fn(SpaceId) -> bool) {
        let mut messages = BTreeMap::<SpaceId, Option<Bytes>>::new();
        for (&id, connection) in &self.connections {
            let view_origin = connection.client.as_ref().and_then(|client| client.player_view.view_origin());
            let Some(space) =
                view_origin.map(|view_origin| view_origin.space).filter(|&space| has_changed(space))
            else {
                continue;
            };
            let describe = || Some(ServerMessage::Space(cx.world_info.spaces.info(space)?).encode().into());
            if let Some(bytes) = messages.entry(space).or_insert_with(describe) {
                cx.stream(id, bytes.clone());
            }
        }
    }

    /// Closes idle connections, and moves each client's view, which has a half-width of `view_m`.
    pub fn update_views(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        players: &Players,
        view_m: f32,
    ) {
        self.tickets.prune(cx.unix_s());
        if std::mem::replace(&mut self.view_m, view_m) > view_m {
            let clients = self.connections.values_mut().filter_map(|connection| connection.client.as_mut());
            PlayerView::shrink_all(clients.map(|client| &mut client.player_view), merger, view_m, cx.now);
        }
        let mut idle = Vec::new();
        let mut connections: Vec<_> = self.connections.iter_mut().collect();
        for batch in connections.chunks_mut(prefetch::BATCH) {
            batch.iter().filter_map(|(_, it)| it.client.as_deref()).for_each(throng_spatial::prefetch);
            for &mut (&id, ref mut connection) in batch {
                if cx.now_us >= connection.idle_at_us {
                    let is_logged_in = connection.client.is_some();
                    idle.push((
                        id,
                        if is_logged_in { "no input came in time" } else { "no login came in time" },
                    ));
                }
                let Some(client) = &mut connection.client else { continue };
                if cx.now_us + (IDLE_TIMEOUT - RELEASE_INPUT_AFTER).as_micros() as u64
                    >= connection.idle_at_us
                {
                    self.pending.extend(client.release_input(cx));
                }
                client.update_view(cx, id, merger, players, view_m);
                self.pending.extend(client.poll_renewal(cx));
            }
        }
        idle.into_iter()
            .for_each(|(id, reason)| self.close(cx, merger, id, (CloseCode::Idle, reason.to_owned())));
    }

    /// Builds every client's packets. Each worker reads the scene's entities, and writes only its own clients' state.
    pub fn send_packets(
        &mut self,
        cx: &mut Context,
        scene: &mut Scene,
        degradation: &Degradation,
        workers: &Workers,
    ) {
        let (entities, mut viewers, rate) = (&scene.entities, scene.viewers.lend(), cx.world_info.rate);
        let send_period_us = cx.world_info.send_period_us();
        let far_every = |seconds: f32| ((seconds * 1e6) as u64 / send_period_us).max(1);
        self.send_count += 1;
        let send_context = SendContext {
            entities,
            now_us: cx.now_us,
            now: cx.now,
            rate,
            send_period_us,
            send_number: self.send_count,
            far_every_sends: degradation.far_updates_every_s().map(far_every),
        };
        let jobs = self.connections.iter_mut().filter_map(|(&id, connection)| {
            let client = connection.client.as_mut()?;
            client.send_job(id, entities, viewers.take(client.viewer()))
        });
        let cost_us = |(_, to): &SendJob| 1 + to.viewer.changes.len() / 16;
        workers.run(&mut jobs.collect::<Vec<_>>(), &mut self.scratches, cost_us, |share, scratch| {
            for batch in share.chunks_mut(prefetch::BATCH) {
                prefetch::packets(entities, batch);
                batch.iter_mut().for_each(|(sender, to)| sender.send(&send_context, to, scratch));
            }
        });
        self.scratches.iter_mut().for_each(|scratch| cx.effects.absorb_packets(&mut scratch.effects));
    }
}

fn rejection(error: WireError) -> Rejection {
    if error == WireError::Oversized { Rejection::Oversized } else { Rejection::Malformed }
}

fn welcome(cx: &Context, player: PlayerId, spectator: bool) -> Welcome {
    let summary = &cx.world_info.summary;
    let mut welcome = Welcome::new(player, cx.world_info.rate);
    (welcome.spectator, welcome.send_every, welcome.world_us) =
        (spectator, summary.send_every as u16, cx.now_us);
    (welcome.view_m, welcome.bounds) = (summary.view_m, cx.world_info.spaces.first_bounds());
    welcome.engine = cx.world_info.catalog().engine;
    welcome.set_names(cx.world_info.names());
    welcome
}
