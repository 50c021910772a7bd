//! Threat: which opponents an NPC keeps, and which of them is its target.

use throng_spatial::Tick;

use crate::think::ThinkCtx;
use crate::think::perception::{CurrentTarget, TargetInfo, TargetLookup};
use crate::{EntityRef, OrderKind, Stance, Threat};

/// How long an NPC keeps an opponent that is unknown to the region, as opponents are just after a handoff or takeover.
pub const UNKNOWN_TARGET_GRACE_S: f32 = 1.0;
/// How far chasing extends `aggro_until`. It outlasts a pause in a chase, and is short enough that a new hit gives a
/// later deadline.
const CHASE_AGGRO_S: f32 = 2.5;
/// `aggro_until` is extended only when this much is left, so that most ticks of a chase change nothing.
const CHASE_AGGRO_RENEW_S: f32 = 1.5;

impl ThinkCtx<'_> {
    /// Updates the threats and chooses a target. Returns false while the NPC should wait for a target that is unknown
    /// to the region.
    #[inline]
    pub fn find_target(&mut self, stance: Stance) -> bool {
        if stance == Stance::Returning {
            return true;
        }
        if self.combat().is_some_and(|combat| !combat.threats.is_empty()) {
            self.update_threats();
            let is_free = self.archetype.prefers_nearest
                && self.npc().order_kind().is_none()
                && self.combat().is_some_and(|combat| self.now >= combat.taunted_until);
            if let Some(combat) = self.combat().filter(|combat| combat.target.is_some() && !is_free) {
                return self.target.is_some()
                    || combat.heaviest_hit > 0.0
                    || combat.status.next_end().is_some();
            }
        }
        if let Some(info) = self.find_nearest_enemy() {
            let (now, combat) = (self.now, self.combat_mut());
            (combat.threat(info.entity, now).seen_until, combat.target) = (Tick::NEVER, Some(info.entity));
            self.target = Some(CurrentTarget { info, in_sight: true });
        }
        true
    }

    /// Keeps a target that provoked the NPC a little longer, so that the alert does not expire during a long detour.
    pub fn extend_aggro(&mut self) {
        let target =
            self.combat().and_then(|it| it.threats.iter().find(|threat| Some(threat.entity) == it.target));
        if target.is_some_and(|threat| self.now >= self.aggro_renewal_at(threat)) {
            let until = self.after(CHASE_AGGRO_S);
            self.combat_mut().extend_target_aggro(until);
        }
    }

    pub fn aggro_renewal_at(&self, threat: &Threat) -> Tick {
        Tick(threat.aggro_until.0.saturating_sub(self.rules.rate.ticks(CHASE_AGGRO_RENEW_S).into()))
    }

    /// Extends the other members' aggro on `victim`, so that a member held up far behind keeps the target being
    /// attacked.
    pub fn extend_group_aggro(&mut self, victim: EntityRef) {
        let (own, until) = (self.slot, self.now.after(self.archetype.alert_ticks));
        for slot in self.entry().slots().filter(|&slot| slot != own) {
            let combat = self.sim.population.npcs[slot].combat.as_mut();
            if let Some(combat) = combat.filter(|combat| combat.target == Some(victim)) {
                combat.extend_target_aggro(until);
            }
        }
    }

    /// Drops the opponents that the NPC has lost, and chooses a target among the rest.
    fn update_threats(&mut self) {
        let (now, combat) = (self.now, self.combat_mut());
        let (mut threats, old, is_taunted) =
            (std::mem::take(&mut combat.threats), combat.target, now < combat.taunted_until);
        let ordered = self
            .npc()
            .order_kind()
            .and_then(|it| if let OrderKind::Attack(entity) = it { Some(entity) } else { None });
        let (mut kept, mut best) = (None, None::<(Threat, Option<TargetInfo>)>);
        threats.retain(|threat| {
            let Some(info) = self.check_threat(threat) else { return false };
            if Some(threat.entity) == ordered.or(old) {
                kept = Some((*threat, info));
            } else if best.is_none_or(|(best, _)| outranks(threat, &best, 0.0, now)) {
                best = Some((*threat, info));
            }
            true
        });
        let chosen = match (kept, best) {
            (Some((kept, _)), Some((rival, Some(_))))
                if ordered.is_none()
                    && !is_taunted
                    && outranks(&rival, &kept, self.archetype.threat_margin, now) =>
            {
                best
            }
            _ => kept.or(best),
        };
        let info = chosen.and_then(|(_, info)| info);
        self.target = info.map(|info| CurrentTarget { info, in_sight: self.has_line_to(info.position) });
        let combat = self.combat_mut();
        (combat.threats, combat.target) = (threats, chosen.map(|(threat, _)| threat.entity));
        if kept.is_none() {
            combat.taunted_until = Tick(0);
        }
    }

    /// `None` if the threat is to be dropped, and `Some(None)` while the opponent is unknown to the region.
    fn check_threat(&self, threat: &mut Threat) -> Option<Option<TargetInfo>> {
        let info = match self.locate(threat.entity, threat.since) {
            TargetLookup::Known(info)
                if info.entity.player().is_none_or(|it| Some(it) != self.npc().owner(self.rules)) =>
            {
                info
            }
            TargetLookup::Unknown => {
                return (self.now
                    < *threat.unknown_deadline.get_or_insert(self.after(UNKNOWN_TARGET_GRACE_S)))
                .then_some(None);
            }
            TargetLookup::Known(_) | TargetLookup::Gone => return None,
        };
        threat.unknown_deadline = None;
        let distance_squared = info.position.truncate().distance_squared(self.position);
        let sight_m = self.archetype.sight_m * (1.0 - info.stealth);
        let is_kept = if threat.aggro_until > Tick(0) {
            let range_m = self.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
            self.now < threat.aggro_until || distance_squared <= sight_m.max(range_m).powi(2)
        } else {
            threat.seen_until = if self.has_line_to(info.position) {
                Tick::NEVER
            } else {
                threat.seen_until.min(self.now.after(self.archetype.alert_ticks.saturating_sub(1)))
            };
            distance_squared <= sight_m * sight_m && self.now < threat.seen_until
        };
        is_kept.then_some(Some(info))
    }
}

/// Whether `rival` replaces `holder` as the target. If neither has threat, the one that provoked the NPC last wins.
fn outranks(rival: &Threat, holder: &Threat, margin: f32, now: Tick) -> bool {
    match (now < rival.deprioritized_until, now < holder.deprioritized_until) {
        (false, true) => true,
        (true, false) => false,
        _ if rival.amount == 0.0 && holder.amount == 0.0 => rival.aggro_until > holder.aggro_until,
        _ => rival.amount > holder.amount * (1.0 + margin),
    }
}
