//! Caches the region in which each NPC was last reported.

use rustc_hash::FxHashMap;
use throng_spatial::{NpcId, RegionId, Tick};
use throng_wire::EntityId;

use crate::effects::Context;
use crate::scene::EntityTable;

const MAX_NPCS: usize = 65_536;
/// A cached region is trusted for this long, even on retries that the region has not answered.
const FRESH_S: f32 = 3.0;
/// After `FRESH_S` and until this age, a cached region is used only for a command's first try.
const RETENTION_S: f32 = 60.0;
const PRUNE_S: f32 = 1.0;

/// The last known region of each NPC, so that a command to an NPC outside every view needs no broadcast.
#[derive(Default)]
pub struct NpcLocationCache {
    locations: FxHashMap<u64, (RegionId, Tick)>,
    prune_at: Tick,
}

impl NpcLocationCache {
    pub fn record(&mut self, cx: &Context, npc: u64, region: RegionId) {
        if npc != 0 && (self.locations.len() < MAX_NPCS || self.locations.contains_key(&npc)) {
            self.locations.insert(npc, (region, cx.now));
        }
    }

    pub fn find(
        &self,
        cx: &Context,
        entities: &EntityTable,
        npc: u64,
        is_first_try: bool,
    ) -> Option<RegionId> {
        let seen = entities.find(EntityId::Npc(NpcId(npc))).map(|key| entities[key].region);
        seen.or_else(|| {
            let &(region, recorded_at) = self.locations.get(&npc)?;
            (is_first_try || cx.now < recorded_at.after(cx.world_info.rate.ticks(FRESH_S))).then_some(region)
        })
    }

    pub fn handle_timeout(&mut self, cx: &Context) {
        if cx.now >= self.prune_at {
            self.prune_at = cx.after(PRUNE_S);
            // Projectiles alone can fill the cache. Once it is half full, only fresh entries are kept.
            let kept_s = if self.locations.len() < MAX_NPCS / 2 { RETENTION_S } else { FRESH_S };
            let kept_ticks = cx.world_info.rate.ticks(kept_s);
            self.locations.retain(|_, &mut (_, recorded_at)| cx.now < recorded_at.after(kept_ticks));
        }
    }
}
