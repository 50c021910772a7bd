//! Who may make which call. It is decided from a call's headers, so a stranger's message is never read.

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use metrics::Counter;
use tonic::Status;
use tonic::metadata::MetadataMap;
use tonic::service::Routes;

use crate::{Instruments, Role, Secret};

/// What is known of the connection that a call came on.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The server takes only TLS, and this is not. Such a connection is served just to be told so.
    pub lacks_tls: bool,
}

/// The roles of which a call needs one. A call that is not listed is closed to all.
fn roles_for(path: &str) -> Option<&'static [Role]> {
    Some(match path.strip_prefix('/')?.split_once('/')? {
        ("throng.coordinator.v1.CoordinatorService", method) => match method {
            "GetTerm" => &[Role::Cluster, Role::Admin],
            "Join" | "Heartbeat" | "ReportGateway" | "GetWorld" => &[Role::Cluster],
            "Status" | "Drain" | "Push" | "Rollback" | "Explain" | "Inspect" => &[Role::Admin],
            _ => return None,
        },
        ("throng.game.v1.GameService", "Play" | "GetMap") => &[Role::Game],
        ("grpc.reflection.v1.ServerReflection" | "grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Role::Admin, Role::Game, Role::Cluster]
        }
        _ => return None,
    })
}

/// `routes`, open only to those who bear the right key.
pub(super) fn guard(routes: Routes, secret: Secret) -> Routes {
    let help = "gRPC calls refused for want of the right key.";
    let refused = Instruments::default().counter("throng_grpc_unauthenticated_total", help);
    routes.into_axum_router().layer(from_fn_with_state((secret, refused), check)).into()
}

async fn check(State((secret, refused)): State<(Secret, Counter)>, request: Request, next: Next) -> Response {
    match admit(&secret, &request) {
        Ok(()) => next.run(request).await,
        Err(status) => {
            refused.increment((status.code() == tonic::Code::Unauthenticated).into());
            status.into_http()
        }
    }
}

fn admit(secret: &Secret, request: &Request) -> Result<(), Status> {
    let path = request.uri().path();
    if request.extensions().get::<Link>().is_none_or(|link| link.lacks_tls) {
        return Err(Status::unavailable("it takes only TLS; write its URL with https://"));
    } else if path.starts_with("/grpc.health.v1.Health/") {
        // Like /healthz, it tells only that the process runs, and orchestrators' probes cannot send a key.
        return Ok(());
    }
    let roles = roles_for(path).ok_or_else(|| Status::unimplemented("this release has no such call"))?;
    let metadata = MetadataMap::from_headers(request.headers().clone());
    let call = tonic::Request::from_parts(metadata, Default::default(), ());
    let outcomes = roles.iter().map(|&role| secret.authorize(role, &call));
    outcomes
        .reduce(|first, next| first.or_else(|refusal| next.map_err(|_| refusal)))
        .expect("no list is empty")
}
