//! The gateway's thread: feeds events to the core, ticks it on time, and passes its output to the network.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use throng_cluster::{BusPump, Readiness, WorldClock};
use throng_proto::coordinator::ReportGatewayRequest;
use throng_spatial::PlayerId;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::connections::{Connections, Datagram};
use super::metrics::GatewayMetrics;
use super::packet_capture::Captures;
use super::quic::Outbox;
use super::responses::ResponseSender;
use super::{Event, unix_us};
use crate::catalog::Catalog;
use crate::{Gateway, Output, StreamId};

/// More players would not fit in the web viewer's list.
const MAX_LISTED_PLAYERS: usize = 200;

/// The client statistics that the web viewer shows.
pub struct ClientStats {
    /// Bytes sent to clients since this gateway started.
    pub sent_bytes: u64,
    /// Some of the players whose clients the gateway hears of, with their names.
    pub players: Vec<(PlayerId, String)>,
}

pub struct Driver {
    pub gateway: Gateway,
    pub clock: WorldClock,
    pub pump: BusPump,
    /// A datagram does not wake this thread, because only a tick acts on input and acks.
    pub datagrams: mpsc::Receiver<Datagram>,
    pub connections: Arc<Connections>,
    pub quic_outbox: Arc<Outbox>,
    pub game_servers: HashMap<StreamId, ResponseSender>,
    pub report: watch::Sender<ReportGatewayRequest>,
    pub catalog: watch::Sender<Option<Arc<Catalog>>>,
    pub metrics: GatewayMetrics,
    pub readiness: Readiness,
    pub captures: Captures,
    pub sent_bytes: u64,
}

impl Driver {
    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<Event>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        loop {
            let until_timeout =
                Duration::from_micros(self.gateway.next_timeout_us().saturating_sub(self.clock.now_us()));
            let first = tokio::select! {
                Some(event) = events.recv() => Some(event),
                () = tokio::time::sleep(until_timeout) => None,
                () = stop.cancelled() => break,
            };
            let busy_from = Instant::now();
            first.into_iter().for_each(|event| self.handle(event));
            // Handle only the events that are already queued, so that neither ticks nor events can starve the
            // other.
            for _ in 0..events.len() {
                events.try_recv().into_iter().for_each(|event| self.handle(event));
            }
            self.handle_datagrams();
            // Recorded before the tick too, so that the tick's sample of the load has all the time that it spans.
            self.gateway.record_busy(busy_from.elapsed(), self.quic_outbox.take_busy());
            if self.clock.now_us() >= self.gateway.next_timeout_us() {
                self.tick();
            }
            self.quic_outbox.flush();
        }
        self.gateway.shut_down(self.clock.now_us());
        self.execute_outputs();
        self.game_servers
            .into_values()
            .for_each(|responses| responses.end(Status::unavailable("the gateway is stopping")));
        Ok(())
    }

    fn handle_datagrams(&mut self) {
        let (now, now_us) = (Instant::now(), self.clock.now_us());
        for _ in 0..self.datagrams.len() {
            let Ok(Datagram { id, bytes, arrived_at }) = self.datagrams.try_recv() else { break };
            let arrived_us = now_us.saturating_sub(now.duration_since(arrived_at).as_micros() as u64);
            self.gateway.handle_datagram(arrived_us, id, &bytes);
        }
    }

    fn handle(&mut self, event: Event) {
        if let Event::Disconnected(_) = event {
            // The client's last datagrams would otherwise count as rejected.
            self.handle_datagrams();
        }
        let (gateway, now_us) = (&mut self.gateway, self.clock.now_us());
        gateway.handle_wall_time(now_us, unix_us());
        match event {
            Event::BusMessage(payload) => gateway.handle_bus_message(now_us, payload),
            Event::World(world, active) => {
                gateway
                    .handle_world(now_us, &world, active)
                    .unwrap_or_else(|error| tracing::error!("a pushed world is refused: {error}"));
            }
            Event::ActiveWorld(version) => gateway.handle_active_world(now_us, version),
            Event::Connected(id) => gateway.handle_connect(now_us, id),
            Event::Stream(id, bytes) => gateway.handle_stream(now_us, id, &bytes),
            Event::Disconnected(id) => gateway.handle_disconnect(now_us, id),
            Event::ClientStats(reply_to) => drop(reply_to.send(self.client_stats())),
            Event::Capture(player, reply_to) => drop(reply_to.send(self.capture(player))),
            Event::UsedTickets(reply_to) => drop(reply_to.send(gateway.tickets().take_unrecorded())),
            Event::GameOpened(id, responses) => drop(self.game_servers.insert(id, responses)),
            Event::GameRequest(id, request) => {
                if let Some(responses) = self.game_servers.get_mut(&id) {
                    if let Some(hello) = &request.hello {
                        responses.name.clone_from(&hello.name);
                    }
                    gateway.handle_game_request(now_us, id, *request);
                }
            }
            Event::GameClosed(id) => {
                self.game_servers.remove(&id);
                gateway.handle_game_closed(now_us, id);
            }
        }
        self.execute_outputs();
    }

    fn client_stats(&self) -> ClientStats {
        let players =
            self.gateway.cluster_clients().filter(|(_, joined)| !joined.spectator).take(MAX_LISTED_PLAYERS);
        let players = players.map(|(player, joined)| (player, joined.name.clone())).collect();
        ClientStats { sent_bytes: self.sent_bytes, players }
    }

    fn capture(&mut self, player: PlayerId) -> Result<Vec<Bytes>, &'static str> {
        let connection = self.gateway.connection_of(player).ok_or("this client is not on this gateway")?;
        self.captures.read(connection).ok_or("too many clients are being watched")
    }

    fn tick(&mut self) {
        self.captures.expire();
        let (started, level_before) = (Instant::now(), self.gateway.degradation_level());
        self.catalog.send_replace(Some(Arc::clone(self.gateway.catalog())));
        self.gateway.handle_timeout(self.clock.now_us());
        self.execute_outputs();
        self.metrics.record(started.elapsed(), &mut self.gateway);
        self.gateway.record_busy(started.elapsed(), Duration::ZERO);
        self.quic_outbox.refuses_logins.store(self.gateway.refuses_logins(), Ordering::Relaxed);
        let (level, load) = (self.gateway.degradation_level(), self.gateway.load());
        if level != level_before {
            tracing::warn!(from = level_before, to = level, load, "degradation level changed");
        }
        self.report.send_modify(|report| {
            (report.load, report.degradation_level) = (load, level.into());
            report.clients = self.gateway.client_count() as u32;
            (report.world_version, report.active_version) =
                (self.gateway.world_version(), self.gateway.active_version());
        });
        if self.pump.is_connected() {
            self.readiness.ready();
        } else {
            self.readiness.waiting_for("NATS to come back");
        }
    }

    fn execute_outputs(&mut self) {
        let mut too_slow = Vec::new();
        for output in self.gateway.drain_outputs() {
            match output {
                Output::Send(message) => self.pump.send(message),
                Output::Datagram(id, bytes) => {
                    self.sent_bytes += bytes.len() as u64;
                    self.captures.copy(id, &bytes);
                    self.connections.send_datagram(id, bytes);
                }
                Output::Stream(id, bytes) => {
                    self.sent_bytes += bytes.len() as u64;
                    self.connections.send_stream(id, bytes);
                }
                Output::Close(id, code, reason) => self.connections.close(id, code, &reason),
                Output::Game(id, response) => {
                    if self.game_servers.get(&id).is_some_and(|responses| !responses.send(*response)) {
                        too_slow.extend(self.game_servers.remove_entry(&id));
                    }
                }
                Output::CloseGame(id, status) => self
                    .game_servers
                    .remove(&id)
                    .into_iter()
                    .for_each(|responses| responses.end(status.clone())),
            }
        }
        for (id, responses) in too_slow {
            if !responses.is_closed() {
                tracing::warn!(name = responses.name, "cut off a game server that does not read its stream");
            }
            responses.end(Status::resource_exhausted("the game server does not read its stream fast enough"));
            self.gateway.handle_game_closed(self.clock.now_us(), id);
        }
    }
}

#[cfg(test)]
mod tests {
    use throng_cluster::Backend;
    use throng_proto::coordinator::{RegionShape, WorldSummary};
    use throng_wire::{ClientMessage, Ticket, TicketKey, VERSION};

    use super::*;
    use crate::ConnectionId;
    use crate::shell::connections::Acceptor;
    use crate::shell::quic::Listener;

    const SLEEP_S: u64 = 15 * 60;

    /// A gateway whose cluster began 15 minutes ago, on a machine that has slept ever since.
    fn driver_after_sleep(key: TicketKey) -> Driver {
        let world = WorldSummary {
            tick_hz: 10,
            send_every: 1,
            view_m: 50.0,
            regions: vec![RegionShape { max_x: 100.0, max_y: 100.0, ..Default::default() }],
            maps: vec![Default::default()],
            ..Default::default()
        };
        let metrics = GatewayMetrics::register();
        Driver {
            gateway: Gateway::new(world, unix_us() - SLEEP_S * 1_000_000, 1, key, Default::default())
                .unwrap(),
            clock: WorldClock::starting_at(0),
            pump: BusPump::start(Backend::in_memory().bus, BusPump::dropped_counter()),
            connections: Acceptor::new(mpsc::channel(1).0, mpsc::channel(1).0, &metrics).connections,
            datagrams: mpsc::channel(1).1,
            quic_outbox: Listener::bind(([127, 0, 0, 1], 0).into()).unwrap().outbox,
            game_servers: HashMap::new(),
            report: watch::Sender::default(),
            catalog: watch::Sender::default(),
            metrics,
            readiness: Readiness::default(),
            captures: Captures::default(),
            sent_bytes: 0,
        }
    }

    #[tokio::test]
    async fn after_the_machine_sleeps_a_fresh_ticket_works_and_one_from_before_has_expired() {
        let (key, now_s) = (TicketKey::new("key"), unix_us() / 1_000_000);
        let mut driver = driver_after_sleep(key.clone());
        let admitted = [(1, now_s), (2, now_s - SLEEP_S)].map(|(id, signed_at_s)| {
            let ticket = key.sign(&Ticket::new(PlayerId(id), "", signed_at_s + 300));
            let login = ClientMessage::Login { version: VERSION, ticket }.encode();
            driver.handle(Event::Connected(ConnectionId(id)));
            driver.handle(Event::Stream(ConnectionId(id), login.into()));
            driver.gateway.connection_of(PlayerId(id)).is_some()
        });
        assert_eq!(admitted, [true, false]);
    }
}
