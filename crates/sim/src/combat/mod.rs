//! What fights are made of: the rules that an archetype sets, and what an NPC remembers of one.

mod ability;
mod control;
mod fight;
mod script;

use std::fmt;

use throng_spatial::{NpcId, PlayerId};

pub use ability::{Ability, Aim};
pub use control::{Control, Controls, Immunities};
pub use fight::{Cast, Fight, Share, Shown, Threat};
pub use script::{Effect, Phase, Script, Timer};

/// A player, or one life of an NPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Who {
    Player(PlayerId),
    Npc(NpcId, u32),
}

impl Who {
    pub fn player(self) -> Option<PlayerId> {
        if let Who::Player(player) = self { Some(player) } else { None }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Who::Player(player) => write!(f, "player {player}"),
            Who::Npc(npc, _) => write!(f, "NPC {npc}"),
        }
    }
}

/// Stands for the name of an ability, a phase or a timer. NPCs hold these rather than indexes, so a new world that
/// reorders its tables changes nothing for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub u64);

impl Key {
    /// FNV-1a of the name in lower case. Logs hold it, so it can never change.
    pub const fn of(name: &str) -> Key {
        let (bytes, mut hash, mut index) = (name.as_bytes(), 0xcbf2_9ce4_8422_2325_u64, 0);
        while index < bytes.len() {
            hash = (hash ^ bytes[index].to_ascii_lowercase() as u64).wrapping_mul(0x100_0000_01b3);
            index += 1;
        }
        Key(hash)
    }
}
