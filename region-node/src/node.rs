use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use prost::Message;
use rayon::prelude::*;
use throng_cluster::{AppendError, Entry, StoreError};
use throng_proto::bus::{Commands, Envelope, Frame, Holdings, Presence, commands::Order, envelope::Body};
use throng_proto::coordinator::{self, Crossing, InspectResponse, RegionReport};
use throng_proto::{Address, batches};
use throng_sim::{Explanation, Simulation};
use throng_spatial::{NpcId, RegionId, RegionShape, SpaceId, Tick};
use throng_world::World;

use crate::almanac::Almanac;
use crate::effects::{Context, Effects, Output, Stats};
use crate::ladder::Ladder;
use crate::region::{Region, Scratch, Tenure, TickPlan};
use crate::scrubber::Scrubber;
use crate::spawn_points::SpawnPoints;
use crate::turnstile::Turnstile;

const ANNOUNCE_S: f32 = 1.0;
/// When many clients join at once, a whole tick's frames would leave the heap full of gaps.
const MAX_UNSENT_FRAME_BYTES: usize = 1 << 20;
/// At least, so that a few busy regions side by side are still shared out.
const BATCHES_PER_THREAD: usize = 16;
/// About how many NPCs change worlds or go dormant in one tick, so that neither overruns it.
const HEAVY_WORK_NPCS: usize = 10_000;
/// The coordinator is told of at most this many handoffs, from this long a time.
const CROSSINGS_KEPT: usize = 64;
const CROSSINGS_S: f32 = 2.0;
/// Far longer than the store takes to answer or time out.
const FORMER_EPOCHS_S: f32 = 600.0;
/// A quarter of a megabyte.
const MAX_INSPECTED_CELLS: usize = 16_384;

#[derive(Default)]
pub struct NodeOptions {
    /// When the cluster was created, which identifies it.
    pub origin_unix_us: u64,
    /// Regions tick in parallel on these. With none, they tick in turn on the caller's thread.
    pub threads: Option<Arc<rayon::ThreadPool>>,
    /// Whether regions with nothing to do are skipped, and in time go dormant.
    pub regions_rest: bool,
    /// For tests of handoff: every group goes to the next region after every tick, wherever it stands.
    pub churn: bool,
}

/// The longest that any region has now been waiting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub append: Duration,
    pub handoff: Duration,
}

/// All that a node decides. It is told the time, in microseconds of world time, and does no I/O.
///
/// Feed it with the `handle_*` methods and call [`Self::tick`] at [`Self::next_tick_us`]. After any of those, carry
/// out [`Self::drain_outputs`].
pub struct Node {
    world: Arc<World>,
    world_version: u64,
    /// Ticks that have been run, which may be fewer than have passed.
    ticks_run: u64,
    incarnation: u64,
    options: NodeOptions,
    regions: BTreeMap<RegionId, Region>,
    /// The epoch of each region that it has lately dropped, and when that may be forgotten.
    former_epochs: BTreeMap<RegionId, (u64, Tick)>,
    ladder: Ladder,
    almanac: Almanac,
    effects: Effects,
    next_tick: Tick,
    logged_tick: Tick,
    positions_at: Tick,
    announce_at: Tick,
    turnstile: Turnstile,
    scrubber: Scrubber,
    spawn_points: SpawnPoints,
}

/// A [`Context`] that borrows only the fields it needs, leaving the regions free.
macro_rules! context {
    ($node:ident, $now_us:expr) => {
        Context {
            world: &$node.world,
            world_version: $node.world_version,
            origin_unix_us: $node.options.origin_unix_us,
            node: $node.incarnation,
            now_us: $now_us,
            now: $node.world.rules.rate.tick_at($now_us).max($node.next_tick),
            effects: &mut $node.effects,
        }
    };
}

impl Node {
    /// `incarnation` must differ from that of every other node and gateway, past or present.
    pub fn new(world: Arc<World>, world_version: u64, incarnation: u64, options: NodeOptions) -> Node {
        Node {
            ladder: Ladder::new(world.rules.rate),
            world,
            world_version,
            ticks_run: 0,
            incarnation,
            options,
            regions: BTreeMap::new(),
            former_epochs: BTreeMap::new(),
            almanac: Almanac::default(),
            effects: Effects::default(),
            next_tick: Tick(0),
            logged_tick: Tick(0),
            positions_at: Tick(0),
            announce_at: Tick(0),
            turnstile: Turnstile::default(),
            scrubber: Scrubber::default(),
            spawn_points: SpawnPoints::default(),
        }
    }

    /// Changes to a world that [`World::check_live_change`] allows. Regions follow over the next few ticks.
    pub fn adopt(&mut self, now_us: u64, world: Arc<World>, version: u64) {
        let sleeps =
            |name: &str| self.world.rules.archetypes.iter().all(|old| old.name != name || !old.always_awake);
        let rouses = world.rules.archetypes.iter().any(|new| new.always_awake && sleeps(&new.name));
        (self.world, self.world_version, self.spawn_points) = (world, version, SpawnPoints::default());
        let cx = &mut context!(self, now_us);
        for region in self.regions.values_mut().filter(|_| rouses) {
            region.with_tenure(cx, |tenure, cx| tenure.stir(cx.now));
        }
    }

    /// The oldest world that any of its NPCs is living in.
    pub fn world_version(&self) -> u64 {
        self.regions
            .values()
            .filter_map(|region| region.tenure()?.world_version())
            .fold(self.world_version, u64::min)
    }

    pub fn next_tick_us(&self) -> u64 {
        self.world.rules.rate.start_us(self.next_tick)
    }

    pub fn tick_period(&self) -> Duration {
        Duration::from_micros(self.world.rules.rate.period_us())
    }

    /// A world time that some log it has read is sure to have reached. It runs no tick before that.
    pub fn logged_us(&self) -> u64 {
        // A record written between ticks names the one to come.
        self.world.rules.rate.start_us(Tick(self.logged_tick.0.saturating_sub(1)))
    }

    pub fn degradation_level(&self) -> u8 {
        self.ladder.level()
    }

    pub fn mean_tick_us(&self) -> u64 {
        self.ladder.mean_us()
    }

    /// The NPCs in memory, by region.
    pub fn simulations(&self) -> impl Iterator<Item = (RegionId, &Simulation)> {
        self.regions.iter().filter_map(|(&id, region)| Some((id, region.tenure()?.simulation()?)))
    }

    /// Why an NPC is doing what it is doing, and its region. `None` unless it is in this node's memory, but
    /// asking wakes a dormant region that has it.
    pub fn explain(&mut self, now_us: u64, npc: NpcId) -> Option<(RegionId, Explanation)> {
        let cx = &mut context!(self, now_us);
        self.regions.iter_mut().find_map(|(&id, region)| {
            Some((id, region.with_tenure(cx, |tenure, cx| tenure.explain(npc, cx.now))??))
        })
    }

    /// How a region's quadtree divides it. `None` unless the node holds the region.
    pub fn inspect(&self, region: u32) -> Option<InspectResponse> {
        let sim = self.regions.get(&RegionId(region))?.tenure()?.simulation();
        let leaves = sim.into_iter().flat_map(Simulation::quadtree_cells).take(MAX_INSPECTED_CELLS);
        let cells = leaves.flat_map(|cell| [cell.min.x, cell.min.y, cell.max.x, cell.max.y]).collect();
        Some(InspectResponse { region, cells })
    }

    /// The latest handoffs.
    pub fn crossings(&self) -> Vec<Crossing> {
        self.effects.crossings.clone()
    }

    pub fn reports(&mut self, now_us: u64) -> Vec<RegionReport> {
        let cx = context!(self, now_us);
        self.regions.values().map(|region| region.report(&cx)).collect()
    }

    pub fn backlog(&self, now_us: u64) -> Backlog {
        let tenures = || self.regions.values().filter_map(Region::tenure);
        let append_us = tenures().map(|tenure| tenure.writer().stalled_for_us(now_us)).max().unwrap_or(0);
        let oldest_us = tenures().filter_map(|tenure| tenure.links().oldest_us()).min().unwrap_or(now_us);
        Backlog {
            append: Duration::from_micros(append_us),
            handoff: Duration::from_micros(now_us.saturating_sub(oldest_us)),
        }
    }

    pub fn take_stats(&mut self) -> Stats {
        std::mem::take(&mut self.effects.stats)
    }

    pub fn drain_outputs(&mut self) -> impl Iterator<Item = Output> {
        self.turnstile.admit(&mut context!(self, 0), &self.regions);
        self.almanac.announce_stored(&mut context!(self, 0));
        for holdings in batches(std::mem::take(&mut self.effects.holdings), |it| 8 + it.encoded_len()) {
            let holdings = Holdings { tick: self.next_tick.0, holdings };
            context!(self, 0).send(Address::AllGateways, Body::Holdings(holdings));
        }
        self.effects.outputs.drain(..)
    }

    /// `tenures` is all that the node should hold. Returns whether that set anything going.
    pub fn handle_assignment(&mut self, now_us: u64, tenures: &[coordinator::Tenure]) -> bool {
        let outputs_before = self.effects.outputs.len() + self.effects.reads.len();
        let cx = &mut context!(self, now_us);
        let kept: BTreeSet<RegionId> = tenures.iter().map(|tenure| RegionId(tenure.region)).collect();
        self.former_epochs.retain(|_, &mut (_, forget_at)| cx.now < forget_at);
        for (id, region) in self.regions.extract_if(.., |id, _| !kept.contains(id)) {
            self.former_epochs.insert(id, (region.epoch(), cx.after(FORMER_EPOCHS_S)));
            cx.effects.outputs.push(Output::Unsubscribe(id));
        }
        for tenure in tenures {
            let Some(shape) = shape_of(cx.world, tenure) else { continue };
            let region = self.regions.entry(shape.id).or_insert_with(|| {
                cx.effects.outputs.push(Output::Subscribe(shape.id));
                // An assignment that was overtaken can take a region away, and the next give it back. The store's
                // answers name only an epoch, so a second tenure at it would take the first one's for its own.
                match self.former_epochs.remove(&shape.id) {
                    Some((epoch, _)) if epoch >= tenure.epoch => Region::lost(shape, epoch),
                    _ => Region::new(cx, shape, tenure.epoch, tenure.into()),
                }
            });
            if region.epoch() < tenure.epoch {
                region.restart(cx, tenure.epoch, tenure.into());
            }
            if tenure.release {
                region.release(cx);
            } else if tenure.end && shape.space.is_instance() {
                region.destroy(cx);
            }
        }
        self.effects.outputs.len() + self.effects.reads.len() > outputs_before
    }

    /// Stores every region and lets go, for a node that is stopping with no coordinator to tell it to.
    pub fn release_all(&mut self, now_us: u64) {
        let cx = &mut context!(self, now_us);
        self.regions.values_mut().for_each(|region| region.release(cx));
    }

    /// The store may have restarted, and lost writes in doing so.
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
        self.logged_tick = self.logged_tick.max(logged_tick);
        self.next_tick = self.next_tick.max(logged_tick);
    }

    pub fn handle_append(&mut self, now_us: u64, id: RegionId, epoch: u64, result: Result<u64, AppendError>) {
        if let Some(region) = self.regions.get_mut(&id).filter(|region| region.epoch() == epoch) {
            region.handle_append(&mut context!(self, now_us), result);
        }
    }

    /// Takes any message from the bus.
    pub fn handle_letter(&mut self, now_us: u64, payload: Bytes) {
        let Envelope { sender, body } = Envelope::decode(payload).unwrap_or_default();
        match body {
            Some(Body::Presence(presence)) => self.handle_presence(now_us, sender, &presence),
            Some(Body::Offer(offer)) if self.world.regions.shape(RegionId(offer.from)).is_some() => {
                let Some(first) = offer.handoffs.first() else { return };
                self.with_tenure(now_us, first.to, |tenure, cx| tenure.handle_offer(cx, &offer));
            }
            Some(Body::Accepted(accepted)) => {
                self.with_tenure(now_us, accepted.from, |tenure, cx| tenure.handle_accepted(cx, &accepted));
            }
            Some(Body::Ghosts(ghosts)) if self.world.regions.shape(RegionId(ghosts.from)).is_some() => {
                self.with_tenure(now_us, ghosts.to, |tenure, cx| tenure.handle_ghosts(cx, &ghosts));
            }
            Some(Body::Overhang(overhang)) => {
                self.with_tenure(now_us, overhang.to, |tenure, cx| tenure.handle_overhang(cx, &overhang));
            }
            Some(Body::Commands(commands)) => self.handle_commands(now_us, sender, &commands),
            Some(Body::WorldFacts(facts)) => {
                self.almanac.handle_shared(&mut context!(self, now_us), &mut self.regions, &facts);
            }
            _ => self.effects.stats.letters_rejected += 1,
        }
    }

    fn handle_presence(&mut self, now_us: u64, gateway: u64, presence: &Presence) {
        for batch in presence.regions.chunks(Tenure::PREFETCHED) {
            let tenures = batch.iter().filter_map(|it| self.regions.get(&RegionId(it.region))?.tenure());
            Tenure::prefetch_for_presence(&tenures.collect::<Vec<_>>());
            for wanted in batch {
                self.with_tenure(now_us, wanted.region, |tenure, cx| {
                    tenure.handle_presence(cx, gateway, presence.tick, wanted)
                });
            }
        }
    }

    fn handle_commands(&mut self, now_us: u64, gateway: u64, commands: &Commands) {
        let mut touched = BTreeSet::new();
        for ack in &commands.death_acks {
            touched.insert(ack.region);
            self.with_tenure(now_us, ack.region, |tenure, _| {
                tenure.handle_death_ack(ack.id.unwrap_or_default())
            });
        }
        for &id in &commands.event_acks {
            let region = (id >> u32::BITS) as u32;
            touched.insert(region);
            self.with_tenure(now_us, region, |tenure, _| tenure.handle_event_ack(id));
        }
        for replan in &commands.replans {
            self.with_tenure(now_us, replan.region, |tenure, cx| {
                tenure.handle_replan(cx.now, NpcId(replan.npc))
            });
        }
        self.almanac.handle_orders(&mut context!(self, now_us), &mut self.regions, gateway, &commands.orders);
        let for_npcs = commands.orders.iter().filter(|order| !Almanac::takes(order));
        // One that has just left its region is most often still on this node, and need not wait for a retry.
        let has_left = |order: &Order| {
            let sim = self.regions.get(&RegionId(order.region())).and_then(|it| it.tenure()?.simulation());
            order.target().npc != 0 && sim.is_some_and(|sim| sim.find(NpcId(order.target().npc)).is_none())
        };
        let (mut searching, addressed): (Vec<&Order>, Vec<&Order>) =
            for_npcs.partition(|order| order.region.is_none() || has_left(order));
        for order in addressed {
            touched.insert(order.region());
            self.with_tenure(now_us, order.region(), |tenure, cx| tenure.handle_order(cx, gateway, order));
        }
        if !searching.is_empty() {
            searching.sort_by_key(|order| order.target().npc);
            touched.extend(self.regions.keys().map(|id| id.0));
        }
        for region in touched {
            self.with_tenure(now_us, region, |tenure, cx| {
                tenure.handle_searches(cx, gateway, &searching);
                tenure.flush(cx);
            });
        }
    }

    fn with_tenure(&mut self, now_us: u64, region: u32, act: impl FnOnce(&mut Tenure, &mut Context)) {
        if let Some(region) = self.regions.get_mut(&RegionId(region)) {
            region.with_tenure(&mut context!(self, now_us), act);
        }
    }

    /// Runs the tick that `now_us` falls in. Any that were missed are skipped, so world time keeps pace.
    pub fn tick(&mut self, now_us: u64) {
        self.ticks_run += 1;
        let in_memory: usize = self.simulations().map(|(_, sim)| sim.npc_count()).sum();
        let Context { world, world_version, origin_unix_us, node, now, .. } = context!(self, now_us);
        let plan = TickPlan {
            shedding: self.ladder.shedding(),
            positions: now >= self.positions_at,
            may_rest: self.options.regions_rest,
            churn: self.options.churn,
            heavy_turn: (self.ticks_run, 1 + (in_memory / HEAVY_WORK_NPCS) as u64),
        };
        if plan.positions {
            // On a multiple, which is when gateways send.
            let every = u64::from(world.send_every * self.ladder.frame_every());
            self.positions_at = Tick((now.0 / every + 1) * every);
        }
        let tick_batch = |(mut effects, mut scratch): (Effects, Scratch), batch: &mut [&mut Region]| {
            let cx = &mut Context {
                world,
                world_version,
                origin_unix_us,
                node,
                now_us,
                now,
                effects: &mut effects,
            };
            Tenure::prefetch_for_tick(cx, batch.iter().filter_map(|region| region.tenure()));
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
                let size = (regions.len() / batches).clamp(1, Tenure::PREFETCHED);
                threads.install(|| regions.par_chunks_mut(size).fold(Default::default, tick_batch).collect())
            }
            None => vec![regions.chunks_mut(Tenure::PREFETCHED).fold(Default::default(), tick_batch)],
        };
        done.into_iter().for_each(|(effects, _)| self.effects.absorb(effects));

        let cx = &mut context!(self, now_us);
        send_frames(cx);
        self.almanac.handle_timeout(cx, &mut self.regions);
        self.scrubber.tick(cx, &mut self.regions);
        if now >= self.announce_at {
            self.announce_at = cx.after(ANNOUNCE_S);
            cx.effects.holdings =
                self.regions.values().filter_map(|region| region.tenure()?.holding(cx)).collect();
        }
        let (crossings, kept_ticks) = (&mut self.effects.crossings, self.world.rules.rate.ticks(CROSSINGS_S));
        crossings.drain(..crossings.len().saturating_sub(CROSSINGS_KEPT));
        crossings.retain(|crossing| now < Tick(crossing.tick).after(kept_ticks));
        self.next_tick = now.after(1);
    }

    /// Tells the degradation ladder how long the last tick took.
    pub fn record_tick(&mut self, took: Duration) {
        self.ladder.record(took);
    }
}

/// Each gateway gets one message from the whole node, unless that would be too large.
fn send_frames(cx: &mut Context) {
    let started = Instant::now();
    let mut by_gateway = BTreeMap::<u64, Vec<_>>::new();
    cx.effects.frame_bytes = 0;
    for (gateway, frame) in cx.effects.frames.drain(..) {
        by_gateway.entry(gateway).or_default().push(frame);
    }
    for (gateway, frames) in by_gateway {
        for regions in batches(frames, crate::region::most_bytes) {
            cx.send(Address::Gateway(gateway), Body::Frame(Frame { regions }));
        }
    }
    cx.effects.stats.phases.frames += started.elapsed();
}

/// `None` if the world has no such region.
fn shape_of(world: &World, tenure: &coordinator::Tenure) -> Option<RegionShape> {
    let (id, space) = (RegionId(tenure.region), SpaceId(tenure.region));
    if !space.is_instance() {
        return world.regions.shape(id).copied();
    }
    let rect = world.rules.maps.get(tenure.map as usize)?.terrain.bounds();
    Some(RegionShape { id, space, map: tenure.map as u16, rect })
}
