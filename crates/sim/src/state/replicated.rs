//! The part of an NPC's state that clients are sent.

use throng_spatial::{ActiveModifier, Facing, ReplicatedCombat, Target, Telegraph, Tick};

use crate::defs::ability::Dash;
use crate::defs::archetype::{Archetype, Breach};
use crate::defs::rules::Rules;
use crate::defs::task::Movement;
use crate::defs::variable::{Value, Variable};
use crate::state::combat::CombatState;
use crate::state::extras::OrderKind;
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;

/// The part of an NPC's state that clients are sent.
pub type ReplicatedState = throng_spatial::ReplicatedState<PublicBlackboard>;

/// The part of an NPC's brain state that clients are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PublicBlackboard {
    /// Incremented whenever the NPC makes a different plan. 0 if it has never planned.
    pub plan_generation: u32,
    /// The values of [`Archetype::public_facts`], then `None`s.
    pub facts: [Option<Value>; Variable::MAX_PUBLIC],
}

impl Npc {
    #[inline(always)]
    pub fn replicated_state(&self, rules: &Rules) -> ReplicatedState {
        let (archetype, brain) = (self.archetype(rules), self.brain.as_deref());
        let task_animation = brain.and_then(|brain| brain.task_animation(archetype));
        let own = task_animation.unwrap_or((archetype.machine.state(self.state).animation, self.entered_at));
        let own = if self.walks_while_idle(archetype) { (archetype.walking_animation, own.1) } else { own };
        let own = if self.is_halted_on_march() { (archetype.idle_animation, own.1) } else { own };
        let own = self.waypoint_animation(rules, archetype).unwrap_or(own);
        let own = self.combat.as_ref().map_or(own, |combat| override_animation(combat, archetype, own));
        let own = if self.is_shown_waiting() { (archetype.idle_animation, own.1) } else { own };
        let (animation, animation_since) = self.link_animation(rules).unwrap_or(own);
        ReplicatedState {
            life: self.life,
            archetype: self.archetype,
            animation,
            animation_since,
            health: self.health / self.full_health(archetype),
            motion: self.motion,
            hidden: self.hidden,
            facing: self.held_facing(),
            blackboard: match brain {
                Some(brain) => PublicBlackboard {
                    plan_generation: brain.plan_generation,
                    facts: brain.public_values(archetype),
                },
                None => PublicBlackboard { plan_generation: 0, facts: [None; _] },
            },
        }
    }

    /// Allocates only for an NPC that has a telegraph or a public modifier.
    #[inline(always)]
    pub fn replicated_combat(&self, rules: &Rules) -> ReplicatedCombat {
        let target = self.shown_target().map(|target| match target {
            EntityRef::Player(player) => Target::Player(player),
            EntityRef::Npc(npc, life) => Target::Npc(npc, life),
        });
        let has_shapes = self.combat.as_ref().is_some_and(|it| it.aim.is_some() || !it.lingering.is_empty());
        let has_modifiers = !self.modifier_stacks().is_empty();
        ReplicatedCombat {
            target,
            telegraphs: if has_shapes { self.telegraphs(rules).collect() } else { Vec::new() },
            modifiers: if has_modifiers { self.public_modifiers(rules).collect() } else { Vec::new() },
        }
    }

    /// Whether other bodies have held the NPC up for so long that it would be seen to walk on the spot.
    #[inline]
    fn is_shown_waiting(&self) -> bool {
        let is_using_ability = |combat: &CombatState| {
            combat.in_range || combat.animation.is_some_and(|animation| animation.until.is_some())
        };
        self.detour().is_some_and(|detour| detour.is_idle)
            && !self.combat.as_deref().is_some_and(is_using_ability)
    }

    /// Whether an order or a step aside moves the NPC while its brain means to stand idle.
    fn walks_while_idle(&self, archetype: &Archetype) -> bool {
        (self.order_kind().is_some_and(|order_kind| order_kind != OrderKind::Stay)
            || archetype.keeps_apart && self.is_stepping_aside() && self.moving_task(archetype).is_some())
            && self.walk_ends_at() > self.motion.start()
            && archetype.machine.state(self.state).allows_combat
            && self
                .moving_task(archetype)
                .is_none_or(|task| matches!(task.action.movement, Movement::Idle | Movement::Turn))
    }

    /// Whether a march keeps the NPC standing, whatever walk its brain has chosen.
    #[inline]
    fn is_halted_on_march(&self) -> bool {
        self.march().is_some_and(|march| {
            march.is_waiting || march.player.is_some() || self.breached_obstacle().is_some()
        }) && self.motion.is_standing()
            && !self.is_engaged()
    }

    /// The facing, unless it follows from the NPC's segment.
    #[inline]
    pub fn held_facing(&self) -> Option<Facing> {
        let is_thrown = || self.combat.as_ref().is_some_and(|combat| combat.status.knocked_back.is_some());
        (self.motion.is_standing() || is_thrown()).then_some(self.facing)
    }

    /// The entity that the NPC is fighting.
    #[inline]
    pub fn shown_target(&self) -> Option<EntityRef> {
        self.combat.as_ref().filter(|combat| combat.engaged)?.target
    }

    /// The shapes that linger, and then the shape that is winding up. At most [`Telegraph::LIMIT`].
    pub fn telegraphs<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = Telegraph> {
        let archetype = self.archetype(rules);
        let telegraph = move |name_hash, area, [starts_at, lands_at, ends_at]: [Tick; 3]| {
            let ability = archetype.ability(name_hash)?;
            let action = ability.animation.unwrap_or(archetype.attack_animation);
            Some(Telegraph {
                area,
                action,
                starts_at,
                lands_at,
                ends_at,
                is_helpful: ability.has_helpful_shape(),
            })
        };
        let lingering = self.combat.iter().flat_map(|combat| &combat.lingering).filter_map(move |shape| {
            telegraph(shape.ability, shape.area, [shape.starts_at, shape.landed_at, shape.ends_at])
        });
        lingering.chain(self.combat.iter().filter_map(move |combat| {
            let (cast, aim) = (combat.cast?, combat.aim.as_deref()?);
            let shaped = archetype.ability(cast.ability)?.shaped?;
            let lands_at = match (shaped.dash, &aim.dash) {
                (Some(Dash::Charge(_)), Some(dash)) => dash.starts_at,
                _ => cast.lands_at,
            };
            let ends_at = cast.lands_at.after(shaped.linger.map_or(0, |linger| linger.ticks));
            telegraph(cast.ability, aim.area, [aim.starts_at, lands_at, ends_at])
        }))
    }

    pub fn public_modifiers<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = ActiveModifier> {
        self.modifiers(rules).filter(|active| rules.modifiers[usize::from(active.modifier)].public)
    }

    /// The animation of the link that the NPC is crossing, and when the crossing began.
    #[inline]
    fn link_animation(&self, rules: &Rules) -> Option<(u16, Tick)> {
        Some((self.extras.as_ref()?.crossing?.motion(rules)?.animation, self.motion.start()))
    }

    /// The animation of the waypoint that the NPC is pausing at, and when the pause began.
    #[inline]
    fn waypoint_animation(&self, rules: &Rules, archetype: &Archetype) -> Option<(u16, Tick)> {
        let progress = self.extras.as_ref()?.route_progress.filter(|progress| progress.is_pausing)?;
        let action = rules.routes[progress.route as usize].action_at(progress.waypoint);
        Some((
            action.and_then(|action| action.animation).unwrap_or(archetype.idle_animation),
            progress.arrived_at?,
        ))
    }
}

/// The animation and its start, after stuns, evades and abilities have overridden the brain's animation.
fn override_animation(
    combat: &CombatState,
    archetype: &Archetype,
    (animation, since): (u16, Tick),
) -> (u16, Tick) {
    match combat.animation {
        _ if combat.status.is_incapacitated() => (archetype.stunned_animation, since),
        _ if combat.evading.is_some() || combat.returning => (archetype.returning_animation, since),
        Some(hit) if hit.ability == Breach::NAME && hit.until.is_some() => {
            (archetype.attack_animation, hit.since)
        }
        Some(ability_animation) => {
            match archetype.ability(ability_animation.ability).and_then(|ability| ability.animation) {
                Some(ability) if ability_animation.until.is_some() => (ability, ability_animation.since),
                _ => (animation, since.max(ability_animation.since)),
            }
        }
        None => (animation, since),
    }
}
