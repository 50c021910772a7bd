//! The game API's stream.

use std::sync::atomic::{AtomicU64, Ordering};

use throng_cluster::{Readiness, Role, Secret};
use throng_proto::game::game_service_server::GameService;
use throng_proto::game::{PlayRequest, PlayResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::Event;
use crate::StreamId;

/// A game server this many responses behind is cut off: a minute's worth at 10 Hz.
const MAX_UNREAD: usize = 600;

type Item = Result<PlayResponse, Status>;

/// The way to one game server. It never waits.
pub struct Responses {
    sender: mpsc::Sender<Item>,
    /// Room kept for the reason, however full the queue gets.
    last_word: mpsc::OwnedPermit<Item>,
}

impl Responses {
    /// Returns false if the game server is too far behind, or gone.
    pub fn send(&self, response: PlayResponse) -> bool {
        self.sender.try_send(Ok(response)).is_ok()
    }

    pub fn end(self, status: Status) {
        self.last_word.send(Err(status));
    }
}

pub struct GameApi {
    secret: Secret,
    readiness: Readiness,
    inbox: mpsc::Sender<Event>,
    last_id: AtomicU64,
}

impl GameApi {
    pub fn new(secret: Secret, readiness: Readiness, inbox: mpsc::Sender<Event>) -> GameApi {
        GameApi { secret, readiness, inbox, last_id: AtomicU64::new(0) }
    }
}

#[tonic::async_trait]
impl GameService for GameApi {
    async fn get_map(
        &self,
        _: Request<throng_proto::game::GetMapRequest>,
    ) -> Result<Response<throng_proto::game::GetMapResponse>, Status> {
        Err(Status::unimplemented("maps are not served yet"))
    }

    type PlayStream = ReceiverStream<Item>;

    async fn play(
        &self,
        request: Request<Streaming<PlayRequest>>,
    ) -> Result<Response<Self::PlayStream>, Status> {
        self.secret.authorize(Role::Game, &request)?;
        if let Some(what) = self.readiness.awaited() {
            return Err(Status::unavailable(format!("it is waiting for {what}")));
        }
        let (id, inbox) = (StreamId(self.last_id.fetch_add(1, Ordering::Relaxed)), self.inbox.clone());
        let (sender, stream) = mpsc::channel(MAX_UNREAD + 1);
        let last_word = sender.clone().try_reserve_owned().expect("the queue is new");
        let opened = inbox.send(Event::GameOpened(id, Responses { sender: sender.clone(), last_word })).await;
        opened.map_err(|_| Status::unavailable("the gateway is stopping"))?;
        let mut requests = request.into_inner();
        tokio::spawn(async move {
            loop {
                match requests.message().await {
                    Ok(Some(request)) => drop(inbox.send(Event::GameRequest(id, Box::new(request))).await),
                    // It has nothing more to say, but may still be listening.
                    Ok(None) => break sender.closed().await,
                    Err(status) => break drop(sender.try_send(Err(status))),
                }
            }
            inbox.send(Event::GameClosed(id)).await.ok();
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }
}
