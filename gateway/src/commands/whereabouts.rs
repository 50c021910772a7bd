use rustc_hash::FxHashMap;
use throng_spatial::{NpcId, RegionId, Tick};
use throng_wire::EntityId;

use crate::effects::Context;
use crate::scene::Scene;

const MAX_NPCS: usize = 65_536;
/// Word of an NPC is believed for this long, however often its region fails to answer.
const FRESH_S: f32 = 3.0;
/// After that it is worth a first try, for this long.
const FORGET_S: f32 = 60.0;
const PRUNE_S: f32 = 1.0;

/// Where NPCs were last heard of, so that a command to one that nobody here sees needs no search.
#[derive(Default)]
pub struct Whereabouts {
    heard: FxHashMap<u64, (RegionId, Tick)>,
    prune_at: Tick,
}

impl Whereabouts {
    pub fn hear(&mut self, cx: &Context, npc: u64, region: RegionId) {
        if npc != 0 && (self.heard.len() < MAX_NPCS || self.heard.contains_key(&npc)) {
            self.heard.insert(npc, (region, cx.now));
        }
    }

    pub fn find(&self, cx: &Context, scene: &Scene, npc: u64, is_first_try: bool) -> Option<RegionId> {
        let seen = scene.find(EntityId::Npc(NpcId(npc))).map(|entity| scene.entity(entity).region);
        seen.or_else(|| {
            let &(region, heard_at) = self.heard.get(&npc)?;
            (is_first_try || cx.now < heard_at.after(cx.setting.rate.ticks(FRESH_S))).then_some(region)
        })
    }

    pub fn handle_timeout(&mut self, cx: &Context) {
        if cx.now >= self.prune_at {
            self.prune_at = cx.after(PRUNE_S);
            // Projectiles alone can fill it. The fresh then matter most.
            let kept_s = if self.heard.len() < MAX_NPCS / 2 { FORGET_S } else { FRESH_S };
            let kept_ticks = cx.setting.rate.ticks(kept_s);
            self.heard.retain(|_, &mut (_, heard_at)| cx.now < heard_at.after(kept_ticks));
        }
    }
}
