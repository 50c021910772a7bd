//! The admin routes behind the web viewer's overlays and buttons, and their authorisation.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use throng_cluster::Role;
use throng_proto::coordinator::{ExplainRequest, InspectRequest, StatusRequest};
use throng_spatial::PlayerId;
use throng_wire::Ticket;
use tokio::sync::{mpsc, oneshot};

use super::{HttpError, HttpResult, NodeChange, NodeRequest, Shared, WebState, http_error, reports};
use crate::shell::Event;

pub fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/status", get(status))
        .route("/regions/{region}/cells", get(cells))
        .route("/npcs/{npc}", get(explain))
        .route("/clients/{player}/packets", get(packets))
        .route("/clients/{player}/follow", post(follow))
        .route("/nodes", post(async |State(web): Shared| web.change_nodes(NodeChange::Add).await))
        .route(
            "/nodes/{name}",
            delete(async |State(web): Shared, Path(name)| web.change_nodes(NodeChange::Kill(name)).await),
        )
}

impl WebState {
    /// Whether the request carries an admin key. Nothing else is trusted, because behind a proxy a stranger's
    /// address and headers can match the operator's.
    fn is_admin(&self, headers: &HeaderMap) -> bool {
        let mut secrets = self.admin.iter().flat_map(|admin| &admin.secrets);
        secrets.any(|secret| secret.authorize(Role::Admin, headers).is_ok())
    }

    fn dev_nodes(&self) -> Option<&mpsc::Sender<NodeRequest>> {
        self.admin.as_ref()?.dev_nodes.as_ref()
    }

    pub(super) fn require_guests_or_admin(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        if self.access.guests || self.is_admin(headers) {
            self.require_joined()
        } else {
            Err(http_error(
                StatusCode::FORBIDDEN,
                "this gateway takes no guests: it was started without --guests",
            ))
        }
    }

    async fn ask_gateway<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> Event) -> Result<T, HttpError> {
        let (reply_to, answer) = oneshot::channel();
        self.inbox.send(event(reply_to)).await.ok();
        answer.await.map_err(|_| http_error(StatusCode::SERVICE_UNAVAILABLE, "the gateway is stopping"))
    }

    async fn change_nodes(&self, change: NodeChange) -> HttpResult {
        let nodes = self.dev_nodes();
        let nodes =
            nodes.ok_or_else(|| http_error(StatusCode::NOT_FOUND, "only `throng dev` runs nodes itself"))?;
        let (reply, answered) = oneshot::channel();
        nodes.send(NodeRequest { change, reply }).await.ok();
        let outcome = answered.await.unwrap_or_else(|_| Err("the cluster is stopping".to_owned()));
        outcome
            .map(|name| Json(json!({ "node": name })))
            .map_err(|reason| http_error(StatusCode::CONFLICT, reason))
    }
}

pub async fn guard(State(web): Shared, request: Request, next: Next) -> Result<Response, HttpError> {
    if !web.is_admin(request.headers()) {
        let needed = match web.dev_nodes() {
            Some(_) => "the token in the address that `throng dev` printed",
            None => "the key that `throng key admin` prints",
        };
        let reason = format!("this needs {needed}; send it as `authorization: Bearer KEY`");
        return Err(http_error(StatusCode::UNAUTHORIZED, reason));
    }
    web.require_joined()?;
    Ok(next.run(request).await)
}

/// Reports what the caller may do, so that the web viewer offers nothing that would be refused.
pub async fn access(State(web): Shared, headers: HeaderMap) -> Json<Value> {
    let admin = web.is_admin(&headers);
    let unlocks_with = web.admin.as_ref().map(|_| if web.dev_nodes().is_some() { "token" } else { "key" });
    Json(json!({
        "ready": web.has_joined(),
        "guests": web.access.guests,
        "admin": admin,
        "unlocks_with": unlocks_with,
        "nodes": admin && web.dev_nodes().is_some(),
    }))
}

/// Converts the coordinator's reply to JSON. A failover or an NPC's death makes a query fail for a while, so a
/// failure is returned as text to display and not as an HTTP error.
fn reply_json<T>(
    answer: Result<tonic::Response<T>, tonic::Status>,
    describe: impl FnOnce(T) -> Value,
) -> Json<Value> {
    Json(answer.map_or_else(
        |status| json!({ "unavailable": status.message() }),
        |response| describe(response.into_inner()),
    ))
}

async fn status(State(web): Shared) -> HttpResult {
    let client_stats = web.ask_gateway(Event::ClientStats).await?;
    let answer =
        web.coordinators.call_leader(|mut leader| async move { leader.status(StatusRequest {}).await }).await;
    Ok(reply_json(answer, |status| reports::status(&status, &client_stats)))
}

async fn cells(State(web): Shared, Path(region): Path<u32>) -> Json<Value> {
    let answer = web
        .coordinators
        .call_leader(|mut leader| async move { leader.inspect(InspectRequest { region }).await })
        .await;
    reply_json(answer, |inspected| json!({ "cells": inspected.cells }))
}

async fn explain(State(web): Shared, Path(npc): Path<u64>) -> Json<Value> {
    let request = ExplainRequest { npc: npc.to_string() };
    reply_json(
        web.coordinators.call_leader(|mut leader| async move { leader.explain(request).await }).await,
        reports::explanation,
    )
}

async fn packets(State(web): Shared, Path(player): Path<u64>) -> HttpResult {
    Ok(Json(match web.ask_gateway(|reply_to| Event::Capture(PlayerId(player), reply_to)).await? {
        Ok(packets) => {
            json!({ "packets": Vec::from_iter(packets.iter().map(|bytes| BASE64_STANDARD.encode(bytes))) })
        }
        Err(reason) => json!({ "unavailable": reason }),
    }))
}

/// Issues a ticket for a spectator who shares the player's view.
async fn follow(State(web): Shared, Path(player): Path<std::num::NonZeroU64>) -> Json<Value> {
    web.sign(&Ticket { spectator: true, follow: Some(PlayerId(player.get())), ..web.guest("viewer", None) })
}
