//! Every NPC and player that some viewer of this gateway can see, held once, and who sees each.

mod viewer;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;
use throng_spatial::{RegionId, Segment, SpaceId, Tick, TickRate};
use throng_wire::{Action, Blackboard, EntityId, MAX_SLOTS};

pub use self::viewer::{Fields, Sight, Viewer};

/// How long an entity stays in a view that nothing holds it in. It bridges a handoff, when one region has let go
/// and the next has yet to speak.
const LINGER_S: f32 = 0.6;
/// How long an entity that nobody sees is remembered, so that frames already under way still make sense.
const FORGET_AFTER_S: f32 = 2.0;
/// An NPC has teleported if its new course starts this much farther from the old than it could have walked unseen.
const TELEPORT_M: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewerKey(u32);

/// What viewers are told of an entity.
#[derive(Clone, Debug, PartialEq)]
pub struct Looks {
    pub motion: Segment,
    pub action: Action,
    /// From 0, dead, to 1.
    pub health: f32,
    pub life: u32,
    pub archetype: u16,
    pub blackboard: Option<Arc<Blackboard>>,
}

/// Whose word an NPC's looks are. Of two, the greater is the later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub generation: u32,
    pub epoch: u64,
    pub tick: Tick,
    pub region: RegionId,
    pub space: SpaceId,
}

pub struct Entity {
    pub id: EntityId,
    pub looks: Looks,
    pub source: Source,
    /// The latest life whose end its viewers have been told of, or found already over.
    pub mourned_life: u32,
    sightings: SmallVec<[(ViewerKey, u16); 3]>,
    /// While nobody sees it, when it may be forgotten.
    forget_at: Tick,
}

pub struct Scene {
    entities: Slab<Entity>,
    keys: FxHashMap<EntityId, EntityKey>,
    viewers: Slab<Viewer>,
    /// Both in order of deadline. An item may have been overtaken by events, and is checked when it comes up.
    lingering: VecDeque<(Tick, ViewerKey, EntityKey)>,
    unseen: VecDeque<(Tick, EntityKey)>,
    /// NPCs that have changed space, and so been put out of every view, though watches may still list them.
    pub emigrants: Vec<EntityKey>,
    /// Those that have just respawned or teleported.
    pub displaced: Vec<EntityKey>,
    /// The time between two frames, in which an NPC may take a course and leave it again.
    unseen_s: f32,
    linger_ticks: u32,
    forget_ticks: u32,
}

impl Scene {
    pub fn new(rate: TickRate, send_every: u32) -> Scene {
        Scene {
            entities: Slab::new(),
            keys: FxHashMap::default(),
            viewers: Slab::new(),
            lingering: VecDeque::new(),
            unseen: VecDeque::new(),
            emigrants: Vec::new(),
            displaced: Vec::new(),
            unseen_s: send_every as f32 / rate.hz() as f32,
            // A handoff takes a few ticks, however long those are.
            linger_ticks: rate.ticks(LINGER_S).max(5),
            forget_ticks: rate.ticks(FORGET_AFTER_S).max(10),
        }
    }

    /// A key holds until the next [`Self::expire`], or for as long as some view holds the entity.
    pub fn find(&self, id: EntityId) -> Option<EntityKey> {
        self.keys.get(&id).copied()
    }

    pub fn entity(&self, key: EntityKey) -> &Entity {
        &self.entities[key.0 as usize]
    }

    pub fn sees(&self, viewer: ViewerKey, entity: EntityKey) -> bool {
        self.viewers[viewer.0 as usize].slots.contains_key(&entity)
    }

    pub fn is_full(&self, viewer: ViewerKey) -> bool {
        self.viewers[viewer.0 as usize].slot_count() >= MAX_SLOTS
    }

    /// In no set order.
    pub fn seen_by(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.viewers[viewer.0 as usize].slots.keys().map(|&key| self.entity(key))
    }

    pub fn viewer_mut(&mut self, key: ViewerKey) -> &mut Viewer {
        &mut self.viewers[key.0 as usize]
    }

    /// A viewer with all its news marked, and a way to look up what it sees. Call it for each on every send tick.
    pub fn view<'a>(
        &'a mut self,
        key: ViewerKey,
        now: Tick,
    ) -> (&'a mut Viewer, impl Fn(EntityKey) -> &'a Entity) {
        let viewer = &mut self.viewers[key.0 as usize];
        viewer.mark_changes(now);
        (viewer, |entity: EntityKey| &self.entities[entity.0 as usize])
    }

    /// Starts fetching these entities from memory, all at once, ahead of work that would wait for each in turn.
    pub fn warm(&self, ids: impl Iterator<Item = EntityId>) {
        let keys: SmallVec<[EntityKey; 64]> = ids.filter_map(|id| self.find(id)).collect();
        for entity in keys.into_iter().map(|key| self.entity(key)) {
            std::hint::black_box((entity.looks.health, entity.source.epoch, entity.sightings.len()));
        }
    }

    pub fn add_viewer(&mut self) -> ViewerKey {
        ViewerKey(self.viewers.insert(Viewer::new()) as u32)
    }

    pub fn remove_viewer(&mut self, key: ViewerKey, now: Tick) {
        for entity in self.viewers.remove(key.0 as usize).slots.into_keys() {
            self.unsee(key, entity, now);
        }
    }

    /// Takes an entity's latest looks, unless a later source has already spoken. `is_in_step` is whether these
    /// are known to be the very next after the last, so that a gap between them is a teleport.
    pub fn update(
        &mut self,
        id: EntityId,
        looks: Looks,
        source: Source,
        is_in_step: bool,
        now: Tick,
    ) -> EntityKey {
        let Some(key) = self.find(id) else {
            let mourned_life = looks.life.saturating_sub((looks.health > 0.0).into());
            let entity =
                Entity { id, looks, source, mourned_life, sightings: SmallVec::new(), forget_at: now };
            let key = EntityKey(self.entities.insert(entity) as u32);
            self.keys.insert(id, key);
            self.forget_later(key, now);
            return key;
        };
        let (entity, is_npc) = (&mut self.entities[key.0 as usize], matches!(id, EntityId::Npc(_)));
        if is_npc && source < entity.source {
            return key;
        }
        let (old, old_source) =
            (std::mem::replace(&mut entity.looks, looks), std::mem::replace(&mut entity.source, source));
        if source.space != old_source.space {
            entity.sightings.clone().into_iter().for_each(|(viewer, slot)| self.leave(viewer, slot, now));
            self.emigrants.extend(is_npc.then_some(key));
            return key;
        }
        let looks = &entity.looks;
        let is_takeover = source.generation == old_source.generation && source.epoch != old_source.epoch;
        let has_teleported =
            is_in_step && !is_takeover && is_teleport(&old.motion, &looks.motion, self.unseen_s);
        self.displaced.extend((is_npc && (has_teleported || old.life != looks.life)).then_some(key));
        let changed = Fields::NONE
            // Entering again is what makes a client snap.
            .with(Fields::PRESENCE, has_teleported)
            .with(Fields::MOTION, old.motion != looks.motion)
            .with(Fields::SPEED, old.motion.speed() != looks.motion.speed())
            .with(Fields::ACTION, old.action != looks.action)
            .with(Fields::BLACKBOARD, old.blackboard != looks.blackboard)
            .with(
                Fields::VITALS,
                (old.health, old.life, old.archetype) != (looks.health, looks.life, looks.archetype),
            );
        for &(viewer, slot) in entity.sightings.iter().filter(|_| changed != Fields::NONE) {
            self.viewers[viewer.0 as usize].changes.push((slot, changed));
        }
        key
    }

    /// The viewers to tell that a life has ended. Each life's are given only once.
    pub fn mourn(&mut self, key: EntityKey, life: u32) -> impl Iterator<Item = ViewerKey> {
        let entity = &mut self.entities[key.0 as usize];
        let is_news = life > entity.mourned_life;
        entity.mourned_life = entity.mourned_life.max(life);
        entity.sightings.iter().filter(move |_| is_news).map(|&(viewer, _)| viewer)
    }

    /// Keeps an entity in a view until a matching [`Self::release`]. Returns false if the view is full.
    pub fn hold(&mut self, viewer_key: ViewerKey, entity_key: EntityKey, now: Tick) -> bool {
        let (viewer, entity) =
            (&mut self.viewers[viewer_key.0 as usize], &mut self.entities[entity_key.0 as usize]);
        if let Some(&slot) = viewer.slots.get(&entity_key) {
            viewer.sight_mut(slot).holders += 1;
            return true;
        }
        let slot = viewer.enter(entity.id, entity_key, now);
        entity.sightings.extend(slot.map(|slot| (viewer_key, slot)));
        slot.is_some()
    }

    /// Does nothing for an entity that has been put out of the view.
    pub fn release(&mut self, viewer_key: ViewerKey, entity: EntityKey, now: Tick) {
        let viewer = &mut self.viewers[viewer_key.0 as usize];
        let Some(&slot) = viewer.slots.get(&entity) else { return };
        let sight = viewer.sight_mut(slot);
        sight.holders -= 1;
        if sight.holders == 0 {
            sight.leave_at = now.after(self.linger_ticks);
            self.lingering.push_back((sight.leave_at, viewer_key, entity));
        }
    }

    /// An NPC that has respawned, teleported or gone does not linger, as where it now is may be hidden. Call it once
    /// the region has said who sees it there.
    pub fn lose_sight_of_displaced(&mut self, now: Tick) {
        while let Some(key) = self.displaced.pop() {
            for (viewer, slot) in self.entity(key).sightings.clone() {
                if self.viewer_mut(viewer).sight(slot).holders == 0 {
                    self.leave(viewer, slot, now);
                }
            }
        }
    }

    /// Puts everything out of a view at once, held or not.
    pub fn clear(&mut self, key: ViewerKey, now: Tick) {
        (0..self.viewers[key.0 as usize].slot_count() as u16).for_each(|slot| self.leave(key, slot, now));
    }

    pub fn expire(&mut self, now: Tick) {
        while let Some((_, key, entity)) = self.lingering.pop_front_if(|&mut (at, ..)| at <= now) {
            let Some(viewer) = self.viewers.get(key.0 as usize) else { continue };
            let has_expired =
                |&&slot: &&u16| viewer.sight(slot).holders == 0 && viewer.sight(slot).leave_at <= now;
            if let Some(&slot) = viewer.slots.get(&entity).filter(has_expired) {
                self.leave(key, slot, now);
            }
        }
        while let Some((_, key)) = self.unseen.pop_front_if(|&mut (at, _)| at <= now) {
            if self
                .entities
                .get(key.0 as usize)
                .is_some_and(|entity| entity.sightings.is_empty() && entity.forget_at <= now)
            {
                self.keys.remove(&self.entities.remove(key.0 as usize).id);
            }
        }
    }

    fn leave(&mut self, viewer: ViewerKey, slot: u16, now: Tick) {
        if let Some(entity) = self.viewer_mut(viewer).leave(slot, now) {
            self.unsee(viewer, entity, now);
        }
    }

    fn unsee(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) {
        let sightings = &mut self.entities[key.0 as usize].sightings;
        if let Some(index) = sightings.iter().position(|&(seen_by, _)| seen_by == viewer) {
            sightings.swap_remove(index);
        }
        if sightings.is_empty() {
            self.forget_later(key, now);
        }
    }

    fn forget_later(&mut self, key: EntityKey, now: Tick) {
        let forget_at = now.after(self.forget_ticks);
        self.entities[key.0 as usize].forget_at = forget_at;
        self.unseen.push_back((forget_at, key));
    }
}

fn is_teleport(old: &Segment, new: &Segment, unseen_s: f32) -> bool {
    let walked_m = 2.0 * old.speed().metres_per_second().max(new.speed().metres_per_second()) * unseen_s;
    new.start() >= old.start()
        && old.ground(new.start()).distance(new.from().truncate()) > TELEPORT_M + walked_m
}
