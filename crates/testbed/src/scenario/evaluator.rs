//! Evaluates a scenario's expectations on every tick, and writes the failure messages.

use throng_world::scenario::{Bound, Check, Expectation, Scenario, SourceLocation, Timing};

use super::check_state::CheckResult;
use super::run::ScenarioRun;
use crate::walls::describe_point;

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
    let subjects: Result<Vec<_>, _> =
        expectation.subjects.iter().map(|checks| judge(checks, from, run)).collect();
    let subjects = match (subjects, &expectation.share) {
        (Err(place), _) => return Verdict::Failed(place.describe("no region holds this NPC")),
        (Ok(subjects), None) => subjects,
        (Ok(subjects), Some((bound, place))) => judge_share(subjects, bound, place).into_iter().collect(),
    };
    match subjects.iter().find(|subject| subject.result.holds == (timing == Timing::Never)) {
        Some(_) if timing == Timing::By && !is_last => Verdict::Undecided,
        Some(fault) => Verdict::Failed(failure_message(expectation, fault, run)),
        None if is_last || timing == Timing::By => Verdict::Met,
        None => Verdict::Undecided,
    }
}

/// The check that decides whether one subject passes: the first that fails, or else the first of all.
struct Judged<'s> {
    check: &'s Check,
    place: &'s SourceLocation,
    result: CheckResult,
}

/// The error is the place of a check whose NPC no region holds.
fn judge<'s>(
    checks: &'s [(Check, SourceLocation)],
    from: u32,
    run: &mut ScenarioRun,
) -> Result<Judged<'s>, &'s SourceLocation> {
    let mut judged = Vec::new();
    for (check, place) in checks {
        judged.push(Judged { check, place, result: run.evaluate_check(check, from).ok_or(place)? });
    }
    Ok(judged.swap_remove(judged.iter().position(|it| !it.result.holds).unwrap_or(0)))
}

/// Judges a group by the share of its members that pass. A failure message describes a member that does not pass.
fn judge_share<'s>(members: Vec<Judged<'s>>, bound: &Bound, place: &'s SourceLocation) -> Option<Judged<'s>> {
    let share = members.iter().filter(|it| it.result.holds).count() as f32 / members.len() as f32;
    let Judged { check, result, .. } = members.into_iter().min_by_key(|it| it.result.holds)?;
    let topic = format!("share of its group with {} {}", result.topic, result.expected);
    Some(Judged { check, place, result: CheckResult::within(&topic, bound, share) })
}

fn failure_message(
    expectation: &Expectation,
    Judged { check, place, result }: &Judged,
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
    let (name, npc) = match **check {
        Check::Npc(_, npc) | Check::Shown(_, npc, _) => (&scenario.npcs[npc].name, npc),
        Check::Obstacle(_, id) => (&scenario.obstacles[id as usize - 1], run.last_breacher(id).unwrap_or(0)),
        Check::Finding { .. } => {
            let Some(fault) = run.find_fault(check, expectation.from).cloned() else {
                return place.describe(&format!(
                    "expected a finding of {} {when}, but there was none at {now}",
                    result.expected
                ));
            };
            let cause = format!("{} at {now}: {}", fault.kind.name(), fault.sentence);
            // A summoned NPC has no name in the scenario, and so no description.
            let lines = run.index_of(fault.npc).map(|npc| describe_npc(npc, run)).unwrap_or_default();
            return format!("{}\n{}", place.describe(&cause), lines.join("\n"));
        }
        Check::AttacksOn(_, player) | Check::DamageTo(_, player) => {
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
    if let Some((mut explanation, sample)) = run.explain(npc).zip(run.sample_npc(npc)) {
        let (place, target) =
            (describe_point(run.world.rules.engine, sample.position), run.name_of(sample.npc.target()));
        lines.push(format!("{name} is at {place}, and its target is {target}:"));
        // The explanation has only the current region's decisions. Any fuller record is printed below.
        if run.histories[npc].decisions.is_some() {
            explanation.decisions.clear();
        }
        lines.extend(explanation.to_string().lines().map(|line| format!("  {line}")));
    }
    let events: Vec<_> = run.events_of(npc, 0).collect();
    if !events.is_empty() {
        lines.push(format!("The latest that the game server heard of {name}:"));
        let latest = &events[events.len().saturating_sub(HISTORY_LINES)..];
        lines.extend(latest.iter().map(|it| format!("  {:>6} {}", run.time(it.at), it.phrases[0])));
    }
    let Some(decision_log) = &run.histories[npc].decisions else { return lines };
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
