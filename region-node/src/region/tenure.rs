//! A region whose log has been read and claimed.

use std::ops::Range;
use std::time::Instant;

use throng_cluster::AppendError;
use throng_proto::bus::{Accepted, Ghosts, Offer, RegionPresence, commands, holdings::Holding, outcomes};
use throng_proto::coordinator::RegionState;
use throng_proto::game::{Life, Outcome};
use throng_proto::log::Changes;
use throng_sim::{Explanation, Shedding, Simulation, SpawnPoint};
use throng_spatial::{NpcId, RegionShape, Tick};

use super::doors::RegionDoors;
use super::handoff::Links;
use super::herd::Herd;
use super::interest::Interest;
use super::neighbours::Neighbours;
use super::tidings::Tidings;
use super::watch::{Scratch, Watch};
use crate::effects::Context;
use crate::facts::WorldFacts;
use crate::latest::Doors;
use crate::log::{Appended, GroupError, Position, Stored, Writer};

/// An awake region appends this often even with nothing to say, and so learns if it has been replaced.
const HEARTBEAT_S: f32 = 1.0;
/// How often the groups that fight or travel are saved, and so how far a takeover can rewind them.
const SAVE_PROGRESS_S: f32 = 1.8;
const SURVEY_S: f32 = 0.4;
/// After appends have stalled this long the region may have been replaced, so it goes quiet.
const QUIET_AFTER_US: u64 = 10_000_000;
/// A region ticks on for this long after its last reason to.
const LINGER_S: f32 = 1.0;
const DORMANT_AFTER_S: f32 = 60.0;
/// A destroyed instance waits this long for game servers to acknowledge its last deaths and events.
const WIND_UP_S: f32 = 3600.0;
/// Overhang is announced in steps of this, so that it seldom changes.
const OVERHANG_STEP_M: f32 = 32.0;

/// The most players that one region follows.
const MAX_FOLLOWED: usize = 4_096;

/// What the node has decided for this tick.
#[derive(Clone, Copy)]
pub struct TickPlan {
    pub shedding: Shedding,
    /// Whether positions are due to go out.
    pub positions: bool,
    /// Whether a region with nothing to do is skipped, and in time goes dormant.
    pub may_rest: bool,
    /// Whether every group is handed to the next region.
    pub churn: bool,
    /// A count of ticks, and in how many of them each region gets one turn at work that touches all its NPCs.
    pub heavy_turn: (u64, u64),
}

enum Npcs {
    /// In memory, waiting for the append that shows the region to be ours.
    Starting(Herd),
    Live(Herd),
    /// In the log alone. `ids` tells which commands are worth waking for.
    Dormant {
        ids: Vec<Range<u64>>,
        wanted: bool,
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
    pub fn claim<'a>(
        cx: &mut Context,
        shape: RegionShape,
        epoch: u64,
        (stored, position): (Option<Stored>, Position),
        spawn_points: impl FnOnce() -> &'a [SpawnPoint],
    ) -> Result<Tenure, GroupError> {
        let is_new = stored.is_none();
        let mut stored = stored.unwrap_or_default();
        let mut herd = Herd::restore(cx, &shape, &stored)?;
        let mut doors = RegionDoors::restore(&stored.doors);
        doors.tell_all(cx.now, &mut herd.sim);
        if is_new {
            herd.sim.populate(cx.now, spawn_points());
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
            tidings: Tidings::restore(shape.id, epoch, &mut stored),
            neighbours: Neighbours::new(shape, epoch),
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

    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn simulation(&self) -> Option<&Simulation> {
        match &self.npcs {
            Npcs::Starting(herd) | Npcs::Live(herd) => Some(&herd.sim),
            Npcs::Dormant { .. } => None,
        }
    }

    /// `None` while it is dormant.
    pub fn world_version(&self) -> Option<u64> {
        match &self.npcs {
            Npcs::Starting(herd) | Npcs::Live(herd) => Some(herd.world_version),
            Npcs::Dormant { .. } => None,
        }
    }

    /// Moves its NPCs to the node's world. It waits until all is stored, so that no death is still veiled.
    fn adopt_world(&mut self, cx: &Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        self.adopting = herd.world_version != cx.world_version;
        if self.adopting && self.writer.is_idle() && !herd.has_news() {
            *herd = herd.transplant(cx, &self.shape);
            herd.recall_departed(&self.links);
            self.doors.tell_all(cx.now, &mut herd.sim);
            self.interest.restart();
            self.adopting = false;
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

    /// Whether it is dormant and should have its log read, for [`Self::wake`].
    pub fn wants_log(&self) -> bool {
        matches!(self.npcs, Npcs::Dormant { wanted: true, .. }) && self.writer.is_idle() && !self.releasing
    }

    /// Takes its NPCs back from a replay of its own log, and appends to prove that the log is still its own.
    pub fn wake(&mut self, cx: &mut Context, stored: &Stored) -> Result<(), GroupError> {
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

    pub fn handle_presence(&mut self, cx: &Context, gateway: u64, tick: u64, presence: &RegionPresence) {
        self.interest.handle_presence(cx, gateway, tick, presence);
    }

    pub fn handle_offer(&mut self, cx: &mut Context, offer: &Offer) {
        self.stir(cx.now);
        let (Npcs::Live(herd), false) = (&mut self.npcs, self.releasing || self.ends_by.is_some()) else {
            return;
        };
        let region = self.shape.id;
        self.links.handle_offer(cx, offer, |group| {
            let refused = |error: &GroupError| tracing::error!(%region, from = offer.from, "cannot take in a handoff: {error}");
            herd.admit(group).inspect_err(refused).is_ok()
        });
        self.survey_at = cx.now;
        self.flush(cx);
    }

    pub fn handle_ghosts(&mut self, cx: &mut Context, ghosts: &Ghosts) {
        if Neighbours::is_stirring(ghosts) {
            self.stir(cx.now);
        }
        if let (Npcs::Live(herd), false) = (&mut self.npcs, self.releasing || self.adopting) {
            self.neighbours.hear(cx, &mut herd.sim, ghosts);
            herd.report(cx.now, &mut self.interest, &mut self.tidings);
            self.flush(cx);
        }
    }

    pub fn handle_accepted(&mut self, cx: &mut Context, accepted: &Accepted) {
        if let Npcs::Live(herd) = &mut self.npcs {
            self.links.handle_accepted(cx, accepted, |group| herd.see_off(group));
        }
    }

    /// An order that it cannot take now gets no answer, and its gateway sends it again. Call [`Self::flush`] after.
    pub fn handle_order(&mut self, cx: &mut Context, gateway: u64, order: &commands::Order) {
        let npc = order.target().npc;
        let is_for_the_region = npc == 0 && order.region == Some(self.shape.id.0);
        if let Npcs::Live(herd) = &mut self.npcs
            && !(self.releasing || self.adopting || self.ends_by.is_some())
            && self.tidings.has_room()
        {
            let outcome @ Some(_) = herd.obey(cx.now, order) else { return };
            herd.report(cx.now, &mut self.interest, &mut self.tidings);
            let (source, region) = (order.source, self.shape.id.0);
            self.tidings.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
        } else if !(is_for_the_region || self.sleeps_with(npc)) {
            return;
        }
        self.stir(cx.now);
    }

    pub fn handle_replan(&mut self, now: Tick, npc: NpcId) {
        if let Npcs::Live(herd) = &mut self.npcs {
            herd.sim.request_replan(now, npc);
        }
    }

    pub fn world_facts(&self) -> &WorldFacts {
        &self.facts
    }

    /// Takes what its node has heard of the world's facts and of its space's doors. Call [`Self::flush`] after.
    pub fn merge_writes(&mut self, facts: &WorldFacts, doors: Option<&Doors>) {
        self.facts.merge(facts.writes());
        doors.into_iter().for_each(|doors| self.doors.hear(doors));
    }

    /// Sends `outcome` once all that this region has merged is stored. False if it is in no state to.
    pub fn answer_write(&mut self, cx: &Context, gateway: u64, source: u64, outcome: &Outcome) -> bool {
        let can_answer = self.holding(cx).is_some() && self.tidings.has_room();
        if can_answer {
            let (outcome, region) = (Some(outcome.clone()), self.shape.id.0);
            self.tidings.add_outcome(gateway, outcomes::Outcome { source, outcome, region });
        }
        can_answer
    }

    pub fn handle_death_ack(&mut self, life: Life) {
        self.tidings.acknowledge(life);
    }

    pub fn handle_event_ack(&mut self, id: u64) {
        self.tidings.acknowledge_event(id);
    }

    pub fn handle_append(&mut self, cx: &mut Context, result: Result<u64, AppendError>) -> Appended {
        let appended = self.writer.handle_append(cx, result);
        if appended != Appended::Committed {
            return appended;
        }
        self.links.commit(cx);
        self.tidings.commit(cx);
        self.doors.commit(cx);
        let placeholder = Npcs::Dormant { ids: Vec::new(), wanted: false };
        self.npcs = match std::mem::replace(&mut self.npcs, placeholder) {
            Npcs::Live(herd) if self.then == Then::Sleep => {
                Npcs::Dormant { ids: herd.id_ranges(), wanted: false }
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
        } else if herd_has_news || writes_are_news || self.links.has_news() || self.tidings.has_news() {
            self.write(cx, false);
        }
    }

    fn write(&mut self, cx: &mut Context, wants_checkpoint: bool) {
        let mut changes = Changes { tick: cx.now.0, ..Changes::default() };
        let mut is_checkpoint = false;
        if let Npcs::Starting(herd) | Npcs::Live(herd) = &mut self.npcs {
            is_checkpoint = wants_checkpoint || self.writer.checkpoint_is_due();
            herd.write(&mut changes, is_checkpoint);
        }
        self.links.write(&mut changes, is_checkpoint);
        self.tidings.write(&mut changes, is_checkpoint);
        self.doors.write(&mut changes, is_checkpoint);
        if is_checkpoint || self.facts.revision() > self.written_facts_revision {
            changes.world_facts = self.facts.writes().cloned().collect();
            self.written_facts_revision = self.facts.revision();
        }
        self.writer.write(cx, &changes, is_checkpoint);
        self.heartbeat_at = cx.next_turn(self.shape.id, HEARTBEAT_S);
    }

    /// Returns how much work it was, in units of about ten nanoseconds.
    pub fn tick(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        self.writer.handle_timeout(cx);
        self.interest.expire(cx.now);
        if !self.announced || self.is_quiet(cx) {
            return 0;
        }
        let (ticks_run, turns) = plan.heavy_turn;
        let is_its_turn = (ticks_run + u64::from(self.shape.id.0)).is_multiple_of(turns);
        if is_its_turn || self.adopting {
            self.adopt_world(cx);
        }
        self.links.handle_timeout(cx);
        self.tidings.handle_timeout(cx);
        if self.ends_by.is_some() {
            self.flush(cx);
            return 0;
        }
        if let Npcs::Live(herd) = &mut self.npcs {
            herd.learn(cx.now, &self.facts);
            herd.dispatch.handle_timeout(cx, &herd.sim);
        }
        self.move_doors(cx);
        if !plan.may_rest
            || !self.interest.is_empty()
            || self.simulation().is_some_and(Simulation::is_restless)
        {
            self.stir(cx.now);
        }
        let awake = self.state(cx) == RegionState::Awake;
        let work = if awake { self.simulate(cx, plan, scratch) } else { 0 };

        let started = Instant::now();
        self.mind_borders(cx);
        let is_instance = self.shape.space.is_instance();
        if let (true, Npcs::Live(herd)) = (plan.churn && !is_instance, &mut self.npcs) {
            herd.pass_on(cx, &mut self.links, self.shape.id);
        }
        self.flush(cx);
        if self.writer.is_idle() && awake && cx.now >= self.heartbeat_at {
            self.write(cx, false);
        } else if is_its_turn
            && !is_instance
            && self.writer.is_idle()
            && self.is_idle_for(cx, DORMANT_AFTER_S)
        {
            self.try_to_sleep(cx);
        }
        cx.effects.stats.phases.log += started.elapsed();
        work
    }

    /// NPCs in a skipped region walk on without thinking, so a door that moves near them is a reason to run.
    fn move_doors(&mut self, cx: &Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        let near =
            self.shape.rect.padded(cx.world.border_margin_m + self.overhang_m + cx.world.rules.reach_m);
        let moved = self.doors.tell(cx.now, &mut herd.sim);
        if moved.into_iter().any(|door| door.overlaps(near)) {
            self.stir(cx.now);
        }
    }

    fn simulate(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        let Npcs::Live(herd) = &mut self.npcs else { return 0 };
        let started = Instant::now();
        if self.interest.watches().next().is_some() {
            herd.sim.refresh_index(cx.now);
        }
        let indexed = Instant::now();
        herd.sim.spare_lives(!self.tidings.has_room());
        let thinks = herd.sim.step(cx.now, self.interest.players(), plan.shedding);
        herd.report(cx.now, &mut self.interest, &mut self.tidings);
        self.tidings.send_fleeting_events(cx);
        self.neighbours.tell(cx, &mut herd.sim);
        let thought = Instant::now();

        // Arrivals, departures and new viewers do not wait for the next frame of positions.
        let layout = herd.stage.layout(&herd.sim);
        let positions = plan.positions
            || layout != self.published_layout
            || self.interest.watches().any(Watch::needs_keyframe);
        let culled = self.interest.publish(cx, herd, scratch, positions);
        if positions {
            self.published_layout = layout;
            herd.stage.clear_changed();
            herd.sim.recycle();
        }
        let stats = &mut cx.effects.stats;
        stats.thinks += thinks;
        stats.phases.index += indexed - started;
        stats.phases.ai += thought - indexed;
        stats.phases.cull += thought.elapsed();
        10 * (thinks.combat + thinks.returning + thinks.near + thinks.distant)
            + 3 * thinks.path_steps
            + culled as u64
    }

    /// A skipped region does this too: its NPCs do not think, but they walk on to where they were going.
    fn mind_borders(&mut self, cx: &mut Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        if cx.now >= self.save_progress_at {
            self.save_progress_at = cx.next_turn(self.shape.id, SAVE_PROGRESS_S);
            herd.save_progress(cx.now);
        }
        if cx.now >= self.survey_at {
            self.survey_at = cx.next_turn(self.shape.id, SURVEY_S);
            let overhang_m = herd.survey(cx, &mut self.links);
            let followed =
                herd.sim.followed_players().into_iter().take(MAX_FOLLOWED).map(|player| player.0).collect();
            self.set_overhang(cx, overhang_m);
            if std::mem::replace(&mut self.followed, followed) != self.followed {
                cx.effects.holdings.extend(self.holding(cx));
            }
        }
    }

    fn set_overhang(&mut self, cx: &mut Context, overhang_m: f32) {
        let rounded_m = (overhang_m / OVERHANG_STEP_M).ceil() * OVERHANG_STEP_M;
        if rounded_m > std::mem::replace(&mut self.overhang_m, rounded_m) {
            cx.effects.holdings.extend(self.holding(cx));
        }
    }

    /// Stores the NPCs to free their memory, unless some are on their way to another region.
    fn try_to_sleep(&mut self, cx: &mut Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        if let Some(overhang_m) = herd.overhang_at_rest().filter(|_| self.links.oldest_us().is_none()) {
            self.set_overhang(cx, overhang_m.max(self.overhang_m));
            self.then = Then::Sleep;
            self.write(cx, true);
        }
    }
}
