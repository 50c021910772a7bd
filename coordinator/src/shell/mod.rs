//! Connects a [`Coordinator`] to gRPC, the bus, the store and the clock.

mod editions;
mod inquiries;
mod metrics;
mod service;

use std::convert::identity;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use throng_cluster::{
    Backend, Ferry, MAX_GRPC_BYTES, RETRY_INTERVAL, Readiness, Secret, StoreError, WorldClock,
};
use throng_proto::Address;
use throng_proto::coordinator::coordinator_service_server::CoordinatorServiceServer;
use throng_proto::coordinator::{ExplainResponse, InspectResponse, StoredState};
use throng_world::{Files, World};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;

use self::editions::{Edition, Editions};
use self::inquiries::Inquiries;
use self::metrics::CoordinatorMetrics;
use crate::Coordinator;
use crate::lease::{Deposed, Lease};
use crate::open::KnownCluster;
use crate::storage::{self, Cluster};

const DECIDE_INTERVAL: Duration = Duration::from_millis(100);
const INBOX_LETTERS: usize = 4096;
/// With NATS down, a stopping leader does not wait to resign.
const RESIGN_TIMEOUT: Duration = Duration::from_secs(1);

/// One term as leader: what the gRPC handlers share with the task that stores the state.
struct Running {
    term: u64,
    ended: CancellationToken,
    core: Mutex<Coordinator>,
    clock: WorldClock,
    origin_unix_us: u64,
    lease: Lease,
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

    async fn while_leading<T>(&self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let ended = || Err(Status::unavailable("it stopped leading before it had finished"));
        self.ended.run_until_cancelled(work).await.unwrap_or_else(ended)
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

#[derive(Clone)]
enum Standing {
    Starting,
    Standby,
    Leading(Arc<Running>),
}

/// A coordinator. Serve its [`Self::routes`] from the start: they answer "unavailable" unless [`Self::run`] has the lead.
#[derive(Clone)]
pub struct Server {
    readiness: Readiness,
    standing: watch::Sender<Standing>,
    known: Arc<KnownCluster>,
    /// Why the latest request to the store failed, if it did.
    store_error: watch::Sender<Option<String>>,
    metrics: CoordinatorMetrics,
}

impl Server {
    pub fn new(secret: &Secret, readiness: Readiness) -> Server {
        let (standing, metrics) = (watch::Sender::new(Standing::Starting), CoordinatorMetrics::register());
        let (known, store_error) = (Arc::new(KnownCluster::new(secret)), watch::Sender::new(None));
        Server { readiness, standing, known, store_error, metrics }
    }

    /// `routes` with the coordinator's gRPC service added.
    pub fn routes(&self, routes: Routes) -> Routes {
        routes.add_service(
            CoordinatorServiceServer::new(self.clone()).max_decoding_message_size(MAX_GRPC_BYTES),
        )
    }

    fn running(&self) -> Result<Arc<Running>, Status> {
        match &*self.standing.borrow() {
            Standing::Starting => Err(Status::unavailable("it is waiting for NATS, or loading the world")),
            Standing::Standby => Err(Status::unavailable(
                "it is a standby; give --coordinator the URLs of all the coordinators, with commas between",
            )),
            Standing::Leading(running) => Ok(Arc::clone(running)),
        }
    }

    /// Stands by and leads in turn. `seed` is the world to start with if the store is empty, and must have been checked.
    pub async fn run(
        self,
        backend: impl Future<Output = anyhow::Result<Backend>>,
        seed: Option<Files>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let dropped = Ferry::dropped_counter();
        let Some(backend) = stop.run_until_cancelled(backend).await else { return Ok(()) };
        let Backend { bus, store } = backend?;
        let (lease, ferry) = (Lease::new(store), Ferry::start(bus, dropped));
        let terms = async {
            loop {
                // Before the lease is touched, which may be another cluster's.
                self.persist(|| self.known.refresh(lease.store())).await?;
                tokio::select! {
                    () = self.stand_by(&lease) => {}
                    error = self.known.watch(lease.store()) => return Err(error),
                }
                let ended = tokio::select! {
                    deposed = lease.keep(|renewed| self.report_store(renewed.err())) => Err(deposed.into()),
                    ended = self.lead(&lease, &ferry, seed.as_ref()) => ended,
                };
                self.step_down();
                match ended {
                    Err(error) if error.is::<Deposed>() => tracing::warn!("{error}"),
                    ended => return ended,
                }
            }
        };
        let result = stop.run_until_cancelled(terms).await.unwrap_or(Ok(()));
        self.step_down();
        tokio::time::timeout(RESIGN_TIMEOUT, lease.resign()).await.ok();
        result
    }

    /// Returns once it is this coordinator's turn.
    async fn stand_by(&self, lease: &Lease) {
        let report = |looked: Result<(), StoreError>| match looked {
            Ok(()) => {
                if !matches!(self.standing.send_replace(Standing::Standby), Standing::Standby) {
                    tracing::info!("standing by, as another coordinator leads");
                }
                self.readiness.stand_by();
            }
            Err(error) => self.report_store(Some(error.into())),
        };
        lease.acquire(report).await;
        self.standing.send_replace(Standing::Starting);
    }

    async fn lead(&self, lease: &Lease, ferry: &Ferry, seed: Option<&Files>) -> anyhow::Result<()> {
        let term = self.persist(|| self.known.begin_term(lease, seed)).await?;
        self.metrics.repairs.increment(term.is_repair.into());
        let running = Arc::new(start(term.cluster, lease.clone(), ferry.clone()).await?);
        self.standing.send_replace(Standing::Leading(Arc::clone(&running)));
        self.metrics.begin_term();
        self.report_store(None);
        tokio::try_join!(
            self.keep_deciding(&running),
            self.keep_storing(&running, term.revision),
            running.keep_hearing()
        )
        .map(drop)
    }

    fn step_down(&self) {
        if let Standing::Leading(running) = self.standing.send_replace(Standing::Starting) {
            running.ended.cancel();
        }
        self.metrics.end_term();
    }

    /// Shows the outcome of a request to the store in `/readyz` and in `throng status`.
    fn report_store(&self, error: Option<anyhow::Error>) {
        match &error {
            Some(error) => self.readiness.waiting_for(format!("the store ({error})")),
            None if matches!(*self.standing.borrow(), Standing::Leading(_)) => self.readiness.ready(),
            None => {}
        }
        self.store_error.send_replace(error.map(|error| error.to_string()));
    }

    /// Tries until the store answers.
    async fn persist<T, F: Future<Output = anyhow::Result<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> anyhow::Result<T> {
        loop {
            match attempt().await {
                Err(error) if error.is::<StoreError>() => self.report_store(Some(error)),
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
                self.metrics.record(&mut core);
                running.send_letters(&mut core);
            }
            running.decided.notify_one();
            tokio::time::timeout(DECIDE_INTERVAL, running.stirred.notified()).await.ok();
        }
    }

    async fn keep_storing(&self, running: &Running, mut revision: u64) -> anyhow::Result<()> {
        let store = running.lease.store();
        let mut reconnections = store.reconnections();
        loop {
            running.decided.notified().await;
            if store.reconnections() != reconnections {
                reconnections = store.reconnections();
                if !self.persist(|| self.known.is_stored(store)).await? {
                    // The next term starts by storing what is remembered.
                    return Err(Deposed.into());
                }
            }
            let Some(state): Option<StoredState> = running.core().poll_state() else { continue };
            revision = self.persist(|| storage::save(&running.lease, revision, &state)).await?;
            if let Some(edition) = running.editions.find(state.world_version) {
                self.known.remember(Cluster { state: state.clone(), world: Arc::clone(&edition.stored) });
            }
            let mut core = running.core();
            core.handle_stored(state);
            running.send_letters(&mut core);
            running.news.send_replace(());
        }
    }
}

async fn start(cluster: Cluster, lease: Lease, ferry: Ferry) -> anyhow::Result<Running> {
    let edition = Edition::compile(cluster.world, World::compile_stored)
        .await
        .context("this release cannot read the stored world")?;
    edition.world.warnings.iter().for_each(|warning| tracing::warn!("in the stored world: {warning}"));
    let (summary, origin_unix_us) = (&edition.summary, cluster.state.origin_unix_us);
    let clock = WorldClock::starting_at(storage::unix_us().saturating_sub(origin_unix_us));
    let term = cluster.state.serial;
    tracing::info!(world = summary.name, regions = summary.regions.len(), term, "coordinating");
    Ok(Running {
        term,
        ended: CancellationToken::new(),
        core: Mutex::new(Coordinator::new(summary, cluster.state, clock.now_us())),
        clock,
        origin_unix_us,
        lease,
        ferry,
        editions: Editions::new(edition),
        explanations: Inquiries::default(),
        inspections: Inquiries::default(),
        stirred: Notify::new(),
        decided: Notify::new(),
        news: watch::Sender::new(()),
    })
}
