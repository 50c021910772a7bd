//! Decides, tick by tick, which expectations are met, and words the failures.

use throng_world::scenario::{Check, Expectation, Place, Scenario, Timing};

use super::observe::Finding;
use super::stage::Stage;

/// A failure shows this many of the NPC's latest decisions, and of its events.
const TRAIL_LINES: usize = 40;

pub struct Judge<'s> {
    undecided: Vec<&'s Expectation>,
}

enum Verdict {
    Open,
    Met,
    Failed(String),
}

impl<'s> Judge<'s> {
    pub fn new(scenario: &'s Scenario) -> Judge<'s> {
        Judge { undecided: scenario.expectations.iter().collect() }
    }

    /// Returns the failures of this tick.
    pub fn review(&mut self, stage: &mut Stage) -> Vec<String> {
        let mut failures = Vec::new();
        self.undecided.retain(|expectation| match weigh(expectation, stage) {
            Verdict::Open => true,
            Verdict::Met => false,
            Verdict::Failed(failure) => {
                failures.push(failure);
                false
            }
        });
        failures
    }
}

fn weigh(expectation: &Expectation, stage: &mut Stage) -> Verdict {
    let &Expectation { timing, from, until, .. } = expectation;
    let is_last = stage.elapsed == until;
    if stage.elapsed < from || timing == Timing::At && !is_last {
        return Verdict::Open;
    }
    for checks in &expectation.subjects {
        let mut findings = Vec::new();
        for (check, place) in checks {
            let Some(finding) = stage.observe(check, from) else {
                return Verdict::Failed(place.describe("no region holds this NPC"));
            };
            findings.push((check, place, finding));
        }
        let fault = match (timing, findings.iter().find(|(.., finding)| !finding.holds)) {
            (Timing::Never, None) => findings.first(),
            (Timing::Never, Some(_)) => None,
            (Timing::By, Some(_)) if !is_last => return Verdict::Open,
            (_, unmet) => unmet,
        };
        if let Some((check, place, finding)) = fault {
            return Verdict::Failed(word_failure(expectation, check, place, finding, stage));
        }
    }
    if is_last || timing == Timing::By { Verdict::Met } else { Verdict::Open }
}

fn word_failure(
    expectation: &Expectation,
    check: &Check,
    place: &Place,
    finding: &Finding,
    stage: &mut Stage,
) -> String {
    let scenario = stage.scenario;
    let [from, until, now] =
        [expectation.from, expectation.until, stage.elapsed].map(|ticks| stage.time(ticks));
    let when = match expectation.timing {
        Timing::At => format!("at {until}"),
        Timing::By => format!("by {until}"),
        Timing::Throughout => format!("throughout {from}..{until}"),
        Timing::Never => format!("never in {from}..{until}"),
    };
    let (name, npc) = match *check {
        Check::Npc(_, npc) | Check::Shown(_, npc, _) => (&scenario.npcs[npc].name, npc),
        Check::AttacksOn(_, player) => {
            // Its last attacker has most to tell. With none, the first NPC's trail shows why.
            let player = &scenario.players[player];
            let last = stage.heard.attacks.iter().rfind(|attack| attack.player == player.id);
            (&player.name, last.and_then(|attack| stage.index_of(attack.npc)).unwrap_or(0))
        }
    };
    let Finding { topic, expected, actual, .. } = finding;
    let cause = format!("{name}, {topic}: expected {expected} {when}, but found {actual} at {now}");
    format!("{}\n{}", place.describe(&cause), account(npc, stage).join("\n"))
}

/// What an NPC is doing and what it turned down, then how it came to that.
fn account(npc: usize, stage: &mut Stage) -> Vec<String> {
    let (name, mut lines) = (&stage.scenario.npcs[npc].name, Vec::new());
    if let Some((seen, mut explanation)) = stage.look(npc).zip(stage.explain(npc)) {
        let ([x, y], target) = (seen.position.to_array(), stage.name_of(seen.npc.target()));
        lines.push(format!("{name} is at [{x:.1}, {y:.1}], and its target is {target}:"));
        // These are only the present region's.
        explanation.decisions.clear();
        lines.extend(explanation.to_string().lines().map(|line| format!("  {line}")));
    }
    let events: Vec<_> = stage.events_of(npc, 0).collect();
    if !events.is_empty() {
        lines.push(format!("The latest that the game server heard of {name}:"));
        let latest = &events[events.len().saturating_sub(TRAIL_LINES)..];
        lines.extend(latest.iter().map(|it| format!("  {:>6} {}", stage.time(it.at), it.phrases[0])));
    }
    let trail = &stage.trails[npc];
    let left_out = trail.len().saturating_sub(TRAIL_LINES);
    lines.push(match (trail.len(), left_out) {
        (0, _) => format!("The decision trail of {name} is empty."),
        (_, 0) => format!("The decision trail of {name}:"),
        _ => format!("The decision trail of {name}, after {left_out} earlier decisions:"),
    });
    lines.extend(
        trail[left_out..].iter().map(|it| format!("  {:>6} {}: {}", stage.time(it.at), it.layer, it.what)),
    );
    lines
}
