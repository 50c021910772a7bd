//! Connects a [`Node`] to the bus, the store, the coordinator and the clock.

mod driver;
mod heartbeat;
mod log_reader;
mod metrics;
mod probe;

use std::sync::Arc;

use anyhow::Context;
use throng_cluster::{
    Backend, BusPump, ClusterIdentity, CoordinatorClient, Coordinators, Membership, Readiness, Role, Secret,
    Trust, on_own_thread,
};
use throng_proto::Address;
use throng_proto::coordinator::{GetWorldRequest, HeartbeatResponse, WorldFiles};
use throng_spatial::RegionId;
use throng_world::{Files, World};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::driver::{Driver, NodeIo};
use self::log_reader::LogReader;
use self::metrics::NodeMetrics;
pub use self::probe::is_any_node_running;
use crate::{FetchedWorld, Node, NodeOptions};

/// Room for one store reply from every region of the largest world, and as many bus messages again.
const INBOX_EVENTS: usize = 32_768;

pub struct Config {
    pub name: String,
    /// The coordinator's URL, or comma-separated URLs if there are standbys.
    pub coordinator_url: String,
    pub trust: Trust,
    pub secret: Secret,
    /// How many regions tick at once. 0 for one on each core.
    pub threads: usize,
    pub readiness: Readiness,
}

enum Event {
    BusMessage(bytes::Bytes),
    HeartbeatResponse(HeartbeatResponse),
    World(u64, FetchedWorld),
    CoordinatorUnreachable(String),
    Refused(String),
    Read(RegionId, u64, Result<Vec<throng_cluster::Entry>, throng_cluster::StoreError>),
    Appended(RegionId, u64, Result<u64, throng_cluster::AppendError>),
}

/// Runs a node. After `stop`, returns once other nodes own its regions or, failing that, once the regions are stored.
pub async fn run(
    config: Config,
    backend: impl Future<Output = anyhow::Result<Backend>>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let metrics = NodeMetrics::register(&config.name);
    let dropped = BusPump::dropped_counter();
    let coordinators =
        Coordinators::new(&config.coordinator_url, &config.trust, &config.secret, Role::Cluster)?;
    let start_up = async {
        let backend = backend.await?;
        let membership =
            Membership::join(coordinators, &config.secret, &*backend.store, &config.readiness, false).await?;
        anyhow::Ok((backend, membership))
    };
    let Some(started) = stop.run_until_cancelled(start_up).await else { return Ok(()) };
    let (backend, membership) = started?;
    let Membership { coordinators, incarnation, origin_unix_us, clock, files, summary } = membership;
    let world = compile(files).await?;
    tracing::info!(node = config.name, world = world.name, "joined the cluster");

    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(config.threads)
        .thread_name(|n| format!("regions-{n}"))
        .build()?;
    let options = NodeOptions {
        name: config.name,
        origin_unix_us,
        churn: false,
        part_bytes: None,
        threads: (threads.current_num_threads() > 1).then(|| Arc::new(threads)),
        regions_sleep: true,
    };
    let (inbox, events) = mpsc::channel(INBOX_EVENTS);
    let pump = BusPump::start(backend.bus, dropped);
    for address in [Address::Node(incarnation), Address::AllNodes] {
        tokio::spawn(pump.clone().deliver(address, inbox.clone(), Event::BusMessage));
    }
    let mut node = Node::new(world, summary.version, incarnation, options);
    let (heartbeat, latest) = watch::channel(node.heartbeat(clock.now_us(), false));
    tokio::spawn(heartbeat::run_heartbeats(coordinators.clone(), latest, clock.clone(), inbox.clone()));

    let identity =
        ClusterIdentity { origin_unix_us: Some(origin_unix_us), ..ClusterIdentity::new(&config.secret) };
    let log_reader = Arc::new(LogReader::new(Arc::clone(&backend.store), identity));
    let io = NodeIo {
        clock,
        coordinators,
        pump,
        store: backend.store,
        log_reader,
        inbox,
        heartbeat,
        metrics,
        readiness: config.readiness,
    };
    on_own_thread("tick", Driver::new(node, io).run(events, stop)).await
}

async fn fetch_world(coordinators: &Coordinators, version: u64) -> FetchedWorld {
    let fetch = |mut leader: CoordinatorClient| async move {
        leader.get_world(GetWorldRequest { version, omits_files: false }).await
    };
    match coordinators.call_leader(fetch).await {
        Ok(response) => compile(response.into_inner().files.unwrap_or_default())
            .await
            .map_or_else(|error| FetchedWorld::Unreadable(format!("{error:#}")), FetchedWorld::Compiled),
        Err(status) => {
            tracing::warn!(version, "cannot fetch a world from {}", status.message());
            FetchedWorld::Unavailable
        }
    }
}

/// Compiles on a blocking thread, because a large map takes seconds and heartbeats must not wait.
async fn compile(files: WorldFiles) -> anyhow::Result<Arc<World>> {
    let files = Files::from_contents(files.files.into_iter().map(|file| (file.path, file.contents)));
    let world = tokio::task::spawn_blocking(move || World::compile_stored(&files)).await?;
    world.map(Arc::new).context("this release cannot read the cluster's world")
}
