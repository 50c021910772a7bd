use throng_spatial::{Quadtree, Rect, STEPS_PER_METRE, Speed, Tick, TickRate, prefetch};

use crate::{Npc, Rules, Slot};

/// How long one build serves. Longer makes builds rarer and each query's doubtful edge wider.
const REBUILD_EVERY_S: f32 = 2.0;
/// The processor reads ahead by itself only to the end of a page, which is 32 NPCs.
const READ_AHEAD: usize = 24;

/// Finds a region's NPCs by place, exactly, from a quadtree of where they were a short while ago.
///
/// No NPC outruns a known speed, so the old position settles most cases and only those near the edge of a
/// query are evaluated. The tree is built on demand: a region that nobody looks at builds none.
pub struct NpcIndex {
    tree: Quadtree,
    built_at: Option<Tick>,
    rebuild_every: u64,
    /// Keeps regions from all rebuilding on one tick.
    stagger: u64,
    rate: TickRate,
    /// No NPC walks or runs faster.
    usual_speed: Speed,
    /// Nothing has gone faster since the tree was built, not even a projectile.
    top_speed: Speed,
    /// How often that has changed. Whoever relied on the old one has to look again.
    speed_changes: u64,
}

impl NpcIndex {
    pub fn new(rules: &Rules, stagger: u32) -> NpcIndex {
        let walkers = rules.archetypes.iter().filter(|archetype| archetype.projectile.is_none());
        let usual_speed =
            walkers.map(|archetype| archetype.walk.max(archetype.run)).max().unwrap_or_default();
        NpcIndex {
            tree: Quadtree::default(),
            built_at: None,
            rebuild_every: u64::from(rules.rate.ticks(REBUILD_EVERY_S)),
            stagger: u64::from(stagger),
            rate: rules.rate,
            usual_speed,
            top_speed: usual_speed,
            speed_changes: 0,
        }
    }

    pub fn top_speed_m_per_tick(&self) -> f32 {
        // A new segment also moves an NPC to the nearest grid point.
        self.top_speed.metres_per_tick(self.rate) + 0.75 / STEPS_PER_METRE
    }

    pub fn speed_changes(&self) -> u64 {
        self.speed_changes
    }

    /// To be called with the speed of each new segment.
    #[inline]
    pub fn allow_for(&mut self, speed: Speed) {
        if speed > self.top_speed {
            (self.top_speed, self.speed_changes) = (speed, self.speed_changes + 1);
        }
    }

    pub fn tree(&self) -> &Quadtree {
        &self.tree
    }

    /// To be called when an NPC appears, vanishes or jumps.
    pub fn invalidate(&mut self) {
        self.built_at = None;
    }

    /// Frees a tree that has long been of no use.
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
        let doubt_m = self.refresh(npcs, now);
        let surely_inner = inner.padded(-doubt_m);
        self.tree.query(outer.padded(doubt_m), |slot, was_at| {
            if surely_inner.contains(was_at) {
                return visit(slot, true);
            }
            let position = npcs[slot as usize].motion.ground(now);
            if outer.contains(position) {
                visit(slot, inner.contains(position));
            }
        });
    }

    /// Returns how far an NPC may be from where the tree has it.
    pub fn refresh(&mut self, npcs: &[Npc], now: Tick) -> f32 {
        let era = |tick: Tick| (tick.0 + self.stagger) / self.rebuild_every;
        let built_at = self.built_at.filter(|&built_at| era(built_at) == era(now)).unwrap_or_else(|| {
            let fetch_ahead = |&(slot, _): &(Slot, _)| {
                npcs.get(slot as usize + READ_AHEAD).into_iter().for_each(|npc| prefetch(&npc.motion));
            };
            let shown = (0..).zip(npcs).inspect(fetch_ahead).filter(|(_, npc)| !npc.hidden);
            self.tree.rebuild(shown.map(|(slot, npc)| (slot, npc.motion.ground(now))));
            if self.top_speed > self.usual_speed {
                let moving = npcs.iter().filter(|npc| !npc.hidden && now < npc.motion.arrival());
                let fastest = moving.map(|npc| npc.motion.speed()).fold(self.usual_speed, Speed::max);
                self.speed_changes += u64::from(std::mem::replace(&mut self.top_speed, fastest) != fastest);
            }
            now
        });
        self.built_at = Some(built_at);
        (now.since(built_at) + 1) as f32 * self.top_speed_m_per_tick()
    }
}
