//! Authorises gRPC calls. Only the headers are checked, so an unauthorised caller's message is never decoded.

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use metrics::Counter;
use tonic::Status;
use tonic::service::Routes;

use crate::{MetricFactory, Role, Secret};

/// Facts about the connection that a call arrived on.
#[derive(Clone, Copy)]
pub(super) struct ConnectionInfo {
    /// The server requires TLS and this connection is plain TCP. Its calls get an error that says so.
    pub lacks_tls: bool,
}

/// The roles that may make the call at `path`. Nobody may make a call that is not listed.
fn roles_for(path: &str) -> Option<&'static [Role]> {
    Some(match path.strip_prefix('/')?.split_once('/')? {
        ("throng.coordinator.v1.CoordinatorService", method) => match method {
            "GetTerm" => &[Role::Cluster, Role::Admin],
            "Join" | "Heartbeat" | "ReportGateway" | "GetWorld" => &[Role::Cluster],
            "Status" | "Drain" | "Push" | "PlanPush" | "Rollback" | "Explain" | "Inspect" => &[Role::Admin],
            _ => return None,
        },
        ("throng.game.v1.GameService", "Play" | "GetMap") => &[Role::Game],
        ("grpc.reflection.v1.ServerReflection" | "grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Role::Admin, Role::Game, Role::Cluster]
        }
        _ => return None,
    })
}

/// Wraps `routes` so that every call needs the key of a permitted role.
pub(super) fn guard(routes: Routes, secret: Secret) -> Routes {
    let help = "gRPC calls refused for want of the right key.";
    let refused = MetricFactory::default().counter("throng_grpc_unauthenticated_total", help);
    routes.into_axum_router().layer(from_fn_with_state((secret, refused), check)).into()
}

async fn check(State((secret, refused)): State<(Secret, Counter)>, request: Request, next: Next) -> Response {
    match authorize_call(&secret, &request) {
        Ok(()) => next.run(request).await,
        Err(status) => {
            refused.increment((status.code() == tonic::Code::Unauthenticated).into());
            status.into_http()
        }
    }
}

fn authorize_call(secret: &Secret, request: &Request) -> Result<(), Status> {
    let path = request.uri().path();
    if request.extensions().get::<ConnectionInfo>().is_none_or(|info| info.lacks_tls) {
        return Err(Status::unavailable("it takes only TLS; write its URL with https://"));
    } else if path.starts_with("/grpc.health.v1.Health/") {
        // Health checks need no key. Like /healthz they reveal only that the process runs, and orchestrators' probes
        // cannot send a key.
        return Ok(());
    }
    let roles = roles_for(path).ok_or_else(|| Status::unimplemented("this release has no such call"))?;
    let outcomes = roles.iter().map(|&role| secret.authorize(role, request.headers()));
    outcomes
        .reduce(|first, next| first.or_else(|refusal| next.map_err(|_| refusal)))
        .expect("no list is empty")
}
