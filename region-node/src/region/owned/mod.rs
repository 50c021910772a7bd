//! A region whose log has been read and claimed.

mod messages;
mod obstacles;
mod prefetch;
mod repair;
mod tick;
mod world_change;

use std::ops::Range;

use throng_cluster::AppendError;
use throng_proto::bus::ownerships::Ownership;
use throng_proto::coordinator::{RecordId, RegionState, SpawnedNpcs};
use throng_proto::log::{Changes, RegionLayout};
use throng_sim::{Explanation, Input, Simulation, SpawnPoint};
use throng_spatial::{NpcId, RegionShape, Tick};

use self::repair::Repair;
pub use self::tick::TickPlan;
use self::world_change::PopulatedBelow;
use super::census::count_spawned;
use super::doors::RegionDoors;
use super::event_outbox::EventOutbox;
use super::ghost_sync::GhostSync;
use super::handoff::HandoffChannels;
use super::interest::Interest;
use super::loaded::LoadedRegion;
use super::noises::Noises;
use super::obstacles::RegionObstacles;
use super::takeover::Takeover;
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::log::{AppendResult, GroupError, LogPosition, LogWriter, StoredRegion};

/// An awake region appends this often even with no changes, and so finds out if it has been replaced.
const HEARTBEAT_S: f32 = 1.0;
/// After appends have stalled this long the region may have been replaced, so it stops ticking and announcing itself.
const SUSPEND_AFTER_US: u64 = 10_000_000;
/// A region keeps ticking for this long after its last reason to be awake.
const LINGER_S: f32 = 1.0;
/// A destroyed instance waits this long for game servers to acknowledge its last deaths and events.
const SHUTDOWN_TIMEOUT_S: f32 = 3600.0;

enum LoadState {
    /// In memory, and waiting for the append that proves that this node owns the region.
    Starting(LoadedRegion),
    Live(LoadedRegion),
    /// Unloaded: the NPCs exist only in the log. `ids` shows which commands are worth waking for.
    Dormant {
        ids: Vec<Range<u64>>,
        /// What a push must know of the NPCs that game servers have spawned.
        spawned: Vec<SpawnedNpcs>,
        has_parked_groups: bool,
        /// Something has asked for the region to wake.
        wanted: bool,
        /// The end of the checkpoint that holds the NPCs.
        checkpoint: RecordId,
    },
}

/// What the region does once the checkpoint in flight is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AfterCheckpoint {
    Continue,
    GoDormant,
    Release,
}

pub struct OwnedRegion {
    shape: RegionShape,
    epoch: u64,
    writer: LogWriter,
    load_state: LoadState,
    handoff_channels: HandoffChannels,
    event_outbox: EventOutbox,
    interest: Interest,
    ghost_sync: GhostSync,
    noises: Noises,
    /// `None` in a region that has not run before, and after the first seconds of an epoch.
    takeover: Option<Box<Takeover>>,
    /// The players that gateways must report to this region wherever they are. Kept while the region is dormant.
    followed: Vec<u64>,
    /// Kept apart from the NPCs, so that a dormant region can store world facts without waking.
    facts: WorldFacts,
    written_facts_revision: u64,
    doors: RegionDoors,
    /// `None` until the log or a message has something about obstacles.
    obstacles: Option<Box<RegionObstacles>>,
    /// The claim is stored, and gateways have been told of this owner.
    announced: bool,
    releasing: bool,
    /// For a destroyed instance: the deadline after which it stops waiting for acknowledgements.
    ends_by: Option<Tick>,
    /// The region is waiting to switch worlds. It takes no commands meanwhile, because a steady stream of commands
    /// would delay the switch for ever.
    switching_world: bool,
    populated_below: PopulatedBelow,
    after_checkpoint: AfterCheckpoint,
    repair: Repair,
    overhang_m: f32,
    /// The last tick at which the region had a reason to be awake.
    busy_at: Tick,
    /// The region has skipped its last tick because it was idle.
    has_slept: bool,
    heartbeat_at: Tick,
    save_progress_at: Tick,
    border_scan_at: Tick,
    published_layout_version: u64,
}

impl OwnedRegion {
    /// Claims a log that was just replayed. A region that was never populated gets the groups of `spawn_points`.
    pub fn claim(
        cx: &mut Context,
        shape: RegionShape,
        epoch: u64,
        (stored, position): (Option<StoredRegion>, LogPosition),
        spawn_points: impl FnOnce() -> Vec<SpawnPoint>,
    ) -> Result<OwnedRegion, GroupError> {
        let is_new = stored.is_none();
        let mut stored = stored.unwrap_or_default();
        let mut loaded = LoadedRegion::restore(cx, &shape, &stored)?;
        let mut doors = RegionDoors::restore(&stored.doors);
        doors.apply_all(cx.now, &mut loaded.sim);
        let obstacles = stored.obstacles.take().map(|stored| {
            let mut obstacles = Box::new(RegionObstacles::restore(cx, shape, epoch, Some(stored)));
            obstacles.apply_all(cx.now, &mut loaded.sim);
            obstacles.begin_wait(cx);
            obstacles
        });
        if is_new {
            loaded.sim.apply(cx.now, Input::Populate(&spawn_points()));
        }
        let handoff_channels = HandoffChannels::restore(shape.id, &mut stored, cx.now_us);
        loaded.restore_departed(&handoff_channels);
        let mut facts = WorldFacts::default();
        facts.merge(&stored.world_facts);
        let (below, next) = (stored.populated_below(), cx.world.rules.id_counter.next);
        let mut owned = OwnedRegion {
            shape,
            epoch,
            writer: LogWriter::claim(cx, shape.id, epoch, position),
            load_state: LoadState::Starting(loaded),
            handoff_channels,
            event_outbox: EventOutbox::restore(cx, shape.id, epoch, &mut stored),
            ghost_sync: GhostSync::new(shape, epoch),
            noises: Noises::new(Tick(stored.tick)),
            takeover: (!is_new).then(|| Box::new(Takeover::new(cx.world.rules.rate, Tick(stored.tick)))),
            followed: Vec::new(),
            interest: Interest::new(shape.id, epoch),
            written_facts_revision: facts.revision(),
            facts,
            doors,
            obstacles,
            announced: false,
            releasing: false,
            ends_by: None,
            switching_world: false,
            populated_below: PopulatedBelow {
                current: if is_new { next } else { below },
                writing: below,
                stored: below,
            },
            after_checkpoint: AfterCheckpoint::Continue,
            repair: Repair::None,
            overhang_m: 0.0,
            busy_at: cx.now,
            has_slept: false,
            heartbeat_at: cx.now,
            save_progress_at: cx.now,
            border_scan_at: cx.now,
            published_layout_version: 0,
        };
        owned.add_new_groups(cx);
        if is_new {
            owned.write(cx, true);
        }
        Ok(owned)
    }

    pub fn writer(&self) -> &LogWriter {
        &self.writer
    }

    pub fn writer_mut(&mut self) -> &mut LogWriter {
        &mut self.writer
    }

    pub fn handoff_channels(&self) -> &HandoffChannels {
        &self.handoff_channels
    }

    pub fn simulation(&self) -> Option<&Simulation> {
        match &self.load_state {
            LoadState::Starting(loaded) | LoadState::Live(loaded) => Some(&loaded.sim),
            LoadState::Dormant { .. } => None,
        }
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.load_state, LoadState::Starting(_))
    }

    /// `None` while the region is dormant.
    pub fn world_version(&self) -> Option<u64> {
        match &self.load_state {
            LoadState::Starting(loaded) | LoadState::Live(loaded) => Some(loaded.world_version),
            LoadState::Dormant { .. } => None,
        }
    }

    fn has_dormant_npc(&self, npc: u64) -> bool {
        let LoadState::Dormant { ids, .. } = &self.load_state else { return false };
        ids.get(ids.partition_point(|ids| ids.end <= npc)).is_some_and(|ids| ids.contains(&npc))
    }

    /// `None` unless the NPC is here and in memory.
    pub fn explain(&mut self, npc: NpcId, now: Tick) -> Option<Explanation> {
        if self.has_dormant_npc(npc.0) {
            self.keep_awake(now);
        }
        let LoadState::Live(loaded) = &self.load_state else { return None };
        loaded.sim.explain(npc, now, self.interest.players(now))
    }

    pub fn npc_count(&self) -> u64 {
        match &self.load_state {
            LoadState::Starting(loaded) | LoadState::Live(loaded) => loaded.sim.npc_count() as u64,
            LoadState::Dormant { ids, .. } => ids.iter().map(|ids| ids.end - ids.start).sum(),
        }
    }

    pub fn state(&self, cx: &Context) -> RegionState {
        match self.load_state {
            _ if self.after_checkpoint == AfterCheckpoint::Release && self.writer.is_idle() => {
                RegionState::Released
            }
            _ if !self.announced => RegionState::Claiming,
            _ if self.releasing => RegionState::Releasing,
            _ if self.ends_by.is_some() => RegionState::Ending,
            LoadState::Live(_) if self.is_idle_for(cx, LINGER_S) => RegionState::Skipped,
            LoadState::Live(_) => RegionState::Awake,
            LoadState::Starting(_) | LoadState::Dormant { .. } => RegionState::Dormant,
        }
    }

    /// The ownership to announce to gateways. `None` before the claim is stored, and while the region is suspended.
    pub fn ownership(&self, cx: &Context) -> Option<Ownership> {
        let ownership = Ownership {
            region: self.shape.id.0,
            epoch: self.epoch,
            overhang_m: self.overhang_m,
            followed_players: self.followed.clone(),
        };
        (self.announced && !self.is_suspended(cx)).then_some(ownership)
    }

    /// Whether gateways that do not subscribe to the region may need its ownership: its NPCs stand far outside it, or
    /// follow a player that no gateway reports to it.
    pub fn concerns_distant_gateways(&self) -> bool {
        self.overhang_m > throng_proto::FAR_OVERHANG_M
            || self.followed.iter().any(|&player| self.interest.reporter_of(player).is_none())
    }

    /// The gateways that have a presence in the region.
    pub fn gateways(&self) -> impl Iterator<Item = u64> {
        self.interest.gateways()
    }

    pub fn is_occupied(&self) -> bool {
        self.interest.has_player_in(self.shape.space)
    }

    fn is_suspended(&self, cx: &Context) -> bool {
        self.releasing || self.writer.stalled_for_us(cx.now_us) > SUSPEND_AFTER_US
    }

    fn is_idle_for(&self, cx: &Context, seconds: f32) -> bool {
        cx.now.since(self.busy_at) > cx.world.rules.rate.ticks(seconds).into()
    }

    /// Records a reason to be awake, which also wakes a dormant region.
    pub fn keep_awake(&mut self, now: Tick) {
        self.busy_at = now;
        if self.after_checkpoint == AfterCheckpoint::GoDormant {
            self.after_checkpoint = AfterCheckpoint::Continue;
        }
        if let LoadState::Dormant { wanted, .. } = &mut self.load_state {
            *wanted = true;
        }
    }

    /// Reloads a dormant region's NPCs from a replay of its log, and appends to prove that it still owns the log.
    fn wake(&mut self, cx: &mut Context, stored: &StoredRegion) -> Result<(), GroupError> {
        let mut loaded = LoadedRegion::restore(cx, &self.shape, stored)?;
        self.doors.apply_all(cx.now, &mut loaded.sim);
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.apply_all(cx.now, &mut loaded.sim);
            obstacles.begin_wait(cx);
        }
        self.load_state = LoadState::Starting(loaded);
        self.add_new_groups(cx);
        self.write(cx, false);
        Ok(())
    }

    pub fn release(&mut self, cx: &mut Context) {
        self.releasing = true;
        self.flush(cx);
    }

    /// Stops a destroyed instance's NPCs. The region keeps repeating unacknowledged deaths and events until
    /// [`Self::is_over`].
    pub fn begin_shutdown(&mut self, cx: &mut Context) {
        if let (None, LoadState::Starting(loaded) | LoadState::Live(loaded)) =
            (self.ends_by, &mut self.load_state)
        {
            loaded.sim.apply(cx.now, Input::EndOrders);
            loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
        }
        self.ends_by.get_or_insert(cx.after(SHUTDOWN_TIMEOUT_S));
    }

    pub fn is_over(&self, cx: &Context) -> bool {
        let is_fully_acknowledged =
            || self.event_outbox.is_fully_acknowledged() && self.handoff_channels.oldest_us().is_none();
        self.ends_by
            .is_some_and(|limit| self.writer.is_idle() && (cx.now >= limit || is_fully_acknowledged()))
    }

    pub fn world_facts(&self) -> &WorldFacts {
        &self.facts
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) -> AppendResult {
        let appended = self.writer.handle_append(cx, result);
        if appended != AppendResult::Committed {
            return appended;
        }
        if self.repair == Repair::Writing {
            self.repair = Repair::None;
        }
        self.handoff_channels.commit(cx);
        self.event_outbox.commit(cx);
        self.doors.commit(cx);
        self.obstacles.iter_mut().for_each(|obstacles| obstacles.commit(cx));
        self.populated_below.stored = self.populated_below.writing;
        let (ids, spawned, checkpoint) = Default::default();
        let placeholder =
            LoadState::Dormant { ids, spawned, has_parked_groups: false, wanted: false, checkpoint };
        self.load_state = match std::mem::replace(&mut self.load_state, placeholder) {
            LoadState::Live(loaded) if self.after_checkpoint == AfterCheckpoint::GoDormant => {
                // This checkpoint also repairs any damage that was found while it was being appended.
                self.repair = Repair::None;
                LoadState::Dormant {
                    ids: loaded.id_ranges(),
                    spawned: count_spawned(self.shape.id, &loaded, &self.handoff_channels),
                    has_parked_groups: loaded.parked_groups().next().is_some(),
                    wanted: false,
                    checkpoint: self.writer.acknowledged(),
                }
            }
            LoadState::Starting(mut loaded) | LoadState::Live(mut loaded) => {
                loaded.committed.commit(&loaded.sim);
                loaded.action_outbox.commit(cx, &loaded.sim);
                LoadState::Live(loaded)
            }
            dormant => dormant,
        };
        if !std::mem::replace(&mut self.announced, true) {
            cx.effects.new_ownerships.extend(self.ownership(cx));
        }
        self.flush(cx);
        appended
    }

    /// Starts an append if one is needed and none is in flight.
    pub fn flush(&mut self, cx: &mut Context) {
        let npcs_have_changes = matches!(&self.load_state, LoadState::Live(loaded) if loaded.has_pending());
        let has_new_writes = self.facts.revision() > self.written_facts_revision || self.doors.has_pending();
        if !self.writer.is_idle() || self.after_checkpoint == AfterCheckpoint::Release || self.wants_log() {
            // Pending changes wait for the next append.
        } else if self.releasing {
            self.after_checkpoint = AfterCheckpoint::Release;
            self.write(cx, true);
        } else if self.repair == Repair::Needed {
            self.write(cx, true);
        } else if npcs_have_changes
            || has_new_writes
            || self.handoff_channels.has_pending()
            || self.event_outbox.has_pending()
            || self.obstacles.as_ref().is_some_and(|obstacles| obstacles.has_pending())
        {
            self.write(cx, false);
        }
    }

    fn write(&mut self, cx: &mut Context, wants_checkpoint: bool) {
        let mut changes = Changes { tick: cx.now.0, ..Changes::default() };
        let (mut groups, mut is_checkpoint) = (Vec::new(), false);
        if let LoadState::Starting(loaded) | LoadState::Live(loaded) = &mut self.load_state {
            is_checkpoint = wants_checkpoint || self.writer.checkpoint_is_due(false);
            groups = loaded.write(&mut changes, is_checkpoint);
        }
        self.append(cx, changes, groups, is_checkpoint);
    }

    /// Adds the state that is kept apart from the NPCs to `changes`, and appends the changes with the encoded `groups`.
    fn append(&mut self, cx: &mut Context, mut changes: Changes, groups: Vec<u8>, is_checkpoint: bool) {
        if is_checkpoint {
            let rules = &cx.world.rules;
            let map = rules.maps.get(usize::from(self.shape.map));
            changes.layout = map.map(|map| RegionLayout::new(&self.shape, &map.name, rules.rate));
            changes.origin_unix_us = cx.origin_unix_us;
            if self.repair == Repair::Needed {
                self.repair = Repair::Writing;
            }
        }
        let PopulatedBelow { current, writing, .. } = &mut self.populated_below;
        if std::mem::replace(writing, *current) != *current || is_checkpoint {
            changes.populated_below = current.0;
        }
        self.handoff_channels.write(&mut changes, is_checkpoint);
        self.event_outbox.write(&mut changes, is_checkpoint);
        self.doors.write(&mut changes, is_checkpoint);
        self.obstacles.iter_mut().for_each(|obstacles| obstacles.write(&mut changes, is_checkpoint));
        if is_checkpoint || self.facts.revision() > self.written_facts_revision {
            changes.world_facts = self.facts.writes().cloned().collect();
            self.written_facts_revision = self.facts.revision();
        }
        self.writer.write(cx, &changes, groups, is_checkpoint);
        self.heartbeat_at = cx.next_turn(self.shape.id, HEARTBEAT_S);
    }
}
