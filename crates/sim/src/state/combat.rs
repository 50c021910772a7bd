//! An NPC's combat state: threat, casts, cooldowns and damage taken.

use smallvec::SmallVec;
use thin_vec::ThinVec;
use throng_spatial::{AimedShape, PlayerId, Tick, Vec3};

use crate::defs::name_hash::NameHash;
use crate::state::ids::EntityRef;
use crate::state::shapes::{Aim, LingeringShape};
use crate::state::status::StatusEffects;

/// An NPC's opponents, damage taken, casts and cooldowns. An NPC with none of these has no `CombatState`, which keeps
/// the calm majority small. The fields that affect its replicated state come first. A list that is nearly always
/// empty is a `ThinVec`, which takes 8 bytes.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct CombatState {
    /// Set while the NPC has abandoned combat and is going home. The evade lasts at least until this tick.
    pub evading: Option<Tick>,
    /// The NPC is going back to its post after a fight. Unlike an evade, a new fight ends this.
    pub returning: bool,
    pub animation: Option<AbilityAnimation>,
    pub status: StatusEffects,
    /// The current target, which is one of `threats`.
    pub target: Option<EntityRef>,
    /// Set while `cast` has a shape.
    pub aim: Option<Box<Aim>>,
    /// Oldest first.
    pub lingering: ThinVec<LingeringShape>,
    /// The NPC is in combat, and game servers have been notified.
    pub engaged: bool,
    /// The NPC answered a call for help, and so makes no call of its own.
    pub is_helper: bool,
    pub newly_alerted: bool,
    /// The target was in range at the last think.
    pub in_range: bool,
    /// The NPC has tried to flee in this fight, and found no way.
    pub cornered: bool,
    /// The heaviest single hit since the last think.
    pub heaviest_hit: f32,
    pub threats: SmallVec<[Threat; 1]>,
    pub alerted_until: Tick,
    pub taunted_until: Tick,
    /// The leash does not apply before this tick.
    pub renewed_until: Tick,
    /// Set while the target is unreachable. The NPC evades at this tick.
    pub unreachable_deadline: Option<Tick>,
    /// Set when no opponent is left. The NPC is reset at this tick.
    pub reset_at: Option<Tick>,
    /// Set when no opponent is left. The NPC starts `returning` at this tick.
    pub return_at: Option<Tick>,
    /// When the last opponent was lost, if the NPC has not been reset since. Timers pause from this tick.
    pub paused_at: Option<Tick>,
    /// What path searches have lately found out about enemies to which no straight line leads.
    pub access: ThinVec<Access>,
    pub noise: Option<Box<HeardNoise>>,
    /// Until this tick the NPC is making room for another NPC.
    pub yielding_until: Tick,
    pub cast: Option<Cast>,
    /// The ability that has landed since the brain last ran.
    pub landed: Option<NameHash>,
    /// Abilities that script effects have queued.
    pub queued: ThinVec<NameHash>,
    /// When each ability is next ready, and each timer next due.
    pub cooldowns: SmallVec<[(NameHash, Tick); 1]>,
    /// The current phase. `None` before the first phase begins.
    pub phase: Option<NameHash>,
    pub damage_shares: Vec<DamageShare>,
}

const _: () =
    assert!(size_of::<CombatState>() <= 512, "the allocator would round a larger size up to 640 bytes");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threat {
    pub entity: EntityRef,
    pub amount: f32,
    pub since: Tick,
    /// Until this tick the opponent is kept at any distance. 0 for an opponent that was only seen.
    pub aggro_until: Tick,
    /// Until this tick the NPC looks for an opponent that it cannot see. [`Tick::NEVER`] while it has a line of sight.
    pub seen_until: Tick,
    /// The opponent was unreachable, so other opponents come first until this tick.
    pub deprioritized_until: Tick,
    /// Set while the opponent is unknown to the region. The threat is dropped at this tick.
    pub unknown_deadline: Option<Tick>,
    pub sighting: Sighting,
    /// The opponent's faction was an enemy at the last think.
    pub was_enemy: bool,
}

/// What an NPC knows of where an opponent is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sighting {
    Seen,
    /// A hit or an alert has given the opponent's position away, for one think.
    Revealed,
    /// The opponent's last known position, which the NPC has not reached yet.
    Lost(Vec3),
    /// The NPC has reached the last known position, and is looking round.
    Searching(Vec3),
}

/// The latest noise that a calm NPC has heard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeardNoise {
    pub position: Vec3,
    /// How far away the noise was when the NPC heard it. A condition on the present distance would start and stop an NPC
    /// that runs from the noise.
    pub distance_m: f32,
    /// The NPC forgets the noise at this tick.
    pub until: Tick,
    /// The NPC has set off towards the noise, or away from it.
    pub is_answered: bool,
}

/// Whether an acceptable path leads to a place from which the NPC could strike an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub entity: EntityRef,
    pub is_open: bool,
    /// The answer is trusted before this tick.
    pub until: Tick,
}

impl Threat {
    /// Whether the opponent has provoked the NPC, rather than only been seen.
    pub(crate) fn is_provoked(&self) -> bool {
        self.aggro_until > Tick(0)
    }

    pub(crate) fn reveal(&mut self) {
        if self.sighting != Sighting::Seen {
            self.sighting = Sighting::Revealed;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cast {
    pub ability: NameHash,
    pub victim: EntityRef,
    pub lands_at: Tick,
}

/// The ability that the NPC last started. Clients are shown its animation until `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbilityAnimation {
    pub ability: NameHash,
    pub since: Tick,
    pub until: Option<Tick>,
}

/// The damage that one attacker has dealt to an NPC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DamageShare {
    /// `None` for damage with no attacker, and for all attackers past [`CombatState::MAX_OPPONENTS`].
    pub entity: Option<EntityRef>,
    pub owner: Option<PlayerId>,
    pub damage: f32,
}

impl CombatState {
    /// The most threats, and the most named damage shares. At the limit a new threat replaces the lowest.
    pub const MAX_OPPONENTS: usize = 64;
    /// The most entries in `access`.
    pub const MAX_REMEMBERED: usize = 64;

    pub(crate) fn target_threat(&self) -> Option<&Threat> {
        self.threats.iter().find(|threat| Some(threat.entity) == self.target)
    }

    pub(crate) fn target_threat_mut(&mut self) -> Option<&mut Threat> {
        self.threats.iter_mut().find(|threat| Some(threat.entity) == self.target)
    }

    /// The threat entry for `entity`, which is created if there is none.
    pub(crate) fn threat(&mut self, entity: EntityRef, now: Tick) -> &mut Threat {
        let known = self.threats.iter().position(|threat| threat.entity == entity);
        let index = known.unwrap_or_else(|| {
            if self.threats.len() >= Self::MAX_OPPONENTS {
                let others = self.threats.iter().enumerate().filter(|(_, it)| Some(it.entity) != self.target);
                let lowest = others.min_by(|a, b| a.1.amount.total_cmp(&b.1.amount)).map_or(0, |it| it.0);
                self.threats.remove(lowest);
            }
            let (aggro_until, seen_until, deprioritized_until) = Default::default();
            let threat = Threat {
                entity,
                amount: 0.0,
                since: now,
                aggro_until,
                seen_until,
                deprioritized_until,
                unknown_deadline: None,
                sighting: Sighting::Revealed,
                was_enemy: false,
            };
            self.threats.push(threat);
            self.threats.len() - 1
        });
        &mut self.threats[index]
    }

    /// Extends `aggro_until` for the target, unless the target was only seen.
    pub(crate) fn extend_target_aggro(&mut self, until: Tick) {
        if let Some(threat) = self.target_threat_mut().filter(|threat| threat.is_provoked()) {
            threat.aggro_until = threat.aggro_until.max(until);
        }
    }

    pub(crate) fn clear_threats(&mut self) {
        self.threats.clear();
        (self.target, self.unreachable_deadline, self.newly_alerted) = (None, None, false);
        self.in_range = false;
        (self.alerted_until, self.taunted_until, self.renewed_until) = Default::default();
    }

    pub(crate) fn credit(&mut self, entity: Option<EntityRef>, owner: Option<PlayerId>, damage: f32) {
        let is_known = self.damage_shares.iter().any(|share| share.entity == entity);
        let (entity, owner) = if is_known || self.damage_shares.len() < Self::MAX_OPPONENTS {
            (entity, owner)
        } else {
            (None, None)
        };
        match self.damage_shares.iter_mut().find(|share| share.entity == entity) {
            Some(share) => share.damage += damage,
            None => self.damage_shares.push(DamageShare { entity, owner, damage }),
        }
    }

    pub(crate) fn cooldown_end(&self, name_hash: NameHash) -> Option<Tick> {
        self.cooldowns.iter().find(|(other, _)| *other == name_hash).map(|&(_, at)| at)
    }

    pub(crate) fn is_ready(&self, name_hash: NameHash, now: Tick) -> bool {
        self.cooldown_end(name_hash).is_none_or(|at| now >= at)
    }

    pub(crate) fn set_cooldown_end(&mut self, name_hash: NameHash, at: Tick) {
        match self.cooldowns.iter_mut().find(|(other, _)| *other == name_hash) {
            Some((_, cooldown_end)) => *cooldown_end = at,
            None => self.cooldowns.push((name_hash, at)),
        }
    }

    /// Prefetches only the fields that [`crate::ReplicatedState`] needs.
    #[inline]
    pub(crate) fn prefetch_replicated(&self) {
        throng_spatial::prefetch(&self.evading);
        throng_spatial::prefetch(&self.status);
        throng_spatial::prefetch(&self.engaged);
    }

    pub(crate) fn needs_think_every_tick(&self) -> bool {
        self.engaged || self.cast.is_some() || self.landed.is_some()
    }

    /// Whether something is in progress that the region must stay awake to finish.
    pub(crate) fn is_active(&self) -> bool {
        self.needs_think_every_tick()
            || self.newly_alerted
            || self.evading.is_some()
            || self.returning
            || self.next_deadline().is_some()
    }

    pub(crate) fn next_deadline(&self) -> Option<Tick> {
        let animation_until = self.animation.and_then(|animation| animation.until);
        let noise_until = self.noise.as_ref().map(|noise| noise.until);
        let shape_due_at = self.lingering.iter().map(|shape| shape.next_hit_at.min(shape.ends_at)).min();
        [self.reset_at, self.return_at, self.status.next_end(), animation_until, noise_until, shape_due_at]
            .into_iter()
            .flatten()
            .min()
    }

    /// The shapes that are winding up or lingering.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = &AimedShape> {
        self.aim.iter().map(|aim| &aim.area).chain(self.lingering.iter().map(|shape| &shape.area))
    }

    /// Whether dropping this state would change nothing.
    pub(crate) fn is_over(&self, now: Tick) -> bool {
        self.threats.is_empty()
            && !self.is_active()
            && self.damage_shares.is_empty()
            && self.phase.is_none()
            && self.alerted_until.max(self.yielding_until) <= now
            && self.access.iter().all(|access| access.until <= now)
            && self.cooldowns.iter().all(|&(_, at)| at <= now)
    }
}
