//! Ghosts, which are a region's copies of its neighbours' NPCs, and the hits that NPCs deal to each other.

use std::collections::BTreeMap;

use throng_spatial::{NpcId, PlayerId, Quadtree, Rect, RegionId, Segment, Tick, TickRate};

use crate::state::crowd::Intent;
use crate::state::hit::HitPayload;
use crate::state::ids::EntityRef;

/// Ghosts that are not renewed go after this long.
const LIFETIME_S: f32 = 1.0;
/// The longest that an NPC's new region takes to start sending its ghost, as a time and at a slow tick rate.
const HANDOFF_S: f32 = 0.3;
const HANDOFF_TICKS: u32 = 4;

/// A read-only copy of an NPC in another region, or in another group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ghost {
    pub id: NpcId,
    pub life: u32,
    pub generation: u32,
    pub archetype: u16,
    pub motion: Segment,
    /// From 0, dead, to 1.
    pub health: f32,
    pub owner: Option<PlayerId>,
    /// The entity that the NPC is fighting.
    pub target: Option<EntityRef>,
    pub calls_for_help: bool,
    pub evading: bool,
    /// A bit for each of [`crate::Rules::auras`] that the NPC has.
    pub auras: u64,
    pub intent: Intent,
    /// The NPC is changing region, with bodies near that can block each other.
    pub is_leaving: bool,
}

/// One NPC's hit on another.
#[derive(Clone, Debug, PartialEq)]
pub struct NpcHit {
    pub attacker: (NpcId, u32),
    /// With the attacker's id, identifies a repeated hit.
    pub number: u64,
    pub expires_at: Tick,
    pub victim: (NpcId, u32),

    /// The player who is credited.
    pub owner: Option<PlayerId>,
    /// The entity that gains the victim's threat.
    pub blamed: Option<EntityRef>,
    pub payload: HitPayload,
}

#[derive(Default)]
pub struct Ghosts {
    /// The latest ghosts from each neighbour, and the tick at which they expire.
    received: BTreeMap<RegionId, (Tick, Vec<Ghost>)>,
    /// The last ghosts of NPCs that have changed region, and the tick at which each expires. They stand in until the new region
    /// sends its own.
    in_handoff: Vec<(Tick, Ghost, RegionId)>,
    /// All neighbours' ghosts in id order, without duplicates.
    merged: Vec<(Ghost, RegionId)>,
    /// Keyed by index in `merged`.
    index: Quadtree,
}

impl Ghosts {
    pub fn receive(&mut self, from: RegionId, ghosts: Vec<Ghost>, now: Tick, rate: TickRate) {
        let (_, before) = self.received.remove(&from).unwrap_or_default();
        let has_left = |old: &Ghost| old.is_leaving && ghosts.iter().all(|new| new.id != old.id);
        self.keep_through_handoff(from, before.into_iter().filter(has_left), now, rate);
        self.received.insert(from, (now.after(rate.ticks(LIFETIME_S)), ghosts));
    }

    pub fn keep_through_handoff(
        &mut self,
        region: RegionId,
        ghosts: impl Iterator<Item = Ghost>,
        now: Tick,
        rate: TickRate,
    ) {
        let stale_at = now.after(rate.ticks(HANDOFF_S).max(HANDOFF_TICKS));
        self.in_handoff.retain(|&(stale_at, ..)| now < stale_at);
        self.in_handoff.extend(ghosts.map(|ghost| (stale_at, ghost, region)));
    }

    /// Merges and indexes the received ghosts for one tick's queries.
    pub fn refresh(&mut self, now: Tick) {
        if self.received.is_empty() && self.in_handoff.is_empty() {
            return;
        }
        self.received.retain(|_, (stale_at, _)| now < *stale_at);
        self.in_handoff.retain(|&(stale_at, ..)| now < stale_at);
        self.merged.clear();
        let all =
            self.received.iter().flat_map(|(&from, (_, ghosts))| ghosts.iter().map(move |&it| (it, from)));
        self.merged.extend(all.chain(self.in_handoff.iter().map(|&(_, ghost, region)| (ghost, region))));
        self.merged.sort_by_key(|(ghost, _)| (ghost.id, std::cmp::Reverse(ghost.generation)));
        self.merged.dedup_by_key(|(ghost, _)| ghost.id);
        self.index.rebuild((0..).zip(self.merged.iter().map(|(ghost, _)| ghost.motion.ground(now))));
    }

    /// Every ghost, with the region that sent it.
    pub fn all(&self) -> &[(Ghost, RegionId)] {
        &self.merged
    }

    pub fn get(&self, id: NpcId) -> Option<&(Ghost, RegionId)> {
        self.merged.binary_search_by_key(&id, |(ghost, _)| ghost.id).ok().map(|index| &self.merged[index])
    }

    pub fn query(&self, area: Rect, mut visit: impl FnMut(&Ghost)) {
        self.query_with_regions(area, |ghost, _| visit(ghost));
    }

    /// As `query`, with the region that sent each ghost.
    pub fn query_with_regions(&self, area: Rect, mut visit: impl FnMut(&Ghost, RegionId)) {
        self.index.query(area, |key, _| visit(&self.merged[key as usize].0, self.merged[key as usize].1));
    }
}

/// Copies of the NPCs that this tick's thinks may see outside their own groups, whether local or a neighbour's. They
/// are taken before the thinks, so the order of thinks never changes what an NPC sees.
#[derive(Default)]
pub struct OtherNpcs {
    /// In id order.
    copies: Vec<Ghost>,
    /// Keyed by index in `copies`.
    index: Quadtree,
}

impl OtherNpcs {
    pub fn replace(&mut self, copies: impl Iterator<Item = Ghost>, now: Tick) {
        self.copies.clear();
        self.copies.extend(copies);
        self.copies.sort_unstable_by_key(|ghost| ghost.id);
        self.index.rebuild((0..).zip(self.copies.iter().map(|ghost| ghost.motion.ground(now))));
    }

    pub fn is_empty(&self) -> bool {
        self.copies.is_empty()
    }

    pub fn get(&self, id: NpcId) -> Option<&Ghost> {
        self.copies.binary_search_by_key(&id, |ghost| ghost.id).ok().map(|index| &self.copies[index])
    }

    pub fn query(&self, area: Rect, mut visit: impl FnMut(&Ghost)) {
        self.index.query(area, |key, _| visit(&self.copies[key as usize]));
    }
}
