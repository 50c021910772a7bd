//! Abilities, and how each chooses its victim.

use std::sync::Arc;

use crate::defs::control::CrowdControl;
use crate::defs::name_hash::NameHash;
use crate::defs::script::Effect;
use crate::rng::TickRange;

#[derive(Clone, Debug)]
pub struct Ability {
    pub name: Arc<str>,
    pub name_hash: NameHash,
    /// This is the archetype's `attack`, which silence and phases do not affect.
    pub is_plain: bool,
    /// `attack`, `strike` and `chase` use the ability whenever they can. Otherwise it is used only by name.
    pub automatic: bool,
    /// An index into the world's action names. With `None`, clients are shown the state's or the task's animation.
    pub animation: Option<u16>,
    pub selector: TargetSelector,
    pub min_range_m: f32,
    pub range_m: f32,
    /// The ability also hits every opponent within this distance of its victim.
    pub radius_m: f32,
    pub windup_ticks: u32,
    /// Counts from when the ability lands or is interrupted. The plain attack's counts from when it starts.
    pub cooldown: TickRange,
    /// How long after combat begins the ability is first ready.
    pub first_ticks: u32,
    /// The ability is used only while the caster is below this fraction of full health.
    pub below: f32,
    pub interruptible: bool,
    /// Damage to a player is passed to the game server, which decides its effect.
    pub damage: f32,
    /// The fraction of full health that the healed group member regains.
    pub heal: f32,
    /// Applied to each NPC that the ability hits.
    pub controls: Vec<CrowdControl>,
    /// The archetype of the projectile that carries the damage and crowd control to the victim.
    pub projectile: Option<u16>,
    /// Applied to the caster when the ability lands.
    pub effects: Vec<Effect>,
}

impl Ability {
    /// The most abilities in one archetype.
    pub const LIMIT: usize = u32::BITS as usize;
}

/// How an ability chooses its victim. All but the last two choose among the opponents in range and in sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetSelector {
    Target,
    /// The opponent with the most threat, other than the target.
    Second,
    Nearest,
    Farthest,
    Weakest,
    Random,
    Itself,
    /// The group member with the lowest fraction of its health.
    Ally,
}

impl TargetSelector {
    pub fn is_hostile(self) -> bool {
        !matches!(self, TargetSelector::Itself | TargetSelector::Ally)
    }
}
