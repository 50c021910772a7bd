//! Runs a scenario on a node and a gateway, with the scenario as their game server.

mod acting;
mod hearing;
mod judge;
mod layout;
mod observe;
mod puppet;
mod recall;
mod shown;
mod stage;

use std::fmt;

use serde::Serialize;
use throng_world::World;
use throng_world::scenario::Scenario;

use self::judge::Judge;
use self::layout::Travels;
use self::stage::Stage;

/// A border can move a fight off itself, and is then cut again where the fight went.
const MAX_CUTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    OneRegion,
    /// A border runs through the fight.
    Border,
    /// Every group changes region after every tick.
    EveryTick,
}

#[derive(Debug, Serialize)]
pub struct ModeReport {
    pub mode: Mode,
    pub ok: bool,
    pub handoffs: u64,
    /// Each with its line, what was found instead, and the NPC's decision trail.
    pub failures: Vec<String>,
}

/// Its `Display` is a report for a terminal.
#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub ok: bool,
    pub modes: Vec<ModeReport>,
}

/// Runs `scenario`, which was read against `world`, once in each mode.
pub fn run_scenario(world: &World, scenario: &Scenario) -> anyhow::Result<ScenarioReport> {
    // The first run shows where the fight goes, and so where the second one's border belongs.
    let (whole, mut travels, _) = run_mode(world, scenario, Mode::OneRegion, &Travels::new(scenario))?;
    let (needs_duels, mut cuts) = (travels.has_duels(), 0);
    let border = loop {
        let (mut report, next, duels_across) = run_mode(world, scenario, Mode::Border, &travels)?;
        (travels, cuts) = (next, cuts + 1);
        if !report.ok || !needs_duels || duels_across > 0 {
            break report;
        } else if cuts == MAX_CUTS {
            let cause = "no NPCs fought across the border, so this run proves nothing";
            (report.ok, report.failures) = (false, vec![scenario.place.describe(cause)]);
            break report;
        }
    };
    let modes = vec![whole, border, run_mode(world, scenario, Mode::EveryTick, &travels)?.0];
    Ok(ScenarioReport { name: scenario.name.clone(), ok: modes.iter().all(|mode| mode.ok), modes })
}

/// Also returns where the groups went, and for how many ticks NPCs fought across a border.
fn run_mode(
    world: &World,
    scenario: &Scenario,
    mode: Mode,
    before: &Travels,
) -> anyhow::Result<(ModeReport, Travels, usize)> {
    let staged =
        scenario.stage(world, before.regions(mode, world.rules.bounds())).map_err(anyhow::Error::msg)?;
    let (mut stage, mut travels) = (Stage::open(staged, scenario, mode)?, Travels::new(scenario));
    let mut failures = perform(&mut stage, &mut travels);
    let handoffs = stage.take_handoffs();
    if mode == Mode::EveryTick && handoffs == 0 {
        failures.push(scenario.place.describe("no group changed region, so this run proves nothing"));
    }
    Ok((
        ModeReport { mode, ok: failures.is_empty(), handoffs, failures },
        travels,
        stage.duels_across_regions,
    ))
}

/// Returns the failures of the first tick that has any. Later ones would mostly follow from those.
fn perform(stage: &mut Stage, travels: &mut Travels) -> Vec<String> {
    let scenario = stage.scenario;
    let mut judge = Judge::new(scenario);
    let mut steps = scenario.steps.iter().peekable();
    let last = scenario.expectations.iter().map(|expectation| expectation.until).max().unwrap_or(0);
    for _ in 0..=last {
        travels.note(stage);
        let mut failures = judge.review(stage);
        while let Some(step) = steps.next_if(|step| step.at == stage.elapsed) {
            failures.extend(stage.act(&step.act).err().map(|cause| step.place.describe(&cause)));
        }
        failures.extend(stage.tick().err().map(|cause| scenario.place.describe(&cause)));
        if !failures.is_empty() {
            return failures;
        }
    }
    Vec::new()
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Mode::OneRegion => "in one region",
            Mode::Border => "across a border",
            Mode::EveryTick => "changing region every tick",
        })
    }
}

impl fmt::Display for ScenarioReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let crossed = self.modes.iter().filter(|report| report.mode != Mode::OneRegion);
        let handoffs: Vec<_> = crossed.map(|report| format!("{} {}", report.handoffs, report.mode)).collect();
        write!(
            f,
            "{} {} (handoffs: {})",
            if self.ok { "ok  " } else { "FAIL" },
            self.name,
            handoffs.join(", ")
        )?;
        for same in self.modes.chunk_by(|a, b| a.failures == b.failures).filter(|same| !same[0].ok) {
            let modes: Vec<_> = same.iter().map(|report| report.mode.to_string()).collect();
            write!(f, "\n\nIt fails {}:\n{}\n", modes.join(", and "), same[0].failures.join("\n\n"))?;
        }
        Ok(())
    }
}
