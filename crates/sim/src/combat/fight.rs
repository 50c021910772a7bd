use smallvec::SmallVec;
use throng_spatial::{PlayerId, Tick};

use crate::{Controls, Key, Who};

/// All that an NPC remembers of opponents, hits and abilities. One that has nothing to remember has none, which
/// keeps the calm majority small. What bears on its looks comes first.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Fight {
    /// It has given up and is going home, which takes at least until then.
    pub evading: Option<Tick>,
    pub shown: Option<Shown>,
    pub controls: Controls,
    /// One of `threats`.
    pub target: Option<Who>,
    /// It is in combat, and game servers have been told.
    pub engaged: bool,
    /// It came to another's call, and so makes none of its own.
    pub answering: bool,
    pub newly_alerted: bool,
    /// The heaviest single hit since it last thought.
    pub heaviest_hit: f32,
    pub threats: SmallVec<[Threat; 1]>,
    pub alerted_until: Tick,
    pub taunted_until: Tick,
    /// Until then the leash does not hold it.
    pub renewed_until: Tick,
    /// It cannot get at its target, and will give up then.
    pub thwarted: Option<Tick>,
    /// It has no opponent left, and will be restored then.
    pub settling: Option<Tick>,
    /// Until then it is making room for another NPC.
    pub yielding_until: Tick,
    pub cast: Option<Cast>,
    /// The ability that has landed since its brain last chose.
    pub landed: Option<Key>,
    /// Abilities that effects have called for.
    pub queued: Vec<Key>,
    /// When each ability is next ready, and each timer next due.
    pub clocks: SmallVec<[(Key, Tick); 1]>,
    /// `None` before the first.
    pub phase: Option<Key>,
    pub shares: Vec<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threat {
    pub who: Who,
    pub amount: f32,
    pub since: Tick,
    /// Until then it is kept at any distance. 0 for one that was merely seen.
    pub provoked_until: Tick,
    /// Until then one that was merely seen is kept behind a wall. [`Tick::NEVER`] while it is in sight.
    pub seen_until: Tick,
    /// It could not be got at, so until then others come first.
    pub shunned_until: Tick,
    /// The region has not heard of it, and it goes then.
    pub unheard: Option<Tick>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cast {
    pub ability: Key,
    pub victim: Who,
    pub lands_at: Tick,
}

/// The ability that it last began, which clients are shown `until` then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    pub ability: Key,
    pub since: Tick,
    pub until: Option<Tick>,
}

/// The health that one contributor has taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// `None` for nobody, and for all past the limit.
    pub who: Option<Who>,
    pub owner: Option<PlayerId>,
    pub damage: f32,
}

impl Fight {
    /// Of threats, and of named shares. Past it a new threat takes the place of the lowest.
    pub const MAX_OPPONENTS: usize = 64;

    /// Its entry, which is made if there is none.
    pub(crate) fn threat(&mut self, who: Who, now: Tick) -> &mut Threat {
        let known = self.threats.iter().position(|threat| threat.who == who);
        let index = known.unwrap_or_else(|| {
            if self.threats.len() >= Self::MAX_OPPONENTS {
                let others = self.threats.iter().enumerate().filter(|(_, it)| Some(it.who) != self.target);
                let lowest = others.min_by(|a, b| a.1.amount.total_cmp(&b.1.amount)).map_or(0, |it| it.0);
                self.threats.remove(lowest);
            }
            let (provoked_until, seen_until, shunned_until) = Default::default();
            let threat = Threat {
                who,
                amount: 0.0,
                since: now,
                provoked_until,
                seen_until,
                shunned_until,
                unheard: None,
            };
            self.threats.push(threat);
            self.threats.len() - 1
        });
        &mut self.threats[index]
    }

    /// Of its target, if that has provoked it.
    pub(crate) fn prolong_provocation(&mut self, until: Tick) {
        let target = self.threats.iter_mut().find(|threat| Some(threat.who) == self.target);
        if let Some(threat) = target.filter(|threat| threat.provoked_until > Tick(0)) {
            threat.provoked_until = threat.provoked_until.max(until);
        }
    }

    pub(crate) fn forget_opponents(&mut self) {
        self.threats.clear();
        (self.target, self.thwarted, self.newly_alerted) = (None, None, false);
        (self.alerted_until, self.taunted_until, self.renewed_until) = Default::default();
    }

    pub(crate) fn credit(&mut self, who: Option<Who>, owner: Option<PlayerId>, damage: f32) {
        let is_known = self.shares.iter().any(|share| share.who == who);
        let (who, owner) =
            if is_known || self.shares.len() < Self::MAX_OPPONENTS { (who, owner) } else { (None, None) };
        match self.shares.iter_mut().find(|share| share.who == who) {
            Some(share) => share.damage += damage,
            None => self.shares.push(Share { who, owner, damage }),
        }
    }

    pub(crate) fn clock(&self, key: Key) -> Option<Tick> {
        self.clocks.iter().find(|(other, _)| *other == key).map(|&(_, at)| at)
    }

    pub(crate) fn is_ready(&self, key: Key, now: Tick) -> bool {
        self.clock(key).is_none_or(|at| now >= at)
    }

    pub(crate) fn set_clock(&mut self, key: Key, at: Tick) {
        match self.clocks.iter_mut().find(|(other, _)| *other == key) {
            Some((_, clock)) => *clock = at,
            None => self.clocks.push((key, at)),
        }
    }

    /// Only what its [`crate::Appearance`] needs.
    #[inline]
    pub(crate) fn prefetch_looks(&self) {
        throng_spatial::prefetch(&self.evading);
        throng_spatial::prefetch(&self.controls);
    }

    /// Whether its NPC has to think on every tick.
    pub(crate) fn is_pressing(&self) -> bool {
        self.engaged || self.cast.is_some() || self.landed.is_some()
    }

    /// Whether something is under way that its region has to see to the end.
    pub(crate) fn is_unsettled(&self) -> bool {
        self.is_pressing() || self.newly_alerted || self.evading.is_some() || self.next_deadline().is_some()
    }

    pub(crate) fn next_deadline(&self) -> Option<Tick> {
        let shown_until = self.shown.and_then(|shown| shown.until);
        [self.settling, self.controls.next_end(), shown_until].into_iter().flatten().min()
    }

    /// Whether forgetting it would change nothing.
    pub(crate) fn is_over(&self, now: Tick) -> bool {
        self.threats.is_empty()
            && !self.is_unsettled()
            && self.shares.is_empty()
            && self.phase.is_none()
            && self.alerted_until <= now
            && self.clocks.iter().all(|&(_, at)| at <= now)
    }
}
