//! The spatial index of a region's NPCs.

use throng_spatial::{Quadtree, Rect, STEPS_PER_METRE, Speed, Tick, TickRate, prefetch};

use crate::defs::rules::Rules;
use crate::state::npc::Npc;
use crate::store::slot_set::Slot;

/// How long one build of the tree is reused. Longer makes builds rarer, but queries check more NPCs at their edges.
const REBUILD_EVERY_S: f32 = 2.0;
/// How many NPCs ahead to prefetch. The hardware prefetcher stops at the end of a page, which holds 32 NPCs.
const READ_AHEAD: usize = 24;

/// Finds a region's NPCs by position, exactly, using a quadtree of their positions a short while ago.
///
/// No NPC exceeds a known speed, so the old position decides most cases, and the current position is computed only near
/// the edge of a query. The tree is built on demand, so a region that is never queried builds none.
pub struct NpcIndex {
    tree: Quadtree,
    built_at: Option<Tick>,
    rebuild_every: u64,
    /// Keeps regions from all rebuilding on one tick.
    stagger: u64,
    rate: TickRate,
    /// The highest walking or running speed of any archetype but projectiles.
    base_top_speed: Speed,
    /// The highest speed of anything since the tree was built, projectiles included.
    top_speed: Speed,
    /// Changes whenever `top_speed` does, and whenever an NPC appears, disappears or teleports. Results that relied on
    /// the index must then be recomputed.
    version: u64,
}

impl NpcIndex {
    pub fn new(rules: &Rules, stagger: u32) -> NpcIndex {
        let base_top_speed = rules.top_speed();
        NpcIndex {
            tree: Quadtree::default(),
            built_at: None,
            rebuild_every: u64::from(rules.rate.ticks(REBUILD_EVERY_S)),
            stagger: u64::from(stagger),
            rate: rules.rate,
            base_top_speed,
            top_speed: base_top_speed,
            version: 0,
        }
    }

    pub fn top_speed_m_per_tick(&self) -> f32 {
        // A new segment also moves an NPC to the nearest grid point.
        self.top_speed.metres_per_tick(self.rate) + 0.75 / STEPS_PER_METRE
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Call this with the speed of each new segment.
    #[inline]
    pub fn record_speed(&mut self, speed: Speed) {
        if speed > self.top_speed {
            (self.top_speed, self.version) = (speed, self.version + 1);
        }
    }

    pub fn tree(&self) -> &Quadtree {
        &self.tree
    }

    /// Call this when an NPC appears, disappears or teleports.
    pub fn invalidate(&mut self) {
        (self.built_at, self.version) = (None, self.version + 1);
    }

    /// Frees a tree that has not been rebuilt for two periods.
    pub fn expire(&mut self, now: Tick) {
        if self.built_at.take_if(|built_at| now.since(*built_at) > 2 * self.rebuild_every).is_some() {
            self.tree = Quadtree::default();
        }
    }

    /// Calls `visit` for each NPC in `outer`, saying whether it is also in `inner`.
    #[inline]
    pub fn query(
        &mut self,
        npcs: &[Npc],
        now: Tick,
        outer: Rect,
        inner: Rect,
        mut visit: impl FnMut(Slot, bool),
    ) {
        let max_drift_m = self.refresh(npcs, now);
        let surely_inner = inner.padded(-max_drift_m);
        self.tree.query(outer.padded(max_drift_m), |slot, was_at| {
            if surely_inner.contains(was_at) {
                return visit(slot, true);
            }
            let position = npcs[slot as usize].motion.ground(now);
            if outer.contains(position) {
                visit(slot, inner.contains(position));
            }
        });
    }

    /// Rebuilds the tree if it is stale. Returns how far an NPC may be from its position in the tree.
    pub fn refresh(&mut self, npcs: &[Npc], now: Tick) -> f32 {
        let build_period = |tick: Tick| (tick.0 + self.stagger) / self.rebuild_every;
        let built_at = self
            .built_at
            .filter(|&built_at| build_period(built_at) == build_period(now))
            .unwrap_or_else(|| {
                let fetch_ahead = |&(slot, _): &(Slot, _)| {
                    npcs.get(slot as usize + READ_AHEAD).into_iter().for_each(|npc| prefetch(&npc.motion));
                };
                let visible = (0..).zip(npcs).inspect(fetch_ahead).filter(|(_, npc)| !npc.hidden);
                self.tree.rebuild(visible.map(|(slot, npc)| (slot, npc.motion.ground(now))));
                if self.top_speed > self.base_top_speed {
                    let moving = npcs.iter().filter(|npc| !npc.hidden && now < npc.motion.arrival());
                    let fastest = moving.map(|npc| npc.motion.speed()).fold(self.base_top_speed, Speed::max);
                    self.version += u64::from(std::mem::replace(&mut self.top_speed, fastest) != fastest);
                }
                now
            });
        self.built_at = Some(built_at);
        (now.since(built_at) + 1) as f32 * self.top_speed_m_per_tick()
    }
}
