//! Modifiers: named changes to an NPC's numbers, which serve as buffs, debuffs, auras and slows.

use std::sync::Arc;

/// Modifiers lengthen an NPC's sight by at most this, since regions must know of everyone whom an NPC could see.
const MAX_EXTRA_SIGHT_M: f32 = 100.0;

#[derive(Clone, Debug)]
pub struct Modifier {
    pub name: Arc<str>,
    /// One change for each [`Stat`], in order.
    pub stats: [StatChange; Stat::COUNT],
    pub health_change: Option<HealthChange>,
    pub protection: Protection,
    /// The duration of each stack. With `None`, a stack lasts until it is removed.
    pub ticks: Option<u32>,
    pub stacking: Stacking,
    pub aura: Option<Aura>,
    /// Clients are sent the modifier.
    pub public: bool,
}

/// A number that modifiers can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stat {
    /// Metres a second, walking or running.
    Speed,
    /// Metres.
    Sight,
    /// Points of each hit.
    DamageDealt,
    DamageTaken,
    /// Seconds.
    Cooldowns,
}

/// All modifiers' amounts are added to a stat first, and the sum is then multiplied by all their scales.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StatChange {
    pub add: f32,
    /// Not negative.
    pub scale: f32,
}

/// Healing, or damage if negative, that repeats while the modifier lasts.
#[derive(Clone, Copy, Debug)]
pub struct HealthChange {
    pub points: f32,
    /// A fraction of full health, which adds to `points`.
    pub share: f32,
    /// At least 1.
    pub every_ticks: u32,
}

/// What an archetype or a modifier does to keep an NPC alive.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Protection {
    /// The NPC takes no damage.
    pub invulnerable: bool,
    /// Damage cannot take the NPC below this fraction of full health.
    pub health_floor: f32,
}

/// Which stacks of one modifier count together. Each application is a stack, with its own strength and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stacking {
    /// This many of the strongest. From 1 to [`Modifier::MAX_STACKS`].
    Strongest(u8),
    /// The strongest from each source.
    PerSource,
}

/// Keeps another modifier on the NPCs round the NPC that has the aura.
#[derive(Clone, Copy, Debug)]
pub struct Aura {
    pub radius_m: f32,
    /// An index into [`crate::Rules::modifiers`], of a modifier that has no aura.
    pub modifier: u16,
    /// Otherwise the aura reaches the NPC itself, its group and its faction.
    pub on_enemies: bool,
}

/// What an ability, an effect or a command does to an NPC's modifiers. Indexes are into [`crate::Rules::modifiers`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModifierChange {
    Apply {
        modifier: u16,
        /// With `None`, the stack lasts until it is removed.
        ticks: Option<u32>,
        /// Multiplies the modifier's changes to stats and health.
        strength: f32,
    },
    Remove(u16),
}

impl Stat {
    pub const COUNT: usize = Stat::Cooldowns as usize + 1;
}

impl StatChange {
    pub const NONE: StatChange = StatChange { add: 0.0, scale: 1.0 };
}

impl Modifier {
    /// The index of [`Modifier::slow`] in every world.
    pub const SLOW: u16 = 0;
    /// The most stacks of one modifier that can count together.
    pub const MAX_STACKS: u8 = 32;
    /// The most modifiers with an aura in one world.
    pub const MAX_AURAS: usize = u64::BITS as usize;

    /// A modifier that changes nothing, and lasts until it is removed.
    pub fn named(name: &str) -> Modifier {
        Modifier {
            name: name.into(),
            stats: [StatChange::NONE; Stat::COUNT],
            health_change: None,
            protection: Protection::default(),
            ticks: None,
            stacking: Stacking::Strongest(1),
            aura: None,
            public: false,
        }
    }

    /// The built-in modifier `slow`, whose strength is the fraction of speed lost.
    pub fn slow() -> Modifier {
        let mut slow = Modifier { public: true, ..Modifier::named("slow") };
        slow.stats[Stat::Speed as usize].scale = 0.0;
        slow
    }

    /// The value of [`crate::Archetype::max_sight_m`] in a world with these modifiers.
    pub fn max_sight_m(modifiers: &[Modifier], sight_m: f32) -> f32 {
        let mut changes = modifiers.iter().map(|modifier| modifier.stats[Stat::Sight as usize]);
        let can_grow = sight_m > 0.0 && changes.any(|change| change.add > 0.0 || change.scale > 1.0);
        if can_grow { sight_m + MAX_EXTRA_SIGHT_M.min(3.0 * sight_m) } else { sight_m }
    }
}
