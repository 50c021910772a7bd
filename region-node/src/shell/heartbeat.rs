//! The node's heartbeat stream to the coordinator.

use std::time::{Duration, Instant};

use throng_cluster::{CoordinatorClient, Coordinators, RETRY_INTERVAL, WorldClock, is_refusal};
use throng_proto::coordinator::HeartbeatRequest;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::Event;
use crate::HEARTBEAT_US;

const REPEAT_AFTER: Duration = Duration::from_micros(HEARTBEAT_US * 3 / 2);
/// The last heartbeat is repeated during a long tick, so that the node keeps its regions. After this long with no new
/// heartbeat the tick thread has hung, so heartbeats stop.
const HUNG_AFTER: Duration = Duration::from_secs(10);

/// Sends each heartbeat as it is made, and forwards the coordinator's responses, until the node stops.
pub async fn run_heartbeats(
    coordinators: Coordinators,
    mut latest: watch::Receiver<HeartbeatRequest>,
    clock: WorldClock,
    inbox: mpsc::Sender<Event>,
) {
    loop {
        let (beats, outgoing) = mpsc::channel(1);
        let status = tokio::select! {
            () = send_heartbeats(&mut latest, beats) => return,
            Err(status) = coordinators.call_leader(|leader| receive_responses(leader, outgoing, &clock, &inbox)) => status,
        };
        let why = status.message().to_owned();
        let event =
            if is_refusal(&status) { Event::Refused(why) } else { Event::CoordinatorUnreachable(why) };
        if inbox.send(event).await.is_err() {
            return;
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

/// Returns once the node has stopped.
async fn send_heartbeats(
    latest: &mut watch::Receiver<HeartbeatRequest>,
    beats: mpsc::Sender<HeartbeatRequest>,
) {
    let mut fresh_at = Instant::now();
    loop {
        if fresh_at.elapsed() < HUNG_AFTER {
            let heartbeat = latest.borrow_and_update().clone();
            // If the stream has ended, `receive_responses` is about to return the reason.
            beats.send(heartbeat).await.ok();
        }
        match tokio::time::timeout(REPEAT_AFTER, latest.changed()).await {
            Ok(Ok(())) => fresh_at = Instant::now(),
            Ok(Err(_)) => return,
            Err(_) => {}
        }
    }
}

async fn receive_responses(
    mut coordinator: CoordinatorClient,
    beats: mpsc::Receiver<HeartbeatRequest>,
    clock: &WorldClock,
    inbox: &mpsc::Sender<Event>,
) -> Result<(), Status> {
    let mut responses = coordinator.heartbeat(ReceiverStream::new(beats)).await?.into_inner();
    while let Some(response) = responses.message().await? {
        clock.observe(response.world_us);
        // Drop the response if the inbox is full, because waiting would stall the stream. The next response replaces it.
        inbox.try_send(Event::HeartbeatResponse(response)).ok();
    }
    Err(Status::unavailable("it closed the stream"))
}
