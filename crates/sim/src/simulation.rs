use std::sync::Arc;

use throng_spatial::{NpcId, Quadtree, Rect, RegionShape, Segment, Tick, prefetch};
use throng_terrain::{Pathfinder, Terrain};

use crate::ghosts::Ghosts;
use crate::index::NpcIndex;
use crate::population::{Population, Residence};
use crate::roll::Roll;
use crate::systems::{Fray, Launch, Leaver, Pursuit, Trail};
use crate::{Blow, Event, Group, GroupKey, Instruction, Ledger, Npc, Rules, Slot, Value, Who};

/// The groups of one region.
///
/// In each tick, call [`Self::hit`] for each command, then [`Self::step`], then drain what happened with
/// [`Self::drain_events`] and [`Self::drain_changed`].
pub struct Simulation {
    pub(crate) rules: Arc<Rules>,
    pub(crate) shape: RegionShape,
    pub(crate) terrain: Terrain,
    /// The region with its margin. Only groups that touch the outside need surveying.
    pub(crate) territory: Rect,
    pub(crate) population: Population,
    pub(crate) index: NpcIndex,
    pub(crate) events: Vec<Event>,
    pub(crate) changed: Vec<Slot>,
    pub(crate) strays: Vec<GroupKey>,
    pub(crate) longest_sight_m: f32,
    /// Holds the box of any NPC round its centre.
    pub(crate) widest_box_m: f32,
    /// Present NPCs that keep the region running.
    pub(crate) restless: Roll,
    /// Living NPCs that have dealings with other groups' NPCs, or with one player wherever they are.
    pub(crate) outgoing: Roll,
    /// Living projectiles, and NPCs that hurt by touch.
    pub(crate) colliders: Roll,
    pub(crate) ghosts: Ghosts,
    pub(crate) fray: Fray,
    /// One that its NPC's alarm does not point to is over.
    pub(crate) pursuits: Vec<Pursuit>,
    pub(crate) pathfinder: Pathfinder,
    /// The NPCs that have asked for a path since the last searches.
    pub(crate) seekers: Vec<Slot>,
    /// Dealt in this tick.
    pub(crate) new_blows: Vec<Blow>,
    /// On NPCs that were not here.
    pub(crate) owed_blows: Vec<Blow>,
    pub(crate) launches: Vec<Launch>,
    /// Pets whose owners have gone far away.
    pub(crate) emigrants: Vec<Leaver>,
    pub(crate) ledger: Ledger,
    /// Present NPCs with no spawner.
    pub(crate) spawned_count: usize,
    /// No NPC may kill another, since no more deaths can be kept.
    pub(crate) spares_lives: bool,
    /// While NPCs think the index is left as it is, or each respawn would cost a build. True if it is then stale.
    pub(crate) rearranged_in_step: Option<bool>,
    pub(crate) stepped_at: Option<Tick>,
    /// One for each of [`Rules::facts`].
    pub(crate) world_values: Vec<Value>,
    pub(crate) trail: Trail,
    unsaved: Vec<GroupKey>,
    npc_count: usize,
    layout: u64,
}

impl Simulation {
    /// A group stays until it is `margin_m` outside `shape`.
    pub fn new(rules: Arc<Rules>, shape: RegionShape, margin_m: f32) -> Simulation {
        Simulation {
            shape,
            terrain: rules.maps[usize::from(shape.map)].terrain.clone(),
            territory: shape.rect.padded(margin_m),
            population: Population::default(),
            index: NpcIndex::new(&rules, shape.id.0),
            events: Vec::new(),
            changed: Vec::new(),
            strays: Vec::new(),
            longest_sight_m: rules.archetypes.iter().map(|archetype| archetype.sight_m).fold(0.0, f32::max),
            widest_box_m: rules
                .archetypes
                .iter()
                .map(|kind| kind.box_m.max_element() / 2.0)
                .fold(0.0, f32::max),
            restless: Roll::default(),
            outgoing: Roll::default(),
            colliders: Roll::default(),
            ghosts: Ghosts::default(),
            fray: Fray::new(&rules),
            pursuits: Vec::new(),
            pathfinder: Pathfinder::default(),
            seekers: Vec::new(),
            new_blows: Vec::new(),
            owed_blows: Vec::new(),
            launches: Vec::new(),
            emigrants: Vec::new(),
            ledger: Ledger::default(),
            spawned_count: 0,
            spares_lives: false,
            rearranged_in_step: None,
            stepped_at: None,
            world_values: rules.facts.iter().map(|fact| fact.initial).collect(),
            trail: Trail::default(),
            unsaved: Vec::new(),
            npc_count: 0,
            layout: 0,
            rules,
        }
    }

    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    /// With its doors as they now are.
    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    /// The leaves of its index as it was last built.
    pub fn quadtree_cells(&self) -> impl Iterator<Item = Rect> {
        self.index.tree().leaves()
    }

    /// Present NPCs, alive or not.
    pub fn npc_count(&self) -> usize {
        self.npc_count
    }

    /// Whether any NPC is always awake, fighting, returning or under orders.
    pub fn is_restless(&self) -> bool {
        !self.restless.is_empty()
    }

    /// Every slot is below this.
    pub fn slot_count(&self) -> usize {
        self.population.npcs.len()
    }

    pub fn npc(&self, slot: Slot) -> &Npc {
        &self.population.npcs[slot as usize]
    }

    pub fn group_of(&self, slot: Slot) -> GroupKey {
        self.population.group_of(slot as usize)
    }

    pub fn group(&self, key: GroupKey) -> (&Group, &[Npc]) {
        let entry = self.population.entry(key);
        (&entry.group, &self.population.npcs[entry.slots()])
    }

    /// Starts fetching these groups from memory, all at once, ahead of work that would wait for each part in turn.
    pub fn prefetch_groups(&self, keys: &[GroupKey]) {
        let members = || keys.iter().flat_map(|&key| self.group(key).1);
        keys.iter().for_each(|&key| prefetch(self.population.entry(key)));
        members().for_each(prefetch);
        members().filter_map(|npc| npc.fight.as_deref()).for_each(prefetch);
    }

    /// Present groups, in order of id.
    pub fn groups(&self) -> impl Iterator<Item = GroupKey> {
        self.population.present()
    }

    pub fn is_present(&self, key: GroupKey) -> bool {
        self.population.entry(key).residence == Residence::Present
    }

    /// The slot of a present NPC.
    pub fn find(&self, npc: NpcId) -> Option<Slot> {
        let slot = self.population.find(npc)? as Slot;
        self.is_present(self.group_of(slot)).then_some(slot)
    }

    /// Makes room for this many more and a few arrivals, before a region is filled.
    pub fn reserve(&mut self, groups: usize, npcs: usize) {
        self.population.reserve(groups + groups / 16, npcs + npcs / 16);
    }

    /// Adds a group, or replaces the one with its id. Its indexes must be valid under these rules.
    pub fn insert(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        if let Some(slot) = self.find(group.id) {
            self.depart(self.group_of(slot));
        }
        self.spawned_count += if group.spawner.is_none() { members.len() } else { 0 };
        let key = self.population.insert(group, members);
        self.npc_count += members.len();
        for slot in self.population.entry(key).slots() {
            self.index.allow_for(self.population.npcs[slot].motion.speed());
            self.refile(slot);
        }
        self.changed.extend(self.population.entry(key).slots().map(|slot| slot as Slot));
        if self.touches_outside(key) {
            self.mark_straying(key);
        }
        self.rearrange();
        key
    }

    /// Stops simulating a present group. It stays in view, on its last course, until it is removed.
    pub fn depart(&mut self, key: GroupKey) {
        let entry = self.population.entry(key);
        self.npc_count -= entry.slots().len();
        self.spawned_count -= if entry.group.spawner.is_none() { entry.slots().len() } else { 0 };
        for roll in [&mut self.restless, &mut self.outgoing, &mut self.colliders] {
            entry.slots().for_each(|slot| roll.set(slot, false));
        }
        self.population.depart(key);
    }

    /// Takes a departed group out of view, unless it has come back since it left at `generation`.
    pub fn remove_departed(&mut self, group: NpcId, generation: u32) {
        let Some(key) = self.population.find(group).map(|slot| self.population.group_of(slot)) else {
            return;
        };
        let entry = self.population.entry(key);
        if entry.residence == Residence::Departed && entry.group.generation == generation {
            self.population.remove(key);
            self.rearrange();
        }
    }

    /// Lets the slots of removed groups be used again. Call it once nothing refers to them.
    pub fn recycle(&mut self) {
        self.population.recycle();
    }

    /// Calls `visit` for each NPC on show in `outer`, saying whether it is also in `inner`.
    #[inline]
    pub fn query(&mut self, now: Tick, outer: Rect, inner: Rect, visit: impl FnMut(Slot, bool)) {
        self.index.query(&self.population.npcs, now, outer, inner, visit);
    }

    /// Where the NPCs on show were a short while ago, by slot, and how far any may be from there.
    pub fn rough_places(&mut self, now: Tick) -> (&Quadtree, f32) {
        let doubt_m = self.index.refresh(&self.population.npcs, now);
        (self.index.tree(), doubt_m)
    }

    /// Does now whatever indexing the next query would, so that it can be timed apart.
    pub fn refresh_index(&mut self, now: Tick) {
        self.index.refresh(&self.population.npcs, now);
    }

    /// No NPC moves faster, except in a change of [`Self::layout`].
    pub fn top_speed_m_per_tick(&self) -> f32 {
        self.index.top_speed_m_per_tick()
    }

    /// Changes whenever an NPC appears, vanishes or jumps.
    pub fn layout(&self) -> u64 {
        self.layout + self.index.speed_changes()
    }

    pub fn drain_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The NPCs whose appearance has changed. One may come more than once.
    pub fn drain_changed(&mut self) -> impl Iterator<Item = Slot> {
        self.changed.drain(..)
    }

    /// The present groups that have fought, planned, changed a variable or travelled since the last call.
    /// Idling and wandering do not count: after a takeover, gateways say where the NPCs in view are.
    pub fn drain_unsaved(&mut self) -> Vec<GroupKey> {
        let mut keys = std::mem::take(&mut self.unsaved);
        keys.iter().for_each(|&key| self.population.entry_mut(key).unsaved = false);
        keys.retain(|&key| self.is_present(key));
        keys
    }

    pub(crate) fn mark_unsaved(&mut self, key: GroupKey) {
        if !std::mem::replace(&mut self.population.entry_mut(key).unsaved, true) {
            self.unsaved.push(key);
        }
    }

    pub(crate) fn rearrange(&mut self) {
        self.layout += 1;
        match &mut self.rearranged_in_step {
            Some(is_stale) => *is_stale = true,
            None => self.index.invalidate(),
        }
    }

    /// Puts a present NPC on the rolls that it now belongs on, and takes it off the others.
    #[inline]
    pub(crate) fn refile(&mut self, slot: usize) {
        let (npc, rules) = (&self.population.npcs[slot], &*self.rules);
        let archetype = npc.archetype(rules);
        let collides = archetype.projectile.is_some() || archetype.touch.is_some();
        let is_outgoing = archetype.hunts
            || archetype.projectile.is_some()
            || matches!(npc.instruction(), Some(Instruction::Follow(_) | Instruction::Attack(_)))
            || npc.owner(rules).is_some()
            || npc.fight.as_ref().is_some_and(|fight| {
                fight.engaged && archetype.help_m > 0.0
                    || fight.threats.iter().any(|it| matches!(it.who, Who::Npc(..)))
            });
        self.restless.set(slot, npc.is_restless(rules));
        self.outgoing.set(slot, is_outgoing && npc.is_alive());
        self.colliders.set(slot, collides && npc.is_alive());
    }

    pub(crate) fn set_motion(&mut self, slot: usize, motion: Segment) {
        self.population.end_pursuit(slot);
        self.population.npcs[slot].motion = motion;
        self.changed.push(slot as Slot);
        self.index.allow_for(motion.speed());
        if !self.within_territory(&motion) {
            self.mark_straying(self.population.group_of(slot));
        }
    }
}
