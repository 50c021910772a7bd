use throng_spatial::{Tick, Vec2};

/// Something done to an NPC that its brain has no say in. A length of 0 lifts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    Stun {
        ticks: u32,
    },
    Root {
        ticks: u32,
    },
    Silence {
        ticks: u32,
    },
    /// `strength` is the share of speed lost.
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

    /// The control's name, if they cover it.
    pub(crate) fn against(self, control: Control) -> Option<&'static str> {
        self.name(match control {
            Control::Stun { .. } => 0,
            Control::Root { .. } => 1,
            Control::Silence { .. } => 2,
            Control::Slow { .. } => 3,
            Control::Knockback { .. } => 4,
            Control::Interrupt => 5,
        })
    }

    pub(crate) fn against_taunts(self) -> Option<&'static str> {
        self.name(6)
    }

    fn name(self, bit: usize) -> Option<&'static str> {
        (self.0 >> bit & 1 == 1).then_some(Self::NAMES[bit])
    }
}

/// When each control ends. One is in force until the think that clears it, so all systems agree within a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    pub stunned: Option<Tick>,
    pub rooted: Option<Tick>,
    pub silenced: Option<Tick>,
    pub slowed: Option<Tick>,
    /// The share of speed lost.
    pub slow: f32,
    /// It is in the air after a knockback.
    pub thrown: Option<Tick>,
}

impl Controls {
    pub(crate) fn next_end(&self) -> Option<Tick> {
        [self.stunned, self.rooted, self.silenced, self.slowed, self.thrown].into_iter().flatten().min()
    }

    pub(crate) fn expire(&mut self, now: Tick) {
        for end in
            [&mut self.stunned, &mut self.rooted, &mut self.silenced, &mut self.slowed, &mut self.thrown]
        {
            end.take_if(|end| *end <= now);
        }
        if self.slowed.is_none() {
            self.slow = 0.0;
        }
    }

    /// Whether it can neither move nor act.
    pub(crate) fn is_helpless(&self) -> bool {
        self.stunned.is_some() || self.thrown.is_some()
    }
}
