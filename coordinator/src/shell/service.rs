//! The gRPC handlers. The server has checked each caller's key.

use throng_proto::PROTOCOL;
use throng_proto::coordinator::coordinator_service_server::CoordinatorService;
use throng_proto::coordinator::{
    DrainRequest, DrainResponse, ExplainRequest, ExplainResponse, GetTermRequest, GetTermResponse,
    GetWorldRequest, GetWorldResponse, HeartbeatRequest, HeartbeatResponse, InspectRequest, InspectResponse,
    JoinRequest, JoinResponse, PushRequest, PushResponse, ReportGatewayRequest, ReportGatewayResponse,
    RollbackRequest, RollbackResponse, StatusRequest, StatusResponse,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{DECIDE_INTERVAL, Running, Server};

type Answers = mpsc::Sender<Result<HeartbeatResponse, Status>>;

#[tonic::async_trait]
impl CoordinatorService for Server {
    type HeartbeatStream = ReceiverStream<Result<HeartbeatResponse, Status>>;

    async fn get_term(&self, _: Request<GetTermRequest>) -> Result<Response<GetTermResponse>, Status> {
        let running = self.running()?;
        Ok(Response::new(GetTermResponse { origin_unix_us: running.origin_unix_us, term: running.term }))
    }

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinResponse>, Status> {
        let running = self.running()?;
        let JoinRequest { protocol, release } = request.into_inner();
        if protocol != PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "release {release:.32} speaks cluster protocol {protocol}, but the coordinator is release {ours} and \
                 speaks {PROTOCOL}. Run release {ours} here too",
                ours = env!("CARGO_PKG_VERSION")
            )));
        }
        let GetWorldResponse { files, summary } = running.editions.active().describe();
        let (origin_unix_us, world_us) = (running.origin_unix_us, running.clock.now_us());
        Ok(Response::new(JoinResponse { origin_unix_us, world_us, files, summary }))
    }

    async fn heartbeat(
        &self,
        request: Request<Streaming<HeartbeatRequest>>,
    ) -> Result<Response<Self::HeartbeatStream>, Status> {
        self.known.record_heartbeat();
        let running = self.running()?;
        let (answers, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            let mut node = None;
            let conversation = converse(&running, request.into_inner(), &answers, &mut node);
            if let Err(status) = running.while_leading(conversation).await {
                answers.send(Err(status)).await.ok();
            }
            if let Some(node) = node {
                running.core().handle_broken_stream(running.clock.now_us(), node);
                running.stirred.notify_one();
            }
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }

    async fn report_gateway(
        &self,
        request: Request<ReportGatewayRequest>,
    ) -> Result<Response<ReportGatewayResponse>, Status> {
        let running = self.running()?;
        running.core().handle_gateway(running.clock.now_us(), request.get_ref())?;
        let world = Some(running.core().world_versions());
        Ok(Response::new(ReportGatewayResponse { world_us: running.clock.now_us(), world }))
    }

    async fn get_world(
        &self,
        request: Request<GetWorldRequest>,
    ) -> Result<Response<GetWorldResponse>, Status> {
        let edition = self.running()?.editions.find(request.get_ref().version);
        Ok(Response::new(
            edition.ok_or_else(|| Status::not_found("that world is neither active nor staged"))?.describe(),
        ))
    }

    async fn push(&self, request: Request<PushRequest>) -> Result<Response<PushResponse>, Status> {
        let running = self.running()?;
        to_its_end(async move {
            running.while_leading(running.push(request.into_inner().files.unwrap_or_default())).await
        })
        .await
    }

    async fn rollback(&self, _: Request<RollbackRequest>) -> Result<Response<RollbackResponse>, Status> {
        let running = self.running()?;
        to_its_end(async move { running.while_leading(running.roll_back()).await }).await
    }

    async fn explain(&self, request: Request<ExplainRequest>) -> Result<Response<ExplainResponse>, Status> {
        self.running()?.explain(&request.get_ref().npc).await.map(Response::new)
    }

    async fn inspect(&self, request: Request<InspectRequest>) -> Result<Response<InspectResponse>, Status> {
        self.running()?.inspect(request.get_ref().region).await.map(Response::new)
    }

    async fn status(&self, _: Request<StatusRequest>) -> Result<Response<StatusResponse>, Status> {
        let running = self.running()?;
        while running.core().awaits_first_reports(running.clock.now_us()) {
            tokio::time::sleep(DECIDE_INTERVAL).await;
        }
        let status = running.core().status(running.clock.now_us());
        let store_error = self.store_error.borrow().clone().unwrap_or_default();
        Ok(Response::new(StatusResponse { store_error, ..status }))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Result<Response<DrainResponse>, Status> {
        let running = self.running()?;
        running.core().handle_drain(&request.get_ref().name)?;
        running.stirred.notify_one();
        Ok(Response::new(DrainResponse {}))
    }
}

/// Runs `work` even if the caller hangs up, so that no change of world is left half made.
async fn to_its_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Result<Response<T>, Status> {
    tokio::spawn(work).await.map_err(|error| Status::internal(error.to_string()))?.map(Response::new)
}

/// Answers each of one node's heartbeats, and speaks up when its assignment may have changed.
async fn converse(
    running: &Running,
    mut beats: Streaming<HeartbeatRequest>,
    answers: &Answers,
    node: &mut Option<u64>,
) -> Result<(), Status> {
    let mut news = running.news.subscribe();
    loop {
        tokio::select! {
            beat = beats.message() => {
                let Some(beat) = beat? else { return Ok(()) };
                running.core().handle_heartbeat(running.clock.now_us(), &beat)?;
                if beat.logged_us > running.clock.now_us() {
                    running.clock.observe(beat.logged_us);
                }
                *node = Some(beat.incarnation);
                running.hear_answers(&beat);
                running.stirred.notify_one();
            }
            Ok(()) = news.changed(), if node.is_some() => {}
        }
        let tenures = node.map(|node| running.core().assignment(node)).unwrap_or_default();
        let (world_us, world) = (running.clock.now_us(), Some(running.core().world_versions()));
        let (inquiries, inspections) = (running.explanations.open(), running.inspections.open());
        let answer = HeartbeatResponse { world_us, tenures, world, inquiries, inspections };
        if answers.send(Ok(answer)).await.is_err() {
            return Ok(());
        }
    }
}
