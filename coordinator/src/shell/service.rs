//! The gRPC handlers. The server has checked each caller's key.

use std::sync::Arc;

use throng_proto::PROTOCOL;
use throng_proto::coordinator::coordinator_service_server::CoordinatorService;
use throng_proto::coordinator::{
    DrainRequest, DrainResponse, ExplainRequest, ExplainResponse, GetTermRequest, GetTermResponse,
    GetWorldRequest, GetWorldResponse, HeartbeatRequest, HeartbeatResponse, InspectRequest, InspectResponse,
    JoinRequest, JoinResponse, PlanPushRequest, PlanPushResponse, PushRequest, PushResponse,
    ReportGatewayRequest, ReportGatewayResponse, RollbackRequest, RollbackResponse, StatusRequest,
    StatusResponse, WorldFiles, WorldSummary,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{DECIDE_INTERVAL, LeaderTerm, Server};
use crate::{Pushed, Pushes, Upload, WorldVersion};

type AssignmentSender = mpsc::Sender<Result<HeartbeatResponse, Status>>;

#[tonic::async_trait]
impl CoordinatorService for Server {
    type HeartbeatStream = ReceiverStream<Result<HeartbeatResponse, Status>>;

    async fn get_term(&self, _: Request<GetTermRequest>) -> Result<Response<GetTermResponse>, Status> {
        let leader_term = self.leader_term()?;
        Ok(Response::new(GetTermResponse {
            origin_unix_us: leader_term.origin_unix_us,
            term: leader_term.term,
        }))
    }

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinResponse>, Status> {
        let leader_term = self.leader_term()?;
        let JoinRequest { protocol, release, omits_files } = request.into_inner();
        if protocol != PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "release {release:.32} speaks cluster protocol {protocol}, but the coordinator is release {ours} and \
                 speaks {PROTOCOL}. Run release {ours} here too",
                ours = env!("CARGO_PKG_VERSION")
            )));
        }
        let active = Arc::clone(leader_term.core().pushes.active());
        let GetWorldResponse { files, summary } = describe(&active, omits_files);
        let (origin_unix_us, world_us) = (leader_term.origin_unix_us, leader_term.clock.now_us());
        Ok(Response::new(JoinResponse { origin_unix_us, world_us, files, summary }))
    }

    async fn heartbeat(
        &self,
        request: Request<Streaming<HeartbeatRequest>>,
    ) -> Result<Response<Self::HeartbeatStream>, Status> {
        self.known.record_heartbeat();
        let leader_term = self.leader_term()?;
        let (answers, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            let mut node = None;
            let serving = serve_heartbeats(&leader_term, request.into_inner(), &answers, &mut node);
            if let Err(status) = leader_term.while_leading(serving).await {
                answers.send(Err(status)).await.ok();
            }
            if let Some(node) = node {
                leader_term.core().handle_broken_stream(leader_term.clock.now_us(), node);
                leader_term.wake.notify_one();
            }
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }

    async fn report_gateway(
        &self,
        request: Request<ReportGatewayRequest>,
    ) -> Result<Response<ReportGatewayResponse>, Status> {
        let leader_term = self.leader_term()?;
        leader_term.core().handle_gateway(leader_term.clock.now_us(), request.get_ref())?;
        let world = Some(leader_term.core().pushes.versions());
        Ok(Response::new(ReportGatewayResponse { world_us: leader_term.clock.now_us(), world }))
    }

    async fn get_world(
        &self,
        request: Request<GetWorldRequest>,
    ) -> Result<Response<GetWorldResponse>, Status> {
        let leader_term = self.leader_term()?;
        let found = leader_term.core().pushes.find(request.get_ref().version).cloned();
        let world_version =
            found.ok_or_else(|| Status::not_found("that world is neither active nor staged"))?;
        Ok(Response::new(describe(&world_version, request.get_ref().omits_files)))
    }

    async fn push(&self, request: Request<PushRequest>) -> Result<Response<PushResponse>, Status> {
        let PushRequest { files, directory } = request.into_inner();
        let upload = upload(files, directory).await?;
        let Pushed { version, changed, changes, .. } =
            self.leader_term()?.run_push(|pushes| pushes.push(upload)).await?;
        Ok(Response::new(PushResponse { version, changed, changes }))
    }

    async fn plan_push(
        &self,
        request: Request<PlanPushRequest>,
    ) -> Result<Response<PlanPushResponse>, Status> {
        let upload = upload(request.into_inner().files, String::new()).await?;
        let Pushed { version, changes, .. } =
            self.leader_term()?.run_push(|pushes| pushes.dry_run(upload)).await?;
        Ok(Response::new(PlanPushResponse { version, changes }))
    }

    async fn rollback(&self, _: Request<RollbackRequest>) -> Result<Response<RollbackResponse>, Status> {
        let Pushed { version, restored, changes, .. } =
            self.leader_term()?.run_push(Pushes::roll_back).await?;
        Ok(Response::new(RollbackResponse { version, restored, changes }))
    }

    async fn explain(&self, request: Request<ExplainRequest>) -> Result<Response<ExplainResponse>, Status> {
        self.leader_term()?.explain(&request.get_ref().npc).await.map(Response::new)
    }

    async fn inspect(&self, request: Request<InspectRequest>) -> Result<Response<InspectResponse>, Status> {
        self.leader_term()?.inspect(request.get_ref().region).await.map(Response::new)
    }

    async fn status(&self, _: Request<StatusRequest>) -> Result<Response<StatusResponse>, Status> {
        let leader_term = self.leader_term()?;
        while leader_term.core().awaits_first_reports(leader_term.clock.now_us()) {
            tokio::time::sleep(DECIDE_INTERVAL).await;
        }
        let status = leader_term.core().status(leader_term.clock.now_us());
        let store_error = self.store_error.borrow().clone().unwrap_or_default();
        Ok(Response::new(StatusResponse { store_error, ..status }))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Result<Response<DrainResponse>, Status> {
        let leader_term = self.leader_term()?;
        leader_term.core().handle_drain(&request.get_ref().name)?;
        leader_term.wake.notify_one();
        Ok(Response::new(DrainResponse {}))
    }
}

async fn upload(files: Option<WorldFiles>, directory: String) -> Result<Upload, Status> {
    let upload = tokio::task::spawn_blocking(move || Upload::new(files.unwrap_or_default(), &directory));
    upload.await.map_err(|error| Status::internal(error.to_string()))
}

fn describe(WorldVersion { stored, summary, .. }: &WorldVersion, omits_files: bool) -> GetWorldResponse {
    GetWorldResponse {
        files: (!omits_files).then(|| WorldFiles { files: stored.files.clone() }),
        // A node finds the levels among the files.
        summary: Some(WorldSummary {
            levels: if omits_files { summary.levels.clone() } else { Vec::new() },
            ..summary.clone()
        }),
    }
}

/// Responds to each of one node's heartbeats, and also whenever the node's assignments may have changed.
async fn serve_heartbeats(
    leader_term: &LeaderTerm,
    mut beats: Streaming<HeartbeatRequest>,
    answers: &AssignmentSender,
    node: &mut Option<u64>,
) -> Result<(), Status> {
    let mut assignments_changed = leader_term.assignments_changed.subscribe();
    loop {
        tokio::select! {
            beat = beats.message() => {
                let Some(beat) = beat? else { return Ok(()) };
                leader_term.core().handle_heartbeat(leader_term.clock.now_us(), &beat)?;
                if beat.logged_us > leader_term.clock.now_us() {
                    leader_term.clock.observe(beat.logged_us);
                }
                *node = Some(beat.incarnation);
                leader_term.handle_query_answers(&beat);
                leader_term.wake.notify_one();
            }
            Ok(()) = assignments_changed.changed(), if node.is_some() => {}
        }
        let Some(node) = *node else { continue };
        let response = leader_term.core().heartbeat_response(leader_term.clock.now_us(), node);
        let (npc_queries, inspections) = (leader_term.explanations.open(), leader_term.inspections.open());
        let answer = HeartbeatResponse { npc_queries, inspections, ..response };
        if answers.send(Ok(answer)).await.is_err() {
            return Ok(());
        }
    }
}
