use std::sync::Arc;

use throng_proto::coordinator::WorldSummary;
use throng_proto::game;
use throng_spatial::{PlayerId, Tick};
use throng_wire::{ServerMessage, TicketKey};

use crate::atlas::Atlas;
use crate::catalog::Catalog;
use crate::clients::{Clients, Tickets};
use crate::commands::Commands;
use crate::deaths::Deaths;
use crate::effects::{ConnectionId, Context, Effects, Output, Stats, StreamId};
use crate::events::Echoes;
use crate::games::Games;
use crate::merge::Merge;
use crate::obituaries::Obituaries;
use crate::peers::Peers;
use crate::players::Players;
use crate::roster::Roster;
use crate::scene::Scene;
use crate::setting::Setting;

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
    wall_lead_us: i64,
    effects: Effects,
    merge: Merge,
    players: Players,
    roster: Roster,
    peers: Peers,
    clients: Clients,
    games: Games,
    commands: Commands,
    deaths: Deaths,
    obituaries: Obituaries,
    echoes: Echoes,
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
            wall_lead_us: $gateway.wall_lead_us,
            effects: &mut $gateway.effects,
        }
    };
}

// After the macro, which they use.
mod letters;
mod requests;
#[cfg(test)]
mod tests;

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
            merge: Merge::new(
                Scene::new(setting.rate, setting.summary.send_every),
                Atlas::new(&setting),
                setting.rate,
            ),
            setting,
            incarnation,
            wall_lead_us: 0,
            effects: Effects::default(),
            players: Players::default(),
            roster: Roster::default(),
            peers: Peers::default(),
            clients: Clients::new(key),
            games: Games::default(),
            commands: Commands::default(),
            deaths: Deaths::default(),
            obituaries: Obituaries::default(),
            echoes: Echoes::default(),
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
        self.handle_active_world(now_us, active);
        Ok(())
    }

    /// A world that it has taken in is now the live one.
    pub fn handle_active_world(&mut self, now_us: u64, version: u64) {
        if self.setting.activate(version) {
            self.games.welcome_again(&self.setting);
            self.clients.tell_of_spaces(context!(self, now_us), |_| true);
        }
    }

    /// Wall time is `unix_us` at `now_us`. Tickets are checked against wall time, which runs on while world time stands
    /// still on a sleeping machine. Until the first call, wall time is taken to be the origin plus world time.
    pub fn handle_wall_time(&mut self, now_us: u64, unix_us: u64) {
        self.wall_lead_us = unix_us.wrapping_sub(self.setting.origin_unix_us.saturating_add(now_us)) as i64;
    }

    pub(crate) fn tickets(&mut self) -> &mut Tickets {
        &mut self.clients.tickets
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        self.setting.catalog()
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
        self.deaths.handle_timeout(cx);
        self.deaths.flush(cx, &self.merge.atlas);
        self.peers.news.settled_deaths.append(&mut self.deaths.news);
        self.peers.flush(cx);
        self.roster.expire(cx.now);
        self.games.tell_all(&self.roster.take_events(), |response| &mut response.clients);
        self.merge.scene.expire(cx.now);
        for (source, outcome) in self.commands.handle_timeout(cx, &mut self.merge) {
            if let Some(game) = self.games.named(source) {
                game.response.outcomes.push(outcome);
            }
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
        self.players.announce(cx, &mut self.merge.atlas);
        self.games.look(cx, &mut self.merge, &self.players);
        self.commands.reads.look(cx, &mut self.merge);
        self.clients.tick(cx, &mut self.merge, &self.players, is_send_tick);
        self.merge.atlas.send_presence(cx, &self.merge.scene, self.players.factions());
    }
}
