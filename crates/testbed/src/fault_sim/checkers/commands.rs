//! Checks that a command takes effect at most once, and that its outcome matches what is stored.
//!
//! Effects are counted from the stored NPCs. Each hit on a tough NPC deals the next power of three, so each base-three
//! digit of the health lost says how often one hit was applied. Each kill has a unique attacker, and each spawn a
//! unique archetype. Each modifier has a unique source, and each revival gives a unique health.

use std::collections::BTreeMap;

use throng_proto::game::{Life, Outcome, outcome::Result};

use super::lives::Lives;
use super::logs::{RecordDelta, StoredNpc};
use super::{Checker, PendingViolations};
use crate::fault_sim::game::KILLER_ID_BASE;
use crate::fault_sim::world::{MAX_MARKS, OPTIONAL_IMP, RENAMED_IMP, REVIVED, REVIVED_HEALTH, TOUGH_HEALTH};
use crate::fault_sim::{Counter, Run};

/// The damage of the final hit on each tough NPC. All hits together take under a third of the NPC's health, so the NPC
/// never flees.
const FINAL_HIT_DAMAGE: u32 = 3_u32.pow(13);

/// More than the commands of any run.
const REVIVE_STEPS: f32 = 8192.0;

/// The share of full health that a revival gives.
pub fn revived_share(command: u64) -> f32 {
    0.5 + command as f32 / REVIVE_STEPS
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandKind {
    Hit {
        target: Life,
        amount: u32,
    },
    Kill(Life),
    Despawn(Life),
    Mark(Life),
    Revive(Life),
    Noise,
    Spawn {
        archetype: &'static str,
        size: u32,
    },
    Order(Life),
    /// A wave of this many groups.
    Wave(u32),
    Night(bool),
    /// `door` is an index into `DOORS`.
    Door {
        door: usize,
        open: bool,
        issued_tick: u64,
    },
    Obstacles {
        issued_tick: u64,
    },
    CreateInstance,
    DestroyInstance(u32),
}

struct SentCommand {
    kind: CommandKind,
    /// How many times the logs show the command taking effect. A despawn leaves no trace that can be counted.
    effects: u32,
    spawned: Vec<u64>,
    /// The command's first final result. `Expired` is not final.
    result: Option<Result>,
}

/// Every command sent so far. Commands are numbered from 1.
#[derive(Default)]
pub struct Commands {
    sent: Vec<SentCommand>,
    /// The hits on each NPC, as indices into `sent`.
    hits: BTreeMap<u64, Vec<usize>>,
}

impl Commands {
    pub fn register(&mut self, kind: CommandKind) -> u64 {
        if let CommandKind::Hit { target, .. } = kind {
            self.hits.entry(target.npc).or_default().push(self.sent.len());
        }
        self.sent.push(SentCommand { kind, effects: 0, spawned: Vec::new(), result: None });
        self.sent.len() as u64
    }

    pub fn kind(&self, command: u64) -> CommandKind {
        self.sent[command as usize - 1].kind
    }

    pub fn next_hit(&self, npc: u64) -> Option<CommandKind> {
        let amount = 3_u32.pow(self.hits.get(&npc).map_or(0, Vec::len) as u32);
        (amount < FINAL_HIT_DAMAGE).then_some(CommandKind::Hit { target: Life { npc, life: 1 }, amount })
    }

    pub fn next_mark(&self, npc: u64) -> Option<CommandKind> {
        let mark = CommandKind::Mark(Life { npc, life: 1 });
        (self.sent.iter().filter(|sent| sent.kind == mark).count() < MAX_MARKS / 2).then_some(mark)
    }

    pub fn final_hit(npc: u64) -> CommandKind {
        CommandKind::Hit { target: Life { npc, life: 1 }, amount: FINAL_HIT_DAMAGE }
    }

    pub fn may_despawn(&self, life: Life) -> bool {
        self.sent.iter().any(|it| it.kind == CommandKind::Despawn(life) && !it.was_rejected())
    }

    /// Whether a command has been sent to kill or despawn the NPC.
    pub fn may_end(&self, npc: u64) -> bool {
        self.sent.iter().any(
            |it| matches!(it.kind, CommandKind::Kill(life) | CommandKind::Despawn(life) if life.npc == npc),
        )
    }

    /// `tough` holds the ids of the NPCs that take hits.
    pub fn handle_delta(&mut self, delta: &RecordDelta, tough: &[u64], run: &mut Run) {
        for npc in delta.npcs.iter().flat_map(|(_, after)| after).filter(|npc| tough.contains(&npc.id)) {
            let lost = (TOUGH_HEALTH - npc.health) as u32;
            let mut unexplained = lost;
            for &index in self.hits.get(&npc.id).into_iter().flatten() {
                let CommandKind::Hit { amount, .. } = self.sent[index].kind else { continue };
                let effects = lost / amount % 3;
                unexplained -= effects * amount;
                self.sent[index].record_effects(index, effects, run);
            }
            if unexplained > 0 {
                let what = format!("NPC {} has lost {unexplained} health to no command", npc.id);
                run.fail(Checker::CommandsAppliedOnce, what);
            }
        }
        for npc in delta.npcs.iter().flat_map(|(_, after)| after) {
            self.count_marks_and_revivals(npc, run);
        }
        for killer in delta.deaths.iter().map(|death| death.killer).filter(|&killer| killer > KILLER_ID_BASE)
        {
            let index = (killer - KILLER_ID_BASE - 1) as usize;
            self.sent[index].record_effects(index, 1, run);
        }
        for npc in delta.npcs.iter().filter(|(before, _)| before.is_none()).flat_map(|(_, after)| after) {
            if let Some((index, size)) = self.spawn_of(&npc.archetype) {
                let sent = &mut self.sent[index];
                sent.spawned.push(npc.id);
                sent.record_effects(index, (sent.spawned.len() as u32).div_ceil(size), run);
            }
        }
    }

    fn count_marks_and_revivals(&mut self, npc: &StoredNpc, run: &mut Run) {
        for (index, sent) in self.sent.iter_mut().enumerate() {
            let command = index as u64 + 1;
            match sent.kind {
                CommandKind::Mark(target) if target.npc == npc.id => sent.record_effects(
                    index,
                    npc.marks.iter().filter(|&&it| it == command).count() as u32,
                    run,
                ),
                CommandKind::Revive(target)
                    if npc.archetype == REVIVED && npc.health == revived_share(command) * REVIVED_HEALTH =>
                {
                    let is_next_life = (npc.id, npc.life) == (target.npc, target.life + 1);
                    sent.record_effects(index, if is_next_life { 1 } else { 2 }, run);
                }
                _ => {}
            }
        }
    }

    /// The index of the command that spawns the archetype `name`, and the size of the group that it spawns.
    pub fn spawn_of(&self, name: &str) -> Option<(usize, u32)> {
        self.sent.iter().enumerate().find_map(|(index, sent)| match sent.kind {
            CommandKind::Spawn { archetype, size } if archetype == name => Some((index, size)),
            _ => None,
        })
    }

    /// Checks an outcome other than `Expired`, of a hit, a kill, a despawn, a spawn, a modifier, a revival or a noise.
    pub fn handle_outcome(&mut self, outcome: &Outcome, lives: &Lives, run: &mut Run) {
        let (index, result) = (outcome.command as usize - 1, outcome.result());
        let sent = &mut self.sent[index];
        let (is_true, count) = match (sent.kind, result) {
            (CommandKind::Hit { .. }, Result::Applied) => (sent.effects == 1, Counter::HitsApplied),
            (CommandKind::Kill(_), Result::Applied) => (sent.effects == 1, Counter::KillsApplied),
            (CommandKind::Mark(_), Result::Applied) => (sent.effects == 1, Counter::ModifiersApplied),
            (CommandKind::Revive(ended), Result::Applied) => {
                // A push may have removed the NPC again before its new life was stored.
                let next = Life { life: ended.life + 1, ..ended };
                (
                    outcome.spawned == [next] && (sent.effects == 1 || lives.is_over(next)),
                    Counter::RevivesApplied,
                )
            }
            (CommandKind::Revive(_), Result::StaleLife) => (sent.effects == 0, Counter::CommandsTurnedDown),
            (CommandKind::Noise, Result::Applied) => (true, Counter::NoisesApplied),
            (CommandKind::Despawn(life), Result::Applied) => {
                (lives.is_over(life) && lives.death(life).is_none(), Counter::DespawnsApplied)
            }
            (CommandKind::Spawn { .. }, Result::Applied) => {
                let are_stored = outcome.spawned.iter().map(|life| &life.npc).eq(&sent.spawned);
                (sent.effects == 1 && are_stored, Counter::SpawnsApplied)
            }
            (CommandKind::Kill(life) | CommandKind::Despawn(life), Result::StaleLife) => {
                (sent.effects == 0 && lives.is_over(life), Counter::CommandsTurnedDown)
            }
            // The kill's target was evading, or the region's version of the world lacked the spawn's archetype.
            (
                CommandKind::Kill(_) | CommandKind::Spawn { archetype: RENAMED_IMP | OPTIONAL_IMP, .. },
                Result::Refused,
            ) => (sent.effects == 0, Counter::CommandsTurnedDown),
            _ => (false, Counter::CommandsTurnedDown),
        };
        run.count(count, usize::from(sent.result.is_none()));
        if !is_true {
            sent.fail(index, &format!("is answered {result:?}, with {} effects stored", sent.effects), run);
        }
        sent.result.get_or_insert(result);
    }

    pub fn check(&self, pending: &mut PendingViolations) {
        for sent in self.sent.iter().filter(|sent| sent.result.is_none()) {
            if let CommandKind::Hit { target: Life { npc, .. }, amount: FINAL_HIT_DAMAGE } = sent.kind {
                let what = format!("with no fault left, a hit on NPC {npc} is not applied");
                pending.insert((Checker::CommandsAppliedOnce, [npc, 0]), what);
            }
        }
    }
}

impl SentCommand {
    fn was_rejected(&self) -> bool {
        self.result.is_some_and(|result| result != Result::Applied)
    }

    /// Records that the logs now show `effects` applications of this command, and checks that number.
    fn record_effects(&mut self, index: usize, effects: u32, run: &mut Run) {
        let before = std::mem::replace(&mut self.effects, effects);
        if effects > 1 {
            self.fail(index, "took effect twice", run);
        } else if effects < before {
            self.fail(index, "was stored, and has been undone", run);
        } else if effects > 0 && self.was_rejected() {
            self.fail(index, "was turned down, and has taken effect", run);
        }
    }

    fn fail(&self, index: usize, what: &str, run: &mut Run) {
        run.fail(Checker::CommandsAppliedOnce, format!("command {}, {:?}, {what}", index + 1, self.kind));
    }
}
