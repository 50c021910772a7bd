//! Phases, timers and their effects.

use std::sync::Arc;

use throng_spatial::Tick;

use super::layers::Thinker;
use super::think::Mind;
use crate::random::Purpose;
use crate::{Agent, Effect, News};

/// The most abilities that wait their turn.
const MAX_QUEUED: usize = 8;

impl<'a> Mind<'a> {
    pub fn begin_script(&mut self) {
        let archetype = self.archetype;
        for ability in archetype.abilities.iter().filter(|ability| ability.first_ticks > 0) {
            let ready_at = self.now.after(ability.first_ticks);
            let fight = self.fight_mut();
            fight.set_clock(ability.key, fight.clock(ability.key).map_or(ready_at, |at| at.max(ready_at)));
        }
        self.carry_out(&archetype.script.on_engage);
        self.mind_phases();
    }

    #[inline]
    pub fn mind_script(&mut self) {
        self.mind_phases();
        let script = &self.archetype.script;
        let Some(fight) = self.fight().filter(|fight| fight.engaged && !script.timers.is_empty()) else {
            return;
        };
        let (phase, is_helpless) = (script.phase(fight.phase), fight.controls.is_helpless());
        for timer in script.timers.iter().filter(|timer| timer.phase.is_none_or(|its| its == phase)) {
            let (now, mut dice) = (self.now, self.dice(Purpose::Cooldown));
            let mut after = |range| now.after(dice.ticks(range));
            match self.fight_mut().clock(timer.key) {
                None => self.fight_mut().set_clock(timer.key, after(timer.first)),
                Some(due_at) if now >= due_at && !is_helpless => {
                    self.fight_mut().set_clock(timer.key, timer.every.map_or(Tick::NEVER, after));
                    self.carry_out(&timer.effects);
                }
                Some(_) => {}
            }
        }
    }

    /// Begins each phase that its health has fallen to, in order, however many one hit has passed.
    fn mind_phases(&mut self) {
        let script = &self.archetype.script;
        let Some(fight) = self.fight().filter(|fight| fight.engaged && !script.phases.is_empty()) else {
            return;
        };
        let next = fight.phase.map_or(0, |key| script.phase(Some(key)) + 1);
        for phase in &script.phases[next..] {
            if self.npc().health >= phase.below * self.archetype.health {
                break;
            }
            self.fight_mut().phase = Some(phase.key);
            self.tell(News::Phase(Arc::clone(&phase.name)));
            self.carry_out(&phase.on_entry);
        }
    }

    pub fn carry_out(&mut self, effects: &'a [Effect]) {
        for effect in effects {
            match *effect {
                Effect::Signal(ref name) => self.tell(News::Signal(Arc::clone(name))),
                Effect::Summon { archetype, count } => self.summon(archetype, count),
                Effect::Dismiss => self.dismiss_summons(),
                Effect::Use(ability) => {
                    let queued = &mut self.fight_mut().queued;
                    if queued.len() < MAX_QUEUED && !queued.contains(&ability) {
                        queued.push(ability);
                    }
                }
                Effect::Change(ref changes) => {
                    let mut thinker = Thinker { mind: self, layer: 0 };
                    changes.iter().for_each(|it| thinker.write(it.variable, thinker.read(it.source)));
                }
                Effect::Heal(share) => self.heal(share * self.archetype.health),
            }
        }
    }
}
