//! Runs combat scripts: phases, timers and their effects.

use std::sync::Arc;

use throng_spatial::Tick;

use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::think::layers::LayerCtx;
use crate::{BrainHost, Effect, GameEvent};

/// The most abilities that one NPC can have queued.
const MAX_QUEUED: usize = 8;

impl<'a> ThinkCtx<'a> {
    pub fn begin_script(&mut self) {
        let archetype = self.archetype;
        for ability in archetype.abilities.iter().filter(|ability| ability.first_ticks > 0) {
            let ready_at = self.now.after(ability.first_ticks);
            let combat = self.combat_mut();
            combat.set_cooldown_end(
                ability.name_hash,
                combat.cooldown_end(ability.name_hash).map_or(ready_at, |at| at.max(ready_at)),
            );
        }
        self.apply_effects(&archetype.script.on_engage);
        self.update_phases();
    }

    #[inline]
    pub fn update_script(&mut self) {
        self.update_phases();
        let script = &self.archetype.script;
        let Some(combat) = self.combat().filter(|combat| combat.engaged && !script.timers.is_empty()) else {
            return;
        };
        let (phase, is_incapacitated) = (script.phase(combat.phase), combat.status.is_incapacitated());
        for timer in script.timers.iter().filter(|timer| timer.phase.is_none_or(|its| its == phase)) {
            let (now, mut rng) = (self.now, self.rng(RngStream::Cooldown));
            let mut after = |range| now.after(rng.ticks(range));
            match self.combat_mut().cooldown_end(timer.name_hash) {
                None => self.combat_mut().set_cooldown_end(timer.name_hash, after(timer.first)),
                Some(due_at) if now >= due_at && !is_incapacitated => {
                    self.combat_mut()
                        .set_cooldown_end(timer.name_hash, timer.every.map_or(Tick::NEVER, after));
                    self.apply_effects(&timer.effects);
                }
                Some(_) => {}
            }
        }
    }

    /// Begins, in order, each phase whose threshold the NPC's health has passed, even if one hit passed several.
    fn update_phases(&mut self) {
        let script = &self.archetype.script;
        let Some(combat) = self.combat().filter(|combat| combat.engaged && !script.phases.is_empty()) else {
            return;
        };
        let next = combat.phase.map_or(0, |name_hash| script.phase(Some(name_hash)) + 1);
        for phase in &script.phases[next..] {
            if self.npc().health >= phase.below * self.archetype.health {
                break;
            }
            self.combat_mut().phase = Some(phase.name_hash);
            self.emit(GameEvent::Phase(Arc::clone(&phase.name)));
            self.apply_effects(&phase.on_entry);
        }
    }

    pub fn apply_effects(&mut self, effects: &'a [Effect]) {
        for effect in effects {
            match *effect {
                Effect::Signal(ref name) => self.emit(GameEvent::Signal(Arc::clone(name))),
                Effect::Summon { archetype, count } => self.summon(archetype, count),
                Effect::Dismiss => self.dismiss_summons(),
                Effect::Use(ability) => {
                    let queued = &mut self.combat_mut().queued;
                    if queued.len() < MAX_QUEUED && !queued.contains(&ability) {
                        queued.push(ability);
                    }
                }
                Effect::Assign(ref assignments) => {
                    let mut layer_ctx = LayerCtx { ctx: self, layer: 0 };
                    assignments.iter().for_each(|it| layer_ctx.write(it.variable, layer_ctx.read(it.source)));
                }
                Effect::Heal(share) => self.heal(share * self.archetype.health),
            }
        }
    }
}
