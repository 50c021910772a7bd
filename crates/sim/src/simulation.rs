//! The simulation of one region: its stores, and the order of passes in a tick.

use std::ops::Range;
use std::sync::Arc;

use throng_spatial::{NpcId, Quadtree, Rect, RegionShape, Segment, Tick, prefetch};
use throng_terrain::{Pathfinder, Terrain};

use crate::passes::avoidance::Avoidance;
use crate::passes::chase::ChaseCache;
use crate::passes::spawn::ProjectileRequest;
use crate::store::decision_log::DecisionLog;
use crate::store::ghosts::Ghosts;
use crate::store::index::NpcIndex;
use crate::store::population::{GroupStatus, Population};
use crate::store::wake::{DueList, LISTED_SLOTS};
use crate::think::ThinkCtx;
use crate::{
    EntityRef, Event, Group, GroupKey, HandoffCandidate, LoadShedding, Npc, NpcHit, OrderKind, Players,
    Rules, Slot, SlotSet, SpawnLedger, ThinkStats, Value,
};

/// The groups of one region.
///
/// In each tick, call [`Self::hit`] for each command, then [`Self::step`], then drain what happened with
/// [`Self::drain_events`] and [`Self::drain_changed`].
pub struct Simulation {
    pub(crate) rules: Arc<Rules>,
    pub(crate) shape: RegionShape,
    pub(crate) terrain: Terrain,
    /// The region with its margin. Only groups that reach outside it need a border scan.
    pub(crate) territory: Rect,
    pub(crate) population: Population,
    pub(crate) index: NpcIndex,
    pub(crate) events: Vec<Event>,
    pub(crate) changed: Vec<Slot>,
    pub(crate) outside_groups: Vec<GroupKey>,
    pub(crate) longest_sight_m: f32,
    /// Half the longest side of any archetype's box.
    pub(crate) widest_box_m: f32,
    /// Present NPCs that keep the region running.
    pub(crate) keeps_region_awake: SlotSet,
    /// Living NPCs that interact with other groups' NPCs, or that track one player at any distance.
    pub(crate) cross_group: SlotSet,
    /// Living projectiles, and NPCs that hurt by touch.
    pub(crate) colliders: SlotSet,
    pub(crate) ghosts: Ghosts,
    pub(crate) avoidance: Avoidance,
    /// The chase cache. An entry is valid only while its NPC's [`crate::store::wake::WakeTime`] holds its index.
    pub(crate) chases: Vec<ChaseCache>,
    pub(crate) pathfinder: Pathfinder,
    /// The NPCs that have requested a path since the last path pass.
    pub(crate) path_requests: Vec<Slot>,
    /// The hits that NPCs have dealt to NPCs in this tick.
    pub(crate) queued_hits: Vec<NpcHit>,
    /// Hits on NPCs outside this region, kept until they are acknowledged or expire.
    pub(crate) unacked_hits: Vec<NpcHit>,
    pub(crate) projectile_requests: Vec<ProjectileRequest>,
    /// Pets to be teleported to owners who are outside this region.
    pub(crate) teleport_handoffs: Vec<HandoffCandidate>,
    pub(crate) ledger: SpawnLedger,
    /// The number of present NPCs with no spawner.
    pub(crate) spawned_count: usize,
    /// No NPC may die, because the region can store no more deaths.
    pub(crate) deaths_blocked: bool,
    /// `Some` during a step, and true once the index is stale. Invalidation waits for the end of the step, or each
    /// respawn would cost a rebuild.
    pub(crate) index_stale_in_step: Option<bool>,
    pub(crate) stepped_at: Option<Tick>,
    /// One value for each of [`Rules::facts`].
    pub(crate) world_values: Vec<Value>,
    pub(crate) decision_log: DecisionLog,
    unsaved: Vec<GroupKey>,
    npc_count: usize,
    layout_version: u64,
}

impl Simulation {
    /// A group stays in the region until it is `margin_m` outside `shape`.
    pub fn new(rules: Arc<Rules>, shape: RegionShape, margin_m: f32) -> Simulation {
        Simulation {
            shape,
            terrain: rules.maps[usize::from(shape.map)].terrain.clone(),
            territory: shape.rect.padded(margin_m),
            population: Population::default(),
            index: NpcIndex::new(&rules, shape.id.0),
            events: Vec::new(),
            changed: Vec::new(),
            outside_groups: Vec::new(),
            longest_sight_m: rules.archetypes.iter().map(|archetype| archetype.sight_m).fold(0.0, f32::max),
            widest_box_m: rules
                .archetypes
                .iter()
                .map(|kind| kind.box_m.max_element() / 2.0)
                .fold(0.0, f32::max),
            keeps_region_awake: SlotSet::default(),
            cross_group: SlotSet::default(),
            colliders: SlotSet::default(),
            ghosts: Ghosts::default(),
            avoidance: Avoidance::new(&rules),
            chases: Vec::new(),
            pathfinder: Pathfinder::default(),
            path_requests: Vec::new(),
            queued_hits: Vec::new(),
            unacked_hits: Vec::new(),
            projectile_requests: Vec::new(),
            teleport_handoffs: Vec::new(),
            ledger: SpawnLedger::default(),
            spawned_count: 0,
            deaths_blocked: false,
            index_stale_in_step: None,
            stepped_at: None,
            world_values: rules.facts.iter().map(|fact| fact.initial).collect(),
            decision_log: DecisionLog::default(),
            unsaved: Vec::new(),
            npc_count: 0,
            layout_version: 0,
            rules,
        }
    }

    /// Runs tick `now`. Ticks may be skipped but never repeated.
    ///
    /// Motion and cooldowns need no pass, because they are functions of time. Collisions come first. Then the due NPCs
    /// think, which is also when they respawn, leave the map and expire. Last, their hits are applied, their
    /// projectiles are spawned and their paths are searched.
    pub fn step(&mut self, now: Tick, players: &Players, shedding: LoadShedding) -> ThinkStats {
        // An overloaded node skips ticks. An NPC whose turn fell on a skipped tick takes it now, or might never get
        // one.
        let first_tick = self.stepped_at.replace(now).map_or(now, |last| last.after(1));
        let rules = Arc::clone(&self.rules);
        self.population.rebase_wake_times(now);
        self.index.expire(now);
        self.ghosts.refresh(now);
        self.index_stale_in_step = Some(false);
        self.collide(&rules, (Tick(first_tick.0.saturating_sub(1)), now), players);
        self.answer_ghost_help_calls(&rules, now);
        self.wake_near_players(first_tick, now, players, shedding);
        self.snapshot_avoidance(&rules, now, players);
        let mut stats = ThinkStats {
            combat: self.check_cached_chases(&rules, now, players, shedding),
            ..ThinkStats::default()
        };
        for start in (0..self.slot_count()).step_by(LISTED_SLOTS) {
            let slots = start..self.slot_count().min(start + LISTED_SLOTS);
            self.think_due_npcs(&rules, slots, (first_tick, now), players, shedding, &mut stats);
        }
        self.apply_queued_hits(&rules, now);
        self.spawn_projectiles(&rules, now);
        self.search_paths(&rules, now, &mut stats);
        if self.index_stale_in_step.take() == Some(true) {
            self.index.invalidate();
        }
        stats
    }

    /// Runs the due NPCs in slot order. Cached chasers turn at their place in that order, so that other NPCs see the
    /// same state as they would without the cache.
    fn think_due_npcs(
        &mut self,
        rules: &Rules,
        slots: Range<usize>,
        (first_tick, now): (Tick, Tick),
        players: &Players,
        shedding: LoadShedding,
        stats: &mut ThinkStats,
    ) {
        let mut buffer: DueList = [0; _];
        let mut due = self.list_due(slots.clone(), now, &mut buffer);
        self.prefetch_first_due(slots.start, due);
        while let Some(slot) = due.split_off_first().map(|&gap| slots.start + usize::from(gap)) {
            self.prefetch_upcoming(slots.start, due);
            let wake_time = self.population.wake_times[slot];
            if let Some(index) = wake_time.chase_index() {
                stats.combat += 1;
                self.turn_chaser(rules, now, index);
            } else if wake_time.is_due(self.population.wake_time_at(now)) {
                let mut ctx = ThinkCtx::new(self, rules, slot, now);
                if shedding == LoadShedding::Nothing || !ctx.defer_think(shedding, first_tick) {
                    ctx.think(players, stats);
                }
                self.update_slot_sets(slot);
            }
            if self.population.earliest_wake <= now {
                let all = self.list_due(slots.clone(), now, &mut buffer);
                due = &all[all.partition_point(|&gap| slots.start + usize::from(gap) <= slot)..];
            }
        }
    }

    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    /// The terrain, with its doors in their current states.
    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    /// The leaves of the NPC index as it was last built.
    pub fn quadtree_cells(&self) -> impl Iterator<Item = Rect> {
        self.index.tree().leaves()
    }

    /// The number of present NPCs, alive or not.
    pub fn npc_count(&self) -> usize {
        self.npc_count
    }

    /// Whether any NPC is always awake, fighting, returning or under orders.
    pub fn keeps_region_awake(&self) -> bool {
        !self.keeps_region_awake.is_empty()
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

    /// Prefetches these groups all at once, ahead of work that would otherwise miss the cache on each part in turn.
    pub fn prefetch_groups(&self, keys: &[GroupKey]) {
        let members = || keys.iter().flat_map(|&key| self.group(key).1);
        keys.iter().for_each(|&key| prefetch(self.population.entry(key)));
        members().for_each(prefetch);
        members().filter_map(|npc| npc.combat.as_deref()).for_each(prefetch);
    }

    /// Present groups, in order of id.
    pub fn groups(&self) -> impl Iterator<Item = GroupKey> {
        self.population.present()
    }

    pub fn is_present(&self, key: GroupKey) -> bool {
        self.population.entry(key).status == GroupStatus::Present
    }

    /// The slot of a present NPC.
    pub fn find(&self, npc: NpcId) -> Option<Slot> {
        let slot = self.population.find(npc)? as Slot;
        self.is_present(self.group_of(slot)).then_some(slot)
    }

    /// Reserves room for this many more groups and NPCs, plus a few arrivals. Call it before filling a region.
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
            self.index.record_speed(self.population.npcs[slot].motion.speed());
            self.update_slot_sets(slot);
        }
        self.changed.extend(self.population.entry(key).slots().map(|slot| slot as Slot));
        if self.touches_outside(key) {
            self.mark_maybe_outside(key);
        }
        self.invalidate_layout();
        key
    }

    /// Stops simulating a present group. The group stays in view, on its last segments, until it is removed.
    pub fn depart(&mut self, key: GroupKey) {
        let entry = self.population.entry(key);
        self.npc_count -= entry.slots().len();
        self.spawned_count -= if entry.group.spawner.is_none() { entry.slots().len() } else { 0 };
        for set in [&mut self.keeps_region_awake, &mut self.cross_group, &mut self.colliders] {
            entry.slots().for_each(|slot| set.set(slot, false));
        }
        self.population.depart(key);
    }

    /// Takes a departed group out of view, unless it has come back since it left at `generation`.
    pub fn remove_departed(&mut self, group: NpcId, generation: u32) {
        let Some(key) = self.population.find(group).map(|slot| self.population.group_of(slot)) else {
            return;
        };
        let entry = self.population.entry(key);
        if entry.status == GroupStatus::Departed && entry.group.generation == generation {
            self.population.remove(key);
            self.invalidate_layout();
        }
    }

    /// Lets the slots of removed groups be reused. Call it once nothing refers to those slots.
    pub fn recycle(&mut self) {
        self.population.recycle();
    }

    /// Calls `visit` for each NPC in `outer` that is not hidden, saying whether it is also in `inner`.
    #[inline]
    pub fn query(&mut self, now: Tick, outer: Rect, inner: Rect, visit: impl FnMut(Slot, bool)) {
        self.index.query(&self.population.npcs, now, outer, inner, visit);
    }

    /// A quadtree of the visible NPCs' recent positions, keyed by slot, and how far any NPC may have moved since.
    pub fn approximate_positions(&mut self, now: Tick) -> (&Quadtree, f32) {
        let max_drift_m = self.index.refresh(&self.population.npcs, now);
        (self.index.tree(), max_drift_m)
    }

    /// Rebuilds the index now if the next query would, so that the rebuild can be timed separately.
    pub fn refresh_index(&mut self, now: Tick) {
        self.index.refresh(&self.population.npcs, now);
    }

    /// No NPC moves faster than this, unless [`Self::layout_version`] changes.
    pub fn top_speed_m_per_tick(&self) -> f32 {
        self.index.top_speed_m_per_tick()
    }

    /// Changes whenever an NPC appears, disappears or teleports.
    pub fn layout_version(&self) -> u64 {
        self.layout_version + self.index.speed_changes()
    }

    pub fn drain_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The NPCs whose replicated state has changed. A slot may appear more than once.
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

    pub(crate) fn invalidate_layout(&mut self) {
        self.layout_version += 1;
        match &mut self.index_stale_in_step {
            Some(is_stale) => *is_stale = true,
            None => self.index.invalidate(),
        }
    }

    /// Adds a present NPC to the slot sets that it now belongs in, and removes it from the others.
    #[inline]
    pub(crate) fn update_slot_sets(&mut self, slot: usize) {
        let (npc, rules) = (&self.population.npcs[slot], &*self.rules);
        let archetype = npc.archetype(rules);
        let collides = archetype.projectile.is_some() || archetype.touch.is_some();
        let is_cross_group = archetype.hunts_npcs
            || archetype.projectile.is_some()
            || matches!(npc.order_kind(), Some(OrderKind::Follow(_) | OrderKind::Attack(_)))
            || npc.owner(rules).is_some()
            || npc.combat.as_ref().is_some_and(|combat| {
                combat.engaged && archetype.help_m > 0.0
                    || combat.threats.iter().any(|it| matches!(it.entity, EntityRef::Npc(..)))
            });
        self.keeps_region_awake.set(slot, npc.keeps_region_awake(rules));
        self.cross_group.set(slot, is_cross_group && npc.is_alive());
        self.colliders.set(slot, collides && npc.is_alive());
    }

    pub(crate) fn set_motion(&mut self, slot: usize, motion: Segment) {
        self.population.invalidate_chase(slot);
        self.population.npcs[slot].motion = motion;
        self.changed.push(slot as Slot);
        self.index.record_speed(motion.speed());
        if !self.within_territory(&motion) {
            self.mark_maybe_outside(self.population.group_of(slot));
        }
    }
}
