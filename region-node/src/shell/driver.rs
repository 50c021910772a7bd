//! The tick thread: feeds the core, ticks it on time, and starts the I/O that it asks for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use throng_cluster::{AppendError, BusPump, Readiness, Store, StoreError, WorldClock};
use throng_proto::Address;
use throng_proto::coordinator::{
    Explanation, HeartbeatRequest, HeartbeatResponse, InspectResponse, RegionReport, RegionState,
    WorldVersions,
};
use throng_spatial::{NpcId, RegionId};
use throng_world::World;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::Event;
use super::explanation::describe;
use super::heartbeat::BEAT_INTERVAL;
use super::log_reader::LogReader;
use super::metrics::NodeMetrics;
use crate::{Node, Output};

/// The most logs that are read at once. The core seldom asks for more, unless the store is slow to answer.
const CONCURRENT_READS: usize = 128;
/// Waiting events are handled this many at a time before their I/O is started, so that they share bus messages.
const EVENTS_PER_BATCH: usize = 32;
/// A report is sent early when a region changes owner, but no sooner than this after the last report.
const MIN_REPORT_GAP: Duration = Duration::from_millis(10);
/// Added to [`MIN_REPORT_GAP`] for each region that is changing owner. A report and its response list every region, so
/// frequent reports would slow the takeover of thousands.
const REPORT_GAP_PER_REGION: Duration = Duration::from_micros(50);
/// A stopping node waits this long for the coordinator to move its regions, and then stores them by itself.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// The node reports itself not ready once an append has been failing for this long.
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// A read error stops affecting readiness after this long. A failed read is retried sooner, so by then no region is
/// waiting for the read.
const READ_ERROR_EXPIRY: Duration = Duration::from_secs(5);

/// The driver's handles for I/O.
pub struct NodeIo {
    pub clock: WorldClock,
    pub pump: BusPump,
    pub store: Arc<dyn Store>,
    pub log_reader: Arc<LogReader>,
    /// The driver's own inbox, which receives the results of the I/O that the driver starts.
    pub inbox: mpsc::Sender<Event>,
    pub report: watch::Sender<HeartbeatRequest>,
    pub metrics: NodeMetrics,
    pub readiness: Readiness,
}

#[derive(Clone, Copy, PartialEq)]
enum DrainState {
    Running,
    /// The coordinator has been moving the node's regions since this instant.
    Draining(Instant),
    /// The node has been storing its regions by itself since this instant.
    Storing(Instant),
}

pub struct Driver {
    node: Node,
    io: NodeIo,
    /// Worlds that are fetched and not yet active, by version.
    worlds: BTreeMap<u64, Arc<World>>,
    newest_world: u64,
    explanations: Vec<Explanation>,
    inspections: Vec<InspectResponse>,
    reads: Arc<Semaphore>,
    subscriptions: HashMap<RegionId, AbortHandle>,
    /// Why the coordinator cannot be reached, if it cannot.
    coordinator_error: Option<String>,
    /// The error of the latest append that failed.
    append_error: Option<String>,
    /// The error and time of the latest read, if that read failed.
    read_error: Option<(String, Instant)>,
    store_reconnections: u64,
    reported_at: Instant,
    /// The next report should not wait for the heartbeat interval, for example because a region is changing owner.
    report_early: bool,
    /// How many regions were changing owner at the last report.
    regions_changing_hands: u32,
    drain_state: DrainState,
}

impl Driver {
    pub fn new(node: Node, world_version: u64, io: NodeIo) -> Driver {
        Driver {
            node,
            io,
            worlds: BTreeMap::new(),
            newest_world: world_version,
            explanations: Vec::new(),
            inspections: Vec::new(),
            reads: Arc::new(Semaphore::new(CONCURRENT_READS)),
            subscriptions: HashMap::new(),
            coordinator_error: Some("the coordinator to admit this node".to_owned()),
            append_error: None,
            read_error: None,
            store_reconnections: 0,
            reported_at: Instant::now(),
            report_early: false,
            regions_changing_hands: 0,
            drain_state: DrainState::Running,
        }
    }

    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<Event>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        loop {
            let until_tick =
                Duration::from_micros(self.node.next_tick_us().saturating_sub(self.io.clock.now_us()));
            let until_report = self.report_gap().saturating_sub(self.reported_at.elapsed());
            tokio::select! {
                Some(event) = events.recv() => self.handle(event)?,
                () = tokio::time::sleep(until_tick.min(until_report)) => {}
                () = stop.cancelled(), if self.drain_state == DrainState::Running => {
                    tracing::info!("stopping: handing over regions");
                    (self.drain_state, self.report_early) = (DrainState::Draining(Instant::now()), true);
                }
            }
            // Handle only the events that are already waiting, so that neither ticks nor events can starve the other.
            for handled in 1..=events.len() {
                events.try_recv().map_or(Ok(()), |event| self.handle(event))?;
                if handled % EVENTS_PER_BATCH == 0 {
                    self.start_io();
                }
            }
            self.start_io();
            if self.io.clock.now_us() >= self.node.next_tick_us() {
                self.tick();
            }
            if self.reported_at.elapsed() >= self.report_gap() {
                self.report();
                if self.has_stopped()? {
                    return Ok(());
                }
            }
        }
    }

    fn report_gap(&self) -> Duration {
        let early = MIN_REPORT_GAP + REPORT_GAP_PER_REGION * self.regions_changing_hands;
        if self.report_early { early.min(BEAT_INTERVAL) } else { BEAT_INTERVAL }
    }

    fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        let now_us = self.io.clock.now_us();
        match event {
            Event::BusMessage(payload) => self.node.handle_message(now_us, payload),
            Event::Assignment(_) if matches!(self.drain_state, DrainState::Storing(_)) => {}
            Event::Assignment(answer) => self.apply_assignment(now_us, answer),
            Event::World(version, world) => {
                self.worlds.insert(version, world);
                self.newest_world = self.newest_world.max(version);
            }
            Event::CoordinatorUnreachable(error) => self.coordinator_error = Some(error),
            Event::Refused(why) => bail!(why),
            Event::Read(region, epoch, log) => {
                if let Err(error) = &log {
                    tracing::warn!(%region, "cannot read its log, and will try again: {error}");
                }
                self.read_error = log.as_ref().err().map(|error| (error.to_string(), Instant::now()));
                self.node.handle_read(now_us, region, epoch, log);
                if self.node.logged_us() > now_us {
                    self.io.clock.observe(self.node.logged_us());
                }
            }
            Event::Appended(region, epoch, result) => {
                if let Err(AppendError::Unavailable(error)) = &result {
                    self.append_error = Some(error.to_string());
                }
                self.node.handle_append(now_us, region, epoch, result);
            }
        }
        Ok(())
    }

    fn apply_assignment(&mut self, now_us: u64, answer: HeartbeatResponse) {
        let WorldVersions { active, staged } = answer.world.unwrap_or_default();
        if let Some(world) = self.worlds.remove(&active) {
            tracing::info!(version = active, "changing worlds");
            self.node.switch_world(now_us, world, active);
        }
        self.worlds.retain(|&version, _| version == staged);
        self.coordinator_error = None;
        self.report_early |= self.node.handle_assignment(now_us, &answer.assignments);
        let found = answer.npc_queries.into_iter().filter_map(|npc| self.node.explain(now_us, NpcId(npc)));
        self.explanations = found.map(|(region, explanation)| describe(region, explanation)).collect();
        self.inspections = answer.inspections.into_iter().filter_map(|id| self.node.inspect(id)).collect();
        self.report_early |= !(self.explanations.is_empty() && self.inspections.is_empty());
    }

    fn tick(&mut self) {
        let started = Instant::now();
        self.node.tick(self.io.clock.now_us());
        self.start_io();
        let (took, level) = (started.elapsed(), self.node.degradation_level());
        self.node.record_tick(took);
        self.io.metrics.record_tick(took, &mut self.node);
        if self.node.degradation_level() != level {
            let (to, mean_ms) = (self.node.degradation_level(), self.node.mean_tick_us() / 1000);
            tracing::warn!(from = level, to, mean_ms, "degradation level changed");
        }
    }

    fn start_io(&mut self) {
        let NodeIo { pump, store, log_reader, inbox, metrics, .. } = &self.io;
        for output in self.node.drain_outputs() {
            match output {
                Output::Send(message) => pump.send(message),
                Output::Subscribe(region) => {
                    let deliveries =
                        pump.clone().deliver(Address::Region(region), inbox.clone(), Event::BusMessage);
                    self.subscriptions.insert(region, tokio::spawn(deliveries).abort_handle());
                }
                Output::Unsubscribe(region) => {
                    self.subscriptions.remove(&region).iter().for_each(AbortHandle::abort)
                }
                Output::Read { region, epoch } => {
                    let (log_reader, inbox, reads) =
                        (Arc::clone(log_reader), inbox.clone(), Arc::clone(&self.reads));
                    tokio::spawn(async move {
                        let _permit = reads.acquire().await;
                        let event = match log_reader.read(region).await {
                            Ok(log) => Event::Read(region, epoch, log),
                            Err(error) => Event::Refused(error.to_string()),
                        };
                        inbox.send(event).await.ok();
                    });
                }
                Output::Append { region, epoch, after, record } => {
                    let (store, inbox, seconds) =
                        (Arc::clone(store), inbox.clone(), metrics.append_seconds.clone());
                    let known_reconnections = self.store_reconnections;
                    tokio::spawn(async move {
                        let started = Instant::now();
                        // After a reconnection, `after` is not safe to use until the node has checked the log.
                        let result = if store.reconnections() == known_reconnections {
                            store.append(region.0, after, record).await
                        } else {
                            Err(StoreError("NATS has just reconnected".to_owned()).into())
                        };
                        seconds.record(started.elapsed());
                        inbox.send(Event::Appended(region, epoch, result)).await.ok();
                    });
                }
                Output::Purge { region, below } => {
                    let store = Arc::clone(store);
                    tokio::spawn(async move { store.purge(region.0, below).await });
                }
            }
        }
    }

    fn report(&mut self) {
        let now_us = self.io.clock.now_us();
        let reconnections = self.io.store.reconnections();
        if std::mem::replace(&mut self.store_reconnections, reconnections) != reconnections {
            self.node.handle_store_reconnected();
        }
        let regions = self.node.reports(now_us);
        let damaged =
            regions.iter().find(|report| report.state() == RegionState::Damaged).map(|it| it.region);
        let stall_times = self.node.stall_times(now_us);
        let stall = self.append_error.as_ref().filter(|_| stall_times.append >= STALLED_AFTER);
        self.io.metrics.record_regions(&regions, stall_times);
        let changing_hands =
            |report: &&RegionReport| matches!(report.state(), RegionState::Claiming | RegionState::Releasing);
        self.regions_changing_hands = regions.iter().filter(changing_hands).count() as u32;
        // While NATS is down nothing will change soon, and early reports would only load the coordinator.
        let bus_is_up = self.io.pump.is_connected();
        (self.report_early, self.reported_at) =
            (bus_is_up && self.regions_changing_hands > 0, Instant::now());
        self.io.report.send_modify(|report| {
            report.regions = regions;
            report.cut_off = !bus_is_up;
            report.world =
                Some(WorldVersions { active: self.node.world_version(), staged: self.newest_world });
            report.explanations = std::mem::take(&mut self.explanations);
            report.inspections = std::mem::take(&mut self.inspections);
            report.crossings = self.node.crossings();
            report.degradation_level = self.node.degradation_level().into();
            report.tick_us = self.node.mean_tick_us() as u32;
            report.logged_us = self.node.logged_us();
            report.stopping = self.drain_state != DrainState::Running;
        });
        match (stall, &self.coordinator_error) {
            _ if !bus_is_up => self.io.readiness.waiting_for("NATS to come back"),
            (Some(stall), _) => {
                self.io.readiness.waiting_for(format!("its appends, and so deaths and handoffs: {stall}"))
            }
            (None, Some(error)) => self.io.readiness.waiting_for(error),
            (None, None) => match (&self.read_error, damaged) {
                (Some((error, at)), _) if at.elapsed() < READ_ERROR_EXPIRY => {
                    self.io.readiness.waiting_for(format!("its regions' logs: {error}"))
                }
                (_, Some(region)) => self
                    .io
                    .readiness
                    .waiting_for(format!("`throng recover {region}`, as that region's log is damaged")),
                _ => self.io.readiness.ready(),
            },
        }
    }

    fn has_stopped(&mut self) -> anyhow::Result<bool> {
        let (held, unstored) = {
            let regions = &self.io.report.borrow().regions;
            (regions.len(), regions.iter().filter(|report| report.state().is_owned()).count())
        };
        match self.drain_state {
            // A node with no regions stays for one heartbeat, so that the coordinator learns that the stop is
            // deliberate.
            DrainState::Draining(since) if held == 0 => return Ok(since.elapsed() >= BEAT_INTERVAL),
            DrainState::Draining(since)
                if self.coordinator_error.is_some() || since.elapsed() > DRAIN_TIMEOUT =>
            {
                (self.drain_state, self.report_early) = (DrainState::Storing(Instant::now()), true);
                self.node.release_all(self.io.clock.now_us());
                self.start_io();
            }
            DrainState::Storing(_) if unstored == 0 => return Ok(true),
            DrainState::Storing(since) if since.elapsed() > STORE_TIMEOUT => {
                bail!(
                    "stopped with {unstored} regions not stored, as NATS does not answer; they will resume from their logs"
                )
            }
            DrainState::Running | DrainState::Draining(_) | DrainState::Storing(_) => {}
        }
        Ok(false)
    }
}
