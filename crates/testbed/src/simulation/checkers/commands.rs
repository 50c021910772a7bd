//! A command takes effect at most once, and its outcome tells the truth about what is stored.
//!
//! Effects are counted from the NPCs themselves. Each hit on a tough NPC is another power of three, so the health that
//! it has lost, written in base three, has a digit for how often each was applied. A kill has an attacker of its own,
//! and a spawn an archetype.

use std::collections::BTreeMap;

use throng_proto::game::{Life, Outcome, outcome::Result};

use super::lives::Lives;
use super::logs::News;
use super::{Checker, Complaints};
use crate::simulation::game::KILLERS;
use crate::simulation::world::TOUGH_HEALTH;
use crate::simulation::{Count, Run};

/// The last hit on each. All together take under a third of its health, so it never flees.
const PROBE: u32 = 3_u32.pow(13);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Hit { target: Life, amount: u32 },
    Kill(Life),
    Despawn(Life),
    Spawn { archetype: &'static str, size: u32 },
}

struct Given {
    intent: Intent,
    /// How often the logs show it to have taken effect. A despawn leaves no mark of its own.
    effects: u32,
    spawned: Vec<u64>,
    /// The first outcome that settled it, which an expiry does not.
    result: Option<Result>,
}

/// They are numbered from 1.
#[derive(Default)]
pub struct Commands {
    given: Vec<Given>,
    /// By NPC, as places in `given`.
    hits: BTreeMap<u64, Vec<usize>>,
}

impl Commands {
    pub fn register(&mut self, intent: Intent) -> u64 {
        if let Intent::Hit { target, .. } = intent {
            self.hits.entry(target.npc).or_default().push(self.given.len());
        }
        self.given.push(Given { intent, effects: 0, spawned: Vec::new(), result: None });
        self.given.len() as u64
    }

    pub fn next_hit(&self, npc: u64) -> Option<Intent> {
        let amount = 3_u32.pow(self.hits.get(&npc).map_or(0, Vec::len) as u32);
        (amount < PROBE).then_some(Intent::Hit { target: Life { npc, life: 1 }, amount })
    }

    pub fn probe(npc: u64) -> Intent {
        Intent::Hit { target: Life { npc, life: 1 }, amount: PROBE }
    }

    pub fn may_despawn(&self, life: Life) -> bool {
        self.given.iter().any(|it| it.intent == Intent::Despawn(life) && !it.was_turned_down())
    }

    pub fn take(&mut self, news: &News, run: &mut Run) {
        for npc in news.npcs.iter().flat_map(|(_, after)| after).filter(|it| it.full_health == TOUGH_HEALTH) {
            let lost = (TOUGH_HEALTH - npc.health) as u32;
            let mut unexplained = lost;
            for &index in self.hits.get(&npc.id).into_iter().flatten() {
                let Intent::Hit { amount, .. } = self.given[index].intent else { continue };
                let effects = lost / amount % 3;
                unexplained -= effects * amount;
                self.given[index].find(index, effects, run);
            }
            if unexplained > 0 {
                let what = format!("NPC {} has lost {unexplained} health to no command", npc.id);
                run.fail(Checker::CommandsAppliedOnce, what);
            }
        }
        for killer in news.deaths.iter().map(|death| death.killer).filter(|&killer| killer > KILLERS) {
            let index = (killer - KILLERS - 1) as usize;
            self.given[index].find(index, 1, run);
        }
        for npc in news.npcs.iter().filter(|(before, _)| before.is_none()).flat_map(|(_, after)| after) {
            if let Some((index, size)) = self.spawn_of(&npc.archetype) {
                let given = &mut self.given[index];
                given.spawned.push(npc.id);
                given.find(index, (given.spawned.len() as u32).div_ceil(size), run);
            }
        }
    }

    /// The place of the command that spawns an archetype, and how many it spawns.
    pub fn spawn_of(&self, name: &str) -> Option<(usize, u32)> {
        self.given.iter().enumerate().find_map(|(index, given)| match given.intent {
            Intent::Spawn { archetype, size } if archetype == name => Some((index, size)),
            _ => None,
        })
    }

    pub fn hear(&mut self, outcome: &Outcome, lives: &Lives, run: &mut Run) {
        let (index, result) = (outcome.command as usize - 1, outcome.result());
        let given = &mut self.given[index];
        if result == Result::Expired {
            return run.count(Count::CommandsExpired, 1);
        }
        let (is_true, count) = match (given.intent, result) {
            (Intent::Hit { .. }, Result::Applied) => (given.effects == 1, Count::HitsApplied),
            (Intent::Kill(_), Result::Applied) => (given.effects == 1, Count::KillsApplied),
            (Intent::Despawn(life), Result::Applied) => {
                (lives.is_over(life) && lives.death(life).is_none(), Count::DespawnsApplied)
            }
            (Intent::Spawn { .. }, Result::Applied) => {
                let are_stored = outcome.spawned.iter().map(|life| &life.npc).eq(&given.spawned);
                (given.effects == 1 && are_stored, Count::SpawnsApplied)
            }
            (Intent::Kill(life) | Intent::Despawn(life), Result::StaleLife) => {
                (given.effects == 0 && lives.is_over(life), Count::CommandsTurnedDown)
            }
            // Its target was evading.
            (Intent::Kill(_), Result::Refused) => (given.effects == 0, Count::CommandsTurnedDown),
            _ => (false, Count::CommandsTurnedDown),
        };
        run.count(count, usize::from(given.result.is_none()));
        if !is_true {
            given.fail(index, &format!("is answered {result:?}, with {} effects stored", given.effects), run);
        }
        given.result.get_or_insert(result);
    }

    pub fn complain(&self, complaints: &mut Complaints) {
        for given in self.given.iter().filter(|given| given.result.is_none()) {
            if let Intent::Hit { target: Life { npc, .. }, amount: PROBE } = given.intent {
                let what = format!("with no fault left, a hit on NPC {npc} is not applied");
                complaints.insert((Checker::CommandsAppliedOnce, [npc, 0]), what);
            }
        }
    }
}

impl Given {
    fn was_turned_down(&self) -> bool {
        self.result.is_some_and(|result| result != Result::Applied)
    }

    /// The logs now show it to have taken effect so many times.
    fn find(&mut self, index: usize, effects: u32, run: &mut Run) {
        let before = std::mem::replace(&mut self.effects, effects);
        if effects > 1 {
            self.fail(index, "took effect twice", run);
        } else if effects < before {
            self.fail(index, "was stored, and has been undone", run);
        } else if effects > 0 && self.was_turned_down() {
            self.fail(index, "was turned down, and has taken effect", run);
        }
    }

    fn fail(&self, index: usize, what: &str, run: &mut Run) {
        run.fail(Checker::CommandsAppliedOnce, format!("command {}, {:?}, {what}", index + 1, self.intent));
    }
}
