//! Routes the simulation's events to the log, to viewers and to game servers.

use throng_proto::bus::obstacle_hits;
use throng_proto::game::{self, Attack, Death, Life, event, event::order_ended};
use throng_sim::{
    CancelReason, EntityRef, Event, GameEvent, HitPayload, ModifierChange, NpcHit, OrderResult, Rules, Slot,
};
use throng_spatial::Tick;

use super::event_outbox::EventOutbox;
use super::interest::Interest;
use super::loaded::LoadedRegion;
use crate::convert::{life, modifier_name, write_share, write_who};

impl LoadedRegion {
    pub fn route_sim_events(&mut self, now: Tick, interest: &mut Interest, event_outbox: &mut EventOutbox) {
        for event in self.sim.drain_events() {
            match event {
                Event::AttackedPlayer { slot, by, player, payload } => interest.add_attack(Attack {
                    attacker: npc_of(Some(by)),
                    archetype: self.archetype_name(slot),
                    player: player.0,
                    damage: payload.damage,
                    tick: now.0,
                    ability: payload.ability.to_string(),
                    modifiers: applied_modifiers(self.sim.rules(), &payload),
                }),
                Event::WasHit { slot, hit } => {
                    // Store the hit's receipt first, so that no takeover can take the hit, and send it, again.
                    self.store_soon(slot);
                    event_outbox.add_npc_hit(self.describe_hit(now, slot, &hit));
                }
                Event::Died { slot, killer, credit, damage_shares: shares, before } => {
                    let group = self.sim.group(self.sim.group_of(slot)).0;
                    let (spawner, data) = group.spawner_name_and_data(self.sim.rules()).unwrap_or_default();
                    event_outbox.add_death(Death {
                        id: Some(life((self.sim.npc(slot).id, before.life))),
                        archetype: self.sim.rules().archetypes[usize::from(before.archetype)].name.clone(),
                        killer: credit.unwrap_or_default().0,
                        space: self.space.0,
                        position: Some(before.motion.position(now).into()),
                        tick: now.0,
                        killer_npc: npc_of(killer),
                        shares: shares.iter().map(write_share).collect(),
                        spawner: spawner.to_owned(),
                        data: data.iter().cloned().collect(),
                    });
                    self.store_soon(slot);
                    self.committed.hold(slot, before);
                }
                Event::Respawned { slot, before } => {
                    self.store_soon(slot);
                    self.committed.hold(slot, before);
                }
                Event::HitObstacle { slot, obstacle, damage } => {
                    let npc = self.sim.npc(slot);
                    let (attacker, archetype) = (Some(life((npc.id, npc.life))), self.archetype_name(slot));
                    self.obstacle_hits.push(obstacle_hits::Hit {
                        obstacle,
                        placement: 0,
                        damage,
                        attacker,
                        archetype,
                    });
                }
                Event::NeedsSave { slot } => self.store_soon(slot),
                Event::GroupFinished { slot } => _ = self.finished_npcs.insert(self.sim.npc(slot).id),
                Event::Requested { slot, request, .. } => {
                    self.store_soon(slot);
                    self.action_outbox.add_request(self.sim.npc(slot).id, request);
                }
                Event::Cancelled { slot, life, request } => {
                    self.store_soon(slot);
                    self.action_outbox.add_cancellation(self.sim.npc(slot).id, life, request);
                }
                Event::Game { slot, life, game_event } => {
                    self.route_game_event(now, (slot, life), game_event, event_outbox)
                }
            }
        }
        self.sim.drain_changed().for_each(|slot| self.committed.mark_changed(slot));
    }

    fn route_game_event(
        &mut self,
        now: Tick,
        (slot, life): (Slot, u32),
        game_event: GameEvent,
        event_outbox: &mut EventOutbox,
    ) {
        let (npc, is_durable) = (
            self.sim.npc(slot),
            matches!(game_event, GameEvent::Phase(_) | GameEvent::Signal(_) | GameEvent::OrderEnded(..)),
        );
        let event = game::Event {
            id: 0,
            npc: Some(Life { npc: npc.id.0, life }),
            archetype: self.archetype_name(slot),
            space: self.space.0,
            position: Some(npc.motion.position(now).into()),
            tick: now.0,
            kind: Some(describe(game_event)),
        };
        if is_durable {
            // Store the event's cause in the same append, so that no takeover can emit the event again under another
            // id.
            self.store_soon(slot);
            event_outbox.add_durable_event(event);
        } else {
            event_outbox.add_transient_event(event);
        }
    }

    fn describe_hit(&self, now: Tick, victim: Slot, hit: &NpcHit) -> game::NpcHit {
        let (rules, payload) = (self.sim.rules(), &hit.payload);
        let victim_group = self.sim.group(self.sim.group_of(victim)).0;
        let details =
            payload.spawner.iter().flat_map(|&index| &rules.spawners[index as usize].options.details);
        game::NpcHit {
            attacker: npc_of(hit.blamed),
            archetype: rules.archetypes[usize::from(payload.archetype)].name.clone(),
            player: hit.owner.unwrap_or_default().0,
            victim: Some(life(hit.victim)),
            victim_archetype: self.archetype_name(victim),
            damage: payload.damage,
            ability: payload.ability.to_string(),
            tick: now.0,
            data: details.flat_map(|details| &details.data).cloned().collect(),
            victim_data: victim_group
                .spawner_name_and_data(rules)
                .unwrap_or_default()
                .1
                .iter()
                .cloned()
                .collect(),
        }
    }

    fn archetype_name(&self, slot: Slot) -> String {
        self.sim.npc(slot).archetype(self.sim.rules()).name.clone()
    }
}

fn applied_modifiers(rules: &Rules, payload: &HitPayload) -> Vec<String> {
    let applied = payload.modifiers.iter().filter_map(|change| match *change {
        ModifierChange::Apply { modifier, .. } => Some(modifier_name(rules, modifier)),
        ModifierChange::Remove(_) => None,
    });
    applied.collect()
}

fn npc_of(who: Option<EntityRef>) -> Option<Life> {
    if let Some(EntityRef::Npc(npc, number)) = who { Some(life((npc, number))) } else { None }
}

fn describe(game_event: GameEvent) -> event::Kind {
    let named = |name: &str, victim| event::Ability {
        name: name.to_owned(),
        target: Some(write_who(victim)),
        ..Default::default()
    };
    match game_event {
        GameEvent::AbilityStarted { ability, victim, lands_at } => {
            event::Kind::AbilityStarted(event::Ability { lands_tick: lands_at.0, ..named(&ability, victim) })
        }
        GameEvent::AbilityLanded { ability, victim } => event::Kind::AbilityLanded(named(&ability, victim)),
        GameEvent::AbilityCancelled { ability, victim, why } => {
            let reason = match why {
                CancelReason::Interrupted => "interrupted",
                CancelReason::TargetLost => "target_lost",
                CancelReason::OutOfSight => "out_of_sight",
                CancelReason::OutOfRange => "out_of_range",
            };
            event::Kind::AbilityCancelled(event::Ability {
                reason: reason.to_owned(),
                ..named(&ability, victim)
            })
        }
        GameEvent::CombatEntered { opponent } => {
            event::Kind::CombatEntered(event::Combat { opponent: opponent.map(write_who), evaded: false })
        }
        GameEvent::CombatLeft { evaded } => event::Kind::CombatLeft(event::Combat { opponent: None, evaded }),
        GameEvent::Phase(name) => event::Kind::Phase(name.to_string()),
        GameEvent::Signal(name) => event::Kind::Signal(name.to_string()),
        GameEvent::OrderEnded(command, ending) => {
            let result = match ending {
                OrderResult::Done => order_ended::Result::Done,
                OrderResult::Replaced => order_ended::Result::Replaced,
                OrderResult::Unreachable => order_ended::Result::Unreachable,
                OrderResult::TargetLost => order_ended::Result::TargetLost,
                OrderResult::TimedOut => order_ended::Result::TimedOut,
                OrderResult::Died => order_ended::Result::Died,
            };
            event::Kind::OrderEnded(event::OrderEnded {
                command: command.number,
                result: result.into(),
                source: command.source,
            })
        }
    }
}
