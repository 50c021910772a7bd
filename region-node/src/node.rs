//! The node's core: routes messages and store replies to its regions, and ticks them.

/// A [`Context`] that borrows only the fields it needs, leaving the regions free.
macro_rules! context {
    ($node:ident, $now_us:expr) => {
        $crate::effects::Context {
            world: &$node.world,
            world_version: $node.world_version,
            origin_unix_us: $node.options.origin_unix_us,
            part_bytes: $node.options.part_bytes.unwrap_or($crate::log::PART_BYTES),
            node: $node.incarnation,
            now_us: $now_us,
            now: $node.world.rules.rate.tick_at($now_us).max($node.next_tick),
            effects: &mut $node.effects,
        }
    };
}

mod drain;
mod heartbeat;
mod worlds;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use prost::Message;
use rayon::prelude::*;
use throng_cluster::{AppendError, Entry, StoreError};
use throng_proto::bus::{Commands, Envelope, Frame, Presence, commands::RoutedCommand, envelope::Body};
use throng_proto::coordinator::{self, InspectResponse, RegionReport};
use throng_proto::{Address, batches};
use throng_sim::{Explanation, Simulation};
use throng_spatial::{NpcId, RegionId, RegionShape, SpaceId, Tick, prefetch};
use throng_world::World;

pub use self::drain::{DrainState, ExitError};
pub use self::heartbeat::HEARTBEAT_US;
use self::heartbeat::Heartbeats;
pub use self::worlds::FetchedWorld;
use crate::announcer::Announcer;
use crate::degradation::Degradation;
use crate::effects::{Context, Effects, Output, Stats};
use crate::gossip::GlobalStateGossip;
use crate::hit_dispatcher::HitDispatcher;
use crate::load_limiter::RegionLoadLimiter;
use crate::region::{OwnedRegion, Region, Scratch, TickPlan};
use crate::scrubber::Scrubber;
use crate::spawn_points::SpawnPoints;

/// Frames are sent in mid-tick once they reach this size. When many clients join at once, holding a whole tick's frames
/// would fragment the heap.
const MAX_UNSENT_FRAME_BYTES: usize = 1 << 20;
/// The fewest batches for each thread, so that a few adjacent busy regions are still spread over threads.
const BATCHES_PER_THREAD: usize = 16;
/// About how many NPCs may switch worlds or go dormant in one tick, so that this work does not overrun the tick.
const MAINTENANCE_NPCS_PER_TICK: usize = 10_000;
/// A heartbeat reports at most `CROSSINGS_KEPT` handoffs, from the last `CROSSINGS_S`.
const CROSSINGS_KEPT: usize = 64;
const CROSSINGS_S: f32 = 2.0;
/// How long a dropped region's epoch is remembered. Far longer than the store takes to answer or time out.
const FORMER_EPOCHS_S: f32 = 600.0;
/// Limits an inspection to a quarter of a megabyte.
const MAX_INSPECTED_CELLS: usize = 16_384;

#[derive(Default)]
pub struct NodeOptions {
    /// The name that operators know the node by.
    pub name: String,
    /// When the cluster was created. This also identifies the cluster.
    pub origin_unix_us: u64,
    /// Regions tick in parallel on this pool. Without a pool, they tick in turn on the caller's thread.
    pub threads: Option<Arc<rayon::ThreadPool>>,
    /// Whether idle regions skip their ticks, and eventually go dormant.
    pub regions_sleep: bool,
    /// For tests of handoff: every group goes to the next region after every tick, wherever it stands.
    pub churn: bool,
    /// For tests of records of several parts: splits records at this size, in place of 256 KiB.
    pub part_bytes: Option<NonZeroUsize>,
}

/// The longest current wait of any region for an append, and for a handoff.
#[derive(Clone, Copy, Debug, Default)]
pub struct StallTimes {
    pub append: Duration,
    pub handoff: Duration,
}

/// A region node's logic. Callers pass in the time, in microseconds of world time, and do all the I/O.
///
/// Feed the node with the `handle_*` methods. Call [`Self::tick`] at [`Self::next_tick_us`], and send a
/// [`Self::heartbeat`] at [`Self::next_heartbeat_us`]. After any of those calls, execute [`Self::drain_outputs`]. After a
/// heartbeat, also check [`Self::poll_exit`].
pub struct Node {
    world: Arc<World>,
    world_version: u64,
    /// The other world versions that the coordinator wants the node to have. `None` while the fetch is in flight.
    fetches: BTreeMap<u64, Option<FetchedWorld>>,
    heartbeats: Heartbeats,
    drain_state: DrainState,
    exit: Option<Result<(), ExitError>>,
    /// How many ticks have been run. Missed ticks are skipped, so this may be fewer than have passed.
    ticks_run: u64,
    incarnation: u64,
    options: NodeOptions,
    regions: BTreeMap<RegionId, Region>,
    /// The epoch of each recently dropped region, and when the entry expires.
    former_epochs: BTreeMap<RegionId, (u64, Tick)>,
    degradation: Degradation,
    gossip: GlobalStateGossip,
    hit_dispatcher: HitDispatcher,
    effects: Effects,
    next_tick: Tick,
    logged_tick: Tick,
    positions_at: Tick,
    announcer: Announcer,
    load_limiter: RegionLoadLimiter,
    scrubber: Scrubber,
    spawn_points: SpawnPoints,
}

impl Node {
    /// `incarnation` must differ from that of every other node and gateway, past or present.
    pub fn new(world: Arc<World>, world_version: u64, incarnation: u64, options: NodeOptions) -> Node {
        Node {
            degradation: Degradation::new(world.rules.rate),
            world,
            world_version,
            fetches: BTreeMap::new(),
            heartbeats: Heartbeats::default(),
            drain_state: DrainState::Running,
            exit: None,
            ticks_run: 0,
            incarnation,
            options,
            regions: BTreeMap::new(),
            former_epochs: BTreeMap::new(),
            gossip: GlobalStateGossip::default(),
            hit_dispatcher: HitDispatcher::default(),
            effects: Effects::default(),
            next_tick: Tick(0),
            logged_tick: Tick(0),
            positions_at: Tick(0),
            announcer: Announcer::default(),
            load_limiter: RegionLoadLimiter::default(),
            scrubber: Scrubber::default(),
            spawn_points: SpawnPoints::default(),
        }
    }

    pub fn next_tick_us(&self) -> u64 {
        self.world.rules.rate.start_us(self.next_tick)
    }

    pub fn tick_period(&self) -> Duration {
        Duration::from_micros(self.world.rules.rate.period_us())
    }

    /// A world time that a replayed log is sure to have reached. The node runs no tick before this time.
    pub fn logged_us(&self) -> u64 {
        // Subtract 1, because a record that is written between ticks carries the next tick.
        self.world.rules.rate.start_us(Tick(self.logged_tick.0.saturating_sub(1)))
    }

    pub fn degradation_level(&self) -> u8 {
        self.degradation.level()
    }

    pub fn mean_tick_us(&self) -> u64 {
        self.degradation.mean_us()
    }

    /// The NPCs in memory, by region.
    pub fn simulations(&self) -> impl Iterator<Item = (RegionId, &Simulation)> {
        self.regions.iter().filter_map(|(&id, region)| Some((id, region.owned()?.simulation()?)))
    }

    /// An NPC's region, and why the NPC is doing what it is doing. `None` unless the NPC is in this node's memory. If
    /// the NPC is in a dormant region, the call wakes that region.
    pub fn explain(&mut self, now_us: u64, npc: NpcId) -> Option<(RegionId, Explanation)> {
        let cx = &mut context!(self, now_us);
        self.regions.iter_mut().find_map(|(&id, region)| {
            Some((id, region.with_owned(cx, |owned, cx| owned.explain(npc, cx.now))??))
        })
    }

    /// The leaves of a region's quadtree. `None` unless the node owns the region.
    pub fn inspect(&self, region: u32) -> Option<InspectResponse> {
        let sim = self.regions.get(&RegionId(region))?.owned()?.simulation();
        let leaves = sim.into_iter().flat_map(Simulation::quadtree_cells).take(MAX_INSPECTED_CELLS);
        let cells = leaves.flat_map(|cell| [cell.min.x, cell.min.y, cell.max.x, cell.max.y]).collect();
        Some(InspectResponse { region, cells })
    }

    pub fn reports(&mut self, now_us: u64) -> Vec<RegionReport> {
        let cx = context!(self, now_us);
        self.regions.values().map(|region| region.report(&cx)).collect()
    }

    pub fn stall_times(&self, now_us: u64) -> StallTimes {
        let owned_regions = || self.regions.values().filter_map(Region::owned);
        let append_us = owned_regions().map(|owned| owned.writer().stalled_for_us(now_us)).max().unwrap_or(0);
        let oldest_us =
            owned_regions().filter_map(|owned| owned.handoff_channels().oldest_us()).min().unwrap_or(now_us);
        StallTimes {
            append: Duration::from_micros(append_us),
            handoff: Duration::from_micros(now_us.saturating_sub(oldest_us)),
        }
    }

    pub fn take_stats(&mut self) -> Stats {
        std::mem::take(&mut self.effects.stats)
    }

    pub fn drain_outputs(&mut self) -> impl Iterator<Item = Output> {
        self.load_limiter.admit(&mut context!(self, 0), &self.regions);
        self.gossip.announce_stored(&mut context!(self, 0));
        self.hit_dispatcher.flush(&mut context!(self, 0));
        self.announcer.flush(&mut context!(self, 0), &self.regions, self.next_tick);
        self.effects.outputs.drain(..)
    }

    /// `assignments` lists every region that the node should own. Returns whether the call started any I/O.
    pub fn handle_assignment(&mut self, now_us: u64, assignments: &[coordinator::RegionAssignment]) -> bool {
        let outputs_before = self.effects.outputs.len() + self.effects.reads.len();
        let cx = &mut context!(self, now_us);
        let kept: BTreeSet<RegionId> =
            assignments.iter().map(|assignment| RegionId(assignment.region)).collect();
        self.former_epochs.retain(|_, &mut (_, expires_at)| cx.now < expires_at);
        for (id, region) in self.regions.extract_if(.., |id, _| !kept.contains(id)) {
            self.former_epochs.insert(id, (region.epoch(), cx.after(FORMER_EPOCHS_S)));
            cx.effects.outputs.push(Output::Unsubscribe(id));
        }
        for assignment in assignments {
            let Some(shape) = shape_of(cx.world, assignment) else { continue };
            let region = self.regions.entry(shape.id).or_insert_with(|| {
                cx.effects.outputs.push(Output::Subscribe(shape.id));
                // An out-of-order assignment can take a region away, and the next can give it back at the same epoch.
                // Store replies carry only an epoch, so the new owner would mistake the earlier owner's replies for its
                // own. Report the region as lost instead, to get a new epoch.
                match self.former_epochs.remove(&shape.id) {
                    Some((epoch, _)) if epoch >= assignment.epoch => Region::lost(shape, epoch),
                    _ => Region::new(cx, shape, assignment.epoch, assignment.into()),
                }
            });
            if region.epoch() < assignment.epoch {
                region.restart(cx, assignment.epoch, assignment.into());
            }
            region.handle_high_water_mark(cx, assignment.high_water_mark.unwrap_or_default());
            if assignment.release {
                region.release(cx);
            } else if assignment.end && shape.space.is_instance() {
                region.destroy(cx);
            }
        }
        self.effects.outputs.len() + self.effects.reads.len() > outputs_before
    }

    /// Checks every log, because the store may have restarted and lost writes.
    pub fn handle_store_reconnected(&mut self) {
        self.regions.values_mut().for_each(Region::handle_store_reconnected);
        self.scrubber.start_full_pass(self.regions.len());
    }

    pub fn handle_read(
        &mut self,
        now_us: u64,
        id: RegionId,
        epoch: u64,
        log: Result<Vec<Entry>, StoreError>,
    ) {
        let Some(region) = self.regions.get_mut(&id).filter(|region| region.epoch() == epoch) else { return };
        let shape = region.shape();
        let points = || self.spawn_points.take(&self.world, &shape);
        let logged_tick = region.handle_read(&mut context!(self, now_us), log, points).unwrap_or_default();
        if self.gossip.has_obstacles(shape.space) {
            region.with_owned(&mut context!(self, now_us), OwnedRegion::use_obstacles);
        }
        if shape.space.is_instance() {
            region.with_owned(&mut context!(self, now_us), |owned, _| {
                owned.merge_writes(self.gossip.facts(), None)
            });
        }
        self.logged_tick = self.logged_tick.max(logged_tick);
        self.next_tick = self.next_tick.max(logged_tick);
    }

    pub fn handle_append(&mut self, now_us: u64, id: RegionId, epoch: u64, result: Result<u64, AppendError>) {
        if let Some(region) = self.regions.get_mut(&id).filter(|region| region.epoch() == epoch) {
            region.handle_append(&mut context!(self, now_us), result);
        }
    }

    /// Handles any message from the bus.
    pub fn handle_message(&mut self, now_us: u64, payload: Bytes) {
        let Envelope { sender, body } = Envelope::decode(payload).unwrap_or_default();
        match body {
            Some(Body::Presence(presence)) => self.handle_presence(now_us, sender, &presence),
            Some(Body::Offer(offer)) if self.world.regions.shape(RegionId(offer.from)).is_some() => {
                let Some(first) = offer.handoffs.first() else { return };
                self.with_owned(now_us, first.to, |owned, cx| owned.handle_offer(cx, &offer));
            }
            Some(Body::Accepted(accepted)) => {
                self.with_owned(now_us, accepted.from, |owned, cx| owned.handle_accepted(cx, &accepted));
            }
            Some(Body::Ghosts(ghosts)) if self.world.regions.shape(RegionId(ghosts.from)).is_some() => {
                self.with_owned(now_us, ghosts.to, |owned, cx| owned.handle_ghosts(cx, &ghosts));
            }
            Some(Body::Overhang(overhang)) => {
                self.with_owned(now_us, overhang.to, |owned, cx| owned.handle_overhang(cx, &overhang));
            }
            Some(Body::DirectorReport(report)) => {
                self.with_owned(now_us, report.to, |owned, cx| owned.handle_director_report(cx.now, &report));
            }
            Some(Body::Commands(commands)) => self.handle_commands(now_us, sender, &commands),
            Some(Body::WorldFacts(facts)) => {
                self.gossip.handle_gossip(&mut context!(self, now_us), &mut self.regions, &facts);
            }
            Some(Body::Subscription(wanted)) => {
                self.announcer.handle_subscription(&context!(self, now_us), &self.regions, sender, &wanted);
            }
            Some(Body::HitStreams(streams)) => {
                self.hit_dispatcher.handle_streams(&context!(self, now_us), sender, streams);
            }
            Some(Body::ObstacleOffer(offer)) => {
                self.with_owned(now_us, offer.to, |owned, cx| owned.handle_obstacle_offer(cx, &offer));
            }
            Some(Body::ObstaclesAccepted(accepted)) => {
                self.with_owned(now_us, accepted.to, |owned, cx| {
                    owned.handle_obstacles_accepted(cx, &accepted)
                });
            }
            Some(Body::ObstacleHits(hits)) if self.world.regions.shape(RegionId(hits.from)).is_some() => {
                self.with_owned(now_us, hits.to, |owned, cx| owned.handle_obstacle_hits(cx, &hits));
            }
            Some(Body::ObstacleQueries(message)) => {
                let from =
                    message.from.map_or(Address::Gateway(sender), |from| Address::Region(RegionId(from)));
                for query in &message.queries {
                    self.with_owned(now_us, query.region, |owned, cx| {
                        owned.handle_obstacle_query(cx, (from, message.area), query)
                    });
                }
            }
            Some(Body::ObstaclePage(page)) => {
                self.with_owned(now_us, page.to(), |owned, cx| owned.handle_obstacle_page(cx, &page));
            }
            _ => self.effects.stats.messages_rejected += 1,
        }
    }

    fn handle_presence(&mut self, now_us: u64, gateway: u64, presence: &Presence) {
        for batch in presence.regions.chunks(OwnedRegion::PREFETCHED) {
            let regions = batch.iter().filter_map(|it| self.regions.get(&RegionId(it.region)));
            let owned_regions = regions.inspect(|&region| prefetch(region)).filter_map(Region::owned);
            OwnedRegion::prefetch_for_presence(&owned_regions.collect::<Vec<_>>());
            for wanted in batch {
                self.with_owned(now_us, wanted.region, |owned, cx| {
                    owned.handle_presence(cx, gateway, presence.tick, wanted)
                });
            }
        }
    }

    fn handle_commands(&mut self, now_us: u64, gateway: u64, commands: &Commands) {
        let mut touched = BTreeSet::new();
        for ack in &commands.death_acks {
            touched.insert(ack.region);
            self.with_owned(now_us, ack.region, |owned, _| {
                owned.handle_death_ack(ack.id.unwrap_or_default())
            });
        }
        for &id in &commands.event_acks {
            for RegionId(region) in [throng_proto::event_origin(id), throng_proto::EVENT_FALLBACK_REGION] {
                touched.insert(region);
                self.with_owned(now_us, region, |owned, _| owned.handle_event_ack(id));
            }
        }
        for replan in &commands.replans {
            self.with_owned(now_us, replan.region, |owned, cx| {
                owned.handle_replan(cx.now, NpcId(replan.npc))
            });
        }
        self.gossip.handle_commands(
            &mut context!(self, now_us),
            &mut self.regions,
            gateway,
            &commands.routed_commands,
        );
        let for_npcs = commands.routed_commands.iter().filter(|routed| !GlobalStateGossip::handles(routed));
        // An NPC that has just left its region is usually still on this node, so search the other regions rather than
        // wait for a retry.
        let has_left = |routed: &RoutedCommand| {
            let sim = self.regions.get(&RegionId(routed.region())).and_then(|it| it.owned()?.simulation());
            routed.target().npc != 0 && sim.is_some_and(|sim| sim.find(NpcId(routed.target().npc)).is_none())
        };
        let (mut unaddressed, addressed): (Vec<&RoutedCommand>, Vec<&RoutedCommand>) =
            for_npcs.partition(|routed| routed.region.is_none() || has_left(routed));
        for routed in addressed {
            touched.insert(routed.region());
            self.with_owned(now_us, routed.region(), |owned, cx| owned.handle_command(cx, gateway, routed));
        }
        if !unaddressed.is_empty() {
            unaddressed.sort_by_key(|routed| routed.target().npc);
            touched.extend(self.regions.keys().map(|id| id.0));
        }
        for region in touched {
            self.with_owned(now_us, region, |owned, cx| {
                owned.handle_unaddressed_commands(cx, gateway, &unaddressed);
                owned.flush(cx);
            });
        }
    }

    fn with_owned(&mut self, now_us: u64, region: u32, act: impl FnOnce(&mut OwnedRegion, &mut Context)) {
        if let Some(region) = self.regions.get_mut(&RegionId(region)) {
            region.with_owned(&mut context!(self, now_us), act);
        }
    }

    /// Runs the tick that `now_us` falls in. Missed ticks are skipped, so that world time keeps pace.
    pub fn tick(&mut self, now_us: u64) {
        self.ticks_run += 1;
        let in_memory: usize = self.simulations().map(|(_, sim)| sim.npc_count()).sum();
        let Context { world, world_version, origin_unix_us, part_bytes, node, now, .. } =
            context!(self, now_us);
        let plan = TickPlan {
            shedding: self.degradation.shedding(),
            positions: now >= self.positions_at,
            may_sleep: self.options.regions_sleep,
            churn: self.options.churn,
            maintenance_slot: (self.ticks_run, 1 + (in_memory / MAINTENANCE_NPCS_PER_TICK) as u64),
        };
        if plan.positions {
            // Align to a multiple of the interval, because that is when gateways send.
            let every = u64::from(world.send_every * self.degradation.frame_every());
            self.positions_at = Tick((now.0 / every + 1) * every);
        }
        let tick_batch = |(mut effects, mut scratch): (Effects, Scratch), batch: &mut [&mut Region]| {
            let cx = &mut Context {
                world,
                world_version,
                origin_unix_us,
                part_bytes,
                node,
                now_us,
                now,
                effects: &mut effects,
            };
            batch.iter().for_each(|region| prefetch::<Region>(region));
            OwnedRegion::prefetch_for_tick(cx, batch.iter().filter_map(|region| region.owned()));
            for region in batch {
                region.tick(cx, plan, &mut scratch);
                if cx.effects.frame_bytes > MAX_UNSENT_FRAME_BYTES {
                    send_frames(cx);
                }
            }
            (effects, scratch)
        };
        let mut regions: Vec<_> = self.regions.values_mut().collect();
        let done: Vec<(Effects, Scratch)> = match &self.options.threads {
            Some(threads) => {
                let batches = threads.current_num_threads() * BATCHES_PER_THREAD;
                let size = (regions.len() / batches).clamp(1, OwnedRegion::PREFETCHED);
                threads.install(|| regions.par_chunks_mut(size).fold(Default::default, tick_batch).collect())
            }
            None => vec![regions.chunks_mut(OwnedRegion::PREFETCHED).fold(Default::default(), tick_batch)],
        };
        done.into_iter().for_each(|(effects, _)| self.effects.absorb(effects));

        let cx = &mut context!(self, now_us);
        send_frames(cx);
        self.gossip.handle_timeout(cx, &mut self.regions);
        self.scrubber.tick(cx, &mut self.regions);
        self.announcer.handle_timeout(cx, &self.regions);
        let (crossings, kept_ticks) = (&mut self.effects.crossings, self.world.rules.rate.ticks(CROSSINGS_S));
        crossings.drain(..crossings.len().saturating_sub(CROSSINGS_KEPT));
        crossings.retain(|crossing| now < Tick(crossing.tick).after(kept_ticks));
        self.next_tick = now.after(1);
    }

    /// Records how long the last tick took, which drives the degradation level.
    pub fn record_tick(&mut self, took: Duration) {
        self.degradation.record(took);
    }
}

/// Sends each gateway one message with the frames of all regions, or several messages if one would be too large.
fn send_frames(cx: &mut Context) {
    let started = Instant::now();
    let mut by_gateway = BTreeMap::<u64, Vec<_>>::new();
    cx.effects.frame_bytes = 0;
    for (gateway, frame) in cx.effects.frames.drain(..) {
        by_gateway.entry(gateway).or_default().push(frame);
    }
    for (gateway, frames) in by_gateway {
        for regions in batches(frames, crate::region::max_encoded_bytes) {
            cx.send(Address::Gateway(gateway), Body::Frame(Frame { regions }));
        }
    }
    cx.effects.stats.phases.frames += started.elapsed();
}

/// `None` if the world has no such region.
fn shape_of(world: &World, assignment: &coordinator::RegionAssignment) -> Option<RegionShape> {
    let (id, space) = (RegionId(assignment.region), SpaceId(assignment.region));
    if !space.is_instance() {
        return world.regions.shape(id).copied();
    }
    let rect = world.rules.maps.get(assignment.map as usize)?.terrain.bounds();
    Some(RegionShape { id, space, map: assignment.map as u16, rect })
}
