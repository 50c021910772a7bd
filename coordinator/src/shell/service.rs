//! The gRPC handlers.

use std::sync::Arc;

use throng_cluster::Role;
use throng_proto::PROTOCOL;
use throng_proto::coordinator::coordinator_service_server::CoordinatorService;
use throng_proto::coordinator::{
    DrainRequest, DrainResponse, HeartbeatRequest, HeartbeatResponse, JoinRequest, JoinResponse,
    ReportGatewayRequest, ReportGatewayResponse, StatusRequest, StatusResponse,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Running, Server};

type Answers = mpsc::Sender<Result<HeartbeatResponse, Status>>;

impl Server {
    fn admit<T>(&self, role: Role, request: &Request<T>) -> Result<&Arc<Running>, Status> {
        self.secret.authorize(role, request)?;
        self.running()
    }
}

#[tonic::async_trait]
impl CoordinatorService for Server {
    type HeartbeatStream = ReceiverStream<Result<HeartbeatResponse, Status>>;

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinResponse>, Status> {
        let running = self.admit(Role::Cluster, &request)?;
        let JoinRequest { protocol, release } = request.into_inner();
        if protocol != PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "release {release:.32} speaks cluster protocol {protocol}, but the coordinator is release {ours} and \
                 speaks {PROTOCOL}. Run release {ours} here too",
                ours = env!("CARGO_PKG_VERSION")
            )));
        }
        Ok(Response::new(JoinResponse { world_us: running.clock.now_us(), ..running.joined.clone() }))
    }

    async fn heartbeat(
        &self,
        request: Request<Streaming<HeartbeatRequest>>,
    ) -> Result<Response<Self::HeartbeatStream>, Status> {
        let running = Arc::clone(self.admit(Role::Cluster, &request)?);
        let (answers, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            let mut node = None;
            if let Err(status) = converse(&running, request.into_inner(), &answers, &mut node).await {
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
        let running = self.admit(Role::Cluster, &request)?;
        running.core().handle_gateway(running.clock.now_us(), request.get_ref())?;
        Ok(Response::new(ReportGatewayResponse { world_us: running.clock.now_us() }))
    }

    async fn status(&self, request: Request<StatusRequest>) -> Result<Response<StatusResponse>, Status> {
        let running = self.admit(Role::Admin, &request)?;
        Ok(Response::new(running.core().status(running.clock.now_us())))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Result<Response<DrainResponse>, Status> {
        let running = self.admit(Role::Admin, &request)?;
        running.core().handle_drain(&request.get_ref().name)?;
        running.stirred.notify_one();
        Ok(Response::new(DrainResponse {}))
    }
}

/// Answers each of one node's heartbeats, and speaks up when its assignment may have changed.
async fn converse(
    running: &Running,
    mut beats: Streaming<HeartbeatRequest>,
    answers: &Answers,
    node: &mut Option<u64>,
) -> Result<(), Status> {
    let mut stored = running.stored.subscribe();
    loop {
        tokio::select! {
            beat = beats.message() => {
                let Some(beat) = beat? else { return Ok(()) };
                running.core().handle_heartbeat(running.clock.now_us(), &beat)?;
                if beat.logged_us > running.clock.now_us() {
                    running.clock.observe(beat.logged_us);
                }
                *node = Some(beat.incarnation);
                running.stirred.notify_one();
            }
            Ok(()) = stored.changed(), if node.is_some() => {}
        }
        let tenures = node.map(|node| running.core().assignment(node)).unwrap_or_default();
        if answers.send(Ok(HeartbeatResponse { world_us: running.clock.now_us(), tenures })).await.is_err() {
            return Ok(());
        }
    }
}
