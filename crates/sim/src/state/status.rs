//! Crowd control: its kinds, immunities to it, and the effects in force on an NPC.

use throng_spatial::{Tick, Vec2};

/// An effect on an NPC that overrides its brain. A duration of 0 removes the effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CrowdControl {
    Stun {
        ticks: u32,
    },
    Root {
        ticks: u32,
    },
    Silence {
        ticks: u32,
    },
    /// `strength` is the fraction of speed lost.
    Slow {
        ticks: u32,
        strength: f32,
    },
    Knockback {
        from: Vec2,
        distance_m: f32,
    },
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
            CrowdControl::Slow { .. } => 3,
            CrowdControl::Knockback { .. } => 4,
            CrowdControl::Interrupt => 5,
        })
    }

    pub(crate) fn against_taunts(self) -> Option<&'static str> {
        self.name(6)
    }

    fn name(self, bit: usize) -> Option<&'static str> {
        (self.0 >> bit & 1 == 1).then_some(Self::NAMES[bit])
    }
}

/// When each crowd control effect ends. An effect stays in force until the think that clears it, so that all passes
/// agree within a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatusEffects {
    pub stunned: Option<Tick>,
    pub rooted: Option<Tick>,
    pub silenced: Option<Tick>,
    pub slowed: Option<Tick>,
    /// The fraction of speed lost.
    pub slow: f32,
    /// The NPC is in the air after a knockback.
    pub knocked_back: Option<Tick>,
}

impl StatusEffects {
    pub(crate) fn next_end(&self) -> Option<Tick> {
        [self.stunned, self.rooted, self.silenced, self.slowed, self.knocked_back].into_iter().flatten().min()
    }

    pub(crate) fn expire(&mut self, now: Tick) {
        for end in [
            &mut self.stunned,
            &mut self.rooted,
            &mut self.silenced,
            &mut self.slowed,
            &mut self.knocked_back,
        ] {
            end.take_if(|end| *end <= now);
        }
        if self.slowed.is_none() {
            self.slow = 0.0;
        }
    }

    /// Whether the NPC can neither move nor act.
    pub(crate) fn is_incapacitated(&self) -> bool {
        self.stunned.is_some() || self.knocked_back.is_some()
    }
}
