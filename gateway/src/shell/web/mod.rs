//! A gateway's HTTP routes: discovery, the WebSocket, and the web viewer with its API.

mod admin;
mod files;
mod guests;
mod origins;
mod reports;
mod world;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::{ConnectInfo, DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use throng_cluster::{Coordinators, Secret};
use throng_proto::coordinator::ReportGatewayRequest;
use throng_wire::VERSION;
use tokio::sync::{mpsc, oneshot, watch};

use self::guests::GuestRateLimit;
pub use self::origins::Origin;
use super::Event;
use super::websocket::Sockets;
use crate::catalog::Catalog;

/// Small, because a request's body holds only a name or an id.
const MAX_BODY_BYTES: usize = 1024;

/// What an HTTP address lets players and their browsers do.
#[derive(Clone)]
pub struct Access {
    /// Whether anyone may get a guest ticket and read the maps.
    pub guests: bool,
    /// The origins whose pages may connect, besides the web viewer at an IP address or `localhost`.
    pub origins: Vec<Origin>,
}

/// Who may make admin calls at the operators' HTTP address.
pub struct AdminAccess {
    /// A caller must send the admin key derived from one of these secrets.
    pub secrets: Vec<Secret>,
    /// Where to send requests to add or kill nodes. Set only in `throng dev`.
    pub dev_nodes: Option<mpsc::Sender<NodeRequest>>,
}

/// A request from the web viewer for `throng dev` to add or kill a node.
pub struct NodeRequest {
    pub change: NodeChange,
    /// Receives the node's name, or the reason for failure.
    pub reply: oneshot::Sender<Result<String, String>>,
}

pub enum NodeChange {
    Add,
    Kill(String),
}

/// The state that every HTTP handler shares.
pub struct WebState {
    pub access: Access,
    /// `None` at the players' HTTP address, which has no admin routes.
    pub admin: Option<AdminAccess>,
    pub secret: Secret,
    /// The SHA-256 of the QUIC certificate, in hex.
    pub pin: String,
    pub report: watch::Receiver<ReportGatewayRequest>,
    pub sockets: Sockets,
    pub inbox: mpsc::Sender<Event>,
    /// A coordinator client that uses the admin key.
    pub coordinators: Coordinators,
    pub catalog: watch::Receiver<Option<Arc<Catalog>>>,
    pub guest_rate_limit: Mutex<GuestRateLimit>,
}

type Shared = State<Arc<WebState>>;
type HttpError = (StatusCode, String);
type HttpResult = Result<Json<Value>, HttpError>;

fn http_error(status: StatusCode, reason: impl std::fmt::Display) -> HttpError {
    (status, format!("{reason}\n"))
}

fn not_ready() -> HttpError {
    http_error(StatusCode::SERVICE_UNAVAILABLE, "not ready: the gateway has yet to join the cluster")
}

impl WebState {
    pub fn routes(self) -> Router {
        let web = Arc::new(self);
        let mut viewer = files::routes()
            .route("/guest", post(guests::ticket))
            .route("/viewer/access", get(admin::access))
            .route("/viewer/world", get(world::world))
            .route("/viewer/maps/{index}", get(world::map))
            .route("/viewer/maps/{index}/overview", get(world::overview))
            .route("/viewer/maps/{index}/tiles/{column}/{row}", get(world::tile));
        if web.admin.is_some() {
            let guard = from_fn_with_state(web.clone(), admin::guard);
            viewer = viewer.nest("/admin", admin::routes().route_layer(guard));
        }
        // These routes skip the host check: they reveal nothing, and programs reach them by any host name.
        let clients = Router::new().route("/join", get(join)).route("/ws", get(socket));
        viewer
            .layer(from_fn_with_state(web.clone(), origins::check_host))
            .merge(clients)
            .layer(from_fn_with_state(web.clone(), origins::check_origin))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(web)
    }

    /// Whether the gateway has joined the cluster. From then on it always accepts logins, even while NATS is down
    /// and `/readyz` fails.
    fn has_joined(&self) -> bool {
        self.catalog.borrow().is_some()
    }

    fn require_joined(&self) -> Result<(), HttpError> {
        self.has_joined().then_some(()).ok_or_else(not_ready)
    }
}

/// Tells a client where to connect and which certificate to expect, and a backend how busy the gateway is.
async fn join(State(web): Shared) -> HttpResult {
    web.require_joined()?;
    let report = web.report.borrow();
    Ok(Json(json!({
        "version": VERSION,
        "udp": report.udp,
        "certificate_sha256": web.pin,
        "clients": report.clients,
        "load": (f64::from(report.load) * 100.0).round() / 100.0,
        "degradation_level": report.degradation_level,
    })))
}

async fn socket(
    State(web): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, HttpError> {
    web.require_joined().map(|()| web.sockets.accept(peer.ip(), request))
}
