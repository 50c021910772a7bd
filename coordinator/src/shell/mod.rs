//! Connects a [`Coordinator`] to gRPC, the bus, the store and the clock.

mod editions;
mod inquiries;
mod service;

use std::convert::identity;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use metrics::{Counter, Gauge};
use throng_cluster::{
    Backend, Ferry, Instruments, MAX_GRPC_BYTES, RETRY_INTERVAL, Readiness, Secret, Store, StoreError,
    WorldClock,
};
use throng_proto::Address;
use throng_proto::coordinator::coordinator_service_server::CoordinatorServiceServer;
use throng_proto::coordinator::{ExplainResponse, InspectResponse, StoredState};
use throng_world::Files;
use tokio::sync::{Notify, SetOnce, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;

use self::editions::{Edition, Editions};
use self::inquiries::Inquiries;
use crate::storage::{self, Cluster};
use crate::{Coordinator, MoveReason};

const DECIDE_INTERVAL: Duration = Duration::from_millis(100);
const INBOX_LETTERS: usize = 4096;

/// What the gRPC handlers share with the task that stores the state.
struct Running {
    core: Mutex<Coordinator>,
    clock: WorldClock,
    origin_unix_us: u64,
    store: Arc<dyn Store>,
    ferry: Ferry,
    editions: Editions,
    explanations: Inquiries<u64, ExplainResponse>,
    inspections: Inquiries<u32, InspectResponse>,
    /// Something has happened that may call for a decision.
    stirred: Notify,
    /// There may be a new state to store.
    decided: Notify,
    /// What nodes are to be told may have changed.
    news: watch::Sender<()>,
}

impl Running {
    fn core(&self) -> MutexGuard<'_, Coordinator> {
        self.core.lock().expect("a panic in the core ends the process")
    }

    /// Sends them under the core's lock, so that they leave in the order in which they were made.
    fn send_letters(&self, core: &mut Coordinator) {
        core.poll_letters(self.clock.now_us()).into_iter().for_each(|letter| self.ferry.send(letter));
    }

    async fn keep_hearing(&self) -> anyhow::Result<()> {
        let (inbox, mut letters) = mpsc::channel::<Bytes>(INBOX_LETTERS);
        let hear = async {
            while let Some(payload) = letters.recv().await {
                self.core().handle_letter(self.clock.now_us(), &payload);
                self.stirred.notify_one();
            }
        };
        tokio::join!(self.ferry.clone().deliver(Address::Coordinator, inbox, identity), hear);
        Ok(())
    }
}

/// A coordinator. Serve its [`Self::routes`] from the start: they answer "unavailable" until [`Self::run`] has the store.
#[derive(Clone)]
pub struct Server {
    secret: Secret,
    readiness: Readiness,
    running: Arc<SetOnce<Arc<Running>>>,
    nodes: Gauge,
    regions_unowned: Gauge,
    instances: Gauge,
    moves: [Counter; 5],
}

impl Server {
    pub fn new(secret: Secret, readiness: Readiness) -> Server {
        let all = Instruments::default();
        let moves = |reason: MoveReason| {
            all.with("reason", reason.label())
                .counter("throng_region_moves_total", "Regions given to another node.")
        };
        Server {
            secret,
            readiness,
            running: Arc::default(),
            nodes: all.gauge("throng_nodes", "Region nodes that are alive."),
            regions_unowned: all
                .gauge("throng_regions_unowned", "Regions whose logs no living node has claimed."),
            instances: all.gauge("throng_instances", "Instances of maps, with those that are ending."),
            moves: MoveReason::ALL.map(moves),
        }
    }

    /// `routes` with the coordinator's gRPC service added.
    pub fn routes(&self, routes: Routes) -> Routes {
        routes.add_service(
            CoordinatorServiceServer::new(self.clone()).max_decoding_message_size(MAX_GRPC_BYTES),
        )
    }

    fn running(&self) -> Result<&Arc<Running>, Status> {
        self.running.get().ok_or_else(|| Status::unavailable("it is waiting for NATS, or loading the world"))
    }

    /// `seed` is the world to start with if the store is empty, and must have been checked.
    pub async fn run(
        self,
        backend: impl Future<Output = anyhow::Result<Backend>>,
        seed: Option<Files>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let dropped = Ferry::dropped_counter();
        let work = async {
            let Backend { bus, store } = backend.await?;
            let cluster = self.persist(|| open(&*store, seed.as_ref())).await?;
            let (revision, running) =
                (cluster.revision, Arc::new(start(cluster, store, Ferry::start(bus, dropped)).await?));
            self.running.set(Arc::clone(&running)).ok();
            self.readiness.ready();
            tokio::try_join!(
                self.keep_deciding(&running),
                self.keep_storing(&running, revision),
                running.keep_hearing()
            )
            .map(drop)
        };
        stop.run_until_cancelled(work).await.unwrap_or(Ok(()))
    }

    /// Tries until the store answers.
    async fn persist<T, F: Future<Output = anyhow::Result<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> anyhow::Result<T> {
        loop {
            match attempt().await {
                Err(error) if error.is::<StoreError>() => {
                    self.readiness.waiting_for(format!("JetStream: {error}"))
                }
                done => return done,
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }

    async fn keep_deciding(&self, running: &Running) -> anyhow::Result<()> {
        loop {
            {
                let mut core = running.core();
                core.decide(running.clock.now_us());
                core.drain_moves().for_each(|reason| self.moves[reason as usize].increment(1));
                self.nodes.set(core.node_count() as f64);
                self.regions_unowned.set(core.regions_unowned() as f64);
                self.instances.set(core.instance_count() as f64);
                running.send_letters(&mut core);
            }
            running.decided.notify_one();
            tokio::time::timeout(DECIDE_INTERVAL, running.stirred.notified()).await.ok();
        }
    }

    async fn keep_storing(&self, running: &Running, mut revision: u64) -> anyhow::Result<()> {
        loop {
            running.decided.notified().await;
            let Some(state): Option<StoredState> = running.core().poll_state() else { continue };
            revision = self.persist(|| storage::save(&*running.store, revision, &state)).await?;
            self.readiness.ready();
            let mut core = running.core();
            core.handle_stored(state);
            running.send_letters(&mut core);
            running.news.send_replace(());
        }
    }
}

async fn open(store: &dyn Store, seed: Option<&Files>) -> anyhow::Result<Cluster> {
    if storage::load(store).await?.is_none() {
        storage::seed(store, seed.context("this NATS holds no cluster yet; give --world DIR to start one")?)
            .await?;
    }
    let cluster = storage::load(store).await?.context("the stored state has vanished")?;
    if seed.is_some_and(|seed| *seed != storage::decode_files(&cluster.world.files)) {
        tracing::warn!(
            "--world differs from the world that this cluster has stored, and is ignored; `throng push` changes it"
        );
    }
    Ok(cluster)
}

async fn start(cluster: Cluster, store: Arc<dyn Store>, ferry: Ferry) -> anyhow::Result<Running> {
    let edition =
        Edition::compile(cluster.world).await.context("this release cannot read the stored world")?;
    let (summary, origin_unix_us) = (&edition.summary, cluster.state.origin_unix_us);
    let clock = WorldClock::starting_at(storage::unix_us().saturating_sub(origin_unix_us));
    tracing::info!(world = summary.name, regions = summary.regions.len(), "coordinating");
    Ok(Running {
        core: Mutex::new(Coordinator::new(summary, cluster.state, clock.now_us())),
        clock,
        origin_unix_us,
        store,
        ferry,
        editions: Editions::new(edition),
        explanations: Inquiries::default(),
        inspections: Inquiries::default(),
        stirred: Notify::new(),
        decided: Notify::new(),
        news: watch::Sender::new(()),
    })
}
