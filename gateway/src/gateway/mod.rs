//! The gateway's core: owns every component, and runs them in order on each tick.

use std::sync::Arc;
use std::time::Duration;

use throng_proto::coordinator::WorldSummary;
use throng_proto::game;
use throng_spatial::{PlayerId, Tick, TickRate};
use throng_wire::{ServerMessage, TicketKey};
use tonic::Status;

use crate::catalog::Catalog;
use crate::client_directory::ClientDirectory;
use crate::clients::{Clients, Tickets};
use crate::commands::Commands;
use crate::death_acks::DeathAcks;
use crate::death_notifier::DeathNotifier;
use crate::degradation::{Degradation, TOP_LEVEL};
use crate::effects::{ConnectionId, Context, Effects, Output, Stats, StreamId};
use crate::events::{EventAcks, EventDedup};
use crate::frame_merger::FrameMerger;
use crate::game_servers::GameServers;
use crate::levels::get_map;
use crate::peers::Peers;
use crate::players::Players;
use crate::routing::RoutingTable;
use crate::scene::Scene;
use crate::subscriptions::Subscriptions;
use crate::workers::Workers;
use crate::world_info::WorldInfo;

/// The gateway's logic, without I/O. Callers pass in the time, in microseconds of world time.
///
/// Feed the gateway with the `handle_*` methods, and call [`Self::handle_timeout`] at [`Self::next_timeout_us`].
/// After each call, execute the outputs from [`Self::drain_outputs`].
///
/// Nodes simulate at the start of a tick. A quarter of the way through the tick, when their frames have arrived,
/// game servers get their responses. Half way through, when the game servers have replied, clients get their
/// packets and regions get the players' positions.
pub struct Gateway {
    world_info: WorldInfo,
    incarnation: u64,
    wall_lead_us: i64,
    effects: Effects,
    merger: FrameMerger,
    players: Players,
    client_directory: ClientDirectory,
    peers: Peers,
    subscriptions: Subscriptions,
    degradation: Degradation,
    workers: Workers,
    clients: Clients,
    game_servers: GameServers,
    commands: Commands,
    death_acks: DeathAcks,
    death_notifier: DeathNotifier,
    event_dedup: EventDedup,
    event_acks: EventAcks,
    game_servers_at: Tick,
    clients_at: Tick,
    send_at: Tick,
}

/// A [`Context`] that borrows only the fields it needs, leaving the rest free.
macro_rules! context {
    ($gateway:ident, $now_us:expr) => {
        &mut Context {
            world_info: &$gateway.world_info,
            gateway: $gateway.incarnation,
            now_us: $now_us,
            now: $gateway.world_info.rate.tick_at($now_us),
            wall_lead_us: $gateway.wall_lead_us,
            effects: &mut $gateway.effects,
        }
    };
}

// Declared after the macro, because these modules use it.
mod bus;
mod requests;
mod sharing;
#[cfg(test)]
mod tests;

impl Gateway {
    /// `incarnation` must differ from that of every other node and gateway, past or present.
    pub fn new(
        world: WorldSummary,
        origin_unix_us: u64,
        incarnation: u64,
        key: TicketKey,
        workers: Workers,
    ) -> anyhow::Result<Gateway> {
        let world_info = WorldInfo::new(world, origin_unix_us)?;
        Ok(Gateway {
            merger: FrameMerger::new(
                Scene::new(world_info.rate, world_info.summary.send_every),
                RoutingTable::new(world_info.catalog()),
                world_info.rate,
            ),
            world_info,
            incarnation,
            wall_lead_us: 0,
            effects: Effects::default(),
            players: Players::default(),
            client_directory: ClientDirectory::default(),
            peers: Peers::default(),
            subscriptions: Subscriptions::default(),
            degradation: Degradation::new(),
            workers,
            clients: Clients::new(key),
            game_servers: GameServers::default(),
            commands: Commands::default(),
            death_acks: DeathAcks::default(),
            death_notifier: DeathNotifier::default(),
            event_dedup: EventDedup::default(),
            event_acks: EventAcks::default(),
            game_servers_at: Tick(0),
            clients_at: Tick(0),
            send_at: Tick(0),
        })
    }

    /// Loads a pushed world, and sends clients the new name tables before any NPC can use the new names.
    pub fn handle_world(&mut self, now_us: u64, world: &WorldSummary, active: u64) -> anyhow::Result<()> {
        self.world_info.load_version(world, active)?;
        self.clients.send_to_all(context!(self, now_us), &ServerMessage::Names(self.world_info.names()));
        self.handle_active_world(now_us, active);
        Ok(())
    }

    /// Switches to a world version that [`Self::handle_world`] has already loaded.
    pub fn handle_active_world(&mut self, now_us: u64, version: u64) {
        let turn_rates = self.world_info.turn_rates();
        if let Some(removed_spaces) = self.world_info.activate(version) {
            if self.world_info.turn_rates() != turn_rates {
                self.clients
                    .send_to_all(context!(self, now_us), &ServerMessage::Names(self.world_info.names()));
            }
            self.merger.routing.set_regions(self.world_info.catalog());
            removed_spaces.into_iter().for_each(|space| self.remove_players_in(space));
            self.game_servers.resend_welcome(&self.world_info);
            self.clients.send_spaces(context!(self, now_us), |_| true);
        }
    }

    /// Wall time is `unix_us` at `now_us`. Tickets are checked against wall time, which runs on while world time stands
    /// still on a sleeping machine. Until the first call, wall time is taken to be the origin plus world time.
    pub fn handle_wall_time(&mut self, now_us: u64, unix_us: u64) {
        self.wall_lead_us =
            unix_us.wrapping_sub(self.world_info.origin_unix_us.saturating_add(now_us)) as i64;
    }

    pub(crate) fn tickets(&mut self) -> &mut Tickets {
        &mut self.clients.tickets
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        self.world_info.catalog()
    }

    /// Answers `GetMap`, for tests on virtual time. A server answers on another thread, because a level may take seconds.
    pub fn get_map(&self, request: &game::GetMapRequest) -> Result<game::GetMapResponse, Status> {
        get_map(self.catalog(), request)
    }

    /// The latest world version that the gateway has loaded.
    pub fn world_version(&self) -> u64 {
        self.world_info.summary.version
    }

    /// The world version whose maps the gateway serves.
    pub fn active_version(&self) -> u64 {
        self.catalog().version
    }

    pub fn client_count(&self) -> usize {
        self.clients.count()
    }

    /// Every client that the gateway hears of, in order of id.
    pub fn cluster_clients(&self) -> impl Iterator<Item = (PlayerId, &game::Joined)> {
        self.client_directory.members()
    }

    /// The player's connection, or `None` if the player's client is not on this gateway.
    pub fn connection_of(&self, player: PlayerId) -> Option<ConnectionId> {
        self.clients.connection_of_player(player)
    }

    pub fn game_server_count(&self) -> usize {
        self.game_servers.count()
    }

    /// Records how long the core's thread and the network's thread have been busy since the last call, which drives the
    /// degradation level.
    pub fn record_busy(&mut self, core: Duration, network: Duration) {
        self.degradation.record_busy(core, network);
    }

    /// The share of the time that the gateway is busy, from 0 to 1.
    pub fn load(&self) -> f32 {
        self.degradation.load()
    }

    pub fn degradation_level(&self) -> u8 {
        self.degradation.level()
    }

    pub fn refuses_logins(&self) -> bool {
        self.clients.refuses_logins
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
        self.clients.handle_stream(context!(self, now_us), &mut self.merger, connection, bytes);
    }

    pub fn handle_datagram(&mut self, now_us: u64, connection: ConnectionId, bytes: &[u8]) {
        self.clients.handle_datagram(context!(self, now_us), &mut self.merger, connection, bytes);
    }

    pub fn handle_disconnect(&mut self, now_us: u64, connection: ConnectionId) {
        let cx = context!(self, now_us);
        self.clients.handle_disconnect(cx, &mut self.merger, connection);
    }

    /// Closes every client, and tells game servers and other gateways that they have left.
    pub fn shut_down(&mut self, now_us: u64) {
        self.clients.close_all(context!(self, now_us), &mut self.merger);
        self.game_servers.stop_taking_npc_hits();
        self.tick_game_servers(now_us);
    }

    pub fn handle_game_closed(&mut self, now_us: u64, stream: StreamId) {
        let cx = context!(self, now_us);
        self.game_servers.close(cx, &mut self.merger, stream);
    }

    pub fn tick_rate(&self) -> TickRate {
        self.world_info.rate
    }

    pub fn next_timeout_us(&self) -> u64 {
        self.quarters_into(self.game_servers_at, 1).min(self.quarters_into(self.clients_at, 2))
    }

    fn quarters_into(&self, tick: Tick, quarters: u64) -> u64 {
        self.world_info.rate.start_us(tick) + self.world_info.rate.period_us() * quarters / 4
    }

    pub fn handle_timeout(&mut self, now_us: u64) {
        let next = self.world_info.rate.tick_at(now_us).after(1);
        if now_us >= self.quarters_into(self.game_servers_at, 1) {
            self.game_servers_at = next;
            self.tick_game_servers(now_us);
        }
        if now_us >= self.quarters_into(self.clients_at, 2) {
            self.clients_at = next;
            self.tick_clients(now_us);
        }
    }

    fn tick_game_servers(&mut self, now_us: u64) {
        self.share_clients(now_us);
        self.share_settled_deaths();
        let cx = context!(self, now_us);
        self.death_acks.handle_timeout(cx);
        self.death_acks.flush(cx, &self.merger.routing);
        self.peers.flush(cx);
        self.peers.expire(cx);
        self.client_directory.expire(cx.now);
        self.game_servers.send_to_all(&self.client_directory.take_events(), |response| &mut response.clients);
        self.merger.scene.expire(cx.now);
        for (source, outcome) in self.commands.handle_timeout(cx, &mut self.merger) {
            if let Some(server) = self.game_servers.by_source(source) {
                server.response.outcomes.push(outcome);
            }
        }
        self.commands.flush(cx, &self.merger);
        self.game_servers.respond(cx, &mut self.merger);
    }

    fn tick_clients(&mut self, now_us: u64) {
        let cx = context!(self, now_us);
        let (is_send_tick, every) = (cx.now >= self.send_at, u64::from(self.world_info.summary.send_every));
        if is_send_tick {
            self.send_at = Tick((cx.now.0 / every + 1) * every);
            self.degradation.sample(now_us);
            self.clients.refuses_logins = self.degradation.level() == TOP_LEVEL;
        }
        self.players.announce(cx, &mut self.merger.routing);
        self.game_servers.update_views(cx, &mut self.merger, &self.players);
        self.commands.area_queries.update_views(cx, &mut self.merger);
        let view_m = self.degradation.view_m(cx.world_info.summary.view_m);
        self.clients.update_views(cx, &mut self.merger, &self.players, view_m);
        self.merger.routing.send_presence(cx, &self.merger.scene.entities, self.players.factions());
        if self.game_servers.all().any(|server| !server.is_local) {
            self.subscriptions.want_everything(cx);
        }
        self.subscriptions.flush(cx, &mut self.merger.routing);
        if is_send_tick {
            self.clients.send_packets(cx, &mut self.merger.scene, &self.degradation, &self.workers);
        }
    }
}
