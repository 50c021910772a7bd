//! The condition table: every flag and quantity of an NPC that a brain can test.
//!
//! To add a condition, add a row. The world compiler, the schema and the reference all read this table.

use crate::defs::anchor::Anchor;
use crate::defs::modifier::Modifier;
use crate::defs::name_hash::NameHash;
use crate::defs::predicate::{ConditionTraits, InChase, Operand};
use crate::defs::variable::{Value, ValueSource};
use crate::state::ids::EntityRef;
use crate::state::npc::Npc;
use crate::think::anchors::{anchor_position, find_area};
use crate::think::casting::{can_use, is_ready};
use crate::think::context::ThinkCtx;
use crate::think::engagement::is_leashed;
use crate::think::hearing::heard_noise;
use crate::think::perception::is_in_keeping_range;
use crate::think::reach::{is_target_in_range, target_distance_m};
use crate::think::variables::read_variable;

/// One word of the condition language.
pub struct Condition {
    /// In a name that starts with a dot, the parameter comes before the dot. Any other parameter follows `==`.
    pub name: &'static str,
    pub parameter: Option<Parameter>,
    /// `None` for a flag.
    pub unit: Option<ConditionUnit>,
    /// When a flag is true, or what a quantity measures, for the reference.
    pub meaning: &'static str,
    pub traits: ConditionTraits,
    /// The second argument is the parameter's index, or the hash of an ability or an area.
    read: fn(&ThinkCtx, u64) -> f32,
}

/// What a clause has to name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    Ability,
    Faction,
    Phase,
    /// A variable that holds a player.
    Player,
    /// A variable that holds a player or a place.
    Position,
    Area,
    Modifier,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConditionUnit {
    /// A fraction, from 0 to 1.
    Percentage,
    /// Metres.
    Distance,
    Count,
}

/// Right for any condition, at the cost of a think on every tenth tick.
const POLLED: ConditionTraits =
    ConditionTraits { needs_polling: true, needs_combat: false, in_chase: InChase::Varies };
/// Whatever changes the value also wakes the NPC.
const WAKES: ConditionTraits = ConditionTraits { needs_polling: false, in_chase: InChase::Stable, ..POLLED };
/// As [`WAKES`], and the value is 0 out of combat.
const IN_COMBAT: ConditionTraits = ConditionTraits { needs_combat: true, ..WAKES };
/// The value follows the target, and an NPC with a target thinks often anyway.
const OF_TARGET: ConditionTraits = ConditionTraits { in_chase: InChase::Varies, ..WAKES };

/// Expands each row to a [`Condition`], whose function may return a `bool` or an `f32`.
macro_rules! conditions {
    ($($name:literal $(($parameter:path))? $(in $unit:ident)?, $traits:expr, $meaning:literal, |$ctx:ident, $argument:pat_param| $value:expr;)*) => {
        &[$(Condition {
            name: $name,
            parameter: conditions!(@option $($parameter)?),
            unit: conditions!(@option $(ConditionUnit::$unit)?),
            meaning: $meaning,
            traits: $traits,
            read: |$ctx, $argument| $value.into(),
        }),*]
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

pub static CONDITIONS: &[Condition] = conditions! {
    "target", IN_COMBAT, "The NPC has a [target](../designer/combat.md#threat): a player or NPC to go after.",
        |ctx, _| ctx.npc().target().is_some();
    "target.visible", ConditionTraits { in_chase: InChase::Always(true), ..IN_COMBAT },
        "The target is within `sight` plus 10%, with no wall between.",
        |ctx, _| ctx.target.is_some_and(|it| it.in_sight && is_in_keeping_range(ctx.sight_m(), ctx.feet(), &it.info));
    "target.in_range", ConditionTraits { in_chase: InChase::Always(false), ..IN_COMBAT },
        "The target is within attack range, with no wall between.",
        |ctx, _| is_target_in_range(ctx);
    "target.reachable", IN_COMBAT, "There is a target, not known to be unreachable.",
        |ctx, _| ctx.combat().is_some_and(|it| it.target.is_some() && it.unreachable_deadline.is_none());
    "target"(Parameter::Player), WAKES, "The target is the player in that variable.",
        |ctx, variable| player_in(ctx, variable).is_some_and(|it| ctx.npc().target() == Some(it));
    "target.faction"(Parameter::Faction), OF_TARGET, "The target is of that faction.",
        |ctx, faction| ctx.target.is_some_and(|it| u64::from(it.info.faction) == faction);
    "self.armed", WAKES, "The NPC has a plain attack, an ability or `touch`.",
        |ctx, _| ctx.archetype.is_armed();
    "self.stunnable", WAKES, "The NPC is not immune to `stun`.",
        |ctx, _| ctx.archetype.immunities.allows_stuns();
    "self.cornered", IN_COMBAT, "The NPC has tried to flee in this fight, and found no way.",
        |ctx, _| ctx.combat().is_some_and(|it| it.cornered);
    "leader", WAKES, "The NPC leads its group.",
        |ctx, _| ctx.is_leader();
    "alerted", IN_COMBAT, "The group was hit or rallied within the `alert` time.",
        |ctx, _| ctx.combat().is_some_and(|it| ctx.now < it.alerted_until);
    "newly_alerted", IN_COMBAT, "`alerted` became true since the last think.",
        |ctx, _| ctx.combat().is_some_and(|it| it.newly_alerted);
    "leashed", ConditionTraits { in_chase: InChase::Always(false), ..POLLED },
        "The NPC is evading, or is past its [leash](../designer/combat.md#ending-a-fight).",
        |ctx, _| is_leashed(ctx);
    "in_combat", IN_COMBAT, "The NPC is fighting.",
        |ctx, _| ctx.npc().is_engaged();
    "casting", IN_COMBAT, "The NPC is winding up an ability.",
        |ctx, _| ctx.combat().is_some_and(|it| it.cast.is_some());
    "rooted", IN_COMBAT, "The NPC is rooted.",
        |ctx, _| ctx.combat().is_some_and(|it| it.status.rooted.is_some());
    "silenced", IN_COMBAT, "The NPC is silenced.",
        |ctx, _| ctx.combat().is_some_and(|it| it.status.silenced.is_some());
    "slowed", WAKES, "The NPC has the built-in modifier `slow`.",
        |ctx, _| ctx.npc().stack_count(ctx.rules, Modifier::SLOW) > 0;
    ".active"(Parameter::Modifier), WAKES, "The NPC has that [modifier](../designer/modifiers.md).",
        |ctx, modifier| ctx.npc().stack_count(ctx.rules, modifier as u16) > 0;
    "noise.heard", IN_COMBAT, "The NPC remembers a [noise](../designer/places.md#noises) that it has yet to deal with.",
        |ctx, _| heard_noise(ctx).is_some();
    ".inside"(Parameter::Area), POLLED, "The NPC is inside that area.",
        |ctx, area| find_area(ctx, NameHash(area)).is_some_and(|it| it.contains(ctx.place()));
    "ordered", WAKES, "The NPC has an order.",
        |ctx, _| ctx.npc().has_order();
    "phase"(Parameter::Phase), WAKES, "The NPC is in that phase.",
        |ctx, phase| ctx.archetype.script.phase(ctx.combat().and_then(|it| it.phase)) == phase as usize;
    ".ready"(Parameter::Ability), POLLED, "That ability has cooled down.",
        |ctx, ability| ctx.archetype.ability(NameHash(ability)).is_some_and(|it| is_ready(ctx, it));
    ".usable"(Parameter::Ability), POLLED, "That ability has cooled down and has a victim, or is being used.",
        |ctx, ability| can_use(ctx, NameHash(ability));

    "health" in Percentage, WAKES, "Of full health.",
        |ctx, _| ctx.npc().health / ctx.full_health();
    "hit" in Percentage, IN_COMBAT, "The heaviest hit since the last think, against full health.",
        |ctx, _| ctx.combat().map_or(0.0, |it| it.heaviest_hit) / ctx.full_health();
    "target.health" in Percentage, OF_TARGET, "Of the target's full health. 0 without a target.",
        |ctx, _| ctx.target.map_or(0.0, |it| it.info.health);
    "target.distance" in Distance, OF_TARGET, "To the target's last known position. Infinite without a target.",
        |ctx, _| target_distance_m(ctx);
    "home.distance" in Distance, POLLED, "From the NPC to its home.",
        |ctx, _| distance_to(ctx, Anchor::Home);
    "leader.distance" in Distance, POLLED, "From the NPC to its group's leader.",
        |ctx, _| distance_to(ctx, Anchor::Leader);
    "noise.distance" in Distance, POLLED, "How far away the remembered noise was when the NPC heard it. Infinite without a noise.",
        |ctx, _| heard_noise(ctx).map_or(f32::INFINITY, |noise| noise.distance_m);
    ".distance"(Parameter::Position) in Distance, POLLED,
        "To the place or the player in that variable. Infinite for `nowhere`, or unless the player is near the region.",
        |ctx, variable| distance_to(ctx, Anchor::Variable(variable as u8));
    ".stacks"(Parameter::Modifier) in Count, WAKES, "The stacks of that modifier that count.",
        |ctx, modifier| ctx.npc().stack_count(ctx.rules, modifier as u16);
    "summons" in Count, POLLED, "The number of living NPCs that this NPC has summoned.",
        |ctx, _| ctx.summons().count() as f32;
    "group.alive" in Count, POLLED, "The number of living group members.",
        |ctx, _| group_sum(ctx, |it| f32::from(it.is_alive()));
    "group.health" in Percentage, POLLED, "Of the group's full health, counting dead members.",
        |ctx, _| group_sum(ctx, |it| it.health) / group_sum(ctx, |it| it.full_health(it.archetype(ctx.rules)));
};

impl Condition {
    /// The operand of the row that has this name and parameter, and the row itself.
    pub fn find(name: &str, has_parameter: bool, argument: u64) -> Option<(Operand, &'static Condition)> {
        let matches = |it: &Condition| it.name == name && it.parameter.is_some() == has_parameter;
        let row = CONDITIONS.iter().position(matches)?;
        Some((
            Operand::Condition { row: row as u8, argument, traits: CONDITIONS[row].traits },
            &CONDITIONS[row],
        ))
    }
}

#[inline]
pub fn measure(ctx: &ThinkCtx, operand: &Operand) -> f32 {
    match *operand {
        Operand::Condition { row, argument, .. } => (CONDITIONS[usize::from(row)].read)(ctx, argument),
        Operand::Variable(index) => read_variable(ctx, index).number(),
        Operand::World(index) => ctx.env.world_values[usize::from(index)].number(),
        Operand::StateTime => ctx.now.since(ctx.npc().entered_at) as f32,
    }
}

/// The value that an assignment or a sensor writes.
pub fn read_source(ctx: &ThinkCtx, source: ValueSource) -> Value {
    match source {
        ValueSource::Constant(value) => value,
        ValueSource::Target => Value::Entity(ctx.npc().target().and_then(EntityRef::player)),
        ValueSource::Position(anchor) => Value::Place(anchor_position(ctx, anchor)),
        ValueSource::Operand(operand, more) => {
            let scale = if operand == Operand::StateTime { ctx.rules.rate.hz() as f32 } else { 1.0 };
            Value::Number((measure(ctx, &operand) / scale + more).clamp(f32::MIN, f32::MAX))
        }
    }
}

fn player_in(ctx: &ThinkCtx, variable: u64) -> Option<EntityRef> {
    read_variable(ctx, variable as u8).entity().map(EntityRef::Player)
}

fn distance_to(ctx: &ThinkCtx, anchor: Anchor) -> f32 {
    anchor_position(ctx, anchor).map_or(f32::INFINITY, |place| place.distance(ctx.place()))
}

/// The members outside the group's reserve.
fn regular_members<'c>(ctx: &'c ThinkCtx) -> &'c [Npc] {
    &ctx.members()[..ctx.members().len() - usize::from(ctx.shared().reserve)]
}

fn group_sum(ctx: &ThinkCtx, amount: impl Fn(&Npc) -> f32) -> f32 {
    regular_members(ctx).iter().map(amount).sum()
}
