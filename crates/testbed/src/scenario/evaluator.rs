//! Evaluates a scenario's expectations on every tick, and writes the failure messages.

use throng_world::scenario::{Check, Expectation, Scenario, SourceLocation, Timing};

use super::check_state::CheckResult;
use super::run::ScenarioRun;

/// A failure message shows this many of the NPC's latest decisions, and as many of its events.
const HISTORY_LINES: usize = 40;

pub struct Evaluator<'s> {
    undecided: Vec<&'s Expectation>,
}

enum Verdict {
    Undecided,
    Met,
    Failed(String),
}

impl<'s> Evaluator<'s> {
    pub fn new(scenario: &'s Scenario) -> Evaluator<'s> {
        Evaluator { undecided: scenario.expectations.iter().collect() }
    }

    /// Evaluates every undecided expectation, and returns the failures of this tick.
    pub fn evaluate_tick(&mut self, run: &mut ScenarioRun) -> Vec<String> {
        let mut failures = Vec::new();
        self.undecided.retain(|expectation| match evaluate(expectation, run) {
            Verdict::Undecided => true,
            Verdict::Met => false,
            Verdict::Failed(failure) => {
                failures.push(failure);
                false
            }
        });
        failures
    }
}

fn evaluate(expectation: &Expectation, run: &mut ScenarioRun) -> Verdict {
    let &Expectation { timing, from, until, .. } = expectation;
    let is_last = run.elapsed == until;
    if run.elapsed < from || timing == Timing::At && !is_last {
        return Verdict::Undecided;
    }
    for checks in &expectation.subjects {
        let mut results = Vec::new();
        for (check, place) in checks {
            let Some(result) = run.evaluate_check(check, from) else {
                return Verdict::Failed(place.describe("no region holds this NPC"));
            };
            results.push((check, place, result));
        }
        let fault = match (timing, results.iter().find(|(.., result)| !result.holds)) {
            (Timing::Never, None) => results.first(),
            (Timing::Never, Some(_)) => None,
            (Timing::By, Some(_)) if !is_last => return Verdict::Undecided,
            (_, unmet) => unmet,
        };
        if let Some((check, place, result)) = fault {
            return Verdict::Failed(failure_message(expectation, check, place, result, run));
        }
    }
    if is_last || timing == Timing::By { Verdict::Met } else { Verdict::Undecided }
}

fn failure_message(
    expectation: &Expectation,
    check: &Check,
    place: &SourceLocation,
    result: &CheckResult,
    run: &mut ScenarioRun,
) -> String {
    let scenario = run.scenario;
    let [from, until, now] = [expectation.from, expectation.until, run.elapsed].map(|ticks| run.time(ticks));
    let when = match expectation.timing {
        Timing::At => format!("at {until}"),
        Timing::By => format!("by {until}"),
        Timing::Throughout => format!("throughout {from}..{until}"),
        Timing::Never => format!("never in {from}..{until}"),
    };
    let (name, npc) = match *check {
        Check::Npc(_, npc) | Check::Shown(_, npc, _) => (&scenario.npcs[npc].name, npc),
        Check::AttacksOn(_, player) => {
            // Explain the NPC that last attacked the player. If none did, the first NPC's decisions show why not.
            let player = &scenario.players[player];
            let last = run.event_log.attacks.iter().rfind(|attack| attack.player == player.id);
            (&player.name, last.and_then(|attack| run.index_of(attack.npc)).unwrap_or(0))
        }
    };
    let CheckResult { topic, expected, actual, .. } = result;
    let cause = format!("{name}, {topic}: expected {expected} {when}, but found {actual} at {now}");
    format!("{}\n{}", place.describe(&cause), describe_npc(npc, run).join("\n"))
}

/// Describes an NPC for a failure message: what it is doing, what it rejected, and its recent events and decisions.
fn describe_npc(npc: usize, run: &mut ScenarioRun) -> Vec<String> {
    let (name, mut lines) = (&run.scenario.npcs[npc].name, Vec::new());
    if let Some((sample, mut explanation)) = run.sample_npc(npc).zip(run.explain(npc)) {
        let ([x, y], target) = (sample.position.to_array(), run.name_of(sample.npc.target()));
        lines.push(format!("{name} is at [{x:.1}, {y:.1}], and its target is {target}:"));
        // The explanation has only the current region's decisions. The full decision log is printed below.
        explanation.decisions.clear();
        lines.extend(explanation.to_string().lines().map(|line| format!("  {line}")));
    }
    let events: Vec<_> = run.events_of(npc, 0).collect();
    if !events.is_empty() {
        lines.push(format!("The latest that the game server heard of {name}:"));
        let latest = &events[events.len().saturating_sub(HISTORY_LINES)..];
        lines.extend(latest.iter().map(|it| format!("  {:>6} {}", run.time(it.at), it.phrases[0])));
    }
    let decision_log = &run.decision_logs[npc];
    let left_out = decision_log.len().saturating_sub(HISTORY_LINES);
    lines.push(match (decision_log.len(), left_out) {
        (0, _) => format!("The decision trail of {name} is empty."),
        (_, 0) => format!("The decision trail of {name}:"),
        _ => format!("The decision trail of {name}, after {left_out} earlier decisions:"),
    });
    lines.extend(
        decision_log[left_out..]
            .iter()
            .map(|it| format!("  {:>6} {}: {}", run.time(it.at), it.layer, it.what)),
    );
    lines
}
