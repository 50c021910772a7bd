//! Connects a [`Coordinator`] to gRPC, the bus, the store and the clock.

mod metrics;
mod node_queries;
mod push;
mod service;
mod world_flag;

use std::convert::identity;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use throng_cluster::{
    Backend, BusPump, MAX_GRPC_BYTES, RETRY_INTERVAL, Readiness, Secret, Store, StoreError, WorldClock,
};
use throng_proto::Address;
use throng_proto::coordinator::coordinator_service_server::CoordinatorServiceServer;
use throng_proto::coordinator::{ExplainResponse, InspectResponse, StoredState};
use throng_world::World;
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;

use self::metrics::CoordinatorMetrics;
use self::node_queries::NodeQueries;
use self::world_flag::WorldFlag;
use crate::lease::{LeadershipLost, Lease};
use crate::open::KnownCluster;
use crate::storage::{self, StoredCluster};
use crate::{Coordinator, WorldSource, WorldVersion};

const DECIDE_INTERVAL: Duration = Duration::from_millis(100);
const INBOX_MESSAGES: usize = 4096;
/// Bounds the wait to resign, so that a stopping leader does not hang while NATS is down.
const RESIGN_TIMEOUT: Duration = Duration::from_secs(1);

/// One term as leader: what the gRPC handlers share with the task that stores the state.
struct LeaderTerm {
    term: u64,
    ended: CancellationToken,
    core: Mutex<Coordinator>,
    clock: WorldClock,
    origin_unix_us: u64,
    lease: Lease,
    pump: BusPump,
    explanations: NodeQueries<u64, ExplainResponse>,
    inspections: NodeQueries<u32, InspectResponse>,
    /// Wakes the deciding task when an event may call for a decision.
    wake: Notify,
    /// Wakes the storing task and any push, when there may be a new state to store or a new task.
    decided: watch::Sender<()>,
    /// Wakes the heartbeat streams when assignments, world versions or queries may have changed.
    assignments_changed: watch::Sender<()>,
}

impl LeaderTerm {
    fn core(&self) -> MutexGuard<'_, Coordinator> {
        self.core.lock().expect("a panic in the core ends the process")
    }

    async fn while_leading<T>(&self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let ended = || Err(Status::unavailable("it stopped leading before it had finished"));
        self.ended.run_until_cancelled(work).await.unwrap_or_else(ended)
    }

    /// Sends the core's messages while its lock is held, so that they leave in the order in which they were made.
    fn send_messages(&self, core: &mut Coordinator) {
        core.poll_messages(self.clock.now_us()).into_iter().for_each(|message| self.pump.send(message));
    }

    async fn keep_receiving(&self) -> anyhow::Result<()> {
        let (inbox, mut messages) = mpsc::channel::<Bytes>(INBOX_MESSAGES);
        let receive = async {
            while let Some(payload) = messages.recv().await {
                self.core().handle_message(self.clock.now_us(), &payload);
                self.wake.notify_one();
            }
        };
        tokio::join!(self.pump.clone().deliver(Address::Coordinator, inbox, identity), receive);
        Ok(())
    }
}

#[derive(Clone)]
enum LeaderState {
    Starting,
    Standby,
    Leading(Arc<LeaderTerm>),
}

/// A coordinator server. Serve its [`Self::routes`] from the start: they answer "unavailable" unless [`Self::run`] is
/// leading.
#[derive(Clone)]
pub struct Server {
    readiness: Readiness,
    leader_state: watch::Sender<LeaderState>,
    known: Arc<KnownCluster>,
    /// Why the latest request to the store failed, if it did.
    store_error: watch::Sender<Option<String>>,
    metrics: CoordinatorMetrics,
}

impl Server {
    pub fn new(secret: &Secret, readiness: Readiness) -> Server {
        let (leader_state, metrics) =
            (watch::Sender::new(LeaderState::Starting), CoordinatorMetrics::register());
        let (known, store_error) = (Arc::new(KnownCluster::new(secret)), watch::Sender::new(None));
        Server { readiness, leader_state, known, store_error, metrics }
    }

    /// `routes` with the coordinator's gRPC service added.
    pub fn routes(&self, routes: Routes) -> Routes {
        routes.add_service(
            CoordinatorServiceServer::new(self.clone()).max_decoding_message_size(MAX_GRPC_BYTES),
        )
    }

    fn leader_term(&self) -> Result<Arc<LeaderTerm>, Status> {
        match &*self.leader_state.borrow() {
            LeaderState::Starting => Err(Status::unavailable("it is waiting for NATS, or loading the world")),
            LeaderState::Standby => Err(Status::unavailable(
                "it is a standby; give --coordinator the URLs of all the coordinators, with commas between",
            )),
            LeaderState::Leading(leader_term) => Ok(Arc::clone(leader_term)),
        }
    }

    /// Alternates between standing by and leading. `source` is the world of a new cluster. A stored cluster is pushed that world if its
    /// directory has changed since the cluster last took it.
    pub async fn run(
        self,
        backend: impl Future<Output = anyhow::Result<Backend>>,
        source: Option<WorldSource>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let dropped = BusPump::dropped_counter();
        let Some(backend) = stop.run_until_cancelled(backend).await else { return Ok(()) };
        let Backend { bus, store } = backend?;
        let (lease, pump) = (Lease::new(store), BusPump::start(bus, dropped));
        let terms = async {
            let world_flag =
                self.retry_store(|| self.check_world_flag(source.as_ref(), lease.store())).await?;
            loop {
                // Check the store before touching the lease, because the store may be another cluster's.
                self.retry_store(|| self.known.refresh(lease.store())).await?;
                tokio::select! {
                    () = self.stand_by(&lease) => {}
                    error = self.known.watch(lease.store()) => return Err(error),
                }
                let ended = tokio::select! {
                    lost = lease.keep(|renewed| self.report_store(renewed.err())) => Err(lost.into()),
                    ended = self.lead(&lease, &pump, source.as_ref(), world_flag.as_ref()) => ended,
                };
                self.step_down();
                match ended {
                    Err(error) if error.is::<LeadershipLost>() => tracing::warn!("{error}"),
                    ended => return ended,
                }
            }
        };
        let result = stop.run_until_cancelled(terms).await.unwrap_or(Ok(()));
        self.step_down();
        tokio::time::timeout(RESIGN_TIMEOUT, lease.resign()).await.ok();
        result
    }

    async fn check_world_flag<'a>(
        &self,
        source: Option<&'a WorldSource>,
        store: &dyn Store,
    ) -> anyhow::Result<Option<WorldFlag<'a>>> {
        self.known.refresh(store).await?;
        let Some((source, cluster)) = source.zip(self.known.cluster()) else { return Ok(None) };
        WorldFlag::check(source, &cluster, store).await
    }

    /// Returns once this coordinator holds the lease.
    async fn stand_by(&self, lease: &Lease) {
        let report = |looked: Result<(), StoreError>| match looked {
            Ok(()) => {
                if !matches!(self.leader_state.send_replace(LeaderState::Standby), LeaderState::Standby) {
                    tracing::info!("standing by, as another coordinator leads");
                }
                self.readiness.stand_by();
            }
            Err(error) => self.report_store(Some(error.into())),
        };
        lease.acquire(report).await;
        self.leader_state.send_replace(LeaderState::Starting);
    }

    async fn lead(
        &self,
        lease: &Lease,
        pump: &BusPump,
        source: Option<&WorldSource>,
        world_flag: Option<&WorldFlag<'_>>,
    ) -> anyhow::Result<()> {
        let term = self.retry_store(|| self.known.begin_term(lease, source)).await?;
        self.metrics.repairs.increment(term.is_repair.into());
        let leader_term = Arc::new(start(term.cluster, lease.clone(), pump.clone()).await?);
        self.leader_state.send_replace(LeaderState::Leading(Arc::clone(&leader_term)));
        self.metrics.begin_term();
        self.report_store(None);
        let apply_world_flag = async {
            if let Some(world_flag) = world_flag { world_flag.apply(&leader_term).await } else { Ok(()) }
        };
        tokio::try_join!(
            apply_world_flag,
            self.keep_deciding(&leader_term),
            self.keep_storing(&leader_term, term.revision),
            leader_term.keep_receiving()
        )
        .map(drop)
    }

    fn step_down(&self) {
        if let LeaderState::Leading(leader_term) = self.leader_state.send_replace(LeaderState::Starting) {
            leader_term.ended.cancel();
        }
        self.metrics.end_term();
    }

    /// Shows the outcome of a request to the store in `/readyz` and in `throng status`.
    fn report_store(&self, error: Option<anyhow::Error>) {
        match &error {
            Some(error) => self.readiness.waiting_for(format!("JetStream ({error})")),
            None if matches!(*self.leader_state.borrow(), LeaderState::Leading(_)) => self.readiness.ready(),
            None => {}
        }
        self.store_error.send_replace(error.map(|error| error.to_string()));
    }

    /// Repeats `attempt` until the store answers.
    async fn retry_store<T, F: Future<Output = anyhow::Result<T>>>(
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

    async fn keep_deciding(&self, leader_term: &LeaderTerm) -> anyhow::Result<()> {
        loop {
            {
                let mut core = leader_term.core();
                core.decide(leader_term.clock.now_us());
                self.metrics.record(&mut core);
                leader_term.send_messages(&mut core);
            }
            leader_term.decided.send_replace(());
            tokio::time::timeout(DECIDE_INTERVAL, leader_term.wake.notified()).await.ok();
        }
    }

    async fn keep_storing(&self, leader_term: &LeaderTerm, mut revision: u64) -> anyhow::Result<()> {
        let store = leader_term.lease.store();
        let (mut reconnections, mut decided) = (store.reconnections(), leader_term.decided.subscribe());
        decided.mark_changed();
        loop {
            decided.changed().await?;
            if store.reconnections() != reconnections {
                reconnections = store.reconnections();
                if !self.retry_store(|| self.known.is_stored(store)).await? {
                    // End the term. The next term starts by storing the remembered cluster.
                    return Err(LeadershipLost.into());
                }
            }
            let Some(state): Option<StoredState> = leader_term.core().poll_state() else { continue };
            revision = self.retry_store(|| storage::save(&leader_term.lease, revision, &state)).await?;
            let mut core = leader_term.core();
            core.handle_stored(state.clone());
            self.known.remember(StoredCluster { state, world: Arc::clone(&core.pushes.active().stored) });
            leader_term.send_messages(&mut core);
            leader_term.assignments_changed.send_replace(());
        }
    }
}

async fn start(cluster: StoredCluster, lease: Lease, pump: BusPump) -> anyhow::Result<LeaderTerm> {
    let compile = move || {
        let world = World::compile_stored(&storage::decode_files(&cluster.world.files))?;
        anyhow::Ok(WorldVersion::new(cluster.world, Arc::new(world)))
    };
    let world_version =
        tokio::task::spawn_blocking(compile).await?.context("this release cannot read the stored world")?;
    world_version.world.warnings.iter().for_each(|warning| tracing::warn!("in the stored world: {warning}"));
    let (summary, origin_unix_us) = (&world_version.summary, cluster.state.origin_unix_us);
    let clock = WorldClock::starting_at(cluster.state.world_us(storage::unix_us()));
    let term = cluster.state.serial;
    tracing::info!(world = summary.name, regions = summary.regions.len(), term, "coordinating");
    Ok(LeaderTerm {
        term,
        ended: CancellationToken::new(),
        core: Mutex::new(Coordinator::new(world_version, cluster.state, clock.now_us())),
        clock,
        origin_unix_us,
        lease,
        pump,
        explanations: NodeQueries::default(),
        inspections: NodeQueries::default(),
        wake: Notify::new(),
        decided: watch::Sender::new(()),
        assignments_changed: watch::Sender::new(()),
    })
}
