//! This gateway's own clients: logging in, input, and a packet for each on every send tick.

use std::collections::BTreeMap;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use throng_proto::bus::shared;
use throng_proto::game::{self, Joined};
use throng_spatial::{PlayerId, Tick};
use throng_wire::{
    ClientMessage, CloseCode, Deframer, IDLE_TIMEOUT, Input, InputPacket, LOGIN_TIMEOUT,
    MAX_CLIENT_MESSAGE_BYTES, ServerMessage, SnapshotWriter, TicketKey, VERSION, Welcome, WireError,
};

use crate::effects::{ConnectionId, Context, Output, Rejection};
use crate::link::{Eye, Link};
use crate::merge::{Lookout, Merge};
use crate::players::Players;
use crate::replans::Replans;
use crate::scene::{EntityKey, ViewerKey};
use crate::tickets::Tickets;

/// Logged in or not.
pub const MAX_CONNECTIONS: usize = 8192;
const PONGS_PER_SECOND: u32 = 10;
/// Each client's place in the roster is renewed this often.
const REMIND_S: f32 = 2.0;
const CULL_PLAYERS_S: f32 = 0.3;

type Refusal = (CloseCode, String);

struct Connection {
    deframer: Deframer,
    idle_at_us: u64,
    client: Option<Box<Client>>,
}

struct Client {
    /// What the roster is told of it.
    record: shared::Client,
    input: Input,
    input_sequence: u32,
    /// The player whose position its view follows.
    follows: PlayerId,
    eye: Option<Eye>,
    lookout: Lookout,
    players_in_view: Vec<EntityKey>,
    link: Link,
    remind_at: Tick,
    cull_players_at: Tick,
    /// A second of world time, and the pongs sent in it.
    pongs: (u64, u32),
    replans: Replans,
}

pub struct Clients {
    connections: BTreeMap<ConnectionId, Connection>,
    by_player: FxHashMap<PlayerId, ConnectionId>,
    by_viewer: FxHashMap<ViewerKey, ConnectionId>,
    tickets: Tickets,
    writer: Box<SnapshotWriter>,
    /// What the roster has yet to be told.
    pub news: Vec<shared::Client>,
}

impl Clients {
    pub fn new(key: TicketKey) -> Clients {
        Clients {
            connections: BTreeMap::new(),
            by_player: FxHashMap::default(),
            by_viewer: FxHashMap::default(),
            tickets: Tickets::new(key),
            writer: Box::default(),
            news: Vec::new(),
        }
    }

    /// How many have logged in.
    pub fn count(&self) -> usize {
        self.by_player.len()
    }

    pub fn connection_of(&self, viewer: ViewerKey) -> Option<ConnectionId> {
        self.by_viewer.get(&viewer).copied()
    }

    pub fn connection_of_player(&self, player: PlayerId) -> Option<ConnectionId> {
        self.by_player.get(&player).copied()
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

    pub fn handle_disconnect(&mut self, cx: &Context, merge: &mut Merge, id: ConnectionId) {
        let Some(client) = self.connections.remove(&id).and_then(|connection| connection.client) else {
            return;
        };
        self.by_player.remove(&PlayerId(client.record.player));
        self.by_viewer.remove(&client.lookout.viewer);
        merge.close(&client.lookout, cx.now);
        self.news.push(shared::Client { left: true, revision: u64::MAX, ..client.record });
    }

    fn close(&mut self, cx: &mut Context, merge: &mut Merge, id: ConnectionId, (code, reason): Refusal) {
        self.handle_disconnect(cx, merge, id);
        cx.effects.outputs.push(Output::Close(id, code, reason));
    }

    pub fn close_all(&mut self, cx: &mut Context, merge: &mut Merge) {
        while let Some((&id, _)) = self.connections.first_key_value() {
            self.close(cx, merge, id, (CloseCode::Stopping, "the gateway is stopping".to_owned()));
        }
    }

    pub fn handle_stream(&mut self, cx: &mut Context, merge: &mut Merge, id: ConnectionId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        connection.deframer.push(bytes);
        if let Err(refusal) = self.read_messages(cx, merge, id) {
            self.close(cx, merge, id, refusal);
        }
    }

    fn read_messages(
        &mut self,
        cx: &mut Context,
        merge: &mut Merge,
        id: ConnectionId,
    ) -> Result<(), Refusal> {
        while let Some(connection) = self.connections.get_mut(&id) {
            let Some(message) = connection.deframer.next_message().transpose() else { break };
            match (message.and_then(ClientMessage::decode), &mut connection.client) {
                (Ok(ClientMessage::Login { version, ticket }), None) => {
                    self.log_in(cx, merge, id, version, &ticket)?
                }
                (Ok(ClientMessage::Ping { client_us }), Some(client)) => {
                    client.answer_ping(cx, id, client_us)
                }
                (Ok(ClientMessage::Replan(npc)), Some(client)) => {
                    client.replans.request(cx, merge, client.lookout.viewer, npc)
                }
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
        merge: &mut Merge,
        id: ConnectionId,
        version: u16,
        token: &str,
    ) -> Result<(), Refusal> {
        if version != VERSION {
            return Err((
                CloseCode::Version,
                format!("the client speaks version {version}, and the gateway {VERSION}"),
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
            ..Default::default()
        };
        // The new login is told first, so that game servers see the player rejoin and never leave.
        self.news.push(record.clone());
        self.replace_older(cx, merge, ticket.player, u64::MAX);

        let lookout = merge.open();
        self.by_player.insert(ticket.player, id);
        self.by_viewer.insert(lookout.viewer, id);
        let connection = self.connections.get_mut(&id).expect("it has just been read from");
        connection.idle_at_us = cx.now_us + IDLE_TIMEOUT.as_micros() as u64;
        connection.client = Some(Box::new(Client {
            record,
            input: Input::default(),
            input_sequence: 0,
            follows: ticket.follow.unwrap_or(ticket.player),
            eye: None,
            lookout,
            players_in_view: Vec::new(),
            link: Link::new(),
            remind_at: cx.after(REMIND_S),
            cull_players_at: cx.now,
            pongs: (0, 0),
            replans: Replans::default(),
        }));
        cx.tell(id, &ServerMessage::Welcome(welcome(cx, ticket.player, ticket.spectator)));
        Ok(())
    }

    /// Another gateway has a client. Its ticket is spent, and it replaces any earlier login of the same player.
    pub fn handle_remote(&mut self, cx: &mut Context, merge: &mut Merge, client: &shared::Client) {
        self.tickets.spend(&client.ticket_nonce, cx.unix_s());
        if !client.left {
            self.replace_older(cx, merge, PlayerId(client.player), client.login_us);
        }
    }

    fn replace_older(&mut self, cx: &mut Context, merge: &mut Merge, player: PlayerId, than_us: u64) {
        let is_older = |id: &&ConnectionId| {
            self.connections[id].client.as_ref().is_some_and(|client| client.record.login_us < than_us)
        };
        if let Some(&id) = self.by_player.get(&player).filter(is_older) {
            self.close(
                cx,
                merge,
                id,
                (CloseCode::Replaced, "the same player has logged in again".to_owned()),
            );
            // The player has not left.
            self.news.pop();
        }
    }

    pub fn handle_datagram(&mut self, cx: &mut Context, merge: &mut Merge, id: ConnectionId, bytes: &[u8]) {
        let Some(Connection { client: Some(client), idle_at_us, .. }) = self.connections.get_mut(&id) else {
            return cx.reject(Rejection::NotLoggedIn);
        };
        let packet = match InputPacket::decode(bytes) {
            Ok(packet) if packet.sequence > client.input_sequence => packet,
            Ok(_) => return cx.reject(Rejection::Replayed),
            Err(error) => return cx.reject(rejection(error)),
        };
        (client.input_sequence, *idle_at_us) = (packet.sequence, cx.now_us + IDLE_TIMEOUT.as_micros() as u64);
        client.link.handle_acks(cx, merge.scene.viewer_mut(client.lookout.viewer), packet.acks);
        if packet.input != client.input {
            (client.record.input, client.record.revision) =
                (Some(for_game(&packet.input)), client.record.revision + 1);
            client.input = packet.input;
            self.news.push(client.record.clone());
        }
    }

    /// Passes on a game server's message, if its client is here.
    pub fn deliver(&self, cx: &mut Context, message: &game::ClientMessage) {
        let for_client = || ServerMessage::Game(message.payload.clone());
        if message.player == 0 {
            self.tell_all(cx, &for_client());
        } else if let Some(&id) = self.by_player.get(&PlayerId(message.player)) {
            cx.tell(id, &for_client());
        }
    }

    pub fn tell_all(&self, cx: &mut Context, message: &ServerMessage) {
        let bytes = Bytes::from(message.encode());
        self.by_player.values().for_each(|&id| cx.stream(id, bytes.clone()));
    }

    /// Drops the idle, and aims every other client's view. On a send tick each also gets its packet.
    pub fn tick(&mut self, cx: &mut Context, merge: &mut Merge, players: &Players, is_send_tick: bool) {
        self.tickets.prune(cx.unix_s());
        let mut idle = Vec::new();
        for (&id, connection) in &mut self.connections {
            if cx.now_us >= connection.idle_at_us {
                idle.push((
                    id,
                    if connection.client.is_some() {
                        "no input came in time"
                    } else {
                        "no login came in time"
                    },
                ));
            }
            let Some(client) = &mut connection.client else { continue };
            if cx.now >= client.remind_at {
                client.remind_at = cx.after(REMIND_S);
                self.news.push(client.record.clone());
            }
            let Some(eye) = client.aim(cx, merge, players).filter(|_| is_send_tick) else { continue };
            let heard_all = client.link.awaits_regions() && merge.has_heard_all(&client.lookout);
            let view = merge.scene.view(client.lookout.viewer, cx.now);
            if let Some(packet) = client.link.next_packet(cx, view, eye, heard_all, &mut self.writer) {
                cx.effects.stats.client_sent_bytes += packet.len() as u64;
                cx.effects.outputs.push(Output::Datagram(id, packet));
            }
        }
        idle.into_iter()
            .for_each(|(id, reason)| self.close(cx, merge, id, (CloseCode::Idle, reason.to_owned())));
    }
}

impl Client {
    /// The view follows what the game server reports, and stays where it was while there is no report.
    fn aim(&mut self, cx: &Context, merge: &mut Merge, players: &Players) -> Option<Eye> {
        let (before, view_m) = (self.eye, cx.setting.summary.view_m);
        let eye = players
            .get(self.follows)
            .map(|player| Eye { space: player.space, centre: player.position })
            .or(before)?;
        let changed_space = before.is_none_or(|before| before.space != eye.space);
        let jumped =
            changed_space || before.is_some_and(|before| before.centre.distance(eye.centre) > view_m / 2.0);
        self.eye = Some(eye);
        if jumped {
            self.link.begin_loading();
            merge.start_over(&mut self.lookout, cx.now);
        }
        merge.look(&mut self.lookout, cx.now, eye.space, eye.centre, view_m);
        if jumped || cx.now >= self.cull_players_at {
            self.cull_players_at = cx.after(CULL_PLAYERS_S);
            players.cull(
                cx,
                &mut merge.scene,
                self.lookout.viewer,
                (self.follows, eye),
                &mut self.players_in_view,
            );
        }
        if changed_space {
            merge.scene.sweep(self.lookout.viewer, cx.now);
        }
        Some(eye)
    }

    fn answer_ping(&mut self, cx: &mut Context, id: ConnectionId, client_us: u64) {
        let second = cx.now_us / 1_000_000;
        self.pongs = (second, if self.pongs.0 == second { self.pongs.1 + 1 } else { 1 });
        if self.pongs.1 > PONGS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        cx.tell(id, &ServerMessage::Pong { client_us, world_us: cx.now_us });
    }
}

fn rejection(error: WireError) -> Rejection {
    if error == WireError::Oversized { Rejection::Oversized } else { Rejection::Malformed }
}

fn welcome(cx: &Context, player: PlayerId, spectator: bool) -> Welcome {
    let summary = &cx.setting.summary;
    let mut welcome = Welcome::new(player, cx.setting.rate);
    (welcome.spectator, welcome.send_every, welcome.world_us) =
        (spectator, summary.send_every as u16, cx.now_us);
    (welcome.view_m, welcome.bounds) = (summary.view_m, cx.setting.bounds);
    [welcome.archetypes, welcome.actions, welcome.facts] =
        [&summary.archetypes, &summary.actions, &summary.facts].map(Vec::clone);
    welcome
}

fn for_game(input: &Input) -> game::Input {
    let [move_x, move_y] = input.movement.map(|axis| (f32::from(axis) / 127.0).max(-1.0));
    game::Input {
        move_x,
        move_y,
        buttons: input.buttons.into(),
        target: input.target.unwrap_or_default().0,
        payload: input.payload.clone(),
    }
}
