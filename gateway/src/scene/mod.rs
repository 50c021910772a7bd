//! Every NPC and player that some viewer of this gateway can see, held once, and who sees each.

mod sightings;
mod viewer;

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;
use throng_spatial::{RegionId, Segment, SpaceId, Tick, TickRate};
use throng_wire::{Action, Blackboard, EntityId, MAX_SLOTS};

pub use self::sightings::Holder;
use self::sightings::{Sighting, Sightings};
pub use self::viewer::{Fields, News, Viewer};

/// How long an entity stays in a view that nothing holds it in. It bridges a handoff, when one region has let go
/// and the next has yet to speak.
const LINGER_S: f32 = 0.6;
/// How long an entity that nobody sees is remembered, so that frames already under way still make sense.
const FORGET_AFTER_S: f32 = 2.0;
/// An NPC has teleported if its new course starts this much farther from the old than it could have walked unseen.
const TELEPORT_M: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

/// Three cache lines, of which packets read only the first two.
#[repr(C, align(64))]
pub struct Entity {
    pub id: EntityId,
    pub looks: Looks,
    pub source: Source,
    /// The latest life whose end its viewers have been told of, or found already over.
    pub mourned_life: u32,
    sightings: Sightings,
    /// While nobody sees it, when it may be forgotten.
    forget_at: Tick,
}

impl Entity {
    /// Reads a little of what viewers are told, which starts fetching it from memory.
    #[inline]
    pub fn warm_looks(&self) {
        black_box((self.id, self.source.epoch));
    }

    /// The same for all of it.
    #[inline]
    fn warm(&self) {
        self.warm_looks();
        black_box(self.forget_at);
    }
}

pub struct Scene {
    entities: Slab<Entity>,
    /// Those of NPCs, and those of players.
    keys: [FxHashMap<u64, EntityKey>; 2],
    viewers: Slab<Viewer>,
    /// Working space for [`Viewer::merge_news`].
    places: Vec<u16>,
    /// Both in order of deadline. An item may have been overtaken by events, and is checked when it comes up.
    lingering: VecDeque<(Tick, ViewerKey, EntityKey)>,
    unseen: VecDeque<(Tick, EntityKey)>,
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
            keys: Default::default(),
            viewers: Slab::new(),
            places: vec![0; MAX_SLOTS],
            lingering: VecDeque::new(),
            unseen: VecDeque::new(),
            displaced: Vec::new(),
            unseen_s: send_every as f32 / rate.hz() as f32,
            // A handoff takes a few ticks, however long those are.
            linger_ticks: rate.ticks(LINGER_S).max(5),
            forget_ticks: rate.ticks(FORGET_AFTER_S).max(10),
        }
    }

    /// A key holds until the next [`Self::expire`], or for as long as some view holds the entity.
    pub fn find(&self, id: EntityId) -> Option<EntityKey> {
        let (kind, number) = split(id);
        self.keys[kind].get(&number).copied()
    }

    pub fn entity(&self, key: EntityKey) -> &Entity {
        &self.entities[key.0 as usize]
    }

    pub fn sees(&self, viewer: ViewerKey, entity: EntityKey) -> bool {
        !self.entity(entity).sightings.by(viewer).is_empty()
    }

    pub fn is_full(&self, viewer: ViewerKey) -> bool {
        self.viewers[viewer.0 as usize].slot_count() >= MAX_SLOTS
    }

    /// In no set order.
    pub fn seen_by(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.viewers[viewer.0 as usize].entities().map(|key| self.entity(key))
    }

    pub fn viewer_mut(&mut self, key: ViewerKey) -> &mut Viewer {
        &mut self.viewers[key.0 as usize]
    }

    /// A viewer with its news merged, and a way to look up what it sees. Call it for each on every send tick.
    pub fn view<'a>(&'a mut self, key: ViewerKey) -> (&'a mut Viewer, impl Fn(EntityKey) -> &'a Entity) {
        let viewer = &mut self.viewers[key.0 as usize];
        viewer.merge_news(&mut self.places);
        (viewer, |entity: EntityKey| &self.entities[entity.0 as usize])
    }

    /// Starts fetching these entities from memory, all at once, ahead of work that would wait for each in turn.
    pub fn warm(&self, ids: impl Iterator<Item = EntityId>) {
        let mut keys = SmallVec::<[EntityKey; 128]>::new();
        ids.for_each(|id| keys.extend(self.find(id)));
        keys.iter().for_each(|&key| self.entity(key).warm());
    }

    pub fn add_viewer(&mut self) -> ViewerKey {
        ViewerKey(self.viewers.insert(Viewer::default()) as u32)
    }

    pub fn remove_viewer(&mut self, key: ViewerKey, now: Tick) {
        self.clear(key, now);
        self.viewers.remove(key.0 as usize);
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
                Entity { id, looks, source, mourned_life, sightings: Sightings::default(), forget_at: now };
            let key = EntityKey(self.entities.insert(entity) as u32);
            let (kind, number) = split(id);
            self.keys[kind].insert(number, key);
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
            self.leave_views(key, now, |_| true);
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
        for &Sighting { viewer, slot, .. } in
            entity.sightings.all().iter().filter(|_| changed != Fields::NONE)
        {
            self.viewers[viewer.0 as usize].news.push(News {
                since: now,
                entity: key,
                slot,
                fields: changed,
            });
        }
        key
    }

    /// The viewers to tell that a life has ended. Each life's are given only once.
    pub fn mourn(&mut self, key: EntityKey, life: u32) -> impl Iterator<Item = ViewerKey> {
        let entity = &mut self.entities[key.0 as usize];
        let is_news = life > entity.mourned_life;
        entity.mourned_life = entity.mourned_life.max(life);
        let by_viewer = entity.sightings.all().chunk_by(|a, b| a.viewer == b.viewer);
        by_viewer.filter(move |_| is_news).map(|sightings| sightings[0].viewer)
    }

    /// Keeps an entity in a view until [`Self::release`]. Returns false if the holder had it, or the view is full.
    pub fn hold(&mut self, viewer: ViewerKey, holder: Holder, key: EntityKey, now: Tick) -> bool {
        let enter = || self.viewers[viewer.0 as usize].enter(key, now);
        self.entities[key.0 as usize].sightings.hold(viewer, holder, enter)
    }

    /// Returns false if the holder did not have it, as when it has been put out of the view.
    pub fn release(&mut self, viewer: ViewerKey, holder: Holder, key: EntityKey, now: Tick) -> bool {
        let leave_at = now.after(self.linger_ticks);
        let was_last = self
            .entities
            .get_mut(key.0 as usize)
            .and_then(|entity| entity.sightings.release(viewer, holder, Holder::lingering_until(leave_at)));
        if was_last == Some(true) {
            self.lingering.push_back((leave_at, viewer, key));
        }
        was_last.is_some()
    }

    pub fn release_all(&mut self, viewer: ViewerKey, holder: Holder, now: Tick) {
        let keys: Vec<_> = self.viewers[viewer.0 as usize].entities().collect();
        keys.into_iter().for_each(|key| _ = self.release(viewer, holder, key, now));
    }

    /// An NPC that has respawned, teleported or gone does not linger, as where it now is may be hidden. Call it once
    /// the region has said who sees it there.
    pub fn lose_sight_of_displaced(&mut self, now: Tick) {
        while let Some(key) = self.displaced.pop() {
            self.leave_views(key, now, |sighting| sighting.holder.is_lingering());
        }
    }

    /// Puts everything out of a view at once, held or not.
    pub fn clear(&mut self, viewer: ViewerKey, now: Tick) {
        let keys: Vec<_> = self.viewers[viewer.0 as usize].entities().collect();
        keys.into_iter().for_each(|key| self.leave(viewer, key, now));
    }

    pub fn expire(&mut self, now: Tick) {
        let due = self.lingering.iter().take_while(|&&(at, ..)| at <= now);
        due.filter_map(|&(.., key)| self.entities.get(key.0 as usize)).for_each(Entity::warm);
        while let Some((at, viewer, key)) = self.lingering.pop_front_if(|&mut (at, ..)| at <= now) {
            let sighting = self.entities.get(key.0 as usize).and_then(|it| it.sightings.by(viewer).first());
            if sighting.is_some_and(|sighting| sighting.holder == Holder::lingering_until(at)) {
                self.leave(viewer, key, now);
            }
        }
        while let Some((_, key)) = self.unseen.pop_front_if(|&mut (at, _)| at <= now) {
            if self
                .entities
                .get(key.0 as usize)
                .is_some_and(|entity| entity.sightings.all().is_empty() && entity.forget_at <= now)
            {
                let (kind, number) = split(self.entities.remove(key.0 as usize).id);
                self.keys[kind].remove(&number);
            }
        }
    }

    fn leave_views(&mut self, key: EntityKey, now: Tick, leaves: impl Fn(&&Sighting) -> bool) {
        let viewers: Vec<_> =
            self.entity(key).sightings.all().iter().filter(leaves).map(|it| it.viewer).collect();
        viewers.into_iter().for_each(|viewer| self.leave(viewer, key, now));
    }

    fn leave(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) {
        let sightings = &mut self.entities[key.0 as usize].sightings;
        let Some(slot) = sightings.remove(viewer) else { return };
        self.viewers[viewer.0 as usize].leave(slot, key, now);
        if sightings.all().is_empty() {
            self.forget_later(key, now);
        }
    }

    fn forget_later(&mut self, key: EntityKey, now: Tick) {
        let forget_at = now.after(self.forget_ticks);
        self.entities[key.0 as usize].forget_at = forget_at;
        self.unseen.push_back((forget_at, key));
    }
}

fn split(id: EntityId) -> (usize, u64) {
    match id {
        EntityId::Npc(id) => (0, id.0),
        EntityId::Player(id) => (1, id.0),
    }
}

fn is_teleport(old: &Segment, new: &Segment, unseen_s: f32) -> bool {
    let walked_m = 2.0 * old.speed().metres_per_second().max(new.speed().metres_per_second()) * unseen_s;
    new.start() >= old.start()
        && old.ground(new.start()).distance(new.from().truncate()) > TELEPORT_M + walked_m
}
