//! What an NPC does at set points of a fight, whatever its brain is doing.

use std::sync::Arc;

use crate::{Change, Key, TickRange};

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// By falling health. The first holds from the start.
    pub phases: Vec<Phase>,
    pub timers: Vec<Timer>,
    pub on_engage: Vec<Effect>,
    pub on_reset: Vec<Effect>,
    pub on_death: Vec<Effect>,
    /// When another of its group dies.
    pub on_ally_death: Vec<Effect>,
    /// How many of its group's reserve each of its kind adds.
    pub summons: u16,
    /// The variables that effects write, which a reset restores.
    pub written: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Phase {
    pub name: Arc<str>,
    pub key: Key,
    /// It begins under this share of health, and does not end when health returns.
    pub below: f32,
    /// A bit for each ability that is used unasked.
    pub abilities: u32,
    pub on_entry: Vec<Effect>,
}

/// It runs while the NPC is in combat, and in the timer's phase if it has one.
#[derive(Clone, Debug)]
pub struct Timer {
    pub key: Key,
    pub phase: Option<usize>,
    pub first: TickRange,
    pub every: Option<TickRange>,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// Told to game servers.
    Signal(Arc<str>),
    Summon {
        archetype: u16,
        count: u16,
    },
    /// Its summons go.
    Dismiss,
    /// As soon as it can, whatever the cooldown.
    Use(Key),
    Change(Vec<Change>),
    /// A share of its full health.
    Heal(f32),
}

impl Script {
    /// The place in `phases` of the one that an NPC is in.
    pub(crate) fn phase(&self, key: Option<Key>) -> usize {
        self.phases.iter().position(|phase| Some(phase.key) == key).unwrap_or(0)
    }
}
