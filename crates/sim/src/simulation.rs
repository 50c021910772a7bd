//! The simulation of one region: its stores, its inputs, and the order of passes in a tick.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Quadtree, Rect, RegionId, RegionShape, Tick, prefetch};
use throng_terrain::{Pathfinder, Terrain};

use crate::body_ghosts::keep_departed_bodies;
use crate::borders::{BorderScan, export_ghosts, scan_borders, teleported_group};
use crate::commands::{
    OpenRequest, apply_command, assist, open_requests, replan_for_client, reply, wake_readers_of_world_facts,
};
use crate::defs::rules::Rules;
use crate::defs::variable::Variable;
use crate::explain::{Explanation, decisions_since, explain_npc};
use crate::input::{Input, SpawnerInput, TickInput};
use crate::march_command::{march_group, march_region};
use crate::outcome::Outcome;
use crate::output::{Event, HandoffCandidate, OrderResult, Output, ThinkStats};
use crate::passes::auras::spread_auras;
use crate::passes::avoidance::snapshot_avoidance;
use crate::passes::breaches::spread_breachers;
use crate::passes::chase::check_cached_chases;
use crate::passes::collisions::collide;
use crate::passes::crowd::move_crowds;
use crate::passes::director::{direct, report_to_director, send_wave};
use crate::passes::help::answer_help_calls;
use crate::passes::hits::{apply_queued_hits, apply_remote_hit};
use crate::passes::noise::make_noise;
use crate::passes::obstacles::{change_obstacles, check_arrivals, move_door};
use crate::passes::others::copy_other_npcs;
use crate::passes::paths::search_paths;
use crate::passes::placement::{place_bodies, unstack_arrivals};
use crate::passes::spawn::{insert_group, populate, report_new_npc, spawn_by_command, spawn_projectiles};
use crate::passes::spawn_review::review_groups;
use crate::passes::spawner_changes::apply_spawner_changes;
use crate::passes::think::think_due_npcs;
use crate::passes::wake::wake_near_players;
use crate::state::group::Group;
use crate::state::ids::SpawnLedger;
use crate::state::npc::Npc;
use crate::state::receipts::{CLOCK_SKEW_S, DedupResult, Receipt};
use crate::store::director::{Director, DirectorReport};
use crate::store::due_scan::FirstDue;
use crate::store::flow_fields::FlowFields;
use crate::store::ghosts::{Ghost, NpcHit};
use crate::store::index::NpcIndex;
use crate::store::players::Players;
use crate::store::population::{GroupKey, GroupStatus, Population};
use crate::store::slot_set::Slot;
use crate::takeover::resume_shown_motion;
use crate::think::context::{Env, ThinkCtx};
use crate::think::orders::end_order;
use crate::think::with_npc;

/// How often each group whose spawner follows play is reviewed, and how often a region reports to its director.
const REVIEW_S: f32 = 0.5;

/// The groups of one region.
///
/// Two calls run NPCs. [`Self::apply`] takes each input as it arrives, and [`Self::step`] runs a tick. After either, drain
/// what happened with [`Self::drain_events`] and [`Self::drain_changed`]. The other methods that take `&mut self` move
/// whole groups in and out, for storage and handoffs.
pub struct Simulation {
    env: Env,
    population: Population,
    out: Output,
    pathfinder: Pathfinder,
    flow_fields: FlowFields,
    /// Hits on NPCs outside this region, kept until they are acknowledged or expire.
    unacked_hits: Vec<NpcHit>,
    ledger: SpawnLedger,
    stepped_at: Option<Tick>,
    director: Director,
    spawners_run_at: Option<Tick>,
}

impl Simulation {
    /// A group stays in the region until it is `margin_m` outside `shape`.
    pub fn new(rules: Arc<Rules>, shape: RegionShape, margin_m: f32) -> Simulation {
        Simulation {
            population: Population::new(NpcIndex::new(&rules, shape.id.0)),
            env: Env::new(rules, shape, margin_m),
            out: Output::default(),
            pathfinder: Pathfinder::default(),
            flow_fields: FlowFields::default(),
            unacked_hits: Vec::new(),
            ledger: SpawnLedger::default(),
            stepped_at: None,
            director: Director::default(),
            spawners_run_at: None,
        }
    }

    /// Applies an input. Call it before the [`Self::step`] of tick `now`.
    pub fn apply(&mut self, now: Tick, input: Input) -> Outcome {
        self.env.now = now;
        let Simulation { env, population, out, ledger, .. } = self;
        let mut outcome = Outcome::Applied(Vec::new());
        match input {
            Input::Command(target, command) => outcome = apply_command(env, population, out, target, command),
            Input::Reply { npc, life, request, succeeded } => {
                outcome = self.apply_to_npc(npc, |ctx| reply(ctx, life, request, succeeded));
            }
            Input::Assist { receipt, healer, healed, amount } => {
                outcome = assist(env, population, out, receipt, (healer, healed), amount);
            }
            Input::Spawn(receipt, spawn) => {
                outcome = spawn_by_command(env, population, out, ledger, receipt, &spawn)
            }
            Input::Wave(receipt, wave) => {
                outcome = send_wave(env, population, out, (&mut self.director, ledger), receipt, &wave)
            }
            Input::DirectorReport(report) => self.director.receive(&env.rules, now, report),
            Input::March(command) => outcome = march_region(env, population, out, command),
            Input::MarchGroup(command, key) => _ = march_group(env, population, out, command, key),
            Input::Populate(points) => {
                populate(env, population, out, ledger, points);
                out.changed = Vec::new();
            }
            Input::AddGroups(points) => {
                for key in populate(env, population, out, ledger, points) {
                    population.entry(key).slots().for_each(|slot| report_new_npc(env, population, out, slot));
                }
            }
            Input::Replan(npc) => outcome = self.apply_to_npc(npc, replan_for_client),
            Input::NpcHit(hit) => outcome = apply_remote_hit(env, population, out, hit),
            Input::HitsAcknowledged(hits) => {
                self.unacked_hits.retain(|hit| !hits.contains(&(hit.attacker.0, hit.number)))
            }
            Input::Ghosts(from, ghosts) => env.ghosts.receive(from, ghosts, now, env.rules.rate),
            Input::Door { name, open } => move_door(env, population, out, name, open),
            Input::Obstacles { set, removed } => change_obstacles(env, population, out, set, removed),
            Input::WorldFacts(facts) => {
                env.world_values = Variable::restore(&env.rules.facts, facts);
                wake_readers_of_world_facts(env, population);
            }
            Input::ShownMotion(npc, shown) => {
                outcome = self.apply_to_npc(npc, |ctx| resume_shown_motion(ctx, shown))
            }
            Input::Noise { position, radius_m } => make_noise(env, population, out, position, radius_m),
            Input::EndOrders => {
                for slot in 0..population.npcs.len() {
                    if population.npcs[slot].has_order() && population.is_present(slot) {
                        with_npc(env, population, out, slot, |ctx| end_order(ctx, OrderResult::Died));
                    }
                }
            }
        }
        update_index(&mut self.population, &mut self.out);
        outcome
    }

    fn apply_to_npc(&mut self, npc: NpcId, run: impl FnOnce(&mut ThinkCtx) -> Outcome) -> Outcome {
        let Simulation { env, population, out, .. } = self;
        population
            .find_present(npc)
            .map_or(Outcome::NotTaken, |slot| with_npc(env, population, out, slot, run))
    }

    /// Runs one tick. Ticks may be skipped but never repeated.
    ///
    /// Motion and cooldowns need no pass, because they are functions of time.
    pub fn step(&mut self, input: TickInput) -> ThinkStats {
        let TickInput { now, players, shedding, deaths_blocked } = input;
        // An overloaded node skips ticks. Work that was staggered to a skipped tick is done now, or might never be.
        let first_tick = self.stepped_at.replace(now).map_or(now, |last| last.after(1));
        let Simulation { env, population, out, pathfinder, flow_fields, unacked_hits, ledger, .. } = self;
        (env.now, env.deaths_blocked) = (now, deaths_blocked);
        population.rebase_wake_times(now);
        population.index.expire(now);
        env.ghosts.refresh(now);
        flow_fields.remove_unused(&env.rules, now);
        check_arrivals(env, population, out);

        collide(env, population, out, Tick(first_tick.0.saturating_sub(1)), players);

        wake_near_players(env, population, out, first_tick, input);
        spread_auras(env, population, out, first_tick);
        copy_other_npcs(env, population);
        snapshot_avoidance(env, population, out, players);
        out.stats.combat += check_cached_chases(env, population, out, players, shedding);
        think_due_npcs(env, population, out, first_tick, input);
        update_index(population, out);
        answer_help_calls(env, population, out, players);
        place_bodies(env, population, out);
        apply_queued_hits(env, population, out, unacked_hits);
        spawn_projectiles(env, population, out, ledger);
        spread_breachers(env, population, out);
        search_paths(env, population, out, pathfinder, flow_fields);
        update_index(population, out);
        move_crowds(env, population, out, players);
        update_index(population, out);
        std::mem::take(&mut out.stats)
    }

    /// Whether [`Self::run_spawners`] has anything to do.
    pub fn has_planned_spawners(&self) -> bool {
        !self.population.planned_groups.is_empty()
            || self.env.rules.directed_spawners(self.env.shape.map).next().is_some()
    }

    /// Runs the spawners that follow play. Call it before the [`Self::step`] of the same tick, and only while every player
    /// near the region is known. Returns the report that is due, if any.
    pub fn run_spawners(&mut self, input: SpawnerInput) -> Option<DirectorReport> {
        let SpawnerInput { now, players, is_director, has_slept } = input;
        let Simulation { env, population, out, director, spawners_run_at, .. } = self;
        env.now = now;
        let (period, last) =
            (env.rules.rate.ticks(REVIEW_S), spawners_run_at.replace(now).filter(|_| !has_slept));
        let ticks = last.map_or(now.0, |last| last.0 + 1)..now.0 + 1;
        let planned = &population.planned_groups;
        let due: Vec<_> =
            if has_slept { planned.all().collect() } else { planned.due(ticks.clone(), period).collect() };
        review_groups(env, population, out, input, &due);
        update_index(population, out);

        // Regions take turns, so that their reports do not all reach the director at once.
        let turn = |tick: u64| (tick + u64::from(env.shape.id.0)) / u64::from(period);
        if last.is_some_and(|last| turn(last.0) == turn(now.0)) {
            return None;
        }
        let report = report_to_director(env, population, players);
        if is_director {
            report.iter().for_each(|report| director.receive(&env.rules, now, report));
            direct(env, population, out, director, has_slept);
        }
        report.filter(|_| !is_director)
    }

    /// Applies the [`crate::PendingChange`] of each calm group, unless a member `is_held` in its slot. Returns whether any NPC
    /// has changed slots.
    pub fn apply_spawner_changes(&mut self, now: Tick, is_held: impl Fn(Slot) -> bool) -> bool {
        self.env.now = now;
        let Simulation { env, population, out, ledger, .. } = self;
        let has_resized = apply_spawner_changes(env, population, out, ledger, is_held);
        update_index(population, out);
        has_resized
    }

    pub fn drain_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.out.events)
    }

    /// The NPCs whose replicated state has changed. A slot may appear more than once.
    pub fn drain_changed(&mut self) -> impl Iterator<Item = Slot> {
        self.out.changed.drain(..)
    }

    /// The present groups that have fought, planned, changed a variable or travelled since the last call.
    /// Idling and wandering do not count: after a takeover, gateways say where the NPCs in view are.
    pub fn drain_unsaved(&mut self) -> Vec<GroupKey> {
        let mut keys = std::mem::take(&mut self.out.unsaved);
        keys.iter().for_each(|&key| self.population.entry_mut(key).unsaved = false);
        keys.retain(|&key| self.is_present(key));
        keys
    }
}

/// Reading the region.
impl Simulation {
    pub fn rules(&self) -> &Arc<Rules> {
        &self.env.rules
    }

    /// The terrain, with its doors and obstacles as they are now.
    pub fn terrain(&self) -> &Terrain {
        self.env.nav.terrain()
    }

    /// The number of present NPCs, alive or not.
    pub fn npc_count(&self) -> usize {
        self.population.npc_count
    }

    /// Whether any NPC is always awake, fighting, returning, under orders or waiting for a push's change, or any directed
    /// group has yet to go back to its director.
    pub fn keeps_region_awake(&self) -> bool {
        !self.population.keeps_region_awake.is_empty()
            || self.has_spawner_changes()
            || self.population.planned_groups.busy().next().is_some()
    }

    /// Whether any group has a [`crate::PendingChange`].
    pub fn has_spawner_changes(&self) -> bool {
        !self.population.changing_groups.is_empty()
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
        self.population.group(key)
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
        self.population.find_present(npc).map(|slot| slot as Slot)
    }

    /// The NPC's unanswered [`Event::Requested`] events, whichever region emitted them.
    pub fn open_requests(&self, slot: Slot) -> impl Iterator<Item = OpenRequest<'_>> {
        open_requests(self.npc(slot), &self.env.rules)
    }

    pub fn ledger(&self) -> &SpawnLedger {
        &self.ledger
    }

    /// `None` unless the NPC is here. Explaining changes nothing.
    pub fn explain(&self, npc: NpcId, now: Tick, players: &Players) -> Option<Explanation> {
        let slot = self.population.find_present(npc)?;
        Some(explain_npc(&self.env, &self.population, &self.out.decision_log, slot, now, players))
    }

    /// An NPC's decisions in this region from `since` on, even if it has left, as (tick, layer, text), oldest first.
    pub fn decisions(&self, npc: NpcId, since: Tick) -> Vec<(Tick, &'static str, String)> {
        decisions_since(&self.out.decision_log, &self.env.rules, npc, since)
    }

    /// Prefetches the arrays that every step reads. Call [`Self::prefetch_due`] next.
    pub fn prefetch_tables(&self, has_players: bool) {
        self.population.prefetch_tables(has_players);
        prefetch(&*self.out.chases);
    }

    /// Prefetches the first NPCs that will be due at `now`. Call [`Self::prefetch_due_groups`] next.
    pub fn prefetch_due(&self, now: Tick) -> FirstDue {
        self.population.prefetch_due(now)
    }

    /// Prefetches the groups and combat states of the first due NPCs. The step itself prefetches the rest.
    pub fn prefetch_due_groups(&self, first_due: &FirstDue) {
        self.population.prefetch_due_groups(first_due);
    }

    /// Prefetches these groups all at once, ahead of work that would otherwise miss the cache on each part in turn.
    pub fn prefetch_groups(&self, keys: &[GroupKey]) {
        let members = || keys.iter().flat_map(|&key| self.group(key).1);
        keys.iter().for_each(|&key| prefetch(self.population.entry(key)));
        members().for_each(prefetch);
        members().filter_map(|npc| npc.combat.as_deref()).for_each(prefetch);
    }
}

/// The spatial index, for culling.
impl Simulation {
    /// Calls `visit` for each NPC in `outer` that is not hidden, saying whether it is also in `inner`.
    #[inline]
    pub fn query(&mut self, now: Tick, outer: Rect, inner: Rect, visit: impl FnMut(Slot, bool)) {
        self.population.index.query(&self.population.npcs, now, outer, inner, visit);
    }

    /// A quadtree of the visible NPCs' recent positions, keyed by slot, and how far any NPC may have moved since.
    pub fn approximate_positions(&mut self, now: Tick) -> (&Quadtree, f32) {
        let max_drift_m = self.population.index.refresh(&self.population.npcs, now);
        (self.population.index.tree(), max_drift_m)
    }

    /// The leaves of the index as it was last built.
    pub fn quadtree_cells(&self) -> impl Iterator<Item = Rect> {
        self.population.index.tree().leaves()
    }

    /// No NPC moves faster than this, unless [`Self::layout_version`] changes.
    pub fn top_speed_m_per_tick(&self) -> f32 {
        self.population.index.top_speed_m_per_tick()
    }

    /// Changes whenever an NPC appears, disappears or teleports.
    pub fn layout_version(&self) -> u64 {
        self.population.index.version()
    }
}

/// Storage and handoffs.
impl Simulation {
    /// Reserves room for this many more groups and NPCs, plus a few arrivals. Call it before filling a region.
    pub fn reserve(&mut self, groups: usize, npcs: usize) {
        self.population.reserve_with_spare(groups, npcs);
    }

    pub fn restore_ledger(&mut self, ledger: SpawnLedger) {
        self.ledger = ledger;
    }

    /// Adds a group, or replaces the group with its id. Its indexes must be valid under these rules.
    pub fn insert(&mut self, group: Group, members: &[Npc]) -> GroupKey {
        let key = insert_group(&self.env, &mut self.population, &mut self.out, group, members);
        // The groups that a region loads before its first tick have been placed among each other already.
        if self.stepped_at.is_some() {
            unstack_arrivals(&self.env, &self.population, &mut self.out, key);
        }
        key
    }

    /// Stops simulating a present group. The group stays in view, on its last segments, until it is removed.
    pub fn depart(&mut self, key: GroupKey) {
        self.population.depart(key);
    }

    /// Takes a group that region `to` has accepted out of view, unless the group has come back since it left at `generation`.
    pub fn remove_departed(&mut self, group: NpcId, generation: u32, to: RegionId) {
        let Some(key) = self.population.find(group).map(|slot| self.population.group_of(slot)) else {
            return;
        };
        let entry = self.population.entry(key);
        if entry.status == GroupStatus::Departed && entry.group.generation == generation {
            keep_departed_bodies(&mut self.env, &self.population, key, to);
            self.population.remove(&[key]);
            self.population.index.invalidate();
        }
    }

    /// Deletes present groups, each after its [`Event::GroupFinished`].
    pub fn delete_groups(&mut self, keys: &[GroupKey]) {
        for &key in keys {
            let (group, members) = self.population.group(key);
            if SpawnLedger::origin(group.id).is_some() {
                self.ledger.deleted += members.len() as u64;
            }
            self.population.depart(key);
        }
        self.population.remove(keys);
    }

    /// Lets the slots of removed groups be reused. Call it once nothing refers to those slots.
    pub fn recycle(&mut self) {
        self.population.recycle();
    }

    /// Gives a group a command's receipt, so that the command takes no effect on the group in another region.
    pub fn add_receipt(&mut self, key: GroupKey, receipt: Receipt, now: Tick) {
        let receipts = &mut self.population.entry_mut(key).group.receipts;
        // The next region's clock may be slower, so the group takes a receipt that has just expired here too.
        if let DedupResult::New =
            receipts.deduplicate(receipt, now.min(receipt.expires_at), self.env.rules.rate)
        {
            receipts.add(receipt);
        }
    }

    /// Records that the log now has every receipt of the group, so its next append needs only later receipts.
    pub fn mark_receipts_saved(&mut self, key: GroupKey) {
        self.population.entry_mut(key).group.receipts.mark_saved();
    }

    /// Drops expired receipts, which a group would otherwise keep until its next command.
    pub fn remove_expired_receipts(&mut self, now: Tick) {
        for key in self.groups().collect::<Vec<_>>() {
            self.population.entry_mut(key).group.receipts.remove_expired(now, self.env.rules.rate);
        }
        self.remove_expired_spawns(now);
    }

    /// Reads every spawn's receipt, so call it now and then rather than for each command.
    pub fn remove_expired_spawns(&mut self, now: Tick) {
        let skew = self.env.rules.rate.ticks(CLOCK_SKEW_S);
        self.ledger.spawns.retain(|_, record| now <= record.expires_at.after(skew));
    }

    /// Finds the groups that belong in other regions.
    pub fn scan_borders(&mut self, now: Tick) -> BorderScan {
        scan_borders(&self.env, &mut self.population, &mut self.out, now)
    }

    /// The group to send for a candidate that teleports.
    pub fn teleported_group(&self, candidate: &HandoffCandidate, now: Tick) -> (Group, Vec<Npc>) {
        teleported_group(&self.env, &self.population, candidate, now)
    }

    /// The ghosts to send to each neighbour. `near` lists the regions whose NPCs may stand in a box.
    pub fn ghosts_for_neighbours<R: Iterator<Item = RegionId>>(
        &mut self,
        now: Tick,
        near: impl FnMut(Rect) -> R,
    ) -> BTreeMap<RegionId, Vec<Ghost>> {
        export_ghosts(&self.env, &mut self.population, now, near)
    }

    /// The hits that wait for an acknowledgement, each with the region that last sent its victim's ghost.
    pub fn unacked_hits(&self) -> impl Iterator<Item = (RegionId, &NpcHit)> {
        self.unacked_hits.iter().filter_map(|hit| Some((self.env.ghosts.get(hit.victim.0)?.1, hit)))
    }

    /// The sorted ids of the players that the region needs at any distance: pets' owners, players to be followed, and the
    /// players that directed groups count for.
    pub fn followed_players(&self) -> Vec<PlayerId> {
        let followed = |npc: &Npc| [npc.followed_player(), npc.owner(&self.env.rules)];
        let npcs = self.population.cross_group.slots().map(|slot| &self.population.npcs[slot]);
        let busy = self.population.planned_groups.busy().map(|id| self.group(self.population.key_of(id)).0);
        let served = busy.map(|group| group.activation()?.player);
        npcs.flat_map(followed).chain(served).flatten().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Tells the index what has moved, once for many NPCs, since each invalidation may cost a rebuild.
fn update_index(population: &mut Population, out: &mut Output) {
    population.index.record_speed(std::mem::take(&mut out.top_speed));
    if std::mem::take(&mut out.layout_changed) {
        population.index.invalidate();
    }
}
