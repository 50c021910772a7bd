//! The node's heartbeat stream to the coordinator.

use std::time::{Duration, Instant};

use throng_cluster::{CoordinatorClient, Coordinators, RETRY_INTERVAL, WorldClock, fetch_worlds, is_refusal};
use throng_proto::coordinator::{HeartbeatRequest, HeartbeatResponse};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{Event, compile};

pub const BEAT_INTERVAL: Duration = Duration::from_millis(250);
/// The last report is repeated during a long tick, so that the node keeps its regions. After this long with no new
/// report the tick thread has hung, so heartbeats stop.
const HUNG_AFTER: Duration = Duration::from_secs(10);

/// Sends each report as it is made, and forwards the coordinator's responses, until the node stops.
pub async fn run_heartbeats(
    coordinators: Coordinators,
    world_version: u64,
    mut reports: watch::Receiver<HeartbeatRequest>,
    clock: WorldClock,
    inbox: mpsc::Sender<Event>,
) {
    let mut worlds = vec![world_version];
    loop {
        let (beats, outgoing) = mpsc::channel(1);
        let status = tokio::select! {
            () = send_heartbeats(&mut reports, beats) => return,
            Err(status) = coordinators.call_leader(|leader| receive_responses(leader, outgoing, &mut worlds, &clock, &inbox)) => status,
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
    reports: &mut watch::Receiver<HeartbeatRequest>,
    beats: mpsc::Sender<HeartbeatRequest>,
) {
    let mut fresh_at = Instant::now();
    loop {
        if fresh_at.elapsed() < HUNG_AFTER {
            let report = reports.borrow_and_update().clone();
            // If the stream has ended, `receive_responses` is about to return the reason.
            beats.send(report).await.ok();
        }
        match tokio::time::timeout(BEAT_INTERVAL * 3 / 2, reports.changed()).await {
            Ok(Ok(())) => fresh_at = Instant::now(),
            Ok(Err(_)) => return,
            Err(_) => {}
        }
    }
}

async fn receive_responses(
    mut coordinator: CoordinatorClient,
    beats: mpsc::Receiver<HeartbeatRequest>,
    worlds: &mut Vec<u64>,
    clock: &WorldClock,
    inbox: &mpsc::Sender<Event>,
) -> Result<(), Status> {
    let mut answers = coordinator.heartbeat(ReceiverStream::new(beats)).await?.into_inner();
    // Keep reading responses while a world is being fetched, because unread responses would stall the stream. Each
    // response replaces the last.
    let (latest_sender, latest) = watch::channel(HeartbeatResponse::default());
    let read = async {
        while let Some(answer) = answers.message().await? {
            clock.observe(answer.world_us);
            latest_sender.send_replace(answer);
        }
        Err(Status::unavailable("it closed the stream"))
    };
    tokio::try_join!(read, forward_responses(&mut coordinator, latest, worlds, inbox)).map(|((), ())| ())
}

/// Forwards each response to the driver, after fetching any world that the response names.
async fn forward_responses(
    coordinator: &mut CoordinatorClient,
    mut answers: watch::Receiver<HeartbeatResponse>,
    worlds: &mut Vec<u64>,
    inbox: &mpsc::Sender<Event>,
) -> Result<(), Status> {
    while answers.changed().await.is_ok() {
        let answer = answers.borrow_and_update().clone();
        // The stream may break at any moment, so a world counts as known only once it has been forwarded.
        let (wanted, mut known) = (answer.world.unwrap_or_default(), worlds.clone());
        for (files, summary) in fetch_worlds(coordinator, wanted, &mut known).await {
            match compile(files).await {
                Ok(world) => drop(inbox.send(Event::World(summary.version, world)).await),
                Err(error) if summary.version == wanted.active => {
                    return Err(Status::failed_precondition(format!("{error:#}")));
                }
                // The coordinator then fails the push, naming this node.
                Err(error) => tracing::error!("a pushed world is refused: {error:#}"),
            }
        }
        *worlds = known;
        inbox.send(Event::Assignment(answer)).await.ok();
    }
    Ok(())
}
