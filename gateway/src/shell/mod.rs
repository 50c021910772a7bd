//! Connects a [`Gateway`] to QUIC, HTTP, gRPC, the bus and the clock.

mod connections;
mod driver;
mod grpc;
mod metrics;
mod packet_capture;
mod quic;
mod responses;
mod send_window;
mod used_tickets;
mod web;
mod websocket;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{anyhow, bail};
use bytes::Bytes;
use throng_cluster::{
    Backend, BusPump, ClusterIdentity, CoordinatorClient, Coordinators, Membership, Readiness, Role, Secret,
    Trust, fetch_worlds, is_refusal, on_own_thread,
};
use throng_proto::Address;
use throng_proto::coordinator::{ReportGatewayRequest, WorldSummary};
use throng_proto::game::PlayRequest;
use throng_proto::game::game_service_server::GameServiceServer;
use throng_spatial::PlayerId;
use throng_wire::TicketKey;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use self::connections::{Acceptor, Datagram};
use self::driver::{ClientStats, Driver};
use self::grpc::GameApi;
use self::metrics::GatewayMetrics;
use self::quic::Listener;
use self::responses::ResponseSender;
use self::web::WebState;
pub use self::web::{Access, AdminAccess, NodeChange, NodeRequest, Origin};
use self::websocket::Sockets;
use crate::catalog::Catalog;
use crate::clients::TicketHash;
use crate::{ConnectionId, Gateway, StreamId, Workers};

/// Enough for several ticks of input from a full gateway.
const INBOX_EVENTS: usize = 65_536;
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Config {
    /// The coordinator's URL, or several URLs separated by commas if there are standbys.
    pub coordinator_url: String,
    pub trust: Trust,
    pub udp: SocketAddr,
    /// The `host:port` that clients are told to use, if not the bound address.
    pub advertise: Option<String>,
    /// How many workers build, encrypt and send packets. 0 for one on each core.
    pub threads: usize,
    pub secret: Secret,
    pub readiness: Readiness,
}

enum Event {
    BusMessage(Bytes),
    /// A pushed world, and the version that is currently active.
    World(Box<WorldSummary>, u64),
    ActiveWorld(u64),
    Connected(ConnectionId),
    Stream(ConnectionId, Bytes),
    Disconnected(ConnectionId),
    ClientStats(oneshot::Sender<ClientStats>),
    /// Asks for the latest packets sent to a player's client.
    Capture(PlayerId, oneshot::Sender<Result<Vec<Bytes>, &'static str>>),
    /// Asks for the tickets that have been used on this gateway since the last request.
    UsedTickets(oneshot::Sender<Vec<TicketHash>>),
    GameOpened(StreamId, ResponseSender),
    GameRequest(StreamId, Box<PlayRequest>),
    GameClosed(StreamId),
}

/// A gateway with its UDP socket bound. Its routes can be served at once: they answer "unavailable" until
/// [`Self::run`] has joined the cluster.
pub struct Server {
    config: Config,
    listener: Listener,
    metrics: GatewayMetrics,
    acceptor: Acceptor,
    sockets: Sockets,
    inbox: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
    datagrams: mpsc::Receiver<Datagram>,
    catalog: watch::Sender<Option<Arc<Catalog>>>,
    /// The gateway's address and load, for the coordinator and for `/join`.
    report: watch::Sender<ReportGatewayRequest>,
}

impl Server {
    pub fn bind(config: Config) -> anyhow::Result<Server> {
        let (inbox, events) = mpsc::channel(INBOX_EVENTS);
        let metrics = GatewayMetrics::register();
        let (datagram_sender, datagrams) = mpsc::channel(INBOX_EVENTS);
        let acceptor = Acceptor::new(inbox.clone(), datagram_sender, &metrics);
        let listener = Listener::bind(config.udp)?;
        let udp = config.advertise.clone().unwrap_or_else(|| listener.address.to_string());
        Ok(Server {
            report: watch::Sender::new(ReportGatewayRequest { udp, ..Default::default() }),
            listener,
            config,
            metrics,
            sockets: Sockets::new(acceptor.clone()),
            acceptor,
            inbox,
            events,
            datagrams,
            catalog: watch::Sender::default(),
        })
    }

    pub fn udp_address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Adds the game API to `routes`.
    pub fn grpc_routes(&self, routes: Routes) -> Routes {
        let api = GameApi::new(self.config.readiness.clone(), self.inbox.clone(), self.catalog.subscribe());
        routes.add_service(GameServiceServer::new(api))
    }

    /// The routes for `/join`, the WebSocket and the web viewer. The admin routes exist only if `admin` is given.
    pub fn http_routes(&self, access: Access, admin: Option<AdminAccess>) -> anyhow::Result<axum::Router> {
        let Config { coordinator_url, trust, secret, .. } = &self.config;
        let web = WebState {
            access,
            admin,
            secret: secret.clone(),
            pin: self.listener.pin.clone(),
            report: self.report.subscribe(),
            sockets: self.sockets.clone(),
            inbox: self.inbox.clone(),
            coordinators: Coordinators::new(coordinator_url, trust, secret, Role::Admin)?,
            catalog: self.catalog.subscribe(),
            guest_rate_limit: Mutex::default(),
        };
        Ok(web.routes())
    }

    pub async fn run(
        self,
        backend: impl Future<Output = anyhow::Result<Backend>>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let Server {
            config: Config { coordinator_url, trust, threads, secret, readiness, .. },
            listener,
            metrics,
            acceptor,
            sockets,
            inbox,
            events,
            datagrams,
            catalog,
            report,
        } = self;
        let dropped = BusPump::dropped_counter();
        let coordinators = Coordinators::new(&coordinator_url, &trust, &secret, Role::Cluster)?;
        let start_up = async {
            let backend = backend.await?;
            let membership =
                Membership::join(coordinators, &secret, &*backend.store, &readiness, true).await?;
            let used = used_tickets::load_used(
                &*backend.store,
                used_tickets::current_page(membership.origin_unix_us),
                &readiness,
            )
            .await;
            anyhow::Ok((backend, membership, used))
        };
        let Some(started) = stop.run_until_cancelled(start_up).await else { return Ok(()) };
        let (backend, membership, used) = started?;
        let Membership { incarnation, origin_unix_us, .. } = membership;
        let identity =
            ClusterIdentity { origin_unix_us: Some(origin_unix_us), ..ClusterIdentity::new(&secret) };
        let key = TicketKey::new(&secret.key(Role::Ticket));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|n| format!("clients-{n}"))
            .build()?;
        let workers = Workers((pool.current_num_threads() > 1).then(|| Arc::new(pool)));
        let mut gateway =
            Gateway::new(membership.summary.clone(), origin_unix_us, incarnation, key, workers.clone())?;
        let clock = membership.clock.clone();
        gateway.tickets().load_used(used, unix_us() / 1_000_000);
        tracing::info!(world = membership.summary.name, "joined the cluster");

        let pump = BusPump::start(backend.bus, dropped);
        for address in [Address::Gateway(incarnation), Address::AllGateways] {
            tokio::spawn(pump.clone().deliver(address, inbox.clone(), Event::BusMessage));
        }
        let world_version = gateway.world_version();
        report.send_modify(|report| {
            (report.incarnation, report.origin_unix_us) = (incarnation, origin_unix_us);
            (report.world_version, report.active_version) = (world_version, world_version);
        });
        let reports = report.subscribe();
        let rate = gateway.tick_rate();
        let driver = Driver {
            gateway,
            clock: clock.clone(),
            pump,
            datagrams,
            connections: Arc::clone(&acceptor.connections),
            quic_outbox: Arc::clone(&listener.outbox),
            game_servers: Default::default(),
            report,
            catalog,
            metrics,
            readiness,
            captures: Default::default(),
            sent_bytes: 0,
        };
        let mut network = listener.start(acceptor, workers, clock, rate)?;
        let result = tokio::select! {
            result = on_own_thread("gateway", driver.run(events, stop)) => result,
            result = keep_reporting(membership, reports, inbox.clone()) => result,
            () = used_tickets::keep_recording(&*backend.store, origin_unix_us, &inbox) => Ok(()),
            error = identity.watch_store(&*backend.store) => Err(error),
            () = network.ended() => Err(anyhow!("the network thread panicked")),
        };
        tokio::join!(network.close(), sockets.close());
        result
    }
}

/// Wall time, against which tickets expire. Unlike world time, wall time advances while the machine sleeps.
fn unix_us() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

/// Reports to the coordinator in a loop, which synchronises the clock, tells the coordinator the gateway's load,
/// and fetches pushed worlds. The gateway keeps working while the coordinator is unreachable.
async fn keep_reporting(
    membership: Membership,
    reports: watch::Receiver<ReportGatewayRequest>,
    inbox: mpsc::Sender<Event>,
) -> anyhow::Result<()> {
    let Membership { coordinators, clock, summary, .. } = membership;
    let (mut worlds, clock, inbox) = (vec![summary.version], &clock, &inbox);
    loop {
        let (report, mut known) = (&reports.borrow().clone(), worlds.clone());
        // The leader may change at any moment, so a world counts as known only once it is in the gateway's inbox.
        let exchange = |mut leader: CoordinatorClient| async move {
            let answer = leader.report_gateway(report.clone()).await?.into_inner();
            clock.observe(answer.world_us);
            let wanted = answer.world.unwrap_or_default();
            for world in fetch_worlds(&mut leader, wanted, &mut known).await {
                inbox.send(Event::World(Box::new(world), wanted.active)).await.ok();
            }
            inbox.send(Event::ActiveWorld(wanted.active)).await.ok();
            Ok(known)
        };
        match coordinators.call_leader(exchange).await {
            Ok(known) => worlds = known,
            Err(status) if is_refusal(&status) => bail!("{}", status.message()),
            Err(status) => tracing::debug!("cannot report to {}", status.message()),
        }
        tokio::time::sleep(REPORT_INTERVAL).await;
    }
}
