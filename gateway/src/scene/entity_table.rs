//! The entity table: one copy of each entity in the scene, with lookup by id.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use throng_proto::bus::Spawner;
use throng_proto::packed::ShownNpc;
use throng_spatial::{DirtyMask, NpcId, PlayerId, RegionId, ReplicatedCombat, SpaceId, prefetch};
use throng_wire::{Blackboard, EntityId};

use super::ViewerKey;
use super::observers::Observers;

const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(u32);

pub type ReplicatedState = throng_spatial::ReplicatedState<Option<Arc<Blackboard>>>;

/// The region that sent an update. Updates from one region arrive in order. Between regions, the higher generation
/// wins.
#[derive(Clone, Copy, Debug, Default)]
pub struct UpdateSource {
    pub generation: u32,
    pub region: RegionId,
    pub space: SpaceId,
    /// The low bits of the region's epoch, which are enough to tell one owner from the next.
    pub epoch: u16,
}

/// An entity's complete latest state.
pub struct EntityUpdate {
    pub id: EntityId,
    pub replicated: ReplicatedState,
    pub combat: ReplicatedCombat,
    pub source: UpdateSource,
}

/// What only game servers are told about an NPC.
#[derive(Clone, PartialEq)]
pub struct NpcSource {
    pub spawner: Option<Arc<Spawner>>,
    /// The full health, if the spawner overrides the archetype's.
    pub own_health: Option<f32>,
}

/// An NPC or player in the scene. It fills two cache lines, and most updates to viewers read only the first line.
#[repr(C, align(64))]
pub struct Entity {
    pub replicated: ReplicatedState,
    /// The id of the NPC or the player.
    pub number: u64,
    pub(super) observers: Observers,
    pub(super) generation: u32,
    pub region: RegionId,
    pub space: SpaceId,
    pub(super) epoch: u16,
    /// While no viewer sees the entity: the low byte of the tick at which it may be removed.
    pub(super) remove_at: u8,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Npc,
    /// An NPC that has an entry in [`EntityTable::combats`].
    NpcWithCombat,
    /// As `NpcWithCombat`, with a telegraph in the entry.
    NpcWithTelegraph,
    Player,
    /// A vacant entry. An `Option<Entity>` would put its tag in the second cache line, which every access would
    /// then read.
    Removed,
}

const _: () = assert!(size_of::<Entity>() == 128, "a gateway holds hundreds for each client");

impl Entity {
    #[inline]
    pub fn id(&self) -> EntityId {
        if self.kind == Kind::Player {
            EntityId::Player(PlayerId(self.number))
        } else {
            EntityId::Npc(NpcId(self.number))
        }
    }

    #[inline]
    pub fn has_telegraph(&self) -> bool {
        self.kind == Kind::NpcWithTelegraph
    }

    #[inline]
    fn has_combat(&self) -> bool {
        matches!(self.kind, Kind::NpcWithCombat | Kind::NpcWithTelegraph)
    }

    pub fn is_seen_by(&self, viewer: ViewerKey) -> bool {
        !self.observers.by(viewer).is_empty()
    }

    /// Prefetches the observer list, which is on the heap once it has more than a few entries.
    #[inline]
    pub fn prefetch_observers(&self) {
        prefetch(&self.observers.all()[..self.observers.all().len().min(1)]);
    }
}

#[derive(Default)]
pub struct EntityTable {
    /// Paged, because a single array would need twice the memory while it grew.
    pages: Vec<Vec<Entity>>,
    /// By key: the latest life whose death was sent to viewers, or that had already ended when the entity was added.
    /// Only a death reads this number, so it takes no room in [`Entity`].
    notified_lives: Vec<u32>,
    /// Only for the NPCs that have been in a game server's view.
    sources: FxHashMap<EntityKey, NpcSource>,
    /// Only for the NPCs that have a target, a telegraph or a public modifier.
    combats: HashTable<(EntityKey, ReplicatedCombat)>,
    vacant: Vec<EntityKey>,
    /// Finds a key by id. The table stores no ids, because every lookup goes on to read the entity anyway.
    keys: HashTable<EntityKey>,
}

impl EntityTable {
    /// Finds an entity. The key is valid until the scene's next `expire`, or for as long as some view holds the entity.
    #[inline]
    pub fn find(&self, id: EntityId) -> Option<EntityKey> {
        let (kind, number) = split(id);
        let has_id = |&key: &EntityKey| {
            (self[key].number == number) & ((self[key].kind == Kind::Player) == (kind == Kind::Player))
        };
        self.keys.find(hash(number), has_id).copied()
    }

    pub(super) fn npcs(&self) -> impl Iterator<Item = EntityKey> {
        self.keys.iter().copied().filter(|&key| self[key].kind != Kind::Player)
    }

    /// Each living NPC that is in some view, with its region. This method scans every entity.
    pub fn shown_npcs(&self) -> impl Iterator<Item = (RegionId, ShownNpc)> {
        let is_shown = |it: &&Entity| {
            !matches!(it.kind, Kind::Player | Kind::Removed)
                && !it.observers.all().is_empty()
                && it.replicated.health > 0.0
        };
        self.pages.iter().flatten().filter(is_shown).map(|entity| {
            let ReplicatedState { life, motion, .. } = entity.replicated;
            (
                entity.region,
                ShownNpc { id: entity.number, generation: entity.generation, life, motion: motion.into() },
            )
        })
    }

    /// Prefetches the entity that most likely has this id, without waiting to compare ids.
    #[inline]
    pub fn prefetch(&self, id: EntityId) {
        if let Some(&key) = self.keys.iter_hash(hash(split(id).1)).next() {
            prefetch(on_page(&self.pages, key));
        }
    }

    /// Prefetches an entity, which may have been removed, with its entry in `combats`.
    #[inline]
    pub fn prefetch_whole(&self, key: EntityKey) {
        prefetch(on_page(&self.pages, key));
        self.prefetch_combat(key);
    }

    /// Prefetches the entry in `combats` of an entity that is in the cache already, if the entity has an entry.
    #[inline]
    pub fn prefetch_combat_if_any(&self, key: EntityKey) {
        if on_page(&self.pages, key).has_combat() {
            self.prefetch_combat(key);
        }
    }

    #[inline]
    fn prefetch_combat(&self, key: EntityKey) {
        if let Some(entry) = self.combats.iter_hash(hash(key.0.into())).next() {
            prefetch(entry);
        }
    }

    /// Prefetches the first cache line of an entity, which may have been removed.
    #[inline]
    pub fn prefetch_replicated(&self, key: EntityKey) {
        prefetch(&on_page(&self.pages, key).replicated.motion);
    }

    /// Looks up a key whose entity may have been removed.
    #[inline]
    pub fn get(&self, key: EntityKey) -> Option<&Entity> {
        Some(on_page(&self.pages, key)).filter(|entity| entity.kind != Kind::Removed)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: EntityKey) -> Option<&mut Entity> {
        Some(self.entry_mut(key)).filter(|entity| entity.kind != Kind::Removed)
    }

    #[inline]
    fn entry_mut(&mut self, key: EntityKey) -> &mut Entity {
        &mut self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }

    /// Adds an entity, whose id must not be present.
    pub(super) fn insert(
        &mut self,
        EntityUpdate { id, replicated, combat, source }: EntityUpdate,
    ) -> EntityKey {
        let ((kind, number), UpdateSource { generation, region, space, epoch }) = (split(id), source);
        let notified_life = replicated.life.saturating_sub((replicated.health > 0.0).into());
        let observers = Observers::default();
        let entity =
            Entity { replicated, number, observers, generation, region, space, epoch, remove_at: 0, kind };
        let key = match self.vacant.pop() {
            Some(key) => {
                *self.entry_mut(key) = entity;
                self.notified_lives[key.0 as usize] = notified_life;
                key
            }
            None => {
                let count = self.keys.len();
                self.pages.resize_with(count / PAGE + 1, || Vec::with_capacity(PAGE));
                self.pages[count / PAGE].push(entity);
                self.notified_lives.push(notified_life);
                EntityKey(count as u32)
            }
        };
        self.keys.insert_unique(hash(number), key, |&other| hash(on_page(&self.pages, other).number));
        self.replace_combat(key, combat);
        key
    }

    #[inline]
    pub fn combat(&self, key: EntityKey) -> &ReplicatedCombat {
        let find = || self.combats.find(hash(key.0.into()), |(other, _)| *other == key);
        self[key].has_combat().then(find).flatten().map_or(ReplicatedCombat::EMPTY, |(_, combat)| combat)
    }

    /// Returns the fields that have changed. A player's `combat` must be empty.
    #[inline(always)]
    pub(super) fn replace_combat(&mut self, key: EntityKey, combat: ReplicatedCombat) -> DirtyMask {
        let dirty = combat.diff(self.combat(key));
        if dirty != DirtyMask::NONE {
            self.store_combat(key, combat);
        }
        dirty
    }

    fn store_combat(&mut self, key: EntityKey, combat: ReplicatedCombat) {
        let hash_of = |(key, _): &(EntityKey, _)| hash(key.0.into());
        let entry = self.combats.entry(hash(key.0.into()), |(other, _)| *other == key, hash_of);
        let kind = if combat.telegraphs.is_empty() { Kind::NpcWithCombat } else { Kind::NpcWithTelegraph };
        let entry = entry.insert((key, combat));
        let is_empty = entry.get().1.is_empty();
        if is_empty {
            entry.remove();
        }
        self[key].kind = if is_empty { Kind::Npc } else { kind };
    }

    /// Records that viewers know of the end of `life`. Returns false if they already knew.
    pub(super) fn mark_death_notified(&mut self, key: EntityKey, life: u32) -> bool {
        let notified_life = &mut self.notified_lives[key.0 as usize];
        life > std::mem::replace(notified_life, life.max(*notified_life))
    }

    /// Every NPC in a game server's view has a source.
    pub fn source(&self, key: EntityKey) -> Option<&NpcSource> {
        self.sources.get(&key)
    }

    /// Returns whether the NPC had a different source before.
    pub(super) fn replace_source(&mut self, key: EntityKey, source: NpcSource) -> bool {
        self.sources.insert(key, source).is_some_and(|old| old != self.sources[&key])
    }

    pub(super) fn remove(&mut self, key: EntityKey) {
        self.sources.remove(&key);
        self.replace_combat(key, ReplicatedCombat::default());
        let entity = &mut self[key];
        (entity.kind, entity.replicated.blackboard, entity.observers) =
            (Kind::Removed, None, Observers::default());
        let number = entity.number;
        self.vacant.push(key);
        self.keys.find_entry(hash(number), |&other| other == key).expect("every entity is listed").remove();
    }
}

impl Index<EntityKey> for EntityTable {
    type Output = Entity;

    #[inline]
    fn index(&self, key: EntityKey) -> &Entity {
        debug_assert!(self.get(key).is_some(), "a key is not kept past its entity");
        on_page(&self.pages, key)
    }
}

impl IndexMut<EntityKey> for EntityTable {
    #[inline]
    fn index_mut(&mut self, key: EntityKey) -> &mut Entity {
        debug_assert!(self.get(key).is_some(), "a key is not kept past its entity");
        self.entry_mut(key)
    }
}

#[inline]
fn on_page(pages: &[Vec<Entity>], key: EntityKey) -> &Entity {
    &pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
}

#[inline]
fn split(id: EntityId) -> (Kind, u64) {
    match id {
        EntityId::Npc(id) => (Kind::Npc, id.0),
        EntityId::Player(id) => (Kind::Player, id.0),
    }
}

#[inline]
fn hash(number: u64) -> u64 {
    FxBuildHasher.hash_one(number)
}
