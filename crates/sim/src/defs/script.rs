//! Combat scripts: phases, timers and effects that run whatever the brain is doing.

use std::sync::Arc;

use crate::defs::modifier::ModifierChange;
use crate::defs::name_hash::NameHash;
use crate::defs::variable::Assignment;
use crate::rng::TickRange;

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// In order of falling health. The first phase is active from the start.
    pub phases: Vec<Phase>,
    pub timers: Vec<Timer>,
    pub on_engage: Vec<Effect>,
    pub on_reset: Vec<Effect>,
    pub on_death: Vec<Effect>,
    /// Applied when another member of the group dies.
    pub on_ally_death: Vec<Effect>,
    /// How many reserve slots each NPC of this archetype adds to its group.
    pub summons: u16,
    /// The variables that effects write, which a reset restores.
    pub written: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Phase {
    pub name: Arc<str>,
    pub name_hash: NameHash,
    /// The phase begins below this fraction of full health, and does not end if the NPC is healed.
    pub below: f32,
    /// A bit for each ability that is used automatically in this phase.
    pub abilities: u32,
    pub on_entry: Vec<Effect>,
}

/// A timer runs while the NPC is in combat, and only in the timer's phase if it has one.
#[derive(Clone, Debug)]
pub struct Timer {
    pub name_hash: NameHash,
    pub phase: Option<usize>,
    pub first: TickRange,
    pub every: Option<TickRange>,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// Sends a named signal to game servers.
    Signal(Arc<str>),
    Summon {
        archetype: u16,
        count: u16,
    },
    /// Despawns the NPCs that this NPC has summoned.
    Dismiss,
    /// Uses the ability as soon as possible, ignoring its cooldown.
    Use(NameHash),
    Assign(Vec<Assignment>),
    /// Heals this fraction of full health.
    Heal(f32),
    Modify(ModifierChange),
}

impl Script {
    /// The index in `phases` of the phase with this name, or 0 if there is none.
    pub(crate) fn phase(&self, name_hash: Option<NameHash>) -> usize {
        self.phases.iter().position(|phase| Some(phase.name_hash) == name_hash).unwrap_or(0)
    }
}
