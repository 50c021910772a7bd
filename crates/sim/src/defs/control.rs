//! Crowd control: its kinds, and immunities to it.

use throng_spatial::Vec2;

/// An effect on an NPC that overrides its brain. A duration of 0 removes the effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CrowdControl {
    Stun { ticks: u32 },
    Root { ticks: u32 },
    Silence { ticks: u32 },

    Knockback { from: Vec2, distance_m: f32 },
    Interrupt,
}

/// A bit for each of [`Self::NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Immunities(pub u8);

impl Immunities {
    pub const NAMES: [&str; 7] = ["stun", "root", "silence", "slow", "knockback", "interrupt", "taunt"];

    /// The name of the immunity that blocks `control`, if there is one.
    pub(crate) fn against(self, control: CrowdControl) -> Option<&'static str> {
        self.name(match control {
            CrowdControl::Stun { .. } => 0,
            CrowdControl::Root { .. } => 1,
            CrowdControl::Silence { .. } => 2,

            CrowdControl::Knockback { .. } => 4,
            CrowdControl::Interrupt => 5,
        })
    }

    pub(crate) fn allows_stuns(self) -> bool {
        self.name(0).is_none()
    }

    /// An immunity to slows covers every modifier's loss of speed.
    pub(crate) fn against_slows(self) -> Option<&'static str> {
        self.name(3)
    }

    pub(crate) fn against_taunts(self) -> Option<&'static str> {
        self.name(6)
    }

    fn name(self, bit: usize) -> Option<&'static str> {
        (self.0 >> bit & 1 == 1).then_some(Self::NAMES[bit])
    }
}
