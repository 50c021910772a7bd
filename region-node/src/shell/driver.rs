//! The tick thread: feeds the core, ticks it on time, and starts the I/O that it asks for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use throng_cluster::{AppendError, Ferry, Readiness, Store, WorldClock};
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

/// Logs read at once. The core asks for about as many at most, unless the store keeps its reads waiting.
const CONCURRENT_READS: usize = 128;
/// Waiting events are handled this many at a time before their I/O is started, so that they share bus messages.
const EVENTS_PER_BATCH: usize = 32;
/// A report goes early when a region changes hands, but no sooner than this after the last.
const MIN_REPORT_GAP: Duration = Duration::from_millis(10);
/// And this much later for each region that is changing hands. A report and its answer list every region, so making
/// them often would slow the takeover of thousands.
const REPORT_GAP_PER_REGION: Duration = Duration::from_micros(50);
/// A stopping node waits this long for the coordinator to move its regions, then stores them unasked.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// An append that has been refused for this long is no passing hitch.
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// Longer than a failed read takes to be made again. After that, no region is waiting for the read.
const READ_TROUBLE_LASTS: Duration = Duration::from_secs(5);

/// Where a node's I/O goes.
pub struct Ports {
    pub clock: WorldClock,
    pub ferry: Ferry,
    pub store: Arc<dyn Store>,
    pub log_reader: Arc<LogReader>,
    /// The driver's own, for the answers to what it starts.
    pub inbox: mpsc::Sender<Event>,
    pub report: watch::Sender<HeartbeatRequest>,
    pub metrics: NodeMetrics,
    pub readiness: Readiness,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    /// The coordinator is moving its regions, since then.
    Draining(Instant),
    /// It is storing them itself, since then.
    Storing(Instant),
}

pub struct Driver {
    node: Node,
    ports: Ports,
    /// Fetched, and not yet active.
    worlds: BTreeMap<u64, Arc<World>>,
    newest_world: u64,
    explanations: Vec<Explanation>,
    inspections: Vec<InspectResponse>,
    reads: Arc<Semaphore>,
    subscriptions: HashMap<RegionId, AbortHandle>,
    /// Why the coordinator cannot be reached, if it cannot.
    coordinator_trouble: Option<String>,
    /// Why the latest append to fail did so.
    append_trouble: Option<String>,
    /// Why the latest read failed, if it did, and when.
    read_trouble: Option<(String, Instant)>,
    store_reconnections: u64,
    reported_at: Instant,
    /// Some region was changing hands at the last report, so the next should not wait.
    unsettled: bool,
    /// How many regions were changing hands at the last report.
    regions_changing_hands: u32,
    stage: Stage,
}

impl Driver {
    pub fn new(node: Node, world_version: u64, ports: Ports) -> Driver {
        Driver {
            node,
            ports,
            worlds: BTreeMap::new(),
            newest_world: world_version,
            explanations: Vec::new(),
            inspections: Vec::new(),
            reads: Arc::new(Semaphore::new(CONCURRENT_READS)),
            subscriptions: HashMap::new(),
            coordinator_trouble: Some("the coordinator to admit this node".to_owned()),
            append_trouble: None,
            read_trouble: None,
            store_reconnections: 0,
            reported_at: Instant::now(),
            unsettled: false,
            regions_changing_hands: 0,
            stage: Stage::Running,
        }
    }

    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<Event>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        loop {
            let until_tick =
                Duration::from_micros(self.node.next_tick_us().saturating_sub(self.ports.clock.now_us()));
            let until_report = self.report_gap().saturating_sub(self.reported_at.elapsed());
            tokio::select! {
                Some(event) = events.recv() => self.handle(event)?,
                () = tokio::time::sleep(until_tick.min(until_report)) => {}
                () = stop.cancelled(), if self.stage == Stage::Running => {
                    tracing::info!("stopping: handing over regions");
                    (self.stage, self.unsettled) = (Stage::Draining(Instant::now()), true);
                }
            }
            // Only what is already waiting, so that neither ticks nor events can starve the other.
            for handled in 1..=events.len() {
                events.try_recv().map_or(Ok(()), |event| self.handle(event))?;
                if handled % EVENTS_PER_BATCH == 0 {
                    self.carry_out();
                }
            }
            self.carry_out();
            if self.ports.clock.now_us() >= self.node.next_tick_us() {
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
        if self.unsettled { early.min(BEAT_INTERVAL) } else { BEAT_INTERVAL }
    }

    fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        let now_us = self.ports.clock.now_us();
        match event {
            Event::Letter(payload) => self.node.handle_letter(now_us, payload),
            Event::Assignment(_) if matches!(self.stage, Stage::Storing(_)) => {}
            Event::Assignment(answer) => self.obey(now_us, answer),
            Event::World(version, world) => {
                self.worlds.insert(version, world);
                self.newest_world = self.newest_world.max(version);
            }
            Event::CoordinatorUnreachable(trouble) => self.coordinator_trouble = Some(trouble),
            Event::Refused(why) => bail!(why),
            Event::Read(region, epoch, log) => {
                if let Err(error) = &log {
                    tracing::warn!(%region, "cannot read its log, and will try again: {error}");
                }
                self.read_trouble = log.as_ref().err().map(|error| (error.to_string(), Instant::now()));
                self.node.handle_read(now_us, region, epoch, log);
                if self.node.logged_us() > now_us {
                    self.ports.clock.observe(self.node.logged_us());
                }
            }
            Event::Appended(region, epoch, result) => {
                if let Err(AppendError::Unavailable(error)) = &result {
                    self.append_trouble = Some(error.to_string());
                }
                self.node.handle_append(now_us, region, epoch, result);
            }
        }
        Ok(())
    }

    fn obey(&mut self, now_us: u64, answer: HeartbeatResponse) {
        let WorldVersions { active, staged } = answer.world.unwrap_or_default();
        if let Some(world) = self.worlds.remove(&active) {
            tracing::info!(version = active, "changing worlds");
            self.node.adopt(now_us, world, active);
        }
        self.worlds.retain(|&version, _| version == staged);
        self.coordinator_trouble = None;
        self.unsettled |= self.node.handle_assignment(now_us, &answer.tenures);
        let found = answer.inquiries.into_iter().filter_map(|npc| self.node.explain(now_us, NpcId(npc)));
        self.explanations = found.map(|(region, explanation)| describe(region, explanation)).collect();
        self.inspections = answer.inspections.into_iter().filter_map(|id| self.node.inspect(id)).collect();
        self.unsettled |= !(self.explanations.is_empty() && self.inspections.is_empty());
    }

    fn tick(&mut self) {
        let started = Instant::now();
        self.node.tick(self.ports.clock.now_us());
        self.carry_out();
        let (took, level) = (started.elapsed(), self.node.degradation_level());
        self.node.record_tick(took);
        self.ports.metrics.record_tick(took, &mut self.node);
        if self.node.degradation_level() != level {
            let (to, mean_ms) = (self.node.degradation_level(), self.node.mean_tick_us() / 1000);
            tracing::warn!(from = level, to, mean_ms, "degradation level changed");
        }
    }

    fn carry_out(&mut self) {
        let Ports { ferry, store, log_reader, inbox, metrics, .. } = &self.ports;
        for output in self.node.drain_outputs() {
            match output {
                Output::Send(letter) => ferry.send(letter),
                Output::Subscribe(region) => {
                    let deliveries =
                        ferry.clone().deliver(Address::Region(region), inbox.clone(), Event::Letter);
                    self.subscriptions.insert(region, tokio::spawn(deliveries).abort_handle());
                }
                Output::Unsubscribe(region) => {
                    self.subscriptions.remove(&region).iter().for_each(AbortHandle::abort)
                }
                Output::Read { region, epoch } => {
                    let (log_reader, inbox, reads) =
                        (Arc::clone(log_reader), inbox.clone(), Arc::clone(&self.reads));
                    tokio::spawn(async move {
                        let _turn = reads.acquire().await;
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
                    tokio::spawn(async move {
                        let started = Instant::now();
                        let result = store.append(region.0, after, record).await;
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
        let now_us = self.ports.clock.now_us();
        let reconnections = self.ports.store.reconnections();
        if std::mem::replace(&mut self.store_reconnections, reconnections) != reconnections {
            self.node.handle_store_reconnected();
        }
        let regions = self.node.reports(now_us);
        let damaged =
            regions.iter().find(|report| report.state() == RegionState::Damaged).map(|it| it.region);
        let backlog = self.node.backlog(now_us);
        let stall = self.append_trouble.as_ref().filter(|_| backlog.append >= STALLED_AFTER);
        self.ports.metrics.record_regions(&regions, backlog);
        let changing_hands =
            |report: &&RegionReport| matches!(report.state(), RegionState::Claiming | RegionState::Releasing);
        self.regions_changing_hands = regions.iter().filter(changing_hands).count() as u32;
        // While the store is down nothing will change soon, and hurrying would only load the coordinator.
        let bus_is_up = self.ports.ferry.is_connected();
        (self.unsettled, self.reported_at) = (bus_is_up && self.regions_changing_hands > 0, Instant::now());
        self.ports.report.send_modify(|report| {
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
            report.stopping = self.stage != Stage::Running;
        });
        match (stall, &self.coordinator_trouble) {
            _ if !bus_is_up => self.ports.readiness.waiting_for("NATS to come back"),
            (Some(stall), _) => {
                self.ports.readiness.waiting_for(format!("its appends, and so deaths and handoffs: {stall}"))
            }
            (None, Some(trouble)) => self.ports.readiness.waiting_for(trouble),
            (None, None) => match (&self.read_trouble, damaged) {
                (Some((error, at)), _) if at.elapsed() < READ_TROUBLE_LASTS => {
                    self.ports.readiness.waiting_for(format!("its regions' logs: {error}"))
                }
                (_, Some(region)) => self
                    .ports
                    .readiness
                    .waiting_for(format!("`throng recover {region}`, as that region's log is damaged")),
                _ => self.ports.readiness.ready(),
            },
        }
    }

    fn has_stopped(&mut self) -> anyhow::Result<bool> {
        let (held, unstored) = {
            let regions = &self.ports.report.borrow().regions;
            (regions.len(), regions.iter().filter(|report| report.state().is_owned()).count())
        };
        match self.stage {
            // An empty node stays for one beat, or the coordinator would not hear that it meant to go.
            Stage::Draining(since) if held == 0 => return Ok(since.elapsed() >= BEAT_INTERVAL),
            Stage::Draining(since)
                if self.coordinator_trouble.is_some() || since.elapsed() > DRAIN_TIMEOUT =>
            {
                (self.stage, self.unsettled) = (Stage::Storing(Instant::now()), true);
                self.node.release_all(self.ports.clock.now_us());
                self.carry_out();
            }
            Stage::Storing(_) if unstored == 0 => return Ok(true),
            Stage::Storing(since) if since.elapsed() > STORE_TIMEOUT => {
                bail!(
                    "stopped with {unstored} regions not stored, as NATS does not answer; they will resume from their logs"
                )
            }
            Stage::Running | Stage::Draining(_) | Stage::Storing(_) => {}
        }
        Ok(false)
    }
}
