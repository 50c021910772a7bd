//! The tick thread: feeds the core, ticks it on time, and starts the I/O that it asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use throng_cluster::{AppendError, BusPump, Coordinators, Readiness, Store, StoreError, WorldClock};
use throng_proto::Address;
use throng_proto::coordinator::{HeartbeatRequest, RegionState};
use throng_spatial::RegionId;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::log_reader::LogReader;
use super::metrics::NodeMetrics;
use super::{Event, fetch_world};
use crate::{DrainState, Node, Output};

/// The most logs that are read at once. The core seldom asks for more, unless the store is slow to answer.
const CONCURRENT_READS: usize = 128;
/// Waiting events are handled this many at a time before their I/O is started, so that they share bus messages.
const EVENTS_PER_BATCH: usize = 32;
/// The node reports itself not ready once an append has been failing for this long.
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// A read error stops affecting readiness after this long. A failed read is retried sooner, so by then no region is
/// waiting for the read.
const READ_ERROR_EXPIRY: Duration = Duration::from_secs(5);

/// The driver's handles for I/O.
pub struct NodeIo {
    pub clock: WorldClock,
    pub coordinators: Coordinators,
    pub pump: BusPump,
    pub store: Arc<dyn Store>,
    pub log_reader: Arc<LogReader>,
    /// The driver's own inbox, which receives the results of the I/O that the driver starts.
    pub inbox: mpsc::Sender<Event>,
    pub heartbeat: watch::Sender<HeartbeatRequest>,
    pub metrics: NodeMetrics,
    pub readiness: Readiness,
}

pub struct Driver {
    node: Node,
    io: NodeIo,
    reads: Arc<Semaphore>,
    subscriptions: HashMap<RegionId, AbortHandle>,
    /// Why the coordinator cannot be reached, if it cannot.
    coordinator_error: Option<String>,
    /// The error of the latest append that failed.
    append_error: Option<String>,
    /// The error and time of the latest read, if that read failed.
    read_error: Option<(String, Instant)>,
    store_reconnections: u64,
}

impl Driver {
    pub fn new(node: Node, io: NodeIo) -> Driver {
        Driver {
            node,
            io,
            reads: Arc::new(Semaphore::new(CONCURRENT_READS)),
            subscriptions: HashMap::new(),
            coordinator_error: Some("the coordinator to admit this node".to_owned()),
            append_error: None,
            read_error: None,
            store_reconnections: 0,
        }
    }

    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<Event>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        loop {
            let due_us = self.node.next_tick_us().min(self.node.next_heartbeat_us());
            tokio::select! {
                Some(event) = events.recv() => self.handle(event)?,
                () = tokio::time::sleep(Duration::from_micros(due_us.saturating_sub(self.io.clock.now_us()))) => {}
                () = stop.cancelled(), if self.node.drain_state() == DrainState::Running => {
                    self.node.stop(self.io.clock.now_us());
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
            if self.io.clock.now_us() >= self.node.next_heartbeat_us() {
                self.send_heartbeat();
                if let Some(exit) = self.node.poll_exit() {
                    return Ok(exit?);
                }
            }
        }
    }

    fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        let now_us = self.io.clock.now_us();
        match event {
            Event::BusMessage(payload) => self.node.handle_message(now_us, payload),
            Event::HeartbeatResponse(response) => {
                self.coordinator_error = None;
                self.node.handle_heartbeat_response(now_us, response);
            }
            Event::CoordinatorUnreachable(error) => {
                self.coordinator_error = Some(error);
                self.node.handle_heartbeat_error();
            }
            Event::World(version, world) => self.node.handle_world(version, world),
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
        let NodeIo { coordinators, pump, store, log_reader, inbox, metrics, .. } = &self.io;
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
                Output::FetchWorld(version) => {
                    let (coordinators, inbox) = (coordinators.clone(), inbox.clone());
                    tokio::spawn(async move {
                        inbox
                            .send(Event::World(version, fetch_world(&coordinators, version).await))
                            .await
                            .ok();
                    });
                }
            }
        }
    }

    fn send_heartbeat(&mut self) {
        let now_us = self.io.clock.now_us();
        let reconnections = self.io.store.reconnections();
        if std::mem::replace(&mut self.store_reconnections, reconnections) != reconnections {
            self.node.handle_store_reconnected();
        }
        let cut_off = !self.io.pump.is_connected();
        let heartbeat = self.node.heartbeat(now_us, cut_off);
        self.start_io();
        let damaged = heartbeat
            .regions
            .iter()
            .find(|report| report.state() == RegionState::Damaged)
            .map(|it| it.region);
        let stall_times = self.node.stall_times(now_us);
        let stall = self.append_error.as_ref().filter(|_| stall_times.append >= STALLED_AFTER);
        self.io.metrics.record_regions(&heartbeat.regions, stall_times);
        self.io.heartbeat.send_replace(heartbeat);
        match (stall, &self.coordinator_error) {
            _ if cut_off => self.io.readiness.waiting_for("NATS to come back"),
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
}
