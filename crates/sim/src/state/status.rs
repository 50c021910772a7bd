//! The crowd control that is in force on an NPC.

use throng_spatial::Tick;

/// When each crowd control effect ends. An effect stays in force until the think that clears it, so that all passes
/// agree within a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatusEffects {
    pub stunned: Option<Tick>,
    pub rooted: Option<Tick>,
    pub silenced: Option<Tick>,
    /// The NPC is in the air after a knockback.
    pub knocked_back: Option<Tick>,
}

impl StatusEffects {
    pub(crate) fn next_end(&self) -> Option<Tick> {
        [self.stunned, self.rooted, self.silenced, self.knocked_back].into_iter().flatten().min()
    }

    pub(crate) fn expire(&mut self, now: Tick) {
        for end in [&mut self.stunned, &mut self.rooted, &mut self.silenced, &mut self.knocked_back] {
            end.take_if(|end| *end <= now);
        }
    }

    /// Whether the NPC can neither move nor act.
    pub(crate) fn is_incapacitated(&self) -> bool {
        self.stunned.is_some() || self.knocked_back.is_some()
    }
}
