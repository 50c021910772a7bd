//! The gRPC methods of the game API. The server has already checked each caller's key.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use throng_cluster::Readiness;
use throng_proto::game::game_service_server::GameService;
use throng_proto::game::{GetMapRequest, GetMapResponse, PlayRequest};
use tokio::sync::{mpsc, watch};
use tonic::{Request, Response, Status, Streaming};

use super::Event;
use super::responses::{ResponseSender, ResponseStream};
use crate::StreamId;
use crate::catalog::Catalog;
use crate::levels::get_map;

pub struct GameApi {
    readiness: Readiness,
    inbox: mpsc::Sender<Event>,
    /// The active world's catalog, once the gateway has joined the cluster.
    catalog: watch::Receiver<Option<Arc<Catalog>>>,
    last_id: AtomicU64,
}

impl GameApi {
    pub fn new(
        readiness: Readiness,
        inbox: mpsc::Sender<Event>,
        catalog: watch::Receiver<Option<Arc<Catalog>>>,
    ) -> GameApi {
        GameApi { readiness, inbox, catalog, last_id: AtomicU64::new(0) }
    }
}

#[tonic::async_trait]
impl GameService for GameApi {
    type PlayStream = ResponseStream;

    async fn get_map(&self, request: Request<GetMapRequest>) -> Result<Response<GetMapResponse>, Status> {
        let catalog = self.catalog.borrow().clone();
        let catalog = catalog.ok_or_else(|| Status::unavailable("it has yet to join the cluster"))?;
        let response = tokio::task::spawn_blocking(move || get_map(&catalog, request.get_ref())).await;
        response.map_err(|error| Status::internal(error.to_string()))?.map(Response::new)
    }

    async fn play(
        &self,
        request: Request<Streaming<PlayRequest>>,
    ) -> Result<Response<ResponseStream>, Status> {
        if let Some(what) = self.readiness.awaited() {
            return Err(Status::unavailable(format!("it is waiting for {what}")));
        }
        let (id, inbox) = (StreamId(self.last_id.fetch_add(1, Ordering::Relaxed)), self.inbox.clone());
        let (responses, stream) = ResponseSender::open();
        let sender = responses.clone();
        let opened = inbox.send(Event::GameOpened(id, responses)).await;
        opened.map_err(|_| Status::unavailable("the gateway is stopping"))?;
        let mut requests = request.into_inner();
        tokio::spawn(async move {
            loop {
                match requests.message().await {
                    Ok(Some(request)) => drop(inbox.send(Event::GameRequest(id, Box::new(request))).await),
                    // The game server has finished sending, but may still be reading responses.
                    Ok(None) => break sender.closed().await,
                    Err(status) => break sender.end(status),
                }
            }
            inbox.send(Event::GameClosed(id)).await.ok();
        });
        Ok(Response::new(stream))
    }
}
