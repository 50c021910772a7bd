//! Where entities are kept, and how one is found by its id.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use throng_spatial::{NpcId, PlayerId, RegionId, Segment, SpaceId, Tick, prefetch};
use throng_wire::{Action, Blackboard, EntityId};

use super::sightings::Sightings;

const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(u32);

/// What viewers are told of an entity.
#[derive(Clone, Debug, PartialEq)]
#[repr(C)]
pub struct Looks {
    pub motion: Segment,
    pub action_since: Tick,
    pub action_index: u16,
    pub archetype: u16,
    /// From 0, dead, to 1.
    pub health: f32,
    pub blackboard: Option<Arc<Blackboard>>,
}

/// Whose word an NPC's looks are. One region's words come in order, and the generation orders those of two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    pub generation: u32,
    pub region: RegionId,
    pub space: SpaceId,
    /// Enough of it to tell one owner from the next.
    pub epoch: u16,
}

/// All that is new of an entity.
pub struct Word {
    pub id: EntityId,
    pub life: u32,
    pub looks: Looks,
    pub source: Source,
}

/// Two cache lines, of which most updates to viewers read only the first.
#[repr(C, align(64))]
pub struct Entity {
    pub looks: Looks,
    number: u64,
    pub(super) sightings: Sightings,
    pub life: u32,
    /// The latest life whose end its viewers have been told of, or found already over.
    pub(super) mourned_life: u32,
    pub(super) generation: u32,
    pub region: RegionId,
    pub space: SpaceId,
    pub(super) epoch: u16,
    /// While nobody sees it, the low bits of when it may be forgotten.
    pub(super) forget_at: u8,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Npc,
    Player,
    /// Its place is vacant. An `Option` would say so in the second line, and every use would have to read that.
    Removed,
}

const _: () = assert!(size_of::<Entity>() == 128, "a gateway holds hundreds for each client");

impl Looks {
    #[inline]
    pub fn action(&self) -> Action {
        Action { index: self.action_index, since: self.action_since }
    }
}

impl Entity {
    #[inline]
    pub fn id(&self) -> EntityId {
        if self.kind == Kind::Player {
            EntityId::Player(PlayerId(self.number))
        } else {
            EntityId::Npc(NpcId(self.number))
        }
    }

    /// More than a few are kept apart from it.
    #[inline]
    pub(super) fn prefetch_sightings(&self) {
        prefetch(&self.sightings.all()[..self.sightings.all().len().min(1)]);
    }
}

#[derive(Default)]
pub struct Entities {
    /// One array would need twice the memory while it grew.
    pages: Vec<Vec<Entity>>,
    vacant: Vec<EntityKey>,
    /// Holds no ids, since whoever looks one up goes on to read its entity.
    keys: HashTable<EntityKey>,
}

impl Entities {
    #[inline]
    pub fn find(&self, id: EntityId) -> Option<EntityKey> {
        let (kind, number) = split(id);
        let is_it = |&key: &EntityKey| (self[key].number == number) & (self[key].kind == kind);
        self.keys.find(hash(number), is_it).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &Entity> {
        self.pages.iter().flatten().filter(|entity| entity.kind != Kind::Removed)
    }

    /// Fetches the entity that is most likely to have the id, without waiting to see if it does.
    #[inline]
    pub fn prefetch(&self, id: EntityId) {
        if let Some(&key) = self.keys.iter_hash(hash(split(id).1)).next() {
            prefetch(on_page(&self.pages, key));
        }
    }

    #[inline]
    pub fn prefetch_looks(&self, key: EntityKey) {
        prefetch(&on_page(&self.pages, key).looks);
    }

    /// For a key that may have outlived its entity.
    #[inline]
    pub fn get(&self, key: EntityKey) -> Option<&Entity> {
        Some(on_page(&self.pages, key)).filter(|entity| entity.kind != Kind::Removed)
    }

    #[inline]
    pub fn get_mut(&mut self, key: EntityKey) -> Option<&mut Entity> {
        Some(self.place(key)).filter(|entity| entity.kind != Kind::Removed)
    }

    #[inline]
    fn place(&mut self, key: EntityKey) -> &mut Entity {
        &mut self.pages[key.0 as usize / PAGE][key.0 as usize % PAGE]
    }

    /// Its id must be new.
    pub fn insert(&mut self, Word { id, life, looks, source }: Word) -> EntityKey {
        let ((kind, number), Source { generation, region, space, epoch }) = (split(id), source);
        let (mourned_life, sightings) =
            (life.saturating_sub((looks.health > 0.0).into()), Sightings::default());
        let entity = Entity {
            looks,
            number,
            sightings,
            life,
            mourned_life,
            generation,
            region,
            space,
            epoch,
            forget_at: 0,
            kind,
        };
        let key = match self.vacant.pop() {
            Some(key) => {
                *self.place(key) = entity;
                key
            }
            None => {
                let count = self.keys.len();
                self.pages.resize_with(count / PAGE + 1, || Vec::with_capacity(PAGE));
                self.pages[count / PAGE].push(entity);
                EntityKey(count as u32)
            }
        };
        self.keys.insert_unique(hash(number), key, |&other| hash(on_page(&self.pages, other).number));
        key
    }

    pub fn remove(&mut self, key: EntityKey) {
        let entity = &mut self[key];
        (entity.kind, entity.looks.blackboard, entity.sightings) =
            (Kind::Removed, None, Sightings::default());
        let number = entity.number;
        self.vacant.push(key);
        self.keys.find_entry(hash(number), |&other| other == key).expect("every entity is listed").remove();
    }
}

impl Index<EntityKey> for Entities {
    type Output = Entity;

    #[inline]
    fn index(&self, key: EntityKey) -> &Entity {
        debug_assert!(self.get(key).is_some(), "a key is not kept past its entity");
        on_page(&self.pages, key)
    }
}

impl IndexMut<EntityKey> for Entities {
    #[inline]
    fn index_mut(&mut self, key: EntityKey) -> &mut Entity {
        debug_assert!(self.get(key).is_some(), "a key is not kept past its entity");
        self.place(key)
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
