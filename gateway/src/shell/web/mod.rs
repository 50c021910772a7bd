//! The gateway's HTTP address: discovery, the WebSocket, and the viewer with what it asks for.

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
use throng_cluster::{Coordinators, Readiness, Secret};
use tokio::sync::{mpsc, oneshot, watch};

use self::guests::Allowances;
pub use self::origins::Origin;
use super::Event;
use super::websocket::Sockets;
use crate::catalog::Catalog;

/// A request's body holds a name or an id.
const MAX_BODY_BYTES: usize = 1024;

/// What the HTTP address lets browsers do.
#[derive(Default)]
pub struct Access {
    /// Anyone may have a guest's ticket, and see the maps.
    pub guests: bool,
    /// Pages that may connect, besides the viewer at an IP address or `localhost`.
    pub origins: Vec<Origin>,
    /// Only in `throng dev`, where this machine's own viewer also needs no admin key.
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
    pub secret: Secret,
    pub readiness: Readiness,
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
    refusal(StatusCode::SERVICE_UNAVAILABLE, "not ready: see /readyz")
}

impl Web {
    pub fn routes(self) -> Router {
        let web = Arc::new(self);
        let viewer = files::routes()
            .route("/guest", post(guests::ticket))
            .route("/viewer/access", get(admin::access))
            .route("/viewer/world", get(world::world))
            .route("/viewer/maps/{index}", get(world::map))
            .nest("/admin", admin::routes().route_layer(from_fn_with_state(web.clone(), admin::guard)))
            .layer(from_fn_with_state(web.clone(), origins::check_host));
        // These give nothing away, and programs reach them by any name.
        let clients = Router::new().route("/join", get(join)).route("/ws", get(socket));
        viewer
            .merge(clients)
            .layer(from_fn_with_state(web.clone(), origins::check_origin))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(web)
    }

    fn require_ready(&self) -> Result<(), Refusal> {
        self.readiness.is_ready().then_some(()).ok_or_else(not_ready)
    }
}

/// Tells a client where to connect and which certificate to expect.
async fn join(State(web): Shared) -> Answer {
    web.require_ready().map(|()| Json(web.join.clone()))
}

async fn socket(
    State(web): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, Refusal> {
    web.require_ready().map(|()| web.sockets.accept(peer.ip(), request))
}
