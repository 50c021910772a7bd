//! The predicates that a brain can test, how they combine into guards, and how they are evaluated for an NPC.

use throng_spatial::Vec2;

use crate::actions::{Anchor, action_is_finished};
use crate::brain::machine::StateIndex;
use crate::brain::variables::Value;
use crate::state::combat::CombatState;
use crate::state::ids::{EntityRef, NameHash};
use crate::state::npc::Npc;
use crate::think::aiming::is_in_range;
use crate::think::casting::{can_use, is_ready};
use crate::think::context::ThinkCtx;
use crate::think::engagement::is_leashed;
use crate::think::home_position;

/// A set of a layer's [`Predicate`]s: bit `n` stands for predicate `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PredicateBits(pub u64);

impl PredicateBits {
    /// The most predicates that one layer can have.
    pub const CAPACITY: usize = u64::BITS as usize;

    pub(crate) fn has(self, bit: usize) -> bool {
        self.0 >> bit & 1 == 1
    }

    #[inline]
    pub(crate) fn indexes(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let index = (left != 0).then(|| left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            index
        })
    }
}

/// A conjunction of predicates: bits that must be set, and bits that must be clear. An "or" compiles to several masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PredicateMask {
    pub required: PredicateBits,
    pub forbidden: PredicateBits,
}

impl PredicateMask {
    #[inline]
    pub fn holds(self, bits: PredicateBits) -> bool {
        self.unmet(bits).0 == 0
    }

    #[inline]
    pub(crate) fn unmet(self, bits: PredicateBits) -> PredicateBits {
        PredicateBits(self.required.0 & !bits.0 | self.forbidden.0 & bits.0)
    }

    pub fn used_bits(self) -> PredicateBits {
        PredicateBits(self.required.0 | self.forbidden.0)
    }
}

/// A compiled condition expression. It guards a transition, a branch of a tree, a goal or a step of a plan.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The guard holds when any of these masks does.
    pub alternatives: Vec<PredicateMask>,
    /// The expression as its author wrote it.
    pub text: String,
    pub clauses: Vec<Clause>,
}

/// The source text of one predicate in a guard.
#[derive(Clone, Debug)]
pub struct Clause {
    pub bit: u8,
    pub text: String,
    /// The text is true when the predicate is false, as with `!=`.
    pub is_inverse: bool,
}

impl Guard {
    #[inline]
    pub(crate) fn holds(&self, bits: PredicateBits) -> bool {
        self.alternatives.iter().any(|mask| mask.holds(bits))
    }
}

/// A true-or-false test of an NPC. Its result is one bit of [`PredicateBits`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predicate {
    Flag(Flag),
    /// The previous state was the given state.
    Previous(StateIndex),
    Compare(Quantity, Comparison, f32),
    /// A comparison with hysteresis: the threshold is `on` until the comparison holds, and then `off` until it fails.
    Latch {
        quantity: Quantity,
        comparison: Comparison,
        on: f32,
        off: f32,
        counter: u16,
    },
    /// A guard over earlier predicates has held this long without a break.
    Held {
        guard: u16,
        ticks: u32,
        counter: u16,
    },
    /// A random chance, drawn once for each visit to a state.
    ChancePerVisit {
        share: f32,
        salt: u8,
    },
    /// A random chance, drawn once for each second, however often the NPC thinks.
    ChancePerSecond {
        share: f32,
        salt: u8,
        hz: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The NPC has a target: an enemy that it saw, or one that alerted it.
    Target,
    /// The target is within sight range, with no wall between.
    TargetVisible,
    /// The NPC has a target, and has not found the target to be unreachable.
    TargetReachable,
    /// The target is in sight, and within the range of the main ability.
    TargetInRange,
    /// The NPC leads its group.
    Leader,
    /// The NPC's group was hit, or rallied, a short while ago.
    Alerted,
    /// The NPC has become alerted since its last think.
    NewlyAlerted,
    /// The NPC is evading, or is beyond its leash with no recent hit to renew the leash.
    Leashed,
    /// The state's time is up, or its action is finished.
    Done,
    /// The state's action or tree has ended in failure.
    Failed,
    /// The target is the player that this variable holds.
    TargetIs(u8),
    InCombat,
    Casting,
    Rooted,
    Silenced,
    Slowed,
    /// The NPC is executing an order.
    Ordered,
    /// The current phase has this index in [`crate::Script::phases`].
    Phase(u8),
    /// The ability's cooldown is over.
    Ready(NameHash),
    /// The NPC could start the ability now, or is using it.
    CanUse(NameHash),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// A fraction of full health, from 0 to 1.
    Health,
    /// The heaviest single hit since the last think, as a fraction of full health.
    Hit,
    /// Metres. Infinite with no target.
    TargetDistance,
    /// From 0 to 1, and 0 with no target.
    TargetHealth,
    /// The number of living summoned NPCs in the group.
    Summons,
    /// Metres.
    HomeDistance,
    /// Ticks since the NPC entered its current state.
    StateTime,
    /// Metres. Infinite if the anchor's position is unknown.
    Distance(Anchor),
    /// The number of living group members.
    GroupAlive,
    /// The group's health as a fraction of its full health, dead members included.
    GroupHealth,
    Variable(u8),
    /// An index into [`crate::Rules::facts`].
    World(u8),
}

impl Quantity {
    /// Whether the quantity can change without anything waking the NPC.
    pub(crate) fn needs_polling(self) -> bool {
        use Quantity::*;
        matches!(self, HomeDistance | StateTime | Distance(_) | GroupAlive | GroupHealth | Summons)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    AtLeast,
    Greater,
    Equal,
}

impl Comparison {
    #[inline]
    pub fn holds(self, left: f32, right: f32) -> bool {
        match self {
            Comparison::Less => left < right,
            Comparison::AtMost => left <= right,
            Comparison::AtLeast => left >= right,
            Comparison::Greater => left > right,
            Comparison::Equal => left == right,
        }
    }
}

impl Predicate {
    /// Whether the result can change without anything waking the NPC, which then has to poll it.
    pub(crate) fn needs_polling(self) -> bool {
        matches!(self, Predicate::Flag(Flag::Leashed | Flag::Ready(_) | Flag::CanUse(_)))
            || self.quantity().is_some_and(Quantity::needs_polling)
    }

    /// The predicate's result for every NPC with no [`crate::CombatState`], if that is fixed.
    pub(crate) fn out_of_combat(self) -> Option<bool> {
        use Flag::*;
        match self {
            Predicate::Flag(
                Target | TargetVisible | TargetReachable | TargetInRange | Alerted | NewlyAlerted,
            )
            | Predicate::Flag(InCombat | Casting | Rooted | Silenced | Slowed) => Some(false),
            Predicate::Compare(Quantity::Hit, comparison, value) => Some(comparison.holds(0.0, value)),
            _ => None,
        }
    }

    /// The predicate's result, if fixed, while an NPC chases a target that is in sight, out of range and within the
    /// leash.
    #[inline]
    pub(crate) fn value_during_chase(self) -> Option<bool> {
        match self {
            Predicate::Flag(Flag::TargetVisible) => Some(true),
            Predicate::Flag(Flag::TargetInRange | Flag::Leashed) => Some(false),
            _ => None,
        }
    }

    /// Whether a cached chase leaves the result unchanged until a deadline, or until something wakes the NPC.
    pub(crate) fn is_stable_during_chase(self) -> bool {
        use Quantity::{Health, Hit, World};
        match self {
            Predicate::Flag(flag) => !matches!(flag, Flag::Ready(_) | Flag::CanUse(_)),
            Predicate::Previous(_) | Predicate::Compare(Health | Hit | World(_), ..) => true,
            _ => false,
        }
    }

    pub(crate) fn quantity(self) -> Option<Quantity> {
        match self {
            Predicate::Compare(quantity, ..) | Predicate::Latch { quantity, .. } => Some(quantity),
            _ => None,
        }
    }
}

#[inline]
pub fn evaluate_predicate(ctx: &ThinkCtx, predicate: Predicate) -> bool {
    match predicate {
        Predicate::Flag(flag) => evaluate_flag(ctx, flag),
        Predicate::Previous(state) => ctx.npc().previous_state == state,
        Predicate::Compare(quantity, comparison, value) => comparison.holds(measure(ctx, quantity), value),
        // An archetype with any other predicate has a `BrainState`, whose layers evaluate that predicate.
        _ => false,
    }
}

#[inline]
pub fn evaluate_flag(ctx: &ThinkCtx, flag: Flag) -> bool {
    let npc = ctx.npc();
    let combat_holds = |holds: fn(&CombatState) -> bool| ctx.combat().is_some_and(holds);
    match flag {
        Flag::Target => npc.target().is_some(),
        Flag::TargetVisible => {
            ctx.target.is_some_and(|target| target.in_sight)
                && measure(ctx, Quantity::TargetDistance) <= ctx.archetype.sight_m
        }
        Flag::TargetReachable => {
            combat_holds(|combat| combat.target.is_some() && combat.unreachable_deadline.is_none())
        }
        Flag::TargetInRange => {
            ctx.target.zip(ctx.archetype.main_ability()).is_some_and(|(target, ability)| {
                target.in_sight && is_in_range(ctx, ability, target.info.position)
            })
        }
        Flag::Leader => ctx.is_leader(),
        Flag::Alerted => ctx.combat().is_some_and(|combat| ctx.now < combat.alerted_until),
        Flag::NewlyAlerted => combat_holds(|combat| combat.newly_alerted),
        Flag::Leashed => is_leashed(ctx),
        Flag::Done => ctx.now >= npc.done_at || action_is_finished(ctx, ctx.action),
        Flag::Failed => false,
        Flag::TargetIs(variable) => {
            npc.target().is_some()
                && npc.target() == read_variable(ctx, variable).entity().map(EntityRef::Player)
        }
        Flag::InCombat => npc.is_engaged(),
        Flag::Casting => combat_holds(|combat| combat.cast.is_some()),
        Flag::Rooted => combat_holds(|combat| combat.status.rooted.is_some()),
        Flag::Silenced => combat_holds(|combat| combat.status.silenced.is_some()),
        Flag::Slowed => combat_holds(|combat| combat.status.slowed.is_some()),
        Flag::Ordered => npc.order_kind().is_some(),
        Flag::Phase(phase) => {
            ctx.archetype.script.phase(ctx.combat().and_then(|combat| combat.phase)) == usize::from(phase)
        }
        Flag::Ready(name_hash) => {
            ctx.archetype.ability(name_hash).is_some_and(|ability| is_ready(ctx, ability))
        }
        Flag::CanUse(name_hash) => can_use(ctx, name_hash),
    }
}

#[inline]
pub fn measure(ctx: &ThinkCtx, quantity: Quantity) -> f32 {
    let npc = ctx.npc();
    match quantity {
        Quantity::Health => npc.health / ctx.archetype.health,
        Quantity::Hit => ctx.combat().map_or(0.0, |combat| combat.heaviest_hit) / ctx.archetype.health,
        Quantity::TargetDistance => ctx
            .target_position()
            .map_or(f32::INFINITY, |target_position| target_position.distance(ctx.position)),
        Quantity::TargetHealth => ctx.target.map_or(0.0, |target| target.info.health),
        Quantity::Summons => members_and_reserve(ctx).1.iter().filter(|npc| npc.is_alive()).count() as f32,
        Quantity::HomeDistance => home_position(ctx).distance(ctx.position),
        Quantity::StateTime => ctx.now.since(npc.entered_at) as f32,
        Quantity::Distance(anchor) => distance_to(ctx, anchor),
        Quantity::GroupAlive => group_sum(ctx, |npc| f32::from(npc.is_alive())),
        Quantity::GroupHealth => {
            group_sum(ctx, |npc| npc.health) / group_sum(ctx, |npc| npc.archetype(ctx.rules).health)
        }
        Quantity::Variable(index) => read_variable(ctx, index).number(),
        Quantity::World(index) => ctx.env.world_values[usize::from(index)].number(),
    }
}

fn group_sum(ctx: &ThinkCtx, amount: impl Fn(&Npc) -> f32) -> f32 {
    members_and_reserve(ctx).0.iter().map(amount).sum()
}

/// The group's regular members, and its reserve.
fn members_and_reserve<'c>(ctx: &'c ThinkCtx) -> (&'c [Npc], &'c [Npc]) {
    ctx.members().split_at(ctx.members().len() - usize::from(ctx.shared().reserve))
}

fn distance_to(ctx: &ThinkCtx, anchor: Anchor) -> f32 {
    anchor_position(ctx, anchor).map_or(f32::INFINITY, |place| place.distance(ctx.position))
}

pub fn read_variable(ctx: &ThinkCtx, index: u8) -> Value {
    ctx.npc().brain.as_ref().map_or(Value::Flag(false), |brain| brain.values[usize::from(index)])
}

pub fn anchor_position(ctx: &ThinkCtx, anchor: Anchor) -> Option<Vec2> {
    match anchor {
        Anchor::Itself => Some(ctx.position),
        Anchor::Target => ctx.target_position(),
        Anchor::Home => Some(home_position(ctx)),
        Anchor::Leader => Some(ctx.leader().motion.ground(ctx.now)),
        Anchor::Entity(variable) => {
            let player = ctx.players?.get(read_variable(ctx, variable).entity()?)?;
            (player.space == ctx.env.shape.space).then_some(player.position)
        }
    }
}
