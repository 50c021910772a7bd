//! What a think may touch: the region read-only, its own group, and the output.

use std::ops::Range;
use std::sync::Arc;

use throng_spatial::{Facing, Rect, RegionShape, Segment, Speed, Tick, Vec2, Vec3};
use throng_terrain::Walker;

use crate::defs::archetype::Archetype;
use crate::defs::machine::State;
use crate::defs::modifier::Stat;
use crate::defs::route::Route;
use crate::defs::rules::Rules;
use crate::defs::script::Effect;
use crate::defs::spawner::{Placement, Spawner};
use crate::defs::task::{Movement, Pace, Task};
use crate::defs::variable::Value;
use crate::nav::Nav;
use crate::output::{Event, GameEvent, Output, Placing};
use crate::rng::{Rng, RngStream};
use crate::state::combat::CombatState;
use crate::state::extras::NpcExtras;
use crate::state::group::Group;
use crate::state::ids::EntityRef;
use crate::state::layer::Decision;
use crate::state::npc::Npc;
use crate::store::avoidance::Avoidance;
use crate::store::ghosts::{Ghosts, OtherNpcs};
use crate::store::players::Players;
use crate::store::population::{GroupMut, Population};
use crate::store::slot_set::Slot;

/// The parts of a region that no think changes.
pub struct Env {
    pub rules: Arc<Rules>,
    pub now: Tick,
    pub shape: RegionShape,
    /// The region with its margin.
    pub territory: Rect,
    pub nav: Nav,
    pub ghosts: Ghosts,
    pub others: OtherNpcs,
    pub avoidance: Avoidance,
    /// One value for each of [`Rules::facts`].
    pub world_values: Vec<Value>,
    /// No NPC may die, because the region can store no more deaths.
    pub deaths_blocked: bool,
    pub longest_sight_m: f32,
    /// [`Rules::top_speed`].
    pub top_speed: Speed,
    /// Half the longest side of any archetype's box.
    pub widest_box_m: f32,
    pub widest_radius_m: f32,
}

impl Env {
    pub fn new(rules: Arc<Rules>, shape: RegionShape, margin_m: f32) -> Env {
        let largest = |size: fn(&Archetype) -> f32| rules.archetypes.iter().map(size).fold(0.0, f32::max);
        Env {
            now: Tick(0),
            shape,
            territory: shape.rect.padded(margin_m),
            nav: Nav::new(rules.maps[usize::from(shape.map)].terrain.clone(), shape.map),
            ghosts: Ghosts::default(),
            others: OtherNpcs::default(),
            avoidance: Avoidance::new(&rules),
            world_values: rules.facts.iter().map(|fact| fact.initial).collect(),
            deaths_blocked: false,
            top_speed: rules.top_speed(),
            longest_sight_m: largest(|archetype| archetype.max_sight_m),
            widest_radius_m: largest(|archetype| archetype.radius_m),
            widest_box_m: largest(|archetype| archetype.box_m.max_element() / 2.0),
            rules,
        }
    }

    /// Whether any segment of a group reaches outside the territory.
    pub fn reaches_outside(&self, (group, members): (&Group, &[Npc])) -> bool {
        let visible = members.iter().filter(|npc| !npc.hidden).map(|npc| &npc.motion);
        visible.chain([group.anchor(members)]).any(|motion| !self.is_within_territory(motion))
    }

    #[inline]
    fn is_within_territory(&self, motion: &Segment) -> bool {
        self.territory.contains(motion.from().truncate()) & self.territory.contains(motion.to().truncate())
    }
}

/// The position and health of a possible target, which is a player or an NPC.
#[derive(Clone, Copy)]
pub struct TargetInfo {
    pub entity: EntityRef,
    /// The feet.
    pub position: Vec3,
    pub radius_m: f32,
    /// From 0 to 1.
    pub health: f32,
    pub stealth: f32,
    /// An index into [`Rules::factions`].
    pub faction: u8,
}

#[derive(Clone, Copy)]
pub struct CurrentTarget {
    /// Its position is the last known position, unless the target is in sight.
    pub info: TargetInfo,
    pub in_sight: bool,
    /// The value of `target.in_range`.
    pub in_range: bool,
}

/// One NPC at one tick. It has accessors and no logic: the stages are free functions.
pub struct ThinkCtx<'a> {
    pub env: &'a Env,
    pub group: GroupMut<'a>,
    pub out: &'a mut Output,
    pub rules: &'a Rules,
    pub now: Tick,
    /// The NPC's index among its group's members.
    pub member: usize,
    pub archetype: &'a Archetype,
    pub position: Vec2,
    /// The NPC's target, if it has one that is known to the region.
    pub target: Option<CurrentTarget>,
    /// `None` outside a think.
    pub players: Option<&'a Players>,
    /// The task that controls movement.
    pub task: Option<&'a Task>,
    pub pace: Pace,
    /// Another member has been changed, and may belong in other slot sets.
    wrote_others: bool,
    /// Effects to apply when the current stage is over, each with its member and that member's life. Applying an effect
    /// in the middle of an action could summon an NPC, whose own actions would then run inside the first.
    pub queued_effects: Vec<(usize, u32, &'a [Effect])>,
}

impl<'a> ThinkCtx<'a> {
    #[inline]
    pub fn new(env: &'a Env, group: GroupMut<'a>, out: &'a mut Output, member: usize) -> ThinkCtx<'a> {
        let (rules, now) = (&*env.rules, env.now);
        let mut ctx = ThinkCtx {
            archetype: group.members[member].archetype(rules),
            env,
            group,
            out,
            rules,
            now,
            member,
            position: Vec2::ZERO,
            target: None,
            players: None,
            task: None,
            pace: Pace::Walk,
            wrote_others: false,
            queued_effects: Vec::new(),
        };
        ctx.switch_to(member);
        ctx
    }

    /// The context of the present NPC at `slot`.
    #[inline]
    pub fn at(
        env: &'a Env,
        population: &'a mut Population,
        out: &'a mut Output,
        slot: usize,
    ) -> ThinkCtx<'a> {
        let group = population.group_mut(population.group_of(slot));
        let member = slot - group.entry.slots().start;
        ThinkCtx::new(env, group, out, member)
    }

    /// Calls `run` with the context of another member of the group.
    pub fn with_member<T>(&mut self, member: usize, run: impl FnOnce(&mut ThinkCtx<'a>) -> T) -> T {
        let before = (self.member, self.target, self.task, self.pace);
        self.group.invalidate_chases();
        self.switch_to(member);
        let result = run(self);
        self.switch_to(before.0);
        (self.target, self.task, self.pace, self.wrote_others) = (before.1, before.2, before.3, true);
        result
    }

    #[inline]
    fn switch_to(&mut self, member: usize) {
        let npc = &self.group.members[member];
        let archetype = npc.archetype(self.rules);
        self.task = npc.moving_task(archetype);
        self.pace = self.task.map_or(Pace::Walk, |task| task.pace);
        (self.member, self.archetype, self.position, self.target) =
            (member, archetype, npc.motion.ground(self.now), None);
    }

    pub fn slot(&self) -> Slot {
        (self.group.entry.slots().start + self.member) as Slot
    }

    /// The slots of the members that may have been changed through this context.
    pub fn changed_slots(&self) -> Range<usize> {
        let own = self.slot() as usize;
        if self.wrote_others { self.group.entry.slots() } else { own..own + 1 }
    }

    pub fn npc(&self) -> &Npc {
        &self.group.members[self.member]
    }

    pub fn npc_mut(&mut self) -> &mut Npc {
        &mut self.group.members[self.member]
    }

    pub fn full_health(&self) -> f32 {
        self.npc().full_health(self.archetype)
    }

    /// See [`Npc::stat`].
    #[inline]
    pub fn stat(&self, stat: Stat, base: f32) -> f32 {
        self.npc().stat(self.rules, stat, base)
    }

    #[inline]
    pub fn sight_m(&self) -> f32 {
        self.npc().sight_m(self.rules, self.archetype)
    }

    /// Edits the NPC's extras, and keeps none if they are then empty.
    pub fn edit_extras<T>(&mut self, edit: impl FnOnce(&mut NpcExtras) -> T) -> T {
        let extras = &mut self.npc_mut().extras;
        let result = edit(extras.get_or_insert_default());
        extras.take_if(|extras| **extras == NpcExtras::default());
        result
    }

    pub fn combat(&self) -> Option<&CombatState> {
        self.npc().combat.as_deref()
    }

    /// The NPC's combat state, which is created if there is none.
    pub fn combat_mut(&mut self) -> &mut CombatState {
        self.npc_mut().combat.get_or_insert_default()
    }

    /// The state that the group's members share.
    pub fn shared(&self) -> &Group {
        &self.group.entry.group
    }

    pub fn shared_mut(&mut self) -> &mut Group {
        &mut self.group.entry.group
    }

    pub fn members(&self) -> &[Npc] {
        self.group.members
    }

    pub fn members_mut(&mut self) -> &mut [Npc] {
        self.group.members
    }

    /// The indexes of the other members.
    pub fn other_members(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.member;
        (0..self.members().len()).filter(move |&member| member != own)
    }

    /// The indexes of the living members that this NPC has summoned.
    pub fn summons(&self) -> impl Iterator<Item = usize> {
        let summoner = |npc: &Npc| npc.extras.as_ref().filter(|_| npc.is_alive())?.summoner.map(usize::from);
        self.other_members().filter(move |&member| summoner(&self.members()[member]) == Some(self.member))
    }

    pub fn leader(&self) -> &Npc {
        &self.members()[usize::from(self.shared().leader)]
    }

    pub fn is_leader(&self) -> bool {
        usize::from(self.shared().leader) == self.member
    }

    /// Whether the NPC exists only when it is summoned.
    pub fn is_in_reserve(&self) -> bool {
        self.members().len() - self.member <= self.shared().reserve.into()
    }

    pub fn spawner(&self) -> Option<&'a Spawner> {
        Some(&self.rules.spawners[self.shared().spawner? as usize])
    }

    #[inline]
    pub fn route(&self) -> Option<&'a Route> {
        match self.spawner()?.placement {
            Placement::Route(route) => Some(&self.rules.routes[route]),
            Placement::Area(_) => None,
        }
    }

    pub fn state(&self) -> &'a State {
        self.archetype.machine.state(self.npc().state)
    }

    /// What the task that controls movement is for.
    pub fn movement(&self) -> Movement {
        self.task.map_or(Movement::Idle, |task| task.action.movement)
    }

    pub fn feet(&self) -> Vec3 {
        self.npc().motion.position(self.now)
    }

    /// Where the NPC's walks start.
    #[inline]
    pub fn place(&self) -> Vec3 {
        if self.env.nav.is_level() { self.npc().footing(self.now) } else { self.position.extend(0.0) }
    }

    #[inline]
    pub fn walker(&self) -> Walker<'a> {
        self.env.nav.walker(self.archetype)
    }

    /// As [`Self::walker`], with paths that lead through the obstacles that the NPC can break.
    #[inline]
    pub fn breaching_walker(&self) -> Walker<'a> {
        self.walker().with_breach(self.archetype.breach_m_per_health())
    }

    /// The place at the end of the NPC's path or segment.
    pub fn destination(&self) -> Vec3 {
        self.env.nav.place_of(self.npc().destination())
    }

    #[inline]
    pub fn leader_place(&self) -> Vec3 {
        self.env.nav.place_of(self.leader().footing(self.now))
    }

    /// Asks the placement pass to see that the NPC has room at its destination.
    pub fn request_placement(&mut self, placing: Placing) {
        // The crowd pass finds room for a solid NPC that walks.
        let is_needed = !self.archetype.is_solid || !placing.walks();
        if self.archetype.keeps_apart && is_needed {
            self.out.placements.push((self.slot(), placing));
        }
    }

    pub fn target_position(&self) -> Option<Vec2> {
        self.target.map(|target| target.info.position.truncate())
    }

    pub fn target_place(&self) -> Option<Vec3> {
        self.target.map(|target| self.env.nav.place_under(target.info.position))
    }

    pub fn rng(&self, stream: RngStream) -> Rng {
        Rng::new(self.rules.seed, self.npc().id, self.now, stream)
    }

    pub fn after(&self, seconds: f32) -> Tick {
        self.now.after(self.rules.rate.ticks(seconds))
    }

    pub fn emit(&mut self, game_event: GameEvent) {
        self.out.events.push(Event::Game { slot: self.slot(), life: self.npc().life, game_event });
    }

    pub fn queue_effects(&mut self, effects: &'a [Effect]) {
        if !effects.is_empty() {
            self.queued_effects.push((self.member, self.npc().life, effects));
        }
    }

    pub fn record(&mut self, layer: usize, decision: Decision) {
        self.out.decision_log.record(&self.group.members[self.member], self.now, layer, decision);
    }

    /// Records that the NPC's replicated state has changed.
    pub fn mark_changed(&mut self) {
        self.out.changed.push(self.slot());
    }

    /// Records that the group must be stored.
    pub fn mark_unsaved(&mut self) {
        self.out.mark_unsaved(self.group.key, self.group.entry);
    }

    pub fn mark_maybe_outside(&mut self) {
        self.out.mark_maybe_outside(self.group.key, self.group.entry);
    }

    /// Ends the walk that other bodies have interrupted, if there is one. The NPC keeps its segment.
    #[inline]
    pub fn drop_detour(&mut self) {
        if self.npc().detour().is_some() {
            self.edit_extras(|extras| (extras.crowd.detour, extras.crowd.push) = (None, None));
            self.mark_changed();
        }
    }

    pub fn set_motion(&mut self, motion: Segment) {
        self.drop_detour();
        let npc = self.npc_mut();
        if motion.is_standing() && npc.held_facing().is_none() {
            npc.facing = Facing::towards(npc.motion.direction());
        }
        npc.motion = motion;
        self.group.wake_times[self.member].invalidate_chase();
        self.mark_changed();
        self.out.top_speed = self.out.top_speed.max(motion.speed());
        if !self.env.is_within_territory(&motion) {
            self.mark_maybe_outside();
        }
    }

    /// Sets the tick of the NPC's next think.
    pub fn set_wake(&mut self, at: Tick) {
        self.group.wake(self.member, at);
    }

    /// Makes the NPC think no later than `at`.
    pub fn wake_by(&mut self, at: Tick) {
        self.set_wake(self.npc().wake_at.min(at));
    }

    /// Makes every other living member think by the next tick.
    pub fn wake_group(&mut self) {
        let next = self.now.after(1);
        self.group.invalidate_chases();
        for member in self.other_members() {
            let npc = &self.members()[member];
            if npc.is_alive() && npc.wake_at > next {
                self.group.wake(member, next);
            }
        }
    }
}
