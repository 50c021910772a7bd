//! Every NPC and player that some viewer of this gateway can see, held once, and who sees each.

mod entities;
mod sightings;
mod viewer;

use std::collections::VecDeque;

use slab::Slab;
use throng_proto::packed::ShownNpc;
use throng_spatial::{NpcId, RegionId, Segment, Tick, TickRate, prefetch};
use throng_wire::{EntityId, MAX_SLOTS};

use self::entities::Entities;
pub use self::entities::{Entity, EntityKey, Looks, Source, Word};
pub use self::sightings::Holder;
use self::sightings::Sighting;
pub use self::viewer::{Fields, News, Viewer};

/// How long an entity stays in a view that nothing holds it in. It bridges a handoff, when one region has let go
/// and the next has yet to speak.
const LINGER_S: f32 = 0.6;
/// How long an entity that nobody sees is remembered, so that frames already under way still make sense.
const FORGET_AFTER_S: f32 = 2.0;
const _: () = assert!(FORGET_AFTER_S * TickRate::MAX_HZ as f32 <= 255.0, "a byte tells its deadlines apart");
/// An NPC has teleported if its new course starts this much farther from the old than it could have walked unseen.
const TELEPORT_M: f32 = 1.0;
/// In a crowd there is far more, of which a packet holds little.
const PREFETCHED_NEWS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewerKey(u32);

pub struct Scene {
    entities: Entities,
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
            entities: Entities::default(),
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
    #[inline]
    pub fn find(&self, id: EntityId) -> Option<EntityKey> {
        self.entities.find(id)
    }

    #[inline]
    pub fn entity(&self, key: EntityKey) -> &Entity {
        &self.entities[key]
    }

    pub fn sees(&self, viewer: ViewerKey, entity: EntityKey) -> bool {
        !self.entity(entity).sightings.by(viewer).is_empty()
    }

    #[inline]
    pub fn in_slot(&self, viewer: ViewerKey, slot: u16) -> Option<EntityKey> {
        self.viewers[viewer.0 as usize].in_slot(slot)
    }

    pub fn is_full(&self, viewer: ViewerKey) -> bool {
        self.viewers[viewer.0 as usize].slot_count() >= MAX_SLOTS
    }

    /// In no set order.
    pub fn seen_by(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.viewers[viewer.0 as usize].entities().map(|key| self.entity(key))
    }

    /// The entities that are in a view though nothing holds them there.
    pub fn lingering_in(&self, viewer: ViewerKey) -> impl Iterator<Item = &Entity> {
        self.seen_by(viewer).filter(move |entity| entity.sightings.lingering(viewer).is_some())
    }

    /// Each living NPC that is in some view, with its region. It reads every entity.
    pub fn shown_npcs(&self) -> impl Iterator<Item = (RegionId, ShownNpc)> {
        let shown = self.entities.all().filter(|it| !it.sightings.all().is_empty() && it.looks.health > 0.0);
        shown.filter_map(|entity| {
            let EntityId::Npc(NpcId(id)) = entity.id() else { return None };
            let (generation, life, motion) = (entity.generation, entity.life, entity.looks.motion.into());
            Some((entity.region, ShownNpc { id, generation, life, motion }))
        })
    }

    pub fn viewer_mut(&mut self, key: ViewerKey) -> &mut Viewer {
        &mut self.viewers[key.0 as usize]
    }

    /// A viewer with its news merged, and a way to look up what it sees. Call it for each on every send tick.
    pub fn view<'a>(&'a mut self, key: ViewerKey) -> (&'a mut Viewer, impl Fn(EntityKey) -> &'a Entity) {
        let viewer = &mut self.viewers[key.0 as usize];
        viewer.merge_news(&mut self.places);
        (viewer, |entity: EntityKey| &self.entities[entity])
    }

    /// Finds these entities and starts fetching their sightings, ahead of work that would wait for each.
    pub fn find_all(&self, ids: impl Iterator<Item = EntityId>, keys: &mut Vec<Option<EntityKey>>) {
        keys.clear();
        keys.extend(ids.map(|id| self.find(id)));
        keys.iter().flatten().for_each(|&key| self.entity(key).prefetch_sightings());
    }

    #[inline]
    pub fn prefetch(&self, id: EntityId) {
        self.entities.prefetch(id);
    }

    /// Fetches ahead what these viewers' packets will be made from.
    pub fn prefetch_news(&self, viewers: impl Iterator<Item = ViewerKey> + Clone) {
        let viewers = viewers.map(|key| &self.viewers[key.0 as usize]);
        viewers.clone().for_each(|viewer| prefetch(&*viewer.news));
        for news in viewers.flat_map(|viewer| viewer.news.iter().take(PREFETCHED_NEWS)) {
            self.entities.prefetch_looks(news.entity);
        }
    }

    pub fn add_viewer(&mut self) -> ViewerKey {
        ViewerKey(self.viewers.insert(Viewer::default()) as u32)
    }

    pub fn remove_viewer(&mut self, key: ViewerKey, now: Tick) {
        self.clear(key, now);
        self.viewers.remove(key.0 as usize);
    }

    /// For an entity that it does not have.
    pub fn add(&mut self, word: Word, now: Tick) -> EntityKey {
        let key = self.entities.insert(word);
        self.forget_later(key, now);
        key
    }

    /// Takes an entity's latest looks, unless a later source has already spoken. `is_in_step` is whether these
    /// are known to be the very next after the last, so that a gap between them is a teleport.
    #[inline]
    pub fn update(
        &mut self,
        key: EntityKey,
        Word { id, life, looks, source }: Word,
        is_in_step: bool,
        now: Tick,
    ) {
        let entity = &mut self.entities[key];
        if source.generation < entity.generation {
            return;
        }
        let is_takeover = source.generation == entity.generation && source.epoch != entity.epoch;
        let (old, is_new_life) = (&entity.looks, entity.life != life);
        let has_teleported =
            is_in_step && !is_takeover && is_teleport(&old.motion, &looks.motion, self.unseen_s);
        let changed = Fields::NONE
            // Entering again is what makes a client snap.
            .with(Fields::PRESENCE, has_teleported)
            .with(Fields::MOTION, old.motion != looks.motion)
            .with(Fields::SPEED, old.motion.speed() != looks.motion.speed())
            .with(Fields::ACTION, old.action() != looks.action())
            .with(Fields::BLACKBOARD, old.blackboard != looks.blackboard)
            .with(
                Fields::VITALS,
                is_new_life || (old.health, old.archetype) != (looks.health, looks.archetype),
            );
        (entity.looks, entity.life) = (looks, life);
        (entity.generation, entity.region, entity.epoch) = (source.generation, source.region, source.epoch);
        if std::mem::replace(&mut entity.space, source.space) != source.space {
            return self.leave_views(key, now, |_| true);
        }
        if matches!(id, EntityId::Npc(_)) && (has_teleported || is_new_life) {
            self.displaced.push(key);
        }
        if changed != Fields::NONE {
            for &Sighting { viewer, slot, .. } in entity.sightings.all() {
                self.viewers[viewer.0 as usize].news.push(News { entity: key, slot, fields: changed });
            }
        }
    }

    /// The viewers to tell that a life has ended. Each life's are given only once.
    pub fn mourn(&mut self, key: EntityKey, life: u32) -> impl Iterator<Item = ViewerKey> {
        let entity = &mut self.entities[key];
        let is_news = life > entity.mourned_life;
        entity.mourned_life = entity.mourned_life.max(life);
        let by_viewer = entity.sightings.all().chunk_by(|a, b| a.viewer == b.viewer);
        by_viewer.filter(move |_| is_news).map(|sightings| sightings[0].viewer)
    }

    /// Keeps an entity in a view until [`Self::release`]. Returns its slot, unless the holder had it or the view is full.
    pub fn hold(&mut self, viewer: ViewerKey, holder: Holder, key: EntityKey) -> Option<u16> {
        let enter = || self.viewers[viewer.0 as usize].enter(key);
        self.entities[key].sightings.hold(viewer, holder, enter)
    }

    /// Returns false if the holder did not have it, as when it has been put out of the view.
    pub fn release(&mut self, viewer: ViewerKey, holder: Holder, key: EntityKey, now: Tick) -> bool {
        let leave_at = now.after(self.linger_ticks);
        let was_last = self
            .entities
            .get_mut(key)
            .and_then(|entity| entity.sightings.release(viewer, holder, Holder::lingering_until(leave_at)));
        if was_last == Some(true) {
            self.lingering.push_back((leave_at, viewer, key));
        }
        was_last.is_some()
    }

    /// Has an entity that lingers in a view stay as long again. Returns false if it is held there, or has left.
    pub fn prolong_linger(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) -> bool {
        let holder = self.entity(key).sightings.lingering(viewer);
        holder.is_some_and(|holder| self.release(viewer, holder, key, now))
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
        due.filter_map(|&(.., key)| self.entities.get(key)).for_each(Entity::prefetch_sightings);
        while let Some((at, viewer, key)) = self.lingering.pop_front_if(|&mut (at, ..)| at <= now) {
            let sighting = self.entities.get(key).and_then(|it| it.sightings.by(viewer).first());
            if sighting.is_some_and(|sighting| sighting.holder == Holder::lingering_until(at)) {
                self.leave(viewer, key, now);
            }
        }
        while let Some((at, key)) = self.unseen.pop_front_if(|&mut (at, _)| at <= now) {
            if self
                .entities
                .get(key)
                .is_some_and(|entity| entity.sightings.all().is_empty() && entity.forget_at == at.0 as u8)
            {
                self.entities.remove(key);
            }
        }
        // When many join at once, all that they see passes through it.
        if self.unseen.capacity() > 8 * self.unseen.len().max(MAX_SLOTS) {
            self.unseen.shrink_to(2 * self.unseen.len());
        }
    }

    fn leave_views(&mut self, key: EntityKey, now: Tick, leaves: impl Fn(&&Sighting) -> bool) {
        let viewers: Vec<_> =
            self.entity(key).sightings.all().iter().filter(leaves).map(|it| it.viewer).collect();
        viewers.into_iter().for_each(|viewer| self.leave(viewer, key, now));
    }

    fn leave(&mut self, viewer: ViewerKey, key: EntityKey, now: Tick) {
        let sightings = &mut self.entities[key].sightings;
        let Some(slot) = sightings.remove(viewer) else { return };
        self.viewers[viewer.0 as usize].leave(slot, key);
        if sightings.all().is_empty() {
            self.forget_later(key, now);
        }
    }

    fn forget_later(&mut self, key: EntityKey, now: Tick) {
        let forget_at = now.after(self.forget_ticks);
        self.entities[key].forget_at = forget_at.0 as u8;
        self.unseen.push_back((forget_at, key));
    }
}

fn is_teleport(old: &Segment, new: &Segment, unseen_s: f32) -> bool {
    let walked_m = 2.0 * old.speed().metres_per_second().max(new.speed().metres_per_second()) * unseen_s;
    new.start() >= old.start()
        && old.ground(new.start()).distance_squared(new.from().truncate()) > (TELEPORT_M + walked_m).powi(2)
}
