//! Shrinks a finding to a short scenario: fewer groups, players, steps and seconds, with the same fault in the same
//! archetype.

use anyhow::{Context, ensure};
use throng_world::World;
use throng_world::scenario::{Command, StepKind};

use super::Finding;
use super::script::{self, Script, quote, stem};
use super::tactics::can_shoot;
use crate::scenario::{ScenarioRun, run_scenario, start_playtest};

/// The most replays for one finding. Most findings are as small as they get in half as many.
const MAX_REPLAYS: u32 = 300;
/// How much later than before a fault may come in a smaller script. The written scenario also runs this much longer
/// than it needs, so that a change which only delays the fault does not pass.
const DELAY_S: f32 = 5.0;

/// A scenario that fails for one finding.
pub struct ScenarioFile {
    /// The file's name, which marks it as a scenario in any directory of the world.
    pub name: String,
    pub text: String,
    /// What goes wrong in this scenario.
    pub sentence: String,
}

struct Shrinker<'a> {
    world: &'a World,
    finding: &'a Finding,
    /// The smallest script so far, with the tick and the sentence of its fault.
    script: Script,
    at: u32,
    sentence: String,
    replays_left: u32,
}

impl Finding {
    /// The fault's description without the opening "The ARCHETYPE at [x, y]" and without numbers. Two faults with the
    /// same wording probably have the same cause.
    pub fn wording(&self) -> String {
        wording(&self.sentence)
    }

    /// A short scenario that has been run, and fails for this finding.
    pub fn shrink(&self, world: &World) -> anyhow::Result<ScenarioFile> {
        let (script, sentence) = (self.script.clone(), self.sentence.clone());
        let mut shrinker =
            Shrinker { world, finding: self, script, at: self.at, sentence, replays_left: MAX_REPLAYS };
        // Remove groups and players first, which makes later replays cheaper. Go round twice, because removing steps
        // often lets more groups and players be removed.
        for _ in 0..2 {
            shrinker.remove_items(|script| &mut script.groups);
            shrinker.remove_items(|script| &mut script.players);
            shrinker.remove_items(|script| &mut script.steps);
            shrinker.shorten_waits();
        }
        let Finding { kind, archetype, seed, .. } = self;
        shrinker
            .write()
            .with_context(|| format!("cannot replay `{}` of `{archetype}` from seed {seed}", kind.name()))
    }
}

fn wording(sentence: &str) -> String {
    sentence
        .split_once("] ")
        .map_or(sentence, |(_, rest)| rest)
        .replace(|it: char| "0123456789.-".contains(it), "")
}

/// Whether a game server would allow this tick's hits. Without this test, a smaller script would keep the hits and drop
/// the walk that led to them.
fn hits_are_fair(run: &ScenarioRun) -> bool {
    run.due_steps().all(|step| match step.kind {
        StepKind::Command { npc, command: Command::Hit { by: Some(by), .. } } => run
            .scenario
            .players
            .iter()
            .position(|it| it.id == by)
            .is_some_and(|player| can_shoot(run, player, npc)),
        _ => true,
    })
}

impl Shrinker<'_> {
    /// Tries removing chunks of the list that `list` returns, halving the chunks' length down to single items.
    fn remove_items<T>(&mut self, list: fn(&mut Script) -> &mut Vec<T>) {
        let mut length = list(&mut self.script).len();
        while length > 0 {
            // Go from the end, because the first group is the one that the players were sent to.
            let mut end = list(&mut self.script).len();
            while end > 0 {
                let (mut smaller, start) = (self.script.clone(), end.saturating_sub(length));
                list(&mut smaller).drain(start..end);
                smaller.remove_orphans();
                self.keep_if_faulty(smaller);
                end = start.min(list(&mut self.script).len());
            }
            length = if length == 1 { 0 } else { length.div_ceil(2) };
        }
    }

    /// Cuts each wait before a step to a second, or else by half.
    fn shorten_waits(&mut self) {
        let (second, mut index) = (self.world.rules.rate.hz(), 0);
        while let Some(step) = self.script.steps.get(index) {
            let wait = step.at - index.checked_sub(1).map_or(0, |before| self.script.steps[before].at);
            for cut in [wait.saturating_sub(second), wait / 2].into_iter().filter(|&cut| cut >= second) {
                let mut shorter = self.script.clone();
                shorter.steps[index..].iter_mut().for_each(|step| step.at -= cut);
                if self.keep_if_faulty(shorter) {
                    break;
                }
            }
            index += 1;
        }
    }

    fn keep_if_faulty(&mut self, script: Script) -> bool {
        if self.replays_left == 0 || script.groups.is_empty() {
            return false;
        }
        self.replays_left -= 1;
        let Some((at, sentence)) = self.replay(&script) else { return false };
        (self.script, self.at, self.sentence) = (script.until(at), at, sentence);
        true
    }

    /// The tick and the sentence of the fault. `None` if it does not come, or if a step can no longer be taken.
    fn replay(&self, script: &Script) -> Option<(u32, String)> {
        let scenario = script.parse(self.world).ok()?;
        let mut run = start_playtest(self.world, &scenario).ok()?;
        let (Finding { kind, archetype, .. }, mut checked) = (self.finding, 0);
        for _ in 0..self.at.min(self.finding.at) + self.world.rules.rate.ticks(DELAY_S) {
            if !hits_are_fair(&run) || !run.apply_due_steps().is_empty() || run.tick().is_err() {
                return None;
            }
            for (at, fault) in run.faults().skip(checked) {
                checked += 1;
                // The written scenario stops at the first fault of this kind and archetype.
                if fault.kind == *kind && fault.archetype == *archetype {
                    return (wording(&fault.sentence) == self.finding.wording())
                        .then(|| (at, fault.sentence.clone()));
                }
            }
        }
        None
    }

    /// Writes the scenario, and runs the text as `throng test` will.
    fn write(self) -> anyhow::Result<ScenarioFile> {
        let (Finding { archetype, seed, .. }, kind) = (self.finding, self.finding.kind.name());
        let end_s = self.at.div_ceil(self.world.rules.rate.hz()) + DELAY_S as u32;
        let expectation = format!("never: 0s..{end_s}s, finding: {kind}, archetype: {}", quote(archetype));
        let yaml =
            self.script.to_yaml(self.world, &format!("{archetype} has no {kind} finding"), &expectation);
        let text = format!("# Found by `throng playtest`, in seed {seed}.\n# {}\n{yaml}", self.sentence);
        let report = run_scenario(self.world, &script::parse(&text, self.world)?)?;
        let mut failures = report.modes.iter().flat_map(|mode| &mode.failures);
        ensure!(
            failures.any(|failure| failure.contains(&self.sentence)),
            "this scenario does not show it:\n{text}"
        );
        Ok(ScenarioFile {
            name: format!("{kind}-{}-{seed}.test.yaml", stem(archetype)),
            text,
            sentence: self.sentence,
        })
    }
}
