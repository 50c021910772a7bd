//! What a region knows of its neighbours' NPCs, and the blows that it deals them.

use std::collections::BTreeMap;

use throng_spatial::{NpcId, PlayerId, Quadtree, Rect, RegionId, Segment, Tick};

use crate::{Control, Who};

/// A read-only copy of an NPC.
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
    /// Whom it is fighting.
    pub target: Option<Who>,
    pub calls_for_help: bool,
    pub evading: bool,
}

/// One NPC's hit on another.
#[derive(Clone, Debug, PartialEq)]
pub struct Blow {
    pub attacker: (NpcId, u32),
    /// With the attacker's id, it tells a repeat.
    pub number: u64,
    pub expires_at: Tick,
    pub victim: (NpcId, u32),
    pub damage: f32,
    /// The player who is credited.
    pub owner: Option<PlayerId>,
    /// Whom the victim turns on.
    pub blamed: Option<Who>,
    pub controls: Vec<Control>,
}

#[derive(Default)]
pub struct Ghosts {
    /// The last that each neighbour sent, and when that goes stale.
    heard: BTreeMap<RegionId, (Tick, Vec<Ghost>)>,
    /// In order of id, each once.
    merged: Vec<(Ghost, RegionId)>,
    /// Keyed by place in `merged`.
    index: Quadtree,
}

impl Ghosts {
    pub fn hear(&mut self, from: RegionId, ghosts: Vec<Ghost>, stale_at: Tick) {
        self.heard.insert(from, (stale_at, ghosts));
    }

    /// Readies what has been heard for the queries of one tick.
    pub fn refresh(&mut self, now: Tick) {
        if self.heard.is_empty() {
            return;
        }
        self.heard.retain(|_, (stale_at, _)| now < *stale_at);
        self.merged.clear();
        let all = self.heard.iter().flat_map(|(&from, (_, ghosts))| ghosts.iter().map(move |&it| (it, from)));
        self.merged.extend(all);
        self.merged.sort_by_key(|(ghost, _)| (ghost.id, std::cmp::Reverse(ghost.generation)));
        self.merged.dedup_by_key(|(ghost, _)| ghost.id);
        self.index.rebuild((0..).zip(self.merged.iter().map(|(ghost, _)| ghost.motion.ground(now))));
    }

    /// Each with the region that sent it.
    pub fn all(&self) -> &[(Ghost, RegionId)] {
        &self.merged
    }

    pub fn get(&self, id: NpcId) -> Option<&(Ghost, RegionId)> {
        self.merged.binary_search_by_key(&id, |(ghost, _)| ghost.id).ok().map(|index| &self.merged[index])
    }

    pub fn query(&self, area: Rect, mut visit: impl FnMut(&Ghost)) {
        self.index.query(area, |key, _| visit(&self.merged[key as usize].0));
    }
}
