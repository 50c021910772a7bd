//! Records the responses that the scenario's game server receives.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use throng_proto::game::{self, Death, Life, Outcome, PlayResponse, event, outcome, who};
use throng_sim::EntityRef;
use throng_spatial::{NpcId, PlayerId};

use super::obstacles::ObstacleEvent;
use super::run::ScenarioRun;
use crate::monitors::GameEvent;

pub struct Attack {
    pub at: u32,
    pub npc: NpcId,
    pub player: PlayerId,
    pub damage: f32,
}

pub struct Event {
    pub at: u32,
    /// Every phrase by which a scenario can refer to this event, the most detailed first.
    pub phrases: Vec<String>,
}

/// What the game server has received about one NPC.
#[derive(Default)]
pub struct NpcLog {
    pub events: Vec<Event>,
    /// The tick of each attack on a player.
    pub attacks: Vec<u32>,
    /// Each death once, with the tick at which it was first received.
    pub deaths: Vec<(u32, Death)>,
}

static EMPTY_LOG: NpcLog = NpcLog { events: Vec::new(), attacks: Vec::new(), deaths: Vec::new() };

#[derive(Default)]
pub struct EventLog {
    pub attacks: Vec<Attack>,
    /// Whether each door that has moved is open, by name.
    pub doors: BTreeMap<String, bool>,
    pub obstacles: Vec<ObstacleEvent>,
    /// The pending external actions, keyed by NPC and request number, each with the life that requested it.
    pub pending_actions: BTreeMap<(NpcId, u64), Life>,
    /// The NPCs in each player's relay view, each with the tick at which its position was valid.
    pub views: BTreeMap<PlayerId, BTreeMap<NpcId, (u64, game::Npc)>>,
    npcs: FxHashMap<NpcId, NpcLog>,
    event_ids: BTreeSet<u64>,
}

impl ScenarioRun<'_> {
    pub fn handle_response(&mut self, response: PlayResponse) -> Result<(), String> {
        if let Some(error) = response.errors.first() {
            return Err(format!("the gateway refused a step: {}", error.message));
        }
        response.outcomes.iter().try_for_each(|outcome| self.handle_outcome(outcome))?;
        response.events.into_iter().for_each(|event| self.handle_event(event));
        for attack in response.attacks {
            let (npc, player) = (id_of(attack.attacker), PlayerId(attack.player));
            let (name, with) = (self.name_of(Some(EntityRef::Player(player))), attack.ability);
            self.notify_monitors(|| GameEvent::Attacked { npc, ability: with.clone(), player });
            self.event_log.attacks.push(Attack { at: self.elapsed, npc, player, damage: attack.damage });
            self.event_log.npcs.entry(npc).or_default().attacks.push(self.elapsed);
            self.log_event(npc, blow_phrases("struck", &name, &with));
        }
        for hit in &response.npc_hits {
            self.answer_hit(hit);
            let victim = self.name_of(hit.victim.map(|it| EntityRef::Npc(NpcId(it.npc), it.life)));
            self.log_event(id_of(hit.attacker), blow_phrases("hit", &victim, &hit.ability));
        }
        for death in response.deaths {
            self.request.acknowledged_deaths.extend(death.id);
            let npc = id_of(death.id);
            let deaths = &mut self.event_log.npcs.entry(npc).or_default().deaths;
            if deaths.iter().all(|(_, known)| known.id != death.id) {
                let is_by_npc =
                    |share: &game::death::Share| matches!(who_of(share.who), Some(EntityRef::Npc(..)));
                let killer = (death.killer != 0 && !death.shares.iter().any(is_by_npc))
                    .then_some(PlayerId(death.killer));
                deaths.push((self.elapsed, death));
                killer.into_iter().for_each(|by| self.notify_monitors(|| GameEvent::Killed { npc, by }));
                self.log_event(npc, ["died"]);
            }
        }
        for request in &response.requests {
            self.event_log
                .pending_actions
                .insert((id_of(request.npc), request.request), request.npc.unwrap_or_default());
        }
        for cancelled in &response.cancellations {
            self.event_log.pending_actions.remove(&(id_of(cancelled.npc), cancelled.request));
        }
        for view in response.views {
            let shown = self.event_log.views.entry(PlayerId(view.player)).or_default();
            view.left.iter().for_each(|&id| _ = shown.remove(&NpcId(id)));
            shown.extend(view.npcs.into_iter().map(|npc| (NpcId(npc.id), (response.tick, npc))));
        }
        for door in response.doors {
            self.walls.set_door(&door.name, door.open);
            self.event_log.doors.insert(door.name, door.open);
        }
        response.obstacles.iter().try_for_each(|state| self.handle_obstacle_state(state))
    }

    pub fn log_of(&self, npc: usize) -> &NpcLog {
        self.ids[npc].and_then(|id| self.event_log.npcs.get(&id)).unwrap_or(&EMPTY_LOG)
    }

    pub fn events_of(&self, npc: usize, from: u32) -> impl Iterator<Item = &Event> {
        self.log_of(npc).events.iter().filter(move |event| event.at >= from)
    }

    /// A refusal by an NPC is a game rule at work, and is logged as an event. Any other refusal means that the step did
    /// not happen, and fails the scenario.
    fn handle_outcome(&mut self, outcome: &Outcome) -> Result<(), String> {
        if self.sent.hit_answers.remove(&outcome.command) {
            // The victim may have died or begun to evade since the hit.
            return Ok(());
        }
        match (&outcome.refusal, self.sent.targets.get(&outcome.command)) {
            (Some(_), Some(&npc)) => self.log_event(npc, ["refused a command"]),
            (Some(refusal), None) => return Err(format!("a step was refused: {}", refusal.message)),
            (None, Some(_)) if outcome.result() == outcome::Result::Expired => {
                return Err("a step's command reached no region".to_owned());
            }
            (None, _) => {}
        }
        if let Some(&group) = self.sent.spawns.get(&outcome.command) {
            for (npc, life) in self.scenario.spawns[group].members.clone().zip(&outcome.spawned) {
                self.ids[npc] = Some(NpcId(life.npc));
                self.indexes.insert(NpcId(life.npc), npc);
            }
        }
        Ok(())
    }

    fn handle_event(&mut self, event: game::Event) {
        if event.id != 0 {
            self.request.acknowledged_events.push(event.id);
            if !self.event_log.event_ids.insert(event.id) {
                return;
            }
        }
        if let Some(event::Kind::AbilityLanded(landed)) = &event.kind
            && let Some(victim) = who_of(landed.target)
        {
            self.notify_monitors(|| GameEvent::Landed {
                npc: id_of(event.npc),
                ability: landed.name.clone(),
                victim,
            });
        }
        let of_ability = |verb: &str, it: &event::Ability| {
            vec![
                format!("{verb} {} on {}", it.name, self.name_of(who_of(it.target))),
                format!("{verb} {}", it.name),
            ]
        };
        let phrases = match &event.kind {
            Some(event::Kind::AbilityStarted(it)) => of_ability("started", it),
            Some(event::Kind::AbilityLanded(it)) => of_ability("landed", it),
            Some(event::Kind::AbilityCancelled(it)) => {
                [vec![format!("cancelled {} because {}", it.name, it.reason)], of_ability("cancelled", it)]
                    .concat()
            }
            Some(event::Kind::CombatEntered(_)) => vec!["entered combat".to_owned()],
            Some(event::Kind::CombatLeft(left)) => left
                .evaded
                .then_some("evaded")
                .into_iter()
                .chain(["left combat"])
                .map(str::to_owned)
                .collect(),
            Some(event::Kind::Phase(name)) => vec![format!("phase {name}")],
            Some(event::Kind::Signal(name)) => vec![format!("signal {name}")],
            Some(event::Kind::OrderEnded(ended)) => {
                let result = ended.result().as_str_name().trim_start_matches("RESULT_").to_ascii_lowercase();
                vec![format!("order {result}"), "order ended".to_owned()]
            }
            Some(kind @ (event::Kind::ObstacleHit(hit) | event::Kind::ObstacleFell(hit))) => {
                let is_fall = matches!(kind, event::Kind::ObstacleFell(_));
                vec![self.handle_obstacle_event(event.npc.map(|life| NpcId(life.npc)), hit, is_fall)]
            }
            None => return,
        };
        self.log_event(id_of(event.npc), phrases);
    }

    fn log_event(&mut self, npc: NpcId, phrases: impl IntoIterator<Item = impl Into<String>>) {
        let phrases = phrases.into_iter().map(Into::into).collect();
        self.event_log.npcs.entry(npc).or_default().events.push(Event { at: self.elapsed, phrases });
    }
}

fn blow_phrases(verb: &str, victim: &str, ability: &str) -> [String; 3] {
    [format!("{verb} {victim} with {ability}"), format!("{verb} {victim}"), format!("{verb} with {ability}")]
}

fn id_of(life: Option<Life>) -> NpcId {
    NpcId(life.unwrap_or_default().npc)
}

pub fn who_of(who: Option<game::Who>) -> Option<EntityRef> {
    Some(match who?.kind? {
        who::Kind::Player(player) => EntityRef::Player(PlayerId(player)),
        who::Kind::Npc(life) => EntityRef::Npc(NpcId(life.npc), life.life),
    })
}
