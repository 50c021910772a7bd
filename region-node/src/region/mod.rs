//! One region on one node at one epoch: from reading its log to letting it go.

mod dispatch;
mod doors;
mod eyes;
mod handoff;
mod herd;
mod interest;
mod neighbours;
mod orders;
mod overhangs;
mod panics;
mod parts;
mod portrait;
mod reporting;
mod sight;
mod stage;
mod takeover;
mod tenure;
mod tidings;
mod watch;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use throng_cluster::{AppendError, Entry, StoreError};
use throng_proto::coordinator::{RecordId, RegionReport, RegionState};
use throng_sim::SpawnPoint;
use throng_spatial::{RegionShape, Tick};

pub use self::doors::find_door;
pub use self::orders::outcome_of;
use self::panics::Panics;
pub use self::parts::most_bytes;
pub use self::tenure::{Tenure, TickPlan};
pub use self::watch::Scratch;
use crate::effects::{Context, Output};
use crate::log::{Appended, Damage, ExpectedLog, Position, Writer, is_tombstone};

const READ_RETRY_S: f32 = 0.3;
/// A damaged log is read again this often, so that mending it is enough.
const DAMAGED_RETRY_S: f32 = 5.0;
/// Load is averaged over about this long.
const LOAD_WINDOW_S: f32 = 5.0;

enum Phase {
    /// Its log is yet to be read and claimed.
    Unclaimed {
        damaged: bool,
    },
    Held(Box<Tenure>),
    /// A destroyed instance, whose tombstone is being appended.
    Entombing(Writer),
    /// It stays down until then, and is then reported lost, for the coordinator to start it again.
    Panicked(Tick),
    /// Released, lost or purged. It stays until the coordinator has heard.
    Ended(RegionReport),
}

pub struct Region {
    shape: RegionShape,
    epoch: u64,
    /// What the read that is under way must find.
    expected: ExpectedLog,
    /// The latest record that the store is known to have acknowledged.
    high_water_mark: RecordId,
    /// Its log is to be read, only to check that the log is sound.
    wants_check: bool,
    /// It is an instance that has been destroyed.
    ending: bool,
    phase: Phase,
    /// When the log may next be read. `None` while a read is under way.
    read_at: Option<Tick>,
    panics: Panics,
    mean_work: f32,
    ticks_averaged: u32,
}

impl Region {
    pub fn new(cx: &mut Context, shape: RegionShape, epoch: u64, expected: ExpectedLog) -> Region {
        let mut region = Region::unclaimed(shape, epoch, expected);
        region.read_if_wanted(cx);
        region
    }

    /// One that only waits for the coordinator to give it a fresh epoch.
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
            phase: Phase::Unclaimed { damaged: false },
            read_at: Some(Tick(0)),
            panics: Panics::default(),
            mean_work: 0.0,
            ticks_averaged: 0,
        }
    }

    /// Starts a later tenure of the same region.
    pub fn restart(&mut self, cx: &mut Context, epoch: u64, mut expected: ExpectedLog) {
        expected.high_water_mark = expected.high_water_mark.max(self.high_water_mark);
        *self = Region { panics: self.panics, ..Region::new(cx, self.shape, epoch, expected) };
    }

    pub fn shape(&self) -> RegionShape {
        self.shape
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn tenure(&self) -> Option<&Tenure> {
        match &self.phase {
            Phase::Held(tenure) => Some(tenure),
            Phase::Unclaimed { .. } | Phase::Entombing(_) | Phase::Panicked(_) | Phase::Ended(_) => None,
        }
    }

    /// Whether its log is being read, or the appends that follow that are yet to be stored.
    pub fn is_opening(&self) -> bool {
        self.read_at.is_none() || self.tenure().is_some_and(Tenure::is_starting)
    }

    pub fn handle_store_reconnected(&mut self) {
        if let Phase::Held(tenure) = &mut self.phase {
            tenure.writer_mut().handle_store_reconnected();
        }
    }

    /// Has the log read, to check that the store still holds all that it acknowledged.
    pub fn check_log(&mut self, cx: &mut Context) {
        self.wants_check = self.tenure().is_some_and(|tenure| !tenure.is_starting());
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
        match &self.phase {
            Phase::Unclaimed { damaged } if !self.ending => {
                let state = if *damaged { RegionState::Damaged } else { RegionState::Claiming };
                RegionReport { state: state.into(), ..blank }
            }
            Phase::Unclaimed { .. } | Phase::Entombing(_) => {
                RegionReport { state: RegionState::Ending.into(), ..blank }
            }
            Phase::Held(tenure) => RegionReport {
                state: tenure.state(cx).into(),
                npcs: tenure.npc_count(),
                npcs_exported: tenure.links().npcs_exported(),
                load: self.mean_work as u32,
                occupied: tenure.is_occupied(),
                ..blank
            },
            Phase::Panicked(_) => blank,
            Phase::Ended(report) => *report,
        }
    }

    /// Runs `act` on the tenure, if there is one. A panic costs this region its tenure, and harms no other.
    pub fn with_tenure<T>(
        &mut self,
        cx: &mut Context,
        act: impl FnOnce(&mut Tenure, &mut Context) -> T,
    ) -> Option<T> {
        let Phase::Held(tenure) = &mut self.phase else { return None };
        let result = catch_unwind(AssertUnwindSafe(|| act(tenure, cx)));
        self.high_water_mark = self.high_water_mark.max(tenure.writer().acknowledged());
        if let Err(panic) = &result {
            self.handle_panic(cx, &**panic);
        } else if tenure.state(cx) == RegionState::Released {
            self.phase = Phase::Ended(self.report(cx));
        } else if tenure.is_over(cx) {
            let position = tenure.writer().position();
            self.entomb(cx, position);
        }
        self.read_if_wanted(cx);
        result.ok()
    }

    fn handle_panic(&mut self, cx: &mut Context, panic: &(dyn Any + Send)) {
        let (wait_s, cause) = (self.panics.add(cx), panics::message(panic));
        tracing::error!(region = %self.shape.id, wait_s, "a region panicked, and will restart from its log: {cause}");
        cx.effects.stats.regions_panicked += 1;
        self.phase = Phase::Panicked(cx.after(wait_s));
    }

    pub fn tick(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) {
        self.read_if_wanted(cx);
        match &mut self.phase {
            Phase::Entombing(writer) => writer.handle_timeout(cx),
            Phase::Panicked(until) if cx.now >= *until => self.end(RegionState::Lost),
            _ => {}
        }
        if let Some(work) = self.with_tenure(cx, |tenure, cx| tenure.tick(cx, plan, scratch)) {
            self.ticks_averaged = (self.ticks_averaged + 1).min(cx.world.rules.rate.ticks(LOAD_WINDOW_S));
            self.mean_work += (work as f32 - self.mean_work) / self.ticks_averaged as f32;
        }
    }

    pub fn release(&mut self, cx: &mut Context) {
        if let Phase::Unclaimed { .. } | Phase::Panicked(_) = self.phase {
            self.end(RegionState::Released);
        }
        self.with_tenure(cx, Tenure::release);
    }

    /// Ends an instance: it delivers what game servers have yet to acknowledge, and is then purged to a tombstone.
    pub fn destroy(&mut self, cx: &mut Context) {
        self.ending = true;
        self.with_tenure(cx, Tenure::wind_up);
    }

    fn entomb(&mut self, cx: &mut Context, after: Position) {
        self.phase = Phase::Entombing(Writer::entomb(cx, self.shape.id, self.epoch, after));
    }

    /// Purges are not answered, so only a read shows that one worked. Until then it purges and reads again.
    fn confirm_purge(&mut self, cx: &mut Context, log: &[Entry]) {
        match log {
            [_, .., tombstone] => {
                cx.effects.outputs.push(Output::Purge { region: self.shape.id, below: tombstone.sequence });
            }
            _ => self.end(RegionState::Ended),
        }
    }

    fn end(&mut self, state: RegionState) {
        self.phase = Phase::Ended(RegionReport { state: state.into(), ..self.blank_report() });
    }

    fn lose(&mut self, cx: &mut Context, why: &str) {
        tracing::warn!(region = %self.shape.id, epoch = self.epoch, "gave up a region: {why}");
        cx.effects.stats.regions_lost += 1;
        self.end(RegionState::Lost);
    }

    fn read_if_wanted(&mut self, cx: &mut Context) {
        let wanted = matches!(self.phase, Phase::Unclaimed { .. })
            || self.tenure().is_some_and(|tenure| self.wants_check || tenure.wants_log());
        if wanted && self.read_at.take_if(|read_at| cx.now >= *read_at).is_some() {
            self.expected.high_water_mark = self.high_water_mark;
            cx.effects.reads.push((self.shape.id, self.epoch));
            if let Phase::Held(tenure) = &mut self.phase {
                tenure.writer_mut().handle_read_started();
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
            match self.phase {
                Phase::Unclaimed { .. } if self.ending => {
                    let sequence = log.last().map_or(0, |last| last.sequence);
                    self.entomb(cx, Position { sequence, ..Position::default() });
                }
                Phase::Unclaimed { .. } => self.phase = Phase::Unclaimed { damaged: true },
                Phase::Held(_) => {
                    cx.effects.found_damage = true;
                    self.lose(cx, "it was dormant, so it cannot repair its log");
                }
                Phase::Entombing(_) | Phase::Panicked(_) | Phase::Ended(_) => {}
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
        match &mut self.phase {
            Phase::Unclaimed { .. } => return self.claim(cx, log, spawn_points),
            Phase::Held(tenure) if log.iter().any(|entry| tenure.writer().is_superseded_by(entry)) => {
                self.lose(cx, "its log has a later owner")
            }
            Phase::Held(tenure) => {
                tenure.writer_mut().handle_read(cx, log);
                if tenure.writer().has_claimed() {
                    tenure.handle_own_log(cx, log, self.expected)?;
                } else if tenure.writer().has_diverged() {
                    self.phase = Phase::Unclaimed { damaged: false };
                }
            }
            Phase::Entombing(_) | Phase::Panicked(_) | Phase::Ended(_) => {}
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
            self.entomb(cx, position);
        } else {
            let mut tenure = Tenure::claim(cx, self.shape, self.epoch, (stored, position), spawn_points)?;
            if self.ending {
                tenure.wind_up(cx);
            }
            self.phase = Phase::Held(Box::new(tenure));
        }
        Ok(logged_tick)
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) {
        if let Phase::Entombing(writer) = &mut self.phase {
            // Stored or fenced, the next read shows what is left to do.
            if writer.handle_append(cx, result) != Appended::NotYet {
                (self.phase, self.read_at) =
                    (Phase::Unclaimed { damaged: false }, Some(cx.after(READ_RETRY_S)));
            }
            return;
        }
        if self.with_tenure(cx, |tenure, cx| tenure.handle_append(cx, result)) != Some(Appended::Fenced) {
            return;
        }
        if self.tenure().is_some_and(|tenure| tenure.writer().has_claimed()) {
            self.lose(cx, "another node has claimed its log");
        } else {
            // The last owner appended after the replay. A claim has to follow what was really read.
            (self.phase, self.read_at) = (Phase::Unclaimed { damaged: false }, Some(cx.now));
            self.read_if_wanted(cx);
        }
    }
}
