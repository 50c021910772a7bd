//! Abilities, from the wind-up to the landing.

use std::sync::Arc;

use throng_spatial::Tick;

use super::issuing::Launch;
use super::targets::{Figure, Whereabouts};
use super::think::Mind;
use crate::random::Purpose;
use crate::{Ability, Cancellation, Cast, Control, Event, Key, News, Shot, Shown, Slot, Who};

/// Clients are shown an ability for this long after it lands.
const FOLLOW_THROUGH_S: f32 = 0.5;
/// A victim has to get this far out of range to escape a cast.
const RANGE_SLACK_M: f32 = 1.0;

impl<'a> Mind<'a> {
    pub fn casting(&self) -> Option<&'a Ability> {
        self.archetype.ability(self.fight()?.cast?.ability)
    }

    pub fn attack_ready_at(&self) -> Tick {
        let key = self.archetype.main_ability().map(|ability| ability.key);
        key.and_then(|key| self.fight()?.clock(key)).unwrap_or(Tick(0))
    }

    pub fn is_ready(&self, ability: &Ability) -> bool {
        (ability.first_ticks == 0 || self.npc().is_engaged())
            && self.fight().is_none_or(|fight| fight.is_ready(ability.key, self.now))
    }

    /// Whom it could begin an ability on now, if it were ready.
    fn could_begin(&self, ability: &Ability) -> Option<Figure> {
        let is_free = self.fight().is_none_or(|fight| {
            fight.cast.is_none()
                && fight.evading.is_none()
                && !fight.controls.is_helpless()
                && (ability.is_plain || fight.controls.silenced.is_none())
        });
        if is_free && self.npc().health < ability.below * self.archetype.health {
            self.aim(ability)
        } else {
            None
        }
    }

    pub fn can_use(&self, key: Key) -> bool {
        let is_using = |fight: &crate::Fight| {
            fight.landed == Some(key) || fight.cast.is_some_and(|it| it.ability == key)
        };
        self.fight().is_some_and(is_using)
            || self
                .archetype
                .ability(key)
                .is_some_and(|it| self.is_ready(it) && self.could_begin(it).is_some())
    }

    pub fn use_ability(&mut self, key: Key) {
        if let Some(ability) = self.archetype.ability(key).filter(|ability| self.is_ready(ability))
            && let Some(victim) = self.could_begin(ability)
        {
            self.begin_cast(ability, victim);
        }
    }

    /// Begins the first that it can of the abilities of its phase, and failing those its plain attack.
    pub fn use_any_ability(&mut self, with_plain: bool) {
        let (abilities, script) = (&self.archetype.abilities, &self.archetype.script);
        if self.foe.is_none() || abilities.first().is_none_or(|first| first.is_plain && !with_plain) {
            return;
        }
        self.engage();
        let phase = script.phases.get(script.phase(self.fight().and_then(|fight| fight.phase)));
        for (index, ability) in abilities.iter().enumerate() {
            let is_listed = phase.map_or(ability.automatic, |phase| phase.abilities >> index & 1 == 1);
            if (if ability.is_plain { with_plain } else { is_listed })
                && self.is_ready(ability)
                && let Some(victim) = self.could_begin(ability)
            {
                return self.begin_cast(ability, victim);
            }
        }
    }

    fn begin_cast(&mut self, ability: &'a Ability, victim: Figure) {
        if victim.who != self.npc().who() && ability.aim.is_hostile() {
            self.engage();
        }
        let (now, lands_at) = (self.now, self.now.after(ability.windup_ticks));
        let until = ability.plays.map(|_| lands_at.after(self.rules.rate.ticks(FOLLOW_THROUGH_S)));
        let fight = self.fight_mut();
        (fight.shown, fight.thwarted) = (Some(Shown { ability: ability.key, since: now, until }), None);
        self.show();
        if ability.is_plain {
            self.start_cooldown(ability);
        }
        if ability.windup_ticks == 0 {
            return self.land(ability, victim);
        }
        self.fight_mut().cast = Some(Cast { ability: ability.key, victim: victim.who, lands_at });
        self.tell(News::AbilityStarted { ability: Arc::clone(&ability.name), victim: victim.who, lands_at });
    }

    fn start_cooldown(&mut self, ability: &Ability) {
        let ready_at = self.now.after(self.dice(Purpose::Cooldown).ticks(ability.cooldown));
        self.fight_mut().set_clock(ability.key, ready_at);
    }

    /// Lands or cancels its cast, and then begins any ability that an effect has called for.
    #[inline]
    pub fn mind_cast(&mut self) {
        let (now, fight) = (self.now, self.fight_mut());
        if let Some(shown) =
            fight.shown.as_mut().filter(|shown| shown.until.is_some_and(|until| until <= now))
        {
            (shown.since, shown.until) = (now, None);
            self.show();
        }
        if let Some(cast) = self.fight().and_then(|fight| fight.cast) {
            self.continue_cast(cast);
        }
        for index in 0..self.fight().map_or(0, |fight| fight.queued.len()) {
            let key = self.fight_mut().queued[index];
            if let Some(ability) = self.archetype.ability(key)
                && let Some(victim) = self.could_begin(ability)
            {
                self.fight_mut().queued.remove(index);
                return self.begin_cast(ability, victim);
            }
        }
    }

    fn continue_cast(&mut self, cast: Cast) {
        let Some(ability) = self.casting() else {
            self.fight_mut().cast = None;
            return;
        };
        let threats = self.fight().into_iter().flat_map(|fight| &fight.threats);
        let since = threats.filter(|threat| threat.who == cast.victim).map(|threat| threat.since).next();
        let victim = match self.locate(cast.victim, since.unwrap_or(self.now)) {
            _ if since.is_none() && ability.aim.is_hostile() => {
                return self.cancel_cast(Cancellation::TargetLost);
            }
            Whereabouts::Known(victim) => victim,
            Whereabouts::Unheard => return,
            Whereabouts::Gone => return self.cancel_cast(Cancellation::TargetLost),
        };
        if !self.has_line_to(victim.position) {
            self.cancel_cast(Cancellation::OutOfSight);
        } else if victim.position.truncate().distance(self.here) > ability.range_m + RANGE_SLACK_M {
            self.cancel_cast(Cancellation::OutOfRange);
        } else if self.now >= cast.lands_at {
            self.fight_mut().cast = None;
            self.land(ability, victim);
        }
    }

    pub fn interrupt_cast(&mut self) {
        if self.casting().is_some_and(|ability| ability.interruptible) {
            self.break_cast();
        }
    }

    /// Interrupts any cast. Unlike one that is merely cancelled, it has to cool down.
    pub fn break_cast(&mut self) {
        if let Some(ability) = self.casting() {
            self.start_cooldown(ability);
            self.cancel_cast(Cancellation::Interrupted);
        }
    }

    pub fn cancel_cast(&mut self, why: Cancellation) {
        let (ability, now) = (self.casting(), self.now);
        let Some(fight) = &mut self.npc_mut().fight else { return };
        let Some((Cast { victim, .. }, ability)) = fight.cast.take().zip(ability) else { return };
        fight.shown = Some(Shown { ability: ability.key, since: now, until: None });
        self.tell(News::AbilityCancelled { ability: Arc::clone(&ability.name), victim, why });
        self.show();
    }

    fn land(&mut self, ability: &'a Ability, victim: Figure) {
        if !ability.is_plain {
            self.start_cooldown(ability);
        }
        self.fight_mut().landed = Some(ability.key);
        self.keep_fellows_on(victim.who);
        // An attack on a player says all that there is to say of a plain blow.
        if !(ability.is_plain && ability.windup_ticks == 0 && victim.who.player().is_some()) {
            self.tell(News::AbilityLanded { ability: Arc::clone(&ability.name), victim: victim.who });
        }
        if let Some(projectile) = ability.projectile {
            self.shoot(ability, projectile, victim);
        } else {
            self.victims(ability, victim).into_iter().for_each(|who| self.hurt(ability, who));
        }
        if let (true, Who::Npc(id, _)) = (ability.heal > 0.0 && !ability.aim.is_hostile(), victim.who)
            && let Some(slot) = self.sim.find(id)
        {
            self.with_other(slot as usize, |ally| ally.heal(ability.heal * ally.archetype.health));
        }
        self.carry_out(&ability.effects);
    }

    fn hurt(&mut self, ability: &Ability, victim: Who) {
        let (by, damage) = (self.npc().who(), ability.damage);
        match victim {
            Who::Player(player) => {
                let (slot, ability) = (self.slot as Slot, Arc::clone(&ability.name));
                self.sim.events.push(Event::Struck { slot, by, player, damage, ability });
            }
            Who::Npc(id, life) => {
                let owner = self.npc().owner(self.rules);
                self.deal_blow((id, life), damage, (Some(by), owner), self.controls_of(ability));
            }
        }
    }

    /// With a knockback being away from itself.
    fn controls_of(&self, ability: &Ability) -> Vec<Control> {
        let from_here = |&control: &Control| match control {
            Control::Knockback { distance_m, .. } => Control::Knockback { from: self.here, distance_m },
            other => other,
        };
        ability.controls.iter().map(from_here).collect()
    }

    fn shoot(&mut self, ability: &Ability, archetype: u16, victim: Figure) {
        let npc = self.npc();
        let shot = Shot {
            shooter: Some(npc.who()),
            credit: npc.owner(self.rules),
            aimed_at: Some(victim.who),
            side: npc.archetype,
            ability: Arc::clone(&ability.name),
            damage: ability.damage,
            controls: self.controls_of(ability),
        };
        let heading = (victim.position.truncate() - self.here).try_normalize().unwrap_or(self.heading());
        self.sim.launches.push(Launch { archetype, from: npc.motion.position(self.now), heading, shot });
    }
}
