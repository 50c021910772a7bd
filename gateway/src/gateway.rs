use prost::Message;
use throng_proto::bus::commands::order::What;
use throng_proto::bus::{Deaths, Envelope, Frame, Requests, Shared, envelope::Body};
use throng_proto::coordinator::WorldSummary;
use throng_proto::game::{self, PlayRequest, error::Code, error::Item, outcome};
use throng_spatial::{NpcId, PlayerId, RegionId, Tick};
use throng_wire::{Death, EntityId, MAX_GAME_MESSAGE_BYTES, ServerMessage, TicketKey};
use tonic::Status;

use crate::atlas::Atlas;
use crate::clients::Clients;
use crate::commands::Commands;
use crate::effects::{ConnectionId, Context, Effects, Output, Stats, StreamId};
use crate::games::Games;
use crate::merge::Merge;
use crate::peers::Peers;
use crate::players::Players;
use crate::roster::Roster;
use crate::scene::Scene;
use crate::setting::Setting;

const MAX_BATCH_ITEMS: usize = 16_384;

/// All that a gateway decides. It is told the time, in microseconds of world time, and does no I/O.
///
/// Feed it with the `handle_*` methods and call [`Self::handle_timeout`] at [`Self::next_timeout_us`]. After any of
/// those, carry out [`Self::drain_outputs`].
///
/// Nodes tick as a tick begins. A quarter of the way through, with their frames in, game servers are told what
/// happened. Half way, with their answers in, clients get their packets and regions hear where players are.
pub struct Gateway {
    setting: Setting,
    incarnation: u64,
    effects: Effects,
    merge: Merge,
    players: Players,
    roster: Roster,
    peers: Peers,
    clients: Clients,
    games: Games,
    commands: Commands,
    games_at: Tick,
    clients_at: Tick,
    send_at: Tick,
}

/// A [`Context`] that borrows only the fields it needs, leaving the rest free.
macro_rules! context {
    ($gateway:ident, $now_us:expr) => {
        &mut Context {
            setting: &$gateway.setting,
            gateway: $gateway.incarnation,
            now_us: $now_us,
            now: $gateway.setting.rate.tick_at($now_us),
            effects: &mut $gateway.effects,
        }
    };
}

impl Gateway {
    /// `incarnation` must differ from that of every other node and gateway, past or present.
    pub fn new(
        world: WorldSummary,
        origin_unix_us: u64,
        incarnation: u64,
        key: TicketKey,
    ) -> anyhow::Result<Gateway> {
        let setting = Setting::new(world, origin_unix_us)?;
        Ok(Gateway {
            merge: Merge::new(Scene::new(setting.rate), Atlas::new(&setting)),
            setting,
            incarnation,
            effects: Effects::default(),
            players: Players::default(),
            roster: Roster::default(),
            peers: Peers::default(),
            clients: Clients::new(key),
            games: Games::default(),
            commands: Commands::default(),
            games_at: Tick(0),
            clients_at: Tick(0),
            send_at: Tick(0),
        })
    }

    /// Takes in a pushed world, and tells clients its new names before any NPC can use them.
    pub fn handle_world(&mut self, now_us: u64, world: &WorldSummary, active: u64) -> anyhow::Result<()> {
        self.setting.learn(world, active)?;
        let WorldSummary { archetypes, actions, facts, .. } = self.setting.summary.clone();
        self.clients.tell_all(context!(self, now_us), &ServerMessage::Names { archetypes, actions, facts });
        Ok(())
    }

    /// The latest world that it has.
    pub fn world_version(&self) -> u64 {
        self.setting.summary.version
    }

    pub fn client_count(&self) -> usize {
        self.clients.count()
    }

    /// Every client of the cluster, in order of id.
    pub fn roster(&self) -> impl Iterator<Item = (PlayerId, &game::Joined)> {
        self.roster.members()
    }

    /// `None` unless the player's client is on this gateway.
    pub fn connection_of(&self, player: PlayerId) -> Option<ConnectionId> {
        self.clients.connection_of_player(player)
    }

    pub fn game_count(&self) -> usize {
        self.games.count()
    }

    pub fn take_stats(&mut self) -> Stats {
        std::mem::take(&mut self.effects.stats)
    }

    pub fn drain_outputs(&mut self) -> impl Iterator<Item = Output> {
        self.effects.outputs.drain(..)
    }

    pub fn handle_connect(&mut self, now_us: u64, connection: ConnectionId) {
        self.clients.handle_connect(context!(self, now_us), connection);
    }

    pub fn handle_stream(&mut self, now_us: u64, connection: ConnectionId, bytes: &[u8]) {
        self.clients.handle_stream(context!(self, now_us), &mut self.merge, connection, bytes);
    }

    pub fn handle_datagram(&mut self, now_us: u64, connection: ConnectionId, bytes: &[u8]) {
        self.clients.handle_datagram(context!(self, now_us), &mut self.merge, connection, bytes);
    }

    pub fn handle_disconnect(&mut self, now_us: u64, connection: ConnectionId) {
        let cx = context!(self, now_us);
        self.clients.handle_disconnect(cx, &mut self.merge, connection);
    }

    /// Closes every client, and tells game servers and other gateways that they have left.
    pub fn shut_down(&mut self, now_us: u64) {
        self.clients.close_all(context!(self, now_us), &mut self.merge);
        self.tick_games(now_us);
    }

    pub fn handle_game_closed(&mut self, now_us: u64, stream: StreamId) {
        let cx = context!(self, now_us);
        self.games.close(cx, &mut self.merge, stream);
    }

    pub fn handle_game_request(&mut self, now_us: u64, stream: StreamId, request: PlayRequest) {
        if let Err(status) = self.apply_request(now_us, stream, request) {
            self.handle_game_closed(now_us, stream);
            self.effects.outputs.push(Output::CloseGame(stream, status));
        }
    }

    fn apply_request(&mut self, now_us: u64, stream: StreamId, request: PlayRequest) -> Result<(), Status> {
        let cx = context!(self, now_us);
        let PlayRequest {
            hello,
            players,
            removed_players,
            damage,
            messages,
            acknowledged_deaths,
            commands,
            ..
        } = request;
        let command_count = damage.len() + commands.len();
        if players.len() + removed_players.len() + command_count + messages.len() + acknowledged_deaths.len()
            > MAX_BATCH_ITEMS
        {
            return Err(Status::invalid_argument(format!(
                "a request may hold at most {MAX_BATCH_ITEMS} items"
            )));
        }
        match (hello, self.games.get(stream).is_some()) {
            (Some(hello), false) => self.games.open(cx, &mut self.merge, &mut self.roster, stream, &hello)?,
            (None, true) => {}
            _ => {
                return Err(Status::invalid_argument(
                    "the first request must have a Hello, and no other may",
                ));
            }
        }
        let game = self.games.get(stream).expect("it is open");
        let mut errors = Vec::new();
        let mut refuse = |item, (code, message): (Code, String)| {
            errors.push(game::Error { code: code.into(), message, item: Some(item) })
        };
        for mut player in players {
            player.hidden |= self.roster.is_spectator(PlayerId(player.id));
            match self.players.report(cx, &mut self.merge.scene, &player, Some(stream)) {
                Ok(()) => {
                    game.watch_player(&mut self.merge, PlayerId(player.id));
                    self.peers.news.players.push(player);
                }
                Err(fault) => refuse(Item::Player(player.id), fault),
            }
        }
        removed_players.iter().for_each(|&id| self.players.remove(PlayerId(id)));
        self.peers.news.removed_players.extend(removed_players);
        let damage = damage.into_iter().map(|damage| (damage.command, What::Damage(damage)));
        let commands = commands.into_iter().map(|command| (command.command, What::Command(command)));
        for (number, what) in damage.chain(commands) {
            self.commands
                .submit(cx, game.source, what)
                .unwrap_or_else(|fault| refuse(Item::Command(number), fault));
        }
        for message in messages {
            if message.payload.len() > MAX_GAME_MESSAGE_BYTES {
                refuse(
                    Item::Player(message.player),
                    (Code::Invalid, format!("a message may hold at most {MAX_GAME_MESSAGE_BYTES} bytes")),
                );
            } else {
                self.clients.deliver(cx, &message);
                self.peers.news.messages.push(message);
            }
        }
        // A game server that floods bad batches hears of one batch's worth in a tick.
        errors.truncate(MAX_BATCH_ITEMS - game.response.errors.len());
        game.response.errors.extend(errors);
        acknowledged_deaths.into_iter().for_each(|id| self.commands.acknowledge_death(id));
        self.commands.flush(cx, &self.merge);
        self.peers.flush(cx);
        Ok(())
    }

    /// Takes any message from the bus. One that it cannot read is ignored, as a later release may have sent it.
    pub fn handle_letter(&mut self, now_us: u64, payload: &[u8]) {
        let Envelope { sender, body } = Envelope::decode(payload).unwrap_or_default();
        match body {
            Some(Body::Frame(frame)) => self.handle_frame(now_us, sender, frame),
            Some(Body::Holdings(holdings)) => self.merge.atlas.handle_holdings(sender, &holdings),
            Some(Body::Deaths(deaths)) => self.handle_deaths(now_us, &deaths),
            Some(Body::Requests(requests)) => self.handle_requests(now_us, &requests),
            Some(Body::Shared(shared)) if sender != self.incarnation => self.handle_shared(now_us, &shared),
            Some(Body::Outcomes(outcomes)) => {
                for (source, outcome) in
                    outcomes.outcomes.into_iter().filter_map(|item| Some((item.source, item.outcome?)))
                {
                    if self.commands.settle((source, outcome.command)) {
                        self.games.add_outcome(source, outcome);
                    }
                }
            }
            _ => {}
        }
    }

    fn handle_frame(&mut self, now_us: u64, node: u64, frame: Frame) {
        let cx = context!(self, now_us);
        for frame in frame.regions {
            // Frames are repaired when lost, so clients learn of a death even if word of it went astray.
            let is_current = self.merge.handle_frame(cx, node, &frame, |cx, scene, state| {
                let death = Death::new(NpcId(state.id), state.life, None, Tick(state.action_tick));
                tell_of_death(cx, scene, &self.clients, death);
            });
            for attack in frame.attacks.into_iter().filter(|_| is_current) {
                let stream = self.players.get(PlayerId(attack.player)).and_then(|player| player.stream);
                if let Some(game) = stream.and_then(|stream| self.games.get(stream)) {
                    game.response.attacks.push(attack);
                }
            }
        }
    }

    fn handle_deaths(&mut self, now_us: u64, deaths: &Deaths) {
        let cx = context!(self, now_us);
        for death in &deaths.deaths {
            let ((npc, life), killer) =
                (death.key(), Some(PlayerId(death.killer)).filter(|killer| killer.0 != 0));
            tell_of_death(
                cx,
                &mut self.merge.scene,
                &self.clients,
                Death::new(NpcId(npc), life, killer, Tick(death.tick)),
            );
            self.commands.hear_death(cx, RegionId(deaths.region), death.key());
            self.games.add_death(death);
        }
    }

    fn handle_requests(&mut self, now_us: u64, news: &Requests) {
        let cx = context!(self, now_us);
        for life in news.requests.iter().filter_map(|request| request.npc).filter(|life| life.npc != 0) {
            self.commands.hear_request(cx, RegionId(news.region), life.npc);
        }
        self.games.add_requests(news);
    }

    fn handle_shared(&mut self, now_us: u64, shared: &Shared) {
        let cx = context!(self, now_us);
        self.peers.hear(cx);
        for client in &shared.clients {
            self.clients.handle_remote(cx, &mut self.merge, client);
            self.roster.apply(cx, client);
        }
        for player in &shared.players {
            // Its own gateway has checked it, and answered its game server.
            self.players.report(cx, &mut self.merge.scene, player, None).ok();
        }
        shared.removed_players.iter().for_each(|&id| self.players.remove(PlayerId(id)));
        shared.messages.iter().for_each(|message| self.clients.deliver(cx, message));
    }

    pub fn next_timeout_us(&self) -> u64 {
        self.quarters_into(self.games_at, 1).min(self.quarters_into(self.clients_at, 2))
    }

    fn quarters_into(&self, tick: Tick, quarters: u64) -> u64 {
        self.setting.rate.start_us(tick) + self.setting.rate.period_us() * quarters / 4
    }

    pub fn handle_timeout(&mut self, now_us: u64) {
        let next = self.setting.rate.tick_at(now_us).after(1);
        if now_us >= self.quarters_into(self.games_at, 1) {
            self.games_at = next;
            self.tick_games(now_us);
        }
        if now_us >= self.quarters_into(self.clients_at, 2) {
            self.clients_at = next;
            self.tick_clients(now_us);
        }
    }

    fn tick_games(&mut self, now_us: u64) {
        let cx = context!(self, now_us);
        self.clients.news.iter().for_each(|client| self.roster.apply(cx, client));
        self.peers.news.clients.append(&mut self.clients.news);
        self.peers.flush(cx);
        self.roster.expire(cx.now);
        self.games.add_client_events(&self.roster.take_events());
        for (source, command) in self.commands.handle_timeout(cx) {
            self.games.add_outcome(
                source,
                game::Outcome {
                    command,
                    result: outcome::Result::Expired.into(),
                    refusal: None,
                    ..Default::default()
                },
            );
        }
        self.commands.flush(cx, &self.merge);
        self.games.respond(cx, &mut self.merge);
    }

    fn tick_clients(&mut self, now_us: u64) {
        let cx = context!(self, now_us);
        let (is_send_tick, every) = (cx.now >= self.send_at, u64::from(self.setting.summary.send_every));
        if is_send_tick {
            self.send_at = Tick((cx.now.0 / every + 1) * every);
        }
        self.merge.scene.expire(cx.now);
        self.players.announce(cx, &mut self.merge.atlas);
        self.players.reindex();
        self.games.look(cx, &mut self.merge, &self.players);
        self.clients.tick(cx, &mut self.merge, &self.players, is_send_tick);
        self.merge.atlas.send_presence(cx);
    }
}

fn tell_of_death(cx: &mut Context, scene: &mut Scene, clients: &Clients, death: Death) {
    let Some(entity) = scene.find(EntityId::Npc(death.npc)) else { return };
    for connection in scene.mourn(entity, death.life).filter_map(|viewer| clients.connection_of(viewer)) {
        cx.tell(connection, &ServerMessage::Death(death));
    }
}
