//! Abilities, and how each chooses its victim.

use throng_spatial::{Shape, Speed};

use std::sync::Arc;

use crate::defs::control::CrowdControl;
use crate::defs::modifier::ModifierChange;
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
    /// Set if the ability hits whoever is inside a shape when it lands. The ability then has no `radius_m` and no projectile.
    pub shaped: Option<Shaped>,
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
    /// Applied to each NPC that the ability hits, or else to the ally or the caster that it is used on.
    pub modifiers: Vec<ModifierChange>,
    /// The archetype of the projectile that carries the damage and crowd control to the victim.
    pub projectile: Option<u16>,
    /// The fraction of a moving victim's travel that the projectile's aim allows for.
    pub lead: f32,
    /// Applied to the caster when the ability lands.
    pub effects: Vec<Effect>,
}

/// The part of an ability that can be dodged.
#[derive(Clone, Copy, Debug)]
pub struct Shaped {
    /// The length of a cone or a line is not read: it comes from the ability's range.
    pub shape: Shape,
    pub dash: Option<Dash>,
    pub linger: Option<Linger>,
}

/// How the caster moves along its aim, once the wind-up is over. The speed is above 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dash {
    /// The caster runs the length of a line, and hits each enemy as it passes.
    Charge(Speed),
    /// The caster jumps into a circle, over pits, and the ability lands when the caster does.
    Leap(Speed),
}

/// A shape stays after it lands, and hits again and again.
#[derive(Clone, Copy, Debug)]
pub struct Linger {
    pub ticks: u32,
    /// At least 1.
    pub every_ticks: u32,
}

impl Dash {
    pub(crate) fn speed(self) -> Speed {
        let (Dash::Charge(speed) | Dash::Leap(speed)) = self;
        speed
    }
}

impl Ability {
    /// The most abilities in one archetype.
    pub const LIMIT: usize = u32::BITS as usize;

    /// Whether the ability's shape helps the caster's group instead of hitting enemies.
    pub fn has_helpful_shape(&self) -> bool {
        self.shaped.is_some() && self.selector == TargetSelector::Ally
    }

    /// Whether the ability hits opponents, rather than only help the caster or its allies.
    pub(crate) fn hits_opponents(&self) -> bool {
        self.selector.is_hostile()
            || self.radius_m > 0.0
            || self.shaped.is_some() && !self.has_helpful_shape()
    }

    /// How far from the caster's body the ability can hit.
    pub(crate) fn extent_m(&self) -> f32 {
        match self.shaped.map(|shaped| shaped.shape) {
            Some(Shape::Circle { radius_m }) => self.range_m + radius_m,
            _ => self.range_m,
        }
    }

    pub(crate) fn dash(&self) -> Option<Dash> {
        self.shaped?.dash
    }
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
    /// The group member with the lowest fraction of its health, among those that the ability would change.
    Ally,
}

impl TargetSelector {
    pub fn is_hostile(self) -> bool {
        !matches!(self, TargetSelector::Itself | TargetSelector::Ally)
    }
}
