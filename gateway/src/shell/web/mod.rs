//! A gateway's HTTP addresses: discovery, the WebSocket, and the viewer with what it asks for.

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
use serde_json::Value;
use throng_cluster::{Coordinators, Secret};
use tokio::sync::{mpsc, oneshot, watch};

use self::guests::Allowances;
pub use self::origins::Origin;
use super::Event;
use super::websocket::Sockets;
use crate::catalog::Catalog;

/// A request's body holds a name or an id.
const MAX_BODY_BYTES: usize = 1024;

/// What an HTTP address lets players and their browsers do.
#[derive(Clone)]
pub struct Access {
    /// Anyone may have a guest's ticket, and see the maps.
    pub guests: bool,
    /// Pages that may connect, besides the viewer at an IP address or `localhost`.
    pub origins: Vec<Origin>,
}

/// Who may make admin calls at the operators' HTTP address.
pub struct AdminAccess {
    /// A caller must send the admin key of one of these.
    pub secrets: Vec<Secret>,
    /// Only in `throng dev`.
    pub dev_nodes: Option<mpsc::Sender<NodeRequest>>,
}

/// What the viewer asks of `throng dev`.
pub struct NodeRequest {
    pub change: NodeChange,
    /// The node's name, or why not.
    pub answer: oneshot::Sender<Result<String, String>>,
}

pub enum NodeChange {
    Add,
    Kill(String),
}

/// What every handler shares.
pub struct Web {
    pub access: Access,
    /// `None` at the players' address.
    pub admin: Option<AdminAccess>,
    pub secret: Secret,
    pub join: Value,
    pub sockets: Sockets,
    pub inbox: mpsc::Sender<Event>,
    /// With the admin key.
    pub coordinators: Coordinators,
    pub catalog: watch::Receiver<Option<Arc<Catalog>>>,
    pub allowances: Mutex<Allowances>,
}

type Shared = State<Arc<Web>>;
type Refusal = (StatusCode, String);
type Answer = Result<Json<Value>, Refusal>;

fn refusal(status: StatusCode, reason: impl std::fmt::Display) -> Refusal {
    (status, format!("{reason}\n"))
}

fn not_ready() -> Refusal {
    refusal(StatusCode::SERVICE_UNAVAILABLE, "not ready: the gateway has yet to join the cluster")
}

impl Web {
    pub fn routes(self) -> Router {
        let web = Arc::new(self);
        let mut viewer = files::routes()
            .route("/guest", post(guests::ticket))
            .route("/viewer/access", get(admin::access))
            .route("/viewer/world", get(world::world))
            .route("/viewer/maps/{index}", get(world::map));
        if web.admin.is_some() {
            let guard = from_fn_with_state(web.clone(), admin::guard);
            viewer = viewer.nest("/admin", admin::routes().route_layer(guard));
        }
        // These give nothing away, and programs reach them by any name.
        let clients = Router::new().route("/join", get(join)).route("/ws", get(socket));
        viewer
            .layer(from_fn_with_state(web.clone(), origins::check_host))
            .merge(clients)
            .layer(from_fn_with_state(web.clone(), origins::check_origin))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(web)
    }

    /// Once the gateway has joined the cluster it takes logins for good, even while NATS is down and `/readyz` fails.
    fn has_joined(&self) -> bool {
        self.catalog.borrow().is_some()
    }

    fn require_joined(&self) -> Result<(), Refusal> {
        self.has_joined().then_some(()).ok_or_else(not_ready)
    }
}

/// Tells a client where to connect and which certificate to expect.
async fn join(State(web): Shared) -> Answer {
    web.require_joined().map(|()| Json(web.join.clone()))
}

async fn socket(
    State(web): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, Refusal> {
    web.require_joined().map(|()| web.sockets.accept(peer.ip(), request))
}
