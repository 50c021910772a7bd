use std::sync::Arc;

use crate::{Control, Effect, Key, TickRange};

#[derive(Clone, Debug)]
pub struct Ability {
    pub name: Arc<str>,
    pub key: Key,
    /// The archetype's `attack`. Silence and phases leave it be.
    pub is_plain: bool,
    /// `attack`, `strike` and `chase` use it whenever they can. Otherwise it waits to be named.
    pub automatic: bool,
    /// An index into the world's action names. With none, clients are shown the state or the task.
    pub plays: Option<u16>,
    pub aim: Aim,
    pub min_range_m: f32,
    pub range_m: f32,
    /// It also takes in every opponent this near to its victim.
    pub radius_m: f32,
    pub windup_ticks: u32,
    /// From when it lands, or is interrupted. The plain attack's runs from when it starts.
    pub cooldown: TickRange,
    /// How far into a fight it is first ready.
    pub first_ticks: u32,
    /// It is used only under this share of health.
    pub below: f32,
    pub interruptible: bool,
    /// A player's is passed to the game server, which decides what it does.
    pub damage: f32,
    /// The share of its full health that a member of the group regains.
    pub heal: f32,
    /// Laid on an NPC that it hits.
    pub controls: Vec<Control>,
    /// The archetype that carries its damage and controls to the victim.
    pub projectile: Option<u16>,
    /// Carried out by its user as it lands.
    pub effects: Vec<Effect>,
}

impl Ability {
    /// The most in one archetype.
    pub const LIMIT: usize = u32::BITS as usize;
}

/// Whom an ability is used on. All but the last two choose among the opponents that are in its range and in sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Target,
    /// The one with the most threat, besides the target.
    Second,
    Nearest,
    Farthest,
    Weakest,
    Random,
    Itself,
    /// The most hurt of its group.
    Ally,
}

impl Aim {
    pub fn is_hostile(self) -> bool {
        !matches!(self, Aim::Itself | Aim::Ally)
    }
}
