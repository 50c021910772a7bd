//! A region whose log has been read and claimed.

mod mail;
mod prefetch;
mod repair;
mod ticking;

use std::ops::Range;

use throng_cluster::AppendError;
use throng_proto::bus::holdings::Holding;
use throng_proto::coordinator::{RecordId, RegionState};
use throng_proto::log::Changes;
use throng_sim::{Explanation, Simulation, SpawnPoint};
use throng_spatial::{NpcId, RegionShape, Tick};

use self::repair::Repair;
pub use self::ticking::TickPlan;
use super::doors::RegionDoors;
use super::handoff::Links;
use super::herd::Herd;
use super::interest::Interest;
use super::neighbours::Neighbours;
use super::takeover::Takeover;
use super::tidings::Tidings;
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::{Appended, GroupError, Position, Stored, Writer};

/// An awake region appends this often even with nothing to say, and so learns if it has been replaced.
const HEARTBEAT_S: f32 = 1.0;
/// After appends have stalled this long the region may have been replaced, so it goes quiet.
const QUIET_AFTER_US: u64 = 10_000_000;
/// A region ticks on for this long after its last reason to.
const LINGER_S: f32 = 1.0;
/// A destroyed instance waits this long for game servers to acknowledge its last deaths and events.
const WIND_UP_S: f32 = 3600.0;

enum Npcs {
    /// In memory, waiting for the append that shows the region to be ours.
    Starting(Herd),
    Live(Herd),
    /// In the log alone. `ids` tells which commands are worth waking for.
    Dormant {
        ids: Vec<Range<u64>>,
        wanted: bool,
        /// The end of the checkpoint that holds the NPCs.
        checkpoint: RecordId,
    },
}

/// What follows once the checkpoint in flight is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Then {
    CarryOn,
    Sleep,
    LetGo,
}

pub struct Tenure {
    shape: RegionShape,
    epoch: u64,
    writer: Writer,
    npcs: Npcs,
    links: Links,
    tidings: Tidings,
    interest: Interest,
    neighbours: Neighbours,
    /// `None` in a region that has not run before, and after the first seconds.
    takeover: Option<Box<Takeover>>,
    /// The players that it wants to hear of wherever they are. It keeps them while it is dormant.
    followed: Vec<u64>,
    /// Apart from the NPCs, so that a dormant region stores them without waking.
    facts: WorldFacts,
    written_facts_revision: u64,
    doors: RegionDoors,
    announced: bool,
    releasing: bool,
    /// It is a destroyed instance, and waits until then at the latest.
    ends_by: Option<Tick>,
    /// It is waiting to change worlds, and takes no orders: a stream of them would keep it waiting for ever.
    adopting: bool,
    then: Then,
    repair: Repair,
    overhang_m: f32,
    /// The last tick at which it had a reason to run.
    busy_at: Tick,
    heartbeat_at: Tick,
    save_progress_at: Tick,
    survey_at: Tick,
    published_layout: u64,
}

impl Tenure {
    /// Claims a log that was just replayed. One that was never populated gets the groups of `spawn_points`.
    pub fn claim(
        cx: &mut Context,
        shape: RegionShape,
        epoch: u64,
        (stored, position): (Option<Stored>, Position),
        spawn_points: impl FnOnce() -> Vec<SpawnPoint>,
    ) -> Result<Tenure, GroupError> {
        let is_new = stored.is_none();
        let mut stored = stored.unwrap_or_default();
        let mut herd = Herd::restore(cx, &shape, &stored)?;
        let mut doors = RegionDoors::restore(&stored.doors);
        doors.tell_all(cx.now, &mut herd.sim);
        if is_new {
            herd.sim.populate(cx.now, &spawn_points());
        }
        let links = Links::restore(shape.id, &mut stored, cx.now_us);
        herd.recall_departed(&links);
        let mut facts = WorldFacts::default();
        facts.merge(&stored.world_facts);
        let mut tenure = Tenure {
            shape,
            epoch,
            writer: Writer::claim(cx, shape.id, epoch, position),
            npcs: Npcs::Starting(herd),
            links,
            tidings: Tidings::restore(cx, shape.id, epoch, &mut stored),
            neighbours: Neighbours::new(shape, epoch),
            takeover: (!is_new).then(|| Box::new(Takeover::new(cx.world.rules.rate, Tick(stored.tick)))),
            followed: Vec::new(),
            interest: Interest::new(shape.id, epoch),
            written_facts_revision: facts.revision(),
            facts,
            doors,
            announced: false,
            releasing: false,
            ends_by: None,
            adopting: false,
            then: Then::CarryOn,
            repair: Repair::None,
            overhang_m: 0.0,
            busy_at: cx.now,
            heartbeat_at: cx.now,
            save_progress_at: cx.now,
            survey_at: cx.now,
            published_layout: 0,
        };
        if is_new {
            tenure.write(cx, true);
        }
        Ok(tenure)
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    pub fn writer_mut(&mut self) -> &mut Writer {
        &mut self.writer
    }

    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn simulation(&self) -> Option<&Simulation> {
        match &self.npcs {
            Npcs::Starting(herd) | Npcs::Live(herd) => Some(&herd.sim),
            Npcs::Dormant { .. } => None,
        }
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.npcs, Npcs::Starting(_))
    }

    /// `None` while it is dormant.
    pub fn world_version(&self) -> Option<u64> {
        match &self.npcs {
            Npcs::Starting(herd) | Npcs::Live(herd) => Some(herd.world_version),
            Npcs::Dormant { .. } => None,
        }
    }

    fn sleeps_with(&self, npc: u64) -> bool {
        let Npcs::Dormant { ids, .. } = &self.npcs else { return false };
        ids.get(ids.partition_point(|ids| ids.end <= npc)).is_some_and(|ids| ids.contains(&npc))
    }

    /// `None` unless the NPC is here and in memory.
    pub fn explain(&mut self, npc: NpcId, now: Tick) -> Option<Explanation> {
        if self.sleeps_with(npc.0) {
            self.stir(now);
        }
        let Npcs::Live(herd) = &self.npcs else { return None };
        herd.sim.explain(npc, now, self.interest.players())
    }

    pub fn npc_count(&self) -> u64 {
        match &self.npcs {
            Npcs::Starting(herd) | Npcs::Live(herd) => herd.sim.npc_count() as u64,
            Npcs::Dormant { ids, .. } => ids.iter().map(|ids| ids.end - ids.start).sum(),
        }
    }

    pub fn state(&self, cx: &Context) -> RegionState {
        match self.npcs {
            _ if self.then == Then::LetGo && self.writer.is_idle() => RegionState::Released,
            _ if !self.announced => RegionState::Claiming,
            _ if self.releasing => RegionState::Releasing,
            _ if self.ends_by.is_some() => RegionState::Ending,
            Npcs::Live(_) if self.is_idle_for(cx, LINGER_S) => RegionState::Skipped,
            Npcs::Live(_) => RegionState::Awake,
            Npcs::Starting(_) | Npcs::Dormant { .. } => RegionState::Dormant,
        }
    }

    /// What to tell gateways, unless it has nothing to offer them.
    pub fn holding(&self, cx: &Context) -> Option<Holding> {
        let holding = Holding {
            region: self.shape.id.0,
            epoch: self.epoch,
            overhang_m: self.overhang_m,
            followed_players: self.followed.clone(),
        };
        (self.announced && !self.is_quiet(cx)).then_some(holding)
    }

    pub fn is_occupied(&self) -> bool {
        self.interest.has_player_in(self.shape.space)
    }

    fn is_quiet(&self, cx: &Context) -> bool {
        self.releasing || self.writer.stalled_for_us(cx.now_us) > QUIET_AFTER_US
    }

    fn is_idle_for(&self, cx: &Context, seconds: f32) -> bool {
        cx.now.since(self.busy_at) > cx.world.rules.rate.ticks(seconds).into()
    }

    /// Notes a reason to run, which also wakes a dormant region.
    pub fn stir(&mut self, now: Tick) {
        self.busy_at = now;
        if self.then == Then::Sleep {
            self.then = Then::CarryOn;
        }
        if let Npcs::Dormant { wanted, .. } = &mut self.npcs {
            *wanted = true;
        }
    }

    /// Takes its NPCs back from a replay of its own log, and appends to prove that the log is still its own.
    fn wake(&mut self, cx: &mut Context, stored: &Stored) -> Result<(), GroupError> {
        let mut herd = Herd::restore(cx, &self.shape, stored)?;
        self.doors.tell_all(cx.now, &mut herd.sim);
        self.npcs = Npcs::Starting(herd);
        self.write(cx, false);
        Ok(())
    }

    pub fn release(&mut self, cx: &mut Context) {
        self.releasing = true;
        self.flush(cx);
    }

    /// Stops its NPCs for good. It goes on repeating what game servers have not acknowledged, until [`Self::is_over`].
    pub fn wind_up(&mut self, cx: &mut Context) {
        if let (None, Npcs::Starting(herd) | Npcs::Live(herd)) = (self.ends_by, &mut self.npcs) {
            herd.sim.end_orders(cx.now);
            herd.report(cx.now, &mut self.interest, &mut self.tidings);
        }
        self.ends_by.get_or_insert(cx.after(WIND_UP_S));
    }

    pub fn is_over(&self, cx: &Context) -> bool {
        let is_settled = || self.tidings.is_settled() && self.links.oldest_us().is_none();
        self.ends_by.is_some_and(|limit| self.writer.is_idle() && (cx.now >= limit || is_settled()))
    }

    pub fn world_facts(&self) -> &WorldFacts {
        &self.facts
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) -> Appended {
        let appended = self.writer.handle_append(cx, result);
        if appended != Appended::Committed {
            return appended;
        }
        if self.repair == Repair::Writing {
            self.repair = Repair::None;
        }
        self.links.commit(cx);
        self.tidings.commit(cx);
        self.doors.commit(cx);
        let placeholder = Npcs::Dormant { ids: Vec::new(), wanted: false, checkpoint: RecordId::default() };
        self.npcs = match std::mem::replace(&mut self.npcs, placeholder) {
            Npcs::Live(herd) if self.then == Then::Sleep => {
                Npcs::Dormant { ids: herd.id_ranges(), wanted: false, checkpoint: self.writer.acknowledged() }
            }
            Npcs::Starting(mut herd) | Npcs::Live(mut herd) => {
                herd.stage.commit(&herd.sim);
                herd.dispatch.commit(cx, &herd.sim);
                Npcs::Live(herd)
            }
            dormant => dormant,
        };
        if !std::mem::replace(&mut self.announced, true) {
            cx.effects.holdings.extend(self.holding(cx));
        }
        self.flush(cx);
        appended
    }

    /// Starts an append if one is called for and none is in flight.
    pub fn flush(&mut self, cx: &mut Context) {
        let herd_has_news = matches!(&self.npcs, Npcs::Live(herd) if herd.has_news());
        let writes_are_news = self.facts.revision() > self.written_facts_revision || self.doors.has_news();
        if !self.writer.is_idle() || self.then == Then::LetGo || self.wants_log() {
            // Whatever is waiting goes in the next.
        } else if self.releasing {
            self.then = Then::LetGo;
            self.write(cx, true);
        } else if self.repair == Repair::Needed {
            self.write(cx, true);
        } else if herd_has_news || writes_are_news || self.links.has_news() || self.tidings.has_news() {
            self.write(cx, false);
        }
    }

    fn write(&mut self, cx: &mut Context, wants_checkpoint: bool) {
        let mut changes = Changes { tick: cx.now.0, ..Changes::default() };
        let (mut groups, mut is_checkpoint) = (Vec::new(), false);
        if let Npcs::Starting(herd) | Npcs::Live(herd) = &mut self.npcs {
            is_checkpoint = wants_checkpoint || self.writer.checkpoint_is_due(false);
            groups = herd.write(&mut changes, is_checkpoint);
        }
        self.append(cx, changes, groups, is_checkpoint);
    }

    /// Adds all that is kept apart from the NPCs to `changes`, and appends them with the encoded `groups`.
    fn append(&mut self, cx: &mut Context, mut changes: Changes, groups: Vec<u8>, is_checkpoint: bool) {
        if is_checkpoint {
            changes.origin_unix_us = cx.origin_unix_us;
            if self.repair == Repair::Needed {
                self.repair = Repair::Writing;
            }
        }
        self.links.write(&mut changes, is_checkpoint);
        self.tidings.write(&mut changes, is_checkpoint);
        self.doors.write(&mut changes, is_checkpoint);
        if is_checkpoint || self.facts.revision() > self.written_facts_revision {
            changes.world_facts = self.facts.writes().cloned().collect();
            self.written_facts_revision = self.facts.revision();
        }
        self.writer.write(cx, &changes, groups, is_checkpoint);
        self.heartbeat_at = cx.next_turn(self.shape.id, HEARTBEAT_S);
    }
}
