//! What a think may touch: the region read-only, its own group, and the output.

use std::sync::Arc;

use throng_spatial::{Rect, RegionShape, Segment, Tick, Vec2};

use crate::defs::archetype::Archetype;
use crate::defs::machine::State;
use crate::defs::rules::Rules;
use crate::defs::spawner::{Placement, Route, Spawner};
use crate::defs::task::{Movement, Pace, Task};
use crate::defs::variable::Value;
use crate::nav::Nav;
use crate::output::{Event, GameEvent, Output};
use crate::passes::avoidance::Avoidance;
use crate::rng::{Rng, RngStream};
use crate::state::combat::CombatState;
use crate::state::group::Group;
use crate::state::layer::Decision;
use crate::state::npc::Npc;
use crate::store::ghosts::Ghosts;
use crate::store::players::Players;
use crate::store::population::{GroupKey, Population, Slot};
use crate::think::perception::CurrentTarget;

/// The parts of a region that no think changes.
pub struct Env {
    pub rules: Arc<Rules>,
    pub now: Tick,
    pub shape: RegionShape,
    /// The region with its margin.
    pub territory: Rect,
    pub nav: Nav,
    pub ghosts: Ghosts,
    pub avoidance: Avoidance,
    /// One value for each of [`Rules::facts`].
    pub world_values: Vec<Value>,
    /// No NPC may die, because the region can store no more deaths.
    pub deaths_blocked: bool,
    pub longest_sight_m: f32,
    /// Half the longest side of any archetype's box.
    pub widest_box_m: f32,
}

impl Env {
    pub fn new(rules: Arc<Rules>, shape: RegionShape, margin_m: f32) -> Env {
        let largest = |size: fn(&Archetype) -> f32| rules.archetypes.iter().map(size).fold(0.0, f32::max);
        Env {
            now: Tick(0),
            shape,
            territory: shape.rect.padded(margin_m),
            nav: Nav::new(rules.maps[usize::from(shape.map)].terrain.clone()),
            ghosts: Ghosts::default(),
            avoidance: Avoidance::new(&rules),
            world_values: rules.facts.iter().map(|fact| fact.initial).collect(),
            deaths_blocked: false,
            longest_sight_m: largest(|archetype| archetype.sight_m),
            widest_box_m: largest(|archetype| archetype.box_m.max_element() / 2.0),
            rules,
        }
    }

    #[inline]
    pub fn is_within_territory(&self, motion: &Segment) -> bool {
        self.territory.contains(motion.from().truncate()) & self.territory.contains(motion.to().truncate())
    }
}

/// One group, for writing. `population` is the exit for reading other groups, and for calling for help.
pub struct GroupMut<'a> {
    pub key: GroupKey,
    pub first: usize,
    pub population: &'a mut Population,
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
}

/// Calls `run` with the context of a present NPC, and then updates the NPC's slot sets.
#[inline]
pub fn with_npc<T>(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    slot: usize,
    run: impl FnOnce(&mut ThinkCtx) -> T,
) -> T {
    population.invalidate_group_chases(population.group_of(slot));
    let result = run(&mut ThinkCtx::new(env, population, out, slot));
    population.update_slot_sets(&env.rules, slot);
    result
}

impl<'a> ThinkCtx<'a> {
    #[inline]
    pub fn new(
        env: &'a Env,
        population: &'a mut Population,
        out: &'a mut Output,
        slot: usize,
    ) -> ThinkCtx<'a> {
        let (npc, key, rules, now) =
            (&population.npcs[slot], population.group_of(slot), &*env.rules, env.now);
        let (archetype, position) = (npc.archetype(rules), npc.motion.ground(now));
        let task = archetype.machine.state(npc.state).task.map(|task| archetype.machine.task(task));
        let pace = task.map_or(Pace::Walk, |task| task.pace);
        let first = population.entry(key).slots().start;
        let (group, member) = (GroupMut { key, first, population }, slot - first);
        ThinkCtx {
            env,
            group,
            out,
            rules,
            now,
            member,
            archetype,
            position,
            target: None,
            players: None,
            task,
            pace,
        }
    }

    /// Calls `run` with the context of a member of the same group.
    pub fn with_member<T>(&mut self, member: usize, run: impl FnOnce(&mut ThinkCtx) -> T) -> T {
        with_npc(self.env, self.group.population, self.out, self.group.first + member, run)
    }

    pub fn slot(&self) -> Slot {
        (self.group.first + self.member) as Slot
    }

    pub fn npc(&self) -> &Npc {
        &self.group.population.npcs[self.slot() as usize]
    }

    pub fn npc_mut(&mut self) -> &mut Npc {
        let slot = self.slot() as usize;
        self.group.population.invalidate_chase(slot);
        &mut self.group.population.npcs[slot]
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
        &self.group.population.entry(self.group.key).group
    }

    pub fn shared_mut(&mut self) -> &mut Group {
        &mut self.group.population.entry_mut(self.group.key).group
    }

    pub fn members(&self) -> &[Npc] {
        self.group.population.group(self.group.key).1
    }

    pub fn members_mut(&mut self) -> &mut [Npc] {
        let slots = self.group.population.entry(self.group.key).slots();
        &mut self.group.population.npcs[slots]
    }

    /// The indexes of the other members.
    pub fn other_members(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.member;
        (0..self.members().len()).filter(move |&member| member != own)
    }

    pub fn leader(&self) -> &Npc {
        &self.members()[usize::from(self.shared().leader)]
    }

    pub fn is_leader(&self) -> bool {
        usize::from(self.shared().leader) == self.member
    }

    pub fn spawner(&self) -> Option<&'a Spawner> {
        Some(&self.rules.spawners[self.shared().spawner? as usize])
    }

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

    pub fn target_position(&self) -> Option<Vec2> {
        self.target.map(|target| target.info.position.truncate())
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

    pub fn record(&mut self, layer: usize, decision: Decision) {
        let slot = self.slot() as usize;
        self.out.decision_log.record(&self.group.population.npcs[slot], self.now, layer, decision);
    }

    /// Records that the NPC's replicated state has changed.
    pub fn mark_changed(&mut self) {
        self.out.changed.push(self.slot());
    }

    /// Records that the group must be stored.
    pub fn mark_unsaved(&mut self) {
        self.out.mark_unsaved(self.group.key, self.group.population.entry_mut(self.group.key));
    }

    pub fn mark_maybe_outside(&mut self) {
        self.out.mark_maybe_outside(self.group.key, self.group.population.entry_mut(self.group.key));
    }

    pub fn set_motion(&mut self, motion: Segment) {
        self.npc_mut().motion = motion;
        self.mark_changed();
        self.group.population.index.record_speed(motion.speed());
        if !self.env.is_within_territory(&motion) {
            self.mark_maybe_outside();
        }
    }

    /// Sets the tick of the NPC's next think.
    pub fn set_wake(&mut self, at: Tick) {
        self.group.population.wake(self.slot() as usize, at);
    }

    /// Makes the NPC think no later than `at`.
    pub fn wake_by(&mut self, at: Tick) {
        self.set_wake(self.npc().wake_at.min(at));
    }

    /// Makes every other living member think by the next tick.
    pub fn wake_group(&mut self) {
        let next = self.now.after(1);
        self.invalidate_chases();
        for member in self.other_members() {
            let npc = &self.members()[member];
            if npc.is_alive() && npc.wake_at > next {
                self.group.population.wake(self.group.first + member, next);
            }
        }
    }

    /// Call this after any change that a member's cached chase could depend on.
    pub fn invalidate_chases(&mut self) {
        self.group.population.invalidate_group_chases(self.group.key);
    }
}
