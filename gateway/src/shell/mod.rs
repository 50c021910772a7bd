//! Connects a [`Gateway`] to QUIC, HTTP, gRPC, the bus and the clock.

mod connections;
mod driver;
mod grpc;
mod metrics;
mod quic;
mod responses;
mod spent;
mod taps;
mod turns;
mod web;
mod websocket;
mod window;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use anyhow::bail;
use bytes::Bytes;
use throng_cluster::{
    Backend, CoordinatorClient, Coordinators, Ferry, Membership, Readiness, Role, Secret, Trust,
    fetch_worlds, is_refusal, on_own_thread,
};
use throng_proto::Address;
use throng_proto::coordinator::{ReportGatewayRequest, WorldSummary};
use throng_proto::game::PlayRequest;
use throng_proto::game::game_service_server::GameServiceServer;
use throng_spatial::PlayerId;
use throng_wire::{TicketKey, VERSION};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use self::connections::Entrance;
use self::driver::{Census, Driver};
use self::grpc::GameApi;
use self::metrics::GatewayMetrics;
use self::quic::Listener;
use self::responses::Responses;
use self::web::Web;
pub use self::web::{Access, AdminAccess, NodeChange, NodeRequest, Origin};
use self::websocket::Sockets;
use crate::catalog::Catalog;
use crate::clients::TicketMark;
use crate::{ConnectionId, Gateway, StreamId};

/// Several ticks of input from a full gateway.
const INBOX_EVENTS: usize = 65_536;
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Config {
    /// With commas between them, if there are standbys.
    pub coordinator_url: String,
    pub trust: Trust,
    pub udp: SocketAddr,
    /// The `host:port` that clients are told to use, if not the bound address.
    pub advertise: Option<String>,
    pub secret: Secret,
    pub readiness: Readiness,
}

enum Event {
    Letter(Bytes),
    /// With the version that is active.
    World(Box<WorldSummary>, u64),
    ActiveWorld(u64),
    Connected(ConnectionId),
    Stream(ConnectionId, Bytes),
    Datagram(ConnectionId, Bytes),
    Disconnected(ConnectionId),
    Census(oneshot::Sender<Census>),
    /// Asks for the latest packets of a player's client.
    Tap(PlayerId, oneshot::Sender<Result<Vec<Bytes>, &'static str>>),
    /// Asks for the tickets that have been used here since it last asked.
    SpentTickets(oneshot::Sender<Vec<TicketMark>>),
    GameOpened(StreamId, Responses),
    GameRequest(StreamId, Box<PlayRequest>),
    GameClosed(StreamId),
}

/// A gateway with its UDP socket bound. Serve its routes from the start: they answer "unavailable" until
/// [`Self::run`] has joined the cluster.
pub struct Server {
    config: Config,
    listener: Listener,
    metrics: GatewayMetrics,
    entrance: Entrance,
    sockets: Sockets,
    inbox: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
    catalog: watch::Sender<Option<Arc<Catalog>>>,
}

impl Server {
    pub fn bind(config: Config) -> anyhow::Result<Server> {
        let (inbox, events) = mpsc::channel(INBOX_EVENTS);
        let metrics = GatewayMetrics::register();
        let entrance = Entrance::new(inbox.clone(), &metrics);
        Ok(Server {
            listener: Listener::bind(config.udp)?,
            config,
            metrics,
            sockets: Sockets::new(entrance.clone()),
            entrance,
            inbox,
            events,
            catalog: watch::Sender::default(),
        })
    }

    pub fn udp_address(&self) -> SocketAddr {
        self.listener.address
    }

    /// `routes` with the game API added.
    pub fn grpc_routes(&self, routes: Routes) -> Routes {
        let api = GameApi::new(self.config.readiness.clone(), self.inbox.clone(), self.catalog.subscribe());
        routes.add_service(GameServiceServer::new(api))
    }

    /// `/join`, the WebSocket and the viewer. The admin calls exist only with `admin`.
    pub fn http_routes(&self, access: Access, admin: Option<AdminAccess>) -> anyhow::Result<axum::Router> {
        let Config { coordinator_url, trust, advertise, secret, .. } = &self.config;
        let udp = advertise.clone().unwrap_or_else(|| self.listener.address.to_string());
        let web = Web {
            access,
            admin,
            secret: secret.clone(),
            join: serde_json::json!({ "version": VERSION, "udp": udp, "certificate_sha256": self.listener.pin }),
            sockets: self.sockets.clone(),
            inbox: self.inbox.clone(),
            coordinators: Coordinators::new(coordinator_url, trust, secret, Role::Admin)?,
            catalog: self.catalog.subscribe(),
            allowances: Mutex::default(),
        };
        Ok(web.routes())
    }

    pub async fn run(
        self,
        backend: impl Future<Output = anyhow::Result<Backend>>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let Server {
            config: Config { coordinator_url, trust, secret, readiness, .. },
            listener,
            metrics,
            entrance,
            sockets,
            inbox,
            events,
            catalog,
        } = self;
        let dropped = Ferry::dropped_counter();
        let coordinators = Coordinators::new(&coordinator_url, &trust, &secret, Role::Cluster)?;
        let start_up = async {
            let backend = backend.await?;
            let membership = Membership::join(coordinators, &secret, &*backend.store, &readiness).await?;
            let spent =
                spent::recall(&*backend.store, spent::current_page(membership.origin_unix_us), &readiness)
                    .await;
            anyhow::Ok((backend, membership, spent))
        };
        let Some(started) = stop.run_until_cancelled(start_up).await else { return Ok(()) };
        let (backend, membership, spent) = started?;
        let Membership { incarnation, origin_unix_us, .. } = membership;
        let key = TicketKey::new(&secret.key(Role::Ticket));
        let mut gateway = Gateway::new(membership.summary.clone(), origin_unix_us, incarnation, key)?;
        let clock = membership.clock.clone();
        gateway.tickets().recall(spent, unix_us() / 1_000_000);
        tracing::info!(world = membership.summary.name, "joined the cluster");

        let ferry = Ferry::start(backend.bus, dropped);
        for address in [Address::Gateway(incarnation), Address::AllGateways] {
            tokio::spawn(ferry.clone().deliver(address, inbox.clone(), Event::Letter));
        }
        let world_version = gateway.world_version();
        let (report, reports) =
            watch::channel(ReportGatewayRequest { incarnation, origin_unix_us, clients: 0, world_version });
        let driver = Driver {
            gateway,
            clock,
            ferry,
            connections: Arc::clone(&entrance.connections),
            games: Default::default(),
            report,
            catalog,
            metrics,
            readiness,
            taps: Default::default(),
            sent_bytes: 0,
        };
        let result = tokio::select! {
            result = on_own_thread("gateway", driver.run(events, stop)) => result,
            result = keep_reporting(membership, reports, inbox.clone()) => result,
            () = spent::keep_recording(&*backend.store, origin_unix_us, &inbox) => Ok(()),
            () = listener.accept(entrance) => Ok(()),
        };
        tokio::join!(listener.close(), sockets.close());
        result
    }
}

/// Wall time, in which tickets are dated. Unlike world time, it runs on while the machine sleeps.
fn unix_us() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing that holds it can panic")
}

/// Keeps the clock true, the coordinator's count of clients current, and pushed worlds coming. The gateway works on
/// without any of them.
async fn keep_reporting(
    membership: Membership,
    reports: watch::Receiver<ReportGatewayRequest>,
    inbox: mpsc::Sender<Event>,
) -> anyhow::Result<()> {
    let Membership { coordinators, clock, summary, .. } = membership;
    let (mut worlds, clock, inbox) = (vec![summary.version], &clock, &inbox);
    loop {
        let (report, mut known) = (*reports.borrow(), worlds.clone());
        // The leader may change at any moment, so a world counts as known only once it is passed on.
        let exchange = |mut leader: CoordinatorClient| async move {
            let answer = leader.report_gateway(report).await?.into_inner();
            clock.observe(answer.world_us);
            let wanted = answer.world.unwrap_or_default();
            for (_, world) in fetch_worlds(&mut leader, wanted, &mut known).await {
                inbox.send(Event::World(Box::new(world), wanted.active)).await.ok();
            }
            inbox.send(Event::ActiveWorld(wanted.active)).await.ok();
            Ok(known)
        };
        match coordinators.ask(exchange).await {
            Ok(known) => worlds = known,
            Err(status) if is_refusal(&status) => bail!("{}", status.message()),
            Err(status) => tracing::debug!("cannot report to {}", status.message()),
        }
        tokio::time::sleep(REPORT_INTERVAL).await;
    }
}
