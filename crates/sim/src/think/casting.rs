//! Abilities, from the wind-up to the landing.

use std::sync::Arc;

use throng_spatial::Tick;

use crate::passes::spawn::ProjectileRequest;
use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::think::perception::{TargetInfo, TargetLookup};
use crate::{
    Ability, AbilityAnimation, CancelReason, Cast, CrowdControl, EntityRef, Event, GameEvent, NameHash,
    ProjectileState, Slot,
};

/// Clients are shown an ability for this long after it lands.
const FOLLOW_THROUGH_S: f32 = 0.5;
/// A victim has to get this far beyond the range to escape a cast.
const RANGE_SLACK_M: f32 = 1.0;

impl<'a> ThinkCtx<'a> {
    pub fn casting(&self) -> Option<&'a Ability> {
        self.archetype.ability(self.combat()?.cast?.ability)
    }

    pub fn attack_ready_at(&self) -> Tick {
        let name_hash = self.archetype.main_ability().map(|ability| ability.name_hash);
        name_hash.and_then(|name_hash| self.combat()?.cooldown_end(name_hash)).unwrap_or(Tick(0))
    }

    pub fn is_ready(&self, ability: &Ability) -> bool {
        (ability.first_ticks == 0 || self.npc().is_engaged())
            && self.combat().is_none_or(|combat| combat.is_ready(ability.name_hash, self.now))
    }

    /// The victim that the NPC could start the ability on now, ignoring the cooldown.
    fn cast_target(&self, ability: &Ability) -> Option<TargetInfo> {
        let is_free = self.combat().is_none_or(|combat| {
            combat.cast.is_none()
                && combat.evading.is_none()
                && !combat.status.is_incapacitated()
                && (ability.is_plain || combat.status.silenced.is_none())
        });
        if is_free && self.npc().health < ability.below * self.archetype.health {
            self.choose_victim(ability)
        } else {
            None
        }
    }

    pub fn can_use(&self, name_hash: NameHash) -> bool {
        let is_using = |combat: &crate::CombatState| {
            combat.landed == Some(name_hash) || combat.cast.is_some_and(|it| it.ability == name_hash)
        };
        self.combat().is_some_and(is_using)
            || self
                .archetype
                .ability(name_hash)
                .is_some_and(|it| self.is_ready(it) && self.cast_target(it).is_some())
    }

    pub fn use_ability(&mut self, name_hash: NameHash) {
        if let Some(ability) = self.archetype.ability(name_hash).filter(|ability| self.is_ready(ability))
            && let Some(victim) = self.cast_target(ability)
        {
            self.begin_cast(ability, victim);
        }
    }

    /// Starts the first usable ability of the current phase, or else the plain attack if `with_plain`.
    pub fn use_any_ability(&mut self, with_plain: bool) {
        let (abilities, script) = (&self.archetype.abilities, &self.archetype.script);
        if self.target.is_none() || abilities.first().is_none_or(|first| first.is_plain && !with_plain) {
            return;
        }
        self.engage();
        let phase = script.phases.get(script.phase(self.combat().and_then(|combat| combat.phase)));
        for (index, ability) in abilities.iter().enumerate() {
            let is_listed = phase.map_or(ability.automatic, |phase| phase.abilities >> index & 1 == 1);
            if (if ability.is_plain { with_plain } else { is_listed })
                && self.is_ready(ability)
                && let Some(victim) = self.cast_target(ability)
            {
                return self.begin_cast(ability, victim);
            }
        }
    }

    fn begin_cast(&mut self, ability: &'a Ability, victim: TargetInfo) {
        if victim.entity != self.npc().entity_ref() && ability.selector.is_hostile() {
            self.engage();
        }
        let (now, lands_at) = (self.now, self.now.after(ability.windup_ticks));
        let until = ability.animation.map(|_| lands_at.after(self.rules.rate.ticks(FOLLOW_THROUGH_S)));
        let combat = self.combat_mut();
        (combat.animation, combat.unreachable_deadline) =
            (Some(AbilityAnimation { ability: ability.name_hash, since: now, until }), None);
        self.mark_changed();
        if ability.is_plain {
            self.start_cooldown(ability);
        }
        if ability.windup_ticks == 0 {
            return self.land(ability, victim);
        }
        self.combat_mut().cast = Some(Cast { ability: ability.name_hash, victim: victim.entity, lands_at });
        self.emit(GameEvent::AbilityStarted {
            ability: Arc::clone(&ability.name),
            victim: victim.entity,
            lands_at,
        });
    }

    fn start_cooldown(&mut self, ability: &Ability) {
        let ready_at = self.now.after(self.rng(RngStream::Cooldown).ticks(ability.cooldown));
        self.combat_mut().set_cooldown_end(ability.name_hash, ready_at);
    }

    /// Lands or cancels the current cast, and then starts an ability that a script effect has queued.
    #[inline]
    pub fn update_cast(&mut self) {
        let (now, combat) = (self.now, self.combat_mut());
        if let Some(animation) =
            combat.animation.as_mut().filter(|animation| animation.until.is_some_and(|until| until <= now))
        {
            (animation.since, animation.until) = (now, None);
            self.mark_changed();
        }
        if let Some(cast) = self.combat().and_then(|combat| combat.cast) {
            self.continue_cast(cast);
        }
        for index in 0..self.combat().map_or(0, |combat| combat.queued.len()) {
            let name_hash = self.combat_mut().queued[index];
            if let Some(ability) = self.archetype.ability(name_hash)
                && let Some(victim) = self.cast_target(ability)
            {
                self.combat_mut().queued.remove(index);
                return self.begin_cast(ability, victim);
            }
        }
    }

    fn continue_cast(&mut self, cast: Cast) {
        let Some(ability) = self.casting() else {
            self.combat_mut().cast = None;
            return;
        };
        let threats = self.combat().into_iter().flat_map(|combat| &combat.threats);
        let since = threats.filter(|threat| threat.entity == cast.victim).map(|threat| threat.since).next();
        let victim = match self.locate(cast.victim, since.unwrap_or(self.now)) {
            _ if since.is_none() && ability.selector.is_hostile() => {
                return self.cancel_cast(CancelReason::TargetLost);
            }
            TargetLookup::Known(victim) => victim,
            TargetLookup::Unknown => return,
            TargetLookup::Gone => return self.cancel_cast(CancelReason::TargetLost),
        };
        if !self.has_line_to(victim.position) {
            self.cancel_cast(CancelReason::OutOfSight);
        } else if victim.position.truncate().distance(self.position) > ability.range_m + RANGE_SLACK_M {
            self.cancel_cast(CancelReason::OutOfRange);
        } else if self.now >= cast.lands_at {
            self.combat_mut().cast = None;
            self.land(ability, victim);
        }
    }

    pub fn interrupt_cast(&mut self) {
        if self.casting().is_some_and(|ability| ability.interruptible) {
            self.break_cast();
        }
    }

    /// Interrupts any cast. Unlike cancelling, this starts the ability's cooldown.
    pub fn break_cast(&mut self) {
        if let Some(ability) = self.casting() {
            self.start_cooldown(ability);
            self.cancel_cast(CancelReason::Interrupted);
        }
    }

    pub fn cancel_cast(&mut self, why: CancelReason) {
        let (ability, now) = (self.casting(), self.now);
        let Some(combat) = &mut self.npc_mut().combat else { return };
        let Some((Cast { victim, .. }, ability)) = combat.cast.take().zip(ability) else { return };
        combat.animation = Some(AbilityAnimation { ability: ability.name_hash, since: now, until: None });
        self.emit(GameEvent::AbilityCancelled { ability: Arc::clone(&ability.name), victim, why });
        self.mark_changed();
    }

    fn land(&mut self, ability: &'a Ability, victim: TargetInfo) {
        if !ability.is_plain {
            self.start_cooldown(ability);
        }
        self.combat_mut().landed = Some(ability.name_hash);
        self.extend_group_aggro(victim.entity);
        // For an instant plain attack on a player, `Event::AttackedPlayer` already reports everything.
        if !(ability.is_plain && ability.windup_ticks == 0 && victim.entity.player().is_some()) {
            self.emit(GameEvent::AbilityLanded { ability: Arc::clone(&ability.name), victim: victim.entity });
        }
        if let Some(projectile) = ability.projectile {
            self.shoot(ability, projectile, victim);
        } else {
            self.victims(ability, victim).into_iter().for_each(|entity| self.hurt(ability, entity));
        }
        if let (true, EntityRef::Npc(id, _)) =
            (ability.heal > 0.0 && !ability.selector.is_hostile(), victim.entity)
            && let Some(slot) = self.sim.find(id)
        {
            self.with_other(slot as usize, |ally| ally.heal(ability.heal * ally.archetype.health));
        }
        self.apply_effects(&ability.effects);
    }

    fn hurt(&mut self, ability: &Ability, victim: EntityRef) {
        let (by, damage) = (self.npc().entity_ref(), ability.damage);
        match victim {
            EntityRef::Player(player) => {
                let (slot, ability) = (self.slot as Slot, Arc::clone(&ability.name));
                self.sim.events.push(Event::AttackedPlayer { slot, by, player, damage, ability });
            }
            EntityRef::Npc(id, life) => {
                let owner = self.npc().owner(self.rules);
                self.queue_hit((id, life), damage, (Some(by), owner), self.controls_of(ability));
            }
        }
    }

    /// The ability's crowd control, with knockbacks directed away from the caster.
    fn controls_of(&self, ability: &Ability) -> Vec<CrowdControl> {
        let from_caster = |&control: &CrowdControl| match control {
            CrowdControl::Knockback { distance_m, .. } => {
                CrowdControl::Knockback { from: self.position, distance_m }
            }
            other => other,
        };
        ability.controls.iter().map(from_caster).collect()
    }

    fn shoot(&mut self, ability: &Ability, archetype: u16, victim: TargetInfo) {
        let npc = self.npc();
        let projectile = ProjectileState {
            shooter: Some(npc.entity_ref()),
            credit: npc.owner(self.rules),
            aimed_at: Some(victim.entity),
            side: npc.archetype,
            ability: Arc::clone(&ability.name),
            damage: ability.damage,
            controls: self.controls_of(ability),
        };
        let heading = (victim.position.truncate() - self.position).try_normalize().unwrap_or(self.heading());
        self.sim.projectile_requests.push(ProjectileRequest {
            archetype,
            from: npc.motion.position(self.now),
            heading,
            projectile,
        });
    }
}
