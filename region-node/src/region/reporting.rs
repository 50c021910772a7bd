//! Passes on what has happened in the simulation: to the log, to viewers and to game servers.

use throng_proto::game::{self, Attack, Death, Life, event, event::order_ended};
use throng_sim::{Cancellation, Ending, Event, News, Slot, Who};
use throng_spatial::Tick;

use super::herd::Herd;
use super::interest::Interest;
use super::tidings::Tidings;
use crate::terms::{life, write_share, write_who};

impl Herd {
    pub fn report(&mut self, now: Tick, interest: &mut Interest, tidings: &mut Tidings) {
        for event in self.sim.drain_events() {
            match event {
                Event::Struck { slot, by, player, damage, ability } => interest.add_attack(Attack {
                    attacker: npc_of(Some(by)),
                    archetype: self.archetype_name(slot),
                    player: player.0,
                    damage,
                    tick: now.0,
                    ability: ability.to_string(),
                }),
                Event::Died { slot, killer, credit, shares, before } => {
                    tidings.add_death(Death {
                        id: Some(life((self.sim.npc(slot).id, before.life))),
                        archetype: self.sim.rules().archetypes[usize::from(before.archetype)].name.clone(),
                        killer: credit.unwrap_or_default().0,
                        space: self.space.0,
                        position: Some(before.motion.position(now).into()),
                        tick: now.0,
                        killer_npc: npc_of(killer),
                        shares: shares.iter().map(write_share).collect(),
                    });
                    self.store_soon(slot);
                    self.stage.veil(slot, before);
                }
                Event::Respawned { slot, before } => {
                    self.store_soon(slot);
                    self.stage.veil(slot, before);
                }
                Event::Altered { slot } => self.store_soon(slot),
                Event::Spent { slot } => _ = self.spent.insert(self.sim.npc(slot).id),
                Event::Requested { slot, request, .. } => {
                    self.store_soon(slot);
                    self.dispatch.add_request(self.sim.npc(slot).id, request);
                }
                Event::Cancelled { slot, life, request } => {
                    self.store_soon(slot);
                    self.dispatch.add_cancellation(self.sim.npc(slot).id, life, request);
                }
                Event::News { slot, life, news } => self.report_news(now, (slot, life), news, tidings),
            }
        }
        self.sim.drain_changed().for_each(|slot| self.stage.mark_changed(slot));
    }

    fn report_news(&mut self, now: Tick, (slot, life): (Slot, u32), news: News, tidings: &mut Tidings) {
        let (npc, is_lasting) =
            (self.sim.npc(slot), matches!(news, News::Phase(_) | News::Signal(_) | News::OrderEnded(..)));
        let event = game::Event {
            id: 0,
            npc: Some(Life { npc: npc.id.0, life }),
            archetype: self.archetype_name(slot),
            space: self.space.0,
            position: Some(npc.motion.position(now).into()),
            tick: now.0,
            kind: Some(describe(news)),
        };
        if is_lasting {
            // With its cause in the same append, no takeover can make it happen again under another id.
            self.store_soon(slot);
            tidings.add_lasting_event(event);
        } else {
            tidings.add_fleeting_event(event);
        }
    }

    fn archetype_name(&self, slot: Slot) -> String {
        self.sim.npc(slot).archetype(self.sim.rules()).name.clone()
    }
}

fn npc_of(who: Option<Who>) -> Option<Life> {
    if let Some(Who::Npc(npc, number)) = who { Some(life((npc, number))) } else { None }
}

fn describe(news: News) -> event::Kind {
    let named = |name: &str, victim| event::Ability {
        name: name.to_owned(),
        target: Some(write_who(victim)),
        ..Default::default()
    };
    match news {
        News::AbilityStarted { ability, victim, lands_at } => {
            event::Kind::AbilityStarted(event::Ability { lands_tick: lands_at.0, ..named(&ability, victim) })
        }
        News::AbilityLanded { ability, victim } => event::Kind::AbilityLanded(named(&ability, victim)),
        News::AbilityCancelled { ability, victim, why } => {
            let reason = match why {
                Cancellation::Interrupted => "interrupted",
                Cancellation::TargetLost => "target_lost",
                Cancellation::OutOfSight => "out_of_sight",
                Cancellation::OutOfRange => "out_of_range",
            };
            event::Kind::AbilityCancelled(event::Ability {
                reason: reason.to_owned(),
                ..named(&ability, victim)
            })
        }
        News::CombatEntered { opponent } => {
            event::Kind::CombatEntered(event::Combat { opponent: opponent.map(write_who), evaded: false })
        }
        News::CombatLeft { evaded } => event::Kind::CombatLeft(event::Combat { opponent: None, evaded }),
        News::Phase(name) => event::Kind::Phase(name.to_string()),
        News::Signal(name) => event::Kind::Signal(name.to_string()),
        News::OrderEnded(command, ending) => {
            let result = match ending {
                Ending::Done => order_ended::Result::Done,
                Ending::Replaced => order_ended::Result::Replaced,
                Ending::Unreachable => order_ended::Result::Unreachable,
                Ending::TargetLost => order_ended::Result::TargetLost,
                Ending::TimedOut => order_ended::Result::TimedOut,
                Ending::Died => order_ended::Result::Died,
            };
            event::Kind::OrderEnded(event::OrderEnded {
                command: command.number,
                result: result.into(),
                source: command.source,
            })
        }
    }
}
