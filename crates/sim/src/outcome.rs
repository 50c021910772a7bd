//! The result of an input: applied, refused or not taken.

use std::fmt;

use crate::state::ids::SpawnRecord;
use crate::store::population::GroupKey;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The input took effect, now or when it first arrived. These groups must be stored before that is reported.
    Applied(Vec<GroupKey>),
    Spawned(SpawnRecord),
    /// A wave of this many groups is on its way.
    WaveSent(u16),
    /// The life that the command names is over.
    StaleLife,
    Refused(Refusal),
    /// Nothing was decided: the NPC is not here, the command has expired, or there is no room for its receipt.
    NotTaken,
}

/// Why a command does not take effect. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No variable or world fact has this name.
    UnknownFact(String),
    /// The value is not of the declared type.
    WrongType {
        fact: String,
        expected: &'static str,
    },
    UnknownArchetype(String),
    UnknownModifier(String),
    UnknownSpawner(String),
    /// The NPC's map has no route with this name.
    UnknownRoute(String),
    /// The NPC to revive is alive.
    Alive,
    /// The NPC is to follow a route, and this archetype cannot move.
    Immobile(String),
    /// The command fires a projectile, and this archetype is not one.
    NoProjectile(String),
    /// Holds the reason, or the name of the immunity.
    Immune(&'static str),
    /// There is no ground to stand on.
    Blocked,
    OverLimit,
    /// The map has no directed spawner with this name.
    TakesNoWaves(String),
    /// Holds the reason why the spawner cannot send a wave now.
    SpawnerInactive(&'static str),
    NoSpareGroups,
    /// The command was refused when it first arrived, perhaps by another region.
    Repeat,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::UnknownFact(name) => write!(f, "no fact named {name:?} is declared"),
            Refusal::WrongType { fact, expected } => write!(f, "the fact {fact:?} takes {expected}"),
            Refusal::UnknownArchetype(name) => write!(f, "the world has no archetype named {name:?}"),
            Refusal::UnknownModifier(name) => write!(f, "the world has no modifier named {name:?}"),
            Refusal::UnknownSpawner(name) => write!(f, "the world has no spawner named {name:?}"),
            Refusal::UnknownRoute(name) => write!(f, "the NPC's map has no route named {name:?}"),
            Refusal::Alive => f.write_str("the NPC is alive"),
            Refusal::Immobile(name) => write!(f, "the NPC follows a route, and {name:?} cannot move"),
            Refusal::NoProjectile(name) => write!(f, "the archetype {name:?} is not a projectile"),
            Refusal::Immune(why) => write!(f, "the NPC is immune: {why}"),
            Refusal::Blocked => f.write_str("there is no ground to stand on at or near the position"),
            Refusal::OverLimit => f.write_str("the region holds all the spawned NPCs that it can"),
            Refusal::TakesNoWaves(name) => write!(
                f,
                "the map has no spawner named {name:?} that has a `ring`, or `waves` without `every`"
            ),
            Refusal::SpawnerInactive(why) => write!(f, "the spawner is inactive: {why}"),
            Refusal::NoSpareGroups => f.write_str("all of the spawner's `groups` are in use"),
            Refusal::Repeat => f.write_str("it was refused when it first came"),
        }
    }
}
