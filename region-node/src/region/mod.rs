//! The lifecycle of one region on one node at one epoch, from reading its log to releasing it.

mod action_outbox;
mod census;
mod commands;
mod committed_view;
mod director;
mod doors;
mod event_outbox;
mod frame_builder;
mod ghost_sync;
mod handoff;
mod interest;
mod loaded;
mod marches;
mod noises;
mod npc_details;
mod npc_sources;
mod obstacles;
mod overhangs;
mod owned;
mod panic_backoff;
mod sim_events;
mod staged;
mod takeover;
mod visibility;
mod watch;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use throng_cluster::{AppendError, Entry, StoreError};
use throng_proto::coordinator::{RecordId, RegionReport, RegionState};
use throng_sim::SpawnPoint;
use throng_spatial::{RegionShape, Tick};

pub use self::census::count_spawned_in;
pub use self::commands::outcome_of;
pub use self::doors::find_door;
pub use self::frame_builder::max_encoded_bytes;
pub use self::obstacles::STORED_COPIES_M;
pub use self::owned::{OwnedRegion, TickPlan};
use self::panic_backoff::PanicBackoff;
pub use self::watch::Scratch;
use crate::effects::{Context, Output};
use crate::log::{AppendResult, Damage, ExpectedLog, LogPosition, LogWriter, is_tombstone};

const READ_RETRY_S: f32 = 0.3;
/// A damaged log is read again this often, so that the region restarts by itself once the log is recovered.
const DAMAGED_RETRY_S: f32 = 5.0;
/// Load is averaged over about this long.
const LOAD_WINDOW_S: f32 = 5.0;

enum RegionLifecycle {
    /// The log has not yet been read and claimed.
    Unclaimed {
        damaged: bool,
    },
    Owned(Box<OwnedRegion>),
    /// A destroyed instance, whose tombstone is being appended.
    WritingTombstone(LogWriter),
    /// The region stays down until this tick. It is then reported lost, so that the coordinator restarts it.
    Panicked(Tick),
    /// Released, lost or purged. The region is kept, to repeat this report, until the coordinator changes its
    /// assignment.
    Ended(RegionReport),
}

pub struct Region {
    shape: RegionShape,
    epoch: u64,
    /// What the log read in flight must find.
    expected: ExpectedLog,
    /// The latest record that the store is known to have acknowledged.
    high_water_mark: RecordId,
    /// The scrubber has asked for the log to be read, only to check that it is sound.
    wants_check: bool,
    /// The region is an instance that has been destroyed.
    ending: bool,
    lifecycle: RegionLifecycle,
    /// When the log may next be read. `None` while a read is in flight.
    read_at: Option<Tick>,
    panic_backoff: PanicBackoff,
    mean_work: f32,
    ticks_averaged: u32,
}

impl Region {
    pub fn new(cx: &mut Context, shape: RegionShape, epoch: u64, expected: ExpectedLog) -> Region {
        let mut region = Region::unclaimed(shape, epoch, expected);
        region.read_if_wanted(cx);
        region
    }

    /// A region that only waits for the coordinator to give it a new epoch.
    pub fn lost(shape: RegionShape, epoch: u64) -> Region {
        let mut region = Region::unclaimed(shape, epoch, ExpectedLog::default());
        region.end(RegionState::Lost);
        region
    }

    fn unclaimed(shape: RegionShape, epoch: u64, expected: ExpectedLog) -> Region {
        Region {
            shape,
            epoch,
            expected,
            high_water_mark: expected.high_water_mark,
            wants_check: false,
            ending: false,
            lifecycle: RegionLifecycle::Unclaimed { damaged: false },
            read_at: Some(Tick(0)),
            panic_backoff: PanicBackoff::default(),
            mean_work: 0.0,
            ticks_averaged: 0,
        }
    }

    /// Starts the region again at a later epoch.
    pub fn restart(&mut self, cx: &mut Context, epoch: u64, mut expected: ExpectedLog) {
        expected.high_water_mark = expected.high_water_mark.max(self.high_water_mark);
        *self = Region { panic_backoff: self.panic_backoff, ..Region::new(cx, self.shape, epoch, expected) };
    }

    /// Gives the region up if the coordinator knows of a record of this epoch that this owner never wrote. NATS has then lost
    /// both an earlier claim and the state that assigned it, and the next claim reports the damage.
    pub fn handle_high_water_mark(&mut self, cx: &mut Context, mark: RecordId) {
        if mark.epoch == self.epoch && self.owned().is_some_and(|owned| mark > owned.writer().position().id())
        {
            self.lose(cx, "another owner had its epoch, and NATS has lost that owner's records");
        }
    }

    pub fn shape(&self) -> RegionShape {
        self.shape
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn owned(&self) -> Option<&OwnedRegion> {
        match &self.lifecycle {
            RegionLifecycle::Owned(owned) => Some(owned),
            RegionLifecycle::Unclaimed { .. }
            | RegionLifecycle::WritingTombstone(_)
            | RegionLifecycle::Panicked(_)
            | RegionLifecycle::Ended(_) => None,
        }
    }

    /// Whether the log is being read, or the first appends after the read are not yet stored.
    pub fn is_opening(&self) -> bool {
        self.read_at.is_none() || self.owned().is_some_and(OwnedRegion::is_starting)
    }

    pub fn handle_store_reconnected(&mut self) {
        if let RegionLifecycle::Owned(owned) = &mut self.lifecycle {
            owned.writer_mut().handle_store_reconnected();
        }
    }

    /// Requests a read of the log, to check that the store still holds every record that it acknowledged.
    pub fn check_log(&mut self, cx: &mut Context) {
        self.wants_check = self.owned().is_some_and(|owned| !owned.is_starting());
        self.read_if_wanted(cx);
    }

    fn blank_report(&self) -> RegionReport {
        RegionReport {
            region: self.shape.id.0,
            epoch: self.epoch,
            high_water_mark: Some(self.high_water_mark),
            map: self.shape.map.into(),
            ..RegionReport::default()
        }
    }

    pub fn report(&self, cx: &Context) -> RegionReport {
        let blank = self.blank_report();
        match &self.lifecycle {
            RegionLifecycle::Unclaimed { damaged } if !self.ending => {
                let state = if *damaged { RegionState::Damaged } else { RegionState::Claiming };
                RegionReport { state: state.into(), ..blank }
            }
            RegionLifecycle::Unclaimed { .. } | RegionLifecycle::WritingTombstone(_) => {
                RegionReport { state: RegionState::Ending.into(), ..blank }
            }
            RegionLifecycle::Owned(owned) => RegionReport {
                state: owned.state(cx).into(),
                npcs: owned.npc_count(),
                npcs_exported: owned.handoff_channels().npcs_exported(),
                load: self.mean_work as u32,
                occupied: owned.is_occupied(),
                populated_below: owned.populated_below().0,
                ..blank
            },
            RegionLifecycle::Panicked(_) => blank,
            RegionLifecycle::Ended(report) => *report,
        }
    }

    /// Runs `act` if the region is owned. A panic in `act` stops this region and harms no other.
    pub fn with_owned<T>(
        &mut self,
        cx: &mut Context,
        act: impl FnOnce(&mut OwnedRegion, &mut Context) -> T,
    ) -> Option<T> {
        let RegionLifecycle::Owned(owned) = &mut self.lifecycle else { return None };
        let result = catch_unwind(AssertUnwindSafe(|| act(owned, cx)));
        self.high_water_mark = self.high_water_mark.max(owned.writer().acknowledged());
        if let Err(panic) = &result {
            self.handle_panic(cx, &**panic);
        } else if owned.state(cx) == RegionState::Released {
            self.lifecycle = RegionLifecycle::Ended(self.report(cx));
        } else if owned.is_over(cx) {
            let position = owned.writer().position();
            self.write_tombstone(cx, position);
        }
        self.read_if_wanted(cx);
        result.ok()
    }

    fn handle_panic(&mut self, cx: &mut Context, panic: &(dyn Any + Send)) {
        let (wait_s, cause) = (self.panic_backoff.add(cx), panic_backoff::message(panic));
        tracing::error!(region = %self.shape.id, wait_s, "a region panicked, and will restart from its log: {cause}");
        cx.effects.stats.regions_panicked += 1;
        self.lifecycle = RegionLifecycle::Panicked(cx.after(wait_s));
    }

    pub fn tick(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) {
        self.read_if_wanted(cx);
        match &mut self.lifecycle {
            RegionLifecycle::WritingTombstone(writer) => writer.handle_timeout(cx),
            RegionLifecycle::Panicked(until) if cx.now >= *until => self.end(RegionState::Lost),
            _ => {}
        }
        if let Some(work) = self.with_owned(cx, |owned, cx| owned.tick(cx, plan, scratch)) {
            self.ticks_averaged = (self.ticks_averaged + 1).min(cx.world.rules.rate.ticks(LOAD_WINDOW_S));
            self.mean_work += (work as f32 - self.mean_work) / self.ticks_averaged as f32;
        }
    }

    pub fn release(&mut self, cx: &mut Context) {
        if let RegionLifecycle::Unclaimed { .. } | RegionLifecycle::Panicked(_) = self.lifecycle {
            self.end(RegionState::Released);
        }
        self.with_owned(cx, OwnedRegion::release);
    }

    /// Ends an instance. The instance delivers what game servers have not yet acknowledged, and its log is then purged
    /// to a tombstone.
    pub fn destroy(&mut self, cx: &mut Context) {
        self.ending = true;
        self.with_owned(cx, OwnedRegion::begin_shutdown);
    }

    fn write_tombstone(&mut self, cx: &mut Context, after: LogPosition) {
        self.lifecycle = RegionLifecycle::WritingTombstone(LogWriter::write_tombstone(
            cx,
            self.shape.id,
            self.epoch,
            after,
        ));
    }

    /// Ends the region if only its tombstone is left, and otherwise purges again. A purge has no reply, so only a read
    /// shows that it worked.
    fn confirm_purge(&mut self, cx: &mut Context, log: &[Entry]) {
        match log {
            [_, .., tombstone] => {
                cx.effects.outputs.push(Output::Purge { region: self.shape.id, below: tombstone.sequence });
            }
            _ => self.end(RegionState::Ended),
        }
    }

    fn end(&mut self, state: RegionState) {
        self.lifecycle = RegionLifecycle::Ended(RegionReport { state: state.into(), ..self.blank_report() });
    }

    fn lose(&mut self, cx: &mut Context, why: &str) {
        tracing::warn!(region = %self.shape.id, epoch = self.epoch, "gave up a region: {why}");
        cx.effects.stats.regions_lost += 1;
        self.end(RegionState::Lost);
    }

    fn read_if_wanted(&mut self, cx: &mut Context) {
        let wanted = matches!(self.lifecycle, RegionLifecycle::Unclaimed { .. })
            || self.owned().is_some_and(|owned| self.wants_check || owned.wants_log());
        if wanted && self.read_at.take_if(|read_at| cx.now >= *read_at).is_some() {
            self.expected.high_water_mark = self.high_water_mark;
            cx.effects.reads.push((self.shape.id, self.epoch));
            if let RegionLifecycle::Owned(owned) = &mut self.lifecycle {
                owned.writer_mut().handle_read_started();
            }
        }
    }

    /// Returns the last tick in the log, which the clock must not be behind.
    pub fn handle_read(
        &mut self,
        cx: &mut Context,
        log: Result<Vec<Entry>, StoreError>,
        spawn_points: impl FnOnce() -> Vec<SpawnPoint>,
    ) -> Option<Tick> {
        self.read_at = Some(cx.after(READ_RETRY_S));
        let log = log.ok()?;
        self.wants_check = false;
        if self.shape.space.is_instance() && log.last().is_some_and(is_tombstone) {
            self.confirm_purge(cx, &log);
            return None;
        }
        let taken = catch_unwind(AssertUnwindSafe(|| self.take_log(cx, &log, spawn_points)));
        taken.map_err(|panic| self.handle_panic(cx, &*panic)).ok()?.unwrap_or_else(|error| {
            tracing::error!(region = %self.shape.id, "its log cannot be replayed: {error}. See `throng recover --help`");
            match self.lifecycle {
                RegionLifecycle::Unclaimed { .. } if self.ending => {
                    let sequence = log.last().map_or(0, |last| last.sequence);
                    self.write_tombstone(cx, LogPosition { sequence, ..LogPosition::default() });
                }
                RegionLifecycle::Unclaimed { .. } => self.lifecycle = RegionLifecycle::Unclaimed { damaged: true },
                RegionLifecycle::Owned(_) => {
                    cx.effects.found_damage = true;
                    self.lose(cx, "it was dormant, so it cannot repair its log");
                }
                RegionLifecycle::WritingTombstone(_) | RegionLifecycle::Panicked(_) | RegionLifecycle::Ended(_) => {}
            }
            self.read_at = Some(cx.after(DAMAGED_RETRY_S));
            None
        })
    }

    fn take_log(
        &mut self,
        cx: &mut Context,
        log: &[Entry],
        spawn_points: impl FnOnce() -> Vec<SpawnPoint>,
    ) -> Result<Option<Tick>, Damage> {
        match &mut self.lifecycle {
            RegionLifecycle::Unclaimed { .. } => return self.claim(cx, log, spawn_points),
            RegionLifecycle::Owned(owned)
                if log.iter().any(|entry| owned.writer().is_superseded_by(entry)) =>
            {
                self.lose(cx, "its log has a later owner")
            }
            RegionLifecycle::Owned(owned) => {
                owned.writer_mut().handle_read(cx, log);
                if owned.writer().has_claimed() {
                    owned.handle_own_log(cx, log, self.expected)?;
                } else if owned.writer().has_diverged() {
                    self.lifecycle = RegionLifecycle::Unclaimed { damaged: false };
                }
            }
            RegionLifecycle::WritingTombstone(_)
            | RegionLifecycle::Panicked(_)
            | RegionLifecycle::Ended(_) => {}
        }
        Ok(None)
    }

    fn claim(
        &mut self,
        cx: &mut Context,
        log: &[Entry],
        spawn_points: impl FnOnce() -> Vec<SpawnPoint>,
    ) -> Result<Option<Tick>, Damage> {
        let (stored, position) = self.expected.replay(log)?;
        let logged_tick = stored.as_ref().map(|stored| Tick(stored.tick));
        if position.epoch >= self.epoch {
            self.lose(cx, "its log has a later owner");
        } else if stored.is_none() && self.ending {
            self.write_tombstone(cx, position);
        } else {
            let mut owned = OwnedRegion::claim(cx, self.shape, self.epoch, (stored, position), spawn_points)?;
            if self.ending {
                owned.begin_shutdown(cx);
            }
            self.lifecycle = RegionLifecycle::Owned(Box::new(owned));
        }
        Ok(logged_tick)
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) {
        if let RegionLifecycle::WritingTombstone(writer) = &mut self.lifecycle {
            // Whether the tombstone was stored or fenced, the next read shows what is left to do.
            if writer.handle_append(cx, result) != AppendResult::NotYet {
                (self.lifecycle, self.read_at) =
                    (RegionLifecycle::Unclaimed { damaged: false }, Some(cx.after(READ_RETRY_S)));
            }
            return;
        }
        if self.with_owned(cx, |owned, cx| owned.handle_append(cx, result)) != Some(AppendResult::Fenced) {
            return;
        }
        if self.owned().is_some_and(|owned| owned.writer().has_claimed()) {
            self.lose(cx, "another node has claimed its log");
        } else {
            // The previous owner appended after the replay. Read again, because a claim must directly follow what was
            // read.
            (self.lifecycle, self.read_at) = (RegionLifecycle::Unclaimed { damaged: false }, Some(cx.now));
            self.read_if_wanted(cx);
        }
    }
}
